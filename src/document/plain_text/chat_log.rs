//! A chat with a date, a time and a speaker before each message, as WhatsApp exports it on any phone.

use std::collections::HashSet;
use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use regex::Regex;

use super::{Label, Turns, is_direction_mark};
use crate::base::dates::{DateOrder, is_too_far_ahead};
use crate::base::text;
use crate::document::turn::{Message, Role};

const DATE: &str = r"(?<date>\d{1,4}[./-]\s?\d{1,2}[./-]\s?\d{1,4})(?:\s?г)?\.?";
const TIME: &str = r"(?<before>[\p{L}\p{M}.]+\s?)?(?<hour>\d{1,2})(?:[:.]|\sh\s)(?<minute>\d\d)(?:[:.](?<second>\d\d))?(?<after>(?:\s?[\p{L}\p{M}.]+){0,2})";
/// What phones write for the second half of the day, without dots and spaces.
const AFTERNOON: &str =
    "pm nachm nachmittags abends mittags ip em ös ch datarde danoite 下午 晚上 傍晚 中午 午後 오후 م μμ";
const MORNING: &str =
    "am vorm vormittags morgens nachts ap fm öö sa damanhã damadrugada 上午 凌晨 清晨 早上 午前 오전 ص πμ";
/// A title may stand above the first message.
const OPENING_LINES: usize = 4;
const MANY_MESSAGES: usize = 8;

static HEADERS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let (marks, joint) = (r"[\s\p{Cf}]*", r"\p{Cf}*[,،]?[\s\p{Cf}]+(?:(?:à|às|um|at|kl\.?|klo)\s)?");
    [
        format!(r"^{marks}\[{marks}{DATE}{joint}{TIME}{marks}\]\s*(?:[-:]\s)?"),
        format!(r"^{marks}{DATE}{joint}{TIME}{marks}(?:\s[-–]|:)\s"),
        format!(r"^{marks}{TIME}{joint}{DATE}\s[-–]\s"),
        format!(r"^{marks}\[{TIME}{joint}{DATE}\]\s*"),
    ]
    .map(|source| text::pattern(&source))
});
/// What stands for a picture, a call or a deleted message, or is added to a message's words.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^(?:<(?:\p{L}+(?: \p{L}+){1,5}|[^\x00-\x7f]+|\p{L}+: \S+\.\w+)>|null|(?:this message was|you) deleted(?: this message)?\.?|missed (?:voice|video) call|[a-z]{3}-\d{8}-WA\d+\.\w+ \([\w ]+\))$|\s*\x{200e}(?:<[^<>]*>|\w+ omitted)$|\s*<this message was edited>$",
    )
});

/// A line that starts a message.
struct Header<'a> {
    date: &'a str,
    time: Option<NaiveTime>,
    /// `None` for the program's own notices.
    speaker: Option<Label>,
    words: &'a str,
}

impl<'a> Header<'a> {
    fn of(line: &'a str) -> Option<Self> {
        // Most lines are ruled out more cheaply than by the patterns.
        line.trim_start_matches(|c: char| c.is_whitespace() || is_direction_mark(c))
            .strip_prefix(|c: char| c == '[' || c.is_numeric())?;
        let found = HEADERS.iter().find_map(|header| header.captures(line))?;
        let part = |name: &str| found.name(name).map_or("", |part| part.as_str());
        let number = |name: &str| part(name).parse::<u32>().unwrap_or_default();
        let half = format!("{}{}", part("before"), part("after")).to_lowercase();
        let half = half.replace(|c: char| c == '.' || c.is_whitespace(), "");
        let hour = match number("hour") {
            hour if AFTERNOON.split(' ').any(|word| word == half) => hour % 12 + 12,
            12 if MORNING.split(' ').any(|word| word == half) => 0,
            hour => hour,
        };
        let rest = &line[found[0].len()..];
        // As in `Tom changed the subject to "Re: Ghent"`.
        let is_name = |label: &Label| {
            label
                .name
                .as_ref()
                .is_none_or(|name| name.matches(['"', '“', '”', '„', '«', '»']).count() % 2 == 0)
        };
        // An iPhone marks its notices, and gives them under a name.
        let spoken = Label::before_colon(rest)
            .filter(|(label, words)| is_name(label) && !words.starts_with('\u{200e}'));
        let (speaker, words) = spoken.map_or((None, rest), |(label, words)| (Some(label), words));
        let time = NaiveTime::from_hms_opt(hour, number("minute"), number("second"));
        Some(Self { date: part("date"), time, speaker, words })
    }

    fn label(&self) -> &Label {
        // Any other line with no speaker may be a notice too, or a diary's.
        let is_notice = ["\u{200e}", "end-to-end", "WhatsApp"].iter().any(|sign| self.words.contains(sign));
        let nobody = if is_notice {
            &Label { role: Role::System, name: None }
        } else {
            &Label { role: Role::Other, name: None }
        };
        self.speaker.as_ref().unwrap_or(nobody)
    }
}

