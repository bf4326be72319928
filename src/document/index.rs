//! `index.md`: every entity on one line, strongest first.

use chrono::NaiveDate;

use super::entity::Entity;
use crate::base::ids::UserId;
use crate::base::text;

pub const INDEX_FILE: &str = "index.md";
const MAX_ALIASES: usize = 8;

/// `- [[path|Name]] (type; also A, B): role`
pub fn line(entity: &Entity) -> String {
    let descriptor = entity.file.descriptor();
    let aliases: Vec<String> = entity.aliases().into_iter().take(MAX_ALIASES).collect();
    let also = (!aliases.is_empty()).then(|| format!("also {}", aliases.join(", ")));
    let notes: Vec<String> = descriptor.text("type").into_iter().chain(also).collect();
    let mut line = format!("- [[{}|{}]]", entity.path.link(), entity.name().replace(['[', ']', '|'], " "));
    if !notes.is_empty() {
        line.push_str(&format!(" ({})", notes.join("; ")));
    }
    if let Some(role) = descriptor.text("role") {
        line.push_str(&format!(": {}", text::clip(&role, 100)));
    }
    line
}

/// Takes each entity's `memory_strength` and [`line`]. Equal strengths keep their order.
pub fn render(user: &UserId, mut entries: Vec<(f64, &str)>, today: NaiveDate) -> String {
    entries.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut text = format!(
        "# Memory Index for {user}\n\nGenerated: {today}\nTotal entities: {}\n\n## Entity Index (by memory strength)\n\n",
        entries.len()
    );
    for (strength, line) in entries {
        text.push_str(&format!("{line} · {strength:.3}\n"));
    }
    text
}
