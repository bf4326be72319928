//! Whether a claim has outlived itself: a state that may have changed since, or a plan whose day has passed.

use chrono::{Datelike, Days, Months, NaiveDate};

use super::claim::{Claim, Tense, USER};
use super::lexicon::is;
use super::tokens::{Form, Kind, MONTH_LIKE_NAMES, MONTHS, Token};

const FRESH_FOR_DAYS: i64 = 365;
/// The month in which each season ends in the north, which is the later end for all but a southern summer.
const SEASONS: [(&str, u32); 5] = [("spring", 5), ("summer", 8), ("autumn", 11), ("fall", 11), ("winter", 2)];

/// How the reason starts for a plan whose day has passed.
pub const PASSED: &str = "it speaks of a time that ended on";

pub struct Stale {
    pub reason: String,
    /// False where the date may be that of a habit, or of a state that goes on.
    pub is_sure: bool,
}

/// Why it is stale, if it is. `said` is when it was last said.
pub fn staleness(claim: &Claim, said: Option<NaiveDate>, today: NaiveDate) -> Option<Stale> {
    if claim.tense == Tense::Past || !claim.is_assertion {
        return None;
    }
    let is_recurring = claim.has("recurring")
        || claim.tokens.iter().any(|token| token.kind == Kind::Weekday && token.form == Form::S);
    let mut times = times(claim, said);
    times.retain(|_| !is_recurring);
    let last = times.iter().filter(|time| !time.is_start).max_by_key(|time| time.day);
    if let Some(last) = last.filter(|last| looks_ahead(claim, last.day, said)) {
        let stale = || Stale { reason: format!("{PASSED} {}", last.day), is_sure: ends_on(claim, last) };
        return (last.day < today).then(stale);
    }
    let start = times.iter().filter(|time| time.is_start).map(|time| time.day).max();
    let as_of = claim.tokens.windows(2).any(|pair| pair[0].written == "as" && pair[1].written == "of");
    // What starts later ages from then.
    let is_set_to_start = times.iter().any(|time| time.is_start && time.is_exact);
    let said = match start {
        Some(start) if as_of => start,
        Some(start) if is_set_to_start => said?.max(start),
        _ => said?,
    };
    let age = (today - said).num_days();
    let stale =
        || Stale { reason: format!("it can change, and was last said {age} days ago"), is_sure: true };
    (age > FRESH_FOR_DAYS && is_changeable(claim)).then(stale)
}

/// Whether the claim plainly holds only up to that time.
fn ends_on(claim: &Claim, time: &Time) -> bool {
    let has_limit = claim.tokens.iter().any(|token| token.is_one_of(&["until", "till", "through"]));
    let is_lasting = claim.tense != Tense::Ongoing
        && ["live", "work", "like", "prefer", "drive", "use", "read", "watch", "lead", "manage", "study"]
            .contains(&claim.verb.as_str());
    // `Term starts in September` can be said of every year, and `will start in September` cannot.
    let is_once = time.is_exact || claim.tense != Tense::Present || claim.has("plans");
    (has_limit && time.is_exact) || (is_once && !is_lasting)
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

/// A time that a claim names.
struct Time {
    /// Its last day.
    day: NaiveDate,
    /// The claim holds from then on.
    is_start: bool,
    /// It has a year, or counts from the day on which it was said, so it does not come round again.
    is_exact: bool,
}

fn times(claim: &Claim, said: Option<NaiveDate>) -> Vec<Time> {
    let tokens = &claim.tokens;
    let times = (0..tokens.len()).filter(|at| !may_be_a_name(claim, *at)).filter_map(|at| {
        let day = last_day(tokens, at, said)?;
        let is_relative = tokens[at].is_one_of(&["today", "tonight", "tomorrow"])
            || tokens[..at].last().is_some_and(|before| before.is_one_of(&["this", "next"]))
            || ["day", "week", "fortnight", "month", "year"].contains(&tokens[at].lemma.as_str());
        let year = day.year().to_string();
        let has_year = tokens[at..].iter().take(4).any(|token| token.written.starts_with(&year));
        Some(Time { day, is_start: is_start(tokens, at), is_exact: is_relative || has_year })
    });
    times.collect()
}

/// `The Sunday Times` names no time. Nor does `reports to April`, with no number beside it and no deadline.
fn may_be_a_name(claim: &Claim, at: usize) -> bool {
    let token = &claim.tokens[at];
    let (before, after) = (claim.tokens[..at].last(), claim.tokens.get(at + 1));
    let starts_a_name = matches!(token.kind, Kind::Month | Kind::Weekday)
        && after.is_some_and(|after| after.kind == Kind::Name);
    if token.kind == Kind::Name || starts_a_name {
        return true;
    }
    let has_number = [before, after].into_iter().flatten().any(|token| token.kind == Kind::Number);
    let fits_a_person = before.is_some_and(|before| {
        before.lemma == "be" || before.is_one_of(&["to", "for", "by", "on", "of", "than", ":"])
    });
    let is_due = claim.mentions("deadline") || claim.mentions("schedule");
    MONTH_LIKE_NAMES.contains(&token.written.as_str()) && fits_a_person && !has_number && !is_due
}

/// Whether the date that holds this token follows a word such as `from`.
fn is_start(tokens: &[Token], at: usize) -> bool {
    let is_part_of_date = |token: &&Token| {
        matches!(token.kind, Kind::Number | Kind::Month | Kind::Weekday)
            || token.is_one_of(&[
                "the", "of", "on", "in", "this", "next", "early", "late", "mid", "end", "date", ":", ",",
            ])
    };
    let mut before = tokens[..at].iter().rev().skip_while(is_part_of_date);
    let goes_on = tokens[at..].iter().any(|token| token.is_one_of(&["onward", "onwards"]));
    goes_on
        || before.next().is_some_and(|word| match word.written.as_str() {
            "from" | "since" | "after" | "as" | "effective" => true,
            // `Is starting on Monday` is a plan, and over once it is carried out.
            "starting" | "beginning" | "start" | "started" => {
                before.next().is_some_and(|verb| verb.lemma != "be" && !verb.is_one_of(&["will", "to"]))
            }
            _ => false,
        })
}

/// The last day of the time that this token names. A date with no year is the next such after `said`.
fn last_day(tokens: &[Token], at: usize, said: Option<NaiveDate>) -> Option<NaiveDate> {
    let number = |at: usize| {
        tokens
            .get(at)
            .filter(|token| token.kind == Kind::Number)
            .and_then(|token| token.lemma.parse::<u32>().ok())
    };
    let year_near = |at: usize| (at + 1..at + 4).filter_map(number).find(|year| (1900..2200).contains(year));
    let token = &tokens[at];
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
}

fn end_of_month(year: i32, month: u32) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(year, month, 1)?.checked_add_months(Months::new(1))?.pred_opt()
}
