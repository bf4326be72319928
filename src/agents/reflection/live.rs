//! Reflection on a user's own memory: its facts as a snapshot, and verdicts as edits.
//!
//! Retiring a true fact is worse than keeping a doubtful one. A person's fact goes only for a later one that leaves
//! no room for it, and a model's opinion alone can only mark it. What the rules are unsure of, they only report.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, json};

use super::drift::{Certainty, Comparison, Finding};
use super::findings::ReflectionFinding;
use super::judge::pair_key;
use super::language::{Speaker, USER, claims, supports};
use super::marks;
use super::repairs::{self, Placed, Repair};
use super::verdict::{Case, RepairAction, Verdict};
use crate::base::dates::parse_time;
use crate::base::error::Result;
use crate::base::ids::{FactId, MemoryPath, UserId, digest};
use crate::base::text;
use crate::document::entity::is_open_items;
use crate::document::ledger::{DriftType, Fact, Reason, Review, Source};
use crate::document::snapshot::{Entry, Snapshot};
use crate::document::turn::Role;
use crate::document::voices::Voice;
use crate::search::{Query, search_parts};
use crate::state::{Catalog, Draft, IndexedEntity, VerdictCache, View};
use crate::store::Operation;

const PASSAGES_CHECKED: usize = 20;
const PASSAGES_SHOWN: usize = 4;
// How a rule's reason starts, before the text of the other fact.
pub(super) const DISAGREES: &str = "it does not agree with";
pub(super) const REPEATS: &str = "it says the same as";

/// Every current fact as an entry.
pub fn snapshot_of(view: &View) -> Snapshot {
    let entities = view.profile().into_iter().chain(view.others());
    let entries: Vec<Entry> = entities.flat_map(|entity| entries(view, entity)).collect();
    let mut fields = Map::from_iter([("snapshot_id".to_owned(), view.commit().into())]);
    fields.insert("metadata".into(), json!({"user_id": view.user, "commit": view.commit()}));
    Snapshot { fields, entries }
}

/// Without tasks, which have a status of their own, and dated events, which are history.
pub fn examined(view: &View) -> Snapshot {
    let mut snapshot = snapshot_of(view);
    snapshot.entries.retain(|entry| entry.is_by_a_model() || entry.0["metadata"]["is_record"] != true);
    order_within_days(view, &mut snapshot.entries);
    snapshot
}

/// Of a file's facts of one day, the one further down counts as the later.
fn order_within_days(view: &View, entries: &mut [Entry]) {
    let mut days: HashMap<_, Vec<usize>> = HashMap::new();
    for (at, entry) in entries.iter().enumerate() {
        days.entry((entry.detail("path").map(str::to_owned), entry.time())).or_default().push(at);
    }
    let time = |fact: &Fact| fact.provenances().map(|told| (told.date, told.time.best_known())).max()?.1;
    for places in days.into_values().filter(|places| places.len() > 1) {
        let mut of_the_day: Vec<Entry> = places.iter().map(|at| entries[*at].clone()).collect();
        of_the_day.sort_by_cached_key(|entry| fact(view, entry).and_then(|(_, fact)| time(fact)));
        places.into_iter().zip(of_the_day).for_each(|(at, entry)| entries[at] = entry);
    }
}

fn entries(view: &View, entity: &IndexedEntity) -> Vec<Entry> {
    let subject = if entity.path == view.profile_path { USER } else { &entity.card().name };
    let (body, mut scopes, mut parent) = (&entity.file.body, HashMap::new(), String::new());
    for (block, context) in body.blocks.iter().zip(body.contexts()) {
        let Some(id) = block.fact() else { continue };
        // Under a subheading or another line, a fact is about that, and is compared only with its neighbours.
        let is_scoped =
            context.len() > 1 || context.first().is_some_and(|heading| heading.starts_with("From "));
        let scope = if block.is_nested() {
            parent.clone()
        } else if is_scoped {
            context.join(" / ")
        } else {
            String::new()
        };
        parent = if block.is_nested() { parent } else { id.to_string() };
        scopes.insert(id, scope);
    }
    let entry = |fact: &Fact| {
        let provenance = fact.provenance(None);
        let mut entry = Entry(
            json!({"id": fact.id, "content": text::unlink(&fact.text), "source": provenance.source, "confidence": provenance.confidence}),
        );
        if let Some(day) = fact.provenances().filter_map(|provenance| provenance.date).max() {
            entry.0["timestamp"] = format!("{day}T00:00:00Z").into();
        }
        let details = [
            ("subject", json!(subject)),
            ("path", json!(entity.path.as_str())),
            ("scope", json!(scopes.get(&fact.id).filter(|scope| !scope.is_empty()))),
            ("section", json!(Some(&fact.section).filter(|section| !section.is_empty()))),
            ("provenance", json!((provenance.source == Source::Unverified).then_some("model"))),
            (
                "is_record",
                json!(
                    (is_open_items(&fact.section) || view.ontology.type_of(&entity.path).dated)
                        .then_some(true)
                ),
            ),
            ("doubt", json!(fact.doubt())),
        ];
        details
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .for_each(|(key, value)| entry.note(key, value));
        entry
    };
    entity.current().map(entry).collect()
}

