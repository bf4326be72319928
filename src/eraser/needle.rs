//! Finding a text however it was spelled: in any case, with or without accents, spaces and punctuation, or escaped.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use crate::error::{Error, Result};
use crate::text;

/// From this many letters on, a text is unlikely to be inside another word by chance.
const TELLING_LETTERS: usize = 6;
const MAX_CHARS: usize = 20_000;

/// As JSON, YAML, git's file names and addresses have them.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[nrt]|(?:\\[0-3][0-7]{2})+|(?:%[0-9a-fA-F]{2})+")
});

pub enum Needle {
    Letters {
        letters: Letters,
        whole_words: bool,
    },
    /// For a text such as `C++`, which is mostly signs.
    Literal(Regex),
}

/// The folded letters and digits of a text, with nothing between them.
#[derive(Default)]
pub struct Letters {
    folded: String,
    /// For each byte of that, where its character stands in the text and whether a word starts there.
    origins: Vec<(Range<usize>, bool)>,
}

impl Letters {
    fn new(characters: impl Iterator<Item = (Range<usize>, char)>) -> Self {
        let (mut letters, mut is_apart) = (Self::default(), true);
        for (place, c) in characters {
            text::fold_char(c, |c| {
                let is_alone = !text::is_word_char(c) || text::is_unspaced(c);
                if text::is_word_char(c) {
                    letters.folded.push(c);
                    letters.origins.push((place.clone(), is_apart || is_alone));
                    letters.origins.resize(letters.folded.len(), (place.clone(), false));
                }
                is_apart = is_alone;
            });
        }
        letters
    }

    /// A long number is written in groups of any kind, and a word may be hyphenated.
    fn bears_break(&self, between: &str) -> bool {
        match self.folded.bytes().all(|byte| byte.is_ascii_digit()) {
            true => self.folded.len() > TELLING_LETTERS,
            false => between.chars().all(|c| "-_\u{ad}\u{200b}".contains(c)),
        }
    }

    fn starts_word(&self, at: usize) -> bool {
        self.origins.get(at).is_none_or(|(_, starts)| *starts)
    }
}

impl Needle {
    /// Unless `whole_words` says, only a short text has to stand as whole words.
    pub fn new(text: &str, whole_words: Option<bool>) -> Result<Self> {
        let (text, letters) = (text.trim(), Letters::new(plain(text, 0..text.len())));
        let count = letters.folded.chars().count();
        let is_signs = |c: char| c.is_ascii_punctuation() || c.is_whitespace() || text::BLANK.contains(c);
        if text.chars().count() > MAX_CHARS {
            Err(Error::invalid("text", format!("must be at most {MAX_CHARS} characters")))
        } else if count > 1 {
            Ok(Self::Letters { letters, whole_words: whole_words.unwrap_or(count < TELLING_LETTERS) })
        } else if text.len() < 2 || text.chars().all(is_signs) {
            Err(Error::invalid("text", "is too short to be found safely"))
        } else {
            let literal = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
            literal.map(Self::Literal).map_err(|cause| Error::invalid("text", cause.to_string()))
        }
    }

    /// Also in the words that links show.
    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text).is_empty() || (text.contains("[[") && !self.find(&text::unlink(text)).is_empty())
    }

    /// The text with a blank in each place that held it. Lines keep their numbers.
    pub fn blank(&self, text: &str) -> String {
        let unlinked = text::WIKILINK.replace_all(text, |link: &Captures| {
            if self.is_in(&link[1]) { text::unlink(&link[0]).into_owned() } else { link[0].to_owned() }
        });
        let blanked = self.blank_plainly(&unlinked);
        let lines = blanked.split_inclusive('\n').map(|line| match line.contains("[[") && self.is_in(line) {
            true => self.blank_plainly(&text::unlink(line)),
            false => line.to_owned(),
        });
        lines.collect()
    }

    fn blank_plainly(&self, text: &str) -> String {
        let (mut blanked, mut done) = (String::new(), 0);
        for place in self.find(text) {
            if place.start >= done {
                blanked.push_str(&text[done..place.start]);
                blanked.push_str(text::BLANK);
            }
            done = done.max(place.end);
        }
        blanked + &text[done..]
    }

    /// In order, and none across a line's end.
    fn find<'a>(&self, text: &'a str) -> Vec<Range<usize>> {
        let (wanted, whole_words) = match self {
            Self::Literal(literal) => return literal.find_iter(text).map(|found| found.range()).collect(),
            Self::Letters { letters, whole_words } => (letters, *whole_words),
        };
        let mut places = Vec::new();
        let mut search = |characters: &dyn Fn() -> Characters<'a>| {
            let mut folded = String::with_capacity(text.len());
            characters()
                .for_each(|(_, c)| text::fold_char(c, |c| folded.extend(text::is_word_char(c).then_some(c))));
            if folded.contains(&wanted.folded) {
                places.extend(occurrences(text, &Letters::new(characters()), wanted, whole_words));
            }
        };
        search(&|| Box::new(plain(text, 0..text.len())));
        if ESCAPE.is_match(text) {
            search(&|| Box::new(unescaped(text).into_iter()));
        }
        places.sort_by_key(|place| place.start);
        places
    }
}

