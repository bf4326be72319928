//! POSIX regular expressions and globs, translated for an engine that runs in linear time.

use std::iter::Peekable;
use std::ops::Range;
use std::str::Chars;

use regex::{Regex, RegexBuilder};
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::{Hir, HirKind};

use super::{Run, Stop, refuse};

const MAX_COMPILED_BYTES: usize = 4 << 20;
/// One match cannot be interrupted, and its time grows with this.
const MAX_UNROLLED: u64 = 1100;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Basic,
    Extended,
    Fixed,
    Perl,
}

pub struct Pattern {
    pub regex: Regex,
    /// POSIX takes the longest of several alternatives, where this engine takes the first.
    longest: Option<meta::Regex>,
}

impl Pattern {
    pub fn new(source: &str, syntax: Syntax, ignore_case: bool) -> Run<Self> {
        Self::translated(&translate(source, syntax)?, syntax, ignore_case)
    }

    /// From the result of [`translate`].
    pub fn translated(source: &str, syntax: Syntax, ignore_case: bool) -> Run<Self> {
        let source = if ignore_case { format!("(?i){source}") } else { source.to_owned() };
        let regex = compile(&source)?;
        let all = || {
            meta::Regex::builder()
                .configure(meta::Config::new().match_kind(MatchKind::All))
                .build(&source)
                .ok()
        };
        Ok(Self { regex, longest: (syntax != Syntax::Perl && source.contains('|')).then(all).flatten() })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// The matches that do not overlap, from the left.
    pub fn find_all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        let (mut from, mut last_end) = (0, None);
        std::iter::from_fn(move || {
            loop {
                let mut found = (from <= text.len()).then(|| self.regex.find_at(text, from))??.range();
                let here = Input::new(text).range(found.start..).anchored(Anchored::Yes);
                found.end = self
                    .longest
                    .as_ref()
                    .and_then(|all| all.find(here))
                    .map_or(found.end, |m| m.end().max(found.end));
                from = found.end
                    + if found.is_empty() {
                        text[found.end..].chars().next().map_or(1, char::len_utf8)
                    } else {
                        0
                    };
                if last_end.replace(found.end) != Some(found.end) {
                    return Some(found);
                }
            }
        })
    }
}

/// How many characters the pattern spells out once its counted repetitions are unrolled.
fn unrolled_length(pattern: &Hir) -> u64 {
    let own = match pattern.kind() {
        HirKind::Repetition(repeat) => {
            return unrolled_length(&repeat.sub)
                .saturating_mul(repeat.max.unwrap_or(repeat.min).max(1).into());
        }
        HirKind::Literal(_) | HirKind::Class(_) => 1,
        _ => 0,
    };
    pattern.kind().subs().iter().map(unrolled_length).fold(own, u64::saturating_add)
}

fn compile(source: &str) -> Run<Regex> {
    if regex_syntax::parse(source).is_ok_and(|pattern| unrolled_length(&pattern) > MAX_UNROLLED) {
        return refuse(format!("the pattern repeats too much: at most {MAX_UNROLLED} characters in all"));
    }
    RegexBuilder::new(source).size_limit(MAX_COMPILED_BYTES).build().map_err(|cause| {
        let cause = cause.to_string();
        Stop::Refused(format!("the pattern cannot be used: {}", cause.lines().last().unwrap_or_default()))
    })
}

