//! Clocks, what the system knows of a process, and made-up text.

use std::fs;
use std::time::{Duration, Instant};

use fastrand::Rng;

/// Linux reports times in hundredths of a second on every architecture.
const TICK: Duration = Duration::from_millis(10);
const VOCABULARY: f64 = 5000.0;

pub async fn timed<T>(work: impl Future<Output = T>) -> Duration {
    let started = Instant::now();
    work.await;
    started.elapsed()
}

pub fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort();
    times[times.len() * percent / 100]
}

pub fn compare(what: &str, ours: Duration, other: Duration, target: &str) {
    println!("| {what} | {ours:.2?} against {other:.2?} | {:.2} | {target} |", ours.div_duration_f64(other));
}

/// In user and kernel mode, over all threads.
pub fn cpu(process: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    TICK * fields.skip(11).take(2).map(|ticks| ticks.parse::<u32>().unwrap()).sum()
}

/// `VmRSS` is now, and `VmHWM` the most there has been.
pub fn mebibytes(process: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn descriptors(process: u32) -> usize {
    fs::read_dir(format!("/proc/{process}/fd")).unwrap().count()
}

/// The same number always gives the same word.
pub fn word(number: usize) -> String {
    let mut rng = Rng::with_seed(number as u64);
    let syllable = |_| [rng.choice(*b"bdfgklmnprstvz"), rng.choice(*b"aeiou")];
    (0..2 + number.min(100) / 100).flat_map(syllable).flatten().map(char::from).collect()
}

/// Words by Zipf's law, as in speech: a few are everywhere and most are rare.
pub fn words(count: usize) -> String {
    (0..count).map(|_| word(VOCABULARY.powf(fastrand::f64()) as usize)).collect::<Vec<_>>().join(" ")
}
