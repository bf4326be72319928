//! `git blame`, by following the file's lines back through its own changes.

use std::ops::Range;

use super::patch::{self, Delta};
use super::revisions;
use super::{dates, fatal};
use crate::base::ids::MemoryPath;
use crate::sandbox::files::normal;
use crate::sandbox::options::{Options, number};
use crate::sandbox::pattern::{Pattern, Syntax};
use crate::sandbox::{Process, Run, Sandbox, lines, refuse};
use crate::store::{Hunk, Version, hunks};

/// The changes to one file, newest first, across renames.
pub struct Lineage {
    next: Option<usize>,
    path: String,
}

impl Lineage {
    pub fn new(from: usize, path: &str) -> Self {
        Self { next: Some(from), path: path.to_owned() }
    }

    /// At a merge it goes on to a parent that has the file as it is, or else to the first.
    pub fn next(&mut self, process: &Process) -> Run<Option<(usize, Delta)>> {
        let history = &process.sandbox.history;
        'commits: while let Some(at) = self.next.take() {
            process.tick()?;
            let (path, parents) = (MemoryPath::new(&self.path)?, &history.commits()?[at].parents);
            let blob = history.file(Version::Commit(at), &path)?;
            for parent in parents {
                if history.file(Version::Commit(*parent), &path)? == blob {
                    self.next = Some(*parent);
                    continue 'commits;
                }
            }
            let delta = patch::followed(process, at, &self.path)?;
            if let Some(old) = delta.as_ref().and_then(|delta| delta.old.as_ref()) {
                (self.next, self.path) = (parents.first().copied(), old.path.clone());
            }
            return Ok(delta.map(|delta| (at, delta)));
        }
        Ok(None)
    }
}

/// The path from the top of the memory, and the file's text.
pub fn file(sandbox: &Sandbox, version: Version, path: &str) -> Run<(String, String)> {
    let missing = || fatal(format!("no such path '{path}' in this revision"));
    let found = normal(path).and_then(|path| MemoryPath::new(&path).ok()).ok_or_else(missing)?;
    Ok((
        found.to_string(),
        sandbox.history.text(sandbox.history.file(version, &found)?.ok_or_else(missing)?)?,
    ))
}

/// The lines, from 0, that `-L` names: `3,8`, `3,+5`, `3,` or `/from/,/to/`.
pub fn line_range(spec: &str, text: &str) -> Run<Range<usize>> {
    let lines: Vec<&str> = lines(text).collect();
    let comma = if spec.starts_with('/') { spec.find("/,").map(|at| at + 1) } else { spec.find(',') };
    let (from, to) = comma.map_or((spec, ""), |at| (&spec[..at], &spec[at + 1..]));
    let line = |bound: &str, after: usize| match bound
        .strip_prefix('/')
        .and_then(|rest| rest.strip_suffix('/'))
    {
        Some(source) => {
            let pattern = Pattern::new(source, Syntax::Basic, false)?;
            let found = lines.iter().skip(after).position(|line| pattern.matches(line));
            found.map(|at| after + at + 1).ok_or_else(|| fatal(format!("-L parameter '{source}': No match")))
        }
        None => number(bound).or_else(|_| {
            refuse(format!("git: -L {spec} is not supported. Supported: N,M  N,+M  N,  /re/,/re/"))
        }),
    };
    let first = if from.is_empty() { 1 } else { line(from, 0)? };
    let last = match to.strip_prefix('+') {
        Some(count) => (first + number(count)?).saturating_sub(1),
        None if to.is_empty() => lines.len().max(first),
        None => line(to, first)?,
    };
    match (first.min(last), first.max(last)) {
        (first @ 1.., last) if first <= lines.len() => Ok(first - 1..last.min(lines.len())),
        _ => Err(fatal(format!("-L {spec}: the file has only {} lines", lines.len()))),
    }
}

