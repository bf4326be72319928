//! A large memory's sessions on disk, ready to be searched, so that loading it reads a few files and parses nothing.
//!
//! A volume holds some sessions with one index of their words. It is derived from git, is written in the background, and
//! never changes: new sessions go into a new one, together with the volumes of like size. A session is taken from a
//! volume only if git has the very files that it was made from. Volumes hold transcripts, so erasure reaches them.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::indexed_session::{Blobs, IndexedSession, SessionIndex, Shelved};
use super::{Catalog, View};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, digest, random_id};
use crate::base::threads::lock;
use crate::search::{Corpus, Segment};
use crate::store::{Branch, GitState};

const FOLDER: &str = "diffmem-volumes";
// In bytes of transcripts.
/// A smaller memory is parsed in a few milliseconds, and gets no volume.
const LARGE_MEMORY: usize = 256 << 10;
/// So much may wait outside the volumes.
const MAX_LOOSE: usize = 64 << 10;
/// It bounds the memory that writing one takes.
const MAX_VOLUME: usize = 4 << 20;

/// Any other build of the program may read words differently, so a volume serves only the one that wrote it.
static BUILD: LazyLock<String> = LazyLock::new(|| {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let program = program.map(|file| (file.len(), file.modified().ok()));
    digest(&format!("{} {program:?}", env!("CARGO_PKG_VERSION")))
});

/// The sessions of a user's volumes, by the git id of their record.
#[derive(Default)]
pub struct Shelf(HashMap<String, IndexedSession>);

impl Shelf {
    pub fn peek(&self, record: &str) -> Option<&IndexedSession> {
        self.0.get(record)
    }

    pub fn take(&mut self, blobs: &Blobs) -> Option<IndexedSession> {
        self.0.remove(&blobs.0).filter(|session| session.blobs.as_ref() == Some(blobs))
    }
}

impl Catalog {
    /// Has them written in the background, if the memory is large.
    pub(super) fn ask_for_volumes(&self, view: &View) {
        if view.sessions.values().map(|session| session.bytes).sum::<usize>() >= LARGE_MEMORY {
            // It fails only if nobody listens.
            let _ = self.unshelved.send(view.user.clone());
        }
    }

    /// Makes the user's view from nothing but git and their volumes.
    pub(super) fn load(&self, user: &UserId, branch: &Branch, tip: GitState) -> Result<View> {
        let shelf = self.read_volumes(user);
        let has_volumes = !shelf.0.is_empty();
        let view = self.empty_view(user).advanced_with(branch, tip, shelf)?;
        // A crash may have kept an erasure that came from the backup from reaching them.
        if has_volumes && let Err(error) = self.prune_volumes(&view) {
            tracing::warn!(%user, %error, "volumes from before an erasure could not be removed");
        }
        Ok(view)
    }

    /// A volume that cannot be read is removed, and git is read in its place.
    fn read_volumes(&self, user: &UserId) -> Shelf {
        let (mut shelf, mut bytes) = (Shelf::default(), Vec::new());
        let folder = self.volume_folder(user);
        for name in names_in(&folder) {
            let Some((segment, sessions)) = read(&folder.join(&*name), &mut bytes) else {
                let _ = fs::remove_file(folder.join(&*name));
                continue;
            };
            let segment = Arc::new(segment);
            let sessions =
                sessions.into_iter().map(|it| IndexedSession::from_volume(it, segment.clone(), name.clone()));
            shelf.0.extend(sessions.flatten().filter_map(|it| Some((it.blobs.clone()?.0, it))));
        }
        shelf
    }

    /// Writes one volume of the user's loose sessions, if enough are waiting, and says whether it did. It blocks.
    pub fn shelve(&self, user: &UserId) -> Result<bool> {
        let Some(view) = self.views.get(user) else { return Ok(false) };
        let folder = self.volume_folder(user);
        let mut current = names_in(&folder);
        current.retain(|name| name.starts_with(&current_start(&view)));
        let sessions = next_volume(&view, &current);
        if sessions.is_empty() {
            return self.tidy_volumes(&view, None).map(|_| false);
        }
        let indexes: Vec<SessionIndex> = sessions.iter().map(|session| session.index()).collect();
        let (segment, extents) = Corpus::of(indexes.iter().map(SessionIndex::part)).joined();
        // Once it is known what withdrawals hide of each session, the volume keeps that too.
        view.recallable_sessions();
        let shelved: Vec<Shelved> =
            sessions.iter().zip(&extents).map(|(it, extent)| it.shelved(*extent)).collect();
        let bytes = encoded(&segment, &shelved)?;
        let name: Arc<str> = (current_start(&view) + &random_id()).into();
        let segment = Arc::new(segment);
        for (session, extent) in sessions.iter().zip(extents) {
            session.move_index(SessionIndex { segment: segment.clone(), extent, volume: Some(name.clone()) });
        }
        self.views.update(user, |view| View {
            talk: Arc::default(),
            narrowings: Arc::default(),
            ..view.clone()
        });
        self.tidy_volumes(&view, Some((&name, &bytes)))
    }

