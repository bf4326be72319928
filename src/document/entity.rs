//! An entity: its Markdown file and its ledger, kept in agreement. Where they differ, the Markdown wins.

use std::collections::{HashMap, VecDeque};
use std::sync::LazyLock;

use chrono::NaiveDate;
use regex::Regex;

use super::body::{ALWAYS_LOAD, Kind, Place, plain_heading, section_key};
use super::file::EntityFile;
use super::ledger::{EventKind, Fact, FactStatus, Ledger, Provenance, Source, fact_key};
use super::links::{leads_to, target_key};
use super::metadata::Filters;
use super::names::name_key;
use super::tasks::{OPEN_ITEMS, Task};
use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;

const LEDGER_FOLDER: &str = ".diffmem/facts/";
const CORE_FACTS: usize = 12;
/// The section of the one fact that lives outside the body.
pub const STATUS_SECTION: &str = "frontmatter";

#[derive(Clone, Debug)]
pub struct Entity {
    pub path: MemoryPath,
    pub file: EntityFile,
    pub ledger: Ledger,
    /// False while there is only a ledger: the file was deleted, or nothing proposed for it was supported.
    pub exists: bool,
    /// The length of the ledger as it was read.
    saved: usize,
}

impl Entity {
    /// Reads an entity. Lines with no record, and records with no line, count as a person's undated edits.
    pub fn open(path: MemoryPath, file: Option<&str>, ledger: &str) -> Self {
        Self::with_ledger(path, file, Ledger::parse(ledger))
    }

    /// Opens a later version of this entity, without parsing again the events that it has.
    pub fn open_later(&self, file: Option<&str>, ledger: &str) -> Self {
        Self::with_ledger(self.path.clone(), file, self.ledger.parse_later(ledger))
    }

    fn with_ledger(path: MemoryPath, file: Option<&str>, ledger: Ledger) -> Self {
        let mut entity =
            Self { path, file: EntityFile::parse(""), saved: ledger.text().len(), ledger, exists: false };
        entity.rewrite(file, |_| Provenance::new("manual", None, Source::Manual));
        entity
    }

    /// For an entity that was just read: whether a commit changed its file and not its ledger.
    pub fn has_unsaved_events(&self) -> bool {
        self.ledger.text().len() > self.saved
    }

    /// The ledger as it was read.
    pub fn saved_ledger(&self) -> Ledger {
        Ledger::parse(&self.ledger.text()[..self.saved])
    }

    /// Takes the file's text as the truth, and records the facts that came and went with it.
    pub fn rewrite(&mut self, file: Option<&str>, provenance: impl Fn(&str) -> Provenance) {
        for id in self.take_lines(file, &provenance) {
            self.ledger.record(&id, EventKind::Retract { reason: None }, &provenance(""));
        }
    }

    /// Records the facts that came with the text, and gives those that went.
    pub fn take_lines(&mut self, file: Option<&str>, provenance: impl Fn(&str) -> Provenance) -> Vec<FactId> {
        (self.file, self.exists) = (EntityFile::parse(file.unwrap_or_default()), file.is_some());
        let mut recorded: HashMap<String, VecDeque<FactId>> = HashMap::new();
        for fact in self.current() {
            recorded.entry(fact.key.clone()).or_default().push_back(fact.id.clone());
        }
        let status =
            self.file.status().map(|status| (format!("status: {status}"), STATUS_SECTION.to_owned()));
        let lines = self.file.body.lines().map(|line| (line.text.to_owned(), line.heading.to_owned()));
        let mut ids = Vec::new();
        for (text, section) in lines.chain(status).collect::<Vec<_>>() {
            let id = recorded.get_mut(&fact_key(&text)).and_then(VecDeque::pop_front).unwrap_or_else(|| {
                let mut id = FactId::derived(&format!("{} {} {text}", self.path, self.ledger.facts().len()));
                // A ledger that facts have moved out of can reach the same length twice.
                while self.ledger.get(&id).is_some() {
                    id = FactId::derived(id.as_str());
                }
                let assert =
                    EventKind::Assert { text: text.clone(), section: section.clone(), unplaced: false };
                self.ledger.record(&id, assert, &provenance(&text));
                id
            });
            self.ledger.respell(&id, &text, &section);
            ids.push(id);
        }
        let mut ids = ids.into_iter();
        for block in &mut self.file.body.blocks {
            if let Kind::Fact { id, .. } = &mut block.kind {
                *id = ids.next();
            }
        }
        let mut gone: Vec<FactId> = recorded.into_values().flatten().collect();
        gone.sort();
        gone
    }

    pub fn ledger_path(entity: &MemoryPath) -> MemoryPath {
        MemoryPath::known(format!("{LEDGER_FOLDER}{}.jsonl", entity.link()))
    }

