//! An entity's Markdown file: frontmatter, body and the closing `## SEMANTIC INDEX`.

use serde_json::{Map, Value};

use super::body::{Block, Body, Kind};
use super::descriptor::{CUE_KEYS, Descriptor, phrase};
use super::frontmatter::Frontmatter;
use super::names::name_key;
use super::revert::revert_value;
use crate::base::text;

pub const INDEX_TITLE: &str = "SEMANTIC INDEX";
/// Keys that say what a file is called. Any other may name another entity.
const NAME_KEYS: [&str; 3] = ["title", "name", "aliases"];
/// Keys that sum a file up, where two values would be no better than one.
const SUMMARY_KEYS: [&str; 6] = ["type", "status", "role", "strength", "file", "timestamp"];
const MAX_CUES: usize = 12;
const MAX_PHRASE_CHARS: usize = 120;

#[derive(Clone, Debug)]
pub struct EntityFile {
    frontmatter: Frontmatter,
    pub body: Body,
    index: Map<String, Value>,
    /// The index section as read, until the descriptor changes.
    index_text: Option<String>,
    /// Frontmatter over index, key by key.
    descriptor: Descriptor,
}

impl EntityFile {
    pub fn parse(source: &str) -> Self {
        if source.contains('\r') && !source.contains('\n') {
            return Self::parse(&source.replace('\r', "\n"));
        }
        let (frontmatter, rest) = Frontmatter::split(source);
        let (body, index, index_text) = split_index(rest);
        let mut body = Body::parse(&body);
        if source.contains("\r\n") {
            body.newline = "\r\n";
        }
        let mut file = Self { frontmatter, body, index, index_text, descriptor: Descriptor::default() };
        file.refresh();
        file
    }

    pub fn render(&self) -> String {
        let newline = self.body.newline;
        let mut text = self.frontmatter.render(newline) + &self.body.render();
        match &self.index_text {
            Some(index) if text.is_empty() || text.ends_with('\n') => text.push_str(index),
            Some(index) => text.push_str(&format!("{newline}{index}")),
            None if self.index.is_empty() => {}
            None => {
                while !text.ends_with(&newline.repeat(2)) {
                    text.push_str(newline);
                }
                text.push_str(&format!(
                    "## {INDEX_TITLE}{newline}{}{newline}",
                    Value::from(self.index.clone())
                ));
            }
        }
        text
    }

    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    pub fn status(&self) -> Option<String> {
        self.frontmatter.get("status").and_then(phrase)
    }

    pub fn set_status(&mut self, status: Option<&str>) {
        match status {
            Some(status) => self.frontmatter.set("status", status.into()),
            None => self.frontmatter.remove("status"),
        }
        self.refresh();
    }

    /// Gives the file this name, and keeps any other that it gave itself as an alias.
    pub fn set_title(&mut self, name: &str) {
        let own = self.descriptor.text("title");
        self.separate_frontmatter();
        self.frontmatter.set("title", name.into());
        self.refresh();
        self.describe(&Descriptor(Map::from_iter([("aliases".to_owned(), own.into())])), &[]);
    }

    /// Changes the title wherever the file has it.
    pub fn rename(&mut self, old: &str, new: &str) {
        let is_title = |block: &&mut Block| matches!(block.kind, Kind::Heading { level: 1, .. });
        if let Some(heading) = self.body.blocks.iter_mut().find(is_title)
            && let Some(at) = heading.raw.rfind(old)
        {
            let renamed = format!("{}{new}{}", &heading.raw[..at], &heading.raw[at + old.len()..]);
            *heading = Body::parse(&renamed).blocks.remove(0);
        }
        self.separate_frontmatter();
        self.frontmatter.set("title", new.into());
        if self.frontmatter.get("name").is_some() {
            self.frontmatter.set("name", new.into());
        }
        self.set_in_index("name", new.into());
        self.drop_alias(new);
    }

