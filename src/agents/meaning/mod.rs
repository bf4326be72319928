//! Finding stored texts by what they mean. Whatever goes wrong here, recall goes on by words and says why.

mod indexer;

use std::sync::{Arc, Weak};
use std::time::Duration;

pub use self::indexer::Indexer;
use crate::base::error::{Error, Result};
use crate::base::threads::blocking;
use crate::model::{Models, NotReady, RecallEmbedder, Space, Urgency};
use crate::search::{Embedding, Keys, is_english, key};
use crate::state::{Backlog, Catalog, SharedVectors, View};

/// A recall embeds so many waiting texts itself, so that what was said a moment ago is not missed.
const EMBEDDED_ON_THE_SPOT: usize = 16;
const EMBEDDED_FOR_THE_PAST: usize = 1000;
const PROVIDER_PATIENCE: Duration = Duration::from_secs(2);

/// What is looked for: the embeddings of one or more texts.
pub struct Meaning {
    space: Space,
    wanted: Vec<Embedding>,
    stored: SharedVectors,
}

/// How like the wanted texts a stored one is: about 0 if they are unrelated, and 1 if they are equal.
#[derive(Clone, Copy)]
pub struct Similarity {
    pub whole: f32,
    /// Of the whole or of one sentence, whichever is higher.
    pub best: f32,
}

/// A search by meaning, as far as one could be made.
#[derive(Default)]
pub struct Prepared {
    pub meaning: Option<Meaning>,
    pub warnings: Vec<String>,
}

impl Meaning {
    /// A function that compares a stored text, if it has an embedding. None can be added while it is held.
    pub fn comparer(&self) -> impl Fn(&Keys) -> Option<Similarity> {
        let vectors = self.stored.read();
        move |keys| {
            if self.space.is_english_only && !keys.is_english {
                return None;
            }
            let of = |key: &_| {
                let stored = vectors.get(*key)?;
                self.wanted.iter().map(|wanted| self.space.similarity(wanted, stored)).reduce(f32::max)
            };
            let (whole, sentences) = keys.keys.split_first()?;
            let whole = of(whole)?;
            Some(Similarity { whole, best: sentences.iter().filter_map(of).fold(whole, f32::max) })
        }
    }
}

/// Embeds the texts to look for, and loads the view's embeddings. It waits for no download, and briefly for a provider.
pub async fn prepare(
    catalog: &Arc<Catalog>,
    models: &Models,
    view: &Arc<View>,
    texts: Vec<String>,
) -> Prepared {
    if texts.is_empty() {
        return Prepared::default();
    }
    let attempt = try_prepare(catalog, models, view, texts);
    let outcome = if models.embeds_remotely() {
        let late =
            |_| Err(Error::Model(format!("the embedding provider took more than {PROVIDER_PATIENCE:?}")));
        tokio::time::timeout(PROVIDER_PATIENCE, attempt).await.unwrap_or_else(late)
    } else {
        attempt.await
    };
    outcome.unwrap_or_else(|why| {
        wake_indexer(catalog, view);
        Prepared { meaning: None, warnings: vec![format!("Recall was by words alone: {why}")] }
    })
}

async fn try_prepare(
    catalog: &Arc<Catalog>,
    models: &Models,
    view: &Arc<View>,
    mut texts: Vec<String>,
) -> Result<Prepared> {
    let Some(embedder) = embedder_for(models, view).await? else { return Ok(Prepared::default()) };
    let space = embedder.space;
    // To an English model, all texts in another language look alike.
    texts.retain(|text| !space.is_english_only || is_english(text));
    if texts.is_empty() {
        return Ok(Prepared::default());
    }
    let (wanted, backlog) =
        tokio::join!(embedder.embed(texts, Urgency::Now), find_backlog(catalog, view, space));
    let mut backlog = backlog?;
    // The indexer reads only the newest commit.
    if backlog.count > EMBEDDED_ON_THE_SPOT && catalog.view(&view.user).await?.commit() != view.commit() {
        let (catalog, view) = (catalog.clone(), view.clone());
        backlog = blocking(move || catalog.backlog(&view, &space, EMBEDDED_FOR_THE_PAST)).await?;
    }
    if backlog.count > 0 && backlog.count == backlog.texts.len() && !models.embeds_remotely() {
        // If they cannot be stored, as on a full disk, the older ones still serve.
        let _ =
            embed_and_store(&Arc::downgrade(catalog), &embedder, view.clone(), &backlog, Urgency::Now).await;
        backlog = find_backlog(catalog, view, space).await?;
    }
    let mut warnings = Vec::new();
    if backlog.count > 0 {
        wake_indexer(catalog, view);
        warnings.push(format!(
            "{} texts wait for the embedder, and are found by their words alone",
            backlog.count
        ));
    }
    Ok(Prepared { meaning: Some(Meaning { space, wanted: wanted?, stored: view.vectors.clone() }), warnings })
}

