//! Where a hidden error goes when the program sets no `on_error`.

use std::process::{Child, Command, Stdio};

use crate::support::assert_contains;

const REPORT: &str = r#"tool "save" failed (request 1): disk\nfull"#;

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_error_fixture"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

/// The program's stdout and stderr.
fn finish(child: Child) -> [String; 2] {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn with_no_subscriber_it_is_one_line_on_stderr() {
    let [stdout, stderr] = finish(start(&[]));
    assert_eq!(stderr, format!("ERROR toolgrain: {REPORT}\n"));
    assert!(!stdout.contains("disk"), "{stdout}");
}

#[test]
fn with_a_subscriber_it_goes_there_alone() {
    let [stdout, stderr] = finish(start(&["subscriber"]));
    assert_contains(stdout, &format!("error={REPORT}"));
    assert_eq!(stderr, "");
}

#[test]
fn a_closed_stderr_does_no_harm() {
    let mut child = start(&[]);
    drop(child.stderr.take());
    assert_contains(&finish(child)[0], "internal error");
}
