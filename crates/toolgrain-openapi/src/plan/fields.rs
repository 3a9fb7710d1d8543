//! The fields of a body that is an object.

use std::{collections::BTreeMap, rc::Rc};

use serde_json::{Value, json};

use super::Planner;
use crate::{
    request::file,
    schema::{
        Schemas,
        view::{Direction, View},
    },
};

/// How deep unions within unions are searched for fields.
const MAX_UNION_DEPTH: usize = 3;

pub(super) struct Field {
    pub(super) name: String,
    /// An index. `None` if only responses have the field.
    pub(super) schema: Option<usize>,
    pub(super) description: Option<String>,
    pub(super) is_required: bool,
    pub(super) is_nullable: bool,
    pub(super) is_file: bool,
}

impl Planner<'_> {
    /// The fields of the schema at `body`. Those of its variants are among them, as optional ones.
    pub(super) fn fields(&mut self, body: usize, has_files: bool) -> Rc<[Field]> {
        if let Some(known) = self.fields.get(&(body, has_files)) {
            return known.clone();
        }
        let view = self.schemas.view([self.schemas.get(body)]);
        let mut all: BTreeMap<_, _> =
            view.fields().into_iter().map(|(name, parts)| (name, joined("allOf", parts))).collect();
        let mut of_variants = BTreeMap::new();
        gather_from_variants(&self.schemas, &view, MAX_UNION_DEPTH, &mut of_variants);
        for (name, variants) in of_variants {
            all.entry(name).or_insert_with(|| joined("anyOf", variants));
        }
        view.required().for_each(|name| _ = all.entry(name).or_insert_with(|| json!({})));

        let read = |(name, schema): (&str, Value)| {
            let field = self.schemas.view([&schema]);
            let as_file = has_files.then(|| file_schema(&self.schemas, &field)).flatten();
            let read = Field {
                name: name.to_owned(),
                schema: None,
                description: field.text("description").map(str::to_owned),
                is_required: view.required().any(|required| required == name),
                is_nullable: field.names_null(),
                is_file: as_file.is_some(),
            };
            (read, field.goes(Direction::Request).then(|| as_file.unwrap_or(schema)))
        };
        let read: Vec<_> = all.into_iter().map(read).collect();
        let index = |(field, schema): (Field, Option<Value>)| Field {
            schema: schema.map(|schema| self.schemas.add(schema)),
            ..field
        };
        let fields: Rc<[Field]> = read.into_iter().map(index).collect();
        self.fields.insert((body, has_files), fields.clone());
        fields
    }
}

fn joined(keyword: &str, schemas: Vec<&Value>) -> Value {
    if let [only] = schemas[..] { only.clone() } else { json!({ keyword: schemas }) }
}

fn gather_from_variants<'s>(
    schemas: &'s Schemas<'_>,
    view: &View<'s>,
    depth: usize,
    fields: &mut BTreeMap<&'s str, Vec<&'s Value>>,
) {
    for variant in view.unions.iter().copied().flatten().filter(|_| depth > 0) {
        let variant = schemas.view([variant]);
        for (name, parts) in variant.fields() {
            let known = fields.entry(name).or_default();
            known.extend(parts.first().filter(|part| !known.contains(part)));
        }
        gather_from_variants(schemas, &variant, depth - 1, fields);
    }
}

/// The schema of the argument for a field that is a file, or a list of them.
fn file_schema(schemas: &Schemas<'_>, field: &View<'_>) -> Option<Value> {
    if is_file(field) {
        return Some(file::schema());
    }
    let is_list = field.is("array") && is_file(&schemas.view(field.all("items")));
    is_list.then(|| json!({ "type": "array", "items": file::schema() }))
}

/// 3.0 marks a file by its format, and 3.1 by a media type with no encoding. utoipa puts either on a
/// list of bytes too.
pub(super) fn is_file(schema: &View<'_>) -> bool {
    schema.text("format") == Some("binary")
        || (schema.get("contentMediaType").is_some()
            && schema.get("contentEncoding").is_none()
            && !schema.is("object"))
}
