//! Reflection: finds contradicted, stale, repeated and invented memories, and repairs them.
//!
//! One detector and one reflective step serve uploaded snapshots and live memory alike. Rules run first. A model,
//! embeddings and search sources only add to them, so when one is down the result stands, with a warning.

mod by_meaning;
mod drift;
mod findings;
mod grounding;
mod items;
mod judge;
mod language;
mod live;
mod marks;
mod repair;
mod repairs;
mod verdict;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chrono::{DateTime, Utc};

pub use self::drift::{Changed, Drift, DriftReport};
use self::drift::{Comparison, Hints};
pub use self::findings::{ExaminedFact, FindingEvidence, Reflected, Reflection, ReflectionFinding};
pub use self::grounding::{Grounding, SearchSource};
use self::judge::Judge;
pub use self::live::snapshot_of;
pub use self::repair::deleted_ids;
use self::verdict::Case;
pub use self::verdict::RepairAction;
use crate::agents::meaning;
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::blocking;
use crate::document::snapshot::{Entry, Snapshot};
use crate::model::{Models, Usage, Vector};
use crate::state::{Catalog, VerdictCache, View, Written};

pub struct Reflector {
    pub catalog: Arc<Catalog>,
    pub models: Arc<Models>,
    pub grounding: Grounding,
}

/// Two snapshots to compare.
pub struct Sides {
    pub old: Snapshot,
    pub new: Snapshot,
    pub now: DateTime<Utc>,
    /// By the id of a new entry, the id of the nearest old one, if a vector database was asked.
    pub nearest: Option<HashMap<String, String>>,
    pub warnings: Vec<String>,
}

impl Reflector {
    pub async fn drift(&self, user: &UserId, sides: Sides) -> Result<DriftReport> {
        let judge = self.judge(user);
        let mut comparison = self.compare(&judge, sides).await?;
        judge.settle_unclear(&mut comparison).await;
        let warnings = judge.finish();
        blocking(move || Ok(comparison.report(warnings))).await
    }

    /// The repaired snapshot, and what could not be reached.
    pub async fn repair(&self, user: &UserId, sides: Sides, id: &str) -> Result<(Snapshot, Vec<String>)> {
        let (judge, frame) = (self.judge(user), repair::frame(&sides.old, &sides.new, id));
        let mut comparison = self.compare(&judge, sides).await?;
        judge.settle_unclear(&mut comparison).await;
        let verdicts = judge.decide(&comparison, repair::cases(&comparison)).await;
        let mut repaired = blocking(move || Ok(repair::apply(frame, &comparison, verdicts))).await?;
        // A rewritten entry has lost its embedding, which was that of other words.
        let is_rewritten = |entry: &&mut Entry| entry.0["metadata"]["had_embedding"] == true;
        let mut rewritten: Vec<&mut Entry> = repaired.entries.iter_mut().filter(is_rewritten).collect();
        let vectors = judge.embed(rewritten.iter().map(|entry| entry.content().to_owned()).collect()).await;
        for entry in &mut rewritten {
            entry.0["metadata"].as_object_mut().map(|metadata| metadata.shift_remove("had_embedding"));
            if let Some(vector) = vectors.get(entry.content()) {
                entry.0["embedding"] = vector.to_vec().into();
            }
        }
        Ok((repaired, judge.finish()))
    }

