//! Ontologies: which kinds of entity there are, where their files go, and how the Writer is prompted.
//!
//! No other module names an entity folder. This one does no I/O: its caller reads the files.

mod prompts;
mod template;

use serde::Deserialize;
use serde_json::Value;

pub use self::prompts::{Prompt, Prompts};
use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::document::body::section_key;
use crate::document::{session, timeline};

pub const GUIDE_FILE: &str = "repo_guide.md";
const TASK_STATUSES: [&str; 5] = ["open", "in_progress", "blocked", "done", "cancelled"];

macro_rules! built_in {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../../ontologies/", $path)))),*] };
}

/// The personal ontology's prompts are the defaults, which `prompts.rs` holds.
const BUILT_IN: &[(&str, &str)] = built_in!(
    "personal/schema.json",
    "personal/repo_guide.md",
    "corporate/schema.json",
    "corporate/repo_guide.md",
    "corporate/prompts/0_system.txt"
);

#[derive(Clone, Debug)]
pub struct Ontology {
    pub name: String,
    pub guide: String,
    pub profile: EntityType,
    /// Never empty.
    pub types: Vec<EntityType>,
    /// Where topics go that are split off from a large file. It is one of the types' folders, or inside one.
    pub contexts_folder: String,
    pub followups_enabled: bool,
    pub task_statuses: Vec<String>,
    pub prompts: Prompts,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct EntityType {
    pub name: String,
    pub folder: String,
    /// The `type` in its files' frontmatter.
    pub index_type: String,
    pub description: String,
    pub heading_prefix: String,
    pub sections: Vec<String>,
    pub statuses: Vec<String>,
    /// Further frontmatter keys that the model may fill.
    pub fields: Vec<String>,
    /// File names start with the date.
    pub dated: bool,
}

#[derive(Deserialize)]
struct Schema {
    #[serde(rename = "name")]
    _name: String,
    entity_types: Vec<EntityType>,
    #[serde(default)]
    profile: EntityType,
    #[serde(default)]
    followups_enabled: bool,
    #[serde(default)]
    status_enums: Value,
    #[serde(default)]
    contexts_folder: Value,
}

impl Ontology {
    /// `None` if no built-in ontology has that name.
    pub fn built_in(name: &str) -> Option<Self> {
        let file = |path: &str| BUILT_IN.iter().find(|(known, _)| *known == format!("{name}/{path}"));
        Self::load(name, &|path| Ok(file(path).map(|(_, text)| (*text).to_owned()))).ok()
    }

    /// `read` gives the text of a file in the ontology's folder, if it has that file.
    pub fn load(name: &str, read: &dyn Fn(&str) -> Result<Option<String>, String>) -> Result<Self, String> {
        let required = |path: &str| read(path)?.ok_or_else(|| format!("{path} is missing"));
        let in_schema = |why: String| format!("schema.json: {why}");
        let mut schema: Schema =
            serde_json::from_str(&required("schema.json")?).map_err(|e| in_schema(e.to_string()))?;
        if schema.entity_types.is_empty() {
            return Err(in_schema("entity_types is empty".into()));
        }
        schema.entity_types.iter_mut().try_for_each(EntityType::check).map_err(in_schema)?;
        if schema.profile.index_type.is_empty() {
            schema.profile.index_type = "human".into();
        }
        if schema.profile.description.is_empty() {
            schema.profile.description = "the owner of this memory".into();
        }
        let listed: Vec<String> =
            serde_json::from_value(schema.status_enums["open_item"].clone()).unwrap_or_default();
        let contexts = schema
            .contexts_folder
            .as_str()
            .map(|folder| folder.trim_start_matches("./").trim_end_matches('/'));
        let holds_entities = |folder: &&str| {
            let inside = MemoryPath::new(&format!("{folder}/x")).ok().filter(|_| !folder.contains("/."));
            inside.is_some_and(|path| schema.entity_types.iter().any(|kind| path.is_under(&kind.folder)))
        };
        Ok(Self {
            contexts_folder: contexts
                .filter(holds_entities)
                .unwrap_or(&schema.entity_types[0].folder)
                .to_owned(),
            name: name.to_owned(),
            guide: required(GUIDE_FILE)?,
            profile: schema.profile,
            types: schema.entity_types,
            followups_enabled: schema.followups_enabled,
            task_statuses: if listed.is_empty() { TASK_STATUSES.map(String::from).into() } else { listed },
            prompts: Prompts::load(read)?,
        })
    }

    /// The type with this name, in the singular or plural, or else with this `index_type`.
    pub fn type_named(&self, name: &str) -> Option<&EntityType> {
        let singular =
            |name: &str| text::fold(name).replace("people", "person").trim_end_matches('s').to_owned();
        let by = |key: fn(&EntityType) -> &str| {
            self.types.iter().find(|kind| singular(key(kind)) == singular(name))
        };
        by(|kind| &kind.name).or_else(|| by(|kind| &kind.index_type))
    }

    /// The type whose folder holds this Markdown file.
    pub fn type_at(&self, path: &MemoryPath) -> Option<&EntityType> {
        let holds = |kind: &&EntityType| path.is_under(&kind.folder) && path.as_str().ends_with(".md");
        self.types.iter().filter(holds).max_by_key(|kind| kind.folder.len())
    }

    /// The type of an entity's file, or of the profile.
    pub fn type_of(&self, entity: &MemoryPath) -> &EntityType {
        self.type_at(entity).unwrap_or(&self.profile)
    }
}

impl EntityType {
    fn check(&mut self) -> Result<(), String> {
        self.folder =
            self.folder.replace('\\', "/").trim_start_matches("./").trim_end_matches('/').to_owned();
        for (key, value) in [("name", &self.name), ("folder", &self.folder), ("index_type", &self.index_type)]
        {
            if value.trim().is_empty() {
                return Err(format!("every entity type needs a {key}"));
            }
        }
        let top = self.folder.split('/').next().unwrap_or_default();
        let hidden = self.folder.split('/').any(|part| part.starts_with('.'));
        if MemoryPath::new(&self.folder).is_err()
            || hidden
            || [timeline::FOLDER, session::TRANSCRIPT_FOLDER].contains(&top)
        {
            return Err(format!(
                "folder {:?} must be relative, not hidden, and not timeline or sessions",
                self.folder
            ));
        }
        self.fields.retain(|key| !["type", "title", "aliases", "status"].contains(&key.as_str()));
        Ok(())
    }

    /// The ontology's own spelling of a section, with its tags, if it lists that section.
    pub fn section(&self, title: &str) -> Option<&str> {
        self.sections.iter().map(String::as_str).find(|section| section_key(section) == section_key(title))
    }
}
