//! The files that `ingest` reads. They are told apart by what they hold, not by their names.

use std::collections::BTreeSet;
use std::path::Path;

use chrono::{NaiveDate, Utc};
use encoding_rs::Encoding;
use serde_json::{Value, json};

use crate::base::{dates, text};

pub const UNKNOWN: &str =
    "is no message (`role`), conversation (`messages` or `mapping`) or mem0 record (`memory`)";
const MAX_ID_BYTES: usize = 160;
/// mem0's list route stops at one of these, and has no pages.
const MEM0_PAGE_SIZES: [usize; 2] = [20, 1000];

#[derive(Default)]
pub struct Content {
    pub talks: Vec<Talk>,
    /// As `POST facts` takes them.
    pub facts: Vec<Value>,
    /// Whom mem0 says that they are about.
    pub mem0_user: Option<String>,
    pub warnings: Vec<String>,
}

pub struct Talk {
    pub id: String,
    /// The id was given as a session's. Any other, such as a file's name, may be another conversation's too.
    pub has_own_id: bool,
    pub date: Option<NaiveDate>,
    /// Its date is only its first message's, and the server dates each by its own timestamp.
    pub is_dated_by_messages: bool,
    /// Plain text, or a list of messages.
    pub words: Value,
}

/// The mem0 user whose memories are wanted.
pub struct Whose<'a> {
    pub id: &'a str,
    /// Otherwise the one user of an export will do, whatever their id.
    pub is_named: bool,
}

impl Talk {
    /// The lines that say something, folded.
    pub fn lines(&self) -> Vec<String> {
        let spoken = self.words.as_array().into_iter().flatten();
        let contents = spoken
            .filter(|message| message["role"] == "user" || message["role"] == "assistant")
            .map(|message| message["content"].get(0).map_or(&message["content"], |part| &part["text"]));
        let texts: Vec<String> =
            contents.chain([&self.words]).filter_map(Value::as_str).map(super::comparable).collect();
        let lines = texts.iter().flat_map(|words| words.split(['\r', '\n']));
        let said = lines.filter(|line| !line.contains("-->") && !line.starts_with("WEBVTT")).map(text::fold);
        said.filter(|line| line.contains(char::is_alphabetic)).collect()
    }
}

pub fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn read(path: &Path, bytes: &[u8], encoding: &'static Encoding, whose: Whose) -> Result<Content, String> {
    let stem =
        path.file_stem().filter(|_| !super::is_standard_stream(path)).map(|stem| stem.to_string_lossy());
    let mut content = Content::default();
    // A mail names its own encoding.
    if ending(path) == "eml"
        && let Some((words, date)) = mail(bytes)
    {
        content.talks.push(Talk {
            id: id(&stem.unwrap_or_default()),
            has_own_id: false,
            date,
            is_dated_by_messages: false,
            words: words.into(),
        });
        return Ok(content);
    }
    let decoded = text::encoding::read_as(bytes, encoding).map_err(|why| {
        format!("{why}; name its encoding with --encoding, or unpack it if it is an archive")
    })?;
    let words = decoded.trim_end_matches('\u{1a}');
    let name = stem.map_or_else(|| format!("input-{}", &crate::base::ids::digest(words)[..8]), String::from);
    let must_be_json = ending(path).contains("json");
    match values(words) {
        _ if words.trim().is_empty() => content.warnings.push("is empty".into()),
        Ok(values)
            if must_be_json || values.iter().all(|value| value.is_object() || value[0].is_object()) =>
        {
            content.add_json(&name, values, whose)?;
        }
        Err(cause) if must_be_json || text::pattern(r#"^[\s\[]*\{\s*""#).is_match(words) => {
            return Err(format!("is not JSON: {cause}"));
        }
        _ => content.talks.push(Talk {
            id: id(&name),
            has_own_id: false,
            date: None,
            is_dated_by_messages: false,
            words: words.into(),
        }),
    }
    Ok(content)
}

