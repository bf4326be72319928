//! `cat`, `head`, `tail`, `wc`, `uniq` and `cut`.

use super::options::{Options, number};
use super::{Process, Run, lines, refuse};

const ENDS: &str = "n|lines|#= c|bytes= q|quiet|silent v|verbose";

pub fn cat(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("cat", &["n|number"], arguments)?;
    let text: String = process.inputs(&options.operands)?.into_iter().map(|(_, text)| text).collect();
    if options.has("n") {
        (1..)
            .zip(text.split_inclusive('\n'))
            .try_for_each(|(number, line)| process.write(&format!("{number:6}\t{line}")))?;
    } else {
        process.write(&text)?;
    }
    process.status(1)
}

pub fn head(process: &mut Process, arguments: &[String]) -> Run<i32> {
    ends(process, arguments, |count, sign, length| {
        0..if sign == "-" { length.saturating_sub(count) } else { count.min(length) }
    })
}

pub fn tail(process: &mut Process, arguments: &[String]) -> Run<i32> {
    // `tail +3` is an old spelling of `tail -n +3`.
    let is_old = arguments.first().is_some_and(|first| first.starts_with('+'));
    let arguments: Vec<String> =
        is_old.then(|| "-n".to_owned()).into_iter().chain(arguments.iter().cloned()).collect();
    ends(process, &arguments, |count, sign, length| {
        (if sign == "+" { count.saturating_sub(1).min(length) } else { length.saturating_sub(count) })..length
    })
}

/// How many lines of its input the command reads, if it is a plain `head`.
pub fn lines_read_by(command: &[String]) -> Option<usize> {
    let options = Options::parse("head", &[ENDS], command.strip_prefix(&["head".to_owned()])?).ok()?;
    (!options.has("c")).then(|| options.value("n").unwrap_or("10").parse().ok())?
}

/// `choose` gets the count, its sign and the number of lines or bytes.
fn ends(
    process: &mut Process,
    arguments: &[String],
    choose: fn(usize, &str, usize) -> std::ops::Range<usize>,
) -> Run<i32> {
    let options = Options::parse(process.name, &[ENDS], arguments)?;
    let (unit, written) = options.last_of(&["n", "c"]).unwrap_or(("n", "10"));
    let (sign, digits) = written.split_at(usize::from(written.starts_with(['+', '-'])));
    let count = number(digits)?;
    let titled = options.last_of(&["q", "v"]).map_or(options.operands.len() > 1, |(key, _)| key == "v");
    for (at, (name, text)) in process.inputs(&options.operands)?.iter().enumerate() {
        if titled {
            process.line(&format!("{}==> {name} <==", if at > 0 { "\n" } else { "" }))?;
        }
        if unit == "c" {
            process.write(&String::from_utf8_lossy(&text.as_bytes()[choose(count, sign, text.len())]))?;
        } else {
            let lines: Vec<&str> = text.split_inclusive('\n').collect();
            process.write(&lines[choose(count, sign, lines.len())].concat())?;
        }
    }
    process.status(1)
}

pub fn wc(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("wc", &["l|lines w|words m|chars c|bytes"], arguments)?;
    let asked = ["l", "w", "m", "c"].map(|key| options.has(key));
    let shown = if asked.contains(&true) { asked } else { [true, true, false, true] };
    let mut rows = Vec::new();
    let mut total = [0; 4];
    for (name, text) in process.inputs(&options.operands)? {
        let counts =
            [text.matches('\n').count(), text.split_whitespace().count(), text.chars().count(), text.len()];
        total = std::array::from_fn(|at| total[at] + counts[at]);
        rows.push((counts, if options.operands.is_empty() { String::new() } else { format!(" {name}") }));
    }
    rows.extend((options.operands.len() > 1).then(|| (total, " total".to_owned())));
    let width = match (shown.iter().filter(|shown| **shown).count(), options.operands.len()) {
        (1, 0 | 1) => 1,
        (_, 0) => 7,
        _ => total[3].to_string().len(),
    };
    for (counts, name) in rows {
        let columns =
            counts.iter().zip(shown).filter(|(_, shown)| *shown).map(|(count, _)| format!("{count:width$}"));
        process.line(&(columns.collect::<Vec<_>>().join(" ") + &name))?;
    }
    process.status(1)
}

pub fn uniq(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse("uniq", &["c|count d|repeated u|unique i|ignore-case"], arguments)?;
    if options.operands.len() > 1 {
        return refuse("uniq: a second file would be written to, and the memory is read-only");
    }
    for (_, text) in process.inputs(&options.operands)? {
        let lines: Vec<&str> = lines(&text).collect();
        let ignore_case = options.has("i");
        for run in lines.chunk_by(|a, b| a == b || (ignore_case && a.eq_ignore_ascii_case(b))) {
            if !options.has(if run.len() > 1 { "u" } else { "d" }) {
                let count = if options.has("c") { format!("{:7} ", run.len()) } else { String::new() };
                process.line(&(count + run[0]))?;
            }
        }
    }
    process.status(1)
}

pub fn cut(process: &mut Process, arguments: &[String]) -> Run<i32> {
    let options = Options::parse(
        "cut",
        &["f|fields= d|delimiter= s|only-delimited c|b|characters|bytes= complement"],
        arguments,
    )?;
    let Some((unit, list)) = options.last_of(&["f", "c"]) else {
        return refuse("cut: give -f or -c with a list such as 1,3-5");
    };
    let ranges = list.split(',').map(|range| {
        let (from, to) = range.split_once('-').unwrap_or((range, range));
        let bound = |text: &str, open: usize| if text.is_empty() { Ok(open) } else { number(text) };
        match (bound(from, 1)?, bound(to, usize::MAX)?) {
            (from @ 1.., to) if from <= to && !range.is_empty() => Ok(from..=to),
            _ => refuse(format!("cut: {range:?} is no range; positions count from 1")),
        }
    });
    let (ranges, complement) = (ranges.collect::<Run<Vec<_>>>()?, options.has("complement"));
    let wanted = |at: usize| ranges.iter().any(|range| range.contains(&(at + 1))) != complement;
    let delimiter = options.value("d").unwrap_or("\t");
    if delimiter.len() != 1 {
        return refuse("cut: the delimiter must be one ASCII character");
    }
    for (_, text) in process.inputs(&options.operands)? {
        for line in lines(&text) {
            if unit == "c" {
                let bytes: Vec<u8> =
                    line.bytes().enumerate().filter(|(at, _)| wanted(*at)).map(|(_, byte)| byte).collect();
                process.line(&String::from_utf8_lossy(&bytes))?;
            } else if line.contains(delimiter) {
                let fields = line.split(delimiter).enumerate().filter(|(at, _)| wanted(*at));
                process.line(&fields.map(|(_, field)| field).collect::<Vec<_>>().join(delimiter))?;
            } else if !options.has("s") {
                process.line(line)?;
            }
        }
    }
    process.status(1)
}
