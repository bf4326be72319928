//! Listing, stating and retracting facts. None of it asks a model or waits for one.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::Memory;
use crate::agents::writer::explicit::{self, NewFact};
use crate::agents::writer::rivals::{self, Rival};
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId, UserId};
use crate::document::body::fact_text;
use crate::document::edit::Changes;
use crate::document::ledger::{Fact, FactStatus, Provenance, Quote, Reason, Review, Source};
use crate::document::metadata::{Filters, Metadata};
use crate::document::traces::is_import;
use crate::state::{Draft, IndexedEntity, View, Written};

/// Which facts to list. The default is every current fact.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FactFilter {
    /// An entity's name, alias, file stem or path.
    pub entity: Option<String>,
    /// `None` lists facts of every status.
    pub status: Option<FactStatus>,
    /// Reads this commit of the user's history instead of the newest.
    pub at: Option<String>,
    /// Lists the facts as they stood on this day.
    pub as_of: Option<NaiveDate>,
    /// Only what was stated with such metadata.
    pub filters: Filters,
}

impl Default for FactFilter {
    fn default() -> Self {
        Self {
            entity: None,
            status: Some(FactStatus::Current),
            at: None,
            as_of: None,
            filters: Filters::default(),
        }
    }
}

/// A fact, with its evidence.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct FactRecord {
    /// Its id.
    pub id: FactId,
    /// Its text.
    pub content: String,
    /// The name of its entity.
    pub entity: String,
    /// The file that holds it, or did.
    pub path: String,
    /// Where it stands.
    pub status: FactStatus,
    /// Who it comes from.
    pub source: Source,
    /// From 0 to 1.
    pub confidence: f64,
    /// The day on which it was first said, if that is known.
    pub timestamp: Option<NaiveDate>,
    /// How many times a person has said it again.
    pub confirmations: usize,
    /// The day on which it was replaced or retracted.
    pub until: Option<NaiveDate>,
    /// Why it was. Absent if it is current, or if the ledger does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The fact that took its place.
    pub replaced_by: Option<FactId>,
    /// That of the sessions and requests that stated it. Where they differ in a key, it has a list of their values.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    #[schema(value_type = Option<HashMap<String, serde_json::Value>>)]
    pub metadata: Metadata,
    /// From this moment on it is not recalled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<DateTime<Utc>>,
    /// The words that it rests on.
    pub evidence: Option<Evidence>,
    /// The words on the other occasions when it was said.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_evidence: Vec<Evidence>,
    /// What Reflection made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    /// For an unsupported fact, the words that the model cited and the transcript does not hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed_quote: Option<String>,
}

/// The words that a fact rests on. They show that this was said, not that it implies the fact.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Evidence {
    /// The session in which they were said.
    pub session_id: Option<SessionId>,
    /// Who said the deciding ones.
    pub speaker: String,
    /// All the quotes, joined by ellipses.
    pub quote: String,
    /// The first and last line that they span in the transcript. Without them, the words are unchecked.
    pub lines: Option<[usize; 2]>,
    /// Each quote by itself.
    pub quotes: Vec<Quote>,
}

/// The result of stating or retracting facts.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct StoredFacts {
    /// The facts as they now stand, in the order given. One that was there already keeps its id.
    pub facts: Vec<FactRecord>,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// What changed.
    pub changes: Changes,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
    /// How many imported facts were not stored, because they were imported before and then forgotten.
    pub left_erased: usize,
    /// Current facts that are like the new ones, and may be outdated by them.
    pub may_replace: Vec<Rival>,
}

impl Memory {
    /// The user's facts: the profile's first, and each file's in the order of recording.
    pub async fn facts(&self, user: &UserId, filter: FactFilter) -> Result<Vec<FactRecord>> {
        let FactFilter { entity, status, at, as_of, filters } = filter;
        let read = self.catalog.read_current(user, at, filters, move |view| {
            let mut entities: Vec<&IndexedEntity> = match &entity {
                Some(name) => {
                    let fileless = || {
                        view.entities
                            .values()
                            .map(AsRef::as_ref)
                            .find(|entity| entity.path.stem() == crate::document::names::file_stem(name))
                    };
                    view.named(name, None).or_else(fileless).into_iter().collect()
                }
                None => view.entities.values().map(AsRef::as_ref).collect(),
            };
            entities.sort_by_key(|entity| entity.path != view.profile_path);
            let facts = entities.into_iter().flat_map(|entity| {
                let wanted = entity
                    .ledger
                    .facts()
                    .iter()
                    .filter(|fact| status.is_none() || fact.status(as_of) == status);
                wanted.filter_map(move |fact| record(entity, fact, as_of))
            });
            Ok(facts.collect())
        });
        read.await
    }

