//! Finds the templates that a URI fits, in one pass however many there are.

use std::sync::Arc;

use regex::{RegexSet, RegexSetBuilder};

use super::{ResourceEntry, template::Template};
use crate::catalog::Table;

/// Room for the automaton of many thousands of templates.
const MAX_AUTOMATON_BYTES: usize = 256 << 20;
const MAX_CACHE_BYTES: usize = 16 << 20;

pub(crate) struct TemplateIndex {
    patterns: RegexSet,
    /// In the order of `patterns`: most specific first.
    resources: Vec<Arc<ResourceEntry>>,
    /// The resources, fixed ones too, that add to `resources/list` at run time.
    pub(super) listers: Vec<Arc<ResourceEntry>>,
}

impl TemplateIndex {
    pub(crate) fn new(
        templates: &Table<ResourceEntry>,
        fixed: &Table<ResourceEntry>,
        mistakes: &mut Vec<String>,
    ) -> Self {
        let mut resources: Vec<_> = templates.values().cloned().collect();
        resources.sort_by_key(|resource| resource.template.as_ref().map(Template::rank));
        let patterns =
            resources.iter().filter_map(|resource| Some(&resource.template.as_ref()?.pattern));
        let patterns = RegexSetBuilder::new(patterns)
            .size_limit(MAX_AUTOMATON_BYTES)
            .dfa_size_limit(MAX_CACHE_BYTES)
            .build();
        let patterns = patterns.unwrap_or_else(|error| {
            mistakes.push(format!("the resource templates are too large: {error}"));
            RegexSet::empty()
        });
        let listers =
            templates.values().chain(fixed.values()).filter(|resource| resource.lister.is_some());
        Self { patterns, resources, listers: listers.cloned().collect() }
    }

    pub(super) fn fitting(&self, uri: &str) -> impl Iterator<Item = &Arc<ResourceEntry>> + use<'_> {
        self.patterns.matches(uri).into_iter().map(|index| &self.resources[index])
    }
}
