//! Tools whose calls stand for calls of other tools. This only finds out which call is meant.

use bytes::Bytes;
use jsonschema::json::Node as _;

use super::{
    Tool, ToolEntry, call::may_mean_an_object, definition::ToolDefinition, directory::Directory,
};
use crate::{
    auth::identity::Identity,
    protocol::{
        json::{self, Node},
        message::Message,
        scan::scan,
    },
    schema::input::NO_ARGUMENTS,
};

pub(super) struct Forwarding {
    directory: Directory,
    allows: Box<dyn Fn(&ToolDefinition) -> bool + Send + Sync>,
}

/// The call that another stands for.
pub(crate) struct Forwarded<'a> {
    pub(crate) name: String,
    pub(super) arguments: InnerArguments<'a>,
}

/// A forwarded call's arguments, as they were sent.
pub(super) enum InnerArguments<'a> {
    /// `None` if they are left out.
    InMessage(Option<Node<'a>>),
    /// Their text, from a call that was sent as a string.
    Unquoted(Bytes),
}

/// Why a call is left to the handler of the tool that it names.
#[derive(PartialEq, Eq)]
pub(crate) enum NotForwarded {
    /// The caller sees no such tool in the directory.
    Unknown,
    /// The tool forwards nothing, or not this call.
    Declined,
}

impl Tool {
    /// Makes a call with the arguments `{ "name": .., "arguments": .. }` a call of that tool of
    /// `directory`, if the caller sees it and `allows` is true of it. Gates, checks, middleware,
    /// limits and telemetry are then that tool's alone, though the caller must be allowed to use both.
    ///
    /// This tool's input schema must admit both keys, and not require `arguments`. Its handler gets
    /// only the calls that are not forwarded, and says why.
    pub fn forwards_to(
        mut self,
        directory: &Directory,
        allows: impl Fn(&ToolDefinition) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.forwarding =
            Some(Forwarding { directory: directory.clone(), allows: Box::new(allows) });
        self
    }
}

impl ToolEntry {
    pub(crate) fn forwards(&self) -> bool {
        self.forwarding.is_some()
    }

    /// The call that `message`, a call of this tool, stands for.
    pub(crate) fn forward<'a>(
        &self,
        message: &'a Message,
        caller: Option<&Identity>,
    ) -> Result<Forwarded<'a>, NotForwarded> {
        let Forwarding { directory, allows } =
            self.forwarding.as_ref().ok_or(NotForwarded::Declined)?;
        let call = self.read_call(message).ok_or(NotForwarded::Declined)?;
        let tool = directory.find(&call.name, caller).ok_or(NotForwarded::Unknown)?;
        if allows(&tool) { Ok(call) } else { Err(NotForwarded::Declined) }
    }

    fn read_call<'a>(&self, message: &'a Message) -> Option<Forwarded<'a>> {
        let sent = message.param("arguments")?;
        let Some(quoted) = sent.as_string().filter(|_| self.repair) else {
            let (name, arguments) = self.split(sent)?;
            return Some(Forwarded { name, arguments: InnerArguments::InMessage(arguments) });
        };
        let text = Bytes::from(quoted.into_owned());
        let scan = scan(&text).ok()?;
        let (name, arguments) = self.split(scan.root())?;
        let arguments = arguments.map_or(NO_ARGUMENTS, |inner| json::slice(&text, inner));
        Some(Forwarded { name, arguments: InnerArguments::Unquoted(arguments) })
    }

    /// Gives the name and the inner arguments. It checks all but those, which only the other tool's
    /// schema may judge or repair.
    fn split<'a>(&self, sent: Node<'a>) -> Option<(String, Option<Node<'a>>)> {
        let arguments = json::member(sent, "arguments");
        if !arguments.is_none_or(may_mean_an_object) {
            return None;
        }
        let rest = json::object_text(json::members(sent).filter(|(key, _)| key != "arguments"));
        let rest = self.entry.input.as_ref()?.check_text(rest).ok()?;
        let name = json::member(scan(&rest).ok()?.root(), "name")?.as_string()?.into_owned();
        Some((name, arguments))
    }
}
