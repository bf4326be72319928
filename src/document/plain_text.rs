//! Finds the turns in plain text: `Speaker: …` lines, mail, and WebVTT or SRT cues.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::turn::{RECALL_CLOSE, RECALL_OPEN, Role, Turn, opens_earlier_mail};
use crate::base::text;

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:[\[(][\d:/.,TZAPMapm -]+[\])]\s*)";
    text::pattern(&format!(
        r"^{time}?(?:\*\*)?(\p{{L}}[\p{{L}}\p{{M}}\d .'’_-]*?)\s*(?:\(([^()]{{1,40}})\))?(?:\*\*)?(?::(?:\*\*)?(?:\s+|$)|：)"
    ))
});
static CUE_TIMES: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s*[\d:.,]+\s+-->\s+[\d:.,]+"));
static CUE_VOICE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"<v(?:\.[^ >]*)? ([^>]+)>"));
static CUE_MARKUP: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"</?[a-z\d][^>]*>"));

/// Counted in the pattern, it would take megabytes there.
const MAX_NAME_CHARS: usize = 40;
const MAIL_HEADERS: [&str; 7] = ["to:", "cc:", "subject:", "date:", "sent:", "reply-to:", "message-id:"];
/// Words that label a line of prose more often than they name a speaker.
const NOT_SPEAKERS: &str = "action address advice age agenda also amount answer attendees attention author \
    background bcc bonus budget caution cc city comment comments conclusion cons context cost date day deadline \
    decision description details disclaimer due duration edit email error example examples fact from fyi goal \
    goals hint hinweis idea important info ingredients input instructions issue item job link location name nb \
    next nota note notes observation option output overview owner participants phone plan price priority problem \
    pros ps pps question re reason recommendation remark remarque remember reminder result results role sent \
    solution source status step steps subject suggestion summary task thought time tip tips title to todo topic \
    total type update url warning website what when where who why monday tuesday wednesday thursday friday \
    saturday sunday 注意 备注";

/// `first` is the number of the text's first line in the transcript file.
pub fn turns(source: &str, first: usize) -> Vec<Turn> {
    let lines: Vec<&str> = source.lines().collect();
    let mut turns = Turns { found: Vec::new(), first };
    if lines.iter().take(30).any(|line| CUE_TIMES.is_match(line)) {
        cues(&lines, &mut turns);
    } else if (0..lines.len().min(30))
        .take_while(|at| !is_chat_label(lines[*at]))
        .any(|at| sender(&lines, at).is_some())
    {
        mail(&lines, &mut turns);
    } else {
        dialogue(&lines, &mut turns);
    }
    turns.found.retain(|turn| !turn.text.trim().is_empty());
    turns.found
}

struct Turns {
    found: Vec<Turn>,
    first: usize,
}

impl Turns {
    fn start(&mut self, label: &Label) {
        self.found.push(Turn::new(label.role, label.name.clone()));
    }

    /// Adds a line to the open turn. Text before any label is a person's.
    fn push(&mut self, index: usize, line: &str) {
        if self.found.is_empty() {
            self.found.push(Turn::new(Role::User, None));
        }
        if let Some(turn) = self.found.last_mut() {
            turn.push(self.first + index, line);
        }
    }
}

#[derive(PartialEq)]
struct Label {
    role: Role,
    name: Option<String>,
}

impl Label {
    fn new(name: &str) -> Self {
        match Role::named(name) {
            Some(role) => Self { role, name: None },
            None => Self { role: Role::User, name: Some(text::one_line(name)) },
        }
    }

    /// The label that starts the line, if it could be a speaker's, and the rest of the line.
    fn split(line: &str) -> Option<(Self, &str)> {
        let found = LABEL.captures(line).filter(|found| found[1].chars().count() <= MAX_NAME_CHARS)?;
        let (name, rest) = (&found[1], &line[found[0].len()..]);
        let mut label = Self::new(name);
        if let Some(role) = found.get(2).and_then(|aside| Role::named(aside.as_str())) {
            label.role = role;
        }
        let words: Vec<&str> = name.split_whitespace().collect();
        let capitalised =
            |word: Option<&&str>| word.is_some_and(|word| !word.starts_with(char::is_lowercase));
        let like_a_name = words.len() <= 4 && (words.len() == 1 || capitalised(words.last()));
        let is_prose = words.iter().any(|word| NOT_SPEAKERS.split(' ').any(|not| word.to_lowercase() == not));
        (label.name.is_none() || (like_a_name && !is_prose)).then_some((label, rest))
    }
}

