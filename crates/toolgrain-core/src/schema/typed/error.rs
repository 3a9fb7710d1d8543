//! An error type that counts its errors, so that those that serde swallows leave a trace.
//!
//! When serde reads from its copy, it still makes its errors with our error type. The constructors
//! take no context, so the count is kept in a thread-local.

use std::{
    cell::{Cell, RefCell},
    fmt,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use serde::de::{self, Expected, Unexpected};

use crate::{
    protocol::json::{self, Node},
    schema::paths::Position,
};

/// One read may raise this many errors for each byte of its value, plus `SPARE_ERRORS`.
const ERRORS_PER_BYTE: usize = 16;
const SPARE_ERRORS: usize = 50_000;

/// The start of serde's messages for an untagged or a flattened enum with no matching variant. They
/// do not count as refusals, since no one value was refused.
const NO_VARIANT: [&str; 2] = ["data did not match any variant", "no variant of enum"];

thread_local! {
    static RAISED: RefCell<Tally> = RefCell::default();
    static ERRORS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// What a read unwinds with when it has raised too many errors.
struct Stopped;

pub(super) fn too_many_errors() -> String {
    format!(
        "too many variants had to be tried: the limit is {ERRORS_PER_BYTE} for each byte, plus \
         {SPARE_ERRORS}. Nest the values less deeply, and check each against its description."
    )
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
    /// How many were about a list that a struct does not take.
    pub(super) lists_for_structs: usize,
    /// Whether a `PathBuf` was offered a 0.
    pub(super) wanted_path: bool,
    /// What each type that refused a spoiled value said that it expects.
    pub(super) spoiled_for: Vec<String>,
}

impl Tally {
    /// Runs `read`, and gives the errors that it raised. They do not count for an outer call.
    pub(super) fn during<T>(read: impl FnOnce() -> T) -> (T, Self) {
        let outer = RAISED.take();
        let result = read();
        (result, RAISED.replace(outer))
    }

    /// As [`during`](Self::during) for a whole read of `node`, or `None` past the limit on errors.
    ///
    /// Two untagged variants may both read a nested value, which doubles the work at each level.
    /// serde swallows any error that we could return there, so only unwinding stops it. That runs
    /// no panic hook.
    pub(super) fn bounded<T>(node: Node<'_>, read: impl FnOnce() -> T) -> Option<(T, Self)> {
        let outer = ERRORS_LEFT.replace(json::text(node).len() * ERRORS_PER_BYTE + SPARE_ERRORS);
        let (result, tally) = Self::during(|| catch_unwind(AssertUnwindSafe(read)));
        ERRORS_LEFT.set(outer);
        match result {
            Ok(value) => Some((value, tally)),
            Err(cause) if cause.is::<Stopped>() => None,
            Err(panic) => resume_unwind(panic),
        }
    }

    pub(super) fn missing_fields(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.missing_fields.iter().copied()
    }

    fn add(note: impl FnOnce(&mut Self)) {
        if ERRORS_LEFT.replace(ERRORS_LEFT.get().saturating_sub(1)) == 0 && cfg!(panic = "unwind") {
            resume_unwind(Box::new(Stopped));
        }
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
        } else if let Some(expected) = message.strip_prefix("invalid value: byte array, expected ")
        {
            RAISED.with_borrow_mut(|tally| tally.spoiled_for.push(expected.to_owned()));
        }
        error.refusal()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let wants_path = found == Unexpected::Unsigned(0) && expected.to_string() == "path string";
        let wants_struct = found == Unexpected::Seq && expected.to_string().starts_with("struct ");
        let spoiled_for = matches!(found, Unexpected::Bytes(_)).then(|| expected.to_string());
        Tally::add(|tally| {
            tally.spoiled_for.extend(spoiled_for);
            tally.mismatches += 1;
            tally.lists_for_structs += usize::from(wants_struct);
            tally.wanted_path |= wants_path;
        });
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
