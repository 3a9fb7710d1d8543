//! The program and its settings.

use std::{fs, path::Path, process::Stdio};

use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::support::{Caller, json_of, titles};

fn program(settings: &[(&str, &str)]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_notes"));
    for name in ["DATABASE", "HOST", "ISSUER", "CLIENT_ID", "CLIENT_SECRET"] {
        command.env_remove(format!("NOTES_{name}"));
    }
    command.envs(settings.iter().copied()).arg("127.0.0.1:0").kill_on_drop(true);
    command
}

async fn start(command: &mut Command) -> (Child, Caller) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let line = lines.next_line().await.unwrap().unwrap();
    let origin = line.strip_prefix("Listening on ").unwrap().strip_suffix("/mcp").unwrap();
    (child, Caller::new(origin))
}

#[tokio::test]
async fn it_needs_no_set_up_and_its_notes_outlive_it() {
    let directory =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("notes-{}", std::process::id()));
    fs::create_dir_all(&directory).unwrap();

    let (mut first, caller) = start(program(&[]).current_dir(&directory)).await;
    caller.call("add_note", json!({ "title": "Kept" })).await;
    first.kill().await.unwrap();

    let database = directory.join("notes.db");
    let (mut second, caller) =
        start(&mut program(&[("NOTES_DATABASE", database.to_str().unwrap())])).await;
    assert_eq!(titles(&json_of(caller.get("/notes").await)), ["Kept"]);
    second.kill().await.unwrap();
    fs::remove_dir_all(directory).unwrap();
}

#[tokio::test]
async fn the_public_host_is_the_only_one_and_names_the_resource() {
    let (_child, caller) = start(&mut program(&[
        ("NOTES_DATABASE", ":memory:"),
        ("NOTES_HOST", "notes.example.com"),
        ("NOTES_ISSUER", "https://id.example.com"),
    ]))
    .await;
    assert_eq!(caller.get("/notes").await.status(), 403);

    let caller = caller.with("host", "notes.example.com");
    assert_eq!(caller.get("/notes").await.status(), 401);
    let metadata = json_of(caller.get("/.well-known/oauth-protected-resource/mcp").await);
    assert_eq!(metadata["resource"], "https://notes.example.com/mcp");
    assert_eq!(metadata["authorization_servers"], json!(["https://id.example.com"]));
}

#[tokio::test]
async fn a_wrong_setting_stops_it() {
    for (name, value) in
        [("NOTES_ISSUER", ""), ("NOTES_CLIENT_ID", "notes"), ("NOTES_HOST", "https://example.com")]
    {
        let mut command = program(&[("NOTES_DATABASE", ":memory:"), (name, value)]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next_line().await.unwrap(), None, "it started with {name}={value}");

        let output = child.wait_with_output().await.unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(name), "{error}");
    }
}
