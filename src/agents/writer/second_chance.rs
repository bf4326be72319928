//! Takes a reply's sound updates, and gives the model one chance to mend the others.

use super::replies::{Update, Updates};
use crate::base::error::Result;
use crate::model::{Metered, Request};

/// What becomes of an update's faults.
#[derive(Clone, Copy, PartialEq)]
pub enum Stance {
    /// The model gave it again.
    Insisted,
    /// The model left it out when asked again. It only goes on record.
    Dropped,
}

pub trait TakesUpdates {
    /// Takes the update if all is well with it, and otherwise says what is wrong.
    fn offer(&mut self, update: &Update) -> Result<(), String>;

    /// Takes the update, faults and all.
    fn force(&mut self, update: &Update, stance: Stance);
}

pub async fn settle(
    model: &Metered,
    taker: &mut impl TakesUpdates,
    updates: &[Update],
    request: &Request,
    reply: &str,
) -> Result<()> {
    let mut faulty = Vec::new();
    let mut faults = String::new();
    for (number, update) in (1..).zip(updates) {
        if let Err(why) = taker.offer(update) {
            faulty.push(update);
            faults.push_str(&format!("- Update {number}: {why}.\n"));
        }
    }
    if faulty.is_empty() {
        return Ok(());
    }
    let correction = format!(
        "These updates could not be applied:\n{faults}The others are done. Answer with the same kind of JSON \
         object, holding only these updates, corrected. Copy quotes exactly from the transcript, make each fact \
         say what its sentence says, and leave out an update that it does not support."
    );
    let mut again = request.corrected(reply, &correction);
    again.bounds =
        vec![("entities_to_create", 0), ("entities_to_update", 0), ("updates", faulty.len()), ("asides", 0)];
    let second = model.ask(&again, Updates::read).await?;
    let is_done = |update: &&Update| updates.contains(update) && !faulty.contains(update);
    let mended: Vec<&Update> = second.updates.iter().filter(|update| !is_done(update)).collect();
    let alike = |a: &Update, b: &Update| {
        a.replacement_text == b.replacement_text || (!a.quotes.is_empty() && a.quotes == b.quotes)
    };
    mended.iter().for_each(|update| taker.force(update, Stance::Insisted));
    let dropped = faulty.iter().filter(|old| !mended.iter().any(|new| alike(old, new)));
    dropped
        .take(faulty.len().saturating_sub(mended.len()))
        .for_each(|update| taker.force(update, Stance::Dropped));
    Ok(())
}
