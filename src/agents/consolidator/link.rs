//! Turns mentions into links: by rule wherever a name is certain, and by the model between files that changed together.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::answers::{Question, are_lists, fingerprint, items};
use super::mentions::Names;
use super::outline;
use super::workspace::{Change, Workspace};
use crate::base::ids::{MemoryPath, digest};
use crate::base::text;
use crate::document::body::{Block, Kind};
use crate::document::entity::Entity;
use crate::document::links::{self, leads_to, target_key};
use crate::document::names::name_key;
use crate::document::tasks::Task;
use crate::model::{Format, Request, schema};
use crate::state::{Draft, View};

const INSTRUCTIONS: &str = include_str!("link.txt");
const FIELDS: &[&str] = &["edits"];
/// That more files than this changed in one commit says nothing about any two of them.
const LARGEST_GROUP: usize = 30;
const MAX_PARTNERS: usize = 30;
const SHOWN_BYTES: usize = 12_000;

pub fn run(workspace: &mut Workspace) {
    let (names, mut partners) = (Names::new(workspace.draft), partners(workspace));
    let files: Vec<_> = workspace.draft.entities.values().filter(|entity| entity.exists).cloned().collect();
    let (mut touched, mut added) = (0, 0);
    for file in files {
        let mut linker = Linker::new(Entity::clone(&file), &workspace.draft.profile_path);
        linker.link_certain(&names);
        let all = partners.remove(&file.path).unwrap_or_default();
        let unlinked: Vec<_> =
            all.iter().filter(|partner| linker.lacks(partner)).take(MAX_PARTNERS).cloned().collect();
        if !unlinked.is_empty() && linker.entity.file.body.blocks.iter().any(is_prose) {
            let key = digest(&format!("link {} {all:?}", fingerprint(&file)));
            let reply = workspace.answer(key, std::slice::from_ref(&file.path), |draft, key| {
                question(draft, &linker.entity, &unlinked, key)
            });
            for edit in reply.into_iter().flat_map(|reply| items(reply, "edits")) {
                if !linker.link_chosen(workspace.draft, edit) {
                    workspace.skip(
                        file.path.as_str(),
                        "refused an edit that was not just a link to a known entity",
                    );
                }
            }
        }
        if linker.added > 0
            && workspace.apply(file.path.as_str(), Change { entities: vec![linker.entity], removal: None })
        {
            (touched, added) = (touched + 1, added + linker.added);
        }
    }
    let window = workspace.asked.window;
    if touched > 0 {
        workspace.commit(&format!("wikilinks across {touched} files (window={window})"));
    }
    if !workspace.has_model() {
        workspace.skip(
            "mentions that are not certain",
            "they need a model, and there is none or its token limit is reached",
        );
    }
    let summary = format!("Added {added} link(s) in {touched} file(s).");
    workspace
        .report
        .sum_up([("files_touched", touched), ("links_added", added), ("window", window)], summary);
}

/// For each file, those that changed with it. A file that has been merged since is found by its stem, now an alias.
fn partners(workspace: &Workspace) -> BTreeMap<MemoryPath, BTreeSet<MemoryPath>> {
    let draft = &*workspace.draft;
    let by_name: HashMap<_, _> =
        draft.others().flat_map(|entity| entity.keys().iter().map(|key| (key, &entity.path))).collect();
    let mut partners: BTreeMap<MemoryPath, BTreeSet<MemoryPath>> = BTreeMap::new();
    for group in workspace.changed_together.iter().filter(|group| group.len() <= LARGEST_GROUP) {
        let now = |path| {
            draft
                .entity(path)
                .map(|entity| &entity.path)
                .or_else(|| by_name.get(&name_key(path.stem())).copied())
        };
        let group: Vec<&MemoryPath> = group.iter().filter_map(now).collect();
        for file in &group {
            partners.entry((*file).clone()).or_default().extend(group.iter().copied().cloned());
        }
    }
    partners
}

/// Code, tables and tasks have forms that a link would disturb.
fn is_prose(block: &Block) -> bool {
    let Kind::Fact { text, .. } = &block.kind else { return false };
    !["```", "~~~"].iter().any(|fence| block.raw.contains(fence))
        && !block.is_table_row()
        && !Task::is_task(text)
}

/// Links a file once to each other entity.
struct Linker {
    entity: Entity,
    /// Everything is about the profile, so a link to it says nothing.
    profile: MemoryPath,
    linked: HashSet<String>,
    added: usize,
}

