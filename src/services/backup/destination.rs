//! Whether the remote is a fit place for everyone's memory. Its calls block.

use std::collections::HashMap;
use std::sync::Mutex;

use super::BackupSettings;
use crate::base::error::{Error, Result};
use crate::base::threads::lock;
use crate::document::layout::HIDDEN_FOLDER;
use crate::store::{Remote, Store};

/// What a git host offers to put in a new repository, without its ending.
const STARTER_FILES: [&str; 8] =
    ["readme", "license", "licence", "unlicense", "copying", ".gitignore", ".gitattributes", ".gitkeep"];
const PUBLIC: &str = "nothing is sent, since the remote can be read with no credentials; \
                      make it private, or set BACKUP_ALLOW_PUBLIC=true";

pub struct Destination {
    remote: Remote,
    allows_public: bool,
    allows_other_project: bool,
    /// Whether each commit that was looked at is another project's, so that it is downloaded once.
    verdicts: Mutex<HashMap<String, bool>>,
}

impl Destination {
    pub fn new(settings: &BackupSettings) -> Self {
        Self {
            remote: settings.remote.clone(),
            allows_public: settings.allows_public,
            allows_other_project: settings.allows_other_project,
            verdicts: Mutex::default(),
        }
    }

    /// It is asked before each push, since a repository can be made public at any time.
    pub fn check_private(&self) -> Result<()> {
        if !self.allows_public && self.remote.is_public()? {
            return Err(Error::Backup(PUBLIC.into()));
        }
        Ok(())
    }

    pub fn check_no_other_project(&self, store: &Store) -> Result<()> {
        if self.allows_other_project {
            return Ok(());
        }
        for (branch, head) in self.remote.other_branches()? {
            let known = lock(&self.verdicts).get(&head.id()).copied();
            let is_foreign = match known {
                Some(verdict) => verdict,
                None => is_other_project(&store.top_of(&self.remote, &branch, head)?),
            };
            lock(&self.verdicts).insert(head.id(), is_foreign);
            if is_foreign {
                return Err(Error::Backup(format!(
                    "nothing is sent, since the remote's branch {branch} holds some other project; \
                     use a repository of its own, or set BACKUP_ALLOW_OTHER_PROJECT=true"
                )));
            }
        }
        Ok(())
    }
}

/// A person's own branch of a memory, in our format or DiffMem's, is none.
fn is_other_project(top: &[String]) -> bool {
    let has = |wanted: &str| top.iter().any(|name| name == wanted);
    let is_memory = has("index.md") && (has(HIDDEN_FOLDER) || has("memories") || has("timeline"));
    let is_new_memory = has(HIDDEN_FOLDER) && has("repo_guide.md");
    !is_memory && !is_new_memory && !top.iter().all(|name| is_starter_file(name))
}

fn is_starter_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let stem = [".md", ".txt", ".rst"].iter().find_map(|ending| name.strip_suffix(ending));
    STARTER_FILES.contains(&stem.unwrap_or(&name))
}
