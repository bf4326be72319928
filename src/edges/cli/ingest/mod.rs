//! `diffmem ingest`. Every file is read before anything is stored, and ids come from the files, so a second run adds
//! only what is new.

mod chatgpt;
mod claude;
mod conversations;
mod documents;
mod json;
mod mail;
mod mem0;
pub mod pdf;
mod preview;
mod reading;
mod sameness;
mod slack;
mod sources;
mod speakers;
mod spool;
mod storing;
mod talk;
mod tally;
mod text_files;

use indicatif::{ProgressBar, ProgressStyle};

use self::reading::Reader;
use self::tally::Tally;
use super::arguments::Ingest;
use super::{Output, Result};
use crate::UserId;
use crate::base::threads::joined;
use crate::edges::client::Client;

pub async fn run(asked: Ingest, client: &Client, user: &UserId) -> Result<Output> {
    let (is_dry_run, whose) = (asked.dry_run, user.clone());
    let reading = tokio::task::spawn_blocking(move || Ok(Reader::read_all(&asked, &whose)));
    let found = joined(reading).await??;
    if is_dry_run {
        return Ok(preview::of(found));
    }
    let mut tally = Tally { facts_read: found.facts.len(), remarks: found.remarks, ..Tally::default() };
    storing::store_facts(client, user, found.facts, &mut tally).await?;
    storing::archive(client, user, found.spool, &mut tally).await?;
    storing::distil(client, user, &mut tally).await;
    Ok(tally.output(user))
}

/// It is drawn only on a terminal, and is cleared when it is dropped.
fn progress_bar(doing: &'static str, total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent}% {eta} left");
    let bar =
        ProgressBar::new(total as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let bar = bar.with_prefix(doing);
    bar.tick();
    bar
}
