//! The days that a question asks about, and the days that a stored text speaks of.

mod calendar;
mod relative;

use std::sync::LazyLock;

use chrono::{Datelike, Months, NaiveDate, Weekday};
use regex::Regex;
use serde::{Deserialize, Serialize};

use self::calendar::CalendarDate;
use crate::base::text;

const PAST: &str = "did was were had went said told spoke met saw got made took came bought last ago recap remind summarize summarise summary";
/// A day with no year that is further back than this is taken to be next year's.
const TOLD_LATE_DAYS: i64 = 60;
/// "This weekend" is on Saturday, but "next year" is not on any one day of it.
const SHORT_SPAN_DAYS: i64 = 2;

const MAX_RANGES_TRIED: usize = 4;

static RANGE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i) (?:and|to|until|till|through) "));

static YEARS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"((?:19|20)[0-9]{2}) ?[-–/] ?((?:19|20)[0-9]{2})"));

/// From the first day to the last, both included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Days {
    pub first: NaiveDate,
    pub last: NaiveDate,
}

/// The time that a question names.
#[derive(Clone, Debug)]
pub struct Period {
    pub days: Days,
    /// It asks what was, and not what is planned.
    pub looks_back: bool,
    /// The folded words that named it.
    pub words: Vec<String>,
    calendar: Option<CalendarDate>,
}

/// A time that a fact or a turn speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mention {
    Days(Days),
    /// It goes on throughout, as a stay does.
    Throughout(Days),
    Yearly {
        month: u32,
        day: u32,
    },
    Weekly(Weekday),
}

impl Days {
    pub fn one(day: NaiveDate) -> Self {
        Self { first: day, last: day }
    }

    fn month(year: i32, month: u32) -> Option<Self> {
        let first = NaiveDate::from_ymd_opt(year, month, 1)?;
        Some(Self { first, last: first.checked_add_months(Months::new(1))?.pred_opt()? })
    }

    fn year(year: i32) -> Option<Self> {
        Some(Self {
            first: NaiveDate::from_ymd_opt(year, 1, 1)?,
            last: NaiveDate::from_ymd_opt(year, 12, 31)?,
        })
    }

    /// In that year, unless it names its own.
    fn of(date: CalendarDate, year: i32) -> Option<Self> {
        let year = date.year.unwrap_or(year);
        match (date.month, date.day) {
            (Some(month), Some(day)) => NaiveDate::from_ymd_opt(year, month, day).map(Self::one),
            (Some(month), None) => Self::month(year, month),
            (None, _) => Self::year(year),
        }
    }

    pub fn holds(self, day: NaiveDate) -> bool {
        (self.first..=self.last).contains(&day)
    }

    fn span(self) -> i64 {
        (self.last - self.first).num_days()
    }
}

impl Period {
    pub fn named_in(question: &str, today: NaiveDate) -> Option<Self> {
        let question = &YEARS.replace_all(question, "$1 to $2");
        let folded = text::fold(question);
        let words: Vec<&str> = folded.split(' ').collect();
        let looks_back = looks_back(&words);
        Self::range(question, today, looks_back)
            .or_else(|| Some(Self::single(question, today, looks_back)?.opened(&words, today)))
    }

    /// Days that are past, and that these words of a question stand for.
    pub fn over(days: Days, words: &str) -> Self {
        Self {
            days,
            looks_back: true,
            words: words.split_whitespace().map(str::to_owned).collect(),
            calendar: None,
        }
    }

    /// As in "from March to June".
    fn range(words: &str, today: NaiveDate, looks_back: bool) -> Option<Self> {
        RANGE.find_iter(words).take(MAX_RANGES_TRIED).find_map(|joint| {
            let [before, after] = [&words[..joint.start()], &words[joint.end()..]];
            let end = Self::single(&format!("between {after}"), today, looks_back)?;
            let mut start = Self::single(before, today, looks_back)?;
            // Its year is the one that brings it before the end.
            if start.calendar.is_some() {
                start = Self::single(before, end.days.last, true)?;
            }
            let days = Days {
                first: start.days.first.min(end.days.first),
                last: start.days.last.max(end.days.last),
            };
            let is_joined = text::fold(before)
                .rsplit(' ')
                .next()
                .is_some_and(|it| start.words.iter().any(|own| own == it));
            let words = [start.words, end.words].concat();
            is_joined.then_some(Self { days, looks_back: end.looks_back, words, calendar: None })
        })
    }

