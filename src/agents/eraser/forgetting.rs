//! The course of one erasure: a survey, a long pass over the history beside the user's writes, and a swap.

use std::sync::Arc;

use super::files::Blanker;
use super::{Doomed, Forget, Found, Preview, Survey, resend, tally};
use crate::base::error::{Error, Result};
use crate::base::ids::{UserId, random_id};
use crate::base::text;
use crate::state::{Catalog, Draft, Replacing, Successor, View};
use crate::store::{Branch, GitState, Operation, Twins};

/// Of each kind, in a dry run.
const SHOWN: usize = 1000;
/// The swap gives way to so many saves in the worktree, and then no more.
const SAVES_AWAITED: usize = 2;
/// The branch moves during a swap only if a person or another node commits at that moment.
const SWAP_ATTEMPTS: usize = 30;

pub struct Erasure {
    pub found: Found,
    /// How many tags and other refs had to go.
    pub refs: usize,
    pub survey: Arc<Survey>,
}

/// The old objects stay until the store is swept. It blocks.
///
/// With `is_blind`, the backup may have commits that were not searched, so the epoch rises even if nothing is found.
/// `before_swap` is called with each survey that is about to be carried out.
pub fn forget(
    catalog: &Catalog,
    user: &UserId,
    asked: &Forget,
    is_blind: bool,
    before_swap: &dyn Fn(&Arc<Survey>) -> Result<()>,
) -> Result<Erasure> {
    let store = &catalog.store;
    let branch = if asked.dry_run { store.branch(user)?.in_memory() } else { store.branch_to_rewrite(user) }?;
    let erasure = catalog.replace_history(user, |mut replacing| {
        let mut is_first_try = true;
        loop {
            let survey = Arc::new(Survey::new(catalog, replacing.newest()?, asked)?);
            let ended = |(found, refs)| Ok(Erasure { found, refs, survey: survey.clone() });
            // After a crash. What has been said since is not this erasure's to take.
            let operations = branch.last_operations(survey.view.tip()?, usize::MAX)?;
            if let Some(commit) = asked.op.as_ref().and_then(|op| operations.get(op)) {
                return ended((found_before(catalog, &survey, asked, commit)?, 0));
            }
            let mut pass = Pass::new(catalog, &branch, asked, &survey);
            let twins = pass.reach(&survey.view)?;
            if asked.dry_run {
                return ended((pass.found(&survey.view, &twins)?.0, 0));
            }
            if twins.changed() > 0 {
                branch.write_unpacked()?;
            }
            before_swap(&survey)?;
            // They stay stopped for a second try, so that steady writes cannot starve it.
            replacing.stop_writes();
            if let Some(done) = pass.swap(&mut replacing, is_blind, is_first_try)? {
                return ended(done);
            }
            is_first_try = false;
        }
    })?;
    // Even if no commit holds it, an object that a failed write left behind may.
    if erasure.found.matches == 0 && !asked.dry_run {
        store.owe_sweep()?;
    }
    Ok(erasure)
}

/// What the erasure that ended with this commit found.
fn found_before(catalog: &Catalog, survey: &Survey, asked: &Forget, commit: &str) -> Result<Found> {
    let (view, dry_run) = (&survey.view, Forget { dry_run: true, ..asked.clone() });
    let branch = catalog.store.branch(&view.user)?.in_memory()?;
    let mut pass = Pass::new(catalog, &branch, &dry_run, survey);
    let twins = pass.reach(view)?;
    let longer_words = pass.found(view, &twins)?.0.longer_words;
    let then = view.advanced(&branch, branch.ancestor(view.tip()?, commit)?)?;
    Ok(Found { longer_words, ..tally::read(&branch, &then)? })
}

/// One pass over the history, which goes on from where it stopped when more commits have come.
struct Pass<'a> {
    catalog: &'a Catalog,
    branch: &'a Branch<'a>,
    asked: &'a Forget,
    survey: &'a Survey,
    blanker: Blanker<'a>,
    twins: Twins,
}

impl<'a> Pass<'a> {
    fn new(catalog: &'a Catalog, branch: &'a Branch<'a>, asked: &'a Forget, survey: &'a Survey) -> Self {
        let twins = if asked.dry_run { Twins::to_count() } else { Twins::default() };
        Self { catalog, branch, asked, survey, blanker: Blanker::new(survey), twins }
    }

    /// Gives the twins of the view's history with its staged sessions committed.
    fn reach(&mut self, view: &View) -> Result<Twins> {
        let tip = view.tip()?;
        self.branch.rewrite(tip, &self.blanker, &mut self.twins)?;
        let mut published = self.branch.transaction(Some(tip.clone()), self.catalog.now());
        published.publish(None)?;
        let mut twins = self.twins.clone();
        self.branch.rewrite(published.head().unwrap_or(tip), &self.blanker, &mut twins)?;
        Ok(twins)
    }

