//! The shell's grammar, as far as reading needs it: quotes, globs, braces, pipes, lists and discarded output.

use std::iter::Peekable;
use std::str::Chars;

use super::files::Files;
use super::{Run, refuse};

const MAX_LINE_BYTES: usize = 16_000;
const MAX_ARGUMENTS: usize = 100_000;
const SUPPORTED: &str = "The shell is read-only, and has quotes, globs, {a,b}, |, &&, ||, ; and 2>/dev/null";

#[derive(Clone, Copy, PartialEq)]
pub enum Join {
    Then,
    And,
    Or,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sink {
    Stdout,
    Stderr,
    Nowhere,
}

pub struct Pipeline {
    /// How it follows the one before.
    pub join: Join,
    pub commands: Vec<Command>,
}

pub struct Command {
    /// Never empty once parsed.
    words: Vec<Word>,
    pub stdout: Sink,
    pub stderr: Sink,
}

/// Each character with whether it was quoted.
type Word = Vec<(char, bool)>;

impl Command {
    fn new() -> Self {
        Self { words: Vec::new(), stdout: Sink::Stdout, stderr: Sink::Stderr }
    }

    pub fn name(&self) -> String {
        literal(&self.words[0])
    }

    /// The name and the arguments, with braces and globs expanded.
    pub fn arguments(&self, files: &Files) -> Run<Vec<String>> {
        let mut arguments = vec![self.name()];
        let mut pending: Vec<Word> = self.words[1..].iter().rev().cloned().collect();
        while let Some(word) = pending.pop() {
            if let Some(alternatives) = alternatives(&word)? {
                pending.extend(alternatives.into_iter().rev());
            } else if word.iter().any(|(c, quoted)| !quoted && "*?[".contains(*c)) {
                let escaped = word.iter().filter(|c| **c != QUOTES).flat_map(|(c, quoted)| {
                    (*quoted && "*?[\\".contains(*c)).then_some('\\').into_iter().chain([*c])
                });
                let matches = files.glob(&escaped.collect::<String>())?;
                arguments.extend(if matches.is_empty() { vec![literal(&word)] } else { matches });
            } else {
                arguments.push(literal(&word));
            }
            if arguments.len() > MAX_ARGUMENTS {
                return refuse("too many arguments");
            }
        }
        Ok(arguments)
    }

