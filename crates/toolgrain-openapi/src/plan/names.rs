//! Names that every host accepts, for tools and for their arguments.

use std::collections::{HashMap, HashSet};

use crate::{Operation, text::hex_digest};

const MAX_LENGTH: usize = 64;

/// A name for each operation. Where several would share one, each gets its method and path too, so
/// that their order in the document decides nothing.
pub(crate) fn of_tools(operations: &[&Operation]) -> Vec<String> {
    let mut names: Vec<_> = operations.iter().map(|operation| first_choice(operation)).collect();
    let longer: [fn(&str, &Operation) -> String; 2] = [
        |name, operation| match operation.id() {
            Some(_) => format!("{name}_{}", of_route(operation)),
            None => name.to_owned(),
        },
        |name, operation| format!("{name}_{}", digest(&operation.to_string())),
    ];
    for lengthen in longer {
        let mut counts = HashMap::<String, usize>::new();
        // A name that the user gave never pushes another aside: `build()` refuses the two.
        let derived = names.iter().zip(operations).filter(|it| it.1.changes.name.is_none());
        derived.for_each(|(name, _)| *counts.entry(name.clone()).or_default() += 1);
        for (name, operation) in names.iter_mut().zip(operations) {
            if operation.changes.name.is_none() && counts[name] > 1 {
                *name = within_length(lengthen(name, operation));
            }
        }
    }
    names
}

fn first_choice(operation: &Operation) -> String {
    if let Some(given) = &operation.changes.name {
        return given.clone();
    }
    let id = operation.id().map(|id| plain(id, "_-"));
    within_length(match id.filter(|id| id.contains(|it: char| it.is_ascii_alphanumeric())) {
        // Gemini takes only a letter or an underscore first.
        Some(id) if id.starts_with(|it: char| it.is_ascii_digit() || it == '-') => format!("_{id}"),
        Some(id) => id,
        None => of_route(operation),
    })
}

/// Such as `get_issues_by_id`.
fn of_route(operation: &Operation) -> String {
    let method = operation.method.as_str().to_ascii_lowercase();
    plain(&format!("{method} {}", operation.path.replace('{', " by ")), "_-")
}

/// The names of one tool's arguments so far.
#[derive(Default)]
pub(super) struct ArgumentNames(HashSet<String>);

impl ArgumentNames {
    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// A free name for each of `wanted`, which are the document's names with where each one is. Those
    /// that need no change choose first.
    pub(super) fn choose(&mut self, wanted: &[(&str, &str)]) -> Vec<String> {
        let unchanged = |(name, _): &(&str, &str)| {
            let is_free = argument(name) == *name && self.0.insert((*name).to_owned());
            is_free.then(|| (*name).to_owned())
        };
        let chosen: Vec<_> = wanted.iter().map(unchanged).collect();
        let changed = |(chosen, (name, place)): (Option<String>, &(&str, &str))| {
            chosen.unwrap_or_else(|| self.first_free(&argument(name), place))
        };
        chosen.into_iter().zip(wanted).map(changed).collect()
    }

    fn first_free(&mut self, name: &str, place: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}_{place}_{number}"));
        let mut candidates = [name.to_owned(), format!("{name}_{place}")]
            .into_iter()
            .chain(numbered)
            .map(within_length);
        candidates.find(|name| self.0.insert(name.clone())).expect("the numbers never end")
    }
}

/// `Date<` and `Date>` must stay apart, and keep their meaning.
fn argument(name: &str) -> String {
    let signs = [("<=", " lte "), (">=", " gte "), ("!=", " ne "), ("<", " lt "), (">", " gt ")];
    let spelled = signs.iter().fold(name.to_owned(), |name, (sign, word)| name.replace(sign, word));
    within_length(
        Some(plain(&spelled, "_.-")).filter(|it| !it.is_empty()).unwrap_or_else(|| "value".into()),
    )
}

/// Joins the runs of ASCII letters, digits and `punctuation` by underscores.
fn plain(text: &str, punctuation: &str) -> String {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !punctuation.contains(it));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// `name` is ASCII.
fn within_length(name: String) -> String {
    if name.len() <= MAX_LENGTH {
        return name;
    }
    let digest = digest(&name);
    format!("{}_{digest}", &name[..MAX_LENGTH - digest.len() - 1])
}

fn digest(text: &str) -> String {
    hex_digest([text.as_bytes()], 6)
}
