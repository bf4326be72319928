//! The timeline, index and follow-ups steps. Code does their work, unless the ontology brings a prompt for one.

use futures_util::future::try_join_all;

use super::briefing::{self, Briefing};
use super::plan::{Effects, FilePlan, Plan, Target};
use super::shortlist::{self, Subject};
use crate::base::error::Result;
use crate::document::descriptor::Descriptor;
use crate::document::tasks;
use crate::model::{Format, Metered, lenient};
use crate::state::Draft;

const DESCRIPTOR_KEYS: [&str; 6] = ["name", "type", "role", "aliases", "hard_cues", "soft_cues"];
const MAX_TASK_TITLES: usize = 200;

/// `after` is the memory with the plan applied, and `effects` is what that did.
pub async fn run(
    model: &Metered,
    briefing: &Briefing,
    after: &Draft,
    effects: &Effects,
    plan: &mut Plan,
) -> Result<()> {
    let prompts = &after.ontology.prompts;
    let timeline = async {
        let own = prompts.onboard_timeline.as_ref().filter(|_| briefing.record.onboarding.is_some());
        let Some(prompt) = own.or(prompts.timeline.as_ref()).filter(|_| !effects.files.is_empty()) else {
            return Ok(None);
        };
        let request = briefing.request("timeline", prompt, Format::Text, |_| effects.diff());
        model.ask(&request, |reply| lenient::markdown(reply).map(|entry| Some(entry.to_owned()))).await
    };
    let changed = effects
        .files
        .iter()
        .filter_map(|file| Some((prompts.index.as_ref()?, &file.target, after.entity(&file.target.path)?)));
    let indexes = try_join_all(changed.map(|(prompt, target, entity)| async move {
        let (edits, last) = entity.ledger.activity();
        let request = briefing.request("index", prompt, Format::Json, |name| match name {
            "file_path" => entity.path.to_string(),
            "last_update" => last.map_or("Unknown".to_owned(), |date| date.to_string()),
            "number_of_edits" => edits.to_string(),
            "memory_strength" => entity.memory_strength(after.today()).to_string(),
            _ => {
                let shown = after.withdrawals().entity(entity);
                briefing::excerpt(
                    shown.as_ref().unwrap_or(entity),
                    &shortlist::facts(entity, &Subject::default()),
                )
            }
        });
        let index = model.ask(&request, |reply| lenient::object(reply, &DESCRIPTOR_KEYS)).await?;
        Ok(FilePlan { index: Descriptor(index), ..FilePlan::new(Target { is_new: false, ..target.clone() }) })
    }));
    let followups = async {
        let Some(prompt) = prompts.followups.as_ref().filter(|_| after.ontology.followups_enabled) else {
            return Ok(None);
        };
        let request = briefing.request("followups", prompt, Format::Text, |name| match name {
            "commitment_slugs" => {
                let active = after
                    .with_tasks()
                    .into_iter()
                    .flat_map(|entity| tasks::active(entity, &after.ontology.task_statuses));
                joined(active.take(MAX_TASK_TITLES).map(|(_, task)| task.title).collect(), ", ", "(none yet)")
            }
            _ => joined(after.other_items.clone(), "\n", "_(none)_"),
        });
        let read = |reply: &str| {
            let items = tasks::other_items_in_reply(lenient::markdown(reply)?);
            items.map(Some).ok_or_else(|| "the reply is neither bullets nor _(none)_".to_owned())
        };
        model.ask(&request, read).await
    };
    let (timeline, indexes, other_items) = tokio::try_join!(timeline, indexes, followups)?;
    (plan.timeline, plan.other_items) = (timeline, other_items);
    plan.files.extend(indexes);
    Ok(())
}

fn joined(items: Vec<String>, separator: &str, if_none: &str) -> String {
    if items.is_empty() { if_none.to_owned() } else { items.join(separator) }
}
