//! How many calls are in flight. A provider that serves one at a time makes the others time out, so then fewer are sent.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use crate::base::threads::lock;

pub struct Throttle {
    permits: Semaphore,
    state: Mutex<State>,
    most: usize,
    timeout: Duration,
}

#[derive(Default)]
struct State {
    limit: usize,
    /// Free or taken. After the limit falls, there are more than it allows until calls end.
    permits: usize,
    in_flight: usize,
    /// Since the start.
    answered: usize,
}

/// One call's place. Dropping it frees the place.
pub struct Flight<'a> {
    throttle: &'a Throttle,
    sent: Instant,
    /// The calls in flight when it was sent, with itself.
    crowd: usize,
    answered_before: usize,
}

impl Throttle {
    pub fn new(most: usize, timeout: Duration) -> Self {
        let state = Mutex::new(State { limit: most, permits: most, ..State::default() });
        Self { permits: Semaphore::new(most), state, most, timeout }
    }

    pub fn limit(&self) -> usize {
        lock(&self.state).limit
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
            crowd: state.in_flight,
            answered_before: state.answered,
        }
    }
}

impl Flight<'_> {
    /// Allows one more, if at this pace a longer line would still be served in half the timeout.
    pub fn answered(self) {
        let Throttle { state, most, timeout, .. } = self.throttle;
        let mut state = lock(state);
        state.answered += 1;
        let served = self.crowd as f64 * timeout.as_secs_f64() / 2.0 / self.sent.elapsed().as_secs_f64();
        if state.limit < *most && served > state.limit as f64 {
            state.limit += 1;
        }
    }

    /// Allows half as many as were answered while it waited.
    pub fn crowded_out(self) {
        let mut state = lock(&self.throttle.state);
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

    fn fill(throttle: &Throttle) -> Vec<Flight<'_>> {
        std::iter::from_fn(|| throttle.enter().now_or_never()).collect()
    }

    #[test]
    fn timeouts_in_a_crowd_lower_the_limit_and_quick_answers_raise_it() {
        let throttle = Throttle::new(10, Duration::from_secs(3600));
        let mut flights = fill(&throttle);
        assert_eq!(flights.len(), 10);
        flights.drain(..4).for_each(Flight::answered);
        flights.drain(..).for_each(Flight::crowded_out);
        let rounds = (0..4).map(|_| fill(&throttle).into_iter().map(Flight::answered).count());
        assert_eq!(rounds.collect::<Vec<_>>(), [2, 4, 8, 10]);
    }

    #[test]
    fn a_call_that_times_out_alone_changes_nothing() {
        let throttle = Throttle::new(10, Duration::from_secs(3600));
        throttle.enter().now_or_never().unwrap().crowded_out();
        assert_eq!(fill(&throttle).len(), 10);
    }
}
