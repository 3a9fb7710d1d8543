//! Cuts a byte stream into lines, and never holds more of one than the limit.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use toolgrain_core::{ParseError, adapter::BYTE_ORDER_MARK};

const READ_BYTES: usize = 64 << 10;
/// What is kept of either end of a line that is too long: enough to find its id, whether or not it
/// has a byte-order mark and a carriage return.
const KEPT_BYTES: usize = ParseError::END_BYTES + BYTE_ORDER_MARK.len() + b"\r".len();

pub(crate) struct Lines {
    buffer: BytesMut,
    /// How much of `buffer` is known to have no newline.
    searched: usize,
    max_bytes: usize,
    /// The start of the current line, once the line is too long to keep.
    overlong_head: Option<Bytes>,
}

impl Lines {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { buffer: BytesMut::new(), searched: 0, max_bytes, overlong_head: None }
    }

    /// Where to put more input, once [`next`](Self::next) gives `None`.
    pub(crate) fn room(&mut self) -> impl BufMut {
        if self.buffer.len() > self.max_bytes.saturating_add(KEPT_BYTES) {
            let head = &self.buffer[..KEPT_BYTES];
            self.overlong_head.get_or_insert_with(|| Bytes::copy_from_slice(head));
        }
        if self.overlong_head.is_some() {
            self.buffer.advance(self.buffer.len().saturating_sub(KEPT_BYTES));
            self.searched = self.buffer.len();
        }
        self.buffer.reserve(READ_BYTES);
        // Reading far ahead would only fill the cache with calls that wait.
        (&mut self.buffer).limit(READ_BYTES)
    }

    /// Ends the last line, which may lack its newline.
    pub(crate) fn end(&mut self) {
        self.buffer.extend_from_slice(b"\n");
    }

    /// The next line that is not blank, or the error for one that is too long.
    pub(crate) fn next(&mut self) -> Option<Result<Bytes, ParseError>> {
        loop {
            let Some(found) = memchr::memchr(b'\n', &self.buffer[self.searched..]) else {
                self.searched = self.buffer.len();
                return None;
            };
            let end = std::mem::take(&mut self.searched) + found;
            let taken = self.take(end);
            let line = taken.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&taken);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            // Always the same head, so that the reply does not depend on how the bytes arrived.
            let too_large = |head: &[u8]| {
                let head = &head[..head.len().min(ParseError::END_BYTES)];
                Some(Err(ParseError::too_large(self.max_bytes, head, line)))
            };
            let head = self.overlong_head.take();
            let next = match &head {
                Some(head) => too_large(head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head)),
                None if line.len() > self.max_bytes => too_large(line),
                None if line.trim_ascii_start().is_empty() => None,
                None => Some(Ok(taken.slice_ref(line))),
            };
            if next.is_some() {
                return next;
            }
        }
    }

    /// Removes the line that ends at `end`, and its newline.
    fn take(&mut self, end: usize) -> Bytes {
        if end < READ_BYTES && self.overlong_head.is_none() {
            // A copy, lest one slow call keep the whole buffer alive.
            let line = Bytes::copy_from_slice(&self.buffer[..end]);
            self.buffer.advance(end + 1);
            return line;
        }
        // A long line fills most of the buffer, so it takes the buffer along.
        let rest = &self.buffer[end + 1..];
        let mut next = BytesMut::with_capacity(rest.len() + READ_BYTES);
        next.extend_from_slice(rest);
        std::mem::replace(&mut self.buffer, next).freeze().slice(..end)
    }
}
