//! The Consolidator: folds in old commitments, merges duplicates, slims large files and adds links.
//!
//! The model decides and code moves the text. A run is a pure plan over a draft, which lists the questions that it
//! has no answer to. Those are asked with no lock held, and the plan is made again, until none is left. The last
//! plan is made under the commit lock, on the newest state, and all its commits land at once.

mod answers;
mod candidates;
mod dedupe;
mod link;
mod mentions;
mod outline;
mod reabsorb;
mod redistribute;
mod report;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use self::answers::{Answers, Question};
pub use self::report::{ConsolidationReport, ToolReport};
use self::workspace::Workspace;
use crate::base::error::{Error, Result};
use crate::base::ids::UserId;
use crate::base::threads::blocking;
use crate::model::Models;
use crate::state::{Catalog, Draft, VerdictCache, View};
use crate::store::CONSOLIDATOR_LOCK;

/// Each merge can raise new questions about its survivor. What is left after this many rounds waits for the next run.
const ROUNDS: usize = 32;
const CALLS_AT_ONCE: usize = 8;
/// Between two looks at the token limit, and at whether the model answers at all.
const CALLS_IN_A_BATCH: usize = 32;

/// One kind of tidying. They always run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tool {
    /// Folds DiffMem's commitment files into their owners' Open Items.
    Reabsorb,
    /// Merges files that are about the same thing.
    Dedupe,
    /// Moves lines out of files that are too large.
    Redistribute,
    /// Turns mentions into links.
    Link,
}

impl Tool {
    pub(crate) const ALL: [Self; 4] = [Self::Reabsorb, Self::Dedupe, Self::Redistribute, Self::Link];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Reabsorb => "reabsorb",
            Self::Dedupe => "dedupe",
            Self::Redistribute => "redistribute",
            Self::Link => "link",
        }
    }
}

/// What to tidy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Consolidation {
    /// The default is all but [`Tool::Reabsorb`].
    pub tools: Vec<Tool>,
    /// The model is asked for links between files that changed together in this many recent commits. The default is 3.
    pub window: usize,
    /// A file over this size is slimmed. The default is 32,000.
    pub soft_cap_tokens: usize,
    /// Changes nothing, and gives the diff.
    pub dry_run: bool,
}

impl Default for Consolidation {
    fn default() -> Self {
        Self { tools: Tool::ALL[1..].into(), window: 3, soft_cap_tokens: 32_000, dry_run: false }
    }
}

pub struct Consolidator {
    pub catalog: Arc<Catalog>,
    pub models: Arc<Models>,
}

impl Consolidator {
    pub async fn run(self: &Arc<Self>, user: &UserId, asked: Consolidation) -> Result<ConsolidationReport> {
        let (this, whose) = (self.clone(), user.clone());
        self.catalog.view(user).await?;
        let begin = move || {
            Ok((
                Sign::put_up(&this.catalog, &whose),
                VerdictCache::read(&this.catalog, &whose, VerdictCache::CONSOLIDATOR),
            ))
        };
        let (_shown, mut cache) = blocking(begin).await?;
        let has_model = self.models.main(user).is_ok();
        let (asked, mut answers) =
            (Arc::new(asked), Arc::new(Answers::new(self.models.is_set(), has_model, &cache)));
        for _ in 0..if has_model { ROUNDS } else { 0 } {
            let (this, asked, known) = (self.clone(), asked.clone(), answers.clone());
            let open =
                self.catalog.read(user, None, move |view| this.questions(view, &asked, &known)).await?;
            if open.is_empty() || !self.ask(user, open, Arc::make_mut(&mut answers)).await {
                break;
            }
        }
        let (catalog, known, wanted) = (self.catalog.clone(), answers.clone(), asked.clone());
        let landed = self.catalog.write(user, move |draft| {
            let mut workspace = Workspace::open(&catalog, draft, &wanted, &known)?;
            let reports: Vec<_> = in_order(&wanted).map(|tool| workspace.run(tool)).collect();
            let settled = workspace.settled();
            let diff = wanted.dry_run.then(|| catalog.dry_run_diff(draft)).transpose()?;
            Ok((reports, settled, diff))
        });
        let ((reports, settled, diff), view) = landed.await?;
        let this = self.clone();
        blocking(move || {
            let report = ConsolidationReport::new(&this.catalog, &view, reports, diff, answers.usage)?;
            if !asked.dry_run {
                let is_whole = report.is_complete()
                    && has_model == this.models.is_set()
                    && *asked == Consolidation::default();
                cache.update(settled, is_whole.then(|| view.commit()));
            }
            match answers.total_failure() {
                Some(why) if report.commits.is_empty() => Err(Error::Model(why.to_owned())),
                _ => Ok(report),
            }
        })
        .await
    }

    /// Those of the first tool that has any, since its answers change what the others would ask.
    fn questions(&self, view: &Arc<View>, asked: &Consolidation, answers: &Answers) -> Result<Vec<Question>> {
        let mut draft = Draft::new(view.clone(), self.catalog.now());
        let mut workspace = Workspace::open(&self.catalog, &mut draft, asked, answers)?;
        for tool in in_order(asked) {
            workspace.run(tool);
            if !workspace.open.is_empty() {
                break;
            }
        }
        Ok(workspace.open)
    }

    /// `false` if asking more is pointless.
    async fn ask(&self, user: &UserId, mut open: Vec<Question>, answers: &mut Answers) -> bool {
        while !open.is_empty() {
            let Some(model) = self.models.main(user).ok().filter(|_| !answers.is_hopeless()) else {
                return false;
            };
            let batch = open.split_off(open.len().saturating_sub(CALLS_IN_A_BATCH));
            let calls: Vec<_> = batch.into_iter().map(|question| question.ask(&model)).collect();
            let replies: Vec<_> =
                futures_util::stream::iter(calls).buffer_unordered(CALLS_AT_ONCE).collect().await;
            answers.add(replies, model.usage());
        }
        true
    }
}

/// The lock file, for as long as this lives. One that a crash leaves is removed when the memory is next used.
struct Sign(PathBuf);

impl Sign {
    fn put_up(catalog: &Catalog, user: &UserId) -> Self {
        let path = catalog.store.worktree(user).join(CONSOLIDATOR_LOCK);
        let holder = serde_json::json!({"pid": std::process::id(), "started_at": crate::base::dates::stamp(catalog.now())});
        // Trouble with a worktree never fails an operation.
        let _ = std::fs::write(&path, holder.to_string());
        Self(path)
    }
}

impl Drop for Sign {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

fn in_order(asked: &Consolidation) -> impl Iterator<Item = Tool> {
    Tool::ALL.into_iter().filter(|tool| asked.tools.contains(tool))
}
