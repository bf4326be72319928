//! Tells whether a fact gives another number than the words that it rests on.

use std::sync::LazyLock;

use regex::Regex;

use super::clauses::is_among;
use crate::base::text;

const UNITS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
pub const MONTHS: &str = "january february march april may june july august september october november december \
    jan feb mar apr jun jul aug sep sept oct nov dec";
/// With one of these, a year or a day in the fact may have been worked out.
const RELATIVE_TIMES: &str = "last next ago this yesterday today tomorrow tonight before after later earlier";
const IMPERIAL: &str = "mile miles lb lbs pound pounds stone foot feet ft inch inches fahrenheit gallons";
/// Between one unit and the next: days and weeks, months and years, minutes and hours, and so on.
const FACTORS: [f64; 8] = [7.0, 12.0, 24.0, 52.0, 60.0, 100.0, 1000.0, 1_000_000.0];
/// 3 pm is 15:00.
const HALF_A_DAY: f64 = 12.0;

/// Digits after a letter, as in A4, are part of a name.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?\b|[0-9]+(?:[.,][0-9]+)*|\p{L}[\p{L}0-9]*")
});
static GROUPED: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^[0-9]{1,3}(?:[.,][0-9]{3})+$"));

/// Only numbers of one kind can disagree, so that "for six years" bears out "since 2019".
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Year,
    DayOfMonth,
    Amount,
}

#[derive(Clone, Copy, Debug)]
struct Number {
    value: f64,
    kind: Kind,
}

/// Whether the fact has a number that does not follow from `said`, in the place of one that `said` has.
///
/// `earlier` is what the words may lean on, as "it went up by 100" does.
pub fn differ(fact: &str, said: &str, earlier: &str) -> bool {
    let (claimed, stated, earlier) = (numbers(fact), numbers(said), numbers(earlier));
    let folded = text::fold(said);
    let has_any =
        |words: &str, list: &str| words.split(|c: char| !c.is_alphabetic()).any(|word| is_among(list, word));
    let is_converted = has_any(&folded, IMPERIAL) != has_any(&text::fold(fact), IMPERIAL);
    if is_converted || has_any(&folded, "half quarter dozen couple twice") {
        return false;
    }
    let is_relative = folded.split(' ').any(|word| is_among(RELATIVE_TIMES, word));
    let one_more =
        f64::from(["and a", "and an", "another"].iter().any(|it| text::find_phrase(&folded, it).is_some()));
    let total = stated.iter().map(|number| number.value).sum::<f64>() + one_more;
    let follows = |number: &Number| {
        let is_a_step =
            |base: &Number| stated.iter().any(|step| is_equal((number.value - base.value).abs(), step.value));
        stated.iter().any(|other| number.is_like(other))
            || is_equal(number.value, total)
            || stated.iter().any(|other| is_equal(number.value, other.value + one_more))
            || earlier.iter().any(is_a_step)
            || (is_relative && number.kind != Kind::Amount)
    };
    let is_left_out = |number: &&Number| claimed.iter().all(|other| !number.is_like(other));
    claimed
        .iter()
        .any(|number| !follows(number) && stated.iter().filter(is_left_out).any(|it| it.kind == number.kind))
}

impl Number {
    fn is_like(&self, other: &Self) -> bool {
        let (less, more) = (self.value.min(other.value), self.value.max(other.value));
        is_equal(less, more)
            || (less <= HALF_A_DAY && is_equal(less + HALF_A_DAY, more))
            || FACTORS.iter().any(|factor| is_equal(less * factor, more))
    }
}

fn is_equal(a: f64, b: f64) -> bool {
    (a - b).abs() < 1e-6
}

fn numbers(written: &str) -> Vec<Number> {
    let lower = written.to_lowercase();
    let tokens: Vec<&str> = TOKEN.find_iter(&lower).map(|token| token.as_str()).collect();
    let tokens: Vec<&str> =
        tokens.into_iter().filter(|token| !is_among("st nd rd th of the", token)).collect();
    let place =
        |list: &str, word: &str| list.split_whitespace().position(|it| it == word).map(|at| at as f64);
    let mut found: Vec<Number> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let before = at.checked_sub(1).map_or("", |before| tokens[before]);
        let value = match (place(UNITS, token), place(TENS, token)) {
            _ if token.contains('-') => {
                let parts = token.split('-').map(str::parse::<f64>).zip([
                    Some(Kind::Year),
                    None,
                    Some(Kind::DayOfMonth),
                ]);
                found.extend(
                    parts.filter_map(|(value, kind)| Some(Number { value: value.ok()?, kind: kind? })),
                );
                continue;
            }
            (Some(unit), _) if is_among(TENS, before) => unit + found.pop().map_or(0.0, |tens| tens.value),
            // It is a pronoun as often as a number.
            _ if *token == "one" => continue,
            (Some(unit), _) => unit,
            (_, Some(tens)) => 10.0 * (tens + 2.0),
            _ if !token.starts_with(|c: char| c.is_ascii_digit()) => continue,
            _ if GROUPED.is_match(token) => token.replace(['.', ','], "").parse().unwrap_or_default(),
            _ => token.replace(',', ".").parse().unwrap_or_default(),
        };
        let is_by_a_month =
            is_among(MONTHS, before) || tokens.get(at + 1).is_some_and(|it| is_among(MONTHS, it));
        let kind = match value {
            1900.0..=2100.0 if token.len() == 4 => Kind::Year,
            1.0..=31.0 if is_by_a_month => Kind::DayOfMonth,
            _ => Kind::Amount,
        };
        // The minutes of 15:00 say nothing.
        found.extend((*token != "00").then_some(Number { value, kind }));
    }
    found
}