    /// Stores facts as they are, in one commit, and creates the user if need be.
    ///
    /// `completes` names a pending session that these facts were drawn from. It then counts as distilled.
    pub async fn add_facts(
        &self,
        user: &UserId,
        mut facts: Vec<NewFact>,
        completes: Option<SessionId>,
    ) -> Result<StoredFacts> {
        let mut masker = self.masker();
        for fact in &mut facts {
            masker.mask(&mut fact.content);
            fact.metadata.mask(&mut masker);
            for text in fact.entity.iter_mut().chain(&mut fact.section).chain(&mut fact.quotes) {
                masker.mask(text);
            }
        }
        // One agent is not told of another's facts in return.
        let within = Filters::around(&Metadata::union(facts.iter().map(|fact| &fact.metadata)));
        let add = move |draft: &mut Draft| {
            let is_erased = |fact: &&NewFact| {
                is_import(fact.source, fact.session_id.as_ref().or(completes.as_ref()))
                    && draft.traces.has_import(&fact_text(&fact.content))
            };
            let wanted: Vec<NewFact> = facts.iter().filter(|fact| !is_erased(fact)).cloned().collect();
            let left_erased = facts.len() - wanted.len();
            if wanted.is_empty() && left_erased > 0 && completes.is_none() {
                return Ok((Vec::new(), Changes::default(), left_erased));
            }
            let (stored, changes) = explicit::add_facts(draft, &wanted, completes.as_ref())?;
            Ok((stored, changes, left_erased))
        };
        let Written { value: (stored, changes, left_erased), view, commit } =
            self.catalog.write_naming_commit(user, add).await?;
        let new = stored.iter().map(|(_, id)| id.clone()).collect();
        let (view, whole) = (view.narrowed(&within, self.now()), view);
        Ok(StoredFacts {
            may_replace: rivals::find(&self.catalog, &self.models, &whole, &view, new).await,
            secrets_masked: masker.count(),
            left_erased,
            ..stored_facts(&view, &stored, commit, changes)
        })
    }

    /// Withdraws a fact: neither it nor the words behind it are recalled again. History and the ledger keep them.
    pub async fn retract_fact(&self, user: &UserId, id: &FactId) -> Result<StoredFacts> {
        self.retire_fact(user, id, Reason::Withdrawn).await
    }

    /// Takes a fact out of the Markdown. The reason decides what recall shows of it.
    pub async fn retire_fact(&self, user: &UserId, id: &FactId, reason: Reason) -> Result<StoredFacts> {
        let fact = id.clone();
        let written = self.catalog.write_naming_commit(user, move |draft| match draft.git_state {
            Some(_) => explicit::retract_fact(draft, &fact, reason),
            None => Err(Error::UnknownUser(draft.user.clone())),
        });
        let Written { value: (retired, changes), view, commit } = written.await?;
        Ok(stored_facts(&view, &[retired], commit, changes))
    }
}

fn stored_facts(
    view: &View,
    stored: &[(MemoryPath, FactId)],
    commit: Option<String>,
    changes: Changes,
) -> StoredFacts {
    let facts = stored.iter().filter_map(|(path, id)| {
        let entity = view.entities.get(path)?;
        record(entity, entity.ledger.get(id)?, None)
    });
    StoredFacts {
        facts: facts.collect(),
        commit,
        changes,
        secrets_masked: 0,
        left_erased: 0,
        may_replace: Vec::new(),
    }
}

pub(super) fn record(entity: &IndexedEntity, fact: &Fact, as_of: Option<NaiveDate>) -> Option<FactRecord> {
    let status = fact.status(as_of)?;
    let provenance = fact.provenance(as_of);
    let end = fact.end.as_ref().filter(|_| status != FactStatus::Current);
    let others =
        fact.provenances().filter(|other| *other != provenance && (as_of.is_none() || other.date <= as_of));
    let cited = evidence(provenance);
    Some(FactRecord {
        id: fact.id.clone(),
        content: fact.text.clone(),
        entity: entity.card().name.clone(),
        path: entity.path.to_string(),
        status,
        source: provenance.source,
        confidence: provenance.confidence,
        timestamp: fact.since(),
        confirmations: fact
            .provenances()
            .filter(|provenance| as_of.is_none() || provenance.date <= as_of)
            .count()
            - 1,
        until: end.and_then(|end| end.date),
        reason: end.and_then(|end| end.reason),
        replaced_by: end.and_then(|end| end.by.clone()),
        review: fact.review.clone(),
        metadata: Metadata::union(fact.provenances().map(|told| &told.metadata)),
        expires_at: fact.expires_at(),
        other_evidence: others.filter_map(evidence).collect(),
        claimed_quote: fact
            .rejected
            .then(|| cited.as_ref().map(|cited| cited.quote.clone()).unwrap_or_default()),
        evidence: cited.filter(|_| !fact.rejected),
    })
}

pub(super) fn evidence(provenance: &Provenance) -> Option<Evidence> {
    let quotes = &provenance.quotes;
    Some(Evidence {
        session_id: provenance.session.clone(),
        speaker: quotes.last()?.speaker.clone(),
        quote: quotes.iter().map(|quote| quote.text.as_str()).collect::<Vec<_>>().join(" … "),
        lines: quotes.iter().filter_map(|quote| quote.lines).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
        quotes: quotes.clone(),
    })
}
