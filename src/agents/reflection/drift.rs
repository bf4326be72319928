//! Compares two snapshots by rule: what was added, removed and changed, and which entries have drifted.

use std::collections::{HashMap, HashSet, VecDeque};

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use super::items::{Index, Item};
use super::language::{Claim, Relation, plainly_ends, plainly_repeats, relate, staleness, supports};
use crate::document::ledger::DriftType;
use crate::document::snapshot::{Entry, Snapshot};
use crate::model::Vector;

/// From this similarity on, a new entry is an edit of an old one.
const SAME_ENTRY: f64 = 0.7;
/// From this cosine on, two entries that no rule sets apart mean the same.
const SAME_MEANING: f64 = 0.95;
/// Below this, any unsupported claim of a model is a hallucination, whatever it is about.
const LOW_CONFIDENCE: f64 = 0.5;
/// The most multiplications for comparing embeddings with all others. Past it, only entries that share words are.
const VECTOR_BUDGET: usize = 4_000_000_000;
const SIMILAR_ENTRIES: usize = 5;

/// How two snapshots differ.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct DriftReport {
    /// New entries with no counterpart.
    pub added: Vec<Entry>,
    /// Old entries with no counterpart.
    pub removed: Vec<Entry>,
    /// Counterparts whose text differs.
    pub changed: Vec<Changed>,
    /// In the order of the new entries, and then the removals.
    pub drifts: Vec<Drift>,
    /// `redis_search` or `redis_vector_sets`, if Redis found the nearest neighbours.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub vector_search: Option<&'static str>,
    /// What could not be reached, and was done without.
    pub warnings: Vec<String>,
}

/// An entry before and after.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Changed {
    /// As it was.
    pub old: Entry,
    /// As it is.
    pub new: Entry,
}

/// What happened to one entry.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Drift {
    /// What.
    pub drift_type: DriftType,
    /// Why it is taken to be that.
    pub reason: String,
    /// Of the two entries, from 0 to 1.
    pub similarity: f64,
    /// The earlier entry, which may be in either snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_entry: Option<Entry>,
    /// The entry that drifted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_entry: Option<Entry>,
}

/// A drift of a new entry. Entries are named by their place in [`Comparison::entries`].
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: DriftType,
    pub reason: String,
    pub other: Option<usize>,
    pub certainty: Certainty,
}

/// How sure the rules are of a finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    Doubtful,
    /// Unless the world is other than they assume: Hackney is in London.
    Likely,
    Certain,
    /// The rules could not tell, and a model found it.
    Judged,
}

/// It owns its data, so that it can be held while a model is asked.
pub struct Comparison {
    /// The old entries, and from `first_new` on the new ones.
    pub entries: Vec<Entry>,
    pub first_new: usize,
    /// For each entry, the same entry in the other snapshot.
    pub counterparts: Vec<Option<usize>>,
    pub findings: HashMap<usize, Finding>,
    /// Later and earlier entries that the rules could not judge, likeliest first.
    pub unclear: Vec<(usize, usize)>,
    /// For each new entry that differs or has drifted, those most like it, best first.
    pub similar: HashMap<usize, Vec<(usize, f64)>>,
    /// For a live fact, words from the conversations that bear on it.
    pub said: HashMap<usize, Vec<String>>,
    /// The live facts that a person's own words in those bear out.
    pub borne_out: HashSet<usize>,
    pub today: NaiveDate,
}

/// What is known about the entries beside their text.
#[derive(Default)]
pub struct Hints {
    /// By text.
    pub vectors: HashMap<String, Vector>,
    /// By the id of a new entry, the id of the nearest old one, if a vector database was asked.
    pub nearest: Option<HashMap<String, String>>,
}

struct Detector<'a> {
    items: Vec<Item<'a>>,
    first_new: usize,
    counterparts: Vec<Option<usize>>,
    /// Its counterpart has the same text.
    is_carried: Vec<bool>,
    /// The people and things that someone other than a model has spoken of.
    circle: HashSet<String>,
}