/// The facts that were there at `since`.
pub async fn known_before(
    catalog: &Arc<Catalog>,
    user: &UserId,
    since: Option<&str>,
) -> Result<HashSet<String>> {
    let Some(since) = since else { return Ok(HashSet::new()) };
    // Some commits' ids start with digits that could be a date, such as 20240301. A commit that exists is meant.
    let is_commit = catalog.read(user, Some(since.to_owned()), |_| Ok(())).await.is_ok();
    let day = parse_time(since).filter(|_| !is_commit).map(|time| time.date_naive());
    let ids = move |view: &Arc<View>| {
        let facts = view.entities.values().flat_map(|entity| entity.current());
        Ok(facts.filter(|fact| day.is_none() || fact.since() < day).map(|fact| fact.id.to_string()).collect())
    };
    catalog.read(user, day.is_none().then(|| since.to_owned()), ids).await
}

pub fn pass_over_settled(comparison: &mut Comparison, cache: &VerdictCache, known: &HashSet<String>) {
    let (entries, settled): (_, HashSet<&String>) = (&comparison.entries, cache.settled.iter().collect());
    comparison.unclear.retain(|&(later, earlier)| {
        !known.contains(entries[later].id())
            && !settled.contains(&pair_key(&entries[earlier], &entries[later]))
    });
}

/// Names a finding that was only reported, so that the next run need not report it again.
pub fn report_key(comparison: &Comparison, case: &Case) -> String {
    let entry = &comparison.entries[case.entry];
    let other = case.finding.other.map_or(entry, |other| &comparison.entries[other]);
    digest(&format!("reported {}", pair_key(entry, other)))
}

/// The findings that are still to be dealt with. It also looks up what was said about each.
pub fn cases(view: &View, comparison: &mut Comparison, known: &HashSet<String>) -> Vec<Case> {
    let (mut cases, mut taken) = (Vec::new(), HashSet::new());
    let mut flagged: Vec<(usize, Finding)> = comparison.findings.clone().into_iter().collect();
    // Where a fact is both overruled and old, the first says more.
    flagged.sort_by_key(|(at, finding)| (finding.other.is_none(), *at));
    for (at, finding) in flagged {
        let is_known = |at: usize| known.contains(comparison.entries[at].id());
        if finding.kind != DriftType::Staleness && is_known(at) && finding.other.is_none_or(is_known) {
            continue;
        }
        let Some(mut case) = case(view, &comparison.entries, at, finding) else { continue };
        let entry = &comparison.entries[case.entry];
        let against = case.finding.other.map(|other| comparison.entries[other].id());
        let is_this = |review: &Review| {
            review.drift == case.finding.kind && review.against.as_ref().map(FactId::as_str) == against
        };
        let rival = case.finding.other.and_then(|other| fact(view, &comparison.entries[other]));
        let is_reviewed = fact(view, entry).is_none_or(|(_, fact)| {
            repairs::is_dismissed(case.finding.kind, fact, rival.map(|(_, rival)| rival))
                || fact.review.as_ref().is_some_and(|review| {
                    let would_mark_again =
                        review.drift == case.finding.kind && case.usual != RepairAction::Delete;
                    is_this(review) || (review.is_doubted && (against.is_none() || would_mark_again))
                })
        });
        if is_reviewed || taken.contains(&case.entry) {
            continue;
        }
        let (said, is_borne_out) = what_was_said(view, entry);
        if is_borne_out && case.finding.kind == DriftType::Hallucination {
            continue;
        }
        if is_borne_out {
            comparison.borne_out.insert(case.entry);
            // What the person said themselves is no less true for having been quoted from the assistant.
            if entry.is_by_a_model() && !is_sure(&case.finding) {
                case.usual = RepairAction::Keep;
            }
        }
        comparison.said.insert(case.entry, said);
        taken.insert(case.entry);
        cases.push(case);
    }
    cases
}

