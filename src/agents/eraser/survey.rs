//! What has to go, read before anything is changed: which facts rested on it, and in which words it may come back.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::Forget;
use super::needle::Needle;
use super::past::Past;
use super::target::Target;
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, SessionId, digest, random_id};
use crate::base::text;
use crate::document::entity::Entity;
use crate::document::ledger::{
    Event, EventKind, Fact, Ledger, Provenance, Quote, Reason, Review, Source, fact_key,
};
use crate::document::session::Session;
use crate::document::tasks::Task;
use crate::document::traces::{Blanked, Traces, is_erased_name, is_import};
use crate::document::turn::Role;
use crate::search::{word_starts, words};
use crate::state::{Catalog, IndexedEntity, IndexedSession, View};

/// A shorter saying, such as "yes", counts as an echo only if it is all of a line.
const TELLING_WORDS: usize = 3;
/// Timelines and reviews cut a long fact short.
const ECHO_CHARS: usize = 150;
const MARKS_TRIED: usize = 12;

pub struct Survey {
    pub view: Arc<View>,
    past: Past,
    pub target: Target,
    /// What will be left to know a resend by.
    pub traces: Traces,
    /// A file's new name must not let anyone check a guess at the old one, so this is not kept.
    salt: String,
    blanked: HashMap<SessionId, BlankedTranscript>,
    /// The sessions that stay, and whose summary may tell what is erased.
    pub retold: HashSet<SessionId>,
    /// The starts of their summaries, folded.
    stories: Option<AhoCorasick>,
    pub facts: HashSet<FactId>,
    /// Those facts' keys, for the lines that no ledger records.
    keys: HashSet<String>,
    /// The facts and the session's lines, folded.
    sayings: HashSet<String>,
    long_sayings: Option<AhoCorasick>,
    /// Words of those that no fact which stays has.
    lost_words: HashSet<String>,
    /// The words of the facts that stay, and of what stays of the blanked transcripts.
    kept_words: HashSet<String>,
    /// The file names of the entities of which nothing stays.
    pub emptied: Vec<Needle>,
}

struct BlankedTranscript {
    /// Folded, before and after.
    old: String,
    new: String,
    /// The words that it no longer has anywhere.
    lost_words: HashSet<String>,
}

impl BlankedTranscript {
    fn new(old: &str, new: &str) -> Self {
        let kept: HashSet<String> = word_starts(new).into_iter().collect();
        let lost_words = word_starts(old).into_iter().filter(|word| !kept.contains(word)).collect();
        Self { old: text::fold(old), new: text::fold(new), lost_words }
    }
}

impl Survey {
    /// It blocks.
    pub fn new(catalog: &Catalog, view: Arc<View>, asked: &Forget) -> Result<Self> {
        let target = Target::new(&view, asked)?;
        let mut blanked = HashMap::new();
        let mut retold = HashSet::new();
        for session in view.sessions.values() {
            let holds = |text: &str| target.needles_in(session.id()).any(|needle| needle.is_in(text));
            if holds(&session.transcript()) {
                let new = target.blank_in(session.id(), &session.transcript);
                blanked.insert(session.id().clone(), BlankedTranscript::new(&session.transcript, &new));
                // No summary is drawn from a system prompt or from recalled memory.
                if holds(&session.spoken_words().join("\n")) {
                    retold.insert(session.id().clone());
                }
            }
        }
        let past = Past::read(catalog, &view, &target.sessions.union(&retold).cloned().collect())?;
        let survey = Self {
            traces: view.traces.salted(),
            view,
            past,
            target,
            salt: random_id(),
            blanked,
            retold,
            stories: None,
            facts: HashSet::new(),
            keys: HashSet::new(),
            sayings: HashSet::new(),
            long_sayings: None,
            lost_words: HashSet::new(),
            kept_words: HashSet::new(),
            emptied: Vec::new(),
        };
        survey.completed()
    }