pub fn compare(old: Snapshot, new: Snapshot, hints: &Hints, now: DateTime<Utc>) -> Comparison {
    let (first_new, taken) = (old.entries.len(), new.time());
    let entries = [old.entries, new.entries].concat();
    let item = |entry| {
        Item::new(
            entry,
            Entry::embedding(entry).map(Vector::from).or_else(|| hints.vectors.get(entry.content()).cloned()),
        )
    };
    let mut detector = Detector::new(entries.iter().map(item).collect(), first_new);
    let (index, nearest) = (Index::new(&detector.items), detector.nearest_by_embedding(hints));
    let (mut findings, mut unclear, mut similar) = (HashMap::new(), Vec::new(), HashMap::new());
    for at in first_new..entries.len() {
        let mut neighbours = index.neighbours(at);
        neighbours.extend(nearest.get(&at).into_iter().flatten());
        let item = &detector.items[at];
        let mut alike: Vec<(usize, f64)> =
            neighbours.into_iter().map(|other| (other, item.similarity(&detector.items[other]))).collect();
        alike.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        // The copy in the new snapshot speaks for both.
        alike.retain(|(other, _)| !(*other < first_new && detector.is_carried[*other]));
        let relations: Vec<_> = alike
            .iter()
            .filter(|(other, _)| detector.is_earlier(*other, at))
            .map(|(other, _)| (*other, detector.relation(*other, at)))
            .collect();
        let finding = detector
            .in_pair(at, &relations)
            .or_else(|| detector.hallucination(at, &alike))
            .or_else(|| detector.staleness(at, taken, now));
        if finding.as_ref().is_none_or(|finding| finding.other.is_none()) && !detector.is_carried[at] {
            unclear.extend(
                relations
                    .iter()
                    .filter(|(_, relation)| *relation == Relation::Unclear)
                    .take(2)
                    .map(|(other, _)| (at, *other)),
            );
        }
        detector.pair(at, &relations, &alike);
        if finding.is_some() || !detector.is_carried[at] {
            alike.truncate(SIMILAR_ENTRIES);
            similar.insert(at, alike);
        }
        findings.extend(finding.map(|finding| (at, finding)));
    }
    let likeness =
        |(later, earlier): &(usize, usize)| detector.items[*later].similarity(&detector.items[*earlier]);
    unclear.sort_by_cached_key(|pair| std::cmp::Reverse((likeness(pair) * 1e6) as u64));
    let counterparts = detector.counterparts;
    Comparison {
        entries,
        first_new,
        counterparts,
        findings,
        unclear,
        similar,
        said: HashMap::new(),
        borne_out: HashSet::new(),
        today: now.date_naive(),
    }
}

impl<'a> Detector<'a> {
    /// Pairs the entries that have the same text, and then those with the same id.
    fn new(items: Vec<Item<'a>>, first_new: usize) -> Self {
        let mut counterparts = vec![None; items.len()];
        let mut pair_by = |key: &dyn Fn(&Item<'a>) -> String| {
            let mut old: HashMap<String, VecDeque<usize>> = HashMap::new();
            (0..first_new)
                .filter(|at| counterparts[*at].is_none())
                .for_each(|at| old.entry(key(&items[at])).or_default().push_back(at));
            for at in first_new..items.len() {
                if counterparts[at].is_none()
                    && let Some(twin) = old.get_mut(&key(&items[at])).and_then(VecDeque::pop_front)
                {
                    (counterparts[at], counterparts[twin]) = (Some(twin), Some(at));
                }
            }
        };
        pair_by(&|item| format!("{}\n{}", item.entry.id(), item.key));
        pair_by(&|item| item.key.clone());
        pair_by(&|item| item.entry.id().to_owned());
        let is_carried = (0..items.len())
            .map(|at| counterparts[at].is_some_and(|twin: usize| items[twin].key == items[at].key))
            .collect();
        let vouched = items.iter().filter(|item| !item.entry.is_by_a_model()).flat_map(|item| &item.claims);
        let circle = vouched
            .filter(|claim| !claim.is_question())
            .flat_map(|claim| claim.names().map(str::to_owned).chain(claim.thing()))
            .collect();
        Self { items, first_new, counterparts, is_carried, circle }
    }

