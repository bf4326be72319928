//! Where a word starts and ends, as a person who asks to forget it would see it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::letters::Letters;
use crate::base::text;
use crate::document::turn::Role;

/// From this many digits on, a number is a phone's or an account's, and is written in groups of any kind.
const LONG_NUMBER: usize = 7;
const HYPHENS: &str = "-=\u{ad}\u{2010}\u{2011}";
/// Signs that may stand inside a word and leave it one: joiners, emphasis and invisible ones.
const JOINERS: &str = "-_*\u{ad}\u{2010}\u{2011}\u{200b}\u{200c}\u{200d}\u{2060}\u{feff}";
/// How far around a place its address, file name or longer word is looked for, in characters.
const REACH: usize = 100;

static ADDRESS_OR_FILE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"@|://|\w\.[a-z][a-z0-9]{1,3}\b"));
/// The first group is the label without the time before it, and the second its word.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^(?:[\[(][^\])]*[\])]\s*)?(?:\*\*)?((\p{L}[\p{L} ]*?)(?:(?:\*\*)?[:：](?:\*\*)? *| \())")
});

/// Whether this part of the text's letters is not part of a longer word or number.
pub fn is_whole(text: &str, letters: &Letters, part: Range<usize>) -> bool {
    let found = &letters.folded[part.clone()];
    let place = letters.place(part.clone());
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let first_and_last = found.chars().next().zip(found.chars().next_back());
    let Some((first, last)) = first_and_last else { return false };
    let is_short = found.len() < LONG_NUMBER;
    let is_in_number = (first.is_ascii_digit() && continues_number(before.chars().rev()))
        || (last.is_ascii_digit() && continues_number(after.chars()));
    if is_short && is_in_number {
        return false;
    }
    // "martin92" has the name in it, and a commit id with "ada" in it does not.
    let is_beside_digit = |edge: char, neighbour: Option<char>| {
        edge.is_alphabetic()
            && neighbour.is_some_and(|c| c.is_ascii_digit())
            && !found.chars().all(|c| c.is_ascii_hexdigit())
    };
    let starts = letters.starts_word(part.start)
        || is_beside_digit(first, before.chars().next_back())
        || is_capital_in_name(text, place.start);
    starts
        && (letters.starts_word(part.end)
            || is_beside_digit(last, after.chars().next())
            || is_capital_in_name(text, place.end))
}

fn continues_number(mut outwards: impl Iterator<Item = char>) -> bool {
    matches!((outwards.next(), outwards.next()), (Some('.' | ','), Some('0'..='9')))
}

/// `MartinCV.pdf` is two words, and `JavaScript` is one.
fn is_capital_in_name(text: &str, at: usize) -> bool {
    text[..at].ends_with(char::is_lowercase)
        && text[at..].starts_with(char::is_uppercase)
        && ADDRESS_OR_FILE.is_match(widened(text, at..at, |c| !c.is_whitespace()))
}

/// Whether the wanted letters are still one word with this between two of them. "Theresa" is not in "there's a".
pub fn bears_break(wanted: &str, gap: &str) -> bool {
    if wanted.bytes().all(|byte| byte.is_ascii_digit()) {
        return wanted.len() >= LONG_NUMBER;
    }
    // The next line may be indented or quoted, and a fact has a space where its source had the line's end.
    let is_hyphenated = gap
        .strip_prefix(|c| HYPHENS.contains(c))
        .is_some_and(|rest| rest.starts_with(char::is_whitespace) && rest.chars().all(is_line_start));
    is_hyphenated || gap.chars().all(|c| JOINERS.contains(c))
}

fn is_line_start(c: char) -> bool {
    c.is_whitespace() || c == '>'
}

/// The whole word or number that the place is part of.
pub fn word_around(text: &str, place: Range<usize>) -> &str {
    let is_number = text[place.clone()].ends_with(|c: char| c.is_ascii_digit());
    widened(text, place, |c| text::is_word_char(c) || (is_number && ".,".contains(c)))
        .trim_matches(['.', ','])
}

fn widened(text: &str, place: Range<usize>, belongs: impl Fn(char) -> bool) -> &str {
    let before = text[..place.start].chars().rev().take(REACH).take_while(|c| belongs(*c));
    let after = text[place.end..].chars().take(REACH).take_while(|c| belongs(*c));
    let start = place.start - before.map(char::len_utf8).sum::<usize>();
    &text[start..place.end + after.map(char::len_utf8).sum::<usize>()]
}

/// Where the text's first line has a label such as `User: `. It says who spoke, and is nobody's word.
pub fn role_label(text: &str) -> Option<Range<usize>> {
    let line = text[..text.floor_char_boundary(REACH)].lines().next()?;
    let found = LABEL.captures(line)?;
    Role::named(&found[2])?;
    let label = found.get(1)?;
    let is_closed = !label.as_str().ends_with('(') || line[label.end()..].contains("):");
    is_closed.then(|| label.range())
}

/// Where the line that holds this place starts.
pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}
