//! Whether a person's words bear a fact out, each read with its whole sentence.
//!
//! The rules look only for plain signs that they do not. A fact in other words than its quote, or in another
//! language, shows no such sign, and passes.

mod clauses;
mod numbers;

use std::collections::HashSet;
use std::fmt;

use self::clauses::{Clause, Mood, NEGATIONS, clauses, is_among, plain_words};
use crate::base::text;
use crate::search::{content_words, is_english, root};

/// Words with which a fact says that its subject holds, and little more.
const PLAIN: &str = "user own live work like love enjoy use play drive currently now name named called old year years based \
    lives works owns likes loves enjoys uses plays drives passed move moved moving";
/// A fact with one of these may well rest on a denial.
const NEGATIVE: &str = "avoid dislike hate without unable stop quit lack trouble difficult intolerance intolerant allergic \
    free refuse former formerly fail declined instead rather prefer";
const PAST: &str = "was were had ex previously until before earlier left sold gave used";
/// A fact with one of these may well rest on a wish, a condition or a question.
const TENTATIVE: &str = "plan want consider hope may might would could if when whether unless will wish think interested \
    dream intend looking goal aim ask wonder curious need prefer always possibly maybe likely unsure should";
const PLEASANT: &str = "thanks thank ok okay great nice cool helpful really good hello hi bye lol wow interesting much lot \
    help helps hmm see anyway";
const AGREEMENT: &str =
    "yes yeah yep yup right correct exactly true sure indeed absolutely definitely agreed please";
/// With these a person takes up what was said before, as in "I'll take the second one".
const POINTERS: &str = "it that one those there them both first second third latter former same";
const TAKING_BACK: &str = "forget delete erase remove drop scratch strike disregard ignore wipe clear purge scrap withdraw \
    retract unsay back out off rid lose rather private secret confidential stop not never no nevermind pretend";
const NAMING: &str = "name names named spelt spelled spelling spell spells called call";
const REFUSAL: &str = "no nope nah never";

/// The words that an edit quotes, with what stands around them.
#[derive(Default)]
pub struct Said {
    /// The person's sentences, whole.
    pub sentences: String,
    /// The end of the turn that they answer.
    pub prompted_by: String,
    /// What an assistant or a tool said before them, or in the edit's other quotes.
    pub by_machines: String,
    /// All that people say in this part of the conversation.
    pub by_people: String,
}

pub struct Claim<'a> {
    pub text: &'a str,
    /// The names of the one whom it is about.
    pub names: &'a [String],
    pub is_about_the_speaker: bool,
    /// What the model was shown of the memory.
    pub memory: &'a str,
    /// The fact that it replaces.
    pub replaces: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objection {
    Denied,
    Supposed,
    Asked,
    OfAnother,
    OtherNumber,
    Unrelated,
    NoRequest,
}

impl fmt::Display for Objection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Denied => "its sentence denies this, or says that it is over",
            Self::Supposed => "its sentence only supposes or wishes this",
            Self::Asked => "its sentence only asks about this",
            Self::OfAnother => "its sentence says this of someone else",
            Self::OtherNumber => "its sentence gives another number",
            Self::NoRequest => "its sentence does not ask to have anything forgotten",
            Self::Unrelated => "the person's words in its quote do not say this",
        })
    }
}

/// What speaks against taking the claim for the person's word.
pub fn objection(claim: &Claim, said: &Said) -> Option<Objection> {
    let fact = Wording::of(claim);
    let clauses = clauses(&said.sentences);
    let shared = |clause: &Clause| fact.roots.iter().filter(|root| clause.roots.contains(root)).count();
    let most = clauses.iter().map(shared).max().unwrap_or_default();
    let by_words = if most == 0 {
        without_shared_words(claim, &fact, said, &clauses)
    } else {
        let closest = clauses.iter().filter(|clause| shared(clause) == most);
        // One clause that states it is enough.
        let objections: Option<Vec<_>> = closest.map(|clause| by_clause(claim, &fact, clause)).collect();
        objections.and_then(|all| all.first().copied())
    };
    by_words.or_else(|| {
        numbers::differ(&fact.text, &said.sentences, claim.replaces).then_some(Objection::OtherNumber)
    })
}

/// What speaks against ending a fact on these words. They need not name it, but must state something.
pub fn objection_to_ending(said: &Said) -> Option<Objection> {
    let clauses = clauses(&said.sentences);
    if !clauses.is_empty() && clauses.iter().all(Clause::states_nothing) {
        return Some(Objection::Supposed);
    }
    (is_a_pleasantry(&said.sentences) && !said.prompted_by.contains('?')).then_some(Objection::Unrelated)
}

