//! Ledgers and session records for a memory that DiffMem wrote, read from its commits.

use std::collections::{BTreeMap, HashSet};

use chrono::NaiveDate;

use crate::base::dates;
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, SessionId, digest, random_id};
use crate::document::edit::Changes;
use crate::document::entity::Entity;
use crate::document::ledger::{Provenance, Source};
use crate::document::revision::follow_moves;
use crate::document::session::{Record, TRANSCRIPT_FOLDER};
use crate::document::timeline;
use crate::store::{History, Version};

/// A transcript, and the operation that distilled it.
pub struct Told {
    pub record: Record,
    pub op: String,
    pub changes: Changes,
}

pub struct Past {
    profile: MemoryPath,
    pub entities: BTreeMap<MemoryPath, Entity>,
    /// By the path of the transcript.
    pub sessions: BTreeMap<MemoryPath, Told>,
}

impl Past {
    /// Replays the history. Commits carry the time at which they were made, so dates come from the transcripts.
    pub fn read(history: &History, profile: &MemoryPath) -> Result<Self> {
        let commits = history.commits()?;
        let first_parents = std::iter::successors(Some(0), |at| commits[*at].parents.first().copied());
        let mut steps = Vec::new();
        for at in first_parents.collect::<Vec<_>>().into_iter().rev() {
            let changes = history.changes(commits[at].before(), Version::Commit(at), &|_| true)?;
            steps.push((commits[at].author.time.date_naive(), changes));
        }
        let mut past =
            Self { profile: profile.clone(), entities: BTreeMap::new(), sessions: BTreeMap::new() };
        let mut days = Vec::new();
        for (committed, changes) in &steps {
            let added = changes.iter().filter(|change| change.new.is_some()).map(|change| &change.path);
            days.extend(added.filter(|path| is_transcript(path)).map(|path| (path.clone(), *committed)));
        }
        let newest = history
            .changes(Version::Empty, Version::Commit(0), &|folder| folder.starts_with(TRANSCRIPT_FOLDER))?;
        days.retain(|(path, _)| newest.binary_search_by(|file| file.path.cmp(path)).is_ok());
        past.name_sessions(days);
        // Onboarding has no date of its own, and came before every session.
        let mut day = past.sessions.values().map(|told| told.record.date).chain([steps[0].0]).min();
        for (_, changes) in &steps {
            let provenance = past.provenance(changes.iter().map(|change| &change.path), day);
            day = day.max(provenance.date);
            let mut files = Vec::new();
            for change in changes.iter().filter(|change| past.holds_facts(&change.path)) {
                files.push((change.path.clone(), change.new.map(|blob| history.text(blob)).transpose()?));
            }
            let counts = past.revise(&files, &provenance);
            for change in changes {
                if let Some(told) = past.sessions.get_mut(&change.path) {
                    (told.op, told.changes) = (provenance.op.clone(), counts);
                }
            }
        }
        Ok(past)
    }

    /// It asks no ontology, so that starting once under the wrong one loses nothing.
    pub fn holds_facts(&self, path: &MemoryPath) -> bool {
        let in_folder = path.as_str().contains('/') && !path.as_str().starts_with('.');
        let is_kept_apart = path.is_under(timeline::FOLDER) || path.is_under(TRANSCRIPT_FOLDER);
        *path == self.profile || (path.as_str().ends_with(".md") && in_folder && !is_kept_apart)
    }

    /// Who vouches for a change to these files: the last session among them, or else nobody, on the day `otherwise`.
    pub fn provenance<'a>(
        &self,
        paths: impl Iterator<Item = &'a MemoryPath>,
        otherwise: Option<NaiveDate>,
    ) -> Provenance {
        let records: Vec<&Record> =
            paths.filter_map(|path| self.sessions.get(path)).map(|told| &told.record).collect();
        let date = records.iter().map(|record| record.date).max();
        let mut provenance = Provenance::new(&random_id(), date.or(otherwise), Source::Imported);
        provenance.baseline = date.is_none();
        if let [only] = records.as_slice() {
            provenance.session = Some(only.session_id.clone());
        }
        provenance
    }

    /// Records one change to some files. A line that left one of them for another takes its past along.
    pub fn revise(&mut self, files: &[(MemoryPath, Option<String>)], provenance: &Provenance) -> Changes {
        follow_moves(&mut self.entities, files);
        let mut changes = Changes::default();
        for (path, text) in files {
            if let Some(entity) = self.entities.get_mut(path) {
                changes.add(entity.revise(text.as_deref(), provenance));
            }
        }
        changes
    }

    /// Takes each transcript with the day on which it was committed, oldest first.
    ///
    /// DiffMem let one id name several transcripts. The last keeps the id, and the others go by their file's name.
    fn name_sessions(&mut self, transcripts: Vec<(MemoryPath, NaiveDate)>) {
        let mut taken = HashSet::new();
        for (arrival, (path, committed)) in transcripts.into_iter().enumerate().rev() {
            let name = path.as_str()[TRANSCRIPT_FOLDER.len() + 1..].trim_end_matches(".txt");
            let (date, id) = name.split_once('_').unwrap_or(("", name));
            let mut names = [id.to_owned(), name.to_owned(), digest(name)]
                .into_iter()
                .filter_map(|id| SessionId::new(id).ok());
            let free = names.find(|id| !taken.contains(id));
            if let Some(id) = free.filter(|_| !self.sessions.contains_key(&path)) {
                taken.insert(id.clone());
                let mut record = Record::new(id, dates::parse_date(date).unwrap_or(committed));
                record.arrival = arrival;
                self.sessions.insert(path, Told { record, op: String::new(), changes: Changes::default() });
            }
        }
    }
}

pub fn is_transcript(path: &MemoryPath) -> bool {
    path.is_under(TRANSCRIPT_FOLDER) && path.as_str().ends_with(".txt")
}
