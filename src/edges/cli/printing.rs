//! The API's replies, for a person at a terminal.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::edges::http::{CommitList, Diagnosis, FactList, Issued, Revoked, TokenList};
use crate::{
    BackupErasure, Consolidated, Difference, DriftReport, FactChanges, FactRecord, FactStatus, Forgotten,
    Recall, Reflected, ReflectionFinding, Source, Undone,
};

pub trait Printable: DeserializeOwned {
    fn print(&self) -> String;

    /// Whether the command should exit with a failure, though the request was answered.
    fn has_failed(&self) -> bool {
        false
    }
}

/// Memory holds other people's words, which must not drive the terminal.
pub fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}

impl Printable for Recall {
    fn print(&self) -> String {
        or(self.text.clone(), "Nothing was recalled.")
    }
}

impl Printable for FactList {
    fn print(&self) -> String {
        let files = self.facts.chunk_by(|a, b| a.path == b.path);
        let files =
            files.map(|facts| format!("{} ({})\n{}", facts[0].entity, facts[0].path, lines(facts, fact)));
        or(files.collect::<Vec<_>>().join("\n"), "There are no such facts.")
    }
}

fn fact(fact: &FactRecord) -> String {
    let mut notes = Vec::from_iter(fact.timestamp.map(|day| day.to_string()));
    if fact.source != Source::User {
        notes.push(name(&fact.source));
    }
    if fact.status != FactStatus::Current {
        notes.push(name(&fact.status));
    }
    let line = format!("  {}  {}  [{}]", fact.id, fact.content, notes.join(", "));
    let Some(evidence) = &fact.evidence else { return line };
    let doubt = if evidence.lines.is_none() { " (unchecked)" } else { "" };
    format!("{line}\n{:16}{}: “{}”{doubt}", "", evidence.speaker, evidence.quote)
}

impl Printable for CommitList {
    fn print(&self) -> String {
        let listed = lines(&self.commits, |commit| {
            let undone = if commit.undone { " (undone)" } else { "" };
            format!("{}  {}  {}{undone}", short(&commit.commit), commit.date, commit.message)
        });
        listed + if self.next_cursor.is_some() { "There are more; raise --limit." } else { "" }
    }
}

impl Printable for FactChanges {
    fn print(&self) -> String {
        let signed = |sign: char, fact: &FactRecord| format!("{sign} {}: {}", fact.entity, fact.content);
        let added = lines(&self.added, |fact| signed('+', fact));
        let removed = lines(&self.removed, |fact| signed('-', fact));
        let changed =
            lines(&self.changed, |pair| format!("{} → {}", signed('~', &pair.old), pair.new.content));
        [added, removed, changed].concat()
    }
}

impl Printable for Difference {
    fn print(&self) -> String {
        format!("{}\n{}", or(self.facts.print(), "No fact changed.\n"), self.patch)
    }
}

impl Printable for Undone {
    fn print(&self) -> String {
        match &self.commit {
            _ if self.already_undone => "That was undone already.".to_owned(),
            Some(commit) => format!("{}Undone in {}.", self.facts.print(), short(commit)),
            None => format!("{}Nothing was changed.", self.facts.print()),
        }
    }
}

impl Printable for Forgotten {
    fn print(&self) -> String {
        let found = &self.found;
        let mut text = match &found.preview {
            _ if found.matches == 0 => "The memory holds nothing of it.\n".to_owned(),
            Some(preview) => {
                let facts = lines(&preview.facts, |fact| format!("- {}: {}", fact.path, fact.content));
                let said = lines(&preview.lines, |line| format!("- {}: {}", line.path, line.content));
                let files = lines(&preview.files, |file| format!("~ {file}"));
                format!("{facts}{said}{files}Nothing was changed.\n")
            }
            None => format!(
                "Erased from {} file(s) and message(s) in {} commit(s), with {} fact(s).\n",
                found.matches, found.commits_rewritten, found.facts_erased
            ),
        };
        if !found.longer_words.is_empty() {
            text +=
                &format!("These stay, unless you add --inside-words: {}\n", found.longer_words.join(", "));
        }
        text + &warnings(&self.erased.warnings)
    }