    pub fn drop_alias(&mut self, alias: &str) {
        self.refresh();
        let known = self.descriptor.list("aliases");
        let kept: Vec<&String> = known.iter().filter(|it| name_key(it) != name_key(alias)).collect();
        if kept.len() < known.len() {
            self.set_in_index("aliases", serde_json::json!(kept));
            self.refresh();
        }
    }

    /// Brings a file of any generation, or one with broken frontmatter, to the present format.
    pub fn complete(&mut self, name: &str, index_type: &str) {
        self.separate_frontmatter();
        self.frontmatter.repair();
        let kind = self.descriptor.text("type").unwrap_or_else(|| index_type.to_owned());
        for (key, value) in [("type", kind.as_str()), ("title", name)] {
            if self.frontmatter.get(key).is_none() {
                self.frontmatter.set(key, value.into());
            }
        }
        for (key, value) in [("name", name), ("type", &kind)] {
            if !self.index.contains_key(key) {
                self.set_in_index(key, value.into());
            }
        }
        self.refresh();
    }

    /// Takes in a model's descriptor: aliases are united, cues replaced, and of other keys only `fields` kept.
    pub fn describe(&mut self, new: &Descriptor, fields: &[String]) {
        let mut aliases = self.descriptor.list("aliases");
        let title = self.descriptor.text("title").unwrap_or_default();
        let known = aliases.len();
        for alias in phrases(new.list("aliases")) {
            if !aliases.iter().chain([&title]).any(|name| name_key(name) == name_key(&alias)) {
                aliases.push(alias);
            }
        }
        if aliases.len() > known {
            self.frontmatter.set("aliases", aliases.clone().into());
            self.set_in_index("aliases", aliases.into());
        }
        for key in ["role", "strength"] {
            if let Some(value) = new.text(key) {
                self.set_in_index(key, text::clip(&value, MAX_PHRASE_CHARS).into());
            }
        }
        for key in CUE_KEYS.into_iter().filter(|key| !new.list(key).is_empty()) {
            self.set_in_index(key, phrases(new.list(key)).into());
        }
        for key in fields {
            match phrases(new.list(key)).as_slice() {
                [] => {}
                [one] => self.frontmatter.set(key, one.as_str().into()),
                many => self.frontmatter.set(key, many.into()),
            }
        }
        self.refresh();
    }

