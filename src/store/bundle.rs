//! One user's history as a git bundle. One that comes in is untrusted, and is read in a repository of its own, where
//! it cannot name another user's objects.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use flate2::bufread::ZlibDecoder;
use git2::{FileMode, Indexer, Oid, Repository, RepositoryInitOptions};

use super::git_state::GitState;
use super::objects::remove_all;
use super::{Branch, Store, USER_REFS};
use crate::base::error::{Error, Result};
use crate::base::ids::{MemoryPath, UserId, random_id};

const MAX_OBJECTS: u32 = 1_000_000;
const MAX_OBJECT_BYTES: u64 = 64 << 20;
/// Every version of every file counts in full.
const MAX_HISTORY_BYTES: u64 = 4 << 30;
/// These three hold for each commit.
const MAX_FILES: u64 = 200_000;
const MAX_TREE_BYTES: u64 = 512 << 20;
const MAX_DEPTH: usize = 32;
const MAX_NAME_BYTES: usize = 255;

/// A bundle that was found sound. Its files are removed when it is dropped.
pub struct Unbundled<'a> {
    /// Reads the bundle's objects alone, and writes to memory.
    pub branch: Branch<'a>,
    pub tip: GitState,
    /// The user that its branch is named after.
    pub user: Option<UserId>,
    _folder: Quarantine,
}

struct Quarantine(PathBuf);

impl Drop for Quarantine {
    fn drop(&mut self) {
        // The next sweep after a restart gets what is left.
        let _ = remove_all(&self.0);
    }
}

impl Branch<'_> {
    pub fn bundle(&self, tip: &GitState) -> Result<Vec<u8>> {
        // With HEAD in it, a plain `git clone` checks the branch out.
        let mut bundle =
            format!("# v2 git bundle\n{0} {1}\n{0} HEAD\n\n", tip.id(), self.reference()).into_bytes();
        self.packed(tip)?.foreach(|bytes| {
            bundle.extend_from_slice(bytes);
            true
        })?;
        Ok(bundle)
    }
}

impl Store {
    pub fn unbundle(&self, user: &UserId, bundle: &[u8]) -> Result<Unbundled<'_>> {
        let (commit, named, pack) = split(bundle, user)?;
        measure(pack)?;
        let folder = Quarantine(self.storage.join(format!("objects/tmp_import_{}", random_id())));
        let repo = Repository::init_opts(
            &folder.0,
            RepositoryInitOptions::new().bare(true).external_template(false),
        )?;
        let mut indexer = Indexer::new(None, &folder.0.join("objects/pack"), 0, false)?;
        indexer.write_all(pack).map_err(|cause| refused(format!("is damaged: {cause}")))?;
        indexer.commit().map_err(damaged)?;
        let branch = Branch {
            store: self,
            repo,
            refs: super::USER_REFS,
            name: user.storage_name(),
            keeps_objects: None,
            unpacked: None,
        }
        .in_memory()?;
        check_history(&branch.repo, commit)?;
        let tip = branch.git_state(commit).map_err(|cause| refused(format!("is damaged: {cause}")))?;
        Ok(Unbundled { branch, tip, user: named, _folder: folder })
    }
}

fn refused(reason: impl Into<String>) -> Error {
    Error::invalid("bundle", reason)
}

fn damaged(cause: git2::Error) -> Error {
    refused(format!("is damaged or not whole: {}", cause.message()))
}

/// The commit of this user's branch or of the only one, the user that it is named after, and the pack.
fn split<'a>(bundle: &'a [u8], user: &UserId) -> Result<(Oid, Option<UserId>, &'a [u8])> {
    let rest =
        [b"# v2 git bundle\n", b"# v3 git bundle\n"].iter().find_map(|start| bundle.strip_prefix(*start));
    let parts =
        rest.and_then(|rest| Some(rest.split_at(rest.windows(2).position(|pair| pair == b"\n\n")? + 2)));
    let (header, pack) =
        parts.ok_or_else(|| refused("is not a git bundle; send it with curl --data-binary"))?;
    let (header, mut branches) = (String::from_utf8_lossy(header), Vec::new());
    for line in header.lines().filter(|line| !line.is_empty() && *line != "@object-format=sha1") {
        if line.starts_with(['-', '@']) {
            return Err(refused("must hold a whole SHA-1 history, with no prerequisite or filter"));
        }
        let head = line.split_once(' ').and_then(|(id, name)| Some((Oid::from_str(id).ok()?, name)));
        branches.push(head.ok_or_else(|| refused("has a line in its header that names no commit"))?);
    }
    let own = format!("refs/heads/{}", user.branch());
    let filters: [&dyn Fn(&str) -> bool; 4] = [
        &|name| name == own,
        &|name| name.starts_with(USER_REFS),
        &|name| name.starts_with("refs/heads/"),
        &|_| true,
    ];
    let choices =
        filters.map(|is_wanted| branches.iter().filter(|(_, name)| is_wanted(name)).collect::<Vec<_>>());
    match choices.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
        Some([(commit, name)]) => {
            Ok((*commit, name.strip_prefix(USER_REFS).and_then(UserId::stored_as), pack))
        }
        _ => Err(refused(format!("must hold one branch, or {}", user.branch()))),
    }
}

