//! `--stat`, `--numstat` and `--shortstat`, laid out as git does for 80 columns.

use super::patch::Delta;
use crate::sandbox::options::Options;
use crate::sandbox::{Process, Run};
use crate::store::hunks;

const COLUMNS: usize = 80;

struct Row {
    name: String,
    added: usize,
    removed: usize,
}

pub fn print(process: &mut Process, options: &Options, deltas: &[Delta]) -> Run<()> {
    let mut rows = Vec::new();
    for delta in deltas {
        let [old, new] = delta.texts(process)?;
        let hunks = hunks(&old, &new, 0)?;
        let (added, removed) =
            hunks.iter().fold((0, 0), |sums, hunk| (sums.0 + hunk.new.len(), sums.1 + hunk.old.len()));
        rows.push(Row { name: name(delta.paths()), added, removed });
    }
    if options.has("numstat") {
        rows.iter()
            .try_for_each(|row| process.line(&format!("{}\t{}\t{}", row.added, row.removed, row.name)))?;
    }
    if options.has("stat") {
        chart(process, &rows)?;
    }
    ["stat", "shortstat"]
        .iter()
        .filter(|key| options.has(key))
        .try_for_each(|_| process.line(&summary(&rows)))
}

fn chart(process: &mut Process, rows: &[Row]) -> Run<()> {
    let most = rows.iter().map(|row| row.added + row.removed).max().unwrap_or_default();
    let digits = most.to_string().len();
    let room = COLUMNS - digits - 6;
    let (mut names, mut bars) =
        (rows.iter().map(|row| row.name.chars().count()).max().unwrap_or_default(), most);
    if names + bars > room {
        names = names.min(room - bars.min(COLUMNS * 3 / 8 - digits - 6));
        bars = room - names;
    }
    let scaled = |count: usize| if count == 0 || bars > most { count } else { 1 + count * (bars - 1) / most };
    for Row { name, added, removed } in rows {
        let total = scaled(added + removed).max(usize::from(*added > 0) + usize::from(*removed > 0));
        let plus = if added < removed { scaled(*added) } else { total - scaled(*removed) };
        let bar = format!(" {}{}", "+".repeat(plus), "-".repeat(total - plus));
        process.line(&format!(
            " {:names$} | {:digits$}{}",
            shortened(name, names),
            added + removed,
            bar.trim_end()
        ))?;
    }
    Ok(())
}

/// The end of a name that is too long, from a folder's start if there is one.
fn shortened(name: &str, width: usize) -> String {
    let length = name.chars().count();
    if length <= width {
        return name.to_owned();
    }
    let end: String = name.chars().skip(length + 3 - width).collect();
    format!("...{}", &end[end.find('/').unwrap_or_default()..])
}

fn summary(rows: &[Row]) -> String {
    let counted = |count: usize, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    let (added, removed) = rows.iter().fold((0, 0), |sums, row| (sums.0 + row.added, sums.1 + row.removed));
    let mut parts = vec![format!(" {} changed", counted(rows.len(), "file"))];
    parts.extend((added > 0 || removed == 0).then(|| counted(added, "insertion") + "(+)"));
    parts.extend((removed > 0 || added == 0).then(|| counted(removed, "deletion") + "(-)"));
    parts.join(", ")
}

/// A renamed file is shown as `shared/{old => new}/shared`.
fn name([old, new]: [&str; 2]) -> String {
    if old == new {
        return new.to_owned();
    }
    let (old, new): (Vec<&str>, Vec<&str>) = (old.split('/').collect(), new.split('/').collect());
    let shortest = old.len().min(new.len());
    let before = old.iter().zip(&new).take(shortest - 1).take_while(|(a, b)| a == b).count();
    let after = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take(shortest - before.max(1))
        .take_while(|(a, b)| a == b)
        .count();
    let change = format!(
        "{} => {}",
        old[before..old.len() - after].join("/"),
        new[before..new.len() - after].join("/")
    );
    if before + after == 0 {
        return change;
    }
    [&old[..before], &[&format!("{{{change}}}")], &old[old.len() - after..]].concat().join("/")
}
