//! Bringing a memory that DiffMem wrote to our format, whether it came on a volume or from a backup.
//!
//! History is only added to, and all of it lands with one swap of the ref.

use std::sync::Arc;

use super::past::{Past, is_transcript};
use super::{Catalog, Draft, Slot, Staging, View};
use crate::base::error::Result;
use crate::base::ids::{MemoryPath, UserId};
use crate::base::text::encoding;
use crate::base::threads::lock;
use crate::document::entity::Entity;
use crate::document::index::INDEX_FILE;
use crate::document::session::{Record, Session};
use crate::store::{Branch, CONSOLIDATOR_LOCK, Files, Operation};

impl Catalog {
    /// Adopts every user of a volume that the store has just taken over. One who fails is tried again on first use.
    pub(super) fn adopt_volume(&self) -> Result<()> {
        let Some(users) = self.store.users_to_adopt()? else { return Ok(()) };
        tracing::info!(users = users.len(), "adopting a DiffMem volume");
        let mut is_whole = true;
        for user in users {
            if let Err(error) = self.adopt_user(&user) {
                tracing::error!(%user, %error, "a user could not be adopted");
                is_whole = false;
            }
        }
        if is_whole { self.store.finish_adoption() } else { Ok(()) }
    }

    fn adopt_user(&self, user: &UserId) -> Result<()> {
        let (branch, slot) = (self.store.branch_to_write(user)?, self.slot(user));
        let mut scanned = lock(&slot.writing);
        if branch.tip()?.is_none() {
            self.adopt(&branch, &slot, &self.empty_view(user))?;
        }
        let view = self.take_in_hand_edits(user, &branch, &slot, &mut scanned)?;
        if view.git_state.is_none() { branch.unmount() } else { Ok(()) }
    }

    /// Needs the commit lock. Nothing changes if the branch has moved since `base`.
    pub(super) fn adopt(&self, branch: &Branch, slot: &Slot, base: &Arc<View>) -> Result<()> {
        let mut transaction = branch.transaction(base.git_state.clone(), self.now());
        let mut uncommitted = branch.uncommitted(base.git_state.as_ref(), &base.profile_path)?;
        let transcripts: Vec<MemoryPath> =
            uncommitted.keys().filter(|path| is_transcript(path)).cloned().collect();
        // DiffMem writes the transcript first. If nothing followed, the session was cut short and is pending.
        let were_distilled = uncommitted.len() > transcripts.len();
        // What it staged is the Markdown beside such a transcript. Its index is kept in history and replaced.
        let is_staged = |path: &MemoryPath, file: &mut Option<Vec<u8>>| {
            let is_markdown = path.as_str().ends_with(".md") && path.as_str() != INDEX_FILE;
            is_markdown && file.is_some() && !transcripts.is_empty() && base.git_state.is_some()
        };
        let staged: Files = uncommitted.extract_if(.., is_staged).collect();
        let mut keeping = Draft::new(base.clone(), self.now());
        keeping.describe(Operation::Adopt, "Keep the files that DiffMem had not committed");
        transaction.commit(&keeping.commit, &uncommitted)?;

        let Some(mut draft) = self.draft_after(branch, base, &transaction)? else { return Ok(()) };
        let mut past = Past::read(&self.history(&draft)?, &base.profile_path)?;
        let is_waiting =
            |path: &MemoryPath| transcripts.contains(path) && (base.git_state.is_some() || !were_distilled);
        let mut waiting = Vec::new();
        draft.describe(Operation::Adopt, "Adopt a DiffMem memory");
        for (path, told) in &past.sessions {
            if draft.sessions.contains_key(&told.record.session_id) {
                continue;
            }
            let transcript = draft.read(branch, path)?.unwrap_or_default();
            let session = Session::adopted(told.record.clone(), path, transcript);
            draft.put_record(&session.record);
            if is_waiting(path) {
                waiting.push(session);
            } else {
                draft.mark_distilled_by(
                    &told.op,
                    session.id(),
                    session.record.line_count(),
                    told.changes,
                    &[],
                );
            }
        }
        for entity in past.entities.values() {
            if draft.read(branch, &Entity::ledger_path(&entity.path))?.is_none() {
                draft.put_ledger(entity.clone());
            }
        }
        draft.put_file(MemoryPath::known(CONSOLIDATOR_LOCK), None);
        draft.render_listings();
        let adopted = draft.base().clone();
        draft.write_to(&mut transaction)?;

        if were_distilled {
            waiting.sort_by_key(|session| (session.record.date, session.record.arrival));
            let mut files = Some(staged);
            for session in &waiting {
                let Some(mut draft) = self.draft_after(branch, &adopted, &transaction)? else { break };
                // Nothing tells several staged sessions' edits apart. As in DiffMem, the first commit takes them all.
                stage(&mut draft, &mut past, session, &transcripts, files.take().unwrap_or_default());
                draft.write_to(&mut transaction)?;
            }
        }
        self.finish(branch, slot, base, &transaction).map(drop)
    }
}

fn stage(draft: &mut Draft, past: &mut Past, session: &Session, transcripts: &[MemoryPath], files: Files) {
    let Record { session_id, date, .. } = &session.record;
    let mut provenance = past.provenance(transcripts.iter(), Some(*date));
    provenance.op.clone_from(&draft.commit.op);
    let entities = files.iter().filter(|(path, _)| past.holds_facts(path));
    let entities: Vec<_> =
        entities.map(|(path, file)| (path.clone(), file.as_deref().map(encoding::read_history))).collect();
    let changes = past.revise(&entities, &provenance);
    for entity in entities.iter().filter_map(|(path, _)| past.entities.get(path)) {
        draft.put_ledger(entity.clone());
    }
    for (path, file) in files {
        draft.put_file(path, file);
    }
    draft.describe(Operation::Session, format!("Session {session_id} |"));
    draft.belongs_to(&session.record);
    draft.mark_distilled(session_id, session.record.line_count(), changes, &[]);
    draft.staging = Staging::Stage;
}