    /// Reads what follows a `>`. `stream` is the `1`, `2` or `&` before it.
    fn redirect(&mut self, stream: &str, chars: &mut Peekable<Chars>) -> Run<()> {
        chars.next_if_eq(&'>');
        while chars.next_if_eq(&' ').is_some() {}
        let joins = chars.next_if_eq(&'&').is_some();
        let sink = match (joins, literal(&word(chars)?).as_str()) {
            (false, "/dev/null") => Sink::Nowhere,
            (true, "1") => self.stdout,
            (true, "2") => self.stderr,
            _ => return refuse(format!("output cannot be written to a file. {SUPPORTED}")),
        };
        match stream {
            "2" => self.stderr = sink,
            "&" => (self.stdout, self.stderr) = (sink, sink),
            _ => self.stdout = sink,
        }
        Ok(())
    }
}

pub fn parse(line: &str) -> Run<Vec<Pipeline>> {
    if line.len() > MAX_LINE_BYTES {
        return refuse(format!("the command is over {MAX_LINE_BYTES} bytes"));
    }
    let mut chars = line.chars().peekable();
    let (mut pipelines, mut commands, mut command, mut join) =
        (Vec::new(), Vec::new(), Command::new(), Join::Then);
    loop {
        while chars.next_if(|c| [' ', '\t', '\r'].contains(c)).is_some() {}
        let Some(&c) = chars.peek() else { break };
        if c == '#' {
            while chars.next_if(|c| *c != '\n').is_some() {}
            continue;
        }
        if !is_operator(c) {
            let word = word(&mut chars)?;
            if matches!(word[..], [('1' | '2', false)]) && chars.next_if_eq(&'>').is_some() {
                command.redirect(&literal(&word), &mut chars)?;
            } else if !word.is_empty() {
                command.words.push(word);
            }
            continue;
        }
        chars.next();
        let next = match c {
            '\n' if command.words.is_empty() => continue,
            '\n' | ';' => Some(Join::Then),
            '|' => chars.next_if_eq(&'|').map(|_| Join::Or),
            '&' if chars.next_if_eq(&'&').is_some() => Some(Join::And),
            '>' | '&' if c == '>' || chars.next_if_eq(&'>').is_some() => {
                command.redirect(&c.to_string(), &mut chars)?;
                continue;
            }
            _ => return refuse(format!("{c} is not supported. {SUPPORTED}")),
        };
        if command.words.is_empty() {
            return refuse(format!("a command is missing before {c}"));
        }
        commands.push(std::mem::replace(&mut command, Command::new()));
        if let Some(next) = next {
            pipelines.push(Pipeline {
                join: std::mem::replace(&mut join, next),
                commands: std::mem::take(&mut commands),
            });
        }
    }
    if !command.words.is_empty() {
        commands.push(command);
        pipelines.push(Pipeline { join, commands });
    } else if pipelines.is_empty() || !commands.is_empty() || join != Join::Then {
        return refuse(if pipelines.is_empty() && commands.is_empty() {
            "empty command"
        } else {
            "a command is missing at the end"
        });
    }
    Ok(pipelines)
}

fn is_operator(c: char) -> bool {
    "|&;<>()\n".contains(c)
}

/// Stands for a pair of quotes, so that `''` is a word and a line continuation is none.
const QUOTES: (char, bool) = ('\0', true);

fn word(chars: &mut Peekable<Chars>) -> Run<Word> {
    let mut word = Word::new();
    let mut quote = None;
    while let Some(c) =
        chars.next_if(|c| quote.is_some() || !(is_operator(*c) || [' ', '\t', '\r'].contains(c)))
    {
        let expands = |next: Option<&char>| {
            next.is_some_and(|next| next.is_ascii_alphanumeric() || "_({?@*#!$-".contains(*next))
        };
        match (c, quote) {
            _ if Some(c) == quote => quote = None,
            (_, Some('\'')) => word.push((c, true)),
            ('\'' | '"', None) => {
                quote = Some(c);
                word.push(QUOTES);
            }
            ('\\', _) if chars.next_if_eq(&'\n').is_some() => {}
            ('\\', _) => word
                .push((chars.next_if(|next| quote.is_none() || "$`\"\\".contains(*next)).unwrap_or(c), true)),
            ('`' | '$', _)
                if c == '`' || expands(chars.peek()) || (quote.is_none() && chars.peek() == Some(&'\'')) =>
            {
                return refuse(format!(
                    "variables and substitutions are not supported; put {c} in single quotes. {SUPPORTED}"
                ));
            }
            _ => word.push((c, quote.is_some())),
        }
    }
    if quote.is_some() { refuse("a quote is never closed") } else { Ok(word) }
}

fn literal(word: &Word) -> String {
    word.iter().map(|(c, _)| *c).filter(|c| *c != QUOTES.0).collect()
}

/// The words that the first `{a,b}` or `{1..3}` stands for.
fn alternatives(word: &Word) -> Run<Option<Vec<Word>>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, _) in word.iter().enumerate().filter(|(_, (_, quoted))| !quoted) {
        match word[at].0 {
            '{' => open.push(vec![at]),
            ',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            '}' => {
                let Some(mut marks) = open.pop() else { continue };
                marks.push(at);
                let mut middles: Vec<Word> =
                    marks.windows(2).map(|pair| word[pair[0] + 1..pair[1]].to_vec()).collect();
                if let [only] = middles.as_slice() {
                    let Some(numbers) = literal(only).split_once("..").map(sequence).transpose()? else {
                        continue;
                    };
                    middles = numbers;
                }
                let (before, after) = (&word[..marks[0]], &word[at + 1..]);
                return Ok(Some(middles.iter().map(|middle| [before, middle, after].concat()).collect()));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn sequence((from, to): (&str, &str)) -> Run<Vec<Word>> {
    let width = if from.len() > 1 && from.starts_with('0') { from.len().max(to.len()) } else { 0 };
    match (from.parse::<u16>(), to.parse::<u16>()) {
        (Ok(from), Ok(to)) if from <= to && to - from < 1000 => Ok((from..=to)
            .map(|number| format!("{number:0width$}").chars().map(|c| (c, true)).collect())
            .collect()),
        _ => refuse("a sequence in braces must count upwards, through at most 1,000 numbers"),
    }
}
