//! Load over a child's standard streams, which are read and written at once so that neither fills up.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::{ChildStdin, ChildStdout};
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

use super::{Bulk, PATIENCE_SECONDS, Script};

const PIPE_CAPACITY: usize = 64 * 1024;

pub struct Pipes {
    input: ChildStdin,
    output: ChildStdout,
    depth: usize,
    unsent: Vec<u8>,
    /// How much of `unsent` has in fact gone, since moving the rest up after each write is slow.
    sent: usize,
    chunk: Vec<u8>,
    line: Vec<u8>,
}

impl Pipes {
    pub fn new(input: ChildStdin, output: ChildStdout, depth: usize) -> Result<Self> {
        fcntl(&input, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self {
            input,
            output,
            depth,
            unsent: Vec::new(),
            sent: 0,
            chunk: vec![0; PIPE_CAPACITY],
            line: Vec::new(),
        })
    }

    pub fn play_pipelined(&mut self, script: &mut Script) -> Result<()> {
        loop {
            while script.in_flight() < self.depth
                && let Some(request) = script.next_request()
            {
                self.queue_line(request.body);
            }
            if script.in_flight() == 0 {
                return Ok(());
            }
            self.exchange(|line| script.receive(line, None))?;
        }
    }

    /// The other end of `workload::serve::batches`. Gives the CPU time that it reports.
    pub fn play_batches(&mut self, script: &mut Script) -> Result<Duration> {
        let mut total = Duration::ZERO;
        loop {
            while script.in_flight() < self.depth
                && let Some(request) = script.next_request()
            {
                write!(self.unsent, "{} ", request.token.as_deref().unwrap_or_default())?;
                self.queue_line(request.body);
            }
            if script.in_flight() == 0 {
                return Ok(total);
            }
            self.queue_line(b"");
            let mut nanoseconds = None;
            while nanoseconds.is_none() {
                self.exchange(|line| {
                    if line.starts_with(b"{") {
                        return script.receive(line, None);
                    }
                    nanoseconds = Some(str::from_utf8(line)?.parse()?);
                    Ok(())
                })?;
            }
            ensure!(script.in_flight() == 0, "a call had no reply");
            total += Duration::from_nanos(nanoseconds.unwrap_or_default());
        }
    }

    pub fn send_bulk(&mut self, message: &Bulk) -> Result<Vec<u8>> {
        let mut reply = Vec::new();
        for piece in message.pieces().chain(["\n"]) {
            self.unsent.extend_from_slice(piece.as_bytes());
            while !self.unsent.is_empty() {
                self.wait(|line| Ok(reply.write_all(line)?))?;
                self.send()?;
            }
        }
        while reply.is_empty() {
            self.exchange(|line| Ok(reply.write_all(line)?))?;
        }
        Ok(reply)
    }

    fn queue_line(&mut self, line: &[u8]) {
        self.unsent.extend_from_slice(line);
        self.unsent.push(b'\n');
    }

    fn send(&mut self) -> Result<()> {
        match self.input.write(&self.unsent[self.sent..]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            written => self.sent += written?,
        }
        if self.sent * 2 > self.unsent.len() {
            self.unsent.drain(..std::mem::take(&mut self.sent));
        }
        Ok(())
    }

    fn exchange(&mut self, each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if !self.unsent.is_empty() {
            self.send()?;
        }
        self.wait(each)
    }

    /// Waits until either pipe is ready, and passes on each line that has come.
    fn wait(&mut self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let writable = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::POLLOUT };
        let mut pipes = [
            PollFd::new(self.output.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.input.as_fd(), writable),
        ];
        ensure!(poll(&mut pipes, PATIENCE_SECONDS * 1000)? > 0, "the server does not answer");
        if pipes[0].any() != Some(true) {
            return Ok(());
        }
        let length = self.output.read(&mut self.chunk)?;
        ensure!(length > 0, "the server closed its output");
        let mut rest = &self.chunk[..length];
        while let Some(end) = memchr::memchr(b'\n', rest) {
            self.line.extend_from_slice(&rest[..end]);
            each(&self.line)?;
            self.line.clear();
            rest = &rest[end + 1..];
        }
        self.line.extend_from_slice(rest);
        Ok(())
    }
}
