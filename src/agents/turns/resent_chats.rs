//! What is new in a chat that is sent whole each time, with no ids: regenerated, edited, or cut at its start.
//!
//! Each of the person's turns is given an id from its own words, the words before it, and the day.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Duration, Utc};
use moka::sync::Cache;
use serde_json::json;

use crate::base::dates::parse_timestamp;
use crate::base::error::Result;
use crate::base::ids::{ThreadId, UserId, digest};
use crate::base::text;
use crate::document::metadata::Metadata;
use crate::document::session::Withdrawal;
use crate::document::turn::{Message, Role};
use crate::state::{IndexedSession, View};

const ID_START: &str = "said-";
const DIGEST_CHARS: usize = 12;
/// Fewer words than this, such as "yes", may well be said twice in one chat.
const TELLING_BYTES: usize = 24;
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

/// A stored turn of such a chat.
struct Heard<'a> {
    id: &'a str,
    thread: &'a ThreadId,
    time: Option<DateTime<Utc>>,
    fate: Fate,
    metadata: &'a Metadata,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Undone,
    Erased,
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
        for (own, _) in keys(chat).into_iter().flatten() {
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
    let wanted: HashSet<&str> = keys.iter().flatten().map(|(own, _)| own.as_str()).collect();
    let mut heard: HashMap<&str, Vec<Heard>> = HashMap::new();
    for session in view.iter().flat_map(|view| view.sessions.values()) {
        turns_of(session, &wanted)
            .into_iter()
            .for_each(|(own, turn)| heard.entry(own).or_default().push(turn));
    }
    let last = keys.iter().rposition(Option::is_some);
    let (mut messages, mut answer_id, mut known_thread, mut follows_a_new_turn) =
        (Vec::new(), None, None, false);
    let mut before: Option<&Heard> = None;
    for (at, (message, key)) in chat.into_iter().zip(&keys).enumerate() {
        let Some((own, placed)) = key else {
            messages.extend(follows_a_new_turn.then(|| Message { id: answer_id.clone(), ..message }));
            continue;
        };
        let is_telling = message.content.len() >= TELLING_BYTES;
        let is_here =
            |turn: &Heard| *turn.metadata == metadata && thread.as_ref().is_none_or(|it| it == turn.thread);
        let is_retry = |turn: &Heard| {
            let is_in_place = turn.id.starts_with(placed);
            // Words that the chat has since gone on from are said anew, as in a change of mind and back.
            let is_passed = before
                .is_some_and(|it| it.id == turn.id || (it.thread == turn.thread && it.time > turn.time));
            let is_recent = turn.time.is_none_or(|time| now - time < RETRIED_WITHIN);
            match turn.fate {
                Fate::Kept => is_here(turn) && is_recent && !is_passed && (is_telling || is_in_place),
                Fate::Undone => is_here(turn) && is_in_place,
                Fate::Erased => {
                    thread.as_ref().is_none_or(|it| it == turn.thread) && (is_telling || is_in_place)
                }
            }
        };
        let is_this = |turn: &&Heard| Some(at) != last || is_retry(turn);
        let all = heard.get(own.as_str()).into_iter().flatten().filter(is_this);
        let known = all.max_by_key(|turn| (is_here(turn), turn.id.starts_with(placed), turn.time));
        if known.is_none() && Some(at) != last && private.0.get(&(user.clone(), own.clone())).is_some() {
            follows_a_new_turn = false;
            continue;
        }
        let times_said = heard.get(own.as_str()).map_or(0, Vec::len);
        let new_id = || format!("{placed}{agent}-{}{times_said}", now.format("%Y%m%d%P"));
        let id = known.map_or_else(new_id, |turn| turn.id.to_owned());
        answer_id = known
            .is_none_or(|turn| turn.fate == Fate::Kept)
            .then(|| format!("answer-{}", &id[ID_START.len()..]));
        before = known;
        follows_a_new_turn = known.is_none();
        match known {
            // A short turn may be another chat's, so it does not overrule what the turns before it have shown.
            Some(turn) if is_telling || (known_thread.is_none() && turn.id.starts_with(placed)) => {
                known_thread = Some(turn.thread.clone())
            }
            Some(_) => {}
            None => messages.push(Message { id: Some(id), ..message }),
        }
    }
    let opening = keys.iter().flatten().next().map_or("", |(own, _)| &own[ID_START.len()..]);
    let thread =
        thread.or(known_thread).map_or_else(|| ThreadId::new(format!("chat-{opening}{agent}")), Ok)?;
    Ok(Unheard { thread, messages, answer_id })
}

/// For each of the person's turns, how its id starts: by its words, and by those with their place.
fn keys(chat: &[Message]) -> Vec<Option<(String, String)>> {
    let (mut before, mut counts) = (String::new(), HashMap::new());
    let mut key = |message: &Message| {
        let own = format!("{ID_START}{}", short(&text::one_line(&message.content)));
        let count = counts.entry(own.clone()).and_modify(|count| *count += 1).or_insert(1);
        let place = short(&format!("{} {count}", std::mem::replace(&mut before, own.clone())));
        (own.clone(), format!("{own}-{place}"))
    };
    chat.iter().map(|message| (message.role == Role::User).then(|| key(message))).collect()
}

fn short(words: &str) -> String {
    digest(words)[..DIGEST_CHARS].to_owned()
}

/// A forgotten session has only its ids left.
fn turns_of<'a>(session: &'a IndexedSession, wanted: &HashSet<&str>) -> Vec<(&'a str, Heard<'a>)> {
    let own_part = |id: &'a str| id.get(..ID_START.len() + DIGEST_CHARS).filter(|own| wanted.contains(own));
    let Some(thread) = session.record.thread.as_ref().map(|thread| &thread.id) else { return Vec::new() };
    let ids = session.record.message_ids().filter_map(|id| Some((own_part(id)?, id)));
    let heard = |(own, id)| {
        let stored = session.messages().find(|(_, other, _)| *other == Some(id));
        let fate = match session.record.withdrawn {
            _ if stored.is_some_and(|it| it.0.text.contains(text::BLANK)) => Fate::Erased,
            Some(Withdrawal::Forgotten) => Fate::Erased,
            Some(Withdrawal::Undone) => Fate::Undone,
            None => Fate::Kept,
        };
        let time = stored.and_then(|(_, _, time)| parse_timestamp(time?));
        (own, Heard { id, thread, time, fate, metadata: &session.record.metadata })
    };
    ids.map(heard).collect()
}
