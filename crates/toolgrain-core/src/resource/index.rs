//! Finds the definitions that a URI falls under, in one pass however many there are.

use std::{collections::HashMap, sync::Arc};

use regex::{RegexSet, RegexSetBuilder};

use super::{
    ResourceEntry,
    route::{Route, asks_more, still_guards},
};
use crate::{
    call::request::Request,
    protocol::uri::{Uri, key_of},
    registry::shelf::Shelf,
};

/// Room for the automaton of many thousands of templates.
const MAX_AUTOMATON_BYTES: usize = 256 << 20;
const MAX_CACHE_BYTES: usize = 16 << 20;

pub(crate) struct ResourceIndex {
    /// The fixed resources, by the keys of their URIs and by those of their paths.
    fixed: HashMap<String, Arc<ResourceEntry>>,
    fixed_by_path: HashMap<String, Vec<Arc<ResourceEntry>>>,
    /// Most specific first.
    templates: Vec<Arc<ResourceEntry>>,
    /// The path of each of `templates`.
    paths: RegexSet,
    /// The resources, fixed ones too, that add to `resources/list` at run time.
    pub(super) listers: Vec<Arc<ResourceEntry>>,
}

impl ResourceIndex {
    pub(crate) fn new(
        templates: &Shelf<ResourceEntry>,
        fixed: &Shelf<ResourceEntry>,
        mistakes: &mut Vec<String>,
    ) -> Self {
        // An invalid URI is a mistake already.
        let all = || templates.all().chain(fixed.all()).filter(|it| it.template.is_valid());
        let mut ranked: Vec<_> = all().filter(|resource| resource.is_template).cloned().collect();
        ranked.sort_by_key(|resource| resource.template.rank);
        let paths = RegexSetBuilder::new(ranked.iter().map(|it| &it.template.path.source))
            .size_limit(MAX_AUTOMATON_BYTES)
            .dfa_size_limit(MAX_CACHE_BYTES)
            .build();
        let mut index = Self {
            fixed: HashMap::new(),
            fixed_by_path: HashMap::new(),
            templates: ranked,
            paths: paths.unwrap_or_else(|error| {
                mistakes.push(format!("the resource templates are too large: {error}"));
                RegexSet::empty()
            }),
            listers: all().filter(|resource| resource.lister.is_some()).cloned().collect(),
        };
        for resource in fixed.all() {
            let Ok(uri) = Uri::parse(&resource.entry.key) else { continue };
            index.fixed.insert(key_of(&uri.normal()).into(), resource.clone());
            index.fixed_by_path.entry(key_of(&uri.path).into()).or_default().push(resource.clone());
        }
        check_duplicates(all(), mistakes);
        let has_public = index.templates.iter().any(|template| template.entry.access.is_public);
        for resource in all().filter(|it| has_public || it.entry.access.is_restricted()) {
            mistakes.extend(index.way_around(resource));
        }
        index
    }

    /// Where the caller's read of `uri` goes.
    pub(super) fn route(&self, uri: &Uri<'_>, request: &Request) -> Route<'_> {
        let mut route = self.route_as_written(uri, request);
        if request.guard().is_some() {
            for same in uri.same_site() {
                let Route { chosen, guards } = self.route_as_written(&same, request);
                route.guards.extend(guards.into_iter().chain(chosen));
            }
        }
        route
    }

    fn route_as_written(&self, uri: &Uri<'_>, request: &Request) -> Route<'_> {
        let is_seen = |resource: &&Arc<ResourceEntry>| request.sees(&resource.entry);
        if let Some(fixed) = self.fixed.get(&*key_of(&uri.normal())).filter(is_seen) {
            return Route::to(fixed);
        }
        let mut route = Route::default();
        let mut templates = self.covering(uri);
        for resource in templates.by_ref() {
            if resource.template.fits(uri) && is_seen(&resource) {
                route.chosen = Some(resource);
                break;
            }
            route.guards.push(resource);
        }
        if request.guard().is_some() {
            let chosen = route.chosen;
            route.guards.extend(
                templates.filter(|it| chosen.is_some_and(|chosen| still_guards(it, chosen))),
            );
            let fixed = self.fixed_by_path.get(&*key_of(&uri.path)).into_iter().flatten();
            route.guards.extend(fixed.filter(|resource| resource.template.covers(uri)));
        }
        route
    }

    fn covering<'i, 'u>(
        &'i self,
        uri: &'u Uri<'u>,
    ) -> impl Iterator<Item = &'i Arc<ResourceEntry>> + use<'i, 'u> {
        let matches = self.paths.matches(&uri.path).into_iter();
        matches.map(|at| &self.templates[at]).filter(|resource| resource.template.covers(uri))
    }

    /// Finds a way to reach a guarded resource's data through a less guarded template. For
    /// instance, a guard on `notes://07` does not stop a read of `notes://7` through
    /// `notes://{id}`.
    fn way_around(&self, guarded: &ResourceEntry) -> Option<String> {
        let sample = guarded.template.expand(|_| None);
        let sample = key_of(&sample);
        let uri = Uri::parse(&sample).ok()?;
        self.covering(&uri).filter(|open| asks_more(guarded, open)).find_map(|open| {
            let why = open.variables.other_spelling(&open.template.read(&uri).ok()?)?;
            let (guarded, open) = (&guarded.entry, &open.entry);
            Some(format!("{guarded}: {open} would serve it in another spelling, since {why}"))
        })
    }
}

/// Templates that differ only in their variables' names are no duplicates: each can be for
/// callers of its own.
fn check_duplicates<'r>(
    resources: impl Iterator<Item = &'r Arc<ResourceEntry>>,
    mistakes: &mut Vec<String>,
) {
    let mut by_pattern: HashMap<_, Vec<&ResourceEntry>> = HashMap::new();
    for resource in resources {
        let template = &resource.template;
        let alike = by_pattern.entry(&template.normal.source).or_default();
        let twin = alike.iter().find(|other| {
            other.template.written.source != template.written.source
                || other.template.has_the_variables_of(template)
        });
        if let Some(twin) = twin {
            mistakes.push(format!("{} is another spelling of {}", resource.entry, twin.entry));
        }
        alike.push(resource);
    }
}
