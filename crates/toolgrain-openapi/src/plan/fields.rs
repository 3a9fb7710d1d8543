//! The fields of a body that is an object.

use std::{
    collections::{BTreeMap, HashSet},
    ptr,
    rc::Rc,
};

use serde_json::{Value, json};

use super::Planner;
use crate::{
    request::file::{self, Files},
    schema::{
        Schemas,
        view::{Direction, View},
    },
};

pub(super) struct Field {
    pub(super) name: String,
    /// An index. `None` if only responses have the field.
    pub(super) schema: Option<usize>,
    pub(super) description: Option<String>,
    pub(super) is_required: bool,
    pub(super) is_nullable: bool,
    pub(super) files: Option<Files>,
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
        for (name, variants) in fields_of_variants(&self.schemas, &view) {
            all.entry(name).or_insert_with(|| joined("anyOf", variants));
        }
        view.required().for_each(|name| _ = all.entry(name).or_insert_with(|| json!({})));

        let read = |(name, schema): (&str, Value)| {
            let field = self.schemas.view([&schema]);
            let (as_file, files) =
                has_files.then(|| file_schema(&self.schemas, &field)).flatten().unzip();
            let read = Field {
                name: name.to_owned(),
                schema: None,
                description: field.text("description").map(str::to_owned),
                is_required: view.required().any(|required| required == name),
                is_nullable: field.names_null(),
                files,
            };
            (read, field.is_sent_in(Direction::Request).then(|| as_file.unwrap_or(schema)))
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

/// The fields of the variants of all unions that `view` reaches, each variant once.
fn fields_of_variants<'s>(
    schemas: &'s Schemas<'_>,
    view: &View<'s>,
) -> BTreeMap<&'s str, Vec<&'s Value>> {
    let (mut fields, mut waiting) = (BTreeMap::<_, Vec<_>>::new(), view.unions.clone());
    let (mut seen_variants, mut seen_fields) = (HashSet::new(), HashSet::new());
    while let Some(variants) = waiting.pop() {
        for variant in variants.iter().filter(|it| seen_variants.insert(ptr::from_ref(*it))) {
            let variant = schemas.view([variant]);
            for (name, parts) in variant.fields() {
                let part =
                    parts.into_iter().next().filter(|it| seen_fields.insert(ptr::from_ref(*it)));
                fields.entry(name).or_default().extend(part);
            }
            waiting.extend(&variant.unions);
        }
    }
    fields
}

/// The schema of the argument for a part that is, or may be, a file or a list of them.
fn file_schema(schemas: &Schemas<'_>, field: &View<'_>) -> Option<(Value, Files)> {
    let of_variant = |view: &View<'_>| {
        if is_file(view) || view.is_anything() {
            return Some(file::schema());
        }
        let items = schemas.view(view.all("items"));
        let is_list = view.get("items").is_some() && (is_file(&items) || items.is_anything());
        is_list.then(|| json!({ "type": "array", "items": file::schema() }))
    };
    let [variants] = field.unions[..] else { return Some((of_variant(field)?, Files::All)) };
    let variants = variants.iter().filter(|it| it["type"] != "null");
    let (mut files, mut others) = (Vec::new(), Vec::new());
    for variant in variants {
        match of_variant(&schemas.view([variant])) {
            Some(schema) => files.push(schema),
            None => others.push(variant.clone()),
        }
    }
    match (files.is_empty(), others.is_empty()) {
        (true, _) => None,
        (false, true) => Some((json!({ "anyOf": files }), Files::All)),
        // Such as a file or its URL, so a string cannot be base64.
        (false, false) => {
            others.push(file::object_schema());
            Some((json!({ "anyOf": others }), Files::OnlyObjects))
        }
    }
}

/// 3.0 marks a file by its format, and 3.1 by a media type with no encoding. utoipa puts either on a
/// list of bytes too.
pub(super) fn is_file(schema: &View<'_>) -> bool {
    schema.text("format") == Some("binary")
        || (schema.get("contentMediaType").is_some()
            && schema.get("contentEncoding").is_none()
            && !schema.is("object"))
}
