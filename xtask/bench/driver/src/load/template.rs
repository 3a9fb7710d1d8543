//! Messages that differ only in their id, which can be made and recognized without parsing.

/// Every id has ten digits, so that it can be changed in place.
pub const FIRST_ID: u64 = 1_000_000_000;
const DIGITS: usize = 10;

pub struct Template {
    bytes: Vec<u8>,
    /// Where the id stands: also as a progress token, in some requests.
    slots: Vec<usize>,
}

impl Template {
    pub fn new(bytes: Vec<u8>, id: u64) -> Self {
        let id = id.to_string();
        let slots = memchr::memmem::find_iter(&bytes, &id)
            .filter(|at| bytes[..*at].ends_with(b":"))
            .collect();
        Self { bytes, slots }
    }

    pub fn with_id(&mut self, id: u64) -> &[u8] {
        for &slot in &self.slots {
            let mut rest = id;
            for digit in self.bytes[slot..][..DIGITS].iter_mut().rev() {
                (*digit, rest) = (b'0' + (rest % 10) as u8, rest / 10);
            }
        }
        &self.bytes
    }

    /// The message's id, if the rest of it is this template byte for byte.
    pub fn recognize(&mut self, message: &[u8]) -> Option<u64> {
        let slot = *self.slots.first()?;
        let id = str::from_utf8(message.get(slot..slot + DIGITS)?).ok()?.parse().ok()?;
        (self.with_id(id) == message).then_some(id)
    }
}
