//! Which of two things was said first, within one day.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeOfDay {
    /// By the caller's timestamp.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<DateTime<Utc>>,
    /// When the server got the words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received: Option<DateTime<Utc>>,
}

impl TimeOfDay {
    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Only times of one kind are compared, since an imported chat is received long after it was said.
    pub fn is_after(&self, other: &Self) -> bool {
        let is_later = |ours: Option<DateTime<Utc>>, theirs| Some(ours? > theirs?);
        let by_timestamps = is_later(self.said, other.said).filter(|_| self.said != other.said);
        by_timestamps.or(is_later(self.received, other.received)).unwrap_or(false)
    }

    /// For sorting.
    pub fn best_known(&self) -> Option<DateTime<Utc>> {
        self.said.or(self.received)
    }
}
