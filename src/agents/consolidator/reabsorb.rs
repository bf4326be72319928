//! Folds the commitment files of older DiffMem volumes into their owners' Open Items. It needs no model.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::workspace::{Change, Workspace};
use crate::base::ids::{FactId, MemoryPath};
use crate::base::text;
use crate::document::entity::{Entity, STATUS_SECTION};
use crate::document::ledger::{Fact, Ledger, Provenance, Source};
use crate::document::links::{leads_to, target_key};
use crate::document::tasks::{OPEN_ITEMS, canonical_status};
use crate::state::View;

pub const FOLDER: &str = "entities/commitments";
/// The `index_type` of an owner, best first. Any other comes after these.
const OWNERS: [&str; 2] = ["project", "human"];
const STATUS: &[&str] = &["status"];
const ASSIGNEE: &[&str] = &["assignee", "owner"];
const DUE: &[&str] = &["due", "due date", "target date"];
const USUAL_HEADINGS: [&str; 4] = ["metadata", "description", "details", "related links"];

static TITLE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)^(?:commitment|project|task)\s*:\s*"));
/// A spaced dash would end a task's title.
static DASH: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\s+[—–-]\s+"));
static FIELD: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"^\**([^*:]+?)\**\s*:\**\s*(.+)$"));

pub fn run(workspace: &mut Workspace) {
    let paths: Vec<MemoryPath> =
        workspace.notes.keys().filter(|path| path.is_under(FOLDER)).cloned().collect();
    let (mut folded, mut orphaned) = (0, 0);
    for path in paths {
        let text = workspace.notes[&path].clone();
        let commitment = Entity::open(path.clone(), Some(&text), "");
        let owner = owner(workspace.draft, &text).unwrap_or(&workspace.draft.profile_path).clone();
        let Some(mut entity) = workspace.checkout(&owner) else { continue };
        fold(workspace, commitment, &mut entity);
        if workspace.apply(
            path.as_str(),
            Change { entities: vec![entity], removal: Some((path.clone(), owner.clone())) },
        ) {
            workspace.commit(&format!("{} → {}", path.stem(), owner.stem()));
            folded += 1;
            orphaned += usize::from(owner == workspace.draft.profile_path);
        }
    }
    let summary = format!("Folded {folded} commitment(s) into Open Items, {orphaned} of them the profile's.");
    workspace.report.sum_up([("folded", folded), ("orphaned", orphaned)], summary);
}

fn owner<'a>(view: &'a View, commitment: &str) -> Option<&'a MemoryPath> {
    let linked = text::WIKILINK.captures_iter(commitment).filter_map(|link| {
        let key = target_key(&link[1]);
        view.others().find(|entity| leads_to(&key, &entity.path)).or_else(|| view.named(&key, None))
    });
    let rank = |path: &&MemoryPath| {
        OWNERS.iter().take_while(|kind| **kind != view.ontology.type_of(path).index_type).count()
    };
    linked.map(|entity| &entity.path).filter(|path| **path != view.profile_path).min_by_key(rank)
}

