//! The real binary, over real HTTP, on real git repositories. Only the model is scripted.

mod access;
mod adoption;
mod agent;
mod azure;
mod backup;
mod bad_input;
mod bearing;
mod bundles;
mod command_line;
mod consolidation;
mod consolidation_properties;
mod contract;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod crashes;
mod dating;
mod durability;
mod edits;
mod embedder;
mod encodings;
mod erasure;
mod erasure_backup;
mod erasure_beside_writes;
mod erasure_reach;
mod erasure_resends;
mod facts;
mod favourites;
mod files;
mod hand_edits;
mod healing;
mod ingest_documents;
mod ingest_exports;
mod jobs;
mod layers;
mod library;
mod limits;
mod looking;
mod mcp;
mod messages;
mod metadata;
mod model_faults;
mod ontologies;
mod operation;
mod prompt_text;
mod providers;
mod proxy;
mod recall;
mod recall_meaning;
mod recall_time;
#[cfg(feature = "test-redis")]
mod redis;
mod redis_search;
mod reflection;
mod reflection_restraint;
mod reflection_review;
mod released_folder;
mod repacking;
mod retired_facts;
mod sandbox;
mod secrets;
mod sessions;
mod settings;
mod shared_memories;
mod single_step;
mod snapshots;
mod support;
mod transcripts;
mod turns;
mod unchanged;
mod undo;
mod undo_properties;
mod unknown_names;
mod vectors;
mod volumes;
mod worktree;
mod writer;

#[test]
fn no_test_file_is_left_out() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        assert!(name == "main" || include_str!("main.rs").contains(&format!("mod {name};")), "{name}");
    }
}
