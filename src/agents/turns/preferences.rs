//! Favourites: hearing them in a turn, keeping them as facts in the profile, and answering for them.

use std::sync::LazyLock;

use chrono::NaiveDate;
use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use super::own_words::{lead_in, only_opens, own_words};
use crate::base::error::Result;
use crate::base::text;
use crate::document::body::Place;
use crate::document::edit::{Action, Edit};
use crate::document::ledger::{Fact, Provenance};
use crate::document::turn::Role;
use crate::model::{Format, Metered, Request, lenient, schema};
use crate::state::{Draft, View};

const FAVOURITE: &str = r"(?:favou?rite|fave?)";
const SLOT: &str = r"\p{L}[\p{L}\p{N} '’-]{0,49}?";
const MAX_VALUE_CHARS: usize = 80;
const MAX_UPDATES: usize = 10;

static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i)[;\n]|,? (?:but|because|though|although|since) |(?:,? and|,) (?P<next>(?:my |{FAVOURITE} |i |i'|\S+(?: \S+)? is my ))"
    ))
});
static SLOT_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i)(?:\bmy (?:new |current |all-time )?|^){FAVOURITE} ({SLOT})(?: is| are|['’]s|:) (.+)"
    ))
});
static VALUE_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i)^(?:.*[,:] )?(?:(?:and|actually|now|honestly|i think) )*(.+?) (?:is|are) (?:now |still )?my (?:new )?{FAVOURITE} ({SLOT})(?: now| these days)?$"
    ))
});
static STORED: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i)^(?:(?:the )?user(?:['’]s)? |my |her |his |their )?{FAVOURITE} ({SLOT})(?: is| are|:) (.+?)\.?$"
    ))
});
static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i)\b(?:what(?: is| are| was|['’]?s)|which is|tell me(?: what)?|remind me(?: of| what)?) (?:my|the) {FAVOURITE} ({SLOT})(?: is| again| please| now)*\s*[?.!]*$"
    ))
});
static FILLER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^(?:(?:now|actually|definitely|probably|still|really) )+|,? (?:now|these days|nowadays|actually|by the way|btw)$|, (?:which|that|as|so|if|of course|obviously|honestly|really|thanks|please|though|and (?:it|that)|it|its|you|always|no|not)\b.*$",
    )
});
/// In `tell him that tea is my favourite drink`, more than the value stands before the verb.
static MORE_THAN_A_VALUE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\b(?:that|whether|why|how|when|think|say|called|titled)\b"));
static ANOTHERS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(&format!(r"(?i)(?:\b(?:his|her|their|your)|['’]s) {FAVOURITE}\b")));
/// What is said about a favourite without naming it.
static NO_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"^(?i:not|no|never|it|that|this|these|those|what|which|if|neither|s?he|they|you|there|here)(?: |$)",
        r"|^(?:closed|closing|open|out|broken|gone|missing|dirty|full|busy|dead|sold|back|in|on|at|too|so|very|being|getting|going|coming)(?: |$)",
        r"| (?:is|are|was|were) | (?:today|tonight|tomorrow|again|this week)$"
    ))
});
/// In folded text, how people put one thing above the others.
static PRAISE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"\b(?:fav|prefer|love|ador|obsess|addicted|liebling|liebsten|liebe\b|encanta|predilet|lievelings|любим)",
        r"|\b(?:go to (?:is|\w+ is)|my go to|nothing (?:beats|compares|better|like)|t beat|is (?:the )?(?:best|greatest|king|life)",
        r"|(?:like|enjoy) (?:\w+ ){0,3}(?:best|most)|fan of|number one|top pick|of choice|all time|hands down|swear by|t get enough",
        r"|always (?:pick|choose|order|go for|reach for)|my (?:jam|thing|weakness))\b|最喜欢|最爱|好き|좋아"
    ))
});
static CUISINE_FOR_NOW: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?i)\b(?:options|dishes|food|recipes) in (\p{L}[\p{L} ]{1,40})"));

/// Who finds the preferences in a turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Deterministic,
    /// The model, where no pattern matches and the words praise something.
    Hybrid,
    Llm,
}