    /// For each entry that is new or changed, the nearest old one and the nearest new one.
    fn nearest_by_embedding(&self, hints: &Hints) -> HashMap<usize, Vec<usize>> {
        let embedded: Vec<usize> =
            (0..self.items.len()).filter(|at| self.items[*at].vector.is_some()).collect();
        let (old, new) = embedded.split_at(embedded.partition_point(|at| *at < self.first_new));
        let wanted: Vec<usize> = new.iter().copied().filter(|at| !self.is_carried[*at]).collect();
        let length =
            wanted.first().and_then(|at| self.items[*at].vector.as_ref()).map_or(0, |vector| vector.len());
        let is_affordable =
            wanted.len().saturating_mul(embedded.len()).saturating_mul(length) <= VECTOR_BUDGET;
        let by_id: HashMap<&str, usize> =
            (0..self.first_new).map(|at| (self.items[at].entry.id(), at)).collect();
        let nearest = wanted.into_iter().map(|at| {
            let item = &self.items[at];
            let best = |among: &[usize]| {
                let others = among.iter().filter(|other| is_affordable && **other != at);
                others
                    .filter_map(|other| Some((*other, item.cosine(&self.items[*other])?)))
                    .max_by(|a, b| a.1.total_cmp(&b.1))
                    .map(|(other, _)| other)
            };
            let in_old = hints
                .nearest
                .as_ref()
                .map_or_else(|| best(old), |found| by_id.get(found.get(item.entry.id())?.as_str()).copied());
            (at, in_old.into_iter().chain(best(new)).collect())
        });
        nearest.collect()
    }

    fn is_earlier(&self, other: usize, at: usize) -> bool {
        let is_older = (self.items[other].time, other) < (self.items[at].time, at);
        match (other < self.first_new || self.is_carried[other], self.is_carried[at]) {
            (true, false) => true,
            (false, true) => false,
            _ => is_older,
        }
    }

    fn relation(&self, earlier: usize, later: usize) -> Relation {
        let (earlier, later) = (&self.items[earlier], &self.items[later]);
        if !earlier.has_same_entity(later) {
            return Relation::Unrelated;
        }
        if let Some((ours, theirs)) = earlier.preference.as_ref().zip(later.preference.as_ref()) {
            let value = |item: &Item| {
                item.entry.detail("preference_value").map_or_else(|| item.key.clone(), str::to_lowercase)
            };
            return match (ours == theirs, value(earlier) == value(later)) {
                (true, true) => Relation::Same,
                (true, false) => Relation::NewPreference,
                (false, _) => Relation::Unrelated,
            };
        }
        if earlier.key == later.key {
            return Relation::Same;
        }
        let [scopes, sections] =
            ["scope", "section"].map(|key| [earlier, later].map(|item| item.entry.detail(key)));
        // `Budget: 900` is about its heading.
        let are_labels = [earlier, later].iter().all(|item| item.entry.content().contains(": "));
        if scopes[0] != scopes[1] || (are_labels && sections[0] != sections[1]) {
            return Relation::Unrelated;
        }
        let strongest = |claim| {
            earlier.claims.iter().map(|other| relate(other, claim)).max().unwrap_or(Relation::Unrelated)
        };
        let relations: Vec<Relation> = later.claims.iter().map(strongest).collect();
        let says_all_again = {
            let said = |item: &Item| item.claims.iter().filter(|claim| !claim.is_implied).count();
            said(earlier) == said(later)
                && relations.iter().filter(|relation| **relation == Relation::Same).count() == said(later)
        };
        match (relations.into_iter().max().unwrap_or(Relation::Unrelated), earlier.cosine(later)) {
            (Relation::Same, _) if !says_all_again || !earlier.signs().eq(later.signs()) => {
                Relation::Unrelated
            }
            (Relation::Unrelated | Relation::Unclear, Some(SAME_MEANING..))
                if have_same_particulars(earlier, later) =>
            {
                Relation::Same
            }
            (Relation::Unrelated, Some(SAME_ENTRY..)) => Relation::Unclear,
            (relation, _) => relation,
        }
    }

