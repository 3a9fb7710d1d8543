//! The one spelling of a typed variable. A definition is chosen by a URI's text, so if `7.0` were
//! read as 7, `notes://{id}` would be a way around a guard on `notes://7`.

mod shapes;

use std::{
    borrow::Cow,
    collections::BTreeSet,
    net::{IpAddr, SocketAddr},
    path::{MAIN_SEPARATOR, Path, PathBuf},
};

use jsonschema::json::Node as _;
use serde_json::Value;

use self::shapes::{DATE, DECIMAL, LOCAL_DATE_TIME, LOCAL_TIME, Shape, UTC_DATE_TIME, UTC_TIME};
use crate::{
    protocol::{json, scan::scan},
    schema::{
        alternatives::{Alternative, alternatives},
        marks, spellings,
    },
};

/// `rust_decimal` rounds away any more.
const MAX_DECIMAL_DIGITS: usize = 28;

const LIST: &str = r#"as a JSON list with no white space, like `["a","b"]` or `[1,2]`"#;

/// What a variable's type can read. An untagged enum has several syntaxes.
pub(super) struct Spelling(Vec<Syntax>);

enum Syntax {
    Text,
    /// A string with a format or a pattern, which the schema checks.
    Constrained,
    Choice(Vec<String>),
    Path,
    Socket,
    /// A string that its type normalizes by rules that are not known here, as a URL is.
    Normalized,
    Uuid,
    IpAddress,
    Decimal,
    Time(&'static Shape),
    Boolean,
    Integer,
    Float32,
    Float64,
    /// An `f32` or an `f64`: a range of the user's has replaced the bounds that tell.
    Float,
    List {
        item: Spelling,
        is_set: bool,
    },
}

/// What a text is to a type.
pub(super) enum Verdict<'t> {
    /// A value, in its one spelling. One that is no string in JSON is JSON as it is spelled.
    Value { spelled: Cow<'t, str>, is_string: bool },
    /// Not the one spelling of any value. This says how to write one.
    Unlike(&'static str),
    /// Nothing like a value, which the schema's check will explain.
    Foreign,
}

impl Spelling {
    /// The spelling of the field `name`; `None` if it only takes objects or nested arrays.
    pub(super) fn of_field(schema: &Value, name: &str, is_in_path: bool) -> Option<Self> {
        let fields = alternatives(schema, [schema]);
        let options = fields.iter().flat_map(|root| alternatives(schema, root.member(name)));
        let mut spelling = Self::of(schema, options.collect(), true)?;
        // The spellings of a URI's own path are one URI already, before a definition is chosen.
        for syntax in spelling.0.iter_mut().filter(|it| is_in_path && matches!(it, Syntax::Path)) {
            *syntax = Syntax::Text;
        }
        Some(spelling)
    }

    fn of(schema: &Value, options: Vec<Alternative<'_>>, may_be_list: bool) -> Option<Self> {
        let mut syntaxes = Vec::new();
        for option in &options {
            if option.admits("string") {
                syntaxes.extend(option.is_marked(marks::SOCKET).then_some(Syntax::Socket));
                syntaxes.push(Syntax::of_string(option));
                continue;
            }
            syntaxes.extend(Syntax::of_number(option));
            syntaxes.extend(option.admits("boolean").then_some(Syntax::Boolean));
            if may_be_list && option.admits("array") && option.get("prefixItems").is_none() {
                let is_set = option.get("uniqueItems").is_some_and(|unique| *unique == true);
                let item = Self::of(schema, alternatives(schema, option.element(0)), false);
                syntaxes.extend(item.map(|item| Syntax::List { item, is_set }));
            }
        }
        // A type that takes any string gets the text as it is.
        if syntaxes.iter().any(|it| matches!(it, Syntax::Text | Syntax::Path)) {
            syntaxes.retain(Syntax::is_string);
        }
        // These know every text, so they would hide the variants after them.
        syntaxes.sort_by_key(|it| matches!(it, Syntax::Normalized | Syntax::Constrained));
        (!syntaxes.is_empty()).then_some(Self(syntaxes))
    }

    /// Whether `?name=` can be a value of the type.
    pub(super) fn takes_blank(&self) -> bool {
        self.0.iter().any(|syntax| match syntax {
            Syntax::Choice(names) => names.iter().any(String::is_empty),
            other => matches!(other, Syntax::Text | Syntax::Path | Syntax::Constrained),
        })
    }

    /// Whether two texts that pass [`judge`](Self::judge) can still be one value.
    pub(super) fn is_loose(&self) -> bool {
        self.0.iter().any(|syntax| match syntax {
            Syntax::List { item, .. } => item.is_loose(),
            other => matches!(other, Syntax::Normalized | Syntax::Float),
        })
    }

    /// The first syntax that knows `text` decides, as in an untagged enum.
    pub(super) fn judge<'t>(&self, text: &'t str) -> Verdict<'t> {
        let all = || self.0.iter();
        let known = |syntax: &Syntax| {
            Some(syntax.judge(text)).filter(|verdict| !matches!(verdict, Verdict::Foreign))
        };
        // A date is no misspelled time if another variant takes dates.
        let times = all().filter(|it| matches!(it, Syntax::Time(_)));
        (times.filter_map(known).find(|verdict| matches!(verdict, Verdict::Value { .. })))
            .or_else(|| all().filter(|it| it.may_read(text)).find_map(known))
            .or_else(|| all().find_map(known))
            .unwrap_or(Verdict::Foreign)
    }
}