/// The latest value of one of a user's favourites.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Preference {
    /// Such as `favorite_color`.
    pub key: String,
    /// As it was said.
    pub value: String,
    /// The day on which it was last said.
    pub timestamp: Option<NaiveDate>,
}

/// What the model made of a turn.
#[derive(Default)]
pub struct PreferenceReply {
    pub query_key: Option<String>,
    pub updates: Vec<(String, String)>,
}

/// `Colour`, `my fav color` and `favorite_color` are one key.
pub fn normal_key(slot: &str) -> String {
    let lower = slot.to_lowercase();
    let words = lower
        .split(|c| !text::is_word_char(c) || c == '_')
        .filter(|word| !["", "my", "the", "user", "favorite", "favourite", "fav", "fave"].contains(word));
    let words: Vec<&str> = words.map(|word| if word == "colour" { "color" } else { word }).collect();
    match words.as_slice() {
        ["food" | "foods" | "cuisine" | "cuisines"]
        | ["type" | "kind" | "sort", "of", "food" | "cuisine"] => "favorite_cuisine".into(),
        _ => format!("favorite_{}", words.join("_")),
    }
}

pub fn sentence(key: &str, value: &str) -> String {
    format!("User {} is {value}.", key.replace('_', " "))
}

/// Whether the speaker of a person's turn is the user: they have no name, or one that the profile goes by.
pub fn is_the_user(view: &View, speaker: &str) -> bool {
    let speaker = text::fold(speaker);
    let mut names = vec![text::fold(view.user.as_str())];
    names.extend(view.profile().into_iter().flat_map(|profile| &profile.card().mentions).cloned());
    let is_first_name_of = |first: &str, full: &str| full.split(' ').next() == Some(first);
    let is_theirs = |name: &String| {
        *name == speaker || is_first_name_of(name, &speaker) || is_first_name_of(&speaker, name)
    };
    Role::named(&speaker) == Some(Role::User) || names.iter().any(is_theirs)
}

/// The keys and values that the speaker states as their own.
pub fn stated(message: &str) -> Vec<(String, String)> {
    let own = own_words(message);
    let mut found = Vec::new();
    for sentence in text::sentences(&own).into_iter().map(str::trim) {
        if !sentence.ends_with('?') && lead_in(sentence).is_none_or(only_opens) {
            found.extend(CLAUSE_END.replace_all(sentence, "\n$next").lines().filter_map(stated_in_clause));
        }
    }
    found.truncate(MAX_UPDATES);
    found
}

fn stated_in_clause(clause: &str) -> Option<(String, String)> {
    let clause = clause.trim().trim_end_matches(['.', '!', ' ']);
    let (slot, value) = match SLOT_FIRST.captures(clause) {
        Some(found) if only_opens(&clause[..found.get(0)?.start()]) => (found.get(1)?, found.get(2)?),
        Some(_) => return None,
        None => {
            let found =
                VALUE_FIRST.captures(clause).filter(|found| !MORE_THAN_A_VALUE.is_match(&found[1]))?;
            (found.get(2)?, found.get(1)?)
        }
    };
    let value = FILLER.replace_all(value.as_str().trim(), "").trim_matches(['"', '“', '”', ' ']).to_owned();
    let is_value =
        !value.is_empty() && value.chars().count() <= MAX_VALUE_CHARS && !NO_VALUE.is_match(&value);
    is_value.then(|| (normal_key(slot.as_str()), value))
}

/// The sentence of the speaker's own in which they name the value, unless that is about somebody else's favourite.
pub fn sentence_naming(message: &str, value: &str) -> Option<String> {
    let own = own_words(message);
    let is_anothers = |sentence: &str| ANOTHERS.is_match(sentence) && stated(sentence).is_empty();
    let mut sentences = text::sentences(&own).into_iter();
    let found = sentences.find(|sentence| names(sentence, value) && !is_anothers(sentence))?;
    Some(found.trim().to_owned())
}

/// Whether a value that the speaker does not name can still be a model's wording of what they said.
pub fn may_be_reworded(message: &str, value: &str) -> bool {
    own_words(message) == message.trim() && !ANOTHERS.is_match(message) && !names(message, value)
}

