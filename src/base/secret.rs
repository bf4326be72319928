//! Keys and tokens.

use std::fmt;

/// A key that fits an HTTP header and is never printed.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(key: &str) -> Option<Self> {
        key.bytes().all(|byte| (b' '..=b'~').contains(&byte)).then(|| Self(key.to_owned()))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Another program's message, with the key blotted out.
    pub fn hidden_in(&self, message: &str) -> String {
        // A very short key is a placeholder for a local server, and would blot out ordinary words.
        if self.0.len() < 8 { message.to_owned() } else { message.replace(&self.0, "[key]") }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}
