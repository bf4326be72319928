//! The profiles that need no model: a template as it was given, or an introduction sentence by sentence.

use std::collections::HashMap;

use super::plan::{FilePlan, Target};
use crate::base::text;
use crate::document::body::{Place, fact_text};
use crate::document::edit::{Action, Edit};
use crate::document::ledger::{Provenance, Quote, Source, fact_key};
use crate::document::session::Session;
use crate::document::turn::Turn;
use crate::document::voices::Voice;
use crate::state::View;

/// The first sentences of an introduction are taken for its essentials.
const CORE_FACTS: usize = 8;
/// The rest of a longer introduction is still found in its transcript.
const MAX_FACTS: usize = 200;

pub fn from_template(view: &View, session: &Session, template: &str, provenance: &Provenance) -> FilePlan {
    let lines = (1..).zip(session.transcript.lines());
    let provenances: HashMap<String, Provenance> = lines
        .map(|(number, line)| (fact_key(&fact_text(line)), said(provenance, "User".into(), line, number)))
        .collect();
    let mut whole = (template.to_owned(), provenances);
    for line in crate::document::file::EntityFile::parse(template).body.lines() {
        whole
            .1
            .entry(fact_key(line.text))
            .or_insert_with(|| Provenance { source: Source::User, ..provenance.clone() });
    }
    FilePlan { whole: Some(whole), ..profile(view) }
}

pub fn from_introduction(view: &View, session: &Session, provenance: &Provenance) -> FilePlan {
    let spoken = session.turns.iter().flat_map(Turn::voices).filter(|(voice, _)| *voice == Voice::Person);
    let lines: Vec<&str> = session.transcript.lines().collect();
    let mut edits = Vec::new();
    for (_, turn) in spoken {
        for (words, &number) in turn.text.split('\n').zip(&turn.lines) {
            // In an introduction, `Hobby: chess` is a fact and not a speaker called Hobby.
            let line = if turn.name.is_some() { lines[number - 1] } else { words };
            let line = fact_text(line.trim_start_matches(['#', ' ']));
            for sentence in
                text::sentences(&line).into_iter().filter(|sentence| sentence.contains(text::is_word_char))
            {
                let place = match view.ontology.profile.sections.first() {
                    Some(core) if edits.len() < CORE_FACTS => Place::Section(core.clone()),
                    _ => Place::Section("Background".to_owned()),
                };
                let action = Action::Add { text: sentence.trim().to_owned(), place };
                edits.push(Edit::new(
                    action,
                    said(provenance, turn.role.label().to_owned(), sentence, number),
                ));
                if edits.len() == MAX_FACTS {
                    return FilePlan { edits, ..profile(view) };
                }
            }
        }
    }
    FilePlan { edits, ..profile(view) }
}

fn profile(view: &View) -> FilePlan {
    let target = Target {
        path: view.profile_path.clone(),
        name: view.user.to_string(),
        summary: String::new(),
        is_new: true,
    };
    FilePlan { keep_empty: true, ..FilePlan::new(target) }
}

fn said(provenance: &Provenance, speaker: String, words: &str, line: usize) -> Provenance {
    let quotes = vec![Quote { text: words.trim().to_owned(), speaker, lines: Some([line, line]) }];
    Provenance { source: Source::User, confidence: Source::User.confidence(), quotes, ..provenance.clone() }
}