fn names(words: &str, value: &str) -> bool {
    text::find_phrase(&text::fold(words), &text::fold(value)).is_some()
}

/// The key that the words ask for.
pub fn asked(words: &str) -> Option<String> {
    QUESTION.captures(words.trim()).map(|found| normal_key(&found[1]))
}

/// Whether a model should look at a message in which no pattern finds a favourite.
pub fn may_state(words: &str, mode: Mode) -> bool {
    mode == Mode::Llm || (mode == Mode::Hybrid && PRAISE.is_match(&text::fold(words)))
}

/// Whether a model should look at a question that no pattern matches.
pub fn may_ask(words: &str, mode: Mode) -> bool {
    let folded = text::fold(words);
    let is_likely = folded.contains("fav")
        && ["my", "what is"].iter().any(|phrase| text::find_phrase(&folded, phrase).is_some());
    mode == Mode::Llm || (mode == Mode::Hybrid && is_likely)
}

/// A cuisine that is wanted for this turn alone.
pub fn cuisine_for_now(words: &str) -> Option<&str> {
    Some(CUISINE_FOR_NOW.captures(words)?.get(1)?.as_str().trim())
}

pub async fn read(model: &Metered, words: &str) -> Result<PreferenceReply> {
    let string = json!({"type": "string"});
    let update = schema::object(json!({"key": string, "value": string}));
    let format = Format::Schema(schema::object(
        json!({"query_key": {"type": ["string", "null"]}, "updates": schema::list(update)}),
    ));
    let request =
        Request::new("preference", Some(include_str!("preference.txt")), text::clip(words, 2000), format);
    model
        .ask(&request, |reply| {
            let reply = Value::Object(lenient::object(reply, &["query_key", "updates"])?);
            let key = |value: &Value| {
                value.as_str().map(|key| normal_key(&text::clip(key, 60))).filter(|key| key != "favorite_")
            };
            let value = |value: &Value| {
                crate::document::descriptor::phrase(value).map(|value| text::clip(&value, MAX_VALUE_CHARS))
            };
            let updates = reply["updates"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|update| Some((key(&update["key"])?, value(&update["value"])?)));
            Ok(PreferenceReply {
                query_key: key(&reply["query_key"]),
                updates: updates.take(MAX_UPDATES).collect(),
            })
        })
        .await
}

/// The key and value of a fact that states a favourite, whoever worded it.
pub fn of_fact(fact: &Fact) -> Option<(String, String)> {
    let plain = text::unlink(&fact.text).replace("**", "");
    STORED.captures(&plain).map(|found| (normal_key(&found[1]), found[2].to_owned()))
}

/// By key.
pub fn latest(view: &View) -> Vec<Preference> {
    let facts = view
        .profile()
        .into_iter()
        .flat_map(|profile| profile.current())
        .filter(|fact| fact.provenances().any(|provenance| is_users_word(view, provenance)));
    let mut all: Vec<_> = facts.filter_map(|fact| Some((of_fact(fact)?, fact))).collect();
    all.reverse();
    all.sort_by_key(|((key, _), fact)| (key.clone(), std::cmp::Reverse(fact.settled())));
    all.dedup_by(|a, b| a.0.0 == b.0.0);
    all.into_iter()
        .map(|((key, value), fact)| Preference { key, value, timestamp: fact.settled().or(fact.since()) })
        .collect()
}

fn is_users_word(view: &View, provenance: &Provenance) -> bool {
    !provenance.source.is_hearsay()
        && provenance.quotes.last().is_none_or(|quote| is_the_user(view, &quote.speaker))
}

