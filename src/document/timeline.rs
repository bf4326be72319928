//! `timeline/YYYY-MM.md`: one entry per session.

use std::sync::LazyLock;

use chrono::NaiveDate;
use regex::Regex;

use crate::base::ids::{MemoryPath, SessionId};
use crate::base::text;

pub const FOLDER: &str = "timeline";
const CHANGES: &str = "**Changes**:";

static HEADING: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^#{2,4} .*?(\d{4}-\d\d-\d\d)(?:.*?\(Session: (.*)\))?"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\*\*([^*]+?):?\*\*:?\s*"));

#[derive(Clone, Debug)]
pub struct Entry {
    pub date: NaiveDate,
    pub session: Option<SessionId>,
    pub text: String,
}

/// What a session did, for its entry.
pub struct Summary<'a> {
    pub event: &'a str,
    pub created: Vec<String>,
    pub updated: Vec<String>,
    pub changes: Vec<String>,
    pub links: Vec<String>,
}

impl Summary<'_> {
    pub fn render(&self) -> String {
        let fields = [
            ("Event", text::one_line(self.event)),
            ("Entities Created", self.created.join(", ")),
            ("Entities Updated", self.updated.join(", ")),
            ("Links", self.links.join(", ")),
        ];
        let fields = fields.iter().filter(|(_, value)| !value.is_empty());
        let mut lines: Vec<String> = fields.map(|(label, value)| format!("**{label}**: {value}")).collect();
        if !self.changes.is_empty() {
            lines.push(CHANGES.to_owned());
            lines.extend(self.changes.iter().map(|change| format!("- {change}")));
        }
        lines.join("\n")
    }
}

impl Entry {
    /// Frames the text with the session's heading and end line, in place of any that a model gave it.
    pub fn new(date: NaiveDate, session: &SessionId, tag: &str, text: &str) -> Self {
        let inner: Vec<&str> =
            text.lines().filter(|line| !is_frame(line) && !line.starts_with("```")).collect();
        let text = format!("#### {date} (Session: {session}){tag}\n{}\n/END {date}", inner.join("\n").trim());
        Self { date, session: Some(session.clone()), text }
    }

    /// What happened, without the lists of files and facts, which the ledger knows better.
    pub fn story(&self) -> String {
        let lines =
            self.text.lines().skip(1).take_while(|line| *line != CHANGES && !line.starts_with("/END"));
        let told = lines.filter_map(|line| match LABEL.captures(line) {
            Some(_) if lists_files(line) => None,
            Some(label) => Some(&line[label[0].len()..]),
            None => Some(line),
        });
        text::one_line(&told.collect::<Vec<_>>().join(" "))
    }
}

pub fn path(date: NaiveDate) -> MemoryPath {
    MemoryPath::known(format!("{FOLDER}/{}.md", date.format("%Y-%m")))
}

/// The file's entries. A file with no dated heading is one entry, dated by its name.
pub fn parse(path: &MemoryPath, file: &str) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for line in file.lines().filter(|line| !line.starts_with("```")) {
        let heading = HEADING.captures(line).and_then(|found| Some((found[1].parse().ok()?, found.get(2))));
        if let Some((date, session)) = heading {
            let session = session.and_then(|id| SessionId::new(id.as_str()).ok());
            entries.push(Entry { date, session, text: line.to_owned() });
        } else if let Some(entry) = entries.last_mut().filter(|_| !line.trim().is_empty()) {
            entry.text.push('\n');
            entry.text.push_str(line);
        }
    }
    if entries.is_empty() {
        entries.extend(date_of(path).map(|date| Entry { date, session: None, text: file.trim().to_owned() }));
    }
    entries
}

/// The file with each line changed or left out. `change` is told whose entry the line belongs to.
pub fn revised(file: &str, mut change: impl FnMut(Option<&SessionId>, &str) -> Option<String>) -> String {
    let (mut session, mut has_ended, mut revised) = (None, false, String::new());
    for line in file.split_inclusive('\n') {
        if let Some(heading) = HEADING.captures(line) {
            (session, has_ended) = (heading.get(2).and_then(|id| SessionId::new(id.as_str()).ok()), false);
        } else if has_ended && !line.trim().is_empty() {
            session = None;
        }
        revised.extend(change(session.as_ref(), line));
        has_ended |= line.starts_with("/END");
    }
    // The blank line before a last entry that went.
    if !file.ends_with("\n\n") && revised.ends_with("\n\n") {
        revised.pop();
    }
    revised
}

/// Whether the line names the files that a session wrote to.
pub fn lists_files(line: &str) -> bool {
    LABEL.captures(line).is_some_and(|label| label[1].starts_with("Entities") || &label[1] == "Links")
}

/// Whether the facts that a session changed are listed below this line.
pub fn opens_changes(line: &str) -> bool {
    line.trim_end() == CHANGES
}

/// Whether the line opens or closes an entry.
pub fn is_frame(line: &str) -> bool {
    HEADING.is_match(line) || line.starts_with("/END")
}

/// The day that a timeline file's name gives, or the first of its month.
pub fn date_of(path: &MemoryPath) -> Option<NaiveDate> {
    let stem = path.stem();
    stem.get(..10).and_then(|day| day.parse().ok()).or_else(|| format!("{}-01", stem.get(..7)?).parse().ok())
}
