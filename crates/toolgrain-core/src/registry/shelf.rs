//! The definitions of one kind, by name or URI.

use std::{
    borrow::Cow,
    cell::LazyCell,
    collections::{HashMap, HashSet},
    ops::Range,
    sync::Arc,
};

use serde_json::{Map, Value};

use crate::{
    auth::{access::Access, identity::Identity},
    call::{entry::Entry, extensions::ClientExtensions, request::Request},
    protocol::{error::ProtocolError, json::Writer, revision::Revision},
};

/// A definition that appears in a list.
pub(crate) trait Listed: Send + Sync + 'static {
    /// Whether tenants may each have one of the same name.
    const MAY_SHARE_NAME: bool = true;

    fn entry(&self) -> &Arc<Entry>;

    /// Whether clients with different extensions get different items for it.
    fn depends_on_client(&self) -> bool {
        false
    }

    /// Its item in this client's list. One that has none can still be used.
    fn listing_for(
        &self,
        revision: Revision,
        _client: &LazyExtensions<'_>,
    ) -> Option<Cow<'_, str>> {
        Some(self.listing(revision).into())
    }

    /// Its whole item, serialized once for each revision.
    fn listing(&self, revision: Revision) -> &str {
        self.entry().listings.get_or_write(revision, || self.write_listing(revision))
    }

    fn write_listing(&self, revision: Revision) -> Box<str> {
        write_item(&self.entry().listed_fields(), revision, |_| {})
    }
}

/// Few lists depend on the client, so its extensions are read only when an item asks.
pub(crate) type LazyExtensions<'a> = LazyCell<ClientExtensions, &'a dyn Fn() -> ClientExtensions>;

/// A list's item: the descriptive `fields`, and the members that only its kind has.
pub(crate) fn write_item(
    fields: &Map<String, Value>,
    revision: Revision,
    describe: impl FnOnce(&mut Writer),
) -> Box<str> {
    let mut out = Writer::new();
    describe(out.raw("{").fields(&revision.known_fields(fields)));
    out.raw("}");
    String::from_utf8_lossy(&out.into_bytes()).into()
}

/// The definitions of one kind, sorted by key, so that paging works across replicas. A key has
/// several definitions only if each has a `visible_if` rule of its own.
pub(crate) struct Shelf<T> {
    /// Those of one key are in the order in which they were defined.
    items: Vec<Arc<T>>,
    /// Where each key has its definitions in `items`.
    ranges: HashMap<Box<str>, Range<usize>, ahash::RandomState>,
}