    /// Takes in the names and keys of another file about the same thing. Where a key differs, both values are kept.
    pub fn unite(&mut self, other: &Self, names: Vec<String>) {
        for name in names {
            self.describe(&Descriptor(Map::from_iter([("aliases".to_owned(), name.into())])), &[]);
        }
        for (key, value) in other.descriptor.0.iter().filter(|(key, _)| !NAME_KEYS.contains(&key.as_str())) {
            let united = match self.descriptor.0.get(key) {
                None if key != "file" => value.clone(),
                Some(ours) if ours != value && !SUMMARY_KEYS.contains(&key.as_str()) => {
                    let [mut items, theirs] = [ours, value]
                        .map(|value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]));
                    let new: Vec<Value> = theirs.into_iter().filter(|item| !items.contains(item)).collect();
                    items.extend(new);
                    items.into()
                }
                _ => continue,
            };
            if other.frontmatter.get(key).is_some() {
                self.frontmatter.set(key, united);
            } else {
                self.set_in_index(key, united);
            }
        }
        self.refresh();
    }

    pub fn relate(&mut self, stem: &str) {
        let mut related = self.descriptor.list("related_entities");
        if !related.iter().any(|known| known == stem) {
            related.push(stem.to_owned());
            self.set_in_index("related_entities", related.into());
            self.refresh();
        }
    }

    /// The values of its keys that may be another entity's stem.
    pub fn references(&self) -> impl Iterator<Item = String> {
        let keys = self.descriptor.0.keys().filter(|key| may_hold_stem(key));
        keys.flat_map(|key| self.descriptor.list(key))
            .map(|value| value.rsplit(':').next().unwrap_or_default().to_owned())
    }

    /// Passes all text through `relink`, and renames a stem in keys such as `affiliation: external_at:stem`.
    pub fn rewrite_references(&mut self, relink: &dyn Fn(&str) -> String, renamed: Option<(&str, &str)>) {
        self.body.blocks.iter_mut().for_each(|block| block.raw = relink(&block.raw));
        for (key, value) in self.descriptor.0.clone() {
            let rewrite = |text: &str| match renamed.filter(|_| may_hold_stem(&key)) {
                Some((old, new)) if text.rsplit(':').next() == Some(old) => {
                    format!("{}{new}", &text[..text.len() - old.len()])
                }
                _ => relink(text),
            };
            match map_texts(&value, &rewrite) {
                new if new == value => {}
                new if self.index.contains_key(&key) => self.set_in_index(&key, new),
                new => self.frontmatter.set(&key, new),
            }
        }
        self.refresh();
    }

    /// Takes an earlier change out of the frontmatter and the descriptor, but for keys that have changed again since.
    pub(super) fn revert_keys(&mut self, before: &Self, after: &Self) {
        if self.frontmatter.render("\n") == after.frontmatter.render("\n") {
            self.frontmatter = before.frontmatter.clone();
        } else {
            for (key, _) in before.frontmatter.values().chain(after.frontmatter.values()) {
                let [before, after, now] = [before, after, self].map(|file| file.frontmatter.get(key));
                match revert_value(before, after, now) {
                    Some(value) => self.frontmatter.set(key, value),
                    None => self.frontmatter.remove(key),
                }
            }
        }
        if self.index == after.index {
            (self.index, self.index_text) = (before.index.clone(), before.index_text.clone());
        } else {
            for key in before.index.keys().chain(after.index.keys()) {
                match revert_value(before.index.get(key), after.index.get(key), self.index.get(key)) {
                    Some(value) => self.index.insert(key.clone(), value),
                    None => self.index.shift_remove(key),
                };
            }
            self.index_text = None;
        }
        self.refresh();
    }

    /// Drops the phrases of which `goes` is true from the keys that a model writes: aliases, role, cues and `fields`.
    pub fn drop_phrases(&mut self, fields: &[String], goes: &dyn Fn(&str) -> bool) {
        let stays = |value: &Value| !value.as_str().is_some_and(goes);
        let rest = |value: &Value| match value {
            Value::Array(items) => Some(items.iter().filter(|item| stays(item)).cloned().collect()),
            one => stays(one).then(|| one.clone()),
        };
        for key in ["aliases", "role"].into_iter().chain(CUE_KEYS).chain(fields.iter().map(String::as_str)) {
            match self.frontmatter.get(key).filter(|_| key != "status").map(rest) {
                Some(Some(value)) => self.frontmatter.set(key, value),
                Some(None) => self.frontmatter.remove(key),
                None => {}
            }
            if let Some(old) = self.index.get(key).filter(|old| rest(old).as_ref() != Some(old)) {
                match rest(old) {
                    Some(value) => self.index.insert(key.to_owned(), value),
                    None => self.index.shift_remove(key),
                };
                self.index_text = None;
            }
        }
        self.refresh();
    }

    pub fn has_broken_frontmatter(&self) -> bool {
        !self.frontmatter.is_empty() && !self.frontmatter.is_valid()
    }

    /// What the frontmatter says the type is. `None` if there is no valid frontmatter.
    pub fn declared_type(&self) -> Option<Option<String>> {
        self.frontmatter.is_valid().then(|| self.frontmatter.get("type").and_then(phrase))
    }

    /// Leaves a blank line for a frontmatter block that is about to be added.
    fn separate_frontmatter(&mut self) {
        if self.frontmatter.is_empty() && !self.body.render().starts_with(['\r', '\n']) {
            self.body.blocks.splice(0..0, Body::parse(self.body.newline).blocks);
        }
    }

    fn set_in_index(&mut self, key: &str, value: Value) {
        // Frontmatter wins on reading, so a copy there has to follow.
        if self.frontmatter.get(key).is_some() && !["name", "type"].contains(&key) {
            self.frontmatter.set(key, value.clone());
        }
        if self.index.get(key) != Some(&value) {
            self.index.insert(key.to_owned(), value);
            self.index_text = None;
        }
    }

    fn refresh(&mut self) {
        self.descriptor = Descriptor(self.index.clone());
        self.descriptor
            .0
            .extend(self.frontmatter.values().map(|(key, value)| (key.to_owned(), value.clone())));
    }
}

