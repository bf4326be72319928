//! Goes through the files, and hands each to the reader of its format.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use chrono::{Local, NaiveDate};
use serde_json::Value;

use super::sources::{Container, Listing, Source};
use super::spool::Spool;
use super::talk::{Naming, Talk, session_id};
use super::tally::Remarks;
use super::{conversations, documents, mail, pdf, progress_bar, slack, text_files};
use crate::base::dates::{self, find_date, is_too_far_ahead};
use crate::base::text;
use crate::edges::cli::arguments::Ingest;
use crate::edges::cli::{Result, about};
use crate::edges::client::CallError;
use crate::{Error, SessionId, UserId};

/// For a file that is read whole. JSON and mbox files are read piece by piece, and may be of any size.
const MAX_FILE_BYTES: u64 = 64 << 20;
const NAMES_SHOWN: usize = 5;
const SPEAKERS_SHOWN: usize = 20;

/// The reason, to follow the file's name.
pub type Outcome<T = ()> = std::result::Result<T, String>;

pub struct Found {
    /// Oldest first.
    pub spool: Spool,
    /// As `POST facts` takes them.
    pub facts: Vec<Value>,
    pub remarks: Remarks,
}

pub struct Reader<'a> {
    pub asked: &'a Ingest,
    pub user: &'a UserId,
    pub found: Found,
    pub today: NaiveDate,
    pub slack_names: slack::Names,
    /// The files that the chats so far name as sent in them. Anyone may have written those.
    pub attached: HashSet<PathBuf>,
    /// Whom the mem0 exports so far are about.
    pub mem0_user: Option<String>,
    date: Option<NaiveDate>,
    /// The key of the first document of each title.
    titles: HashMap<String, String>,
}

impl<'a> Reader<'a> {
    /// A file that was named must be readable. One that was found in a folder or an archive is skipped if it is not.
    pub fn read_all(asked: &'a Ingest, user: &'a UserId) -> Result<Found> {
        let date = asked.date.as_deref().map(dates::parse_date).transpose();
        let spool = Spool::new().map_err(|cause| about(&std::env::temp_dir(), cause))?;
        let mut reader = Self {
            asked,
            user,
            found: Found { spool, facts: Vec::new(), remarks: Remarks::default() },
            today: Local::now().date_naive(),
            slack_names: slack::Names::default(),
            attached: HashSet::new(),
            mem0_user: None,
            date: date.map_err(|why| Error::invalid("--date", why))?,
            titles: HashMap::new(),
        };
        for path in &asked.files {
            if path.is_dir() {
                reader.listed(path, Listing::of_folder(path));
            } else {
                let source = Source::on_disk(path).map_err(|cause| about(path, cause))?;
                reader.file(&mut Container::Disk, &source).map_err(|why| about(path, why))?;
            }
        }
        reader.finish()
    }

    fn finish(self) -> Result<Found> {
        let Self { asked, mut found, .. } = self;
        let talks = &mut found.spool.talks;
        match (talks.as_mut_slice(), &asked.session) {
            ([], _) if found.facts.is_empty() => {
                let remarks = [found.remarks.errors, found.remarks.warnings].concat().join("; ");
                return Err(CallError::new("invalid_file", format!("there is nothing to store. {remarks}")));
            }
            ([only], Some(id)) => {
                (only.session_id, only.naming) = (SessionId::new(id)?.to_string(), Naming::Own);
            }
            (_, Some(_)) => {
                let why = format!("is for one conversation, and there are {}", talks.len());
                return Err(Error::invalid("--session", why).into());
            }
            (_, None) => {}
        }
        if !asked.me.is_empty() && talks.iter().all(|talk| talk.user_name.is_none()) {
            let speakers: BTreeSet<&str> =
                talks.iter().flat_map(|it| &it.speakers).map(String::as_str).collect();
            let speakers =
                Vec::from_iter(speakers.iter().take(SPEAKERS_SHOWN).map(|name| format!("\"{name}\"")))
                    .join(", ");
            return Err(Error::invalid(
                "--me",
                format!("names nobody who speaks; the speakers are {speakers}"),
            )
            .into());
        }
        talks.sort_by_key(|talk| talk.date);
        Ok(found)
    }

