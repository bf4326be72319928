//! `find`, visiting names in order.

use std::iter::Peekable;
use std::slice::Iter;

use super::files::{MISSING, base_name, join};
use super::options::number;
use super::pattern::Glob;
use super::{Process, Run, Stop, refuse};

const SUPPORTED: &str = "-name -iname -path -ipath -type -maxdepth -mindepth -prune -print -not ! -a -o ( )";
const MAX_NESTING: usize = 32;

enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Name(Glob),
    Path(Glob),
    IsFolder(bool),
    Prune,
    Print,
}

struct Parser<'a> {
    words: Peekable<Iter<'a, String>>,
    depths: std::ops::RangeInclusive<usize>,
    prints: bool,
}

#[derive(Default)]
struct Visit {
    printed: usize,
    pruned: bool,
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let count = arguments
        .iter()
        .take_while(|word| !word.starts_with('-') && !["!", "("].contains(&word.as_str()))
        .count();
    let mut parser =
        Parser { words: arguments[count..].iter().peekable(), depths: 0..=usize::MAX, prints: false };
    let test = parser.any(0)?;
    if parser.words.next().is_some() {
        return refuse("find: a ) was never opened");
    }
    let test = if parser.prints { test } else { Test::All(vec![test, Test::Print]) };
    let files = &process.sandbox.files;
    let starts = arguments[..count].iter().cloned().chain((count == 0).then(|| ".".to_owned()));
    let mut pending: Vec<(String, usize)> = starts.map(|path| (path, 0)).rev().collect();
    while let Some((path, depth)) = pending.pop() {
        process.tick()?;
        if !files.exists(&path) {
            process.complain(&format!("'{path}': {MISSING}"));
            continue;
        }
        let (names, mut visit) = (files.folder(&path), Visit::default());
        if parser.depths.contains(&depth) {
            test.holds(&path, names.is_some(), &mut visit);
        }
        (0..visit.printed).try_for_each(|_| process.line(&path))?;
        if !visit.pruned && depth < *parser.depths.end() {
            pending.extend(names.into_iter().flatten().rev().map(|name| (join(&path, name), depth + 1)));
        }
    }
    process.status(1)
}

impl Parser<'_> {
    fn eat(&mut self, words: &[&str]) -> bool {
        self.words.next_if(|word| words.contains(&word.as_str())).is_some()
    }

    fn any(&mut self, nesting: usize) -> Run<Test> {
        let mut alternatives = vec![Vec::new()];
        while self.words.peek().is_some_and(|word| *word != ")") {
            if self.eat(&["-o", "-or"]) {
                alternatives.push(Vec::new());
            } else if !self.eat(&["-a", "-and"]) {
                let test = self.one(nesting)?;
                alternatives.last_mut().expect("it starts with one").push(test);
            }
        }
        Ok(Test::Any(alternatives.into_iter().map(Test::All).collect()))
    }

    fn one(&mut self, nesting: usize) -> Run<Test> {
        let incomplete = || Stop::Refused("find: the expression is incomplete or nested too deeply".into());
        let word = self.words.next().filter(|_| nesting < MAX_NESTING).ok_or_else(incomplete)?.as_str();
        let mut value = || self.words.next().map(String::as_str).ok_or_else(incomplete);
        Ok(match word {
            "!" | "-not" => Test::Not(Box::new(self.one(nesting + 1)?)),
            "(" => Some(self.any(nesting + 1)?).filter(|_| self.eat(&[")"])).ok_or_else(incomplete)?,
            "-name" | "-iname" => Test::Name(Glob::new(value()?, word == "-iname")?),
            "-path" | "-ipath" => Test::Path(Glob::new(value()?, word == "-ipath")?),
            "-type" => match value()? {
                kind @ ("f" | "d") => Test::IsFolder(kind == "d"),
                _ => return refuse("find: -type takes f or d"),
            },
            "-mindepth" | "-maxdepth" => {
                let (depth, (least, most)) = (number(value()?)?, self.depths.clone().into_inner());
                self.depths = if word == "-mindepth" { depth..=most } else { least..=depth };
                Test::All(Vec::new())
            }
            "-prune" => Test::Prune,
            "-print" => {
                self.prints = true;
                Test::Print
            }
            _ => return refuse(format!("find: {word} is not supported. Supported: {SUPPORTED}")),
        })
    }
}

impl Test {
    fn holds(&self, path: &str, is_folder: bool, visit: &mut Visit) -> bool {
        match self {
            Self::Any(tests) => return tests.iter().any(|test| test.holds(path, is_folder, visit)),
            Self::All(tests) => return tests.iter().all(|test| test.holds(path, is_folder, visit)),
            Self::Not(test) => return !test.holds(path, is_folder, visit),
            Self::Name(glob) => return glob.matches(base_name(path)),
            Self::Path(glob) => return glob.matches(path),
            Self::IsFolder(wanted) => return is_folder == *wanted,
            Self::Prune => visit.pruned = true,
            Self::Print => visit.printed += 1,
        }
        true
    }
}
