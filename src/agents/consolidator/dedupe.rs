//! Merges files that are about the same thing.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::{Value, json};

use super::answers::{Question, fingerprint};
use super::candidates::{self, Likeness, Pair};
use super::outline;
use super::workspace::{Change, Workspace, about};
use crate::base::ids::{MemoryPath, digest};
use crate::base::text;
use crate::model::{Format, Request, schema};
use crate::state::{Draft, IndexedEntity};

const INSTRUCTIONS: &str = include_str!("dedupe.txt");
/// Of each file.
const SHOWN_BYTES: usize = 3000;

pub fn run(workspace: &mut Workspace) {
    let (mut evaluated, mut merges) = (HashSet::new(), 0);
    loop {
        // Only what is still unanswered after the last merge counts as such.
        workspace.report.skipped.clear();
        workspace.report.errors.clear();
        workspace.held.clear();
        workspace.open.clear();
        let mut touched = HashSet::new();
        for pair in candidates::pairs(workspace.draft) {
            // A survivor is judged again as it now is, so that no two are joined only through a third.
            if pair.paths.iter().any(|path| touched.contains(path)) || workspace.keeps_apart(&pair.paths) {
                continue;
            }
            evaluated.insert(pair.paths.clone());
            if is_one(workspace, &pair) && merge(workspace, &pair) {
                touched.extend(pair.paths);
                merges += 1;
            }
        }
        if touched.is_empty() {
            break;
        }
    }
    let summary = format!("Evaluated {} candidate pair(s); merged {merges}.", evaluated.len());
    workspace
        .report
        .sum_up([("candidates_evaluated", evaluated.len()), ("merges_performed", merges)], summary);
}

pub fn key(draft: &Draft, pair: &Pair) -> String {
    let prints = pair.paths.iter().filter_map(|path| draft.entity(path)).map(|entity| fingerprint(entity));
    digest(&format!("dedupe {}", prints.collect::<String>()))
}

fn is_one(workspace: &mut Workspace, pair: &Pair) -> bool {
    let key = key(workspace.draft, pair);
    if pair.likeness == Likeness::SameName && workspace.is_unaided() && !workspace.was_settled(&key) {
        return true;
    }
    let reply = workspace.answer(key, &pair.paths, |draft, key| question(draft, pair, key));
    let is_sure = |reply: &Value| {
        reply["confidence"].as_str().is_some_and(|word| word.trim().eq_ignore_ascii_case("high"))
    };
    reply.is_some_and(|reply| verdict(reply) == Some(true) && is_sure(reply))
}

fn merge(workspace: &mut Workspace, pair: &Pair) -> bool {
    let (today, profile) = (workspace.draft.today(), &workspace.draft.profile_path);
    let mut both: Vec<_> = pair.paths.iter().filter_map(|path| workspace.checkout(path)).collect();
    both.sort_by_key(|entity| {
        // As it was before this run, or two weak files that were merged first would outweigh the main one.
        let before =
            workspace.draft.base().entity(&entity.path).map_or(0.0, |old| old.memory_strength(today));
        let strength = (before * 1000.0).round() as i64;
        (
            Reverse((entity.path == *profile, strength, entity.path.file_name().chars().count())),
            entity.path.clone(),
        )
    });
    let Ok([mut survivor, loser]) = <[_; 2]>::try_from(both) else { return false };
    let subject = format!("{} ← {}", survivor.path.stem(), loser.path.stem());
    let removal = Some((loser.path.clone(), survivor.path.clone()));
    survivor.absorb(loser);
    let is_applied = workspace.apply(&about(&pair.paths), Change { entities: vec![survivor], removal });
    if is_applied {
        workspace.commit(&subject);
    }
    is_applied
}

fn verdict(reply: &Value) -> Option<bool> {
    reply["same_entity"].as_bool().or_else(|| text::boolean(reply["same_entity"].as_str()?))
}

fn question(draft: &Draft, pair: &Pair, key: String) -> Question {
    let shown =
        |path: &MemoryPath| draft.entity(path).map(|entity| describe(entity, *path == draft.profile_path));
    let [first, second] = pair.paths.each_ref().map(|path| shown(path).unwrap_or_default());
    let owner = draft.profile().map(|profile| profile.name()).unwrap_or_default();
    let format = Format::Schema(schema::object(json!({
        "reason": {"type": "string"},
        "same_entity": {"type": "boolean"},
        "confidence": {"type": "string", "enum": ["low", "medium", "high"]},
    })));
    Question {
        key,
        request: Request::new(
            "dedupe",
            Some(INSTRUCTIONS),
            format!("The memory's owner: {owner}\n\n{first}\n\n{second}"),
            format,
        ),
        fields: &["same_entity"],
        check: |reply| verdict(reply).map(drop).ok_or_else(|| "same_entity is not true or false".into()),
    }
}

fn describe(entity: &IndexedEntity, is_profile: bool) -> String {
    let descriptor = entity.file.descriptor();
    let mut lines = vec![format!("<file path=\"{}\">", entity.path), format!("Name: {}", entity.name())];
    lines.extend(is_profile.then(|| "This is the profile of the memory's owner.".to_owned()));
    let details = [
        ("Aliases", entity.aliases()),
        ("Role", descriptor.list("role")),
        ("Related", descriptor.list("related_entities")),
    ];
    lines.extend(
        details
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(label, values)| format!("{label}: {}", values.join(", "))),
    );
    lines.extend(entity.status_fact().map(|fact| fact.text.clone()));
    let facts = outline::newest(outline::lines(entity).collect(), SHOWN_BYTES);
    let facts = facts.iter().map(|line| {
        let date = line.fact.since().map(|date| format!(" ({date})")).unwrap_or_default();
        (
            line.context.as_slice(),
            format!("- {}{date}", line.fact.provenance(None).source.marked(&line.words())),
        )
    });
    format!("{}\n{}</file>", lines.join("\n"), outline::render(facts))
}
