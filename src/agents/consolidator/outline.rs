//! A file's lines as the model sees them: without links, and under all their headings.

use crate::base::text;
use crate::document::body::Block;
use crate::document::entity::Entity;
use crate::document::ledger::Fact;

const LINE_CHARS: usize = 400;

pub struct Line<'a> {
    pub block: &'a Block,
    pub fact: &'a Fact,
    /// The headings above it, outermost first.
    pub context: Vec<String>,
}

impl Line<'_> {
    pub fn words(&self) -> String {
        text::clip(&text::unlink(&self.fact.text), LINE_CHARS)
    }
}

/// A lead-in is no line of its own, but the last heading of those below it.
pub fn lines(entity: &Entity) -> impl Iterator<Item = Line<'_>> {
    let body = &entity.file.body;
    let blocks = body.blocks.iter().zip(body.contexts()).filter(|(block, _)| !block.is_lead_in());
    blocks
        .filter_map(|(block, context)| Some(Line { block, fact: entity.ledger.get(block.fact()?)?, context }))
}

/// Takes each line's context and text.
pub fn render<'a>(lines: impl Iterator<Item = (&'a [String], String)>) -> String {
    let (mut outline, mut above): (_, &[String]) = (String::new(), &[]);
    for (context, line) in lines {
        if context != above {
            outline.push_str(&format!("## {}\n", context.join(" / ")));
            above = context;
        }
        outline.push_str(&format!("{line}\n"));
    }
    outline
}

/// The lines that fit, in their order. Where not all do, those that were said last.
pub fn newest(lines: Vec<Line<'_>>, mut room: usize) -> Vec<Line<'_>> {
    let mut lines: Vec<_> = lines.into_iter().enumerate().collect();
    lines.sort_by_key(|(_, line)| std::cmp::Reverse((line.fact.is_always_loaded(), line.fact.since())));
    lines.retain(|(_, line)| room.checked_sub(line.words().len() + 16).map(|left| room = left).is_some());
    lines.sort_by_key(|(at, _)| *at);
    lines.into_iter().map(|(_, line)| line).collect()
}
