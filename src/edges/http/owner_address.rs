//! How a second command on a data folder finds the process that owns it: an address and a key, in a private file.

use std::fs;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use super::App;
use crate::base::error::Result;
use crate::config::Config;
use crate::store::OWNER_FILE;

/// A server that did not issue such a key refuses it even if it asks for none, since it has another folder.
pub const KEY_START: &str = "dm_owner_";

#[derive(Clone, Serialize, Deserialize)]
pub struct OwnerAddress {
    pub url: String,
    /// It opens every route, until the owner stops.
    pub key: String,
}

/// Removes the file when it is dropped.
#[derive(Debug)]
pub struct Published(PathBuf);

impl OwnerAddress {
    pub fn new(mut address: SocketAddr) -> Self {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                IpAddr::from(Ipv4Addr::LOCALHOST)
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        Self {
            url: format!("http://{address}"),
            key: format!("{KEY_START}{}", uuid::Uuid::new_v4().simple()),
        }
    }

    pub fn read(config: &Config) -> Option<Self> {
        serde_json::from_slice(&fs::read(config.storage.join(OWNER_FILE)).ok()?).ok()
    }

    pub fn publish(&self, storage: &Path) -> Result<Published> {
        let (path, mut options) = (storage.join(OWNER_FILE), fs::OpenOptions::new());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .write(true)
            .create(true)
            .truncate(true)
            .open(&path)?
            .write_all(serde_json::json!(self).to_string().as_bytes())?;
        Ok(Published(path))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Asks a command that owns the folder to let a server have it. A server does not.
pub async fn hand_over(State(app): State<App>) -> StatusCode {
    app.wanted
        .as_ref()
        .inspect(|wanted| wanted.notify_one())
        .map_or(StatusCode::CONFLICT, |_| StatusCode::ACCEPTED)
}
