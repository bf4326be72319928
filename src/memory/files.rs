//! A user's files as they are: listing, reading and editing them, and all of their history as one bundle.

use serde::Serialize;

use super::Memory;
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, UserId};
use crate::base::text::encoding::{self, NotText};
use crate::base::threads::blocking;
use crate::document::layout::HIDDEN_FOLDER;
use crate::state::Draft;
use crate::store::{Files, MAX_EDITED_BYTES, is_editable};

const MAX_NAME_BYTES: usize = 240;
const MAX_PATH_BYTES: usize = 1000;
const MAX_FOLDERS: usize = 16;

/// One of a user's files.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct FileRecord {
    /// Its path in the memory.
    pub path: String,
    /// In bytes.
    pub size: usize,
}

/// A file as it is stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileContent {
    /// Its content.
    pub bytes: Vec<u8>,
    /// It changes whenever the content does.
    pub tag: String,
}

/// What must be true of a file for an edit to go ahead.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Precondition {
    /// Nothing.
    #[default]
    None,
    /// It is not there.
    Absent,
    /// It is there.
    Present,
    /// It has one of these tags.
    Tagged(Vec<String>),
}

/// The result of editing a file.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Edited {
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// The file's tag now, unless it is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
}

impl Memory {
    /// The user's files in the order of their paths, without the ledgers and records under `.diffmem`.
    pub async fn files(&self, user: &UserId, at: Option<&str>) -> Result<Vec<FileRecord>> {
        let catalog = self.catalog.clone();
        let listed = self.catalog.read(user, at.map(str::to_owned), move |view| {
            let branch = catalog.store.branch(&view.user)?;
            let files = branch
                .changes(None, view.tip()?)?
                .into_iter()
                .filter(|file| !file.path.is_under(HIDDEN_FOLDER));
            let files = files.filter_map(|file| Some((file.path.to_string(), file.new?)));
            files.map(|(path, blob)| Ok(FileRecord { path, size: branch.size(blob)? })).collect()
        });
        listed.await
    }

    /// The same files, as a zip archive.
    pub(crate) async fn zipped_files(&self, user: &UserId) -> Result<Vec<u8>> {
        let catalog = self.catalog.clone();
        let zipped = self.catalog.read(user, None, move |view| {
            let branch = catalog.store.branch(&view.user)?;
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            for file in branch.changes(None, view.tip()?)? {
                let Some(blob) = file.new.filter(|_| !file.path.is_under(HIDDEN_FOLDER)) else { continue };
                zip.start_file(file.path.as_str(), zip::write::SimpleFileOptions::default())
                    .map_err(Error::storage)?;
                std::io::Write::write_all(&mut zip, &branch.bytes(blob)?)?;
            }
            Ok(zip.finish().map_err(Error::storage)?.into_inner())
        });
        zipped.await
    }

    /// Any one file, as of the commit `at` if one is given.
    pub async fn file(&self, user: &UserId, path: &str, at: Option<&str>) -> Result<FileContent> {
        let catalog = self.catalog.clone();
        let path = MemoryPath::new(path)?;
        let read = self.catalog.read(user, at.map(str::to_owned), move |view| {
            let branch = catalog.store.branch(&view.user)?;
            let blob = branch.blob(view.tip()?, &path)?.ok_or_else(|| Error::not_found("File", &path))?;
            let mut bytes = branch.bytes(blob)?;
            // An older commit may hold Windows-1252 or UTF-16. A picture is sent as it is.
            if str::from_utf8(&bytes).is_err()
                && [".md", ".txt"].iter().any(|end| path.as_str().ends_with(end))
            {
                bytes = encoding::read_history(&bytes).into();
            }
            Ok(FileContent { bytes, tag: blob.id() })
        });
        read.await
    }

    /// Stores a Markdown file byte for byte but for its credentials, as if a person had edited it in the worktree.
    pub async fn put_file(
        &self,
        user: &UserId,
        path: &str,
        bytes: Vec<u8>,
        given: Precondition,
    ) -> Result<Edited> {
        if bytes.len() as u64 > MAX_EDITED_BYTES {
            return Err(Error::invalid("content", format!("must be at most {} MiB", MAX_EDITED_BYTES >> 20)));
        }
        let not_text = |why: NotText| Error::invalid("content", why.to_string());
        let bytes = encoding::to_utf8(&bytes).map_err(not_text)?;
        let mut content = encoding::read(&bytes).map_err(not_text)?;
        let mut masker = self.masker();
        masker.mask(&mut content);
        let bytes = if masker.count() > 0 { content.into_bytes() } else { bytes };
        let edited = self.edit_file(user, MemoryPath::new(path)?, Some(bytes), given).await?;
        Ok(Edited { secrets_masked: masker.count(), ..edited })
    }

    /// Removes a Markdown file, which retracts its facts. History keeps it.
    pub async fn delete_file(&self, user: &UserId, path: &str, given: Precondition) -> Result<Edited> {
        self.edit_file(user, MemoryPath::new(path)?, None, given).await
    }

