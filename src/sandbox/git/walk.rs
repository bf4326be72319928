//! Chooses the commits that `log`, `rev-list` and `shortlog` show.

use chrono::{DateTime, Utc};

use super::dates;
use super::patch::{self, Delta, Filter};
use super::revisions::{self, Pathspec, Selection};
use crate::sandbox::options::Options;
use crate::sandbox::pattern::{Pattern, Syntax};
use crate::sandbox::{Process, Run, Sandbox, lines, refuse};
use crate::store::{LoggedCommit, Version};

pub const OPTIONS: &str = "n|max-count|#= skip= reverse since|after= until|before= grep= author= all-match invert-grep \
    i|regexp-ignore-case E|extended-regexp F|fixed-strings all no-merges first-parent max-parents=";

pub struct Walk<'a> {
    options: &'a Options,
    commits: &'a [LoggedCommit],
    /// Marks the commits that are still to be looked at.
    wanted: Vec<bool>,
    hidden: Vec<bool>,
    next: usize,
    paths: Pathspec,
    filter: Filter,
    messages: Vec<Pattern>,
    authors: Vec<Pattern>,
    times: [Option<DateTime<Utc>>; 2],
    skip: usize,
    left: usize,
}

impl<'a> Walk<'a> {
    pub fn new(sandbox: &'a Sandbox, options: &'a Options, selection: Selection) -> Run<Self> {
        let commits = sandbox.history.commits()?;
        let (mut wanted, mut hidden) = (vec![false; commits.len()], Vec::new());
        // There is one branch, so `--all` is its tip.
        wanted[0] = selection.revisions.is_empty() || options.has("all");
        for name in &selection.revisions {
            match (revisions::range(sandbox, name)?, name.strip_prefix('^')) {
                (Some((from, to, symmetric)), _) => {
                    wanted[from] |= symmetric;
                    wanted[to] = true;
                    hidden.push(if symmetric { revisions::merge_base(sandbox, from, to)? } else { from });
                }
                (None, Some(name)) => hidden.push(revisions::commit(sandbox, name)?),
                (None, None) => wanted[revisions::commit(sandbox, name)?] = true,
            }
        }
        if options.has("follow") && (selection.paths.only().is_none() || options.has("reverse")) {
            return refuse("git log: --follow takes exactly one path, and does not go with --reverse");
        }
        let syntax = match options.last_of(&["E", "F"]) {
            Some(("E", _)) => Syntax::Extended,
            Some(_) => Syntax::Fixed,
            None => Syntax::Basic,
        };
        let patterns = |key| {
            options
                .values(key)
                .map(|source| Pattern::new(source, syntax, options.has("i")))
                .collect::<Run<_>>()
        };
        let time = |key| options.value(key).map(|text| dates::parse(text, sandbox.now)).transpose();
        Ok(Self {
            options,
            commits,
            wanted,
            hidden: revisions::reachable(sandbox, &hidden)?,
            next: 0,
            paths: selection.paths,
            filter: Filter::new(options)?,
            messages: patterns("grep")?,
            authors: patterns("author")?,
            times: [time("since")?, time("until")?],
            skip: options.number("skip")?.unwrap_or_default(),
            left: options.number("n")?.unwrap_or(usize::MAX),
        })
    }

    /// The positions of all the commits, in the order asked for.
    pub fn all(mut self, process: &Process) -> Run<Vec<usize>> {
        let mut all = Vec::new();
        while let Some((at, _)) = self.next(process, false)? {
            all.push(at);
        }
        if self.options.has("reverse") {
            all.reverse();
        }
        Ok(all)
    }

    /// The next commit, newest first, and if asked `with_deltas` what it changed.
    pub fn next(&mut self, process: &Process, with_deltas: bool) -> Run<Option<(usize, Vec<Delta>)>> {
        while self.left > 0 && self.next < self.commits.len() {
            process.tick()?;
            let at = self.next;
            self.next += 1;
            if !self.wanted[at] || self.hidden[at] || !self.touches_paths(process.sandbox, at)? {
                continue;
            }
            let needs_deltas = self.filter.is_set() || self.options.has("follow");
            let is_chosen = self.is_chosen(&self.commits[at])?;
            let deltas = if needs_deltas || (with_deltas && is_chosen) {
                self.deltas(process, at)?
            } else {
                Vec::new()
            };
            if !is_chosen || (needs_deltas && deltas.is_empty()) {
                continue;
            }
            if self.skip == 0 {
                self.left -= 1;
                return Ok(Some((at, deltas)));
            }
            self.skip -= 1;
        }
        Ok(None)
    }

    /// Also marks the parents to go on to. Like git, it follows only a parent that the paths are the same in.
    fn touches_paths(&mut self, sandbox: &Sandbox, at: usize) -> Run<bool> {
        let parents = &self.commits[at].parents;
        let parents =
            &parents[..if self.options.has("first-parent") { parents.len().min(1) } else { parents.len() }];
        let differs_from = |before: Version| -> Run<bool> {
            let changes =
                || sandbox.history.changes(before, Version::Commit(at), &|folder| self.paths.enters(folder));
            Ok(self.paths.is_everything()
                || changes()?.iter().any(|change| self.paths.matches(change.path.as_str())))
        };
        for parent in parents {
            if !differs_from(Version::Commit(*parent))? {
                self.wanted[*parent] = true;
                return Ok(false);
            }
        }
        let touches = !parents.is_empty() || differs_from(Version::Empty)?;
        parents.iter().for_each(|parent| self.wanted[*parent] = true);
        Ok(touches)
    }

    fn is_chosen(&self, commit: &LoggedCommit) -> Run<bool> {
        let says = |pattern: &Pattern| lines(&commit.message).any(|line| pattern.matches(line));
        let said = if self.options.has("all-match") {
            self.messages.iter().all(says)
        } else {
            self.messages.iter().any(says)
        };
        let author = format!("{} <{}>", commit.author.name, commit.author.email);
        let (time, [since, until]) = (commit.committer.time.to_utc(), self.times);
        let most_parents = self.options.number("max-parents")?.or(self.options.has("no-merges").then_some(1));
        Ok((self.messages.is_empty() || said != self.options.has("invert-grep"))
            && (self.authors.is_empty() || self.authors.iter().any(|pattern| pattern.matches(&author)))
            && since.is_none_or(|since| time.timestamp() >= since.timestamp())
            && until.is_none_or(|until| time <= until)
            && most_parents.is_none_or(|most| commit.parents.len() <= most))
    }

    fn deltas(&mut self, process: &Process, at: usize) -> Run<Vec<Delta>> {
        let commit = &self.commits[at];
        if commit.parents.len() > 1 && !self.options.has("first-parent") {
            return Ok(Vec::new());
        }
        let deltas = match self
            .paths
            .only()
            .filter(|path| self.options.has("follow") && process.sandbox.files.folder(path).is_none())
        {
            Some(path) => {
                let followed = patch::followed(process, at, path)?;
                if let Some(Delta { old: Some(old), .. }) = &followed {
                    self.paths = Pathspec::file(&old.path);
                }
                followed.into_iter().collect()
            }
            None => patch::deltas(
                process,
                commit.before(),
                Version::Commit(at),
                &self.paths,
                !self.options.has("no-renames"),
            )?,
        };
        self.filter.apply(process, deltas)
    }
}
