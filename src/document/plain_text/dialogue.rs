//! `Speaker: …` lines, as people type them. Nothing says which labels are speakers, so it is told by their look.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Label, Turns};
use crate::base::text;
use crate::document::turn::{RECALL_CLOSE, RECALL_OPEN, Role};

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(?:[\[(][\d:/.,TZAPMapm -]+[\])]\s*)";
    // Bold, or a terminal's colours.
    let style = r"(?:\*\*|\x1b\[[\d;]*m)*";
    text::pattern(&format!(
        r"^{style}{time}?{style}(\p{{L}}[\p{{L}}\p{{M}}\d\p{{Zs}}.'’_-]*?)\s*(?:\(([^()]{{1,40}})\))?{style}(?::{style}(?:\s+|$)|：)"
    ))
});

/// Counted in the pattern, it would take megabytes there.
const MAX_NAME_CHARS: usize = 40;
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

impl Label {
    /// The label that starts the line, if it could be a speaker's, and the rest of the line.
    pub(super) fn split(line: &str) -> Option<(Self, &str)> {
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
        (label.name.is_none() || (like_a_name && !label.is_prose())).then_some((label, rest))
    }

    pub(super) fn is_prose(&self) -> bool {
        let mut words = self.name.iter().flat_map(|name| name.split_whitespace());
        words.any(|word| NOT_SPEAKERS.split(' ').any(|not| word.to_lowercase() == not))
    }
}

/// Whether the line starts with `User:` or `Assistant:`, unlike `System:` or `Model:`, which notes also use.
pub fn is_chat_label(line: &str) -> bool {
    let is_role = |(label, _): (Label, &str)| {
        label.name.is_none() && matches!(label.role, Role::User | Role::Assistant)
    };
    Label::split(line).is_some_and(is_role) && !text::fold(line).starts_with("model")
}

/// Assistants write `Label: text` lines all the time, and one taken for a speaker would pass for a person's
/// words. So where people are labelled `User`, a name ends an assistant's turn only if it also speaks elsewhere.
pub fn read(lines: &[&str], turns: &mut Turns) {
    let last_close = lines.iter().rposition(|line| line.contains(RECALL_CLOSE)).unwrap_or_default();
    let is_chat = lines.iter().any(|line| is_chat_label(line));
    let frontmatter = super::frontmatter_lines(lines);
    let mut recalled = false;
    let mut labels: Vec<Option<(Label, &str)>> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let is_speaker =
            |(label, _): &(Label, &str)| if label.name.is_some() { at >= frontmatter } else { is_chat };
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
