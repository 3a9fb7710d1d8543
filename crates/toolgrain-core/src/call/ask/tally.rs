//! The count of open questions, in which no caller can take the room of all.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::call::{error::ToolError, request::Request};

/// One for a server and its forks.
#[derive(Debug, Default)]
pub(crate) struct QuestionTally(Mutex<Counts>);

#[derive(Debug, Default)]
struct Counts {
    total: usize,
    /// Those of each subject, and of all anonymous callers together.
    by_subject: BTreeMap<Option<String>, usize>,
}

/// Counts a call's questions as open until it drops.
pub(super) struct Counted<'a> {
    tally: &'a QuestionTally,
    subject: Option<String>,
    count: usize,
}

impl QuestionTally {
    pub(super) fn add(&self, call: &Request, count: usize) -> Result<Counted<'_>, ToolError> {
        let limits = call.limits();
        let (most, share) = (limits.max_open_questions, limits.max_open_questions_per_caller);
        let subject = call.caller.identity.as_ref().map(|caller| caller.subject().to_owned());
        let mut counts = self.0.lock();
        let own = counts.by_subject.get(&subject).copied().unwrap_or(0) + count;
        let cause = if counts.total + count > most {
            format!("the server has its `max_open_questions`, {most}")
        } else if subject.is_some() && own > share {
            format!("the caller has the server's `max_open_questions_per_caller`, {share}")
        } else if subject.is_none() && call.guard().is_some() && own > most.div_ceil(2) {
            "anonymous callers have half of the server's `max_open_questions`".to_owned()
        } else {
            counts.total += count;
            counts.by_subject.insert(subject.clone(), own);
            return Ok(Counted { tally: self, subject, count });
        };
        Err(ToolError::new(format!(
            "The call stopped before its question: {cause}. Try again later."
        )))
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        let mut counts = self.tally.0.lock();
        counts.total -= self.count;
        let own = counts.by_subject.remove(&self.subject).unwrap_or(0);
        if own > self.count {
            counts.by_subject.insert(self.subject.take(), own - self.count);
        }
    }
}
