//! Asks the model what a session changes. One call reads a part and edits any file; a file that it only names gets its own.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::briefing::{self, Briefing};
use super::editor::Editor;
use super::evidence::Transcript;
use super::overview::{self, Overview};
use super::parts::{self, Part};
use super::plan::{Effects, FilePlan, Plan, Target};
use super::replies::{Identified, QuotedAside};
use super::resolve::Grounds;
use super::second_chance::settle;
use super::shortlist::Subject;
use super::targets::Targets;
use super::{file_step, own_steps, schemas, shortlist};
use crate::agents::meaning;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::threads::yielding;
use crate::document::ledger::{Heard, Provenance};
use crate::document::ontology::Prompt;
use crate::document::session::Aside;
use crate::model::{Format, Metered, Models, Request};
use crate::search::Query;
use crate::state::{Catalog, Draft, IndexedSession, View};

pub struct Distiller<'a> {
    pub model: &'a Metered,
    pub language: Option<String>,
    pub session: &'a Arc<IndexedSession>,
    pub catalog: &'a Arc<Catalog>,
    pub models: &'a Models,
    /// As committed. Only what is stored is embedded.
    pub stored: &'a Arc<View>,
}

/// One part of the session, prepared for asking about.
pub struct PreparedPart<'a> {
    pub briefing: Briefing,
    pub subject: Subject,
    /// Folded, for finding names.
    pub spoken: String,
    pub most_news: usize,
    transcript: Transcript,
    /// For a prompt of two steps, it lists entities and labels no fact.
    overview: Overview,
    provenance: &'a Provenance,
    heard: Heard,
}

/// A plan, and the memory as it will be with it.
struct Progress {
    plan: Plan,
    scratch: Draft,
    effects: Effects,
}

impl PreparedPart<'_> {
    pub fn grounds(&self, prompt: &Prompt) -> Grounds<'_> {
        Grounds {
            transcript: &self.transcript,
            record: &self.briefing.record,
            provenance: self.provenance,
            quotes_required: prompt.asks_for_quotes(),
            heard: &self.heard,
            memory: &self.overview.text,
        }
    }
}

impl Progress {
    fn add(&mut self, files: Vec<FilePlan>) -> Result<()> {
        for file in files {
            file.apply(&mut self.scratch, &self.plan.provenance, &mut self.effects)
                .map_err(|_| Error::Internal("a plan does not fit the state that it was made for".into()))?;
            self.plan.files.push(file);
        }
        Ok(())
    }
}

