//! What becomes of each kind of file, in whichever commit it stands. Our own formats are parsed, so they stay readable.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;

use super::precedent::{Precedent, Version};
use super::survey::Survey;
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, SessionId};
use crate::base::text;
use crate::document::entity::Entity;
use crate::document::index::INDEX_FILE;
use crate::document::layout::{FileKind, HIDDEN_FOLDER, SNAPSHOT_FOLDER};
use crate::document::ledger::Ledger;
use crate::document::session::{Outcome, Record, TRANSCRIPT_FOLDER};
use crate::document::timeline;
use crate::document::turn::{RECALL_CLOSE, RECALL_OPEN};
use crate::document::user_settings::UserSettings;
use crate::state::json_file;
use crate::store::{Commit, Content, Reader, Revised, Reviser};

pub struct Blanker<'a> {
    survey: &'a Survey,
    /// Where each session's three files go; nowhere for the one that is forgotten.
    moves: HashMap<MemoryPath, Option<MemoryPath>>,
    /// Whose transcript each file is.
    transcripts: HashMap<MemoryPath, SessionId>,
    /// The last version of each entity.
    precedents: RefCell<HashMap<MemoryPath, Precedent>>,
    /// Whether each line echoes what goes. Listings and timelines have the same lines in commit after commit.
    echoes: RefCell<HashMap<String, bool>>,
    /// The files that were changed, in any commit, by their old paths.
    pub files: RefCell<BTreeSet<MemoryPath>>,
    pub messages: RefCell<HashSet<String>>,
    /// The words that hold the text as a part, and stay.
    pub longer_words: RefCell<BTreeSet<String>>,
}

