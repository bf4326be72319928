//! Fills the ontology's prompts. Text that all of a session's calls share comes first, for providers' prefix caches.

use std::sync::Arc;

use super::plan::Target;
use crate::base::ids::UserId;
use crate::base::text;
use crate::document::body::plain_heading;
use crate::document::entity::is_open_items;
use crate::document::inert;
use crate::document::ledger::Fact;
use crate::document::ontology::{EntityType, Ontology, Prompt};
use crate::document::session::Record;
use crate::model::{Format, Request};
use crate::state::{IndexedEntity, View};

const MAX_OTHER_FILES: usize = 30;
/// A shorter fact does not show its language.
const SAMPLE_BYTES: usize = 10;

/// What every prompt about one part of a session may hold.
pub struct Briefing {
    pub user: UserId,
    pub ontology: Arc<Ontology>,
    pub record: Record,
    /// See [`language_rule`].
    pub language: String,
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
            "language" => self.language.clone(),
            "entity_types" => {
                let line = |kind: &EntityType| format!("- {}: {}", kind.name, kind.description);
                let lines =
                    self.ontology.types.iter().map(|kind| line(kind).trim_end_matches([':', ' ']).to_owned());
                lines.collect::<Vec<_>>().join("\n")
            }
            "file_kinds" => self.file_kinds(),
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
            rules.push(format!("Its usual sections are: {}.", section_titles(kind)));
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
        if self.keeps_tasks(kind) {
            rules.push(self.task_rule());
        } else if self.ontology.followups_enabled {
            rules.push("Tasks are not kept in this file.".to_owned());
        }
        rules.join("\n")
    }

    /// The same for every kind of file, more briefly.
    fn file_kinds(&self) -> String {
        let Ontology { profile, types, .. } = &*self.ontology;
        let details = |kind: &EntityType| {
            let lists = [
                ("Sections", section_titles(kind)),
                ("Statuses", kind.statuses.join(", ")),
                ("Fields", kind.fields.join(", ")),
            ];
            let given = lists.into_iter().filter(|(_, list)| !list.is_empty());
            given.map(|(label, list)| format!(" {label}: {list}.")).collect::<String>()
        };
        let mut lines = vec![format!("- the profile.{}", details(profile))];
        lines.extend(
            types.iter().map(|kind| format!("- {}: {}.{}", kind.name, kind.description, details(kind))),
        );
        let kinds = || types.iter().chain([profile]);
        if kinds().any(|kind| !kind.statuses.is_empty()) {
            lines.push("A file's status is a fact, written \"status: value\".".to_owned());
        }
        if kinds().any(|kind| !kind.fields.is_empty()) {
            lines.push("Its fields go in its entity's \"fields\", as {\"key\", \"value\"}.".to_owned());
        }
        lines.extend(kinds().any(|kind| self.keeps_tasks(kind)).then(|| self.task_rule()));
        lines.join("\n")
    }

    fn keeps_tasks(&self, kind: &EntityType) -> bool {
        kind.sections.iter().any(|section| is_open_items(section))
            || (self.ontology.followups_enabled && kind.sections.is_empty())
    }

    fn task_rule(&self) -> String {
        format!(
            "A task is a fact in the section Open Items, written \"**[status]** Title — assignee [[link]], \
             due YYYY-MM-DD\", where assignee and date are optional and status is one of: {}. Replace it, \
             keeping the title, when it moves on. A task goes in its project's file, or in the profile if it has \
             no project.",
            self.ontology.task_statuses.join(", ")
        )
    }
}

fn section_titles(kind: &EntityType) -> String {
    kind.sections.iter().map(|section| plain_heading(section)).collect::<Vec<_>>().join("; ")
}

/// Keeps a memory in one language: the one that is set, or else that of its first fact.
///
/// No language is named as an example, since models then write in it.
pub fn language_rule(set: Option<&str>, view: &View) -> String {
    let facts = view.profile().into_iter().chain(view.others()).flat_map(|entity| entity.current());
    let mut telling = facts.map(|fact| text::unlink(&fact.text)).filter(|words| words.len() >= SAMPLE_BYTES);
    match (set, telling.next()) {
        (Some(language), _) => format!("Write in {language}, but leave quotes as they were said."),
        (None, Some(sample)) => format!(
            "Whatever language is spoken, write in that of the memory's fact {:?}, but leave quotes as they were said.",
            inert::words(&text::clip(&sample, 80))
        ),
        (None, None) => "Write in the language that the user speaks.".to_owned(),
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
        let day = fact.since().map(|day| format!(" ({day})")).unwrap_or_default();
        lines.push(format!("[f{number}] {}{day}", fact.marked(None)));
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