    /// With "before", "after" or "since" in front, it is all the days on that side.
    fn opened(self, words: &[&str], today: NaiveDate) -> Self {
        let start =
            words.iter().position(|word| self.words.iter().any(|own| own == word)).unwrap_or_default();
        let days = match words[..start] {
            // "The week before 3 March" is near that day.
            [.., "day" | "days" | "week" | "weeks" | "weekend" | "month" | "months" | "year", _] => None,
            [.., name, _] if relative::weekday(name).is_some() => None,
            [.., "before"] if self.looks_back => {
                self.days.first.pred_opt().map(|last| (NaiveDate::MIN, last))
            }
            [.., "after"] if self.looks_back => self.days.last.succ_opt().map(|first| (first, today)),
            [.., "since"] => Some((self.days.first, today)),
            _ => None,
        };
        match days {
            Some((first, last)) => Self { days: Days { first, last }, calendar: None, ..self },
            None => self,
        }
    }

    fn single(question: &str, today: NaiveDate, looks_back: bool) -> Option<Self> {
        let folded = text::fold(question);
        let words: Vec<&str> = folded.split(' ').collect();
        let counted = (0..words.len()).find_map(|at| {
            let (days, length) = relative::read(&words[at..], today, looks_back)?;
            let words = words[at..at + length].iter().map(|word| (*word).to_owned()).collect();
            let is_over = days.first < today && days.last <= today;
            Some(Self {
                days,
                looks_back: is_over || (looks_back && days.first <= today),
                words,
                calendar: None,
            })
        });
        // Beside "last week", a number such as 2000 is no year.
        let calendar =
            CalendarDate::named_in(question).filter(|date| date.month.is_some() || counted.is_none());
        let Some(mut date) = calendar else { return counted };
        // As in "March last year".
        let year = counted.filter(|it| Some(it.days) == Days::year(it.days.first.year()));
        date.year = date.year.or(year.as_ref().map(|year| year.days.first.year()));
        let this_year = Days::of(date, today.year())?;
        let is_last_years = looks_back && this_year.first > today;
        let is_next_years = !looks_back && this_year.last < today;
        let days = Days::of(date, today.year() - i32::from(is_last_years) + i32::from(is_next_years))?;
        let is_own = |at: &usize| {
            let is_date = |at: usize| words.get(at).is_some_and(|word| calendar::is_part_of_a_date(word));
            is_date(*at) || (["last", "this", "next"].contains(&words[*at]) && is_date(at + 1))
        };
        let own = (0..words.len()).filter(is_own).map(|at| words[at].to_owned());
        let words = own.chain(year.into_iter().flat_map(|year| year.words)).collect();
        Some(Self { days, looks_back: looks_back || days.last < today, words, calendar: Some(date) })
    }

    /// How well something that was said on that day fits: about 1, or 0.
    pub fn fit(&self, said: NaiveDate) -> f32 {
        match self.calendar {
            Some(date) => date.fit(said),
            None => f32::from(self.looks_back && self.days.holds(said)),
        }
    }
}

impl Mention {
    /// With no day on which it was `said`, only whole dates can be placed.
    pub fn all_in(words: &str, said: Option<NaiveDate>) -> Vec<Self> {
        let mut found = Vec::new();
        for sentence in text::sentences(words) {
            let folded = text::fold(sentence);
            let words: Vec<&str> = folded.split(' ').collect();
            let looks_back = looks_back(&words);
            if let Some(date) = CalendarDate::named_in(sentence).filter(|date| date.month.is_some()) {
                let range = said.and_then(|said| Period::range(sentence, said, looks_back));
                found.extend(range.filter(|_| words.contains(&"from")).map(|it| Self::Throughout(it.days)));
                found.extend(Self::of_date(date, &words, said, looks_back));
                continue;
            }
            let mut at = 0;
            while at < words.len() {
                let relative = said.and_then(|said| relative::read(&words[at..], said, looks_back));
                found.extend(
                    relative.map(|(days, _)| Self::Days(days)).or_else(|| Self::weekly(&words[at..])),
                );
                // In "I got tickets for the concert on Friday", the tense does not say which Friday.
                let is_unsure = looks_back && words[..at].contains(&"for");
                let ahead =
                    said.filter(|_| is_unsure).and_then(|said| relative::read(&words[at..], said, false));
                found.extend(ahead.map(|(days, _)| Self::Days(days)));
                at += relative.map_or(1, |(_, length)| length);
            }
        }
        found
    }

    fn of_date(
        date: CalendarDate,
        words: &[&str],
        said: Option<NaiveDate>,
        looks_back: bool,
    ) -> Option<Self> {
        let comes_each_year = words.iter().any(|word| ["birthday", "born", "anniversary"].contains(word));
        if let Some((month, day)) = date.month.zip(date.day).filter(|_| comes_each_year) {
            return Some(Self::Yearly { month, day });
        }
        let Some(said) = said.filter(|_| date.year.is_none()) else {
            return Days::of(date, date.year?).map(Self::Days);
        };
        let that_year = Days::of(date, said.year())?;
        let is_last_years = looks_back && that_year.first > said;
        let is_next_years = !looks_back && (said - that_year.last).num_days() > TOLD_LATE_DAYS;
        Days::of(date, said.year() - i32::from(is_last_years) + i32::from(is_next_years)).map(Self::Days)
    }

