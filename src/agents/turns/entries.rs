//! The turns of a user's threads as the entries of a snapshot.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{preferences, sessions_of};
use crate::base::dates::parse_time;
use crate::base::ids::{SessionId, digest};
use crate::document::ledger::Fact;
use crate::document::session::Session;
use crate::document::turn::{Role, Turn};
use crate::state::View;

const USER_CONFIDENCE: f64 = 0.95;
const ASSISTANT_CONFIDENCE: f64 = 0.7;

pub fn turn_id(session: &Session, turn: &Turn) -> String {
    digest(&format!("{} {:?}", session.id(), turn.lines.first()))
}

fn preference_id(turn_id: &str, key: &str, value: &str) -> String {
    digest(&format!("{turn_id} {key} {value}"))
}

/// The turns that may be recalled, by session and first line, without any words that were withdrawn.
fn recallable_turns(view: &View) -> HashMap<(&SessionId, Option<usize>), &Turn> {
    let sessions = view.recallable_sessions().iter().filter(|session| session.record.thread.is_some());
    let turns = sessions.flat_map(|session| session.turns.iter().map(move |turn| (session.id(), turn)));
    turns.map(|(session, turn)| ((session, turn.lines.first().copied()), turn)).collect()
}

/// The entries that an earlier snapshot may hold and that have since been withdrawn, whole or in part.
pub fn withdrawn_ids(view: &View) -> HashSet<String> {
    let recallable = recallable_turns(view);
    let withdrawn = preferences_by_turn(view, Fact::is_withdrawn);
    let mut ids = HashSet::new();
    for session in sessions_of(view, None) {
        for turn in &session.turns {
            let place = (session.id(), turn.lines.first().copied());
            let id = turn_id(session, turn);
            let set_here = withdrawn.get(&place).into_iter().flatten();
            ids.extend(set_here.map(|(key, value)| preference_id(&id, key, value)));
            if recallable.get(&place) != Some(&turn) {
                ids.insert(id);
            }
        }
    }
    ids
}

/// Keys and values, by the session and first line of the turn that set them.
type SetIn<'a> = HashMap<(&'a SessionId, Option<usize>), Vec<(String, String)>>;

fn preferences_by_turn(view: &View, wanted: impl Fn(&Fact) -> bool) -> SetIn<'_> {
    let mut set_in = SetIn::new();
    for fact in view.profile().into_iter().flat_map(|profile| profile.ledger.facts()) {
        let Some(preference) = preferences::of_fact(fact).filter(|_| wanted(fact)) else { continue };
        for provenance in fact.provenances() {
            let Some(session) = &provenance.session else { continue };
            let line = provenance.quotes.first().and_then(|quote| quote.lines).map(|[first, _]| first);
            set_in.entry((session, line)).or_default().push(preference.clone());
        }
    }
    set_in
}

/// Each message, and after the user's the preferences that it set, up to the reply to the user's `spoken`th.
pub fn entries(view: &View, spoken: usize) -> Vec<Value> {
    let recallable = recallable_turns(view);
    let mut set_in = preferences_by_turn(view, |fact| !fact.is_withdrawn());
    let sessions = sessions_of(view, None);
    let mut messages: Vec<_> = sessions
        .iter()
        .flat_map(|session| session.messages().map(move |(turn, _, time)| (*session, turn, time)))
        .collect();
    messages.sort_by_cached_key(|(.., time)| time.and_then(parse_time));
    let mut entries = Vec::new();
    let mut count = 0;
    for (session, turn, time) in messages {
        count += usize::from(turn.role == Role::User);
        let confidence = match turn.role {
            _ if count > spoken => break,
            Role::User => USER_CONFIDENCE,
            Role::Assistant => ASSISTANT_CONFIDENCE,
            Role::System | Role::Tool | Role::Other => continue,
        };
        let place = (session.id(), turn.lines.first().copied());
        let Some(turn) = recallable.get(&place) else { continue };
        let id = turn_id(session, turn);
        let time = time.unwrap_or_default();
        let words: Vec<String> = turn.without_inserted().into_iter().map(|own| own.text).collect();
        entries.push(json!({"id": id, "content": words.join("\n").trim(), "source": turn.role, "confidence": confidence, "timestamp": time}));
        for (key, value) in set_in.remove(&place).unwrap_or_default() {
            let mut metadata =
                json!({"preference_key": key, "preference_value": value, "preference_subject": "user"});
            if !preferences::stated(&turn.text).iter().any(|(stated, _)| *stated == key) {
                metadata["normalizer"] = "llm".into();
            }
            let id = preference_id(&id, &key, &value);
            let content = preferences::sentence(&key, &value);
            entries.push(json!({"id": id, "content": content, "source": "user", "confidence": USER_CONFIDENCE, "timestamp": time, "metadata": metadata}));
        }
    }
    entries
}
