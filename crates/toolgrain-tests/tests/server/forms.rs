//! The shapes of a form's fields in each revision, and the answers that they take.

use std::{
    collections::{BTreeSet, HashSet},
    net::IpAddr,
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toolgrain_core::{
    Context, HandleOptions, Revision, Tool, ToolError,
    ask::{Answer, Form},
    testing::Reply,
};
use toolgrain_tests::direct::{Reports, exchange_bytes};

use crate::support::*;

const LEGACY: Revision = Revision::V2025_06_18;
const CURRENT: [Revision; 2] = [LATEST, Revision::V2025_11_25];
pub(crate) const REVISIONS: [Revision; 3] = [LATEST, Revision::V2025_11_25, LEGACY];

trait Fields: DeserializeOwned + Serialize + JsonSchema + 'static {}
impl<T: DeserializeOwned + Serialize + JsonSchema + 'static> Fields for T {}

/// A tool that asks for `T`, and gives the answer back as JSON.
fn asking<T: Fields>() -> Tool {
    Tool::new("ask", |context: Context| async move {
        Ok::<_, ToolError>(json!(context.ask("form", Form::<T>::new("?"))?.accepted()).to_string())
    })
}

async fn fill_in<T: Fields>(revision: Revision, answer: Answer<Value>) -> Reply {
    let client = client(builder().max_rounds(2).tool(asking::<T>())).revision(revision);
    run(&client.answer("form", answer), "ask").await.unwrap()
}

async fn shown<T: Fields>(revision: Revision) -> Value {
    let reply = fill_in::<T>(revision, Answer::Declined).await;
    reply.questions[0].1["params"]["requestedSchema"]["properties"].clone()
}

/// What the handler gets for `content`; `None` if the user is asked again.
async fn taken<T: Fields>(revision: Revision, content: Value) -> Option<Value> {
    let reply = fill_in::<T>(revision, Answer::Accepted(content)).await;
    (reply.questions.len() == 1).then(|| serde_json::from_str(&reply.text()).unwrap())
}

#[derive(Deserialize, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
enum Plain {
    /// The usual one.
    A,
    B,
}

#[derive(Deserialize, Serialize, JsonSchema, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
enum Size {
    #[schemars(title = "Small")]
    S,
    M,
    /// # Large
    /// Feeds two.
    L,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(extend("enumNames" = ["Yes", "No"]))]
enum Named {
    /// Final.
    Y,
    N,
}

fn sizes() -> Value {
    json!([
        { "const": "s", "title": "Small" },
        { "const": "m", "title": "m" },
        { "const": "l", "title": "Large" },
    ])
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Single {
    plain: Plain,
    titled: Size,
    /// For a friend.
    optional: Option<Size>,
    named: Option<Named>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Multiple {
    #[schemars(length(min = 1, max = 2))]
    titled: Vec<Size>,
    plain: Option<BTreeSet<Plain>>,
    named: Option<Vec<Named>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Defaults {
    name: String,
    age: u8,
    score: f32,
    verified: bool,
    plain: Plain,
    titled: Option<Size>,
}

impl Default for Defaults {
    fn default() -> Self {
        let (plain, titled) = (Plain::B, Some(Size::L));
        Self { name: "Ann".into(), age: 30, score: 0.1, verified: true, plain, titled }
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct DefaultLists {
    plain: Vec<Plain>,
    titled: HashSet<Size>,
}

impl Default for DefaultLists {
    fn default() -> Self {
        Self { plain: vec![Plain::B, Plain::A], titled: [Size::L, Size::M, Size::S].into() }
    }
}

/// Each field of the forms above that `revision` can ask, with its shape's name in the protocol.
pub(crate) async fn every_shape(revision: Revision) -> Vec<(Value, &'static str)> {
    let mut forms = vec![shown::<Single>(revision).await, shown::<Defaults>(revision).await];
    if revision != LEGACY {
        forms.extend([shown::<Multiple>(revision).await, shown::<DefaultLists>(revision).await]);
    }
    let shape = |name: &str, field: &Value| match (name, field["type"] == "array") {
        ("name", _) => "StringSchema",
        ("age" | "score", _) => "NumberSchema",
        ("verified", _) => "BooleanSchema",
        _ if revision == LEGACY => "EnumSchema",
        ("plain", false) => "UntitledSingleSelectEnumSchema",
        ("plain", true) => "UntitledMultiSelectEnumSchema",
        ("named", false) => "LegacyTitledEnumSchema",
        (_, false) => "TitledSingleSelectEnumSchema",
        (_, true) => "TitledMultiSelectEnumSchema",
    };
    let fields = forms.iter().flat_map(|form| form.as_object().unwrap());
    fields.map(|(name, field)| (field.clone(), shape(name, field))).collect()
}

#[tokio::test]
async fn an_enum_is_a_single_choice_in_the_shape_of_each_revision() {
    for revision in REVISIONS {
        let titled = |description: &str| match revision {
            LEGACY => json!({
                "type": "string", "description": description,
                "enum": ["s", "m", "l"], "enumNames": ["Small", "m", "Large"],
            }),
            _ => json!({ "type": "string", "description": description, "oneOf": sizes() }),
        };
        let expected = json!({
            "plain": { "type": "string", "description": "- A: The usual one.", "enum": ["B", "A"] },
            "titled": titled("- Large: Feeds two."),
            "optional": titled("For a friend.\n- Large: Feeds two."),
            "named": {
                "type": "string", "description": "- Y: Final.",
                "enum": ["Y", "N"], "enumNames": ["Yes", "No"],
            },
        });
        assert_eq!(shown::<Single>(revision).await, expected, "{revision}");
    }
}

#[tokio::test]
async fn a_list_of_an_enum_is_a_multiple_choice_where_the_revision_has_one() {
    let named = json!([{ "const": "Y", "title": "Yes" }, { "const": "N", "title": "No" }]);
    let expected = json!({
        "titled": {
            "type": "array", "description": "- Large: Feeds two.", "minItems": 1, "maxItems": 2,
            "items": { "anyOf": sizes() },
        },
        "plain": {
            "type": "array", "uniqueItems": true,
            "items": { "type": "string", "description": "- A: The usual one.", "enum": ["B", "A"] },
        },
        "named": { "type": "array", "description": "- Y: Final.", "items": { "anyOf": named } },
    });
    for revision in CURRENT {
        assert_eq!(shown::<Multiple>(revision).await, expected, "{revision}");
    }
    let reply = fill_in::<Multiple>(LEGACY, Answer::Declined).await;
    assert!(reply.is_error() && reply.questions.is_empty());
}

#[tokio::test]
async fn only_a_choice_that_is_on_offer_is_an_answer() {
    for revision in REVISIONS {
        let answer = json!({ "plain": "A", "titled": "l", "optional": "s", "named": "N" });
        assert_eq!(taken::<Single>(revision, answer.clone()).await, Some(answer));
        let label = json!({ "plain": "A", "titled": "Large" });
        assert_eq!(taken::<Single>(revision, label).await, None);
    }
    for revision in CURRENT {
        let answer = json!({ "titled": ["l", "s"], "plain": ["A"], "named": ["N"] });
        assert_eq!(taken::<Multiple>(revision, answer.clone()).await, Some(answer));
        for wrong in [json!([]), json!(["s", "m", "l"]), json!(["Small"]), json!(["s", "s"])] {
            assert_eq!(taken::<Multiple>(revision, json!({ "titled": wrong })).await, None);
        }
    }
}

fn defaults_in(fields: &Value) -> Value {
    let fields = fields.as_object().unwrap().iter();
    fields.filter_map(|(name, field)| Some((name, field.get("default")?.clone()))).collect()
}

#[tokio::test]
async fn each_revision_is_shown_the_defaults_that_it_has() {
    for revision in CURRENT {
        assert_eq!(defaults_in(&shown::<Defaults>(revision).await), json!(Defaults::default()));
        let lists = json!({ "plain": ["B", "A"], "titled": ["s", "m", "l"] });
        assert_eq!(defaults_in(&shown::<DefaultLists>(revision).await), lists);
    }
    assert_eq!(defaults_in(&shown::<Defaults>(LEGACY).await), json!({ "verified": true }));
}

#[tokio::test]
async fn a_default_fills_a_field_that_is_left_out_or_left_as_shown() {
    for revision in REVISIONS {
        let expected = json!(Defaults { age: 7, ..Defaults::default() });
        assert_eq!(taken::<Defaults>(revision, json!({ "age": 7 })).await, Some(expected));
        let as_shown = defaults_in(&shown::<Defaults>(revision).await);
        assert_eq!(taken::<Defaults>(revision, as_shown).await, Some(json!(Defaults::default())));
    }
    let lists = taken::<DefaultLists>(LATEST, json!({ "titled": [] })).await;
    assert_eq!(lists, Some(json!({ "plain": ["B", "A"], "titled": [] })));
}

#[tokio::test]
async fn a_default_that_the_field_cannot_hold_is_not_shown() {
    #[derive(Default, Deserialize, Serialize, JsonSchema)]
    enum Mode {
        On,
        #[default]
        #[serde(skip_deserializing)]
        Unset,
    }
    fn seconds<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        u64::deserialize(from).map(Duration::from_secs)
    }
    #[derive(Default, Deserialize, Serialize, JsonSchema)]
    #[serde(default)]
    struct Timer {
        mode: Mode,
        #[serde(deserialize_with = "seconds")]
        #[schemars(with = "u64")]
        wait: Duration,
        #[schemars(length(min = 1))]
        days: Vec<Plain>,
        #[schemars(length(min = 1))]
        label: String,
        #[schemars(range(min = 1))]
        repeats: u8,
    }
    assert_eq!(defaults_in(&shown::<Timer>(LATEST).await), json!({}));
}

#[tokio::test]
async fn choices_that_are_written_as_a_schema_are_taken_too() {
    fn one(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "oneOf": sizes() })
    }
    fn many(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "array", "items": { "anyOf": sizes() } })
    }
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Written {
        #[schemars(schema_with = "one")]
        one: String,
        #[schemars(schema_with = "many")]
        many: Vec<String>,
    }
    let fields = shown::<Written>(LATEST).await;
    assert_eq!([&fields["one"]["oneOf"], &fields["many"]["items"]["anyOf"]], [&sizes(); 2]);
    let answer = json!({ "one": "s", "many": ["m"] });
    assert_eq!(taken::<Written>(LATEST, answer.clone()).await, Some(answer));
    assert_eq!(taken::<Written>(LATEST, json!({ "one": "s", "many": ["xl"] })).await, None);
}

#[tokio::test]
async fn too_few_enum_names_are_reported() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Short {
        #[schemars(extend("enumNames" = ["Only one"]))]
        pick: Plain,
    }
    let reports = Reports::default();
    let client = client(builder().tool(asking::<Short>()).on_error(reports.sink()));
    assert!(run(&client, "ask").await.unwrap().is_error());
    assert_contains(reports.take_one().text, "`enumNames` for each choice of `pick`");
}

/// Request state knows a question by its text, and must open after an upgrade.
#[tokio::test]
async fn a_form_with_no_titles_has_the_text_that_stored_state_knows() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Stored {
        host: IpAddr,
        #[schemars(regex(pattern = r"^\p{L}+$"))]
        word: Option<String>,
        #[serde(default)]
        count: u8,
        #[serde(default)]
        picks: BTreeSet<Plain>,
    }
    let expected = concat!(
        r#""requestedSchema":{"type":"object","properties":{"host":{"type":"string"},"#,
        r#""word":{"pattern":"^\\p{L}+$","type":"string"},"#,
        r#""count":{"default":0,"maximum":255,"minimum":0,"type":"integer"},"#,
        r#""picks":{"default":[],"items":{"description":"- A: The usual one.","enum":["B","A"],"#,
        r#""type":"string"},"type":"array","uniqueItems":true}},"required":["host"]}"#,
    );
    let call = capable_request(LATEST, "tools/call", json!({ "name": "ask" })).to_string();
    let server = server_of(asking::<Stored>());
    let response = exchange_bytes(&server, call, HandleOptions::new()).await.unwrap();
    assert_contains(String::from_utf8_lossy(&response), expected);
}
