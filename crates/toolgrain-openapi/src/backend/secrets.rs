//! The credentials that a request carries, which its response may repeat.

use crate::request::style::encode;

/// A shorter value is no secret, and taking it out would only garble the text.
const MIN_BYTES: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn add(&mut self, credential: &str) {
        // A header's value may begin with its scheme, such as `Bearer`.
        let secret = credential.split_whitespace().next_back().unwrap_or_default();
        if secret.len() >= MIN_BYTES {
            let spellings = [encode(secret).into_owned(), secret.replace('/', "\\/")];
            self.0.extend(spellings.into_iter().filter(|it| it != secret));
            self.0.push(secret.to_owned());
        }
    }

    pub(crate) fn redact(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| match text.contains(secret) {
            true => text.replace(secret, "REDACTED"),
            false => text,
        })
    }
}
