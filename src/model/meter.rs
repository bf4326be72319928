//! Counting what model calls use.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::failure::Fault;
use super::spending::{BySteps, Spending};
use crate::base::threads::lock;

/// What a write asked of the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Requests sent, retries included.
    pub calls: u64,
    /// Tokens read, as the provider counts them.
    pub prompt_tokens: u64,
    /// Tokens written, as the provider counts them.
    pub completion_tokens: u64,
}

impl Usage {
    pub(crate) fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
    }

    pub(crate) fn tokens(self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total.add(part));
        total
    }
}

/// Counts the calls of one piece of work, and records them when it is dropped, so also if the caller hangs up.
pub(super) struct Meter {
    spending: Arc<Spending>,
    user: String,
    steps: Mutex<BySteps>,
    fault: Mutex<Option<Fault>>,
}

impl Meter {
    pub fn new(spending: Arc<Spending>, user: &str) -> Self {
        Self { spending, user: user.to_owned(), steps: Mutex::default(), fault: Mutex::default() }
    }

    pub fn count(&self, step: &'static str, usage: Usage) {
        lock(&self.steps).entry(step).or_default().add(usage);
    }

    pub fn note_fault(&self, fault: Fault) {
        *lock(&self.fault) = Some(fault);
    }

    pub fn fault(&self) -> Option<Fault> {
        *lock(&self.fault)
    }

    pub fn total(&self) -> Usage {
        lock(&self.steps).values().copied().sum()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let steps = std::mem::take(&mut *lock(&self.steps));
        if !steps.is_empty() {
            self.spending.record(&self.user, steps);
        }
    }
}
