//! The load: a closed loop that checks every answer, and is light enough to keep a server busy.

mod expected;
mod http;
mod issuer;
mod pipes;
mod script;
mod template;

use std::time::Duration;

use anyhow::{Result, bail};

pub use self::{expected::Expected, http::Http, issuer::Issuer, pipes::Pipes, script::Script};

/// How long a server may stay silent before it has failed.
const PATIENCE_SECONDS: u16 = 10;

pub enum Link {
    Http(Http),
    Stdio(Pipes),
    Handle(Pipes),
}

/// One message that need not be valid or fit in memory: `head`, `times` of `filler`, and `tail`.
pub struct Bulk {
    pub head: String,
    pub filler: String,
    pub times: usize,
    pub tail: String,
    /// Over HTTP, whether it goes without a `Content-Length`.
    pub chunked: bool,
}

impl Bulk {
    fn pieces(&self) -> impl Iterator<Item = &str> {
        let filling = std::iter::repeat_n(&self.filler, self.times);
        [&self.head]
            .into_iter()
            .chain(filling)
            .chain([&self.tail])
            .map(String::as_str)
            .filter(|piece| !piece.is_empty())
    }
}

impl Link {
    /// Sends the message, and gives its reply.
    pub fn send_bulk(&mut self, message: &Bulk) -> Result<Vec<u8>> {
        match self {
            Self::Http(http) => http.send_bulk(message),
            Self::Stdio(pipes) => pipes.send_bulk(message),
            Self::Handle(_) => bail!("direct calls have no framing to refuse a message"),
        }
    }

    /// Makes the calls that the script has planned. Gives their CPU time if the server reports it.
    pub fn play(&mut self, script: &mut Script) -> Result<Option<Duration>> {
        match self {
            Self::Http(http) => http.play(script).map(|()| None),
            Self::Stdio(pipes) => pipes.play_pipelined(script).map(|()| None),
            Self::Handle(pipes) => pipes.play_batches(script).map(Some),
        }
    }
}
