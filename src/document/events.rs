//! Changing a ledger's past: moving events to another ledger, and taking them out as if they had never happened.

use std::collections::{HashMap, HashSet};

use super::ledger::{Event, EventKind, Ledger, Provenance, Reason};
use crate::base::ids::FactId;

impl Event {
    /// Whether it is a fact's first telling.
    pub fn begins(&self) -> bool {
        matches!(self.kind, EventKind::Assert { .. } | EventKind::Reject { .. })
    }

    /// Whether it is a later telling.
    pub fn repeats(&self) -> bool {
        matches!(self.kind, EventKind::Confirm | EventKind::Merge { .. })
    }

    /// Why it ends its fact, if it does and says why.
    pub fn reason(&self) -> Option<Reason> {
        match self.kind {
            EventKind::Replace { reason, .. } | EventKind::Retract { reason } => reason,
            _ => None,
        }
    }

    pub fn ends(&self) -> bool {
        matches!(self.kind, EventKind::Replace { .. } | EventKind::Retract { .. } | EventKind::Duplicate)
    }
}

impl Ledger {
    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.text().lines().filter_map(|line| serde_json::from_str(line).ok())
    }

    /// Its text with each event changed or left out. Any other line, readable or not, stays byte for byte.
    pub fn mapped(&self, mut change: impl FnMut(Event) -> Option<Event>) -> String {
        let lines = self.text().lines().filter_map(|line| {
            let Ok(old) = serde_json::from_str::<Event>(line) else { return Some(format!("{line}\n")) };
            let new = change(old.clone())?;
            Some(if new == old { format!("{line}\n") } else { format!("{}\n", serde_json::json!(new)) })
        });
        lines.collect()
    }

    /// Gives a fact the metadata and the expiry of the one that it has just replaced, where its own writer has none to give.
    pub fn hand_down(&mut self, old: &FactId, new: &FactId) {
        let Some((old, first)) = self.get(old).zip(self.get(new).and_then(|fact| fact.provenances().next()))
        else {
            return;
        };
        let mut tellings: Vec<Provenance> = Vec::new();
        for Provenance { metadata, .. } in old.own_tellings() {
            if tellings.iter().all(|known| known.metadata != *metadata) {
                // The words that it rests on are not another agent's to see.
                let is_main = metadata == old.main_labels();
                let is_own = is_main || first.quotes.is_empty();
                let (session, quotes) =
                    if is_own { (first.session.clone(), first.quotes.clone()) } else { (None, Vec::new()) };
                let terms = Provenance {
                    metadata: metadata.clone(),
                    expires_at: old.expiry_under(metadata),
                    session,
                    quotes,
                    ..first.clone()
                };
                tellings.insert(if is_main { 0 } else { tellings.len() }, terms);
            }
        }
        if tellings[0] != *first {
            let mut changed = Self::parse(&self.mapped(|event| {
                let is_first = event.begins() && event.fact == *new;
                Some(if is_first { Event { provenance: tellings[0].clone(), ..event } } else { event })
            }));
            self.facts().iter().for_each(|fact| changed.respell(&fact.id, &fact.text, &fact.section));
            *self = changed;
        }
        tellings[1..].iter().for_each(|told| self.record(new, EventKind::Confirm, told));
    }

    /// Cuts out the events of these facts and of the ones that they replaced, for another ledger to receive.
    pub fn take(&mut self, facts: &[FactId]) -> String {
        let chosen: HashSet<&FactId> = facts.iter().collect();
        let (taken, mut rest) = self.split(|event| {
            self.get(&event.fact).is_some_and(|fact| chosen.contains(&self.latest(fact, None).id))
        });
        self.facts().iter().for_each(|fact| rest.respell(&fact.id, &fact.text, &fact.section));
        *self = rest;
        taken
    }

    /// Its events, for a ledger that already has some of its facts. `twins` gives that ledger's id for each of those.
    pub fn confirming(&self, twins: &HashMap<FactId, FactId>) -> String {
        self.mapped(|event| match twins.get(&event.fact) {
            Some(into) if matches!(event.kind, EventKind::Assert { .. }) => {
                Some(Event { kind: EventKind::Merge { into: into.clone() }, ..event })
            }
            _ => Some(event),
        })
    }

    /// Cuts out what a move brought from `origin`, with what has replaced it since. `arrived` is this ledger as it was then.
    pub fn give_back(&mut self, origin: &Self, arrived: &Self) -> String {
        let mut moved: HashSet<FactId> =
            origin.events().map(|event| event.fact).filter(|id| arrived.get(id).is_some()).collect();
        let mut open: Vec<FactId> = moved.iter().cloned().collect();
        while let Some(id) = open.pop() {
            let successor =
                self.get(&id).filter(|fact| fact.id == id).and_then(|fact| fact.end.as_ref()?.by.as_ref());
            open.extend(
                successor.filter(|by| arrived.get(by).is_none() && moved.insert((*by).clone())).cloned(),
            );
        }
        let (taken, rest) = self.split(|event| moved.contains(&event.fact));
        let mut twins = HashMap::new();
        let unmerged = Self::parse(&taken).mapped(|event| match &event.kind {
            EventKind::Merge { into } if !moved.contains(into) => {
                twins.insert(into.clone(), event.fact.clone());
                origin.events().find(|first| first.fact == event.fact)
            }
            _ => Some(event),
        });
        // What has ended the one of two twins has ended the other.
        let endings = rest.events().filter(Event::ends).filter_map(|event| {
            let ending = Event {
                fact: twins.get(&event.fact)?.clone(),
                kind: EventKind::Retract { reason: event.reason() },
                ..event
            };
            Some(format!("{}\n", serde_json::json!(ending)))
        });
        let events = endings.fold(unmerged, |events, ending| events + &ending);
        *self = rest;
        events
    }

    fn split(&self, goes: impl Fn(&Event) -> bool) -> (String, Self) {
        let goes = |line: &&str| serde_json::from_str(line).is_ok_and(|event| goes(&event));
        let (taken, kept): (Vec<&str>, Vec<&str>) = self.text().split_inclusive('\n').partition(goes);
        (taken.concat(), Self::parse(&kept.concat()))
    }

    /// The ledger as if the events that `go` had never happened, and all the others had.
    ///
    /// A fact that was told again stays, on that later word. A fact whose successor goes comes back, unless the
    /// successor had itself been ended, which then ends it instead.
    pub fn without(&self, goes: &dyn Fn(&Event) -> bool) -> Self {
        let events: Vec<Event> = self.events().collect();
        let own = |id: &FactId| self.get(id).map_or(id, |fact| &fact.id).clone();
        // For each fact whose first telling goes, the next one that stays.
        let mut heirs: HashMap<FactId, Option<&Event>> = HashMap::new();
        let mut endings: HashMap<FactId, &Event> = HashMap::new();
        for event in &events {
            if event.begins() && goes(event) {
                heirs.insert(event.fact.clone(), None);
            } else if event.repeats() && !goes(event) {
                heirs.entry(own(&event.fact)).and_modify(|heir| *heir = heir.or(Some(event)));
            } else if event.ends() && endings.get(&own(&event.fact)).is_none_or(|first| goes(first)) {
                endings.insert(own(&event.fact), event);
            }
        }
        let heir = |id: &FactId| heirs.get(&own(id)).copied().flatten();
        let is_gone = |id: &FactId| heirs.get(&own(id)).is_some_and(Option::is_none);
        let is_dropped = |event: &Event| goes(event) || heir(&event.fact) == Some(event);
        let unmerged: HashSet<&FactId> = events
            .iter()
            .filter(|event| event.repeats() && is_dropped(event))
            .map(|event| &event.fact)
            .collect();
        let name = |id: &FactId| if unmerged.contains(id) { own(id) } else { id.clone() };
        let ending = |event: &Event| {
            let mut last = event;
            for _ in 0..events.len() {
                let (kind, provenance) = match &last.kind {
                    EventKind::Replace { by, .. } if is_gone(by) => {
                        last = endings.get(&own(by))?;
                        continue;
                    }
                    EventKind::Replace { by, .. } => {
                        let teller = if goes(last) { heir(by)? } else { last };
                        (EventKind::Replace { by: name(by), reason: event.reason() }, &teller.provenance)
                    }
                    _ if goes(last) => return None,
                    same if last == event => (same.clone(), &last.provenance),
                    _ => (EventKind::Retract { reason: last.reason() }, &last.provenance),
                };
                return Some(Event { fact: name(&event.fact), kind, provenance: provenance.clone() });
            }
            None
        };
        Self::parse(&self.mapped(|event| match &event.kind {
            _ if is_gone(&event.fact) => None,
            _ if event.ends() => ending(&event),
            _ if event.begins() && goes(&event) => {
                Some(Event { provenance: heir(&event.fact)?.provenance.clone(), ..event })
            }
            EventKind::Review { review: Some(review) } if review.against.as_ref().is_some_and(is_gone) => {
                None
            }
            _ => (!is_dropped(&event)).then(|| Event { fact: name(&event.fact), ..event }),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::ledger::Source;
    use super::*;

    /// Each step is an operation of its own: `+a` tells, `a>b` replaces and `-a` retracts.
    fn current_without(steps: &str, undone: usize) -> String {
        let (mut ledger, id) = (Ledger::default(), |name: &str| FactId::new(name).unwrap());
        for (op, step) in steps.split(' ').enumerate() {
            let provenance = Provenance::new(&op.to_string(), None, Source::User);
            let (name, old) = (&step[step.len() - 1..], step.split_once('>').map(|(old, _)| old));
            let kind = match ledger.get(&id(name)) {
                None => EventKind::Assert { text: name.into(), section: String::new(), unplaced: false },
                Some(_) if step.starts_with('-') => EventKind::Retract { reason: None },
                Some(_) => EventKind::Confirm,
            };
            ledger.record(&id(name), kind, &provenance);
            old.inspect(|old| {
                ledger.record(&id(old), EventKind::Replace { by: id(name), reason: None }, &provenance)
            });
        }
        let rest = ledger.without(&|event| event.provenance.op == undone.to_string());
        rest.facts().iter().filter(|fact| fact.is_current()).map(|fact| fact.text.as_str()).collect()
    }

    #[test]
    fn what_was_replaced_returns_unless_something_later_stands_in_its_way() {
        for (steps, undone, current) in [
            ("+a a>b", 1, "a"),
            ("+a a>b", 0, "b"),
            ("+a -a", 1, "a"),
            ("+a +a", 0, "a"),
            ("+a a>b +b", 1, "b"),
            ("+a a>b b>c", 1, "c"),
            ("+a a>b -b", 1, ""),
            ("+a +b a>b", 2, "ab"),
        ] {
            assert_eq!(current_without(steps, undone), current, "{steps} without {undone}");
        }
    }
}