/// Writes the task, and beneath it every line that the task does not already say in full.
fn fold(workspace: &Workspace, mut commitment: Entity, owner: &mut Entity) {
    let draft = &*workspace.draft;
    let mut provenance = Provenance::new(&draft.commit.op, Some(draft.today()), Source::Imported);
    commitment.ledger =
        Ledger::parse(workspace.note_ledgers.get(&commitment.path).map_or("", String::as_str));
    commitment.rewrite(Some(&commitment.file.render()), |_| provenance.clone());
    // It is dated by its last news, so that any later session can change it.
    provenance.date = commitment.ledger.activity().1.or(provenance.date);
    provenance.baseline = true;
    // If one session told all of it, the task goes when that is undone or forgotten.
    let sessions: BTreeSet<_> =
        commitment.current().map(|fact| fact.provenance(None).session.clone()).collect();
    provenance.session = sessions.first().filter(|_| sessions.len() == 1).cloned().flatten();

    let [status, assignee, due] = [STATUS, ASSIGNEE, DUE].map(|labels| field(&commitment, labels));
    let known =
        status.as_ref().and_then(|(written, _)| canonical_status(written, &draft.ontology.task_statuses));
    let title = commitment.file.body.title().or_else(|| commitment.file.descriptor().text("title"));
    let title = title.map(|title| TITLE.replace(&title, "").into_owned()).filter(|title| !title.is_empty());
    let title = title.unwrap_or_else(|| commitment.path.stem().replace('_', " "));
    let mut task = format!("**[{}]** {}", known.unwrap_or("open"), DASH.replace_all(&title, ": "));
    for (label, (value, _)) in [("assignee", &assignee), ("due", &due)]
        .into_iter()
        .filter_map(|(label, field)| Some((label, field.as_ref()?)))
    {
        task.push_str(&format!(" — {label} {value}"));
    }

    let is_said =
        |written: &str| known.is_some() && !written.contains('(') && written.split(' ').count() <= 2;
    let said: Vec<_> = [status.filter(|(written, _)| is_said(written)), assignee, due]
        .into_iter()
        .filter_map(|field| field?.1)
        .collect();
    let names_owner = |fact: &Fact| {
        text::WIKILINK
            .captures(&fact.text)
            .is_some_and(|link| link[0] == fact.text && leads_to(&target_key(&link[1]), &owner.path))
    };
    let details: Vec<FactId> = commitment
        .in_order()
        .filter(|fact| !said.contains(&fact.id) && !names_owner(fact))
        .map(|fact| fact.id.clone())
        .collect();

    let markdown = format!("- {task}\n{}", nested(&commitment, &details));
    owner.ledger.receive(&commitment.ledger.take(&details));
    owner.file.body.put_first(OPEN_ITEMS, &markdown);
    owner.rewrite(Some(&owner.file.render()), |_| provenance.clone());
}

/// The lines as bullets one level down. A heading that says something becomes a bullet above its own.
fn nested(commitment: &Entity, details: &[FactId]) -> String {
    let status = commitment.status_fact().filter(|fact| details.contains(&fact.id));
    let mut markdown: String = status.map(|fact| format!("  - {}\n", fact.text)).unwrap_or_default();
    let (body, mut above) = (&commitment.file.body, String::new());
    for (block, mut context) in body.blocks.iter().zip(body.contexts()) {
        if !block.fact().is_some_and(|fact| details.contains(fact)) {
            continue;
        }
        context.retain(|heading| !USUAL_HEADINGS.contains(&text::fold(heading).as_str()));
        let label = context.join(" / ");
        if label != above && !label.is_empty() {
            markdown.push_str(&format!("  - {label}:\n"));
        }
        let indent = if label.is_empty() { "  " } else { "    " };
        let is_prose = !block.is_bullet() && !block.raw.trim_start().starts_with("```");
        for (number, line) in block.raw.lines().enumerate() {
            let bullet = if !is_prose {
                ""
            } else if number == 0 {
                "- "
            } else {
                "  "
            };
            markdown.push_str(&format!("{indent}{bullet}{line}\n"));
        }
        above = label;
    }
    markdown
}

/// The value under one of these labels, in a bullet or in the frontmatter, and the fact that gives it.
fn field(commitment: &Entity, labels: &[&str]) -> Option<(String, Option<FactId>)> {
    let mut facts: Vec<&Fact> = commitment.in_order().collect();
    facts.sort_by_key(|fact| fact.section == STATUS_SECTION);
    let in_a_line = facts.into_iter().find_map(|fact| {
        let found =
            FIELD.captures(&fact.text).filter(|found| labels.contains(&text::fold(&found[1]).as_str()))?;
        Some((found[2].trim().to_owned(), Some(fact.id.clone())))
    });
    let in_frontmatter = |label: &&str| {
        Some(commitment.file.descriptor().list(&label.replace(' ', "_")).join(", "))
            .filter(|value| !value.is_empty())
    };
    in_a_line.or_else(|| Some((labels.iter().find_map(in_frontmatter)?, None)))
}
