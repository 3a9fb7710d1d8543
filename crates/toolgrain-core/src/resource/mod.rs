//! Resources: data that a client reads by its URI.

pub(crate) mod follow;
pub(crate) mod index;
mod list;
mod pattern;
mod read;
mod reply;
mod route;
mod spelling;
mod template;
mod variables;

use std::{borrow::Cow, fmt, sync::Arc};

use crate::{
    auth::access::guarding_methods,
    call::entry::Entry,
    handler::{BoxHandler, Handler, extract::FromContext, reply::IntoReply},
    protocol::{
        content::{ResourceContents, ResourceLink},
        listing::{CacheHint, Described, annotating_methods, describing_methods, meta_method},
        method::MethodInfo,
        revision::Revision,
    },
    registry::{
        compiler::{Compiler, Inherited, Spec},
        completers::{Completers, completing_method},
        page::list_method,
        shelf::{LazyExtensions, Listed, Shelf},
        table::{Capability, CapabilityKind, MethodEntry, MethodTable},
    },
};
use index::ResourceIndex;
use reply::Contents;
use template::Template;
use variables::Variables;

/// Data that a client reads: at one URI, or at every URI that fits a template.
///
/// ```
/// use schemars::JsonSchema;
/// use serde::Deserialize;
/// use toolgrain_core::{Args, Resource};
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Chapter {
///     number: usize,
/// }
///
/// async fn chapter(Args(chapter): Args<Chapter>) -> Option<&'static str> {
///     ["In the beginning", "In the end"].get(chapter.number).copied()
/// }
///
/// let title = Resource::new("book://title", "title", || async { "A Short Book" });
/// let chapters = Resource::template("book://chapters/{number}", "chapter", chapter).mime_type("text/plain");
/// ```
#[must_use]
pub struct Resource {
    spec: Spec,
    uri: String,
    is_template: bool,
    handler: BoxHandler<Contents>,
    lister: Option<BoxHandler<Vec<ResourceLink>>>,
    completers: Completers,
    cache: CacheHint,
    is_subscribable: bool,
    is_listed: bool,
}

impl Resource {
    /// The resource at `uri`.
    pub fn new<H, P>(uri: impl Into<String>, name: impl Into<String>, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<Option<Vec<ResourceContents>>>>,
        P: FromContext,
    {
        Self {
            spec: Spec::new(name.into()),
            uri: uri.into(),
            is_template: false,
            handler: BoxHandler::new(handler),
            lister: None,
            completers: Completers::default(),
            cache: CacheHint::default(),
            is_subscribable: false,
            is_listed: true,
        }
    }

    /// The resources whose URIs fit an RFC 6570 template. Its variables are the handler's
    /// [`Args`](crate::Args).
    ///
    /// `{name}` takes one path segment, `{+name}` several, and `{?a,b}` at the end takes the query.
    /// A path variable never holds `..`, a backslash, a control character or a leading `/`, nor a
    /// `/` that was percent-encoded. A typed variable has one spelling: `7`, and not `07` or `7.0`.
    pub fn template<H, P>(template: impl Into<String>, name: impl Into<String>, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<Option<Vec<ResourceContents>>>>,
        P: FromContext,
    {
        Self { is_template: true, ..Self::new(template, name, handler) }
    }

    /// Adds what `handler` returns to `resources/list`, for callers who may read this resource.
    /// A URI that another definition keeps from the caller is left out.
    pub fn list<H, P>(mut self, handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<Vec<ResourceLink>>>,
        P: FromContext,
    {
        self.lister = Some(BoxHandler::new(handler));
        self
    }

    /// Sets the media type, for the listing and for contents that set none.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        *self.spec.fields.field("mimeType") = mime_type.into().into();
        self
    }

    /// Says how a read may be cached. The default is private and stale at once. A read by a
    /// caller who is signed in stays private, since a shared cache makes no checks.
    pub fn cache(mut self, hint: CacheHint) -> Self {
        self.cache = hint;
        self
    }

    /// Lets clients follow it, and be told of each
    /// [`resource_updated`](crate::Notifier::resource_updated). A caller can follow only what it can
    /// read, so the handler also runs when one subscribes, and when its stream opens.
    pub fn subscribable(mut self) -> Self {
        self.is_subscribable = true;
        self
    }

    /// Leaves it out of the lists, for a resource that something else points to. It can still be read.
    pub fn unlisted(mut self) -> Self {
        self.is_listed = false;
        self
    }

    completing_method!();
    describing_methods!(spec.fields);
    annotating_methods!(spec.fields);
    meta_method!(spec.fields);
    guarding_methods!(spec);

    pub(crate) fn compile(
        mut self,
        inherited: &Inherited,
        compiler: &mut Compiler,
    ) -> Arc<ResourceEntry> {
        let key = if self.is_template { "uriTemplate" } else { "uri" };
        *self.spec.fields.field(key) = self.uri.clone().into();
        let mut entry = compiler.entry("resource", Some(self.uri), self.spec, inherited);
        let requirements = &self.handler.requirements;
        compiler.check(&entry, requirements, self.is_template.into());
        if let Some(lister) = &self.lister {
            compiler.check(&entry, &lister.requirements, 0);
        }
        // Repair is what turns the strings into the fields' types, so it is always on.
        compiler.derive_input(&mut entry, requirements, true, true);

        let template =
            Template::parse(&entry.key).map_err(|what| compiler.mistake(&entry, what)).ok();
        let names: Vec<_> =
            template.iter().flat_map(Template::variables).map(str::to_owned).collect();
        let mut variables = Variables::default();
        if template.is_some() && self.is_template == names.is_empty() {
            compiler.mistake(
                &entry,
                "a URI with variables takes `Resource::template`, and one without, `Resource::new`",
            );
        } else if template.is_some() {
            variables = Variables::compile(&entry, requirements, &names, compiler);
        }
        self.completers.compile(&entry, names, compiler);
        Arc::new(ResourceEntry {
            cache: self.cache,
            is_subscribable: self.is_subscribable,
            is_listed: self.is_listed,
            entry: Arc::new(entry),
            is_template: self.is_template,
            template: template.unwrap_or_default(),
            variables,
            handler: self.handler,
            lister: self.lister,
            completers: self.completers,
        })
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resource").field("uri", &self.uri).finish_non_exhaustive()
    }
}

pub(crate) struct ResourceEntry {
    pub(crate) entry: Arc<Entry>,
    pub(crate) is_template: bool,
    pub(crate) is_subscribable: bool,
    is_listed: bool,
    template: Template,
    variables: Variables,
    handler: BoxHandler<Contents>,
    lister: Option<BoxHandler<Vec<ResourceLink>>>,
    pub(crate) completers: Completers,
    cache: CacheHint,
}

impl Listed for ResourceEntry {
    const MAY_SHARE_NAME: bool = false;

    fn entry(&self) -> &Arc<Entry> {
        &self.entry
    }

    fn listing_for(&self, revision: Revision, _: &LazyExtensions<'_>) -> Option<Cow<'_, str>> {
        self.is_listed.then(|| self.listing(revision).into())
    }
}

/// A server's resources and templates.
pub(crate) struct Resources {
    pub(crate) fixed: Shelf<ResourceEntry>,
    pub(crate) templates: Arc<Shelf<ResourceEntry>>,
    pub(crate) index: ResourceIndex,
}

impl Resources {
    pub(crate) fn new<'a>(
        all: impl Iterator<Item = &'a Arc<ResourceEntry>> + Clone,
        mistakes: &mut Vec<String>,
    ) -> Self {
        let fixed = Shelf::new(all.clone().filter(|resource| !resource.is_template), mistakes);
        let templates = Shelf::new(all.filter(|resource| resource.is_template), mistakes);
        Self {
            index: ResourceIndex::new(&templates, &fixed, mistakes),
            fixed,
            templates: Arc::new(templates),
        }
    }

    /// Whether `resources/list` can change while the definitions do not.
    pub(crate) fn is_list_dynamic(&self) -> bool {
        !self.index.listers.is_empty() || self.fixed.has_rules() || self.templates.has_rules()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<ResourceEntry>> {
        self.fixed.all().chain(self.templates.all())
    }
}

pub(crate) fn register(table: &mut MethodTable, resources: &Arc<Resources>) {
    table.add_capability(Capability::new("resources", CapabilityKind::Plain));
    let templates = resources.templates.clone();
    table.add_method(list_method("resources/templates/list", "resourceTemplates", templates));
    let (listed, read) = (resources.clone(), resources.clone());
    let info = MethodInfo::plain("resources/list");
    table.add_method(MethodEntry::new(info, move |incoming| list::accept(incoming, &listed)));
    table.add_method(MethodEntry::new(read::METHOD, move |incoming| {
        read::accept(incoming, &read.index)
    }));
}
