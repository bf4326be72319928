//! Dates as people and programs spell them, and the clock.

use std::sync::{Arc, LazyLock};

use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, Utc};
use regex::Regex;

/// The source of the current time.
pub(crate) type Clock = Arc<dyn Fn() -> DateTime<Utc> + Send + Sync>;

/// Room for time zones, and for a clock that is a little off.
const DAYS_AHEAD: u64 = 2;

const FORMATS: [&str; 8] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%B %d %Y", "%d-%B-%Y", "%A %B %d %Y", "%A %d %B %Y"];

static TIME_OF_DAY: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?";
    crate::base::text::pattern(&format!(
        r"(?i)(?:T|,? (?:at )?){time} ?(?:[ap]m)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$"
    ))
});
static MIDNIGHT: LazyLock<Regex> =
    LazyLock::new(|| crate::base::text::pattern(r"[Tt ]00:00(?::00(?:\.0+)?)?(?:$|[^:.\d])"));
static ORDINAL: LazyLock<Regex> = LazyLock::new(|| crate::base::text::pattern(r"(\d)(?:st|nd|rd|th)\b"));

static WRITTEN_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
    let (day, year) = (r"[0-9]{1,2}(?:st|nd|rd|th)?", r"(?:19|20)[0-9]{2}");
    crate::base::text::pattern(&format!(
        r"(?i)(?:^|[^0-9])(?:(?<numbers>{year}[-/._][0-9]{{1,2}}[-/._][0-9]{{1,2}}|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{year})|(?<compact>{year}[01][0-9][0-3][0-9])(?:[0-2][0-9](?:[0-5][0-9]){{1,2}})?|(?<other>{day}[ -]{month}[ -]{year}|{month} {day},? {year}))(?:$|[^0-9])"
    ))
});

/// The order of day, month and year in a date that is all numbers.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(crate) enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl DateOrder {
    /// A year of four digits in the first place overrules the order. One of two digits is of this century.
    pub(crate) fn read(self, date: &str) -> Option<NaiveDate> {
        let numbers: Vec<u32> =
            date.split(['/', '.', '-', '_']).map(|it| it.trim().parse().ok()).collect::<Option<_>>()?;
        let (year, month, day) = match (self, numbers.as_slice()) {
            (_, &[year @ 1000..=9999, month, day]) | (Self::Ymd, &[year, month, day]) => (year, month, day),
            (Self::Dmy, &[day, month, year]) | (Self::Mdy, &[month, day, year]) => (year, month, day),
            _ => return None,
        };
        let year = if year < 100 { 2000 + year } else { year };
        NaiveDate::from_ymd_opt(i32::try_from(year).ok().filter(|year| *year >= 1000)?, month, day)
    }
}

/// The first date in a title or a file's name. It fails if that could be two days, and no `order` says which.
pub(crate) fn find_date(text: &str, order: Option<DateOrder>) -> Result<Option<NaiveDate>, String> {
    let text = crate::base::text::one_line(text);
    let Some(found) = WRITTEN_DATE.captures(&text) else { return Ok(None) };
    let Some(numbers) = found.name("numbers").map(|numbers| numbers.as_str()) else {
        return Ok(found
            .name("compact")
            .or(found.name("other"))
            .and_then(|date| parse_date(date.as_str()).ok()));
    };
    // No country writes the month first with dots.
    let order = order.or(numbers.contains('.').then_some(DateOrder::Dmy));
    let [day_first, month_first] = [DateOrder::Dmy, DateOrder::Mdy].map(|order| order.read(numbers));
    match (order.and_then(|order| order.read(numbers)), day_first.zip(month_first)) {
        (None, Some((first, second))) if first != second => {
            Err(format!("{numbers:?} could be {first} or {second}"))
        }
        (ordered, _) => Ok(ordered.or(day_first).or(month_first)),
    }
}

/// Of fixed width, so that text order is time order.
pub(crate) fn stamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, false)
}

/// Local time with no offset, as DiffMem's clients expect.
pub(crate) fn local_stamp(time: DateTime<Utc>) -> String {
    time.with_timezone(&chrono::Local).format("%Y-%m-%dT%H:%M:%S%.6f").to_string()
}

/// Reads a date or a timestamp. A timestamp gives the day in its own zone, which is the speaker's day.
pub(crate) fn parse_date(text: &str) -> Result<NaiveDate, String> {
    let text = text.trim();
    let day = TIME_OF_DAY.replace(text, "");
    let day = ORDINAL.replace(&day, "$1").replace(',', "");
    let found = match year_last(&day) {
        [Some(first), Some(second)] if first != second => {
            return Err(format!("{text:?} could be {first} or {second}; write it as YYYY-MM-DD"));
        }
        [first, second] => first.or(second),
    };
    found
        .or_else(|| digits_only(text))
        .or_else(|| DateTime::parse_from_rfc2822(text).ok().map(|time| time.date_naive()))
        .or_else(|| NaiveDate::parse_from_str(text, "%c").ok())
        .or_else(|| FORMATS.iter().find_map(|format| NaiveDate::parse_from_str(&day, format).ok()))
        .filter(|date| (1000..=9999).contains(&date.year()))
        .ok_or_else(|| {
            format!("{:?} is not a date; write it as YYYY-MM-DD", crate::base::text::clip(text, 60))
        })
}

/// Reads a date with a time of day. One with no zone is in UTC.
pub(crate) fn parse_timestamp(text: &str) -> Option<DateTime<Utc>> {
    let spaced = text.trim().to_ascii_uppercase().replacen('T', " ", 1).replace('Z', "+0000");
    if let Ok(zoned) = DateTime::parse_from_str(&spaced, "%Y-%m-%d %H:%M:%S%.f %z") {
        return Some(zoned.to_utc());
    }
    let formats = ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"];
    Some(formats.iter().find_map(|format| NaiveDateTime::parse_from_str(&spaced, format).ok())?.and_utc())
}

