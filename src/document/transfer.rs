//! Moving lines from one entity to another, byte for byte and with their events.
//!
//! A line means what its headings say, so it only ever lands under the same ones, or under one that names them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::body::{ALWAYS_LOAD, Block, Body, Kind, Place, plain_heading, section_key};
use super::entity::{Entity, is_open_items};
use super::ledger::Source;
use super::tasks::OPEN_ITEMS;
use crate::base::ids::FactId;
use crate::base::text;

/// A heading with all that is under it, subheadings and fences included; or what stands under no heading.
struct Section {
    span: Range<usize>,
    heading: Option<usize>,
}

impl Entity {
    /// Moves these facts, and what is nested under them, to a heading in `to` that says where they stood.
    pub fn move_lines(&mut self, facts: &HashSet<FactId>, to: &mut Self) {
        let (origin, mut moved) = (format!("From {}", self.name()), Vec::new());
        for (context, blocks) in self.file.body.cut(facts) {
            let title = match context.as_slice() {
                [] => origin.clone(),
                [only] if is_open_items(only) => OPEN_ITEMS.to_owned(),
                _ => format!("{origin}: {}", context.join(" / ")),
            };
            moved.extend(blocks.iter().filter_map(Block::fact).cloned());
            to.file.body.graft([Body::parse(&format!("## {title}\n")).blocks, blocks].concat());
        }
        to.ledger.receive(&self.ledger.take(&moved));
        to.exists = true;
    }

    /// Takes in the whole of another file about the same thing. A line that both have is kept once.
    pub fn absorb(&mut self, mut other: Self) {
        let ours: HashMap<_, _> = self.plain_lines().collect();
        let twin = |(likeness, id)| Some((id, ours.get(&likeness)?.clone()));
        let mut twins: HashMap<FactId, FactId> = other.plain_lines().filter_map(twin).collect();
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
        let names: Vec<String> =
            [other.path.stem().to_owned(), other.name()].into_iter().chain(other.aliases()).collect();
        let body = &mut other.file.body;
        // A title that says more than the name stays, as a heading.
        let is_name = |title: &str| {
            names.iter().any(|name| {
                section_key(title.rsplit(": ").next().unwrap_or(title)) == text::fold(name)
                    || section_key(title) == text::fold(name)
            })
        };
        body.blocks
            .retain(|block| !matches!(&block.kind, Kind::Heading { level: 1, title, .. } if is_name(title)));
        for section in body.sections() {
            self.file.body.graft(body.blocks[section.span].to_vec());
        }
        // There is room for one status, and which is true is not ours to say.
        if let Some(fact) = displaced {
            self.file.body.insert(&Place::Section("Also recorded".into()), fact.id, &fact.text, Source::User);
        }
        self.ledger.receive(&other.ledger.confirming(&twins));
        self.file.unite(&other.file, names);
    }

    /// The lines that are neither nested nor lead to others, each with all that makes two such lines the same.
    fn plain_lines(&self) -> impl Iterator<Item = (String, FactId)> {
        let body = &self.file.body;
        body.blocks.iter().zip(body.contexts()).enumerate().filter_map(move |(at, (block, context))| {
            let is_plain = !block.is_nested()
                && !block.is_lead_in()
                && !block.is_table_row()
                && body.after_children(at) == at + 1;
            let fact = self.ledger.get(block.fact()?).filter(|_| is_plain)?;
            let (context, mark) = (text::fold(&context.join(" ")), fact.provenance(None).source.mark());
            Some((format!("{}\n{context}\n{mark:?} {}", fact.key, fact.is_always_loaded()), fact.id.clone()))
        })
    }
}

impl Block {
    /// A paragraph such as `Things she loves:`, which gives its meaning to the list below it.
    pub fn is_lead_in(&self) -> bool {
        matches!(&self.kind, Kind::Fact { text, .. } if text.trim_end_matches('*').ends_with([':', '：']))
            && !self.is_bullet()
    }

    pub fn is_table_row(&self) -> bool {
        text::unlink(&self.raw).contains('|') && !self.is_bullet()
    }

    fn level(&self) -> Option<usize> {
        match self.kind {
            Kind::Heading { level, .. } => Some(level),
            _ => None,
        }
    }
}

