//! Staged commits, kept inside the tree so that they are durable and travel with the branch.
//!
//! Each is a folder `.diffmem/staged/{number}/` holding `commit.json` and, under `files/`, the files it changes.

use std::collections::BTreeMap;

use git2::Oid;

use super::git_state::Blob;
use super::transaction::{Commit, Files, Transaction};
use super::{Branch, Operation, found};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, SessionId};
use crate::document::layout::STAGED_FOLDER;

pub(super) const LAYER_COMMIT: &str = "commit.json";

#[derive(Debug)]
pub struct Layer {
    number: u64,
    pub commit: Commit,
    pub files: BTreeMap<MemoryPath, Blob>,
}

impl Layer {
    fn removal(&self) -> (MemoryPath, Option<Blob>) {
        (MemoryPath::known(format!("{STAGED_FOLDER}/{}", self.number)), None)
    }
}

/// For a path inside a staged commit, that commit's folder, and the file that it stands for unless it is the commit's own.
pub(super) fn split_staged(path: &MemoryPath) -> Option<(&str, Option<MemoryPath>)> {
    let (number, inner) = path.as_str().strip_prefix(STAGED_FOLDER)?.strip_prefix('/')?.split_once('/')?;
    let layer = &path.as_str()[..STAGED_FOLDER.len() + 1 + number.len()];
    Some((layer, inner.strip_prefix("files/").map(MemoryPath::known)))
}

impl Branch<'_> {
    pub(super) fn layers(&self, tree: Oid) -> Result<Vec<Layer>> {
        let Some(folder) = found(self.repo.find_tree(tree)?.get_path(STAGED_FOLDER.as_ref()))? else {
            return Ok(Vec::new());
        };
        let mut commits = BTreeMap::new();
        let mut files: BTreeMap<u64, BTreeMap<MemoryPath, Blob>> = BTreeMap::new();
        for file in self.diff(None, Some(folder.id()))? {
            let Some(((number, inner), blob)) = file.path.as_str().split_once('/').zip(file.new) else {
                continue;
            };
            let Ok(number) = number.parse() else { continue };
            if let Some(path) = inner.strip_prefix("files/") {
                files.entry(number).or_default().insert(MemoryPath::new(path)?, blob);
            } else if inner == LAYER_COMMIT {
                let damaged =
                    |cause| Error::storage(format!("{STAGED_FOLDER}/{} is damaged: {cause}", file.path));
                commits.insert(number, serde_json::from_str(&self.text(blob)?).map_err(damaged)?);
            }
        }
        let layer =
            |(number, commit)| Layer { number, commit, files: files.remove(&number).unwrap_or_default() };
        Ok(commits.into_iter().map(layer).collect())
    }
}

impl Transaction<'_> {
    /// Stores a commit for later. Until then its files show over the others.
    pub fn stage(&mut self, commit: &Commit, files: &Files) -> Result<()> {
        let number = self.head().and_then(|head| head.layers.last()).map_or(1, |layer| layer.number + 1);
        let place = |path: &str| MemoryPath::known(format!("{STAGED_FOLDER}/{number}/{path}"));
        let mut layer: Files =
            files.iter().map(|(path, file)| (place(&format!("files/{path}")), file.clone())).collect();
        layer.insert(place(LAYER_COMMIT), Some(serde_json::json!(commit).to_string().into()));
        let subject = format!("Stage: {}", commit.subject);
        self.commit(&Commit { subject, operation: Some(Operation::Stage), ..commit.clone() }, &layer)
    }

    /// Makes the staged commits real, oldest first: all of them, or up to the last one of a session.
    pub fn publish(&mut self, up_to: Option<&SessionId>) -> Result<()> {
        let Some(layers) = self.head().map(|head| head.layers.clone()) else { return Ok(()) };
        let last = layers.iter().rposition(|layer| up_to.is_none() || layer.commit.session.as_ref() == up_to);
        for layer in last.map_or(&[][..], |last| &layers[..=last]) {
            let moved = layer.files.iter().map(|(path, blob)| (path.clone(), Some(*blob)));
            self.commit_blobs(&layer.commit, &moved.chain([layer.removal()]).collect())?;
        }
        Ok(())
    }

    /// The same commit writes `files`.
    pub fn discard_staged(&mut self, commit: &Commit, files: &Files) -> Result<()> {
        let mut blobs = self.branch.write_blobs(files)?;
        blobs.extend(self.head().iter().flat_map(|head| head.layers.iter()).map(Layer::removal));
        self.commit_blobs(commit, &blobs)
    }
}
