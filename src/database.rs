//! The SQLite files that hold what belongs to this server and not to any memory.

use std::path::Path;
use std::sync::Mutex;

use rusqlite::Connection;

use crate::error::{Error, Result};

const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;";

/// Opens or creates the file, and adds the tables that it lacks.
pub fn open(path: &Path, schema: &str) -> Result<Mutex<Connection>> {
    let opened = Connection::open(path).and_then(|connection| {
        connection.execute_batch(PRAGMAS)?;
        connection.execute_batch(schema)?;
        Ok(Mutex::new(connection))
    });
    opened.map_err(|cause| Error::storage(format!("{}: {cause}", path.display())))
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::storage(cause)
    }
}
