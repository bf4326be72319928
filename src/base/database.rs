//! The SQLite files that hold what belongs to this server and not to any memory.

use std::path::Path;
use std::sync::Mutex;

use rusqlite::{Connection, ErrorCode};

use crate::base::error::{Error, Result};

const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;";

/// Opens or creates the file, and adds the tables that it lacks.
pub fn open(path: &Path, schema: &str) -> Result<Mutex<Connection>> {
    let open = |mode: &str| {
        let connection = Connection::open(path)?;
        connection
            .execute_batch(&format!("PRAGMA locking_mode = {mode}; {PRAGMAS} {schema}"))
            .map(|()| connection)
    };
    // On a full disk there is no room for the file through which it is shared with other programs.
    let opened = open("NORMAL").or_else(|cause: rusqlite::Error| open("EXCLUSIVE").map_err(|_| cause));
    let connection = opened.map_err(|cause| {
        let text = format!("{}: {cause}", path.display());
        Error::from(cause).reworded(text)
    })?;
    compact(&connection).map(|()| Mutex::new(connection))
}

/// Called in the transaction that erases, so that a crash after it leaves the debt to the next start.
pub fn owe_compaction(transaction: &Connection) -> Result<()> {
    Ok(transaction.pragma_update(None, "user_version", 1)?)
}

/// Deleted rows linger in the log, and in the slack of pages that were split, until the file is written anew.
pub fn compact(connection: &Connection) -> Result<()> {
    if connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        connection.execute_batch("VACUUM")?;
        if connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            return Err(Error::storage(
                "another program is reading a database, so its log cannot be emptied",
            ));
        }
        connection.pragma_update(None, "user_version", 0)?;
    }
    Ok(())
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        match cause.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull(cause.to_string()),
            _ => Self::storage(cause),
        }
    }
}
