//! What withdrawn facts keep out of recall and prompts: the words behind them, the answers, summaries and cues.
//!
//! Nothing is removed from git. All of this is derived from the ledgers, so undoing a withdrawal brings it back.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use chrono::NaiveDate;
use regex::Regex;

use super::indexed::IndexedEntity;
use super::indexed_session::IndexedSession;
use super::topics::{Topic, Topics, within_a_sentence};
use super::view::View;
use crate::base::ids::{MemoryPath, SessionId};
use crate::base::text;
use crate::document::body::fact_text;
use crate::document::ledger::{End, Fact, Heard, Quote, Source, fact_key};
use crate::document::session::{Record, Session};
use crate::document::timeline::Entry;
use crate::document::turn::{Role, Turn};
use crate::search::{content_words, root};

/// A request to forget, in folded text, in the languages that search knows best.
static FORGETTING: LazyLock<Regex> = LazyLock::new(|| {
    let order =
        r"(?:^|\b(?:please|you|to|and|just|also|actually) )(?:forget|delete|erase|remove|disregard)\b";
    let ban = r"\b(?:don t|not|never|stop|no longer) (?:\w+ ){0,4}(?:mention|bring|remember|remind|talk|speak|stor|sav)";
    let foreign =
        r"\b(?:vergiss|vergessen sie|losch|oubli|efface|olvid|borra|dimentic|esquec|vergeet|забуд)|忘|删";
    text::pattern(&format!("{order}|{ban}|{foreign}"))
});

#[derive(Default)]
pub struct Withdrawals {
    /// In the order of their topics.
    withdrawn: Vec<Withdrawn>,
    topics: Topics,
    /// The sessions that withdrawn facts were drawn from, with their quotes there.
    sources: HashMap<SessionId, Vec<Quote>>,
    /// Equal for two views that hide the same words of any one session.
    pub(super) fingerprint: u64,
}

struct Withdrawn {
    path: MemoryPath,
    /// The folded words of its entity's names. None for the user, whom a conversation need not name.
    names: Vec<String>,
    /// A topic holds whomever it is said of.
    is_topic: bool,
    date: Option<NaiveDate>,
    heard: Option<Heard>,
}

/// Blanks what is withdrawn in any text of the memory, past or present, line by line.
pub struct LineFilter {
    withdrawals: Arc<Withdrawals>,
    /// Lines of transcripts and timelines that are hidden whatever their words.
    hidden: HashSet<String>,
    /// Ids and quotes of withdrawn facts, as ledgers hold them.
    traces: Option<aho_corasick::AhoCorasick>,
    /// The keys of current facts, which stay.
    current: HashSet<String>,
}

impl Withdrawals {
    pub fn of(view: &View) -> Self {
        let facts = withdrawn_facts(view);
        if facts.is_empty() {
            return Self::default();
        }
        let in_use: HashSet<String> =
            view.entities.values().flat_map(|entity| roots_in_use(entity)).collect();
        let mut all = Self::default();
        let mut topics = Vec::new();
        let mut hasher = DefaultHasher::new();
        for (entity, fact, end) in facts {
            let words =
                if fact.is_topic() { within_a_sentence(&fact.text) } else { text::unlink(&fact.text).into() };
            let mut wordings = vec![Topic::of(&words, &in_use)];
            let quotes = fact.provenances().flat_map(|provenance| &provenance.quotes);
            wordings
                .extend(quotes.filter(|_| !fact.is_topic()).filter_map(|quote| Topic::of_quote(&quote.text)));
            // The request to forget it goes too, unless those words also state its successor.
            let request = Some(&*end.cause).filter(|cause| end.by.is_none() && !cause.quotes.is_empty());
            for provenance in fact.provenances().chain(request) {
                let placed: Vec<Quote> =
                    provenance.quotes.iter().filter(|it| it.lines.is_some()).cloned().collect();
                if let Some(session) = &provenance.session {
                    (session, placed.len()).hash(&mut hasher);
                    all.sources.entry(session.clone()).or_default().extend(placed);
                }
            }
            let former =
                entity.ledger.facts().iter().filter(|it| it.is_former_name()).map(|it| text::fold(&it.text));
            let mentions: Vec<String> = entity.card().mentions.iter().cloned().chain(former).collect();
            let mentions = mentions.iter().filter(|_| entity.path != view.profile_path);
            let names: Vec<String> = mentions.flat_map(|name| name.split(' ')).map(str::to_owned).collect();
            (&fact.id, &names, end.date, &end.cause.heard).hash(&mut hasher);
            for wording in wordings {
                topics.push(wording);
                all.withdrawn.push(Withdrawn {
                    path: entity.path.clone(),
                    names: names.clone(),
                    is_topic: fact.is_topic(),
                    date: end.date,
                    heard: end.cause.heard.clone(),
                });
            }
        }
        topics.hash(&mut hasher);
        Self { topics: Topics::new(topics), fingerprint: hasher.finish(), ..all }
    }

