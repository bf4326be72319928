//! The texts that are embedded for a fact or a passage, and the keys under which their embeddings are kept.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::analysis::is_english;
use crate::base::text;

/// A shorter sentence, such as "Thanks again!", is like every other of its kind and tells nothing.
const SENTENCE_BYTES: usize = 16;

/// The start of a text's SHA-256.
pub type Key = u64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Keys {
    /// One for each of the text's [`units`].
    pub keys: Box<[Key]>,
    pub is_english: bool,
}

impl Keys {
    pub fn of(text: &str) -> Self {
        Self { keys: units(text).into_iter().map(key).collect(), is_english: is_english(text) }
    }
}

/// The text, and then each of its sentences, since what is said in passing is lost in the whole.
pub fn units(text: &str) -> Vec<&str> {
    let whole = text.trim();
    if whole.is_empty() {
        return Vec::new();
    }
    let sentences = text::sentences(whole).into_iter().map(str::trim);
    let telling = sentences.filter(|sentence| (SENTENCE_BYTES..whole.len()).contains(&sentence.len()));
    [whole].into_iter().chain(telling).collect()
}

pub fn key(unit: &str) -> Key {
    Sha256::digest(unit).iter().take(size_of::<Key>()).fold(0, |key, byte| key << 8 | Key::from(*byte))
}
