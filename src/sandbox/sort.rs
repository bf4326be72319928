//! `sort`, in the order of code points.

use std::cmp::Ordering;

use super::options::{Options, number};
use super::{Process, Run, lines, refuse};

const OPTIONS: &str = "r|reverse n|numeric-sort f|ignore-case b|ignore-leading-blanks u|unique s|stable k|key= t|field-separator=";
const MODIFIERS: [&str; 4] = ["r", "n", "f", "b"];
const BLANKS: [char; 2] = [' ', '\t'];
const MAX_KEYS: usize = 8;

/// Fields count from 1.
struct Key {
    first: usize,
    last: usize,
    modifiers: String,
}

pub fn run(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("sort", &[OPTIONS], arguments)?;
    let global: String = MODIFIERS.into_iter().filter(|modifier| options.has(modifier)).collect();
    let mut keys = options.values("k").map(|key| Key::parse(key, &global)).collect::<Run<Vec<_>>>()?;
    let separator = options.value("t");
    if keys.len() > MAX_KEYS || separator.is_some_and(|separator| separator.len() != 1) {
        return refuse("sort: give at most 8 keys, and one ASCII character to -t");
    }
    if keys.is_empty() {
        keys.push(Key { first: 1, last: usize::MAX, modifiers: global });
    }
    let inputs = process.inputs(&options.operands)?;
    if !process.stderr.is_empty() {
        return Ok(2);
    }
    let mut rows = Vec::new();
    for line in inputs.iter().flat_map(|(_, text)| lines(text)) {
        process.tick()?;
        rows.push((keys.iter().map(|key| key.of(line, separator)).collect::<Vec<_>>(), line));
    }
    let by_keys = |a: &[&str], b: &[&str]| {
        let mut orders = keys.iter().zip(a.iter().zip(b)).map(|(key, (a, b))| key.compare(a, b));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    };
    let (is_stable, reverse) = (options.has("s") || options.has("u"), options.has("r"));
    let last_resort = |a: &str, b: &str| {
        if is_stable {
            Ordering::Equal
        } else if reverse {
            b.cmp(a)
        } else {
            a.cmp(b)
        }
    };
    rows.sort_by(|a, b| by_keys(&a.0, &b.0).then_with(|| last_resort(a.1, b.1)));
    if options.has("u") {
        rows.dedup_by(|a, b| by_keys(&a.0, &b.0).is_eq());
    }
    rows.iter().try_for_each(|(_, line)| process.line(line))?;
    Ok(0)
}

impl Key {
    fn parse(key: &str, global: &str) -> Run<Self> {
        let (own, fields): (String, String) = key.chars().partition(|c| MODIFIERS.concat().contains(*c));
        let (first, last) =
            fields.split_once(',').map_or((&*fields, None), |(first, last)| (first, Some(last)));
        match (number(first), last.map_or(Ok(usize::MAX), number)) {
            (Ok(first @ 1..), Ok(last)) => {
                Ok(Self { first, last, modifiers: if own.is_empty() { global.to_owned() } else { own } })
            }
            _ => refuse(format!(
                "sort: -k {key} is not supported. Supported: FIELD[,FIELD] with the letters r, n, f and b"
            )),
        }
    }

    fn of<'a>(&self, line: &'a str, separator: Option<&str>) -> &'a str {
        // With no separator, a field is its leading blanks and the word after them.
        let end_of = |field: usize| match separator {
            Some(separator) => line.match_indices(separator).nth(field - 1).map(|(at, _)| at),
            None => {
                let ends =
                    line.match_indices(BLANKS).filter(|(at, _)| *at > 0 && !line[..*at].ends_with(BLANKS));
                ends.map(|(at, _)| at).nth(field - 1)
            }
        };
        let start = match self.first {
            1 => 0,
            first => end_of(first - 1).map_or(line.len(), |end| end + separator.map_or(0, str::len)),
        };
        let text = &line[start..end_of(self.last.max(1)).unwrap_or(line.len()).max(start)];
        if self.modifiers.contains(['b', 'n']) { text.trim_start_matches(BLANKS) } else { text }
    }

    fn compare(&self, a: &str, b: &str) -> Ordering {
        let order = if self.modifiers.contains('n') {
            leading_number(a).total_cmp(&leading_number(b))
        } else if self.modifiers.contains('f') {
            a.bytes()
                .map(|byte| byte.to_ascii_uppercase())
                .cmp(b.bytes().map(|byte| byte.to_ascii_uppercase()))
        } else {
            a.cmp(b)
        };
        if self.modifiers.contains('r') { order.reverse() } else { order }
    }
}

/// The number that the text starts with, or 0.
pub fn leading_number(text: &str) -> f64 {
    let mut has_point = false;
    let fits = |(at, byte): &(usize, u8)| match byte {
        b'-' => *at == 0,
        b'.' => !std::mem::replace(&mut has_point, true),
        _ => byte.is_ascii_digit(),
    };
    // Adding zero turns a negative zero into the other one.
    text[..text.bytes().enumerate().take_while(fits).count()].parse().unwrap_or(0.0) + 0.0
}
