//! The API's replies, for a person at a terminal.

use serde_json::Value;

/// Memory holds other people's words, which must not drive the terminal.
pub fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}

pub fn short(commit: &Value) -> &str {
    words(commit).get(..8).unwrap_or_default()
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn lines(list: &Value, line: impl Fn(&Value) -> String) -> String {
    items(list).map(|item| line(item) + "\n").collect()
}

fn or(text: String, otherwise: &str) -> String {
    if text.is_empty() { otherwise.to_owned() } else { text }
}

fn warnings(reply: &Value) -> String {
    lines(&reply["warnings"], |warning| format!("Warning: {}", words(warning)))
}

pub fn recall(reply: &Value) -> String {
    or(words(&reply["text"]).to_owned(), "Nothing was recalled.")
}

pub fn facts(reply: &Value) -> String {
    let (mut text, mut file) = (String::new(), "");
    for fact in items(&reply["facts"]) {
        if std::mem::replace(&mut file, words(&fact["path"])) != file {
            text.push_str(&format!("\n{} ({file})\n", words(&fact["entity"])));
        }
        let notes = ["timestamp", "source", "status"].map(|key| words(&fact[key]));
        let notes: Vec<&str> =
            notes.into_iter().filter(|note| !["", "user", "current"].contains(note)).collect();
        text.push_str(&format!(
            "  {}  {}  [{}]\n",
            words(&fact["id"]),
            words(&fact["content"]),
            notes.join(", ")
        ));
        if let Some(quote) = fact["evidence"]["quote"].as_str() {
            let doubt = if fact["evidence"]["lines"].is_null() { " (unchecked)" } else { "" };
            text.push_str(&format!("{:16}{}: “{quote}”{doubt}\n", "", words(&fact["evidence"]["speaker"])));
        }
    }
    or(text.trim_start().to_owned(), "There are no such facts.")
}

pub fn log(reply: &Value) -> String {
    let listed = lines(&reply["commits"], |commit| {
        let undone = if commit["undone"] == true { " (undone)" } else { "" };
        format!(
            "{}  {}  {}{undone}",
            short(&commit["commit"]),
            words(&commit["date"]),
            words(&commit["message"])
        )
    });
    listed + if reply["next_cursor"].is_string() { "There are more; raise --limit." } else { "" }
}

fn changes(reply: &Value) -> String {
    let signed = |sign: char| {
        move |fact: &Value| format!("{sign} {}: {}", words(&fact["entity"]), words(&fact["content"]))
    };
    let changed = lines(&reply["changed"], |pair| {
        format!("{} → {}", signed('~')(&pair["old"]), words(&pair["new"]["content"]))
    });
    lines(&reply["added"], signed('+')) + &lines(&reply["removed"], signed('-')) + &changed
}

pub fn diff(reply: &Value) -> String {
    format!("{}\n{}", or(changes(reply), "No fact changed.\n"), words(&reply["patch"]))
}

pub fn undo(reply: &Value) -> String {
    if reply["already_undone"] == true {
        return "That was undone already.".to_owned();
    }
    match short(&reply["commit"]) {
        "" => format!("{}Nothing was changed.", changes(reply)),
        commit => format!("{}Undone in {commit}.", changes(reply)),
    }
}

pub fn drift(reply: &Value) -> String {
    let listed = lines(&reply["drifts"], |drift| {
        let entry = if drift["new_entry"].is_null() { &drift["old_entry"] } else { &drift["new_entry"] };
        format!(
            "{:18} {}\n{:18} {}",
            words(&drift["drift_type"]),
            words(&entry["content"]),
            "",
            words(&drift["reason"])
        )
    });
    let [added, removed, changed] = ["added", "removed", "changed"].map(|key| items(&reply[key]).count());
    format!("{listed}{added} added, {removed} removed, {changed} changed.\n{}", warnings(reply))
}

pub fn consolidation(reply: &Value) -> String {
    let report = &reply["consolidate"];
    let tools = report["results"].as_object().into_iter().flatten().map(|(tool, result)| {
        let notes = |key| lines(&result[key], |note| format!("  {key}: {}", words(note)));
        format!("{tool}: {}\n{}{}", words(&result["summary"]), notes("skipped"), notes("errors"))
    });
    let commits: Vec<&str> = items(&report["commits"]).map(short).collect();
    let ending = if commits.is_empty() {
        "Nothing was changed.".to_owned()
    } else {
        format!("Commits: {}", commits.join(" "))
    };
    format!("{}{}{ending}", words(&report["diff"]), tools.collect::<String>())
}

pub fn reflection(reply: &Value) -> String {
    let findings = lines(&reply["findings"], |finding| {
        let [kind, action, reason] = ["drift_type", "action", "reason"].map(|key| words(&finding[key]));
        format!("{action:9} {}\n{:9} {kind}: {reason}", words(&finding["fact"]["content"]), "")
    });
    let ending = match short(&reply["commit"]) {
        "" => "Nothing was changed.".to_owned(),
        commit => format!("Repaired in {commit}."),
    };
    format!("{}{}{ending}", or(findings, "Nothing was found. "), warnings(reply))
}

pub fn checks(reply: &Value) -> String {
    lines(&reply["checks"], |check| {
        format!("{:7} {:7} {}", words(&check["name"]), words(&check["state"]), words(&check["detail"]))
    })
}
