//! Moving lines from one entity to another, byte for byte and with their events.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::body::{Block, Body, Kind, Place, section_key};
use super::entity::{Entity, STATUS_SECTION};
use super::ledger::{Fact, Source};
use crate::ids::FactId;

/// A heading with all that is under it, subheadings and fences included; or what stands under no heading.
struct Section {
    span: Range<usize>,
    heading: Option<usize>,
}

impl Entity {
    /// Moves these facts of the body, and what is nested under them, to the same headings in `to`.
    pub fn move_lines(&mut self, facts: &HashSet<FactId>, to: &mut Self) {
        let mut moved = Vec::new();
        for blocks in self.file.body.cut(facts) {
            moved.extend(blocks.iter().filter_map(Block::fact).cloned());
            to.file.body.graft(blocks);
        }
        to.ledger.receive(&self.ledger.take(&moved));
        to.exists = true;
    }

    /// Takes in the whole of another file about the same thing. A line that both have is kept once.
    pub fn absorb(&mut self, mut other: Self) {
        let mut twins = self.twins_in(&other);
        twins.keys().for_each(|fact| other.file.body.remove(fact));
        let mut displaced = None;
        match (self.status_fact().cloned(), other.status_fact().cloned()) {
            (Some(ours), Some(theirs)) if ours.key == theirs.key => drop(twins.insert(theirs.id, ours.id)),
            (Some(ours), Some(theirs)) if theirs.since() <= ours.since() => displaced = Some(theirs),
            (ours, Some(_)) => {
                self.file.set_status(other.file.status().as_deref());
                displaced = ours;
            }
            (_, None) => {}
        }
        let title = other
            .file
            .body
            .blocks
            .iter()
            .position(|block| matches!(block.kind, Kind::Heading { level: 1, .. }));
        other.file.body.blocks.drain(title.map_or(0..0, |at| at..at + 1));
        for section in other.file.body.sections() {
            self.file.body.graft(other.file.body.blocks[section.span].to_vec());
        }
        // There is room for one status, and which is true is not ours to say.
        if let Some(fact) = displaced {
            self.file.body.insert(&Place::Section("Also recorded".into()), fact.id, &fact.text, Source::User);
        }
        self.ledger.receive(&other.ledger.confirming(&twins));
        let names = [other.path.stem().to_owned(), other.name()].into_iter().chain(other.aliases());
        self.file.unite(&other.file, names.collect());
    }

    /// For each line of `other` that we have under the same heading, our fact. Lines with children stay apart.
    fn twins_in(&self, other: &Self) -> HashMap<FactId, FactId> {
        let likeness =
            |fact: &Fact| (fact.key.clone(), section_key(&fact.section), fact.witness(None).source.mark());
        let ours: HashMap<_, _> = self.plain_lines().map(|fact| (likeness(fact), &fact.id)).collect();
        other
            .plain_lines()
            .filter_map(|fact| Some((fact.id.clone(), (*ours.get(&likeness(fact))?).clone())))
            .collect()
    }

    fn plain_lines(&self) -> impl Iterator<Item = &Fact> {
        let body = &self.file.body;
        let plain = body
            .blocks
            .iter()
            .enumerate()
            .filter(|(at, block)| !block.is_nested() && body.after_children(*at) == at + 1);
        plain
            .filter_map(|(_, block)| self.ledger.get(block.fact()?))
            .filter(|fact| fact.section != STATUS_SECTION)
    }
}

impl Body {
    fn sections(&self) -> Vec<Section> {
        let mut sections: Vec<Section> = Vec::new();
        // The level of the heading that is open, and whether `/START` opened it.
        let (mut level, mut fenced) = (None, false);
        for (at, block) in self.blocks.iter().enumerate() {
            let starts = match block.kind {
                _ if at == 0 || self.blocks[at - 1].kind == Kind::End => true,
                Kind::Start | Kind::Heading { level: 1, .. } => true,
                Kind::Heading { level: new, .. } => level.map_or(!fenced, |open| new <= open),
                _ => false,
            };
            if starts {
                (level, fenced) = (None, block.kind == Kind::Start);
                sections.push(Section { span: at..at, heading: None });
            }
            if let Some(section) = sections.last_mut() {
                section.span.end = at + 1;
                if let (Kind::Heading { level: new @ 2.., .. }, None) = (&block.kind, level) {
                    (level, section.heading) = (Some(*new), Some(at));
                }
            }
        }
        sections
    }

    /// Takes out whole sections where all of one is chosen, and otherwise lines, each after a copy of its heading.
    fn cut(&mut self, facts: &HashSet<FactId>) -> Vec<Vec<Block>> {
        let mut goes = vec![false; self.blocks.len()];
        for (at, block) in self.blocks.iter().enumerate() {
            if block.fact().is_some_and(|fact| facts.contains(fact)) {
                goes[at..self.after_children(at)].fill(true);
            }
        }
        let mut pieces = Vec::new();
        for Section { span, heading } in self.sections() {
            let lines: Vec<usize> = span.clone().filter(|at| self.blocks[*at].fact().is_some()).collect();
            if heading.is_some() && !lines.is_empty() && lines.iter().all(|at| goes[*at]) {
                goes[span.clone()].fill(true);
                pieces.push(self.blocks[span].to_vec());
                continue;
            }
            let mut piece = Vec::new();
            for at in span
                .filter(|at| goes[*at] || matches!(self.blocks[*at].kind, Kind::Heading { level: 2.., .. }))
            {
                if !goes[at] {
                    pieces.push(std::mem::take(&mut piece));
                }
                piece.push(self.blocks[at].clone());
            }
            pieces.push(piece);
        }
        let mut goes = goes.into_iter();
        self.blocks.retain(|_| goes.next() != Some(true));
        pieces.retain(|piece| piece.iter().any(|block| block.fact().is_some()));
        pieces
    }

