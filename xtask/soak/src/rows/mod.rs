//! The rows: each strains one limit of a server of its own. A row gives what it saw, or its fault.

mod connections;
mod floods;
mod report;
mod stdio;
mod stopping;
mod unread;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use http::Version;

pub(crate) use self::report::run;
use crate::rig::{Mount, Subject};

type Strain = fn(&mut Subject) -> LocalBoxFuture<'_, Result<String>>;

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub(crate) name: &'static str,
    mounts: &'static [Mount],
    strain: Strain,
    bound_mib: u64,
    is_protected: bool,
    /// Such rows run beside the others, which take turns.
    mostly_waits: bool,
}

impl Row {
    const fn new(name: &'static str, mounts: &'static [Mount], strain: Strain) -> Self {
        Self { name, mounts, strain, bound_mib: 640, is_protected: false, mostly_waits: false }
    }

    const fn waiting(name: &'static str, mounts: &'static [Mount], strain: Strain) -> Self {
        Self { mostly_waits: true, ..Self::new(name, mounts, strain) }
    }
}

const HTTP: &[Mount] = &[Mount::Listener, Mount::Router];
const LISTENER: &[Mount] = &[Mount::Listener];
const STDIO: &[Mount] = &[Mount::Stdio];

pub(crate) const ALL: &[Row] = &[
    Row::new("unread-lists", HTTP, |it| Box::pin(unread::lists(it))),
    Row::new("unread-results", HTTP, |it| Box::pin(unread::results(it))),
    Row {
        bound_mib: 1024,
        ..Row::new("tiny-values", HTTP, |it| Box::pin(floods::tiny_values(it)))
    },
    Row::new("slow-calls", HTTP, |it| Box::pin(floods::slow_calls(it))),
    Row::new("recursive-enum", LISTENER, |it| Box::pin(stopping::recursive_enum(it))),
    Row::new("stalled-uploads", HTTP, |it| Box::pin(floods::stalled_uploads(it))),
    Row {
        is_protected: true,
        ..Row::new("made-up-tokens", HTTP, |it| Box::pin(floods::made_up_tokens(it)))
    },
    Row::waiting("abandoned-http1", HTTP, |it| Box::pin(unread::abandoned(it, Version::HTTP_11))),
    Row::waiting("abandoned-http2", HTTP, |it| Box::pin(unread::abandoned(it, Version::HTTP_2))),
    Row::waiting("stdio-answers", STDIO, |it| Box::pin(stdio::answers(it))),
    Row::waiting("stdio-cancellations", STDIO, |it| Box::pin(stdio::cancellations(it))),
    Row::waiting("long-call", LISTENER, |it| Box::pin(connections::long_call(it))),
    Row::waiting("slow-reader-http1", HTTP, |it| Box::pin(unread::slowly(it, Version::HTTP_11))),
    Row::waiting("slow-reader-http2", HTTP, |it| Box::pin(unread::slowly(it, Version::HTTP_2))),
    Row::waiting("reused-connection", LISTENER, |it| Box::pin(connections::reused(it))),
    Row::new("idle-connections", LISTENER, |it| Box::pin(connections::idle(it))),
    Row::waiting("last-progress", STDIO, |it| Box::pin(stdio::last_progress(it))),
    Row::waiting("leftover-work", &[Mount::Listener, Mount::Stdio], |it| {
        Box::pin(stopping::leftover_work(it))
    }),
    Row::waiting("stalled-shutdown", HTTP, |it| Box::pin(stopping::stalled_client(it))),
];
