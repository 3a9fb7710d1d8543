//! The load: a closed loop that checks every answer, and is light enough to keep a server busy.

mod expected;
mod http;
mod issuer;
mod pipes;
mod script;
mod template;

use std::time::Duration;

use anyhow::Result;

pub use self::{expected::Expected, http::Http, issuer::Issuer, pipes::Pipes, script::Script};

/// How long a server may stay silent before it has failed.
const PATIENCE_SECONDS: u16 = 10;

pub enum Link {
    Http(Http),
    Stdio(Pipes),
    Handle(Pipes),
}

impl Link {
    /// Makes the calls that the script has planned. Gives their CPU time if the server reports it.
    pub fn play(&mut self, script: &mut Script) -> Result<Option<Duration>> {
        match self {
            Self::Http(http) => http.play(script).map(|()| None),
            Self::Stdio(pipes) => pipes.play_pipelined(script).map(|()| None),
            Self::Handle(pipes) => pipes.play_batches(script).map(Some),
        }
    }
}
