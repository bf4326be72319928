//! `--dry-run`: what the files hold. The memory is not opened.

use serde_json::json;

use super::reading::Found;
use super::spool::Spooled;
use crate::edges::cli::Output;

pub fn of(found: Found) -> Output {
    let Found { spool, facts, remarks } = found;
    let calls: usize = spool.talks.iter().map(|talk| talk.calls).sum();
    let tokens: usize = spool.talks.iter().map(|talk| talk.prompt_tokens).sum();
    let mut lines: Vec<String> = spool.talks.iter().map(line).collect();
    lines.push(format!("{} session(s) and {} fact(s). Nothing was stored.", spool.talks.len(), facts.len()));
    if calls > 0 {
        lines.push(format!(
            "A model would need about {calls} call(s) and {tokens} prompt tokens, if all are new."
        ));
    }
    let json = json!({
        "dry_run": true, "sessions": spool.talks, "facts_read": facts.len(), "calls": calls, "prompt_tokens": tokens,
        "warnings": remarks.warnings, "errors": remarks.errors,
    });
    remarks.under(lines, json)
}

fn line(talk: &Spooled) -> String {
    let shown = |name: &String| {
        if Some(name) == talk.user_name.as_ref() { format!("{name} (the user)") } else { name.clone() }
    };
    let speakers = Vec::from_iter(talk.speakers.iter().map(shown)).join(", ");
    let date = talk.date.map_or("today     ".to_owned(), |date| date.to_string());
    format!("{date}  {}  {} turn(s): {speakers}", talk.session_id, talk.turns)
}