impl<T: Listed> Shelf<T> {
    pub(crate) fn new<'a>(
        items: impl Iterator<Item = &'a Arc<T>>,
        mistakes: &mut Vec<String>,
    ) -> Self {
        let mut items: Vec<_> = items.cloned().collect();
        items.sort_by(|one, other| key_of(one).cmp(key_of(other)));
        let mut ranges = HashMap::with_capacity_and_hasher(items.len(), Default::default());
        let mut start = 0;
        for namesakes in by_key(&items) {
            ranges.insert(key_of(&namesakes[0]).into(), start..start + namesakes.len());
            start += namesakes.len();
            for (at, item) in namesakes.iter().enumerate().skip(1) {
                let earlier: Vec<_> = namesakes[..at].iter().map(|it| &it.entry().access).collect();
                mistakes.extend(clash(item.entry(), &earlier, T::MAY_SHARE_NAME));
            }
        }
        Self { items, ranges }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.ranges.contains_key(key)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<T>> {
        self.items.iter()
    }

    fn under(&self, key: &str) -> &[Arc<T>] {
        self.ranges.get(key).map_or(&[], |range| &self.items[range.clone()])
    }

    /// The definition that the request's target names, if the caller sees it and may use it.
    pub(crate) fn find(&self, kind: &str, request: &mut Request) -> Result<&Arc<T>, ProtocolError> {
        let item = self.find_seen(kind, request)?;
        request.permit(item.entry()).map(|()| item)
    }

    /// As [`find`](Self::find), but the caller's scopes are still to be checked.
    pub(crate) fn find_seen(
        &self,
        kind: &str,
        request: &mut Request,
    ) -> Result<&Arc<T>, ProtocolError> {
        let namesakes = self.under(&request.target);
        let item = seen_by(request, namesakes).ok_or_else(|| {
            request.unless_anonymous(ProtocolError::unknown(kind, &request.target))
        })?;
        let position = namesakes.iter().position(|other| Arc::ptr_eq(other, item));
        request.namesake = position.filter(|_| namesakes.len() > 1);
        Ok(item)
    }

    /// The definition that `caller` sees under `key`.
    pub(crate) fn visible_to(&self, key: &str, caller: Option<&Identity>) -> Option<&Arc<T>> {
        only_visible(self.under(key), caller).ok().flatten()
    }

    /// The definitions that the caller sees, in order, from the first whose key is past `after`.
    pub(crate) fn seen_after<'s>(
        &'s self,
        after: Option<&str>,
        request: &Request,
    ) -> impl Iterator<Item = &'s Arc<T>> {
        let start = self.items.partition_point(|item| Some(key_of(item)) <= after);
        by_key(&self.items[start..]).filter_map(|namesakes| seen_by(request, namesakes))
    }

    /// Whether some callers see other definitions than others do.
    pub(crate) fn has_rules(&self) -> bool {
        self.all().any(|item| !item.entry().access.rules.is_empty())
    }

    /// The definitions that only one of the two has.
    pub(crate) fn difference<'s>(&'s self, other: &'s Self) -> Vec<&'s Entry> {
        let only_in = |one: &'s Self, another: &'s Self| {
            let shared: HashSet<_> = another.all().map(Arc::as_ptr).collect();
            one.all().filter(move |item| !shared.contains(&Arc::as_ptr(item)))
        };
        only_in(self, other).chain(only_in(other, self)).map(|item| &**item.entry()).collect()
    }
}

fn key_of<T: Listed>(item: &Arc<T>) -> &str {
    &item.entry().key
}

fn by_key<T: Listed>(items: &[Arc<T>]) -> impl Iterator<Item = &[Arc<T>]> {
    items.chunk_by(|one, next| key_of(one) == key_of(next))
}

/// The mistake, if `entry` cannot stand beside the `earlier` definitions of its key.
fn clash(entry: &Entry, earlier: &[&Access], may_share_name: bool) -> Option<String> {
    let own = &entry.access;
    let is_apart = |other: &&Access| own.has_rule_beyond(other) && other.has_rule_beyond(own);
    if may_share_name && earlier.iter().all(is_apart) {
        return None;
    }
    let has_rules = earlier.iter().chain([&own]).any(|access| !access.rules.is_empty());
    let advice = match may_share_name && has_rules {
        true => ", and not each has a `visible_if` of its own",
        false => "",
    };
    Some(format!("{entry} is defined more than once{advice}"))
}

/// The one that the caller sees. That it sees several is reported.
fn seen_by<'s, T: Listed>(request: &Request, namesakes: &'s [Arc<T>]) -> Option<&'s Arc<T>> {
    only_visible(namesakes, request.caller.identity.as_ref()).unwrap_or_else(|first| {
        let cause = "the caller sees more than one of this name, and so gets none: \
                     make their `visible_if` rules exclude each other";
        request.report(first, cause.into());
        None
    })
}

/// Fails, with the first, if `caller` sees several: to guess could run another tenant's code.
fn only_visible<'s, T: Listed>(
    namesakes: &'s [Arc<T>],
    caller: Option<&Identity>,
) -> Result<Option<&'s Arc<T>>, &'s Entry> {
    let mut seen = namesakes.iter().filter(|item| item.entry().access.is_visible_to(caller));
    let Some(first) = seen.next() else { return Ok(None) };
    if seen.next().is_some() { Err(first.entry()) } else { Ok(Some(first)) }
}
