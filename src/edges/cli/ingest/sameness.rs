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
const TELLING_BYTES: usize = 12;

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
        let Likeness { compared, shared, speakers } = Likeness::of(stored, talk);
        return shared == compared || (2 * shared >= compared && !speakers.is_empty());
    }
    let folded = text::fold(&comparable(stored));
    let shared = &talk.opening[..talk.opening.iter().take_while(|line| folded.contains(*line)).count()];
    shared.len() == talk.opening.len() || shared.last().is_some_and(|line| folded.ends_with(line))
}

/// How many of the first messages of a chat's day are in a transcript.
#[derive(Default)]
struct Likeness {
    compared: usize,
    shared: usize,
    /// Who said those of them that are telling.
    speakers: HashSet<String>,
}

impl Likeness {
    fn of(stored: &str, talk: &Spooled) -> Self {
        let stored = comparable(stored);
        let spoken = stored.lines().filter_map(|line| line.split_once(": "));
        let spoken =
            spoken.filter(|(speaker, words)| *speaker != "System" && words.contains(char::is_alphabetic));
        let lines: Vec<(&str, String)> =
            spoken.map(|(speaker, words)| (speaker, text::fold(words))).collect();
        let shared = Vec::from_iter(
            talk.opening.iter().filter_map(|own| lines.iter().find(|(_, words)| words == own)),
        );
        let telling = shared.iter().filter(|(_, words)| words.len() >= TELLING_BYTES);
        let compared = talk.opening.len().min(lines.len());
        Self {
            compared,
            shared: shared.len().min(compared),
            speakers: telling.map(|(speaker, _)| (*speaker).to_owned()).collect(),
        }
    }

    /// One person may send the same to many, so two must have spoken alike, or one for days.
    fn is_one_chat(&self) -> bool {
        4 * self.shared >= 3 * self.compared && (self.speakers.len() > 1 || self.shared >= 2 * DAYS_COMPARED)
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
            sum.speakers.extend(that_day.speakers);
            sum.compared += that_day.compared;
        }
    }
    by_name.retain(|_, sum| sum.is_one_chat());
    Ok(by_name.into_iter().max_by_key(|(name, sum)| (sum.shared, *name)).map(|(name, _)| name))
}

fn day_and_name(id: &str) -> (&str, &str) {
    id.split_once(' ').unwrap_or((id, ""))
}
