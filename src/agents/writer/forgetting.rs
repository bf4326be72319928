//! A person's request to forget: it withdraws every fact on the topic, and the words that name it.

use serde::{Deserialize, Serialize};

use super::resolve::Resolver;
use crate::base::ids::FactId;
use crate::base::text;
use crate::document::edit::{Action, Edit};
use crate::document::entity::Entity;
use crate::document::ledger::{Fact, Provenance};
use crate::search::content_words;
use crate::state::View;

const MAX_TERMS: usize = 12;
const MAX_TERM_CHARS: usize = 60;
const NOTICE: &str = "These are no longer recalled, but history keeps them. To erase them for good, POST each as \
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
    fact: Option<FactId>,
    terms: Vec<String>,
    request: Provenance,
}

impl Topic {
    /// `terms` are separated by commas. `None` if there is nothing to go by.
    pub fn new(fact: Option<FactId>, terms: &str, request: Provenance, view: &View) -> Option<Self> {
        let own_names = view.profile().map_or(&[][..], |profile| &profile.card().mentions);
        let tells = |term: &String| {
            let folded = text::fold(term);
            let is_the_user =
                folded == "user" || own_names.iter().any(|it| text::find_phrase(it, &folded).is_some());
            !is_the_user && term.chars().count() <= MAX_TERM_CHARS && !content_words(term).is_empty()
        };
        let terms = terms.split([',', ';', '\n', '、', '，']).map(|term| text::one_line(&text::unlink(term)));
        let terms: Vec<String> = terms.filter(tells).take(MAX_TERMS).collect();
        (fact.is_some() || !terms.is_empty()).then_some(Self { fact, terms, request })
    }

    /// The entity's facts on the topic, past ones too. All are, if the entity itself is the topic.
    pub fn facts_in(&self, entity: &Entity) -> Vec<FactId> {
        let is_profile = !entity.path.as_str().contains('/');
        let is_the_topic = !is_profile && self.is_named_in(&entity.name());
        let facts = entity.ledger.facts().iter().filter(|fact| !fact.rejected && !fact.is_withdrawn());
        let on_topic = facts.filter(|fact| {
            is_the_topic
                || self.fact.as_ref() == Some(&fact.id)
                || self.is_named_in(&text::unlink(&fact.text))
        });
        on_topic.map(|fact| fact.id.clone()).collect()
    }

    pub fn withdraw_from(&self, file: &mut Resolver) {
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

    /// By whole words, since "Christmas" must not go with "Chris".
    fn is_named_in(&self, words: &str) -> bool {
        let folded = text::fold(words);
        let spellings =
            self.terms.iter().map(|term| text::fold(term)).flat_map(|term| [format!("{term}s"), term]);
        spellings.into_iter().any(|term| text::find_phrase(&folded, &term).is_some())
    }
}
