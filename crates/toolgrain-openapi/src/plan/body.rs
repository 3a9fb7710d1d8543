//! How an operation's body becomes arguments.

use http::{HeaderValue, Method};
use serde_json::json;

use super::{
    Planner, Withholding,
    arguments::Arguments,
    fields::{Field, is_file},
    format::{encodings, format_of, rank},
};
use crate::{
    Operation, media,
    request::{
        Source,
        body::{Body, Fields, Format, Origin},
        file,
    },
};

/// An operation's `requestBody`, in the media type that is sent.
struct Declared {
    format: Format,
    /// An index.
    schema: usize,
    description: Option<String>,
    /// `None` if the document does not say. Many leave it out for a body that is required.
    is_required: Option<bool>,
    /// Whether it changes what exists, so that `null` differs from leaving a field out.
    is_update: bool,
}

impl Planner<'_> {
    pub(super) fn body(
        &mut self,
        operation: &Operation,
        withholding: &mut Withholding<'_>,
        arguments: &mut Arguments,
    ) -> Result<Option<Body>, String> {
        let Some(request_body) = operation.request_body else { return Ok(None) };
        let request_body = self.document.resolved(request_body)?;
        if request_body.get("content").is_some_and(|it| !self.document.is_object(it)) {
            return Err("its body's `content` is no object".into());
        }
        let offered = request_body.object("content");
        let Some((media_type, content)) = offered.members().min_by_key(|it| rank(it.0)) else {
            return Ok(None);
        };
        let content = self.document.object(Some(content));
        let schema = self.schemas.load(content.get("schema"))?;
        let schema = self.schemas.without_alias(schema);
        let (format, content_type) =
            format_of(media_type, &self.schemas.view([self.schemas.get(schema)]))?;
        // Whatever charset the document names, the text that is sent is UTF-8.
        let content_type = match content_type.contains("charset") && format != Format::File {
            true => format!("{}; charset=utf-8", media::essence(content_type)),
            false => content_type.to_owned(),
        };
        let declared = Declared {
            format,
            schema,
            description: request_body.text("description"),
            is_required: request_body.flag("required"),
            is_update: matches!(operation.method, Method::PATCH | Method::PUT),
        };
        let (mut encodings, mut reserved) =
            (encodings(&content)?, Vec::from_iter(withholding.names()));
        let origin = match format {
            Format::Text | Format::File => self.whole(&declared, media_type, arguments),
            _ => {
                let fields = self.fields(schema, format == Format::Multipart);
                for field in fields.iter().filter(|field| field.files.is_some()) {
                    encodings.entry(field.name.clone()).or_default().files = field.files;
                }
                let origin = self.of_object(&declared, &fields, withholding, arguments)?;
                if matches!(origin, Origin::Fields(_)) {
                    reserved.extend(fields.iter().map(|field| field.name.clone()));
                }
                origin
            }
        };
        let content_type = HeaderValue::from_str(&content_type)
            .map_err(|_| format!("{media_type:?} is no media type"))?;
        let is_range = media_type.contains('*');
        Ok(Some(Body { format, content_type, is_range, encodings, origin, reserved }))
    }

    fn of_object(
        &mut self,
        declared: &Declared,
        fields: &[Field],
        withholding: &mut Withholding<'_>,
        arguments: &mut Arguments,
    ) -> Result<Origin, String> {
        let view = self.schemas.view([self.schemas.get(declared.schema)]);
        let others = view.get("additionalProperties").cloned();
        let has_fields = !view.fields().is_empty() || others == Some(false.into());
        // A file's argument has a schema of ours, so its body cannot be checked as a whole.
        let is_split = has_fields && view.has_independent_fields()
            || fields.iter().any(|it| it.files.is_some());
        if !is_split {
            if let Some(field) =
                fields.iter().find(|it| withholding.find(|name| name == it.name).is_some())
            {
                return Err(format!(
                    "its body's fields depend on each other, so `{}` cannot be fixed or hidden",
                    field.name
                ));
            }
            return Ok(self.whole(declared, "", arguments));
        }

        let (mut sources, mut chosen) = (Vec::new(), Vec::new());
        for field in fields {
            match (withholding.find(|name| name == field.name), field.schema) {
                (Some(withheld), _) => {
                    sources.extend(
                        withheld
                            .value
                            .clone()
                            .map(|value| (field.name.clone(), Source::Fixed(value))),
                    );
                }
                (None, Some(schema)) => chosen.push((field, schema)),
                (None, None) => {}
            }
        }
        let collides = chosen.iter().any(|(field, _)| arguments.names.has(&field.name));
        let mut nested = Arguments::default();
        let (holder, names) = match collides {
            true => (&mut nested, chosen.iter().map(|(field, _)| field.name.clone()).collect()),
            false => {
                let wanted: Vec<_> =
                    chosen.iter().map(|(field, _)| (field.name.as_str(), "body")).collect();
                let names = arguments.names.choose(&wanted);
                (&mut *arguments, names)
            }
        };
        // An optional body's required fields cannot be required arguments, or it could not be left out.
        let is_all_or_none = !collides && declared.is_required == Some(false);
        let mut needed = Vec::new();
        for ((field, schema), name) in chosen.iter().zip(names) {
            let description = describe(field, declared, is_all_or_none);
            holder.add(&name, *schema, description, field.is_required && !is_all_or_none);
            needed.extend((field.is_required && is_all_or_none).then(|| name.clone()));
            sources.push((field.name.clone(), Source::Argument(name)));
        }
        holder.others = others.filter(|others| *others != false);
        let under = collides.then(|| {
            let schema = self.schemas.add(nested.into_schema());
            let is_required =
                declared.is_required.unwrap_or(chosen.iter().any(|it| it.0.is_required));
            add_body(arguments, schema, declared.description.clone(), is_required)
        });
        let is_required = declared.is_required == Some(true);
        Ok(Origin::Fields(Fields { under, sources, needed, is_required }))
    }

    fn whole(
        &mut self,
        declared: &Declared,
        media_type: &str,
        arguments: &mut Arguments,
    ) -> Origin {
        let view = self.schemas.view([self.schemas.get(declared.schema)]);
        let is_required = declared.is_required.unwrap_or(view.required().next().is_some());
        let schema = match declared.format {
            Format::File => self.schemas.add(file::schema()),
            Format::Text if !view.is("string") || is_file(&view) => self
                .schemas
                .add(json!({ "type": "string", "description": format!("Text, as {media_type}.") })),
            Format::Form | Format::Multipart => {
                let mut object = crate::schema::reference(declared.schema);
                object["type"] = "object".into();
                self.schemas.add(object)
            }
            Format::Json | Format::Text => declared.schema,
        };
        Origin::Whole(add_body(arguments, schema, declared.description.clone(), is_required))
    }
}

/// Gives the argument's name, which is `body` unless a parameter has that.
fn add_body(
    arguments: &mut Arguments,
    schema: usize,
    description: Option<String>,
    is_required: bool,
) -> String {
    let name = arguments.names.choose(&[("body", "content")]).concat();
    arguments.add(&name, schema, description, is_required);
    name
}

/// `None` leaves the description that the field's schema has.
fn describe(field: &Field, declared: &Declared, is_all_or_none: bool) -> Option<String> {
    let may_clear = declared.is_update && declared.format == Format::Json && field.is_nullable;
    let remark = match field.is_required {
        true if is_all_or_none => Some("Required if any field of the body is sent."),
        // Hosts are shown an optional field's plain type.
        false if may_clear => Some("It can be `null`."),
        _ if field.files.is_some() => None,
        _ => return None,
    };
    let parts: Vec<_> = field.description.as_deref().into_iter().chain(remark).collect();
    Some(parts.join(" ")).filter(|text| !text.is_empty())
}