pub fn translate(source: &str, syntax: Syntax) -> Run<String> {
    match syntax {
        Syntax::Fixed => return Ok(regex::escape(source)),
        Syntax::Perl => return Ok(source.to_owned()),
        Syntax::Basic | Syntax::Extended => {}
    }
    let (mut out, mut chars) = (String::new(), source.chars().peekable());
    let (mut at_start, mut repeated) = (true, false);
    while let Some(mut c) = chars.next() {
        let escaped = c == '\\';
        if escaped {
            c = chars.next().ok_or_else(|| Stop::Refused("the pattern ends in a backslash".into()))?;
        }
        // These are operators with a backslash in the basic syntax, and without one in the extended.
        let is_operator = if "(){}|+?".contains(c) { escaped == (syntax == Syntax::Basic) } else { !escaped };
        let ahead: String = chars.clone().take(2).collect();
        let is_repeat = is_operator && "*+?".contains(c) && !at_start;
        match c {
            '1'..='9' if escaped => return refuse("back-references are not supported in patterns"),
            'w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>' if escaped => out.extend(['\\', c]),
            _ if escaped && c.is_ascii_alphabetic() => {
                return refuse(format!("\\{c} is no POSIX pattern; use a class such as [0-9], or grep -P"));
            }
            '?' if is_repeat && repeated => {
                return refuse("POSIX patterns have no lazy repetition; use grep -P");
            }
            '[' if is_operator => out.push_str(
                &bracket(&mut chars, "^").ok_or_else(|| Stop::Refused("a [ is never closed".into()))?,
            ),
            '{' if is_operator && chars.peek().is_some_and(|next| next.is_ascii_digit() || *next == ',') => {
                let bounds: String =
                    chars.by_ref().take_while(|c| *c != '}').filter(|c| *c != '\\').collect();
                out.push_str(&format!("{{{}{bounds}}}", if bounds.starts_with(',') { "0" } else { "" }));
            }
            '*' | '+' | '?' if is_operator && at_start && syntax == Syntax::Extended => {
                return refuse(format!(
                    "the pattern has a {c} with nothing to repeat; write \\{c} for the character"
                ));
            }
            '^' if is_operator && (at_start || syntax == Syntax::Extended) => out.push(c),
            '$' if is_operator
                && (syntax == Syntax::Extended || ["", "\\)", "\\|"].contains(&ahead.as_str())) =>
            {
                out.push(c)
            }
            _ if is_repeat || (is_operator && "()|.".contains(c)) => out.push(c),
            _ => out.push_str(&regex::escape(&c.to_string())),
        }
        at_start = is_operator && ("(|".contains(c) || (c == '^' && at_start));
        repeated = is_repeat;
    }
    Ok(out)
}

/// A bracket expression, read from just after its `[`. `None` if it is never closed.
fn bracket(chars: &mut Peekable<Chars>, negations: &str) -> Option<String> {
    let mut class =
        String::from(if chars.next_if(|c| negations.contains(*c)).is_some() { "[^" } else { "[" });
    let opening = class.len();
    loop {
        match chars.next()? {
            ']' if class.len() > opening => return Some(class + "]"),
            '[' if chars.next_if_eq(&':').is_some() => {
                let name: String = chars.by_ref().take_while(|c| *c != ']').collect();
                class.push_str(&match name.as_str() {
                    "alpha:" => r"\p{Alphabetic}".to_owned(),
                    "alnum:" => r"\p{Alphabetic}0-9".to_owned(),
                    "upper:" => r"\p{Uppercase}".to_owned(),
                    "lower:" => r"\p{Lowercase}".to_owned(),
                    _ => format!("[:{name}]"),
                });
            }
            '-' if class.len() > opening && chars.peek() != Some(&']') => class.push('-'),
            c => class.push_str(&regex::escape(&c.to_string())),
        }
    }
}

/// A shell pattern in which `*` also matches `/`.
pub struct Glob(Regex);

impl Glob {
    pub fn new(pattern: &str, ignore_case: bool) -> Run<Self> {
        let mut source = String::from(if ignore_case { "(?is)^" } else { "(?s)^" });
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            let mut ahead = chars.clone();
            match (
                c,
                (c == '[')
                    .then(|| bracket(&mut ahead, "!^"))
                    .flatten()
                    .filter(|class| Regex::new(class).is_ok()),
            ) {
                (_, Some(class)) => {
                    source.push_str(&class);
                    chars = ahead;
                }
                ('*', _) => source.push_str(".*"),
                ('?', _) => source.push('.'),
                ('\\', _) => source.push_str(&regex::escape(&chars.next().unwrap_or(c).to_string())),
                _ => source.push_str(&regex::escape(&c.to_string())),
            }
        }
        compile(&(source + "$")).map(Self)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// The text up to the next delimiter that has no backslash, as `sed` and `awk` write patterns.
pub fn delimited(chars: &mut Peekable<Chars>, delimiter: char) -> Run<String> {
    let mut text = String::new();
    loop {
        match chars.next() {
            Some(c) if c == delimiter => return Ok(text),
            Some('\\') if chars.next_if_eq(&delimiter).is_some() => text.push(delimiter),
            Some('\\') if chars.next_if_eq(&'t').is_some() => text.push('\t'),
            Some('\\') if chars.next_if_eq(&'n').is_some() => text.push('\n'),
            Some('\\') => text.extend(['\\'].into_iter().chain(chars.next())),
            Some(c) => text.push(c),
            None => return refuse(format!("a {delimiter} is never closed")),
        }
    }
}
