//! What changed between two versions, file by file, and the forms in which git prints that.

use std::collections::HashMap;

use super::revisions::Pathspec;
use super::stat;
use crate::sandbox::options::{Options, number};
use crate::sandbox::pattern::{Pattern, Syntax};
use crate::sandbox::{Process, Run, lines, refuse};
use crate::store::{Blob, Version, hunks};

pub const OPTIONS: &str = "p|u|patch s|no-patch U|unified? stat numstat shortstat name-only name-status diff-filter= \
    S= G= pickaxe-regex M|find-renames no-renames no-color no-ext-diff";
/// Git's threshold for taking a removed and an added file for one that was renamed.
const RENAME_PERCENT: usize = 50;

#[derive(Clone)]
pub struct Side {
    pub path: String,
    pub blob: Blob,
}

/// At least one side is there.
pub struct Delta {
    pub old: Option<Side>,
    pub new: Option<Side>,
    /// For a renamed file, how much of it stayed the same.
    pub percent: Option<usize>,
}

impl Delta {
    /// The path before and after.
    pub fn paths(&self) -> [&str; 2] {
        [self.old.as_ref().or(self.new.as_ref()), self.new.as_ref().or(self.old.as_ref())]
            .map(|side| side.map_or("", |side| &side.path))
    }

    pub fn texts(&self, process: &Process) -> Run<[String; 2]> {
        process.tick()?;
        let text = |side: &Option<Side>| {
            side.as_ref().map_or(Ok(String::new()), |side| process.sandbox.history.text(side.blob))
        };
        Ok([text(&self.old)?, text(&self.new)?])
    }

    fn status(&self) -> char {
        match (&self.old, &self.new, self.percent) {
            (None, ..) => 'A',
            (_, None, _) => 'D',
            (.., Some(_)) => 'R',
            _ => 'M',
        }
    }
}

pub fn deltas(
    process: &Process,
    old: Version,
    new: Version,
    paths: &Pathspec,
    renames: bool,
) -> Run<Vec<Delta>> {
    let changes = process.sandbox.history.changes(old, new, &|folder| paths.enters(folder))?;
    let deltas = changes.into_iter().filter(|change| paths.matches(change.path.as_str())).map(|change| {
        let side = |blob| Side { path: change.path.to_string(), blob };
        Delta { old: change.old.map(side), new: change.new.map(side), percent: None }
    });
    if renames { with_renames(process, deltas.collect()) } else { Ok(deltas.collect()) }
}

/// What a commit did to one file, with the name that it had before.
pub fn followed(process: &Process, at: usize, path: &str) -> Run<Option<Delta>> {
    let (before, after) = (process.sandbox.history.commits()?[at].before(), Version::Commit(at));
    let own = |deltas: Vec<Delta>| deltas.into_iter().find(|delta| delta.paths()[1] == path);
    match own(deltas(process, before, after, &Pathspec::file(path), false)?) {
        Some(Delta { old: None, .. }) => Ok(own(deltas(process, before, after, &Pathspec::default(), true)?)),
        delta => Ok(delta),
    }
}

fn with_renames(process: &Process, mut deltas: Vec<Delta>) -> Run<Vec<Delta>> {
    let with_status =
        |status: char| (0..deltas.len()).filter(|at| deltas[*at].status() == status).collect::<Vec<_>>();
    let (removed, added, mut pairs) = (with_status('D'), with_status('A'), Vec::new());
    for from in removed {
        let [old, _] = deltas[from].texts(process)?;
        for to in &added {
            let [_, new] = deltas[*to].texts(process)?;
            pairs.extend(
                Some((similarity(&old, &new), from, *to)).filter(|(percent, ..)| *percent >= RENAME_PERCENT),
            );
        }
    }
    pairs.sort_by_key(|(percent, ..)| std::cmp::Reverse(*percent));
    for (percent, from, to) in pairs {
        if deltas[from].old.is_some() && deltas[to].old.is_none() {
            (deltas[to].old, deltas[to].percent) = (deltas[from].old.take(), Some(percent));
        }
    }
    deltas.retain(|delta| delta.old.is_some() || delta.new.is_some());
    Ok(deltas)
}

/// The share of the longer text that both hold, counted as git does: by lines, in pieces of up to 64 bytes.
fn similarity(old: &str, new: &str) -> usize {
    fn pieces(text: &str) -> impl Iterator<Item = &[u8]> {
        text.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(64))
    }
    let mut unmatched: HashMap<&[u8], usize> = HashMap::new();
    pieces(old).for_each(|piece| *unmatched.entry(piece).or_default() += 1);
    let kept = pieces(new).filter(|piece| {
        unmatched.get_mut(piece).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    });
    (100 * kept.map(<[u8]>::len).sum::<usize>()).checked_div(old.len().max(new.len())).unwrap_or(100)
}

/// `-S`, `-G` and `--diff-filter`.
pub struct Filter {
    /// With whether it must match a changed line, rather than change in number.
    pickaxe: Option<(Pattern, bool)>,
    statuses: Option<String>,
}

