//! The files in a folder or a zip archive, and which of them are wanted.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use chrono::{DateTime, Local, NaiveDate};
use regex::Regex;
use zip::ZipArchive;

use crate::base::text;
use crate::edges::cli::is_standard_stream;

const ENDINGS: &str = "txt text md markdown vtt srt sbv eml mbox json jsonl ndjson pdf html htm zip";
const MAX_ARCHIVED_FILES: usize = 200_000;
/// Of the files that are read. Pictures and other attachments do not count.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// Text shrinks to a tenth or so. Only a file that was made to fill a disk shrinks this much.
const MAX_RATIO: u64 = 500;
const HARMLESS_BYTES: u64 = 16 << 20;
/// These stand beside `conversations.json` in ChatGPT's and Claude's exports.
const EXPORT_MARKS: [&str; 6] = [
    "chat.html",
    "user.json",
    "users.json",
    "projects.json",
    "message_feedback.json",
    "export_manifest.json",
];

static CONVERSATIONS: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^conversations(-\d+)?\.json$"));

pub struct Source {
    /// As it is shown. For a file in an archive, it goes on from the archive's path.
    pub path: PathBuf,
    /// The same wherever the command is run from.
    pub key: String,
    pub size: u64,
    pub changed: Option<NaiveDate>,
    index_in_archive: usize,
}

pub enum Container {
    Disk,
    Zip(ZipArchive<BufReader<File>>),
}

/// What a folder or an archive holds.
pub struct Listing {
    pub container: Container,
    pub wanted: Vec<Source>,
    /// The files with an unknown ending.
    pub unknown: Vec<PathBuf>,
    /// How many uploads and account files stand beside an export's conversations.
    pub beside_export: usize,
    /// The files that could not be looked at, each with the reason.
    pub failures: Vec<String>,
}

impl Source {
    pub fn on_disk(path: &Path) -> io::Result<Self> {
        let mut source =
            Self { path: path.to_owned(), key: String::new(), size: 0, changed: None, index_in_archive: 0 };
        if !is_standard_stream(path) {
            let about = path.metadata()?;
            source.key = path.canonicalize().unwrap_or(path.to_owned()).to_string_lossy().into_owned();
            source.size = about.len();
            source.changed = about.modified().ok().map(|time| DateTime::<Local>::from(time).date_naive());
        }
        Ok(source)
    }

    /// In lower case.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub fn ending(&self) -> String {
        self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// `None` for standard input.
    pub fn stem(&self) -> Option<String> {
        let stem = self.path.file_stem().filter(|_| !is_standard_stream(&self.path));
        stem.map(|stem| stem.to_string_lossy().into_owned())
    }

    /// The name of the folder or the archive that it is in.
    pub fn folder_name(&self) -> String {
        let folder = Path::new(&self.key).parent().and_then(Path::file_name).unwrap_or_default();
        folder.to_string_lossy().trim_end_matches(".zip").to_owned()
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

impl Container {
    pub fn open(&mut self, source: &Source) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            // An entry that is larger than it says is cut, and so fails its checksum or its format.
            Self::Zip(archive) => Box::new(archive.by_index(source.index_in_archive)?.take(source.size + 1)),
            Self::Disk if is_standard_stream(&source.path) => Box::new(io::stdin()),
            Self::Disk => Box::new(File::open(&source.path)?),
        })
    }
}

impl Listing {
    pub fn of_folder(folder: &Path) -> Self {
        let (mut sources, mut failures) = (Vec::new(), Vec::new());
        let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in
            entries.filter_entry(|it| it.depth() == 0 || !is_hidden(&it.file_name().to_string_lossy()))
        {
            match entry.map(walkdir::DirEntry::into_path) {
                Ok(path) if !path.is_file() => {}
                Ok(path) => match Source::on_disk(&path) {
                    Ok(source) => sources.push(source),
                    Err(cause) => failures.push(format!("{}: {cause}", path.display())),
                },
                Err(cause) => failures.push(cause.to_string()),
            }
        }
        Self { failures, ..Self::sorted(Container::Disk, sources) }
    }