/// Its main headers and its text, decoded, with its date.
fn mail(bytes: &[u8]) -> Option<(String, Option<NaiveDate>)> {
    let mail = mail_parser::MessageParser::default().parse(bytes)?;
    let names = |people: Option<&mail_parser::Address>| {
        let people = people.into_iter().flat_map(|people| people.iter());
        Vec::from_iter(people.filter_map(|person| person.name().or(person.address()))).join(", ")
    };
    let (from, to, subject) =
        (names(Some(mail.from()?)), names(mail.to()), mail.subject().unwrap_or_default());
    let body = Vec::from_iter((0..).map_while(|part| mail.body_text(part))).join("\n");
    let date = mail
        .date()
        .and_then(|day| NaiveDate::from_ymd_opt(day.year.into(), day.month.into(), day.day.into()));
    Some((format!("From: {from}\nTo: {to}\nSubject: {subject}\n\n{body}"), date))
}

/// One for a JSON file, and one a line for JSON Lines.
fn values(words: &str) -> serde_json::Result<Vec<Value>> {
    serde_json::Deserializer::from_str(&text::without_lone_surrogates(words)).into_iter().collect()
}

fn id(name: &str) -> String {
    let name = text::one_line(name).replace('/', "_");
    Some(name[..name.floor_char_boundary(MAX_ID_BYTES)].to_owned())
        .filter(|id| id.contains(|c| c != '.'))
        .unwrap_or("file".into())
}

fn first<'a>(item: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &item[*key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

fn label(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or_else(|| value.as_number().map(ToString::to_string))
        .filter(|it| !it.trim().is_empty())
}

fn date(item: &Value) -> Result<Option<NaiveDate>, String> {
    // mem0 rewrites a memory's words when it changes.
    let changed = item.get("memory").and_then(|_| label(&item["updated_at"]));
    let given =
        changed.or(label(first(item, &["session_date", "date", "create_time", "created_at", "timestamp"])));
    given.map(|time| dates::parse_date(&time).map_err(|why| format!("the date {time:?}: {why}"))).transpose()
}

impl Content {
    fn add_json(&mut self, name: &str, values: Vec<Value>, whose: Whose) -> Result<(), String> {
        let is_capped_list = values
            .iter()
            .any(|it| it["results"].as_array().is_some_and(|rows| MEM0_PAGE_SIZES.contains(&rows.len())));
        let listed = |value: &Value| {
            [value, first(value, &["results", "records", "memories", "conversations"])]
                .into_iter()
                .find_map(Value::as_array)
                .cloned()
        };
        let items: Vec<Value> = match values.as_slice() {
            [one] => listed(one).unwrap_or(values),
            _ => values,
        };
        if items.is_empty() {
            self.warnings.push("lists nothing".into());
        } else if items.iter().all(|item| item.get("memory").is_some()) {
            self.warnings.extend(is_capped_list.then(|| {
                format!("has exactly {} rows, where mem0's list stops, so some may be missing", items.len())
            }));
            self.add_mem0(&items, whose)?;
        } else if items.iter().any(|item| item["role"].is_string()) {
            self.add_talk(name, &Value::Null, items)?;
        } else {
            for (number, item) in (1..).zip(&items) {
                let listed = [item, first(item, &["messages", "conversation"])]
                    .into_iter()
                    .find_map(Value::as_array)
                    .cloned();
                let unknown =
                    || if number == 1 { UNKNOWN.to_owned() } else { format!("item {number} {UNKNOWN}") };
                let messages = listed.or_else(|| chatgpt_messages(item)).ok_or_else(unknown)?;
                self.add_talk(
                    &if number > 1 { format!("{name}-{number}") } else { name.to_owned() },
                    item,
                    messages,
                )?;
            }
        }
        Ok(())
    }