    pub fn is_empty(&self) -> bool {
        self.withdrawn.is_empty()
    }

    /// The session without the words that are withdrawn. The turns that are left keep their line numbers.
    pub fn session(&self, session: &Arc<IndexedSession>) -> Arc<IndexedSession> {
        if self.is_empty() {
            return session.clone();
        }
        session
            .redacted(self.fingerprint, || session.peek(|parsed| self.redact(&parsed.session, usize::MAX)))
            .unwrap_or_else(|| session.clone())
    }

    /// The same for the Writer, which has read so many lines. It must see a new request to forget, to carry it out.
    pub fn session_to_distil(&self, session: &Session, read: usize) -> Option<Session> {
        if self.is_empty() { None } else { self.redact(session, read) }
    }

    /// Whether a past fact of the entity would give a withdrawn one away, as its earlier wording does.
    pub fn hides_fact(&self, entity: &MemoryPath, fact: &Fact) -> bool {
        let is_same_topic = || {
            let topics = self.topics.named_in(&text::unlink(&fact.text));
            topics.iter().any(|number| self.withdrawn[*number].path == *entity)
        };
        fact.is_withdrawn() || (!self.is_empty() && !fact.is_current() && is_same_topic())
    }

    /// A summary may put anything of its session in other words, so it goes whole if any of that is hidden.
    pub fn hides_summary(&self, view: &View, entry: &Entry) -> bool {
        if self.is_empty() {
            return false;
        }
        let session = entry.session.as_ref().and_then(|id| view.sessions.get(id));
        let lost_words = session.is_some_and(|session| {
            self.sources.contains_key(session.id()) || !Arc::ptr_eq(session, &self.session(session))
        });
        let is_earlier = |withdrawn: &Withdrawn| match session {
            Some(session) => withdrawn.came_after(&session.record, 1),
            None => withdrawn.date.is_none_or(|date| entry.date <= date),
        };
        lost_words
            || entry.text.lines().flat_map(|line| self.topics.named_in(line)).any(|number| {
                let withdrawn = &self.withdrawn[number];
                is_earlier(withdrawn) && withdrawn.is_named_in(&text::fold(&entry.text))
            })
    }

    /// The entity without the model's phrases that may rest on a withdrawn fact. `None` if it has none.
    pub fn entity(&self, entity: &IndexedEntity) -> Option<IndexedEntity> {
        if self.is_empty() {
            return None;
        }
        let has_withdrawn = self.withdrawn.iter().any(|withdrawn| withdrawn.path == entity.path);
        let in_use: HashSet<String> = if has_withdrawn { roots_in_use(entity) } else { HashSet::new() };
        let descriptor = entity.file.descriptor();
        let labels = [descriptor.list("aliases"), descriptor.list("role")].concat();
        let goes = |phrase: &str| {
            let is_on_topic = self.topics.touched_by(phrase).iter().any(|number| {
                let withdrawn = &self.withdrawn[*number];
                withdrawn.path == entity.path || withdrawn.names.is_empty()
            });
            // A cue need share no word with its fact, so it stays only if the current facts account for it.
            let is_unexplained = has_withdrawn
                && !labels.iter().any(|label| label == phrase)
                && content_words(phrase).iter().any(|word| !in_use.contains(&root(word)));
            is_on_topic || is_unexplained
        };
        let mut shown = entity.clone();
        shown.edit().file.drop_phrases(&[], &goes);
        (shown.file.descriptor().0 != descriptor.0).then_some(shown)
    }

