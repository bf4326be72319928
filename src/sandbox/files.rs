//! The files of one version, as a tree of folders that paths and globs are resolved in.

use std::collections::{BTreeMap, BTreeSet};

use super::pattern::Glob;
use super::{Run, refuse};
use crate::store::{Blob, History, Version};

pub const MISSING: &str = "No such file or directory";
const MAX_MATCHES: usize = 100_000;

pub struct Files {
    pub blobs: BTreeMap<String, Blob>,
    /// The names in each folder. The top one is the empty path.
    folders: BTreeMap<String, BTreeSet<String>>,
}

impl Files {
    pub fn of(history: &History, version: Version) -> crate::base::error::Result<Self> {
        let mut files = Self { blobs: BTreeMap::new(), folders: BTreeMap::from([Default::default()]) };
        for file in history.changes(Version::Empty, version, &|_| true)? {
            let mut path = file.path.as_str();
            files.blobs.extend(file.new.map(|blob| (path.to_owned(), blob)));
            while !path.is_empty() {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                let is_new = files.folders.entry(folder.to_owned()).or_default().insert(name.to_owned());
                path = if is_new { folder } else { "" };
            }
        }
        Ok(files)
    }

    pub fn blob(&self, path: &str) -> Option<Blob> {
        self.blobs.get(&normal(path).filter(|_| !path.ends_with('/'))?).copied()
    }

    pub fn folder(&self, path: &str) -> Option<&BTreeSet<String>> {
        self.folders.get(&normal(path).filter(|_| !path.is_empty())?)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.blob(path).is_some() || self.folder(path).is_some()
    }

    /// The paths that a shell pattern matches, in order.
    pub fn glob(&self, pattern: &str) -> Run<Vec<String>> {
        let mut found = vec![String::new()];
        for (depth, part) in pattern.split('/').enumerate() {
            let glob = Glob::new(part, false)?;
            let mut deeper = Vec::new();
            for path in &found {
                let prefix = if depth == 0 { String::new() } else { format!("{path}/") };
                let Some(names) = self.folder(if depth == 0 { "." } else { &prefix }) else { continue };
                let fits =
                    |name: &&String| glob.matches(name) && (part.starts_with('.') || !name.starts_with('.'));
                match part {
                    "" | "." | ".." => deeper.push(format!("{prefix}{part}")),
                    _ => deeper.extend(names.iter().filter(fits).map(|name| format!("{prefix}{name}"))),
                }
                if deeper.len() > MAX_MATCHES {
                    return refuse(format!("{pattern} matches too many paths"));
                }
            }
            found = deeper;
        }
        found.sort();
        Ok(found)
    }
}

/// The path from the top of the memory, or `None` if it leads outside.
pub fn normal(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in Some(path).filter(|path| !path.starts_with('/'))?.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// A name inside a folder, spelled as the folder was.
pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.strip_suffix('/').unwrap_or(folder))
}

pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
