//! Revisions and pathspecs. A name is looked up among this user's commits, so another's is simply unknown.

use super::fatal;
use crate::sandbox::files::normal;
use crate::sandbox::options::Options;
use crate::sandbox::pattern::Glob;
use crate::sandbox::{Run, Sandbox, Stop, refuse};

const SUPPORTED: &str = "Supported: HEAD, a commit id, ~N, ^, A..B, ^A and REV:PATH";

/// The start of an id that git knows in every repository.
const EMPTY_TREE: &str = "4b825dc";

/// A command's operands, told apart.
pub struct Selection {
    pub revisions: Vec<String>,
    pub paths: Pathspec,
}

#[derive(Default)]
pub struct Pathspec {
    included: Vec<Spec>,
    excluded: Vec<Spec>,
}

struct Spec {
    path: String,
    glob: Option<Glob>,
}

impl Selection {
    pub fn of(sandbox: &Sandbox, options: &Options) -> Run<Self> {
        Self::new(sandbox, &options.operands, options.separator)
    }

    /// `separator` is the number of operands before `--`. Without it, paths start at the first that is no revision.
    pub fn new(sandbox: &Sandbox, operands: &[String], separator: Option<usize>) -> Run<Self> {
        let is_revision = |operand: &&String| {
            let names = operand.split(':').next().unwrap_or_default().trim_start_matches('^');
            !names.is_empty()
                && names
                    .replace("...", "..")
                    .split("..")
                    .all(|name| name.is_empty() || commit(sandbox, name).is_ok())
        };
        let count = separator.unwrap_or_else(|| operands.iter().take_while(is_revision).count());
        let is_path = |path: &&String| {
            sandbox.files.exists(path)
                || path.contains(['*', '?', '['])
                || [":!", ":^", ":("].iter().any(|magic| path.starts_with(magic))
        };
        if let Some(neither) = operands[count..].iter().find(|path| separator.is_none() && !is_path(path)) {
            range(sandbox, neither)?.map_or_else(|| commit(sandbox, neither).map(drop), |_| Ok(()))?;
            return Err(unknown(neither));
        }
        Ok(Self { revisions: operands[..count].to_vec(), paths: Pathspec::new(&operands[count..])? })
    }
}

fn unknown(name: &str) -> Stop {
    fatal(format!("ambiguous argument '{name}': unknown revision or path not in the working tree."))
}

/// The position of the commit that a name such as `HEAD~2` or `1a2b3c4^` means.
pub fn commit(sandbox: &Sandbox, name: &str) -> Run<usize> {
    if name.contains(['{', ':'])
        || name.contains("..")
        || name.starts_with(EMPTY_TREE)
        || name.ends_with("^!")
        || name.ends_with("^@")
    {
        return refuse(format!("git: the revision {name} is not supported here. {SUPPORTED}"));
    }
    sandbox.history.named(name)?.ok_or_else(|| unknown(name))
}

/// The two ends of `A..B` or `A...B`, and whether it had three dots. A missing end is `HEAD`.
pub fn range(sandbox: &Sandbox, name: &str) -> Run<Option<(usize, usize, bool)>> {
    let Some((from, to)) = name.split_once("...").or(name.split_once("..")) else { return Ok(None) };
    let end = |name: &str| commit(sandbox, if name.is_empty() { "HEAD" } else { name });
    Ok(Some((end(from)?, end(to)?, name.contains("..."))))
}

/// For each commit, whether it can be reached from one of these.
pub fn reachable(sandbox: &Sandbox, from: &[usize]) -> Run<Vec<bool>> {
    let commits = sandbox.history.commits()?;
    let mut reached = vec![false; commits.len()];
    from.iter().for_each(|at| reached[*at] = true);
    for (at, commit) in commits.iter().enumerate() {
        commit.parents.iter().for_each(|parent| reached[*parent] |= reached[at]);
    }
    Ok(reached)
}

pub fn merge_base(sandbox: &Sandbox, a: usize, b: usize) -> Run<usize> {
    let (a, b) = (reachable(sandbox, &[a])?, reachable(sandbox, &[b])?);
    a.iter().zip(b).position(|(a, b)| *a && b).ok_or_else(|| fatal("no merge base"))
}

impl Pathspec {
    pub fn new(specs: &[String]) -> Run<Self> {
        let mut pathspec = Self::default();
        for spec in specs {
            let excluded = [":!", ":^", ":(exclude)"].iter().find_map(|magic| spec.strip_prefix(magic));
            if excluded.is_none() && spec.starts_with(':') {
                return refuse(format!(
                    "git: the pathspec {spec} is not supported. Supported: paths, globs and :!PATH"
                ));
            }
            let path = normal(excluded.unwrap_or(spec))
                .ok_or_else(|| fatal(format!("'{spec}' is outside repository")))?;
            let glob = path.contains(['*', '?', '[']).then(|| Glob::new(&path, false)).transpose()?;
            if excluded.is_some() { &mut pathspec.excluded } else { &mut pathspec.included }
                .push(Spec { path, glob });
        }
        Ok(pathspec)
    }

    pub fn file(path: &str) -> Self {
        Self { included: vec![Spec { path: path.to_owned(), glob: None }], excluded: Vec::new() }
    }

    pub fn is_everything(&self) -> bool {
        self.included.is_empty() && self.excluded.is_empty()
    }

    /// The path, if exactly one was given.
    pub fn only(&self) -> Option<&str> {
        if let ([only], []) = (&self.included[..], &self.excluded[..]) { Some(&only.path) } else { None }
    }

    pub fn matches(&self, path: &str) -> bool {
        let fits = |spec: &Spec| {
            is_within(path, &spec.path) || spec.glob.as_ref().is_some_and(|glob| glob.matches(path))
        };
        (self.included.is_empty() || self.included.iter().any(fits)) && !self.excluded.iter().any(fits)
    }

    /// Whether the folder may hold a match.
    pub fn enters(&self, folder: &str) -> bool {
        let leads_there = |spec: &Spec| {
            spec.glob.is_some() || is_within(folder, &spec.path) || is_within(&spec.path, folder)
        };
        (self.included.is_empty() || self.included.iter().any(leads_there))
            && !self.excluded.iter().any(|spec| is_within(folder, &spec.path))
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
