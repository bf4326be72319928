//! YAML frontmatter, kept as text so that setting one key leaves the others as they were typed.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::yaml::{self, MAX_GROWTH};
use crate::base::text;

const MAX_STACKED: usize = 32;

static KEY: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^(?:"([^"]+)"|'([^']+)'|([^\s#:*>-][^:]*?))\s*:(?:\s|$)"#));

#[derive(Clone, Debug, Default)]
pub struct Frontmatter {
    /// The text as read, until something is set.
    original: Option<String>,
    entries: Vec<Entry>,
}

/// A top-level key with the lines that belong to it, or comments with no key.
#[derive(Clone, Debug)]
struct Entry {
    key: String,
    value: Value,
    lines: String,
    /// Not valid YAML as it was written; read as plain text.
    broken: bool,
}

impl Frontmatter {
    /// Splits off the leading block, and any second one stacked beneath it. The upper block's keys win.
    pub fn split(file: &str) -> (Self, &str) {
        let mut frontmatter = Self::default();
        let mut rest = file;
        for _ in 0..MAX_STACKED {
            let Some((yaml, after)) = leading_block(rest) else { break };
            let entries = entries(yaml);
            let stacked = rest.len() < file.len();
            // Two rules around prose look like a block; a stacked one always names the entity's type.
            if stacked && !entries.iter().any(|entry| entry.key == "type") {
                break;
            }
            let above: HashSet<String> = frontmatter.values().map(|(key, _)| key.to_owned()).collect();
            frontmatter.entries.extend(entries.into_iter().filter(|entry| !above.contains(&entry.key)));
            rest = after;
        }
        frontmatter.original = Some(file[..file.len() - rest.len()].to_owned());
        (frontmatter, rest)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        let set = self.entries.iter().filter(|entry| !entry.key.is_empty() && !entry.value.is_null());
        set.map(|entry| (entry.key.as_str(), &entry.value))
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether there is a block, and a YAML parser would accept it.
    pub fn is_valid(&self) -> bool {
        let is_yaml =
            |entry: &Entry| !entry.broken || (!entry.key.is_empty() && yaml::read(&entry.lines, 1).is_some());
        if self.fences() == Some(1) {
            return false;
        }
        let top = self.original.as_deref().and_then(leading_block).map(|(yaml, _)| entries(yaml));
        top.map_or(self.original.is_none() && !self.is_empty(), |entries| entries.iter().all(is_yaml))
    }

    pub fn set(&mut self, key: &str, value: Value) {
        if self.get(key) == Some(&value) {
            return;
        }
        self.original = None;
        let entry = Entry { key: key.to_owned(), lines: yaml::write(key, &value), value, broken: false };
        match self.entries.iter_mut().find(|old| old.key == key) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.original = None;
        self.entries.retain(|entry| entry.key != key);
    }

    /// Makes one valid block of what was read, quoting the values that were not YAML.
    pub fn repair(&mut self) {
        let is_misfenced = self.fences().is_some_and(|fences| fences != 0 && fences != 2);
        for entry in self.entries.iter_mut().filter(|entry| entry.broken) {
            let comment = || entry.lines.lines().map(|line| format!("# {line}\n")).collect();
            entry.lines =
                if entry.key.is_empty() { comment() } else { yaml::write(&entry.key, &entry.value) };
            entry.broken = false;
            self.original = None;
        }
        if is_misfenced {
            self.original = None;
        }
    }

    fn fences(&self) -> Option<usize> {
        self.original.as_ref().map(|text| text.lines().filter(is_fence).count())
    }

    pub fn render(&self, newline: &str) -> String {
        self.original.clone().unwrap_or_else(|| {
            let lines = self.entries.iter().flat_map(|entry| entry.lines.lines());
            ["---"].into_iter().chain(lines).chain(["---"]).flat_map(|line| [line, newline]).collect()
        })
    }
}

fn is_fence(line: &&str) -> bool {
    line.trim_end() == "---"
}

/// The YAML between the first two fences, and the text after them.
///
/// A block whose second fence was forgotten ends with its keys, if one of those is an entity's own.
fn leading_block(text: &str) -> Option<(&str, &str)> {
    let start = text.trim_start_matches(['\r', '\n', ' ']);
    let inside = &start[start.split_inclusive('\n').next().filter(is_fence)?.len()..];
    let length = |goes_on: &dyn Fn(&&str) -> bool| {
        inside.split_inclusive('\n').take_while(goes_on).map(str::len).sum()
    };
    let is_own =
        |yaml: &str| yaml.lines().any(|line| line.starts_with("type:") || line.starts_with("title:"));
    let (fenced, rest) = inside.split_at(length(&|line| !is_fence(line)));
    let unfenced = inside.split_at(length(&|line| {
        KEY.is_match(line) || line.starts_with([' ', '\t']) || line.starts_with("- ")
    }));
    // A rule further down the body is no fence.
    let runs_into_body = fenced.lines().any(|line| line.starts_with("# ") || line.starts_with("## "))
        && fenced.lines().any(|line| line.trim().is_empty())
        && yaml::read(fenced, MAX_GROWTH).is_none();
    if (rest.is_empty() || runs_into_body) && is_own(unfenced.0) {
        return Some(unfenced);
    }
    let first = fenced.lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let is_yaml = first.is_none_or(|line| KEY.is_match(line) || line.trim() == "{}") || is_own(fenced);
    let fence = rest.split_inclusive('\n').next()?;
    is_yaml.then_some((fenced, &rest[fence.len()..]))
}

fn entries(yaml: &str) -> Vec<Entry> {
    let mut groups: Vec<(String, String)> = Vec::new();
    for line in yaml.split_inclusive('\n').filter(|line| line.trim() != "{}") {
        let key = KEY.captures(line).and_then(|found| found.iter().skip(1).flatten().next());
        match (key, groups.last_mut()) {
            (None, Some((key, lines))) if key.is_empty() || !line.starts_with('#') => lines.push_str(line),
            _ => groups.push((key.map_or("", |key| key.as_str()).to_owned(), line.to_owned())),
        }
    }
    // Of a key that stands twice the last counts, and the other is a stray line.
    let mut later = HashSet::new();
    groups.iter_mut().rev().filter(|(key, _)| !later.insert(key.clone())).for_each(|(key, _)| key.clear());
    let whole = yaml::read(yaml, MAX_GROWTH).unwrap_or_default();
    groups.into_iter().map(|(key, lines)| entry(key, lines, &whole)).collect()
}

fn entry(key: String, lines: String, whole: &Value) -> Entry {
    let written = text::one_line(KEY.find(&lines).map_or("", |found| &lines[found.end()..]));
    let alone = || yaml::read(&lines, 1)?.as_object()?.values().next().cloned();
    // YAML would read an unquoted wikilink as a nested list.
    let parsed = if written.starts_with("[[") { None } else { whole.get(&key).cloned().or_else(alone) };
    let is_stray = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let broken = if key.is_empty() { lines.lines().any(is_stray) } else { parsed.is_none() };
    let value = parsed.unwrap_or_else(|| {
        if written.starts_with("[[") && written.contains("]],") {
            written.split_inclusive("]],").map(|link| link.trim().trim_end_matches(',')).collect()
        } else {
            written.into()
        }
    });
    Entry { key, value, lines, broken }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(file: &str) -> String {
        let (mut frontmatter, body) = Frontmatter::split(file);
        assert_eq!(frontmatter.render("\n") + body, file);
        frontmatter.repair();
        frontmatter.render("\n") + body
    }

    #[test]
    fn broken_values_are_quoted_and_the_rest_is_untouched() {
        assert_eq!(
            repaired("---\n# mine\nsummary: plan: move in May\ncolour:   red # why\n---\nBody\n"),
            "---\n# mine\nsummary: 'plan: move in May'\ncolour:   red # why\n---\nBody\n"
        );
    }

    #[test]
    fn stacked_blocks_become_one_with_quoted_links() {
        assert_eq!(
            repaired("---\ntype: a\n---\n\n---\ntype: b\nby: [[x]], [[y]]\nfor: [[z]]\n---\nBody"),
            "---\ntype: a\nby:\n- '[[x]]'\n- '[[y]]'\nfor: '[[z]]'\n---\nBody"
        );
    }

    #[test]
    fn a_block_with_a_missing_fence_or_a_stray_line_is_made_one_valid_block() {
        for (file, whole) in [
            ("---\ntype: a\n\n# T\n- x\n", "---\ntype: a\n---\n\n# T\n- x\n"),
            ("---\ntype: a\n\n# T\n- x\n---\nMore\n", "---\ntype: a\n---\n\n# T\n- x\n---\nMore\n"),
            ("---\ntype: a\ntype: b\n---\n- x\n", "---\n# type: a\ntype: b\n---\n- x\n"),
            ("---\noops\ntype: a\n---\n- x\n", "---\n# oops\ntype: a\n---\n- x\n"),
        ] {
            assert!(!Frontmatter::split(file).0.is_valid(), "{file}");
            assert_eq!(repaired(file), whole);
        }
    }

    #[test]
    fn rules_around_prose_are_not_frontmatter() {
        for file in ["---\nJust words\n---\nMore", "---\nNote: never closed\n"] {
            assert_eq!(Frontmatter::split(file).1, file);
        }
    }
}
