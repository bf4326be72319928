//! A job as the executors hold it. They store it and hand it to the runner, and do not know what it means.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payload {
    /// A JSON object. Two jobs are the same if this is.
    #[serde(flatten)]
    pub(super) work: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intake: Option<Intake>,
}

/// What a request did before its job was accepted, for the job's result to report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Intake {
    /// The commit that archived its transcript, if any of that was new.
    pub commit: Option<String>,
    pub secrets_masked: usize,
}

impl Payload {
    pub fn new(work: &impl Serialize) -> Self {
        Self { work: json!(work), intake: None }
    }

    /// What the record of a finished job says once its arguments are erased.
    pub(super) fn erased() -> Self {
        Self::new(&json!({"kind": "erased"}))
    }

    pub fn after(self, intake: Intake) -> Self {
        Self { intake: Some(intake), ..self }
    }

    pub fn work<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.work).map_err(|cause| Error::Internal(format!("a job cannot be read: {cause}")))
    }
}
