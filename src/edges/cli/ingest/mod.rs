//! `diffmem ingest`. Every file is read before anything is stored, and ids come from the files, so a second run adds
//! only what is new.

mod formats;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use axum::http::Method;
use chrono::{DateTime, Local, NaiveDate};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use self::formats::{Content, Talk};
use super::arguments::Ingest;
use super::{Output, Result, about, is_standard_stream, read};
use crate::base::ids::digest;
use crate::base::masking::Masker;
use crate::base::{dates, text};
use crate::document::ledger::fact_key;
use crate::edges::client::{Api, Call, CallError, Client, encoded};
use crate::{Error, SessionId, UserId};

const ENDINGS: [&str; 9] = ["txt", "md", "markdown", "vtt", "srt", "eml", "json", "jsonl", "ndjson"];
/// Many conversations begin with the same greeting, and few go on alike for so many lines.
const OPENING_LINES: usize = 4;
const FACTS_AT_ONCE: usize = 500;
/// The model is then probably down. Sessions that failed are archived, and a second run distils them.
const FAILURES_IN_A_ROW: usize = 3;

#[derive(Default, Serialize)]
struct Tally {
    sessions: Vec<Value>,
    facts_read: usize,
    facts_added: u64,
    secrets_masked: u64,
    warnings: Vec<String>,
    errors: Vec<String>,
}

pub async fn run(asked: Ingest, client: &Client, user: &UserId) -> Result<Output> {
    let (mut tally, mut talks, mut facts) = (Tally::default(), Vec::new(), Vec::new());
    let date = asked
        .date
        .as_deref()
        .map(dates::parse_date)
        .transpose()
        .map_err(|why| Error::invalid("--date", why))?;
    let mut mem0_users = BTreeSet::new();
    for path in files(&asked.files, &mut tally.warnings)? {
        let whose = formats::Whose {
            id: asked.mem0_user.as_deref().unwrap_or(user.as_str()),
            is_named: asked.mem0_user.is_some(),
        };
        let Content { talks: told, facts: listed, mem0_user, warnings } =
            match formats::read(&path, &read(&path)?, asked.encoding, whose) {
                // An export's folder has other JSON files too.
                Err(why) if why == formats::UNKNOWN && !asked.files.contains(&path) => {
                    Content { warnings: vec![format!("{why}, and was left out")], ..Content::default() }
                }
                content => content.map_err(|why| about(&path, why))?,
            };
        mem0_users.extend(mem0_user);
        if mem0_users.len() > 1 {
            return Err(about(&path, "is of another mem0 user than an earlier file; ingest each by itself"));
        }
        talks.extend(told.into_iter().map(|talk| Talk {
            date: date.or(talk.date).or_else(|| date_of(&path)),
            is_dated_by_messages: talk.is_dated_by_messages && date.is_none(),
            ..talk
        }));
        facts.extend(listed);
        tally.warnings.extend(warnings.into_iter().map(|warning| about(&path, warning).detail));
    }
    match (talks.as_mut_slice(), asked.session) {
        ([], _) if facts.is_empty() => {
            return Err(CallError::new(
                "invalid_file",
                format!("there is nothing to store. {}", tally.warnings.join("; ")),
            ));
        }
        ([only], Some(id)) => (only.id, only.has_own_id) = (SessionId::new(id)?.to_string(), true),
        (_, Some(_)) => {
            return Err(Error::invalid(
                "--session",
                format!("is for one conversation, and there are {}", talks.len()),
            )
            .into());
        }
        (_, None) => {}
    }
    talks.sort_by_key(|talk| talk.date);
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    tally.facts_read = facts.len();
    let facts = unknown(client, user, facts).await?;
    let progress = ProgressBar::new((talks.len() + facts.len()) as u64).with_style(style);
    progress.tick();
    for batch in facts.chunks(FACTS_AT_ONCE) {
        let reply = client.ask(Call::to(user, Method::POST, "facts").json(&json!({"facts": batch}))).await?;
        tally.facts_added += reply["changes"]["added"].as_u64().unwrap_or_default();
        tally.secrets_masked += reply["secrets_masked"].as_u64().unwrap_or_default();
        progress.inc(batch.len() as u64);
    }
    let mut in_a_row = 0;
    for (at, talk) in talks.iter().enumerate() {
        match store(client, user, talk).await {
            Ok(session) => {
                in_a_row = 0;
                tally.secrets_masked += session["secrets_masked"].as_u64().unwrap_or_default();
                tally.sessions.push(session);
            }
            Err(failure) => {
                in_a_row +=
                    usize::from(!["invalid_request", "body_too_large"].contains(&failure.code.as_str()));
                tally.errors.push(format!("{}: {failure}", talk.id));
            }
        }
        progress.inc(1);
        if in_a_row == FAILURES_IN_A_ROW && at + 1 < talks.len() {
            tally.errors.push(format!(
                "{} more were not tried; run it again once that is mended",
                talks.len() - at - 1
            ));
            break;
        }
    }
    progress.finish_and_clear();
    Ok(Output { json: json!(tally), text: tally.describe(user), has_failed: !tally.errors.is_empty() })
}

