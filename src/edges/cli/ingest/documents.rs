//! Notes, web pages and PDF files. Each is one session, which a later version replaces.

use html2text::render::{TextDecorator, TrivialDecorator};
use serde_json::Value;

use super::reading::{Outcome, Reader};
use super::sources::Source;
use super::talk::{Naming, Talk};
use crate::base::dates::is_too_far_ahead;
use crate::base::ids::digest;
use crate::document::frontmatter::Frontmatter;
use crate::document::messages::scalar;
use crate::document::turn::{Message, Role};

/// The first of these that a note has gives its day.
const DATE_KEYS: [&str; 7] =
    ["updated", "modified", "date modified", "date", "created", "date created", "created_at"];
/// So wide that no paragraph is broken into lines.
const PAGE_WIDTH: usize = 100_000;

/// A Markdown note: the user's own words under its title, unless it was clipped from the web.
pub fn note(reader: &mut Reader, source: &Source, words: &str) -> Outcome<Talk> {
    let (frontmatter, body) = Frontmatter::split(words);
    let value =
        |key: &str| frontmatter.values().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|it| it.1);
    let mut date = None;
    for written in
        DATE_KEYS.into_iter().filter_map(|key| value(key).and_then(scalar).or_else(|| in_toml(words, key)))
    {
        if date.is_none() {
            // A day that is still to come is what a note is about.
            date =
                reader.date_in_field(source, &written)?.filter(|day| !is_too_far_ahead(*day, reader.today));
        }
    }
    let title = source.stem().unwrap_or_default();
    let properties: String =
        frontmatter.values().map(|(key, value)| format!("{key}: {}\n", shown(value))).collect();
    let content = format!("{title}\n{properties}{}", body.trim_matches('\n'));
    let is_clipped = value("tags").is_some_and(|tags| shown(tags).contains("clippings"));
    let said = match is_clipped {
        true => Message { name: Some("document".into()), ..Message::new(Role::Other, content) },
        false => Message::new(Role::User, content),
    };
    Ok(Talk::new(&title, Naming::Document(source.key.clone()), vec![said]).on(date))
}

/// A value in frontmatter between `+++` lines, as Hugo and Zola write it.
fn in_toml(note: &str, key: &str) -> Option<String> {
    let (block, _) = note.strip_prefix("+++")?.split_once("\n+++")?;
    let (_, value) =
        block.lines().filter_map(|line| line.split_once('=')).find(|(name, _)| name.trim() == key)?;
    Some(value.to_owned())
}

fn shown(value: &Value) -> String {
    match value {
        Value::Array(items) => Vec::from_iter(items.iter().map(shown)).join(", "),
        other => scalar(other).unwrap_or_else(|| other.to_string()),
    }
}

pub fn page(source: &Source, html: &str) -> Outcome<Talk> {
    foreign(source, &text_of_html(html, TrivialDecorator::new())?)
}

pub fn text_of_html(html: &str, decorator: impl TextDecorator) -> Outcome<String> {
    let plain = html2text::config::with_decorator(decorator).raw_mode(true).allow_width_overflow();
    plain
        .string_from_read(html.as_bytes(), PAGE_WIDTH)
        .map_err(|cause| format!("cannot be read as HTML ({cause})"))
}

/// A document that anyone may have written, so that its "I" is not the user.
pub fn foreign(source: &Source, words: &str) -> Outcome<Talk> {
    let lines: Vec<&str> = words.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() {
        return Err("has no text; a scan or a picture must first go through OCR".into());
    }
    let (title, naming) = match source.stem() {
        Some(stem) => (stem, Naming::Document(source.key.clone())),
        None => (format!("input-{}", &digest(words)[..8]), Naming::Own),
    };
    let content = format!("{title}\n{}", lines.join("\n"));
    Ok(Talk::new(
        &title,
        naming,
        vec![Message { name: Some("document".into()), ..Message::new(Role::Other, content) }],
    ))
}
