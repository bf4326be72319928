//! The Markdown body of an entity, as a list of blocks that keep their exact text.

use std::sync::LazyLock;

use regex::Regex;

use super::ledger::{DOUBTS, Source};
use super::tasks::OPEN_ITEMS;
use crate::base::ids::FactId;
use crate::base::text;

static BULLET: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s*(?:[-*+•↳]|\d{1,3}[.)])(?:\s+|$)"));
static HEADING: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\s{0,3}(#{1,6})(?:\s+|$)(.*)"));
static TAG: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)\[(?:ALWAYS_LOAD|Strength:[^\]]*)\]"));
/// Lines that hold no fact: rules, comments, table borders, placeholders and stray JSON.
static DECORATION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^(?:[-*_=+|: ]+|<!--.*-->|\{".*\}|_\(none\)_|```.*)$"#));

pub const ALWAYS_LOAD: &str = "[ALWAYS_LOAD]";

#[derive(Clone, Debug)]
pub struct Body {
    pub blocks: Vec<Block>,
    pub newline: &'static str,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub raw: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Heading {
        level: usize,
        title: String,
        /// See [`section_key`].
        key: String,
    },
    /// A bullet or a paragraph. The entity gives it its id.
    Fact {
        text: String,
        id: Option<FactId>,
    },
    /// `/START` and `/END` fence a section in older files.
    Start,
    End,
    Blank,
    Other,
}

/// Where a new fact goes.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Section(String),
    After(FactId),
    End,
}

/// A fact of the body, with the heading above it.
pub struct Line<'a> {
    pub text: &'a str,
    pub id: Option<&'a FactId>,
    /// Empty under the file's title.
    pub heading: &'a str,
    pub nested: bool,
}

impl Kind {
    fn heading(level: usize, title: &str) -> Self {
        Self::Heading { level, title: title.to_owned(), key: section_key(title) }
    }

    /// Whether it ends the section above it.
    fn is_border(&self) -> bool {
        matches!(self, Self::Heading { .. } | Self::Start | Self::End)
    }

    fn opens(&self, section_key: &str) -> bool {
        matches!(self, Self::Heading { level: 2.., key, .. } if key == section_key)
    }

    /// The heading that the lines below it are under, if it changes that.
    fn heading_below(&self) -> Option<&str> {
        match self {
            Self::Heading { level: 1, .. } | Self::End => Some(""),
            Self::Heading { title, .. } => Some(title),
            _ => None,
        }
    }
}

impl Block {
    pub fn fact(&self) -> Option<&FactId> {
        match &self.kind {
            Kind::Fact { id, .. } => id.as_ref(),
            _ => None,
        }
    }

    pub fn is_bullet(&self) -> bool {
        BULLET.is_match(&self.raw)
    }

    pub fn is_nested(&self) -> bool {
        self.raw.starts_with([' ', '\t'])
    }
}

impl Body {
    pub fn parse(source: &str) -> Self {
        let lines: Vec<&str> = source.split_inclusive('\n').collect();
        let mut blocks = Vec::new();
        let mut rest = lines.as_slice();
        while let Some(first) = rest.first() {
            let (length, kind) = match fenced(rest) {
                Some(length) => (length, None),
                None => structure(first).map_or_else(|| (fact_length(rest), None), |kind| (1, Some(kind))),
            };
            let raw = rest[..length].concat();
            let kind = kind.unwrap_or_else(|| Kind::Fact { text: fact_text(&raw), id: None });
            blocks.push(Block { raw, kind });
            rest = &rest[length..];
        }
        Self { blocks, newline: if source.contains("\r\n") { "\r\n" } else { "\n" } }
    }

    pub fn render(&self) -> String {
        self.blocks.iter().map(|block| block.raw.as_str()).collect()
    }

    pub fn title(&self) -> Option<String> {
        self.blocks.iter().find_map(|block| match &block.kind {
            Kind::Heading { level: 1, title, .. } => Some(plain_heading(title)),
            _ => None,
        })
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut heading = "";
        self.blocks.iter().filter_map(move |block| {
            heading = block.kind.heading_below().unwrap_or(heading);
            let Kind::Fact { text, id } = &block.kind else { return None };
            Some(Line { text, id: id.as_ref(), heading, nested: block.is_nested() })
        })
    }

    pub fn position(&self, fact: &FactId) -> Option<usize> {
        self.blocks.iter().position(|block| block.fact() == Some(fact))
    }

    /// Gives the heading that the fact is then under.
    pub fn insert(&mut self, place: &Place, id: FactId, text: &str, source: Source) -> &str {
        let at = match place {
            Place::Section(title) => self.section_end(title),
            Place::After(fact) => {
                self.position(fact).map_or_else(|| self.end(), |at| self.after_children(at))
            }
            Place::End => self.end(),
        };
        let before = at.checked_sub(1).map(|at| &self.blocks[at]);
        let bullet = if before.is_some_and(|block| block.raw.starts_with("* ")) { "* " } else { "- " };
        let joins = before.is_none_or(|block| match block.kind {
            Kind::Heading { level, .. } => level > 1,
            _ => block.kind == Kind::Blank || block.is_bullet(),
        });
        let fact = self.fact(bullet, id, text, source);
        self.splice(at, (!joins).then(|| self.blank()).into_iter().chain([fact]).collect());
        self.blocks[..at].iter().rev().find_map(|block| block.kind.heading_below()).unwrap_or_default()
    }