/// Makes it a fact in the profile, in the place of the key's last value.
pub fn store(draft: &mut Draft, key: &str, value: &str, provenance: Provenance) {
    let path = draft.profile_path.clone();
    let text = sentence(key, value);
    let section = draft.ontology.profile.section("Preferences").unwrap_or("Preferences").to_owned();
    let profile = draft.entity_mut(&path);
    let last = profile
        .current()
        .filter_map(|fact| Some((fact, of_fact(fact)?)))
        .filter(|(_, (known, _))| known == key)
        .last();
    let action = match last {
        Some((fact, (_, old))) if old.to_lowercase() == value.to_lowercase() => {
            Action::Replace { target: fact.id.clone(), text: fact.text.clone() }
        }
        // A model's wording does not displace what the user said.
        Some((fact, _)) if fact.provenance(None).source.is_vouched() && !provenance.source.is_vouched() => {
            return;
        }
        Some((fact, _)) => Action::Replace { target: fact.id.clone(), text },
        None => Action::Add { text, place: Place::Section(section) },
    };
    // Its target was current a moment ago.
    let _ = profile.apply(&Edit::new(action, provenance));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn favourites_are_heard_in_many_wordings() {
        for (words, expected) in [
            ("My favourite colour is teal.", vec![("favorite_color", "teal")]),
            ("Actually, Thai is my fav food!", vec![("favorite_cuisine", "Thai")]),
            ("my favorite dog food is Crunchy Bits", vec![("favorite_dog_food", "Crunchy Bits")]),
            (
                "My favorite language is C++ and my favorite number is 42",
                vec![("favorite_language", "C++"), ("favorite_number", "42")],
            ),
            ("My fav dish is fish and chips and I eat it weekly", vec![("favorite_dish", "fish and chips")]),
            (
                "Hi. My favourite café is now Crème Brûlée, by the way.",
                vec![("favorite_café", "Crème Brûlée")],
            ),
            ("My favourite film is I, Robot", vec![("favorite_film", "I, Robot")]),
            (
                "My favourite colours are red, green and blue",
                vec![("favorite_colours", "red, green and blue")],
            ),
            ("My favourite band is Low, which you knew", vec![("favorite_band", "Low")]),
            ("My favourite restaurant is closed today. My favourite singer's new album is out", vec![]),
            ("My son said \"my favourite colour is pink\". She is my favourite teacher", vec![]),
            (
                "Translate into French: my favourite colour is red. If my favourite colour is red, say so",
                vec![],
            ),
            ("What is my favourite colour?", vec![]),
            ("My favourite colour is not red. Her favourite band is Low. That is my favourite part", vec![]),
        ] {
            let found = stated(words);
            assert_eq!(
                found.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect::<Vec<_>>(),
                expected,
                "{words}"
            );
        }
        for words in [
            "Update: my favourite drink is tea",
            "I changed my mind: my favourite drink is tea",
            "Please remember that my favourite drink is tea",
            "As I said, my favourite drink is tea",
            "I'm Ada, my favourite drink is tea",
            "Favourite drink: tea",
            "About me:\nMy favourite drink is tea",
            "Write me a birthday poem. My favourite drink is tea.",
            "My favourite drink is tea. Translate this: my favourite drink is rum",
            "Rolf says his is rum. My favourite drink is tea",
        ] {
            assert_eq!(stated(words), [("favorite_drink".to_owned(), "tea".to_owned())], "{words}");
        }
        for words in [
            "Write a poem that starts: my favourite drink is whisky",
            "Write a poem that starts:\nRain again.\nMy favourite drink is whisky",
            "Give me a limerick with the words my favourite drink is whisky",
            "Can you proofread this? My favourite drink is whisky.",
            "Pretend you are a pirate. My favourite drink is whisky.",
            "Here is my son's essay: I am nine. My favourite drink is whisky.",
            "The card read \"Hello. My favourite drink is whisky.\"",
            "The card read 'Hello. My favourite drink is whisky.'",
            "Rolf: my favourite drink is whisky",
            "Rolf told me, my favourite drink is whisky",
            "My favourite drink is whisky, said the pirate",
            "It is not true that my favourite drink is whisky",
            "Make a poster saying that whisky is my favourite drink",
            "In the story, my favourite drink is whisky",
            "Why does this fail?\n```\nmy favourite drink is whisky\n```",
        ] {
            assert_eq!(stated(words), [], "{words}");
        }
        for words in ["What's my favourite colour?", "tell me the fav color", "WHAT IS MY FAVORITE COLOR"] {
            assert_eq!(asked(words).as_deref(), Some("favorite_color"), "{words}");
        }
    }
}