impl Linker {
    fn new(entity: Entity, profile: &MemoryPath) -> Self {
        let linked = text::WIKILINK
            .captures_iter(&entity.file.body.render())
            .map(|link| target_key(&link[1]))
            .collect();
        Self { entity, profile: profile.clone(), linked, added: 0 }
    }

    fn lacks(&self, target: &MemoryPath) -> bool {
        let path = target.link().to_lowercase();
        let mut endings = path.match_indices('/').map(|(at, _)| &path[at + 1..]).chain([path.as_str()]);
        ![&self.entity.path, &self.profile].contains(&target) && !endings.any(|key| self.linked.contains(key))
    }

    fn link_certain(&mut self, names: &Names) {
        for at in 0..self.entity.file.body.blocks.len() {
            while let Some((line, target)) =
                Some(&self.entity.file.body.blocks[at]).filter(|block| is_prose(block)).and_then(|block| {
                    let mut wanted = names.certainly_in(&block.raw).filter(|(_, target)| self.lacks(target));
                    wanted.find_map(|(words, target)| {
                        Some((links::link(&block.raw, words, target)?, target.clone()))
                    })
                })
            {
                self.put(at, line, &target);
            }
        }
    }

    /// Takes only the links from an edit, and only if it changes no word. `false` if it is refused.
    fn link_chosen(&mut self, view: &View, edit: &Value) -> bool {
        let [search, replacement] =
            ["search_text", "replacement_text"].map(|key| edit[key].as_str().unwrap_or_default().trim());
        let plain = text::unlink(search);
        let mut is_sound = !plain.is_empty() && text::unlink(replacement).eq_ignore_ascii_case(&plain);
        for link in text::WIKILINK.captures_iter(if is_sound { replacement } else { "" }) {
            let key = target_key(&link[1]);
            let named = view.named(link[1].trim(), None).map(|entity| &entity.path);
            let Some(target) =
                view.others().map(|entity| &entity.path).find(|path| leads_to(&key, path)).or(named)
            else {
                is_sound = false;
                continue;
            };
            let before = text::unlink(&replacement[..link.get_match().start()]).len();
            let shown = before..before + text::unlink(&link[0]).len();
            let blocks = self.entity.file.body.blocks.iter().enumerate().filter(|(_, block)| is_prose(block));
            let mut lines = blocks.filter_map(|(at, block)| {
                let start = position(&block.raw, &plain, shown.start)?;
                Some((at, links::link(&block.raw, start..start + shown.len(), target)?))
            });
            match lines.next().filter(|_| self.lacks(target)) {
                Some((at, line)) => self.put(at, line, target),
                None => is_sound &= !self.lacks(target),
            }
        }
        is_sound
    }

    fn put(&mut self, at: usize, line: String, target: &MemoryPath) {
        self.entity.file.body.blocks[at].raw = line;
        self.linked.insert(target.link().to_lowercase());
        self.added += 1;
    }
}

/// Where in the line, which may hold links, the byte `offset` of a phrase from its plain text stands.
fn position(line: &str, phrase: &str, offset: usize) -> Option<usize> {
    let mut at = text::unlink(line).find(phrase)? + offset;
    for link in text::WIKILINK.find_iter(line) {
        if link.start() < at {
            at += link.len() - text::unlink(link.as_str()).len();
        }
    }
    Some(at)
}

fn question(draft: &Draft, entity: &Entity, partners: &[MemoryPath], key: String) -> Question {
    let lines =
        outline::newest(outline::lines(entity).filter(|line| is_prose(line.block)).collect(), SHOWN_BYTES);
    let file =
        outline::render(lines.iter().map(|line| (line.context.as_slice(), format!("- {}", line.words()))));
    let known: Vec<_> = partners
        .iter()
        .filter_map(|path| draft.entity(path))
        .map(|partner| {
            let core: Vec<_> = partner
                .core(None)
                .iter()
                .take(2)
                .map(|fact| text::clip(&text::unlink(&fact.text), 120))
                .collect();
            format!("{}\n  {}", partner.card().index_line, core.join("; "))
        })
        .collect();
    let prompt = format!(
        "<file path=\"{}\">\nAbout: {}\n{file}</file>\n\nEntities:\n{}",
        entity.path,
        entity.name(),
        known.join("\n")
    );
    let edit =
        schema::object(json!({"search_text": {"type": "string"}, "replacement_text": {"type": "string"}}));
    let format = Format::Schema(schema::object(json!({"edits": schema::list(edit)})));
    Question {
        key,
        request: Request::new("link", Some(INSTRUCTIONS), prompt, format),
        fields: FIELDS,
        check: |reply| are_lists(reply, FIELDS),
    }
}
