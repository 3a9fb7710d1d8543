//! A typed variable has one spelling, so that one value has one URI.

use std::{
    collections::BTreeSet,
    fmt::Debug,
    net::{IpAddr, SocketAddr},
    path::PathBuf,
};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rust_decimal::Decimal;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use toolgrain_core::{Args, ErrorCode, Resource};
use uuid::Uuid;

use crate::{
    support::*,
    uri_access::{guarded, serving, user},
};

const UUID: &str = "67e55044-10b1-426f-9247-bb680e5fe0c8";

#[derive(Deserialize, JsonSchema)]
struct One<T> {
    id: T,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only its schema matters")]
struct Numbered {
    id: u32,
    rest: Option<String>,
}

fn typed<T: DeserializeOwned + JsonSchema + Debug + Send + 'static>(template: &str) -> Resource {
    let show = |Args(One { id }): Args<One<T>>| async move { format!("{id:?}") };
    Resource::template(template, "it", show)
}

/// Gives the spellings that were taken or refused by mistake, in a path or in a query.
async fn misjudged<T>(right: &[&str], wrong: &[&str]) -> Vec<String>
where
    T: DeserializeOwned + JsonSchema + Debug + Send + 'static,
{
    let client = client(builder().resource(typed::<T>("a:{id}")).resource(typed::<T>("b:{?id}")));
    let mut misjudged = Vec::new();
    for text in right.iter().chain(wrong) {
        for start in ["a:", "b:?id="] {
            let uri = text.bytes().fold(start.to_owned(), |uri, byte| format!("{uri}%{byte:02X}"));
            let refusal = client.read(&uri).await.err().map(|error| error.code());
            if refusal != wrong.contains(text).then_some(ErrorCode::INVALID_PARAMS) {
                misjudged.push(format!("{start}{text} as {}", std::any::type_name::<T>()));
            }
        }
    }
    misjudged
}