fn may_hold_stem(key: &str) -> bool {
    !NAME_KEYS.iter().chain(&SUMMARY_KEYS).chain(&CUE_KEYS[..3]).any(|other| *other == key)
}

fn map_texts(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_texts(item, change)).collect(),
        Value::Object(pairs) => {
            pairs.iter().map(|(key, item)| (key.clone(), map_texts(item, change))).collect()
        }
        other => other.clone(),
    }
}

fn phrases(list: Vec<String>) -> Vec<String> {
    let mut kept = Vec::new();
    for phrase in list.iter().map(|phrase| text::clip(phrase, MAX_PHRASE_CHARS)) {
        if kept.len() < MAX_CUES && !kept.contains(&phrase) {
            kept.push(phrase);
        }
    }
    kept
}

/// The body, the descriptor and the index section's text. What a person typed below the descriptor is body.
fn split_index(text: &str) -> (String, Map<String, Value>, Option<String>) {
    let heading = format!("## {INDEX_TITLE}");
    let starts_line = |at: &usize| *at == 0 || text[..*at].ends_with('\n');
    let found = text.rmatch_indices(&heading).map(|(at, _)| at).find(starts_line).and_then(|at| {
        let section = text[at + heading.len()..].trim_start();
        let json = section.strip_prefix("```").map_or(section, |rest| rest.trim_start_matches("json"));
        let mut values = serde_json::Deserializer::from_str(json).into_iter::<Map<String, Value>>();
        let index = values.next()?.ok()?;
        let below = json[values.byte_offset()..].trim_start();
        Some((at, index, below.strip_prefix("```").unwrap_or(below).trim_start()))
    });
    match found {
        Some((at, index, "")) => (text[..at].to_owned(), index, Some(text[at..].to_owned())),
        Some((at, index, below)) => (format!("{}{below}", &text[..at]), index, None),
        None => (text.to_owned(), Map::new(), None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_generations_are_read_and_frontmatter_wins() {
        let source = "---\r\nrole: new\r\n---\r\n# T\r\n\r\n## SEMANTIC INDEX\r\n```json\r\n{\"role\":\"old\",\r\n\"name\":\"N\"}\r\n```";
        let file = EntityFile::parse(source);
        assert_eq!(json!(file.descriptor().0), json!({"role": "new", "name": "N"}));
        assert_eq!(file.render(), source);
    }

    #[test]
    fn bare_carriage_returns_end_lines() {
        let file = EntityFile::parse("---\rrole: vet\r---\r- a\r- b\r");
        assert_eq!((file.descriptor().text("role").as_deref(), file.body.lines().count()), (Some("vet"), 2));
    }

    #[test]
    fn describing_unites_aliases() {
        let mut file =
            EntityFile::parse("# Jo\n- a\n\n## SEMANTIC INDEX\n{\"aliases\":[\"J\"]}\n- typed below\n");
        file.complete("Jo", "human");
        let new = json!({"aliases": ["j", "Jo", "Joey"], "type": "x", "junk": 1});
        file.describe(&Descriptor(new.as_object().unwrap().clone()), &[]);
        assert_eq!(
            file.render(),
            "---\ntype: human\ntitle: Jo\naliases:\n- J\n- Joey\n---\n\n# Jo\n- a\n\n- typed below\n\n\
             ## SEMANTIC INDEX\n{\"aliases\":[\"J\",\"Joey\"],\"name\":\"Jo\",\"type\":\"human\"}\n"
        );
    }
}