    /// Nothing is unpacked onto the disk, so an entry's name is only ever a label.
    pub fn of_archive(zip: &Source) -> Result<Self, String> {
        let unreadable = |cause: &dyn std::fmt::Display| format!("cannot be read as a zip archive ({cause})");
        let file = File::open(&zip.path).map_err(|cause| cause.to_string())?;
        let archive = ZipArchive::new(BufReader::new(file)).map_err(|cause| unreadable(&cause))?;
        if archive.len() > MAX_ARCHIVED_FILES {
            return Err(format!("has more than {MAX_ARCHIVED_FILES} files"));
        }
        let mut sources = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(|cause| unreadable(&cause))?;
            let name = entry.name().map_err(|cause| unreadable(&cause))?.replace('\\', "/");
            let name = name.trim_start_matches('/');
            if name.ends_with('/') || name.split('/').any(is_hidden) {
                continue;
            }
            let changed = entry.last_modified().filter(|time| time.year() > 1980);
            let day = |time: zip::DateTime| {
                NaiveDate::from_ymd_opt(time.year().into(), time.month().into(), time.day().into())
            };
            sources.push(Source {
                path: zip.path.join(name),
                key: format!("{}/{name}", zip.key),
                size: entry.size().min(MAX_UNPACKED_BYTES + 1),
                changed: changed.and_then(day).or(zip.changed),
                index_in_archive: index,
            });
        }
        sources.sort_by(|a, b| a.path.cmp(&b.path));
        let listing = Self::sorted(Container::Zip(archive), sources);
        match listing.wanted.iter().map(|source| source.size).sum::<u64>() {
            unpacked if unpacked > MAX_UNPACKED_BYTES => {
                Err(format!("unpacks to more than {} GiB of text", MAX_UNPACKED_BYTES >> 30))
            }
            unpacked if unpacked > HARMLESS_BYTES && unpacked / MAX_RATIO > zip.size => {
                Err(format!("unpacks to more than {MAX_RATIO} times its size"))
            }
            _ => Ok(listing),
        }
    }

    fn sorted(container: Container, sources: Vec<Source>) -> Self {
        let mut names: HashMap<PathBuf, Vec<String>> = HashMap::new();
        sources.iter().for_each(|it| names.entry(it.folder().to_owned()).or_default().push(it.name()));
        let exports: HashMap<PathBuf, Export> =
            names.into_iter().filter_map(|(folder, names)| Some((folder, Export::of(&names)?))).collect();
        let is_beside = |source: &Source| {
            let mut around = source.folder().ancestors().filter_map(|it| Some((it, exports.get(it)?)));
            around.next().is_some_and(|(root, export)| export.leaves_out(source, root))
        };
        let (beside, sources): (Vec<_>, Vec<_>) = sources.into_iter().partition(is_beside);
        let is_known = |source: &Source| ENDINGS.split(' ').any(|known| known == source.ending());
        let (mut wanted, unknown): (Vec<_>, Vec<_>) = sources.into_iter().partition(is_known);
        // Slack's messages name people by the ids in the one, and the other tells which files were sent in it.
        wanted.sort_by_cached_key(|source| {
            !source.name().ends_with("users.json") && !source.name().contains("whatsapp")
        });
        let unknown = unknown.into_iter().map(|source| source.path).collect();
        Self { container, wanted, unknown, beside_export: beside.len(), failures: Vec::new() }
    }
}

/// A folder that a service wrote, in which only some files are conversations.
enum Export {
    ChatGptOrClaude,
    /// It has a `conversations.json`, but may be any folder.
    Unsure,
    Slack,
    WhatsApp,
}

impl Export {
    fn of(names: &[String]) -> Option<Self> {
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        let is_marked = !has("conversations.json") || EXPORT_MARKS.into_iter().any(has);
        if names.iter().any(|name| CONVERSATIONS.is_match(name)) {
            Some(if is_marked { Self::ChatGptOrClaude } else { Self::Unsure })
        } else if has("channels.json") {
            Some(Self::Slack)
        } else {
            // Whatever was sent in the chat lies beside it.
            has("_chat.txt").then_some(Self::WhatsApp)
        }
    }

    fn leaves_out(&self, source: &Source, root: &Path) -> bool {
        let name = source.name();
        match self {
            Self::ChatGptOrClaude => !CONVERSATIONS.is_match(&name),
            Self::Unsure => name.starts_with("file-") || name.starts_with("file_"),
            Self::Slack => {
                source.folder() == root && name.ends_with(".json") && !name.ends_with("users.json")
            }
            Self::WhatsApp => {
                name.bytes().take_while(u8::is_ascii_digit).count() == 8 && name[8..].starts_with('-')
            }
        }
    }
}

fn is_hidden(name: &str) -> bool {
    (name.starts_with('.') && name != "." && name != "..") || name == "__MACOSX"
}
