//! What a request to forget names, as it is found in the memory.

use std::collections::{HashMap, HashSet};

use super::Forget;
use super::needle::Needle;
use crate::base::error::Result;
use crate::base::ids::{FactId, SessionId};
use crate::base::text;
use crate::document::ledger::{Fact, Ledger, Provenance, Reason};
use crate::document::session::Session;
use crate::document::turn::Role;
use crate::search::word_starts;
use crate::state::View;

#[derive(Default)]
pub struct Target {
    /// A text, which goes wherever it stands.
    pub needle: Option<Needle>,
    /// The sessions that go whole.
    pub sessions: HashSet<SessionId>,
    /// A fact, under each id and in each wording that it has had.
    pub facts: HashSet<FactId>,
    /// The words behind that fact.
    pub quotes: Vec<String>,
    /// They go only where they were said, since the same words elsewhere may be about someone else.
    quoted: HashMap<SessionId, Vec<Needle>>,
}

impl Target {
    /// What is not there is no error, since the erasure may be running for the second time.
    pub fn new(view: &View, asked: &Forget) -> Result<Self> {
        let mut target = Self { needle: asked.needle()?, ..Self::default() };
        target.sessions.extend(asked.sessions(view).into_iter().map(|session| session.id().clone()));
        // A document's other versions say much the same.
        let documents: HashSet<&String> =
            asked.sessions(view).iter().filter_map(|it| it.record.document.as_ref()).collect();
        let versions = view
            .sessions
            .values()
            .filter(|it| it.record.document.as_ref().is_some_and(|it| documents.contains(it)));
        target.sessions.extend(versions.map(|session| session.id().clone()));
        if let Some((entity, fact)) = asked.fact.as_ref().and_then(|id| view.fact(id).ok()) {
            let ledger = &entity.ledger;
            let last = last_wording(ledger, fact);
            for wording in ledger.facts().iter().filter(|other| last_wording(ledger, other) == last) {
                target.add_fact(view, ledger, wording);
            }
        }
        Ok(target)
    }

    fn add_fact(&mut self, view: &View, ledger: &Ledger, fact: &Fact) {
        let other_ids = ledger.merged().filter(|(_, own)| **own == fact.id).map(|(id, _)| id.clone());
        self.facts.extend(other_ids.chain([fact.id.clone()]));
        let mut provenances: Vec<Provenance> = fact.provenances().cloned().collect();
        // The words that took it back tell it too. Those that replaced it are its successor's evidence.
        if fact.end.as_ref().is_some_and(|end| end.by.is_none()) {
            let endings = ledger.events().filter(|event| event.ends() && self.facts.contains(&event.fact));
            provenances.extend(endings.map(|event| event.provenance));
        }
        let stated = text::unlink(&fact.text).into_owned();
        for provenance in &provenances {
            let mut words: Vec<String> = provenance.quotes.iter().map(|quote| quote.text.clone()).collect();
            if let Some(session) = provenance.session.as_ref().and_then(|id| view.sessions.get(id)) {
                words.extend(answers(session, provenance, &stated));
                let needles = words.iter().chain([&stated]).filter_map(|it| needle_in(session, it));
                self.quoted.entry(session.id().clone()).or_default().extend(needles);
            }
            self.quotes.extend(words);
        }
    }

    /// All that is blanked in this session's transcript.
    pub fn needles_in(&self, session: &SessionId) -> impl Iterator<Item = &Needle> {
        self.needle.iter().chain(self.quoted.get(session).into_iter().flatten())
    }

    pub fn blank_in(&self, session: &SessionId, text: &str) -> String {
        self.needles_in(session).fold(text.to_owned(), |text, needle| needle.blank(&text))
    }

    /// For copies of a transcript's lines, which do not say where they are from.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        self.quoted.values().flatten().any(|needle| needle.is_in(text))
    }
}

fn last_wording<'a>(ledger: &'a Ledger, fact: &'a Fact) -> &'a FactId {
    let reworded = |fact: &&'a Fact| {
        let end = fact.end.as_ref().filter(|end| end.reason == Some(Reason::Reworded))?;
        ledger.get(end.by.as_ref()?)
    };
    // Counted, since a ledger that was edited by hand may run in a circle.
    &std::iter::successors(Some(fact), reworded).take(ledger.facts().len()).last().unwrap_or(fact).id
}

/// A long quote may have been cut in the middle of a word.
fn needle_in(session: &Session, words: &str) -> Option<Needle> {
    Needle::new(words, !words.ends_with('…')).ok().filter(|needle| needle.is_in(&session.transcript))
}

/// The sentences in which the assistant took up the fact, in its answer to the quoted words.
fn answers(session: &Session, provenance: &Provenance, fact: &str) -> Vec<String> {
    let topic: HashSet<String> = word_starts(fact).into_iter().collect();
    let mut answers = Vec::new();
    for [_, last] in provenance.quotes.iter().filter_map(|quote| quote.lines) {
        let later =
            session.turns.iter().skip_while(|turn| turn.lines.first().is_none_or(|line| *line <= last));
        let replies = later.take_while(|turn| turn.role != Role::User);
        for reply in replies.filter(|turn| turn.role == Role::Assistant) {
            let sentences = text::sentences(&reply.text).into_iter();
            let on_topic =
                sentences.filter(|sentence| word_starts(sentence).iter().any(|it| topic.contains(it)));
            answers.extend(on_topic.map(str::to_owned));
        }
    }
    answers
}