fn is_sure(finding: &Finding) -> bool {
    matches!(finding.certainty, Certainty::Certain | Certainty::Judged)
}

fn case(view: &View, entries: &[Entry], at: usize, mut finding: Finding) -> Option<Case> {
    let own = |at: usize| fact(view, &entries[at]).map(|(_, fact)| fact);
    let is_unvouched = |at: usize| own(at).is_some_and(|fact| !fact.provenance(None).source.is_vouched());
    let mut entry = at;
    if let Some(earlier) = finding.other {
        let is_starting_point =
            own(at)?.provenances().all(|provenance| provenance.baseline) && own(earlier)?.settled().is_some();
        let earlier_loses = match (is_unvouched(earlier), is_unvouched(at)) {
            (true, false) => true,
            (false, true) => false,
            _ => finding.kind != DriftType::Redundancy && !is_starting_point,
        };
        if earlier_loses {
            let later = text::clip(entries[at].content(), 200);
            (entry, finding.other) = (earlier, Some(at));
            let start = if finding.kind == DriftType::Redundancy { REPEATS } else { DISAGREES };
            finding.reason = format!("{start} {later:?}");
        }
        if finding.certainty == Certainty::Certain && !are_side_by_side(view, &entries[earlier], &entries[at])
        {
            finding.certainty = Certainty::Likely;
        }
        // A starting point that came after the other fact has a mistaken date, so which is later is not known.
        let position =
            |at: usize| fact(view, &entries[at]).map(|(entity, fact)| entity.ledger.position(&fact.id));
        let is_misdated = is_starting_point && position(at) > position(earlier);
        // Two things said in one breath do not replace each other.
        let is_one_telling = own(at)?.provenance(None).op == own(earlier)?.provenance(None).op
            && entries[at].time() == entries[earlier].time();
        if (is_one_telling || is_misdated) && finding.kind != DriftType::Redundancy {
            finding.certainty = Certainty::Doubtful;
        }
    }
    let (usual, allowed) = if entries[entry].is_by_a_model() {
        repairs_of_a_models(&finding, own(entry)?.provenance(None).source == Source::Assistant)
    } else {
        repairs_of_a_persons(&finding)
    };
    Some(Case { entry, finding, usual, allowed })
}

/// In one file, and not kept apart by a heading of the file's own, which may name another subject.
fn are_side_by_side(view: &View, first: &Entry, second: &Entry) -> bool {
    let (Some((entity, first)), Some((other, second))) = (fact(view, first), fact(view, second)) else {
        return false;
    };
    let kind = view.ontology.type_of(&entity.path);
    let is_usual = |fact: &Fact| fact.section.is_empty() || kind.section(&fact.section_title()).is_some();
    entity.path == other.path && (first.section == second.section || (is_usual(first) && is_usual(second)))
}

/// What the rules do to a person's fact, and what a model may choose instead.
fn repairs_of_a_persons(finding: &Finding) -> (RepairAction, &'static [RepairAction]) {
    use RepairAction::{Annotate, Delete, Keep};
    match (finding.kind, finding.certainty) {
        (DriftType::Redundancy, Certainty::Certain) => (Delete, &[]),
        (DriftType::Redundancy, Certainty::Judged) => (Annotate, &[]),
        (DriftType::Staleness, Certainty::Certain) | (_, Certainty::Judged) => (Annotate, &[Annotate, Keep]),
        (DriftType::Redundancy | DriftType::Staleness, _) | (_, Certainty::Doubtful) => {
            (Keep, &[Annotate, Keep])
        }
        (_, Certainty::Certain) => (Delete, &[Delete, Annotate, Keep]),
        (_, Certainty::Likely) => (Keep, &[Delete, Annotate, Keep]),
    }
}

/// The same for an unverified fact, or for one that `is_claim` of the assistant's.
fn repairs_of_a_models(finding: &Finding, is_claim: bool) -> (RepairAction, &'static [RepairAction]) {
    let usual = match finding.kind {
        DriftType::Redundancy => return repairs_of_a_persons(finding),
        kind if is_claim && kind != DriftType::Staleness => RepairAction::Delete,
        kind if kind == DriftType::Hallucination || is_sure(finding) => RepairAction::Annotate,
        _ => RepairAction::Keep,
    };
    (usual, RepairAction::ALL)
}

