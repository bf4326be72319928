//! Facts that the caller states outright. No model is asked, and the same rules apply as to a model's edits.

use std::collections::HashMap;

use chrono::{DateTime, NaiveDate, Utc};

use super::evidence::{Support, Transcript};
use super::targets::NAMES_OF_THE_PROFILE;
use super::wording::Wording;
use crate::base::dates::{check_not_ahead, is_too_far_ahead};
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId};
use crate::base::text;
use crate::document::body::fact_text;
use crate::document::edit::{Action, Changes, Edit, EditOutcome};
use crate::document::ledger::{EventKind, Provenance, Quote, Reason, Source};
use crate::document::metadata::Metadata;
use crate::document::names::name_key;
use crate::state::{Directory, Draft, SessionState};
use crate::store::Operation;

const MAX_FACTS: usize = 10_000;
const MAX_CONTENT_CHARS: usize = 20_000;
const MAX_NAME_CHARS: usize = 200;

/// A fact to store as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewFact {
    /// The fact. It is kept on one line.
    pub content: String,
    /// The name or alias of the entity that it is about, which is created if need be. The default is the profile.
    pub entity: Option<String>,
    /// The entity type for a new entity. The default is the ontology's first.
    pub entity_type: Option<String>,
    /// The heading to put it under.
    pub section: Option<String>,
    /// The fact that it takes the place of, in that fact's file.
    pub replaces: Option<FactId>,
    /// Why that fact is no longer current. The default is [`Reason::Changed`].
    pub reason: Option<Reason>,
    /// Who it comes from. A quote that is found only in an assistant's turn overrides this.
    pub source: Source,
    /// From 0 to 1. The default depends on the source.
    pub confidence: Option<f64>,
    /// When it was said. The default is its session's date, or today.
    pub date: Option<NaiveDate>,
    /// The words that it rests on. With a session, they must be in its transcript.
    pub quotes: Vec<String>,
    /// The stored session in which it was said.
    pub session_id: Option<SessionId>,
    /// For filters. It is added to its session's.
    pub metadata: Metadata,
    /// From this moment on it is no longer recalled.
    pub expires_at: Option<DateTime<Utc>>,
}

impl NewFact {
    /// A fact for the profile, on the user's word.
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            entity: None,
            entity_type: None,
            section: None,
            replaces: None,
            reason: None,
            source: Source::User,
            confidence: None,
            date: None,
            quotes: Vec::new(),
            session_id: None,
            metadata: Metadata::default(),
            expires_at: None,
        }
    }

    /// Like a line typed over another in its file, it then has the metadata and the expiry of the fact that it replaces.
    fn corrects_by_hand(&self, completes: Option<&SessionId>) -> bool {
        let has_own_terms = !self.metadata.is_empty()
            || self.expires_at.is_some()
            || self.session_id.as_ref().or(completes).is_some();
        self.source == Source::Manual && self.reason != Some(Reason::Reworded) && !has_own_terms
    }
}

/// Stores the facts, and gives the file and id of each. `completes` marks a pending session as distilled by them.
pub fn add_facts(
    draft: &mut Draft,
    facts: &[NewFact],
    completes: Option<&SessionId>,
) -> Result<(Vec<(MemoryPath, FactId)>, Changes)> {
    if facts.len() > MAX_FACTS || (facts.is_empty() && completes.is_none()) {
        return Err(Error::invalid("facts", format!("must hold from 1 to {MAX_FACTS} facts")));
    }
    draft.describe(Operation::Facts, "Remember |");
    draft.ensure_profile();
    let mut stored = Vec::new();
    let mut changes = Changes::default();
    let mut transcripts = HashMap::new();
    let mut directory = None;
    for fact in facts {
        let (path, edit) = prepare(draft, fact, completes, &mut transcripts, &mut directory)?;
        let is_new = draft.entity(&path).is_none();
        let outcome = draft
            .entity_mut(&path)
            .apply(&edit)
            .map_err(|_| not_current(fact.replaces.as_ref().unwrap_or(&edit.id)))?;
        if let Some((directory, entity)) = directory.as_mut().zip(draft.entity(&path).filter(|_| is_new)) {
            directory.add(entity);
        }
        changes.count(&outcome);
        let is_replaced = matches!(outcome, EditOutcome::Replaced { .. });
        if let Some(old) = fact.replaces.as_ref().filter(|_| is_replaced && fact.corrects_by_hand(completes))
        {
            draft.entity_mut(&path).ledger.hand_down(old, &edit.id);
        }
        changes.withdrawn += usize::from(is_replaced && edit.reason == Some(Reason::Withdrawn));
        stored.push(match outcome {
            EditOutcome::Replaced { new: id, .. } | EditOutcome::Known(id) => (path, id),
            _ => (path, edit.id),
        });
    }
    if let Some(id) = completes {
        let session = draft.session(id)?.clone();
        draft.belongs_to(&session.record);
        if draft.state(&session.record) == SessionState::Pending {
            draft.describe(Operation::Session, format!("Session {id} |"));
            draft.mark_distilled(id, session.record.line_count(), changes, &[]);
        }
    }
    Ok((stored, changes))
}