/// Without those that the memory has or had, so that a second run brings back none that was replaced or retracted.
async fn unknown(client: &Client, user: &UserId, mut facts: Vec<Value>) -> Result<Vec<Value>> {
    if !facts.is_empty() {
        let all = Call::to(user, Method::GET, &format!("facts?status=all&limit={}", u32::MAX));
        let reply = match client.ask(all).await {
            Err(failure) if failure.is_unknown_user() => Value::Null,
            reply => reply?,
        };
        let key = |fact: &Value| fact_key(&comparable(fact["content"].as_str().unwrap_or_default()));
        let known = BTreeSet::from_iter(reply["facts"].as_array().into_iter().flatten().map(key));
        facts.retain(|fact| !known.contains(&key(fact)));
    }
    Ok(facts)
}

/// The server may have masked what it stored, so texts are compared with their credentials masked.
fn comparable(text: &str) -> String {
    Masker::new(true).masked(text)
}

/// Whether the stored transcript is of a conversation with these lines, though one of them may have grown or changed.
fn is_same(stored: &str, lines: &[String]) -> bool {
    let folded = text::fold(&comparable(stored));
    let opening = &lines[..lines.len().min(OPENING_LINES)];
    let shared = &opening[..opening.iter().take_while(|line| folded.contains(*line)).count()];
    let has_grown = shared.last().is_some_and(|line| folded.ends_with(line));
    shared.len() == opening.len() || has_grown || stored.contains(text::BLANK)
}

async fn store(client: &Client, user: &UserId, talk: &Talk) -> Result<Value> {
    let transcript = async |id: &str| match client
        .ask(Call::to(user, Method::GET, &format!("sessions/{}", encoded(id))))
        .await
    {
        Err(failure) if failure.is_unknown_user() || failure.code == "not_found" => Ok(None),
        reply => Ok::<_, CallError>(reply?["session"]["transcript"].as_str().map(str::to_owned)),
    };
    let (mut id, lines, mut tries) = (talk.id.clone(), talk.lines(), 0);
    let mut before = transcript(&id).await?;
    while !talk.has_own_id && before.as_ref().is_some_and(|stored| !is_same(stored, &lines)) {
        tries += 1;
        let opening = format!("{}{tries}", lines.first().map_or("", String::as_str));
        id = format!("{}-{}", talk.id, &digest(&opening)[..8]);
        before = transcript(&id).await?;
    }
    let field = if talk.words.is_string() { "memory_input" } else { "messages" };
    let date = talk.date.filter(|_| !talk.is_dated_by_messages);
    let reply = client
        .record(user, &json!({"session_id": id, "session_date": date, field: talk.words}), true)
        .await?;
    let is_new = transcript(&id).await? != before;
    Ok(
        json!({"session_id": id, "date": talk.date, "state": reply["state"], "is_new": is_new, "changes": reply["changes"], "secrets_masked": reply["secrets_masked"]}),
    )
}

/// A folder gives the files in and below it that have a known ending.
fn files(given: &[PathBuf], warnings: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = given.iter().filter(|path| !path.is_dir()).cloned().collect();
    for folder in given.iter().filter(|path| path.is_dir()) {
        let (entries, mut others) = (walkdir::WalkDir::new(folder).sort_by_file_name().into_iter(), 0);
        for entry in entries
            .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
        {
            match entry.map_err(|cause| about(folder, cause))?.into_path() {
                path if !path.is_file() => {}
                path if ENDINGS.contains(&formats::ending(&path).as_str()) => files.push(path),
                _ => others += 1,
            }
        }
        let left = format!("{others} file(s) with an unknown ending were left out; name one to store it");
        warnings.extend((others > 0).then(|| about(folder, left).detail));
    }
    Ok(files)
}

fn date_of(path: &Path) -> Option<NaiveDate> {
    let name = path.file_name().filter(|_| !is_standard_stream(path))?.to_string_lossy();
    let named = text::pattern(r"\d{4}-\d\d-\d\d").find_iter(&name).find_map(|day| day.as_str().parse().ok());
    named.or_else(|| Some(DateTime::<Local>::from(path.metadata().ok()?.modified().ok()?).date_naive()))
}

impl Tally {
    fn describe(&self, user: &UserId) -> String {
        let count =
            |key: &str, value: Value| self.sessions.iter().filter(|session| session[key] == value).count();
        let mut lines = Vec::new();
        if !self.sessions.is_empty() {
            let (new, known) = (count("is_new", true.into()), count("is_new", false.into()));
            lines.push(format!("Conversations for {user}: {new} stored, {known} there already."));
        }
        if self.facts_read > 0 {
            lines
                .push(format!("Facts for {user}: {} stored, of {} read.", self.facts_added, self.facts_read));
        }
        if self.secrets_masked > 0 {
            lines.push(format!("Credentials masked: {}.", self.secrets_masked));
        }
        for (state, meaning) in [
            ("pending", "can be recalled, and wait for a model to distil them"),
            ("undone", "were undone, and stay so"),
            ("forgotten", "were forgotten, and stay so"),
        ] {
            lines.extend(
                Some(count("state", state.into()))
                    .filter(|count| *count > 0)
                    .map(|count| format!("{count} {meaning}.")),
            );
        }
        let notes = self
            .warnings
            .iter()
            .map(|it| format!("Warning: {it}"))
            .chain(self.errors.iter().map(|it| format!("Error: {it}")));
        lines.into_iter().chain(notes).collect::<Vec<_>>().join("\n")
    }
}
