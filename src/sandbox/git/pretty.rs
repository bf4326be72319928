//! Prints commits in git's named formats, and by format string.

use super::dates;
use crate::sandbox::options::Options;
use crate::sandbox::{Process, Run, Sandbox, lines, refuse};
use crate::store::{LoggedCommit, Person};

pub const OPTIONS: &str = "oneline format|pretty? date= abbrev-commit decorate no-decorate";
const NAMED: [&str; 5] = ["oneline", "short", "medium", "full", "fuller"];
const PLACEHOLDERS: &str =
    "%H %h %T %t %P %p %s %b %B %d %D %n %% %xNN, and %a or %c with n, e, d, D, r, t, i, I or s";

pub struct Printer<'a> {
    sandbox: &'a Sandbox<'a>,
    /// One of the named formats, or a format string.
    format: &'a str,
    is_named: bool,
    /// Whether each commit ends with a line end, or one only comes between them.
    terminated: bool,
    date: &'a str,
    short_ids: bool,
    decorated: bool,
    printed_one: bool,
}

impl<'a> Printer<'a> {
    pub fn new(sandbox: &'a Sandbox<'a>, options: &'a Options, default: &'a str) -> Run<Self> {
        let given = match options.last_of(&["oneline", "format"]) {
            Some(("oneline", _)) => "oneline",
            Some((_, format)) => format,
            None => default,
        };
        let (format, terminated) = match given.split_once(':') {
            Some(("format", format)) => (format, false),
            Some(("tformat", format)) => (format, true),
            _ if NAMED.contains(&given) => (given, given == "oneline"),
            _ if given.is_empty() || given.contains('%') => (given, true),
            _ => {
                return refuse(format!(
                    "git: the format {given} is not supported. Supported: {} and format:…",
                    NAMED.join(", ")
                ));
            }
        };
        Ok(Self {
            sandbox,
            format,
            is_named: NAMED.contains(&given),
            terminated,
            date: options.value("date").unwrap_or("default"),
            short_ids: options.has("oneline") || options.has("abbrev-commit"),
            decorated: matches!(options.last_of(&["decorate", "no-decorate"]), Some(("decorate", _))),
            printed_one: false,
        })
    }

    /// Whether a line comes between the header and the changes.
    pub fn stands_apart(&self) -> bool {
        !(self.format.is_empty() || (self.is_named && self.format == "oneline"))
    }

    pub fn header(&mut self, process: &mut Process, at: usize) -> Run<()> {
        if std::mem::replace(&mut self.printed_one, true) && !self.terminated {
            process.line("")?;
        }
        let commit = &self.sandbox.history.commits()?[at];
        let template = if self.is_named { self.named(commit) } else { self.format.to_owned() };
        let mut rest = template.as_str();
        while let Some((text, placeholder)) = rest.split_once('%') {
            let (value, length) = self.placeholder(placeholder, at)?;
            process.write(text)?;
            process.write(&value)?;
            rest = &placeholder[length..];
        }
        process.write(rest)?;
        process.write(if self.terminated && !self.format.is_empty() { "\n" } else { "" })
    }

    /// A named format as a format string.
    fn named(&self, commit: &LoggedCommit) -> String {
        let id =
            format!("{}{}", if self.short_ids { "%h" } else { "%H" }, if self.decorated { "%d" } else { "" });
        let people = match self.format {
            "oneline" => return format!("{id} %s"),
            "short" => "Author: %an <%ae>\n",
            "medium" => "Author: %an <%ae>\nDate:   %ad\n",
            "full" => "Author: %an <%ae>\nCommit: %cn <%ce>\n",
            _ => "Author:     %an <%ae>\nAuthorDate: %ad\nCommit:     %cn <%ce>\nCommitDate: %cd\n",
        };
        let shown =
            lines(commit.message.trim_end()).take_while(|line| self.format != "short" || !line.is_empty());
        let message: String =
            shown.map(|line| format!("    {}\n", line.trim_end().replace('%', "%%"))).collect();
        format!(
            "commit {id}\n{}{people}\n{message}",
            if commit.parents.len() > 1 { "Merge: %p\n" } else { "" }
        )
    }

    /// The value of the placeholder at the start of the text, and its length.
    fn placeholder(&self, text: &str, at: usize) -> Run<(String, usize)> {
        let commits = self.sandbox.history.commits()?;
        let commit = &commits[at];
        let parents = |length: usize| {
            commit.parents.iter().map(|parent| &commits[*parent].id[..length]).collect::<Vec<_>>().join(" ")
        };
        let refs = (at == 0).then(|| format!("HEAD -> {}", self.sandbox.history.branch_name()));
        let byte = text.get(1..3).and_then(|hex| u8::from_str_radix(hex, 16).ok()).filter(u8::is_ascii);
        let value = match (text.as_bytes(), byte) {
            ([b'a', field, ..], _) => {
                return self.person(&commit.author, *field, text).map(|value| (value, 2));
            }
            ([b'c', field, ..], _) => {
                return self.person(&commit.committer, *field, text).map(|value| (value, 2));
            }
            ([b'x', ..], Some(byte)) => return Ok((char::from(byte).to_string(), 3)),
            ([b'H', ..], _) => commit.id.clone(),
            ([b'h', ..], _) => commit.id[..7].to_owned(),
            ([b'T', ..], _) => commit.tree_id(),
            ([b't', ..], _) => commit.tree_id()[..7].to_owned(),
            ([b'P', ..], _) => parents(commit.id.len()),
            ([b'p', ..], _) => parents(7),
            ([b's', ..], _) => subject(&commit.message),
            ([b'b', ..], _) => commit
                .message
                .split_once("\n\n")
                .map_or("", |(_, body)| body.trim_start_matches('\n'))
                .to_owned(),
            ([b'B', ..], _) => commit.message.clone(),
            ([b'd', ..], _) => refs.map(|refs| format!(" ({refs})")).unwrap_or_default(),
            ([b'D', ..], _) => refs.unwrap_or_default(),
            ([b'n', ..], _) => "\n".to_owned(),
            ([b'%', ..], _) => "%".to_owned(),
            _ => return unsupported(text),
        };
        Ok((value, 1))
    }

    fn person(&self, person: &Person, field: u8, text: &str) -> Run<String> {
        let style = match field {
            b'n' | b'N' => return Ok(person.name.clone()),
            b'e' | b'E' => return Ok(person.email.clone()),
            b'd' => self.date,
            b'D' => "rfc",
            b'r' => "relative",
            b't' => "unix",
            b'i' => "iso",
            b'I' => "iso-strict",
            b's' => "short",
            _ => return unsupported(text),
        };
        dates::format(person.time, style, self.sandbox.now)
    }
}

fn unsupported<T>(text: &str) -> Run<T> {
    refuse(format!(
        "git: the placeholder %{} is not supported. Supported: {PLACEHOLDERS}",
        crate::base::text::clip(text, 12)
    ))
}

/// The message's first paragraph, on one line.
pub fn subject(message: &str) -> String {
    lines(message).map(str::trim_end).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