    fn completed(mut self) -> Result<Self> {
        let view = self.view.clone();
        let entities = view.entities.values().map(|entity| &***entity).chain(&self.past.entities);
        let entities: Vec<(&Entity, Ledger)> =
            entities.map(|entity| (entity, self.purged(&entity.ledger))).collect();
        let (emptied, staying): (Vec<_>, Vec<_>) =
            entities.iter().partition(|(entity, rest)| self.empties(entity, rest));
        let mut lost = self.target.quotes.clone();
        if self.takes_sessions() {
            lost.extend(self.past.stories.clone());
        }
        let stories: Vec<String> = self.past.stories.iter().map(|story| text::fold(story)).collect();
        self.stories = Some(finder_of_starts(stories.iter().filter(|story| !story.is_empty()))?);
        let mut kept = HashSet::new();
        for (entity, rest) in &staying {
            let texts = rest.facts().iter().map(|fact| text::unlink(&fact.text));
            kept.extend(texts.chain([entity.name().into()]).flat_map(|text| word_starts(&text)));
        }
        let stay: HashSet<&FactId> =
            staying.iter().flat_map(|(_, rest)| rest.facts()).map(|fact| &fact.id).collect();
        for fact in entities
            .iter()
            .flat_map(|(entity, _)| entity.ledger.facts())
            .filter(|fact| !stay.contains(&fact.id))
        {
            self.facts.insert(fact.id.clone());
            self.keys.insert(fact.key.clone());
            self.retold.extend(fact.provenances().filter_map(|provenance| provenance.session.clone()));
            if fact.provenances().any(|provenance| is_import(provenance.source, provenance.session.as_ref()))
            {
                self.traces.add_import(&fact.text);
            }
            lost.extend(
                [Task::parse(&fact.text).title, fact.text.clone()].map(|it| text::unlink(&it).into_owned()),
            );
        }
        let names: HashSet<&str> = staying.iter().map(|(entity, _)| entity.path.stem()).collect();
        let gone = emptied.iter().map(|(entity, _)| entity.path.stem()).filter(|stem| !names.contains(stem));
        self.emptied = gone.flat_map(|stem| Needle::new(stem, true)).collect();
        let sessions = self.target.sessions.iter().filter_map(|id| view.sessions.get(id));
        let turns = sessions.flat_map(|session| &session.turns).flat_map(|turn| turn.without_inserted());
        lost.extend(turns.flat_map(|turn| Vec::from_iter(turn.text.lines().map(str::to_owned))));
        let unsaid = self.blanked.values().flat_map(|transcript| transcript.lost_words.iter().cloned());
        let lost_words = lost.iter().flat_map(|text| word_starts(text)).chain(unsaid);
        self.lost_words = lost_words.filter(|word| !kept.contains(word)).collect();
        kept.extend(self.blanked.values().flat_map(|transcript| word_starts(&transcript.new)));
        self.kept_words = kept;
        self.sayings =
            lost.iter().map(|saying| text::fold(saying)).filter(|saying| !saying.is_empty()).collect();
        let long = self.sayings.iter().filter(|saying| words(saying).len() >= TELLING_WORDS);
        self.long_sayings = Some(finder_of_starts(long)?);
        Ok(self)
    }

    /// Whether what has been written since has nothing to do with what goes, so that the survey holds for it too.
    pub fn covers(&self, newer: &View, asked: &Forget) -> bool {
        let old = &self.view;
        let covers_session = |(id, session): (&SessionId, &Arc<IndexedSession>)| {
            let before = old.sessions.get(id);
            let is_redistilled = newer.distilled_lines(id) != old.distilled_lines(id);
            if is_redistilled && (self.changes(id) || self.retold.contains(id)) {
                return false;
            }
            if before.is_some_and(|before| Arc::ptr_eq(before, session)) {
                return true;
            }
            let known = before.map_or("", |before| &before.transcript);
            let added = session.transcript.strip_prefix(known).unwrap_or(&session.transcript);
            let is_named = before.is_none() && self.is_in(session.record.transcript_path().as_str());
            let is_lost = self.target.sessions.contains(id) && !added.is_empty();
            !is_named && !is_lost && !self.target.needles_in(id).any(|needle| needle.is_in(added))
        };
        let covers_entity = |(path, entity): (&MemoryPath, &Arc<IndexedEntity>)| {
            let known = old.entities.get(path).map_or("", |before| before.ledger.text());
            let events = entity.ledger.text();
            let is_emptied = || self.emptied.iter().any(|name| name.is_in(path.stem()));
            events
                .strip_prefix(known)
                .unwrap_or(events)
                .lines()
                .all(|line| self.leaves_event(line) && !is_emptied())
        };
        let has_same_targets = Target::new(newer, asked).is_ok_and(|it| it.sessions == self.target.sessions);
        has_same_targets
            && newer.sessions.iter().all(covers_session)
            && newer.entities.iter().all(covers_entity)
    }

