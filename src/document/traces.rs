//! What erasures leave behind so that a resend is known. None of it can be read back into words.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ledger::{Source, fact_key};
use crate::base::ids::{SessionId, digest, random_id};
use crate::base::text;

pub const TRACES_FILE: &str = ".diffmem/erasure.json";
const FINGERPRINT_DIGITS: usize = 8;
/// Keeps the search for a long text as cheap as that for a short one.
const SUMMED_BYTES: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traces {
    /// Empty until the first erasure.
    salt: String,
    /// The fingerprints of erased facts that an import had brought.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    imports: BTreeSet<String>,
}

/// Weak on purpose, at no more than a bit a letter: it tells a text from most others that stand in its place, and a
/// search of all words or numbers finds many that fit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Checksum {
    /// In bytes.
    pub length: usize,
    value: u32,
}

/// How to know a text that was blanked in a transcript, when it comes again between the same words.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blanked {
    pub letters: Checksum,
    /// Whether signs count among those letters, as in `C++`.
    pub with_signs: bool,
    pub whole_words: bool,
}

impl Traces {
    pub fn salted(&self) -> Self {
        let salt = if self.salt.is_empty() { random_id() + &random_id() } else { self.salt.clone() };
        Self { salt, imports: self.imports.clone() }
    }

    /// What an id is called once an erasure has found its text in it.
    pub fn erased_name(&self, id: &str) -> String {
        format!("{}{}", text::ERASED_NAME, self.fingerprint(id))
    }

    /// The salt is the same for all of a user's checksums, so that several of one text tell no more than one does.
    pub fn checksum(&self, letters: &str) -> Checksum {
        let start = &letters[..letters.floor_char_boundary(SUMMED_BYTES)];
        let all_bits =
            u32::from_str_radix(&self.fingerprint(&format!("sum {start}")), 16).unwrap_or_default();
        let bits = letters.len().clamp(8, 16);
        Checksum { length: letters.len(), value: all_bits % (1 << bits) }
    }

    pub fn add_import(&mut self, fact: &str) {
        self.imports.insert(self.fingerprint(&fact_key(fact)));
    }

    pub fn has_import(&self, fact: &str) -> bool {
        !self.imports.is_empty() && self.imports.contains(&self.fingerprint(&fact_key(fact)))
    }

    fn fingerprint(&self, text: &str) -> String {
        digest(&format!("{} {text}", self.salt))[..FINGERPRINT_DIGITS].to_owned()
    }
}

/// Whether the id is one that an erasure gave, with any number that was put after it since.
pub fn is_erased_name(id: &str) -> bool {
    let rest = id.strip_prefix(text::ERASED_NAME).and_then(|rest| rest.split_at_checked(FINGERPRINT_DIGITS));
    rest.is_some_and(|(fingerprint, number)| {
        fingerprint.chars().all(|c| c.is_ascii_hexdigit())
            && number.chars().all(|c| c.is_ascii_digit() || "-~".contains(c))
    })
}

/// Whether a fact came as those of another system's export do, which also has what its assistant said.
pub fn is_import(source: Source, session: Option<&SessionId>) -> bool {
    session.is_none() && matches!(source, Source::Imported | Source::Assistant)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_does_not_give_a_pin_away() {
        let traces = Traces::default().salted();
        let erased = traces.checksum("4711");
        let fitting = (0..10_000).filter(|pin| traces.checksum(&format!("{pin:04}")) == erased).count();
        assert!((5..150).contains(&fitting), "{fitting}");
    }
}
