//! What the server knows about its callers: their tokens, and what they have spent on the model.
//!
//! Both are kept in memory as well, so that no check waits for the disk.

mod spending;
mod tokens;

use std::path::Path;
use std::sync::Arc;

pub use self::spending::{Limits, Spending, UsageFilter, UsageRecord};
pub use self::tokens::{Grant, Tokens};
use crate::database;
use crate::dates::Clock;
use crate::error::Result;

pub fn open(path: &Path, limits: Limits, clock: &Clock) -> Result<(Arc<Tokens>, Arc<Spending>)> {
    let database = Arc::new(database::open(path, &[tokens::SCHEMA, spending::SCHEMA].concat())?);
    Ok((
        Arc::new(Tokens::load(database.clone())?),
        Arc::new(Spending::load(database, limits, clock.clone())?),
    ))
}
