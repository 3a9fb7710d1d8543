//! Dates and times, in the spellings that chrono takes.

use std::sync::LazyLock;

use regex::Regex;

/// A date, a time of day, or both with an optional offset. chrono allows spaces between the parts.
const PATTERN: &str = r"(?x) ^\s*
    (?: (?<year>[+-]?[0-9]{1,9}) \s*-\s* (?<month>[0-9]{1,2}) \s*-\s* (?<day>[0-9]{1,2}) [Tt\s]* )?
    (?: (?<hour>[0-9]{1,2}) \s*:\s* (?<minute>[0-9]{1,2})
        (?: \s*:\s* (?<second>[0-9]{1,2}) (?: [.,] (?<fraction>[0-9]{1,9}) [0-9]* )? )? \s*
        (?: [Zz] | [Uu][Tt][Cc] | (?<sign>[-+−]) (?<hours>[0-9]{2}) [:\s]* (?<minutes>[0-9]{2})? )?
    )? \s*$";

/// A point in time, with its offset taken out. The seconds stay apart for the sake of leap seconds.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::schema) struct Time {
    minutes: i64,
    second: i64,
    fraction: String,
}

pub(super) fn parse(text: &str) -> Option<Time> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATTERN).expect("it is valid"));
    if !text.trim_start().starts_with(|it| matches!(it, '0'..='9' | '+' | '-')) {
        return None;
    }
    let parts = TIME.captures(text)?;
    let part = |name| parts.name(name).map_or("", |found| found.as_str());
    let number = |name| part(name).parse::<i64>().unwrap_or(0);
    let offset =
        (number("hours") * 60 + number("minutes")) * if part("sign") == "+" { 1 } else { -1 };
    let day = day_number(number("year"), number("month"), number("day"));
    Some(Time {
        minutes: (day * 24 + number("hour")) * 60 + number("minute") - offset,
        second: number("second"),
        fraction: part("fraction").trim_end_matches('0').to_owned(),
    })
}

/// Counts days in years that begin in March, so that a leap day comes last.
fn day_number(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day
}
