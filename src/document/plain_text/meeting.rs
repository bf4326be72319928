//! A meeting's transcript as Teams, Otter, Meet and Zoom save it as text.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Label, MAX_DISPLAY_NAME_CHARS, OPENING_LINES, Turns, UNKNOWN_SPEAKER};
use crate::base::text;
use crate::document::turn::Role;

const NAME_PARTICLES: &str = "al bin da de del der di dos el la le ten ter van von";

static NAME_AND_TIME: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"^\s*(?:!\[[^\]]*\](?:\([^)]*\)|\[\w+\])(?:\{[^}]*\})?\s*)?(?:\*\*)?(?<name>[^\s\[].*?)(?:\*\*)?(?<gap>\s+)(?<time>\d{1,3}:\d\d(?::\d\d)?)(?:\*\*)?(?:\s+(?<words>.*))?$",
    )
});
static BRACKETED_NAME: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\s*\[(?<name>.+)\]\s+\d{1,2}:\d\d:\d\d\s*$"));
static TIME_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^\s*(?<day>\d{4}-\d\d-\d\d )?\[?\d{1,2}:\d\d:\d\d(?:\.\d+)?\]?\s+(?<rest>\S.*)$")
});
static ZOOM_CHAT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^(?:From\s+(?<name>.+?)(?:\s+to\s+[^:]+?)?|(?:Von|De|Da|Van)\s+(?<foreign>.+?)\s+(?:an|a|à|para|aan)\s+[^:]+?)\s*:\s*(?<words>.*)$",
    )
});
/// Zoom's line for a reaction or a reply, which repeats another's words.
static ZOOM_ECHO: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^\s*(?:Reacted to|Replying to|Removed an? \S+ reaction from) ["“]"#));
/// In other languages it is known by the start of an earlier message, cut short.
static CUT_QUOTE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^[^"“„«]{1,40}["“„«](.{15,30})\.\.\.\s?["”“»]"#));
static SPELLED_TIME: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"^\s*(?:(?<name>\S.*?)\s)??(?:\d+\shours?\s)?\d+\sminutes?(?:\s\d+\sseconds?)?(?<clock>[\d:]+)?\s*$",
    )
});
static TIME_THEN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^\s*\[(?<day>[\w/.,-]+ )?\d\d?:\d\d(?:\s?[AaPp][Mm])?\]\s+(?<name>\p{Lu}[^:.!?]*)$")
});
static TIME_ALONE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^[#*\s]*\d\d:\d\d:\d\d[*\s]*(?:\{#[\d:-]+\})?\s*$"));
/// Otter's line above words whose speaker it does not know.
static NO_NAME: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s*\d{1,3}:\d\d(?::\d\d)?\s*$"));
/// What the program says, and no speaker.
static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^[#*\s]*(?:transcribed by https?://otter\.ai|(?:meeting|transcription) ended after \d|this editable transcript was computer generated|[^.!?]+ (?:started|stopped) transcription[*\s]*$)",
    )
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// `Raj Patel  0:03` above the words: Teams and Otter.
    NameAndTime,
    /// `[Raj Patel] 10:02:03` above the words: Zoom's captions.
    BracketedName,
    /// `00:01:02 Raj Patel: words`, or Zoom's chat.
    TimeFirst,
    /// `Raj Patel: words`, with a time on a line of its own now and then: Meet.
    TimeApart,
    /// `Raj Patel 0 minutes 3 seconds` above the words: a transcript that was copied out of Teams.
    SpelledTime,
    /// `[10:02 AM] Raj Patel` above the words: a chat that was copied out of Teams.
    TimeThenName,
}

/// The style, if it shows in the first `opening` lines.
pub fn style(lines: &[&str], opening: usize) -> Option<Style> {
    let shows = |style: Style| lines[..opening].iter().any(|line| speaker(line, style).is_some());
    let is_by_otter =
        lines.iter().rfind(|line| !line.trim().is_empty()).is_some_and(|line| line.contains("otter.ai"));
    // One such line in a note, as in `08:15:00 Depart: Lisbon`, makes no meeting.
    let is_throughout = |style: Style| {
        let spoken = lines.iter().filter(|line| speaker(line, style).is_some()).count();
        spoken > 1
            || lines.iter().find(|line| is_speech(line)).is_some_and(|line| speaker(line, style).is_some())
    };
    if let Some(style) =
        [Style::BracketedName, Style::TimeFirst].into_iter().find(|it| shows(*it) && is_throughout(*it))
    {
        Some(style)
    } else if lines[..opening].iter().any(|line| is_spelled_clock(line)) {
        Some(Style::SpelledTime)
    } else if shows(Style::TimeThenName) && is_no_diary(lines) {
        Some(Style::TimeThenName)
    } else if meets_start(lines).is_some_and(|start| start <= opening || opening == OPENING_LINES) {
        Some(Style::TimeApart)
    } else {
        (shows(Style::NameAndTime) && (is_by_otter || is_no_timetable(lines))).then_some(Style::NameAndTime)
    }
}

