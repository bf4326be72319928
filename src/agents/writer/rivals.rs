//! The current facts that a caller's new one may replace. No model is asked, so the caller decides.

use std::sync::Arc;

use serde::Serialize;

use super::shortlist::Subject;
use crate::agents::meaning;
use crate::base::ids::FactId;
use crate::base::text;
use crate::base::threads::blocking;
use crate::model::Models;
use crate::search::{Query, search};
use crate::state::{Catalog, IndexedEntity, View};

/// A longer list of new facts is an import, which nobody reads the reply of.
const MAX_NEW_FACTS: usize = 20;
const RIVALS_OF_A_FACT: usize = 3;

/// A current fact that is like a new one.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Rival {
    /// Its id. If it is outdated, send the new fact again with this as `replaces`, or retire it.
    pub id: FactId,
    /// Its text.
    pub content: String,
    /// The name of its entity.
    pub entity: String,
    /// The new fact.
    pub new_fact_id: FactId,
}

/// The facts that one request stores are no rivals of each other. `view` is `whole`, as the caller may see it.
pub async fn find(
    catalog: &Arc<Catalog>,
    models: &Models,
    whole: &Arc<View>,
    view: &Arc<View>,
    new: Vec<FactId>,
) -> Vec<Rival> {
    let facts = view.entities.values().flat_map(|entity| entity.current());
    if new.len() > MAX_NEW_FACTS || facts.take(new.len() + 1).count() <= new.len() {
        return Vec::new();
    }
    let mut subjects = Vec::new();
    for (_, fact) in new.iter().filter_map(|id| view.fact(id).ok()).filter(|(_, fact)| fact.is_current()) {
        let words = IndexedEntity::embedded_text(fact);
        // A write must not wait for a provider.
        let texts = if models.embeds_remotely() { Vec::new() } else { vec![words.clone()] };
        let meaning = meaning::prepare(catalog, models, whole, texts).await.meaning;
        subjects.push((fact.id.clone(), Subject { query: Query::of(&words), meaning }));
    }
    let view = view.clone();
    let all =
        move || Ok(subjects.iter().flat_map(|(id, subject)| of_fact(&view, id, subject, &new)).collect());
    blocking(all).await.unwrap_or_default()
}

fn of_fact(view: &View, id: &FactId, subject: &Subject, new: &[FactId]) -> Vec<Rival> {
    let Ok(own) = view.fact(id) else { return Vec::new() };
    let mut scored = Vec::new();
    for entity in view.profile().into_iter().chain(view.others()) {
        let mut scores = subject.nearness(entity);
        for hit in search(&subject.query, &[entity.segment()]).into_iter().filter(|hit| hit.passage > 0) {
            scores[hit.passage - 1] += hit.score / (hit.score + 1.0);
        }
        let like = entity.ledger.facts().iter().zip(scores).filter(|(fact, score)| {
            *score > 0.0
                && fact.is_current()
                && !new.contains(&fact.id)
                && view.may_be_about_the_same(own, (entity, fact))
        });
        scored.extend(like.map(|(fact, score)| (score, entity, fact)));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.into_iter().take(RIVALS_OF_A_FACT);
    best.map(|(_, entity, fact)| Rival {
        id: fact.id.clone(),
        content: text::unlink(&fact.text).into_owned(),
        entity: entity.card().name.clone(),
        new_fact_id: id.clone(),
    })
    .collect()
}