    fn listed(&mut self, root: &Path, listing: Listing) {
        let Listing { mut container, wanted, unknown, mut beside_export, failures } = listing;
        self.found.remarks.errors.extend(failures);
        let progress = progress_bar("Reading", wanted.len());
        for source in progress.wrap_iter(wanted.iter()) {
            if self.attached.contains(&source.path) {
                beside_export += 1;
                continue;
            }
            let (talks, facts) = (self.found.spool.talks.len(), self.found.facts.len());
            let Err(why) = self.file(&mut container, source) else { continue };
            self.found.spool.talks.truncate(talks);
            self.found.facts.truncate(facts);
            // An export's folder has other JSON files too.
            if why == conversations::UNKNOWN {
                self.warn(&source.path, format!("{why}, and was left out"));
            } else {
                self.fail(&source.path, why);
            }
        }
        if !unknown.is_empty() {
            let name = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).display().to_string();
            let names = Vec::from_iter(unknown.iter().take(NAMES_SHOWN).map(name)).join(", ");
            let (count, more) = (unknown.len(), if unknown.len() > NAMES_SHOWN { ", …" } else { "" });
            self.warn(root, format!("{count} file(s) with an unknown ending were left out: {names}{more}"));
        }
        if beside_export > 0 {
            self.warn(
                root,
                format!("{beside_export} upload(s) and other file(s) of an export were left out"),
            );
        }
    }

    fn file(&mut self, container: &mut Container, source: &Source) -> Outcome {
        let ending = source.ending();
        if ending == "zip" {
            let Container::Disk = container else {
                return Err("is an archive in an archive; unpack the outer one".into());
            };
            self.listed(&source.path, Listing::of_archive(source)?);
            return Ok(());
        }
        let mut input = BufReader::new(container.open(source).map_err(|cause| cause.to_string())?);
        let start = input.fill_buf().map_err(|cause| cause.to_string())?;
        if ending == "mbox" || (ending != "eml" && mail::is_mailbox(start)) {
            return self.mailbox(source, input);
        } else if ending.contains("json") && source.size > conversations::STREAMED_FROM {
            let decoded = text::encoding::reader(input, self.asked.encoding);
            return self.json(source, &source.stem().unwrap_or_default(), BufReader::new(decoded));
        }
        let mut bytes = Vec::new();
        if source.size <= MAX_FILE_BYTES {
            input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
        }
        if source.size.max(bytes.len() as u64) > MAX_FILE_BYTES {
            Err(format!(
                "is larger than {} MiB, which only JSON, mbox and zip files may be",
                MAX_FILE_BYTES >> 20
            ))
        } else if bytes.starts_with(b"%PDF-") || (ending == "pdf" && !bytes.is_empty()) {
            self.add(source, documents::foreign(source, &pdf::text(&bytes)?)?)
        } else if ending == "eml"
            && let Some(talk) = self.single_mail(source, &bytes)
        {
            self.add(source, talk)
        } else {
            text_files::read(self, source, &bytes)
        }
    }

    /// Takes a conversation, and dates it by its file if it has no date of its own.
    pub fn add(&mut self, source: &Source, mut talk: Talk) -> Outcome {
        if talk.conversation.is_blank() {
            self.warn(&source.path, format!("{} has no text", talk.id));
            return Ok(());
        }
        if self.date.is_some() {
            talk = Talk { date: self.date, began: None, is_dated_by_messages: false, ..talk };
        } else if talk.date.is_none() {
            talk.date = self.date_in(&source.name())?.or(source.changed.map(|day| day.min(self.today)));
        }
        if let Some(Err(why)) = talk.date.map(|day| dates::check_not_ahead("date", day, self.today)) {
            self.fail(&source.path, format!("{}: {why}", talk.id));
            return Ok(());
        }
        if let Naming::Document(key) = &talk.naming
            && self.titles.entry(talk.id.clone()).or_insert_with(|| key.clone()) != key
        {
            talk.id = session_id(&format!("{} {}", source.folder_name(), talk.id));
        }
        let mut spool = |part| self.found.spool.add(part, self.asked);
        talk.parts()
            .into_iter()
            .try_for_each(&mut spool)
            .map_err(|cause| format!("cannot be set aside: {cause}"))
    }

    /// A day that is still to come is what a note is about, and not when it was written.
    pub fn date_in(&self, name: &str) -> Outcome<Option<NaiveDate>> {
        if self.date.is_some() {
            return Ok(self.date);
        }
        let date = find_date(name, self.asked.date_order).map_err(unclear_date)?;
        Ok(date.filter(|date| !is_too_far_ahead(*date, self.today)))
    }

    /// The day that a file gives in a field for it. One that cannot be read is pointed out.
    pub fn date_in_field(&mut self, source: &Source, written: &str) -> Outcome<Option<NaiveDate>> {
        let found = find_date(written, self.asked.date_order).map_err(unclear_date);
        let date = match self.date {
            Some(given) => Some(given),
            None => found?.or(dates::parse_date(written).ok()),
        };
        if date.is_none() && !written.trim().is_empty() {
            self.warn(
                &source.path,
                format!("its date {:?} cannot be read, and was passed over", text::clip(written.trim(), 60)),
            );
        }
        Ok(date)
    }

    pub fn warn(&mut self, path: &Path, why: impl std::fmt::Display) {
        self.found.remarks.warnings.push(about(path, why).detail);
    }

    pub fn fail(&mut self, path: &Path, why: impl std::fmt::Display) {
        self.found.remarks.errors.push(about(path, why).detail);
    }
}

pub fn unclear_date(why: String) -> String {
    format!("{why}; give --date-order dmy, mdy or ymd")
}
