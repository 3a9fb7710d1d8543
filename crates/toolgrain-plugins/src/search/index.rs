//! Ranks tools by BM25.

use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use bm25::{EmbedderBuilder, Embedding, Scorer, TokenEmbedder, TokenEmbedding};
use toolgrain_core::plugin::{Directory, ToolDefinition};

use super::{is_read_only, query, start_of, words::Terms};

/// What a tool is for is said at the start of its description.
const MAX_DESCRIPTION_BYTES: usize = 2048;

/// What a score is multiplied by if the tool reads, or changes, as the query seems to want.
const WANTED_KIND_FACTOR: f32 = 1.5;

/// The hash of a word's stem.
type Term = u64;

/// A part of a definition that is searched.
struct Field {
    weight: f32,
    /// Its usual number of terms. An average over the tools would let hidden ones sway the ranking.
    usual_length: f32,
}

const NAME: Field = Field { weight: 1.0, usual_length: 4.0 };
const TITLE: Field = Field { weight: 1.0, usual_length: 4.0 };
const DESCRIPTION: Field = Field { weight: 0.3, usual_length: 30.0 };
const ARGUMENTS: Field = Field { weight: 0.1, usual_length: 8.0 };

impl Field {
    fn weigh(&self, text: &str) -> HashMap<Term, f32> {
        let embedder = EmbedderBuilder::<Term, Terms>::with_avgdl(self.usual_length).build();
        embedder.embed(text).iter().map(|term| (term.index, term.value * self.weight)).collect()
    }
}

pub(super) struct Index(Vec<Indexed>);

struct Indexed {
    tool: ToolDefinition,
    /// Made by the first search that sees the tool, so that a server starts no slower.
    document: OnceLock<Document>,
}

struct Document {
    weights: HashMap<Term, f32>,
    /// The terms of the title, or else of the name.
    heading: HashSet<Term>,
}

impl Index {
    pub(super) fn new(directory: &Directory) -> Self {
        Self(directory.all().map(|tool| Indexed { tool, document: OnceLock::new() }).collect())
    }

    /// The tools that are seen and share a term with `query`, best first, and equals by name.
    pub(super) fn matches(
        &self,
        query: &str,
        is_seen: impl Fn(&ToolDefinition) -> bool,
    ) -> Vec<&ToolDefinition> {
        let terms = query::terms(query).into_iter();
        let terms = terms.map(|(term, value)| TokenEmbedding { index: Term::embed(&term), value });
        let terms = Embedding(terms.collect());

        // The scorer is filled for each search, so that a word is rare or common only among the tools
        // that this caller sees.
        let seen: Vec<_> = self.0.iter().filter(|it| is_seen(&it.tool)).collect();
        let mut scorer = Scorer::new();
        for (at, indexed) in seen.iter().enumerate() {
            scorer.upsert(&at, indexed.document().shared_with(&terms));
        }
        let mut scored = scorer.matches(&terms);
        let wants_to_read = query::wants_to_read(query);
        for it in &mut scored {
            let indexed = seen[it.id];
            it.score *= 1.0 + indexed.document().share_of_heading_in(&terms);
            if wants_to_read == Some(is_read_only(&indexed.tool)) {
                it.score *= WANTED_KIND_FACTOR;
            }
        }
        scored.sort_by(|one, other| other.score.total_cmp(&one.score).then(one.id.cmp(&other.id)));

        let is_named = |tool: &&ToolDefinition| tool.name() == query;
        let named = seen.iter().map(|it| &it.tool).find(is_named);
        let others = scored.iter().map(|it| &seen[it.id].tool).filter(|tool| !is_named(tool));
        named.into_iter().chain(others).collect()
    }
}

impl Indexed {
    fn document(&self) -> &Document {
        self.document.get_or_init(|| Document::of(&self.tool))
    }
}

impl Document {
    fn of(tool: &ToolDefinition) -> Self {
        let name = NAME.weigh(tool.name());
        let title = TITLE.weigh(tool.title().unwrap_or_default());
        let description = start_of(tool.description().unwrap_or_default(), MAX_DESCRIPTION_BYTES);
        let arguments = tool.argument_names().collect::<Vec<_>>().join(" ");

        let heading = if title.is_empty() { &name } else { &title }.keys().copied().collect();
        let fields = [name, title, DESCRIPTION.weigh(description), ARGUMENTS.weigh(&arguments)];
        let mut weights = HashMap::new();
        for (term, weight) in fields.into_iter().flatten() {
            *weights.entry(term).or_default() += weight;
        }
        Self { weights, heading }
    }

    /// The query's terms that the tool has. The scorer reads only these weights, so they hold the
    /// query's too.
    fn shared_with(&self, query: &Embedding<Term>) -> Embedding<Term> {
        let shared = query.iter().filter_map(|&TokenEmbedding { index, value }| {
            Some(TokenEmbedding { index, value: value * self.weights.get(&index)? })
        });
        Embedding(shared.collect())
    }

    /// From 0 to 1. For "list teams", it puts "List teams" before "List child teams".
    fn share_of_heading_in(&self, query: &Embedding<Term>) -> f32 {
        let found = query.indices().filter(|term| self.heading.contains(term)).count();
        found as f32 / self.heading.len().max(1) as f32
    }
}
