//! How a caller names a commit. It is resolved within one user's history, and never handed to git.

/// Fewer digits could be a word or a number that is meant as something else.
const ID_DIGITS: usize = 7;
/// Where nothing but a commit can be meant, git takes this many.
const FEWEST_DIGITS: usize = 4;

/// A commit's id or its start, or a name of the newest commit, and then any steps back, as in `HEAD~2`.
#[derive(Debug, PartialEq)]
pub struct Revision {
    start: String,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// `~n`: so many first parents back.
    Back(usize),
    /// `^n`: that parent, counted from 1; or with 0 the commit itself.
    Parent(usize),
}

impl Revision {
    /// `None` unless the text is seven or more hex digits.
    pub fn id(text: &str) -> Option<Self> {
        is_id(text).then(|| Self { start: text.to_owned(), steps: Vec::new() })
    }

    /// `None` if its steps cannot be read.
    pub fn parse(text: &str) -> Option<Self> {
        let signs = ['~', '^'];
        let mut parts = text.split(signs);
        let start = parts.next()?.to_owned();
        let steps = text.matches(signs).zip(parts).map(|(sign, count)| {
            let count = if count.is_empty() { 1 } else { count.parse().ok()? };
            Some(if sign == "~" { Step::Back(count) } else { Step::Parent(count) })
        });
        Some(Self { start, steps: steps.collect::<Option<_>>()? })
    }

    /// Whether it can hardly be meant as the name of anything but a commit.
    pub fn is_unmistakable(&self) -> bool {
        self.start == "HEAD" || is_id(&self.start)
    }

    pub(super) fn starts_at_tip(&self, branch: &str) -> bool {
        ["HEAD", "@", branch].contains(&self.start.trim_start_matches("refs/heads/"))
    }

    pub(super) fn starts_at(&self, commit: &str) -> bool {
        let digits = commit.get(..self.start.len());
        self.start.len() >= FEWEST_DIGITS
            && digits.is_some_and(|digits| digits.eq_ignore_ascii_case(&self.start))
    }
}

fn is_id(text: &str) -> bool {
    text.len() >= ID_DIGITS && text.chars().all(|c| c.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_read_as_git_reads_them() {
        let steps = |text| Revision::parse(text).map(|revision| revision.steps);
        assert_eq!(steps("HEAD~2^^0"), Some(vec![Step::Back(2), Step::Parent(1), Step::Parent(0)]));
        assert_eq!(steps("1a2b3c4"), Some(vec![]));
        assert_eq!(steps("HEAD^{tree}"), None);
    }

    #[test]
    fn a_short_word_of_hex_letters_is_no_id() {
        assert!(Revision::id("decade").is_none() && Revision::id("monday1").is_none());
        assert!(Revision::id("1A2B3C4").unwrap().starts_at("1a2b3c4d5e"));
    }
}
