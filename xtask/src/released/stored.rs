//! What the released programs wrote, read by today's: a database, request state and a cursor.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::program::Program;

/// The folder of one build's programs.
pub(super) struct Programs(pub(super) PathBuf);

/// Someone who signs in at this provider. Without one, a server has no sign-in.
#[derive(Clone, Copy)]
struct User<'a> {
    name: &'a str,
    issuer: &'a str,
}

/// A program, and the user as whom it is called.
struct Session<'a> {
    program: Program,
    user: Option<User<'a>>,
}

pub(super) fn check(released: &Programs, today: &Programs) -> Result<()> {
    let provider = Program::start(&mut Command::new(today.0.join("examples/provider")))?;
    let user = |name| Some(User { name, issuer: &provider.origin });
    let users = [None, user("ann"), user("bob")];
    let mut checks = vec![notes(released, today, &users).context("the `notes` database")];
    for user in users {
        let old = released.tickets(user, "the released seat")?;
        let new = today.tickets(user, "today's seat")?;
        let whose = user.map_or("an anonymous caller", |user| user.name);
        checks.push(request_state(&old, &new).context(format!("the request state of {whose}")));
        checks.push(cursor(&old, &new).context(format!("the cursor of {whose}")));
    }
    let faults = checks.into_iter().filter_map(Result::err);
    let faults: Vec<_> = faults.map(|fault| format!("{fault:#}")).collect();
    ensure!(faults.is_empty(), "what the release stored does not open:\n{}", faults.join("\n"));
    Ok(())
}

/// All users share one database, and each must find exactly their own notes in it.
fn notes(released: &Programs, today: &Programs, users: &[Option<User>]) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let database = scratch.path().join("notes.db");
    let mut notebooks = Vec::new();
    for user in users {
        let old = released.notes(*user, &database)?;
        let mut notebook = Vec::new();
        for note in [
            json!({ "title": "Bare" }),
            json!({ "title": "Köln 🏛", "body": "Two\nlines, \"quoted\" and \\ 'odd'", "tag": "trip" }),
            json!({ "title": "Long", "body": "é".repeat(10_000), "tag": "Work" }),
        ] {
            let added = old.send("/notes", Vec::new(), Some(&note))?;
            ensure!(added["title"] == note["title"], "the released program answered {added}");
            notebook.insert(0, added);
        }
        notebooks.push(Value::from(notebook));
    }
    for (user, notebook) in users.iter().zip(notebooks) {
        let found = today.notes(*user, &database)?.send("/notes", Vec::new(), None)?;
        ensure!(found["notes"] == notebook, "today's program found {:.500}", found.to_string());
    }
    Ok(())
}

/// The release runs two rounds, so its state has a result of `once`, an answer and an open question.
fn request_state(old: &Session, new: &Session) -> Result<()> {
    let arguments =
        json!({ "show": "Café \"Tosca\"", "price": 12.5, "rows": [3, -1, 1_i64 << 60] });
    let call = json!({ "name": "book", "arguments": arguments });
    let answering = |asked: &Value, name: &str, content: Value| {
        ensure!(asked["inputRequests"][name].is_object(), "`{name}` was not asked: {asked}");
        let mut call = call.clone();
        call["requestState"] = asked["requestState"].clone();
        call["inputResponses"][name] = json!({ "action": "accept", "content": content });
        Ok(call)
    };
    let first = old.result("tools/call", call.clone())?;
    let guest = json!({ "name": "Zoë", "age": 30 });
    let second = old.result("tools/call", answering(&first, "guest", guest)?)?;
    let last =
        new.result("tools/call", answering(&second, "payment", json!({ "method": "Card" }))?)?;
    let expected = "Café \"Tosca\" 12.5 [3, -1, 1152921504606846976]: the released seat for Zoë, \
                    Some(30), by Card";
    ensure!(last["content"][0]["text"] == expected, "the last round gave {last}");
    Ok(())
}

fn cursor(old: &Session, new: &Session) -> Result<()> {
    let first = old.result("tools/list", json!({}))?;
    let second = new.result("tools/list", json!({ "cursor": first["nextCursor"] }))?;
    let tools = second["tools"].as_array().into_iter().flatten();
    let names: Vec<_> = tools.filter_map(|tool| tool["name"].as_str()).collect();
    ensure!(names == ["exchange", "refund"], "the second page has {names:?}");
    Ok(())
}

impl Programs {
    fn notes<'a>(&self, user: Option<User<'a>>, database: &Path) -> Result<Session<'a>> {
        let mut command = Command::new(self.0.join("notes"));
        command.env_clear().env("NOTES_DATABASE", database).env("NOTES_HOST", "localhost");
        if let Some(User { issuer, .. }) = user {
            command.env("NOTES_ISSUER", issuer);
            command.env("NOTES_CLIENT_ID", "notes").env("NOTES_CLIENT_SECRET", "secret");
        }
        Ok(Session { program: Program::start(&mut command)?, user })
    }

    fn tickets<'a>(&self, user: Option<User<'a>>, seat: &str) -> Result<Session<'a>> {
        let mut command = Command::new(self.0.join("examples/tickets"));
        command.env_clear().env("TICKETS_SEAT", seat);
        command.envs(user.map(|user| ("TICKETS_ISSUER", user.issuer)));
        Ok(Session { program: Program::start(&mut command)?, user })
    }
}

impl Session<'_> {
    fn send(&self, path: &str, mut headers: Vec<String>, body: Option<&Value>) -> Result<Value> {
        headers.push("host: localhost".into());
        headers.extend(self.user.map(|user| format!("authorization: Bearer {}", user.name)));
        let reply = self.program.request(path, &headers, body.map(Value::to_string).as_deref())?;
        serde_json::from_str(&reply).with_context(|| format!("{path} answered {reply:?}"))
    }

    fn result(&self, method: &str, mut params: Value) -> Result<Value> {
        const REVISION: &str = "2026-07-28";
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
        });
        let mut headers =
            vec![format!("mcp-protocol-version: {REVISION}"), format!("mcp-method: {method}")];
        headers.extend(params["name"].as_str().map(|name| format!("mcp-name: {name}")));
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let mut reply = self.send("/mcp", headers, Some(&request))?;
        ensure!(reply["result"].is_object(), "{method} gave {reply}");
        Ok(reply["result"].take())
    }
}
