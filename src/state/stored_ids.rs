//! From the id that a caller sends to the one under which the memory holds that conversation.

use super::View;
use crate::base::error::Result;
use crate::base::ids::{SessionId, ThreadId};
use crate::document::session::Session;

impl View {
    /// The session that has this id, or had it until an erasure found its text in it.
    pub fn session_sent_as(&self, id: &SessionId) -> Option<&Session> {
        let renamed = || self.sessions.get(&SessionId::new(self.traces.erased_name(id.as_str())).ok()?);
        self.sessions.get(id).or_else(renamed).map(|session| &***session)
    }

    /// Where a session that is sent under this id is stored, or will be. If a thread has the id, `~2` is added.
    pub fn stored_session_id(&self, sent: &SessionId) -> Result<SessionId> {
        let mut id = sent.clone();
        let mut number = 1;
        while let Some(session) = self.session_sent_as(&id) {
            if session.record.thread.is_none() {
                return Ok(session.id().clone());
            }
            number += 1;
            id = SessionId::new(format!("{sent}~{number}"))?;
        }
        Ok(id)
    }

    /// The thread's id, or the one that an erasure gave it.
    pub fn stored_thread_id(&self, sent: &ThreadId) -> ThreadId {
        let renamed = self.traces.erased_name(sent.as_str());
        let mut threads = self.sessions.values().filter_map(|session| session.record.thread.as_ref());
        threads.find(|thread| thread.id.as_str() == renamed).map_or(sent, |thread| &thread.id).clone()
    }
}
