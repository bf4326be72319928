//! Files of text. They are told apart by what they hold more than by their names.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::documents;
use super::reading::{Outcome, Reader, unclear_date};
use super::sources::Source;
use super::talk::{Naming, Talk};
use crate::base::ids::digest;
use crate::base::text;
use crate::document::frontmatter::Frontmatter;
use crate::document::plain_text::{self, Layout, chat_log};
use crate::document::turn::{Message, Role};

static JSON_START: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^(?:[\s\[]*\{\s*"|\s*\[\s*\[\s*"(?:human|user|system)")"#));
static HTML_START: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?is)^\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*<(?:!doctype html|html)\b")
});
/// What a browser adds to the name of a second download.
static COPY_NUMBER: LazyLock<Regex> = LazyLock::new(|| text::pattern(r" ?\(\d+\)$"));

pub fn read(reader: &mut Reader, source: &Source, bytes: &[u8]) -> Outcome {
    let decoded = text::encoding::read_as(bytes, reader.asked.encoding).map_err(|why| {
        format!(
            "{why}; name its encoding with --encoding. Of files that are no text, only PDF and .zip are read"
        )
    })?;
    let words = decoded.trim_end_matches('\u{1a}').replace("\r\n", "\n").replace('\r', "\n");
    let name = source
        .stem()
        .unwrap_or_else(|| format!("input-{}", &digest(decoded.trim_end_matches('\u{1a}'))[..8]));
    let ending = source.ending();
    if words.trim().is_empty() {
        reader.warn(&source.path, "is empty");
        return Ok(());
    } else if ending.contains("json") || JSON_START.is_match(&words) {
        return reader.json(source, &name, words.as_bytes());
    } else if ending.starts_with("htm") || HTML_START.is_match(&words) {
        return reader.add(source, documents::page(source, &words)?);
    } else if words.starts_with(r"{\rtf") {
        return Err("is rich text (RTF); save it as plain text".into());
    }
    let layout = Layout::of(&words);
    let is_whatsapp = source.name() == "_chat.txt" || source.name().starts_with("whatsapp chat");
    match layout {
        Layout::ChatLog => days_of_a_chat(reader, source, &name, &words),
        _ if is_whatsapp => {
            Err("has no lines that start with a date and a time in a layout that is known".into())
        }
        Layout::Free if ["md", "markdown"].contains(&ending.as_str()) && !is_dialogue(&words) => {
            reader.add(source, documents::note(reader, source, &words)?)
        }
        _ => {
            let mut date = match reader.asked.date {
                Some(_) => None,
                None => plain_text::date(&words, reader.asked.date_order).map_err(unclear_date)?,
            };
            // Zoom names a meeting's folder after its day.
            if date.is_none() && matches!(layout, Layout::Cues | Layout::Meeting(_)) {
                date = reader.date_in(&source.name())?.or(reader.date_in(&source.folder_name())?);
            }
            let is_note = source.stem().is_some() && layout == Layout::Free && has_no_speakers(&words);
            let is_note = is_note && reader.asked.session.is_none();
            let naming = if is_note { Naming::Document(source.key.clone()) } else { Naming::Shared };
            reader.add(source, Talk::new(&name, naming, words).on(date))
        }
    }
}

fn has_no_speakers(words: &str) -> bool {
    plain_text::turns(words, 1).iter().all(|turn| turn.name.is_none())
}

/// A note has `Label: text` lines too, but its labels do not take turns.
fn is_dialogue(words: &str) -> bool {
    let turns = plain_text::turns(Frontmatter::split(words).1, 1);
    let names: Vec<&String> = turns.iter().filter_map(|turn| turn.name.as_ref()).collect();
    let distinct = HashSet::<_>::from_iter(&names).len();
    let has_headings = words.lines().filter(|line| line.starts_with('#')).count() > 1;
    distinct > 1 && names.len() > distinct && !has_headings
}

/// A session for each day.
fn days_of_a_chat(reader: &mut Reader, source: &Source, name: &str, words: &str) -> Outcome {
    let messages = chat_log::messages(words, reader.asked.date_order, reader.today).map_err(unclear_date)?;
    if reader.asked.session.is_some() {
        return reader.add(source, Talk::new(name, Naming::Shared, messages).dated_by_messages(None));
    }
    let name = if name == "_chat" { source.folder_name() } else { name.to_owned() };
    let name = COPY_NUMBER.replace(&name, "");
    let mut days: BTreeMap<_, Vec<Message>> = BTreeMap::new();
    // A title above the first message has no day.
    let first_day = messages.iter().find_map(Message::day).unwrap_or(reader.today);
    messages.into_iter().for_each(|it| days.entry(it.day().unwrap_or(first_day)).or_default().push(it));
    // A day with only the program's notices has nothing to remember.
    days.retain(|_, messages| messages.iter().any(|message| message.role != Role::System));
    days.into_iter().try_for_each(|(day, messages)| {
        reader.add(source, Talk::new(&format!("{day} {name}"), Naming::Shared, messages).on(Some(day)))
    })
}
