//! Imports point down, as `docs/architecture.md` draws them.

use std::path::Path;

use regex::Regex;

/// From the bottom up.
const LAYERS: [&[&str]; 8] = [
    &["base"],
    &["document", "search"],
    &["store", "model"],
    &["state", "sandbox"],
    &["agents", "services"],
    &["config"],
    &["memory"],
    &["edges"],
];

fn layer(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|folders| folders.contains(&folder))
}

/// The names after `crate::` that the file may not use. `depth` is how many `super::` lead from it to the crate.
fn upward(folder: &str, depth: usize, source: &str) -> Vec<String> {
    let own = layer(folder).unwrap_or_else(|| panic!("{folder} is in no layer"));
    let path = Regex::new(&format!(r"(?:\bcrate::|(?:super::){{{depth}}})(\w+|\{{)")).unwrap();
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let names = code.flat_map(|line| path.captures_iter(line)).map(|found| found[1].to_owned());
    // What is no folder is one of the library's public names, which may come from any layer.
    names
        .filter(|name| name != folder && layer(name).map_or(folder != "edges", |other| other >= own))
        .collect()
}

#[test]
fn a_folder_imports_only_from_the_layers_below_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for entry in walkdir::WalkDir::new(&source).min_depth(2).into_iter().map(Result::unwrap) {
        if entry.path().extension().is_some_and(|extension| extension == "rs") {
            let folder = entry.path().strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
            let depth = entry.depth() - usize::from(entry.file_name() == "mod.rs");
            let code = std::fs::read_to_string(entry.path()).unwrap();
            let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
            assert_eq!(upward(folder, depth, code), [""; 0], "{}", entry.path().display());
        }
    }
}

#[test]
fn every_way_up_or_across_is_noticed() {
    let source =
        "use crate::base::ids;\nuse crate::model::Usage;\nuse crate::{Memory};\nsuper::super::state::View";
    assert_eq!(upward("store", 2, source), ["model", "{", "state"]);
}
