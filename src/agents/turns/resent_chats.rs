//! What is new in a chat that is sent whole each time, with no ids: regenerated, edited, or cut at its start.
//!
//! Each of the person's turns is given an id from its own words, the words before it, and the day.

use std::cmp::Reverse;
use std::collections::HashMap;

use chrono::{DateTime, Duration, Utc};
use moka::sync::Cache;
use serde_json::json;

use super::stored_chats::{DIGEST_CHARS, Fate, Heard, ID_START, Stored, TELLING_BYTES, answer_to};
use crate::base::error::Result;
use crate::base::ids::{ThreadId, UserId, digest};
use crate::base::text;
use crate::document::metadata::Metadata;
use crate::document::turn::{Message, Role};
use crate::state::View;

/// After so long, the same last words are said anew, and are no retry.
const RETRIED_WITHIN: Duration = Duration::hours(12);
/// Of all users together. Each takes about 200 bytes.
const PRIVATE_TURNS: u64 = 50_000;

pub struct Unheard {
    pub thread: ThreadId,
    pub messages: Vec<Message>,
    /// For the answer to the last turn. `None` if that turn was erased or undone, so that no answer brings it back.
    pub answer_id: Option<String>,
}

/// The own words of the person and the assistant, and what the caller says of them.
pub struct Chat {
    pub messages: Vec<Message>,
    pub thread: Option<ThreadId>,
    pub metadata: Metadata,
}

/// The turns that callers asked not to store. They come again as a chat's history, and must stay out then too.
pub struct Private(Cache<(UserId, String), ()>);

impl Default for Private {
    fn default() -> Self {
        Self(Cache::new(PRIVATE_TURNS))
    }
}

impl Private {
    pub fn add(&self, user: &UserId, chat: &[Message]) {
        for Key { own, .. } in keys(chat).into_iter().flatten() {
            self.0.insert((user.clone(), own), ());
        }
    }
}

