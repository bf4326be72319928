//! What a commit does. Its `Operation` trailer stores the name, so no name may change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    /// Creates the profile.
    Onboard,
    /// Archives what was said.
    Transcript,
    /// Stores what was learned from a session.
    Session,
    /// Notes that a session could not be distilled.
    Failure,
    /// Keeps a session's edits apart, until they are committed or discarded.
    Stage,
    Discard,
    /// Stores facts that the caller stated.
    Facts,
    Retract,
    Task,
    /// Takes in a file that a person changed.
    Edit,
    Consolidate,
    Reflect,
    Snapshot,
    /// Changes the user's time zone or language.
    Settings,
    Undo,
    /// Ends a history that an erasure has rewritten.
    Forget,
    /// Joins two histories of one user.
    Merge,
    Import,
    /// Gives ledgers to a memory that DiffMem wrote.
    Adopt,
    Migrate,
}
