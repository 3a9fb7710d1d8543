//! Many connections to the managed listener, each with one call after another.

use std::{net::SocketAddr, time::Instant};

use anyhow::{Context, Result, ensure};
use http::{Response, Version, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    task::JoinSet,
};

use crate::{
    connection::Connection,
    level::{Heard, Level},
    script::{Call, Kind, Tally},
    server,
};

/// Room for tables that keep a small size once used.
pub(crate) const HEAP_SLACK_BYTES: usize = 256 << 10;

pub(crate) async fn soak(calls: u64, connections: u64) -> Result<()> {
    let mut child = server::spawn(&[server::HTTP])?;
    let mut stdout = BufReader::new(child.stdout.take().context("no stdout")?).lines();
    let address: SocketAddr = stdout.next_line().await?.context("no address")?.parse()?;
    let probe = async || {
        let messages = Client::open(address).await?.exchange(&Call::level()).await?;
        Level::of(messages.last().context("no reply")?)
    };
    let before = probe().await?;

    let mut open = Vec::new();
    for _ in 0..connections {
        open.push(Client::open(address).await?);
    }
    let started = Instant::now();
    let mut clients: JoinSet<_> = (0..)
        .zip(open)
        .map(|(first, client)| client.run((first..calls).step_by(connections as usize)))
        .collect();
    let mut tally = Tally::default();
    while let Some(finished) = clients.join_next().await {
        tally.add(finished??);
    }
    println!("HTTP, {connections} connections, {:.1?}\n  {tally}", started.elapsed());

    before.await_return(Heard::of(&tally), HEAP_SLACK_BYTES, probe).await?;
    let status = child.wait().await?;
    ensure!(status.success(), "the server ended with {status}");
    Ok(())
}

struct Client {
    address: SocketAddr,
    connection: Connection,
}

impl Client {
    async fn open(address: SocketAddr) -> Result<Self> {
        Ok(Self { address, connection: Connection::open(address, Version::HTTP_11).await? })
    }

    async fn run(mut self, numbers: impl Iterator<Item = u64>) -> Result<Tally> {
        let mut tally = Tally::default();
        // All connections use the same ids, as real clients do.
        for (id, number) in (0..).zip(numbers) {
            let call = Call::numbered(number, id, Kind::ALL);
            self.make(&call).await.with_context(|| format!("call {number}, {:?}", call.kind))?;
            tally.count(call.kind);
        }
        Ok(tally)
    }

    async fn make(&mut self, call: &Call) -> Result<()> {
        match call.kind {
            Kind::LeavesMidCall => {
                // The head comes with the first progress, so the tool is running.
                let response = self.post(call).await?;
                ensure!(is_event_stream(&response), "got {response:?}");
                *self = Self::open(self.address).await?;
            }
            Kind::LeavesMidBody => {
                let (host, body) = (self.address, call.text());
                let (length, half) = (body.len(), &body.as_bytes()[..body.len() / 2]);
                let head = format!(
                    "POST /mcp HTTP/1.1\r\nhost: {host}\r\ncontent-type: application/json\r\n\
                     content-length: {length}\r\n\r\n"
                );
                TcpStream::connect(host)
                    .await?
                    .write_all(&[head.as_bytes(), half].concat())
                    .await?;
            }
            kind => {
                let messages = self.exchange(call).await?;
                let (reply, progress) = messages.split_last().context("no reply")?;
                ensure!(progress.len() == usize::from(kind == Kind::Progress), "got {messages:?}");
                call.check(reply)?;
            }
        }
        Ok(())
    }

    /// The one message of a JSON response, or those of an event stream.
    async fn exchange(&mut self, call: &Call) -> Result<Vec<Value>> {
        let response = self.post(call).await?;
        let prefix = if is_event_stream(&response) { "data:" } else { "" };
        let body = response.into_body().collect().await?.to_bytes();
        let messages = str::from_utf8(&body)?.lines().filter_map(|line| line.strip_prefix(prefix));
        Ok(messages.map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    async fn post(&mut self, call: &Call) -> Result<Response<Incoming>> {
        let request = self
            .connection
            .post()
            .header("mcp-protocol-version", call.revision.as_str())
            .header("mcp-method", "tools/call")
            .header("mcp-name", call.tool)
            .body(call.text().into())?;
        Ok(self.connection.send(request).await?.await?)
    }
}

pub(crate) fn is_event_stream(response: &Response<Incoming>) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream")
}
