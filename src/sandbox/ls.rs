//! `ls`. A file's time is that of the last commit that changed it.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};

use super::files::{MISSING, join, normal};
use super::options::Options;
use super::{Process, Run};
use crate::store::Version;

const OPTIONS: &str =
    "1 a|all A|almost-all d|directory F|p|classify l h|human-readable r|reverse R|recursive S t";
const BLOCK: usize = 4096;

struct Listing {
    options: Options,
    times: HashMap<String, DateTime<Utc>>,
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let (options, files) = (Options::parse("ls", &[OPTIONS], arguments)?, &process.sandbox.files);
    let times = if options.has("l") || options.has("t") { last_changes(process)? } else { HashMap::new() };
    let operands = if options.operands.is_empty() { vec![".".to_owned()] } else { options.operands.clone() };
    let (titled, listing) = (operands.len() > 1 || options.has("R"), Listing { options, times });
    let (found, missing): (Vec<_>, Vec<_>) = operands.into_iter().partition(|path| files.exists(path));
    missing.iter().for_each(|path| process.complain(&format!("cannot access '{path}': {MISSING}")));
    let found = listing.sorted(process, found.into_iter().map(|path| (path.clone(), path)).collect())?;
    let opens = |entry: &Entry| entry.is_folder && !listing.options.has("d");
    let (mut folders, plain): (Vec<Entry>, Vec<Entry>) = found.into_iter().partition(opens);
    listing.print(process, &plain)?;
    folders.reverse();
    while let Some(Entry { path, .. }) = folders.pop() {
        if titled {
            process.line(&format!("{}{path}:", if process.stdout.is_empty() { "" } else { "\n" }))?;
        }
        let all = listing.options.last_of(&["a", "A"]).map(|(key, _)| key);
        let names = files
            .folder(&path)
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|name| all.is_some() || !name.starts_with('.'));
        let names = [".", ".."].into_iter().filter(|_| all == Some("a")).chain(names);
        let entries =
            listing.sorted(process, names.map(|name| (name.to_owned(), join(&path, name))).collect())?;
        if listing.options.has("l") {
            let bytes: usize = entries.iter().map(|entry| entry.size.next_multiple_of(BLOCK)).sum();
            process.line(&format!(
                "total {}",
                if listing.options.has("h") { human(bytes) } else { (bytes / 1024).to_string() }
            ))?;
        }
        listing.print(process, &entries)?;
        let descends = |entry: &Entry| {
            listing.options.has("R") && entry.is_folder && ![".", ".."].contains(&entry.name.as_str())
        };
        folders.extend(entries.into_iter().filter(descends).rev());
    }
    process.status(2)
}

struct Entry {
    name: String,
    path: String,
    is_folder: bool,
    size: usize,
    time: DateTime<Utc>,
}

impl Listing {
    /// Takes each entry's name and path.
    fn sorted(&self, process: &Process, named: Vec<(String, String)>) -> Run<Vec<Entry>> {
        let (sandbox, mut entries) = (process.sandbox, Vec::new());
        for (name, path) in named {
            process.tick()?;
            let blob = sandbox.files.blob(&path);
            let measured = blob.filter(|_| self.options.has("l") || self.options.has("S"));
            let size =
                measured.map(|blob| sandbox.history.text(blob)).transpose()?.map_or(BLOCK, |text| text.len());
            let time = self.times.get(&normal(&path).unwrap_or_default()).copied().unwrap_or(sandbox.now);
            entries.push(Entry { name, path, is_folder: blob.is_none(), size, time });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        match self.options.last_of(&["S", "t"]) {
            Some(("S", _)) => entries.sort_by_key(|entry| std::cmp::Reverse(entry.size)),
            Some(_) => entries.sort_by_key(|entry| std::cmp::Reverse(entry.time)),
            None => {}
        }
        if self.options.has("r") {
            entries.reverse();
        }
        Ok(entries)
    }

    fn print(&self, process: &mut Process, entries: &[Entry]) -> Run<()> {
        let size =
            |entry: &Entry| if self.options.has("h") { human(entry.size) } else { entry.size.to_string() };
        let width = entries.iter().map(|entry| size(entry).len()).max().unwrap_or_default();
        for entry in entries {
            if self.options.has("l") {
                let mode = if entry.is_folder { "drwxr-xr-x" } else { "-rw-r--r--" };
                let is_recent = process.sandbox.now - entry.time < TimeDelta::days(182);
                let time = entry.time.format(if is_recent { "%b %e %H:%M" } else { "%b %e  %Y" });
                process.write(&format!("{mode} 1 diffmem diffmem {:>width$} {time} ", size(entry)))?;
            }
            process.line(&format!(
                "{}{}",
                entry.name,
                if entry.is_folder && self.options.has("F") { "/" } else { "" }
            ))?;
        }
        Ok(())
    }
}

fn human(bytes: usize) -> String {
    let (amount, unit) =
        if bytes < 1 << 20 { (bytes as f64 / 1024.0, 'K') } else { (bytes as f64 / 1_048_576.0, 'M') };
    match (amount * 10.0).ceil() / 10.0 {
        _ if bytes < 1024 => bytes.to_string(),
        tenths if tenths < 10.0 => format!("{tenths:.1}{unit}"),
        _ => format!("{}{unit}", amount.ceil()),
    }
}

/// When each file and folder last changed.
fn last_changes(process: &Process) -> Run<HashMap<String, DateTime<Utc>>> {
    let (history, mut times) = (&process.sandbox.history, HashMap::new());
    for (at, commit) in history.commits()?.iter().enumerate() {
        process.tick()?;
        // The nanoseconds keep commits of the same second in order.
        let time = commit.committer.time.to_utc() + TimeDelta::nanoseconds(999_999_999 - at as i64);
        for change in history.changes(commit.before(), Version::Commit(at), &|_| true)? {
            let path = change.path.as_str();
            for end in [0, path.len()].into_iter().chain(path.match_indices('/').map(|(at, _)| at)) {
                times.entry(path[..end].to_owned()).or_insert(time);
            }
        }
    }
    Ok(times)
}