    /// `None` if nothing of the session is hidden.
    fn redact(&self, session: &Session, read: usize) -> Option<Session> {
        let quotes = self.sources.get(session.id());
        let spoken = std::cell::LazyCell::new(|| text::fold(&session.transcript));
        // Topics that a person has brought up again since they were withdrawn.
        let mut reopened: HashSet<usize> = HashSet::new();
        let mut turns = Vec::new();
        let mut answers_hidden_words = false;
        for turn in &session.turns {
            let is_person = turn.role == Role::User;
            let sentences = text::sentences(&turn.text);
            let is_request = is_person && sentences.iter().any(|it| FORGETTING.is_match(&text::fold(it)));
            let line = turn.lines.first().copied().unwrap_or_default();
            let mut hidden = quoted_sentences(turn, &sentences, quotes.map_or(&[], Vec::as_slice));
            for (sentence, is_hidden) in sentences.iter().zip(&mut hidden) {
                let topics = if is_request {
                    self.topics.touched_by(sentence)
                } else {
                    self.topics.named_in(sentence)
                };
                for number in topics {
                    let withdrawn = &self.withdrawn[number];
                    let is_of_the_user = withdrawn.names.is_empty() && !withdrawn.is_topic;
                    if is_of_the_user && self.topics.is_of_another_person(number, sentence) {
                        continue;
                    }
                    if is_person
                        && (!is_request || line > read)
                        && !withdrawn.came_after(&session.record, line)
                    {
                        reopened.insert(number);
                    }
                    *is_hidden |=
                        !reopened.contains(&number) && (quotes.is_some() || withdrawn.is_named_in(&spoken));
                }
            }
            let loses_words = hidden.contains(&true);
            if is_person {
                answers_hidden_words = loses_words;
                turns.extend(without(turn, &sentences, &hidden));
            } else if !loses_words && !answers_hidden_words {
                turns.push(turn.clone());
            }
        }
        (turns != session.turns).then(|| with_turns(session, turns))
    }
}

impl Withdrawn {
    /// Whether it was withdrawn after this line of the session was said.
    fn came_after(&self, session: &Record, line: usize) -> bool {
        match &self.heard {
            Some(heard) => heard.includes(session.arrival, line) || Some(session.day_of(line)) < self.date,
            None => self.date.is_none_or(|date| session.date <= date),
        }
    }

    /// Whether the folded text may be about its entity.
    fn is_named_in(&self, folded: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|name| text::find_phrase(folded, name).is_some())
    }
}

impl LineFilter {
    /// `None` if nothing is withdrawn or has expired.
    pub fn of(view: &View) -> Option<Self> {
        let facts = view.entities.values().flat_map(|entity| entity.ledger.facts());
        let expired: Vec<&Fact> = facts.filter(|fact| fact.is_expired).collect();
        let withdrawals =
            Some(view.withdrawals().clone()).filter(|all| !all.is_empty() || !expired.is_empty())?;
        let mut hidden = HashSet::new();
        for session in view.sessions.values() {
            let shown = withdrawals.session(session);
            if !Arc::ptr_eq(session, &shown) {
                let pairs = session.transcript.lines().zip(shown.transcript.lines());
                hidden.extend(pairs.filter(|(said, shown)| said != shown).map(|(said, _)| said.to_owned()));
            }
        }
        let entries = view.timeline.values().flat_map(|month| &month.entries);
        for entry in entries.filter(|entry| withdrawals.hides_summary(view, entry)) {
            hidden.extend(entry.text.lines().skip(1).map(str::to_owned));
        }
        let mut traces: Vec<String> =
            expired.iter().flat_map(|it| [it.id.to_string(), it.text.clone()]).collect();
        for (_, fact, _) in withdrawn_facts(view) {
            traces.push(fact.id.to_string());
            let quotes = fact.provenances().flat_map(|provenance| &provenance.quotes);
            traces.extend(quotes.map(|quote| serde_json::json!(quote.text).to_string()));
        }
        for entity in view.entities.values() {
            let Some(shown) = withdrawals.entity(entity) else { continue };
            for key in entity.file.descriptor().0.keys() {
                let kept = shown.file.descriptor().list(key);
                let phrases = entity.file.descriptor().list(key).into_iter();
                traces.extend(phrases.filter(|phrase| !kept.contains(phrase)));
            }
        }
        let current = view.entities.values().flat_map(|entity| entity.current()).map(|fact| fact.key.clone());
        let traces = aho_corasick::AhoCorasick::new(traces).ok();
        Some(Self { withdrawals, hidden, traces, current: current.collect() })
    }

    /// The text with as many lines as it had.
    pub fn apply(&self, source: &str) -> String {
        let lines = source.split_inclusive('\n').map(|line| {
            let words = line.trim_end_matches(['\r', '\n']);
            if self.hides(words) {
                format!("{}{}", text::BLANK, &line[words.len()..])
            } else {
                line.to_owned()
            }
        });
        lines.collect()
    }

