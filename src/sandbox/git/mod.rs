//! The git commands that read, over this user's commits alone.

mod blame;
mod dates;
mod diff;
mod line_log;
mod log;
mod patch;
mod pretty;
mod revisions;
mod stat;
mod walk;

use std::collections::BTreeMap;

use self::revisions::Selection;
use self::walk::Walk;
use super::files::Files;
use super::grep::{SEARCH_OPTIONS, Search};
use super::options::Options;
use super::{Process, Run, Stop, Tool, refuse};
use crate::store::Version;

const COMMANDS: [(&str, Tool); 7] = [
    ("blame", blame::run),
    ("diff", diff::run),
    ("grep", grep),
    ("log", log::log),
    ("rev-list", rev_list),
    ("shortlog", shortlog),
    ("show", log::show),
];

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let arguments = arguments.strip_prefix(&["--no-pager".to_owned()]).unwrap_or(arguments);
    let arguments = arguments.strip_prefix(&["-C", "."].map(String::from)).unwrap_or(arguments);
    let name = arguments.first().map_or("", String::as_str);
    match COMMANDS.iter().find(|(known, _)| *known == name) {
        Some((_, command)) => command(process, &arguments[1..]),
        None => refuse(format!(
            "git {name}: not allowed. Available git subcommands: {}",
            COMMANDS.map(|(name, _)| name).join(", ")
        )),
    }
}

fn fatal(message: impl std::fmt::Display) -> Stop {
    Stop::Failed(128, format!("fatal: {message}"))
}

fn grep(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("git grep", &[SEARCH_OPTIONS, "full-name"], arguments)?;
    let (mut search, operands) = Search::new(&options)?;
    search.counts_zero = false;
    let taken = options.operands.len() - operands.len();
    let separator = options.separator.and_then(|count| count.checked_sub(taken));
    let (sandbox, selection) = (process.sandbox, Selection::new(process.sandbox, operands, separator)?);
    let mut versions = Vec::new();
    for name in &selection.revisions {
        versions.push((format!("{name}:"), Version::Commit(revisions::commit(sandbox, name)?)));
    }
    versions.extend(versions.is_empty().then(|| (String::new(), Version::Working)));
    for (prefix, version) in versions {
        for (path, blob) in Files::of(&sandbox.history, version)?.blobs {
            process.tick()?;
            if selection.paths.matches(&path)
                && (version != Version::Working || diff::is_tracked(sandbox, &path)?)
            {
                search.file(process, &format!("{prefix}{path}"), true, &sandbox.history.text(blob)?)?;
            }
        }
    }
    Ok(i32::from(!search.found))
}

fn rev_list(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("git rev-list", &[walk::OPTIONS, "count oneline abbrev-commit"], arguments)?;
    let selection = Selection::of(process.sandbox, &options)?;
    if selection.revisions.is_empty() && !options.has("all") {
        return Err(Stop::Failed(129, "usage: git rev-list [<options>] <commit>... [--] [<path>...]".into()));
    }
    let commits = Walk::new(process.sandbox, &options, selection)?.all(process)?;
    if options.has("count") {
        return process.line(&commits.len().to_string()).map(|()| 0);
    }
    let mut printer = pretty::Printer::new(
        process.sandbox,
        &options,
        if options.has("abbrev-commit") { "%h" } else { "%H" },
    )?;
    commits.into_iter().try_for_each(|at| printer.header(process, at))?;
    Ok(0)
}

fn shortlog(process: &mut Process, arguments: &[String]) -> Run<i32> {
    // Here `-n` sorts, so the walk's own `-n` has to come second.
    let options =
        Options::parse("git shortlog", &["numbered|n s|summary e|email", walk::OPTIONS], arguments)?;
    let history = process.sandbox.history.commits()?;
    let mut subjects: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for at in Walk::new(process.sandbox, &options, Selection::of(process.sandbox, &options)?)?
        .all(process)?
        .into_iter()
        .rev()
    {
        let author = &history[at].author;
        let name = if options.has("e") {
            format!("{} <{}>", author.name, author.email)
        } else {
            author.name.clone()
        };
        subjects.entry(name).or_default().push(pretty::subject(&history[at].message));
    }
    let mut authors: Vec<_> = subjects.into_iter().collect();
    if options.has("numbered") {
        authors.sort_by_key(|(_, subjects)| std::cmp::Reverse(subjects.len()));
    }
    for (name, subjects) in authors {
        if options.has("s") {
            process.line(&format!("{:6}\t{name}", subjects.len()))?;
        } else {
            process.line(&format!("{name} ({}):\n      {}\n", subjects.len(), subjects.join("\n      ")))?;
        }
    }
    Ok(0)
}
