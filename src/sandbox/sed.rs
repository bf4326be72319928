//! `sed`: addresses, and the commands that print, delete and substitute.

use std::iter::Peekable;
use std::str::Chars;

use super::options::{Options, number};
use super::pattern::{Pattern, Syntax, delimited};
use super::{Process, Run, lines, refuse, within_limit};

const SUPPORTED: &str =
    "Supported: the addresses N, $, /re/, A,B, A,+N and !; the commands p, d, q, =, { } and s/re/text/[gipN]";

enum Address {
    Line(usize),
    Last,
    Matching(Pattern),
    /// Only as the end of a range.
    Further(usize),
}

struct Rule {
    from: Option<Address>,
    to: Option<Address>,
    negated: bool,
    action: Action,
    /// The line on which its range opened, while it is open.
    opened: Option<usize>,
}

enum Action {
    Print,
    Delete,
    Quit,
    Number,
    /// The position of the first rule after the block.
    Block(usize),
    Substitute {
        pattern: Pattern,
        replacement: String,
        flags: String,
        first: usize,
    },
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("sed", &["n|quiet|silent e|expression= E|r|regexp-extended"], arguments)?;
    let (script, operands) = match options.operands.split_first() {
        _ if options.has("e") => {
            (options.values("e").collect::<Vec<_>>().join("\n"), options.operands.as_slice())
        }
        Some((script, rest)) => (script.clone(), rest),
        None => return refuse("sed: a script is missing"),
    };
    let mut rules = parse(&script, if options.has("E") { Syntax::Extended } else { Syntax::Basic })?;
    let inputs = process.inputs(operands)?;
    let lines: Vec<&str> = inputs.iter().flat_map(|(_, text)| lines(text)).collect();
    for (number, line) in (1..).zip(&lines) {
        let written = process.stdout.len();
        let goes_on = cycle(process, &mut rules, line, number, number == lines.len(), options.has("n"))?;
        // A last line with no line end is printed without one.
        if number == lines.len()
            && process.stdout.len() > written
            && inputs.last().is_some_and(|(_, text)| !text.ends_with('\n'))
        {
            let was_a_number = process.stdout[written..].lines().last() == Some(&number.to_string());
            process.stdout.truncate(process.stdout.len() - usize::from(!was_a_number));
        }
        if !goes_on {
            break;
        }
    }
    process.status(2)
}

/// Runs the rules on one line. `false` if one of them quit.
fn cycle(
    process: &mut Process,
    rules: &mut [Rule],
    line: &str,
    number: usize,
    is_last: bool,
    quiet: bool,
) -> Run<bool> {
    let (mut line, mut next, mut goes_on) = (line.to_owned(), 0, true);
    while let Some(rule) = rules.get_mut(next).filter(|_| goes_on) {
        process.tick()?;
        next += 1;
        match (rule.selects(&line, number, is_last) != rule.negated, &rule.action) {
            (false, Action::Block(end)) => next = *end,
            (false, _) | (_, Action::Block(_)) => {}
            (_, Action::Print) => process.line(&line)?,
            (_, Action::Number) => process.line(&number.to_string())?,
            (_, Action::Delete) => return Ok(true),
            (_, Action::Quit) => goes_on = false,
            (_, Action::Substitute { pattern, replacement, flags, first }) => {
                let most = if flags.contains('g') { usize::MAX } else { 1 };
                if let Some(changed) = substitute(process, &line, pattern, replacement, *first, most)? {
                    line = changed;
                    if flags.contains('p') {
                        process.line(&line)?;
                    }
                }
            }
        }
    }
    if !quiet {
        process.line(&line)?;
    }
    Ok(goes_on)
}

fn substitute(
    process: &Process,
    line: &str,
    pattern: &Pattern,
    replacement: &str,
    first: usize,
    most: usize,
) -> Run<Option<String>> {
    let (mut result, mut copied) = (String::new(), None);
    for found in pattern.find_all(line).skip(first - 1).take(most) {
        process.tick()?;
        result.push_str(&line[copied.unwrap_or_default()..found.start]);
        let groups = pattern
            .regex
            .captures_at(line, found.start)
            .filter(|groups| groups.get_match().end() == found.end);
        let mut chars = replacement.chars();
        while let Some(c) = chars.next() {
            match (c, (c == '\\').then(|| chars.next()).flatten(), &groups) {
                ('&', ..) | (_, Some('0'), _) => result.push_str(&line[found.clone()]),
                (_, Some(digit @ '1'..='9'), Some(groups)) => {
                    result.extend(groups.get(digit as usize - '0' as usize).map(|group| group.as_str()))
                }
                (_, Some('1'..='9'), None) => {
                    return refuse("sed: put the longer of two overlapping alternatives first");
                }
                (_, Some(letter), _) if letter.is_ascii_alphabetic() => {
                    return refuse(format!("sed: \\{letter} is not supported in a replacement"));
                }
                (_, escaped, _) => result.push(escaped.unwrap_or(c)),
            }
            within_limit(result.len())?;
        }
        copied = Some(found.end);
    }
    Ok(copied.map(|end| result + &line[end..]))
}