impl Syntax {
    fn of_string(option: &Alternative<'_>) -> Self {
        if let Some(choices) = option.choices() {
            return Self::Choice(
                choices.iter().filter_map(Value::as_str).map(Into::into).collect(),
            );
        }
        match option.get("format").and_then(Value::as_str) {
            Some("uuid") => Self::Uuid,
            Some("ip" | "ipv4" | "ipv6") => Self::IpAddress,
            Some("uri" | "duration" | "zoned-date-time") => Self::Normalized,
            Some("date") => Self::Time(&DATE),
            Some("date-time") => Self::Time(&UTC_DATE_TIME),
            Some("time") => Self::Time(&UTC_TIME),
            Some("partial-date-time") => Self::Time(&LOCAL_DATE_TIME),
            Some("partial-time") => Self::Time(&LOCAL_TIME),
            _ if option.admits("number") && !option.admits("boolean") => Self::Decimal,
            _ if option.is_marked(marks::PATH) => Self::Path,
            _ if option.is_marked(marks::SOCKET) => Self::Constrained,
            _ if option.get("format").or(option.get("pattern")).is_some() => Self::Constrained,
            _ => Self::Text,
        }
    }

    fn is_string(&self) -> bool {
        use Syntax::*;
        !matches!(self, Boolean | Integer | Float32 | Float64 | Float | List { .. })
    }

    /// Whether the type could read `text` in some spelling, so that a later variant would not.
    fn may_read(&self, text: &str) -> bool {
        match self {
            Self::Time(_) => spellings::is_time(text),
            Self::Decimal => spellings::is_number(text),
            Self::List { .. } => text.trim_start().starts_with('['),
            _ => true,
        }
    }

    fn of_number(option: &Alternative<'_>) -> Option<Self> {
        if !option.admits("number") {
            return option.admits("integer").then_some(Self::Integer);
        }
        // A derived schema tells an `f32` only by its bounds.
        let bounds = ["minimum", "maximum"].map(|bound| option.get(bound)?.as_f64());
        let is_f32 = bounds.iter().flatten().any(|bound| bound.abs() as f32 == f32::MAX);
        Some(match bounds {
            _ if is_f32 => Self::Float32,
            [Some(_), Some(_)] => Self::Float,
            _ => Self::Float64,
        })
    }

