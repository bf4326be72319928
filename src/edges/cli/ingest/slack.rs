//! Slack's export: a folder for each channel, with a file for each day.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::conversations::label;
use super::sources::Source;
use super::talk::{Naming, Talk};
use crate::base::text;
use crate::document::turn::{Message, Role};

/// A message of any other subtype is Slack's own notice, as of a person who joined.
const SPOKEN: [&str; 5] = ["bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share"];

/// `<@U1>`, `<#C1|general>`, `<!here>` or `<https://example.org|a link>`.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>"));

/// People's names by their ids.
#[derive(Default)]
pub struct Names(HashMap<String, String>);

pub fn is_message(item: &Value) -> bool {
    item["type"] == "message" && item["ts"].is_string()
}

impl Names {
    /// Whether these were Slack's users.
    pub fn learn(&mut self, users: &[Value]) -> bool {
        let named = users.iter().filter_map(|user| {
            Some((label(user, &["id"])?, name_in(&user["profile"]).or_else(|| name_in(user))?))
        });
        let mut named: Vec<(String, String)> = named.collect();
        let mut counts: HashMap<String, usize> = HashMap::new();
        named.iter().for_each(|(_, name)| *counts.entry(name.clone()).or_default() += 1);
        for (id, name) in named.iter_mut().filter(|(_, name)| counts[name] > 1) {
            name.push_str(&format!(" ({id})"));
        }
        let has_any = !named.is_empty();
        self.0.extend(named);
        has_any
    }

    /// A session for each day. A file that is named after a day has the workspace's own idea of it.
    pub fn days(&mut self, source: &Source, items: &[Value]) -> Vec<Talk> {
        for item in items {
            if let Some((id, name)) = label(item, &["user"]).zip(name_in(&item["user_profile"])) {
                self.0.entry(id).or_insert(name);
            }
        }
        let stem = source.stem().unwrap_or_default();
        let of_file = stem.parse().ok();
        let mut days: BTreeMap<_, Vec<Message>> = BTreeMap::new();
        for message in items.iter().filter_map(|item| self.spoken(item)) {
            days.entry(of_file.or(message.day())).or_default().push(message);
        }
        let channel = if of_file.is_some() { source.folder_name() } else { stem };
        let talks = days.into_iter().map(|(day, mut messages)| {
            messages.sort_by(|a, b| a.timestamp.cmp(&b.timestamp));
            Talk::new(&format!("{} {channel}", day.unwrap_or_default()), Naming::Day, messages).on(day)
        });
        talks.collect()
    }

    fn spoken(&self, item: &Value) -> Option<Message> {
        let shared = item["attachments"].as_array().into_iter().flatten().filter(|it| it["is_share"] == true);
        let quoted =
            shared.filter_map(|it| label(it, &["text"])).map(|it| format!("> {}", it.replace('\n', "\n> ")));
        let words = label(item, &["text"])
            .into_iter()
            .chain(quoted)
            .reduce(|words, more| format!("{words}\n{more}"))
            .filter(|_| item["subtype"].as_str().is_none_or(|it| SPOKEN.contains(&it)))?;
        let id = label(item, &["user"]);
        let is_program = item["bot_id"].is_string() || id.as_deref().is_none_or(|id| id == "USLACKBOT");
        let name = id.as_ref().and_then(|id| self.0.get(id).cloned());
        let name =
            name.or_else(|| label(item, &["username"])).or_else(|| name_in(&item["bot_profile"])).or(id);
        let role = if is_program { Role::Assistant } else { Role::User };
        let time = label(item, &["ts"]);
        Some(Message { name, id: time.clone(), timestamp: time, ..Message::new(role, self.plain(&words)) })
    }

    fn plain(&self, words: &str) -> String {
        let unmarked = MARKUP.replace_all(words, |found: &Captures| {
            let (target, shown) = (&found[2], found.get(3).map(|it| it.as_str()).filter(|it| !it.is_empty()));
            match (&found[1], shown) {
                ("@", _) => {
                    format!("@{}", self.0.get(target).map(String::as_str).or(shown).unwrap_or(target))
                }
                ("#", _) => format!("#{}", shown.unwrap_or(target)),
                ("!", _) => shown.map_or_else(|| format!("@{target}"), str::to_owned),
                (_, Some(shown)) if !target.ends_with(shown) => format!("{shown} ({target})"),
                (_, shown) => shown.unwrap_or(target).to_owned(),
            }
        });
        let plain = unmarked.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        // `>>>` quotes all that follows it.
        match plain.split_once(">>>").filter(|(own, _)| own.is_empty() || own.ends_with('\n')) {
            Some((own, quoted)) => format!("{own}> {}", quoted.trim().replace('\n', "\n> ")),
            None => plain,
        }
    }
}

fn name_in(profile: &Value) -> Option<String> {
    label(profile, &["real_name", "display_name", "name"])
}
