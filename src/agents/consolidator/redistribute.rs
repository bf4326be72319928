//! Moves lines out of files that are over the cap, to the entities and topics that they are about.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::answers::{Question, are_lists, items};
use super::candidates::{self, Pair};
use super::mentions::Names;
use super::workspace::{Change, Workspace};
use super::{Tool, dedupe, outline};
use crate::base::ids::{FactId, MemoryPath, digest};
use crate::base::text;
use crate::document::body::{Body, section_key};
use crate::document::descriptor::phrase;
use crate::document::entity::Entity;
use crate::document::ledger::fact_key;
use crate::document::names::context_stem;
use crate::model::{Format, Request, schema};
use crate::state::{Draft, IndexedEntity};

const INSTRUCTIONS: &str = include_str!("redistribute.txt");
const FIELDS: &[&str] = &["moves", "new_contexts"];
const HELD: &str = "it waits for an answer that the model did not give";
/// A larger file is asked about in parts.
const PART_BYTES: usize = 24_000;
const NESTED_BYTES: usize = 1000;
const MAX_TARGETS: usize = 60;
const MAX_NAME_CHARS: usize = 100;

/// A line that may move. What is nested under it goes along.
#[derive(Clone)]
struct Line {
    id: FactId,
    context: Vec<String>,
    key: String,
    /// With the lines beneath it.
    text: String,
}

#[derive(Default)]
struct Tally {
    moves: usize,
    new_contexts: usize,
}

pub fn run(workspace: &mut Workspace) {
    let (cap, draft) = (workspace.asked.soft_cap_tokens, &*workspace.draft);
    let mut oversized: Vec<_> =
        draft.profile().into_iter().chain(draft.others()).filter(|entity| tokens(entity) > cap).collect();
    oversized.sort_by_cached_key(|entity| Reverse(tokens(entity)));
    // Every question is about the files as they are now, so all can be asked at once and no line moves twice.
    let files: Vec<_> = oversized.into_iter().map(|entity| (entity.path.clone(), parts(entity))).collect();
    let names = std::cell::OnceCell::new();
    let mut replies = Vec::new();
    for (path, parts) in &files {
        let ask = |part: &Vec<Line>| {
            let question = |draft: &Draft, key| {
                question(draft, names.get_or_init(|| Names::new(draft)), path, part, key)
            };
            workspace.answer(key(path, part), std::slice::from_ref(path), question)
        };
        replies.push(parts.iter().map(ask).collect::<Vec<_>>());
    }
    let (mut total, mut touched) = (Tally::default(), BTreeSet::new());
    for ((path, parts), replies) in files.iter().zip(replies) {
        if workspace.held.contains(path) {
            parts.iter().for_each(|part| workspace.reopen(&key(path, part)));
            if workspace.has_model() {
                workspace.skip(path.as_str(), HELD);
            }
            continue;
        }
        let mut tally = Tally::default();
        for (part, reply) in parts.iter().zip(replies).filter_map(|(part, reply)| Some((part, reply?))) {
            for (field, named_by) in FIELDS.iter().zip(["target_entity", "name"]) {
                for item in items(reply, field) {
                    touched.extend(
                        carry_out(workspace, path, part, item, named_by, &mut tally).into_iter().flatten(),
                    );
                }
            }
        }
        if tally.moves + tally.new_contexts > 0 {
            workspace.commit(&format!(
                "slim {} ({} moves, {} new contexts)",
                path.stem(),
                tally.moves,
                tally.new_contexts
            ));
        }
        (total.moves, total.new_contexts) =
            (total.moves + tally.moves, total.new_contexts + tally.new_contexts);
    }
    settle(workspace, &touched);
    let counts = [
        ("oversized_entities", files.len()),
        ("total_moves", total.moves),
        ("new_contexts", total.new_contexts),
    ];
    let summary = format!(
        "{} file(s) over {cap} tokens; {} move(s), {} new context(s).",
        files.len(),
        total.moves,
        total.new_contexts
    );
    workspace.report.sum_up(counts, summary);
}

/// Links do not count, or adding them would call for another run.
fn tokens(entity: &Entity) -> usize {
    text::unlink(&entity.file.render()).chars().count() / 4
}

/// What is always loaded is the core of a file and stays, as do the rows of a table.
fn parts(entity: &IndexedEntity) -> Vec<Vec<Line>> {
    let mut lines: Vec<Line> = Vec::new();
    for line in
        outline::lines(entity).filter(|line| !line.fact.is_always_loaded() && !line.block.is_table_row())
    {
        match lines.last_mut().filter(|parent| line.block.is_nested() && parent.context == line.context) {
            Some(parent) if parent.text.len() < NESTED_BYTES => {
                parent.text.push_str(&format!("\n    - {}", line.words()))
            }
            Some(_) => {}
            None => lines.push(Line {
                id: line.fact.id.clone(),
                key: line.fact.key.clone(),
                text: line.words(),
                context: line.context,
            }),
        }
    }
    let mut room = PART_BYTES;
    let parts = lines.chunk_by(|_, next| {
        let left = room.checked_sub(next.text.len() + 8);
        room = left.unwrap_or(PART_BYTES);
        left.is_some()
    });
    parts.map(<[Line]>::to_vec).collect()
}

fn key(path: &MemoryPath, part: &[Line]) -> String {
    digest(&format!("redistribute {path} {}", part.iter().map(|line| line.id.as_str()).collect::<String>()))
}

