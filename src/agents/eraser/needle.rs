//! Finding a text however it was spelled: in any case, with or without accents, spaces and punctuation, or escaped.

use std::ops::Range;

use regex::Captures;

use super::letters::{Escapes, Letters, without_html_escapes};
use super::words;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::document::traces::{Blanked, Traces};

const MAX_CHARS: usize = 20_000;
/// A label and the time before it end within this many bytes of a line's start.
const LABEL_BYTES: usize = 100;

#[derive(Clone)]
pub struct Needle {
    letters: Letters,
    /// For a text such as `C++` or `$5`, which is mostly signs.
    with_signs: bool,
    whole_words: bool,
}

impl Needle {
    pub fn new(text: &str, whole_words: bool) -> Result<Self> {
        if text.chars().count() > MAX_CHARS {
            return Err(Error::invalid("text", format!("must be at most {MAX_CHARS} characters")));
        }
        let text = without_html_escapes(text);
        let with_signs = Letters::fold(&text, Escapes::Kept, false).chars().count() < 2;
        let letters = Letters::new(&text, Escapes::Kept, with_signs);
        if letters.folded.len() < 2 || letters.folded.chars().all(|c| c.is_ascii_punctuation()) {
            return Err(Error::invalid("text", "is too short to be found safely"));
        }
        Ok(Self { letters, with_signs, whole_words })
    }

    /// What a session keeps of it.
    pub fn trace(&self, traces: &Traces) -> Blanked {
        let letters = traces.checksum(&self.letters.folded);
        Blanked { letters, with_signs: self.with_signs, whole_words: self.whole_words }
    }

    /// Each stretch of the text that could be what left the trace, with a needle for it. Few of them are.
    pub fn candidates(text: &str, blanked: &Blanked, traces: &Traces) -> Vec<(Range<usize>, Self)> {
        let Blanked { letters: checksum, with_signs, whole_words } = *blanked;
        let mut candidates = Vec::new();
        for escapes in Escapes::worth_trying(text) {
            let letters = Letters::new(text, *escapes, with_signs);
            for (start, _) in letters.folded.char_indices() {
                let part = start..start.saturating_add(checksum.length);
                let Some(found) = letters.folded.get(part.clone()).filter(|found| !found.is_empty()) else {
                    continue;
                };
                if (!whole_words || words::is_whole(text, &letters, part.clone()))
                    && traces.checksum(found) == checksum
                {
                    let needle = Self { letters: letters.part(part.clone()), with_signs, whole_words };
                    candidates.push((letters.place(part), needle));
                }
            }
        }
        candidates
    }

    /// The longer words that it is part of, in a text that has been blanked.
    pub fn longer_words<'a>(&self, blanked: &'a str) -> Vec<&'a str> {
        if !self.whole_words {
            return Vec::new();
        }
        let places = Self { whole_words: false, ..self.clone() }.find(blanked);
        places.into_iter().map(|place| words::word_around(blanked, place)).collect()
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

    /// In order, and none across a line's end or in a speaker's label.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        for escapes in Escapes::worth_trying(text) {
            if Letters::fold(text, *escapes, self.with_signs).contains(&self.letters.folded) {
                places.extend(self.occurrences(text, &Letters::new(text, *escapes, self.with_signs)));
            }
        }
        let mut places: Vec<_> = places.into_iter().filter_map(|place| after_label(text, place)).collect();
        places.sort_by_key(|place| place.start);
        places
    }

    fn occurrences(&self, text: &str, letters: &Letters) -> Vec<Range<usize>> {
        let wanted = &self.letters.folded;
        let mut places = Vec::new();
        let mut from = 0;
        while let Some(start) = letters.folded[from..].find(wanted).map(|at| from + at) {
            let part = start..start + wanted.len();
            if self.is_at(text, letters, part.clone()) {
                from = part.end;
                places.extend(by_line(text, letters, part));
            } else {
                from = letters.folded.ceil_char_boundary(start + 1);
            }
        }
        places
    }

    /// Whether this part of the text, which has the same letters, also has the same words.
    fn is_at(&self, text: &str, letters: &Letters, part: Range<usize>) -> bool {
        let mut inner = part.start + 1..part.end;
        let has_own_break = |at: usize| self.letters.starts_word(at - part.start);
        if !self.whole_words && inner.clone().all(|at| letters.starts_word(at) == has_own_break(at)) {
            return true;
        }
        let is_harmless = |at: usize| {
            !letters.starts_word(at)
                || has_own_break(at)
                || words::bears_break(&self.letters.folded, &letters.gap_before(at, text))
        };
        words::is_whole(text, letters, part.clone()) && inner.all(is_harmless)
    }
}

