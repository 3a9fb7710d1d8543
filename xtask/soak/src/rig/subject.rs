//! A server that one row strains, and the ways to reach it.

use std::{cell::RefCell, net::SocketAddr};

use anyhow::{Context, Result, bail};
use http::{Version, header::AUTHORIZATION};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::ChildStdin,
};

use super::{
    Mount, Pipes, SERVE, in_time,
    message::{Outcome, ping, request},
    process::Process,
    provider::Provider,
};
use crate::{
    connection::{Connection, read_reply},
    server,
};

pub(crate) struct Subject {
    pub(crate) process: Process,
    /// How the neighbour's calls went.
    pub(crate) neighbour_summary: RefCell<String>,
    route: Route,
    provider: Option<Provider>,
    /// An HTTP server exits when this closes, which waiting for a `Child` that held it would do.
    _stdin: Option<ChildStdin>,
}

enum Route {
    Http(SocketAddr),
    Stdio(Pipes),
}

impl Subject {
    /// Returns once the server answers.
    pub(crate) async fn start(mount: Mount, is_protected: bool) -> Result<Self> {
        let provider = if is_protected { Some(Provider::start().await?) } else { None };
        let mut arguments = vec![SERVE, mount.name()];
        arguments.extend(provider.as_ref().map(|provider| provider.url.as_str()));
        let mut child = server::spawn(&arguments)?;
        let stdout = child.stdout.take().context("no stdout")?;
        let (route, _stdin) = if mount == Mount::Stdio {
            (Route::Stdio(Pipes::new(child.stdin.take().context("no stdin")?, stdout)), None)
        } else {
            let address = BufReader::new(stdout).lines().next_line().await?;
            (Route::Http(address.context("the server did not start")?.parse()?), child.stdin.take())
        };
        let process = Process::watch(child)?;
        let subject =
            Self { process, neighbour_summary: RefCell::default(), route, provider, _stdin };
        in_time(subject.greet()).await?;
        Ok(subject)
    }

    async fn greet(&self) -> Result<()> {
        if let Route::Stdio(pipes) = &self.route {
            let params = json!({
                "protocolVersion": "2025-06-18",
                "capabilities": { "elicitation": {} },
                "clientInfo": { "name": "soak", "version": "1.0.0" },
            });
            pipes.reply_to(&request("initialize", params)).await?;
            pipes.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        self.expect(&ping(), None).await
    }

    pub(crate) fn address(&self) -> Result<SocketAddr> {
        match &self.route {
            Route::Http(address) => Ok(*address),
            Route::Stdio(_) => bail!("the row needs HTTP"),
        }
    }

    pub(crate) fn pipes(&self) -> Result<&Pipes> {
        match &self.route {
            Route::Stdio(pipes) => Ok(pipes),
            Route::Http(_) => bail!("the row needs stdio"),
        }
    }

    pub(crate) async fn connect(&self, version: Version) -> Result<Connection> {
        Connection::open(self.address()?, version).await
    }

    /// Over HTTP, each request has a connection of its own, and a good token if it needs one.
    pub(crate) async fn reply_to(&self, message: &Value) -> Result<Value> {
        if let Route::Stdio(pipes) = &self.route {
            return pipes.reply_to(message).await;
        }
        let mut connection = self.connect(Version::HTTP_11).await?;
        let mut request = connection.post();
        if let Some(provider) = &self.provider {
            request = request.header(AUTHORIZATION, format!("Bearer {}", provider.new_token()));
        }
        read_reply(connection.send(request.body(message.to_string().into())?).await?).await
    }

    /// Fails unless `message` is answered, with this text.
    pub(crate) async fn expect(&self, message: &Value, text: Option<&str>) -> Result<()> {
        Outcome::of(&self.reply_to(message).await?, text)?.answered().map(drop)
    }
}