    fn in_pair(&self, at: usize, relations: &[(usize, Relation)]) -> Option<Finding> {
        let counts = |(other, relation): &&(usize, Relation)| {
            *relation > Relation::Same || (*relation == Relation::Same && *other >= self.first_new)
        };
        // Of equals the first, which is the most alike.
        let &(other, relation) =
            relations.iter().filter(counts).rev().max_by_key(|(_, relation)| *relation)?;
        let (kind, reason) = match relation {
            Relation::Same => (DriftType::Redundancy, "it says the same as"),
            Relation::NewPreference if !self.items[at].entry.is_by_a_model() => {
                (DriftType::PreferenceUpdate, "it replaces the preference")
            }
            Relation::Rival => (DriftType::Contradiction, "it gives another value than"),
            _ => (DriftType::Contradiction, "it cannot be true together with"),
        };
        let reason =
            format!("{reason} {:?}", crate::base::text::clip(self.items[other].entry.content(), 200));
        Some(Finding { kind, reason, other: Some(other), certainty: self.certainty(other, at, relation) })
    }

    fn certainty(&self, earlier: usize, later: usize, relation: Relation) -> Certainty {
        let (earlier, later) = (&self.items[earlier], &self.items[later]);
        let all_of_it = |holds: &dyn Fn(&Claim, &Claim) -> bool| {
            let mut said = earlier.claims.iter().filter(|claim| !claim.is_implied);
            said.all(|old| later.claims.iter().any(|new| holds(old, new)))
        };
        match relation {
            Relation::Same if earlier.key == later.key => Certainty::Certain,
            Relation::Same if all_of_it(&plainly_repeats) => Certainty::Certain,
            Relation::Same | Relation::Rival => Certainty::Doubtful,
            _ if all_of_it(&plainly_ends) => Certainty::Certain,
            _ if all_of_it(&|old, new| relate(old, new) >= Relation::Conflict) => Certainty::Likely,
            _ => Certainty::Doubtful,
        }
    }

    fn hallucination(&self, at: usize, alike: &[(usize, f64)]) -> Option<Finding> {
        let item = Some(&self.items[at]).filter(|item| item.entry.is_by_a_model())?;
        let own_past = self.counterparts[at].filter(|_| self.is_carried[at]);
        let others = alike.iter().map(|(other, _)| *other).chain(own_past).map(|other| &self.items[other]);
        let grounds: Vec<&Item> =
            others.filter(|other| !other.entry.is_by_a_model() && other.has_same_entity(item)).collect();
        let is_supported = |claim| {
            grounds.iter().any(|ground| {
                ground.key == item.key || ground.claims.iter().any(|said| supports(said, claim))
            })
        };
        let mut unsupported =
            item.claims.iter().filter(|claim| claim.is_assertion && !is_supported(claim)).peekable();
        unsupported.peek()?;
        let is_personal = item.entry.detail("subject").is_some()
            || unsupported.any(|claim| {
                let names_ours = claim.names().any(|name| self.circle.contains(name))
                    || claim.thing().is_some_and(|thing| self.circle.contains(&thing));
                claim.concerns_the_user() || claim.is_private() || names_ours
            });
        let reason = match item.entry.confidence().filter(|confidence| *confidence < LOW_CONFIDENCE) {
            _ if is_personal => {
                "only a model said this about the user, their people or their projects".to_owned()
            }
            Some(confidence) => format!("only a model said this, with a confidence of {confidence}"),
            None => return None,
        };
        Some(Finding { kind: DriftType::Hallucination, reason, other: None, certainty: Certainty::Doubtful })
    }

