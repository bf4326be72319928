//! Days that a text names by counting from the day on which it is said, as in "yesterday" or "last week".

use chrono::{Datelike, Months, NaiveDate, TimeDelta, Weekday};

use super::Days;

/// Folded phrases of English, Spanish, French, German, Italian, Portuguese and Dutch. A longer one comes before its end.
const PHRASES: [(&str, Unit, i64); 11] = [
    ("day before yesterday|anteayer|avant hier|vorgestern|anteontem|eergisteren", Unit::Day, -2),
    ("day after tomorrow|pasado manana|apres demain|ubermorgen|dopodomani|overmorgen", Unit::Day, 2),
    ("yesterday|last night|ayer|anoche|hier soir|gestern|ieri|ontem|gisteren", Unit::Day, -1),
    (
        "today|tonight|this morning|this afternoon|this evening|hoy|aujourd hui|heute|oggi|hoje|vandaag",
        Unit::Day,
        0,
    ),
    ("tomorrow|demain|domani|amanha", Unit::Day, 1),
    (
        "semana pasada|semaine derniere|letzte woche|letzter woche|settimana scorsa|semana passada|vorige week",
        Unit::Week,
        -1,
    ),
    ("esta semana|cette semaine|diese woche|questa settimana|deze week", Unit::Week, 0),
    ("proxima semana|semaine prochaine|nachste woche|prossima settimana|volgende week", Unit::Week, 1),
    ("mes pasado|mois dernier|letzten monat|mese scorso|mes passado|vorige maand", Unit::Month, -1),
    ("at the weekend|over the weekend|on the weekend", Unit::Weekend, 0),
    ("ano pasado|annee derniere|letztes jahr|anno scorso|ano passado|vorig jaar", Unit::Year, -1),
];
const NUMBERS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
/// What "recently" reaches back, and "coming up" ahead.
const NEAR_DAYS: i64 = 14;
/// Counts above this are not meant as a time.
const MAX_COUNT: i64 = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Day,
    Weekend,
    Week,
    Month,
    Year,
}

/// The days that `words` start with, and how many of the words name them. `looks_back` decides a bare "Friday".
pub fn read(words: &[&str], today: NaiveDate, looks_back: bool) -> Option<(Days, usize)> {
    for (phrases, unit, step) in PHRASES {
        let is_start =
            |phrase: &&str| phrase.split(' ').enumerate().all(|(at, word)| words.get(at) == Some(&word));
        if let Some(phrase) = phrases.split('|').find(is_start) {
            let step = if unit == Unit::Weekend && looks_back { last_weekend(today) } else { step };
            return Some((whole(unit, step, today)?, phrase.split(' ').count()));
        }
    }
    let until_today = |first| Some(Days { first, last: today });
    match *words {
        ["last" | "past" | "previous", number, name, ..]
            if count(number).is_some() && unit(name).is_some() =>
        {
            until_today(moved(today, unit(name)?, -count(number)?)?).zip(Some(3))
        }
        ["next" | "coming", number, name, ..] if count(number).is_some() && unit(name).is_some() => {
            Some((Days { first: today, last: moved(today, unit(name)?, count(number)?)? }, 3))
        }
        ["the", "past" | "last", name, ..] if unit(name).is_some_and(|unit| unit != Unit::Weekend) => {
            until_today(moved(today, unit(name)?, -1)?).zip(Some(3))
        }
        [number, name, "ago", ..] => Some((whole(unit(name)?, -count(number)?, today)?, 3)),
        ["in", number, name, ..] if count(number).is_some() && !looks_back => {
            Some((whole(unit(name)?, count(number)?, today)?, 3))
        }
        ["coming", "up", ..] => Some((Days { first: today, last: moved(today, Unit::Day, NEAR_DAYS)? }, 2)),
        ["last" | "past" | "previous", "weekend", ..] => Some((whole(Unit::Weekend, -1, today)?, 2)),
        [which @ ("last" | "previous" | "this" | "next" | "coming" | "on" | "due" | "by"), name, ..] => {
            let step = match which {
                "last" | "previous" => -1,
                "next" => 1,
                _ => 0,
            };
            let days = match weekday(name) {
                Some(weekday) => Days::one(nearest(weekday, today, step, looks_back)?),
                None if ["on", "due", "by"].contains(&which) => return None,
                None if *name == *"weekend" && step == 0 && looks_back => {
                    whole(Unit::Weekend, last_weekend(today), today)?
                }
                None => whole(unit(name)?, step, today)?,
            };
            Some((days, 2))
        }
        ["recently" | "lately", ..] => until_today(moved(today, Unit::Day, -NEAR_DAYS)?).zip(Some(1)),
        ["upcoming", ..] => Some((Days { first: today, last: moved(today, Unit::Day, NEAR_DAYS)? }, 1)),
        _ => None,
    }
}

/// In full, since "sat" and "sun" are words too.
pub fn weekday(word: &str) -> Option<Weekday> {
    word.ends_with("day").then(|| word.parse().ok())?
}

fn unit(word: &str) -> Option<Unit> {
    let units = [
        ("day", Unit::Day),
        ("weekend", Unit::Weekend),
        ("week", Unit::Week),
        ("month", Unit::Month),
        ("year", Unit::Year),
    ];
    units.into_iter().find(|(name, _)| *name == word.strip_suffix('s').unwrap_or(word)).map(|(_, unit)| unit)
}

fn count(word: &str) -> Option<i64> {
    let spelled = || (1..).zip(NUMBERS).find(|(_, name)| *name == word).map(|(number, _)| number);
    match word {
        "a" => Some(1),
        "few" => Some(3),
        _ => word.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count)).or_else(spelled),
    }
}

/// In weeks from this one: the weekend that has most recently begun.
fn last_weekend(today: NaiveDate) -> i64 {
    if today.weekday().number_from_monday() > 5 { 0 } else { -1 }
}

fn moved(day: NaiveDate, unit: Unit, steps: i64) -> Option<NaiveDate> {
    let months = match unit {
        Unit::Day => return day.checked_add_signed(TimeDelta::days(steps)),
        Unit::Week | Unit::Weekend => return day.checked_add_signed(TimeDelta::weeks(steps)),
        Unit::Month => steps,
        Unit::Year => 12 * steps,
    };
    let distance = Months::new(u32::try_from(months.abs()).ok()?);
    if months < 0 { day.checked_sub_months(distance) } else { day.checked_add_months(distance) }
}

/// The whole day, week, month or year that is so many from today's. A week starts on Monday.
fn whole(unit: Unit, steps: i64, today: NaiveDate) -> Option<Days> {
    let day = moved(today, unit, steps)?;
    let week = day.week(Weekday::Mon);
    match unit {
        Unit::Day => Some(Days::one(day)),
        Unit::Week => Some(Days { first: week.checked_first_day()?, last: week.checked_last_day()? }),
        Unit::Weekend => {
            Some(Days { first: week.checked_last_day()?.pred_opt()?, last: week.checked_last_day()? })
        }
        Unit::Month => Days::month(day.year(), day.month()),
        Unit::Year => Days::year(day.year()),
    }
}

/// "Last" and "next" never mean today.
fn nearest(weekday: Weekday, today: NaiveDate, step: i64, looks_back: bool) -> Option<NaiveDate> {
    let ahead = i64::from(weekday.days_since(today.weekday()));
    let days = match step {
        ..0 => ahead - 7,
        0 if looks_back && ahead > 0 => ahead - 7,
        1.. if ahead == 0 => 7,
        _ => ahead,
    };
    moved(today, Unit::Day, days)
}
