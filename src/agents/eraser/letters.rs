//! A text reduced to its letters, so that case, accents, spacing and escapes play no part in a search.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text;

/// As JSON, YAML, git's file names, addresses, mail and HTML have them.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[nrt]|(?:\\[0-3][0-7]{2})+",
        r"|(?:%[0-9a-fA-F]{2})+|(?:=[0-9A-F]{2})+|&(?:amp;)*#?[0-9a-zA-Z]+;"
    ))
});

/// The two ways to read a text. Both are tried, since `C:\new` looks as if it had an escape.
#[derive(Clone, Copy, PartialEq)]
pub enum Escapes {
    Kept,
    Decoded,
}

/// The folded letters and digits of a text, with nothing between them.
#[derive(Clone, Default)]
pub struct Letters {
    pub folded: String,
    /// One for each byte of that.
    origins: Vec<Origin>,
}

#[derive(Clone, PartialEq)]
struct Origin {
    /// Where the character stands in the text.
    place: Range<usize>,
    starts_word: bool,
}

enum Stretch {
    /// It starts here.
    Plain(usize),
    Escape(Range<usize>),
}

impl Escapes {
    pub fn worth_trying(text: &str) -> &'static [Self] {
        if ESCAPE.is_match(text) { &[Self::Kept, Self::Decoded] } else { &[Self::Kept] }
    }

    /// Each stretch comes as it reads, with its place.
    fn each_stretch(self, text: &str, mut visit: impl FnMut(Stretch, &str)) {
        let mut done = 0;
        if self == Self::Decoded {
            for escape in ESCAPE.find_iter(text) {
                visit(Stretch::Plain(done), &text[done..escape.start()]);
                visit(Stretch::Escape(escape.range()), &decode(escape.as_str()));
                done = escape.end();
            }
        }
        visit(Stretch::Plain(done), &text[done..]);
    }

    fn each_character(self, text: &str, mut visit: impl FnMut(Range<usize>, char)) {
        self.each_stretch(text, |stretch, words| {
            for (at, c) in words.char_indices() {
                match &stretch {
                    Stretch::Plain(start) => visit(start + at..start + at + c.len_utf8(), c),
                    Stretch::Escape(place) => visit(place.clone(), c),
                }
            }
        });
    }
}

impl Letters {
    /// `with_signs` makes each sign a word of its own, where it would be left out.
    pub fn new(text: &str, escapes: Escapes, with_signs: bool) -> Self {
        let mut letters = Self::default();
        let mut is_apart = true;
        escapes.each_character(text, |place, c| {
            text::fold_char(c, |c| {
                let is_alone = !text::is_word_char(c) || text::is_unspaced(c);
                if counts(c, with_signs) {
                    let inner = Origin { place: place.clone(), starts_word: false };
                    letters.folded.push(c);
                    letters.origins.push(Origin { starts_word: is_apart || is_alone, ..inner.clone() });
                    letters.origins.resize(letters.folded.len(), inner);
                }
                is_apart = is_alone;
            });
        });
        letters
    }

    /// The same letters without their places, which is far cheaper.
    pub fn fold(text: &str, escapes: Escapes, with_signs: bool) -> String {
        let mut folded = Vec::with_capacity(text.len());
        escapes.each_stretch(text, |_, stretch| fold_into(&mut folded, stretch, with_signs));
        String::from_utf8(folded).unwrap_or_default()
    }

    pub fn part(&self, part: Range<usize>) -> Self {
        Self { folded: self.folded[part.clone()].to_owned(), origins: self.origins[part].to_vec() }
    }

    /// True at the end too.
    pub fn starts_word(&self, at: usize) -> bool {
        self.origins.get(at).is_none_or(|origin| origin.starts_word)
    }

    /// Where these letters stand in the text.
    pub fn place(&self, part: Range<usize>) -> Range<usize> {
        self.origins[part.start].place.start..self.origins[part.end - 1].place.end
    }

    /// What the text has between this letter and the one before it, with escapes decoded.
    pub fn gap_before(&self, at: usize, text: &str) -> String {
        let gap = text.get(self.origins[at - 1].place.end..self.origins[at].place.start);
        unescape(gap.unwrap_or_default())
    }
}

fn counts(c: char, with_signs: bool) -> bool {
    text::is_word_char(c) || (with_signs && !c.is_whitespace() && !text::BLANK.contains(c))
}

/// Whole histories pass through here, so ASCII is taken byte by byte, with no branch to mispredict.
fn fold_into(folded: &mut Vec<u8>, mut text: &str, with_signs: bool) {
    while !text.is_empty() {
        let ascii = if with_signs { 0 } else { text.bytes().take_while(u8::is_ascii).count() };
        let mut end = folded.len();
        folded.resize(end + ascii, 0);
        for byte in &text.as_bytes()[..ascii] {
            folded[end] = byte.to_ascii_lowercase();
            end += usize::from(byte.is_ascii_alphanumeric());
        }
        folded.truncate(end);
        let mut rest = text[ascii..].chars();
        if let Some(c) = rest.next() {
            text::fold_char(c, |c| {
                if counts(c, with_signs) {
                    folded.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
                }
            });
        }
        text = rest.as_str();
    }
}

fn unescape(text: &str) -> String {
    ESCAPE.replace_all(text, |escape: &regex::Captures| decode(&escape[0])).into_owned()
}

/// The text with only HTML's escapes decoded. Unlike the others, nobody types those by chance.
pub fn without_html_escapes(text: &str) -> String {
    let decoded = ESCAPE.replace_all(text, |escape: &regex::Captures| match &escape[0] {
        entity if entity.starts_with('&') => decode(entity),
        other => other.to_owned(),
    });
    decoded.into_owned()
}

fn decode(escape: &str) -> String {
    let bytes = |separator: char, radix: u32| {
        let bytes = escape.split(separator).filter_map(|digits| u8::from_str_radix(digits, radix).ok());
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
    };
    match escape.as_bytes() {
        [b'%', ..] => bytes('%', 16),
        [b'=', ..] => bytes('=', 16),
        [b'&', ..] => {
            // Text that was escaped twice has `&amp;#39;`.
            let name = escape[1..].trim_start_matches("amp;");
            mail_parser::decoders::html::html_to_text(&format!("&{name}"))
        }
        [_, b'0'..=b'3', ..] => bytes('\\', 8),
        _ => u32::from_str_radix(&escape[2..], 16).ok().and_then(char::from_u32).unwrap_or(' ').to_string(),
    }
}
