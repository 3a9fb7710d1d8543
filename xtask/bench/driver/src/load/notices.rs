//! Sessions that follow one resource, and calls that announce a change to it.

use std::io::{self, ErrorKind};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::Script;
use super::connection::Connection;
use super::response::{Events, receive};
use crate::workloads::FOLLOWED;

pub struct Notices {
    caller: Connection,
    listeners: Vec<(Connection, Events)>,
    /// The last notice that passed the full check.
    known: Option<String>,
}

impl Notices {
    /// Each listener has a session of its own, and no connection but that of its stream.
    pub fn new(mut caller: Connection, count: usize) -> Result<Self> {
        let mut listeners = Vec::new();
        for _ in 0..count {
            let mut listener = caller.sibling()?;
            let events = listener.listen()?;
            caller.request("resources/subscribe", json!({"uri": FOLLOWED}))?;
            listeners.push((listener, events));
            caller.begin_session()?;
        }
        Ok(Self { caller, listeners, known: None })
    }

    /// Every listener hears of a change before the next is made, so no notices can be merged.
    pub fn play(&mut self, script: &mut Script) -> Result<()> {
        let mut buffer = Vec::new();
        while let Some(request) = script.next_request() {
            self.caller.send(&request, &mut buffer)?;
            let id = Some(request.id);
            receive(&mut self.caller.stream, &mut buffer, |reply| script.receive(reply, id))?;
            ensure!(script.in_flight() == 0, "a response had no reply in it");
            for (listener, events) in &mut self.listeners {
                let notice = events.next(&mut listener.stream)?.context("a stream ended")?;
                if self.known.as_ref() != Some(&notice) {
                    check(&notice)?;
                    self.known = Some(notice);
                }
            }
        }
        self.expect_silence()
    }

    fn expect_silence(&mut self) -> Result<()> {
        let is_silence = |error: &io::Error| error.kind() == ErrorKind::WouldBlock;
        for (listener, events) in &mut self.listeners {
            listener.stream.get_ref().set_nonblocking(true)?;
            match events.next(&mut listener.stream) {
                Err(error) if error.downcast_ref().is_some_and(is_silence) => {}
                other => bail!("a stream had more than its notices: {other:?}"),
            }
            listener.stream.get_ref().set_nonblocking(false)?;
        }
        Ok(())
    }
}

fn check(text: &str) -> Result<()> {
    let notice: Value = serde_json::from_str(text)?;
    let is_update = notice["method"] == "notifications/resources/updated";
    ensure!(is_update && notice["params"]["uri"] == FOLLOWED, "wrong notice {text}");
    Ok(())
}
