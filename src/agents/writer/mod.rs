//! The Writer: archives conversations, and distils them into entity files.
//!
//! The model proposes and code decides. A session's edits are planned with no lock held, and land as one commit.

mod bearing;
mod briefing;
mod distil;
pub mod documents;
mod editor;
mod evidence;
pub mod explicit;
mod file_step;
mod forgetting;
mod onboarding;
mod overview;
mod own_steps;
pub mod parts;
mod pending;
mod plan;
mod rehearsal;
mod renaming;
pub mod replies;
pub mod resends;
mod resolve;
pub mod retries;
pub mod rivals;
mod schemas;
mod second_chance;
mod shortlist;
mod targets;
mod wording;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use self::distil::Distiller;
pub use self::forgetting::ToErase;
use self::pending::{Attempt, Setback};
use self::plan::{Effects, Plan};
pub use self::rehearsal::Sample;
use self::retries::Retries;
use crate::base::dates::is_too_far_ahead;
use crate::base::error::{Error, Result};
use crate::base::ids::{SessionId, UserId};
use crate::base::masking::Masker;
use crate::base::threads::blocking;
use crate::document::conversation::Conversation;
use crate::document::edit::Changes;
use crate::document::ledger::{Provenance, Source};
use crate::document::session::{Record, Session};
use crate::model::{Metered, Models, Unavailable, Usage};
use crate::state::{Catalog, Draft, IndexedSession, SessionState, Staging, View, Written};
use crate::store::Operation;

/// How often a session is planned before giving up on files that keep changing under it.
const PLAN_ATTEMPTS: usize = 3;

/// What a write did for one session.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Report {
    /// The session.
    pub session_id: SessionId,
    /// How far it has come. With no model it stays pending.
    pub state: SessionState,
    /// The commit that it made. There is none if nothing was changed.
    pub commit: Option<String>,
    /// What this write changed; all zero if the session had been distilled before.
    pub changes: Changes,
    /// How many credentials in the request were masked.
    #[serde(default)]
    pub secrets_masked: usize,
    /// What it asked of the model.
    pub usage: Usage,
    /// The names of the entities that it created.
    pub created: Vec<String>,
    /// What the conversation asked to have forgotten, and how to erase it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to_erase: Option<ToErase>,
    /// A daily token limit was reached. The session is distilled by itself once there is room again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deferred: bool,
}

pub struct Writer {
    pub catalog: Arc<Catalog>,
    pub models: Arc<Models>,
    pub language: Option<String>,
    pub retries: Retries,
    /// Bounds the sessions in hand, and so the memories that are held and how far a token limit is overrun.
    pub session_permits: Semaphore,
}

/// Adds what is new in the conversation to the session's transcript. `record` counts only for a new session.
///
/// `masker` is the one that masked the conversation.
fn archive(draft: &mut Draft, mut record: Record, conversation: &Conversation, masker: &Masker) {
    let stored = draft.sessions.get(&record.session_id).cloned();
    if stored.is_none() {
        record.arrival = draft.take_arrival();
    }
    if stored.as_ref().is_some_and(|stored| stored.record.withdrawn.is_some()) {
        return;
    }
    let mut session =
        stored.map_or_else(|| Session::open(record.clone(), String::new()), |stored| Session::clone(&stored));
    session.record.onboarding = record.onboarding.or(session.record.onboarding);
    session.record.document = record.document.or(session.record.document);
    session.record.is_dated_by_messages |= record.is_dated_by_messages;
    // A name that was erased from the session stays so.
    let speaks = |name: &String| {
        let extended = session.extended(conversation);
        extended.as_ref().unwrap_or(&session).turns.iter().any(|turn| turn.name.as_ref() == Some(name))
    };
    if session.record.user_name.is_none() && record.user_name.as_ref().is_some_and(speaks) {
        session.record.user_name = record.user_name;
        draft.describe(Operation::Transcript, format!("Transcript {}", session.id()));
        draft.belongs_to(&session.record);
        draft.put_record(&session.record);
    }
    // What was stored unmasked must still be known when it is sent again.
    session.turns = session.turns_as_if(|text| masker.masked(text));
    session.record.received.push((session.record.line_count() + 1, draft.now()));
    if let Some(session) = session.extended(conversation) {
        draft.describe(Operation::Transcript, format!("Transcript {}", session.id()));
        draft.belongs_to(&session.record);
        draft.put_session(&session);
    }
}