    /// Adds a volume, and removes those of which the view uses nothing. `false` if something was erased since the view.
    fn tidy_volumes(&self, view: &View, new: Option<(&str, &[u8])>) -> Result<bool> {
        let slot = self.slot(&view.user);
        let _writing = lock(&slot.indexes);
        if !self.is_of_this_epoch(view)? {
            return Ok(false);
        }
        let folder = self.volume_folder(&view.user);
        if let Some((name, bytes)) = new {
            // It is not synced, since a volume that a crash has torn fails its checksum.
            fs::create_dir_all(&folder)?;
            let partial = folder.join(format!(".{name}"));
            fs::write(&partial, bytes).inspect_err(|_| drop(fs::remove_file(&partial)))?;
            fs::rename(partial, folder.join(name))?;
        }
        let used: HashSet<Arc<str>> = view.sessions.values().filter_map(|session| session.volume()).collect();
        remove_from(&folder, |name| !used.contains(name) || !name.starts_with(&name_start(view)))
            .map(|()| true)
    }

    /// Removes the volumes from before the view's last erasure.
    pub(super) fn prune_volumes(&self, view: &View) -> Result<()> {
        remove_from(&self.volume_folder(&view.user), |name| !name.starts_with(&name_start(view)))
    }

    /// It needs the lock of the user's indexes.
    pub(super) fn remove_volumes(&self, user: &UserId) -> Result<()> {
        let folder = self.volume_folder(user);
        Ok(if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }?)
    }

    fn volume_folder(&self, user: &UserId) -> PathBuf {
        self.store.folder().join(FOLDER).join(user.storage_name())
    }
}

/// Loose sessions, and those of the volumes of like size. A session is so written again only a few times in its life.
fn next_volume<'a>(view: &'a View, current: &[Arc<str>]) -> Vec<&'a Arc<IndexedSession>> {
    let size =
        |sessions: &[&Arc<IndexedSession>]| sessions.iter().map(|session| session.bytes).sum::<usize>();
    let mut volumes: HashMap<Option<Arc<str>>, Vec<_>> = HashMap::new();
    for session in view.sessions.values().filter(|session| session.blobs.is_some()) {
        volumes.entry(session.volume().filter(|name| current.contains(name))).or_default().push(session);
    }
    let mut loose = volumes.remove(&None).unwrap_or_default();
    if size(&loose) < MAX_LOOSE {
        return Vec::new();
    }
    // The newest are the likeliest to change, so they go together.
    loose.sort_by_key(|session| session.record.arrival);
    let (mut chosen, mut total) = (Vec::new(), 0);
    for session in loose {
        if total >= MAX_VOLUME {
            break;
        }
        total += session.bytes;
        chosen.push(session);
    }
    let mut volumes: Vec<_> = volumes.into_values().map(|sessions| (size(&sessions), sessions)).collect();
    volumes.sort_by_key(|(size, _)| *size);
    for (size, sessions) in volumes {
        if size <= 2 * total && total + size <= MAX_VOLUME {
            total += size;
            chosen.extend(sessions);
        }
    }
    chosen
}

/// A volume's name tells whether it is from before an erasure.
fn name_start(view: &View) -> String {
    format!("{}-", view.epoch)
}

/// It also tells for which withdrawals the volume knows what they hide. For others, all of it would be read at each load.
fn current_start(view: &View) -> String {
    format!("{}{:x}-", name_start(view), view.withdrawals().fingerprint)
}

/// The build, the content, and a checksum of the content.
fn encoded(segment: &Segment, sessions: &[Shelved]) -> Result<Vec<u8>> {
    let mut bytes =
        postcard::to_extend(&(segment, sessions), BUILD.clone().into_bytes()).map_err(Error::storage)?;
    bytes.extend(checksum(&bytes[BUILD.len()..]));
    Ok(bytes)
}

/// `bytes` is room to read into, which several volumes share.
fn read(path: &Path, bytes: &mut Vec<u8>) -> Option<(Segment, Vec<Shelved>)> {
    bytes.clear();
    File::open(path).ok()?.read_to_end(bytes).ok()?;
    let (content, sum) = bytes.strip_prefix(BUILD.as_bytes())?.split_last_chunk()?;
    (checksum(content) == *sum).then(|| postcard::from_bytes(content).ok())?
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

/// Without those that are still being written.
fn names_in(folder: &Path) -> Vec<Arc<str>> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.file_name());
    names.filter_map(|name| name.to_str().filter(|name| !name.starts_with('.')).map(Arc::from)).collect()
}

fn remove_from(folder: &Path, goes: impl Fn(&str) -> bool) -> Result<()> {
    let files = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        files => files?,
    };
    for file in files {
        let file = file?;
        if goes(&file.file_name().to_string_lossy()) {
            fs::remove_file(file.path())
                .or_else(|cause| if file.path().exists() { Err(cause) } else { Ok(()) })?;
        }
    }
    Ok(())
}
