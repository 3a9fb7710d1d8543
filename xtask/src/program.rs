//! Starting a server program on loopback, and calling it.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};

use crate::run::output;

/// A program that takes an address, and ends its first line with its URL. Dropping it kills it.
pub(crate) struct Program {
    child: Child,
    pub(crate) origin: String,
}

impl Program {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let child = command.arg("127.0.0.1:0").stdout(Stdio::piped()).spawn();
        let child = child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let mut program = Self { child, origin: String::new() };
        let stdout = BufReader::new(program.child.stdout.as_mut().context("no stdout")?);
        let line = stdout.lines().next().context("the program said nothing")??;
        let url = line.rsplit(' ').next().unwrap_or_default();
        program.origin = url.trim_end_matches("/mcp").to_owned();
        Ok(program)
    }

    /// Gives the body of the response to a POST of `json`, or else to a GET.
    pub(crate) fn request(
        &self,
        path: &str,
        headers: &[String],
        json: Option<&str>,
    ) -> Result<String> {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--show-error", "--noproxy", "*", "--max-time", "30"]);
        curl.args(headers.iter().flat_map(|header| ["--header", header]));
        if let Some(json) = json {
            curl.args(["--header", "content-type: application/json", "--data-raw", json]);
        }
        output(curl.arg(format!("{}{path}", self.origin)))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
