//! Which stored session a conversation is, where names do not settle it: two may share one, and one may change.

use std::collections::{HashMap, HashSet};

use axum::http::Method;

use super::spool::Spooled;
use super::talk::{Naming, comparable};
use crate::UserId;
use crate::base::text;
use crate::edges::cli::Result;
use crate::edges::client::{Api, Call, Client, encoded};

/// So many of a chat's days are compared with other chats'.
const DAYS_COMPARED: usize = 8;
/// Fewer words than this, such as a greeting, may well stand in two chats.
const TELLING_BYTES: usize = 24;

/// `None` if there is no such session.
pub async fn transcript(client: &Client, user: &UserId, id: &str) -> Result<Option<String>> {
    match client.ask(Call::to(user, Method::GET, &format!("sessions/{}", encoded(id)))).await {
        Err(failure) if failure.is_unknown_user() || failure.code == "not_found" => Ok(None),
        reply => Ok(reply?["session"]["transcript"].as_str().map(str::to_owned)),
    }
}

/// Whether the transcript under the talk's id is of that talk, though one of them may have grown or changed.
pub fn is_same(stored: &str, talk: &Spooled) -> bool {
    if stored.contains(text::BLANK) {
        return true;
    } else if talk.naming == Naming::Day {
        let likeness = Likeness::of(stored, talk);
        return likeness.shared == likeness.compared || likeness.is_telling();
    }
    let folded = text::fold(&comparable(stored));
    let shared = &talk.opening[..talk.opening.iter().take_while(|line| folded.contains(*line)).count()];
    shared.len() == talk.opening.len() || shared.last().is_some_and(|line| folded.ends_with(line))
}

/// How many of the opening lines of a chat's day are in a transcript.
#[derive(Default)]
struct Likeness {
    shared: usize,
    shared_bytes: usize,
    compared: usize,
}

impl Likeness {
    fn of(stored: &str, talk: &Spooled) -> Self {
        let stored = comparable(stored);
        let spoken = stored.lines().filter(|line| !line.starts_with("System: "));
        let words = spoken.map(|line| [line, line.split_once(": ").map_or(line, |(_, words)| words)]);
        let lines: Vec<[String; 2]> = words
            .filter(|[_, words]| words.contains(char::is_alphabetic))
            .map(|line| line.map(text::fold))
            .collect();
        let shared: Vec<&String> =
            talk.opening.iter().filter(|own| lines.iter().any(|line| line.contains(own))).collect();
        let compared = talk.opening.len().min(lines.len());
        Self {
            shared: shared.len().min(compared),
            shared_bytes: shared.iter().map(|line| line.len()).sum(),
            compared,
        }
    }

    fn is_telling(&self) -> bool {
        2 * self.shared >= self.compared && self.shared_bytes >= TELLING_BYTES
    }
}

/// Gives the days of a chat the name under which it was stored, as before its contact, channel or file was renamed.
pub async fn follow_renames(client: &Client, user: &UserId, talks: &mut [Spooled]) -> Result<()> {
    let mut chats: HashMap<String, Vec<&mut Spooled>> = HashMap::new();
    for talk in talks.iter_mut().filter(|talk| talk.naming == Naming::Day) {
        chats.entry(day_and_name(&talk.session_id).1.to_owned()).or_default().push(talk);
    }
    if chats.is_empty() {
        return Ok(());
    }
    let listed = match client.ask(Call::to(user, Method::GET, &format!("sessions?limit={}", u32::MAX))).await
    {
        Err(failure) if failure.is_unknown_user() => return Ok(()),
        reply => reply?,
    };
    let ids = listed["sessions"].as_array().into_iter().flatten().filter_map(|it| it["session_id"].as_str());
    let (mut known, mut others) = (HashSet::new(), HashMap::<&str, Vec<&str>>::new());
    for (day, name) in ids.map(day_and_name) {
        if chats.contains_key(name) {
            known.insert(name);
        } else {
            others.entry(day).or_default().push(name);
        }
    }
    for (_, days) in chats.into_iter().filter(|(name, _)| !known.contains(name.as_str())) {
        let Some(name) = former_name(client, user, &days, &others).await? else { continue };
        for talk in days {
            talk.session_id = format!("{} {name}", day_and_name(&talk.session_id).0);
        }
    }
    Ok(())
}

/// `others` has the names of the stored chats by day.
async fn former_name<'a>(
    client: &Client,
    user: &UserId,
    days: &[&mut Spooled],
    others: &HashMap<&str, Vec<&'a str>>,
) -> Result<Option<&'a str>> {
    let mut by_name: HashMap<&str, Likeness> = HashMap::new();
    let dated = days.iter().map(|talk| (talk, day_and_name(&talk.session_id).0));
    for (talk, day) in dated.filter(|(_, day)| others.contains_key(day)).take(DAYS_COMPARED) {
        for name in &others[day] {
            let Some(stored) = transcript(client, user, &format!("{day} {name}")).await? else { continue };
            let (that_day, sum) = (Likeness::of(&stored, talk), by_name.entry(name).or_default());
            sum.shared += that_day.shared;
            sum.shared_bytes += that_day.shared_bytes;
            sum.compared += that_day.compared;
        }
    }
    // One message may have been sent to many.
    by_name.retain(|_, sum| sum.shared > 1 && sum.is_telling() && 4 * sum.shared >= 3 * sum.compared);
    Ok(by_name.into_iter().max_by_key(|(name, sum)| (sum.shared, *name)).map(|(name, _)| name))
}

fn day_and_name(id: &str) -> (&str, &str) {
    id.split_once(' ').unwrap_or((id, ""))
}