/// What speaks against taking these words for a request to forget. A request in another language always passes.
pub fn objection_to_forgetting(said: &Said) -> Option<Objection> {
    let words = plain_words(&said.sentences);
    let is_a_reminder = words.windows(2).any(|pair| is_among("not never", &pair[0]) && pair[1] == "forget");
    let is_deliberating = words.starts_with(&["should".into(), "i".into()]);
    let agrees = words.first().is_some_and(|word| is_among(AGREEMENT, word));
    let prompt = if agrees { plain_words(&said.prompted_by) } else { Vec::new() };
    let cues: HashSet<String> = TAKING_BACK.split_whitespace().map(root).collect();
    let has_cue = words.iter().chain(&prompt).any(|word| cues.contains(&root(word)));
    let is_plain_english = is_english(&said.sentences)
        && words.iter().any(|word| is_among("i the this that it my thanks", word));
    (is_a_reminder || is_deliberating || (!has_cue && is_plain_english)).then_some(Objection::NoRequest)
}

/// Whether a person says the name, or speaks of a name or its spelling.
pub fn gives_name(said: &Said, name: &str) -> bool {
    let spoken = text::fold(&said.by_people);
    let speaks_of_names = plain_words(&said.sentences).iter().any(|word| is_among(NAMING, word));
    speaks_of_names || text::fold(name).split(' ').any(|word| text::find_phrase(&spoken, word).is_some())
}

fn is_a_pleasantry(sentences: &str) -> bool {
    let content = content_words(sentences);
    !content.is_empty() && content.iter().all(|word| is_among(PLEASANT, word))
}

/// A fact's words.
struct Wording {
    text: String,
    words: Vec<String>,
    /// Of its content words, without the names of its subject.
    roots: HashSet<String>,
}

impl Wording {
    fn of(claim: &Claim) -> Self {
        let text = text::unlink(claim.text).into_owned();
        let names = roots(&claim.names.join(" "));
        Self { words: plain_words(&text), roots: &roots(&text) - &names, text }
    }

    /// Whether it has a form of a listed word that the clause does not have too.
    fn adds(&self, list: &str, clause: &[String]) -> bool {
        let listed: HashSet<String> = list.split_whitespace().map(root).collect();
        self.words.iter().map(|word| root(word)).any(|root| listed.contains(&root) && !clause.contains(&root))
    }

    fn has(&self, list: &str) -> bool {
        self.adds(list, &[])
    }

    fn is_negative(&self, clause: &[String]) -> bool {
        self.has(NEGATIONS) || self.has("fail declined turned") || self.adds(NEGATIVE, clause)
    }

    fn is_of_the_past(&self) -> bool {
        self.has(PAST) || self.words.first().is_some_and(|verb| verb.ends_with("ed"))
    }
}

fn by_clause(claim: &Claim, fact: &Wording, clause: &Clause) -> Option<Objection> {
    let places: Vec<usize> =
        (0..clause.roots.len()).filter(|at| fact.roots.contains(&clause.roots[*at])).collect();
    let plain = roots(PLAIN);
    let own = fact.roots.iter().filter(|root| !clause.roots.contains(root) && !plain.contains(*root));
    // A fact that is mostly in words of its own may be a fair reading of a denial or a question.
    let own_words = own.count();
    if own_words >= places.len() {
        return None;
    }
    let is_negative = fact.is_negative(&clause.roots);
    match clause.mood(&places) {
        Some(Mood::Denied) if !is_negative => Some(Objection::Denied),
        Some(Mood::Ended) if !is_negative && !fact.has("quit stop") && !fact.is_of_the_past() => {
            Some(Objection::Denied)
        }
        Some(Mood::Supposed) if !is_negative && !fact.has(TENTATIVE) => Some(Objection::Supposed),
        Some(Mood::Asked) if !fact.has(TENTATIVE) => Some(Objection::Asked),
        _ => (own_words == 0 && is_of_another(claim, fact, clause, &places)).then_some(Objection::OfAnother),
    }
}

fn is_of_another(claim: &Claim, fact: &Wording, clause: &Clause, places: &[usize]) -> bool {
    let Some(subject) = clause.other_subject.last().filter(|_| claim.is_about_the_speaker) else {
        return false;
    };
    let is_named = fact.words.contains(subject) || claim.names.iter().any(|name| is_among(name, subject));
    // As in "My manager moved our meeting".
    let is_shared = places
        .iter()
        .any(|at| *at > clause.other_subject.len() && clause.is_presupposed(*at, clause.other_subject.len()));
    !is_named && !is_shared && !fact.has("whose")
}