/// Ends a fact for this reason, and gives its file and id. A fact that has ended already only takes the new reason.
///
/// One that was reworded lives on in its new words, so it is those that end, unless the reason is about the rewording.
pub fn retract_fact(
    draft: &mut Draft,
    id: &FactId,
    reason: Reason,
) -> Result<((MemoryPath, FactId), Changes)> {
    let (entity, fact) = draft.fact(id)?;
    let is_about_rewording = matches!(reason, Reason::Changed | Reason::Reworded);
    let fact = if is_about_rewording { fact } else { entity.ledger.last_wording(fact) }.clone();
    let (path, id) = (entity.path.clone(), &fact.id);
    let mut changes = Changes::default();
    if fact.reason() == Some(reason) {
        return Ok(((path, id.clone()), changes));
    }
    let mut provenance = draft.said_now(Source::User);
    provenance.date = provenance.date.max(fact.settled());
    if reason == Reason::Withdrawn {
        provenance.heard = Some(draft.heard());
        changes.withdrawn = 1;
    }
    draft.describe(Operation::Retract, "Retract |");
    let entity = draft.entity_mut(&path);
    if fact.end.is_some() {
        entity.ledger.record(id, EventKind::Retract { reason: Some(reason) }, &provenance);
    } else {
        let edit = Edit::new(Action::Delete { target: id.clone() }, provenance).because(reason);
        changes.count(&entity.apply(&edit).map_err(|_| not_current(id))?);
    }
    Ok(((path, id.clone()), changes))
}

fn prepare(
    draft: &mut Draft,
    fact: &NewFact,
    completes: Option<&SessionId>,
    transcripts: &mut HashMap<SessionId, Transcript>,
    directory: &mut Option<Directory>,
) -> Result<(MemoryPath, Edit)> {
    let content = fact_text(&fact.content);
    if content.is_empty() || content.chars().count() > MAX_CONTENT_CHARS {
        return Err(Error::invalid("content", format!("must be from 1 to {MAX_CONTENT_CHARS} characters")));
    }
    let mut provenance = provenance(draft, fact, fact.session_id.as_ref().or(completes), transcripts)?;
    let ontology = draft.ontology.clone();
    if let Some(id) = &fact.replaces {
        let (entity, mut old) = draft.fact(id)?;
        // Another agent may have reworded it, and this one then knows it only by its old words.
        let latest = entity.ledger.last_wording(old);
        if latest.is_known_in_earlier_words(&provenance.metadata) {
            old = latest;
        }
        if fact.date.is_none() && provenance.session.is_none() {
            provenance.date = provenance.date.max(old.settled());
        }
        let action = Wording::new(&ontology, &entity.path).replacement(old, &content);
        let reason = fact.reason.unwrap_or(Reason::Changed);
        if fact.corrects_by_hand(completes) {
            provenance.metadata = old.main_labels().clone();
            provenance.expires_at = old.expiry_under(old.main_labels());
        }
        provenance.heard = (reason == Reason::Withdrawn).then(|| draft.heard());
        return Ok((entity.path.clone(), Edit::new(action, provenance).because(reason)));
    }
    if fact.reason.is_some() {
        return Err(Error::invalid("reason", "says why a fact is replaced, so it needs replaces"));
    }
    let path = home(draft, directory, fact, provenance.date.unwrap_or(draft.today()))?;
    let wording = Wording::new(&ontology, &path);
    let action = wording.addition(draft.entity_mut(&path), &content, &wording.place(fact.section.as_deref()));
    Ok((path, Edit::new(action, provenance)))
}

