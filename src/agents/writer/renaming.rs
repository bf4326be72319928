//! A new name for an entity: its title, and the facts and links that call it by the old one.

use super::plan::{NewName, Target};
use super::replies::Update;
use super::resolve::Resolver;
use crate::base::text;
use crate::document::edit::{Action, Edit};
use crate::document::entity::Entity;
use crate::document::ledger::{Fact, Provenance, Reason};
use crate::document::links::{can_be_linked, leads_to, target_key};
use crate::state::View;

const MAX_NAME_CHARS: usize = 200;
/// A shorter name, such as Bill or Rose, is often a word too.
const DISTINCTIVE_BYTES: usize = 6;
/// How alike a word and its other spelling are, at least.
const RESPELLED: f64 = 0.7;

pub struct Renaming {
    pub target: Target,
    new: NewName,
    /// Each old spelling and its new one, the longest first.
    spellings: Vec<(String, String)>,
    /// No other entity goes by any old spelling, so those mean this one even where they are no link.
    is_unmistakable: bool,
    said: Provenance,
}

impl Renaming {
    pub fn new(view: &View, target: Target, update: &Update, said: Provenance) -> Result<Self, String> {
        let name = text::one_line(&text::unlink(update.replacement_text.as_deref().unwrap_or_default()));
        if !name.contains(text::is_word_char)
            || name.chars().count() > MAX_NAME_CHARS
            || !can_be_linked(&name)
        {
            return Err("replacement_text holds no name".into());
        }
        let others =
            || view.profile().into_iter().chain(view.others()).filter(|other| other.path != target.path);
        let folded = text::fold(&name);
        if others().any(|other| other.card().mentions[0] == folded) {
            return Err(format!(
                "another file is called {name:?}; add what tells the two apart, or move the facts"
            ));
        }
        let was_wrong = update.reason == Some(Reason::Wrong);
        // A user id is no name that facts would use.
        let is_unnamed = target.path == view.profile_path && target.name == view.user.as_str();
        let spellings = if is_unnamed { Vec::new() } else { spellings(&target.name, &name) };
        let is_shared = |old: &str| {
            others()
                .flat_map(|other| &other.card().mentions)
                .any(|it| text::find_phrase(it, &text::fold(old)).is_some())
        };
        let is_unmistakable =
            was_wrong && spellings.iter().all(|(old, _)| old.len() >= DISTINCTIVE_BYTES && !is_shared(old));
        Ok(Self { target, new: NewName { name, keeps_old: !was_wrong }, spellings, is_unmistakable, said })
    }

    pub fn reaches(&self, entity: &Entity) -> bool {
        entity.current().any(|fact| self.reworded(entity, fact).is_some())
    }

    pub fn carry_out(&self, file: &mut Resolver) {
        if file.plan.target.path == self.target.path {
            file.plan.new_name = Some(self.new.clone());
            file.take(Edit::new(Action::RetireName { text: self.target.name.clone() }, self.said.clone()));
        }
        let edit = |fact: &Fact| {
            let action =
                Action::Replace { target: fact.id.clone(), text: self.reworded(file.entity(), fact)? };
            Some(Edit::new(action, Provenance::of_rewording(fact, &self.said.op)).because(Reason::Reworded))
        };
        let edits: Vec<Edit> = file.entity().current().filter_map(edit).collect();
        edits.into_iter().for_each(|edit| file.take(edit));
    }

    /// `None` if the fact does not call the entity by its old name.
    fn reworded(&self, entity: &Entity, fact: &Fact) -> Option<String> {
        // "Was called Smith" must stay as it is after a real change of name, and so must a fact that has both names.
        let is_a_time = self.spellings.iter().any(|(old, _)| old.parse::<chrono::Month>().is_ok());
        let in_plain_words =
            !self.new.keeps_old && !is_a_time && (self.is_unmistakable || entity.path == self.target.path);
        if text::find_phrase(&fact.text, &self.new.name).is_some() {
            return None;
        }
        let plain = |words: &str| if in_plain_words { self.respelled(words) } else { words.to_owned() };
        let (mut reworded, mut done) = (String::new(), 0);
        for link in text::WIKILINK.captures_iter(&fact.text) {
            let whole = link.get(0)?;
            reworded.push_str(&plain(&fact.text[done..whole.start()]));
            if leads_to(&target_key(&link[1]), &self.target.path) {
                let shown = link.get(2).map_or(self.new.name.clone(), |shown| self.respelled(shown.as_str()));
                reworded.push_str(&format!("[[{}|{shown}]]", &link[1]));
            } else {
                reworded.push_str(whole.as_str());
            }
            done = whole.end();
        }
        reworded.push_str(&plain(&fact.text[done..]));
        (reworded != fact.text).then_some(reworded)
    }

    fn respelled(&self, words: &str) -> String {
        let found =
            self.spellings.iter().filter_map(|(old, new)| Some((text::find_phrase(words, old)?, old, new)));
        match found.min_by_key(|(at, ..)| *at) {
            Some((at, old, new)) => {
                format!("{}{new}{}", &words[..at], self.respelled(&words[at + old.len()..]))
            }
            None => words.to_owned(),
        }
    }
}

/// The whole names, and each word that differs, since a fact may use the first name alone.
fn spellings(old: &str, new: &str) -> Vec<(String, String)> {
    let (old_words, new_words): (Vec<&str>, Vec<&str>) = (old.split(' ').collect(), new.split(' ').collect());
    let is_word_for_word = old_words.len() == new_words.len();
    let words = old_words.into_iter().zip(new_words).filter(|(old, new)| {
        is_word_for_word
            && old != new
            && old.starts_with(char::is_uppercase)
            && strsim::jaro(old, new) >= RESPELLED
    });
    [(old, new)].into_iter().chain(words).map(|(old, new)| (old.to_owned(), new.to_owned())).collect()
}