pub fn fact<'a>(view: &'a View, entry: &Entry) -> Option<(&'a IndexedEntity, &'a Fact)> {
    let entity = view.entity(&MemoryPath::new(entry.detail("path")?).ok()?)?;
    Some((entity, entity.ledger.get(&FactId::new(entry.id()).ok()?).filter(|fact| fact.is_current())?))
}

/// The passages that are most like the entry, and whether a person's own words in them bear it out.
fn what_was_said(view: &View, entry: &Entry) -> (Vec<String>, bool) {
    let (talk, about) = (view.talk(), entry.detail("subject").unwrap_or(USER));
    let mut hits = search_parts(&Query::of(entry.content()), talk.iter().map(|it| it.index.part()));
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    let passages: Vec<_> = hits
        .iter()
        .take(PASSAGES_CHECKED)
        .map(|hit| {
            let session = &talk[hit.segment].session;
            let words = session.words(hit.passage);
            (session.record.day_of_turn(words), words)
        })
        .collect();
    let own_words =
        passages.iter().filter(|(_, turn)| turn.role == Role::User).flat_map(|(_, turn)| turn.voices());
    let grounds: Vec<_> = own_words
        .filter(|(voice, _)| *voice == Voice::Person)
        .flat_map(|(_, turn)| claims(&turn.text, Speaker { is_model: false, about: USER }))
        .collect();
    let claimed = claims(entry.content(), Speaker { is_model: true, about });
    let is_borne_out = claimed
        .iter()
        .filter(|claim| claim.is_assertion)
        .all(|claim| grounds.iter().any(|ground| supports(ground, claim)));
    let shown = passages
        .iter()
        .take(PASSAGES_SHOWN)
        .map(|(date, turn)| format!("{date} {}: {}", turn.speaker(), text::clip(turn.text.trim(), 500)));
    (shown.collect(), is_borne_out)
}

/// Makes the repairs, and gives their findings and then those that wait for a person.
///
/// A fact that has changed since it was examined is left for the next reflection.
pub fn apply(
    draft: &mut Draft,
    comparison: &Comparison,
    verdicts: &[Verdict],
) -> [Vec<ReflectionFinding>; 2] {
    draft.describe(Operation::Reflect, "Reflect |");
    let base = draft.base().clone();
    let (mut findings, mut unsure) = (Vec::new(), Vec::new());
    marks::lift_unfounded(draft, comparison.today);
    for verdict in verdicts {
        let Case { entry: at, finding, .. } = &verdict.case;
        let entry = &comparison.entries[*at];
        let placed =
            |view: &View, entry: &Entry| fact(view, entry).map(|(entity, fact)| Placed::new(entity, fact));
        let rival = finding.other.and_then(|other| placed(&base, &comparison.entries[other]));
        let Some(fact) = placed(draft, entry).filter(|_| rival.is_some() == finding.other.is_some()) else {
            continue;
        };
        let is_invented = entry.is_by_a_model()
            && finding.kind != DriftType::Staleness
            && !comparison.borne_out.contains(at);
        let repair = Repair {
            action: verdict.action,
            kind: finding.kind,
            reason: if is_invented { Reason::Wrong } else { Reason::Changed },
            fact,
            rival,
            text: verdict.text.clone(),
            explanation: explanation(verdict),
            citations: verdict.citations.clone(),
        };
        if repair.was_dismissed() {
            continue;
        }
        let said = comparison.said.get(at).cloned().unwrap_or_default();
        findings.push(repair.finding(said.clone()));
        if verdict.is_undecided() {
            unsure.push(
                Repair::retiring(repair.kind, repair.fact, repair.rival, verdict.reason()).finding(said),
            );
        } else {
            repair.carry_out(draft);
        }
    }
    [findings, [unsure, repairs::waiting(draft)].concat()]
}

/// The verdict's reason, and who stands behind it where that is not the rules.
fn explanation(verdict: &Verdict) -> String {
    let reason = verdict.reason();
    if verdict.is_undecided() {
        format!("{reason}, or so it seems. The rules are not sure, and changed nothing")
    } else if !verdict.opinion.is_empty() || verdict.case.finding.certainty == Certainty::Judged {
        format!("{reason} (a model decided)")
    } else {
        reason
    }
}
