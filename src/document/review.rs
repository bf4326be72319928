//! What Reflection does to an entity: marking a fact as doubtful, and retiring it.

use super::body::Kind;
use super::entity::Entity;
use super::ledger::{DOUBTS, EventKind, Fact, Provenance, Reason, Review};
use crate::base::ids::FactId;

impl Entity {
    /// Records the review, or with `None` lifts the last one, and gives the line the mark that follows from it.
    pub fn review(&mut self, id: &FactId, review: Option<Review>, provenance: &Provenance) {
        if self.ledger.get(id).is_some() {
            self.ledger.record(id, EventKind::Review { review }, provenance);
            self.show_doubt(id);
        }
    }

    /// Takes the fact out, for a `successor` in this file if it has one. A duplicate leaves that its evidence.
    pub fn retire(
        &mut self,
        fact: &Fact,
        successor: Option<&Fact>,
        is_duplicate: bool,
        reason: Option<Reason>,
        provenance: &Provenance,
    ) {
        self.take_out(fact);
        let ending = match successor.map(|successor| successor.id.clone()) {
            of if is_duplicate => {
                for (of, said) in of.iter().flat_map(|of| fact.provenances().map(move |said| (of, said))) {
                    self.ledger.record(
                        of,
                        EventKind::Confirm,
                        &Provenance { op: provenance.op.clone(), ..said.clone() },
                    );
                }
                of.inspect(|of| self.show_doubt(of));
                EventKind::Duplicate
            }
            Some(by) => EventKind::Replace { by, reason },
            None => EventKind::Retract { reason },
        };
        self.ledger.record(&fact.id, ending, provenance);
    }

    pub(super) fn show_doubt(&mut self, id: &FactId) {
        let doubt = self.ledger.get(id).and_then(Fact::doubt);
        let Some(block) = self.file.body.blocks.iter_mut().find(|block| block.fact() == Some(id)) else {
            return;
        };
        // A mark would break a code block or a table.
        if block.is_table_row()
            || block.raw.trim_start().starts_with("```")
            || !matches!(block.kind, Kind::Fact { .. })
        {
            return;
        }
        let (line, ending) = block.raw.split_at(block.raw.trim_end().len());
        let line = DOUBTS.iter().find_map(|mark| line.strip_suffix(&format!(" _({mark})_"))).unwrap_or(line);
        block.raw = format!("{line}{}{ending}", doubt.map(|mark| format!(" _({mark})_")).unwrap_or_default());
    }
}
