//! Adding turns to a thread, and what follows from it: distilling, Redis's copy, preferences and snapshots.

use std::collections::HashSet;
use std::time::Duration;

use serde::Serialize;

use super::Memory;
use super::jobs::Job;
use super::snapshots::Taken;
use crate::agents::turns::preferences::{self, Preference};
use crate::agents::turns::resent_chats::{Chat, Unheard, unheard};
use crate::agents::turns::{Sent, sessions_of};
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, SnapshotId, ThreadId, UserId};
use crate::base::threads::{blocking, joined};
use crate::document::conversation::Conversation;
use crate::document::metadata::{Filters, Metadata};
use crate::document::session::Session;
use crate::document::turn::{Message, Role};
use crate::state::Written;

/// The result of adding turns.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct AddedTurns {
    /// The session that holds the thread's latest turns.
    pub session_id: Option<SessionId>,
    /// How many messages were new.
    pub added: usize,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
    /// The preferences that they set.
    pub preferences: Vec<Preference>,
    /// The automatic snapshot that they brought about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_id: Option<SnapshotId>,
    /// What could not be reached, and was done without.
    pub warnings: Vec<String>,
}

impl Memory {
    /// Adds messages to a thread, and creates the user if need be. They are durable and recallable on return.
    ///
    /// A message that the thread already has under the same id is ignored.
    pub async fn add_turns(
        &self,
        user: &UserId,
        thread: &ThreadId,
        messages: Vec<Message>,
    ) -> Result<AddedTurns> {
        self.add_turns_with(user, thread, messages, Metadata::default()).await
    }

    /// The same, with metadata for them and for the facts that are drawn from them.
    pub async fn add_turns_with(
        &self,
        user: &UserId,
        thread: &ThreadId,
        mut messages: Vec<Message>,
        mut metadata: Metadata,
    ) -> Result<AddedTurns> {
        if Conversation::Messages(messages.clone()).is_blank() {
            return Err(Error::invalid("messages", "holds no text"));
        }
        let mut masker = self.masker();
        messages.iter_mut().for_each(|message| masker.mask(&mut message.content));
        metadata.mask(&mut masker);
        let sent = Sent { thread: thread.clone(), messages, metadata };
        // A task of its own, so that what follows the commit happens even if the caller goes away.
        let added = joined(tokio::spawn(self.clone().take_turns(user.clone(), sent))).await?;
        Ok(AddedTurns { secrets_masked: masker.count(), ..added })
    }

    /// Stores what is new in a chat that is sent whole and with no ids. Gives its thread, and the id for an answer.
    pub(crate) async fn add_resent_chat(
        &self,
        user: &UserId,
        mut chat: Chat,
    ) -> Result<(ThreadId, Option<String>)> {
        let view = super::unless_unknown(self.catalog.view(user).await)?;
        let (mut masker, now, metadata) = (self.masker(), self.now(), chat.metadata.clone());
        let (threads, whose) = (self.threads.clone(), user.clone());
        let Unheard { thread, messages, answer_id } = blocking(move || {
            chat.messages.iter_mut().for_each(|message| masker.mask(&mut message.content));
            chat.metadata.mask(&mut masker);
            unheard(&whose, view.as_deref(), chat, &threads.private, now)
        })
        .await?;
        if !messages.is_empty() {
            self.add_turns_with(user, &thread, messages, metadata).await?;
        }
        Ok((thread, answer_id))
    }

    /// Keeps these turns out of the memory when they come again as the history of such a chat.
    pub(crate) fn keep_private(&self, user: &UserId, mut chat: Vec<Message>) {
        let mut masker = self.masker();
        chat.iter_mut().for_each(|message| masker.mask(&mut message.content));
        self.threads.private.add(user, &chat);
    }

    /// The latest value of each of the user's favourites; or of the one that `query`, a question or a key, asks for.
    pub async fn preferences(&self, user: &UserId, query: Option<&str>) -> Result<Vec<Preference>> {
        Ok(self.asked_preferences(user, query).await?.1)
    }

    /// The same, with the key that `query` was taken to ask for.
    pub(crate) async fn asked_preferences(
        &self,
        user: &UserId,
        query: Option<&str>,
    ) -> Result<(Option<String>, Vec<Preference>)> {
        let mut all = self
            .catalog
            .read_current(user, None, Filters::default(), |view| Ok(preferences::latest(view)))
            .await?;
        let Some(query) = query else { return Ok((None, all)) };
        let plain = preferences::normal_key(query);
        let key = if all.iter().any(|known| known.key == plain) {
            Some(plain)
        } else {
            self.threads.asked_preference(user, &self.masker().masked(query)).await
        };
        all.retain(|known| Some(&known.key) == key.as_ref());
        Ok((key, all))
    }