/// libgit2 unpacks whatever size an object claims, so the claims are added up first.
fn measure(pack: &[u8]) -> Result<()> {
    let cut_short = |_| refused("is damaged or not whole: its pack cannot be read");
    let [b'P', b'A', b'C', b'K', _, _, _, _, a, b, c, d, ref rest @ ..] = *pack else {
        return Err(refused("holds no pack"));
    };
    let (count, mut rest, mut total) = (u32::from_be_bytes([a, b, c, d]), rest, 0);
    if count > MAX_OBJECTS {
        return Err(refused(format!("holds more than {MAX_OBJECTS} objects")));
    }
    for _ in 0..count {
        let size = unpacked_size(&mut rest).map_err(cut_short)?;
        if size > MAX_OBJECT_BYTES {
            return Err(refused(format!("holds a file of more than {} MiB", MAX_OBJECT_BYTES >> 20)));
        }
        total += size;
        if total > MAX_HISTORY_BYTES {
            return Err(refused(format!("unpacks to more than {} GiB", MAX_HISTORY_BYTES >> 30)));
        }
    }
    Ok(())
}

/// Reads past one entry of a pack.
fn unpacked_size(pack: &mut &[u8]) -> io::Result<u64> {
    const DELTA_BY_OFFSET: u64 = 6;
    const DELTA_BY_ID: u64 = 7;
    let header = varint(pack)?;
    let (kind, stored) = (header >> 4 & 7, header >> 7 << 4 | header & 15);
    match kind {
        DELTA_BY_OFFSET => drop(varint(pack)?),
        DELTA_BY_ID => pack.read_exact(&mut [0; 20])?,
        _ => {}
    }
    if stored > MAX_OBJECT_BYTES {
        return Ok(stored);
    }
    let mut data = ZlibDecoder::new(pack).take(stored + 1);
    // A delta starts with the size of its base and then that of its result.
    let result =
        if kind >= DELTA_BY_OFFSET { varint(&mut data).and_then(|_| varint(&mut data))? } else { 0 };
    io::copy(&mut data, &mut io::sink())?;
    if data.limit() == 1 { Ok(stored.max(result)) } else { Err(io::ErrorKind::InvalidData.into()) }
}

fn varint(input: &mut impl Read) -> io::Result<u64> {
    let (mut value, mut byte) = (0, [0]);
    for shift in (0..63).step_by(7) {
        input.read_exact(&mut byte)?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok(value);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}

/// What a checkout would write. A small bundle can name one folder many times over.
#[derive(Clone, Copy, Default)]
struct Extent {
    files: u64,
    bytes: u64,
    depth: usize,
}

fn check_history(repo: &Repository, tip: Oid) -> Result<()> {
    let (mut walk, mut known) = (repo.revwalk()?, HashMap::new());
    walk.push(tip).map_err(damaged)?;
    for id in walk {
        let commit = id.and_then(|id| repo.find_commit(id)).map_err(damaged)?;
        extent(repo, commit.tree_id(), 0, &mut known)?;
    }
    Ok(())
}

fn extent(repo: &Repository, tree: Oid, above: usize, known: &mut HashMap<Oid, Extent>) -> Result<Extent> {
    if above + known.get(&tree).map_or(0, |extent| extent.depth) > MAX_DEPTH {
        return Err(refused(format!("has folders more than {MAX_DEPTH} deep")));
    }
    if let Some(extent) = known.get(&tree) {
        return Ok(*extent);
    }
    let mut sum = Extent::default();
    for entry in &repo.find_tree(tree).map_err(damaged)? {
        let name = String::from_utf8_lossy(entry.name_bytes());
        if !is_plain_name(entry.name_bytes()) {
            return Err(refused(format!("has a file named {name:?}, which no memory can have")));
        }
        let own = match (entry.filemode(), known.get(&entry.id())) {
            (mode, _) if mode == i32::from(FileMode::Tree) => extent(repo, entry.id(), above + 1, known)?,
            (mode, _)
                if entry.kind() != Some(git2::ObjectType::Blob) || mode == i32::from(FileMode::Link) =>
            {
                return Err(refused(format!(
                    "has a link or submodule, {name:?}; a memory holds plain files"
                )));
            }
            (_, Some(seen)) => *seen,
            (_, None) => Extent {
                files: 1,
                bytes: repo.find_blob(entry.id()).map_err(damaged)?.size() as u64,
                depth: 0,
            },
        };
        known.insert(entry.id(), own);
        // A folder counts as a file, or empty ones would be free.
        sum.files += own.files + u64::from(own.depth > 0 || own.files == 0);
        (sum.bytes, sum.depth) = (sum.bytes + own.bytes, sum.depth.max(own.depth + 1));
        if sum.files > MAX_FILES || sum.bytes > MAX_TREE_BYTES {
            return Err(refused(format!(
                "has a commit of more than {MAX_FILES} files or {} MiB",
                MAX_TREE_BYTES >> 20
            )));
        }
    }
    known.insert(tree, sum);
    Ok(sum)
}

/// Windows and macOS take several other spellings for `.git`.
fn is_plain_name(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| {
        let bare: String = name.split(':').take(1).flat_map(str::chars).filter(char::is_ascii).collect();
        let is_gits =
            [".git", "git~1", ".gitmodules"].contains(&bare.to_lowercase().trim_end_matches(['.', ' ']));
        !is_gits && name.len() <= MAX_NAME_BYTES && !name.contains('/') && MemoryPath::new(name).is_ok()
    })
}
