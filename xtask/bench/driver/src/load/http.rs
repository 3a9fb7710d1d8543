//! HTTP/1.1 load: one request in flight on each connection, served in turn by one thread.

use std::io::Write;
use std::net::Shutdown;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::connection::Connection;
use super::response::receive;
use super::script::{Request, headers_and_request};
use super::{Bulk, Script};
use crate::workloads::Workload;

pub struct Http {
    /// Each with the id of the request that it awaits a reply to.
    connections: Vec<(Connection, Option<u64>)>,
    buffer: Vec<u8>,
}

impl Http {
    pub fn new(connections: Vec<Connection>) -> Self {
        let connections = connections.into_iter().map(|connection| (connection, None)).collect();
        Self { connections, buffer: Vec::new() }
    }

    /// Uses up one connection. It reads while it writes, since a refusal may come at any point.
    pub fn send_bulk(&mut self, message: &Bulk) -> Result<Vec<u8>> {
        let (Connection { mut stream, common_head: head, .. }, _) =
            self.connections.pop().context("no connection is left")?;
        let mut writer = stream.get_ref().try_clone()?;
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
            received.map(|_| reply)
        })
    }

    pub fn ask(&mut self, workload: &Workload, patience: Duration) -> Result<Vec<u8>> {
        let (connection, _) = self.connections.first_mut().context("no connection is left")?;
        connection.stream.get_ref().set_read_timeout(Some(patience))?;
        let (headers, message) = headers_and_request(workload);
        let body = &serde_json::to_vec(&message)?;
        connection
            .send(&Request { id: 0, headers: &headers, token: None, body }, &mut self.buffer)?;
        let mut reply = Vec::new();
        receive(&mut connection.stream, &mut self.buffer, |body| Ok(reply.write_all(body)?))?;
        Ok(reply)
    }

    pub fn play(&mut self, script: &mut Script) -> Result<()> {
        let buffer = &mut self.buffer;
        loop {
            for (connection, awaited) in &mut self.connections {
                if let Some(id) = awaited.take() {
                    let unanswered = script.in_flight();
                    receive(&mut connection.stream, buffer, |message| {
                        script.receive(message, Some(id))
                    })?;
                    ensure!(script.in_flight() < unanswered, "a response had no reply in it");
                }
                if let Some(request) = script.next_request() {
                    connection.send(&request, buffer)?;
                    *awaited = Some(request.id);
                }
            }
            if script.in_flight() == 0 {
                return Ok(());
            }
        }
    }
}
