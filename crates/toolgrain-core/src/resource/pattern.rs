//! A template, or a part of one, as a regular expression.

use std::{ops::Range, sync::OnceLock};

use regex::Regex;

use crate::protocol::uri::host_of;

/// Stands on both sides of an expression in place of its braces, which a literal `%7B` would be
/// taken for once it is decoded.
pub(super) const MARK: char = '\0';

#[derive(Default)]
pub(super) struct Pattern {
    text: String,
    /// It has a group for each variable, and does not depend on their names.
    pub(super) source: String,
    regex: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// `text` is a form of a URI, with each `name` or `+name` between two [`MARK`]s.
    pub(super) fn new(text: &str) -> Self {
        // What follows a `{+name}` may be in the path, where case matters.
        let host = host_of(text.split("\0+").next().unwrap_or_default());
        let mut source = String::from("^");
        let mut at = 0;
        for (index, piece) in text.split(MARK).enumerate() {
            if index % 2 == 0 {
                for (offset, letter) in piece.char_indices() {
                    push_literal(&mut source, letter, host.contains(&(at + offset)));
                }
            } else {
                let is_in_query = text[..at].contains('?');
                // A variable takes an escape whole or not at all.
                source.push_str(match piece.starts_with('+') {
                    true => "((?:[^?#%]|%[0-9A-F]{2})+)",
                    false if is_in_query => "((?:[^/?#&%]|%[0-9A-F]{2})+)",
                    false => "((?:[^/?#%]|%[0-9A-F]{2})+)",
                });
            }
            at += piece.len() + MARK.len_utf8();
        }
        source.push('$');
        Self { text: text.to_owned(), source, regex: OnceLock::new() }
    }

    pub(super) fn literals(&self) -> impl Iterator<Item = &str> {
        self.text.split(MARK).step_by(2)
    }

    /// The variables' names, in order.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.text.split(MARK).skip(1).step_by(2).map(|name| name.trim_start_matches('+'))
    }

    pub(super) fn matches(&self, subject: &str) -> bool {
        // Many fixed resources can differ only in their queries, and need no regex each.
        if self.text.contains(MARK) || !host_of(&self.text).is_empty() {
            self.regex().is_some_and(|regex| regex.is_match(subject))
        } else {
            self.text == subject
        }
    }

    /// Each variable's name and its place in `subject`, if that matches.
    pub(super) fn find(&self, subject: &str) -> Option<Vec<(&str, Range<usize>)>> {
        let captures = self.regex()?.captures(subject)?;
        Some(self.names().zip(captures.iter().skip(1).flatten().map(|it| it.range())).collect())
    }

    fn regex(&self) -> Option<&Regex> {
        self.regex.get_or_init(|| Regex::new(&self.source).ok()).as_ref()
    }
}

fn push_literal(source: &mut String, letter: char, in_any_case: bool) {
    if in_any_case && letter.is_ascii_alphabetic() {
        source.extend(['[', letter.to_ascii_lowercase(), letter.to_ascii_uppercase(), ']']);
    } else if letter.is_ascii_punctuation() {
        source.push_str(&regex::escape(letter.encode_utf8(&mut [0; 4])));
    } else {
        source.push(letter);
    }
}