/// Whether the line starts with `User:` or `Assistant:`, unlike `System:` or `Model:`, which notes also use.
fn is_chat_label(line: &str) -> bool {
    let is_role = |(label, _): (Label, &str)| {
        label.name.is_none() && matches!(label.role, Role::User | Role::Assistant)
    };
    Label::split(line).is_some_and(is_role) && !text::fold(line).starts_with("model")
}

/// Assistants write `Label: text` lines all the time, and one taken for a speaker would pass for a person's
/// words. So where people are labelled `User`, a name ends an assistant's turn only if it also speaks elsewhere.
fn dialogue(lines: &[&str], turns: &mut Turns) {
    let last_close = lines.iter().rposition(|line| line.contains(RECALL_CLOSE)).unwrap_or_default();
    let is_chat = lines.iter().any(|line| is_chat_label(line));
    let mut recalled = false;
    let mut labels: Vec<Option<(Label, &str)>> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let is_speaker = |(label, _): &(Label, &str)| is_chat || label.name.is_some();
        labels.push(if recalled { None } else { Label::split(line).filter(is_speaker) });
        recalled =
            at < last_close && (recalled || line.contains(RECALL_OPEN)) && !line.contains(RECALL_CLOSE);
    }
    let all = || labels.iter().flatten().map(|(label, _)| label);
    let anonymous = all().any(|label| *label == Label { role: Role::User, name: None });
    let mut known = HashSet::new();
    let mut speaking = Role::User;
    for label in all() {
        match &label.name {
            Some(name) if label.role == Role::User => known.extend((speaking == Role::User).then_some(name)),
            _ => speaking = label.role,
        }
    }
    for (at, (line, label)) in lines.iter().zip(&labels).enumerate() {
        let is_speaker = |label: &Label| {
            !anonymous
                || label.role != Role::User
                || label.name.as_ref().is_none_or(|name| known.contains(name))
        };
        match label {
            Some((label, rest)) if is_speaker(label) => {
                turns.start(label);
                turns.push(at, rest);
            }
            _ => turns.push(at, line),
        }
    }
}

/// The sender's name, if the line is the `From:` of a block of mail headers.
fn sender(lines: &[&str], at: usize) -> Option<String> {
    let starts =
        |line: &str, header: &str| line.get(..header.len()).is_some_and(|s| s.eq_ignore_ascii_case(header));
    let from = lines[at].get(5..).filter(|_| starts(lines[at], "from:"))?;
    let mut around = lines[at.saturating_sub(1)..].iter().take(4);
    around.any(|line| MAIL_HEADERS.iter().any(|header| starts(line, header))).then(|| {
        let name = from.split('<').next().unwrap_or_default().trim().trim_matches('"');
        if name.is_empty() { from.trim().trim_matches(['<', '>']) } else { name }.to_owned()
    })
}

/// One turn per mail. An earlier mail that is quoted whole stays in the turn that quotes it.
fn mail(lines: &[&str], turns: &mut Turns) {
    let mut quoting = false;
    for (at, line) in lines.iter().enumerate() {
        quoting |= opens_earlier_mail(line);
        match sender(lines, at) {
            Some(_) if quoting => {
                quoting = false;
                turns.push(at, line);
            }
            Some(name) => turns.start(&Label::new(&name)),
            None => turns.push(at, line),
        }
    }
}

