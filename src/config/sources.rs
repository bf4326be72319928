//! Where settings come from: the environment, and the files that the operator chose.
//!
//! The current folder is often another project's, so its `.env` is read only by a server that was started there.

use std::path::{Path, PathBuf};

use super::{env_file, names, read_text};
use crate::base::error::{Error, Result};
use crate::document::ontology::Ontology;

/// A later one wins.
const FOLDER_FILES: [&str; 2] = [".env", "config/.env"];
/// A file that sets one of these was probably written for diffmem.
const TELLING_NAMES: [&str; 2] = ["DATA_DIR", "DEFAULT_MODEL"];
/// Compose sets it. It passes the values of `.env` on as they were typed, with their quotes and comments.
const RAW_ENVIRONMENT: &str = "DIFFMEM_RAW_ENVIRONMENT";

pub type Setting = (String, String);

/// Which files are read besides the user's own.
#[derive(Clone, Copy)]
pub enum Files<'a> {
    None,
    CurrentFolder,
    Named(&'a Path),
}

#[derive(Default)]
pub struct Sources {
    /// A later one wins.
    pub settings: Vec<Setting>,
    /// Those that were there, and were read.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Sources {
    pub fn read(files: Files) -> Result<Self> {
        let mut sources = Self::default();
        if let Some(path) = user_file() {
            sources.add_file(&path, path.parent())?;
        }
        match files {
            Files::None => {}
            Files::CurrentFolder => {
                for name in FOLDER_FILES {
                    sources.add_file(&std::path::absolute(name)?, None)?;
                }
            }
            Files::Named(path) => {
                let path = std::path::absolute(path)?;
                if !sources.add_file(&path, path.parent())? {
                    return Err(Error::setting("--env-file", format!("{} is not a file", path.display())));
                }
            }
        }
        sources.settings.extend(environment()?);
        Ok(sources)
    }

    /// `false` if there is no such file. With a `base`, its relative paths count from there.
    fn add_file(&mut self, path: &Path, base: Option<&Path>) -> Result<bool> {
        let unreadable = |why| Error::setting("settings", format!("{} {why}", path.display()));
        let Some(text) = read_text(path).map_err(unreadable)? else { return Ok(false) };
        for (name, value) in env_file::parse(&text).map_err(unreadable)? {
            if let Some(meant) = names::misspelt(&name) {
                self.warnings
                    .push(format!("{name} in {} is no setting; did you mean {meant}?", path.display()));
            }
            let value = match base {
                Some(base) if is_path(&name, &value) => base.join(value).to_string_lossy().into_owned(),
                _ => value,
            };
            self.settings.push((name, value));
        }
        self.files.push(path.to_owned());
        Ok(true)
    }
}

/// The settings that every command of this account reads.
pub fn user_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("diffmem").join("settings.env"))
}

/// The current folder's files that seem to be meant for diffmem, and that these sources leave out.
pub fn passed_over(files: Files) -> Vec<&'static str> {
    let is_read = |name: &str| match files {
        Files::None => false,
        Files::CurrentFolder => true,
        Files::Named(path) => path.canonicalize().ok() == Path::new(name).canonicalize().ok(),
    };
    FOLDER_FILES.into_iter().filter(|name| !is_read(name) && seems_ours(Path::new(name))).collect()
}

/// Nothing about another project's file may stop a command: not its syntax, and not that it is a pipe.
fn seems_ours(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let text = read_text(path).ok().flatten().unwrap_or_default();
    text.lines().filter_map(env_file::split).any(|(name, _)| TELLING_NAMES.contains(&name))
}

fn is_path(name: &str, value: &str) -> bool {
    let names_a_folder = match name {
        "DATA_DIR" | "STORAGE_PATH" | "WORKTREE_ROOT" | "HF_HOME" | "HF_HUB_CACHE" => true,
        "RECALL_EMBEDDER_MODEL" => !super::embedder::is_hub_name(value),
        "DIFFMEM_ONTOLOGY" => Ontology::built_in(&value.to_ascii_lowercase()).is_none(),
        _ => false,
    };
    names_a_folder && !value.is_empty() && !value.starts_with("~/")
}

fn environment() -> Result<Vec<Setting>> {
    let is_raw = std::env::var_os(RAW_ENVIRONMENT).is_some();
    let mut settings = Vec::new();
    for (name, value) in std::env::vars_os() {
        // A key that is not UTF-8 is then refused for its characters. Dropping it would turn authentication off.
        let name = name.to_string_lossy().into_owned();
        let mut value = value.to_string_lossy().into_owned();
        if is_raw {
            value = env_file::value(&value).map_err(|why| Error::setting(".env", format!("{name} {why}")))?;
        }
        settings.push((name, value));
    }
    Ok(settings)
}
