//! The `NAME=value` lines of a settings file. A value is taken as it was typed, or refused.
//!
//! The `dotenvy` crate expands `$` and drops backslashes, which changes a key in silence.

use std::sync::LazyLock;

use regex::Regex;

use super::sources::Setting;
use crate::base::text;

/// `$HOME`, `${home}` or `$(command)`. Its author expects something else in its place.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\$(\{|\(|[A-Z_][A-Z0-9_]*\b)"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\s#.*"));

/// An error names the line and never shows the value, which may be a key.
pub fn parse(file: &str) -> Result<Vec<Setting>, String> {
    let mut settings = Vec::new();
    for (number, line) in (1..).zip(file.lines()) {
        if is_blank_or_comment(line) {
            continue;
        }
        let (name, typed) = split(line).ok_or_else(|| format!("line {number} is not NAME=value"))?;
        let value = value(typed).map_err(|why| format!("line {number}: {name} {why}"))?;
        settings.push((name.to_owned(), value));
    }
    Ok(settings)
}

/// A line's name, and all that follows its `=`.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let (name, typed) = line.split_once('=')?;
    let name = name.trim();
    let name = name.strip_prefix("export ").unwrap_or(name).trim_start();
    let is_name = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it));
    is_name.then_some((name, typed))
}

/// What follows a `=`, without the quotes around it and the comment after it.
pub fn value(typed: &str) -> Result<String, &'static str> {
    if let Some(rest) = typed.trim_start().strip_prefix('\'') {
        return up_to_quote(rest, '\'');
    }
    let value = match typed.trim_start().strip_prefix('"') {
        Some(rest) => up_to_quote(rest, '"')?,
        None => COMMENT.replace(typed, "").trim().to_owned(),
    };
    if REFERENCE.is_match(&value) {
        return Err("seems to name a variable with $, and none is expanded; \
                    write the value out, or put it in single quotes to keep the $");
    }
    Ok(value)
}

fn up_to_quote(rest: &str, quote: char) -> Result<String, &'static str> {
    match rest.split_once(quote) {
        Some((value, after)) if is_blank_or_comment(after) => Ok(value.to_owned()),
        Some(_) => Err("goes on after its closing quote; put all of it in the other kind of quotes"),
        None => Err("has a quote that is not closed on the same line"),
    }
}

fn is_blank_or_comment(text: &str) -> bool {
    text.trim().is_empty() || text.trim_start().starts_with('#')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_what_was_typed() {
        for (line, expected) in [
            ("K=$ecret123abc", "$ecret123abc"),
            ("K=ab$cdefgh", "ab$cdefgh"),
            (r#"K="pa$$word" # ours"#, "pa$$word"),
            ("K='${HOME} #1'", "${HOME} #1"),
            ("K=#abc#d", "#abc#d"),
            (r"K=C:\new\data", r"C:\new\data"),
            ("K=it's", "it's"),
            ("export K = My App   # a comment", "My App"),
            ("K= # unset", ""),
        ] {
            assert_eq!(parse(line).unwrap(), [("K".to_owned(), expected.to_owned())]);
        }
    }

    #[test]
    fn a_doubtful_line_is_refused_by_its_number_and_not_shown() {
        for line in
            ["K=${secret}", "K=$HOME/secret", "K=\"$(cat secret)\"", "K='secret", "K='a'secret", "secret"]
        {
            let error = parse(&format!("# Ours\n{line}\n")).unwrap_err();
            assert!(error.starts_with("line 2") && !error.contains("secret"), "{error}");
        }
    }
}
