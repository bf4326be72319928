//! What the single step is shown of the memory: the facts, from any file, that the conversation may touch.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use chrono::NaiveDate;

use super::shortlist::{self, Subject};
use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;
use crate::document::entity::is_open_items;
use crate::document::inert;
use crate::document::ledger::Fact;
use crate::document::names::name_key;
use crate::search::{Hit, Query, relative, search};
use crate::state::{IndexedEntity, View};

const PROFILE: &str = "The profile";
/// Under 3,000 tokens, for all that a call holds beside its transcript.
const CALL_BYTES: usize = 11_200;
const LEAST_BYTES: usize = 2_000;
const MOST_BYTES: usize = 3_800;
/// What a line costs beside its fact: the label and the date.
const LINE_BYTES: usize = 20;
const MAX_FACT_CHARS: usize = 400;
const MAX_HEADING_CHARS: usize = 200;
/// Entities that the conversation names are all listed, up to this.
const MAX_NAMED: usize = 60;

// What speaks for showing a fact. The best match by words, or a close one by meaning, counts 1.
const OF_A_NAMED_ENTITY: f32 = 0.6;
const OF_A_MATCHING_DESCRIPTOR: f32 = 0.4;
const OF_THE_PROFILE: f32 = 0.15;
const ALWAYS_LOADED: f32 = 0.25;
/// For sharing a name with one of the best matches, as a manager's file does with "Works at Acme".
const ONE_STEP_AWAY: f32 = 0.6;
const STEPS_FROM: usize = 6;

#[derive(Default)]
pub struct Overview {
    pub text: String,
    /// The facts that are labelled `f1`, `f2` and so on, each with its file.
    pub labels: Vec<(MemoryPath, FactId)>,
}

#[derive(Clone, Copy)]
struct Candidate<'a> {
    /// Its entity's place among those of the memory.
    entity: usize,
    fact: &'a Fact,
    score: f32,
}

/// The bytes that are left for the overview, when the instructions and the schema take so many.
pub fn room_beside(instructions: usize) -> usize {
    CALL_BYTES.saturating_sub(instructions).clamp(LEAST_BYTES, MOST_BYTES)
}

/// Whether the model can be shown every current fact.
pub fn is_whole(view: &View, room: usize) -> bool {
    let mut size = 0;
    view.profile().into_iter().chain(view.others()).all(|entity| {
        size += heading(view, entity).len() + entity.current().map(cost).sum::<usize>();
        size <= room
    })
}

impl Overview {
    pub fn of(view: &View, spoken: &str, subject: &Subject, today: NaiveDate, room: usize) -> Self {
        let entities: Vec<&IndexedEntity> = view.profile().into_iter().chain(view.others()).collect();
        let folded = text::fold(spoken);
        let is_named: Vec<bool> =
            entities.iter().map(|entity| shortlist::is_named_in(entity, &folded)).collect();
        let is_profile = |at: usize| entities[at].path == view.profile_path;
        let listed =
            (0..entities.len()).filter(|at| is_profile(*at) || (is_named[*at] && !is_emptied(entities[*at])));
        let mut chosen: BTreeMap<usize, HashSet<&FactId>> =
            listed.take(MAX_NAMED).map(|at| (at, HashSet::new())).collect();
        // A conversation that names many is long itself, and its facts still get room.
        let headings: usize = chosen.keys().map(|at| heading(view, entities[*at]).len()).sum();
        let mut room = room - headings.min(room / 3);
        for Candidate { entity, fact, .. } in ranked(view, &entities, &is_named, subject, today) {
            if cost(fact) > room {
                continue;
            }
            let opening =
                if chosen.contains_key(&entity) { 0 } else { heading(view, entities[entity]).len() };
            match room.checked_sub(cost(fact) + opening) {
                Some(left) => room = left,
                None => break,
            }
            chosen.entry(entity).or_default().insert(&fact.id);
        }

        let mut overview = Self { text: String::new(), labels: Vec::new() };
        if view.profile().is_none() {
            overview.text.push_str(&format!("## {PROFILE}\n"));
        }
        for (at, shown) in chosen {
            overview.add(view, entities[at], &shown);
        }
        overview.text.truncate(overview.text.trim_end().len());
        overview
    }

    fn add(&mut self, view: &View, entity: &IndexedEntity, shown: &HashSet<&FactId>) {
        self.text.push_str(&heading(view, entity));
        for fact in entity.in_order().filter(|fact| shown.contains(&fact.id)) {
            self.labels.push((entity.path.clone(), fact.id.clone()));
            let words = fact.provenance(None).source.marked(&line(fact));
            let day = fact.since().map(|day| format!(" ({day})")).unwrap_or_default();
            self.text.push_str(&format!("[f{}] {words}{day}\n", self.labels.len()));
        }
        let hidden = entity.current().count() - shown.len();
        if hidden > 0 {
            self.text.push_str(&format!("({hidden} hidden)\n"));
        }
    }
}

