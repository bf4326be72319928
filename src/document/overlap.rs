//! How much of a conversation that is sent again is stored already.

use super::turn::Role;
use crate::base::text;

/// Sessions are compared by line, not by turn, since plain text often grows at the end of its last turn.
pub struct SpokenLine<'a> {
    pub said: (Role, Option<&'a str>, String),
    pub id: Option<&'a str>,
    /// Whether a blank in it stands for any words.
    pub has_open_blanks: bool,
    pub turn: usize,
    pub number: usize,
}

impl PartialEq for SpokenLine<'_> {
    fn eq(&self, other: &Self) -> bool {
        let agree = |a: &str, b: &str| {
            a == b || (other.has_open_blanks && fills(a, b)) || (self.has_open_blanks && fills(b, a))
        };
        let ((role, name, words), (other_role, other_name, other_words)) = (&self.said, &other.said);
        role == other_role
            && agree(name.unwrap_or_default(), other_name.unwrap_or_default())
            && agree(words, other_words)
            && self
                .id
                .zip(other.id)
                .is_none_or(|(a, b)| a == b || [a, b].iter().any(|id| id.starts_with(text::ERASED_NAME)))
    }
}

/// Whether a line with blanks in it could have been this one. A chat that is sent again must not fill them in.
fn fills(whole: &str, blanked: &str) -> bool {
    let Some((start, rest)) = blanked.split_once(text::BLANK) else { return false };
    let (middle, end) = rest.rsplit_once(text::BLANK).unwrap_or(("", rest));
    let inner = whole.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inner.is_some_and(|inner| {
        middle.split(text::BLANK).try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    })
}

/// How many leading items of `sent` are stored: as the end of `stored`, or all of them anywhere in it.
pub fn overlap<T: PartialEq>(stored: &[T], sent: &[T]) -> usize {
    // Knuth–Morris–Pratt, to stay linear on long, repetitive transcripts.
    let step = |fallback: &[usize], mut matched: usize, item: &T| {
        while matched > 0 && sent[matched] != *item {
            matched = fallback[matched - 1];
        }
        matched + usize::from(sent[matched] == *item)
    };
    let mut fallback = vec![0; sent.len()];
    for at in 1..sent.len() {
        fallback[at] = step(&fallback, fallback[at - 1], &sent[at]);
    }
    let mut matched = 0;
    for item in stored {
        if matched == sent.len() {
            break;
        }
        matched = step(&fallback, matched, item);
    }
    matched
}
