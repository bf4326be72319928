//! What a question asks for: its words, and the people and dates that it names.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::intent::{Intent, asks_for_overdue};
use super::need::Need;
use crate::base::text;
use crate::document::turn::{Message, Role};
use crate::search::{Days, Period, Query, content_words};
use crate::state::View;

/// Only the end of a very long message is read, which is where its question usually stands.
const MAX_QUESTION_BYTES: usize = 4000;
/// About as much as an embedding model reads.
const EMBEDDED_BYTES: usize = 1000;
const EARLIER_TURNS: usize = 2;
/// A question with no more words of its own than this, and no name, leans on the turns before it.
const FOLLOW_UP_WORDS: usize = 3;
/// The weight of earlier turns' words for a follow-up, and for a question that stands alone.
const EARLIER_WEIGHTS: [f32; 2] = [0.7, 0.2];

const LAST_TIME: [&str; 4] = ["last time", "last conversation", "last chat", "last session"];

pub struct Cues {
    pub query: Query,
    pub intent: Intent,
    pub need: Need,
    pub period: Option<Period>,
    /// Tasks that were due before this day are asked for.
    pub overdue_on: Option<NaiveDate>,
    /// What to look for by meaning.
    pub texts: Vec<String>,
    /// The folded names of the speakers that it names.
    pub people: BTreeSet<String>,
    /// The hashes of the turns that need no recalling.
    pub in_prompt: BTreeSet<u64>,
    /// The one of them that is being answered. An earlier answer to it is one that the person did not want.
    pub being_answered: Option<u64>,
    /// The folded text in which names are looked for.
    folded: String,
}

impl Cues {
    /// The user's own view comes first. `said` are the days that the caller limits the recall to.
    pub fn of(conversation: &[Message], views: &[&View], today: NaiveDate, said: Option<Days>) -> Self {
        let spoken: Vec<&Message> =
            conversation.iter().filter(|m| matches!(m.role, Role::User | Role::Assistant)).collect();
        let last = spoken
            .iter()
            .rposition(|message| message.role == Role::User)
            .unwrap_or(spoken.len().saturating_sub(1));
        let question = spoken.get(last).map(|message| own_words(message)).unwrap_or_default();
        let period = Period::named_in(&question, today).or_else(|| implied_period(&question, views[0], said));
        let folded = text::fold(&question);
        let mut cues = Self {
            query: Query::of(&question),
            intent: Intent::of(&question, period.as_ref()),
            need: Need::Record,
            period,
            overdue_on: asks_for_overdue(&folded).then_some(today),
            texts: Vec::new(),
            people: BTreeSet::new(),
            in_prompt: BTreeSet::new(),
            being_answered: None,
            folded,
        };
        if cues.intent != Intent::Search {
            // A year is a word too, as in "Worked there 2019-2021".
            let named = cues.period.as_ref().map_or(&[][..], |period| &period.words);
            let are_years = named.iter().all(|word| word.len() == 4 && word.parse::<u16>().is_ok());
            let is_searched = are_years && cues.intent == Intent::Browse;
            cues.query = if is_searched { Query::of(&named.join(" ")) } else { Query::default() };
            if cues.intent == Intent::Pleasantry {
                cues.period = None;
                cues.folded.clear();
            }
            return cues;
        }
        cues.texts.push(end_of(&question, EMBEDDED_BYTES).to_owned());
        let everyone: BTreeSet<&String> =
            views.iter().flat_map(|view| view.recallable_sessions()).flat_map(|it| &it.people).collect();
        let entities = || views.iter().flat_map(|view| view.others());
        let is_short = content_words(&question).len() <= FOLLOW_UP_WORDS;
        for message in spoken[..last].iter().rev().take(EARLIER_TURNS) {
            let has_name = everyone.iter().any(|name| cues.names_person(name))
                || entities().any(|entity| cues.names_any(&entity.card().mentions));
            let is_follow_up = is_short && !has_name;
            let earlier = own_words(message);
            let words = content_words(&earlier);
            // A long turn must not outweigh the question by its number of words.
            let weight =
                EARLIER_WEIGHTS[usize::from(!is_follow_up)] / (words.len() as f32 / 4.0).max(1.0).sqrt();
            cues.query.add(words, weight);
            if is_follow_up {
                cues.folded = format!("{} {}", cues.folded, text::fold(&earlier));
                let so_far = cues.texts.get(1).unwrap_or(&cues.texts[0]);
                let in_context = format!("{} {so_far}", end_of(&earlier, EMBEDDED_BYTES / 4));
                cues.texts.truncate(1);
                cues.texts.push(in_context);
            }
        }
        cues.people = everyone.into_iter().filter(|name| cues.names_person(name)).cloned().collect();
        let names_entity = entities().any(|entity| cues.names_any(&entity.card().mentions));
        let is_follow_up = cues.texts.len() > 1;
        cues.need = match Need::of(&question, names_entity || !cues.people.is_empty()) {
            Need::General if is_follow_up => Need::Personal,
            need => need,
        };
        cues.texts = cues.texts.iter().map(|text| cues.in_first_person(text)).collect();
        cues
    }