/// Every current fact, the likeliest to be touched first.
fn ranked<'a>(
    view: &View,
    entities: &[&'a IndexedEntity],
    is_named: &[bool],
    subject: &Subject,
    today: NaiveDate,
) -> Vec<Candidate<'a>> {
    let segments: Vec<_> = entities.iter().map(|entity| entity.segment()).collect();
    // By entity, and by place in its ledger.
    let mut scores: Vec<Vec<f32>> = entities.iter().map(|entity| subject.nearness(entity)).collect();
    add_hits(&mut scores, &relative(search(&subject.query, &segments)), 1.0);
    let current = |scores: &[Vec<f32>]| {
        let mut all = Vec::new();
        for (at, (entity, scores)) in entities.iter().zip(scores).enumerate() {
            let facts = entity.ledger.facts().iter().zip(scores).filter(|(fact, _)| fact.is_current());
            all.extend(facts.map(|(fact, score)| Candidate { entity: at, fact, score: *score }));
        }
        all
    };

    let mut best = current(&scores);
    best.retain(|candidate| candidate.score > 0.0);
    best.sort_by(|a, b| b.score.total_cmp(&a.score));
    let names: Vec<String> =
        best.iter().take(STEPS_FROM).map(|it| names_in(view, entities[it.entity], it.fact)).collect();
    add_hits(&mut scores, &relative(search(&Query::of(&names.join(" ")), &segments)), ONE_STEP_AWAY);

    let mut all = current(&scores);
    for Candidate { entity, fact, score } in &mut all {
        let is_of_profile = entities[*entity].path == view.profile_path;
        let is_in_view = is_of_profile || is_named[*entity];
        let is_core =
            fact.is_always_loaded() || fact.is_standing_instruction() || is_open_items(&fact.section);
        *score += if is_of_profile { OF_THE_PROFILE } else { OF_A_NAMED_ENTITY * f32::from(is_in_view) };
        *score += ALWAYS_LOADED * f32::from(is_in_view && is_core);
    }
    let strengths: Vec<f64> = entities.iter().map(|entity| entity.memory_strength(today)).collect();
    all.sort_by(|a, b| {
        let by_strength = || strengths[b.entity].total_cmp(&strengths[a.entity]);
        let place = |it: &Candidate| (it.entity, Reverse(it.fact.since()));
        b.score.total_cmp(&a.score).then_with(by_strength).then_with(|| place(a).cmp(&place(b)))
    });
    all
}

fn add_hits(scores: &mut [Vec<f32>], hits: &[Hit], weight: f32) {
    for hit in hits {
        let facts = &mut scores[hit.segment];
        // Passage 0 is the descriptor.
        match hit.passage.checked_sub(1) {
            Some(at) => facts[at] += weight * hit.score,
            None => {
                facts.iter_mut().for_each(|score| *score += weight * OF_A_MATCHING_DESCRIPTOR * hit.score)
            }
        }
    }
}

/// Whom and what the fact is about.
fn names_in(view: &View, entity: &IndexedEntity, fact: &Fact) -> String {
    let words = text::unlink(&fact.text);
    let names = words.split_whitespace().skip(1).filter(|word| word.starts_with(char::is_uppercase));
    let own = (entity.path != view.profile_path).then(|| entity.card().name.as_str());
    names.chain(own).collect::<Vec<_>>().join(" ")
}

/// Its very name may be what the person asked us to forget.
fn is_emptied(entity: &IndexedEntity) -> bool {
    entity.ledger.has_withdrawals() && entity.current().next().is_none()
}

fn heading(view: &View, entity: &IndexedEntity) -> String {
    let redacted = view.withdrawals().entity(entity);
    let shown = redacted.as_ref().unwrap_or(entity);
    // A user id is no name, and a model would take it for one.
    let is_a_name = |name: &str| name_key(name) != name_key(view.user.as_str());
    let mut aliases = shown.aliases();
    aliases.retain(|alias| is_a_name(alias));
    let aliases = (!aliases.is_empty()).then(|| format!("also {}", aliases.join(", ")));
    let name = entity.name();
    let (title, kind) = if entity.path == view.profile_path {
        (if is_a_name(&name) { format!("{PROFILE}, of {name}") } else { PROFILE.to_owned() }, None)
    } else {
        // Of two files with one title, the second is called by its path.
        let is_first = view.named(&name, None).is_some_and(|found| found.path == entity.path);
        (
            if is_first { name } else { entity.path.link().to_owned() },
            Some(view.ontology.type_of(&entity.path)),
        )
    };
    let day = entity.path.stem().get(..10).filter(|_| kind.is_some_and(|kind| kind.dated)).map(str::to_owned);
    let details = [kind.map(|kind| kind.name.clone()), day, shown.file.descriptor().text("role"), aliases];
    let parts: Vec<String> = [title].into_iter().chain(details.into_iter().flatten()).collect();
    format!("## {}\n", inert::words(&text::clip(&text::one_line(&parts.join(" | ")), MAX_HEADING_CHARS)))
}

fn line(fact: &Fact) -> String {
    inert::words(&text::clip(&text::one_line(&text::unlink(&fact.text)), MAX_FACT_CHARS))
}

fn cost(fact: &Fact) -> usize {
    line(fact).len() + LINE_BYTES
}