impl<'a> Blanker<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let paths =
            |record: &Record| [record.transcript_path(), record.path(), Outcome::path(&record.session_id)];
        let mut moves = HashMap::new();
        for session in survey.view.sessions.values() {
            let stays = !survey.target.sessions.contains(session.id()) || session.record.is_forgotten();
            let new = paths(&session.record.clone().renamed(&|id| survey.rename(id)));
            moves.extend(paths(&session.record).into_iter().zip(new.map(|path| stays.then_some(path))));
        }
        let sessions = survey.view.sessions.values();
        let transcripts = sessions.map(|it| (it.record.transcript_path(), it.id().clone())).collect();
        Self {
            survey,
            moves,
            transcripts,
            precedents: RefCell::default(),
            echoes: RefCell::default(),
            files: RefCell::default(),
            messages: RefCell::default(),
            longer_words: RefCell::default(),
        }
    }

    /// The folders and files that every memory has keep their names, whatever is erased.
    fn place(&self, path: &MemoryPath) -> MemoryPath {
        let view = &self.survey.view;
        let is_month =
            path.is_under(timeline::FOLDER) && path.stem().len() == 7 && timeline::date_of(path).is_some();
        if is_month
            || view.is_generated(path)
            || *path == view.profile_path
            || !self.survey.is_in(path.link())
        {
            return path.clone();
        }
        if view.kind_of(path) == FileKind::Settings {
            return path.clone();
        }
        let own = [SNAPSHOT_FOLDER, HIDDEN_FOLDER, TRANSCRIPT_FOLDER, timeline::FOLDER];
        let mut folders = view.ontology.types.iter().map(|kind| kind.folder.as_str()).chain(own);
        let (folder, rest) =
            path.as_str().split_at(folders.find(|it| path.is_under(it)).map_or(0, |it| it.len() + 1));
        let ending =
            [".md", ".txt", ".json"].into_iter().find(|ending| rest.ends_with(ending)).unwrap_or_default();
        let name = self.survey.rename_file(&rest[..rest.len() - ending.len()]);
        MemoryPath::known(format!("{folder}{name}{ending}"))
    }

    fn entity(&self, path: &MemoryPath, file: Option<&str>, events: &str) -> (Option<String>, String) {
        let (survey, mut entity) = (self.survey, Entity::open(path.clone(), file, events));
        let rest = survey.purged(&entity.ledger);
        if survey.empties(&entity, &rest) {
            return (None, String::new());
        }
        let saved =
            if entity.has_unsaved_events() { survey.purged(&entity.saved_ledger()) } else { rest.clone() };
        let (read, has_lost_facts) = (entity.file.render(), rest.text() != entity.ledger.text());
        if has_lost_facts {
            entity.replace_ledger(rest);
            entity.follow_ledger();
            entity.file.body.drop_empty_sections(&|title| survey.paraphrases(title));
        }
        entity.file.drop_phrases(&survey.view.ontology.type_of(path).fields, &|it| {
            survey.drops(path, it, has_lost_facts)
        });
        let written = entity.file.render();
        // Line by line, since the end of one fact and the start of the next say nothing together.
        let blank = |file: &str| file.split_inclusive('\n').map(|line| survey.blank(line)).collect();
        (
            file.map(|file| blank(if written == read { file } else { &written })),
            self.unreadable_blanked(&saved),
        )
    }

    fn unreadable_blanked(&self, ledger: &Ledger) -> String {
        let unreadable = ledger.mapped(|_| None);
        let holding = unreadable.lines().filter(|line| self.survey.is_in(line));
        holding.fold(ledger.text().to_owned(), |events, line| events.replace(line, &self.survey.blank(line)))
    }

    fn other(&self, path: &MemoryPath, file: &str) -> Option<String> {
        let survey = self.survey;
        let as_text = || (!file.contains('\0') || !survey.is_in(file)).then(|| survey.blank(file));
        match survey.view.kind_of(path) {
            FileKind::SessionRecord => match serde_json::from_str(file) {
                Ok(record) => Some(json_file(&self.record(record))),
                Err(_) => as_text(),
            },
            FileKind::SessionOutcome => match serde_json::from_str(file) {
                Ok(Outcome { session_id, lines, operations, changes, asides }) => {
                    let session_id = SessionId::new(survey.rename(session_id.as_str())).ok()?;
                    Some(json_file(&Outcome { session_id, lines, operations, changes, asides }))
                }
                Err(_) => as_text(),
            },
            FileKind::Settings => match serde_json::from_str(file) {
                Ok(UserSettings { timezone, language }) => {
                    let [timezone, language] =
                        [timezone, language].map(|value| value.filter(|value| !survey.is_in(value)));
                    Some(json_file(&UserSettings { timezone, language }))
                }
                Err(_) => as_text(),
            },
            FileKind::State | FileKind::Traces => Some(file.to_owned()),
            FileKind::Snapshot => Some(survey.snapshot(file).unwrap_or_else(|| file.to_owned())),
            FileKind::Transcript => {
                let rest = self.without_recalled_echoes(file);
                Some(match self.transcripts.get(path) {
                    Some(session) => survey.target.blank_in(session, &rest),
                    None => survey.blank(&rest),
                })
            }
            FileKind::Timeline => {
                Some(self.timeline(file)).filter(|rest| !rest.trim().is_empty() || rest == file)
            }
            FileKind::Index | FileKind::Followups => Some(survey.blank(&self.listing(path, file))),
            FileKind::Entity | FileKind::Ledger(_) | FileKind::Guide | FileKind::Staged | FileKind::Other => {
                as_text()
            }
        }
    }

    fn record(&self, mut record: Record) -> Record {
        let survey = self.survey;
        if let Some(session) = survey.view.sessions.get(&record.session_id)
            && let Some(blanked) = survey.blanked_in(session.id())
        {
            record.has_unchecked_blanks = session.has_unchecked_blanks();
            record.blanked.retain(|earlier| !blanked.contains(earlier));
            record.blanked.extend(blanked);
        }
        record.renamed(&|id| survey.rename(id)).reworded(&|words| survey.blank(words))
    }

    /// Memory that was recalled into a later conversation is archived with it.
    fn without_recalled_echoes(&self, transcript: &str) -> String {
        let mut is_inside = false;
        let lines = transcript.split_inclusive('\n').map(|line| {
            let is_echo = is_inside && !line.contains(RECALL_CLOSE) && self.survey.was_recalled(line);
            is_inside = (is_inside || line.contains(RECALL_OPEN)) && !line.contains(RECALL_CLOSE);
            if is_echo { format!("{}\n", text::BLANK) } else { line.to_owned() }
        });
        lines.collect()
    }

    fn timeline(&self, file: &str) -> String {
        let survey = self.survey;
        let mut is_in_changes = false;
        timeline::revised(file, |session, line| {
            is_in_changes = timeline::opens_changes(line) || (is_in_changes && line.starts_with("- "));
            // Which words a summary was drawn from cannot be told from its own, so all of it goes.
            let is_summary = !is_in_changes && !timeline::lists_files(line) && !line.trim().is_empty();
            let told = line.split_once("**:").map_or(line, |(_, told)| told);
            match session {
                Some(id) if survey.target.sessions.contains(id) => None,
                Some(id) if timeline::is_frame(line) => {
                    Some(line.replace(&format!(": {id})"), &format!(": {})", survey.rename(id.as_str()))))
                }
                Some(id) if survey.retold.contains(id) && (is_summary || survey.paraphrases(told)) => None,
                _ => (!self.echoes(told) || timeline::is_frame(line)).then(|| survey.blank(line)),
            }
        })
    }

    /// Old listings are only ever read by people, so lines are dropped from them freely.
    fn listing(&self, path: &MemoryPath, file: &str) -> String {
        let goes = |line: &&str| {
            let is_drawn = path.as_str() == INDEX_FILE
                && line.starts_with(['-', '{', ' '])
                && self.survey.paraphrases(line);
            is_drawn || self.echoes(line) || self.survey.emptied.iter().any(|name| name.is_in(line))
        };
        file.split_inclusive('\n').filter(|line| line.starts_with("## ") || !goes(line)).collect()
    }

    fn echoes(&self, line: &str) -> bool {
        let known = self.echoes.borrow().get(line).copied();
        known.unwrap_or_else(|| {
            *self.echoes.borrow_mut().entry(line.to_owned()).or_insert(self.survey.echoes(line))
        })
    }

    /// Our own files are passed over, since their words are not the user's.
    fn note_longer_words(&self, path: &MemoryPath, file: Option<&str>) {
        let Some((needle, file)) = self.survey.target.needle.as_ref().zip(file) else { return };
        let note = |text: &str| {
            self.longer_words.borrow_mut().extend(needle.longer_words(text).into_iter().map(str::to_owned));
        };
        if self.survey.view.kind_of(path) == FileKind::Snapshot {
            let snapshot: Value = serde_json::from_str(file).unwrap_or_default();
            let entries = snapshot["entries"].as_array().into_iter().flatten();
            entries.filter_map(|entry| entry["content"].as_str()).for_each(note);
        } else if !path.is_under(HIDDEN_FOLDER) && !self.survey.view.is_generated(path) {
            [path.stem(), file].into_iter().for_each(note);
        }
    }

    /// Bytes stay as they were, in whatever encoding, unless their text changes.
    fn outcome(
        &self,
        [from, to]: [&MemoryPath; 2],
        old: Option<&str>,
        new: Option<&str>,
    ) -> (MemoryPath, Content) {
        let is_same = old == new;
        if !is_same || (from != to && old.is_some()) {
            self.files.borrow_mut().insert(from.clone());
        }
        let changed = || new.map_or(Content::Nothing, |new| Content::New(new.into()));
        (to.clone(), if is_same { Content::Copy(from.clone()) } else { changed() })
    }
}

