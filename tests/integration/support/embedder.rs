//! The real embedding model, which is downloaded once into `target`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");

/// For a server that has the model on disk.
pub fn settings() -> [(&'static str, &'static str); 3] {
    static DOWNLOAD: Once = Once::new();
    DOWNLOAD.call_once(|| {
        // The caller's environment stays, for its proxy and its certificates.
        let mut command = Command::new(env!("CARGO_BIN_EXE_diffmem"));
        command.arg("download-model").env("HOME", CACHE).env("HF_HUB_CACHE", CACHE);
        let output =
            command.env_remove("RECALL_EMBEDDER").env_remove("RECALL_EMBEDDER_MODEL").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    });
    [("RECALL_EMBEDDER", "local"), ("HF_HUB_CACHE", CACHE), ("HF_HUB_OFFLINE", "true")]
}

/// The folder with the model's files.
pub fn folder() -> PathBuf {
    let revisions = PathBuf::from(settings()[1].1).join("models--Xenova--all-MiniLM-L6-v2/snapshots");
    revisions.read_dir().unwrap().next().unwrap().unwrap().path()
}
