//! What kind of message a question is, by its words.

use std::sync::LazyLock;

use crate::base::text;
use crate::search::{Period, content_words};

/// Words that greet, thank, praise or take leave.
const PLEASANT: &str = "hi hello hey hiya howdy yo greetings morning afternoon evening night goodnight thanks thank thx ty \
    cheers appreciate appreciated bye goodbye later great awesome perfect cool nice excellent brilliant lovely amazing \
    wonderful helpful helps lol haha hola gracias adios buenos buenas bonjour bonsoir salut merci revoir hallo danke \
    tschuss guten ciao grazie buongiorno ola obrigado obrigada tchau bedankt dank hoi doei привет спасибо пока здравствуйте \
    你好 谢谢 再见 こんにちは ありがとう 안녕하세요 감사합니다";
static PLEASANTRIES: LazyLock<String> = LazyLock::new(|| text::fold(PLEASANT));
/// Those that may stand beside them and add no subject.
const FILLERS: &str = "a again all and are bunch day doing everyone folks for going good got have help how i is it job lot m many much \
    oh ok okay one really s see so soon sounds super talk that the there this to today too ve very was well what wow up you \
    your dias noches tardes muchas mil beaucoup au vielen schon tag morgen abend mille muito bom dia je wel большое";
/// Greetings in which no one word is a pleasantry.
const GREETINGS: [&str; 7] =
    ["how are you", "how is it going", "how s it going", "what s up", "see you", "good day", "got it"];
const GESTURES: &str = "👍👌🙏👋🙂😊😀😂❤\u{fe0f}…";
/// Words that ask about a time and name no subject.
const ABOUT_A_TIME: &str = "agenda anything appointment appointments ask asked calendar chat chatted conversation conversations \
    deadline deadlines discuss discussed discussing done due else event events everything get give go going gone got happen \
    happened happening items learn learned list look looks like mention mentioned need overdue past plan planned plans please \
    recap remember remind said say schedule scheduled show something speak spoke stuff summarise summarize summary talk talked \
    talking task tasks tell thing things todo todos told topics us went whats work worked working hablamos hice paso dije parle \
    fait dit woruber gesprochen geredet gemacht steht parlato fatto falamos fiz gepraat gedaan";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    /// A greeting or thanks, which needs the core alone.
    Pleasantry,
    /// It asks what was said at a time, or what is planned for it, on whatever subject.
    Browse,
    /// The same, of the tasks whose day has passed.
    Overdue,
    Search,
}

impl Intent {
    pub fn of(message: &str, period: Option<&Period>) -> Self {
        let folded = text::fold(message);
        let names_no_subject = || {
            let is_of_period = |word: &String| period.is_some_and(|period| period.words.contains(word));
            content_words(message)
                .iter()
                .map(|word| text::fold(word))
                .all(|word| is_among(ABOUT_A_TIME, &word) || is_of_period(&word))
        };
        if is_pleasantry(message, &folded) {
            Self::Pleasantry
        } else if asks_for_overdue(&folded) && names_no_subject() {
            Self::Overdue
        } else if period.is_some() && names_no_subject() {
            Self::Browse
        } else {
            Self::Search
        }
    }
}

pub fn asks_for_overdue(folded: &str) -> bool {
    ["overdue", "past due"].iter().any(|phrase| text::find_phrase(folded, phrase).is_some())
}

fn is_pleasantry(message: &str, folded: &str) -> bool {
    let mut words: Vec<&str> = folded.split_whitespace().collect();
    // As in "Thanks, Claude!"
    let last = message.split_whitespace().skip(1).last().unwrap_or_default();
    if last.starts_with(char::is_uppercase) && !message.contains('?') {
        words.pop_if(|word| !is_among(&PLEASANTRIES, word));
    }
    let is_greeting = GREETINGS.iter().any(|phrase| text::find_phrase(folded, phrase).is_some());
    let is_a_gesture = words.is_empty() && message.chars().all(|c| c.is_ascii() || GESTURES.contains(c));
    let greets = is_greeting || is_a_gesture || words.iter().any(|word| is_among(&PLEASANTRIES, word));
    // "How was the talk this morning?" is made of these words too.
    let is_inverted = words.first().is_some_and(|first| is_among("is are was", first));
    let asks = (is_inverted || words.iter().any(|word| is_among("what how", word))) && !is_greeting;
    greets && !asks && words.iter().all(|word| is_among(&PLEASANTRIES, word) || is_among(FILLERS, word))
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(messages: &[&str], expected: Intent) {
        for message in messages {
            let period = Period::named_in(message, "2025-06-11".parse().unwrap());
            assert_eq!(Intent::of(message, period.as_ref()), expected, "{message}");
        }
    }

    #[test]
    fn a_greeting_is_told_from_a_question_that_starts_with_one() {
        check(
            &[
                "thanks!",
                "Hi there, how are you today?",
                "Thank you so much, Claude",
                "Vielen Dank!",
                "ok great",
                "👍",
                "Привет",
                "ありがとう",
            ],
            Intent::Pleasantry,
        );
        check(
            &[
                "Hi, where do I live?",
                "Thanks. And Rolf?",
                "yes please",
                "Is there a job this morning?",
                "hey how is Rolf",
                "good coffee",
                "Is Nice nice in winter?",
            ],
            Intent::Search,
        );
    }

    #[test]
    fn a_question_about_a_time_alone_browses() {
        check(
            &["What did we talk about last week?", "what's on today", "Anything planned in March?"],
            Intent::Browse,
        );
        check(&["What is overdue?", "Any tasks past due?"], Intent::Overdue);
        check(&["What should I cook tonight?", "What did I say about Rolf yesterday?"], Intent::Search);
    }
}