impl Reviser for Blanker<'_> {
    fn files(&self, path: &MemoryPath, read: Reader) -> Result<Revised> {
        let read =
            |path: &MemoryPath| read(path).map(|file| file.as_deref().map(text::encoding::read_history));
        let path = &Entity::of_ledger(path).unwrap_or(path.clone());
        let (file, ledger_path) = (read(path)?, Entity::ledger_path(path));
        let ledger = if path.as_str().ends_with(".md") { read(&ledger_path)? } else { None };
        let (file, ledger) = (file.as_deref(), ledger.as_deref());
        let moved = self.moves.get(path).cloned().unwrap_or_else(|| Some(self.place(path)));
        let place = moved.as_ref().unwrap_or(path);
        if ledger.is_none() && !self.survey.view.is_entity(path) {
            let new = file.filter(|_| moved.is_some()).and_then(|text| self.other(path, text));
            self.note_longer_words(place, new.as_deref());
            // A ledger that the commit removed goes with it.
            let gone = path.as_str().ends_with(".md").then(|| (Entity::ledger_path(place), Content::Nothing));
            return Ok([self.outcome([path, place], file, new.as_deref())].into_iter().chain(gone).collect());
        }
        let outcomes = |new_file: Option<&str>, new_events: &str| {
            let new_ledger = Some(new_events).filter(|events| !events.is_empty());
            let ledger = self.outcome([&ledger_path, &Entity::ledger_path(place)], ledger, new_ledger);
            Revised::from([self.outcome([path, place], file, new_file), ledger])
        };
        let mut precedents = self.precedents.borrow_mut();
        let (precedent, events) = (precedents.entry(path.clone()).or_default(), ledger.unwrap_or_default());
        if let Some(added_lines) = file.and_then(|file| precedent.follow(self.survey, path, file, events)) {
            self.note_longer_words(place, Some(&added_lines));
            return Ok(outcomes(Some(&precedent.new.file), &precedent.new.events));
        }
        let (new_file, new_events) = self.entity(path, file, events);
        self.note_longer_words(place, new_file.as_deref());
        let revised = outcomes(new_file.as_deref(), &new_events);
        *precedent = file.zip(new_file).map_or_else(Precedent::default, |(file, new_file)| {
            let old = Version { file: file.to_owned(), events: events.to_owned() };
            Precedent::new(old, Version { file: new_file, events: new_events })
        });
        Ok(revised)
    }

    fn trusts_trees(&self) -> bool {
        true
    }

    fn words(&self, words: &str) -> String {
        let lines = words.split_inclusive('\n').map(|line| match line.split_once(": ") {
            Some(("Operation" | "Operation-Id" | "Undoes", value)) if is_our_own(value) => line.to_owned(),
            Some(("Session", id)) if self.survey.is_in(id) => {
                format!("Session: {}\n", self.survey.rename(id.trim_end()))
            }
            Some(("Session", _)) => line.to_owned(),
            _ => self.survey.emptied.iter().fold(self.survey.blank(line), |line, name| name.blank(&line)),
        });
        let blanked: String = lines.collect();
        if blanked != words {
            self.messages.borrow_mut().insert(words.to_owned());
        }
        blanked
    }

    fn staged_commit(&self, commit: &mut Commit) {
        commit.subject = self.words(&commit.subject);
        commit.session =
            commit.session.take().and_then(|id| SessionId::new(self.survey.rename(id.as_str())).ok());
    }
}

/// A trailer's value is one word in lower case.
fn is_our_own(value: &str) -> bool {
    value.trim_end().chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
}