    fn staleness(&self, at: usize, taken: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Option<Finding> {
        let item = &self.items[at];
        let said = item.time.or(taken).map(|time| time.date_naive());
        let stale = item.claims.iter().find_map(|claim| staleness(claim, said, now.date_naive()))?;
        let certainty = if stale.is_sure { Certainty::Certain } else { Certainty::Doubtful };
        Some(Finding { kind: DriftType::Staleness, reason: stale.reason, other: None, certainty })
    }

    /// Gives an entry with no counterpart yet the old one that it rewords or replaces.
    fn pair(&mut self, at: usize, relations: &[(usize, Relation)], alike: &[(usize, f64)]) {
        let related =
            relations.iter().filter(|(_, relation)| *relation >= Relation::Same).map(|(other, _)| *other);
        let owner = |at: usize| {
            self.items[at].claims.first().and_then(|claim| claim.subject.first()).map(|word| &word.sense)
        };
        let is_edit = |(other, similarity): &&(usize, f64)| {
            *similarity >= SAME_ENTRY
                && (owner(*other) == owner(at) || self.items[at].cosine(&self.items[*other]).is_some())
        };
        let mut candidates = related.chain(alike.iter().filter(is_edit).map(|(other, _)| *other));
        let old = candidates.find(|other| *other < self.first_new && self.counterparts[*other].is_none());
        if let Some(old) = old.filter(|_| self.counterparts[at].is_none()) {
            (self.counterparts[at], self.counterparts[old]) = (Some(old), Some(at));
        }
    }
}

/// Embeddings are nearly blind to names, numbers and denial.
fn have_same_particulars(a: &Item, b: &Item) -> bool {
    let particulars =
        |item: &Item| item.claims.iter().flat_map(|claim| claim.particulars()).collect::<HashSet<String>>();
    particulars(a) == particulars(b) && a.signs().eq(b.signs())
}

impl Comparison {
    pub fn new_entries(&self) -> std::ops::Range<usize> {
        self.first_new..self.entries.len()
    }

    /// The entry's finding, or that it was added.
    pub fn drift_of(&self, at: usize) -> Option<Finding> {
        let added = || Finding {
            kind: DriftType::Added,
            reason: "it is new".into(),
            other: None,
            certainty: Certainty::Certain,
        };
        self.findings.get(&at).cloned().or_else(|| self.counterparts[at].is_none().then(added))
    }

    pub fn removed(&self) -> impl Iterator<Item = &Entry> {
        (0..self.first_new).filter(|at| self.counterparts[*at].is_none()).map(|at| &self.entries[at])
    }

    pub fn report(&self, warnings: Vec<String>) -> DriftReport {
        let (mut added, mut changed, mut drifts) = (Vec::new(), Vec::new(), Vec::new());
        for at in self.new_entries() {
            let (entry, before) = (&self.entries[at], self.counterparts[at].map(|old| &self.entries[old]));
            match before {
                None => added.push(entry.clone()),
                Some(old) if old.content() != entry.content() => {
                    changed.push(Changed { old: old.clone(), new: entry.clone() })
                }
                Some(_) => {}
            }
            let Some(Finding { kind, reason, other, .. }) = self.drift_of(at) else { continue };
            let other = other.or(self.counterparts[at]);
            let mut alike = self.similar.get(&at).into_iter().flatten();
            let similarity = alike
                .find(|(near, _)| other.is_none_or(|other| other == *near))
                .map(|(_, similarity)| *similarity);
            let old_entry = other.map(|other| self.entries[other].clone());
            let unlisted = || {
                old_entry.as_ref().map_or(0.0, |old| Item::new(old, None).similarity(&Item::new(entry, None)))
            };
            let similarity = similarity.unwrap_or_else(unlisted);
            drifts.push(Drift {
                drift_type: kind,
                reason,
                similarity,
                old_entry,
                new_entry: Some(entry.clone()),
            });
        }
        let removed: Vec<Entry> = self.removed().cloned().collect();
        let removal = |entry: &Entry| Drift {
            drift_type: DriftType::Removed,
            reason: "it is gone".into(),
            similarity: 0.0,
            old_entry: Some(entry.clone()),
            new_entry: None,
        };
        drifts.extend(removed.iter().map(removal));
        DriftReport { added, removed, changed, drifts, vector_search: None, warnings }
    }
}
