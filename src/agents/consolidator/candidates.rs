//! Pairs of entities that may be one. They come from an index of names, so the cost follows the number of entities.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::document::names::{name_key, spellings};
use crate::state::{IndexedEntity, View};

/// An entity is compared with those that share its rarest pieces of name: so many pieces, and so many for each.
const RAREST_PIECES: usize = 4;
const PER_PIECE: usize = 48;
const PAIRS_PER_ENTITY: usize = 8;
const ALIKE: f32 = 0.8;
const SHARED_RELATIONS: usize = 2;
const SHARED_CUES: usize = 3;

/// Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// But for case and punctuation, in the same folder, and with no sign that they are two.
    SameName,
    SharedName,
    OneNameInTheOther,
    AlikeWithSharedCues,
}

pub struct Pair {
    pub likeness: Likeness,
    pub paths: [MemoryPath; 2],
}

struct Card<'a> {
    entity: &'a IndexedEntity,
    is_profile: bool,
    folder: &'a str,
    kind: String,
    /// The folded stem and name.
    forms: [String; 2],
    spellings: [String; 2],
    /// What an event's file name starts with.
    date: Option<&'a str>,
    names: HashSet<String>,
    relations: HashSet<String>,
    cues: HashSet<String>,
}

/// The likeliest first.
pub fn pairs(view: &View) -> Vec<Pair> {
    // Two names that were erased only look the same.
    let named =
        view.profile().into_iter().chain(view.others()).filter(|it| !it.card().name.contains(text::BLANK));
    let cards: Vec<Card> = named.map(|entity| Card::new(view, entity)).collect();
    let pieces: Vec<BTreeSet<String>> = cards.iter().map(Card::pieces).collect();
    let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, card) in cards.iter().enumerate() {
        for piece in pieces[at].iter().chain(&card.names) {
            holders.entry(piece).or_default().push(at);
        }
    }
    let mut found = BTreeMap::new();
    for (at, card) in cards.iter().enumerate() {
        let mut shared: Vec<&Vec<usize>> =
            pieces[at].iter().map(|piece| &holders[piece.as_str()]).filter(|all| all.len() > 1).collect();
        shared.sort_by_key(|all| all.len());
        let lists = shared
            .into_iter()
            .take(RAREST_PIECES)
            .chain(card.names.iter().map(|name| &holders[name.as_str()]));
        let neighbours: BTreeSet<usize> =
            lists.flat_map(|all| around(all, at)).copied().filter(|other| *other != at).collect();
        let mut likely: Vec<_> =
            neighbours.into_iter().filter_map(|other| Some((card.likeness(&cards[other])?, other))).collect();
        likely.sort();
        found.extend(
            likely
                .into_iter()
                .take(PAIRS_PER_ENTITY)
                .map(|(likeness, other)| ([at.min(other), at.max(other)], likeness)),
        );
    }
    let pair = |(places, likeness): ([usize; 2], _)| Pair {
        likeness,
        paths: places.map(|at| cards[at].entity.path.clone()),
    };
    let mut pairs: Vec<Pair> = found.into_iter().map(pair).collect();
    pairs.sort_by_key(|pair| pair.likeness);
    pairs
}

/// Of a long list, the part nearest to `at`. Entities are in the order of their paths, so those are the most alike.
fn around(all: &[usize], at: usize) -> &[usize] {
    let start = all
        .partition_point(|other| *other < at)
        .saturating_sub(PER_PIECE / 2)
        .min(all.len().saturating_sub(PER_PIECE));
    &all[start..all.len().min(start + PER_PIECE)]
}

impl<'a> Card<'a> {
    fn new(view: &'a View, entity: &'a IndexedEntity) -> Self {
        let (descriptor, kind, name) =
            (entity.file.descriptor(), view.ontology.type_of(&entity.path), &entity.card().name);
        let set = |key| descriptor.list(key).iter().map(|item| text::fold(item)).collect();
        let (stem, spellings) = (entity.path.stem(), spellings(name));
        let names = entity.keys().iter().chain(&spellings).map(|name| format!("={}", name_key(name)));
        Self {
            entity,
            is_profile: entity.path == view.profile_path,
            folder: &kind.folder,
            kind: text::fold(&descriptor.text("type").unwrap_or_else(|| kind.index_type.clone())),
            forms: [text::fold(stem), text::fold(name)],
            date: stem.get(..10).filter(|start| start.parse::<chrono::NaiveDate>().is_ok()),
            names: names.collect(),
            spellings,
            relations: set("related_entities"),
            cues: set("hard_cues"),
        }
    }

