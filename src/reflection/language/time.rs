//! Whether a claim has outlived itself: a state that may have changed since, or a plan whose day has passed.

use chrono::{Datelike, Days, Months, NaiveDate};

use super::claim::{Claim, Tense, USER};
use super::lexicon::is;
use super::tokens::{Form, Kind, MONTHS, Token};

const FRESH_FOR_DAYS: i64 = 365;
/// The month in which each season ends in the north, which is the later end for all but a southern summer.
const SEASONS: [(&str, u32); 5] = [("spring", 5), ("summer", 8), ("autumn", 11), ("fall", 11), ("winter", 2)];

/// Why it is stale, if it is. `said` is when it was last said.
pub fn staleness(claim: &Claim, said: Option<NaiveDate>, today: NaiveDate) -> Option<String> {
    if claim.tense == Tense::Past || !claim.is_assertion {
        return None;
    }
    let is_recurring = claim.has("recurring")
        || claim.tokens.iter().any(|token| token.kind == Kind::Weekday && token.form == Form::S);
    let day = last_day(&claim.tokens, said).filter(|_| !is_recurring);
    if let Some(day) = day.filter(|day| looks_ahead(claim, *day, said)) {
        return (day < today).then(|| format!("it speaks of a time that ended on {day}"));
    }
    let as_of = claim.tokens.windows(2).any(|pair| pair[0].written == "as" && pair[1].written == "of");
    let said = day.filter(|_| as_of).or(said)?;
    let age = (today - said).num_days();
    (age > FRESH_FOR_DAYS && is_changeable(claim))
        .then(|| format!("it can change, and was last said {age} days ago"))
}

fn looks_ahead(claim: &Claim, day: NaiveDate, said: Option<NaiveDate>) -> bool {
    let is_origin =
        claim.tokens.iter().any(|token| token.is_one_of(&["since", "last", "ago", "born", "birth"]));
    let was_ahead =
        said.is_some_and(|said| day >= said) && (claim.is_particular || claim.is_about_a_person());
    !is_origin && (was_ahead || claim.has("plans") || claim.tense == Tense::Future)
}

fn is_changeable(claim: &Claim) -> bool {
    let is_kin = |words: &[super::claim::Word]| words.iter().any(|word| word.is("kin"));
    let has_number = claim.object.iter().any(|word| word.kind == Kind::Number);
    let is_origin = claim.verb == "be" && claim.object.first().is_some_and(|word| word.role == "from")
        || claim.verb == "come";
    let is_family = (claim.verb == "have" && is_kin(&claim.object))
        || (claim.verb == "be"
            && is_kin(&claim.subject)
            && claim.object.iter().all(|word| word.kind == Kind::Name));
    let is_age = claim.verb == "be" && claim.is_about_a_person() && has_number && claim.object.len() == 1;
    let is_flagged = claim.has("changeable") || claim.tense == Tense::Ongoing;
    let is_on = claim.verb == "be" && claim.object.first().is_some_and(|word| word.role == "on");
    let has_version = claim.object.windows(2).any(|pair| {
        pair[0].kind == Kind::Name && pair[1].kind == Kind::Number && pair[0].role == pair[1].role
    });
    let is_flagged = is_flagged
        || (is_on && (has_version || claim.object.iter().all(|word| word.kind == Kind::Plain)))
        || claim.tokens.iter().any(|token| token.is_one_of(&["his", "her"]));
    let is_timeless = (claim.has("timeless") && !is("changeable", &claim.verb))
        || (claim.verb == "have" && claim.object.iter().any(|word| word.is("timeless")));
    if claim.verb.is_empty() || (!is_age && (is_origin || is_family || is_timeless)) {
        return false;
    }
    let is_users = claim.subject.first().is_some_and(|first| first.sense == USER);
    let is_taste = claim.verb == "like" || claim.mentions("favourite") || claim.mentions("afraid");
    let is_private = is_users
        || (claim.is_about_a_person()
            && (claim.verb != "be"
                || is_age
                || claim.object.iter().any(|word| word.is_occupation() || word.is("exclusive"))));
    let is_general = !claim.is_particular
        && !claim.is_about_a_person()
        && claim.subject.iter().all(|word| word.kind != Kind::Name)
        && !claim.has("changes");
    !is_taste
        && (is_private
            || (is_flagged && !is_general)
            || (claim.is_particular
                && claim.words().all(|word| word.kind != Kind::Name)
                && (has_number || claim.verb != "be")))
}