    /// Checks the user's current facts, and repairs them in one commit.
    pub async fn reflect(&self, user: &UserId, asked: Reflection) -> Result<Reflected> {
        if asked.is_review() {
            return self.review(user, asked).await;
        }
        let (judge, now) = (self.judge(user), asked.now.unwrap_or(self.catalog.now()));
        let known = live::known_before(&self.catalog, user, asked.since.as_deref()).await?;
        let catalog = self.catalog.clone();
        let read = self.catalog.read(user, None, move |view| {
            Ok((
                view.clone(),
                live::examined(view),
                VerdictCache::read(&catalog, &view.user, VerdictCache::REFLECTION),
            ))
        });
        let (view, new, mut cache) = read.await?;
        let sides = Sides { old: Snapshot::default(), new, now, nearest: None, warnings: Vec::new() };
        let mut comparison = self.compare(&judge, sides).await?;
        if self.models.is_set() {
            comparison = self.widen(&judge, &view, comparison).await?;
        }
        let examined = view.commit();
        live::pass_over_settled(&mut comparison, &cache, &known);
        let mut settled = judge.settle_unclear(&mut comparison).await;
        let (comparison, mut cases) = blocking(move || {
            let cases = live::cases(&view, &mut comparison, &known);
            Ok((comparison, cases))
        })
        .await?;
        // With no model to decide it, what is unsure is reported once. A dry run lists it again.
        if !self.models.is_set() && !asked.dry_run {
            let unsure =
                |case: &Case| (case.usual == RepairAction::Keep).then(|| live::report_key(&comparison, case));
            let reported: HashSet<&String> = cache.settled.iter().collect();
            settled.extend(cases.iter().filter_map(unsure));
            cases.retain(|case| unsure(case).is_none_or(|key| !reported.contains(&key)));
        }
        let verdicts = judge.decide(&comparison, cases).await;
        let (usage, dry_run) = (judge.usage(), asked.dry_run);
        let warnings = judge.finish();
        let written = self.catalog.write(user, move |draft| {
            let found = live::apply(draft, &comparison, &verdicts);
            if dry_run {
                draft.reset();
            }
            Ok((found, draft.base().commit()))
        });
        let (([findings, waiting], before), view) = written.await?;
        let rewrites: Vec<String> = findings.iter().filter_map(|finding| finding.rewritten.clone()).collect();
        let is_whole = warnings.is_empty() && asked.since.is_none() && before == examined;
        let finished_at = is_whole.then(|| view.commit());
        blocking(move || {
            if !dry_run {
                cache.rewrites.clear();
                cache.update(settled, finished_at);
            } else if !rewrites.is_empty() {
                cache.rewrites = rewrites;
                cache.save();
            }
            Ok(())
        })
        .await?;
        let commit = Some(view.commit()).filter(|commit| *commit != before);
        Ok(Reflected { findings, waiting, commit, usage, warnings })
    }

    /// Settles the findings that a person has accepted or rejected.
    async fn review(&self, user: &UserId, asked: Reflection) -> Result<Reflected> {
        let catalog = self.catalog.clone();
        let written = self.catalog.write_naming_commit(user, move |draft| {
            let rewrites = VerdictCache::read(&catalog, &draft.user, VerdictCache::REFLECTION).rewrites;
            let [accept, reject] =
                [&asked.accept, &asked.reject].map(|ids| ids.as_deref().unwrap_or_default());
            let findings = repairs::settle(draft, accept, reject, &rewrites)?;
            let waiting = repairs::waiting(draft);
            if asked.dry_run {
                draft.reset();
            }
            Ok((findings, waiting))
        });
        let Written { value: (findings, waiting), commit, .. } = written.await?;
        Ok(Reflected { findings, waiting, commit, usage: Usage::default(), warnings: Vec::new() })
    }

    /// Adds what the rules cannot see, for the model to judge.
    async fn widen(
        &self,
        judge: &Judge<'_>,
        view: &Arc<View>,
        mut comparison: Comparison,
    ) -> Result<Comparison> {
        let places = by_meaning::newest(&comparison);
        let texts = places.iter().map(|at| comparison.entries[*at].content().trim().to_owned()).collect();
        let embeddings = meaning::embeddings_of(&self.catalog, &self.models, view, texts).await;
        let embeddings = embeddings
            .inspect_err(|why| judge.warn(format!("facts were paired by their words alone: {why}")));
        let view = view.clone();
        blocking(move || {
            if let Ok(Some(embeddings)) = embeddings {
                by_meaning::add_pairs(&view, &mut comparison, &places, &embeddings);
            }
            by_meaning::add_passed_plans(&view, &mut comparison);
            Ok(comparison)
        })
        .await
    }

    /// Each entry's own embedding, or else the one of its text.
    pub async fn embeddings(&self, user: &UserId, snapshot: &Snapshot) -> (Vec<Option<Vector>>, Vec<String>) {
        let judge = self.judge(user);
        let vectors = judge.embed(unembedded(&snapshot.entries)).await;
        let own = |entry: &Entry| {
            entry.embedding().map(Vector::from).or_else(|| vectors.get(entry.content()).cloned())
        };
        (snapshot.entries.iter().map(own).collect(), judge.finish())
    }

    async fn compare(&self, judge: &Judge<'_>, sides: Sides) -> Result<Comparison> {
        let Sides { old, new, now, nearest, warnings } = sides;
        warnings.into_iter().for_each(|warning| judge.warn(warning));
        let texts = if self.models.has_embedder() {
            [unembedded(&old.entries), unembedded(&new.entries)].concat()
        } else {
            Vec::new()
        };
        let hints = Hints { vectors: judge.embed(texts).await, nearest };
        blocking(move || Ok(drift::compare(old, new, &hints, now))).await
    }

    fn judge(&self, user: &UserId) -> Judge<'_> {
        Judge::new(self, user)
    }
}

fn unembedded(entries: &[Entry]) -> Vec<String> {
    let bare = entries.iter().filter(|entry| entry.0["embedding"].as_array().is_none_or(Vec::is_empty));
    bare.map(|entry| entry.content().to_owned()).collect()
}