    fn has_failed(&self) -> bool {
        self.erased.backup == BackupErasure::Pending
    }
}

impl Printable for Issued {
    fn print(&self) -> String {
        self.token.clone()
    }
}

impl Printable for TokenList {
    fn print(&self) -> String {
        let listed = lines(&self.tokens, |grant| {
            let right = if grant.read_only { "read-only" } else { "read-write" };
            let reads: String = grant.reads.iter().map(|name| format!("  reads {name}")).collect();
            let expiry = grant.expires_at.map(|time| format!("  until {time}")).unwrap_or_default();
            format!("{}  {}  {right:10}  {}{reads}{expiry}", grant.id, grant.created_at, grant.user_id)
        });
        or(listed, "There are no tokens.")
    }
}

impl Printable for Revoked {
    fn print(&self) -> String {
        format!("Revoked {}.", self.revoked.join(", "))
    }
}

impl Printable for DriftReport {
    fn print(&self) -> String {
        let listed = lines(&self.drifts, |drift| {
            let content =
                drift.new_entry.as_ref().or(drift.old_entry.as_ref()).map_or("", |entry| entry.content());
            format!("{:18} {content}\n{:18} {}", name(&drift.drift_type), "", drift.reason)
        });
        let (added, removed, changed) = (self.added.len(), self.removed.len(), self.changed.len());
        format!("{listed}{added} added, {removed} removed, {changed} changed.\n{}", warnings(&self.warnings))
    }
}

impl Printable for Consolidated {
    fn print(&self) -> String {
        let report = &self.consolidate;
        let mut text = report.diff.clone().unwrap_or_default();
        for (tool, result) in &report.results {
            text += &format!("{tool}: {}\n", result.summary);
            text += &lines(&result.skipped, |note| format!("  skipped: {note}"));
            text += &lines(&result.errors, |note| format!("  errors: {note}"));
        }
        if report.commits.is_empty() {
            return text + "Nothing was changed.";
        }
        let commits: Vec<&str> = report.commits.iter().map(|commit| short(commit)).collect();
        format!("{text}Commits: {}", commits.join(" "))
    }

    fn has_failed(&self) -> bool {
        !self.consolidate.is_complete()
    }
}

impl Printable for Reflected {
    fn print(&self) -> String {
        let print = |finding: &ReflectionFinding| {
            let ReflectionFinding { id, entity, fact, reason, .. } = finding;
            let (action, kind) = (name(&finding.action), name(&finding.drift_type));
            format!("{action:9} {entity}: {}\n{:9} {kind}: {reason}\n{:9} {id}", fact.content, "", "")
        };
        let mut findings = lines(&self.findings, print);
        if !self.waiting.is_empty() {
            findings
                .push_str(&format!("These wait for --accept or --reject:\n{}", lines(&self.waiting, print)));
        }
        let ending = match &self.commit {
            Some(commit) => format!("Repaired in {}.", short(commit)),
            None => "Nothing was changed.".to_owned(),
        };
        format!("{}{}{ending}", or(findings, "Nothing was found. "), warnings(&self.warnings))
    }
}

impl Printable for Diagnosis {
    fn print(&self) -> String {
        lines(&self.checks, |check| {
            let cure = check.cure.as_ref().map(|cure| format!("\n{:18} {cure}.", ""));
            format!("{:10} {:7} {}{}", check.name, check.state, check.detail, cure.unwrap_or_default())
        })
    }

    fn has_failed(&self) -> bool {
        !self.healthy
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

/// The word that the API has for a variant.
fn name(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

fn lines<T>(items: &[T], line: impl Fn(&T) -> String) -> String {
    items.iter().map(|item| line(item) + "\n").collect()
}

fn or(text: String, otherwise: &str) -> String {
    if text.is_empty() { otherwise.to_owned() } else { text }
}

fn warnings(warnings: &[String]) -> String {
    lines(warnings, |warning| format!("Warning: {warning}"))
}