/// The last day of the latest time that the words name. A date with no year is the next such after `said`.
fn last_day(tokens: &[Token], said: Option<NaiveDate>) -> Option<NaiveDate> {
    let number = |at: usize| {
        tokens
            .get(at)
            .filter(|token| token.kind == Kind::Number)
            .and_then(|token| token.lemma.parse::<u32>().ok())
    };
    let year_near = |at: usize| (at + 1..at + 4).filter_map(number).find(|year| (1900..2200).contains(year));
    let days = tokens.iter().enumerate().filter_map(|(at, token)| {
        let before = at.checked_sub(1).map_or("", |before| tokens[before].written.as_str());
        let after_days = |days: u64| said?.checked_add_days(Days::new(days));
        let season = SEASONS
            .iter()
            .find(|(name, _)| *name == token.written)
            .filter(|_| ["this", "next", "the", "in"].contains(&before));
        let quarter = token
            .written
            .strip_prefix('q')
            .and_then(|number| number.parse::<u32>().ok())
            .filter(|number| (1..=4).contains(number));
        let month = MONTHS
            .iter()
            .position(|month| token.kind == Kind::Month && *month == token.lemma)
            .map(|month| month as u32 + 1);
        if let Some(month) = month.or(season.map(|(_, month)| *month)).or(quarter.map(|number| number * 3)) {
            let near = [at + 1, at.wrapping_sub(1), at.wrapping_sub(2)].into_iter().filter_map(number);
            let day = near.into_iter().find(|day| (1..=31).contains(day) && token.kind == Kind::Month);
            let in_year = |year: i32| {
                day.and_then(|day| NaiveDate::from_ymd_opt(year, month, day))
                    .or_else(|| end_of_month(year, month))
            };
            return match year_near(at) {
                Some(year) => in_year(year as i32),
                None => {
                    said.and_then(|said| (said.year()..).take(2).filter_map(in_year).find(|day| *day >= said))
                }
            };
        }
        let span = ["day", "week", "fortnight", "month", "year"]
            .iter()
            .position(|unit| *unit == token.lemma)
            .map(|unit| [1, 7, 14, 31, 366][unit]);
        match (token.kind, token.written.as_str(), span) {
            (Kind::Number, written, _) if written.len() == 10 => written.parse().ok(),
            (Kind::Number, ..)
                if ["in", "until", "till", "by", "through", "of", "for", "before"].contains(&before) =>
            {
                end_of_month(number(at).filter(|year| (1900..2200).contains(year))? as i32, 12)
            }
            (Kind::Weekday, ..) => after_days(if before == "next" { 13 } else { 7 }),
            (_, "today" | "tonight", _) => said,
            (_, "tomorrow", _) => after_days(1),
            (_, "weekend", _) if ["this", "next"].contains(&before) => {
                after_days(if before == "next" { 13 } else { 7 })
            }
            (_, "year", _) if ["this", "next"].contains(&before) => {
                end_of_month(said?.year() + i32::from(before == "next"), 12)
            }
            (.., Some(span)) if ["this", "next"].contains(&before) => {
                after_days(if before == "next" { 2 * span } else { span })
            }
            (.., Some(span)) if at >= 2 && tokens[at - 2].is_one_of(&["in", "next"]) => {
                after_days(span * u64::from(number(at - 1).unwrap_or(1)))
            }
            _ => None,
        }
    });
    days.max()
}

fn end_of_month(year: i32, month: u32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year, month, 1)?.checked_add_months(Months::new(1))?.pred_opt()
}
