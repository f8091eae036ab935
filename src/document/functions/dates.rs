//! Functions on RFC 3339 timestamps. None reads a clock.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta};
use itertools::Itertools;
use regex::Regex;

use super::{Builtin, function};
use crate::document::budget::NODE_WEIGHT;
use crate::document::expr::{Expr, Outcome};

pub(super) static ALL: &[Builtin] = &[
    function("formatdate", 2, 2, |args| Ok(format(&args[0].text()?, timestamp(&args[1])?)?.into()))
        .costs(|weight| weight.saturating_mul(NODE_WEIGHT / 4)),
    function("timeadd", 2, 2, |args| {
        let duration = duration(&args[1].text()?).ok_or("expected a duration such as `1h30m` or `-10s`")?;
        let sum = timestamp(&args[0])?.checked_add_signed(duration).ok_or("the result is out of range")?;
        Ok(sum.to_rfc3339_opts(SecondsFormat::Secs, true).into())
    })
    .costs(|weight| weight.saturating_mul(NODE_WEIGHT / 4)),
    function("timecmp", 2, 2, |args| Ok((timestamp(&args[0])?.cmp(&timestamp(&args[1])?) as i64).into())),
];

fn timestamp(text: &Expr) -> Outcome<DateTime<FixedOffset>> {
    Ok(DateTime::parse_from_rfc3339(&text.text()?).or(Err("expected a timestamp such as 2027-01-02T15:04:05Z"))?)
}

/// As Go writes one: a sign, then numbers with units no longer than an hour.
fn duration(text: &str) -> Option<TimeDelta> {
    static PART: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([0-9.]+)([a-zµ]+)").expect("the pattern is valid"));
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(TimeDelta::zero());
    }
    let mut total = 0.0;
    loop {
        let (part, [number, unit]) = PART.captures(rest)?.extract();
        let nanoseconds = match unit {
            "ns" => 1.0,
            "us" | "µs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * nanoseconds;
        rest = &rest[part.len()..];
        if rest.is_empty() {
            let signed = if text.starts_with('-') { -total } else { total };
            return (total < i64::MAX as f64).then(|| TimeDelta::nanoseconds(signed.round() as i64));
        }
    }
}

/// A run of one letter is a verb. Text between `'` is plain, and `''` is a quote.
fn format(specification: &str, time: DateTime<FixedOffset>) -> Outcome<String> {
    let (mut out, mut is_quoted) = (String::new(), false);
    for (count, letter) in specification.chars().dedup_with_count() {
        match letter {
            '\'' => {
                out.extend(std::iter::repeat_n(letter, count / 2));
                is_quoted ^= count % 2 == 1;
            }
            _ if is_quoted || !letter.is_ascii_alphabetic() => out.extend(std::iter::repeat_n(letter, count)),
            _ => {
                let pattern = verb(letter, count, time.offset().local_minus_utc() == 0);
                out += &time
                    .format(pattern.ok_or("the format has an unknown verb; quote plain letters with `'`")?)
                    .to_string();
            }
        }
    }
    if is_quoted { Err("the format has a `'` that is not closed".into()) } else { Ok(out) }
}

/// What `strftime` calls it.
fn verb(letter: char, count: usize, is_utc: bool) -> Option<&'static str> {
    let by_count: &[&str] = match letter {
        'Y' => &["", "%y", "", "%Y"],
        'M' => &["%-m", "%m", "%b", "%B"],
        'D' => &["%-d", "%d"],
        'E' => &["", "", "%a", "%A"],
        'h' => &["%-H", "%H"],
        'H' => &["%-I", "%I"],
        'A' => &["", "%p"],
        'a' => &["", "%P"],
        'm' => &["%-M", "%M"],
        's' => &["%-S", "%S"],
        'Z' if is_utc => &["Z", "", "UTC", "%z", "%:z"],
        'Z' => &["%:z", "", "%z", "%z", "%:z"],
        _ => &[],
    };
    by_count.get(count - 1).copied().filter(|pattern| !pattern.is_empty())
}
