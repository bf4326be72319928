//! Files of text. They are told apart by what they hold more than by their names.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::documents;
use super::reading::{Outcome, Reader, unclear_date};
use super::sources::Source;
use super::speakers::Speakers;
use super::talk::{Naming, Talk};
use crate::base::ids::digest;
use crate::base::text;
use crate::document::conversation::Conversation;
use crate::document::plain_text::{self, Layout, chat_log};
use crate::document::turn::{Message, Role};

static JSON_START: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"^(?:[\s\[]*\{\s*"|\s*\[\s*\[\s*"(?:human|user|system)")"#));
static HTML_START: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?is)^\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*<(?:!doctype html|html)\b")
});
/// A time within the line's first signs, and then a name and a colon. `\d` takes the digits of any script.
static CHAT_LINE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(.{0,30}\d[:.]\d\d.{0,25}?)(?: - |\] )[^:]{1,60}: "));
static ANY_DATE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\d\D{1,3}\d+\D{1,3}\d+\D{1,12}\d+\D\d\d"));
/// How a chat from Android names a file that was sent in it: `Tom: lease.txt (file attached)`.
static ATTACHMENT: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?m): \p{Cf}*([^:/\n]+\.\w+)\p{Cf}* \([^()\n]+\)\s*$"));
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
    let is_markdown = ["md", "markdown"].contains(&ending.as_str());
    let speakers = Speakers::of(&words);
    match layout {
        Layout::Free if is_unread_chat(source, &words) => {
            Err("looks like a chat, but its dates and times are in no known layout".into())
        }
        _ if is_markdown && speakers.are_a_notes_labels(layout, &words) => {
            let note = documents::note(reader, source, &words)?;
            reader.add(source, note)
        }
        Layout::ChatLog => days_of_a_chat(reader, source, &name, &words),
        Layout::Free
            if source.stem().is_some() && reader.asked.session.is_none() && !speakers.are_talking() =>
        {
            // Below a title or a paragraph, `Label: text` lines are the writer's own.
            let is_prose = !speakers.names.is_empty() && !speakers.open_it;
            let said = if is_prose {
                vec![Message::new(Role::User, words)].into()
            } else {
                Conversation::Text(words)
            };
            let is_speech = speakers.open_it && speakers.sound_spoken;
            let naming = if is_speech { Naming::Shared } else { Naming::Document(source.key.clone()) };
            reader.add(source, Talk::new(&name, naming, said))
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
            reader.add(source, Talk::new(&name, Naming::Shared, words).on(date))
        }
    }
}

/// All of it would otherwise pass for the user's words of today.
fn is_unread_chat(source: &Source, words: &str) -> bool {
    let lines: Vec<&str> = words.lines().filter(|line| !line.trim().is_empty()).take(20).collect();
    let is_message = |line: &&&str| CHAT_LINE.captures(line).is_some_and(|it| ANY_DATE.is_match(&it[1]));
    let is_foreign = |line: &&&str| CHAT_LINE.captures(line).is_some_and(|it| !it[1].is_ascii());
    let messages = lines.iter().filter(is_message).count();
    source.name() == "_chat.txt"
        || source.name().starts_with("whatsapp chat")
        || (2 * messages > lines.len() && (messages > 2 || lines.iter().filter(is_foreign).count() > 0))
}

/// A session for each day.
fn days_of_a_chat(reader: &mut Reader, source: &Source, name: &str, words: &str) -> Outcome {
    let messages = chat_log::messages(words, reader.asked.date_order, reader.today).map_err(unclear_date)?;
    reader
        .attached
        .extend(ATTACHMENT.captures_iter(words).map(|found| source.path.with_file_name(&found[1])));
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
    days.into_iter().try_for_each(|(day, mut messages)| {
        number(&mut messages);
        reader.add(source, Talk::new(&format!("{day} {name}"), Naming::Day, messages).on(Some(day)))
    })
}

/// A message is known by its id and its words. Names differ between exports, and so does the hour in another time zone.
fn number(messages: &mut [Message]) {
    let mut counts: HashMap<(String, String), usize> = HashMap::new();
    for message in messages {
        let minute = message.timestamp.as_deref().and_then(|time| time.split(':').nth(1)).unwrap_or_default();
        let count = counts.entry((minute.to_owned(), message.content.clone())).or_default();
        *count += 1;
        message.id = Some(format!("{minute}-{count}"));
    }
}