type Characters<'a> = Box<dyn Iterator<Item = (Range<usize>, char)> + 'a>;

fn occurrences(text: &str, letters: &Letters, wanted: &Letters, whole_words: bool) -> Vec<Range<usize>> {
    let (mut places, mut from) = (Vec::<Range<usize>>::new(), 0);
    while let Some(start) = letters.folded[from..].find(&wanted.folded).map(|at| from + at) {
        let end = start + wanted.folded.len();
        let is_whole = letters.starts_word(start) && letters.starts_word(end);
        let is_spaced_alike =
            (start + 1..end).all(|at| letters.starts_word(at) == wanted.starts_word(at - start));
        // A break where the text has none may make other words of it: "Theresa" is not in "there's a".
        let is_harmless = |at: usize| {
            let between =
                text.get(letters.origins[at - 1].0.end..letters.origins[at].0.start).unwrap_or_default();
            !letters.starts_word(at) || wanted.starts_word(at - start) || wanted.bears_break(between)
        };
        if !((is_spaced_alike && !whole_words) || (is_whole && (start + 1..end).all(is_harmless))) {
            from = letters.folded.ceil_char_boundary(start + 1);
            continue;
        }
        let first = places.len();
        for (place, _) in &letters.origins[start..end] {
            match places[first..].last_mut() {
                Some(last) if !text[last.end.min(place.start)..place.start].contains('\n') => {
                    last.end = place.end
                }
                _ => places.push(place.clone()),
            }
        }
        from = end;
    }
    places
}

fn plain(text: &str, part: Range<usize>) -> impl Iterator<Item = (Range<usize>, char)> {
    text[part.clone()].char_indices().map(move |(at, c)| (part.start + at..part.start + at + c.len_utf8(), c))
}

fn unescaped(text: &str) -> Vec<(Range<usize>, char)> {
    let (mut characters, mut done) = (Vec::new(), 0);
    for escape in ESCAPE.find_iter(text) {
        let code = u32::from_str_radix(&escape.as_str()[2..], 16).ok().and_then(char::from_u32);
        let meant = match escape.as_str().as_bytes() {
            [b'%', ..] => {
                percent_encoding::percent_decode_str(escape.as_str()).decode_utf8_lossy().into_owned()
            }
            [_, b'0'..=b'3', ..] => {
                let bytes = escape.as_str().split('\\').filter_map(|octal| u8::from_str_radix(octal, 8).ok());
                String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
            }
            _ => code.unwrap_or(' ').to_string(),
        };
        characters
            .extend(plain(text, done..escape.start()).chain(meant.chars().map(|c| (escape.range(), c))));
        done = escape.end();
    }
    characters.extend(plain(text, done..text.len()));
    characters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_blanked_and_nothing_else() {
        for (wanted, text, blanked) in [
            ("quillfern", "QuillFern's, quillferns, quill-fern", "*'s, *s, *"),
            ("Søren Holm", r#"soren_holm "S\u00f8ren\nHolm" s%C3%B8ren%20holm"#, r#"* "*" *"#),
            ("locker word", "my locker\n- word is", "my *\n- * is"),
            ("Ann", "Ann's annual planning", "*'s annual planning"),
            ("Martin", "smart in", "smart in"),
            ("Theresa", "There's a theresa", "There's a *"),
            ("Isa", "Is a baker", "Is a baker"),
            ("1234", "1,234 at 12:34 and 1234", "1,234 at 12:34 and *"),
            ("5550199", "555 0199", "*"),
            ("Søren", r"dr_s\303\270ren", "dr_*"),
            ("555 0199", "(555) 0199 or 5550199", "(* or *"),
            ("陶艺", "学陶艺了", "学*了"),
            ("C++", "c++ and C#", "* and C#"),
            ("Remy", "[[people/remy|her brother]] and [[people/jo|Jo]]", "her brother and [[people/jo|Jo]]"),
            ("met Jo at", "Met [[people/jo|Jo]] at noon", "* noon"),
        ] {
            let needle = Needle::new(wanted, None).unwrap();
            assert_eq!(needle.blank(text).replace(text::BLANK, "*"), blanked);
            assert!(!needle.is_in(&needle.blank(text)), "{wanted}");
        }
    }

    #[test]
    fn a_text_that_would_match_everywhere_is_refused() {
        for text in ["", " ", "a", "- ", "##", text::BLANK] {
            assert!(Needle::new(text, None).is_err(), "{text:?}");
        }
    }
}
