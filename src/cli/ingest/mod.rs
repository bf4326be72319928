//! `diffmem ingest`. Every file is read before anything is stored, and ids come from the files, so a second run adds
//! only what is new.

mod formats;

use std::path::{Path, PathBuf};

use axum::http::Method;
use chrono::{DateTime, Local, NaiveDate};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use self::formats::{Content, Talk};
use super::arguments::Ingest;
use super::{Output, Result, about, is_standard_stream, read};
use crate::client::{Api, Call, Client, Failure, encoded};
use crate::ids::digest;
use crate::{Error, SessionId, UserId, dates, text};

const ENDINGS: [&str; 8] = ["txt", "md", "vtt", "srt", "eml", "json", "jsonl", "ndjson"];
const FACTS_AT_ONCE: usize = 500;
/// The model is then probably down. Sessions that failed are archived, and a second run distils them.
const FAILURES_IN_A_ROW: usize = 3;

#[derive(Default, Serialize)]
struct Tally {
    sessions: Vec<Value>,
    facts_read: usize,
    facts_added: u64,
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
    for path in files(&asked.files)? {
        let whose = formats::Whose {
            id: asked.mem0_user.as_deref().unwrap_or(user.as_str()),
            is_named: asked.mem0_user.is_some(),
        };
        let Content { talks: told, facts: listed, warnings } =
            formats::read(&path, &read(&path)?, whose).map_err(|why| about(&path, why))?;
        talks.extend(
            told.into_iter().map(|talk| Talk { date: date.or(talk.date).or_else(|| date_of(&path)), ..talk }),
        );
        facts.extend(listed);
        tally.warnings.extend(warnings.into_iter().map(|warning| about(&path, warning).detail));
    }
    match (talks.as_mut_slice(), asked.session) {
        ([], _) if facts.is_empty() => {
            return Err(Failure::new(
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
    let progress = ProgressBar::new((talks.len() + facts.len()) as u64).with_style(style);
    progress.tick();
    for batch in facts.chunks(FACTS_AT_ONCE) {
        let reply = client.ask(Call::to(user, Method::POST, "facts").json(&json!({"facts": batch}))).await?;
        tally.facts_read += batch.len();
        tally.facts_added += reply["changes"]["added"].as_u64().unwrap_or_default();
        progress.inc(batch.len() as u64);
    }
    let mut in_a_row = 0;
    for (at, talk) in talks.iter().enumerate() {
        match store(client, user, talk).await {
            Ok(session) => {
                in_a_row = 0;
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

async fn store(client: &Client, user: &UserId, talk: &Talk) -> Result<Value> {
    let transcript = async |id: &str| match client
        .ask(Call::to(user, Method::GET, &format!("sessions/{}", encoded(id))))
        .await
    {
        Err(failure) if failure.is_unknown_user() || failure.code == "not_found" => Ok(None),
        reply => Ok::<_, Failure>(reply?["session"]["transcript"].as_str().map(str::to_owned)),
    };
    let (mut id, opening) = (talk.id.clone(), talk.opening());
    let mut before = transcript(&id).await?;
    // Another folder may have had a file of the same name.
    let is_another =
        |stored: &String| !text::fold(stored).contains(&opening) && !stored.contains(text::BLANK);
    if !talk.has_own_id && before.as_ref().is_some_and(is_another) {
        id = format!("{id}-{}", &digest(&opening)[..8]);
        before = transcript(&id).await?;
    }
    let field = if talk.words.is_string() { "memory_input" } else { "messages" };
    let reply =
        client.record(user, &json!({"session_id": id, "session_date": talk.date, field: talk.words})).await?;
    let is_new = transcript(&id).await? != before;
    Ok(
        json!({"session_id": id, "date": talk.date, "state": reply["state"], "is_new": is_new, "changes": reply["changes"]}),
    )
}

/// A folder gives the files in and below it that have a known ending.
fn files(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = given.iter().filter(|path| !path.is_dir()).cloned().collect();
    for folder in given.iter().filter(|path| path.is_dir()) {
        let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in entries
            .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
        {
            let path = entry.map_err(|cause| about(folder, cause))?.into_path();
            files.extend(
                (path.is_file() && ENDINGS.contains(&formats::ending(&path).as_str())).then_some(path),
            );
        }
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
