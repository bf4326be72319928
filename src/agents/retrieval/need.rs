//! What a question needs of a memory, by its form. That decides how words and meaning are weighed, and how much is cut off.

use crate::base::text;
use crate::search::{content_words, looks_back};

const FIRST_PERSON: [&str; 8] = ["i", "me", "my", "mine", "myself", "we", "us", "our"];
/// In "Tell me how tides work", the speaker is no subject.
const ASKS_TO_BE_TOLD: [&str; 4] = ["tell", "show", "teach", "explain"];
const ASKS_FOR_ADVICE: &str = "should could recommend recommendation recommendations suggest suggestion suggestions advice advise \
    tips idea ideas help best good";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// Something that was said or named. It is likely to be stored in the question's own words.
    Record,
    /// Whatever bears on a choice, which seldom shares a word with it.
    Advice,
    /// Something about the user that the question does not name.
    Personal,
    /// Nothing, unless the memory has something close.
    General,
}

impl Need {
    /// `names_someone` is whether it names a speaker or an entity of the memory.
    pub fn of(question: &str, names_someone: bool) -> Self {
        let folded = text::fold(question);
        let words: Vec<&str> = folded.split_whitespace().collect();
        let is_subject = |at: usize| {
            FIRST_PERSON.contains(&words[at])
                && !words[..at].last().is_some_and(|verb| ASKS_TO_BE_TOLD.contains(verb))
        };
        // "Any pets?" leaves the speaker out.
        let is_personal = (0..words.len()).any(is_subject) || words.first() == Some(&"any");
        let is_of_the_past = looks_back(&words) && (is_personal || words.contains(&"you"));
        let is_sentence = question.trim_end().ends_with(['.', '!']) && words.len() > 2;
        let is_keywords = !is_sentence && content_words(question).len() >= words.len();
        let unquoted = text::fold(&question.split(['"', '“', '”']).step_by(2).collect::<String>());
        let asks_for_advice =
            unquoted.split_whitespace().any(|word| ASKS_FOR_ADVICE.split_whitespace().any(|cue| cue == word));
        if is_of_the_past {
            Self::Record
        } else if asks_for_advice && !names_someone {
            Self::Advice
        } else if names_someone || is_keywords || (is_personal && has_name(question)) {
            Self::Record
        } else if is_personal {
            Self::Personal
        } else {
            Self::General
        }
    }
}

/// A capital letter that starts no sentence and is not "I", or a digit.
fn has_name(question: &str) -> bool {
    let is_name = |word: &str| {
        word.contains(|c: char| c.is_uppercase() || c.is_ascii_digit())
            && text::fold(word).split(' ').next() != Some("i")
    };
    text::sentences(question).into_iter().any(|sentence| sentence.split_whitespace().skip(1).any(is_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(questions: &[&str], expected: Need) {
        for question in questions {
            assert_eq!(Need::of(question, false), expected, "{question}");
        }
    }

    #[test]
    fn a_question_is_read_by_its_form() {
        check(
            &[
                "Which wine did you recommend?",
                "Where did I park?",
                "kayak colour",
                "Where do we call getUser?",
            ],
            Need::Record,
        );
        check(&["What should I cook tonight?", "Any tips for Rome?"], Need::Advice);
        check(&["What car do I have?", "I'm hungry. Order for me, I'm busy"], Need::Personal);
        check(&["Tell me how tides work", "When did the Berlin Wall fall?"], Need::General);
        check(&["Define osmotic pressure.", "What is \"best wishes\" in Welsh?"], Need::General);
    }
}
