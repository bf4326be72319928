//! `git log` and `git show`.

use super::patch::{self, Delta, Filter, Style};
use super::pretty::{self, Printer};
use super::revisions::{self, Selection};
use super::walk::{self, Walk};
use super::{fatal, line_log};
use crate::sandbox::files::{Files, normal};
use crate::sandbox::options::Options;
use crate::sandbox::{Process, Run, Sandbox, refuse};
use crate::store::Version;

pub fn log(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options =
        Options::parse("git log", &[walk::OPTIONS, pretty::OPTIONS, patch::OPTIONS, "follow L="], arguments)?;
    if options.has("L") {
        return line_log::run(process, arguments);
    }
    let (sandbox, style) = (process.sandbox, Style::new(&options, false)?);
    let mut printer = Printer::new(sandbox, &options, "medium")?;
    let mut walk = Walk::new(sandbox, &options, Selection::of(sandbox, &options)?)?;
    let (mut held, mut lines) = (Vec::new(), 0);
    while let Some((at, deltas)) = walk.next(process, style.prints_anything())? {
        if options.has("reverse") {
            held.push((at, deltas));
            continue;
        }
        let before = process.stdout.len();
        entry(process, &mut printer, &style, at, &deltas)?;
        lines += process.stdout[before..].matches('\n').count();
        if process.wanted_lines.is_some_and(|wanted| lines >= wanted) {
            break;
        }
    }
    held.iter().rev().try_for_each(|(at, deltas)| entry(process, &mut printer, &style, *at, deltas))?;
    Ok(0)
}

pub fn show(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("git show", &[pretty::OPTIONS, patch::OPTIONS], arguments)?;
    let (sandbox, style) = (process.sandbox, Style::new(&options, true)?);
    let (mut printer, filter) = (Printer::new(sandbox, &options, "medium")?, Filter::new(&options)?);
    let Selection { revisions: mut names, paths } = Selection::of(sandbox, &options)?;
    names.extend(names.is_empty().then(|| "HEAD".to_owned()));
    for name in &names {
        if name.contains(':') {
            contents(process, name)?;
            continue;
        }
        if name.contains("..") {
            return refuse("git show: a range is not supported; use git log -p");
        }
        let at = revisions::commit(sandbox, name)?;
        let commit = &sandbox.history.commits()?[at];
        if commit.parents.len() > 1 && style.prints_anything() {
            return refuse(format!("git show: {name} is a merge; use git diff {name}^ {name}"));
        }
        let deltas =
            patch::deltas(process, commit.before(), Version::Commit(at), &paths, !options.has("no-renames"))?;
        let deltas = filter.apply(process, deltas)?;
        if !deltas.is_empty() || (paths.is_everything() && !filter.is_set()) {
            entry(process, &mut printer, &style, at, &deltas)?;
        }
    }
    Ok(0)
}

fn entry(
    process: &mut Process,
    printer: &mut Printer,
    style: &Style,
    at: usize,
    deltas: &[Delta],
) -> Run<()> {
    printer.header(process, at)?;
    if style.prints_anything() && !deltas.is_empty() && printer.stands_apart() {
        process.line(style.separator())?;
    }
    style.print(process, deltas)
}

/// The files of the commit in `REV:PATH`, and the path, which is one of them or a folder.
pub fn object(sandbox: &Sandbox, name: &str) -> Run<(Files, String)> {
    let (revision, path) =
        name.split_once(':').filter(|(revision, _)| !revision.is_empty()).unwrap_or((name, ""));
    let files = Files::of(&sandbox.history, Version::Commit(revisions::commit(sandbox, revision)?))?;
    let found = normal(path).filter(|path| path.is_empty() || files.exists(path));
    Ok((files, found.ok_or_else(|| fatal(format!("path '{path}' does not exist in '{revision}'")))?))
}

fn contents(process: &mut Process, name: &str) -> Run<()> {
    let (files, path) = object(process.sandbox, name)?;
    if let Some(blob) = files.blob(&path) {
        return process.write(&process.sandbox.history.text(blob)?);
    }
    let folder = format!("./{path}");
    let slash = |name: &String| if files.blob(&format!("{folder}/{name}")).is_some() { "" } else { "/" };
    let mut names: Vec<String> =
        files.folder(&folder).into_iter().flatten().map(|name| format!("{name}{}", slash(name))).collect();
    names.sort();
    process.line(&format!("tree {name}\n\n{}", names.join("\n")))
}
