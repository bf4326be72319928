//! Tells what a person says of themselves from what they quote, dictate or make up. The rules know English.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::text;

/// Words that can lead up to a statement and leave it the speaker's own.
const OPENERS: &str = "a about actually again ah all also always and anyway as ask asked aware be before btw but by can \
    case certainly change changed clear clearly correction could currently d days definitely fact favorite favorites \
    favourite favourites for forget frankly fun fyi future guess have heads hello here hey hi hmm honest honestly i im \
    important in is it just keep know lately ll lol m make me memory mention mentioned mind moment my myself new news \
    no note now nowadays obviously of oh ok okay on one personally please plus probably ps quick realised realized \
    really reckon record reference remember reminder right s said save say seriously should since so sorry still store \
    sure tbh tell thanks that the then these thing things think this to today told truly two um up update ve wait want \
    way well would wow yeah yep yes you your";

const REQUEST: &str = r"^(?:(?:hi|hey|ok|okay|please|now|next|then|just|let['’]?s|help me|(?:can|could|would|will) you|i (?:want|need|would like) you to)[,!]? )*";
const KINDS_OF_TEXT: &str = "poem|story|novel|script|scene|dialogue|letter|e-?mail|mail|message|text|essay|homework|\
    sentences?|phrase|paragraph|lines?|lyrics|song|caption|review|post|tweet|bio|diary|transcript|quote|example|\
    sample|template|prompt|grammar|spelling|character";

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r#"(?s)```.*?(?:```|$)|`[^`]*`|"[^"]*"|“[^”]*”|«[^»]*»|\B['‘]\b.*?['’]\B"#)
});
/// All that follows is material to work on, or a part that is being played.
static HANDS_OVER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i){REQUEST}(?:translate|proofread|rewrite|rephrase|paraphrase|summari[sz]e|repeat|pretend|imagine|suppose|role-?play|act as|how (?:do|would) (?:i|you) (?:say|write)|(?:fix|correct|check|edit|improve|continue|complete|finish) (?:this|these|the following|(?:the|my) (?:{KINDS_OF_TEXT})))\b"
    ))
});
/// The sentence asks for a text, and whatever else it holds describes that text.
static ORDERS_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i){REQUEST}(?:write|compose|draft|generate|say|type|print|spell|reply|respond|answer)\b"
    ))
});
static NAMES_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(r"(?i)\b(?:{KINDS_OF_TEXT}|reads|starts|begins|goes|sent|from)\b"))
});
/// In lower case only, so that a title such as What She Said does not count.
static REPORTS: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?<speaker>\S+ )?\b(?:said|says|told|tells|wrote|writes|texted|replied|answered|thinks|thought|believes|claims|claimed|insists|guessed|[Aa]ccording to)\b",
    )
});
static SUPPOSES: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        r"(?i)\b(?:if|unless|suppose|assume|imagine|pretend|translate|hypothetically|in (?:the|this|my) (?:{KINDS_OF_TEXT}|game|dream))\b.*\bmy fav"
    ))
});

/// The message without quotations, reported speech, suppositions, and text that is handed over or asked for.
pub fn own_words(message: &str) -> String {
    let unquoted = QUOTED.replace_all(message, |found: &Captures| {
        // A title in quotation marks is a value, and stays.
        let is_foreign = found[0].starts_with("```") || found[0].to_lowercase().contains("fav");
        if is_foreign { "\n".to_owned() } else { found[0].to_owned() }
    });
    let mut own = String::new();
    for sentence in text::sentences(&unquoted) {
        let words = sentence.trim();
        if HANDS_OVER.is_match(words) || lead_in(words).is_some_and(introduces_foreign_text) {
            break;
        }
        if !ORDERS_TEXT.is_match(words) && !is_reported(words) && !SUPPOSES.is_match(words) {
            own.push_str(sentence);
        }
    }
    own.trim().to_owned()
}

/// Whether these words, before a statement, do no more than open it: "oh, and by the way".
pub fn only_opens(words: &str) -> bool {
    let is_opener = |word: &str| OPENERS.split_whitespace().any(|opener| opener == word);
    !words.contains(['"', '“']) && text::fold(words).split_whitespace().all(is_opener)
}

/// What stands before the sentence's colon, unless that colon is in or after a favourite.
pub fn lead_in(sentence: &str) -> Option<&str> {
    let before = sentence.split_once(": ").map(|(before, _)| before).or(sentence.strip_suffix(':'))?;
    (!before.to_lowercase().contains("fav")).then_some(before)
}

fn introduces_foreign_text(lead_in: &str) -> bool {
    let is_speakers_name = lead_in.split_whitespace().all(|word| word.starts_with(char::is_uppercase));
    let is_foreign = is_speakers_name
        || NAMES_TEXT.is_match(lead_in)
        || ORDERS_TEXT.is_match(lead_in)
        || is_reported(lead_in);
    is_foreign && !only_opens(lead_in)
}

fn is_reported(sentence: &str) -> bool {
    REPORTS.captures_iter(sentence).any(|found| {
        let speaker = found.name("speaker").map_or("", |speaker| speaker.as_str().trim());
        !["i", "i've", "i’ve"].contains(&speaker.to_lowercase().as_str())
    })
}