    /// Adds one section: to the one with the same heading if there is one, and otherwise as it is.
    fn graft(&mut self, mut blocks: Vec<Block>) {
        for block in &mut blocks {
            block.raw = block.raw.lines().flat_map(|line| [line, self.newline]).collect();
        }
        let heading = blocks.iter().enumerate().find_map(|(at, block)| match &block.kind {
            Kind::Heading { title, .. } => Some((at, title.clone())),
            _ => None,
        });
        let is_fence = |block: &Block| matches!(block.kind, Kind::Start | Kind::End);
        let Some((own, title)) = heading else {
            blocks.retain(|block| !is_fence(block));
            let first = self
                .blocks
                .iter()
                .position(|block| matches!(block.kind, Kind::Start | Kind::Heading { level: 2.., .. }));
            return self.join(self.before_blanks(first.unwrap_or(self.blocks.len())), blocks);
        };
        let Some(ours) = self.heading(&title) else { return self.join(self.end(), blocks) };
        blocks.remove(own);
        blocks.retain(|block| !is_fence(block));
        let subheading = blocks.iter().position(|block| matches!(block.kind, Kind::Heading { .. }));
        let subsections = blocks.split_off(subheading.unwrap_or(blocks.len()));
        let lines_end = self.before_blanks(self.next_section(ours));
        self.join(lines_end, subsections);
        self.join(lines_end, blocks);
    }

    /// Inserts blocks, with a blank line wherever two texts would otherwise run into one fact.
    pub(super) fn join(&mut self, at: usize, mut blocks: Vec<Block>) {
        let is_text = |block: &Block| block.kind != Kind::Blank;
        blocks.truncate(blocks.iter().rposition(is_text).map_or(0, |last| last + 1));
        blocks.drain(..blocks.iter().position(is_text).unwrap_or_default());
        let Some((first, last)) = blocks.first().zip(blocks.last()) else { return };
        let needs_gap = |above: &Block, below: &Block| match (&above.kind, &below.kind) {
            (Kind::Blank, _) | (_, Kind::Blank | Kind::End) => false,
            (Kind::Heading { level: 2.., .. }, Kind::Fact { .. }) => false,
            _ => !(above.is_bullet() && below.is_bullet()),
        };
        let above = self.blocks[..at].last().is_some_and(|above| needs_gap(above, first));
        let below = self.blocks.get(at).is_some_and(|below| needs_gap(last, below));
        let [above, below] = [above, below].map(|gap| gap.then(|| self.blank()));
        self.splice(at, above.into_iter().chain(blocks).chain(below).collect());
    }

    /// Puts a line first under a heading, which is added if need be, with other lines nested beneath it.
    pub fn put_first(&mut self, title: &str, lines: &[(FactId, String)]) {
        let end = self.section_end(title);
        let start = self.heading(title).map_or(end, |heading| heading + 1);
        let at = (start..end).find(|at| self.blocks[*at].kind != Kind::Blank).unwrap_or(end);
        let bullets = ["- "].into_iter().chain(std::iter::repeat("  - "));
        let blocks = bullets
            .zip(lines)
            .map(|(bullet, (id, text))| self.fact(bullet, id.clone(), text, Source::Imported));
        self.join(at, blocks.collect());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::MemoryPath;

    fn entity(name: &str, text: &str) -> Entity {
        Entity::open(MemoryPath::known(format!("{name}.md")), Some(text), "")
    }

    #[test]
    fn sections_join_their_namesakes_and_a_shared_line_is_kept_once() {
        let mut ours = entity("a", "# A\r\nIntro\r\n\r\n## Notes\r\n- Rows\r\n\r\n## Open Items\r\n- Call");
        let theirs = "# B\nAlso\n/START\n### 🌱 notes\n* rows.\n* Sings\n  * alto\n/END notes\n## Work\n### Acme\n- Clerk\n";
        ours.absorb(entity("b", theirs));
        assert_eq!(
            ours.file.body.render().replace("\r\n", "\n"),
            "# A\nIntro\n\nAlso\n\n## Notes\n- Rows\n* Sings\n  * alto\n\n## Work\n### Acme\n- Clerk\n\n## Open Items\n- Call"
        );
    }

    #[test]
    fn a_heading_goes_with_its_last_line() {
        let (mut from, mut to) =
            (entity("a", "# A\n\n## X\n- 1\n  - 1a\n- 2\n\n## Y\n- 3\n"), entity("b", "# B\n"));
        let chosen = from
            .current()
            .filter(|fact| ["1", "3"].contains(&fact.text.as_str()))
            .map(|fact| fact.id.clone())
            .collect();
        from.move_lines(&chosen, &mut to);
        assert_eq!(from.file.render(), "# A\n\n## X\n- 2\n\n");
        assert_eq!(to.file.render(), "# B\n\n## X\n- 1\n  - 1a\n\n## Y\n- 3\n");
        assert_eq!((from.current().count(), to.current().count()), (1, 3));
    }
}
