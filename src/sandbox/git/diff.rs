//! `git diff`. The working tree is the newest commit with the staged edits over it.

use super::log::object;
use super::patch::{self, Delta, Filter, Side, Style};
use super::revisions::{self, Selection};
use crate::base::ids::MemoryPath;
use crate::sandbox::options::Options;
use crate::sandbox::{Process, Run, Sandbox, refuse};
use crate::store::Version;

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let (sandbox, options) =
        (process.sandbox, Options::parse("git diff", &[patch::OPTIONS, "cached|staged"], arguments)?);
    let selection = Selection::of(sandbox, &options)?;
    let newest = if options.has("cached") { Version::Commit(0) } else { Version::Working };
    let commit = |name: &String| revisions::commit(sandbox, name).map(Version::Commit);
    let (old, new) = match selection.revisions.as_slice() {
        [] => (Version::Commit(0), newest),
        [old, new] if old.contains(':') && new.contains(':') => return files(process, &options, [old, new]),
        [old, new] => (commit(old)?, commit(new)?),
        [one] => match revisions::range(sandbox, one)? {
            Some((from, to, true)) => {
                (Version::Commit(revisions::merge_base(sandbox, from, to)?), Version::Commit(to))
            }
            Some((from, to, false)) => (Version::Commit(from), Version::Commit(to)),
            None => (commit(one)?, newest),
        },
        _ => return refuse("git diff: give at most two revisions"),
    };
    let mut deltas = Vec::new();
    for delta in patch::deltas(process, old, new, &selection.paths, !options.has("no-renames"))? {
        if new != Version::Working || delta.new.is_none() || is_tracked(sandbox, delta.paths()[1])? {
            deltas.push(delta);
        }
    }
    let deltas = Filter::new(&options)?.apply(process, deltas)?;
    Style::new(&options, true)?.print(process, &deltas).map(|()| 0)
}

/// Compares two files given as `REV:PATH`.
fn files(process: &mut Process, options: &Options, names: [&String; 2]) -> Run<i32> {
    let [old, new] = names.map(|name| match object(process.sandbox, name)? {
        (files, path) if files.blobs.contains_key(&path) => Ok(Side { blob: files.blobs[&path], path }),
        _ => refuse("git diff: REV:PATH must name a file"),
    });
    let (old, new) = (old?, new?);
    let delta = (old.blob != new.blob).then_some(Delta { old: Some(old), new: Some(new), percent: None });
    Style::new(options, true)?.print(process, delta.as_slice()).map(|()| 0)
}

/// A file that only a staged session has made is untracked, and git passes over it.
pub fn is_tracked(sandbox: &Sandbox, path: &str) -> Run<bool> {
    Ok(sandbox.history.file(Version::Commit(0), &MemoryPath::new(path)?)?.is_some())
}