/// `Lunch 12:30` has the shape of a speaker's line. But a meeting starts at zero, and its speakers speak again.
fn is_no_timetable(lines: &[&str]) -> bool {
    let (mut names, mut is_meeting, mut has_words) = (HashSet::new(), false, false);
    for line in lines.iter().filter(|line| !line.trim().is_empty()) {
        let Some(found) =
            NAME_AND_TIME.captures(line).filter(|_| speaker(line, Style::NameAndTime).is_some())
        else {
            has_words |= !names.is_empty();
            continue;
        };
        let name = text::one_line(&found["name"]);
        let is_full_name =
            name.contains(' ') && name.split(' ').all(|word| !word.starts_with(char::is_lowercase));
        let is_wide = &found["gap"] != " ";
        let is_at_start = found["time"].trim_start_matches('0').starts_with(':');
        let is_early = found["time"]
            .split_once(':')
            .is_some_and(|(minutes, rest)| rest.len() == 2 && minutes.parse().is_ok_and(|it: u32| it < 6));
        has_words |= found.name("words").is_some_and(|words| !words.is_empty());
        is_meeting |= names.is_empty() && (is_at_start || (is_wide && is_full_name && is_early));
        is_meeting |= !names.insert(name) && (is_wide || is_full_name);
    }
    is_meeting && has_words
}

/// `0 minutes 3 seconds0:03`, which Teams puts below a name, and above that name once more.
fn is_spelled_clock(line: &str) -> bool {
    line.contains("minute") && SPELLED_TIME.captures(line).is_some_and(|found| found.name("clock").is_some())
}

/// `[10:02] Went rowing` has the shape of a speaker's line. But speakers have names, and words below them.
fn is_no_diary(lines: &[&str]) -> bool {
    let mut headed =
        lines.iter().enumerate().filter_map(|(at, line)| Some((at, TIME_THEN_NAME.captures(line)?)));
    let mut has_full_name = false;
    let are_speakers = headed.all(|(at, found)| {
        let words: Vec<&str> = found["name"].split_whitespace().collect();
        has_full_name |= words.len() > 1;
        let is_of_a_name = |word: &&str| {
            !word.starts_with(char::is_lowercase) || NAME_PARTICLES.split(' ').any(|it| it == *word)
        };
        words.iter().all(is_of_a_name) && lines[at + 1..].iter().any(|line| is_speech(line))
    });
    are_speakers && has_full_name
}

/// Where the talk starts in Meet's layout: at the first time, or below the list of attendees. Notes may stand above it.
fn meets_start(lines: &[&str]) -> Option<usize> {
    let opening = &lines[..lines.len().min(OPENING_LINES)];
    let heading = |title: &str| opening.iter().position(|line| line.len() < 40 && text::fold(line) == title);
    let below_attendees = heading("attendees").and(heading("transcript")).map(|at| at + 1);
    let is_first_time = |(at, line): (usize, &&str)| {
        (at < OPENING_LINES || line.contains("00:00:00")) && TIME_ALONE.is_match(line)
    };
    let start = below_attendees.or_else(|| lines.iter().enumerate().position(is_first_time))?;
    let first_words = lines[start..].iter().find(|line| is_speech(line))?;
    Label::before_colon(first_words).map(|_| start)
}

