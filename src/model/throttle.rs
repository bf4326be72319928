//! How many calls are in flight, and how long each may take.
//!
//! A provider that serves one at a time makes the others time out, so then fewer are sent. A call that times out alone
//! needs more time.

use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::base::threads::lock;

/// For so long after a timeout, the model counts as slow.
const SLOW_FOR: Duration = Duration::from_secs(3600);
/// One quick answer among slow ones says little.
const QUICK_IN_A_ROW: usize = 4;

pub struct Throttle {
    permits: Semaphore,
    state: Mutex<State>,
    most: usize,
    /// The usual one, and the longest.
    timeouts: RangeInclusive<Duration>,
}

#[derive(Default)]
struct State {
    limit: usize,
    /// Free or taken. After the limit falls, there are more than it allows until calls end.
    permits: usize,
    in_flight: usize,
    /// Since the start.
    answered: usize,
    quick_in_a_row: usize,
    /// When a call last timed out, and the time that calls get since.
    slow: Option<(Instant, Duration)>,
}

/// One call's place. Dropping it frees the place.
pub struct Flight<'a> {
    throttle: &'a Throttle,
    sent: Instant,
    pub timeout: Duration,
    /// The calls in flight when it was sent, with itself.
    crowd: usize,
    answered_before: usize,
}

impl Throttle {
    pub fn new(most: usize, timeouts: RangeInclusive<Duration>) -> Self {
        let state = Mutex::new(State { limit: most, permits: most, ..State::default() });
        Self { permits: Semaphore::new(most), state, most, timeouts }
    }

    pub fn limit(&self) -> usize {
        lock(&self.state).limit
    }

    /// Whether a call has timed out lately.
    pub fn is_slow(&self) -> bool {
        lock(&self.state).slow_timeout().is_some()
    }

    /// Waits for a place, in turn.
    pub async fn enter(&self) -> Flight<'_> {
        if let Ok(permit) = self.permits.acquire().await {
            permit.forget();
        }
        let mut state = lock(&self.state);
        state.in_flight += 1;
        Flight {
            throttle: self,
            sent: Instant::now(),
            timeout: state.slow_timeout().unwrap_or(*self.timeouts.start()),
            crowd: state.in_flight,
            answered_before: state.answered,
        }
    }
}

impl State {
    fn slow_timeout(&self) -> Option<Duration> {
        self.slow.filter(|(since, _)| since.elapsed() < SLOW_FOR).map(|(_, timeout)| timeout)
    }
}

impl Flight<'_> {
    /// Allows one more, if at this pace a longer line would still be served in half the timeout.
    pub fn answered(self) {
        let Throttle { state, most, timeouts, .. } = self.throttle;
        let mut state = lock(state);
        state.answered += 1;
        let served =
            self.crowd as f64 * timeouts.start().as_secs_f64() / 2.0 / self.sent.elapsed().as_secs_f64();
        state.quick_in_a_row = if served > state.limit as f64 { state.quick_in_a_row + 1 } else { 0 };
        if state.limit < *most && state.quick_in_a_row >= QUICK_IN_A_ROW {
            state.limit += 1;
        }
    }

    pub fn timed_out(self) {
        let mut state = lock(&self.throttle.state);
        let was_alone = self.crowd.max(state.in_flight) == 1;
        let timeout = if was_alone { self.timeout.saturating_mul(2) } else { self.timeout };
        let timeout = timeout.max(state.slow_timeout().unwrap_or_default());
        state.slow = Some((Instant::now(), timeout.min(*self.throttle.timeouts.end())));
        drop(state);
        self.crowded_out();
    }

    /// Allows half as many as were answered while it waited.
    pub fn crowded_out(self) {
        let mut state = lock(&self.throttle.state);
        state.quick_in_a_row = 0;
        let served = ((state.answered - self.answered_before) / 2).max(1);
        if served < state.limit && self.crowd.max(state.in_flight) > 1 {
            tracing::warn!(limit = served, "model calls crowd each other out, so fewer are sent at once");
            state.limit = served;
        }
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let Throttle { permits, state, .. } = self.throttle;
        let mut state = lock(state);
        state.in_flight -= 1;
        state.permits -= 1;
        // A change of the limit takes effect here.
        state.permits -= permits.forget_permits(state.permits.saturating_sub(state.limit));
        permits.add_permits(state.limit.saturating_sub(state.permits));
        state.permits = state.permits.max(state.limit);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn fill(throttle: &Throttle) -> Vec<Flight<'_>> {
        std::iter::from_fn(|| throttle.enter().now_or_never()).collect()
    }

    #[test]
    fn timeouts_in_a_crowd_lower_the_limit_and_quick_answers_raise_it() {
        let throttle = Throttle::new(10, HOUR..=4 * HOUR);
        let mut flights = fill(&throttle);
        assert_eq!(flights.len(), 10);
        flights.drain(..4).for_each(Flight::answered);
        flights.drain(..).for_each(Flight::timed_out);
        let rounds = (0..5).map(|_| fill(&throttle).into_iter().map(Flight::answered).count());
        assert_eq!(rounds.collect::<Vec<_>>(), [2, 2, 3, 6, 10]);
    }

    #[test]
    fn a_call_that_times_out_alone_gets_more_time_and_keeps_the_limit() {
        let throttle = Throttle::new(10, HOUR..=4 * HOUR);
        for hours in [1, 2, 4, 4] {
            let flight = throttle.enter().now_or_never().unwrap();
            assert_eq!(flight.timeout, hours * HOUR);
            flight.timed_out();
        }
        assert_eq!(fill(&throttle).len(), 10);
    }
}
