//! A day, month or year that a text names by the calendar, as in "3 March" or "in 2019".

use std::sync::LazyLock;

use chrono::{Datelike, NaiveDate};
use regex::Regex;

use crate::base::text;

/// Folded, in English, Spanish, French, German, Italian, Portuguese and Dutch.
const MONTHS: [&str; 12] = [
    "january enero janvier januar gennaio janeiro januari",
    "february febrero fevrier februar febbraio fevereiro februari",
    "march marzo mars marz marco maart",
    "april abril avril aprile",
    "may mayo mai maggio maio mei",
    "june junio juin juni giugno junho",
    "july julio juillet juli luglio julho",
    "august agosto aout augustus",
    "september septiembre septembre settembre setembro",
    "october octubre octobre oktober ottobre outubro",
    "november noviembre novembre novembro",
    "december diciembre decembre dezember dicembre dezembro",
];
/// These are also names or common words, and count as months only beside a number or after one of `BEFORE_MONTHS`.
const AMBIGUOUS: [&str; 8] = ["may", "march", "mars", "marco", "mai", "mei", "julio", "mayo"];
const BEFORE_MONTHS: &str = "in of last this during since early late mid until en de im nel em";
const BOUNDS: [&str; 4] = ["before", "after", "between", "from"];
/// Something that happened on a day is told up to this many days later.
const TOLD_WITHIN_DAYS: i64 = 7;

static NUMERIC: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?:^|[^0-9])([12][0-9]{3})-(0[1-9]|1[0-2])(?:-([0-9]{2}))?(?:$|[^0-9])|(?:([12][0-9]{3})年)?([0-9]{1,2})月(?:([0-9]{1,2})[日号])?",
    )
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CalendarDate {
    pub year: Option<i32>,
    pub month: Option<u32>,
    pub day: Option<u32>,
}

impl CalendarDate {
    pub fn named_in(sentence: &str) -> Option<Self> {
        if let Some(found) = NUMERIC.captures(sentence) {
            let part = |at: usize| found.get(at).or(found.get(at + 3))?.as_str().parse::<u32>().ok();
            return Some(Self { year: part(1).map(|year| year as i32), month: part(2), day: part(3) });
        }
        let folded = text::fold(sentence);
        let words: Vec<&str> = folded.split(' ').collect();
        let number = |at: usize| {
            words.get(at)?.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', 'e']).parse::<u32>().ok()
        };
        let year = (0..words.len())
            .filter_map(number)
            .find(|year| (1900..2200).contains(year))
            .map(|year| year as i32);
        let month = words.iter().enumerate().find_map(|(at, word)| {
            let month = MONTHS.iter().position(|names| names.split(' ').any(|name| name == *word))?;
            let after_cue = at > 0 && BEFORE_MONTHS.split(' ').any(|cue| cue == words[at - 1]);
            let bounds_a_range = at > 0 && BOUNDS.contains(&words[at - 1]) && ["may", "march"].contains(word);
            let is_clear = !AMBIGUOUS.contains(word)
                || bounds_a_range
                || after_cue
                || number(at + 1).or(number(at.wrapping_sub(1))).is_some();
            is_clear.then_some((at, month as u32 + 1))
        });
        let near = month.into_iter().flat_map(|(at, _)| [at.wrapping_sub(1), at + 1, at.wrapping_sub(2)]);
        let day = near.filter_map(number).find(|day| (1..=31).contains(day));
        (year.is_some() || month.is_some()).then_some(Self {
            year,
            month: month.map(|(_, month)| month),
            day,
        })
    }

    /// How well something said on that date fits: 1 for the month, more for the day, and little for a year alone.
    pub fn fit(self, said: NaiveDate) -> f32 {
        let in_year = self.year.is_none_or(|year| year == said.year());
        let Some(month) = self.month else { return 0.2 * f32::from(in_year) };
        let day =
            self.day.and_then(|day| NaiveDate::from_ymd_opt(self.year.unwrap_or(said.year()), month, day));
        let is_near = day.is_some_and(|day| (-1..=TOLD_WITHIN_DAYS).contains(&(said - day).num_days()));
        f32::from(in_year && month == said.month()) + 0.6 * f32::from(is_near)
    }
}

/// For a folded word.
pub fn is_part_of_a_date(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        || MONTHS.iter().any(|names| names.split(' ').any(|name| name == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_read_in_several_languages() {
        for (sentence, expected) in [
            ("What happened on March 3rd, 2024?", Some((Some(2024), Some(3), Some(3)))),
            ("¿Qué pasó el 3 de marzo?", Some((None, Some(3), Some(3)))),
            ("2024年3月去了哪里", Some((Some(2024), Some(3), None))),
            ("notes from 2024-03-03", Some((Some(2024), Some(3), Some(3)))),
            ("Where was I in May?", Some((None, Some(5), None))),
            ("Trips in 2019", Some((Some(2019), None, None))),
            ("2019-2021", Some((Some(2019), None, None))),
            ("Order 1234-0567", None),
            ("May I ask what Marco said?", None),
        ] {
            assert_eq!(
                CalendarDate::named_in(sentence).map(|found| (found.year, found.month, found.day)),
                expected,
                "{sentence}"
            );
        }
    }
}
