//! Open Items, their statuses, and `followups.md`.

use std::sync::LazyLock;

use chrono::{DateTime, NaiveDate, Utc};
use regex::Regex;

use super::entity::Entity;
use super::ledger::fact_key;
use crate::base::text;

pub const OPEN_ITEMS: &str = "Open Items";
pub const FOLLOWUPS_FILE: &str = "followups.md";
const OTHER_ITEMS: &str = "## Other Items";
const NONE: &str = "_(none)_";
const FINISHED: [&str; 2] = ["done", "cancelled"];
const MAX_OTHER_ITEMS: usize = 15;

const SYNONYMS: [(&str, &[&str]); 7] = [
    ("done", &["completed", "complete", "fulfilled", "delivered", "shipped", "finished", "closed", "x"]),
    ("cancelled", &["canceled", "broken", "abandoned", "dropped", "no longer pursued"]),
    ("in_progress", &["under way", "underway", "in review", "in queue", "queued", "active"]),
    ("open", &["planned", "planning", "scoping", "upcoming", "pending"]),
    ("blocked", &["on hold", "stuck"]),
    ("accepted", &["decided"]),
    ("active_client", &[]),
];
const NEGATIONS: [&str; 7] = ["not", "no", "never", "t", "almost", "nearly", "partly"];

static STATUS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(?:\*\*\[([^\[\]]*)\]\*\*|\[([^\[\]]*)\])\s+"));
static TITLE_END: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)\s[—–-]\s|\bassignee:"));
static OWNER: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)\b(?:assignee|owner):?\s*(\[\[[^\]]+\]\]|[^,—]+)"));
static DUE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)\bdue:?\s*(\d{4}-\d\d-\d\d)"));
static ASIDE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\([^)]*\)"));

/// `**[status]** Title — assignee [[slug]], due YYYY-MM-DD`
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// As it was written.
    pub status: String,
    pub title: String,
    pub owner: Option<String>,
    pub due: Option<String>,
    /// The [`fact_key`] of the title.
    pub(super) key: String,
    owner_key: String,
    /// Whatever else follows the title, folded.
    remark: String,
}

impl Task {
    /// Whether the text is written as a task, wherever it stands.
    pub fn is_task(text: &str) -> bool {
        text.starts_with("**[") && STATUS.is_match(text)
    }

    pub fn parse(line: &str) -> Self {
        let (status, rest) = split_status(line);
        let (title, details) = rest.split_at(TITLE_END.find(rest).map_or(rest.len(), |end| end.start()));
        let detail = |pattern: &Regex| pattern.captures(details).map(|found| found[1].trim().to_owned());
        let owner = detail(&OWNER);
        Self {
            status: status.to_owned(),
            title: title.trim().to_owned(),
            key: fact_key(title.trim()),
            owner_key: text::fold(&text::unlink(owner.as_deref().unwrap_or_default())),
            owner,
            due: detail(&DUE),
            remark: text::fold(&DUE.replace(&OWNER.replace(details, ""), "")),
        }
    }

    pub fn is_finished(&self, statuses: &[String]) -> bool {
        canonical_status(&self.status, statuses).is_some_and(|status| FINISHED.contains(&status))
    }

    /// Whether both lines are about one task. A detail that only one of them gives does not set them apart.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let agree = |a: &str, b: &str| a.is_empty() || b.is_empty() || a == b;
        self.key == other.key
            && agree(&self.owner_key, &other.owner_key)
            && agree(&self.remark, &other.remark)
    }

    /// The line with its status in the canonical spelling. A task with none is open.
    pub fn canonical(line: &str, statuses: &[String]) -> String {
        Self::with_status(line, canonical_status(split_status(line).0, statuses).unwrap_or("open"))
    }

    pub fn with_status(line: &str, status: &str) -> String {
        format!("**[{status}]** {}", split_status(line).1)
    }

    pub fn with_owner(line: &str, owner: Option<&str>) -> String {
        with_detail(line, &OWNER, owner.map(|owner| format!("assignee {owner}")))
    }

    pub fn with_due(line: &str, due: Option<NaiveDate>) -> String {
        with_detail(line, &DUE, due.map(|due| format!("due {due}")))
    }
}

/// The line with the detail that `pattern` finds after its title changed, added or taken out.
fn with_detail(line: &str, pattern: &Regex, detail: Option<String>) -> String {
    let rest = split_status(line).1;
    let (title, details) =
        line.split_at(TITLE_END.find(rest).map_or(line.len(), |end| line.len() - rest.len() + end.start()));
    let (before, after) =
        pattern.find(details).map_or((details, ""), |old| (&details[..old.start()], &details[old.end()..]));
    let parts = [before, detail.as_deref().unwrap_or_default(), after]
        .map(|part| part.trim_matches([' ', ',', '—', '–', '-']));
    let details = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
    let title = title.trim_end();
    if details.is_empty() { title.to_owned() } else { format!("{title} — {details}") }
}

