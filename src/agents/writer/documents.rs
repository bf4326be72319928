//! Documents, such as notes. Each version is a session, and only the newest counts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::resends;
use crate::agents::eraser::Resent;
use crate::base::error::Result;
use crate::base::ids::SessionId;
use crate::base::masking::Masker;
use crate::base::text;
use crate::document::conversation::Conversation;
use crate::document::session::{Record, Session};
use crate::document::traces::Checksum;
use crate::state::{Draft, IndexedSession, View};

/// A shorter line may well stand in two texts by chance.
const TELLING_BYTES: usize = 12;

pub struct Versions {
    /// Of each document, oldest first.
    all: HashMap<String, Vec<Arc<IndexedSession>>>,
    forgotten: Vec<Arc<IndexedSession>>,
}

impl Versions {
    pub fn new(view: &View) -> Self {
        let mut all: HashMap<String, Vec<_>> = HashMap::new();
        for session in view.sessions.values() {
            if let Some(document) = &session.record.document {
                all.entry(document.clone()).or_default().push(session.clone());
            }
        }
        all.values_mut().for_each(|versions| versions.sort_by_key(|session| session.record.arrival));
        let forgotten =
            view.sessions.values().filter(|it| it.record.is_forgotten() && it.record.document.is_some());
        Self { all, forgotten: forgotten.cloned().collect() }
    }

    /// The sessions that still count, though their document has a newer version.
    pub fn outdated(&self) -> Vec<SessionId> {
        let older = self.all.values().flat_map(|versions| &versions[..versions.len() - 1]);
        older.filter(|it| it.record.withdrawn.is_none()).map(|it| it.id().clone()).collect()
    }

    /// Stores the document unless it is there as it is, and gives the id of its newest version.
    ///
    /// `taken` are the ids of the other sessions in this write.
    pub fn archive(
        &self,
        draft: &mut Draft,
        mut record: Record,
        sent: &Conversation,
        masker: &Masker,
        taken: &HashSet<SessionId>,
    ) -> Result<SessionId> {
        let view = draft.base().clone();
        let first_id = view.stored_session_id(&record.session_id)?;
        let (mut namesakes, mut free_id) = (Vec::new(), first_id.clone());
        for number in 2.. {
            match view.sessions.get(&free_id) {
                Some(session) => namesakes.push(session),
                None if free_id == record.session_id || !taken.contains(&free_id) => break,
                None => {}
            }
            free_id = SessionId::new(format!("{first_id}~{number}"))?;
        }
        let own: Vec<_> = record.document.iter().flat_map(|it| self.all.get(it)).flatten().collect();
        let related: Vec<&Session> = own.iter().chain(&namesakes).map(|it| -> &Session { it }).collect();
        let sent = Resent::find(&view.traces, &related, sent).blank_conversation(sent, &view.traces);
        let words = Session::of(&sent).spoken_words();
        let checksum = |line: &String| view.traces.checksum(&text::fold(line));
        let is_earlier = |stored: &&Arc<IndexedSession>| match &stored.record.document {
            _ if stored.record.is_forgotten() => {
                let mut telling = words.iter().filter(|line| line.len() >= TELLING_BYTES);
                stored.record.document.is_none()
                    && telling.any(|it| stored.record.forgotten_lines.contains(&checksum(it)))
            }
            _ if stored.record.metadata != record.metadata => false,
            // Its file was moved or copied.
            Some(other) => self.is_newest(other, stored) && stored.spoken_words() == words,
            None => stored.record.thread.is_none() && is_mostly_in(stored, &words),
        };
        let earlier = own.last().copied().or_else(|| namesakes.into_iter().find(is_earlier));
        if earlier.is_none() && !self.forgotten.is_empty() {
            // It may have been moved since it was forgotten.
            let lines: HashSet<Checksum> = words.iter().map(checksum).collect();
            let is_this =
                |old: &[Checksum]| 2 * old.iter().filter(|line| lines.contains(line)).count() > old.len();
            if let Some(forgotten) = self.forgotten.iter().rfind(|it| is_this(&it.record.forgotten_lines)) {
                return Ok(forgotten.id().clone());
            }
        }
        if let Some(newest) = earlier {
            let is_live = newest.record.withdrawn.is_none();
            let mut kept = Session::clone(newest);
            kept.record.document.clone_from(&record.document);
            kept.turns = kept.turns_as_if(|text| masker.masked(text));
            if newest.record.document != record.document {
                draft.put_record(&kept.record);
            }
            let known = kept.spoken_words();
            let is_labelled_alike = kept.record.metadata.is_meant_by(&record.metadata);
            if is_labelled_alike {
                record.metadata = kept.record.metadata.clone();
            }
            if newest.record.is_forgotten()
                || (known == words && is_labelled_alike)
                || (!is_live && newest.record.document.is_none())
            {
                return Ok(newest.id().clone());
            }
            let has_grown = matches!(sent, Conversation::Text(_)) && words.starts_with(&known);
            if is_live && has_grown && is_labelled_alike {
                record.session_id = newest.id().clone();
                return resends::archive(draft, record, &sent, masker);
            }
        }
        record.session_id = free_id.clone();
        super::archive(draft, record, &sent, masker);
        Ok(free_id)
    }

    fn is_newest(&self, document: &str, session: &Session) -> bool {
        self.all.get(document).and_then(|versions| versions.last()).is_some_and(|it| it.id() == session.id())
    }
}

/// Whether a session that was stored as no document is an earlier state of the one with these lines.
fn is_mostly_in(stored: &Session, lines: &[String]) -> bool {
    let new: HashSet<String> = lines.iter().map(|line| text::fold(line)).collect();
    let old: Vec<String> =
        stored.transcript.lines().map(text::fold).filter(|line| !line.is_empty()).collect();
    !old.is_empty() && 2 * old.iter().filter(|line| new.contains(*line)).count() >= old.len()
}