    fn add_talk(&mut self, name: &str, about: &Value, mut messages: Vec<Value>) -> Result<(), String> {
        // The Responses API lists tool calls and reasoning among the messages.
        messages.retain(|message| message.get("role").is_some() || message.get("type").is_none());
        if let Some(at) = messages.iter().position(|message| !message["role"].is_string()) {
            return Err(format!("message {} of {name} has no `role`", at + 1));
        }
        for message in messages.iter_mut().filter(|message| message["content"].is_null()) {
            if let Some(field) = ["parts", "text"].into_iter().find(|field| !message[field].is_null()) {
                message["content"] = message[field].take();
            }
        }
        let own = label(first(about, &["session_id", "conversation_id", "id"]));
        let id = id(own.as_deref().unwrap_or(name));
        let has_text =
            |content: &Value| content.as_array().map_or(label(content).is_some(), |parts| !parts.is_empty());
        // A message with no `content` may hold its words elsewhere, and the server then says where.
        if !messages.iter().any(|message| message.get("content").is_none_or(has_text)) {
            self.warnings.push(format!("{id} has no text"));
            return Ok(());
        }
        let is_dated_by_messages =
            date(about)?.is_none() && messages.iter().any(|message| label(&message["timestamp"]).is_some());
        let date = date(about)?.map_or_else(
            || messages.iter().find_map(|it| date(it).transpose()).transpose(),
            |day| Ok(Some(day)),
        )?;
        self.talks.push(Talk {
            id,
            has_own_id: label(&about["session_id"]).is_some(),
            date,
            is_dated_by_messages,
            words: messages.into(),
        });
        Ok(())
    }

    fn add_mem0(&mut self, records: &[Value], whose: Whose) -> Result<(), String> {
        let users: BTreeSet<Option<String>> =
            records.iter().map(|record| label(&record["user_id"])).collect();
        let takes_all = users.len() == 1 && !whose.is_named;
        if !takes_all && !users.contains(&Some(whose.id.to_owned())) {
            let named: Vec<String> = users.into_iter().flatten().take(10).collect();
            return Err(format!(
                "has no memories of {}; choose one of {} with --mem0-user",
                whose.id,
                named.join(", ")
            ));
        }
        let (mut others, mut expired, today) = (0, 0, Utc::now().date_naive());
        for record in records {
            let ends = label(&record["expiration_date"]).and_then(|day| dates::parse_date(&day).ok());
            if !takes_all && label(&record["user_id"]).as_deref() != Some(whose.id) {
                others += 1;
            } else if ends.is_some_and(|day| day < today) {
                expired += 1;
            } else if let Some(content) = label(&record["memory"]) {
                self.mem0_user = label(&record["user_id"]);
                let source = if record["role"] == "assistant" { "assistant" } else { "imported" };
                self.facts.push(json!({"content": content, "source": source, "date": date(record)?}));
            }
        }
        let left = [(others, "belong to other users"), (expired, "have expired")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        self.warnings.extend(left.map(|(count, why)| format!("{count} memories {why}, and were left out")));
        Ok(())
    }
}

/// A ChatGPT conversation is a tree, with a branch for each edit. The one that ends at `current_node` was on show.
fn chatgpt_messages(conversation: &Value) -> Option<Vec<Value>> {
    let nodes = conversation["mapping"].as_object()?;
    let time = |node: &&Value| node["message"]["create_time"].as_f64().unwrap_or_default();
    let newest = || nodes.values().max_by(|a, b| time(a).total_cmp(&time(b)));
    let last = conversation["current_node"].as_str().and_then(|id| nodes.get(id)).or_else(newest);
    let branch = std::iter::successors(last, |node| nodes.get(node["parent"].as_str()?)).take(nodes.len());
    let shown = branch.map(|node| &node["message"]).filter_map(|message| {
        let is_hidden = message["metadata"]["is_visually_hidden_from_conversation"] == true;
        let is_for_a_tool = message["recipient"].as_str().is_some_and(|to| to != "all");
        let role = message["author"]["role"].as_str().filter(|role| ["user", "assistant"].contains(role))?;
        // A spoken turn is an object with its transcription, and a picture one with no text.
        let parts = message["content"]["parts"].as_array()?.iter().filter_map(|part| part.as_str().or(part["text"].as_str()));
        let content = parts.collect::<Vec<_>>().join("\n");
        (!is_hidden && !is_for_a_tool).then(|| json!({"role": role, "content": content, "id": message["id"], "timestamp": message["create_time"]}))
    });
    let mut messages: Vec<Value> = shown.collect();
    messages.reverse();
    Some(messages)
}