    /// People call themselves "I", and their name stands mostly in the other's greetings.
    fn in_first_person(&self, question: &str) -> String {
        let mut words: Vec<&str> = question
            .split(' ')
            .map(|word| match text::fold(word).split_whitespace().collect::<Vec<_>>()[..] {
                [name] if self.is_speakers_name(name) => "I",
                [name, "s"] if self.is_speakers_name(name) => "my",
                _ => word,
            })
            .collect();
        // A full name has become two words.
        words.dedup_by(|second, first| {
            let is_one_name = *first == "I" && matches!(*second, "I" | "my");
            *first = if is_one_name { *second } else { *first };
            is_one_name
        });
        words.join(" ")
    }

    /// Whether the folded word is part of the name of a speaker whom the question names.
    pub fn is_speakers_name(&self, word: &str) -> bool {
        self.people.iter().any(|name| name.split(' ').any(|part| part == word))
    }

    /// How well something that was said on that day fits the time that the question names: about 1, or 0.
    pub fn fit(&self, said: NaiveDate) -> f32 {
        match &self.period {
            // With no subject to tell them apart, "in March" is one March and not every one.
            Some(period) if self.intent == Intent::Browse => {
                f32::from(period.looks_back && period.days.holds(said))
            }
            Some(period) => period.fit(said),
            None => 0.0,
        }
    }

    /// Whether the question holds one of these folded names.
    pub fn names_any(&self, names: &[String]) -> bool {
        names.iter().any(|name| text::find_phrase(&self.folded, name).is_some())
    }

    /// A first name is enough.
    fn names_person(&self, name: &str) -> bool {
        let first = name.split(' ').next().filter(|first| first.chars().count() > 2);
        text::find_phrase(&self.folded, first.unwrap_or(name)).is_some()
    }
}

pub fn own_words(message: &Message) -> String {
    end_of(&message.own_words(), MAX_QUESTION_BYTES).to_owned()
}

fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// What a question with no subject and no date is about: the last session's day, or the days that the caller gave.
fn implied_period(question: &str, view: &View, said: Option<Days>) -> Option<Period> {
    let folded = text::fold(question);
    let last_time = LAST_TIME.iter().find(|phrase| text::find_phrase(&folded, phrase).is_some());
    let period = match last_time {
        Some(phrase) => Period::over(Days::one(view.recallable_sessions().last()?.record.last_day()), phrase),
        None => Period::over(said?, ""),
    };
    (Intent::of(question, Some(&period)) == Intent::Browse).then_some(period)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last of the user's messages is taken to be about Rolf.
    #[track_caller]
    fn check(messages: [&str; 2], expected: bool) {
        let view = View::of_files([
            ("memories/people/rolf.md", "# Rolf\n"),
            ("memories/people/ines.md", "# Ines\n"),
        ]);
        let cues = Cues::of(
            &messages.map(|words| Message::new(Role::User, words)),
            &[&view],
            NaiveDate::default(),
            None,
        );
        assert_eq!(cues.names_any(&["rolf".to_owned()]), expected);
    }

    #[test]
    fn only_a_follow_up_takes_the_names_before_it() {
        check(["Where does Rolf live?", "And his job?"], true);
        check(["Where does Rolf live?", "And Ines?"], false);
        check(["Where does Rolf live?", "Which train gets me to the coast before noon?"], false);
    }
}