    /// The entity whose ledger is at this path.
    pub fn of_ledger(ledger: &MemoryPath) -> Option<MemoryPath> {
        let link = ledger.as_str().strip_prefix(LEDGER_FOLDER)?.strip_suffix(".jsonl")?;
        MemoryPath::new(&format!("{link}.md")).ok()
    }

    pub fn name(&self) -> String {
        let descriptor = self.file.descriptor();
        let name =
            descriptor.text("title").or_else(|| descriptor.text("name")).or_else(|| self.file.body.title());
        name.unwrap_or_else(|| self.path.stem().replace('_', " "))
    }

    /// Whether its file has a wikilink to that one, or its stem in a key.
    pub fn refers_to(&self, other: &MemoryPath) -> bool {
        let leads_there = |link: regex::Captures| leads_to(&target_key(&link[1]), other);
        self.exists
            && (self.file.references().any(|stem| stem == other.stem())
                || text::WIKILINK.captures_iter(&self.file.render()).any(leads_there))
    }

    /// Every name but the main one.
    pub fn aliases(&self) -> Vec<String> {
        let descriptor = self.file.descriptor();
        let main = name_key(&self.name());
        let names = descriptor.text("name").into_iter().chain(descriptor.list("aliases"));
        names.filter(|name| name_key(name) != main).collect()
    }

    pub fn current(&self) -> impl Iterator<Item = &Fact> {
        self.ledger.facts().iter().filter(|fact| fact.is_current())
    }

    fn current_on(&self, day: Option<NaiveDate>) -> impl Iterator<Item = &Fact> {
        self.ledger.facts().iter().filter(move |fact| fact.status(day) == Some(FactStatus::Current))
    }

    pub fn status_fact(&self) -> Option<&Fact> {
        self.ledger.facts().iter().rfind(|fact| fact.is_current() && fact.section == STATUS_SECTION)
    }

    /// The current facts in the order of the file.
    pub fn in_order(&self) -> impl Iterator<Item = &Fact> {
        self.status_fact()
            .into_iter()
            .chain(self.file.body.lines().filter_map(|line| self.ledger.get(line.id?)))
    }

    /// The facts that are current on that day, but for hearsay.
    pub fn own_words(&self, as_of: Option<NaiveDate>) -> Vec<&Fact> {
        self.current_on(as_of).filter(|fact| !fact.provenance(as_of).source.is_hearsay()).collect()
    }

    /// The facts that say most about the entity: those marked to be always loaded, and then those in no section.
    ///
    /// If none is marked, the first few count as well.
    pub fn core(&self, as_of: Option<NaiveDate>) -> Vec<&Fact> {
        let vouched = self.own_words(as_of).into_iter();
        let (mut core, others): (Vec<&Fact>, Vec<&Fact>) = vouched.partition(|fact| fact.is_always_loaded());
        let leading = if core.is_empty() { CORE_FACTS } else { 0 };
        let others =
            others.into_iter().enumerate().filter(|(at, fact)| *at < leading || fact.section.is_empty());
        core.extend(others.map(|(_, fact)| fact));
        core
    }

    /// Adds their mark to the facts that no person vouches for.
    pub fn mark_doubtful(&mut self) {
        for fact in self.ledger.facts().iter().filter(|fact| fact.is_current()) {
            let source = fact.provenance(None).source;
            if !source.is_vouched() {
                self.file.body.replace(&fact.id, fact.id.clone(), &fact.text, source);
            }
        }
    }

    /// The Open Items, finished ones included.
    pub fn tasks(&self) -> Vec<(Task, &Fact)> {
        let mut heading = ("", false);
        let lines = self.file.body.lines().filter(|line| {
            if line.heading != heading.0 {
                heading = (line.heading, is_open_items(line.heading));
            }
            heading.1 && !line.nested
        });
        lines.filter_map(|line| Some((Task::parse(line.text), self.ledger.get(line.id?)?))).collect()
    }

    /// Grows with the number of edits and fades over about a month.
    pub fn memory_strength(&self, today: NaiveDate) -> f64 {
        let (edits, last) = self.ledger.activity();
        let recency = last.map_or(0.1, |last| (-(today - last).num_days().max(0) as f64 / 30.0).exp());
        ((0.7 * (edits.max(1) as f64).log10() + 0.3 * recency) * 1000.0).round() / 1000.0
    }

    /// The file; or for a past day a stand-in, made from the facts that were current then.
    pub fn render(&self, as_of: Option<NaiveDate>) -> String {
        if as_of.is_none() { self.file.render() } else { self.stand_in(as_of).render() }
    }

    /// With only the facts that the filters let through, and nothing else of its file but the name.
    pub fn filtered(&self, filters: &Filters) -> Self {
        let file = EntityFile::parse(&format!("# {}\n", self.name()));
        let mut entity =
            Self { path: self.path.clone(), file, ledger: self.ledger.filtered(filters), saved: 0, ..*self };
        entity.file = entity.stand_in(None);
        entity
    }

