//! `resources/list`: the fixed resources, merged with those that handlers list at run time.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use serde_json::Value;

use crate::{
    Context, Page, Response,
    ask::dialogue::Dialogue,
    catalog::Catalog,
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
        request.extensions.insert(page.clone());
        let all = catalog.template_index.listers.iter().enumerate();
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
        let all = &catalog.template_index.listers;
        let runs = listers
            .iter()
            .filter_map(|&index| Some((&all[index].entry, all[index].lister.as_ref()?)))
            .map(|(entry, lister)| async move {
                let context =
                    Context::new(request.clone(), entry.clone(), NO_ARGUMENTS, Dialogue::default());
                run(&context, holds, || lister.start(context.clone())).await
            });
        let mut links = Vec::new();
        for outcome in join_all(runs.collect::<Vec<_>>()).await {
            match outcome? {
                Outcome::Done(more) => links.extend(more),
                Outcome::Failed(error) => return Some(request.fail(&error)),
                Outcome::Reply(response) => return Some(response),
            }
        }
        links.retain(|link| page.after.as_deref().is_none_or(|after| link.uri() > after));
        links.sort_by(|left, right| left.uri().cmp(right.uri()));
        links.dedup_by(|left, right| left.uri() == right.uri());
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
