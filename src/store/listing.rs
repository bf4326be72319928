//! A folder's listing, in the bytes of git's tree format.
//!
//! That of the transcripts has an entry for every session, and a version for nearly every commit. libgit2 takes several
//! times as long to parse or rebuild one as it does to read or hash it.

use git2::{FileMode, ObjectType, Odb, OdbObject, Oid};

use crate::base::error::{Error, Result};

const ID_BYTES: usize = 20;
const FILE: &[u8] = b"100644";
const FOLDER: &[u8] = b"40000";

pub(super) struct Listing<'a>(Option<OdbObject<'a>>);

/// A mode, a space, a name, a zero and an id.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Entry<'a> {
    bytes: &'a [u8],
    name_start: usize,
}

impl<'a> Listing<'a> {
    /// With no id it is empty.
    pub fn read(database: &'a Odb, tree: Option<Oid>) -> Result<Self> {
        tree.map_or(Ok(Self(None)), |id| Self::of(database.read(id)?))
    }

    pub fn of(object: OdbObject<'a>) -> Result<Self> {
        match object.kind() {
            ObjectType::Tree => Ok(Self(Some(object))),
            kind => Err(Error::storage(format!("a folder is a {kind}"))),
        }
    }

    pub fn entries(&self) -> Result<Vec<Entry<'_>>> {
        let mut rest = self.0.as_ref().map_or(&[][..], OdbObject::data);
        let mut entries = Vec::with_capacity(rest.len() / 48);
        while !rest.is_empty() {
            entries
                .push(take_entry(&mut rest).ok_or_else(|| Error::storage("a folder's listing is damaged"))?);
        }
        Ok(entries)
    }
}

fn take_entry<'a>(rest: &mut &'a [u8]) -> Option<Entry<'a>> {
    let head = std::ffi::CStr::from_bytes_until_nul(rest).ok()?.to_bytes();
    let name_start = head.iter().position(|byte| *byte == b' ')? + 1;
    Some(Entry { bytes: rest.split_off(..head.len() + 1 + ID_BYTES)?, name_start })
}

impl<'a> Entry<'a> {
    pub fn name(self) -> &'a [u8] {
        &self.bytes[self.name_start..self.bytes.len() - 1 - ID_BYTES]
    }

    pub fn id(self) -> Oid {
        Oid::from_bytes(&self.bytes[self.bytes.len() - ID_BYTES..]).unwrap_or(Oid::ZERO_SHA1)
    }

    pub fn is_folder(self) -> bool {
        self.mode().strip_prefix(b"0").unwrap_or(self.mode()) == FOLDER
    }

    /// Links and submodules are no part of a memory.
    pub fn is_file(self) -> bool {
        self.mode().starts_with(b"100")
    }

    pub fn has_plain_mode(self) -> bool {
        [FILE, FOLDER].contains(&self.mode())
    }

    fn mode(self) -> &'a [u8] {
        &self.bytes[..self.name_start - 1]
    }
}

/// The entries of each listing, without those at either end that both have. A large folder mostly changes in one place.
pub(super) fn unlike_parts<'a, 'b>(old: &'b [Entry<'a>], new: &'b [Entry<'a>]) -> [&'b [Entry<'a>]; 2] {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    [old, new].map(|entries| &entries[start..entries.len() - end])
}

/// The bytes of a listing with these entries, and with new ones under names that it does not have.
pub(super) fn spliced(mut kept: &[Entry], mut added: Vec<(&str, Oid, FileMode)>) -> Vec<u8> {
    // Git sorts a folder as if its name ended with a slash.
    let order = |name: &[u8], is_folder: bool| [name, if is_folder { b"/" } else { b"" }].concat();
    added.sort_by_cached_key(|(name, _, mode)| order(name.as_bytes(), *mode == FileMode::Tree));
    let mut bytes = Vec::new();
    for (name, id, mode) in added {
        let place = order(name.as_bytes(), mode == FileMode::Tree);
        let before;
        (before, kept) =
            kept.split_at(kept.partition_point(|entry| order(entry.name(), entry.is_folder()) < place));
        before.iter().for_each(|entry| bytes.extend_from_slice(entry.bytes));
        let mode = if mode == FileMode::Tree { FOLDER } else { FILE };
        bytes.extend([mode, b" ", name.as_bytes(), b"\0", id.as_bytes()].concat());
    }
    kept.iter().for_each(|entry| bytes.extend_from_slice(entry.bytes));
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spliced_listing_is_the_one_that_libgit2_builds() {
        let folder = tempfile::tempdir().unwrap();
        let repo = git2::Repository::init_bare(folder.path()).unwrap();
        let (database, file) = (repo.odb().unwrap(), repo.blob(b"").unwrap());
        let inner = repo.treebuilder(None).unwrap().write().unwrap();
        let mut rng = fastrand::Rng::with_seed(23);
        for _ in 0..50 {
            let mut names = ["a", "a.md", "a-b", "a0", "a b", "ab", "é", "B", ".x"];
            rng.shuffle(&mut names);
            let all = names.map(|name| {
                if rng.bool() { (name, file, FileMode::Blob) } else { (name, inner, FileMode::Tree) }
            });
            let built = |entries: &[(&str, Oid, FileMode)]| {
                let mut builder = repo.treebuilder(None).unwrap();
                for (name, id, mode) in entries {
                    builder.insert(name, *id, (*mode).into()).unwrap();
                }
                builder.write().unwrap()
            };
            let (old, added) = all.split_at(rng.usize(..=all.len()));
            let listing = Listing::read(&database, Some(built(old))).unwrap();
            let bytes = spliced(&listing.entries().unwrap(), added.to_vec());
            assert_eq!(Oid::hash_object(ObjectType::Tree, &bytes).unwrap(), built(&all));
        }
    }
}