    /// Puts another fact in the place of `old`, with the same bullet and indent.
    pub fn replace(&mut self, old: &FactId, id: FactId, text: &str, source: Source) {
        if let Some(at) = self.position(old) {
            let bullet = BULLET.find(&self.blocks[at].raw).map_or("- ", |found| found.as_str());
            self.blocks[at] = self.fact(bullet, id, text, source);
        }
    }

    pub fn remove(&mut self, fact: &FactId) {
        if let Some(at) = self.position(fact) {
            self.blocks.remove(at);
        }
    }

    /// Removes the headings with nothing under them of whose title `goes` is true.
    pub fn drop_empty_sections(&mut self, goes: &dyn Fn(&str) -> bool) {
        for at in (0..self.blocks.len()).rev() {
            let Kind::Heading { level: level @ 2.., title, .. } = &self.blocks[at].kind else { continue };
            let end =
                at + 1 + self.blocks[at + 1..].iter().take_while(|block| block.kind == Kind::Blank).count();
            let is_next =
                |block: &Block| matches!(block.kind, Kind::Heading { level: next, .. } if next <= *level);
            if self.blocks.get(end).is_none_or(is_next) && goes(title) {
                self.blocks.drain(at..end);
            }
        }
    }

    /// The heading and text of each section that is marked to be loaded with its entity.
    pub fn always_loaded(&self) -> impl Iterator<Item = (&str, String)> {
        self.blocks.iter().enumerate().filter_map(|(at, block)| match &block.kind {
            Kind::Heading { title, .. } if title.contains(ALWAYS_LOAD) => {
                let start = at - usize::from(at > 0 && self.blocks[at - 1].kind == Kind::Start);
                let end = self.next_section(at);
                let end =
                    end + usize::from(self.blocks.get(end).is_some_and(|block| block.kind == Kind::End));
                let text: String = self.blocks[start..end].iter().map(|block| block.raw.as_str()).collect();
                Some((title.as_str(), text.trim_end().to_owned()))
            }
            _ => None,
        })
    }

    fn fact(&self, bullet: &str, id: FactId, text: &str, source: Source) -> Block {
        // A backslash keeps a fact that starts like Markdown structure from being read as such.
        let escape = if starts_like_structure(text) { "\\" } else { "" };
        let raw = format!("{bullet}{escape}{}{}", source.marked(text), self.newline);
        Block { raw, kind: Kind::Fact { text: text.to_owned(), id: Some(id) } }
    }

    pub(super) fn blank(&self) -> Block {
        Block { raw: self.newline.to_owned(), kind: Kind::Blank }
    }

    pub(super) fn splice(&mut self, at: usize, blocks: Vec<Block>) {
        if let Some(before) = self.blocks[..at].last_mut().filter(|block| !block.raw.ends_with('\n')) {
            before.raw.push_str(self.newline);
        }
        self.blocks.splice(at..at, blocks);
    }

    pub(super) fn heading(&self, title: &str) -> Option<usize> {
        let wanted = section_key(title);
        self.blocks.iter().position(|block| block.kind.opens(&wanted))
    }

    pub(super) fn next_section(&self, heading: usize) -> usize {
        let next = self.blocks[heading + 1..].iter().position(|block| block.kind.is_border());
        next.map_or(self.blocks.len(), |at| heading + 1 + at)
    }

    pub(super) fn before_blanks(&self, at: usize) -> usize {
        self.blocks[..at].iter().rposition(|block| block.kind != Kind::Blank).map_or(at, |at| at + 1)
    }

    pub(super) fn after_children(&self, at: usize) -> usize {
        let indent = |block: &Block| block.raw.len() - block.raw.trim_start().len();
        let is_child = |block: &&Block| block.kind != Kind::Blank && indent(block) > indent(&self.blocks[at]);
        at + 1 + self.blocks[at + 1..].iter().take_while(is_child).count()
    }

    /// The end of the section, which is added if there is none.
    pub(super) fn section_end(&mut self, title: &str) -> usize {
        if let Some(at) = self.heading(title) {
            return self.before_blanks(self.next_section(at));
        }
        let at = self.end();
        let kind = Kind::heading(2, title);
        self.splice(at, vec![self.blank(), Block { raw: format!("## {title}{}", self.newline), kind }]);
        at + 2
    }

    /// The end of the body, but above closing Open Items, where a plain fact would read as a task.
    pub(super) fn end(&self) -> usize {
        let last = self.blocks.iter().rposition(|block| block.kind.is_border());
        let tasks = last.filter(|&at| self.blocks[at].kind.opens(&section_key(OPEN_ITEMS)));
        self.before_blanks(tasks.unwrap_or(self.blocks.len()))
    }
}