impl Distiller<'_> {
    /// Extends the plan with all that is not yet distilled. Each part sees the edits of those before it.
    pub async fn plan(&self, scratch: Draft, mut plan: Plan) -> Result<Plan> {
        let done = scratch.distilled_lines(self.session.id());
        let shown = scratch.withdrawals().session_to_distil(self.session, done);
        let parts = parts::split(shown.as_ref().unwrap_or(self.session), done, self.model.context_tokens());
        let (provenance, given) = (plan.provenance.clone(), std::mem::take(&mut plan.files));
        let mut progress = Progress { plan, scratch, effects: Effects::default() };
        progress.add(given)?;
        for (number, part) in (1..).zip(&parts) {
            self.read(part, &provenance, &mut progress).await.map_err(|error| match error {
                Error::Model(why) if parts.len() > 1 => {
                    Error::Model(format!("part {number} of {}: {why}", parts.len()))
                }
                other => other,
            })?;
        }
        let Progress { mut plan, scratch, effects } = progress;
        let told = match parts.as_slice() {
            [] => return Ok(plan),
            [only] => only.render(&self.session.record),
            _ => plan.summaries.join("\n"),
        };
        own_steps::run(self.model, &self.briefing(&scratch, told), &scratch, &effects, &mut plan).await?;
        Ok(plan)
    }

    async fn read(&self, part: &Part, provenance: &Provenance, progress: &mut Progress) -> Result<()> {
        let view = View::clone(&progress.scratch);
        let prepared = self.prepare(part, provenance, &progress.scratch).await?;
        let (prompt, mut request) = self.first_request(&prepared.briefing, &prepared.overview.text, &view);
        request.bounds = vec![
            ("entities_to_create", prepared.most_news),
            ("entities_to_update", view.others().count()),
            ("updates", prepared.most_news + prepared.overview.labels.len()),
            ("asides", part.turns.len()),
        ];
        let read = |reply: &str| Ok((Identified::read(reply)?, reply.to_owned()));
        let (identified, reply) = self.model.ask(&request, read).await?;

        let targets = Targets::new(&view, &self.session.record, &identified);
        let mut editor = Editor::new(&view, &targets, &prepared.overview, prepared.grounds(prompt));
        settle(self.model, &mut editor, &identified.updates, &request, &reply).await?;
        let mut files = editor.finish();
        files.iter_mut().for_each(|file| targets.describe(file));
        let edited: Vec<Target> = files.iter().map(|file| file.target.clone()).collect();
        progress.add(files)?;

        let (named, unfinished) = self.unfinished(&identified, &targets, edited, &progress.scratch);
        let calls = unfinished
            .iter()
            .map(|it| file_step::write(self.model, &prepared, &progress.scratch, &named, it));
        let mut files = try_join_all(calls).await?;
        files.iter_mut().for_each(|file| targets.describe(file));
        progress.add(files)?;

        let aside = |QuotedAside { kind, ends }: &QuotedAside| {
            Some(Aside { kind: *kind, lines: prepared.transcript.lines_between(ends)? })
        };
        progress.plan.asides.extend(identified.asides.iter().filter_map(aside));
        progress
            .plan
            .summaries
            .extend(Some(identified.summary.clone()).filter(|summary| !summary.is_empty()));
        Ok(())
    }

    async fn prepare<'p>(
        &self,
        part: &Part,
        provenance: &'p Provenance,
        scratch: &Draft,
    ) -> Result<PreparedPart<'p>> {
        let (view, today, spoken) = (View::clone(scratch), scratch.today(), part.spoken_text());
        let is_single_step = self.single_step(&view).is_some();
        let (_, bare) = self.first_request(&self.briefing(&view, String::new()), "", &view);
        let room = overview::room_beside(bare.bytes());
        let sentences = if overview::is_whole(&view, room) {
            Vec::new()
        } else {
            shortlist::sentences_to_embed(&part.turns)
        };
        let meaning = meaning::prepare(self.catalog, self.models, self.stored, sentences).await.meaning;
        let (overview, subject, spoken) = yielding(move || {
            let subject = Subject { query: Query::of(&spoken), meaning };
            let overview = if is_single_step {
                Overview::of(&view, &spoken, &subject, today, room)
            } else {
                Overview { text: shortlist::entities(&view, &spoken, &subject, today), labels: Vec::new() }
            };
            Ok((overview, subject, text::fold(&spoken)))
        })
        .await?;
        Ok(PreparedPart {
            briefing: self.briefing(scratch, part.render(&self.session.record)),
            subject,
            spoken,
            most_news: part.most_news(),
            transcript: Transcript::new(&part.turns),
            overview,
            provenance,
            heard: scratch.heard().up_to(self.session.record.arrival, self.session.record.line_count()),
        })
    }

    fn briefing(&self, view: &View, transcript: String) -> Briefing {
        Briefing {
            user: view.user.clone(),
            ontology: view.ontology.clone(),
            record: self.session.record.clone(),
            language: briefing::language_rule(self.language.as_deref(), view),
            transcript,
        }
    }

    fn single_step<'v>(&self, view: &'v View) -> Option<&'v Prompt> {
        view.ontology.prompts.single_step(self.session.record.onboarding.is_some())
    }

    fn first_request<'v>(&self, briefing: &Briefing, memory: &str, view: &'v View) -> (&'v Prompt, Request) {
        let prompts = &view.ontology.prompts;
        let own = prompts.onboard_identify.as_ref().filter(|_| self.session.record.onboarding.is_some());
        let (prompt, schema) = match self.single_step(view) {
            Some(prompt) => (prompt, schemas::single_step(&view.ontology)),
            None => (own.unwrap_or(&prompts.identify), schemas::identify(&view.ontology)),
        };
        let format = if prompt.overridden { Format::Json } else { Format::Schema(schema) };
        let request = briefing.request("identify", prompt, format, |name| match name {
            "profile" => shortlist::profile_core(view),
            _ => memory.to_owned(),
        });
        (prompt, request)
    }

    /// All the files that the reply is about, and those of them that need a call of their own.
    fn unfinished(
        &self,
        identified: &Identified,
        targets: &Targets,
        edited: Vec<Target>,
        now: &View,
    ) -> (Vec<Target>, Vec<Target>) {
        let wants_profile = identified.profile || self.session.record.onboarding.is_some();
        let listed = targets.listed().iter().map(|(_, target)| target.clone());
        let mut named: Vec<Target> = Vec::new();
        for target in
            wants_profile.then(|| Target::profile(now)).into_iter().chain(listed).chain(edited.clone())
        {
            if !targets.is_closed(&target.path) && named.iter().all(|known| known.path != target.path) {
                named.push(now.entity(&target.path).map_or(target, Target::existing));
            }
        }
        let was_cut_short = identified.updates.len() == schemas::MAX_UPDATES_AT_ONCE;
        let is_unfinished =
            |target: &&Target| was_cut_short || edited.iter().all(|it| it.path != target.path);
        let unfinished = named.iter().filter(is_unfinished).cloned().collect();
        (named, unfinished)
    }
}
