//! Turns a model's updates, which point at text, into edits, which point at facts and carry checked evidence.

use super::bearing::{self, Claim, Objection};
use super::evidence::{Support, Transcript};
use super::plan::{FilePlan, Target};
use super::replies::{Update, UpdateKind};
use super::second_chance::{Stance, TakesUpdates};
use super::wording::Wording;
use crate::base::ids::FactId;
use crate::base::text;
use crate::document::body::{Body, Kind, Place, fact_text};
use crate::document::edit::{Action, Edit};
use crate::document::entity::Entity;
use crate::document::ledger::{Fact, Heard, Provenance, Quote, Reason, Source, fact_key};
use crate::document::session::Record;
use crate::document::tasks::Task;
use crate::document::turn::Role;
use crate::state::View;

/// Evidence that code matched up is weaker than a quote that the model chose.
const MATCHED_CONFIDENCE: f64 = 0.7;

/// Where evidence is looked for, and how it is recorded.
#[derive(Clone, Copy)]
pub struct Grounds<'a> {
    pub transcript: &'a Transcript,
    pub record: &'a Record,
    /// The operation, session and date.
    pub provenance: &'a Provenance,
    pub quotes_required: bool,
    /// What had been said by the end of the session.
    pub heard: &'a Heard,
    /// What the model was shown of the memory.
    pub memory: &'a str,
}

/// Resolves one file's updates in order, each against the file as the ones before it left it.
pub struct Resolver<'a> {
    entity: Entity,
    is_profile: bool,
    wording: Wording<'a>,
    grounds: Grounds<'a>,
    /// The facts that the prompt labelled `f1`, `f2` and so on.
    labels: Vec<FactId>,
    pub plan: FilePlan,
}

/// What an update meant, as far as that could be told.
struct Meaning {
    actions: Vec<Action>,
    /// Why its target was not found. The actions then only append.
    lost: Option<String>,
}

impl Grounds<'_> {
    /// `Ok(None)` if the words are only our own recalled text.
    pub fn provenance(&self, quotes: &[String], fact: &str) -> Result<Option<Provenance>, String> {
        let vouched = |source: Source, confidence: f64, quotes: Vec<Quote>| {
            Ok(Some(Provenance {
                date: Some(self.record.day_of_quotes(&quotes)),
                time: self.record.time_of_quotes(&quotes),
                source,
                confidence: source.confidence().min(confidence),
                quotes,
                ..self.provenance.clone()
            }))
        };
        let (support, confidence) = if quotes.is_empty() && !self.quotes_required {
            (self.transcript.closest(fact), MATCHED_CONFIDENCE)
        } else {
            (Some(self.transcript.check(quotes, fact)), 1.0)
        };
        match support {
            Some(Support::Found { source, quotes }) => vouched(source, confidence, quotes),
            Some(Support::Inserted) => Ok(None),
            Some(Support::Missing(why)) => Err(why),
            None => vouched(Source::Unverified, confidence, Vec::new()),
        }
    }

    pub fn as_withdrawal(&self, provenance: Provenance) -> Provenance {
        Provenance { heard: Some(self.heard.clone()), ..provenance }
    }
}

impl TakesUpdates for Resolver<'_> {
    fn offer(&mut self, update: &Update) -> Result<(), String> {
        let reading = self.read(update);
        let quoted = reading.actions.iter().try_for_each(|action| {
            let provenance = self.provenance(update, action)?.filter(|_| !update.quotes.is_empty());
            let objection = provenance.and_then(|provenance| self.objection(update, action, &provenance));
            objection.map_or(Ok(()), |objection| Err(objection.to_string()))
        });
        let faults: Vec<String> = quoted.err().into_iter().chain(reading.lost).collect();
        if !faults.is_empty() {
            return Err(faults.join(", and "));
        }
        self.force(update, Stance::Insisted);
        Ok(())
    }

    /// With no evidence it is rejected, with evidence that does not bear it out unverified, and with no target appended.
    fn force(&mut self, update: &Update, stance: Stance) {
        let Meaning { actions, lost } = self.read(update);
        let mut rejected = false;
        for action in actions {
            let edit = match self.provenance(update, &action) {
                Ok(Some(provenance)) => self.edit(update, &action, provenance, stance),
                Ok(None) => continue,
                Err(_) => None,
            };
            rejected |= edit.is_none();
            let edit = edit.map(|edit| Edit { unplaced: lost.is_some(), ..edit });
            self.take(edit.unwrap_or_else(|| self.rejection(update, &action)));
        }
        self.plan.unplaced += usize::from(lost.is_some() && !rejected);
    }
}

