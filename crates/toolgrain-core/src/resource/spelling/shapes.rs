//! The one spelling of a decimal, a date and a time.

use std::sync::LazyLock;

use regex::Regex;

use super::Verdict;

/// The texts that are each the one spelling of a value.
pub(super) struct Shape {
    regex: LazyLock<Regex>,
    pub(super) advice: &'static str,
}

impl Shape {
    pub(super) fn judge(&self, text: &str) -> Verdict<'static> {
        if self.regex.is_match(text) {
            Verdict::Value { spelled: text.to_owned().into(), is_string: true }
        } else if text.contains(char::is_numeric) {
            Verdict::Unlike(self.advice)
        } else {
            Verdict::Foreign
        }
    }
}

macro_rules! shapes {
    ($($name:ident = $example:literal $($more:literal)?, $pattern:expr;)*) => {$(
        pub(super) static $name: Shape = Shape {
            regex: LazyLock::new(|| {
                Regex::new(&format!("^(?:{})$", $pattern)).expect("a valid pattern")
            }),
            advice: concat!("like `", $example, "`, ", $($more,)? "with no needless zero or white space"),
        };
    )*};
}

const DAY: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
const CLOCK: &str = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{0,8}[1-9])?";

shapes! {
    DECIMAL = "12.5", r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]";
    DATE = "2026-01-31", DAY;
    LOCAL_TIME = "09:30:00" "with no offset, and ", CLOCK;
    UTC_TIME = "09:30:00Z" "in UTC with `Z` for its offset, and ", [CLOCK, "Z"].concat();
    LOCAL_DATE_TIME = "2026-01-31T09:30:00" "with no offset, and ", [DAY, "T", CLOCK].concat();
    UTC_DATE_TIME = "2026-01-31T09:30:00Z" "in UTC with `Z` for its offset, and ", [DAY, "T", CLOCK, "Z"].concat();
}
