//! Finds quotes in the transcript. That shows that the words were said; `bearing` asks whether they imply the fact.

use std::collections::HashSet;
use std::ops::Range;

use super::bearing::Said;
use super::parts::shortened;
use crate::base::masking::{MASK, with_one_word_masked};
use crate::base::text;
use crate::document::ledger::{Quote, Source};
use crate::document::turn::Turn;
use crate::document::voices::Voice;
use crate::search::{content_words, word_starts};

/// Words that answer a question without saying what about.
const ANSWERS: &str = "yes yeah yep yup no nope nah ok okay sure right correct exactly absolutely definitely indeed \
    true course please thanks thank maybe si claro vale oui non ja nein sim nao certo nee да нет 是 是的 对 好 好的 \
    不 不是 はい いいえ";
const SHORT_ANSWER_WORDS: usize = 3;
const QUESTION_BYTES: usize = 300;

pub struct Transcript {
    stretches: Vec<Stretch>,
}

struct Stretch {
    voice: Voice,
    turn: Turn,
    /// Only the letters and digits, folded.
    letters: String,
    /// For each byte of `letters`, where its character starts in the turn.
    origins: Vec<u32>,
}

#[derive(Debug, PartialEq)]
pub enum Support {
    Found {
        source: Source,
        quotes: Vec<Quote>,
    },
    /// The words are our own recalled text coming back, or a harness's.
    Inserted,
    /// Says what is wrong, in words that a model or a caller can act on.
    Missing(String),
}

struct Match {
    stretch: usize,
    range: Range<usize>,
}

impl Transcript {
    pub fn new(turns: &[Turn]) -> Self {
        let stretches = turns.iter().flat_map(Turn::voices).map(|(voice, turn)| {
            let (letters, origins) = letters(&turn.text);
            Stretch { voice, turn, letters, origins }
        });
        Self { stretches: stretches.collect() }
    }

    /// All quotes must be found. `fact` decides which question a repeated short answer belongs to.
    pub fn check(&self, quotes: &[String], fact: &str) -> Support {
        let mut matches = Vec::new();
        for quote in quotes {
            let pieces = || quote.split(['\n', '…']).flat_map(|piece| piece.split("..."));
            let by_piece = || {
                let pieces = pieces().filter(|piece| piece.contains(text::is_word_char));
                pieces.map(|piece| self.find(self.unlabelled(piece), fact)).collect::<Option<Vec<_>>>()
            };
            match self
                .find(quote, fact)
                .map(|found| vec![found])
                .or_else(by_piece)
                .or_else(|| self.find_around_secret(quote, fact))
                .filter(|found| !found.is_empty())
            {
                Some(found) => matches.extend(found),
                None if says_nothing(quote) => {
                    return Support::Missing(format!("{quote:?} says too little; quote the whole turn"));
                }
                None => {
                    return Support::Missing(format!(
                        "{:?} is not in the transcript",
                        text::clip(quote, 200)
                    ));
                }
            }
        }
        self.support(matches)
    }

    /// For a fact that came with no quote: the sentence that shares most of its words, if one shares half.
    pub fn closest(&self, fact: &str) -> Option<Support> {
        let wanted = stems(fact);
        let mut best: Option<((usize, std::cmp::Reverse<Voice>), Match)> = None;
        for (index, stretch) in self.stretches.iter().enumerate() {
            let mut start = 0;
            for sentence in text::sentences(&stretch.turn.text) {
                let shared = stems(sentence).intersection(&wanted).count();
                // Any good match in a person's words beats a better one in the assistant's echo of them.
                let rank = (
                    shared + wanted.len() * usize::from(stretch.voice == Voice::Person),
                    std::cmp::Reverse(stretch.voice),
                );
                if shared > 0
                    && 2 * shared >= wanted.len()
                    && best.as_ref().is_none_or(|(top, _)| rank > *top)
                {
                    best = Some((
                        rank,
                        Match { stretch: index, range: start..start + sentence.trim_end().len() },
                    ));
                }
                start += sentence.len();
            }
        }
        best.map(|(_, found)| self.support(vec![found]))
    }

