//! Dates as git reads them in `--since` and prints them for `--date`. The local zone is UTC.

use std::fmt::Write;

use chrono::{DateTime, FixedOffset, Months, TimeDelta, Utc};

use crate::base::dates::{parse_date, parse_timestamp};
use crate::sandbox::{Run, Stop, refuse};

pub fn parse(text: &str, now: DateTime<Utc>) -> Run<DateTime<Utc>> {
    let unix = || {
        DateTime::from_timestamp(
            text.trim_start_matches('@').parse().ok().filter(|seconds| *seconds >= 100_000_000)?,
            0,
        )
    };
    // Git takes a day with no time to mean this time of that day.
    let day = || Some(parse_date(text).ok().filter(|_| !text.contains(':'))?.and_time(now.time()).and_utc());
    parse_timestamp(text).or_else(unix).or_else(day).or_else(|| relative(text, now)).ok_or_else(|| {
        Stop::Refused(format!("git: the date {text:?} is not supported. Supported: 2024-03-01, 2024-03-01T12:00:00, yesterday, 2 weeks ago"))
    })
}

fn relative(text: &str, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let text = text.to_lowercase();
    let words: Vec<&str> = text.split([' ', '.']).filter(|word| !["", "ago"].contains(word)).collect();
    let (count, unit): (u32, _) = match words[..] {
        ["now"] => (0, "day"),
        ["yesterday"] => (1, "day"),
        ["last" | "one", unit] => (1, unit),
        [count, unit] => (count.parse().ok()?, unit.trim_end_matches('s')),
        _ => return None,
    };
    let seconds = match unit {
        "second" => 1,
        "minute" => 60,
        "hour" => 3600,
        "day" => 86_400,
        "week" => 7 * 86_400,
        "month" => return now.checked_sub_months(Months::new(count)),
        "year" => return now.checked_sub_months(Months::new(count.checked_mul(12)?)),
        _ => return None,
    };
    now.checked_sub_signed(TimeDelta::try_seconds(seconds * i64::from(count))?)
}

pub fn format(time: DateTime<FixedOffset>, style: &str, now: DateTime<Utc>) -> Run<String> {
    let format = match style {
        "default" => "%a %b %-d %H:%M:%S %Y %z",
        "short" => "%Y-%m-%d",
        "iso" | "iso8601" => "%Y-%m-%d %H:%M:%S %z",
        "iso-strict" | "iso8601-strict" => return Ok(time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)),
        "rfc" | "rfc2822" => "%a, %-d %b %Y %H:%M:%S %z",
        "unix" => "%s",
        "raw" => "%s %z",
        "relative" => return Ok(ago(now.timestamp() - time.timestamp())),
        _ => match style.strip_prefix("format:") {
            Some(format) => format,
            None => {
                return refuse(format!(
                    "git: --date={style} is not supported. Supported: short, iso, iso-strict, rfc, unix, raw, relative, format:…"
                ));
            }
        },
    };
    let mut text = String::new();
    write!(text, "{}", time.format(format))
        .or_else(|_| refuse(format!("git: the date format {format} cannot be used")))?;
    Ok(text)
}

/// Each unit is used up to git's threshold for it, and rounded from the one before.
fn ago(seconds: i64) -> String {
    let counted = |count: i64, unit: &str| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    let minutes = (seconds + 30) / 60;
    let hours = (minutes + 30) / 60;
    let days = (hours + 12) / 24;
    let months = (days * 24 + 365) / 730;
    let span = match days {
        _ if seconds < 0 => return "in the future".to_owned(),
        _ if seconds < 90 => counted(seconds, "second"),
        _ if minutes < 90 => counted(minutes, "minute"),
        _ if hours < 36 => counted(hours, "hour"),
        ..14 => counted(days, "day"),
        14..70 => counted((days + 3) / 7, "week"),
        70..365 => counted((days + 15) / 30, "month"),
        365..1825 if months % 12 == 0 => counted(months / 12, "year"),
        365..1825 => format!("{}, {}", counted(months / 12, "year"), counted(months % 12, "month")),
        _ => counted((days + 183) / 365, "year"),
    };
    format!("{span} ago")
}
