//! The calls of a run, each with its own right answer. A call follows from its number alone.

use std::{collections::BTreeMap, fmt};

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Revision};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Echo,
    LargeEcho,
    Sleep,
    Progress,
    BadArguments,
    UnknownTool,
    BrokenJson,
    HiddenError,
    Panic,
    LeavesMidCall,
    LeavesMidBody,
}

impl Kind {
    /// Those past [`ANSWERED`](Self::ANSWERED) in a thousand are disconnects.
    pub(crate) const ALL: u16 = 1000;
    pub(crate) const ANSWERED: u16 = 990;

    fn at(per_mille: u16) -> Self {
        match per_mille {
            0..600 => Self::Echo,
            600..605 => Self::LargeEcho,
            605..800 => Self::Sleep,
            800..850 => Self::Progress,
            850..900 => Self::BadArguments,
            900..920 => Self::UnknownTool,
            920..950 => Self::BrokenJson,
            950..970 => Self::HiddenError,
            970..Self::ANSWERED => Self::Panic,
            Self::ANSWERED..997 => Self::LeavesMidCall,
            _ => Self::LeavesMidBody,
        }
    }
}

pub(crate) struct Call {
    pub(crate) kind: Kind,
    pub(crate) revision: Revision,
    pub(crate) tool: &'static str,
    pub(crate) id: u64,
    number: u64,
    arguments: Value,
}

impl Call {
    /// The call with this number, of a kind from the first `kinds` in a thousand.
    pub(crate) fn numbered(number: u64, id: u64, kinds: u16) -> Self {
        let mut rng = Rng::with_seed(number);
        let kind = Kind::at(rng.u16(..kinds));
        let text = |repeats| json!({ "text": format!("{number} \"é\"\n").repeat(repeats) });
        let (tool, arguments) = match kind {
            Kind::Echo | Kind::BrokenJson | Kind::LeavesMidBody => ("echo", text(rng.usize(1..20))),
            Kind::LargeEcho => ("echo", text(5000)),
            Kind::Sleep | Kind::Progress => ("double", json!({ "number": number })),
            Kind::BadArguments => ("double", json!({ "number": "five" })),
            Kind::UnknownTool => ("missing", json!({})),
            Kind::HiddenError => ("fail", json!({})),
            Kind::Panic => ("panic", json!({})),
            Kind::LeavesMidCall => ("wait", json!({})),
        };
        let revision = if rng.bool() { Revision::V2026_07_28 } else { Revision::V2025_03_26 };
        Self { kind, revision, tool, id, number, arguments }
    }

    pub(crate) fn level() -> Self {
        let (kind, revision) = (Kind::Echo, Revision::V2026_07_28);
        Self { kind, revision, tool: "level", id: 0, number: 0, arguments: json!({}) }
    }

    pub(crate) fn text(&self) -> String {
        let mut meta = json!({});
        if !self.revision.has_handshake() {
            meta["io.modelcontextprotocol/protocolVersion"] = self.revision.as_str().into();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        if matches!(self.kind, Kind::Progress | Kind::LeavesMidCall) {
            meta["progressToken"] = self.id.into();
        }
        let params = json!({ "name": self.tool, "arguments": self.arguments, "_meta": meta });
        let end = if self.kind == Kind::BrokenJson { "" } else { "}" };
        let id = self.id;
        format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}{end}"#)
    }

    pub(crate) fn check(&self, reply: &Value) -> Result<()> {
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_default();
        let is_error = reply["result"]["isError"] == true;
        let is_right = match self.kind {
            Kind::Echo | Kind::LargeEcho => !is_error && self.arguments["text"] == text,
            Kind::Sleep | Kind::Progress => !is_error && text.parse() == Ok(self.number * 2),
            Kind::BadArguments => is_error && text.contains("number"),
            Kind::UnknownTool => reply["error"]["code"] == ErrorCode::INVALID_PARAMS.0,
            Kind::BrokenJson => reply["error"]["code"] == ErrorCode::PARSE_ERROR.0,
            Kind::HiddenError | Kind::Panic => is_error && !text.contains("on purpose"),
            Kind::LeavesMidCall | Kind::LeavesMidBody => false,
        };
        let Self { number, kind, .. } = self;
        ensure!(is_right && reply["id"] == self.id, "call {number}, {kind:?}, got {reply}");
        Ok(())
    }
}

/// How many calls of each kind went right.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<Kind, u64>);

impl Tally {
    pub(crate) fn count(&mut self, kind: Kind) {
        *self.0.entry(kind).or_default() += 1;
    }

    pub(crate) fn add(&mut self, other: Self) {
        other.0.into_iter().for_each(|(kind, count)| *self.0.entry(kind).or_default() += count);
    }

    pub(crate) fn of(&self, kind: Kind) -> u64 {
        self.0.get(&kind).copied().unwrap_or_default()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} calls, none wrong: {:?}", self.0.values().sum::<u64>(), self.0)
    }
}