    /// What stands around the quotes that [`Self::check`] gave. The last one's speaker is the person.
    pub fn said(&self, quotes: &[Quote]) -> Said {
        let matches: Vec<Match> = quotes.iter().filter_map(|quote| self.place_of(quote)).collect();
        let speaker = |stretch: usize| self.stretches[stretch].turn.speaker();
        let Some(person) = matches.last().map(|last| speaker(last.stretch)) else { return Said::default() };
        let (own, others): (Vec<&Match>, Vec<&Match>) = matches.iter().partition(|found| {
            self.stretches[found.stretch].voice == Voice::Person && speaker(found.stretch) == person
        });
        let mut sentences: Vec<&str> = own.iter().flat_map(|found| self.sentences_of(found)).collect();
        sentences.dedup();
        let before = &self.stretches[..own.first().map_or(0, |first| first.stretch)];
        let prompt = before.iter().rfind(|it| it.voice != Voice::Inserted && it.turn.speaker() != person);
        let in_voice = |stretches: &[Stretch], voice: Voice| -> Vec<String> {
            let spoken = stretches.iter().filter(|stretch| stretch.voice == voice);
            spoken.map(|stretch| shortened(&stretch.turn).into_owned()).collect()
        };
        let mut by_machines = in_voice(before, Voice::Machine);
        by_machines.extend(others.iter().flat_map(|found| self.sentences_of(found)).map(str::to_owned));
        Said {
            sentences: sentences.join("\n"),
            prompted_by: prompt.map(|stretch| shortened(&stretch.turn).into_owned()).unwrap_or_default(),
            by_machines: by_machines.join("\n"),
            by_people: in_voice(&self.stretches, Voice::Person).join("\n"),
        }
    }

    /// The first and last line of the words that start and end so.
    pub fn lines_between(&self, [first, last]: &[String; 2]) -> Option<[usize; 2]> {
        let lines = |words: &str| self.quote(&self.find(self.unlabelled(words), "")?).lines;
        let [start, end] = lines(first)?;
        Some([start, lines(last).map_or(end, |[_, last]| last.max(end))])
    }

    fn place_of(&self, quote: &Quote) -> Option<Match> {
        let [first, _] = quote.lines?;
        let (wanted, _) = letters(&quote.text);
        let on_that_line = self.stretches.iter().enumerate().filter(|(_, it)| it.turn.lines.contains(&first));
        on_that_line
            .filter(|_| !wanted.is_empty())
            .find_map(|(stretch, it)| Some(Match { stretch, range: it.locate(&quote.text, &wanted)? }))
    }

    /// The whole sentences that the match touches.
    fn sentences_of(&self, found: &Match) -> Vec<&str> {
        let mut start = 0;
        let mut sentences = text::sentences(&self.stretches[found.stretch].turn.text);
        sentences.retain(|sentence| {
            let is_touched = start < found.range.end && found.range.start < start + sentence.len();
            start += sentence.len();
            is_touched
        });
        sentences
    }

    fn support(&self, mut matches: Vec<Match>) -> Support {
        let voice = |found: &Match| self.stretches[found.stretch].voice;
        matches.sort_by_key(|found| (std::cmp::Reverse(voice(found)), found.stretch, found.range.start));
        let source = match matches.last().map(voice) {
            Some(Voice::Person) => Source::User,
            Some(Voice::Quoted) => Source::Quoted,
            Some(Voice::Machine) => Source::Assistant,
            Some(Voice::Inserted) => return Support::Inserted,
            None => return Support::Missing("it has no quote".into()),
        };
        let mut quotes = Vec::new();
        for found in matches.iter().filter(|found| voice(found) != Voice::Inserted) {
            let asked = self
                .question_before(found)
                .filter(|asked| matches.iter().all(|m| m.stretch != asked.stretch));
            quotes.extend(asked.iter().chain([found]).map(|found| self.quote(found)));
        }
        quotes.dedup();
        Support::Found { source, quotes }
    }

