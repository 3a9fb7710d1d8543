//! An error type that counts its errors, so that those that serde swallows leave a trace.
//!
//! When serde reads from its copy, it still makes its errors with our error type. The constructors
//! take no context, so the count is kept in a thread-local.

use std::{cell::RefCell, fmt};

use serde::de::{self, Expected, Unexpected};

use crate::schema::paths::Position;

/// The start of serde's messages for an untagged or a flattened enum with no matching variant. They
/// do not count as refusals, since no one value was refused.
const NO_VARIANT: [&str; 2] = ["data did not match any variant", "no variant of enum"];

thread_local! {
    static RAISED: RefCell<Tally> = RefCell::default();
}

/// The errors that were raised while one value was read.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) total: usize,
    /// How many were about a value of the wrong JSON type.
    pub(super) mismatches: usize,
    /// How many were about a value of the right JSON type, which the Rust type refused.
    pub(super) refusals: usize,
    pub(super) first_refusal: Option<Box<str>>,
    /// The fields that were reported missing, and how often each was.
    missing_fields: Vec<(&'static str, usize)>,
    pub(super) repeated_field: Option<&'static str>,
}

impl Tally {
    /// Runs `read`, and gives the errors that it raised. They do not count for an outer call.
    pub(super) fn during<T>(read: impl FnOnce() -> T) -> (T, Self) {
        let outer = RAISED.take();
        let result = read();
        (result, RAISED.replace(outer))
    }

    pub(super) fn missing_fields(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.missing_fields.iter().copied()
    }

    fn add(note: impl FnOnce(&mut Self)) {
        RAISED.with_borrow_mut(|tally| {
            tally.total += 1;
            note(tally);
        });
    }
}

#[derive(Debug)]
pub(in crate::schema) struct Error {
    cause: serde_json::Error,
    repeated_field: Option<&'static str>,
    /// The innermost value that was being read. Inside serde's copy, that is the whole copy.
    pub(super) at: Option<Position>,
}

impl Error {
    fn new(cause: serde_json::Error) -> Self {
        Self { cause, repeated_field: None, at: None }
    }

    /// The field that was given twice, under the name that the schema has for it.
    pub(super) fn repeated_field(&self) -> Option<&'static str> {
        self.repeated_field
    }

    /// Counts the error as a refusal of the value that is being read.
    pub(super) fn refusal(self) -> Self {
        Tally::add(|tally| {
            tally.refusals += 1;
            tally.repeated_field = tally.repeated_field.or(self.repeated_field);
            tally.first_refusal.get_or_insert_with(|| self.to_string().into());
        });
        self
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let error = Self::new(de::Error::custom(&message));
        if NO_VARIANT.iter().any(|start| message.starts_with(start)) {
            Tally::add(|_| {});
            return error;
        }
        error.refusal()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Tally::add(|tally| tally.mismatches += 1);
        Self::new(de::Error::invalid_type(found, expected))
    }

    fn missing_field(field: &'static str) -> Self {
        Tally::add(|tally| {
            match tally.missing_fields.iter_mut().find(|(name, _)| *name == field) {
                Some((_, count)) => *count += 1,
                None => tally.missing_fields.push((field, 1)),
            }
        });
        Self::new(de::Error::missing_field(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self { repeated_field: Some(field), ..Self::new(de::Error::duplicate_field(field)) }
            .refusal()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for Error {}
