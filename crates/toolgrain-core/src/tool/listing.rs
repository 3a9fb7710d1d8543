//! A tool as `tools/list` gives it.

use std::{borrow::Cow, sync::Arc};

use serde_json::json;

use super::{ToolEntry, marks::ClientRule};
use crate::{
    call::entry::Entry,
    protocol::{
        json::{self, Writer},
        revision::{Feature, Revision},
    },
    registry::shelf::{LazyExtensions, Listed, write_item},
    schema::no_arguments,
};

impl Listed for ToolEntry {
    fn entry(&self) -> &Arc<Entry> {
        &self.entry
    }

    fn depends_on_client(&self) -> bool {
        !self.marks.listed_if.is_empty() || !self.marks.output_schema_listed_if.is_empty()
    }

    fn listing_for(&self, revision: Revision, client: &LazyExtensions<'_>) -> Option<Cow<'_, str>> {
        let all_hold = |rules: &[ClientRule]| rules.iter().all(|rule| rule(client));
        let listed = self.settings.listed.as_ref().filter(|_| !self.marks.is_in_no_directory);
        if listed.is_some_and(|names| !names.contains(&self.entry.key))
            || !all_hold(&self.marks.listed_if)
        {
            return None;
        }
        let has_output_schema = all_hold(&self.marks.output_schema_listed_if);
        let write = || self.write_item(revision, has_output_schema);
        Some(if self.marks.all().any(|mark| mark.has_changing_meta(&self.entry.state)) {
            Cow::Owned(write().into())
        } else if has_output_schema {
            self.listing(revision).into()
        } else {
            Cow::Borrowed(self.listings_without_output.get_or_write(revision, write))
        })
    }

    fn write_listing(&self, revision: Revision) -> Box<str> {
        self.write_item(revision, true)
    }
}

impl ToolEntry {
    fn write_item(&self, revision: Revision, has_output_schema: bool) -> Box<str> {
        let mut fields = self.entry.listed_fields();
        let mut meta = fields.remove("_meta").map(json::object).unwrap_or_default();
        self.marks.all().for_each(|mark| mark.add_meta(&mut meta, &self.entry.state));
        if !meta.is_empty() {
            fields.insert("_meta".into(), meta.into());
        }
        let has_output_schema = has_output_schema && revision.has(Feature::StructuredOutput);
        write_item(&fields, revision, |out| self.write_members(out, revision, has_output_schema))
    }

    fn write_members(&self, out: &mut Writer, revision: Revision, has_output_schema: bool) {
        out.key("inputSchema");
        match &self.entry.input {
            Some(input) => input.write(out, revision),
            None => _ = out.value(&no_arguments::listed(self.refuses_unknown)),
        }
        if let Some(output) = self.output.as_ref().filter(|_| has_output_schema) {
            out.key("outputSchema").value(&output.published(revision));
        }
        let mut annotations = json!(self.annotations);
        // The first revision with a title has it only here.
        if let Some(title) =
            self.entry.fields.get("title").filter(|_| !revision.has(Feature::Titles))
        {
            annotations["title"] = title.clone();
        }
        if annotations != json!({}) && revision.has(Feature::ToolAnnotations) {
            out.key("annotations").value(&annotations);
        }
    }
}
