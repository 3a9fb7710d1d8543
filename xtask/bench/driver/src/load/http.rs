//! HTTP/1.1 load: one request in flight on each connection, served in turn by one thread.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use httparse::Status;

use super::{Bulk, PATIENCE_SECONDS, Script};

struct Connection {
    stream: BufReader<TcpStream>,
    awaited: Option<u64>,
}

pub struct Http {
    connections: Vec<Connection>,
    common_head: String,
    buffer: Vec<u8>,
}

impl Http {
    pub fn connect(address: SocketAddr, path: &str, count: usize) -> Result<Self> {
        ensure!(address.ip().is_loopback(), "load goes to loopback only, not to {address}");
        let connect = |_| {
            let stream = TcpStream::connect(address)?;
            let patience = Some(Duration::from_secs(PATIENCE_SECONDS.into()));
            stream.set_nodelay(true)?;
            stream.set_read_timeout(patience)?;
            stream.set_write_timeout(patience)?;
            Ok(Connection { stream: BufReader::new(stream), awaited: None })
        };
        let common_head = format!(
            "POST {path} HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\n"
        );
        Ok(Self {
            connections: (0..count).map(connect).collect::<Result<_>>()?,
            common_head,
            buffer: Vec::new(),
        })
    }

    /// Uses up one connection. It reads while it writes, since a refusal may come at any point.
    pub fn send_bulk(&mut self, message: &Bulk) -> Result<Vec<u8>> {
        let mut stream = self.connections.pop().context("no connection is left")?.stream;
        let (mut writer, head) = (stream.get_ref().try_clone()?, &self.common_head);
        let write = move || {
            if !message.chunked {
                let length: usize = message.pieces().map(str::len).sum();
                write!(writer, "{head}content-length: {length}\r\n\r\n")?;
                return message.pieces().try_for_each(|piece| writer.write_all(piece.as_bytes()));
            }
            write!(writer, "{head}transfer-encoding: chunked\r\n\r\n")?;
            message
                .pieces()
                .chain([""])
                .try_for_each(|piece| write!(writer, "{:x}\r\n{piece}\r\n", piece.len()))
        };
        std::thread::scope(|scope| {
            // Writing fails when the server hangs up, which it may; the reply is what counts.
            scope.spawn(write);
            let mut reply = Vec::new();
            let received =
                receive(&mut stream, &mut self.buffer, |body| Ok(reply.write_all(body)?));
            let _ = stream.get_ref().shutdown(Shutdown::Both);
            received.map(|()| reply)
        })
    }

    pub fn play(&mut self, script: &mut Script) -> Result<()> {
        let buffer = &mut self.buffer;
        loop {
            for connection in &mut self.connections {
                if let Some(id) = connection.awaited.take() {
                    let unanswered = script.in_flight();
                    receive(&mut connection.stream, buffer, |message| {
                        script.receive(message, Some(id))
                    })?;
                    ensure!(script.in_flight() < unanswered, "a response had no reply in it");
                }
                if let Some(request) = script.next_request() {
                    buffer.clear();
                    write!(buffer, "{}{}", self.common_head, request.headers)?;
                    if let Some(token) = request.token {
                        write!(buffer, "authorization: Bearer {token}\r\n")?;
                    }
                    write!(buffer, "content-length: {}\r\n\r\n", request.body.len())?;
                    buffer.extend_from_slice(request.body);
                    connection.stream.get_mut().write_all(buffer)?;
                    connection.awaited = Some(request.id);
                }
            }
            if script.in_flight() == 0 {
                return Ok(());
            }
        }
    }
}

/// Reads one response, and passes on its JSON body or each of its events.
fn receive(
    stream: &mut impl BufRead,
    buffer: &mut Vec<u8>,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    buffer.clear();
    while !buffer.ends_with(b"\r\n\r\n") {
        ensure!(stream.read_until(b'\n', buffer)? > 0, "the server closed the connection");
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    head.parse(buffer)?;
    let header = |name: &str| {
        let header = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(header.value).ok()
    };
    let is_events =
        header("content-type").is_some_and(|value| value.starts_with("text/event-stream"));
    let length = header("content-length").map(str::parse).transpose()?;
    let status = head.code.unwrap_or_default();

    buffer.clear();
    match length {
        Some(length) => append(stream, length, buffer)?,
        None => while append_chunk(stream, buffer)? > 0 {},
    }
    if !is_events {
        return each(buffer).with_context(|| format!("status {status}"));
    }
    let data = str::from_utf8(buffer)?.lines().filter_map(|line| line.strip_prefix("data:"));
    data.map(str::trim).filter(|data| !data.is_empty()).try_for_each(|data| each(data.as_bytes()))
}

fn append(stream: &mut impl Read, length: usize, buffer: &mut Vec<u8>) -> std::io::Result<()> {
    let start = buffer.len();
    buffer.resize(start + length, 0);
    stream.read_exact(&mut buffer[start..])
}

fn append_chunk(stream: &mut impl BufRead, buffer: &mut Vec<u8>) -> Result<u64> {
    let start = buffer.len();
    stream.read_until(b'\n', buffer)?;
    let Ok(Status::Complete((_, length))) = httparse::parse_chunk_size(&buffer[start..]) else {
        bail!("a chunk has no size");
    };
    buffer.truncate(start);
    append(stream, length.try_into()?, buffer)?;
    stream.read_exact(&mut [0; b"\r\n".len()])?;
    Ok(length)
}
