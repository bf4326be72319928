//! `git log -L`: the history of a range of lines.

use std::ops::Range;

use super::blame::{Lineage, file, line_range};
use super::pretty::{self, Printer};
use super::revisions;
use crate::sandbox::options::Options;
use crate::sandbox::{Process, Run, refuse};
use crate::store::{Hunk, Version, hunks};

const OPTIONS: &str = "L= n|max-count|#= reverse p|patch s|no-patch no-color";

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let (sandbox, options) =
        (process.sandbox, Options::parse("git log -L", &[OPTIONS, pretty::OPTIONS], arguments)?);
    let specs: Vec<_> = options.values("L").map(|spec| spec.rsplit_once(':')).collect();
    let ([Some((lines, path))], [] | [_]) = (specs.as_slice(), options.operands.as_slice()) else {
        return refuse("git log: give one -L FROM,TO:FILE, and at most one revision");
    };
    let from = revisions::commit(sandbox, options.operands.first().map_or("HEAD", String::as_str))?;
    let (path, text) = file(sandbox, Version::Commit(from), path)?;
    let (mut range, mut lineage, mut entries) =
        (line_range(lines, &text)?, Lineage::new(from, &path), Vec::new());
    let most = options.number("n")?.unwrap_or(usize::MAX);
    while !range.is_empty()
        && entries.len() < most
        && let Some((at, delta)) = lineage.next(process)?
    {
        let ([old_path, new_path], [old, new]) = (delta.paths(), delta.texts(process)?);
        let (before, body) = trace(&range, &hunks(&old, &new, 0)?, &old, &new);
        if let Some(body) = body {
            let old_name = if delta.old.is_some() { format!("a/{old_path}") } else { "/dev/null".to_owned() };
            let start = if before == (0..0) { 0 } else { before.start + 1 };
            let header = format!("@@ -{start},{} +{},{} @@", before.len(), range.start + 1, range.len());
            entries.push((
                at,
                format!(
                    "diff --git a/{old_path} b/{new_path}\n--- {old_name}\n+++ b/{new_path}\n{header}\n{body}"
                ),
            ));
        }
        range = before;
    }
    if options.has("reverse") {
        entries.reverse();
    }
    let mut printer = Printer::new(sandbox, &options, "medium")?;
    for (at, patch) in entries {
        printer.header(process, at)?;
        if !options.has("s") {
            process.write(&format!("\n{patch}"))?;
        }
    }
    Ok(0)
}

/// The range before a change, and if the change touched it, its lines as a diff.
fn trace(range: &Range<usize>, hunks: &[Hunk], old: &str, new: &str) -> (Range<usize>, Option<String>) {
    let touched: Vec<&Hunk> =
        hunks.iter().filter(|hunk| hunk.new.end > range.start && hunk.new.start < range.end).collect();
    let (Some(first), Some(last)) = (touched.first(), touched.last()) else {
        let above = hunks.iter().rfind(|hunk| hunk.new.end <= range.start);
        let start = above.map_or(range.start, |hunk| hunk.old.end + range.start - hunk.new.end);
        return (start..start + range.len(), None);
    };
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|text| text.split_inclusive('\n').collect());
    let mut body = String::new();
    let mut show = |mark: char, lines: &[&str]| {
        for line in lines {
            body.push_str(&format!(
                "{mark}{line}{}",
                if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
            ));
        }
    };
    let mut next = range.start;
    for hunk in &touched {
        let added = hunk.new.start.max(next)..hunk.new.end.min(range.end);
        show(' ', &new[next..added.start]);
        show('-', &old[hunk.old.clone()]);
        next = added.end;
        show('+', &new[added]);
    }
    show(' ', &new[next..range.end]);
    let start = first.old.start - first.new.start.saturating_sub(range.start);
    (start..last.old.end + range.end.saturating_sub(last.new.end), Some(body))
}