/// The speaker that the line names, and any words after the name.
fn speaker(line: &str, style: Style) -> Option<(Label, &str)> {
    let (name, words) = match style {
        Style::NameAndTime if NO_NAME.is_match(line) => (UNKNOWN_SPEAKER, ""),
        Style::NameAndTime => {
            let found = NAME_AND_TIME.captures(line)?;
            let words = found.name("words").map_or("", |words| words.as_str().trim());
            let name = found.name("name")?.as_str();
            // "Let us meet at 10:30" is speech, and "14 August 2025, 18:01" the meeting's time.
            let is_wide = &found["gap"] != " ";
            let last_word = name.split_whitespace().next_back()?;
            let is_prose = last_word.starts_with(char::is_lowercase) || last_word.ends_with([',', ':', '•']);
            let is_year = last_word.len() >= 4 && last_word.starts_with(|c: char| c.is_ascii_digit());
            (is_wide || (words.is_empty() && !is_prose && !is_year)).then_some((name, words))?
        }
        Style::BracketedName => (BRACKETED_NAME.captures(line)?.name("name")?.as_str(), ""),
        Style::TimeFirst => {
            let rest = TIME_FIRST.captures(line)?.name("rest")?.as_str();
            let Some(chat) = ZOOM_CHAT.captures(rest) else { return Label::before_colon(rest) };
            (chat.name("name").or(chat.name("foreign"))?.as_str(), chat.name("words")?.as_str())
        }
        Style::SpelledTime => {
            let name = SPELLED_TIME.captures(line)?.name("name")?.as_str();
            // "It takes 5 minutes" is speech.
            (!name.split_whitespace().next_back()?.starts_with(char::is_lowercase) || line.contains("second"))
                .then_some((name, ""))?
        }
        Style::TimeThenName => (TIME_THEN_NAME.captures(line)?.name("name")?.as_str(), ""),
        Style::TimeApart => return Label::before_colon(line),
    };
    (name.chars().count() <= MAX_DISPLAY_NAME_CHARS).then(|| (Label::believed(name), words))
}

fn is_speech(line: &str) -> bool {
    !line.trim().is_empty() && !TIME_ALONE.is_match(line) && !NOTICE.is_match(line)
}

/// The lines that may give its day.
pub fn dated_lines<'a>(lines: &[&'a str], style: Style) -> Vec<&'a str> {
    let stamp = if style == Style::TimeThenName { &TIME_THEN_NAME } else { &TIME_FIRST };
    let stamped = lines.iter().find_map(|line| Some(stamp.captures(line)?.name("day")?.as_str()));
    stamped.into_iter().chain(preamble(lines, style).iter().copied()).collect()
}

/// The title, date and attendees above the first words.
fn preamble<'a, 'b>(lines: &'a [&'b str], style: Style) -> &'a [&'b str] {
    let start = match style {
        Style::TimeApart => meets_start(lines),
        _ => lines.iter().position(|line| speaker(line, style).is_some()),
    };
    &lines[..start.unwrap_or_default()]
}

pub(super) fn read(lines: &[&str], style: Style, turns: &mut Turns) {
    let start = preamble(lines, style).len();
    // Where the names are set off by a wide gap, a line of speech that ends in a time is not taken for one.
    let is_wide = |line: &str| NAME_AND_TIME.captures(line).is_some_and(|found| &found["gap"] != " ");
    let needs_wide_gap = style == Style::NameAndTime && lines.get(start).is_some_and(|line| is_wide(line));
    let mut openings: HashSet<String> = HashSet::new();
    let mut is_echo = |words: &str| {
        let opening = |words: &str| words.trim().chars().take(15).collect::<String>();
        style == Style::TimeFirst && {
            openings.insert(opening(words));
            ZOOM_ECHO.is_match(words)
                || CUT_QUOTE.captures(words).is_some_and(|it| openings.contains(&opening(&it[1])))
        }
    };
    let skipped = if style == Style::SpelledTime { name_plates(lines) } else { HashSet::new() };
    turns.start(&Label { role: Role::Other, name: None });
    for (at, line) in lines.iter().enumerate().filter(|(at, line)| is_speech(line) && !skipped.contains(at)) {
        match speaker(line, style)
            .filter(|_| at >= start && (!needs_wide_gap || is_wide(line) || NO_NAME.is_match(line)))
        {
            Some((label, words)) => {
                turns.start(&label);
                if !words.is_empty() && !is_echo(words) {
                    turns.push(at, words);
                }
            }
            None if is_echo(line) => {}
            None => turns.push(at, line.trim()),
        }
    }
}

/// The lines with which Teams shows the next speaker: perhaps initials, then the name and the time.
fn name_plates(lines: &[&str]) -> HashSet<usize> {
    let written: Vec<(usize, &str)> =
        lines.iter().map(|line| line.trim()).enumerate().filter(|it| !it.1.is_empty()).collect();
    let is_initials = |line: &str| line.chars().count() == 2 && line.chars().all(char::is_uppercase);
    let mut plates = HashSet::new();
    for (clock, _) in written.iter().enumerate().filter(|(_, (_, line))| is_spelled_clock(line)) {
        let has_initials = clock.checked_sub(2).is_some_and(|above| is_initials(written[above].1));
        plates.extend(
            written[clock.saturating_sub(1 + usize::from(has_initials))..=clock].iter().map(|(at, _)| *at),
        );
    }
    plates
}
