//! Joining two changes to one text, where there is nobody to ask about a conflict.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// After this long, the lines that are left to compare count as replaced.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

/// What one side did to the lines of the base.
struct Side<'a> {
    removed: HashSet<usize>,
    /// The lines put before each line of the base, and after the last.
    added: Vec<Vec<&'a str>>,
}

/// A line goes if either side removed it, and every line that a side added stays. The line ends are theirs.
///
/// Git's union merge would bring back a line that one side removed, if the other wrote beside it.
pub(super) fn merge_lines(base: &str, ours: &str, theirs: &str) -> String {
    let newline = if theirs.contains("\r\n") { "\r\n" } else { "\n" };
    let base: Vec<&str> = base.lines().collect();
    let ours = Side::of(&base, ours);
    let theirs = Side::of(&base, theirs);
    let added_by_us: HashSet<&str> = ours.added.iter().flatten().copied().collect();
    let mut lines = Vec::new();
    for at in 0..=base.len() {
        lines.extend(&ours.added[at]);
        for line in &theirs.added[at] {
            let is_lone_blank = line.is_empty() && ours.added[at] != theirs.added[at];
            if is_lone_blank || !added_by_us.contains(line) {
                lines.push(*line);
            }
        }
        if !ours.removed.contains(&at) && !theirs.removed.contains(&at) {
            lines.extend(base.get(at));
        }
    }
    lines.into_iter().flat_map(|line| [line, newline]).collect()
}

impl<'a> Side<'a> {
    fn of(base: &[&'a str], text: &'a str) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        let mut side = Self { removed: HashSet::new(), added: vec![Vec::new(); base.len() + 1] };
        let deadline = Some(Instant::now() + DIFF_PATIENCE);
        let mut passed = 0;
        for step in capture_diff_slices_deadline(Algorithm::Myers, base, &lines, deadline) {
            let (tag, old, new) = step.as_tag_tuple();
            if tag != DiffTag::Equal {
                side.added[passed].extend(&lines[new]);
                side.removed.extend(old.clone());
            }
            passed += old.len();
        }
        side
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_changes_are_kept() {
        assert_eq!(merge_lines("a\n", "a\nb\n", "a\nc"), "a\nb\nc\n");
        assert_eq!(merge_lines("a\nBath\n", "a\nYork\n", "a\r\nBath\r\nc\r\n"), "a\r\nYork\r\nc\r\n");
        assert_eq!(merge_lines("a\nb\nc\n", "a\nc\n", "b\nc\n"), "c\n");
        assert_eq!(merge_lines("", "# A\n\nb\n", "# A\n\nb\n"), "# A\n\nb\n");
    }
}