impl Body {
    /// For each block, the headings that it stands under, outermost first, and then any lead-in.
    pub fn contexts(&self) -> Vec<Vec<String>> {
        const LEAD_IN: usize = 7;
        let mut open: Vec<(usize, String)> = Vec::new();
        let contexts = self.blocks.iter().map(|block| {
            let (level, title) = match &block.kind {
                Kind::Heading { level: 1, .. } | Kind::Start | Kind::End => (0, None),
                Kind::Heading { level, title, .. } => (*level, Some(plain_heading(title))),
                Kind::Fact { text, .. } if block.is_lead_in() => {
                    (LEAD_IN, Some(plain_heading(text).trim_end_matches(':').to_owned()))
                }
                _ => (usize::MAX, None),
            };
            open.retain(|(outer, _)| *outer < level);
            let context = open.iter().map(|(_, title)| title.clone()).collect();
            open.extend(title.map(|title| (level, title)));
            context
        });
        contexts.collect()
    }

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
                if let (Some(new @ 2..), None) = (block.level(), level) {
                    (level, section.heading) = (Some(new), Some(at));
                }
            }
        }
        sections
    }

    /// Takes out these lines, grouped by their context, and the headings that they leave empty.
    fn cut(&mut self, facts: &HashSet<FactId>) -> Vec<(Vec<String>, Vec<Block>)> {
        let mut goes = vec![false; self.blocks.len()];
        let mut pieces: Vec<(Vec<String>, Vec<Block>)> = Vec::new();
        for (at, context) in self.contexts().into_iter().enumerate() {
            if !goes[at] && self.blocks[at].fact().is_some_and(|fact| facts.contains(fact)) {
                let span = at..self.after_children(at);
                goes[span.clone()].fill(true);
                pieces.push((context, self.blocks[span].to_vec()));
            }
        }
        for (at, level) in self
            .blocks
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(at, block)| Some((at, block.level().filter(|level| *level > 1)?)))
        {
            let ends = |block: &Block| {
                matches!(block.kind, Kind::Start | Kind::End)
                    || block.level().is_some_and(|next| next <= level)
            };
            let end = (at + 1..self.blocks.len())
                .find(|next| ends(&self.blocks[*next]))
                .unwrap_or(self.blocks.len());
            if goes[at..end].contains(&true)
                && (at + 1..end).all(|inner| goes[inner] || self.blocks[inner].kind == Kind::Blank)
            {
                let is_fenced = at > 0
                    && self.blocks[at - 1].kind == Kind::Start
                    && self.blocks.get(end).is_some_and(|block| block.kind == Kind::End);
                goes[at - usize::from(is_fenced)..end + usize::from(is_fenced)].fill(true);
            }
        }
        let mut goes = goes.into_iter();
        self.blocks.retain(|_| goes.next() != Some(true));
        pieces
    }

    /// Adds one section: to the outermost one with the same heading and tag if there is one, and otherwise as it is.
    fn graft(&mut self, mut blocks: Vec<Block>) {
        let Some(own) = blocks.iter().position(|block| block.level().is_some()) else {
            let first =
                self.blocks.iter().position(|block| block.kind == Kind::Start || block.level() > Some(1));
            return self.add_lines(0..first.unwrap_or(self.blocks.len()), blocks);
        };
        let likeness = |block: &Block| (section_key(&block.raw), block.raw.contains(ALWAYS_LOAD));
        let mut headings = self.sections().into_iter().filter_map(|section| section.heading);
        let ours = headings.find(|at| likeness(&self.blocks[*at]) == likeness(&blocks[own]));
        // A new section must not fall under the one before it, nor subsections out of the one that they join.
        let is_fenced = blocks[0].kind == Kind::Start;
        let level = ours.and_then(|at| self.blocks[at].level()).or(blocks[own].level().filter(|_| is_fenced));
        set_level(&mut blocks, level.unwrap_or(2));
        let Some(ours) = ours else { return self.join(self.end(), blocks) };
        blocks.remove(own);
        blocks.retain(|block| !matches!(block.kind, Kind::Start | Kind::End));
        let subsections =
            blocks.split_off(blocks.iter().position(|block| block.level().is_some()).unwrap_or(blocks.len()));
        let lines_end = self.next_section(ours);
        self.join(self.before_blanks(lines_end), subsections);
        self.add_lines(ours + 1..self.next_section(ours), blocks);
    }

    /// Adds lines to a stretch with no subheading, where no line of ours becomes their parent or their lead-in.
    fn add_lines(&mut self, stretch: Range<usize>, mut blocks: Vec<Block>) {
        blocks.retain(|block| !matches!(block.kind, Kind::Start | Kind::End));
        let first = blocks.iter().find(|block| block.kind != Kind::Blank).map_or("", |block| &block.raw);
        let indent = first[..first.len() - first.trim_start().len()].to_owned();
        for block in &mut blocks {
            block.raw = block
                .raw
                .split_inclusive('\n')
                .map(|line| line.strip_prefix(&indent).unwrap_or(line))
                .collect();
        }
        let led = blocks.split_off(blocks.iter().position(Block::is_lead_in).unwrap_or(blocks.len()));
        let end = self.before_blanks(stretch.end).max(stretch.start);
        let before_lead_in = stretch.into_iter().find(|at| self.blocks[*at].is_lead_in());
        self.join(end, led);
        self.join(before_lead_in.unwrap_or(end), blocks);
    }

    /// Inserts blocks, with a blank line wherever two texts would otherwise run into one fact.
    fn join(&mut self, at: usize, mut blocks: Vec<Block>) {
        let is_text = |block: &Block| block.kind != Kind::Blank;
        blocks.truncate(blocks.iter().rposition(is_text).map_or(0, |last| last + 1));
        blocks.drain(..blocks.iter().position(is_text).unwrap_or_default());
        for block in &mut blocks {
            block.raw = block.raw.lines().flat_map(|line| [line, self.newline]).collect();
        }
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

    /// Puts Markdown first under a heading, which is added if need be.
    pub fn put_first(&mut self, title: &str, markdown: &str) {
        let end = self.section_end(title);
        let start = self.heading(title).map_or(end, |heading| heading + 1);
        let at = (start..end).find(|at| self.blocks[*at].kind != Kind::Blank).unwrap_or(end);
        self.join(at, Self::parse(markdown).blocks);
    }
}

