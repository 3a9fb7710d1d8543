//! A name that the protocol allows and a host refuses builds, with one warning.

use std::process::Command;

use serde_json::json;
use toolgrain_core::{Group, Prompt, Tool};
use toolgrain_tests::log::LogText;

use crate::support::*;

fn named(name: &str) -> Tool {
    Tool::new(name, || async {})
}

fn with_field(field: &str) -> Tool {
    Tool::dynamic("find", json!({ "type": "object", "properties": { field: {} } }), || async {})
}

fn logged(work: impl FnOnce()) -> String {
    let log = LogText::default();
    let subscriber = tracing_subscriber::fmt().with_writer(log.clone()).finish();
    tracing::subscriber::with_default(subscriber, work);
    log.read()
}

#[test]
fn one_warning_names_each_name_and_the_host() {
    let long = "a".repeat(65);
    let log = logged(|| _ = serve([named("notes.add"), named(&long), with_field("$top\n")]));
    assert_eq!(log.lines().count(), 1, "{log}");
    for words in ["WARN", "Claude", r#"tool "notes.add""#, &long, r#""$top\n" of tool "find""#] {
        assert!(log.contains(words), "{words} is not in {log}");
    }
}

#[test]
fn names_that_hosts_take_get_no_warning() {
    let tools = [named(&"a".repeat(64)), named("Az09_-"), with_field("page.size")];
    let prompt = Prompt::new("notes.sum", || async { "" });
    let builder = tools.into_iter().fold(builder(), |all, tool| all.tool(tool)).prompt(prompt);
    assert_eq!(logged(|| _ = builder.build().unwrap()), "");
}

#[test]
fn a_replaced_group_gets_a_warning_of_bounded_length() {
    let server = builder().replaceable_group("more", Group::new()).build().unwrap();
    let tools = (0..500).map(|number| named(&number.to_string()));
    let group = tools.fold(Group::new().prefix("notes."), Group::tool);
    let log = logged(|| server.replace_group("more", group).unwrap());
    assert!(log.contains(r#"tool "notes.0""#) && log.contains("and 480 more"), "{log}");
}

#[test]
fn with_no_subscriber_the_warning_goes_to_stderr() {
    const IS_CHILD: &str = "TOOLGRAIN_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        serve([named("notes.add")]);
        return;
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["with_no_subscriber_the_warning_goes_to_stderr", "--nocapture"])
        .env(IS_CHILD, "1")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&child.stderr);
    assert_eq!(stderr.matches(r#"tool "notes.add""#).count(), 1, "{stderr}");
}
