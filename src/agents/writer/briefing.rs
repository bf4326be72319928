//! Fills the ontology's prompts. Text that all of a session's calls share comes first, for providers' prefix caches.

use std::sync::Arc;

use super::plan::Target;
use crate::base::ids::UserId;
use crate::document::body::plain_heading;
use crate::document::entity::is_open_items;
use crate::document::ledger::Fact;
use crate::document::ontology::{EntityType, Ontology, Prompt};
use crate::document::session::Record;
use crate::model::{Format, Request};
use crate::state::IndexedEntity;

const MAX_OTHER_FILES: usize = 30;

/// What every prompt about one part of a session may hold.
pub struct Briefing {
    pub user: UserId,
    pub ontology: Arc<Ontology>,
    pub record: Record,
    pub language: Option<String>,
    pub transcript: String,
}

impl Briefing {
    /// `value` fills the placeholders that are this prompt's own.
    pub fn request(
        &self,
        step: &'static str,
        prompt: &Prompt,
        format: Format,
        value: impl Fn(&str) -> String,
    ) -> Request {
        let text = prompt.template.render(|name| self.common(name).unwrap_or_else(|| value(name)));
        let system =
            (!["index", "followups"].contains(&step)).then_some(self.ontology.prompts.system.trim_end());
        Request::new(step, system, text, format)
    }

    fn common(&self, name: &str) -> Option<String> {
        let Record { session_id, date, onboarding, .. } = &self.record;
        Some(match name {
            "user_id" => self.user.to_string(),
            "session_id" => session_id.to_string(),
            "session_date" => date.to_string(),
            // The date goes in here so that it reaches prompts that have no placeholder for it.
            "memory_input" | "user_info" => {
                let kind = if onboarding.is_some() {
                    "This is the user's introduction, which starts the memory. "
                } else {
                    ""
                };
                format!("{kind}The session's date is {date}, a {}.\n{}", date.format("%A"), self.transcript)
            }
            // No language is named as an example, since models then write in it.
            "language" => match &self.language {
                Some(language) => format!("Write in {language}, but leave quotes as they were said."),
                None => "Write in the language that the user speaks.".to_owned(),
            },
            "entity_types" => {
                let line = |kind: &EntityType| format!("- {}: {}", kind.name, kind.description);
                let lines =
                    self.ontology.types.iter().map(|kind| line(kind).trim_end_matches([':', ' ']).to_owned());
                lines.collect::<Vec<_>>().join("\n")
            }
            "edit_rules" => {
                self.ontology.prompts.edit_rules.template.render(|name| self.common(name).unwrap_or_default())
            }
            "profile_description" => self.ontology.profile.description.clone(),
            _ => return None,
        })
    }

    /// What belongs in this kind of file, and in what form.
    pub fn file_rules(&self, kind: &EntityType, is_profile: bool) -> String {
        let mut rules = Vec::new();
        if is_profile {
            rules.push(format!(
                "It is the profile, which is about {}. Their own name goes in \"aliases\".",
                kind.description
            ));
        }
        if !kind.sections.is_empty() {
            let titles: Vec<String> = kind.sections.iter().map(|section| plain_heading(section)).collect();
            rules.push(format!("Its usual sections are: {}.", titles.join("; ")));
        }
        if !kind.statuses.is_empty() {
            rules.push(format!(
                "Where the conversation shows its status, that is a fact, written \"status: value\" with one of: {}.",
                kind.statuses.join(", ")
            ));
        }
        if !kind.fields.is_empty() {
            rules.push(format!(
                "\"index\" also takes, where the conversation says so: {}.",
                kind.fields.join(", ")
            ));
        }
        let keeps_tasks = |kind: &EntityType| kind.sections.iter().any(|section| is_open_items(section));
        if keeps_tasks(kind) || (self.ontology.followups_enabled && kind.sections.is_empty()) {
            rules.push(format!(
                "A task is a fact in the section Open Items, written \"**[status]** Title — assignee [[link]], \
                 due YYYY-MM-DD\", where assignee and date are optional and status is one of: {}. Replace it, \
                 keeping the title, when it moves on. A task goes in its project's file, or in the profile if it has \
                 no project.",
                self.ontology.task_statuses.join(", ")
            ));
        } else if self.ontology.followups_enabled {
            rules.push("Tasks are not kept in this file.".to_owned());
        }
        rules.join("\n")
    }
}

/// Tells a call about the others, so that a fact gets one home.
pub fn other_files(targets: &[Target], own: &Target) -> String {
    let others = targets.iter().filter(|target| target.path != own.path).take(MAX_OTHER_FILES);
    let links: Vec<String> =
        others.map(|target| format!("[[{}|{}]]", target.path.link(), target.name)).collect();
    if links.is_empty() {
        return "No other file is being written.".to_owned();
    }
    format!(
        "These files are being written separately: {}. Leave out facts that are mainly about one of them, and use \
         these links when you mention them.",
        links.join(", ")
    )
}

/// The file as a list of facts labelled `f1`, `f2` and so on, and its descriptor.
pub fn labelled(entity: &IndexedEntity, kind: &EntityType, facts: &[&Fact]) -> String {
    let mut lines = vec![if facts.is_empty() { "It has no facts yet." } else { "Its facts:" }.to_owned()];
    let mut section = String::new();
    for (number, fact) in (1..).zip(facts) {
        if fact.section_title() != section {
            section = fact.section_title();
            lines.push(format!("## {section}"));
        }
        lines.push(format!("[f{number}] {}", fact.marked(None)));
    }
    let hidden = entity.current().count() - facts.len();
    lines.extend((hidden > 0).then(|| format!("({hidden} facts that seem unrelated are not shown.)")));
    let mut index = entity.file.descriptor().0.clone();
    index.retain(|key, _| {
        ["aliases", "role", "hard_cues", "soft_cues", "related_entities"].contains(&key.as_str())
            || kind.fields.contains(key)
    });
    lines.extend((!index.is_empty()).then(|| format!("Its index: {}", serde_json::Value::from(index))));
    lines.join("\n")
}

/// The file's own text, without the facts that are not to be shown.
pub fn excerpt(entity: &IndexedEntity, facts: &[&Fact]) -> String {
    let shown: std::collections::HashSet<_> = facts.iter().map(|fact| &fact.id).collect();
    let mut file = entity.file.clone();
    file.body.blocks.retain(|block| match &block.kind {
        crate::document::body::Kind::Fact { id: Some(id), .. } => shown.contains(id),
        _ => true,
    });
    file.render()
}
