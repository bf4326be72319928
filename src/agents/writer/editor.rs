//! Takes updates for any file of the memory, and hands each to that file's resolver.

use super::bearing;
use super::forgetting::Topic;
use super::overview::Overview;
use super::plan::{FilePlan, Target};
use super::renaming::Renaming;
use super::replies::{Update, UpdateKind};
use super::resolve::{Grounds, Resolver};
use super::second_chance::{Stance, TakesUpdates};
use super::targets::Targets;
use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;
use crate::document::edit::{Action, Edit};
use crate::document::entity::{Entity, STATUS_SECTION};
use crate::document::ledger::{Fact, Provenance, Reason, Source};
use crate::document::links::can_be_linked;
use crate::document::names::name_key;
use crate::state::View;

pub struct Editor<'a> {
    view: &'a View,
    targets: &'a Targets<'a>,
    overview: &'a Overview,
    grounds: Grounds<'a>,
    /// In the order in which they were first written to.
    files: Vec<Resolver<'a>>,
    /// They are carried out last, so that they reach what the other updates write.
    topics: Vec<Topic>,
    renamings: Vec<Renaming>,
}

impl<'a> Editor<'a> {
    pub fn new(
        view: &'a View,
        targets: &'a Targets<'a>,
        overview: &'a Overview,
        grounds: Grounds<'a>,
    ) -> Self {
        Self {
            view,
            targets,
            overview,
            grounds,
            files: Vec::new(),
            topics: Vec::new(),
            renamings: Vec::new(),
        }
    }

    /// One plan for each file that an update was about.
    pub fn finish(mut self) -> Vec<FilePlan> {
        let (topics, renamings) = (std::mem::take(&mut self.topics), std::mem::take(&mut self.renamings));
        for renaming in &renamings {
            self.open_all(|entity| renaming.reaches(entity));
            self.files.iter_mut().for_each(|file| renaming.carry_out(file));
        }
        for topic in &topics {
            self.open_all(|entity| !topic.facts_in(entity).is_empty());
            self.files.iter_mut().for_each(|file| topic.withdraw_from(file));
            topic.keep_in(self.file(Target::profile(self.view)));
        }
        let plans = self.files.into_iter().map(|file| file.plan);
        plans.filter(|plan| !self.targets.is_closed(&plan.target.path)).collect()
    }

    fn open_all(&mut self, is_wanted: impl Fn(&Entity) -> bool) {
        let view = self.view;
        for entity in view.profile().into_iter().chain(view.others()).filter(|entity| is_wanted(entity)) {
            self.file(Target::existing(entity));
        }
    }