impl Writer {
    /// Distils what is pending of the session, and stages or commits the result. Running it again changes nothing.
    pub async fn distil(&self, user: &UserId, id: &SessionId, staging: Staging) -> Result<Report> {
        let attempt = Attempt::asked(staging);
        self.clear_the_way(user, id, &attempt).await?;
        self.attempt(user, id, &attempt).await.map_err(|setback| setback.error)
    }

    async fn attempt(&self, user: &UserId, id: &SessionId, attempt: &Attempt) -> Result<Report, Setback> {
        let _permit = self.session_permits.acquire().await;
        let model = self.models.main(user);
        let mut report = self.distil_with(model.as_ref().ok(), user, id, attempt).await?;
        match model {
            Ok(model) => report.usage = model.usage(),
            Err(Unavailable::OverLimit) => report.deferred = report.state == SessionState::Pending,
            Err(Unavailable::NotSet) => {}
        }
        Ok(report)
    }

    /// Plans with no lock held, and commits. If the memory has changed under the plan, it plans again.
    async fn distil_with(
        &self,
        model: Option<&Metered>,
        user: &UserId,
        id: &SessionId,
        attempt: &Attempt,
    ) -> Result<Report, Setback> {
        let mut replans = 1..PLAN_ATTEMPTS;
        loop {
            let view = self.catalog.view(user).await?;
            if view.sessions.get(id).is_some_and(|session| session.record.withdrawn.is_some()) {
                return Ok(report(&view, id, None, Effects::default())?);
            }
            let session = self.believably_dated(&view, id).await?;
            let plan = match self.plan(model, &view, &session).await {
                Ok(plan) => plan,
                Err(error) => return Err(self.set_back(model, &view, &session, attempt, error).await),
            };
            let planned = Planned {
                plan,
                session: session.clone(),
                after_line: view.distilled_lines(id),
                is_by_model: model.is_some(),
                staging: attempt.staging.clone(),
            };
            let error = match self.catalog.write_naming_commit(user, move |draft| planned.apply(draft)).await
            {
                Ok(Written { value: Applied::Done(effects), view, commit }) => {
                    return Ok(report(&view, id, commit, effects)?);
                }
                Ok(Written { value: Applied::Stale, .. }) if replans.next().is_some() => continue,
                Ok(Written { value: Applied::Stale, .. }) => Error::Conflict(format!(
                    "The memory kept changing while session {id} was distilled; retry it"
                )),
                Err(error @ Error::Conflict(_)) => error,
                Err(error) => return Err(error.into()),
            };
            return Err(self.set_back(model, &view, &session, attempt, error).await);
        }
    }

    /// The session. One that was stored with a date far ahead is given the day on which it arrived.
    async fn believably_dated(&self, view: &Arc<View>, id: &SessionId) -> Result<Arc<IndexedSession>> {
        let session = view.session(id)?.clone();
        let today = self.catalog.today(view);
        if !is_too_far_ahead(session.record.date, today) {
            return Ok(session);
        }
        let catalog = self.catalog.clone();
        let view = view.clone();
        blocking(move || {
            let history = catalog.history(&view)?;
            let own =
                history.commits()?.iter().filter(|commit| commit.session().as_ref() == Some(session.id()));
            let arrived = own.map(|commit| commit.committer.time.date_naive()).min();
            let mut redated = Session::clone(&session);
            redated.record.date = arrived.unwrap_or(today).min(today);
            Ok(Arc::new(IndexedSession::new(redated)))
        })
        .await
    }