/// The same letters in the same words find the same places.
impl PartialEq for Needle {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.letters, &other.letters);
        ours.folded == theirs.folded
            && self.whole_words == other.whole_words
            && (1..ours.folded.len()).all(|at| ours.starts_word(at) == theirs.starts_word(at))
    }
}

/// Where the letters stand on each line that has some of them.
fn by_line(text: &str, letters: &Letters, part: Range<usize>) -> Vec<Range<usize>> {
    let mut places: Vec<Range<usize>> = Vec::new();
    for place in part.map(|at| letters.place(at..at + 1)) {
        match places.last_mut() {
            Some(last) if !text[last.end.min(place.start)..place.start].contains('\n') => {
                last.end = place.end
            }
            _ => places.push(place),
        }
    }
    places
}

/// What is left of the place without a label such as `User: `.
fn after_label(text: &str, place: Range<usize>) -> Option<Range<usize>> {
    let near = text.floor_char_boundary(place.start.saturating_sub(LABEL_BYTES));
    let start = near + words::line_start(&text[near..], place.start - near);
    if start == near && near > 0 {
        return Some(place);
    }
    match words::role_label(&text[start..]).map(|label| start + label.start..start + label.end) {
        Some(label) if place.start < label.end && label.start < place.end => {
            (label.end < place.end).then_some(label.end..place.end)
        }
        _ => Some(place),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_blanked_and_nothing_else() {
        for (wanted, text, blanked) in [
            ("quillfern", "QuillFern's, quillferns, quill-fern", "*'s, quillferns, *"),
            ("zorbaquillix", "zorba-\nquillix zorba-\r\n> quillix zorba=\nquillix", "*-\n* *-\r\n> * *=\n*"),
            ("zorbaquillix", r"zorba&shy;quillix zorba-\nquillix zorba quillix", "* * zorba quillix"),
            ("O'Brienix", "O&#39;Brienix O&#x27;Brienix O&amp;apos;Brienix O&rsquo;Brienix", "* * * *"),
            ("O&#39;Brienix", "O'Brienix O&#39;Brienix", "* *"),
            ("Søren", "S&oslash;ren S=C3=B8ren R&amp;D", "* * R&amp;D"),
            ("Martin", "Martina martin92@x.org DrMartinCV.pdf martin_cv", "Martina *92@x.org Dr*CV.pdf *_cv"),
            ("Java", "JavaScript, Java", "JavaScript, *"),
            ("Ada", "commit 93ada7", "commit 93ada7"),
            ("$5", "$5, $500, $5.50, $5,000 or $5.", "*, $500, $5.50, $5,000 or *."),
            ("500", "1,500 or 500", "1,500 or *"),
            (
                "User",
                "User: a user\n[10:02] **User:** hi\nUser (once)",
                "User: a *\n[10:02] **User:** hi\n* (once)",
            ),
            ("User: I row", "User: I row", "User: *"),
            ("Jo", "Assistant (Jo): hi", "Assistant (*): hi"),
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
            let needle = Needle::new(wanted, true).unwrap();
            assert_eq!(needle.blank(text).replace(text::BLANK, "*"), blanked);
            assert!(!needle.is_in(&needle.blank(text)), "{wanted}");
        }
    }

    #[test]
    fn a_text_that_would_match_everywhere_is_refused() {
        for text in ["", " ", "a", "- ", "##", text::BLANK] {
            assert!(Needle::new(text, true).is_err(), "{text:?}");
        }
    }
}
