//! Parsed files with what is derived from them. Each derivation is made on first use and lives as long as the file.

use std::ops::Deref;
use std::sync::OnceLock;

use chrono::{DateTime, Utc};

use super::narrowing::Narrowings;
use crate::base::text;
use crate::document::descriptor::CUE_KEYS;
use crate::document::entity::Entity;
use crate::document::index;
use crate::document::ledger::Fact;
use crate::document::names::name_key;
use crate::document::timeline::Entry;
use crate::search::{Days, Keys, Mention, Segment};

pub struct IndexedEntity {
    entity: Entity,
    keys: OnceLock<Vec<String>>,
    card: OnceLock<Card>,
    segment: OnceLock<Segment>,
    fact_keys: OnceLock<Vec<Keys>>,
    mentions: OnceLock<Vec<Vec<Mention>>>,
    expiries: OnceLock<Vec<DateTime<Utc>>>,
    pub(super) narrowings: Narrowings<Self>,
}

/// What is asked of every entity on each write, so that no write has to read them all.
pub struct Card {
    pub name: String,
    /// The name and the aliases, folded for finding them in text.
    pub mentions: Vec<String>,
    pub index_line: String,
    pub has_tasks: bool,
}

impl IndexedEntity {
    pub fn new(entity: Entity) -> Self {
        Self {
            entity,
            keys: OnceLock::new(),
            card: OnceLock::new(),
            segment: OnceLock::new(),
            fact_keys: OnceLock::new(),
            mentions: OnceLock::new(),
            expiries: OnceLock::new(),
            narrowings: Narrowings::default(),
        }
    }

    pub fn edit(&mut self) -> &mut Entity {
        (self.keys, self.card, self.segment, self.fact_keys, self.mentions) = Default::default();
        (self.expiries, self.narrowings) = Default::default();
        &mut self.entity
    }

    /// How many of the expiries that its facts were ever given have passed.
    pub fn expiries_by(&self, now: DateTime<Utc>) -> usize {
        let all = || {
            let tellings = self.ledger.facts().iter().flat_map(Fact::provenances);
            let mut times: Vec<_> = tellings.filter_map(|told| told.expires_at).collect();
            times.sort_unstable();
            times
        };
        self.expiries.get_or_init(all).partition_point(|expiry| *expiry <= now)
    }

    /// The [`name_key`] of the name, and then of each alias. Unlike the card, it does not read the facts.
    pub fn keys(&self) -> &[String] {
        self.keys.get_or_init(|| self.names().map(|name| name_key(&name)).collect())
    }

    fn names(&self) -> impl Iterator<Item = String> {
        [self.name()].into_iter().chain(self.aliases())
    }

    pub fn card(&self) -> &Card {
        self.card.get_or_init(|| Card {
            name: self.name(),
            mentions: self.names().map(|name| text::fold(&name)).collect(),
            index_line: index::line(self),
            has_tasks: !self.tasks().is_empty(),
        })
    }

    /// Passage 0 is the descriptor, and the ledger's facts follow; see [`Self::fact_at`].
    pub fn segment(&self) -> &Segment {
        self.segment.get_or_init(|| {
            let descriptor = self.file.descriptor();
            let cues =
                ["role"].into_iter().chain(CUE_KEYS.into_iter().take(3)).flat_map(|key| descriptor.list(key));
            let about = self.names().chain(cues).collect::<Vec<_>>().join(", ");
            let facts = self.ledger.facts().iter().map(|fact| {
                // Quotes let a question in the speaker's own words, or language, find the fact.
                let quotes = fact.provenance(None).quotes.iter().map(|quote| quote.text.clone());
                let texts =
                    [text::unlink(&fact.text).into_owned(), fact.section_title()].into_iter().chain(quotes);
                texts.filter(|_| !fact.rejected).collect()
            });
            Segment::build([vec![about]].into_iter().chain(facts))
        })
    }

    /// What is embedded for a fact. Its entity's name is left out: words find that, and it would blur the meaning.
    pub fn embedded_text(fact: &Fact) -> String {
        if fact.rejected { String::new() } else { text::unlink(&fact.text).into_owned() }
    }

    /// For each of the ledger's facts.
    pub fn fact_keys(&self) -> &[Keys] {
        self.fact_keys.get_or_init(|| {
            self.ledger.facts().iter().map(|fact| Keys::of(&Self::embedded_text(fact))).collect()
        })
    }

    /// The days that each of the ledger's facts speaks of. Those of an event's file are on its day.
    pub fn days_mentioned(&self) -> &[Vec<Mention>] {
        self.mentions.get_or_init(|| {
            let stated = self.file.descriptor().text("date").and_then(|day| day.parse().ok());
            let day = stated.or_else(|| self.path.stem().get(..10)?.parse().ok());
            let mentions = |fact: &Fact| {
                let own = Mention::all_in(&text::unlink(&fact.text), fact.since());
                if own.is_empty() {
                    Vec::from_iter(day.map(|day| Mention::Days(Days::one(day))))
                } else {
                    own
                }
            };
            self.ledger.facts().iter().map(mentions).collect()
        })
    }

    /// The fact behind a passage of the segment; `None` for the descriptor.
    pub fn fact_at(&self, passage: usize) -> Option<&Fact> {
        self.ledger.facts().get(passage.checked_sub(1)?)
    }
}

impl Clone for IndexedEntity {
    fn clone(&self) -> Self {
        Self::new(self.entity.clone())
    }
}

impl Deref for IndexedEntity {
    type Target = Entity;

    fn deref(&self) -> &Entity {
        &self.entity
    }
}

pub struct IndexedTimeline {
    pub text: String,
    pub entries: Vec<Entry>,
    segment: OnceLock<Segment>,
}

impl IndexedTimeline {
    pub fn new(text: String, entries: Vec<Entry>) -> Self {
        Self { text, entries, segment: OnceLock::new() }
    }

    pub fn segment(&self) -> &Segment {
        self.segment.get_or_init(|| Segment::build(self.entries.iter().map(|entry| vec![entry.story()])))
    }
}