    /// Its words, and their runs of three letters.
    fn pieces(&self) -> BTreeSet<String> {
        let words = self.forms.iter().flat_map(|form| form.split(' '));
        let runs = self.forms.iter().flat_map(|form| {
            let letters: Vec<char> = form.chars().collect();
            letters.windows(3).map(String::from_iter).collect::<Vec<_>>()
        });
        words.map(str::to_owned).chain(runs).collect()
    }

    /// By their dates, their roles, or a word that each has in its file name alone.
    fn is_set_apart(&self, other: &Self) -> bool {
        let words = |text: &str| {
            text.split(' ').filter(|word| !word.is_empty()).map(str::to_owned).collect::<HashSet<_>>()
        };
        let [dates, roles] = ["date", "role"].map(|key| {
            [self, other].map(|card| text::fold(&card.entity.file.descriptor().text(key).unwrap_or_default()))
        });
        let own = [self, other]
            .map(|card| &words(&card.forms[0]) - &(&words(&card.forms[1]) | &words(&card.spellings[0])));
        let are_apart = |[ours, theirs]: [HashSet<String>; 2]| {
            !ours.is_empty() && !theirs.is_empty() && ours.is_disjoint(&theirs)
        };
        let has_two_dates = dates[0] != dates[1] && dates.iter().all(|date| !date.is_empty());
        let own = [&own[0] - &own[1], &own[1] - &own[0]];
        self.date != other.date
            || has_two_dates
            || are_apart(roles.map(|role| words(&role)))
            || are_apart(own)
    }

    fn likeness(&self, other: &Self) -> Option<Likeness> {
        let is_same_name = self
            .spellings
            .iter()
            .zip(&other.spellings)
            .any(|(ours, theirs)| ours == theirs && !ours.is_empty());
        let shares = |ours: &HashSet<String>, theirs, least| ours.intersection(theirs).count() >= least;
        let is_alike = || similar::TextDiff::from_chars(&self.forms[1], &other.forms[1]).ratio() >= ALIKE;
        if self.folder != other.folder && self.kind != other.kind {
            None
        } else if is_same_name && self.folder == other.folder && !self.is_set_apart(other) {
            Some(Likeness::SameName)
        } else if shares(&self.names, &other.names, 1) {
            Some(Likeness::SharedName)
        } else if self.is_profile || other.is_profile {
            None
        } else if self
            .forms
            .iter()
            .zip(&other.forms)
            .any(|(ours, theirs)| holds(ours, theirs) || holds(theirs, ours))
        {
            Some(Likeness::OneNameInTheOther)
        } else {
            let is_related = shares(&self.relations, &other.relations, SHARED_RELATIONS)
                || shares(&self.cues, &other.cues, SHARED_CUES);
            (is_related && is_alike()).then_some(Likeness::AlikeWithSharedCues)
        }
    }
}

/// `jo` is in `jo b` and `beth` in `elizabeth`, but `jo` is not in `jonas`, nor `room 1` in `room 12`.
fn holds(long: &str, short: &str) -> bool {
    let splits_number =
        |at: usize| long[..at].ends_with(char::is_numeric) && long[at..].starts_with(char::is_numeric);
    let is_inside = |(at, _): (usize, &str)| !splits_number(at) && !splits_number(at + short.len());
    text::find_phrase(long, short).is_some()
        || (short.chars().count() >= 3 && long.match_indices(short).any(is_inside))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is the stem of a person's file, and their name.
    #[track_caller]
    fn check(people: [(&str, &str); 2], expected: Option<Likeness>) {
        let files = people.map(|(stem, name)| (format!("memories/people/{stem}.md"), format!("# {name}\n")));
        let found = pairs(&View::of_files(files));
        assert_eq!(found.first().map(|pair| pair.likeness), expected);
    }

    #[test]
    fn entities_are_paired_by_their_names() {
        check([("jo_marsh", "Jo Marsh"), ("jo-marsh", "jo marsh")], Some(Likeness::SameName));
        check([("jo_work", "Jo"), ("jo_choir", "Jo")], Some(Likeness::SharedName));
        check([("beth", "Beth"), ("elizabeth", "Elizabeth")], Some(Likeness::OneNameInTheOther));
        check([("jo", "Jo"), ("jonas", "Jonas")], None);
        check([("room_1", "Room 1"), ("room_12", "Room 12")], None);
    }
}