/// Where a line stood before the change, unless the change wrote it.
fn earlier(line: usize, hunks: &[Hunk]) -> Option<usize> {
    match hunks[..hunks.partition_point(|hunk| hunk.new.start <= line)].last() {
        Some(hunk) => line.checked_sub(hunk.new.end).map(|below| hunk.old.end + below),
        None => Some(line),
    }
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let (sandbox, options) =
        (process.sandbox, Options::parse("git blame", &["L= s l e|show-email date="], arguments)?);
    let (version, from, path) = match options.operands.as_slice() {
        [path] => (Version::Working, 0, path),
        [path, revision] if sandbox.files.blob(path).is_some() => {
            revisions::commit(sandbox, revision).map(|at| (Version::Commit(at), at, path))?
        }
        [revision, path] => revisions::commit(sandbox, revision).map(|at| (Version::Commit(at), at, path))?,
        _ => return refuse("git blame: give a file, after a revision if you like"),
    };
    let ((path, committed), (_, text)) =
        (file(sandbox, Version::Commit(from), path)?, file(sandbox, version, path)?);
    let ranges = options.values("L").map(|spec| line_range(spec, &text)).collect::<Run<Vec<_>>>()?;
    let is_shown = |at: &usize| ranges.is_empty() || ranges.iter().any(|range| range.contains(at));
    let shown: Vec<(usize, &str)> = lines(&text).enumerate().filter(|(at, _)| is_shown(at)).collect();

    // For each line, its place in the version at hand until its commit is found, and that commit with the file's name.
    let staged = hunks(&committed, &text, 0)?;
    let mut places: Vec<Option<usize>> = shown.iter().map(|(at, _)| earlier(*at, &staged)).collect();
    let mut origins = vec![(None, path.clone()); shown.len()];
    let mut lineage = Lineage::new(from, &path);
    while places.iter().any(Option::is_some)
        && let Some((at, delta)) = lineage.next(process)?
    {
        let [old, new] = delta.texts(process)?;
        let hunks = hunks(&old, &new, 0)?;
        for (place, origin) in places.iter_mut().zip(&mut origins).filter(|(place, _)| place.is_some()) {
            (*place, *origin) =
                (place.and_then(|line| earlier(line, &hunks)), (Some(at), delta.paths()[1].to_owned()));
        }
    }

    let (commits, style) = (sandbox.history.commits()?, options.value("date").unwrap_or("iso"));
    if !["iso", "short"].contains(&style) {
        return refuse("git blame: --date takes iso or short");
    }
    let author = |at: Option<usize>| match at.map(|at| &commits[at].author) {
        Some(author) if options.has("e") => (format!("<{}>", author.email), author.time),
        Some(author) => (author.name.clone(), author.time),
        None => (
            if options.has("e") { "<not.committed.yet>" } else { "Not Committed Yet" }.to_owned(),
            sandbox.now.fixed_offset(),
        ),
    };
    let names = origins.iter().map(|(at, _)| author(*at).0.chars().count()).max().unwrap_or_default();
    let paths = origins.iter().map(|(_, then)| then.chars().count()).max().unwrap_or_default();
    let digits = shown.last().map_or(1, |(at, _)| (at + 1).to_string().len());
    let was_renamed = origins.iter().any(|(_, then)| *then != path);
    for ((number, line), (at, then)) in shown.iter().zip(&origins) {
        let id = at.map_or("0".repeat(40), |at| {
            format!("{}{}", if commits[at].parents.is_empty() { "^" } else { "" }, commits[at].id)
        });
        let (name, time) = author(*at);
        let path = if was_renamed { format!(" {then:paths$}") } else { String::new() };
        let who = if options.has("s") {
            String::new()
        } else {
            format!(" ({name:names$} {}", dates::format(time, style, sandbox.now)?)
        };
        process.line(&format!(
            "{}{path}{who} {:digits$}) {line}",
            &id[..if options.has("l") { 40 } else { 8 }],
            number + 1
        ))?;
    }
    Ok(0)
}
