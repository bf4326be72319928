//! The formats of a user's files: parsing, editing and rendering, with no I/O.
//!
//! Parsers accept whatever a person or a model wrote, and text that an edit does not touch stays byte for byte.

pub mod body;
pub mod conversation;
pub mod descriptor;
pub mod edit;
pub mod entity;
mod events;
pub mod file;
pub mod frontmatter;
pub mod index;
pub mod inert;
pub mod layout;
pub mod ledger;
pub mod links;
mod lookup;
pub mod messages;
pub mod metadata;
pub mod names;
pub mod ontology;
mod overlap;
pub mod plain_text;
pub mod revert;
mod review;
pub mod revision;
pub mod session;
pub mod snapshot;
pub mod tasks;
pub mod time_of_day;
pub mod timeline;
pub mod traces;
mod transfer;
pub mod turn;
pub mod user_settings;
pub mod voices;
mod yaml;