/// A heading without its tags and emphasis.
pub fn plain_heading(title: &str) -> String {
    text::one_line(&TAG.replace_all(title, "").replace('*', ""))
}

/// Equal for headings that differ only in tags, emoji, emphasis or case.
pub fn section_key(title: &str) -> String {
    text::fold(&TAG.replace_all(title, ""))
}

/// A fact on one line, without its bullet or the marks of its source and of any doubt.
pub fn fact_text(raw: &str) -> String {
    let line = text::one_line(after_bullet(raw));
    let text = if line.ends_with(")_") { without_marks(&line) } else { &line };
    text.strip_prefix('\\').filter(|rest| starts_like_structure(rest)).unwrap_or(text).to_owned()
}

fn after_bullet(raw: &str) -> &str {
    &raw[BULLET.find(raw).map_or(0, |bullet| bullet.end())..]
}

fn without_marks(line: &str) -> &str {
    let undoubted = line
        .strip_suffix(")_")
        .and_then(|rest| rest.rsplit_once(" _("))
        .filter(|(_, mark)| DOUBTS.contains(mark));
    let line = undoubted.map_or(line, |(rest, _)| rest);
    // Stored files also have the second wording of the mark for what is quoted.
    let mut marks =
        Source::MARKED.iter().map(|it| it.marked("")).chain([" _(quoted from earlier mail)_".into()]);
    marks.find_map(|mark| line.strip_suffix(&mark)).unwrap_or(line)
}

fn starts_like_structure(text: &str) -> bool {
    let text = text.trim_start_matches('\\');
    text.starts_with(['#', '>', '<']) || BULLET.is_match(text) || DECORATION.is_match(text)
}

/// The kind of a line that is no part of a fact.
fn structure(line: &str) -> Option<Kind> {
    let trimmed = line.trim();
    let has_no_words = || after_bullet(line).chars().all(|c| c.is_whitespace() || c.is_control());
    Some(match trimmed.starts_with('#').then(|| HEADING.captures(line)).flatten() {
        _ if trimmed.is_empty() => Kind::Blank,
        Some(found) => Kind::heading(found[1].len(), found[2].trim()),
        None if trimmed.starts_with("/START") => Kind::Start,
        None if trimmed.starts_with("/END") => Kind::End,
        None if DECORATION.is_match(trimmed) || has_no_words() => Kind::Other,
        None => return None,
    })
}

/// The number of lines in a closed code block that starts here.
fn fenced(lines: &[&str]) -> Option<usize> {
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    lines.first().filter(|line| is_fence(line))?;
    lines[1..].iter().position(is_fence).map(|at| at + 2)
}

fn fact_length(lines: &[&str]) -> usize {
    let is_bullet = BULLET.is_match(lines[0]);
    let continues = |line: &&&str| {
        let starts_anew = BULLET.is_match(line) || line.starts_with(['|', '*']) || structure(line).is_some();
        !starts_anew && (!is_bullet || line.starts_with([' ', '\t']))
    };
    1 + lines[1..].iter().take_while(continues).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inserted(body: &str, place: Place, text: &str) -> String {
        let mut body = Body::parse(body);
        body.insert(&place, FactId::random(), text, Source::User);
        body.render()
    }

    #[test]
    fn bullets_and_paragraphs_are_facts() {
        let source = "# T\n/START\n### A\n* one\n  more\n   ↳ two\n/END A\n\nThree\nfour\n---\n{\"id\":1}";
        let body = Body::parse(source);
        assert_eq!(body.lines().map(|line| line.text).collect::<Vec<_>>(), ["one more", "two", "Three four"]);
        assert_eq!(body.render(), source);
    }

    #[test]
    fn a_fact_joins_its_section_in_the_style_of_the_file() {
        assert_eq!(
            inserted(
                "/START\r\n### 🌱 **Core** [ALWAYS_LOAD]\r\n* a\r\n/END x",
                Place::Section("core".into()),
                "b"
            ),
            "/START\r\n### 🌱 **Core** [ALWAYS_LOAD]\r\n* a\r\n* b\r\n/END x"
        );
        assert_eq!(inserted("# T", Place::Section("New".into()), "b"), "# T\n\n## New\n- b\n");
        assert_eq!(
            inserted("# T\n\n## Open Items\n- x\n", Place::End, "b"),
            "# T\n\n- b\n\n## Open Items\n- x\n"
        );
    }

    #[test]
    fn a_fact_that_looks_like_structure_reads_back_as_itself() {
        for text in
            ["## SEMANTIC INDEX", "---", "- x", "1. x", "```", "\\# x", "/END", "<!-- x -->", "{\"a\":1}"]
        {
            let body = Body::parse(&inserted("# T\n", Place::End, text));
            assert_eq!(body.lines().map(|line| line.text).collect::<Vec<_>>(), [text]);
        }
    }
}
