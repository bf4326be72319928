//! The Open Items of all files, as tasks.

use chrono::NaiveDate;
use serde::Serialize;

use super::facts::evidence;
use super::{Evidence, Memory};
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, UserId};
use crate::base::text;
use crate::document::edit::{Action, Edit};
use crate::document::entity::Entity;
use crate::document::ledger::{Fact, Provenance, Reason, Source};
use crate::document::metadata::Filters;
use crate::document::tasks::{Task, canonical_status};
use crate::state::{Draft, View, Written};
use crate::store::Operation;

const MAX_OWNER_CHARS: usize = 200;

/// Which tasks to list. The default is all of them, finished ones included.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TaskFilter {
    /// One of the ontology's statuses, or a word for it.
    pub status: Option<String>,
    /// A name, an alias or a file's stem.
    pub owner: Option<String>,
}

/// What to change in a task. `Some(None)` takes an owner or a date away.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TaskChange {
    /// One of the ontology's statuses, or a word for it.
    pub status: Option<String>,
    /// Who is to do it.
    pub owner: Option<Option<String>>,
    /// By when.
    pub due: Option<Option<NaiveDate>>,
}

/// An Open Item.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct TaskRecord {
    /// It stays the same when the task changes.
    pub id: FactId,
    /// The fact that is its line now.
    pub fact_id: FactId,
    /// What is to be done.
    pub title: String,
    /// One of the ontology's.
    pub status: String,
    /// Who is to do it.
    pub owner: Option<String>,
    /// By when.
    pub due: Option<String>,
    /// The file that holds it.
    pub path: String,
    /// The latest words that it rests on.
    pub evidence: Option<Evidence>,
}

/// The result of changing a task.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct UpdatedTask {
    /// The task as it now stands.
    pub task: TaskRecord,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// How many credentials in the request were masked.
    pub secrets_masked: usize,
}

impl Memory {
    /// The profile's tasks first, and each file's in their order.
    pub async fn tasks(&self, user: &UserId, filter: TaskFilter) -> Result<Vec<TaskRecord>> {
        let listed = self.catalog.read_current(user, None, Filters::default(), move |view| {
            let status = filter.status.as_deref().map(|status| known_status(view, status)).transpose()?;
            let person = |name: &str| {
                let name = text::links(name).next().unwrap_or(name);
                view.named(name, None).map_or_else(|| text::fold(name), |entity| entity.path.to_string())
            };
            let owner = filter.owner.as_deref().map(person);
            let entities =
                view.profile().into_iter().chain(view.others()).filter(|entity| entity.card().has_tasks);
            let tasks = entities
                .flat_map(|entity| entity.tasks().into_iter().map(move |(task, fact)| (entity, task, fact)));
            let owned =
                tasks.filter(|(_, task, _)| owner.is_none() || task.owner.as_deref().map(person) == owner);
            let records = owned.map(|(entity, _, fact)| record(view, entity, fact));
            Ok(records.filter(|task| status.is_none_or(|status| task.status == status)).collect())
        });
        listed.await
    }

    /// Replaces the task's line.
    pub async fn update_task(
        &self,
        user: &UserId,
        id: &FactId,
        mut change: TaskChange,
    ) -> Result<UpdatedTask> {
        if change.status.is_none() && change.owner.is_none() && change.due.is_none() {
            return Err(Error::invalid("status", "or owner or due must be given"));
        }
        let mut masker = self.masker();
        if let Some(Some(owner)) = &mut change.owner {
            masker.mask(owner);
        }
        let wanted = id.clone();
        let Written { view, commit, .. } =
            self.catalog.write_naming_commit(user, move |draft| update(draft, &wanted, &change)).await?;
        let (entity, fact) = find(&view, id)?;
        Ok(UpdatedTask { task: record(&view, entity, fact), commit, secrets_masked: masker.count() })
    }
}

fn update(draft: &mut Draft, id: &FactId, change: &TaskChange) -> Result<()> {
    draft.tip()?;
    let (entity, fact) = find(draft, id)?;
    let mut line = fact.text.clone();
    if let Some(status) = &change.status {
        line = Task::with_status(&line, known_status(draft, status)?);
    }
    if let Some(owner) = &change.owner {
        line = Task::with_owner(
            &line,
            owner.as_deref().map(|name| spell_owner(draft, name)).transpose()?.as_deref(),
        );
    }
    if let Some(due) = change.due {
        line = Task::with_due(&line, due);
    }
    if line != fact.text {
        // It is still the task that the session gave, and goes when that is undone or forgotten.
        let Provenance { session, quotes, .. } = fact.provenance(None).clone();
        let provenance = Provenance {
            session,
            quotes,
            ..Provenance::new(&draft.commit.op, fact.settled().max(Some(draft.today())), Source::User)
        };
        let (path, old) = (entity.path.clone(), fact.id.clone());
        let edit = Edit::new(Action::Replace { target: fact.id.clone(), text: line }, provenance)
            .because(Reason::Changed);
        draft.describe(Operation::Task, "Update a task |");
        draft.entity_mut(&path).apply(&edit).map_err(|_| Error::not_found("Task", id))?;
        draft.entity_mut(&path).ledger.hand_down(&old, &edit.id);
    }
    Ok(())
}

/// A link if the name is an entity's.
fn spell_owner(view: &View, name: &str) -> Result<String> {
    let name = text::one_line(name);
    match view.named(text::links(&name).next().unwrap_or(&name), None) {
        Some(entity)
            if crate::document::links::can_be_linked(&format!("{}{}", entity.path, entity.name())) =>
        {
            Ok(format!("[[{}|{}]]", entity.path.link(), entity.name()))
        }
        _ if name.is_empty() || name.chars().count() > MAX_OWNER_CHARS || name.contains([',', '—']) => {
            Err(Error::invalid(
                "owner",
                format!("must be one name of up to {MAX_OWNER_CHARS} characters, with no comma"),
            ))
        }
        _ => Ok(name.clone()),
    }
}

fn known_status<'a>(view: &'a View, status: &str) -> Result<&'a str> {
    let known = &view.ontology.task_statuses;
    canonical_status(status, known)
        .ok_or_else(|| Error::invalid("status", format!("must be one of {}", known.join(", "))))
}

/// By the id of any line that the task has had.
fn find<'a>(view: &'a View, id: &FactId) -> Result<(&'a Entity, &'a Fact)> {
    let found = view.fact(id).ok().and_then(|(entity, fact)| {
        let latest = entity.ledger.latest(fact, None);
        entity.tasks().iter().any(|(_, line)| line.id == latest.id).then_some((&**entity, latest))
    });
    found.ok_or_else(|| Error::not_found("Task", id))
}

fn record(view: &View, entity: &Entity, fact: &Fact) -> TaskRecord {
    let task = Task::parse(&fact.text);
    let lines = entity.ledger.versions(fact);
    TaskRecord {
        id: lines.first().map_or(&fact.id, |first| &first.id).clone(),
        fact_id: fact.id.clone(),
        title: text::unlink(&task.title).into_owned(),
        status: canonical_status(&task.status, &view.ontology.task_statuses).unwrap_or("open").to_owned(),
        owner: task.owner.map(|owner| text::unlink(&owner).into_owned()),
        due: task.due,
        path: entity.path.to_string(),
        evidence: lines.iter().rev().find_map(|line| evidence(line.provenance(None))),
    }
}
