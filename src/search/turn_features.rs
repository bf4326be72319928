//! Signs in how a turn is put that it tells something about its speaker, rather than asks or agrees.

use serde::{Deserialize, Serialize};

const FIRST_PERSON: [&str; 22] = [
    "i", "my", "me", "we", "our", "yo", "mi", "mis", "je", "mon", "nous", "ich", "mein", "meine", "wir",
    "io", "mio", "eu", "meu", "ik", "mijn", "я",
];
const SECOND_PERSON: [&str; 14] =
    ["you", "your", "tú", "tu", "usted", "vous", "toi", "dein", "deine", "dich", "você", "jij", "ты", "вы"];

/// Each is from 0 to 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TurnFeatures {
    pub about_self: f32,
    pub about_listener: f32,
    /// Names, numbers and titles.
    pub specific: f32,
    pub asks: f32,
    pub ends_asking: f32,
}

impl TurnFeatures {
    pub fn of(text: &str) -> Self {
        let share = |count: usize, enough: usize| count.min(enough) as f32 / enough as f32;
        let lower = text.to_lowercase();
        let count = |words: &[&str]| {
            lower.split(|c: char| !c.is_alphabetic()).filter(|word| words.contains(word)).count()
        };
        let pairs = text.split(' ').zip(text.split(' ').skip(1));
        let is_specific = |(before, word): &(&str, &str)| {
            before.ends_with(char::is_lowercase)
                && word.starts_with(|c: char| c.is_uppercase() || c.is_numeric() || c == '"')
        };
        Self {
            about_self: share(count(&FIRST_PERSON), 3),
            about_listener: share(count(&SECOND_PERSON), 2),
            specific: share(pairs.filter(is_specific).count(), 2),
            asks: text.contains(['?', '？']).into(),
            ends_asking: text.ends_with(['?', '？']).into(),
        }
    }
}
