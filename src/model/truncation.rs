//! Ollama cuts a prompt that its context cannot hold, and answers as if it had not. Only its count of tokens tells.

use serde_json::Value;

use super::Request;

const SMALLEST_CONTEXT: u64 = 512;
/// A cut prompt has about the context's size, or half of it.
const SLACK: u64 = 8;
/// Below this, an odd count is more likely a provider's leaving out of cached tokens than a context's size.
const SMALLEST_ODD_CONTEXT: u64 = 1500;
const PADDING_WORDS: usize = 64;

/// Whether a provider that counted so many tokens may have read only a part.
pub fn is_suspect(request: &Request, counted: u64) -> bool {
    let bytes: usize = request.texts().map(str::len).sum();
    let words: usize = request.texts().map(|text| text.split_whitespace().count()).sum();
    let mut usual_sizes = (SMALLEST_CONTEXT.ilog2()..24).map(|power| 1_u64 << power);
    let is_at_a_limit = usual_sizes.any(|size| size.abs_diff(counted) <= SLACK);
    // Any text has at least a token for each word, and few have more than one for three bytes.
    (is_at_a_limit && counted < bytes as u64 / 3) || (SMALLEST_ODD_CONTEXT..words as u64).contains(&counted)
}

/// A longer request. If the provider counts no more for it, it cuts.
pub fn padded(request: &Request) -> Request {
    let mut padded = request.clone();
    if let Some(Value::String(text)) = padded.messages.last_mut().map(|message| &mut message["content"]) {
        text.extend((0..PADDING_WORDS).map(|number| format!(" {number}")));
    }
    padded
}