    /// With `may_begin_again`, it gives `None` if what was written since the survey has to do with what is erased.
    fn swap(
        &mut self,
        replacing: &mut Replacing,
        is_blind: bool,
        may_begin_again: bool,
    ) -> Result<Option<(Found, usize)>> {
        for attempt in 0..SWAP_ATTEMPTS {
            let view = replacing.newest()?;
            let is_another_history = view.epoch != self.survey.view.epoch;
            if is_another_history || (may_begin_again && !self.survey.covers(&view, self.asked)) {
                return Ok(None);
            }
            let twins = self.reach(&view)?;
            let (found, strays) = self.found(&view, &twins)?;
            if found.matches == 0 && !is_blind {
                return Ok(Some((found, 0)));
            }
            let successor = Successor { tip: self.closed(&view, &twins, &found)?, strays };
            let holds = |name: &str, bytes: &[u8]| self.survey.is_in_file(name, bytes);
            if let Some(refs) =
                replacing.install(self.branch, &view, successor, &holds, attempt >= SAVES_AWAITED)?
            {
                return Ok(Some((found, refs)));
            }
        }
        Err(Error::Conflict("The branch keeps being changed from outside; try again".to_owned()))
    }

    /// Also gives the files in the worktree that git does not hold, and that have to go too.
    fn found(&self, view: &View, twins: &Twins) -> Result<(Found, Vec<String>)> {
        let Self { branch, survey, blanker, .. } = self;
        let holds = |name: &str, bytes: &[u8]| survey.is_in_file(name, bytes);
        let strays = branch.stray_files(view.tip()?, &holds)?;
        let files: Vec<String> =
            blanker.files.borrow().iter().map(ToString::to_string).chain(strays.clone()).collect();
        let matches =
            files.len() + blanker.messages.borrow().len() + branch.count_aside(view.tip()?, &holds)?;
        let found = Found {
            matches,
            commits_rewritten: if matches > 0 { twins.changed() } else { 0 },
            facts_erased: survey.facts.len(),
            successors: survey.successors(),
            longer_words: blanker.longer_words.borrow().iter().take(SHOWN).cloned().collect(),
            preview: self.asked.dry_run.then(|| preview(survey, files)),
        };
        Ok((found, strays))
    }

    /// The new history, with the commit that ends it.
    fn closed(&self, view: &View, twins: &Twins, found: &Found) -> Result<GitState> {
        self.catalog.close_epoch(self.branch, view, self.branch.rewritten(twins)?, view.epoch, |draft| {
            tally::put(draft, &self.survey.traces, found);
            leave_records(draft, self.survey);
            draft.describe(Operation::Forget, self.asked.subject(self.survey));
            draft.commit.op = self.asked.op.clone().unwrap_or_else(random_id);
            draft.ensure_profile();
            draft.render_listings();
        })
    }
}

/// Keeps what it takes to know a resend of the sessions that go.
fn leave_records(draft: &mut Draft, survey: &Survey) {
    let sessions = survey.target.sessions.iter().filter_map(|id| survey.view.sessions.get(id));
    for session in sessions.filter(|session| !session.record.is_forgotten()) {
        let mut record = session.record.forgotten();
        record.forgotten_lines = resend::line_checksums(&survey.traces, session);
        draft.put_record(&record);
    }
}

fn preview(survey: &Survey, mut files: Vec<String>) -> Preview {
    let facts = survey.view.entities.values().flat_map(|entity| {
        let doomed = entity.ledger.facts().iter().filter(|fact| survey.facts.contains(&fact.id));
        doomed.map(|fact| Doomed {
            path: entity.path.to_string(),
            content: fact.text.clone(),
            id: Some(fact.id.clone()),
            line: None,
        })
    });
    let lines = survey
        .view
        .sessions_by_date()
        .into_iter()
        .filter(|session| survey.changes(session.id()))
        .flat_map(|session| {
            let is_whole = survey.target.sessions.contains(session.id());
            let (path, blanked) = (session.record.transcript_path(), survey.blank_transcript(session));
            let lines = (1..).zip(session.transcript.lines().zip(blanked.lines()));
            let doomed = lines.filter(|(_, (old, new))| is_whole || old != new).map(|(line, (old, _))| {
                Doomed { path: path.to_string(), content: text::clip(old, 500), id: None, line: Some(line) }
            });
            doomed.collect::<Vec<_>>()
        });
    files.truncate(SHOWN);
    Preview { facts: facts.take(SHOWN).collect(), lines: lines.take(SHOWN).collect(), files }
}
