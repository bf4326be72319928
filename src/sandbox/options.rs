//! Reads a command's options against a list of the supported ones, which is also what a refusal shows.

use super::{Run, Stop, refuse};

pub struct Options {
    /// In the order given, each under the first of its names.
    given: Vec<(&'static str, String)>,
    pub operands: Vec<String>,
    /// How many operands came before `--`, if it was there.
    pub separator: Option<usize>,
}

impl Options {
    /// Each supported option is its names joined by `|`, then `=` if it takes a value, or `?` if one may be attached.
    /// The name `#` stands for a bare number, as in `head -5`.
    pub fn parse(command: &str, supported: &[&'static str], arguments: &[String]) -> Run<Self> {
        let specs = || supported.iter().flat_map(|list| list.split_whitespace());
        let names = |spec: &'static str| spec.trim_end_matches(['=', '?']).split('|');
        let find = |name: &str, written: &str| {
            let spec = specs().find(|spec| names(spec).any(|known| known == name));
            spec.map(|spec| (names(spec).next().unwrap_or_default(), spec)).ok_or_else(|| {
                let known: Vec<String> = specs().flat_map(names).map(spelled).collect();
                Stop::Refused(format!(
                    "{command}: {written} is not supported. Supported: {}",
                    known.join(" ")
                ))
            })
        };
        let mut options = Self { given: Vec::new(), operands: Vec::new(), separator: None };
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            let mut next = || {
                rest.next()
                    .cloned()
                    .ok_or_else(|| Stop::Refused(format!("{command}: {argument} needs a value")))
            };
            if options.separator.is_some() || argument == "-" || !argument.starts_with('-') {
                options.operands.push(argument.clone());
            } else if argument == "--" {
                options.separator = Some(options.operands.len());
            } else if let Some(long) = argument.strip_prefix("--") {
                let (name, value) =
                    long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
                let (key, spec) = find(if name.len() > 1 { name } else { "" }, argument)?;
                options.given.push((
                    key,
                    match value {
                        Some(value) if spec.ends_with(['=', '?']) => value.to_owned(),
                        Some(_) => {
                            return refuse(format!("{command}: --{name} is supported only without a value"));
                        }
                        None if spec.ends_with('=') => next()?,
                        None => String::new(),
                    },
                ));
            } else if let (Ok(_), Ok((key, _))) = (argument[1..].parse::<usize>(), find("#", argument)) {
                options.given.push((key, argument[1..].to_owned()));
            } else {
                for (at, letter) in argument.char_indices().skip(1) {
                    let (key, spec) = find(&letter.to_string(), &format!("-{letter}"))?;
                    let attached = &argument[at + letter.len_utf8()..];
                    if spec.ends_with(['=', '?']) {
                        options.given.push((
                            key,
                            if attached.is_empty() && spec.ends_with('=') {
                                next()?
                            } else {
                                attached.to_owned()
                            },
                        ));
                        break;
                    }
                    options.given.push((key, String::new()));
                }
            }
        }
        Ok(options)
    }

    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(known, _)| *known == key).map(|(_, value)| value.as_str())
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.last_of(&[key]).map(|(_, value)| value)
    }

    /// Of options that override each other, the one that was given last.
    pub fn last_of(&self, keys: &[&str]) -> Option<(&'static str, &str)> {
        self.given.iter().rev().find(|(key, _)| keys.contains(key)).map(|(key, value)| (*key, value.as_str()))
    }

    pub fn number(&self, key: &str) -> Run<Option<usize>> {
        self.value(key).map(number).transpose()
    }
}

pub fn number(text: &str) -> Run<usize> {
    text.parse::<u32>()
        .map(|number| number as usize)
        .or_else(|_| refuse(format!("{text:?} is not a plain whole number")))
}

fn spelled(name: &str) -> String {
    match name {
        "#" => "-NUMBER".to_owned(),
        _ if name.len() == 1 => format!("-{name}"),
        _ => format!("--{name}"),
    }
}
