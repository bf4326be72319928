//! What one user has chosen for their memory, in the place of the server's settings.

use chrono::{DateTime, Local, NaiveDate, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::turn::Message;
use crate::base::dates::parse_time_of_day;

/// A user's own settings. For one that is `None`, the server's counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct UserSettings {
    /// An IANA name, such as `Europe/Lisbon`. It decides which day it is for the user.
    pub timezone: Option<String>,
    /// The language to write facts in.
    pub language: Option<String>,
}

impl UserSettings {
    pub(crate) fn zone(&self) -> Option<Tz> {
        self.timezone.as_ref()?.parse().ok()
    }

    /// Gives a timestamp in UTC, or a Unix time, the user's zone, since a program writes those wherever its user is.
    pub(crate) fn localise(&self, messages: &mut [Message]) {
        let Some(zone) = self.zone() else { return };
        for stamp in messages.iter_mut().filter_map(|message| message.timestamp.as_mut()) {
            let is_placeless =
                stamp.ends_with(['Z', 'z']) || stamp.ends_with("+00:00") || stamp.parse::<f64>().is_ok();
            if let Some(time) = parse_time_of_day(stamp).filter(|_| is_placeless) {
                *stamp = time.with_timezone(&zone).to_rfc3339();
            }
        }
    }

    /// The day that it is for the user at that moment.
    pub(crate) fn day_at(&self, time: DateTime<Utc>) -> NaiveDate {
        match self.zone() {
            Some(zone) => time.with_timezone(&zone).date_naive(),
            None => time.with_timezone(&Local).date_naive(),
        }
    }
}