    fn weekly(words: &[&str]) -> Option<Self> {
        let name = match *words {
            ["every" | "each", name, ..] => name,
            _ => words.first()?.strip_suffix('s')?,
        };
        relative::weekday(name).map(Self::Weekly)
    }

    pub fn falls_in(self, asked: Days) -> bool {
        // A year has every date, so no more of a longer time need be looked at.
        let mut days = asked.first.iter_days().take_while(|day| *day <= asked.last).take(366);
        match self {
            Self::Days(own) => {
                own.first <= asked.last
                    && asked.first <= own.last
                    && own.span() <= asked.span().max(SHORT_SPAN_DAYS)
            }
            Self::Throughout(own) => own.first <= asked.last && asked.first <= own.last,
            Self::Yearly { month, day } => days.any(|date| (date.month(), date.day()) == (month, day)),
            Self::Weekly(weekday) => days.any(|date| date.weekday() == weekday),
        }
    }
}

/// Whether the English words are in the past tense. What is "planned" or "booked" is still to come.
pub fn looks_back(words: &[&str]) -> bool {
    let is_past = |(at, word): (usize, &&str)| {
        let is_ahead = ["planned", "booked", "scheduled", "need", "expected", "invited", "excited"]
            .contains(word)
            || words[..at]
                .last()
                .is_some_and(|verb| ["am", "m", "is", "are", "be", "get", "getting"].contains(verb));
        PAST.split(' ').any(|past| past == *word) || (word.len() > 4 && word.ends_with("ed") && !is_ahead)
    };
    words.iter().enumerate().any(is_past)
        && !words.iter().any(|word| ["will", "ll", "next", "tomorrow"].contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Wednesday.
    fn today() -> NaiveDate {
        "2025-06-11".parse().unwrap()
    }

    #[track_caller]
    fn check(question: &str, expected: &str) {
        let days = Period::named_in(question, today())
            .map(|period| format!("{} {}", period.days.first, period.days.last));
        assert_eq!(days.unwrap_or_default().replace("2025-", ""), expected);
    }

    #[track_caller]
    fn check_mention(said_today: &str, day: &str, expected: bool) {
        let mentions = Mention::all_in(said_today, Some(today()));
        assert_eq!(
            mentions.iter().any(|mention| mention.falls_in(Days::one(day.parse().unwrap()))),
            expected
        );
    }

    #[test]
    fn a_question_counts_from_today() {
        check("What did I say yesterday?", "06-10 06-10");
        check("And the day before yesterday?", "06-09 06-09");
        check("What did we talk about last week?", "06-02 06-08");
        check("Worüber haben wir letzte Woche gesprochen?", "06-02 06-08");
        check("What happened in the last 3 days?", "06-08 06-11");
        check("What did I do last weekend?", "06-07 06-08");
        check("Any plans this weekend?", "06-14 06-15");
        check("Who called two months ago?", "04-01 04-30");
        check("What did I cook on Friday?", "06-06 06-06");
        check("What's on on Friday?", "06-13 06-13");
        check("Where was I in September?", "2024-09-01 2024-09-30");
        check("What is planned in September?", "09-01 09-30");
        check("What was my last car?", "");
        check("What did we discuss between March and May?", "03-01 05-31");
        check("What happened from November to February 2024?", "2023-11-01 2024-02-29");
        check("What did I say after April?", "05-01 06-11");
        check("What did I say before last week?", &format!("{} 06-01", NaiveDate::MIN));
        check("Where was I in March last year?", "2024-03-01 2024-03-31");
        check("What did I spend 2000 on last week?", "06-02 06-08");
    }

    #[test]
    fn a_text_counts_from_the_day_on_which_it_was_said() {
        check_mention("I have the dentist tomorrow.", "2025-06-12", true);
        check_mention("I have the dentist tomorrow.", "2025-06-11", false);
        check_mention("Flies to Oslo on 3 January", "2026-01-03", true);
        check_mention("Flew home and landed on 3 December", "2024-12-03", true);
        check_mention("Birthday is 3 March", "2031-03-03", true);
        check_mention("Swims on Mondays", "2025-06-16", true);
        check_mention("I'm getting married on 3 September", "2025-09-03", true);
        check_mention("I got tickets for the concert on Friday", "2025-06-13", true);
        check_mention("The report is due Friday", "2025-06-13", true);
        check_mention("I am in Rome from 1 July to 10 July", "2025-07-05", true);
        check_mention("Moves house next year", "2026-05-05", false);
    }
}