    fn stand_in(&self, as_of: Option<NaiveDate>) -> EntityFile {
        let mut then = EntityFile::parse(&format!("# {}\n", self.name()));
        for fact in self.current_on(as_of) {
            let place = match fact.section.as_str() {
                "" | STATUS_SECTION => Place::End,
                section => Place::Section(section.to_owned()),
            };
            then.body.insert(&place, fact.id.clone(), &fact.text, fact.provenance(as_of).source);
        }
        then
    }
}

pub fn is_open_items(heading: &str) -> bool {
    section_key(heading) == text::fold(OPEN_ITEMS)
}

impl Fact {
    /// Whether it tells the assistant how to behave: by its heading, or by how it starts.
    pub fn is_standing_instruction(&self) -> bool {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(concat!(
                r"(?i)^(?:please )?(?:(?:always|never|do not|don['’]t) )?",
                r"(?:(?:answer|reply|respond|address|call (?:me|them|him|her)|use|avoid|keep|give|write|show|explain|include|ask|suggest|mention|be) ",
                r"|(?:wants|prefers) (?:\w+[ ,]+){0,3}(?:answers|replies|responses|explanations|to be (?:called|addressed)|the assistant)\b)"
            ))
        });
        self.section.to_lowercase().contains("instruction") || START.is_match(&self.text)
    }

    /// One must not be missed, and to an embedding model it is far from the questions on which it bears.
    pub fn is_allergy(&self) -> bool {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(r"(?i)\b(?:all?[eé]rg|intoleran|anaphyla|co?eliac|аллерг)|过敏|アレルギー")
        });
        WORD.is_match(&self.text)
    }

    pub fn is_always_loaded(&self) -> bool {
        self.section.contains(ALWAYS_LOAD)
    }

    /// The text, with a mark if no person had vouched for it by that day.
    pub fn marked(&self, as_of: Option<NaiveDate>) -> String {
        self.provenance(as_of).source.marked(&self.text)
    }

    pub fn section_title(&self) -> String {
        if self.section == STATUS_SECTION { String::new() } else { plain_heading(&self.section) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_survive_links_and_moves_and_a_removed_line_is_retracted() {
        let path = MemoryPath::known("a.md");
        let before = Entity::open(path.clone(), Some("- Knows Jo\n- Has a cat\n"), "");
        let after = Entity::open(path, Some("## Friends\n- Knows [[people/jo|Jo]]\n"), before.ledger.text());
        let [knows, cat] = after.ledger.facts() else { panic!("{:?}", after.ledger) };
        assert_eq!((&knows.id, knows.is_current()), (&before.ledger.facts()[0].id, true));
        assert_eq!(cat.status(None), Some(FactStatus::Retracted));
    }

    #[test]
    fn a_later_version_opens_as_it_would_alone() {
        let lines =
            ["- Knows Jo", "- Knows [[people/jo|Jo]]", "- knows jo.", "- Rows", "## Open Items", "## A"];
        let (path, today) = (MemoryPath::known("a.md"), NaiveDate::from_ymd_opt(2026, 1, 1).unwrap());
        let shown = |entity: &Entity| {
            let (ledger, tasks) = (&entity.ledger, entity.ledger.lines_of_task("**[done]** Rows").count());
            let found = (tasks, ledger.with_key("knows jo").count(), entity.has_unsaved_events());
            format!("{} {:?} {:?} {found:?}", ledger.text(), ledger.facts(), ledger.activity())
        };
        let mut rng = fastrand::Rng::with_seed(23);
        for _ in 0..100 {
            let (mut known, mut events) = (Entity::open(path.clone(), None, ""), String::new());
            for step in 0..8 {
                let file = Vec::from_iter((0..rng.usize(..5)).map(|_| rng.choice(lines).unwrap())).join("\n");
                // Otherwise a person committed the file and not its ledger.
                if rng.usize(..4) > 0 {
                    let date = today + chrono::Days::new(if rng.usize(..10) == 0 { 1000 } else { 0 });
                    let mut edited = known.clone();
                    edited.rewrite(Some(&file), |_| {
                        Provenance::new(&step.to_string(), Some(date), Source::User)
                    });
                    edited.ledger.text().clone_into(&mut events);
                }
                known = known.open_later(Some(&file), &events);
                assert_eq!(shown(&known), shown(&Entity::open(path.clone(), Some(&file), &events)));
                known.ledger.distrust_dates_ahead_of(today);
            }
        }
    }

    #[test]
    fn two_edits_today_score_as_the_formula_says() {
        let today = NaiveDate::from_ymd_opt(2026, 1, 1).unwrap();
        let mut entity = Entity::open(MemoryPath::known("a.md"), None, "");
        entity.rewrite(Some("- a"), |_| Provenance::new("1", Some(today), Source::Manual));
        entity.rewrite(Some("- a\n- b"), |_| Provenance::new("2", Some(today), Source::Manual));
        assert_eq!(entity.memory_strength(today), 0.511);
    }
}