    /// Whether the session goes, or words of it do.
    pub fn changes(&self, session: &SessionId) -> bool {
        self.target.sessions.contains(session) || self.blanked.contains_key(session)
    }

    /// True only if this line of a ledger stays as it is, and takes no other with it.
    pub fn leaves_event(&self, line: &str) -> bool {
        let is_spared = |event: Event| {
            let stated = match &event.kind {
                EventKind::Assert { text, .. } | EventKind::Reject { text } => Some(text),
                _ => None,
            };
            let Provenance { session, quotes, .. } = &event.provenance;
            let may_be_drawn = quotes.is_empty() && session.as_ref().is_some_and(|id| self.changes(id));
            !self.facts.contains(&event.fact)
                && !self.target.facts.contains(&event.fact)
                && !may_be_drawn
                && !self.taints(&event.provenance)
                && stated.is_none_or(|text| self.leaves_fact(text))
                && self.cleaned(event.clone()) == event
        };
        serde_json::from_str(line).map_or_else(|_| !self.is_in(line), is_spared)
    }

    /// True only if no fact goes for having this text.
    pub fn leaves_fact(&self, text: &str) -> bool {
        !self.is_in(&text::unlink(text)) && !self.keys.contains(&fact_key(text))
    }

    fn takes_sessions(&self) -> bool {
        !self.target.sessions.is_empty()
    }

    /// Whether the file goes, given the `rest` of its ledger. One that a person made may hold more than facts.
    pub fn empties(&self, entity: &Entity, rest: &Ledger) -> bool {
        let is_by_hand =
            |fact: &Fact| fact.provenances().any(|it| it.source == Source::Manual && it.date.is_some());
        let is_own = entity.path == self.view.profile_path
            || (entity.ledger.facts().iter().any(is_by_hand) && !self.is_in(&entity.name()));
        rest.facts().is_empty() && !entity.ledger.facts().is_empty() && !is_own
    }

    /// Whether an alias, role or cue of this file goes. `has_lost_facts` says whether the file has.
    pub fn drops(&self, file: &MemoryPath, phrase: &str, has_lost_facts: bool) -> bool {
        if self.is_in(phrase) || self.emptied.iter().any(|name| name.is_in(phrase)) {
            return true;
        }
        let phrase = text::one_line(phrase);
        // A merge takes a file's phrases to another.
        let mut given_to = self.past.given.get(&phrase).into_iter().flatten();
        let is_given = given_to.any(|to| to == file || self.view.entity(to).is_none());
        let is_drawn_from_facts = has_lost_facts && self.paraphrases(&phrase);
        if self.takes_sessions() {
            return (is_given || is_drawn_from_facts) && !self.past.found.contains(&(file.clone(), phrase));
        }
        // A model may have put the erased words in others, so a phrase stays only if what stays bears it out.
        is_drawn_from_facts
            || (is_given && word_starts(&phrase).iter().any(|word| !self.kept_words.contains(word)))
    }

