//! What a query looks for: its own terms, those that tools use for the same thing, and a kind of tool.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use bm25::Tokenizer;

use super::words::{Terms, is_stop_word, stem, words};

/// How much a related word counts, where one of the query's own counts 1.
const RELATED_WEIGHT: f32 = 0.8;

/// What people say, and what tools are named for it.
const RELATED: &[(&str, &str)] = &[
    ("show see view display read fetch retrieve tell give look", "get list"),
    ("what which who where", "get list"),
    ("get", "list"),
    ("list", "get"),
    ("find look lookup", "search list"),
    ("make new start open post write submit save store put upload add set", "create add"),
    ("create", "add"),
    ("edit change modify rename close reopen make mark set", "update set"),
    ("update", "set"),
    ("remove erase drop destroy clear revoke discard trash rid off", "delete remove"),
    ("delete", "remove"),
    ("stop abort withdraw", "cancel"),
    ("turn switch activate", "enable"),
    ("off deactivate", "disable"),
    ("ban", "block"),
    ("me my i", "authenticated current"),
    ("repo", "repository"),
    ("repository", "repo"),
    ("org", "organization"),
    ("organization", "org"),
    ("pr prs", "pull request"),
];

/// With one of these, "follow" may mean "unfollow".
const UNDOING: [&str; 6] = ["remove", "delete", "stop", "cancel", "undo", "off"];
/// Above 1, so that "unfollow" then comes before "follow".
const UNDONE_WEIGHT: f32 = 1.25;

/// The first words of a request to read.
const ASKING: &[&str] = &[
    "what", "which", "who", "where", "when", "how", "why", "is", "are", "was", "were", "do",
    "does", "did", "has", "have", "am", "any", "show", "see", "view", "display", "read", "fetch",
    "retrieve", "tell", "look", "list", "get", "find", "search", "check", "download",
];

/// Whether the query seems to want a read-only tool. A question does, and any other sentence is
/// taken for an order. Bare keywords, such as "issue labels", could be either.
pub(super) fn wants_to_read(query: &str) -> Option<bool> {
    let words = words(query);
    if query.ends_with('?') || ASKING.contains(&words.first()?.as_str()) {
        return Some(true);
    }
    words.iter().any(|word| is_stop_word(word)).then_some(false)
}

/// Each term, with how much it counts.
pub(super) fn terms(query: &str) -> BTreeMap<String, f32> {
    static RELATED_STEMS: LazyLock<Vec<[Vec<String>; 2]>> = LazyLock::new(|| {
        let stems = |words: &str| words.split(' ').map(stem).collect();
        RELATED.iter().map(|(said, named)| [stems(said), stems(named)]).collect()
    });
    // Stop words count here: "which" asks for a list.
    let said: BTreeSet<_> = words(query).iter().map(|word| stem(word)).collect();
    let rows = RELATED_STEMS.iter().filter(|[row, _]| row.iter().any(|it| said.contains(it)));
    let mut terms: BTreeMap<_, _> =
        rows.flat_map(|[_, named]| named).map(|term| (term.clone(), RELATED_WEIGHT)).collect();

    let undoes = UNDOING.iter().any(|word| said.contains(&stem(word)));
    for term in Terms.tokenize(query) {
        if undoes {
            terms.insert(stem(&format!("un{term}")), UNDONE_WEIGHT);
        }
        terms.insert(term, 1.0);
    }
    terms
}
