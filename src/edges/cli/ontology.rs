//! `diffmem ontology`: it needs no data folder.

use std::path::Path;

use serde_json::json;

use super::{Output, Result, about, read};
use crate::Violation;
use crate::base::ids::MemoryPath;
use crate::base::text;
use crate::document::entity::Entity;
use crate::document::ontology::Ontology;

pub fn describe(ontology: &Ontology, check: Option<&Path>) -> Result<Output> {
    let violations = check.map(|root| violations(ontology, root)).transpose()?.unwrap_or_default();
    let types = ontology
        .types
        .iter()
        .map(|kind| json!({"name": kind.name, "folder": kind.folder, "index_type": kind.index_type}));
    let json = json!({
        "name": ontology.name,
        "entity_types": types.collect::<Vec<_>>(),
        "contexts_folder": ontology.contexts_folder,
        "followups_enabled": ontology.followups_enabled,
        "violations": violations,
    });
    let types = ontology
        .types
        .iter()
        .map(|kind| format!("  {}: {}/ (type: {})\n", kind.name, kind.folder, kind.index_type));
    let faults = violations.iter().map(|it| format!("{}: {}\n", it.path, it.violation));
    let text = format!("{}\n{}", ontology.name, types.chain(faults).collect::<String>());
    Ok(Output { json, text, has_failed: !violations.is_empty() })
}

fn violations(ontology: &Ontology, root: &Path) -> Result<Vec<Violation>> {
    let (mut found, entries) = (Vec::new(), walkdir::WalkDir::new(root).sort_by_file_name().into_iter());
    for entry in entries
        .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
    {
        let entry = entry.map_err(|cause| about(root, cause))?;
        let inside = entry.path().strip_prefix(root).unwrap_or(root).to_string_lossy().replace('\\', "/");
        if let Some(path) = MemoryPath::new(&inside)
            .ok()
            .filter(|path| entry.file_type().is_file() && ontology.type_at(path).is_some())
        {
            let file = text::encoding::read(&read(entry.path())?).map_err(|why| about(entry.path(), why))?;
            let entity = Entity::open(path, Some(&file), "");
            found.extend(Violation::of(ontology, &entity));
        }
    }
    Ok(found)
}
