//! How near in meaning the passages of a session are to the question.

use crate::agents::meaning::Similarity;
use crate::search::Keys;
use crate::state::IndexedSession;

// The weights of similarities, on the scale of `rank_talk`.
const BEST_SENTENCE: f32 = 8.0;
const WHOLE: f32 = 3.0;
const TURN_BEFORE: f32 = 2.0;
const BEST_IN_SESSION: f32 = 2.0;
/// An assistant's turn has no embedding, and borrows from the turn that it answers.
const ANSWERED: f32 = 7.0;
/// From this similarity on, a turn is near enough to bring its answer.
const BRINGS_ITS_ANSWER: f32 = 0.3;

#[derive(Clone, Copy)]
pub struct Nearness {
    /// What it adds to the passage's score.
    pub gain: f32,
    /// Its own, or that of a near turn which it answers.
    pub similarity: f32,
}

/// `None` for a passage that meaning cannot judge, because it is not embedded yet or is in another language.
pub fn of_passages(
    session: &IndexedSession,
    compare: impl Fn(&Keys) -> Option<Similarity>,
) -> Vec<Option<Nearness>> {
    let own: Vec<Option<Similarity>> = session.passage_keys().iter().map(compare).collect();
    let shared = BEST_IN_SESSION * own.iter().flatten().map(|own| own.best).fold(0.0, f32::max);
    let mut last_spoken: Option<f32> = None;
    let mut follows_a_person = false;
    let mut all = Vec::new();
    for (passage, own) in session.passages().iter().zip(own) {
        let is_person = passage.role.is_by_people();
        let answered = |similarity: f32| if similarity >= BRINGS_ITS_ANSWER { similarity } else { 0.0 };
        if is_person {
            let before = last_spoken.filter(|_| follows_a_person).unwrap_or_default();
            all.push(own.map(|own| Nearness {
                gain: shared + BEST_SENTENCE * own.best + WHOLE * own.whole + TURN_BEFORE * before,
                similarity: own.best.max(answered(before)),
            }));
            last_spoken = own.map(|own| own.best);
        } else {
            all.push(
                last_spoken
                    .map(|asked| Nearness { gain: shared + ANSWERED * asked, similarity: answered(asked) }),
            );
        }
        follows_a_person = is_person;
    }
    all
}