/// Consecutive cues of one speaker make one turn, since a sentence often spans several.
fn cues(lines: &[&str], turns: &mut Turns) {
    let mut speaker = None;
    let mut in_note = false;
    for (at, line) in lines.iter().enumerate() {
        let opens_note = ["WEBVTT", "NOTE", "STYLE", "REGION"].iter().any(|word| line.starts_with(word));
        let after_blank = at == 0 || lines[at - 1].trim().is_empty();
        let is_times = CUE_TIMES.is_match(line);
        in_note = !is_times && if after_blank { opens_note } else { in_note };
        let is_cue_id = after_blank && lines.get(at + 1).is_some_and(|next| CUE_TIMES.is_match(next));
        if in_note || is_times || is_cue_id || line.trim().is_empty() {
            continue;
        }
        let plain = CUE_MARKUP.replace_all(line, "");
        let voice = CUE_VOICE.captures(line).map(|voice| (Label::new(&voice[1]), plain.as_ref()));
        let (label, words) =
            voice.or_else(|| Label::split(&plain)).map_or((None, &*plain), |(l, w)| (Some(l), w));
        if let Some(label) = label.filter(|label| speaker.as_ref() != Some(label)) {
            turns.start(&label);
            speaker = Some(label);
        }
        turns.push(at, words);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(source: &str, expected: &[&str]) {
        let voices = turns(source, 1).iter().flat_map(Turn::voices).collect::<Vec<_>>();
        let shown = voices.iter().map(|(voice, turn)| {
            format!("{} {voice:?} {}: {}", turn.lines[0], turn.speaker(), text::one_line(&turn.text))
        });
        assert_eq!(shown.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn labels_inside_an_assistants_turn_are_not_speakers() {
        check(
            "hello\n**User:** hi\nNote: mine\nAssistant: a plan\nNote: you fence\nHotel: Ritz\nUSER: ok",
            &[
                "1 Person User: hello",
                "2 Person User: hi Note: mine",
                "4 Machine Assistant: a plan Note: you fence Hotel: Ritz",
                "7 Person User: ok",
            ],
        );
    }

    #[test]
    fn a_ticket_is_no_mail_and_a_note_has_no_system_turn() {
        check(
            "Assistant: booked\nFrom: London\nTo: Paris\nUser: ok",
            &["1 Machine Assistant: booked From: London To: Paris", "4 Person User: ok"],
        );
        check("Laptop\nSystem: Linux\nModel: X1", &["1 Person User: Laptop System: Linux Model: X1"]);
    }

    #[test]
    fn named_people_are_speakers() {
        check(
            "[10:02] Ana María: hola\nAssistant: hi\nTom (Sales): see https://x.org\nThe plan is: wait\n小明：你好",
            &[
                "1 Person Ana María: hola",
                "2 Machine Assistant: hi",
                "3 Person Tom: see https://x.org The plan is: wait",
                "5 Person 小明: 你好",
            ],
        );
    }

    #[test]
    fn mail_keeps_quoted_text_apart() {
        check(
            "From: \"Jo Ek\" <jo@example.org>\nSubject: Price\n\nTotal: 40\n> It is 30\nBye\n\
             -----Original Message-----\nFrom: Al\nSent: Monday\nIt is 20",
            &[
                "2 Person Jo Ek: Subject: Price Total: 40",
                "5 Quoted Jo Ek: > It is 30",
                "6 Person Jo Ek: Bye",
                "7 Quoted Jo Ek: -----Original Message----- From: Al Sent: Monday It is 20",
            ],
        );
    }

    #[test]
    fn cues_of_one_speaker_are_joined() {
        check(
            "WEBVTT\n\nNOTE ours\n\n1\n00:01.000 --> 00:02.000\n<v Jo>I moved</v>\n\n00:02.000 --> 00:03.000\n\
             <v Jo>to <b>Oslo</b></v>\n\n3\n00:00:04,000 --> 00:00:05,000\nAl: Nice",
            &["7 Person Jo: I moved to Oslo", "14 Person Al: Nice"],
        );
    }

    #[test]
    fn recalled_memory_is_nobodys_words() {
        check(
            "User: <recalled_memory>\nJo: old news\n</recalled_memory> hi <recalled_memory> there",
            &["2 Recalled User: Jo: old news", "3 Person User: hi <recalled_memory> there"],
        );
    }
}