    fn judge<'t>(&self, text: &'t str) -> Verdict<'t> {
        let bare = text.trim();
        // Adding zero turns -0 into 0.
        let float = || bare.parse::<f64>().ok().filter(|it| it.is_finite()).map(|it| it + 0.0);
        let spelled = match self {
            Self::Text | Self::Constrained | Self::Normalized => {
                return Verdict::Value { spelled: text.into(), is_string: true };
            }
            Self::Choice(names) => names.iter().find(|name| *name == text).cloned(),
            Self::Path => Some(path(text)),
            Self::Socket => text.parse::<SocketAddr>().ok().map(|address| address.to_string()),
            Self::Time(shape) => return shape.judge(text),
            Self::Decimal => {
                let digits = text.bytes().filter(u8::is_ascii_digit).count();
                let is_rounded = text.contains('.') && digits > MAX_DECIMAL_DIGITS;
                return if is_rounded {
                    Verdict::Unlike(DECIMAL.advice)
                } else {
                    DECIMAL.judge(text)
                };
            }
            Self::List { item, is_set } => return judge_list(text, item, *is_set),
            Self::Uuid => uuid(text),
            Self::IpAddress => text.parse::<IpAddr>().ok().map(|address| address.to_string()),
            Self::Boolean => {
                bare.to_ascii_lowercase().parse::<bool>().ok().map(|it| it.to_string())
            }
            Self::Integer => (bare.parse::<i128>().map(|it| it.to_string()))
                .or_else(|_| bare.parse::<u128>().map(|it| it.to_string()))
                .ok()
                .or_else(|| float().filter(|it| it.fract() == 0.0).map(|it| it.to_string())),
            Self::Float32 => bare
                .parse::<f32>()
                .ok()
                .filter(|it| it.is_finite())
                .map(|it| (it + 0.0).to_string()),
            Self::Float64 | Self::Float => float().map(|it| it.to_string()),
        };
        let is_string = self.is_string();
        spelled.map_or(Verdict::Foreign, |it| Verdict::Value { spelled: it.into(), is_string })
    }
}

/// Leaves out what a `PathBuf` ignores when it compares.
fn path(text: &str) -> String {
    let components = Path::new(text).components().collect::<PathBuf>();
    components.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

fn uuid(text: &str) -> Option<String> {
    let inner = text.trim_start_matches("urn:uuid:").trim_matches(['{', '}']);
    let mut digits = inner.replace('-', "").to_ascii_lowercase();
    if digits.len() != 32 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    for at in [8, 13, 18, 23] {
        digits.insert(at, '-');
    }
    Some(digits)
}

/// A list is JSON with no white space. A set is in order too.
fn judge_list(text: &str, item: &Spelling, is_set: bool) -> Verdict<'static> {
    let Some(list) = scan(text.as_bytes()).ok().filter(|it| it.root().as_array().is_some()) else {
        return Verdict::Unlike(LIST);
    };
    let (mut spelled, mut members, mut bytes) = (String::new(), BTreeSet::new(), 0);
    for element in json::children(list.root()) {
        let raw = json::text(element);
        let sent = element.as_string().unwrap_or_else(|| String::from_utf8_lossy(raw));
        // Of two whole numbers, the shorter is the smaller.
        let (length, value) = match item.judge(&sent) {
            Verdict::Value { spelled, is_string: true } => (0, Value::from(spelled).to_string()),
            Verdict::Value { spelled, .. } => (spelled.len(), spelled.into_owned()),
            Verdict::Unlike(advice) => return Verdict::Unlike(advice),
            // The schema's check will say what the item must be.
            Verdict::Foreign if element.is_string() => (0, Value::from(&*sent).to_string()),
            Verdict::Foreign => return Verdict::Unlike(LIST),
        };
        // `1e300` is spelled in 301 digits, so a short text could make a very long one.
        bytes += value.len();
        if bytes > 2 * text.len() {
            return Verdict::Unlike(LIST);
        }
        if is_set {
            members.insert((length, value));
        } else {
            spelled.extend([&value, ","]);
        }
    }
    spelled.extend(members.iter().flat_map(|(_, value)| [value, ","]));
    Verdict::Value {
        spelled: format!("[{}]", spelled.trim_end_matches(',')).into(),
        is_string: false,
    }
}