/// Gives the first heading this level, and shifts the others with it.
fn set_level(blocks: &mut [Block], wanted: usize) {
    let first = blocks.iter().find_map(Block::level).unwrap_or(wanted);
    for block in blocks.iter_mut().filter(|_| first != wanted) {
        if let Kind::Heading { level, title, .. } = &mut block.kind {
            *level = (*level + wanted).saturating_sub(first).clamp(2, 6);
            block.raw = format!("{} {title}\n", "#".repeat(*level));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::MemoryPath;

    fn entity(name: &str, text: &str) -> Entity {
        Entity::open(MemoryPath::known(format!("{name}.md")), Some(text), "")
    }

    fn merged(ours: &str, theirs: &str) -> String {
        let mut ours = entity("a", ours);
        ours.absorb(entity("b", &format!("---\ntitle: B\n---\n{theirs}")));
        ours.file.body.render()
    }

    #[test]
    fn sections_join_their_namesakes_and_a_shared_line_is_kept_once() {
        let ours = "# A\nIntro\n\n## Notes\n- Rows\n\n## Open Items\n- Call".replace('\n', "\r\n");
        let theirs = "# Person: B\nAlso\n/START\n### 🌱 notes\n* rows.\n* Sings\n  * alto\n/END notes\n## Work\n### Acme\n- Clerk\n";
        let expected = "# A\nIntro\n\nAlso\n\n## Notes\n- Rows\n* Sings\n  * alto\n\n## Work\n### Acme\n- Clerk\n\n## Open Items\n- Call";
        assert_eq!(merged(&ours, theirs), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn no_line_takes_on_another_meaning() {
        for (ours, theirs, expected) in [
            (
                "## Likes\n### Food\n- Figs\n",
                "### Food\n- No nuts\n",
                "## Likes\n### Food\n- Figs\n\n## Food\n- No nuts\n",
            ),
            (
                "## N\n- Tall\n\nLoves:\n- Cats\n",
                "## N\n- Dogs\n- Cats\n",
                "## N\n- Tall\n\n- Dogs\n- Cats\n\nLoves:\n- Cats\n",
            ),
            ("## N\n- Nurse\n", "## N\n  - Rows\n", "## N\n- Nurse\n- Rows\n"),
            ("## N\n- a\n", "## N [ALWAYS_LOAD]\n- a\n", "## N\n- a\n\n## N [ALWAYS_LOAD]\n- a\n"),
            ("# A\n- a\n", "# B (died 2020)\n- b\n", "# A\n- a\n\n## B (died 2020)\n- b\n"),
        ] {
            assert_eq!(merged(ours, theirs), expected);
        }
    }

    #[test]
    fn moved_lines_say_where_they_stood_and_leave_no_empty_heading() {
        let mut from = entity("a", "# A\n\n## X\n- 1\n  - 1a\n- 2\n\n## Y\n### Z\n- 3\n");
        let mut to = entity("b", "# B\n\n## X\n- 4\n");
        let chosen = from
            .current()
            .filter(|fact| ["1", "3"].contains(&fact.text.as_str()))
            .map(|fact| fact.id.clone())
            .collect();
        from.move_lines(&chosen, &mut to);
        assert_eq!(from.file.render(), "# A\n\n## X\n- 2\n\n");
        assert_eq!(
            to.file.render(),
            "# B\n\n## X\n- 4\n\n## From A: X\n- 1\n  - 1a\n\n## From A: Y / Z\n- 3\n"
        );
        assert_eq!((from.current().count(), to.current().count()), (1, 4));
    }
}
