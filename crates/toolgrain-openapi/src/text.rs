//! Measuring, shortening and digesting text.

use std::io;

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The bytes that `value` takes as JSON.
pub(crate) fn json_size(value: &impl Serialize) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

/// The words of `text` that fit in `max_bytes`, and an ellipsis if there were more.
pub(crate) fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = (0..=max_bytes).rfind(|end| text.is_char_boundary(*end)).unwrap_or(0);
    let end =
        text[..end].rfind(char::is_whitespace).filter(|space| *space > end / 2).unwrap_or(end);
    format!("{}…", text[..end].trim_end())
}

/// The first `digits` of the SHA-256 of `pieces`.
pub(crate) fn hex_digest<'a>(pieces: impl IntoIterator<Item = &'a [u8]>, digits: usize) -> String {
    let digest = pieces.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    digest[..digits / 2].iter().map(|byte| format!("{byte:02x}")).collect()
}
