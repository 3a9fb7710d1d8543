//! One HTTP/1.1 connection, and the session that its requests name.

use std::io::{BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::PATIENCE_SECONDS;
use super::response::{Events, Head, receive};
use super::script::{Request, SESSION_REVISION};

pub struct Connection {
    pub stream: BufReader<TcpStream>,
    /// The start of each POST.
    pub common_head: String,
    address: SocketAddr,
    path: String,
    /// The header with its line ending, or nothing.
    session: String,
}

fn revision_header() -> String {
    format!("mcp-protocol-version: {SESSION_REVISION}\r\n")
}

impl Connection {
    pub fn open(address: SocketAddr, path: &str) -> Result<Self> {
        ensure!(address.ip().is_loopback(), "load goes to loopback only, not to {address}");
        let stream = TcpStream::connect(address)?;
        let patience = Some(Duration::from_secs(PATIENCE_SECONDS.into()));
        stream.set_nodelay(true)?;
        stream.set_read_timeout(patience)?;
        stream.set_write_timeout(patience)?;
        let common_head = format!(
            "POST {path} HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\n"
        );
        let (stream, path) = (BufReader::new(stream), path.into());
        Ok(Self { stream, common_head, address, path, session: String::new() })
    }

    /// Another connection in the same session.
    pub fn sibling(&self) -> Result<Self> {
        Ok(Self { session: self.session.clone(), ..Self::open(self.address, &self.path)? })
    }

    pub fn send(&mut self, request: &Request, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.clear();
        write!(buffer, "{}{}{}", self.common_head, self.session, request.headers)?;
        if let Some(token) = &request.token {
            write!(buffer, "authorization: Bearer {token}\r\n")?;
        }
        write!(buffer, "content-length: {}\r\n\r\n", request.body.len())?;
        buffer.extend_from_slice(request.body);
        Ok(self.stream.get_mut().write_all(buffer)?)
    }

    /// Sends a message that is not one of a script's calls.
    pub fn post(&mut self, message: &Value) -> Result<()> {
        let (headers, body) = (&revision_header(), &serde_json::to_vec(message)?);
        self.send(&Request { id: 0, headers, token: None, body }, &mut Vec::new())
    }

    /// Reads the response to a notification or an answer.
    pub fn expect_accepted(&mut self) -> Result<()> {
        let Head { status, .. } = receive(&mut self.stream, &mut Vec::new(), |_| Ok(()))?;
        ensure!(status == 202, "status {status}, not 202");
        Ok(())
    }

    /// Makes a request that must succeed, and gives its result.
    pub fn request(&mut self, method: &str, params: Value) -> Result<(Head, Value)> {
        self.post(&json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))?;
        let mut reply = Value::Null;
        let head = receive(&mut self.stream, &mut Vec::new(), |message| {
            reply = serde_json::from_slice(message)?;
            Ok(())
        })?;
        ensure!(reply["id"] == method && reply["result"].is_object(), "{method} got {reply}");
        Ok((head, reply["result"].take()))
    }

    /// Makes a handshake. Later requests are in its session.
    pub fn begin_session(&mut self) -> Result<()> {
        self.session.clear();
        let handshake = json!({
            "protocolVersion": SESSION_REVISION,
            "capabilities": {"elicitation": {"form": {}}},
            "clientInfo": {"name": "bench", "version": "1.0.0"},
        });
        let (head, result) = self.request("initialize", handshake)?;
        ensure!(result["protocolVersion"] == SESSION_REVISION, "initialize got {result}");
        self.session = format!("mcp-session-id: {}\r\n", head.session.context("no session id")?);
        self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        self.expect_accepted()
    }

    /// Opens the session's stream of notices.
    pub fn listen(&mut self) -> Result<Events> {
        let Self { address, path, session, stream, .. } = self;
        let head = format!(
            "GET {path} HTTP/1.1\r\nhost: {address}\r\naccept: text/event-stream\r\n{session}{}\r\n",
            revision_header()
        );
        stream.get_mut().write_all(head.as_bytes())?;
        Events::begin(stream)
    }
}