    fn file(&mut self, target: Target) -> &mut Resolver<'a> {
        let known = self.files.iter().position(|file| file.plan.target.path == target.path);
        let at = known.unwrap_or_else(|| {
            let labels = self.overview.labels.iter().map(|(_, fact)| fact.clone()).collect();
            self.files.push(Resolver::new(self.view, target, self.grounds, labels));
            self.files.len() - 1
        });
        &mut self.files[at]
    }

    fn named_file(&self, update: &Update) -> Result<Target, String> {
        let Some(name) = &update.entity else { return Ok(Target::profile(self.view)) };
        self.targets.find(name).ok_or_else(|| format!("no file is called {name:?}; name one that is listed"))
    }

    fn labelled(&self, update: &Update) -> Option<(Target, &'a FactId)> {
        let (path, fact) = self.overview.labels.get(update.label()?)?;
        Some((Target::existing(self.view.entity(path)?), fact))
    }

    /// The update with each `[[Name]]` made a link to its file, or plain words if it has none.
    fn linked(&self, update: &Update, own: &MemoryPath) -> Update {
        let link = |found: &regex::Captures| {
            let shown = found.get(2).map_or(&found[1], |shown| shown.as_str());
            match self.targets.find(&found[1]) {
                _ if found[1].contains('/') => found[0].to_owned(),
                Some(to) if to.path != *own && can_be_linked(to.path.link()) => {
                    format!("[[{}|{shown}]]", to.path.link())
                }
                _ => shown.to_owned(),
            }
        };
        let linked =
            update.replacement_text.as_ref().map(|words| text::WIKILINK.replace_all(words, link).into());
        Update { replacement_text: linked, ..update.clone() }
    }

    /// An update that changes no fact's truth still needs a person's word.
    fn persons_word(&self, update: &Update) -> Result<Provenance, String> {
        let provenance = self.grounds.provenance(&update.quotes, "")?.filter(|it| it.source == Source::User);
        provenance.ok_or_else(|| "its quote is not a person's".to_owned())
    }

    fn forget(&mut self, update: &Update) -> Result<(), String> {
        let request = self.grounds.as_withdrawal(self.persons_word(update)?);
        if let Some(objection) =
            bearing::objection_to_forgetting(&self.grounds.transcript.said(&request.quotes))
        {
            return Err(objection.to_string());
        }
        let fact = self.labelled(update).and_then(|(_, id)| Some(self.view.fact(id).ok()?.1.clone()));
        let topic =
            Topic::new(fact, update.replacement_text.as_deref().unwrap_or_default(), request, self.view);
        self.topics.push(topic.ok_or("it names no listed fact, and no word of the topic")?);
        Ok(())
    }

    /// The fact keeps its evidence, since a move is not saying it again.
    fn move_fact(&mut self, update: &Update) -> Result<(), String> {
        let op = self.persons_word(update)?.op;
        let (from, id) = self.labelled(update).ok_or("it names no listed fact to move")?;
        let to = self.named_file(update)?;
        if to.path == from.path || self.targets.is_closed(&to.path) {
            return Ok(());
        }
        let can_move = |fact: &&Fact| fact.is_current() && fact.section != STATUS_SECTION;
        let fact = self.file(from.clone()).entity().ledger.get(id).filter(can_move).cloned();
        let fact = fact.ok_or("that fact cannot be moved")?;
        let section = update.section.clone().unwrap_or_else(|| fact.section_title());
        let destination = self.file(to);
        for told in fact.own_tellings() {
            let action = destination.addition(&fact.text, &section);
            let told = Provenance { op: op.clone(), ..told.clone() };
            destination.take(Edit::new(action, told).because(Reason::Reworded));
        }
        if !destination.entity().ledger.with_key(&fact.key).any(Fact::is_current) {
            return Err("that file has later news of this".into());
        }
        let removal =
            Edit::new(Action::Delete { target: fact.id.clone() }, Provenance::of_rewording(&fact, &op));
        self.file(from).take(removal.because(Reason::Reworded));
        Ok(())
    }

    fn rename(&mut self, update: &Update) -> Result<(), String> {
        let said = self.persons_word(update)?;
        let name = update.replacement_text.as_deref().unwrap_or_default();
        if !bearing::gives_name(&self.grounds.transcript.said(&said.quotes), name) {
            return Err("no person gives that name".into());
        }
        let target = self.named_file(update)?;
        let mut facts = self.file(target.clone()).entity().ledger.facts().iter();
        if !facts.any(|fact| fact.is_former_name() && fact.is_settled_after(&said)) {
            self.renamings.push(Renaming::new(self.view, target, update, said)?);
        }
        Ok(())
    }

    fn drop_alias(&mut self, update: &Update) -> Result<(), String> {
        let said = self.persons_word(update)?;
        let alias =
            text::one_line(update.replacement_text.as_ref().ok_or("replacement_text holds no alias")?);
        let file = self.file(self.named_file(update)?);
        if file.entity().aliases().iter().any(|known| name_key(known) == name_key(&alias)) {
            file.take(Edit::new(Action::RetireName { text: alias.clone() }, said));
            file.plan.dropped_aliases.push(alias);
        }
        Ok(())
    }

    /// The update for each file that it is about.
    ///
    /// A label knows its fact's file. A new fact for another file, as for a new manager, ends the old one where it is.
    fn by_file(&self, update: &Update) -> Result<Vec<(Target, Update)>, String> {
        let named = self.named_file(update);
        let shares = match (self.labelled(update).filter(|_| update.operation != UpdateKind::Append), named) {
            (Some((old, _)), Ok(new))
                if update.operation == UpdateKind::Replace
                    && update.entity.is_some()
                    && old.path != new.path =>
            {
                let as_kind = |operation| Update { operation, ..update.clone() };
                vec![(new, as_kind(UpdateKind::Append)), (old, as_kind(UpdateKind::Delete))]
            }
            (Some((home, _)), _) | (None, Ok(home)) => vec![(home, update.clone())],
            (None, Err(why)) => return Err(why),
        };
        Ok(shares
            .into_iter()
            .map(|(home, update)| (home.clone(), self.linked(&update, &home.path)))
            .collect())
    }

    /// `None` for an update that is one file's own business.
    fn across_files(&mut self, update: &Update) -> Option<Result<(), String>> {
        Some(match update.operation {
            UpdateKind::Forget => self.forget(update),
            UpdateKind::Move => self.move_fact(update),
            UpdateKind::Rename => self.rename(update),
            UpdateKind::DropAlias => self.drop_alias(update),
            _ => return None,
        })
    }
}

impl TakesUpdates for Editor<'_> {
    fn offer(&mut self, update: &Update) -> Result<(), String> {
        self.across_files(update).unwrap_or_else(|| {
            self.by_file(update)?.into_iter().try_for_each(|(home, update)| self.file(home).offer(&update))
        })
    }

    fn force(&mut self, update: &Update, stance: Stance) {
        match self.across_files(update) {
            Some(Ok(())) => {}
            Some(Err(_)) => self.file(Target::profile(self.view)).plan.unplaced += 1,
            None => match self.by_file(update) {
                Ok(shares) => {
                    shares.into_iter().for_each(|(home, update)| self.file(home).force(&update, stance))
                }
                Err(_) => self.file(Target::profile(self.view)).take_homeless(update, stance),
            },
        }
    }
}