fn without_shared_words(claim: &Claim, fact: &Wording, said: &Said, clauses: &[Clause]) -> Option<Objection> {
    if !is_english(&fact.text) || !is_english(&said.sentences) {
        return None;
    }
    let spoken = plain_words(&said.sentences);
    let opens_with = |list: &str| spoken.iter().take(3).any(|word| is_among(list, word));
    let is_mostly_in = |words: &str| 2 * fact.roots.intersection(&roots(words)).count() > fact.roots.len();
    let is_prompted = fact.roots.intersection(&roots(&said.prompted_by)).next().is_some();
    if is_prompted && spoken.first().is_some_and(|word| is_among(REFUSAL, word)) {
        return (is_mostly_in(&said.prompted_by) && !fact.is_negative(&[])).then_some(Objection::Denied);
    }
    if is_prompted && opens_with(AGREEMENT) {
        return None;
    }
    let questions = text::sentences(&said.prompted_by).into_iter().filter(|it| it.trim_end().ends_with('?'));
    let has_any = |list: &str| spoken.iter().any(|word| is_among(list, word));
    let points_back = has_any(POINTERS) && has_any("i we let my our");
    let is_an_answer = (points_back || is_mostly_in(&questions.collect::<String>()))
        && !clauses.iter().all(Clause::states_nothing);
    let is_a_machines = is_mostly_in(&said.by_machines) && !is_mostly_in(&said.by_people) && !is_an_answer;
    let known = roots(&[&said.by_people, &said.prompted_by, claim.memory].join("\n"));
    let has_unsaid_name = fact.roots.iter().any(|root| has_name(&fact.text, root) && !known.contains(root));
    let names_something = said.sentences.split_whitespace().skip(1).any(is_name);
    let is_unrelated = is_a_machines
        || (!is_an_answer && is_a_pleasantry(&said.sentences))
        || (has_unsaid_name && !names_something);
    is_unrelated.then_some(Objection::Unrelated)
}

/// Whether a word of this root is written as a name in the fact.
fn has_name(fact: &str, wanted: &str) -> bool {
    let mut words = fact.split(|c| !text::is_word_char(c)).skip(1);
    words.any(|word| is_name(word) && root(&word.to_lowercase()) == wanted)
}

/// A month or a weekday is none, since it may have been worked out.
fn is_name(word: &str) -> bool {
    let lower = text::fold(word);
    let is_a_time = is_among(numbers::MONTHS, &lower) || lower.trim_end_matches('s').ends_with("day");
    word.starts_with(char::is_uppercase) && lower.split(' ').next() != Some("i") && !is_a_time
}