    /// What the user and the assistant have said in the thread, from Redis if git has none of it.
    pub(crate) async fn thread(&self, user: &UserId, thread: &ThreadId) -> Result<Vec<Message>> {
        let view = super::unless_unknown(self.catalog.view(user).await)?;
        let thread = &view.as_ref().map_or_else(|| thread.clone(), |view| view.stored_thread_id(thread));
        let sessions = view.iter().flat_map(|view| sessions_of(view, Some(thread)));
        let stored: HashSet<&SessionId> = sessions.map(Session::id).collect();
        let mut shown: Vec<_> = view.iter().flat_map(|view| view.recallable_sessions()).collect();
        shown.retain(|session| stored.contains(session.id()));
        shown.sort_by_key(|session| session.record.arrival);
        let turns = shown
            .into_iter()
            .flat_map(|session| &session.turns)
            .filter(|turn| matches!(turn.role, Role::User | Role::Assistant));
        let messages: Vec<Message> = turns.map(|turn| Message::new(turn.role, &turn.text)).collect();
        match &self.snapshots.redis {
            Some(redis) if stored.is_empty() => redis.messages(user, thread.as_str()).await,
            _ => Ok(messages),
        }
    }

    async fn take_turns(self, user: UserId, sent: Sent) -> Result<AddedTurns> {
        let thread = sent.thread.clone();
        let Written { value: new, mut view, commit } = self.threads.add(&user, sent, self.masker()).await?;
        let thread = view.stored_thread_id(&thread);
        let mut added = AddedTurns {
            session_id: sessions_of(&view, Some(&thread)).last().map(|session| session.id().clone()),
            added: new.as_ref().map_or(0, |new| new.messages.len()),
            commit,
            secrets_masked: 0,
            preferences: Vec::new(),
            snapshot_id: None,
            warnings: Vec::new(),
        };
        let Some(new) = new else { return Ok(added) };
        for session in &new.sessions {
            self.schedule_distilling(&user, session).await?;
        }
        if let Some(redis) = &self.snapshots.redis
            && let Err(error) = redis.add_messages(&user, thread.as_str(), &new.messages).await
        {
            added.warnings.push(format!("they are stored, but were not copied: {error}"));
        }
        let mut keys: Vec<String> = new.keys.iter().map(|(key, _)| key.clone()).collect();
        if let Some(learned) = self.threads.learn_preferences(&user, &new, &mut added.warnings).await? {
            keys.extend(learned.value);
            view = learned.view;
            added.commit = learned.commit.or(added.commit);
        }
        added.preferences =
            preferences::latest(&view).into_iter().filter(|known| keys.contains(&known.key)).collect();
        self.snapshot_if_due(&user, new.spoken, &mut added).await;
        Ok(added)
    }

    /// At once if the session is full, and else when the thread has been idle.
    async fn schedule_distilling(&self, user: &UserId, session: &Session) -> Result<()> {
        let settings = &self.threads.settings;
        let is_full = session.turns.len() >= settings.max_turns;
        let Some(wait) = (if is_full { Some(Duration::ZERO) } else { settings.idle }) else { return Ok(()) };
        self.jobs.schedule(user, Job::ProcessAndCommit { session: session.id().clone() }.into(), wait).await
    }

    async fn snapshot_if_due(&self, user: &UserId, [before, after]: [usize; 2], added: &mut AddedTurns) {
        if before.checked_div(self.threads.settings.snapshot_every)
            == after.checked_div(self.threads.settings.snapshot_every)
        {
            return;
        }
        let taken = async {
            // The count keeps two of one second apart.
            let id = SnapshotId::new(format!("{}_{after:06}", self.now().format("auto_%Y%m%d_%H%M%S")))?;
            let ticket = self
                .submitter(user, None)
                .submit::<Taken>(Job::Snapshot { id: id.clone(), spoken: after })
                .await?;
            let warnings = if self.threads.settings.snapshots_in_background {
                Vec::new()
            } else {
                ticket.wait().await?.warnings
            };
            Ok::<_, Error>((id, warnings))
        };
        match taken.await {
            Ok((id, warnings)) => {
                added.snapshot_id = Some(id);
                added.warnings.extend(warnings);
            }
            Err(error) => added.warnings.push(format!("the automatic snapshot was not taken: {error}")),
        }
    }
}
