//! Paging. A cursor is the key of the last item sent, so it works on any replica, and no item
//! is skipped or repeated when others come and go.

use std::{borrow::Cow, sync::Arc};

use base64_simd::URL_SAFE_NO_PAD;
use jsonschema::json::Node as _;
use serde::Serialize;

use super::{
    shelf::{LazyExtensions, Listed, Shelf},
    table::{Incoming, MethodEntry, Plan},
};
use crate::{
    call::{
        context::Context, error::ToolError, extensions::ClientExtensions, outcome::PluginResult,
        request::Request,
    },
    handler::extract::{FromContext, look_up},
    protocol::{
        error::ProtocolError,
        json::{self, Writer},
        message::Message,
        method::MethodInfo,
        response::Response,
    },
};

/// The official TypeScript client closes a stdio connection at a message of 10 MiB.
const MAX_PAGE_BYTES: usize = 8 << 20;

/// The part of a listing that the client asks for. An extractor for [`Resource::list`](crate::Resource::list).
///
/// The server sorts and cuts whatever the handler returns, so only a handler with very many items
/// needs this: it can return just the first [`limit`](Self::limit) URIs that sort after
/// [`after`](Self::after), by their bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The last URI of the page before.
    pub after: Option<String>,
    /// The most items that the page holds, plus one, which shows whether there is another.
    pub limit: usize,
}

/// Attached to a request, it makes a list show what a plugin keeps out of it. Snapshots need that.
#[derive(Clone)]
#[cfg_attr(not(feature = "testing"), allow(dead_code))]
pub(crate) struct WithUnlisted;

impl FromContext for Page {
    look_up!(
        |context| context.extensions().get().cloned(),
        "only a listing's handler can take `Page`"
    );
}

impl Page {
    pub(crate) fn requested(message: &Message, request: &Request) -> Result<Self, ProtocolError> {
        match message.param("cursor") {
            None => Self::at(None, request),
            Some(cursor) => {
                Self::at(Some(&cursor.as_string().ok_or_else(invalid_cursor)?), request)
            }
        }
    }

    fn at(cursor: Option<&str>, request: &Request) -> Result<Self, ProtocolError> {
        let decode = |cursor: &str| {
            let text = String::from_utf8(URL_SAFE_NO_PAD.decode_to_vec(cursor).ok()?).ok()?;
            Some(text.strip_prefix(request.method.name)?.strip_prefix(' ')?.to_owned())
        };
        let cursor = cursor.filter(|cursor| !cursor.is_empty());
        let after = cursor.map(|cursor| decode(cursor).ok_or_else(invalid_cursor)).transpose()?;
        Ok(Self { after, limit: request.limits().page_size.saturating_add(1) })
    }

    /// For a plugin's method that lists: the page that its `cursor` parameter asks for.
    ///
    /// # Errors
    ///
    /// When the cursor is not one of this method's.
    pub fn from_cursor(cursor: Option<&str>, context: &Context) -> Result<Self, ToolError> {
        Self::at(cursor, context.request()).map_err(ToolError::refusal)
    }

    /// For such a method: its result, with this page of `items` under `key`. Each is a name and a
    /// value, and they are sorted by name. It may be [cached](PluginResult::cached_as_list).
    ///
    /// # Errors
    ///
    /// When a value cannot be serialized.
    pub fn result<'a, T: Serialize>(
        &self,
        context: &Context,
        key: &'static str,
        items: impl IntoIterator<Item = (&'a str, T)>,
    ) -> Result<PluginResult, ToolError> {
        let is_earlier = |name| self.after.as_deref().is_some_and(|after| name <= after);
        let items = items.into_iter().skip_while(|(name, _)| is_earlier(*name));
        let mut failure = None;
        let listed = self.fill(items.map_while(|(name, value)| {
            let listing = json::to_line(&value).map_err(|cause| failure = Some(cause)).ok()?;
            Some((name, listing.into()))
        }));
        if let Some(cause) = failure {
            return Err(ToolError::bad_output(cause));
        }
        let result = PluginResult::written(|out| self.write(out, context.request(), key, &listed));
        Ok(result.cached_as_list(context))
    }