impl<'a> Resolver<'a> {
    pub fn new(view: &'a View, target: Target, grounds: Grounds<'a>, labels: Vec<FactId>) -> Self {
        let Target { path, name, .. } = &target;
        Self {
            entity: view
                .entity(path)
                .map_or_else(|| view.begun_entity(path, name), |known| Entity::clone(known)),
            is_profile: *path == view.profile_path,
            wording: Wording::new(&view.ontology, path),
            grounds,
            labels,
            plan: FilePlan::new(target),
        }
    }

    /// The file with the edits so far.
    pub fn entity(&self) -> &Entity {
        &self.entity
    }

    pub fn take(&mut self, edit: Edit) {
        if self.entity.apply(&edit).is_ok() {
            self.plan.edits.push(edit);
        }
    }

    pub fn addition(&self, text: &str, section: &str) -> Action {
        self.wording.addition(&self.entity, text, &self.wording.place(Some(section)))
    }

    /// Keeps here, under its entity's name, the news for a file that there is not.
    pub fn take_homeless(&mut self, update: &Update, stance: Stance) {
        self.plan.unplaced += 1;
        if let Some((name, news)) = update.entity.as_ref().zip(update.replacement_text.as_ref()) {
            let replacement_text = Some(format!("{name}: {}", text::unlink(news)));
            let operation = UpdateKind::Append;
            self.force(&Update { operation, replacement_text, section: None, ..update.clone() }, stance);
        }
    }

    /// For a fact that came with no quote: that of the closest sentence, if this bears it out.
    pub fn matched_provenance(&self, fact: &str) -> Option<Provenance> {
        let provenance = self.grounds.provenance(&[], fact).ok()??;
        let is_doubted = self.objection_to(fact, "", &provenance).is_some();
        Some(if is_doubted { unverified(provenance) } else { provenance })
    }

    fn provenance(&self, update: &Update, action: &Action) -> Result<Option<Provenance>, String> {
        self.grounds.provenance(&update.quotes, self.text_of(action))
    }

    /// `None` if its evidence does not bear it out, and the model has given it up.
    fn edit(&self, update: &Update, action: &Action, provenance: Provenance, stance: Stance) -> Option<Edit> {
        let is_contested = self.objection(update, action, &provenance).is_some();
        let provenance = match update.reason {
            _ if is_contested && stance == Stance::Dropped => return None,
            _ if is_contested => unverified(provenance),
            Some(Reason::Withdrawn) => self.grounds.as_withdrawal(provenance),
            _ => provenance,
        };
        // A rewording hands its evidence on, which a claim that nobody vouches for must not get.
        let reason = update.reason.filter(|reason| match (reason, action) {
            (_, Action::Add { .. }) => false,
            (Reason::Reworded, Action::Replace { .. }) => provenance.source.is_vouched(),
            _ => true,
        });
        Some(Edit { is_contested, reason, ..Edit::new(action.clone(), provenance) })
    }

    fn objection(&self, update: &Update, action: &Action, provenance: &Provenance) -> Option<Objection> {
        match action {
            Action::Add { text, .. } => self.objection_to(text, "", provenance),
            Action::Replace { target, text } => self.objection_to(text, self.fact_text(target), provenance),
            Action::Delete { .. } if provenance.source == Source::User => {
                let said = self.grounds.transcript.said(&provenance.quotes);
                match update.reason {
                    Some(Reason::Withdrawn) => bearing::objection_to_forgetting(&said),
                    _ => bearing::objection_to_ending(&said),
                }
            }
            _ => None,
        }
    }

    fn objection_to(&self, text: &str, replaces: &str, provenance: &Provenance) -> Option<Objection> {
        // A task is often set by a question, and is tentative by its nature.
        let deciding =
            provenance.quotes.last().filter(|_| provenance.source == Source::User && !Task::is_task(text))?;
        let names = [self.entity.name()].into_iter().chain(self.entity.aliases());
        let names: Vec<String> = names.map(|name| text::fold(&name)).collect();
        let is_about_the_speaker = names.contains(&text::fold(&deciding.speaker))
            || (self.is_profile && deciding.speaker == Role::User.label());
        let memory = &format!("{}\n{replaces}", self.grounds.memory);
        let claim = Claim { text, names: &names, is_about_the_speaker, memory, replaces };
        bearing::objection(&claim, &self.grounds.transcript.said(&provenance.quotes))
    }

