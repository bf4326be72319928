//! Small operations on text in any script.

pub mod encoding;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::char::{decompose_compatible, is_combining_mark};
use unicode_segmentation::UnicodeSegmentation;

/// Stands where text was erased. It is no word, and no Markdown, YAML or JSON.
pub const BLANK: &str = "█████";
/// Starts a file name or an id that was erased.
pub const ERASED_NAME: &str = "erased_";

/// The target, and the words shown if they differ.
pub static WIKILINK: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[\[([^\[\]|]+)(?:\|([^\[\]]*))?\]\]"));

/// Compiles a pattern that is written in this program.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns in the source are valid")
}

/// JSON with each half of an emoji, which a program that cut a string short leaves, as a replacement character.
pub fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})",
        )
    });
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return json.into();
    }
    ESCAPE.replace_all(json, |escape: &Captures| escape.get(1).map_or(&escape[0], |_| "\\ufffd").to_owned())
}

/// Reads `true`, `1`, `yes` or `on`, and their opposites, in any case.
pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c) && !('\u{fe00}'..='\u{fe0f}').contains(&c))
}

/// Whether the character's script does not set words apart by spaces, or glues particles onto them.
pub fn is_unspaced(c: char) -> bool {
    matches!(c as u32,
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1100..=0x11FF | 0x1780..=0x17FF | 0x3040..=0x30FF
        | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0x20000..=0x323AF)
}

/// Emits the character in lower case and without accents.
pub fn fold_char(c: char, mut emit: impl FnMut(char)) {
    if c.is_ascii() {
        return emit(c.to_ascii_lowercase());
    }
    decompose_compatible(c, |part| {
        for lower in part.to_lowercase() {
            match lower {
                '\u{300}'..='\u{36f}' => {}
                'ß' => "ss".chars().for_each(&mut emit),
                'æ' => "ae".chars().for_each(&mut emit),
                'œ' => "oe".chars().for_each(&mut emit),
                'ø' => emit('o'),
                'ł' => emit('l'),
                'đ' => emit('d'),
                'ı' => emit('i'),
                'ς' => emit('σ'),
                other => emit(other),
            }
        }
    });
}

/// The words of the text in lower case, without accents or punctuation, one space apart.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        fold_char(c, |c| {
            if is_word_char(c) {
                folded.push(c);
            } else if !folded.is_empty() && !folded.ends_with(' ') {
                folded.push(' ');
            }
        });
    }
    folded.truncate(folded.trim_end().len());
    folded
}

/// Whether `at` lies between two words of the text.
pub fn is_word_boundary(text: &str, at: usize) -> bool {
    let inside = |c: Option<char>| c.is_some_and(|c| is_word_char(c) && !is_unspaced(c));
    !(inside(text[..at].chars().next_back()) && inside(text[at..].chars().next()))
}

/// Where the text first holds the phrase as whole words.
pub fn find_phrase(text: &str, phrase: &str) -> Option<usize> {
    let whole = |&at: &usize| is_word_boundary(text, at) && is_word_boundary(text, at + phrase.len());
    if phrase.is_empty() || !text.contains(phrase) {
        return None;
    }
    text.match_indices(phrase).map(|(at, _)| at).find(whole)
}

/// The text on one line, with single spaces and no control characters.
pub fn one_line(text: &str) -> String {
    let trimmed = text.trim_ascii();
    if trimmed.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) && !trimmed.contains("  ") {
        return trimmed.to_owned();
    }
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, ending in an ellipsis if some were cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The text with each wikilink replaced by the words that it shows.
pub fn unlink(text: &str) -> Cow<'_, str> {
    WIKILINK.replace_all(text, |link: &Captures| match link.get(2) {
        Some(shown) => shown.as_str().to_owned(),
        None => link_stem(&link[1]).replace('_', " "),
    })
}

/// The file stems that the text's wikilinks point at.
pub fn links(text: &str) -> impl Iterator<Item = &str> {
    WIKILINK.captures_iter(text).filter_map(|link| Some(link_stem(link.get(1)?.as_str())))
}

pub fn link_stem(target: &str) -> &str {
    let path = target.split('#').next().unwrap_or_default().trim();
    path.rsplit('/').next().unwrap_or_default().trim_end_matches(".md")
}

/// Splits into sentences that, joined, give the text again.
pub fn sentences(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    let mut start = 0;
    for (at, piece) in text.split_sentence_bound_indices() {
        let last_word = piece.trim_end().rsplit(' ').next().unwrap_or_default();
        let is_title = ["Dr.", "Mr.", "Mrs.", "Ms.", "Prof.", "St.", "Sr.", "Sra."].contains(&last_word);
        let is_initial = matches!(last_word.as_bytes(), [b'A'..=b'Z', b'.']);
        let end = at + piece.len();
        if end == text.len() || !(is_title || is_initial) {
            found.push(&text[start..end]);
            start = end;
        }
    }
    found
}

/// Splits into pieces of at most `limit` bytes, between sentences where it can. Joined, they give the text.
pub fn chunks(text: &str, limit: usize) -> Vec<&str> {
    let mut found = Vec::new();
    let mut rest = text;
    while rest.len() > limit {
        let window = &rest[..rest.floor_char_boundary(limit.max(4))];
        let last_sentence = sentences(window).last().map_or(0, |last| window.len() - last.len());
        let last_word = window.rfind(' ').map_or(0, |at| at + 1);
        let cut = [last_sentence, last_word].into_iter().find(|&at| at > limit / 2).unwrap_or(window.len());
        found.push(&rest[..cut]);
        rest = &rest[cut..];
    }
    found.extend((!rest.is_empty()).then_some(rest));
    found
}

/// What the text costs in quarters of a token. Models spend more tokens on scripts other than Latin.
pub fn cost(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    text.chars().map(char_cost).sum()
}

fn char_cost(c: char) -> usize {
    match c as u32 {
        0..=0x24F | 0x2000..=0x206F => 1,
        0x250..=0x6FF | 0x1E00..=0x1FFF => 2,
        _ => 4,
    }
}

/// The longest start of the text that costs at most `limit`.
pub fn within_cost(text: &str, limit: usize) -> &str {
    let mut spent = 0;
    let over = text.char_indices().find(|&(_, c)| {
        spent += char_cost(c);
        spent > limit
    });
    over.map_or(text, |(at, _)| &text[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_accents_and_punctuation() {
        assert_eq!(fold("  Søren’s CAFÉ — Straße! "), "soren s cafe strasse");
    }

    #[test]
    fn phrases_match_whole_words_except_in_unspaced_scripts() {
        assert_eq!(find_phrase("party art", "art"), Some(6));
        assert_eq!(find_phrase("去图书馆学", "图书馆"), Some(3));
    }

    #[test]
    fn chunks_lose_nothing() {
        for text in ["One two. Three four. Five six.", &"陶".repeat(50), &"x".repeat(99)] {
            let pieces = chunks(text, 16);
            assert_eq!(pieces.concat(), text);
            assert!(pieces.iter().all(|piece| piece.len() <= 16));
        }
    }

    #[test]
    fn a_title_does_not_end_a_sentence() {
        assert_eq!(sentences("I see Dr. Wu. She is kind."), ["I see Dr. Wu. ", "She is kind."]);
    }
}
