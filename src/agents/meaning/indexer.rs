//! Embeds what is stored, in the background. Users take turns, so a large backlog holds up nobody else.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};

use super::{embed_and_store, store};
use crate::base::backoff::doubling;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::yielding;
use crate::model::{DOWNLOAD_POLL, Models, NotReady, Urgency};
use crate::search::Embedding;
use crate::state::Catalog;
use crate::store::Heads;

/// One user's turn: about a third of a second on one core, and within what embedding servers take in a request.
const TEXTS_IN_A_TURN: usize = 32;
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

pub struct Indexer {
    /// Weak, so that the data folder is let go when the memory is dropped.
    catalog: Weak<Catalog>,
    models: Weak<Models>,
    changes: Receiver<Option<UserId>>,
    queue: VecDeque<UserId>,
    queued: HashSet<UserId>,
    /// Anyone's memory may have changed.
    is_scan_due: bool,
    /// As the last scan found them.
    scanned: Heads,
}

enum Progress {
    Done,
    More,
    Downloading,
}

impl Indexer {
    pub fn new(catalog: &Arc<Catalog>, models: &Arc<Models>) -> Self {
        Self {
            catalog: Arc::downgrade(catalog),
            models: Arc::downgrade(models),
            changes: catalog.changes.subscribe(),
            queue: VecDeque::new(),
            queued: HashSet::new(),
            is_scan_due: false,
            scanned: Heads::new(),
        }
    }

    /// It ends when the memory is dropped.
    pub async fn run(mut self) -> Option<()> {
        let mut failures = 0;
        loop {
            self.take_changes().await?;
            let user = if self.is_scan_due { None } else { self.queue.pop_front() };
            let progress = match &user {
                Some(user) => self.take_turn(user).await,
                None => self.scan().await,
            };
            if let Some(user) = user {
                self.queued.remove(&user);
                if !matches!(progress, Ok(Progress::Done)) {
                    self.enqueue(Some(user));
                }
            }
            match progress {
                Ok(Progress::Downloading) => tokio::time::sleep(DOWNLOAD_POLL).await,
                Ok(_) => failures = 0,
                Err(Error::Parked) => return None,
                Err(error) => {
                    failures += 1;
                    tracing::debug!(cause = error.code(), "embedding failed, and is tried again");
                    tokio::time::sleep(doubling(FIRST_RETRY, LONGEST_RETRY, failures)).await;
                }
            }
        }
    }

    /// Waits until there is work.
    async fn take_changes(&mut self) -> Option<()> {
        if self.queue.is_empty() && !self.is_scan_due {
            match self.changes.recv().await {
                Err(RecvError::Closed) => return None,
                change => self.enqueue(change.ok().flatten()),
            }
        }
        loop {
            match self.changes.try_recv() {
                Err(TryRecvError::Empty) => return Some(()),
                Err(TryRecvError::Closed) => return None,
                change => self.enqueue(change.ok().flatten()),
            }
        }
    }

    /// `None` stands for everyone.
    fn enqueue(&mut self, user: Option<UserId>) {
        match user {
            Some(user) if self.queued.insert(user.clone()) => self.queue.push_back(user),
            Some(_) => {}
            None => self.is_scan_due = true,
        }
    }

    /// Queues the users whose index is behind their branch, without reading anyone's memory.
    async fn scan(&mut self) -> Result<Progress> {
        let space = match self.models()?.recall_embedder(None).await {
            Ok(embedder) => embedder.space,
            Err(why) => return waiting(why),
        };
        self.is_scan_due = false;
        let catalog = self.catalog()?;
        let scanned = std::mem::take(&mut self.scanned);
        let found = yielding(move || {
            let heads = catalog.store.heads()?;
            let moved = heads.iter().filter(|(user, head)| scanned.get(*user) != Some(*head));
            let behind = moved.filter(|(user, head)| !catalog.is_indexed(user, **head, &space));
            Ok((behind.map(|(user, _)| user.clone()).collect::<Vec<_>>(), heads))
        });
        let (behind, heads) = found.await?;
        self.scanned = heads;
        for user in behind {
            self.enqueue(Some(user));
        }
        Ok(Progress::Done)
    }

    async fn take_turn(&self, user: &UserId) -> Result<Progress> {
        let embedder = match self.models()?.recall_embedder(Some(user)).await {
            Ok(embedder) => embedder,
            Err(why) => return waiting(why),
        };
        // A memory that is gone or cannot be read has nothing to embed. Its next commit or recall brings it back.
        let Ok(view) = self.catalog()?.view(user).await else { return Ok(Progress::Done) };
        let (catalog, read, space) = (self.catalog()?, view.clone(), embedder.space);
        let backlog = yielding(move || catalog.backlog(&read, &space, TEXTS_IN_A_TURN)).await?;
        let is_last = backlog.count == backlog.texts.len();
        match embed_and_store(&self.catalog, &embedder, view.clone(), &backlog, Urgency::Background).await {
            Err(Error::Model(_)) if self.models()?.embeds_remotely() => {
                let embeddings = self.one_by_one(user, &backlog.texts).await?;
                store(&self.catalog, space, view, &backlog, embeddings).await?;
            }
            done => done?,
        }
        Ok(if is_last { Progress::Done } else { Progress::More })
    }

    /// A text that a working provider refuses twice gets an empty embedding, so that it holds up no others.
    async fn one_by_one(&self, user: &UserId, texts: &[String]) -> Result<Vec<Embedding>> {
        // After a failure, this asks the provider whether it works.
        let working = async || {
            self.models()?.recall_embedder(Some(user)).await.map_err(|why| Error::Model(why.to_string()))
        };
        let embed = async |text: &String| {
            Ok::<_, Error>(working().await?.embed(vec![text.clone()], Urgency::Background).await.ok())
        };
        let mut embeddings = Vec::new();
        for text in texts {
            embeddings.extend(match embed(text).await? {
                Some(made) => made,
                None => match embed(text).await? {
                    Some(made) => made,
                    None => vec![Embedding::new(&vec![0.0; working().await?.space.dimensions])],
                },
            });
        }
        Ok(embeddings)
    }

    fn catalog(&self) -> Result<Arc<Catalog>> {
        self.catalog.upgrade().ok_or(Error::Parked)
    }

    fn models(&self) -> Result<Arc<Models>> {
        self.models.upgrade().ok_or(Error::Parked)
    }
}

fn waiting(why: NotReady) -> Result<Progress> {
    match why {
        NotReady::Downloading { .. } => Ok(Progress::Downloading),
        NotReady::Failed(why) => Err(Error::Model(why)),
        NotReady::Off => Err(Error::Parked),
        // The user's next commit or recall brings them back.
        NotReady::OverLimit => Ok(Progress::Done),
    }
}