    fn find(&self, quote: &str, fact: &str) -> Option<Match> {
        let (wanted, _) = letters(quote);
        let whole_turn_only = says_nothing(quote);
        let found = self.stretches.iter().enumerate().filter_map(|(index, stretch)| {
            let fits = !wanted.is_empty() && (!whole_turn_only || stretch.letters == wanted);
            Some(Match { stretch: index, range: fits.then(|| stretch.locate(quote.trim(), &wanted))?? })
        });
        found.min_by_key(|found| {
            let question = self.question_before(found).map(|asked| stems(&self.quote(&asked).text));
            let shared = question.map_or(0, |question| question.intersection(&stems(fact)).count());
            (self.stretches[found.stretch].voice, std::cmp::Reverse(shared))
        })
    }

    /// For a quote that holds a credential, which is masked only in the quote or only in the transcript.
    fn find_around_secret(&self, quote: &str, fact: &str) -> Option<Vec<Match>> {
        if quote.contains(MASK) {
            let pieces = quote.split(MASK).filter(|piece| !says_nothing(piece));
            return pieces.map(|piece| self.find(self.unlabelled(piece), fact)).collect();
        }
        let holds_mask = |found: &Match| self.stretches[found.stretch].turn.text.contains(MASK);
        let mut found = with_one_word_masked(quote).filter_map(|masked| self.find(&masked, fact));
        found.find(holds_mask).map(|found| vec![found])
    }

    /// The end of the turn before, if the match is a person's short answer to it.
    fn question_before(&self, answer: &Match) -> Option<Match> {
        let Stretch { voice, turn, .. } = &self.stretches[answer.stretch];
        let is_short = turn.text.len() <= 60
            && (text::fold(&turn.text).split(' ').count() <= SHORT_ANSWER_WORDS || says_nothing(&turn.text));
        if *voice != Voice::Person || !is_short {
            return None;
        }
        let stretch =
            self.stretches[..answer.stretch].iter().rposition(|before| before.voice != Voice::Inserted)?;
        let asker = &self.stretches[stretch].turn;
        let question = (asker.speaker() != turn.speaker()).then(|| asker.text.trim_end())?;
        let mut start = question.len();
        for sentence in text::sentences(question).iter().rev() {
            if start < question.len() && question.len() - start + sentence.len() > QUESTION_BYTES {
                break;
            }
            start -= sentence.len();
        }
        Some(Match { stretch, range: start..question.len() })
    }

    fn quote(&self, found: &Match) -> Quote {
        let turn = &self.stretches[found.stretch].turn;
        let text = text::one_line(&turn.text[found.range.clone()]);
        Quote { text, speaker: turn.speaker(), lines: Some(turn.line_span(found.range.clone())) }
    }

    /// Models often copy the speaker's label along with the words.
    fn unlabelled<'a>(&self, quote: &'a str) -> &'a str {
        let is_speaker =
            |label: &str| self.stretches.iter().any(|s| s.turn.speaker().eq_ignore_ascii_case(label.trim()));
        quote.split_once(':').filter(|(label, _)| is_speaker(label)).map_or(quote, |(_, words)| words)
    }
}

impl Stretch {
    /// Where the quote stands in the turn, as whole words.
    fn locate(&self, quote: &str, wanted: &str) -> Option<Range<usize>> {
        let source = &self.turn.text;
        if let Some(at) = text::find_phrase(source, quote) {
            return Some(at..at + quote.len());
        }
        let ranges = self.letters.match_indices(wanted).map(|(at, _)| {
            let last = self.origins[at + wanted.len() - 1] as usize;
            self.origins[at] as usize..source.ceil_char_boundary(last + 1)
        });
        ranges.into_iter().find(|range| {
            // An accent that is written apart from its letter belongs to the word.
            let accents = source[range.end..].chars().take_while(|c| ('\u{300}'..='\u{36f}').contains(c));
            let end = range.end + accents.map(char::len_utf8).sum::<usize>();
            text::is_word_boundary(source, range.start) && text::is_word_boundary(source, end)
        })
    }
}

