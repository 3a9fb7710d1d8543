//! Calls that ask on their own stream, and get the answer by a second connection.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Script;
use super::connection::Connection;
use super::response::Events;
use crate::workloads::SIGNER;

struct Client {
    calls: Connection,
    answers: Connection,
}

pub struct Questions(Vec<Client>);

impl Questions {
    /// Each connection has a session of its own.
    pub fn new(connections: Vec<Connection>) -> Result<Self> {
        let client = |calls: Connection| Ok(Client { answers: calls.sibling()?, calls });
        connections.into_iter().map(client).collect::<Result<_>>().map(Self)
    }

    /// All clients call, then all answer, and then all read their results.
    pub fn play(&mut self, script: &mut Script) -> Result<()> {
        let mut buffer = Vec::new();
        loop {
            let mut ids = Vec::new();
            for client in &mut self.0 {
                let Some(request) = script.next_request() else { break };
                client.calls.send(&request, &mut buffer)?;
                ids.push(request.id);
            }
            if ids.is_empty() {
                return Ok(());
            }
            let asked = self.0[..ids.len()].iter_mut().map(Client::answer);
            let streams = asked.collect::<Result<Vec<_>>>()?;
            for ((client, mut events), id) in self.0.iter_mut().zip(streams).zip(ids) {
                client.answers.expect_accepted()?;
                while let Some(message) = events.next(&mut client.calls.stream)? {
                    script.receive(message.as_bytes(), Some(id))?;
                }
            }
            ensure!(script.in_flight() == 0, "a stream ended with no result");
        }
    }
}

impl Client {
    /// Answers the question that begins the call's stream, and gives the rest of that stream.
    fn answer(&mut self) -> Result<Events> {
        let mut events = Events::begin(&mut self.calls.stream)?;
        let question = events.next(&mut self.calls.stream)?.context("no question")?;
        let question: Value = serde_json::from_str(&question)?;
        let params = &question["params"];
        ensure!(
            question["method"] == "elicitation/create"
                && params["message"] == workload::QUESTION
                && params["requestedSchema"]["properties"]["name"]["type"] == "string",
            "wrong question {question}"
        );
        let result = json!({"action": "accept", "content": {"name": SIGNER}});
        self.answers.post(&json!({"jsonrpc": "2.0", "id": question["id"], "result": result}))?;
        Ok(events)
    }
}
