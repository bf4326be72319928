//! Ollama cuts a prompt that its context cannot hold, and answers as if it had not. Only its count of tokens tells.

use serde_json::Value;

use super::Request;

const SMALLEST_CONTEXT: u64 = 512;
/// A cut prompt has about the context's size, or half of it.
const SLACK: u64 = 4;
/// People also choose sizes such as 6,000 and 12,288.
const ROUND_STEPS: [u64; 2] = [1000, 1024];
const SMALLEST_ROUND_CONTEXT: u64 = 3000;
/// Below this, an odd count is more likely a provider's leaving out of cached tokens than a context's size.
const SMALLEST_ODD_CONTEXT: u64 = 1500;
const PADDING_WORDS: usize = 64;

/// Whether a provider that counted so many tokens may have read only a part.
pub fn is_suspect(request: &Request, counted: u64) -> bool {
    let bytes = request.texts().map(str::len).sum::<usize>() as u64;
    let words = request.texts().map(|text| text.split_whitespace().count()).sum::<usize>() as u64;
    let near = counted.saturating_sub(SLACK)..=counted.saturating_add(SLACK);
    let is_usual_size = near.clone().any(|size| size >= SMALLEST_CONTEXT && size.is_power_of_two());
    let is_round = |size: u64| {
        size >= SMALLEST_ROUND_CONTEXT && ROUND_STEPS.iter().any(|step| size.is_multiple_of(*step))
    };
    // Any text has from one token a word to one a byte, and prose has less than one for three bytes.
    (is_usual_size && counted < bytes)
        || (near.into_iter().any(is_round) && counted < bytes / 3)
        || (SMALLEST_ODD_CONTEXT..words).contains(&counted)
}

/// A longer request. If the provider counts no more for it, it cuts.
pub fn padded(request: &Request) -> Request {
    let mut padded = request.clone();
    if let Some(Value::String(text)) = padded.messages.last_mut().map(|message| &mut message["content"]) {
        text.extend((0..PADDING_WORDS).map(|number| format!(" {number}")));
    }
    padded
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Format;

    #[test]
    fn a_count_is_suspect_at_a_contexts_size_or_below_the_number_of_words() {
        let suspects = |text: String, counts: &[u64]| {
            let request = Request::new("identify", None, text, Format::Text);
            counts.iter().copied().filter(|counted| is_suspect(&request, *counted)).collect::<Vec<_>>()
        };
        assert_eq!(suspects("12:07,3.5;".repeat(880), &[0, 100, 2050, 4096, 4876]), [2050, 4096]);
        assert_eq!(suspects("paddle ".repeat(4000), &[1000, 2700, 6000, 6100, u64::MAX]), [2700, 6000]);
    }
}
