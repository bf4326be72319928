//! Entries as the detector reads them, and an index that gives each a bounded number of others to be compared with.

use std::collections::{BTreeSet, HashMap};

use chrono::{DateTime, Utc};

use super::language::{Claim, Speaker, USER, claims};
use crate::agents::turns::preferences::normal_key;
use crate::base::text::{find_phrase, fold};
use crate::document::ledger::fact_key;
use crate::document::snapshot::Entry;
use crate::model::Vector;
use crate::search::words;

/// An entry is compared with at most this many, found by its rarest keys. That keeps the whole diff linear.
const NEIGHBOURS: usize = 48;
/// So many from any one key, so that a common one does not crowd out the others.
const PER_KEY: usize = 16;
/// With the signs that are read as words.
const PUNCTUATION: &str = ".,:;!?'’‘\"“”()[]-–—*_`/&$€£%";

pub struct Item<'a> {
    pub entry: &'a Entry,
    /// Equal for entries with the same text about the same thing.
    pub key: String,
    pub claims: Vec<Claim>,
    pub words: BTreeSet<String>,
    /// Whose preference it is, and its key.
    pub preference: Option<(String, String)>,
    pub time: Option<DateTime<Utc>>,
    /// Of length 1.
    pub vector: Option<Vector>,
}

impl<'a> Item<'a> {
    pub fn new(entry: &'a Entry, vector: Option<Vector>) -> Self {
        let about = entry.detail("subject").or(entry.detail("preference_subject")).unwrap_or(USER);
        let claims = claims(entry.content(), Speaker { is_model: entry.is_by_a_model(), about });
        let owner = || {
            entry.detail("preference_subject").map(str::to_lowercase).or_else(|| {
                let named = claims
                    .first()
                    .filter(|claim| claim.is_about_a_person() || claim.is_particular)?
                    .names()
                    .next();
                named.filter(|name| claims[0].subject[0].sense == *name).map(str::to_owned)
            })
        };
        Self {
            key: format!(
                "{}\n{}\n{}",
                entry.detail("path").unwrap_or_default(),
                entry.detail("scope").unwrap_or_default(),
                fact_key(entry.content())
            ),
            words: words(entry.content()).into_iter().collect(),
            preference: entry
                .detail("preference_key")
                .map(|key| (owner().unwrap_or_else(|| USER.to_owned()), normal_key(key))),
            time: entry.time(),
            vector: vector.and_then(unit),
            entry,
            claims,
        }
    }

    /// An entry is about its file's entity, whatever the subject of its sentence, unless it opens with another's name.
    pub fn has_same_entity(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (self.entry.detail("subject"), other.entry.detail("subject")) else {
            return true;
        };
        if fold(ours) == fold(theirs) {
            // Two files with one name are two people until they are merged.
            return self.entry.detail("path") == other.entry.detail("path");
        }
        self.opens_with(theirs) || other.opens_with(ours)
    }

    fn opens_with(&self, name: &str) -> bool {
        let content = fold(self.entry.content());
        find_phrase(content.strip_prefix("the ").unwrap_or(&content), &fold(name)) == Some(0)
    }

    /// The cosine of their embeddings if both have one, and else the share of their words that both have.
    pub fn similarity(&self, other: &Self) -> f64 {
        let shared = self.words.intersection(&other.words).count();
        let jaccard = || shared as f64 / (self.words.len() + other.words.len() - shared).max(1) as f64;
        if self.key == other.key { 1.0 } else { self.cosine(other).unwrap_or_else(jaccard) }
    }

    pub fn cosine(&self, other: &Self) -> Option<f64> {
        let (ours, theirs) = self
            .vector
            .as_ref()
            .zip(other.vector.as_ref())
            .filter(|(ours, theirs)| ours.len() == theirs.len())?;
        // Eight sums side by side, which the compiler can keep in one register.
        let mut sums = [0.0_f32; 8];
        for (a, b) in ours.chunks(8).zip(theirs.chunks(8)) {
            sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
        }
        Some(f64::from(sums.iter().sum::<f32>()).clamp(0.0, 1.0))
    }

    /// What the rules do not read as words, and yet tells `A+` from `A-` and one emoji from another.
    pub fn signs(&self) -> impl Iterator<Item = char> {
        let words = self.entry.content().split_whitespace().filter(|word| *word != "-");
        words.map(|word| word.trim_end_matches(['.', ',', '!'])).flat_map(|word| {
            let minus = (word.starts_with('-') || word.ends_with('-')).then_some('-');
            word.chars().filter(|c| !c.is_alphanumeric() && !PUNCTUATION.contains(*c)).chain(minus)
        })
    }

    fn keys(&self) -> BTreeSet<String> {
        let mut keys = BTreeSet::from([self.key.clone()]);
        keys.extend(self.preference.iter().map(|(owner, key)| format!("{owner}={key}")));
        for claim in &self.claims {
            let owner = claim.subject.first().map_or("", |word| &word.sense);
            let subject: Vec<&str> = claim.subject.iter().map(|word| word.sense.as_str()).collect();
            keys.extend([
                format!("{subject:?}"),
                format!("{subject:?} {}", claim.verb),
                format!("{owner} {}", claim.matter()),
            ]);
            keys.extend(
                claim.words().flat_map(|word| [word.sense.clone(), format!("{owner} {}", word.sense)]),
            );
        }
        keys
    }
}

fn unit(vector: Vector) -> Option<Vector> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    length.is_normal().then(|| vector.iter().map(|part| part / length).collect())
}

pub struct Index {
    keys: Vec<Vec<usize>>,
    holders: Vec<Vec<usize>>,
}

impl Index {
    pub fn new(items: &[Item]) -> Self {
        let (mut numbers, mut holders) = (HashMap::new(), Vec::<Vec<usize>>::new());
        let keys = items.iter().enumerate().map(|(at, item)| {
            let numbered = item.keys().into_iter().map(|key| {
                let number = *numbers.entry(key).or_insert(holders.len());
                holders.resize_with(holders.len().max(number + 1), Vec::new);
                holders[number].push(at);
                number
            });
            numbered.collect()
        });
        Self { keys: keys.collect(), holders }
    }

    /// Those that share its rarest keys; and of those with a common key, the nearest before it.
    pub fn neighbours(&self, at: usize) -> BTreeSet<usize> {
        let mut lists: Vec<&[usize]> =
            self.keys[at].iter().map(|key| self.holders[*key].as_slice()).collect();
        lists.sort_by_key(|list| list.len());
        let mut found = BTreeSet::new();
        for list in lists {
            let start = list.partition_point(|other| *other < at).saturating_sub(PER_KEY);
            found.extend(list[start..].iter().filter(|other| **other != at).take(PER_KEY));
            if found.len() >= NEIGHBOURS {
                break;
            }
        }
        found
    }
}
