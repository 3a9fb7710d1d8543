//! Ranks tools by BM25.

use std::{collections::HashMap, sync::OnceLock};

use bm25::{EmbedderBuilder, TokenEmbedder};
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

pub(super) struct Index {
    /// Sorted by name.
    tools: Vec<ToolDefinition>,
    /// The positions of the tools that some callers do not see.
    guarded: Vec<usize>,
    /// Made by the first search, so that a server starts no slower.
    mentions: OnceLock<HashMap<Term, Vec<Mention>>>,
}

/// A term in one tool's definition.
struct Mention {
    tool: usize,
    weight: f32,
    /// Its part of the tool's title, or else of the name. For "list teams", this puts "List teams"
    /// before "List child teams".
    share_of_heading: f32,
}

#[derive(Clone, Copy, Default)]
struct Standing {
    is_hidden: bool,
    score: f32,
    share_of_heading: f32,
}

impl Index {
    pub(super) fn new(directory: &Directory) -> Self {
        let tools: Vec<_> = directory.all().collect();
        let guarded = (0..tools.len()).filter(|at| !tools[*at].is_visible_to(None)).collect();
        Self { tools, guarded, mentions: OnceLock::new() }
    }

    /// The tools that are seen and share a term with `query`, best first, and equals by name.
    pub(super) fn matches(
        &self,
        query: &str,
        is_seen: impl Fn(&ToolDefinition) -> bool,
    ) -> Vec<&ToolDefinition> {
        let mut standings = vec![Standing::default(); self.tools.len()];
        for &at in &self.guarded {
            standings[at].is_hidden = !is_seen(&self.tools[at]);
        }
        self.score(query, &mut standings);

        let wants_to_read = query::wants_to_read(query);
        let mut ranked = Vec::new();
        for (at, (tool, standing)) in self.tools.iter().zip(standings).enumerate() {
            if !standing.is_hidden && tool.name() == query {
                ranked.push((f32::INFINITY, at));
            } else if standing.score > 0.0 {
                let is_wanted_kind = wants_to_read == Some(is_read_only(tool));
                let factor = if is_wanted_kind { WANTED_KIND_FACTOR } else { 1.0 };
                ranked.push((standing.score * (1.0 + standing.share_of_heading) * factor, at));
            }
        }
        ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        ranked.into_iter().map(|(_, at)| &self.tools[at]).collect()
    }

    /// A word is rare or common only among the tools that this caller sees.
    fn score(&self, query: &str, standings: &mut [Standing]) {
        let mentions = self.mentions.get_or_init(|| mentions_in(&self.tools));
        let seen_tools = standings.iter().filter(|standing| !standing.is_hidden).count() as f32;
        for (term, importance) in query::terms(query) {
            let all = mentions.get(&Term::embed(&term)).into_iter().flatten();
            let seen: Vec<_> = all.filter(|mention| !standings[mention.tool].is_hidden).collect();
            // BM25's inverse document frequency.
            let with_term = seen.len() as f32;
            let rarity = (1.0 + (seen_tools - with_term + 0.5) / (with_term + 0.5)).ln();
            for mention in seen {
                let standing = &mut standings[mention.tool];
                standing.score += rarity * importance * mention.weight;
                standing.share_of_heading += mention.share_of_heading;
            }
        }
    }
}

fn mentions_in(tools: &[ToolDefinition]) -> HashMap<Term, Vec<Mention>> {
    let mut mentions = HashMap::<_, Vec<_>>::new();
    for (at, tool) in tools.iter().enumerate() {
        let name = NAME.weigh(tool.name());
        let title = TITLE.weigh(tool.title().unwrap_or_default());
        let description = start_of(tool.description().unwrap_or_default(), MAX_DESCRIPTION_BYTES);
        let arguments = tool.argument_names().collect::<Vec<_>>().join(" ");

        let heading = if title.is_empty() { &name } else { &title };
        let fields = [&name, &title, &DESCRIPTION.weigh(description), &ARGUMENTS.weigh(&arguments)];
        let mut weights = HashMap::<_, f32>::new();
        for (term, weight) in fields.into_iter().flatten() {
            *weights.entry(*term).or_default() += weight;
        }
        for (term, weight) in weights {
            let share_of_heading =
                if heading.contains_key(&term) { 1.0 / heading.len() as f32 } else { 0.0 };
            mentions.entry(term).or_default().push(Mention { tool: at, weight, share_of_heading });
        }
    }
    mentions
}
