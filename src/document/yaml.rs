//! YAML within limits. The parser's own let aliases fill the memory, and deep brackets take quadratic time.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use crate::base::text;

/// How many times its length aliases may make a text.
pub const MAX_GROWTH: usize = 256;
const MAX_GROWN_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 128;

static ANCHOR_OR_ALIAS: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"([&*])([0-9A-Za-z_-]+)"));

/// `None` if it is not YAML, or is past a limit.
pub fn read(yaml: &str, max_growth: usize) -> Option<Value> {
    let growth = growth(yaml);
    let is_small = growth == 1 || (growth <= max_growth && growth * yaml.len() <= MAX_GROWN_BYTES);
    (is_small && depth(yaml) <= MAX_DEPTH).then(|| serde_yaml::from_str(yaml).ok())?
}

pub fn write(key: &str, value: &Value) -> String {
    let pair = Map::from_iter([(key.to_owned(), value.clone())]);
    serde_yaml::to_string(&pair).unwrap_or_else(|_| format!("{key}: {value}\n"))
}

/// An upper bound: at worst, each use of an anchor copies all that stands before it.
fn growth(yaml: &str) -> usize {
    let (mut copies, mut growth) = (HashMap::new(), 1_usize);
    for (_, [sign, name]) in ANCHOR_OR_ALIAS.captures_iter(yaml).map(|found| found.extract()) {
        if sign == "&" {
            growth = growth.saturating_mul(copies.insert(name, 1_usize).unwrap_or(1));
        } else if let Some(copies) = copies.get_mut(name) {
            *copies += 1;
        }
    }
    copies.into_values().fold(growth, usize::saturating_mul)
}

fn depth(yaml: &str) -> usize {
    let depths = yaml.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}
