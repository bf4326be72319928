//! When the next round and the next push may happen.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::BackupSettings;
use crate::base::backoff::doubling;

const MINUTE: Duration = Duration::from_secs(60);
/// Commits come in bursts, which are better sent together.
const SETTLE: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);

pub struct Pace {
    interval: Option<Duration>,
    pushes_per_minute: u32,
    /// The last pushes, as many as a minute may hold.
    pushes: VecDeque<Instant>,
    next_timer: Option<Instant>,
    /// After a round that failed, nothing runs unasked before this.
    resume: Option<Instant>,
    failures: u32,
    /// When to try refused branches again. They do not hold back the others.
    retry: Option<Instant>,
    refusals: u32,
}

impl Pace {
    pub fn new(settings: &BackupSettings) -> Self {
        let (interval, now) = (settings.interval, Instant::now());
        Self {
            interval,
            pushes_per_minute: settings.pushes_per_minute,
            pushes: VecDeque::new(),
            next_timer: interval.map(|interval| now + interval),
            resume: Some(now),
            failures: 0,
            retry: None,
            refusals: 0,
        }
    }

    /// `changed` is when the first commit since the last round was made.
    pub fn next_round(&self, changed: Option<Instant>) -> Option<Instant> {
        let wanted =
            [changed.map(|time| time + SETTLE), self.next_timer, self.retry].into_iter().flatten().min();
        let rested = self.pushes.back().map(|last| *last + self.gap());
        self.resume.or(wanted).map(|wanted| wanted.max(rested.unwrap_or(wanted)))
    }

    /// Asked-for rounds may push in a burst, but no minute holds more than its share.
    pub fn next_push(&self) -> Instant {
        let oldest = self.pushes.front().filter(|_| self.pushes.len() >= self.pushes_per_minute as usize);
        oldest.map_or_else(Instant::now, |oldest| *oldest + MINUTE)
    }

    pub fn note_push(&mut self) {
        self.pushes.push_back(Instant::now());
        if self.pushes.len() > self.pushes_per_minute as usize {
            self.pushes.pop_front();
        }
    }

    /// While the branch at fault is being narrowed down, there is no back-off.
    pub fn note_refusal(&mut self, is_narrowing: bool) {
        self.refusals = if is_narrowing { 0 } else { self.refusals + 1 };
        self.retry = Some(Instant::now() + self.backoff(self.refusals));
    }

    pub fn is_backing_off(&self) -> bool {
        self.resume.is_some_and(|time| time > Instant::now())
    }

    pub fn retry_is_due(&self) -> bool {
        self.retry.is_some_and(|time| time <= Instant::now())
    }

    /// Whether the timer has run out, in which case it starts again.
    pub fn take_timer(&mut self) -> bool {
        let now = Instant::now();
        let has_run_out = self.next_timer.is_some_and(|time| time <= now);
        if has_run_out {
            self.next_timer = self.interval.map(|interval| now + interval);
        }
        has_run_out
    }

    pub fn end_round(&mut self, succeeded: bool, has_refusals: bool) {
        self.resume = (!succeeded).then(|| Instant::now() + self.backoff(self.failures));
        self.failures = if succeeded { 0 } else { self.failures + 1 };
        if !has_refusals {
            (self.retry, self.refusals) = (None, 0);
        } else if succeeded && self.retry_is_due() && self.refusals > 0 {
            // Nothing was sent for them, and the round must not repeat at once.
            self.note_refusal(false);
        }
    }

    fn gap(&self) -> Duration {
        MINUTE / self.pushes_per_minute
    }

    fn backoff(&self, earlier_failures: u32) -> Duration {
        doubling(self.gap(), LONGEST_BACKOFF, earlier_failures.saturating_add(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Remote;

    fn pace() -> Pace {
        let remote =
            Remote { url: String::new(), user: None, token: None, purpose: crate::store::Purpose::Backup };
        let mut pace = Pace::new(&BackupSettings {
            remote,
            interval: None,
            pushes_per_minute: 6,
            allows_public: false,
            allows_other_project: false,
        });
        pace.end_round(true, false);
        pace
    }

    #[test]
    fn pushes_keep_to_the_rate() {
        let mut pace = pace();
        assert_eq!(pace.next_round(None), None);
        pace.note_push();
        assert_eq!(pace.next_round(Some(pace.pushes[0])), Some(pace.pushes[0] + Duration::from_secs(10)));
        (0..5).for_each(|_| pace.note_push());
        assert_eq!(pace.next_push(), pace.pushes[0] + MINUTE);
    }

    #[test]
    fn failures_double_the_wait_up_to_a_limit_whatever_is_committed() {
        let mut pace = pace();
        for seconds in [10, 20, 40, 80, 160, 320, 640, 900, 900] {
            let before = Instant::now();
            pace.end_round(false, false);
            let due = pace.next_round(Some(before)).unwrap() - Duration::from_secs(seconds);
            assert!((before..=Instant::now()).contains(&due), "{seconds}");
        }
    }
}