    fn rejection(&self, update: &Update, action: &Action) -> Edit {
        let text = match action {
            Action::Delete { .. } => format!("No longer true: {}", self.text_of(action)),
            _ => self.text_of(action).to_owned(),
        };
        let claimed = update.quotes.iter().map(|quote| Quote {
            text: text::one_line(quote),
            speaker: String::new(),
            lines: None,
        });
        let provenance = Provenance {
            source: Source::Unverified,
            confidence: 0.0,
            quotes: claimed.collect(),
            ..self.grounds.provenance.clone()
        };
        Edit::new(Action::Reject { text }, provenance)
    }

    fn text_of<'t>(&'t self, action: &'t Action) -> &'t str {
        match action {
            Action::Add { text, .. }
            | Action::Replace { text, .. }
            | Action::Reject { text }
            | Action::RetireName { text }
            | Action::WithdrawTopic { text } => text,
            Action::Delete { target } | Action::Withdraw { target } => self.fact_text(target),
        }
    }

    fn fact_text(&self, id: &FactId) -> &str {
        self.entity.ledger.get(id).map_or("", |fact| &fact.text)
    }

    fn read(&self, update: &Update) -> Meaning {
        let written = update.replacement_text.as_deref().unwrap_or_default();
        let searched = Body::parse(update.search_text.as_deref().unwrap_or_default());
        let anchor = searched.blocks.iter().rev().find_map(|block| match &block.kind {
            Kind::Heading { level: 2.., title, .. } => Some(title.as_str()),
            _ => None,
        });
        let section = update.section.as_deref().or(anchor);
        let new = Body::parse(written);
        let append = |place: &Place| -> Vec<Action> {
            let lines = new.lines().map(|line| match line.heading {
                "" => self.wording.addition(&self.entity, line.text, place),
                heading => self.wording.addition(&self.entity, line.text, &self.wording.place(Some(heading))),
            });
            lines.collect()
        };
        let appended = append(&self.wording.place(section));
        let needs_text = match update.operation {
            UpdateKind::Delete => false,
            UpdateKind::Replace => update.replacement_text.is_none(),
            UpdateKind::Append | UpdateKind::InsertAfter => appended.is_empty(),
            UpdateKind::Forget | UpdateKind::Move | UpdateKind::Rename | UpdateKind::DropAlias => {
                return Meaning {
                    actions: Vec::new(),
                    lost: Some("use append, replace or delete here".into()),
                };
            }
        };
        if needs_text {
            return Meaning { actions: Vec::new(), lost: Some("replacement_text holds no fact".into()) };
        }
        let only_structure = update.search_text.is_some() && searched.lines().next().is_none();
        if update.operation == UpdateKind::Append || (only_structure && update.fact.is_none()) {
            return Meaning { actions: appended, lost: None };
        }
        let actions = match (self.targets(update, &searched), update.operation) {
            (Err(why), UpdateKind::Delete) => return Meaning { actions: Vec::new(), lost: Some(why) },
            (Err(why), _) => {
                let is_placed = |action: &Action| self.wording.has_one_place(&self.entity, action);
                let lost = (appended.is_empty() || !appended.iter().all(is_placed)).then_some(why);
                return Meaning { actions: appended, lost };
            }
            (Ok(targets), UpdateKind::Delete) => {
                if let Some((fact, _)) =
                    targets.iter().find(|(fact, part)| is_one_of_several(fact, part.as_deref()))
                {
                    let why = format!("it would delete all of {:?}; replace that fact instead", fact.text);
                    return Meaning { actions: Vec::new(), lost: Some(why) };
                }
                let current = targets.iter().filter(|(fact, _)| fact.is_current());
                current.map(|(fact, _)| Action::Delete { target: fact.id.clone() }).collect()
            }
            (Ok(targets), UpdateKind::Replace) => self.replacements(&targets, written, &new),
            (Ok(targets), _) => {
                // Each goes right after the target, so the last must go first.
                let place = targets.last().map_or(Place::End, |(fact, _)| Place::After(fact.id.clone()));
                append(&place).into_iter().rev().collect()
            }
        };
        Meaning { actions, lost: None }
    }

