//! The Writer's prompts: which there are, what each may hold, and how a missing one falls back.

use super::template::Template;

/// Filled in every prompt.
const COMMON: [&str; 7] =
    ["user_id", "session_id", "session_date", "memory_input", "user_info", "language", "entity_types"];
const IDENTIFY: &[&str] = &["semantic_index", "profile", "profile_description"];
const SINGLE_STEP: &[&str] = &["memory", "file_kinds", "profile_description"];
const EDIT: &[&str] = &[
    "edit_rules",
    "file_path",
    "file_path_name",
    "file_content",
    "file_rules",
    "facts",
    "other_files",
    "entity_name",
    "entity_summary",
    "example_file_name",
    "example_content",
];
const TIMELINE: &[&str] = &["diff_text"];
const INDEX: &[&str] = &["file_content", "file_path", "last_update", "number_of_edits", "memory_strength"];
const FOLLOWUPS: &[&str] = &["commitment_slugs", "previous_other_items"];

#[derive(Clone, Debug)]
pub struct Prompt {
    pub template: Template,
    /// The ontology brought its own text, which may ask for another shape of reply.
    pub overridden: bool,
}

impl Prompt {
    /// Whether the model is told to give quotes, so that an edit without one is at fault.
    pub fn asks_for_quotes(&self) -> bool {
        let names_the_field =
            ["\"quote\"", "'quote'", "`quote`", "quote:"].iter().any(|key| self.template.mentions(key));
        self.template.uses("edit_rules") || names_the_field
    }
}

/// The optional ones have no default: code does their work unless an ontology supplies them.
#[derive(Clone, Debug)]
pub struct Prompts {
    pub system: String,
    single_step: Prompt,
    pub identify: Prompt,
    pub edit_rules: Prompt,
    pub create: Prompt,
    pub update: Prompt,
    pub timeline: Option<Prompt>,
    pub index: Option<Prompt>,
    pub followups: Option<Prompt>,
    pub onboard_profile: Option<Prompt>,
    pub onboard_identify: Option<Prompt>,
    pub onboard_timeline: Option<Prompt>,
}

macro_rules! default {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../ontologies/personal/prompts/", $name, ".txt")))
    };
}

impl Prompts {
    /// The prompt that reads a session and edits every file at once. `None` if it would pass over an ontology's own.
    pub fn single_step(&self, is_onboarding: bool) -> Option<&Prompt> {
        let onboarding = [&self.onboard_identify, &self.onboard_profile].into_iter().flatten();
        let mut two_steps = [&self.identify, &self.edit_rules, &self.create, &self.update]
            .into_iter()
            .chain(onboarding.filter(|_| is_onboarding));
        (self.single_step.overridden || !two_steps.any(|prompt| prompt.overridden))
            .then_some(&self.single_step)
    }

    /// `read` gives the text of a file in the ontology's folder, if it has that file.
    pub fn load(read: &dyn Fn(&str) -> Result<Option<String>, String>) -> Result<Self, String> {
        let own = |name: &str| read(&format!("prompts/{name}.txt"));
        let parse = |name: &str, text: &str, extra: &[&str], overridden: bool| {
            let template = Template::parse(text, &[&COMMON, extra].concat());
            template
                .map(|template| Prompt { template, overridden })
                .map_err(|why| format!("prompts/{name}.txt, {why}"))
        };
        let optional =
            |name: &str, extra: &[&str]| own(name)?.map(|text| parse(name, &text, extra, true)).transpose();
        let required = |(name, default): (&str, &str), extra: &[&str]| {
            let text = own(name)?.unwrap_or_else(|| default.to_owned());
            parse(name, &text, extra, text != default)
        };
        let (system_name, system) = default!("0_system");
        Ok(Self {
            system: own(system_name)?.unwrap_or_else(|| system.to_owned()),
            single_step: required(default!("single_step"), SINGLE_STEP)?,
            identify: required(default!("1_identify_entities"), IDENTIFY)?,
            edit_rules: required(default!("edit_rules"), &[])?,
            create: required(default!("2_create_entity_file"), EDIT)?,
            update: required(default!("3_update_entity_file"), EDIT)?,
            timeline: optional("4_create_timeline_entry", TIMELINE)?,
            index: optional("build_index", INDEX)?,
            followups: optional("build_followups", FOLLOWUPS)?,
            onboard_profile: optional("onboard_user_entity", EDIT)?,
            onboard_identify: optional("onboard_identify_entities", IDENTIFY)?,
            onboard_timeline: optional("onboard_timeline_entry", TIMELINE)?,
        })
    }
}
