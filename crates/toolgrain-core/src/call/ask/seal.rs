//! `requestState`: encrypted, and bound to the caller, the request and an expiry.
//!
//! The sealed value is the JSON `[expiry in Unix milliseconds, state]`.

use std::{
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use jsonschema::{
    JsonType,
    json::{JsonText, Node as _},
};
use memchr::memmem::Finder;
use serde::{Serialize, de::DeserializeOwned};

use super::number;
use crate::{
    auth::identity::Identity,
    call::{admission::Admission, request::Request},
    protocol::{
        BoxError,
        error::ProtocolError,
        json::{self, Node, Writer},
    },
    store::SealingKeys,
};

static PROCESS_KEY: LazyLock<SealingKeys> = LazyLock::new(SealingKeys::random);

/// The keys for `requestState`: those of `state_keys`, or else the process's own.
#[derive(Default)]
pub(crate) struct Keys(Option<SealingKeys>);

impl Keys {
    pub(crate) fn derive(secrets: &[Vec<u8>], mistakes: &mut Vec<String>) -> Self {
        let keys = SealingKeys::derive("toolgrain request state", secrets);
        if keys.is_none() {
            mistakes.push(format!(
                "`state_keys` takes one or more random secrets of at least {} bytes",
                SealingKeys::MIN_SECRET_BYTES
            ));
        }
        Self(keys)
    }

    fn get(&self) -> &SealingKeys {
        self.0.as_ref().unwrap_or_else(|| &PROCESS_KEY)
    }
}

pub(super) fn seal(
    state: &impl Serialize,
    request: &Request,
    arguments: &[u8],
) -> Result<String, BoxError> {
    let expiry = since_epoch().saturating_add(request.limits().answer_timeout).as_millis();
    let plain = serde_json::to_vec(&(expiry, state))?;
    let text = request.settings().keys.get().seal(&plain, &binding(request, arguments, None));
    // Better to fail now than once the user has answered.
    if text.len() + arguments.len() > request.limits().max_message_bytes {
        return Err(format!(
            "the answers and the results of `once` make a `requestState` of {} bytes, which could \
             not come back within `max_message_bytes`",
            text.len(),
        )
        .into());
    }
    Ok(text)
}

/// `sent` is the scan of the arguments before any repair.
pub(super) fn open<T: DeserializeOwned>(
    text: &str,
    request: &Request,
    arguments: &[u8],
    sent: Option<Node<'_>>,
    admission: &Admission,
) -> Result<T, ProtocolError> {
    let plain = request.settings().keys.get().open(text, &binding(request, arguments, sent));
    // The answers in there become trees, whose cost the sealed text did not show.
    plain.iter().try_for_each(|plain| admission.memory.lock().grow_to_parse(plain))?;
    match plain.and_then(|plain| serde_json::from_slice::<(u128, T)>(&plain).ok()) {
        Some((expiry, state)) if since_epoch().as_millis() < expiry => Ok(state),
        Some(_) => Err(ProtocolError::invalid_params(
            "The `requestState` is older than the server's `answer_timeout`. Start the call again.",
        )),
        None => Err(ProtocolError::invalid_params(
            "The `requestState` does not open: it was altered, belongs to another caller or call, or was \
             sealed by a process that does not share this one's `state_keys`. Start the call again.",
        )),
    }
}

/// The associated data that ties a state to its caller and its call. It is the same however the
/// client spells the arguments.
fn binding(request: &Request, arguments: &[u8], sent: Option<Node<'_>>) -> Bytes {
    let identity = request.caller.identity.as_ref();
    let names = [
        Some(&*request.settings().name),
        request.guard().and_then(|guard| guard.protection.resource.as_deref()),
        identity.map(Identity::subject),
        identity.and_then(Identity::client),
        Some(request.method.name),
        Some(&request.target),
    ];
    let mut out = Writer::new();
    out.reserve(arguments.len());
    out.array(names, |out, name| match name {
        Some(name) => _ = out.string(name),
        None => _ = out.raw("null"),
    });
    // A user can belong to two tenants, whose tools have one name.
    request.namesake.map(|namesake| out.raw("#").integer(namesake));
    if let Some(unrepaired) = sent.filter(|sent| json::text(*sent) == arguments) {
        write_canonical(&mut out, unrepaired);
    } else if let Ok(scan) = JsonText::parse(arguments) {
        write_canonical(&mut out, scan.root());
    } else {
        out.raw(arguments);
    }
    out.into_bytes()
}

/// Writes `node` with its keys sorted. It builds no tree, since any client can make this run on
/// large arguments.
fn write_canonical(out: &mut Writer, node: Node<'_>) {
    match node.json_type() {
        JsonType::Object => {
            let mut members: Vec<_> = json::members(node).collect();
            members.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
            out.raw("{");
            for (key, value) in members {
                write_canonical(out.element().string(&key).raw(":"), value);
            }
            out.raw("}")
        }
        JsonType::Array => out.array(json::children(node), write_canonical),
        JsonType::String if has_usual_escapes(json::text(node)) => out.raw(json::text(node)),
        JsonType::Number => number::write(out, &String::from_utf8_lossy(json::text(node))),
        _ => out.value(&node.to_value()),
    };
}

/// Whether a string is spelled as serde_json would spell it. Only two escapes leave a choice.
fn has_usual_escapes(text: &[u8]) -> bool {
    static CHOICES: LazyLock<[Finder<'static>; 2]> =
        LazyLock::new(|| [r"\u", r"\/"].map(Finder::new));
    CHOICES.iter().all(|escape| escape.find(text).is_none())
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
