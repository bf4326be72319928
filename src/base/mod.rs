//! What every other layer may use. It knows nothing of memory.

pub mod backoff;
pub mod database;
pub mod dates;
pub mod error;
pub mod hosts;
pub mod ids;
pub mod locks;
pub mod logging;
pub mod masking;
pub mod secret;
pub mod text;
pub mod threads;

pub const USER_AGENT: &str = concat!("diffmem/", env!("CARGO_PKG_VERSION"));
