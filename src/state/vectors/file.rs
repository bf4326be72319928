//! The file that holds one user's embeddings: a header, and then records of one size.
//!
//! It is only ever added to, or replaced whole. It is not synced: a record that a crash has torn fails its checksum,
//! and its text is embedded again.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::search::{Embedding, Key};

const MAGIC: u64 = u64::from_le_bytes(*b"dmvec002");
const WORD: usize = size_of::<u64>();
const HEADER_BYTES: u64 = 6 * WORD as u64;
const COPIED_AT_ONCE: usize = 1000;
const MAX_DIMENSIONS: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub struct Header {
    /// The id of the model's space.
    pub model: u64,
    pub dimensions: u64,
    /// The user's epoch. The file has nothing that was erased before it.
    pub epoch: u64,
    /// Random, so that a reader can tell a file that has grown from one that was replaced.
    pub version: u64,
    /// The key of the commit id at which no text was left to embed; or 0.
    pub complete_at: Key,
}

pub struct VectorFile {
    file: File,
    pub header: Header,
}

impl Header {
    fn bytes(&self) -> Vec<u8> {
        [MAGIC, self.model, self.dimensions, self.epoch, self.version, self.complete_at]
            .map(u64::to_le_bytes)
            .concat()
    }

    /// A key, an embedding and a checksum.
    fn record_bytes(&self) -> u64 {
        self.dimensions + 2 * WORD as u64
    }
}

impl VectorFile {
    /// `None` if there is none, or none that can be read.
    pub fn open(path: &Path) -> Option<Self> {
        let mut file = OpenOptions::new().read(true).write(true).open(path).ok()?;
        let mut words = [[0; WORD]; HEADER_BYTES as usize / WORD];
        file.read_exact(words.as_flattened_mut()).ok()?;
        let [magic, model, dimensions, epoch, version, complete_at] = words.map(u64::from_le_bytes);
        let header = Header { model, dimensions, epoch, version, complete_at };
        (magic == MAGIC && dimensions <= MAX_DIMENSIONS).then_some(Self { file, header })
    }

    /// Takes the place of any file at the path, at once and with the records that `fill` adds.
    pub fn create(
        path: &Path,
        header: Header,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<Self> {
        let partial = partial_path(path);
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file =
            OpenOptions::new().read(true).write(true).create(true).truncate(true).open(&partial)?;
        file.write_all(&header.bytes())?;
        let mut created = Self { file, header };
        fill(&mut created)?;
        fs::rename(partial, path).map(|()| created)
    }

    pub fn remove(path: &Path) -> io::Result<()> {
        [path, &partial_path(path)].into_iter().filter(|path| path.exists()).try_for_each(fs::remove_file)
    }

    /// Whole ones, sound or not.
    pub fn count(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len().saturating_sub(HEADER_BYTES) / self.header.record_bytes())
    }

    /// Gives `found` each sound record from the `first` on, and says how many are sound or not in all.
    pub fn read(&mut self, first: u64, mut found: impl FnMut(Key, Embedding)) -> io::Result<u64> {
        let count = self.count()?;
        self.seek_record(first)?;
        let mut reader = BufReader::with_capacity(1 << 16, &self.file);
        let mut record = vec![0; self.header.record_bytes() as usize];
        for _ in first..count {
            reader.read_exact(&mut record)?;
            let (content, sum) = record.split_at(record.len() - WORD);
            if let Some((key, components)) = content.split_first_chunk().filter(|_| *sum == checksum(content))
            {
                found(Key::from_le_bytes(*key), Embedding::from_bytes(components));
            }
        }
        Ok(count)
    }

    /// Adds the sound records of another file whose keys are wanted, a few at a time.
    pub fn copy_from(&mut self, other: &mut Self, mut is_wanted: impl FnMut(Key) -> bool) -> io::Result<()> {
        let (mut records, mut written) = (Vec::new(), Ok(()));
        other.read(0, |key, embedding| {
            records.extend(is_wanted(key).then_some((key, embedding)));
            if records.len() >= COPIED_AT_ONCE && written.is_ok() {
                written = self.append(&std::mem::take(&mut records));
            }
        })?;
        written.and_then(|()| self.append(&records))
    }

    /// It writes over what a crash has left of a last record.
    pub fn append(&mut self, records: &[(Key, Embedding)]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for (key, embedding) in records {
            let start = bytes.len();
            bytes.extend(key.to_le_bytes().into_iter().chain(embedding.bytes()));
            bytes.extend(checksum(&bytes[start..]));
        }
        self.seek_record(self.count()?)?;
        self.file.write_all(&bytes)
    }

    pub fn mark_complete(&mut self, commit: Key) -> io::Result<()> {
        self.header.complete_at = commit;
        self.file.rewind()?;
        self.file.write_all(&self.header.bytes())
    }

    fn seek_record(&mut self, record: u64) -> io::Result<u64> {
        self.file.seek(SeekFrom::Start(HEADER_BYTES + record * self.header.record_bytes()))
    }
}

/// No user's storage name ends like this.
fn partial_path(path: &Path) -> std::path::PathBuf {
    path.with_added_extension("lock")
}

fn checksum(bytes: &[u8]) -> [u8; WORD] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    u64::from(crc.sum()).to_le_bytes()
}
