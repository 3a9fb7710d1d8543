//! Turns text into the terms that are compared.

use bm25::Tokenizer;
use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

/// English words that say nothing of what a tool does.
const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "could", "did",
    "do", "does", "for", "from", "had", "has", "have", "how", "i", "if", "in", "into", "is", "it",
    "its", "me", "my", "of", "on", "or", "our", "please", "s", "should", "so", "t", "than", "that",
    "the", "their", "them", "then", "there", "these", "this", "those", "to", "us", "was", "we",
    "were", "what", "when", "where", "which", "who", "whose", "will", "with", "would", "you",
    "your",
];

/// Gives the stems of a text's words, but for the stop words.
#[derive(Default)]
pub(super) struct Terms;

impl Tokenizer for Terms {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let words = words(text).into_iter().filter(|word| !is_stop_word(word));
        words.map(|word| stem(&word)).collect()
    }
}

/// The words in lower case, with names taken apart at punctuation and at capitals.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for word in text.unicode_words().flat_map(|it| it.split(|c: char| c.is_ascii_punctuation())) {
        let parts = word.to_snake_case();
        // "GitHub" is also written "github".
        if parts.contains('_') {
            words.push(word.to_lowercase());
        }
        words.extend(parts.split_terminator('_').map(String::from));
    }
    words
}

pub(super) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(&word)
}

pub(super) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}