/// A diary has dates and times too, but no speakers.
pub(super) fn is_log(lines: &[&str]) -> bool {
    let mut opening = lines.iter().filter(|line| !line.trim().is_empty()).take(OPENING_LINES);
    if !opening
        .by_ref()
        .take_while(|line| !super::is_chat_label(line) || Header::of(line).is_some())
        .any(|line| Header::of(line).is_some())
    {
        return false;
    }
    let headers: Vec<Header> = lines.iter().filter_map(|line| Header::of(line)).collect();
    let is_spoken = |it: &&Header| {
        it.speaker.as_ref().is_some_and(|it| !it.is_prose()) || it.label().role == Role::System
    };
    let named = headers.iter().filter(is_spoken).count();
    // A large group's log is mostly notices.
    2 * named >= headers.len() || (named >= MANY_MESSAGES && 5 * named >= headers.len())
}

fn without_placeholder(words: &str) -> String {
    PLACEHOLDER.replace(words.trim_start_matches(is_direction_mark).trim_end(), "").into_owned()
}

pub(super) fn read(lines: &[&str], turns: &mut Turns) {
    for (at, line) in lines.iter().enumerate() {
        match Header::of(line) {
            Some(header) => {
                turns.start(header.label());
                turns.push(at, &without_placeholder(header.words));
            }
            None => turns.push(at, line),
        }
    }
}

/// The log's messages, each with its time. With no `order`, that of day and month is settled from all of its dates.
pub fn messages(source: &str, order: Option<DateOrder>, today: NaiveDate) -> Result<Vec<Message>, String> {
    let mut lines: Vec<(&str, Option<Header>)> =
        source.lines().map(|line| (line, Header::of(line))).collect();
    let mut dates: Vec<(usize, &str)> =
        (1..).zip(&lines).filter_map(|(number, (_, header))| Some((number, header.as_ref()?.date))).collect();
    dates.dedup_by_key(|(_, date)| *date);
    let order = settle(&dates, order, today)?;
    unmark_pasted(&mut lines, order);
    let mut messages = vec![Message::new(Role::Other, "")];
    for (line, header) in lines {
        let Some(header) = header else {
            messages.last_mut().into_iter().for_each(|message| message.content.extend(["\n", line]));
            continue;
        };
        let day = order.read(header.date).unwrap_or(today);
        let timestamp = Some(header.time.map_or(day.to_string(), |time| format!("{day} {time}")));
        let Label { role, name } = header.label();
        let said = Message::new(*role, without_placeholder(header.words));
        messages.push(Message { name: name.clone(), timestamp, ..said });
    }
    for message in &mut messages {
        message.content = message.content.trim().to_owned();
    }
    messages.retain(|message| !message.content.is_empty());
    Ok(messages)
}

/// Lines that were pasted from another chat have headers too. They go back in time, and their speakers say nothing else.
fn unmark_pasted(lines: &mut [(&str, Option<Header>)], order: DateOrder) {
    let (mut latest, mut members, mut early, mut pasted) = (None, HashSet::new(), Vec::new(), Vec::new());
    for (at, header) in lines.iter().enumerate().filter_map(|(at, (_, header))| Some((at, header.as_ref()?)))
    {
        let Some((day, name)) =
            order.read(header.date).zip(header.speaker.as_ref().and_then(|it| it.name.clone()))
        else {
            continue;
        };
        let time = day.and_time(header.time.unwrap_or_default());
        // Clocks are put back, and messages arrive late.
        if latest > Some(time + TimeDelta::hours(1)) {
            early.push((at, name));
        } else {
            // After a paste, the chat goes on where it was.
            pasted.append(&mut early);
            members.insert(name);
            latest = Some(time);
        }
    }
    pasted.into_iter().filter(|(_, name)| !members.contains(name)).for_each(|(at, _)| lines[at].1 = None);
}

/// The one order in which all of the dates exist, none is still to come, and they follow each other.
fn settle(dates: &[(usize, &str)], given: Option<DateOrder>, today: NaiveDate) -> Result<DateOrder, String> {
    let days = |order: DateOrder| dates.iter().map(|(_, date)| order.read(date)).collect::<Option<Vec<_>>>();
    let usual = [DateOrder::Dmy, DateOrder::Mdy];
    let tried = given.as_ref().map_or(&usual[..], std::slice::from_ref);
    let mut readings: Vec<_> = tried.iter().filter_map(|order| Some((*order, days(*order)?))).collect();
    type Sign<'a> = &'a dyn Fn(&(DateOrder, Vec<NaiveDate>)) -> bool;
    let signs: [Sign; 3] = [
        // No country writes the month first with dots.
        &|(order, _)| *order == DateOrder::Dmy && dates.iter().all(|(_, date)| date.contains('.')),
        &|(_, days)| days.iter().all(|day| !is_too_far_ahead(*day, today)),
        &|(_, days)| days.is_sorted(),
    ];
    for sign in signs {
        if readings.iter().any(sign) {
            readings.retain(sign);
        }
    }
    match readings.as_slice() {
        [] => {
            let unread =
                tried.iter().filter_map(|order| dates.iter().find(|(_, date)| order.read(date).is_none()));
            let (line, date) = unread.max().copied().unwrap_or_default();
            Err(format!("line {line} has {date:?}, which is no date in the order of the others"))
        }
        [(_, first), (_, second)] if first != second => {
            let at = first.iter().zip(second).position(|(a, b)| a != b).unwrap_or_default();
            let (line, date) = dates[at];
            Err(format!(
                "{date:?} on line {line} could be {} or {}, and no other date settles it",
                first[at], second[at]
            ))
        }
        [(order, _), ..] => Ok(*order),
    }
}