fn split_status(line: &str) -> (&str, &str) {
    match STATUS.captures(line) {
        Some(found) => {
            (found.get(1).or(found.get(2)).map_or("", |status| status.as_str()), &line[found[0].len()..])
        }
        None => ("", line),
    }
}

/// The value of `allowed` that the free text means, if any.
pub fn canonical_status<'a>(status: &str, allowed: &'a [String]) -> Option<&'a str> {
    let words = text::fold(&ASIDE.replace_all(status, ""));
    let values = || allowed.iter().map(String::as_str);
    let leads = |phrase: &str| text::find_phrase(&words, &text::fold(phrase)) == Some(0);
    let by_synonym = || {
        let meant = SYNONYMS
            .iter()
            .filter(|(value, synonyms)| leads(value) || synonyms.iter().any(|word| leads(word)));
        meant.filter_map(|(value, _)| values().find(|allowed| allowed == value)).next()
    };
    let mentioned = |value: &&str| {
        let at = text::find_phrase(&words, &text::fold(value));
        at.is_some_and(|at| !words[..at].split(' ').any(|word| NEGATIONS.contains(&word)))
    };
    values().find(|value| text::fold(value) == words).or_else(by_synonym).or_else(|| values().find(mentioned))
}

/// The unfinished tasks of an entity with their status. An unknown status counts as open.
pub fn active<'a>(entity: &Entity, statuses: &'a [String]) -> Vec<(&'a str, Task)> {
    let tasks = entity.tasks().into_iter().map(|(mut task, fact)| {
        task.title = fact.provenance(None).source.marked(&task.title);
        (canonical_status(&task.status, statuses).unwrap_or("open"), task)
    });
    tasks.filter(|(status, _)| !FINISHED.contains(status)).collect()
}

/// The bullets under Other Items in a `followups.md`.
pub fn other_items(followups: &str) -> Vec<String> {
    bullets(followups.split_once(&format!("\n{OTHER_ITEMS}")).map_or("", |(_, rest)| rest))
}

pub fn bullets(markdown: &str) -> Vec<String> {
    let bullets =
        markdown.lines().map(str::trim).filter(|line| line.starts_with("- ") || line.starts_with("* "));
    bullets.map(str::to_owned).collect()
}

/// The bullets in a model's answer to the follow-ups prompt, or `None` if it is no such answer.
pub fn other_items_in_reply(reply: &str) -> Option<Vec<String>> {
    let items: Vec<String> = bullets(reply).into_iter().take(MAX_OTHER_ITEMS).collect();
    (!items.is_empty() || reply.contains("(none)")).then_some(items)
}

pub fn render_followups(
    entities: &[&Entity],
    statuses: &[String],
    other: &[String],
    now: DateTime<Utc>,
) -> String {
    let mut items = Vec::new();
    for entity in entities {
        for (status, task) in active(entity, statuses) {
            let mut lines = vec![format!("### {}", task.title), format!("- **Status:** {status}")];
            lines.extend(task.owner.map(|owner| format!("- **Owner:** {owner}")));
            lines.extend(task.due.map(|due| format!("- **Due:** {due}")));
            lines.push(format!("- **Context:** [[{}|{}]]", entity.path.link(), entity.name()));
            items.push(lines.join("\n"));
        }
    }
    let or_none = |text: String| if text.is_empty() { NONE.to_owned() } else { text };
    format!(
        "# Follow-ups\n_Gathered from every Open Items section. Change a task in its own file._\n\
         _Updated: {} UTC | {} active items_\n\n## Active Items\n\n{}\n\n{OTHER_ITEMS}\n\n{}\n",
        now.format("%Y-%m-%d %H:%M"),
        items.len(),
        or_none(items.join("\n\n")),
        or_none(other.join("\n")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statuses_are_canonicalised() {
        let allowed = ["open", "in_progress", "blocked", "done", "cancelled"].map(String::from);
        for (written, meant) in [
            ("Done (finally)", Some("done")),
            ("In Progress", Some("in_progress")),
            ("in-progress", Some("in_progress")),
            ("shipped on Friday", Some("done")),
            ("No longer pursued", Some("cancelled")),
            ("active", Some("in_progress")),
            ("currently blocked by legal", Some("blocked")),
            ("not done", None),
            ("isn't yet done", None),
            ("decided", None),
        ] {
            assert_eq!(canonical_status(written, &allowed), meant, "{written}");
        }
        assert_eq!(canonical_status("Active", &["in_progress".into(), "active".into()]), Some("active"));
    }

    #[test]
    fn a_task_line_is_split_into_its_parts() {
        let task = Task::parse("**[open]** Re-run the follow-up - Assignee: [[jo]] — DUE 2027-01-20");
        let parts = (task.title.as_str(), task.owner.as_deref(), task.due.as_deref());
        assert_eq!(parts, ("Re-run the follow-up", Some("[[jo]]"), Some("2027-01-20")));
    }
}
