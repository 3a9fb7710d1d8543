//! An operation's parameters, as its document declares them.

use super::{Document, Object, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StyleName {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
}

/// How a value is written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    pub(crate) name: StyleName,
    pub(crate) explodes: bool,
    pub(crate) allows_reserved: bool,
    /// The value is first made one string of JSON.
    pub(crate) is_json: bool,
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) location: Location,
    pub(crate) style: Style,
    pub(crate) schema: Option<Span>,
    pub(crate) description: Option<String>,
    pub(crate) is_required: bool,
}

impl Location {
    pub(crate) fn read(name: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie]
            .into_iter()
            .find(|location| location.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

impl Style {
    pub(crate) fn default_in(location: Location) -> Self {
        let is_form = matches!(location, Location::Query | Location::Cookie);
        let name = if is_form { StyleName::Form } else { StyleName::Simple };
        Self { name, explodes: is_form, allows_reserved: false, is_json: false }
    }

    /// Of a parameter, or of a form field's encoding.
    pub(crate) fn read(object: &Object<'_>, location: Location) -> Result<Self, String> {
        let name = match (object.text("style").as_deref(), location) {
            (None, _) => Self::default_in(location).name,
            (Some("simple"), _) => StyleName::Simple,
            (Some("form"), Location::Path | Location::Header) => StyleName::Simple,
            (Some("form"), _) => StyleName::Form,
            (Some("label"), Location::Path) => StyleName::Label,
            (Some("matrix"), Location::Path) => StyleName::Matrix,
            (Some("spaceDelimited"), Location::Query) => StyleName::SpaceDelimited,
            (Some("pipeDelimited"), Location::Query) => StyleName::PipeDelimited,
            (Some("deepObject"), Location::Query) => StyleName::DeepObject,
            (Some(other), _) => {
                return Err(format!("there is no style `{other:.40}` in a {}", location.name()));
            }
        };
        Ok(Self {
            name,
            explodes: object.flag("explode").unwrap_or(name == StyleName::Form),
            allows_reserved: location == Location::Query
                && object.flag("allowReserved") == Some(true),
            is_json: false,
        })
    }
}

impl Parameter {
    /// Those of all `lists`. A later one replaces an earlier one of its name and location.
    pub(crate) fn read_all(
        document: &Document,
        lists: [Option<Span>; 2],
    ) -> Result<Vec<Self>, String> {
        if !lists.into_iter().flatten().all(|list| document.is_list(list)) {
            return Err("its `parameters` are no list".into());
        }
        let mut parameters = Vec::<Self>::new();
        for span in lists.into_iter().flat_map(|list| document.list(list)) {
            let parameter = Self::read(&document.resolved(span)?, document)?;
            parameters
                .retain(|it| it.location != parameter.location || !it.is_named(&parameter.name));
            parameters.push(parameter);
        }
        Ok(parameters)
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        match self.location {
            Location::Header => self.name.eq_ignore_ascii_case(name),
            _ => self.name == name,
        }
    }

    fn read(object: &Object<'_>, document: &Document) -> Result<Self, String> {
        let name = object.text("name").ok_or("a parameter has no name")?;
        let location = object.text("in").and_then(|it| Location::read(&it)).ok_or_else(|| {
            format!("the parameter `{name}` is not in a path, a query, a header or a cookie")
        })?;
        let mut style = Style::read(object, location).map_err(|why| format!("`{name}`: {why}"))?;
        let mut schema = object.get("schema");
        if let Some((media_type, content)) = object.object("content").members().next() {
            style = Style { is_json: media_type.contains("json"), ..Style::default_in(location) };
            schema = document.object(Some(content)).get("schema");
        }
        Ok(Self {
            name,
            location,
            style,
            schema,
            description: object.text("description"),
            is_required: location == Location::Path || object.flag("required") == Some(true),
        })
    }
}