    /// The keys and listings of the shelf's items that belong on the page, for this caller.
    pub(crate) fn of<'s, T: Listed>(
        &self,
        shelf: &'s Shelf<T>,
        request: &Request,
    ) -> Vec<Item<'s>> {
        let read = || ClientExtensions::of(request);
        let client = LazyExtensions::new(&read);
        let shows_all = request.extensions.get::<WithUnlisted>().is_some();
        let listed = shelf.seen_after(self.after.as_deref(), request).filter_map(|item| {
            let listing = match shows_all {
                true => item.listing(request.revision).into(),
                false => item.listing_for(request.revision, &client)?,
            };
            Some((item.entry().key.as_str(), listing))
        });
        self.fill(listed)
    }

    /// The items that fit on the page, and the first that does not, which shows that there is a
    /// next page. Later ones are never made.
    pub(crate) fn fill<'a>(&self, items: impl Iterator<Item = Item<'a>>) -> Vec<Item<'a>> {
        let mut taken = Vec::with_capacity(items.size_hint().1.unwrap_or(0).min(self.limit));
        let mut filling = Filling::of(self);
        for item in items {
            let fits = filling.add(&item.1);
            taken.push(item);
            if !fits {
                break;
            }
        }
        taken
    }

    /// The reply that lists `items`, which are sorted and start on this page, under `key`.
    pub(crate) fn reply(
        &self,
        request: &Request,
        key: &'static str,
        items: &[Item<'_>],
        is_computed: bool,
    ) -> Response {
        request.reply(|out| {
            self.write(out, request, key, items);
            request.list_cache().private_if(is_computed).write(out, request.revision);
        })
    }

    fn write(&self, out: &mut Writer, request: &Request, key: &'static str, items: &[Item<'_>]) {
        let mut filling = Filling::of(self);
        let fitting = items.iter().take_while(|(_, listing)| filling.add(listing)).count();
        let (shown, rest) = items.split_at(fitting);
        out.reserve(filling.bytes);
        out.key(key).array(shown, |out, (_, listing)| _ = out.raw(&**listing));
        if let Some((last, _)) = shown.last().filter(|_| !rest.is_empty()) {
            let cursor = format!("{} {last}", request.method.name);
            out.key("nextCursor").string(&URL_SAFE_NO_PAD.encode_to_string(cursor));
        }
    }
}

/// What a page holds so far.
struct Filling {
    max_items: usize,
    items: usize,
    bytes: usize,
}

impl Filling {
    fn of(page: &Page) -> Self {
        Self { max_items: page.limit.saturating_sub(1), items: 0, bytes: 0 }
    }

    /// Adds the listing if it fits. One that is larger than a page gets a page to itself.
    fn add(&mut self, listing: &str) -> bool {
        let (items, bytes) = (self.items + 1, self.bytes + listing.len() + ",".len());
        let fits = items <= self.max_items && (items == 1 || bytes <= MAX_PAGE_BYTES);
        if fits {
            (self.items, self.bytes) = (items, bytes);
        }
        fits
    }
}

/// A key, and the JSON that is listed for it.
pub(crate) type Item<'a> = (&'a str, Cow<'a, str>);

fn invalid_cursor() -> ProtocolError {
    ProtocolError::invalid_params("Invalid cursor: send a `nextCursor` of this list, or none.")
}

/// The method `name`, which lists `shelf` under `key`.
pub(crate) fn list_method<T: Listed>(
    name: &'static str,
    key: &'static str,
    shelf: Arc<Shelf<T>>,
) -> MethodEntry {
    let depends_on_client = shelf.all().any(|item| item.depends_on_client());
    MethodEntry::new(MethodInfo::plain(name), move |Incoming { message, request, .. }| {
        let page = Page::requested(message, &request)?;
        Ok(Plan::Reply(page.reply(&request, key, &page.of(&shelf, &request), depends_on_client)))
    })
}
