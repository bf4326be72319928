//! Captions: WebVTT, SRT and SBV, as Zoom, Teams, Meet and Webex write them.

use std::sync::LazyLock;

use regex::Regex;

use super::{Label, MAX_DISPLAY_NAME_CHARS, Turns, UNKNOWN_SPEAKER};
use crate::base::text;

static TIMING: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^\s*(?:[\d:.,]+\s+-->\s+[\d:.,]+|\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+\s*$)")
});
static VOICE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)<v(?:\.[^ >]*)?\s([^>]*)>"));
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)</?(?:(?:[cibuv]|ruby|rt|lang|font)(?:[\s.][^>]*)?|[\d:.]+)>"));

/// `7 "Raj Patel" (1234)`, the id of a cue in Webex.
static NAMED_ID: LazyLock<Regex> = LazyLock::new(|| text::pattern(r#"^\d+ "(.*)"(?: \(\d+\))?\s*$"#));

static BRACKETED: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(?:-\s*)?\((|[^\p{Ll}()](?:[^()]|\([^()]*\)){0,80})\)\s*"));
static NUMBERED_SIGN: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"&#([xX]?)([0-9a-fA-F]{1,7});"));

/// `&amp;` comes last, or what it escapes would be unescaped too.
const ESCAPES: [(&str, &str); 7] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&lrm;", ""),
    ("&rlm;", ""),
    ("&quot;", "\""),
    ("&amp;", "&"),
];

/// A cue's lines of text, each with its place among all lines.
type Cue<'a> = Vec<(usize, &'a str)>;

/// Where a file names its speakers.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    /// `<v Name>`, or here and there a label that looks like a name.
    Sometimes,
    /// `Name: words`, as in Zoom.
    BeforeColon,
    /// A line above the words, as in Teams' downloads.
    OnFirstLine,
    /// `(Name)` wherever the speaker changes, as in Meet.
    InBrackets,
}

pub fn is_timing(line: &str) -> bool {
    TIMING.is_match(line)
}

/// Consecutive cues of one speaker make one turn, since a sentence often spans several.
pub fn read(lines: &[&str], turns: &mut Turns) {
    let cues = cues(lines);
    let naming = naming(&cues);
    let named_by_id = |first: usize| {
        let name = &NAMED_ID.captures(lines[first.checked_sub(2)?])?[1];
        Some(Label::believed(if name.is_empty() { UNKNOWN_SPEAKER } else { name }))
    };
    let first_labels: Vec<Option<Label>> = cues.iter().map(|cue| split(cue[0].1, naming, true).0).collect();
    // If a speaker is named again on going on, every cue has its name, and one with none is nobody's that we know.
    let names_each = first_labels.windows(2).any(|pair| pair[0].is_some() && pair[0] == pair[1]);
    let first_timing = lines.iter().position(|line| is_timing(line)).unwrap_or_default();
    let (mut speaker, mut ended_sentence) = (None, false);
    for cue in cues {
        // Subtitles may be anyone's. Only what stands above them is the sender's.
        let opens_recording = speaker.is_none() && cue[0].0 > first_timing;
        // Zoom gives no name where it knows none.
        let is_nobodys = opens_recording
            || (names_each && naming != Naming::InBrackets)
            || (naming == Naming::BeforeColon && ended_sentence);
        for (number, (at, line)) in cue.into_iter().enumerate() {
            let (label, words) = match named_by_id(at) {
                Some(label) => (Some(label), plain(line)),
                None => split(line, naming, number == 0),
            };
            let label =
                label.or_else(|| (is_nobodys && number == 0).then(|| Label::believed(UNKNOWN_SPEAKER)));
            ended_sentence = words.ends_with(['.', '?', '!']);
            if let Some(label) = label.filter(|label| speaker.as_ref() != Some(label)) {
                turns.start(&label);
                speaker = Some(label);
            }
            if !words.is_empty() {
                turns.push(at, &words);
            }
        }
    }
}