fn letters(source: &str) -> (String, Vec<u32>) {
    let mut letters = String::new();
    let mut origins = Vec::new();
    for (at, c) in source.char_indices() {
        text::fold_char(c, |c| {
            if text::is_word_char(c) {
                letters.push(c);
                origins.resize(letters.len(), at as u32);
            }
        });
    }
    (letters, origins)
}

/// Whether the words could stand in almost any turn, as "yes" or "I do" could.
fn says_nothing(quote: &str) -> bool {
    let folded = text::fold(quote);
    let is_answer = |word: &str| ANSWERS.split(' ').any(|answer| answer == word);
    let is_filler = is_answer(&folded) || content_words(&folded).iter().all(|word| is_answer(word));
    folded.split(' ').count() <= SHORT_ANSWER_WORDS && (folded.chars().count() < 2 || is_filler)
}

/// A plural goes with its singular. Erasure must not take them so, since "AIDS" is not "aid".
fn stems(text: &str) -> HashSet<String> {
    let starts = word_starts(&text::fold(&text::unlink(text)));
    starts.iter().map(|start| start.trim_end_matches('s').to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::turn::Role;

    fn transcript() -> Transcript {
        let said = [
            (Role::User, "I moved to Málaga,   last\nweek — for the party! Yes, really."),
            (Role::Assistant, "You surely love fencing. Do you have a dog?"),
            (Role::User, "yes"),
            (Role::Assistant, "Are you vegan?"),
            (Role::User, "Yes."),
        ];
        let mut numbers = 1..;
        Transcript::new(&said.map(|(role, words)| {
            let mut turn = Turn::new(role, None);
            words.lines().zip(&mut numbers).for_each(|(line, number)| turn.push(number, line));
            turn
        }))
    }

    fn shown(support: Support) -> String {
        let Support::Found { source, quotes } = support else { return "no".into() };
        let quotes: Vec<_> =
            quotes.iter().map(|quote| format!("{} {:?}", quote.text, quote.lines.unwrap())).collect();
        format!("{source:?}: {}", quotes.join(" + "))
    }

    #[test]
    fn quotes_are_checked() {
        for (quotes, expected) in [
            (&["moved to malaga last week"][..], "User: moved to Málaga, last week [1, 2]"),
            (&["User: I moved ... the party"], "User: I moved [1, 1] + the party [2, 2]"),
            (&["love fencing"], "Assistant: love fencing [3, 3]"),
            (&["I moved", "love fencing"], "User: love fencing [3, 3] + I moved [1, 1]"),
            (&["yes"], "User: Are you vegan? [5, 5] + Yes [6, 6]"),
            (&["a dog"], "Assistant: a dog [3, 3]"),
            (&["I moved", "to Paris"], "no"),
            (&["art"], "no"),
            (&["for the"], "no"),
            (&["..."], "no"),
            (&[], "no"),
        ] {
            let quotes: Vec<String> = quotes.iter().map(|quote| quote.to_string()).collect();
            assert_eq!(shown(transcript().check(&quotes, "Is vegan")), expected, "{quotes:?}");
        }
    }

    #[test]
    fn the_closest_sentence_stands_in_for_a_quote() {
        assert_eq!(
            shown(transcript().closest("Lives in Malaga").unwrap()),
            "User: I moved to Málaga, last [1, 1]"
        );
        assert_eq!(
            shown(transcript().closest("Loves fencing").unwrap()),
            "Assistant: You surely love fencing. [3, 3]"
        );
        assert_eq!(transcript().closest("Plays the oboe"), None);
    }
}
