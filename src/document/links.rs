//! Wikilinks: what they lead to, and making and repointing them so that the words on show stay the same.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::ids::MemoryPath;
use crate::base::text;

/// Wikilinks, code, Markdown links, addresses, paths and the mark of a source.
static UNTOUCHABLE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\[\[[^\]]*\]\]|`[^`]*`|\[[^\]]*\]\([^)]*\)|\S*[/\\@]\S+|_\([^)]*\)_"));

static FILE_LINK: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\]\(<?([^:)#>]+\.md)"));

/// The stems, in lower case, of the files that ordinary Markdown links lead to.
pub fn plainly_linked(source: &str) -> impl Iterator<Item = String> {
    let stem = |target: &str| {
        text::link_stem(&percent_encoding::percent_decode_str(target).decode_utf8_lossy()).to_lowercase()
    };
    FILE_LINK.captures_iter(source).map(move |link| stem(&link[1]))
}

/// What a link's target is looked up by: in lower case, without its heading or `.md`.
pub fn target_key(target: &str) -> String {
    let path = target.split('#').next().unwrap_or_default().trim().trim_end_matches('\\');
    path.trim_start_matches(['.', '/']).trim_end_matches(".md").to_lowercase()
}

/// Whether the key is the file's path, or the end of it from a folder's name or its own.
pub fn leads_to(key: &str, path: &MemoryPath) -> bool {
    path.link().to_lowercase().strip_suffix(key).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

pub fn can_be_linked(text: &str) -> bool {
    !text.contains(['[', ']', '|', '#', '\n'])
}

/// The text with the links whose key `moves` led to `to` instead.
pub fn repoint(source: &str, moves: impl Fn(&str) -> bool, to: &MemoryPath) -> String {
    let repointed = text::WIKILINK.replace_all(source, |link: &regex::Captures| {
        if !moves(&target_key(&link[1])) {
            return link[0].to_owned();
        }
        // A table escapes the bar.
        let (target, bar) = link[1].strip_suffix('\\').map_or((&link[1], "|"), |target| (target, "\\|"));
        let heading = target.find('#').map_or("", |at| &target[at..]);
        format!("[[{}{heading}{bar}{}]]", to.link(), text::unlink(&link[0]))
    });
    repointed.into_owned()
}

/// The line with these words made a link, if they are whole words and plain text.
pub fn link(line: &str, words: Range<usize>, to: &MemoryPath) -> Option<String> {
    let shown = line.get(words.clone())?;
    let is_whole = [words.start, words.end].into_iter().all(|at| text::is_word_boundary(line, at));
    let is_taken =
        UNTOUCHABLE.find_iter(line).any(|found| found.start() < words.end && words.start < found.end());
    let (before, after) = (&line[..words.start], &line[words.end..]);
    let is_plain = !before.ends_with(['[', '!', '#', '\\', '_']) && !after.starts_with([']', '_']);
    let fits = shown.contains(text::is_word_char) && can_be_linked(shown) && can_be_linked(to.link());
    (is_whole && !is_taken && is_plain && fits).then(|| format!("{before}[[{}|{shown}]]{after}", to.link()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_link_is_repointed_and_reads_as_before() {
        let (old, new) = (MemoryPath::known("m/people/jo_b.md"), MemoryPath::known("m/people/jo.md"));
        let before = "[[jo_b]] [[people/Jo_B.md#Notes|her]] [[m/people/jo_b\\|x]] [[mojo_b]] [[other/jo_b]]";
        let after = repoint(before, |key| leads_to(key, &old), &new);
        assert_eq!(
            after,
            "[[m/people/jo|jo b]] [[m/people/jo#Notes|her]] [[m/people/jo\\|x]] [[mojo_b]] [[other/jo_b]]"
        );
        assert_eq!(text::unlink(&after), text::unlink(before));
    }

    #[test]
    fn only_plain_whole_words_are_linked() {
        let to = MemoryPath::known("jo.md");
        let linked = |line: &str| line.find("Jo").and_then(|at| link(line, at..at + 2, &to));
        assert_eq!(linked("Met Jo's cat").as_deref(), Some("Met [[jo|Jo]]'s cat"));
        for line in [
            "Met Joe",
            "[[x|Jo]]",
            "`Jo`",
            "[Jo](x)",
            "Jo@example.org",
            "https://a.example/Jo",
            "#Jo",
            "C:/Jo/x",
        ] {
            assert_eq!(linked(line), None, "{line}");
        }
    }
}