fn cues<'a>(lines: &[&'a str]) -> Vec<Cue<'a>> {
    let mut cues = vec![Cue::new()];
    let mut in_note = false;
    let mut after_blank = true;
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        after_blank = after_blank || lines[at - 1].trim().is_empty();
        let first_word = line.split_whitespace().next().unwrap_or_default();
        let opens_note =
            first_word.eq_ignore_ascii_case("WEBVTT") || ["NOTE", "STYLE", "REGION"].contains(&first_word);
        let is_timing = is_timing(line);
        in_note = !is_timing && if after_blank { opens_note } else { in_note };
        let is_number = line.trim().bytes().all(|byte| byte.is_ascii_digit());
        let is_id = (after_blank || is_number) && lines.get(at + 1).is_some_and(|next| self::is_timing(next));
        if is_timing {
            cues.push(Cue::new());
        } else if let Some(cue) = cues.last_mut().filter(|_| !in_note && !is_id) {
            cue.push((at, line));
        }
        after_blank = false;
    }
    cues.retain(|cue| !cue.is_empty());
    cues
}

fn naming(cues: &[Cue]) -> Naming {
    let count = |fits: &dyn Fn(&Cue) -> bool| cues.iter().filter(|cue| fits(cue)).count();
    let has_name_line = |cue: &Cue| cue.len() > 1 && is_name_line(cue[0].1);
    let opens_with_name =
        |cue: &Cue| BRACKETED.find(cue[0].1).is_some_and(|it| cue.len() > 1 || it.end() < cue[0].1.len());
    // A caption that is broken over two lines has a short first line too, but not the same one twice.
    let has_repeated_name = || {
        let mut names: Vec<&str> = cues.iter().map(|cue| cue[0].1).collect();
        names.sort_unstable();
        names.dedup();
        let is_capitalised =
            |name: &&str| name.split_whitespace().all(|word| word.starts_with(char::is_uppercase));
        2 * names.len() <= cues.len() || names.iter().all(is_capitalised)
    };
    if count(&|cue| VOICE.is_match(cue[0].1)) > 0 {
        Naming::Sometimes
    } else if cues.first().is_some_and(opens_with_name) {
        Naming::InBrackets
    } else if 2 * count(&|cue| Label::before_colon(&plain(cue[0].1)).is_some()) >= cues.len() {
        Naming::BeforeColon
    } else if count(&has_name_line) == cues.len() && has_repeated_name() {
        Naming::OnFirstLine
    } else {
        Naming::Sometimes
    }
}

fn is_name_line(line: &str) -> bool {
    line.chars().count() <= MAX_DISPLAY_NAME_CHARS && !line.trim_end().ends_with(['?', '!', ','])
}

/// The speaker that a line of a cue names, and its words.
fn split(line: &str, naming: Naming, is_first: bool) -> (Option<Label>, String) {
    let words = plain(line);
    if let Some(voice) = VOICE.captures(line) {
        let name = plain(&voice[1]);
        return (Some(Label::believed(if name.is_empty() { UNKNOWN_SPEAKER } else { &name })), words);
    }
    let labelled = match naming {
        Naming::BeforeColon if is_first => Label::before_colon(&words),
        Naming::OnFirstLine if is_first && is_name_line(&words) => Some((Label::believed(&words), "")),
        Naming::OnFirstLine => None,
        Naming::InBrackets if words == "-" => return (None, String::new()),
        Naming::InBrackets => BRACKETED.captures(&words).map(|found| {
            (
                Label::believed(if found[1].is_empty() { UNKNOWN_SPEAKER } else { &found[1] }),
                &words[found[0].len()..],
            )
        }),
        _ => Label::split(&words),
    };
    labelled.map_or_else(|| (None, words.clone()), |(label, rest)| (Some(label), rest.to_owned()))
}

fn plain(line: &str) -> String {
    let numbered = |sign: &regex::Captures| {
        let number = u32::from_str_radix(&sign[2], if sign[1].is_empty() { 10 } else { 16 }).ok();
        number.and_then(char::from_u32).filter(|c| !c.is_control()).map_or(sign[0].to_owned(), String::from)
    };
    let bare = NUMBERED_SIGN.replace_all(MARKUP.replace_all(line, "").trim(), numbered).into_owned();
    ESCAPES.iter().fold(bare, |words, (escape, meant)| words.replace(escape, meant))
}
