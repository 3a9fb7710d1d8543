//! The one spelling of a typed variable. A definition is chosen by a URI's text, so if `7.0` were
//! read as 7, `notes://{id}` would be a way around a guard on `notes://7`.

use std::{borrow::Cow, collections::BTreeSet, net::IpAddr, sync::LazyLock};

use jsonschema::json::Node as _;
use regex::Regex;
use serde_json::Value;

use crate::{
    protocol::{json, scan::scan},
    schema::alternatives::{Alternative, alternatives},
};

/// `rust_decimal` rounds away any more.
const MAX_DECIMAL_DIGITS: usize = 28;

/// What a variable's type can read. An untagged enum has several syntaxes.
pub(super) struct Spelling(Vec<Syntax>);

enum Syntax {
    Text,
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
    /// A value, in its one spelling.
    Value(Cow<'t, str>),
    /// Not the one spelling of any value. This is an example of one.
    Unlike(&'static str),
    /// Nothing like a value, which the schema's check will explain.
    Foreign,
}

impl Spelling {
    /// The spelling of the field `name`; `None` if it only takes objects or nested arrays.
    pub(super) fn of_field(schema: &Value, name: &str) -> Option<Self> {
        let fields = alternatives(schema, [schema]);
        let options = fields.iter().flat_map(|root| alternatives(schema, root.member(name)));
        Self::of(schema, options.collect(), true)
    }

    fn of(schema: &Value, options: Vec<Alternative<'_>>, may_be_list: bool) -> Option<Self> {
        // A type that takes a string gets the text as it is.
        let strings = options.iter().filter(|option| option.admits("string"));
        let mut syntaxes: Vec<_> = strings.map(Syntax::of_string).collect();
        if !syntaxes.is_empty() {
            return Some(Self(syntaxes));
        }
        for option in &options {
            syntaxes.extend(Syntax::of_number(option));
            syntaxes.extend(option.admits("boolean").then_some(Syntax::Boolean));
            if may_be_list && option.admits("array") && option.get("prefixItems").is_none() {
                let is_set = option.get("uniqueItems").is_some_and(|unique| *unique == true);
                let item = Self::of(schema, alternatives(schema, option.element(0)), false);
                syntaxes.extend(item.map(|item| Syntax::List { item, is_set }));
            }
        }
        (!syntaxes.is_empty()).then_some(Self(syntaxes))
    }

    /// Whether a value is a string in JSON. Any other is JSON as it is spelled.
    pub(super) fn is_string(&self) -> bool {
        use Syntax::*;
        matches!(self.0[0], Text | Normalized | Uuid | IpAddress | Decimal | Time(_))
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
        let mut verdicts = self.0.iter().map(|syntax| syntax.judge(text));
        verdicts.find(|verdict| !matches!(verdict, Verdict::Foreign)).unwrap_or(Verdict::Foreign)
    }
}

impl Syntax {
    fn of_string(option: &Alternative<'_>) -> Self {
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
            _ => Self::Text,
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
            Self::Text | Self::Normalized => return Verdict::Value(text.into()),
            Self::Time(shape) => return shape.judge(text),
            Self::Decimal => {
                let digits = text.bytes().filter(u8::is_ascii_digit).count();
                let is_rounded = text.contains('.') && digits > MAX_DECIMAL_DIGITS;
                return if is_rounded {
                    Verdict::Unlike(DECIMAL.example)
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
        spelled.map_or(Verdict::Foreign, |spelled| Verdict::Value(spelled.into()))
    }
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
        return Verdict::Foreign;
    };
    let (mut spelled, mut members, mut bytes) = (String::new(), BTreeSet::new(), 0);
    for element in json::children(list.root()) {
        let raw = json::text(element);
        let sent = element.as_string().unwrap_or_else(|| String::from_utf8_lossy(&raw));
        // Of two whole numbers, the shorter is the smaller.
        let (length, value) = match item.judge(&sent) {
            Verdict::Value(value) if item.is_string() => (0, Value::from(value).to_string()),
            Verdict::Value(value) => (value.len(), value.into_owned()),
            Verdict::Unlike(example) => return Verdict::Unlike(example),
            Verdict::Foreign => return Verdict::Unlike("[..]"),
        };
        // `1e300` is spelled in 301 digits, so a short text could make a very long one.
        bytes += value.len();
        if bytes > 2 * text.len() {
            return Verdict::Unlike("[..]");
        }
        if is_set {
            members.insert((length, value));
        } else {
            spelled.extend([&value, ","]);
        }
    }
    spelled.extend(members.iter().flat_map(|(_, value)| [value, ","]));
    Verdict::Value(format!("[{}]", spelled.trim_end_matches(',')).into())
}

/// The texts that are each the one spelling of a value.
struct Shape {
    regex: LazyLock<Regex>,
    example: &'static str,
}

impl Shape {
    fn judge(&self, text: &str) -> Verdict<'static> {
        if self.regex.is_match(text) {
            Verdict::Value(text.to_owned().into())
        } else if text.contains(char::is_numeric) {
            Verdict::Unlike(self.example)
        } else {
            Verdict::Foreign
        }
    }
}

macro_rules! shapes {
    ($($name:ident = $example:literal, $pattern:expr;)*) => {$(
        static $name: Shape = Shape {
            regex: LazyLock::new(|| {
                Regex::new(&format!("^(?:{})$", $pattern)).expect("a valid pattern")
            }),
            example: $example,
        };
    )*};
}

const DAY: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
const CLOCK: &str = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{0,8}[1-9])?";

shapes! {
    DECIMAL = "12.5", r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]";
    DATE = "2026-01-31", DAY;
    LOCAL_TIME = "09:30:00", CLOCK;
    UTC_TIME = "09:30:00Z", [CLOCK, "Z"].concat();
    LOCAL_DATE_TIME = "2026-01-31T09:30:00", [DAY, "T", CLOCK].concat();
    UTC_DATE_TIME = "2026-01-31T09:30:00Z", [DAY, "T", CLOCK, "Z"].concat();
}