    /// Renames a Markdown file or a folder of them, in one commit; or with no `to`, removes it.
    pub async fn move_files(&self, user: &UserId, from: &str, to: Option<&str>) -> Result<Edited> {
        let place = |path: &str| MemoryPath::new(path.trim_end_matches('/'));
        let catalog = self.catalog.clone();
        let from = place(from)?;
        let to = to.map(place).transpose()?;
        let written = self.catalog.write_naming_commit(user, move |draft| {
            let branch = catalog.store.branch(&draft.user)?;
            let tip = draft.tip()?;
            let mut edits = Files::new();
            let is_moved = |path: &MemoryPath| *path == from || path.is_under(from.as_str());
            for file in branch.changes(None, tip)?.into_iter().filter(|file| is_moved(&file.path)) {
                check_editable(draft, &file.path, false, true)?;
                if let Some((to, blob)) = to.as_ref().zip(file.new) {
                    let new =
                        MemoryPath::new(&format!("{to}{}", &file.path.as_str()[from.as_str().len()..]))?;
                    check_editable(draft, &new, true, false)?;
                    if branch.blob(tip, &new)?.is_some() || branch.is_in_the_way(tip, &new)? {
                        return Err(Error::Conflict(format!(
                            "{new} would take the place of a file or a folder"
                        )));
                    }
                    edits.insert(new, Some(branch.bytes(blob)?));
                }
                edits.insert(file.path, None);
            }
            if edits.is_empty() {
                return Err(Error::not_found("File", &from));
            }
            draft.take_hand_edits(edits);
            Ok(())
        });
        Ok(Edited { commit: written.await?.commit, tag: None, secrets_masked: 0 })
    }

    /// The user's whole history as a git bundle, which stock git clones.
    pub async fn export(&self, user: &UserId) -> Result<Vec<u8>> {
        self.look_for_hand_edits(user).await?;
        let catalog = self.catalog.clone();
        self.catalog.read(user, None, move |view| catalog.store.branch(&view.user)?.bundle(view.tip()?)).await
    }

    /// Creates the user from a git bundle, which may be of another id, and gives their newest commit.
    pub async fn import(&self, user: &UserId, bundle: impl AsRef<[u8]> + Send + 'static) -> Result<String> {
        let catalog = self.catalog.clone();
        let user = user.clone();
        blocking(move || catalog.import(&user, bundle.as_ref())).await
    }

    async fn edit_file(
        &self,
        user: &UserId,
        path: MemoryPath,
        new: Option<Vec<u8>>,
        given: Precondition,
    ) -> Result<Edited> {
        let catalog = self.catalog.clone();
        let tag = new.as_deref().map(crate::store::tag).transpose()?;
        let written = self.catalog.write_naming_commit(user, move |draft| {
            let branch = catalog.store.branch(&draft.user)?;
            let tip = draft.tip()?;
            let old = branch.blob(tip, &path)?.map(|blob| blob.id());
            check_editable(draft, &path, old.is_none(), new.is_none())?;
            if old.is_none() && new.is_none() {
                return Err(Error::not_found("File", &path));
            } else if !given.holds(old.as_ref()) {
                return Err(Error::Stale(path.to_string()));
            } else if branch.is_in_the_way(tip, &path)? {
                return Err(Error::Conflict(format!("{path} would take the place of a file or a folder")));
            }
            if old != new.as_deref().map(crate::store::tag).transpose()? {
                draft.take_hand_edits(Files::from([(path.clone(), new.clone())]));
            }
            Ok(())
        });
        Ok(Edited { commit: written.await?.commit, tag, secrets_masked: 0 })
    }
}

impl Precondition {
    fn holds(&self, tag: Option<&String>) -> bool {
        match self {
            Self::None => true,
            Self::Absent => tag.is_none(),
            Self::Present => tag.is_some(),
            Self::Tagged(tags) => tag.is_some_and(|tag| tags.contains(tag)),
        }
    }
}

fn check_editable(draft: &Draft, path: &MemoryPath, is_new: bool, is_removal: bool) -> Result<()> {
    let names: Vec<&str> = path.as_str().split('/').collect();
    let is_portable = |name: &&str| {
        name.len() <= MAX_NAME_BYTES
            && !name.contains([':', '*', '?', '"', '<', '>', '|', '~'])
            && !name.ends_with(['.', ' '])
    };
    let fits =
        names.iter().all(is_portable) && names.len() <= MAX_FOLDERS && path.as_str().len() <= MAX_PATH_BYTES;
    let why = if draft.is_generated(path) {
        "is generated; edit the files that it is made from"
    } else if !is_editable(path) {
        "is not open to edits: only .md files are, outside sessions/ and hidden folders"
    } else if is_removal && *path == draft.profile_path {
        "is the profile, which goes only when the user is deleted"
    } else if is_new && !is_removal && !fits {
        "is too long, or has a character that some file systems refuse"
    } else {
        return Ok(());
    };
    Err(Error::invalid("path", format!("{path} {why}")))
}
