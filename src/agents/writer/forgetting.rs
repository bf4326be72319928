//! A person's request to forget: it withdraws every fact on the topic, and the words that name it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::resolve::Resolver;
use crate::base::ids::FactId;
use crate::base::text;
use crate::document::edit::{Action, Edit};
use crate::document::entity::Entity;
use crate::document::ledger::{Fact, Provenance};
use crate::search::content_words;
use crate::state::{View, within_a_sentence};

const MAX_TERMS: usize = 12;
const MAX_TERM_CHARS: usize = 60;
const TITLES: [&str; 6] = ["dr", "doctor", "mr", "mrs", "ms", "prof"];
const NOTICE: &str = "What was said of these up to the request is no longer recalled, but history keeps it. \
    To erase it for good, POST each as \
    {\"fact_id\": …} or {\"text\": …} to the user's forget route, first with \"dry_run\": true.";

/// What a conversation asked to have forgotten.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct ToErase {
    /// How to erase it.
    pub notice: String,
    /// The facts that were withdrawn.
    pub fact_ids: Vec<FactId>,
    /// The words that name the topic.
    pub texts: Vec<String>,
}

impl ToErase {
    /// `None` if nothing was withdrawn.
    pub(super) fn of(withdrawn: &[Fact]) -> Option<Self> {
        let (topics, facts): (Vec<&Fact>, Vec<&Fact>) = withdrawn.iter().partition(|fact| fact.is_topic());
        (!withdrawn.is_empty()).then(|| Self {
            notice: NOTICE.to_owned(),
            fact_ids: facts.iter().map(|fact| fact.id.clone()).collect(),
            texts: topics.iter().map(|topic| topic.text.clone()).collect(),
        })
    }
}

pub struct Topic {
    fact: Option<Fact>,
    terms: Vec<String>,
    request: Provenance,
}

impl Topic {
    /// `terms` are separated by commas. `None` if there is nothing to go by.
    pub fn new(fact: Option<Fact>, terms: &str, request: Provenance, view: &View) -> Option<Self> {
        let terms = terms.split([',', ';', '\n', '、', '，']).map(|term| text::one_line(&text::unlink(term)));
        let says_something = |term: &String| {
            term.chars().count() <= MAX_TERM_CHARS && !content_words(&within_a_sentence(term)).is_empty()
        };
        let mut topic = Self { fact, terms: terms.filter(says_something).take(MAX_TERMS).collect(), request };
        // "Sam" must not take the facts about a Sam Jones who is not the topic.
        let staying =
            view.profile().into_iter().chain(view.others()).filter(|it| is_a_person(it) && !topic.is(it));
        let mut names: Vec<String> = staying.map(|person| text::fold(&person.name())).collect();
        names.push("user".to_owned());
        let is_anothers =
            |term: &String| names.iter().any(|name| text::find_phrase(name, &text::fold(term)).is_some());
        let whole_names = view.others().filter(|it| topic.is(it)).map(|it| it.name()).collect::<Vec<_>>();
        topic.terms.retain(|term| !is_anothers(term));
        let unnamed: Vec<String> = whole_names.into_iter().filter(|name| !topic.covers(name)).collect();
        topic.terms.extend(unnamed.into_iter().filter(|name| !is_anothers(name)));
        (topic.fact.is_some() || !topic.terms.is_empty()).then_some(topic)
    }

    /// The entity's facts on the topic, past ones too. All are, if the entity itself is the topic.
    pub fn facts_in(&self, entity: &Entity) -> Vec<FactId> {
        // The same reply may have moved it here.
        let is_it = |fact: &&Fact| {
            self.fact.as_ref().is_some_and(|named| {
                let is_moved = named.key == fact.key && fact.provenance(None).op == self.request.op;
                named.id == fact.id || is_moved
            })
        };
        let named = entity.ledger.facts().iter().filter(is_it);
        let versions: HashSet<&FactId> =
            named.flat_map(|it| entity.ledger.versions(it)).map(|it| &it.id).collect();
        let is_the_topic = self.is(entity);
        let facts = entity.ledger.facts().iter().filter(|fact| !fact.rejected && !fact.is_withdrawn());
        let on_topic = facts.filter(|fact| {
            is_the_topic || versions.contains(&fact.id) || self.is_named_in(&text::unlink(&fact.text))
        });
        on_topic.map(|fact| fact.id.clone()).collect()
    }

    pub fn withdraw_from(&self, file: &mut Resolver) {
        file.plan.is_forgotten |= self.is(file.entity());
        for target in self.facts_in(file.entity()) {
            file.take(Edit::new(Action::Withdraw { target }, self.request.clone()));
        }
    }

    /// Records the terms, which keep the passages that no fact quotes out of recall.
    pub fn keep_in(&self, profile: &mut Resolver) {
        for term in &self.terms {
            profile.take(Edit::new(Action::WithdrawTopic { text: term.clone() }, self.request.clone()));
        }
    }

    /// Whether the entity itself is the topic. A person is so only by their whole name, and the user never.
    fn is(&self, entity: &Entity) -> bool {
        let name = entity.name();
        let is_profile = !entity.path.as_str().contains('/');
        !is_profile && if is_a_person(entity) { self.covers(&name) } else { self.is_named_in(&name) }
    }

    fn covers(&self, name: &str) -> bool {
        let (terms, name) = (text::fold(&self.terms.join(" ")), text::fold(name));
        let mut words = name.split(' ').filter(|word| !TITLES.contains(word)).peekable();
        words.peek().is_some() && words.all(|word| text::find_phrase(&terms, word).is_some())
    }

    /// By whole words, since "Christmas" must not go with "Chris". A name such as "Will" counts only with its capital.
    fn is_named_in(&self, words: &str) -> bool {
        let folded = text::fold(words);
        self.terms.iter().any(|written| match text::fold(written) {
            term if content_words(&term).is_empty() => text::find_phrase(words, written).is_some(),
            term => [format!("{term}s"), term].iter().any(|term| text::find_phrase(&folded, term).is_some()),
        })
    }
}

fn is_a_person(entity: &Entity) -> bool {
    entity.file.descriptor().text("type").is_some_and(|kind| kind == "human")
}