/// The moment that a message's or a session's stamp gives. Midnight in its own zone is how programs write a bare day.
pub(crate) fn parse_time_of_day(text: &str) -> Option<DateTime<Utc>> {
    let text = text.trim();
    let unix = || match text.parse::<f64>().ok()? {
        seconds @ 1e8..1e10 => DateTime::from_timestamp_micros((seconds * 1e6) as i64),
        millis @ 1e11..1e13 => DateTime::from_timestamp_millis(millis as i64),
        _ => None,
    };
    let mail = || DateTime::parse_from_rfc2822(text).ok().map(|time| time.to_utc());
    parse_timestamp(text).or_else(unix).or_else(mail).filter(|_| !MIDNIGHT.is_match(text))
}

/// Reads a timestamp, or a date as its midnight in UTC.
pub(crate) fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let midnight = || {
        let day = text.trim().parse().ok().or_else(|| parse_date(text).ok())?;
        Some(NaiveDateTime::new(day, NaiveTime::MIN).and_utc())
    };
    parse_timestamp(text).or_else(midnight)
}

/// Whether nothing can have been said on that day yet, so that the date is a mistake.
pub(crate) fn is_too_far_ahead(date: NaiveDate, today: NaiveDate) -> bool {
    today.checked_add_days(Days::new(DAYS_AHEAD)).is_some_and(|latest| date > latest)
}

/// Refuses such a date, since what was said on it would outrank all that is said until then.
pub(crate) fn check_not_ahead(
    field: &'static str,
    date: NaiveDate,
    today: NaiveDate,
) -> crate::base::error::Result<()> {
    if is_too_far_ahead(date, today) {
        let reason = format!(
            "{date} is more than {DAYS_AHEAD} days after today, {today}; give the day on which it was said"
        );
        return Err(crate::base::error::Error::invalid(field, reason));
    }
    Ok(())
}

/// The day-first and month-first readings of `01/02/2024`.
fn year_last(text: &str) -> [Option<NaiveDate>; 2] {
    let numbers: Result<Vec<u32>, _> = text.split(['/', '.', '-']).map(str::parse).collect();
    match numbers.as_deref() {
        Ok(&[a, b, year @ 1000..=9999]) => {
            [(b, a), (a, b)].map(|(month, day)| NaiveDate::from_ymd_opt(year as i32, month, day))
        }
        _ => [None, None],
    }
}

/// `20240301`, or Unix time in seconds or milliseconds.
fn digits_only(text: &str) -> Option<NaiveDate> {
    let number = text.parse::<f64>().ok()? as i64;
    match number.checked_ilog10()? + 1 {
        8 => NaiveDate::parse_from_str(text, "%Y%m%d").ok(),
        9 | 10 => DateTime::from_timestamp(number, 0).map(|time| time.date_naive()),
        12 | 13 => DateTime::from_timestamp_millis(number).map(|time| time.date_naive()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_day_in_many_spellings() {
        for text in [
            "2024-03-15",
            " 2024/3/15 ",
            "20240315",
            "2024-03-15T23:30:00-08:00",
            "2024-03-15 08:00",
            "2024-03-15T08:00:00.123456",
            "15 March 2024",
            "March 15th, 2024",
            "mar 15, 2024 at 1:05 pm",
            "15.03.2024",
            "3/15/2024",
            "Fri, 15 Mar 2024 10:00:00 +0100",
            "Fri Mar 15 10:00:00 2024",
            "1710500000",
            "1710500000000",
        ] {
            assert_eq!(parse_date(text).map(|date| date.to_string()), Ok("2024-03-15".into()), "{text}");
        }
    }

    #[test]
    fn one_moment_in_many_spellings() {
        for text in [
            "2024-03-15T08:00:00Z",
            "2024-03-15t09:00:00.000+01:00",
            "2024-03-15 07:00:00 -0100",
            "2024-03-15 08:00",
        ] {
            assert_eq!(
                parse_time(text).map(stamp).as_deref(),
                Some("2024-03-15T08:00:00.000000+00:00"),
                "{text}"
            );
        }
        assert_eq!(parse_time("15 March 2024"), parse_timestamp("2024-03-15T00:00:00Z"));
    }

    #[test]
    fn a_date_is_found_in_a_title() {
        for title in [
            "GMT20240315-180100_Recording.transcript.vtt",
            "Weekly sync (2024-03-15 18:01 GMT+1) - Transcript",
            "Weekly sync - 2024_03_15 18_01 CET",
            "March 15, 2024, 6:01\u{202f}PM",
            "Fri, MAR 15, 2024 6:01PM • 45:12",
            "Fri, 15 Mar 2024 23:00:00 -0800",
            "notes 15.03.2024",
            "202403151801 idea",
        ] {
            assert_eq!(find_date(title, None).unwrap().unwrap().to_string(), "2024-03-15", "{title}");
        }
        assert_eq!(find_date("order 1234202403151", None), Ok(None));
        assert!(find_date("notes 01-02-2024", None).is_err());
        assert_eq!(find_date("01-02-2024", Some(DateOrder::Mdy)).unwrap().unwrap().to_string(), "2024-01-02");
    }

    #[test]
    fn what_is_not_one_date_is_refused() {
        assert!(parse_date("01/02/2024").unwrap_err().contains("2024-02-01 or 2024-01-02"));
        for text in
            ["", "yesterday", "2024-02-30", "2024-13-01", "01/02/03", "2024", "2024-03-15T99:00", "../x"]
        {
            assert!(parse_date(text).is_err(), "{text}");
        }
    }
}