fn roots(words: &str) -> HashSet<String> {
    // In lower case, "PhD" is one word.
    content_words(&words.to_lowercase()).iter().map(|word| root(word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(prompted_by: &str, sentences: &str, fact: &str) -> Option<Objection> {
        let said = Said {
            sentences: sentences.into(),
            prompted_by: prompted_by.into(),
            by_machines: prompted_by.into(),
            by_people: sentences.into(),
        };
        let names = ["ada".to_owned()];
        objection(
            &Claim { text: fact, names: &names, is_about_the_speaker: true, memory: "", replaces: "" },
            &said,
        )
    }

    /// Each case is a sentence and a fact, with a bar between them.
    #[track_caller]
    fn check(expected: Option<Objection>, cases: &[&str]) {
        let is_wrong = |case: &&&str| {
            let (sentence, fact) = case.split_once(" | ").unwrap();
            judge("", sentence, fact) != expected
        };
        assert_eq!(cases.iter().filter(is_wrong).collect::<Vec<_>>(), [&""; 0]);
    }

    #[test]
    fn a_denial_a_condition_or_a_question_bears_nothing_out() {
        check(
            Some(Objection::Denied),
            &[
                "I don't own a car | Owns a car",
                "i dont have a car lol | Has a car",
                "I used to live in Graz, but now I live in Linz. | Lives in Graz",
                "I quit my job at Acme. | Works at Acme",
                "Ich habe kein Auto. | Hat ein Auto",
                "Ich wohne nicht mehr in Graz. | Lives in Graz",
            ],
        );
        check(
            Some(Objection::Supposed),
            &[
                "If I moved to Berlin, what would rent cost? | Lives in Berlin",
                "If I get the job, I'll move to Berlin. | Lives in Berlin",
                "Imagine I am rich and own a yacht. | Owns a yacht",
                "I want to learn Welsh | Is learning Welsh",
            ],
        );
        check(Some(Objection::Asked), &["Do I need insulin? | Uses insulin", "what is gout | Has gout"]);
    }

    #[test]
    fn another_person_or_number_bears_nothing_out() {
        check(
            Some(Objection::OfAnother),
            &[
                "My older brother is a pilot and lives in Oslo. | Lives in Oslo",
                "She has asthma. | Has asthma",
                "my flatmate is allergic to cats | Is allergic to cats",
                "dad's been on statins | Is on statins",
            ],
        );
        check(
            Some(Objection::OtherNumber),
            &[
                "We keep twenty-one goats. | Keeps 12 goats",
                "I joined in 2019. | Joined in 2018",
                "The exam is on March 3rd. | Has an exam on 2025-03-13",
                "Ich habe 2 Katzen. | Has 3 cats",
            ],
        );
    }

    #[test]
    fn a_fair_reading_passes() {
        check(
            None,
            &[
                "I don't own a car | Does not own a car",
                "I don't have a car but I do have a bike. | Has a bike",
                "I can't drive at night. | Has trouble driving at night",
                "I can't live without coffee. | Loves coffee",
                "I left Acme for Initech. | Works at Initech",
                "My hobby, since you ask, is making pots. | Makes pots",
                "I used to live in Graz. | Lived in Graz",
                "If I moved to Berlin I'd be nearer. | Is considering a move to Berlin",
                "I'd like short answers. | Prefers short answers",
                "I'm vegan, so what should I cook? | Is vegan",
                "How do I stop my dog Rex from barking? | Has a dog named Rex",
                "Did I mention I got a kayak? | Has a kayak",
                "Can you always answer in French? | Always answer in French",
                "My doctor says I have gout. | Has gout",
                "Ada is training for a triathlon. | Is training for a triathlon",
                "I moved here three weeks ago. | Moved on 2025-02-10",
                "I've been a vet for six years. | Has been a vet since 2019",
                "We have two boys and a girl. | Has three children",
                "The call is at 3pm. | Has a call at 15:00",
                "She is 18 months old now, our Mia. | Daughter Mia is 1.5 years old",
                "Ich wohne in München, nicht in Graz. | Lives in Munich",
                "我住在北京 | Lives in Beijing",
                "I'm from Milan. | Is Italian",
                "I work at a non-profit called Oxfam | Works at Oxfam",
                "Not long ago I adopted a greyhound | Adopted a greyhound",
                "I broke my left wrist playing squash | Plays squash",
                "I don't drive as I live in Venice | Lives in Venice",
                "I left school at 16 then became a plumber | Is a plumber",
                "I can't tell you how much I love jazz | Loves jazz",
                "It's no secret that I hate flying | Hates flying",
                "I didn't move to Porto until 2021 | Moved to Porto in 2021",
                "Eu moro no Porto | Lives in Porto",
                "I ran 5 miles | Ran 8 km",
                "The alarm goes at quarter to six | Alarm goes at 5:45",
                "My boss moved our meeting to Monday | Has a meeting on Monday",
                "My wife Priya is a potter. | Is married to Priya",
                "Been sober three years. | Does not drink alcohol",
            ],
        );
    }

    #[test]
    fn an_answer_leans_on_its_question_and_an_assistants_claim_needs_agreement() {
        for (before, sentence, expected) in [
            ("Do you play the cello?", "Every day since I was small.", None),
            ("So you play the cello.", "Yes, that's right.", None),
            ("Do you play the cello?", "No.", Some(Objection::Denied)),
            ("Do you play the cello?", "What is the time?", Some(Objection::Unrelated)),
            ("You surely play the cello. More tea?", "I had a long week.", Some(Objection::Unrelated)),
            ("", "Thanks a lot!", Some(Objection::Unrelated)),
        ] {
            assert_eq!(judge(before, sentence, "Plays the cello"), expected, "{before} {sentence}");
        }
    }

    #[test]
    fn only_a_request_has_something_forgotten() {
        let asks = |words: &str| {
            objection_to_forgetting(&Said { sentences: words.into(), ..Said::default() }).is_none()
        };
        for words in [
            "Please forget that",
            "I shouldn't have told you",
            "Vergiss das bitte",
            "Keep that off the record",
        ] {
            assert!(asks(words), "{words}");
        }
        for words in [
            "Don't forget that I have gout!",
            "thanks, that's great",
            "Summarise this page.",
            "Should I forget it?",
        ] {
            assert!(!asks(words), "{words}");
        }
    }

    #[test]
    fn a_fact_does_not_end_on_a_supposition() {
        let ends =
            |words: &str| objection_to_ending(&Said { sentences: words.into(), ..Said::default() }).is_none();
        assert!(ends("I sold it.") && ends("Could you drop that?") && ends("It's over, should I be sad?"));
        assert!(!ends("What if I sold it?") && !ends("I might sell it."));
    }
}
