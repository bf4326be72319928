//! Finds credentials in text and puts a mark in their place, before the text is stored or shown to a model.
//!
//! Masking what is masked changes nothing, and the time taken is linear in the text.

mod labelled;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

use serde_json::Value;

/// Stands where a credential was. It is no Markdown, YAML or JSON syntax.
pub const MASK: &str = "«secret»";

/// Masks credentials and counts them. One that is switched off changes nothing.
#[derive(Clone, Debug)]
pub struct Masker {
    is_on: bool,
    count: usize,
}

impl Masker {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, count: 0 }
    }

    /// How many credentials it has masked so far.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn mask(&mut self, text: &mut String) {
        let secrets = if self.is_on { find(text) } else { Vec::new() };
        if secrets.is_empty() {
            return;
        }
        self.count += secrets.len();
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in secrets {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASK);
            copied = secret.end;
        }
        masked.push_str(&text[copied..]);
        *text = masked;
    }

    /// A masked copy, which is not counted.
    pub fn masked(&self, text: &str) -> String {
        let mut copy = text.to_owned();
        self.clone().mask(&mut copy);
        copy
    }

    /// Masks every string in the value of a JSON field. The field's name counts as a label, as in `{"password": "…"}`.
    pub fn mask_field(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) if self.is_on && labelled::is_secret_field(name, text) => {
                *text = MASK.to_owned();
                self.count += 1;
            }
            Value::String(text) => self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_field(name, item)),
            Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| self.mask_field(name, value)),
            _ => {}
        }
    }
}

/// The ways in which a quote may read in masked text, if it was cut off from the words that marked its credential.
pub fn with_one_word_masked(quote: &str) -> impl Iterator<Item = String> {
    /// Each costs a search of the transcript.
    const MOST: usize = 8;
    let words =
        quote.split_whitespace().filter(|word| values::has_digit_or_sign(values::without_ending(word)));
    words.take(MOST).map(|word| quote.replace(word, MASK))
}

/// Where the credentials are, in order and apart.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = shapes::find(text);
    found.extend(labelled::find(text));
    found.sort_by_key(|secret| secret.start);
    let mut apart: Vec<Range<usize>> = Vec::new();
    for secret in found {
        match apart.last_mut() {
            Some(last) if secret.start < last.end => last.end = last.end.max(secret.end),
            _ => apart.push(secret),
        }
    }
    apart
}