#[tokio::test]
async fn each_type_takes_one_spelling_of_a_value() {
    let sevens = ["7.0", "07", "+7", "7e0", " 7", "7 ", "70e-1", "\"7\"", "-0"];
    let (upper, simple) = (UUID.to_uppercase(), UUID.replace('-', ""));
    let all = [
        misjudged::<i64>(&["7", "0", "-7"], &sevens).await,
        misjudged::<u128>(&["100000000000000008000"], &["1e20"]).await,
        misjudged::<Option<u8>>(&["7"], &["null", " null", "7.0"]).await,
        misjudged::<Option<String>>(&["null", "07", " 7", "True"], &[]).await,
        misjudged::<bool>(&["true", "false"], &["True", "FALSE", " true", "1"]).await,
        misjudged::<f64>(&["7", "0", "-0.25", "52.5200066"], &sevens).await,
        misjudged::<f64>(&["0.1"], &["0.10", "0.10000000000000001", "1e-1", "NaN"]).await,
        misjudged::<f32>(&["0.1", "7"], &["0.100000001", "7.0000001"]).await,
        misjudged::<Decimal>(&["7", "0", "-0.25", "100"], &sevens).await,
        misjudged::<Decimal>(&[], &["7.00000000000000000000000000000001"]).await,
        misjudged::<Uuid>(&[UUID], &[&upper, &simple, &format!("urn:uuid:{UUID}")]).await,
        misjudged::<IpAddr>(&["::1", "10.0.0.1"], &["0::1", "::0001", "::A"]).await,
        misjudged::<NaiveDate>(&["2026-01-02"], &["2026-1-2", "+2026-01-02"]).await,
        misjudged::<NaiveTime>(&["03:04:00"], &["3:04:00", "03:04", "03:04:00.0"]).await,
        misjudged::<NaiveDateTime>(&["2026-01-02T03:04:05.5"], &["2026-1-2T3:4:5"]).await,
        misjudged::<DateTime<Utc>>(
            &["2026-01-02T03:04:05Z"],
            &["2026-01-02t03:04:05z", "2026-01-02T04:04:05+01:00", "2026-01-02T03:04:05.0Z"],
        )
        .await,
        misjudged::<Vec<u8>>(&["[]", "[2,1]"], &["[2, 1]", "[2.0,1]", r#"["2",1]"#, "2"]).await,
        misjudged::<Vec<String>>(&[r#"["a"]"#], &[r#"[ "a"]"#, r#"["\u0061"]"#]).await,
        misjudged::<BTreeSet<u8>>(&["[1,2]"], &["[2,1]", "[1,1,2]"]).await,
    ];
    assert_eq!(all.concat(), [""; 0]);
}

#[tokio::test]
async fn another_spelling_of_a_guarded_number_is_refused_with_the_right_one() {
    let ann = user(&client(serving([typed::<u32>("notes://{id}"), guarded("notes://7")])), "ann");
    assert_eq!(ann.read("notes://8").await.unwrap().text(), "8");
    assert_refused(ann.read("notes://7.0").await, ErrorCode::INVALID_PARAMS, "written `7`");
    assert_refused(ann.read("notes://%37").await, ErrorCode::UNAUTHORIZED, "admin");
}

#[test]
fn a_guard_on_a_spelling_that_the_open_template_refuses_fails_the_build() {
    for (open, private) in [("a:///{id}", "a:///07"), ("a:///{id}/{+rest}", "a:///07/{+rest}")] {
        let open = Resource::template(open, "it", |_: Args<Numbered>| async { "" });
        assert_mistake(serving([open, guarded(private)]).build(), "written `7`");
    }
}

#[test]
fn a_variable_whose_type_has_no_one_spelling_fails_the_build() {
    for resource in [typed::<Name>("a:{id}"), typed::<Vec<Vec<u8>>>("a:{id}")] {
        assert_mistake(builder().resource(resource).build(), "no one spelling");
    }
}

#[test]
fn a_guard_inside_a_variable_whose_spellings_are_not_known_fails_the_build() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema matters")]
    struct Zoom(#[schemars(range(min = 0, max = 9))] f32);

    let url = || typed::<url::Url>("a:{+id}");
    for (open, private) in [(url(), "a:https://inside/{+rest}"), (typed::<Zoom>("a:{id}"), "a:7")] {
        assert_mistake(serving([open, guarded(private)]).build(), "several texts as one value");
    }
    serving([url(), guarded("b:https://inside/{+rest}")]).build().unwrap();
    serving([url().required_scopes(["admin"]), guarded("a:https://inside/")]).build().unwrap();
}

#[tokio::test]
async fn a_socket_address_and_a_path_have_one_spelling() {
    let wrong = ["10.0.0.1:022", "[0::1]:22", "x"];
    assert_eq!(misjudged::<SocketAddr>(&["10.0.0.1:22", "[::1]:22"], &wrong).await, [""; 0]);
    let files =
        [typed::<PathBuf>("a:x{?id}"), guarded("a:x?id=private/key"), typed::<PathBuf>("b:/{+id}")];
    let ann = user(&client(serving(files)), "ann");
    for path in ["private//key", "private/key/", "private/./key"] {
        let reply = ann.read(&format!("a:x?id={path}")).await;
        assert_refused(reply, ErrorCode::INVALID_PARAMS, "written `private/key`");
    }
    assert_eq!(ann.read("a:x?id=/open/key").await.unwrap().text(), r#""/open/key""#);
    ann.read("b:/open/dir/").await.unwrap();
}

#[tokio::test]
async fn each_variant_of_an_untagged_variable_has_one_spelling() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Either<A, B> {
        A(A),
        B(B),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    enum Named {
        Latest,
    }
    let (day, time) = ("2026-01-02", "2026-01-02T03:04:05Z");
    let all = [
        misjudged::<Either<u32, Named>>(&["2", "Latest"], &["02", "2.0", "x"]).await,
        misjudged::<Either<Uuid, u32>>(&["2", UUID], &["02", &UUID.to_uppercase()]).await,
        misjudged::<Either<NaiveDate, String>>(&[day, "report2", "7"], &["2026-1-2"]).await,
        misjudged::<Either<DateTime<Utc>, NaiveDate>>(&[day, time], &["2026-1-2"]).await,
        misjudged::<Either<Decimal, String>>(&["1.5", "v2"], &["1.50", "1_0"]).await,
        misjudged::<Either<SocketAddr, String>>(&["[::1]:22", "host"], &["[0::1]:22"]).await,
    ];
    assert_eq!(all.concat(), [""; 0]);
}

#[tokio::test]
async fn a_blank_is_absent_and_a_refusal_shows_the_form() {
    let client = client(serving([
        typed::<Option<u8>>("a:{?id}"),
        typed::<Option<String>>("b:{?id}"),
        typed::<Vec<String>>("c:{?id}"),
        typed::<DateTime<Utc>>("d:{?id}"),
    ]));
    let client = user(&client, "ann");
    assert_eq!(client.read("a:?id=").await.unwrap().text(), "None");
    assert_eq!(client.read("b:?id=").await.unwrap().text(), r#"Some("")"#);
    for (uri, words) in [
        ("a:?id=null", "`id` must be"),
        ("c:?id=a", r#"["a","b"]"#),
        ("d:?id=2026-01-02T03:04:05-01:00", "in UTC"),
    ] {
        assert_refused(client.read(uri).await, ErrorCode::INVALID_PARAMS, words);
    }
}