    /// The current facts that took the place of erased ones, and so may repeat them in part.
    pub fn successors(&self) -> Vec<FactId> {
        let latest = self.view.entities.values().flat_map(|entity| {
            let erased = entity.ledger.facts().iter().filter(|fact| self.facts.contains(&fact.id));
            erased.map(|fact| entity.ledger.latest(fact, None))
        });
        let standing = latest.filter(|fact| fact.is_current() && !self.facts.contains(&fact.id));
        standing.map(|fact| fact.id.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.target.needle.as_ref().is_some_and(|needle| needle.is_in(text))
    }

    /// For a file that is none of the history's, and is so not known by its kind.
    pub fn is_in_file(&self, name: &str, bytes: &[u8]) -> bool {
        let text = text::encoding::read_history(bytes);
        self.is_in(name) || self.is_in(&text) || text.lines().any(|line| self.repeats(line))
    }

    pub fn blank(&self, text: &str) -> String {
        self.target.needle.as_ref().map_or_else(|| text.to_owned(), |needle| needle.blank(text))
    }

    /// The session's transcript as it will be, if it stays.
    pub fn blank_transcript(&self, session: &Session) -> String {
        self.target.blank_in(session.id(), &session.transcript)
    }

    /// What the session keeps of the texts that are blanked in it, if any are.
    pub fn blanked_in(&self, session: &SessionId) -> Option<Vec<Blanked>> {
        let needles = self.target.needles_in(session);
        self.blanked.contains_key(session).then(|| needles.map(|needle| needle.trace(&self.traces)).collect())
    }

    /// The id, or if it holds the text another, to which a resend under the old one is led.
    pub fn rename(&self, id: &str) -> String {
        if self.is_in(id) && !is_erased_name(id) { self.traces.erased_name(id) } else { id.to_owned() }
    }

    /// A file's name, or another in its place if it holds the text.
    pub fn rename_file(&self, name: &str) -> String {
        if !self.is_in(name) {
            return name.to_owned();
        }
        format!("{}{}", text::ERASED_NAME, &digest(&format!("{} {name}", self.salt))[..8])
    }

    /// Whether the text repeats an erased fact, or a line of the erased session, behind any label and before any aside.
    pub fn echoes(&self, line: &str) -> bool {
        let is_all = |line: &str| {
            let marks = line.match_indices([':', '(', ')', '"', '\n']).map(|(at, _)| at).take(MARKS_TRIED);
            let cuts: Vec<usize> = [0].into_iter().chain(marks).chain([line.len()]).collect();
            let mut parts =
                cuts.iter().flat_map(|start| cuts.iter().filter_map(|end| line.get(*start..*end)));
            parts.any(|part| part.len() < 2 * ECHO_CHARS && self.sayings.contains(&text::fold(part)))
        };
        !self.sayings.is_empty() && (self.repeats(line) || is_all(&text::unlink(line)))
    }

    /// The same, for those that are too long to be said again by chance.
    pub fn repeats(&self, line: &str) -> bool {
        self.long_sayings.as_ref().is_some_and(|long| long.is_match(&text::fold(&text::unlink(line))))
    }

    /// Whether a model's summary or cue may have been drawn from what is erased.
    pub fn paraphrases(&self, text: &str) -> bool {
        !self.lost_words.is_empty() && word_starts(text).iter().any(|word| self.lost_words.contains(word))
    }

    /// Whether a line of recalled memory has words or a summary that go.
    pub fn was_recalled(&self, line: &str) -> bool {
        let has_story = self.stories.as_ref().is_some_and(|stories| stories.is_match(&text::fold(line)));
        has_story || self.echoes(line) || self.target.is_quoted_in(line)
    }

    /// The ledger without the facts that hold the text or rest on nothing else. What they had replaced stays ended.
    pub fn purged(&self, ledger: &Ledger) -> Ledger {
        let says_it = |fact: &&Fact| {
            let is_unrecorded = fact.provenance(None).date.is_none();
            self.target.facts.contains(&fact.id)
                || self.is_in(&text::unlink(&fact.text))
                || (is_unrecorded && self.keys.contains(&fact.key))
        };
        let saying: HashSet<&FactId> = ledger.facts().iter().filter(says_it).map(|fact| &fact.id).collect();
        let mut rest = ledger.without(&|event| {
            let goes =
                |fact: &Fact| saying.contains(&fact.id) || self.was_drawn_from_it(fact, &event.provenance);
            (event.begins() || event.repeats())
                && (ledger.get(&event.fact).is_some_and(goes) || self.taints(&event.provenance))
        });
        for event in ledger.events().filter(Event::ends) {
            if rest.get(&event.fact).is_some_and(Fact::is_current) {
                // With its successor gone and no reason, it would pass for a fact that was taken back.
                let was_replaced = matches!(event.kind, EventKind::Replace { .. });
                let reason = event.reason().or(was_replaced.then_some(Reason::Ended));
                rest.record(&event.fact, EventKind::Retract { reason }, &event.provenance);
            }
        }
        Ledger::parse(&rest.mapped(|event| Some(self.cleaned(event))))
    }

    /// A fact with no quote rested on the erased words if it has one that its transcript has lost.
    fn was_drawn_from_it(&self, fact: &Fact, provenance: &Provenance) -> bool {
        let transcript = provenance.session.as_ref().and_then(|id| self.blanked.get(id));
        let has_lost_word =
            |it: &BlankedTranscript| word_starts(&fact.text).iter().any(|word| it.lost_words.contains(word));
        provenance.quotes.is_empty() && transcript.is_some_and(has_lost_word)
    }

    fn taints(&self, provenance: &Provenance) -> bool {
        let transcript = provenance.session.as_ref().and_then(|id| self.blanked.get(id));
        let is_lost = |quote: &Quote| {
            let words = text::fold(&quote.text);
            self.is_in(&quote.text)
                || transcript.is_some_and(|it| it.old.contains(&words) && !it.new.contains(&words))
        };
        provenance.session.as_ref().is_some_and(|id| self.target.sessions.contains(id))
            || provenance.quotes.iter().any(is_lost)
    }

    /// Every field is named, so that a new one does not compile until it is known whether it holds words.
    fn cleaned(&self, mut event: Event) -> Event {
        let is_tainted = self.taints(&event.provenance);
        let Event { fact: _, kind, provenance } = &mut event;
        let Provenance {
            session,
            quotes,
            metadata,
            expires_at: _,
            op: _,
            date: _,
            time: _,
            baseline: _,
            source: _,
            confidence: _,
            heard: _,
        } = provenance;
        *metadata = metadata.reworded(&|words| self.blank(words));
        if is_tainted {
            quotes.clear();
        }
        for Quote { speaker, text: _, lines: _ } in quotes {
            // As a label, in which a role is left alone.
            *speaker = self.blank(&format!("{speaker}:")).trim_end_matches(':').to_owned();
        }
        *session = session.take().and_then(|id| SessionId::new(self.rename(id.as_str())).ok());
        match kind {
            EventKind::Assert { text, section, unplaced: _ } => {
                *text = self.blank(text);
                *section = self.blank(section);
            }
            EventKind::Reject { text } => *text = self.blank(text),
            EventKind::Review {
                review: Some(Review { reason, citations, drift: _, is_doubted: _, against: _ }),
            } => {
                let is_quoting = self.echoes(reason) || self.paraphrases(reason);
                *reason = if is_quoting { text::BLANK.to_owned() } else { self.blank(reason) };
                citations.retain(|citation| !self.is_in(&serde_json::json!(citation).to_string()));
            }
            EventKind::Review { review: None }
            | EventKind::Confirm
            | EventKind::Duplicate
            | EventKind::Merge { into: _ }
            | EventKind::Replace { by: _, reason: _ }
            | EventKind::Retract { reason: _ } => {}
        }
        event
    }

    /// Whether a snapshot's entry or a chat message is one of the things that go.
    pub fn condemns(&self, content: &str) -> bool {
        self.is_in(content) || self.echoes(content) || self.target.is_quoted_in(content)
    }

    /// The snapshot without the entries that go, each with its embedding. `None` if it is as it was.
    pub fn snapshot(&self, file: &str) -> Option<String> {
        let Ok(old) = serde_json::from_str::<Value>(file) else {
            return self.is_in(file).then(|| self.blank(file));
        };
        let mut new = old.clone();
        if let Some(entries) = new.get_mut("entries").and_then(Value::as_array_mut) {
            entries.retain(|entry| {
                let is_fact = entry["id"]
                    .as_str()
                    .is_some_and(|id| FactId::new(id).is_ok_and(|id| self.facts.contains(&id)));
                !is_fact && !self.condemns(entry["content"].as_str().unwrap_or_default())
            });
        }
        self.blank_json(&mut new, "");
        (new != old).then(|| format!("{new}\n"))
    }

    /// The schema's own keys and numbers stay, so that the snapshot can still be read.
    fn blank_json(&self, value: &mut Value, key: &str) {
        const OWN_KEYS: [&str; 9] = [
            "entries",
            "id",
            "content",
            "source",
            "confidence",
            "timestamp",
            "embedding",
            "metadata",
            "snapshot_id",
        ];
        match value {
            Value::String(text) if !OWN_KEYS.contains(&key) && self.echoes(text) => {
                *text = text::BLANK.to_owned()
            }
            Value::String(role) if key == "source" && Role::named(role).is_some() => {}
            Value::String(text) => *text = self.blank(text),
            Value::Number(number) if !OWN_KEYS.contains(&key) && self.is_in(&number.to_string()) => {
                *value = Value::Null
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.blank_json(item, key)),
            Value::Object(pairs) => {
                pairs.retain(|key, _| OWN_KEYS.contains(&key.as_str()) || !self.is_in(key));
                pairs.iter_mut().for_each(|(key, item)| self.blank_json(item, key));
            }
            _ => {}
        }
    }
}

fn finder_of_starts<'a>(texts: impl Iterator<Item = &'a String>) -> Result<AhoCorasick> {
    let starts = texts.map(|text| &text[..text.floor_char_boundary(ECHO_CHARS)]);
    AhoCorasick::new(starts).map_err(|cause| Error::Internal(cause.to_string()))
}
