//! A sentence embedding model that runs in this process: a BERT-like ONNX file and its tokenizer.

use std::sync::Arc;

use rten::{ModelOptions, NodeId, RunOptions, ThreadPool, Value};
use tokenizers::{EncodeOptions, Override, Tokenizer, TruncationParams};

/// Sentence models are trained on no more, and time grows with the square of it.
const MAX_TOKENS: usize = 256;
/// No token is longer than this on average, so the rest of a text need not be read.
const BYTES_PER_TOKEN: usize = 16;
/// English models have about 30,000 tokens, and multilingual ones over 100,000.
const MULTILINGUAL_VOCABULARY: usize = 60_000;

thread_local! {
    /// One thread for each caller. A text is too short to share among several, and the thread takes its caller's priority.
    static POOL: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

pub struct Encoder {
    model: rten::Model,
    tokenizer: Tokenizer,
    options: EncodeOptions,
}

impl Encoder {
    pub fn load(model: Vec<u8>, tokenizer: &[u8]) -> Result<Self, String> {
        let tokenizer = tokenizers::from_bytes(tokenizer)
            .map_err(|cause| format!("its tokenizer cannot be read: {cause}"))?;
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(model);
        let model = model.map_err(|cause| format!("its ONNX file cannot be read: {cause}"))?;
        let mut truncation = TruncationParams::default();
        truncation.max_length = MAX_TOKENS;
        let mut options = EncodeOptions::default();
        options.truncation = Override::With(truncation);
        options.padding = Override::Off;
        // A user's `[SEP]` is text like any other.
        options.encode_special_tokens = true;
        Ok(Self { model, tokenizer, options })
    }

    pub fn is_english_only(&self) -> bool {
        self.tokenizer.get_vocab_size(true) < MULTILINGUAL_VOCABULARY
    }

    /// The mean of the vectors of the text's tokens.
    ///
    /// Texts are never run as a batch. An int8 model scales a batch as a whole, so a vector would depend on its neighbours.
    pub fn encode(&self, text: &str) -> Result<Vec<f32>, String> {
        let text = &text[..text.floor_char_boundary(MAX_TOKENS * BYTES_PER_TOKEN)];
        let encodings =
            self.tokenizer.encode(text, &self.options).wait().map_err(|cause| cause.to_string())?;
        let ids: Vec<i32> =
            encodings.iter().flat_map(|encoding| encoding.ids()).map(|id| id.cast_signed()).collect();
        let mut inputs = Vec::new();
        for node in self.model.input_ids() {
            inputs.push((*node, self.input(*node, &ids)?.into()));
        }
        let output = *self.model.output_ids().first().ok_or("the model has no output")?;
        let options = RunOptions::default().with_thread_pool(Some(POOL.with(Arc::clone)));
        let [tokens] =
            self.model.run_n(inputs, [output], Some(options)).map_err(|cause| cause.to_string())?;
        let ([_, count, dimensions], values) = tokens
            .into_shape_vec::<f32, 3>()
            .map_err(|_| "the model does not give a vector for each token")?;
        let mean = |at: usize| values[at..].iter().step_by(dimensions).sum::<f32>() / count as f32;
        Ok((0..dimensions).map(mean).collect())
    }

    fn input(&self, node: NodeId, ids: &[i32]) -> Result<Value, String> {
        let info = self.model.node_info(node);
        let values = match info.as_ref().and_then(|info| info.name()).unwrap_or_default() {
            "input_ids" => ids.to_vec(),
            "attention_mask" => vec![1; ids.len()],
            "token_type_ids" => vec![0; ids.len()],
            other => {
                return Err(format!("the model wants an input {other:?}, which a sentence model has not"));
            }
        };
        Value::from_shape([1, ids.len()], values).map_err(|cause| cause.to_string())
    }
}
