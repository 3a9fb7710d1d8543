//! `resources/list`: the fixed resources, merged with those that handlers list at run time.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use serde_json::Value;

use super::{ResourceEntry, Resources, index::ResourceIndex};
use crate::{
    call::{
        admission::Admission, context::Context, error::ToolError, outcome::Outcome,
        request::Request, rounds::run,
    },
    protocol::{content::ResourceLink, error::ProtocolError, panic::catch},
    registry::{
        page::Page,
        table::{Incoming, Plan},
    },
};

pub(super) fn accept(
    incoming: Incoming<'_>,
    resources: &Arc<Resources>,
) -> Result<Plan, ProtocolError> {
    let Incoming { message, mut request, admission, .. } = incoming;
    let page = Page::requested(message, &request)?;
    let fixed = page.of(&resources.fixed, &request);
    if resources.index.listers.is_empty() {
        return Ok(Plan::Reply(page.reply(&request, "resources", &fixed, false)));
    }
    let fixed: BTreeMap<String, String> =
        fixed.into_iter().map(|(uri, listing)| (uri.into(), listing.into())).collect();
    // Several handlers share the request's one progress token, and could not keep it increasing.
    request.progress_token = None;
    let may_use =
        |it: &&Arc<ResourceEntry>| request.sees(&it.entry) && request.permit(&it.entry).is_ok();
    let listers: Vec<_> = resources.index.listers.iter().filter(may_use).cloned().collect();
    let resources = resources.clone();
    let response = async move {
        let runs =
            listers.iter().map(|it| list_page(it, &resources.index, &request, &page, &admission));
        let mut links = Vec::new();
        for listed in join_all(runs.collect::<Vec<_>>()).await {
            match listed? {
                Ok(more) => links.extend(more),
                Err(error) => return Some(request.fail(&error)),
            }
        }
        sort(&mut links);
        let unfixed = links.iter().filter(|link| !fixed.contains_key(link.uri()));
        let mut items = page.fill(unfixed.map(|link| {
            (link.uri(), Value::Object(request.revision.known_fields(&link.0)).to_string().into())
        }));
        items.extend(fixed.iter().map(|(uri, listing)| (uri.as_str(), listing.into())));
        items.sort_unstable_by_key(|(uri, _)| *uri);
        let reply = page.reply(&request, "resources", &items, true);
        // Listing had no effect, so it can still be refused.
        Some(match request.lifecycle().check_room_for_large() {
            Err(refusal) if reply.is_large() => request.refuse(refusal),
            _ => reply,
        })
    };
    Ok(Plan::Run { entry: None, response: Box::pin(response) })
}

/// The links that one lister adds to `page`, less those that the caller may not read.
async fn list_page(
    resource: &ResourceEntry,
    index: &ResourceIndex,
    request: &Request,
    page: &Page,
    admission: &Admission,
) -> Option<Result<Vec<ResourceLink>, ToolError>> {
    let Some(lister) = &resource.lister else { return Some(Ok(Vec::new())) };
    let (mut shown, mut page) = (Vec::new(), page.clone());
    loop {
        let mut own = request.clone();
        own.extensions.insert(page.clone());
        let context = Context::bare(own, &resource.entry);
        let mut links = match run(&context, admission, || lister.start(context.clone())).await? {
            Ok(Outcome::Complete(links)) => links,
            // A listing cannot ask, and no layer wraps it.
            Ok(_) => Vec::new(),
            Err(error) => return Some(Err(error)),
        };
        links.retain(|link| page.after.as_deref().is_none_or(|after| link.uri() > after));
        let may_have_more = links.len() >= page.limit;
        sort(&mut links);
        page.after = links.last().map(|link| link.uri().to_owned());

        let readable = links.into_iter().filter(|link| index.may_show(link.uri(), request));
        let room = page.limit - shown.len();
        // Users' visibility rules run in here.
        if let Err(panic) = catch(|| shown.extend(readable.take(room))) {
            return Some(Err(context.report(panic.into())));
        }
        // A page that lost links is filled from the lister's next, or the list would end early.
        if !may_have_more || shown.len() == page.limit {
            return Some(Ok(shown));
        }
        tokio::task::yield_now().await;
    }
}

fn sort(links: &mut Vec<ResourceLink>) {
    links.sort_by(|left, right| left.uri().cmp(right.uri()));
    links.dedup_by(|left, right| left.uri() == right.uri());
}