/// Gives the two files if it moved anything.
fn carry_out(
    workspace: &mut Workspace,
    from: &MemoryPath,
    part: &[Line],
    item: &Value,
    named_by: &str,
    tally: &mut Tally,
) -> Option<[MemoryPath; 2]> {
    let name = text::clip(&phrase(&item[named_by]).unwrap_or_default(), MAX_NAME_CHARS);
    let (about, mut source) = (format!("{from} to {name}"), workspace.checkout(from)?);
    let mut chosen = chosen(part, item);
    chosen.retain(|fact| source.ledger.get(fact).is_some());
    let draft = &*workspace.draft;
    let fresh =
        MemoryPath::new(&format!("{}/{}.md", draft.ontology.contexts_folder, context_stem(&name))).ok();
    let fresh = fresh.filter(|_| named_by == "name" && name.contains(text::is_word_char));
    let link = name.trim_matches(['[', ']']).split('|').next().unwrap_or_default();
    let path =
        draft.named(link, None).map(|entity| entity.path.clone()).or(fresh).filter(|path| path != from);
    let Some(path) = path.filter(|_| !chosen.is_empty()) else {
        workspace.skip(
            &about,
            if chosen.is_empty() {
                "the model named no line that can move"
            } else {
                "there is no such other entity"
            },
        );
        return None;
    };
    if workspace.held.contains(&path) {
        workspace.skip(&about, HELD);
        return None;
    }
    let known = workspace.checkout(&path);
    let is_new = known.is_none();
    let mut target = known.unwrap_or_else(|| draft.begun_entity(&path, &name));
    source.move_lines(&chosen, &mut target);
    source.file.relate(path.stem());
    target.file.relate(from.stem());
    workspace.apply(&about, Change { entities: vec![source, target], removal: None }).then(|| {
        *if is_new { &mut tally.new_contexts } else { &mut tally.moves } += 1;
        [from.clone(), path]
    })
}

/// By label; or else by `source_section`, which is a heading or a copy of the lines.
fn chosen(part: &[Line], item: &Value) -> HashSet<FactId> {
    let labelled = |label: &Value| {
        part.get(phrase(label)?.trim_matches(['[', ']', 'f', 'F']).parse::<usize>().ok()?.checked_sub(1)?)
    };
    if items(item, "facts").next().is_some() {
        return items(item, "facts").filter_map(labelled).map(|line| line.id.clone()).collect();
    }
    let section = item["source_section"].as_str().unwrap_or_default();
    let heading = section_key(section);
    let copied: HashSet<String> = Body::parse(section).lines().map(|line| fact_key(line.text)).collect();
    let starts_at = |line: &Line, at: usize| {
        (at + 1..=line.context.len()).any(|end| text::fold(&line.context[at..end].join(" ")) == heading)
    };
    // A subheading's own name counts only if no outermost heading has it.
    let is_whole_path = part.iter().any(|line| starts_at(line, 0));
    let is_under =
        |line: &Line| (0..if is_whole_path { 1 } else { line.context.len() }).any(|at| starts_at(line, at));
    let is_meant = |line: &&Line| (!heading.is_empty() && is_under(line)) || copied.contains(&line.key);
    part.iter().filter(is_meant).map(|line| line.id.clone()).collect()
}

/// Our own moves are no news. Asking about them again would let one run undo another.
fn settle(workspace: &mut Workspace, touched: &BTreeSet<MemoryPath>) {
    let (draft, mut keys) = (&*workspace.draft, Vec::new());
    for entity in touched.iter().filter_map(|path| draft.entity(path)) {
        keys.extend(parts(entity).iter().map(|part| key(&entity.path, part)));
    }
    if !touched.is_empty() && workspace.asked.tools.contains(&Tool::Dedupe) {
        let is_free = |pair: &Pair| pair.paths.iter().any(|path| !workspace.held.contains(path));
        keys.extend(
            candidates::pairs(draft).into_iter().filter(is_free).map(|pair| dedupe::key(draft, &pair)),
        );
    }
    keys.into_iter().for_each(|key| workspace.settle(key));
}

fn question(draft: &Draft, names: &Names, path: &MemoryPath, part: &[Line], key: String) -> Question {
    let file = outline::render(
        (1..).zip(part).map(|(number, line)| (line.context.as_slice(), format!("[f{number}] {}", line.text))),
    );
    // Those that it mentions, and then topics, so that no second file is begun for one.
    let topics = draft
        .others()
        .map(|entity| &entity.path)
        .filter(|other| other.is_under(&draft.ontology.contexts_folder));
    let mut seen = HashSet::from([path]);
    let targets = names
        .possibly_in(&file)
        .chain(topics)
        .chain(draft.entities.keys())
        .filter(|other| seen.insert(other));
    let known: Vec<_> = targets
        .filter_map(|other| draft.entity(other))
        .take(MAX_TARGETS)
        .map(|entity| entity.card().index_line.as_str())
        .collect();
    let name = draft.entity(path).map(|entity| entity.name()).unwrap_or_default();
    let whose = if *path == draft.profile_path { ", the memory's owner" } else { "" };
    let prompt = format!(
        "<file path=\"{path}\">\nAbout: {name}{whose}\n{file}</file>\n\nKnown entities:\n{}",
        known.join("\n")
    );
    let choice = |named_by: &str| {
        let string = json!({"type": "string"});
        schema::list(schema::object(
            json!({named_by: string, "source_section": string, "facts": schema::list(string.clone())}),
        ))
    };
    let format = Format::Schema(schema::object(
        json!({"moves": choice("target_entity"), "new_contexts": choice("name")}),
    ));
    Question {
        key,
        request: Request::new("redistribute", Some(INSTRUCTIONS), prompt, format),
        fields: FIELDS,
        check: |reply| are_lists(reply, FIELDS),
    }
}