impl Rule {
    fn selects(&mut self, line: &str, number: usize, is_last: bool) -> bool {
        let is_at = |address: &Address| match address {
            Address::Line(wanted) => number == *wanted,
            Address::Last => is_last,
            Address::Matching(pattern) => pattern.matches(line),
            Address::Further(_) => false,
        };
        let (Some(from), Some(to)) = (&self.from, &self.to) else {
            return self.from.as_ref().is_none_or(is_at);
        };
        let Some(opened) = self.opened.or(is_at(from).then_some(number)) else { return false };
        let closes = match to {
            Address::Line(last) => number >= *last,
            Address::Further(count) => number >= opened + count,
            _ => number > opened && is_at(to),
        };
        self.opened = (!closes).then_some(opened);
        true
    }
}

fn parse(script: &str, syntax: Syntax) -> Run<Vec<Rule>> {
    let (mut rules, mut blocks, mut chars) = (Vec::<Rule>::new(), Vec::new(), script.chars().peekable());
    let unsupported = || refuse(format!("sed: the script {script:?} is not supported. {SUPPORTED}"));
    loop {
        while chars.next_if(|c| c.is_whitespace() || *c == ';').is_some() {}
        if chars.peek().is_none() {
            return if blocks.is_empty() { Ok(rules) } else { unsupported() };
        }
        let from = address(&mut chars, syntax)?;
        let to = if chars.next_if_eq(&',').is_some() { address(&mut chars, syntax)? } else { None };
        let negated = take(&mut chars, |c| c == ' ' || c == '!').contains('!');
        if matches!(from, Some(Address::Line(0) | Address::Further(_))) {
            return unsupported();
        }
        let action = match chars.next() {
            Some('p') => Action::Print,
            Some('d') => Action::Delete,
            Some('q') => Action::Quit,
            Some('=') => Action::Number,
            Some('{') => {
                blocks.push(rules.len());
                Action::Block(0)
            }
            Some('}') => {
                let Some(opening) = blocks.pop() else { return unsupported() };
                rules[opening].action = Action::Block(rules.len());
                continue;
            }
            Some('s') => {
                let delimiter = chars.next().unwrap_or('/');
                let (source, replacement) =
                    (delimited(&mut chars, delimiter)?, delimited(&mut chars, delimiter)?);
                let (digits, flags): (String, String) = take(&mut chars, |c| "gpiI0123456789".contains(c))
                    .chars()
                    .partition(char::is_ascii_digit);
                let first = if digits.is_empty() { 1 } else { number(&digits)?.max(1) };
                Action::Substitute {
                    pattern: pattern(&source, syntax, flags.contains(['i', 'I']))?,
                    replacement,
                    flags,
                    first,
                }
            }
            _ => return unsupported(),
        };
        take(&mut chars, |c| c == ' ');
        if !matches!(action, Action::Block(_)) && chars.peek().is_some_and(|c| !";}\n".contains(*c)) {
            return unsupported();
        }
        rules.push(Rule { from, to, negated, action, opened: None });
    }
}

fn address(chars: &mut Peekable<Chars>, syntax: Syntax) -> Run<Option<Address>> {
    take(chars, |c| c == ' ');
    let digits = |chars: &mut Peekable<Chars>| number(&take(chars, |c| c.is_ascii_digit()));
    Ok(Some(match chars.next_if(|c| "$/+".contains(*c)) {
        Some('$') => Address::Last,
        Some('+') => Address::Further(digits(chars)?),
        Some(_) => {
            let source = delimited(chars, '/')?;
            Address::Matching(pattern(&source, syntax, chars.next_if_eq(&'I').is_some())?)
        }
        None if chars.peek().is_some_and(char::is_ascii_digit) => Address::Line(digits(chars)?),
        None => return Ok(None),
    }))
}

fn pattern(source: &str, syntax: Syntax, ignore_case: bool) -> Run<Pattern> {
    if source.is_empty() {
        refuse("sed: an empty pattern is not supported; repeat the last one")
    } else {
        Pattern::new(source, syntax, ignore_case)
    }
}

fn take(chars: &mut Peekable<Chars>, wanted: impl Fn(char) -> bool) -> String {
    std::iter::from_fn(|| chars.next_if(|c| wanted(*c))).collect()
}