    /// `None` if there is nothing to do, or no model to do it.
    async fn plan(
        &self,
        model: Option<&Metered>,
        view: &Arc<View>,
        session: &Arc<IndexedSession>,
    ) -> Result<Option<Plan>> {
        if view.state(&session.record) != SessionState::Pending {
            return Ok(None);
        }
        let scratch = Draft::new(view.clone(), self.catalog.now());
        let mut provenance =
            Provenance::new(&scratch.commit.op, Some(session.record.date), Source::Unverified);
        provenance.session = Some(session.id().clone());
        provenance.time = session.record.time_of(1);
        provenance.metadata = session.record.metadata.clone();
        provenance.baseline = session.record.is_baseline();
        let profile = match session.record.onboarding.as_ref().filter(|_| view.profile().is_none()) {
            Some(asked) => match &asked.template {
                Some(template) => Some(onboarding::from_template(view, session, template, &provenance)),
                None => model.is_none().then(|| onboarding::from_introduction(view, session, &provenance)),
            },
            None => None,
        };
        let mut plan = Plan::new(provenance);
        plan.files.extend(profile);
        match model {
            Some(model) => Distiller {
                model,
                language: view.settings.language.clone().or(self.language.clone()),
                session,
                catalog: &self.catalog,
                models: &self.models,
                stored: view,
            }
            .plan(scratch, plan)
            .await
            .map(Some),
            None => Ok((!plan.files.is_empty()).then_some(plan)),
        }
    }
}

/// A session's plan, and what it was made from.
struct Planned {
    plan: Option<Plan>,
    session: Arc<IndexedSession>,
    /// How many of the transcript's lines had been distilled.
    after_line: usize,
    is_by_model: bool,
    staging: Staging,
}

enum Applied {
    Done(Effects),
    /// The memory has changed since the plan was made, and the draft is left as it was.
    Stale,
}

impl Planned {
    fn apply(&self, draft: &mut Draft) -> Result<Applied> {
        let Self { session, .. } = self;
        let Some(plan) = &self.plan else {
            draft.staging = self.staging.clone();
            return Ok(Applied::Done(Effects::default()));
        };
        let is_withdrawn = draft.session(session.id())?.record.withdrawn.is_some();
        if is_withdrawn || draft.distilled_lines(session.id()) != self.after_line {
            return Ok(Applied::Stale);
        }
        let Ok(effects) = plan.apply(draft, &session.record) else {
            draft.reset();
            return Ok(Applied::Stale);
        };
        draft.staging = self.staging.clone();
        describe(draft, &session.record);
        if self.is_by_model {
            draft.mark_distilled(session.id(), session.record.line_count(), effects.changes, &plan.asides);
        }
        Ok(Applied::Done(effects))
    }
}

fn describe(draft: &mut Draft, session: &Record) {
    let id = &session.session_id;
    if session.onboarding.is_some() && draft.base().profile().is_none() {
        draft.describe(
            Operation::Onboard,
            format!("Initial onboarding for user {} (session: {id})", draft.user),
        );
    } else {
        draft.describe(Operation::Session, format!("Session {id} |"));
    }
    draft.belongs_to(session);
}

fn report(view: &View, id: &SessionId, commit: Option<String>, effects: Effects) -> Result<Report> {
    let created = effects.files.into_iter().map(|file| file.target);
    let created =
        created.filter(|target| target.is_new && target.path != view.profile_path).map(|target| target.name);
    let state = view.state(&view.sessions.get(id).ok_or_else(|| Error::not_found("Session", id))?.record);
    Ok(Report {
        session_id: id.clone(),
        state,
        commit,
        changes: effects.changes,
        secrets_masked: 0,
        usage: Usage::default(),
        created: created.collect(),
        to_erase: ToErase::of(&effects.withdrawn),
        deferred: false,
    })
}