/// The embeddings of some texts, for comparing them with each other.
pub struct Embeddings {
    space: Space,
    all: Vec<Option<Embedding>>,
}

impl Embeddings {
    /// Of the texts at these places. `None` if the model does not know the language of one.
    pub fn similarity(&self, a: usize, b: usize) -> Option<f32> {
        Some(self.space.similarity(self.all[a].as_ref()?, self.all[b].as_ref()?))
    }
}

/// Takes what it can from the view's index, and embeds the rest. `None` if there is no embedder.
pub async fn embeddings_of(
    catalog: &Arc<Catalog>,
    models: &Models,
    view: &Arc<View>,
    texts: Vec<String>,
) -> Result<Option<Embeddings>> {
    let Some(embedder) = embedder_for(models, view).await? else { return Ok(None) };
    let space = embedder.space;
    find_backlog(catalog, view, space).await?;
    let is_readable = |at: &usize| !space.is_english_only || is_english(&texts[*at]);
    let mut all: Vec<Option<Embedding>> = vec![None; texts.len()];
    let mut missing = Vec::new();
    for at in (0..texts.len()).filter(is_readable) {
        all[at] = view.vectors.read().get(key(&texts[at])).cloned();
        missing.extend(all[at].is_none().then_some(at));
    }
    if !missing.is_empty() {
        let made = embedder
            .embed(missing.iter().map(|at| texts[*at].clone()).collect(), Urgency::Background)
            .await?;
        missing.into_iter().zip(made).for_each(|(at, embedding)| all[at] = Some(embedding));
    }
    Ok(Some(Embeddings { space, all }))
}

async fn embedder_for(models: &Models, view: &View) -> Result<Option<RecallEmbedder>> {
    match models.recall_embedder(Some(&view.user)).await {
        Ok(embedder) => Ok(Some(embedder)),
        Err(NotReady::Off) => Ok(None),
        Err(why) => Err(Error::Model(why.to_string())),
    }
}

/// How many of the view's texts wait for the embedder, which is told of them.
pub async fn count_unindexed(catalog: &Arc<Catalog>, models: &Models, view: &Arc<View>) -> Result<usize> {
    let ready = match models.recall_space() {
        Some(known) if models.embeds_remotely() => known,
        _ => models.recall_embedder(Some(&view.user)).await.map(|embedder| embedder.space),
    };
    let count = match ready {
        Ok(space) => find_backlog(catalog, view, space).await?.count,
        Err(NotReady::Off) => 0,
        Err(_) => {
            let view = view.clone();
            blocking(move || Ok(view.count_texts())).await?
        }
    };
    if count > 0 {
        wake_indexer(catalog, view);
    }
    Ok(count)
}

fn wake_indexer(catalog: &Catalog, view: &View) {
    let _ = catalog.changes.send(Some(view.user.clone()));
}

async fn find_backlog(catalog: &Arc<Catalog>, view: &Arc<View>, space: Space) -> Result<Backlog> {
    let (catalog, view) = (catalog.clone(), view.clone());
    blocking(move || catalog.backlog(&view, &space, EMBEDDED_ON_THE_SPOT)).await
}

/// The catalog is not held meanwhile, so that a memory that is dropped lets go of its folder at once.
async fn embed_and_store(
    catalog: &Weak<Catalog>,
    embedder: &RecallEmbedder,
    view: Arc<View>,
    backlog: &Backlog,
    urgency: Urgency,
) -> Result<()> {
    let embeddings = if backlog.texts.is_empty() {
        Vec::new()
    } else {
        embedder.embed(backlog.texts.clone(), urgency).await?
    };
    store(catalog, embedder.space, view, backlog, embeddings).await
}

async fn store(
    catalog: &Weak<Catalog>,
    space: Space,
    view: Arc<View>,
    backlog: &Backlog,
    embeddings: Vec<Embedding>,
) -> Result<()> {
    let is_complete = backlog.count == backlog.texts.len();
    let records: Vec<_> = backlog.texts.iter().map(|text| key(text)).zip(embeddings).collect();
    let catalog = catalog.upgrade().ok_or(Error::Parked)?;
    blocking(move || catalog.add_vectors(&view, &space, &records, is_complete)).await
}