pub fn unheard(
    user: &UserId,
    view: Option<&View>,
    Chat { messages: chat, thread, metadata }: Chat,
    private: &Private,
    now: DateTime<Utc>,
) -> Result<Unheard> {
    let thread = thread.map(|named| view.map_or(named.clone(), |view| view.stored_thread_id(&named)));
    // Two agents may be told the same words.
    let agent =
        if metadata.is_empty() { String::new() } else { format!("-{}", short(&json!(metadata).to_string())) };
    let keys = keys(&chat);
    let stored = Stored::of(view, &keys.iter().flatten().map(|key| key.own.as_str()).collect());
    let (first, last) = (keys.iter().position(Option::is_some), keys.iter().rposition(Option::is_some));
    let (mut messages, mut answer_id, mut follows_a_new_turn) = (Vec::new(), None, false);
    let mut before: Option<&Heard> = None;
    // The threads that the chat may be, the likeliest first.
    let mut threads: Vec<&ThreadId> = Vec::new();
    // The assistant's words that the first new turn answers.
    let mut question: Option<Message> = None;
    for (at, (message, key)) in chat.into_iter().zip(&keys).enumerate() {
        let Some(Key { own, placed, asked }) = key else {
            let answer = Message { id: answer_id.clone(), ..message };
            if follows_a_new_turn {
                messages.push(answer);
            } else if messages.is_empty() {
                question = Some(answer);
            }
            continue;
        };
        let is_telling = message.content.len() >= TELLING_BYTES;
        let is_here =
            |turn: &Heard| *turn.metadata == metadata && thread.as_ref().is_none_or(|it| it == turn.thread);
        // Nothing but its words ties a chat's first turn to one that is stored.
        let may_be_a_new_chat = first == last && thread.is_none();
        let is_retry = |turn: &Heard| {
            let is_in_place = turn.id.starts_with(placed);
            // Words that the talk has since gone on from are said anew, as in a change of mind and back.
            let is_passed = before
                .is_some_and(|it| it.id == turn.id || (it.thread == turn.thread && it.time > turn.time))
                || (may_be_a_new_chat && stored.has_gone_on_from(turn));
            let is_recent = turn.time.is_none_or(|time| now - time < RETRIED_WITHIN);
            match turn.fate {
                Fate::Kept => {
                    is_here(turn) && is_recent && !is_passed && (is_telling || turn.id.starts_with(asked))
                }
                Fate::Undone => is_here(turn) && is_in_place && !may_be_a_new_chat,
                Fate::Erased => {
                    thread.as_ref().is_none_or(|it| it == turn.thread) && (is_telling || is_in_place)
                }
            }
        };
        let mut alike: Vec<&Heard> =
            stored.saying(own).iter().filter(|turn| Some(at) != last || is_retry(turn)).collect();
        alike.sort_by_key(|turn| {
            Reverse((is_here(turn), turn.id.starts_with(asked), turn.id.starts_with(placed), turn.time))
        });
        let known = alike.first().copied();
        let is_private =
            known.is_none() && Some(at) != last && private.0.get(&(user.clone(), own.clone())).is_some();
        question.take_if(|_| messages.is_empty() && (known.is_some() || is_private));
        if is_private {
            (follows_a_new_turn, answer_id) = (false, None);
            continue;
        }
        let new_id = || format!("{asked}{agent}-{}{}", now.format("%Y%m%d%P"), stored.saying(own).len());
        let id = known.map_or_else(new_id, |turn| turn.id.to_owned());
        answer_id = known.is_none_or(|turn| turn.fate == Fate::Kept).then(|| answer_to(&id));
        before = known;
        follows_a_new_turn = known.is_none();
        // A short turn may be another chat's, so it does not overrule what the turns before it have shown.
        alike.retain(|turn| is_telling || (threads.is_empty() && turn.id.starts_with(placed)));
        if !alike.is_empty() {
            threads = alike.iter().map(|turn| turn.thread).collect();
        } else if known.is_none() {
            messages.push(Message { id: Some(id), ..message });
        }
    }
    let opening = keys.iter().flatten().next().map_or("", |key| &key.own);
    let known_thread = || stored.thread_among(&threads, question.as_ref(), &metadata).cloned();
    let thread = match thread.or_else(known_thread) {
        Some(thread) => thread,
        None => {
            let again = Some(stored.saying(opening).len()).filter(|count| *count > 0);
            let again = again.map(|count| format!("-again{count}")).unwrap_or_default();
            ThreadId::new(format!("chat-{}{agent}{again}", opening.trim_start_matches(ID_START)))?
        }
    };
    // After a regenerated answer or an edit, the thread ends in other words, and a "yes" would seem to answer those.
    let question = question.filter(|it| !messages.is_empty() && !stored.ends_with(&thread, it));
    messages.splice(..0, question.and_then(|it| stored.answer_like(&it, &metadata)));
    Ok(Unheard { thread, messages, answer_id })
}

/// How the id of a person's turn starts. Each goes on from the one before.
struct Key {
    /// By its words.
    own: String,
    /// And by their turn before it, and how often the chat has had these words.
    placed: String,
    /// And by what the assistant said in between.
    asked: String,
}

fn keys(chat: &[Message]) -> Vec<Option<Key>> {
    let (mut before, mut answer, mut counts) = (String::new(), "", HashMap::new());
    let mut keys = Vec::new();
    for message in chat {
        if message.role != Role::User {
            answer = &message.content;
            keys.push(None);
            continue;
        }
        let own = format!("{ID_START}{}", short(&text::one_line(&message.content)));
        let count = counts.entry(own.clone()).and_modify(|count| *count += 1).or_insert(1);
        let placed =
            format!("{own}-{}", short(&format!("{} {count}", std::mem::replace(&mut before, own.clone()))));
        let asked = format!("{placed}-{}", short(&text::one_line(std::mem::take(&mut answer))));
        keys.push(Some(Key { own, placed, asked }));
    }
    keys
}

fn short(words: &str) -> String {
    digest(words)[..DIGEST_CHARS].to_owned()
}