fn provenance(
    draft: &Draft,
    fact: &NewFact,
    session: Option<&SessionId>,
    transcripts: &mut HashMap<SessionId, Transcript>,
) -> Result<Provenance> {
    if fact.confidence.is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)) {
        return Err(Error::invalid("confidence", "must be from 0 to 1"));
    }
    let session = session.map(|id| draft.session(id)).transpose()?;
    if let Some(undone) = session.filter(|session| session.record.withdrawn.is_some()) {
        return Err(Error::Conflict(format!(
            "Session {} was undone, so no fact can rest on it",
            undone.id()
        )));
    }
    if let Some(date) = fact.date {
        check_not_ahead("date", date, draft.today())?;
    }
    let mut provenance = draft.said_now(fact.source);
    match session.filter(|_| !fact.quotes.is_empty()) {
        Some(session) => {
            let transcript =
                transcripts.entry(session.id().clone()).or_insert_with(|| Transcript::new(&session.turns));
            match transcript.check(&fact.quotes, &fact.content) {
                Support::Found { source, quotes } => {
                    provenance.quotes = quotes;
                    provenance.source = if source.is_hearsay() { source } else { fact.source };
                }
                Support::Inserted => {
                    return Err(Error::invalid(
                        "quote",
                        "is recalled memory or a program's text, which nobody said",
                    ));
                }
                Support::Missing(why) => return Err(Error::invalid("quote", why)),
            }
        }
        None => {
            let speaker = if fact.source == Source::Assistant { "Assistant" } else { "User" };
            let quote = |words: &String| Quote {
                text: text::one_line(words),
                speaker: speaker.to_owned(),
                lines: None,
            };
            provenance.quotes = fact.quotes.iter().map(quote).collect();
        }
    }
    let said = session.map(|session| session.record.day_of_quotes(&provenance.quotes));
    let said = said.filter(|day| !is_too_far_ahead(*day, draft.today()));
    provenance.date = Some(fact.date.or(said).unwrap_or(draft.today()));
    match session {
        Some(session) => provenance.time = session.record.time_of_quotes(&provenance.quotes),
        None => provenance.time.said = provenance.time.said.filter(|_| fact.date.is_none()),
    }
    provenance.session = session.map(|session| session.id().clone());
    provenance.metadata =
        fact.metadata.over(&session.map(|it| it.record.metadata.clone()).unwrap_or_default());
    provenance.expires_at = fact.expires_at;
    provenance.confidence = fact.confidence.unwrap_or(provenance.source.confidence());
    Ok(provenance)
}

/// The file of the entity that the fact is about, which is begun if there is none.
fn home(
    draft: &mut Draft,
    directory: &mut Option<Directory>,
    fact: &NewFact,
    date: NaiveDate,
) -> Result<MemoryPath> {
    let Some(name) = fact.entity.as_deref().map(text::one_line) else {
        return Ok(draft.profile_path.clone());
    };
    if name.is_empty() || name.chars().count() > MAX_NAME_CHARS {
        return Err(Error::invalid("entity", format!("must be from 1 to {MAX_NAME_CHARS} characters")));
    }
    let ontology = draft.ontology.clone();
    let kind = fact.entity_type.as_deref().map(|wanted| {
        ontology.type_named(wanted).ok_or_else(|| {
            let known: Vec<&str> = ontology.types.iter().map(|kind| kind.name.as_str()).collect();
            Error::invalid("type", format!("{wanted:?} is not one of {}", known.join(", ")))
        })
    });
    let kind = kind.transpose()?;
    if let Some(entity) =
        directory.get_or_insert_with(|| Directory::of(draft)).named_of_kind(draft, &name, kind)
    {
        return Ok(entity.path.clone());
    }
    if kind.is_none() && NAMES_OF_THE_PROFILE.contains(&name_key(&name).as_str()) {
        return Ok(draft.profile_path.clone());
    }
    let path = draft.free_path(&name, kind.unwrap_or(&ontology.types[0]), date, &[]);
    draft.start_entity(&path, &name);
    Ok(path)
}

fn not_current(id: &FactId) -> Error {
    Error::Conflict(format!("Fact {id} is not current"))
}