impl Filter {
    pub fn new(options: &Options) -> Run<Self> {
        let pickaxe = options.last_of(&["S", "G"]).map(|(key, source)| {
            let syntax =
                if key == "G" || options.has("pickaxe-regex") { Syntax::Extended } else { Syntax::Fixed };
            Pattern::new(source, syntax, options.has("i")).map(|pattern| (pattern, key == "G"))
        });
        let statuses = options.value("diff-filter").map(str::to_owned);
        if statuses.as_ref().is_some_and(|statuses| statuses.chars().any(|status| !"ACDMRT".contains(status)))
        {
            return refuse("git: --diff-filter takes the capitals A, D, M and R");
        }
        Ok(Self { pickaxe: pickaxe.transpose()?, statuses })
    }

    pub fn is_set(&self) -> bool {
        self.pickaxe.is_some() || self.statuses.is_some()
    }

    pub fn apply(&self, process: &Process, deltas: Vec<Delta>) -> Run<Vec<Delta>> {
        let mut kept = Vec::new();
        for delta in deltas
            .into_iter()
            .filter(|delta| self.statuses.as_ref().is_none_or(|statuses| statuses.contains(delta.status())))
        {
            if let Some((pattern, in_changed_lines)) = &self.pickaxe {
                let [old, new] = delta.texts(process)?;
                let is_found = if *in_changed_lines {
                    let is_changed =
                        |line: &str| line.strip_prefix(['+', '-']).is_some_and(|line| pattern.matches(line));
                    hunks(&old, &new, 0)?.iter().any(|hunk| lines(&hunk.text).any(is_changed))
                } else {
                    let count = |text: &str| {
                        text.split_inclusive('\n')
                            .map(|line| pattern.find_all(line.trim_end_matches('\n')).count())
                            .sum::<usize>()
                    };
                    count(&old) != count(&new)
                };
                if !is_found {
                    continue;
                }
            }
            kept.push(delta);
        }
        Ok(kept)
    }
}

/// Which forms to print.
pub struct Style<'a> {
    options: &'a Options,
    names: Option<&'static str>,
    patch: bool,
    context: u32,
}

impl<'a> Style<'a> {
    /// `patch_by_default` holds for `diff` and `show`, but not for `log`.
    pub fn new(options: &'a Options, patch_by_default: bool) -> Run<Self> {
        let names = options.last_of(&["name-only", "name-status"]).map(|(key, _)| key);
        let context =
            options.value("U").filter(|lines| !lines.is_empty()).map_or(Ok(3), number)?.min(1 << 24) as u32;
        let mut style = Self { options, names, patch: false, context };
        let asked = options.last_of(&["p", "U", "s"]).map(|(key, _)| key != "s");
        style.patch = names.is_none() && asked.unwrap_or(patch_by_default && !style.counts());
        Ok(style)
    }

    fn counts(&self) -> bool {
        self.names.is_none() && ["stat", "numstat", "shortstat"].iter().any(|key| self.options.has(key))
    }

    pub fn prints_anything(&self) -> bool {
        self.patch || self.names.is_some() || self.counts()
    }

    /// The line between a commit's message and its changes.
    pub fn separator(&self) -> &'static str {
        if self.patch && self.options.has("stat") { "---" } else { "" }
    }

    pub fn print(&self, process: &mut Process, deltas: &[Delta]) -> Run<()> {
        for delta in deltas {
            let [old, new] = delta.paths();
            match (self.names, delta.percent) {
                (None, _) => {}
                (Some("name-only"), _) => process.line(new)?,
                (_, Some(percent)) => process.line(&format!("R{percent:03}\t{old}\t{new}"))?,
                (_, None) => process.line(&format!("{}\t{new}", delta.status()))?,
            }
        }
        if self.counts() && !deltas.is_empty() {
            stat::print(process, self.options, deltas)?;
            process.write(if self.patch { "\n" } else { "" })?;
        }
        deltas.iter().filter(|_| self.patch).try_for_each(|delta| self.patch(process, delta))
    }

    fn patch(&self, process: &mut Process, delta: &Delta) -> Run<()> {
        let ([old, new], [before, after]) = (delta.paths(), delta.texts(process)?);
        let [old_id, new_id] = [&delta.old, &delta.new]
            .map(|side| side.as_ref().map_or("0".repeat(7), |side| side.blob.id()[..7].to_owned()));
        process.line(&format!("diff --git a/{old} b/{new}"))?;
        if let Some(percent) = delta.percent {
            process.line(&format!("similarity index {percent}%\nrename from {old}\nrename to {new}"))?;
        }
        match delta.status() {
            'A' => process.line(&format!("new file mode 100644\nindex {old_id}..{new_id}"))?,
            'D' => process.line(&format!("deleted file mode 100644\nindex {old_id}..{new_id}"))?,
            _ if old_id != new_id => process.line(&format!("index {old_id}..{new_id} 100644"))?,
            _ => {}
        }
        let hunks = hunks(&before, &after, self.context)?;
        for (mark, prefix, side) in
            [("---", 'a', &delta.old), ("+++", 'b', &delta.new)].into_iter().filter(|_| !hunks.is_empty())
        {
            let name = side.as_ref().map_or("/dev/null".to_owned(), |side| format!("{prefix}/{}", side.path));
            process.line(&format!("{mark} {name}{}", if name.contains(' ') { "\t" } else { "" }))?;
        }
        hunks.iter().try_for_each(|hunk| process.write(&hunk.text))
    }
}
