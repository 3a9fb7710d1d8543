//! `resources/list`: the fixed resources, merged with those that handlers list at run time.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use serde_json::Value;

use super::{ResourceEntry, index::ResourceIndex};
use crate::{
    Context, Page, ResourceLink, Response,
    ask::dialogue::Dialogue,
    catalog::Catalog,
    handler::error::catch,
    schema::input::NO_ARGUMENTS,
    server::{
        dispatch::is_large,
        request::Request,
        rounds::{Outcome, run},
        supervise::Holds,
    },
};

/// An accepted `resources/list`.
pub(crate) struct ListCall {
    request: Request,
    page: Page,
    catalog: Arc<Catalog>,
    /// The places in the catalog of the listers that this caller may use.
    listers: Vec<usize>,
    fixed: BTreeMap<String, String>,
}

impl ListCall {
    pub(crate) fn accept(mut request: Request, page: Page, catalog: Arc<Catalog>) -> Self {
        // Several handlers share the request's one progress token, and could not keep it increasing.
        request.progress = None;
        let all = catalog.resource_index.listers.iter().enumerate();
        let listers = all
            .filter(|(_, resource)| request.find("resource", Some(*resource)).is_ok())
            .map(|(index, _)| index)
            .collect();
        let fixed = page
            .of(&catalog.resources, &request)
            .into_iter()
            .map(|(uri, listing)| (uri.into(), listing.into()))
            .collect();
        Self { request, page, catalog, listers, fixed }
    }

    pub(crate) async fn finish(self, holds: &Holds) -> Option<Response> {
        let Self { request, page, catalog, listers, fixed: mut items } = self;
        let request = &request;
        let index = &catalog.resource_index;
        let all = &index.listers;
        let runs = listers.iter().map(|&at| list_page(&all[at], index, request, &page, holds));
        let mut links = Vec::new();
        for outcome in join_all(runs.collect::<Vec<_>>()).await {
            match outcome? {
                Outcome::Done(more) => links.extend(more),
                Outcome::Failed(error) => return Some(request.fail(&error)),
                Outcome::Reply(response) => return Some(response),
            }
        }
        sort(&mut links);
        for link in links.iter().take(page.limit) {
            let listing = || Value::Object(request.revision.known_fields(&link.0)).to_string();
            items.entry(link.uri().to_owned()).or_insert_with(listing);
        }
        let items: Vec<_> =
            items.iter().map(|(uri, listing)| (uri.as_str(), listing.as_str())).collect();
        let reply = page.reply(request, "resources", &items, !all.is_empty());
        // Listing had no effect, so it can still be refused.
        Some(match request.server.lifecycle().check_room_for_large() {
            Err(refusal) if is_large(&reply) => request.refuse(refusal),
            _ => reply,
        })
    }
}

/// The links that one lister adds to `page`, less those that the caller may not read.
async fn list_page(
    resource: &ResourceEntry,
    index: &ResourceIndex,
    request: &Request,
    page: &Page,
    holds: &Holds,
) -> Option<Outcome<Vec<ResourceLink>>> {
    let Some(lister) = &resource.lister else { return Some(Outcome::Done(Vec::new())) };
    let (mut shown, mut page) = (Vec::new(), page.clone());
    loop {
        let mut own = request.clone();
        own.extensions.insert(page.clone());
        let context = Context::new(own, resource.entry.clone(), NO_ARGUMENTS, Dialogue::default());
        let mut links = match run(&context, holds, || lister.start(context.clone())).await? {
            Outcome::Done(links) => links,
            ending => return Some(ending),
        };
        links.retain(|link| page.after.as_deref().is_none_or(|after| link.uri() > after));
        let may_have_more = links.len() >= page.limit;
        sort(&mut links);
        page.after = links.last().map(|link| link.uri().to_owned());

        let readable = links.into_iter().filter(|link| index.may_show(link.uri(), request));
        let room = page.limit - shown.len();
        // Users' visibility rules run in here.
        if let Err(panic) = catch(|| shown.extend(readable.take(room))) {
            return Some(Outcome::Failed(context.report(panic)));
        }
        // A page that lost links is filled from the lister's next, or the list would end early.
        if !may_have_more || shown.len() == page.limit {
            return Some(Outcome::Done(shown));
        }
        tokio::task::yield_now().await;
    }
}

fn sort(links: &mut Vec<ResourceLink>) {
    links.sort_by(|left, right| left.uri().cmp(right.uri()));
    links.dedup_by(|left, right| left.uri() == right.uri());
}
