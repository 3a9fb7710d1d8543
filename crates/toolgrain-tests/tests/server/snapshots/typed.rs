//! Changes to Rust types, by the schemas that are really published for them.

// The types are here only for their schemas.
#![allow(dead_code)]

use std::{collections::BTreeMap, net::IpAddr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::DeserializeOwned};
use toolgrain_core::{Args, ServerBuilder, Structured, Tool, ToolError, testing::Snapshot};

use super::{assert_lines, compare, snapshot};
use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Field<T> {
    it: T,
}

fn taking<T: DeserializeOwned + JsonSchema + Send + 'static>() -> ServerBuilder {
    builder().tool(Tool::new("t", |_: Args<Field<T>>| async {}))
}

fn giving<T: Serialize + JsonSchema + Send + 'static>() -> ServerBuilder {
    builder().tool(Tool::new("t", || async { Err::<Structured<T>, _>(ToolError::new("unused")) }))
}

#[tokio::test]
async fn a_change_in_a_recursive_enum_is_found_at_its_place() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Old {
        All { of: Vec<Old> },
        Tag { names: BTreeMap<String, u16> },
        Never,
    }
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum New {
        Always,
        Tag { names: BTreeMap<String, u8> },
        All { of: Vec<New> },
    }
    let found = compare(taking::<Old>(), taking::<New>()).await.to_string();
    for line in [
        r#"breaking: tool `t` input.it(op="Tag").names.*: `maximum` changed from 65535 to 255."#,
        r#"breaking: tool `t` input.it: It no longer accepts an object whose `op` is "Never"."#,
        r#"addition: tool `t` input.it: It now accepts an object whose `op` is "Always"."#,
    ] {
        assert_contains(&found, line);
    }
}

#[tokio::test]
async fn a_struct_with_a_flattened_enum_can_grow() {
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "by")]
    enum Few {
        Id { id: u8 },
        Name { name: String },
    }
    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "by")]
    enum More {
        Id { id: u8 },
        Name { name: String, exact: Option<bool> },
        Newest,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Query<T> {
        limit: f32,
        #[serde(flatten)]
        by: T,
    }
    assert_lines(
        &compare(taking::<Query<Few>>(), taking::<Query<More>>()).await,
        &[
            r#"addition: tool `t` input.it(by="Name").exact: The field was added."#,
            r#"addition: tool `t` input.it: It now accepts an object whose `by` is "Newest"."#,
        ],
    );
    assert!(!compare(taking::<Query<More>>(), taking::<Query<Few>>()).await.is_compatible());
    let taken = snapshot(taking::<Query<Few>>()).await;
    assert_eq!(Snapshot::from_json(&taken.to_json()).unwrap(), taken);
}

#[tokio::test]
async fn a_constraint_that_only_a_description_states_is_no_wording() {
    #[derive(Deserialize, JsonSchema)]
    struct Letters(#[schemars(regex(pattern = r"^\p{L}+$"))] String);
    #[derive(Deserialize, JsonSchema)]
    struct Custom(#[schemars(extend("format" = "isbn"))] String);
    #[derive(Deserialize, JsonSchema)]
    #[schemars(extend("enum" = [1, 2, 3]))]
    struct Three(u8);
    #[derive(Deserialize, JsonSchema)]
    #[schemars(extend("enum" = [1, 3]))]
    struct Two(u8);
    #[derive(Deserialize, JsonSchema)]
    #[schemars(extend("patternProperties" = { r"^\p{L}$": {} }, "additionalProperties" = false))]
    struct Keys(BTreeMap<String, serde_json::Value>);
    #[derive(Deserialize, JsonSchema)]
    struct Clearable {
        #[serde(default, deserialize_with = "present")]
        due: Option<Option<u8>>,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Optional {
        due: Option<u8>,
    }
    fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<u8>>, D::Error> {
        Option::deserialize(from).map(Some)
    }
    for (wide, narrow) in [
        (taking::<String>(), taking::<Letters>()),
        (taking::<String>(), taking::<Custom>()),
        (taking::<String>(), taking::<IpAddr>()),
        (taking::<String>(), taking::<chrono::NaiveTime>()),
        (taking::<String>(), taking::<chrono::NaiveDateTime>()),
        (taking::<Three>(), taking::<Two>()),
        (taking::<BTreeMap<String, serde_json::Value>>(), taking::<Keys>()),
        (taking::<Clearable>(), taking::<Optional>()),
        // For outputs, the narrow one comes first.
        (giving::<url::Url>(), giving::<String>()),
        (giving::<chrono::NaiveDate>(), giving::<String>()),
    ] {
        let (one, other) = (snapshot(wide).await, snapshot(narrow).await);
        assert!(!one.compare(&other).is_compatible(), "{}", other.to_json());
        other.compare(&one).assert_compatible();
    }
}

#[tokio::test]
async fn an_output_breaks_when_it_promises_less() {
    #[derive(Serialize, JsonSchema)]
    struct Old {
        id: u8,
        note: String,
    }
    #[derive(Serialize, JsonSchema)]
    struct New {
        id: Option<u8>,
        /// When it was made.
        made: String,
    }
    assert_lines(
        &compare(giving::<Old>(), giving::<New>()).await,
        &[
            "breaking: tool `t` output.id: It may now be null.",
            "addition: tool `t` output.made: The field was added.",
            "breaking: tool `t` output.note: The field was removed.",
            "addition: tool `t` output.made: The field is now required.",
        ],
    );
    let plain = || builder().tool(named("t"));
    compare(plain(), giving::<Old>()).await.assert_compatible();
    assert_lines(
        &compare(giving::<Old>(), plain()).await,
        &["breaking: tool `t`: `outputSchema` was removed."],
    );
}
