//! `grep`, and the search that `git grep` shares with it.

use super::files::{base_name, join};
use super::options::Options;
use super::pattern::{Glob, Pattern, Syntax, translate};
use super::{Process, Run, lines, refuse};

pub const SEARCH_OPTIONS: &str = "e|regexp= E|extended-regexp F|fixed-strings G|basic-regexp P|perl-regexp i|ignore-case \
    v|invert-match w|word-regexp n|line-number c|count l|files-with-matches|name-only L|files-without-match \
    h|no-filename H|with-filename o|only-matching q|quiet m|max-count= A|after-context= B|before-context= \
    C|context|#= r|R|recursive a|text I color? no-color";
const OWN_OPTIONS: &str = "x|line-regexp s|no-messages include= exclude= exclude-dir=";

pub struct Search<'a> {
    options: &'a Options,
    pattern: Pattern,
    before: usize,
    after: usize,
    most: usize,
    /// Whether `-c` lists files with no match, as `grep` does and `git grep` does not.
    pub counts_zero: bool,
    pub found: bool,
    printed: bool,
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("grep", &[SEARCH_OPTIONS, OWN_OPTIONS], arguments)?;
    let (mut search, operands) = Search::new(&options)?;
    let globs = |key| {
        options.values(key).map(|glob| Glob::new(glob.trim_end_matches('/'), false)).collect::<Run<Vec<_>>>()
    };
    let (include, exclude, exclude_dir) = (globs("include")?, globs("exclude")?, globs("exclude-dir")?);
    let any = |globs: &[Glob], path: &str| globs.iter().any(|glob| glob.matches(base_name(path)));
    let (files, recursive) = (&process.sandbox.files, options.has("r"));
    let mut pending: Vec<String> = match operands {
        [] if recursive => files.folder(".").into_iter().flatten().rev().cloned().collect(),
        [] => vec!["-".to_owned()],
        _ => operands.iter().rev().cloned().collect(),
    };
    let named =
        operands.len() > 1 || (recursive && operands.first().is_none_or(|path| files.folder(path).is_some()));
    while let Some(path) = pending.pop() {
        process.tick()?;
        match files.folder(&path).filter(|_| recursive) {
            Some(_) if any(&exclude_dir, &path) => {}
            Some(names) => pending.extend(names.iter().rev().map(|name| join(&path, name))),
            None if path != "-"
                && (any(&exclude, &path) || !(include.is_empty() || any(&include, &path))) => {}
            None => {
                for (name, text) in process.inputs(&[path])? {
                    search.file(
                        process,
                        if name == "-" { "(standard input)" } else { &name },
                        named,
                        &text,
                    )?;
                }
            }
        }
    }
    let is_excused = search.found && options.has("q");
    let failed = !process.stderr.is_empty() && !is_excused;
    if options.has("s") {
        process.stderr.clear();
    }
    Ok(if failed { 2 } else { i32::from(!search.found) })
}

/// The syntax that `-E`, `-F`, `-G` or `-P` chooses.
pub fn syntax(options: &Options) -> Syntax {
    match options.last_of(&["E", "F", "G", "P"]) {
        Some(("E", _)) => Syntax::Extended,
        Some(("F", _)) => Syntax::Fixed,
        Some(("P", _)) => Syntax::Perl,
        _ => Syntax::Basic,
    }
}

impl<'a> Search<'a> {
    /// Also gives the operands that are left after the pattern.
    pub fn new(options: &'a Options) -> Run<(Self, &'a [String])> {
        let (sources, operands): (Vec<&str>, _) = match options.operands.split_first() {
            _ if options.has("e") => (options.values("e").collect(), options.operands.as_slice()),
            Some((pattern, rest)) => (vec![pattern], rest),
            None => return refuse("grep: a pattern is missing"),
        };
        if options.value("color") == Some("always") {
            return refuse("grep: there are no colours");
        }
        let sources = sources
            .iter()
            .flat_map(|source| source.split('\n'))
            .map(|source| translate(source, syntax(options)));
        let any = sources.collect::<Run<Vec<_>>>()?.join("|");
        let source = match options.last_of(&["x"]).or(options.last_of(&["w"])) {
            Some(("x", _)) => format!("^(?:{any})$"),
            Some(_) => format!(r"\b{{start-half}}(?:{any})\b{{end-half}}"),
            None => any,
        };
        let context =
            |key| Ok::<_, super::Stop>(options.number(key)?.or(options.number("C")?).unwrap_or_default());
        let search = Self {
            options,
            pattern: Pattern::translated(&source, syntax(options), options.has("i"))?,
            before: context("B")?,
            after: context("A")?,
            most: options.number("m")?.unwrap_or(usize::MAX),
            counts_zero: true,
            found: false,
            printed: false,
        };
        Ok((search, operands))
    }

    /// `named` says whether lines start with the file's name unless an option decides that.
    pub fn file(&mut self, process: &mut Process, name: &str, named: bool, text: &str) -> Run<()> {
        let options = self.options;
        let (lines, invert, mut hits): (Vec<&str>, _, _) =
            (lines(text).collect(), options.has("v"), Vec::new());
        for (at, line) in lines.iter().enumerate() {
            process.tick()?;
            hits.extend((hits.len() < self.most && self.pattern.matches(line) != invert).then_some(at));
        }
        let listing = options.last_of(&["l", "L"]).map(|(key, _)| (key == "L") == hits.is_empty());
        self.found |= if self.counts_zero { !hits.is_empty() } else { listing.unwrap_or(!hits.is_empty()) };
        let named = options.last_of(&["h", "H"]).map_or(named, |(key, _)| key == "H");
        let prefix = |mark: char| if named { format!("{name}{mark}") } else { String::new() };
        match listing {
            _ if options.has("q") => return Ok(()),
            Some(true) => return process.line(name),
            None if options.has("c") && (self.counts_zero || !hits.is_empty()) => {
                return process.line(&format!("{}{}", prefix(':'), hits.len()));
            }
            Some(false) => return Ok(()),
            None => {}
        }
        let has_context = ["A", "B", "C"].iter().any(|key| options.has(key));
        let mut next = None;
        for hit in &hits {
            let start = hit.saturating_sub(self.before).max(next.unwrap_or_default());
            if has_context && self.printed && next != Some(start) {
                process.line("--")?;
            }
            let end = (hit + self.after + 1).min(lines.len());
            for (at, line) in lines.iter().enumerate().take(end).skip(start) {
                let is_hit = hits.binary_search(&at).is_ok();
                let mark = if is_hit { ':' } else { '-' };
                let prefix = prefix(mark)
                    + &if options.has("n") { format!("{}{mark}", at + 1) } else { String::new() };
                if !options.has("o") {
                    process.line(&format!("{prefix}{line}"))?;
                } else if is_hit {
                    let mut parts = self.pattern.find_all(line).filter(|part| !part.is_empty());
                    parts.try_for_each(|part| process.line(&format!("{prefix}{}", &line[part])))?;
                }
            }
            (next, self.printed) = (Some(end), true);
        }
        Ok(())
    }
}
