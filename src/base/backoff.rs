//! How long to wait before trying again.

use std::time::Duration;

/// `first` after one failure, and twice as long after each further one, up to `longest`.
pub fn doubling(first: Duration, longest: Duration, failures: u32) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(longest)
}

/// Up to half as long again, so that those who failed together do not try again together.
pub fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(1.0 + fastrand::f64() / 2.0)
}

/// Sleeps after so many lost races for a ref, for a random time that grows with them.
pub fn after_lost_race(lost: u64) {
    std::thread::sleep(Duration::from_millis(fastrand::u64(..=20 * lost)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_its_limit() {
        let seconds =
            |failures| doubling(Duration::from_secs(2), Duration::from_secs(60), failures).as_secs();
        assert_eq!([1, 2, 5, 6, u32::MAX].map(seconds), [2, 4, 32, 60, 60]);
    }
}
