//! What a sentence claims, and how two claims bear on each other, by rule.
//!
//! The rules know English. Text in another language is still matched by its words, and can be a duplicate.

mod certainty;
mod claim;
mod compare;
mod difference;
mod lexicon;
mod meaning;
mod parse;
mod time;
mod tokens;

pub use self::certainty::{plainly_ends, plainly_repeats};
pub use self::claim::{Claim, Speaker, USER};
pub use self::compare::{Relation, relate, supports};
pub use self::parse::claims;
pub use self::time::{PASSED, staleness};
