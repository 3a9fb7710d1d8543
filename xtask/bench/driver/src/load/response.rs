//! Reading HTTP/1.1 responses, whole or event by event.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};
use httparse::Status;

pub struct Head {
    pub status: u16,
    pub session: Option<String>,
    is_events: bool,
    length: Option<usize>,
}

impl Head {
    fn read(stream: &mut impl BufRead, buffer: &mut Vec<u8>) -> Result<Self> {
        buffer.clear();
        while !buffer.ends_with(b"\r\n\r\n") {
            ensure!(stream.read_until(b'\n', buffer)? > 0, "the server closed the connection");
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Response::new(&mut headers);
        head.parse(buffer)?;
        let header = |name: &str| {
            let header = head.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
            str::from_utf8(header.value).ok()
        };
        Ok(Self {
            status: head.code.unwrap_or_default(),
            session: header("mcp-session-id").map(String::from),
            is_events: header("content-type").is_some_and(|it| it.starts_with("text/event-stream")),
            length: header("content-length").map(str::parse).transpose()?,
        })
    }
}

/// Reads one response, and passes on its JSON body or each of its events.
pub fn receive(
    stream: &mut impl BufRead,
    buffer: &mut Vec<u8>,
    mut each: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Head> {
    let head = Head::read(stream, buffer)?;
    buffer.clear();
    match head.length {
        Some(length) => append(stream, length, buffer)?,
        None => while append_chunk(stream, buffer)? > 0 {},
    }
    if head.is_events {
        messages(buffer)?.try_for_each(|message| each(message.as_bytes()))?;
    } else {
        each(buffer).with_context(|| format!("status {}", head.status))?;
    }
    Ok(head)
}

/// An event stream that is still open.
pub struct Events {
    unread: Vec<u8>,
}

impl Events {
    pub fn begin(stream: &mut impl BufRead) -> Result<Self> {
        let Head { status, is_events, .. } = Head::read(stream, &mut Vec::new())?;
        ensure!(status == 200 && is_events, "status {status}, and no event stream");
        Ok(Self { unread: Vec::new() })
    }

    /// The next message, or `None` at the stream's end.
    pub fn next(&mut self, stream: &mut impl BufRead) -> Result<Option<String>> {
        loop {
            while let Some(end) = memchr::memmem::find(&self.unread, b"\n\n") {
                let message = messages(&self.unread[..end])?.next().map(String::from);
                self.unread.drain(..end + 2);
                if message.is_some() {
                    return Ok(message);
                }
            }
            if append_chunk(stream, &mut self.unread)? == 0 {
                return Ok(None);
            }
        }
    }
}

fn messages(events: &[u8]) -> Result<impl Iterator<Item = &str>> {
    let data = str::from_utf8(events)?.lines().filter_map(|line| line.strip_prefix("data:"));
    Ok(data.map(str::trim).filter(|data| !data.is_empty()))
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