    /// The facts that an update points at, each with the part of its text that was searched for.
    fn targets(&self, update: &Update, searched: &Body) -> Result<Vec<(&Fact, Option<String>)>, String> {
        let labelled = update.label().and_then(|at| self.entity.ledger.get(self.labels.get(at)?));
        if let Some(fact) = labelled {
            return Ok(vec![(fact, None)]);
        }
        let mut wanted: Vec<String> = searched.lines().map(|line| line.text.to_owned()).collect();
        if wanted.is_empty() {
            wanted.push(fact_text(update.fact.as_deref().ok_or("it names no fact to change")?));
        }
        let find =
            |wanted: String| self.search(&wanted).ok_or_else(|| format!("{wanted:?} is not in the file"));
        wanted.into_iter().map(find).collect()
    }

    fn search(&self, wanted: &str) -> Option<(&Fact, Option<String>)> {
        let key = fact_key(wanted);
        // An older session may point at a value that later ones have since moved on from.
        let ledger = &self.entity.ledger;
        let said = self.grounds.provenance;
        let ended_later = |fact: &&Fact| {
            fact.end
                .as_ref()
                .is_some_and(|end| end.is_after(said) || ledger.latest(fact, None).is_settled_after(said))
        };
        let facts = || self.entity.in_order().chain(ledger.facts().iter().filter(ended_later));
        let whole = facts().find(|fact| fact.key == key).map(|fact| (fact, None));
        let part = || facts().find(|fact| text::find_phrase(&fact.text, wanted).is_some());
        let loosely = || facts().find(|fact| text::find_phrase(&fact.key, &key).is_some());
        whole.or_else(|| Some((part()?, Some(wanted.to_owned())))).or_else(|| Some((loosely()?, None)))
    }

    /// Lines that are in both the old and the new text stay. The others are paired off in order.
    fn replacements(&self, targets: &[(&Fact, Option<String>)], written: &str, new: &Body) -> Vec<Action> {
        let mut lines: Vec<String> = new.lines().map(|line| line.text.to_owned()).collect();
        if let [(fact, Some(part))] = targets {
            let at = text::find_phrase(&fact.text, part).unwrap_or_default();
            let inner = if lines.is_empty() { text::one_line(written) } else { lines.remove(0) };
            lines.insert(
                0,
                text::one_line(&format!("{}{inner}{}", &fact.text[..at], &fact.text[at + part.len()..])),
            );
        }
        let only_repeats = targets.len() == 1 && lines.len() == 1;
        let stays = |fact: &Fact, line: &str| !only_repeats && fact.key == fact_key(line);
        let mut old =
            targets.iter().map(|(fact, _)| *fact).filter(|fact| !lines.iter().any(|line| stays(fact, line)));
        let mut actions = Vec::new();
        let mut additions = Vec::new();
        for line in lines.iter().filter(|line| !targets.iter().any(|(fact, _)| stays(fact, line))) {
            match old.next().map(|fact| (fact, self.entity.ledger.latest(fact, None))) {
                Some((fact, _)) if fact.is_current() => actions.push(self.wording.replacement(fact, line)),
                // A later-dated session replaced it, so this belongs in the past of its successor.
                Some((_, latest))
                    if latest.is_current() && latest.is_settled_after(self.grounds.provenance) =>
                {
                    actions.push(self.wording.replacement(latest, line));
                }
                _ => {
                    let place = targets.last().map_or(Place::End, |(fact, _)| Place::After(fact.id.clone()));
                    additions.insert(0, self.wording.addition(&self.entity, line, &place));
                }
            }
        }
        let deletions =
            old.filter(|fact| fact.is_current()).map(|fact| Action::Delete { target: fact.id.clone() });
        additions.into_iter().chain(actions).chain(deletions).collect()
    }
}

fn unverified(provenance: Provenance) -> Provenance {
    Provenance { source: Source::Unverified, confidence: Source::Unverified.confidence(), ..provenance }
}

/// Whether the searched text is a small part of a fact that lists several things.
fn is_one_of_several(fact: &Fact, part: Option<&str>) -> bool {
    let is_list = fact.text.contains([',', ';', '、', '，']) || fact.text.contains(" and ");
    is_list && !Task::is_task(&fact.text) && part.is_some_and(|part| 2 * part.len() < fact.text.len())
}
