//! What the server knows about its callers: their tokens, and what they have spent on the model.
//!
//! On a single node both are kept in memory as well, so that no check waits for the disk.

mod tokens;

use std::sync::Arc;

pub use self::tokens::{Grant, Tokens};
use crate::base::database;
use crate::base::error::Result;
use crate::model::{Limits, Spending};
use crate::state::Catalog;

const FILE: &str = "diffmem-accounts.sqlite";

pub fn open(catalog: &Arc<Catalog>, limits: Limits) -> Result<(Arc<Tokens>, Arc<Spending>)> {
    let path = catalog.store.folder().join(FILE);
    let database = Arc::new(database::open(&path, &[tokens::SCHEMA, Spending::SCHEMA].concat())?);
    let tokens = match catalog.store.cluster_id() {
        #[cfg(feature = "cluster")]
        Some(_) => Tokens::Shared(catalog.clone()),
        _ => Tokens::load(database.clone())?,
    };
    Ok((Arc::new(tokens), Arc::new(Spending::load(database, limits, catalog.clock.clone())?)))
}