    fn hides(&self, line: &str) -> bool {
        let is_suspect = self.hidden.contains(line)
            || self.traces.as_ref().is_some_and(|traces| traces.is_match(line))
            || !self.withdrawals.topics.named_in(line).is_empty();
        is_suspect && !line.trim().is_empty() && !self.current.contains(&fact_key(&fact_text(line)))
    }
}

/// Without those that have been stated again since: in the same file, or typed by hand into another.
fn withdrawn_facts(view: &View) -> Vec<(&IndexedEntity, &Fact, &End)> {
    let is_stated_again = |entity: &IndexedEntity, fact: &Fact, end: &End| {
        let is_moved_here = |other: &Fact| {
            other.is_current() && other.provenance(None).source == Source::Manual && other.since() >= end.date
        };
        entity.ledger.with_key(&fact.key).any(Fact::is_current)
            || (end.cause.source == Source::Manual
                && view.entities.values().any(|other| other.ledger.with_key(&fact.key).any(is_moved_here)))
    };
    let mut found = Vec::new();
    for entity in view.entities.values().filter(|entity| entity.ledger.has_withdrawals()) {
        for fact in entity.ledger.facts().iter().filter(|fact| fact.is_withdrawn()) {
            let end = fact.end.as_ref().filter(|end| !is_stated_again(entity, fact, end));
            found.extend(end.map(|end| (entity.as_ref(), fact, end)));
        }
    }
    found
}

/// The roots of the entity's current facts, and of its name if it has any.
fn roots_in_use(entity: &IndexedEntity) -> HashSet<String> {
    let mut texts: Vec<String> = entity.current().map(|fact| text::unlink(&fact.text).into_owned()).collect();
    if !texts.is_empty() {
        texts.push(entity.name());
    }
    texts.iter().flat_map(|words| content_words(words)).map(|word| root(&word)).collect()
}

/// For each sentence of the turn, whether one of the quotes touches it.
fn quoted_sentences(turn: &Turn, sentences: &[&str], quotes: &[Quote]) -> Vec<bool> {
    let mut touched = vec![false; sentences.len()];
    let is_here = |quote: &&Quote| {
        quote.lines.is_some_and(|[first, last]| turn.lines.iter().any(|line| (first..=last).contains(line)))
    };
    let letters = |words: &str| text::fold(words).replace(' ', "");
    for quote in quotes.iter().filter(is_here) {
        let folded: Vec<String> = sentences.iter().map(|sentence| letters(sentence)).collect();
        let (whole, wanted) = (folded.concat(), letters(&quote.text));
        // A quote that cannot be placed takes the whole turn with it.
        let span = whole.find(&wanted).map_or(0..whole.len(), |at| at..at + wanted.len());
        let mut start = 0;
        for (sentence, is_touched) in folded.iter().zip(&mut touched) {
            *is_touched |= start < span.end && span.start < start + sentence.len();
            start += sentence.len();
        }
    }
    touched
}

/// The session with these in the place of its turns. Each transcript line that lost words is blanked.
fn with_turns(session: &Session, turns: Vec<Turn>) -> Session {
    fn numbered(turns: &[Turn]) -> HashSet<(&usize, &str)> {
        turns.iter().flat_map(|turn| turn.lines.iter().zip(turn.text.split('\n'))).collect()
    }
    let changed: HashSet<usize> =
        numbered(&session.turns).difference(&numbered(&turns)).map(|(number, _)| **number).collect();
    let lines = (1..).zip(session.transcript.lines());
    let lines: Vec<&str> =
        lines.map(|(number, line)| if changed.contains(&number) { text::BLANK } else { line }).collect();
    Session { record: session.record.clone(), transcript: lines.join("\n"), turns }
}

/// The turn without its hidden sentences. `None` if no word is left.
fn without(turn: &Turn, sentences: &[&str], hidden: &[bool]) -> Option<Turn> {
    if !hidden.contains(&true) {
        return Some(turn.clone());
    }
    let rest = sentences.iter().zip(hidden).map(|(sentence, is_hidden)| {
        if *is_hidden { sentence.matches('\n').collect() } else { (*sentence).to_owned() }
    });
    let text: String = rest.collect();
    text.contains(text::is_word_char).then(|| Turn { text, ..turn.clone() })
}
