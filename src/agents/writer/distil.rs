//! Asks the model what a session changes: per part, one call to identify, then one per file, side by side.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::briefing::{self, Briefing};
use super::evidence::Transcript;
use super::parts::{self, Part};
use super::plan::{Effects, FilePlan, Plan, Target};
use super::replies::{Identified, Update, Updates};
use super::resolve::{Grounds, Resolver};
use super::shortlist::Subject;
use super::wording::Wording;
use super::{own_steps, shortlist};
use crate::agents::meaning;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::threads::yielding;
use crate::document::file::EntityFile;
use crate::document::ledger::{Provenance, fact_key};
use crate::document::names::name_key;
use crate::document::ontology::Prompt;
use crate::model::{Format, Metered, Models, Request, lenient};
use crate::search::Query;
use crate::state::{Catalog, Draft, IndexedEntity, IndexedSession, View};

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
struct PreparedPart<'a> {
    briefing: Briefing,
    transcript: Transcript,
    subject: Subject,
    /// Folded, for finding names.
    spoken: String,
    provenance: &'a Provenance,
}

enum Answer {
    Updates(Updates),
    WholeFile(String),
}

impl Distiller<'_> {
    /// Extends the plan with all that is not yet distilled. Each part sees the edits of those before it.
    pub async fn plan(&self, mut scratch: Draft, mut plan: Plan) -> Result<Plan> {
        let mut effects = Effects::default();
        let shown = scratch.withdrawals().session(self.session);
        let parts = parts::split(&shown, scratch.distilled_lines(self.session.id()));
        let provenance = plan.provenance.clone();
        let mut applied = 0;
        let mut catch_up = |plan: &Plan, scratch: &mut Draft| {
            let done = plan.files[applied..]
                .iter()
                .try_for_each(|file| file.apply(scratch, &provenance, &mut effects));
            applied = plan.files.len();
            done.map_err(|_| Error::Internal("a plan does not fit the state that it was made for".into()))
        };
        for (number, part) in (1..).zip(&parts) {
            catch_up(&plan, &mut scratch)?;
            let (summary, files) =
                self.read(part, &mut scratch, &provenance).await.map_err(|error| match error {
                    Error::Model(why) if parts.len() > 1 => {
                        Error::Model(format!("part {number} of {}: {why}", parts.len()))
                    }
                    other => other,
                })?;
            plan.summaries.extend(Some(summary).filter(|summary| !summary.is_empty()));
            plan.files.extend(files);
        }
        catch_up(&plan, &mut scratch)?;
        let told = if let [only] = parts.as_slice() {
            only.render(&self.session.record)
        } else {
            plan.summaries.join("\n")
        };
        own_steps::run(self.model, &self.briefing(&scratch, told), &scratch, &effects, &mut plan).await?;
        Ok(plan)
    }

    fn briefing(&self, view: &View, transcript: String) -> Briefing {
        let user = view.user.clone();
        let ontology = view.ontology.clone();
        Briefing {
            user,
            ontology,
            record: self.session.record.clone(),
            language: self.language.clone(),
            transcript,
        }
    }

    async fn read(
        &self,
        part: &Part,
        scratch: &mut Draft,
        provenance: &Provenance,
    ) -> Result<(String, Vec<FilePlan>)> {
        let view = View::clone(scratch);
        let spoken = part.spoken_text();
        let today = scratch.today();
        let sentences = shortlist::sentences_to_embed(&view, &part.turns);
        let meaning = meaning::prepare(self.catalog, self.models, self.stored, sentences).await.meaning;
        let (known, subject, spoken) = yielding(move || {
            let subject = Subject { query: Query::of(&spoken), meaning };
            Ok((shortlist::entities(&view, &spoken, &subject, today), subject, text::fold(&spoken)))
        })
        .await?;
        let briefing = self.briefing(scratch, part.render(&self.session.record));
        let prepared =
            PreparedPart { briefing, transcript: Transcript::new(&part.turns), subject, spoken, provenance };
        let identified = self.identify(&prepared, scratch, &known).await?;
        let targets = self.targets(&identified, scratch);
        let mut entities = Vec::new();
        for target in &targets {
            let known = scratch.entities.get(&target.path).filter(|_| !target.is_new).cloned();
            let begun =
                || Arc::new(IndexedEntity::new(scratch.start_entity(&target.path, &target.name).clone()));
            let entity = known.unwrap_or_else(begun);
            entities.push(scratch.withdrawals().entity(&entity).map_or(entity, Arc::new));
        }
        let calls = targets
            .iter()
            .zip(&entities)
            .map(|(target, entity)| self.write(&prepared, scratch, &targets, target, entity));
        Ok((identified.summary, try_join_all(calls).await?))
    }

    async fn identify(&self, prepared: &PreparedPart<'_>, view: &View, known: &str) -> Result<Identified> {
        let prompts = &view.ontology.prompts;
        let own = prompts.onboard_identify.as_ref().filter(|_| self.session.record.onboarding.is_some());
        let prompt = own.unwrap_or(&prompts.identify);
        let format =
            if prompt.overridden { Format::Json } else { Format::Schema(Identified::schema(&view.ontology)) };
        let request = prepared.briefing.request("identify", prompt, format, |name| match name {
            "profile" => shortlist::profile_core(view),
            _ => known.to_owned(),
        });
        self.model.ask(&request, Identified::read).await
    }

    /// The files to write. A name that exists is an update and any other a new file, whichever list it was in.
    fn targets(&self, identified: &Identified, view: &View) -> Vec<Target> {
        let record = &self.session.record;
        let existing = |entity: &IndexedEntity| Target {
            path: entity.path.clone(),
            name: entity.name(),
            summary: String::new(),
            is_new: false,
        };
        let profile = view.profile().map(existing).unwrap_or_else(|| Target {
            path: view.profile_path.clone(),
            name: view.user.to_string(),
            summary: String::new(),
            is_new: true,
        });
        let mut targets =
            Vec::from_iter((identified.profile || record.onboarding.is_some()).then(|| profile.clone()));
        for named in &identified.entities {
            let kind = view.ontology.type_named(&named.kind);
            let same = |target: &Target| name_key(&target.name) == name_key(&named.name);
            let target = match view.named(&named.name, kind) {
                Some(entity) => existing(entity),
                None if same(&profile) || name_key(&named.name) == "user" => profile.clone(),
                None if targets.iter().any(same) => continue,
                None => {
                    let taken: Vec<_> = targets.iter().map(|target| target.path.clone()).collect();
                    let path = view.free_path(
                        &named.name,
                        kind.unwrap_or(&view.ontology.types[0]),
                        record.date,
                        &taken,
                    );
                    Target { path, name: named.name.clone(), summary: named.summary.clone(), is_new: true }
                }
            };
            if targets.iter().all(|known| known.path != target.path) {
                targets.push(target);
            }
        }
        let has_template = record.onboarding.as_ref().is_some_and(|onboarding| onboarding.template.is_some());
        targets.retain(|target| !has_template || target.path != view.profile_path);
        targets
    }

    async fn write(
        &self,
        prepared: &PreparedPart<'_>,
        view: &View,
        targets: &[Target],
        target: &Target,
        entity: &IndexedEntity,
    ) -> Result<FilePlan> {
        let prompts = &view.ontology.prompts;
        let kind = view.ontology.type_of(&target.path);
        let is_profile = target.path == view.profile_path;
        let (step, prompt): (_, &Prompt) = match (target.is_new, is_profile, &prompts.onboard_profile) {
            (true, true, Some(own)) => ("create", own),
            (true, false, _) => ("create", &prompts.create),
            _ => ("update", &prompts.update),
        };
        let grounds = Grounds {
            transcript: &prepared.transcript,
            record: &self.session.record,
            provenance: prepared.provenance,
            quotes_required: prompt.asks_for_quotes(),
        };
        let takes_markdown = step == "create" && !grounds.quotes_required;
        let shown = shortlist::facts(entity, &prepared.subject);
        let format = match prompt.overridden {
            false => Format::Schema(Updates::schema(kind, !shown.is_empty(), prepared.spoken.len())),
            true if takes_markdown => Format::Text,
            true => Format::Json,
        };
        let request = prepared.briefing.request(step, prompt, format, |name| match name {
            "file_path" => target.path.to_string(),
            "file_path_name" => target.path.file_name().to_owned(),
            "file_content" => briefing::excerpt(entity, &shown),
            "file_rules" => prepared.briefing.file_rules(kind, is_profile),
            "facts" => briefing::labelled(entity, kind, &shown),
            "other_files" => briefing::other_files(targets, target),
            "entity_name" => target.name.clone(),
            "entity_summary" => target.summary.clone(),
            "example_file_name" => view.profile_path.to_string(),
            _ => view
                .profile()
                .map(|profile| {
                    let shown = view.withdrawals().entity(profile);
                    briefing::excerpt(
                        shown.as_ref().unwrap_or(profile),
                        &shortlist::facts(profile, &prepared.subject),
                    )
                })
                .unwrap_or_default(),
        });
        let read = |reply: &str| Ok((Answer::read(reply, takes_markdown)?, reply.to_owned()));
        let mut plan = FilePlan::new(target.clone());
        match self.model.ask(&request, read).await? {
            (Answer::WholeFile(text), _) => plan.whole = Some((text.clone(), provenances(&text, grounds))),
            (Answer::Updates(answer), reply) => {
                let labels = shown.iter().map(|fact| fact.id.clone()).collect();
                let wording = Wording::new(&view.ontology, &target.path);
                let mut resolver = Resolver::new((**entity).clone(), wording, grounds, labels);
                plan.keep_empty = answer.updates.is_empty()
                    && text::find_phrase(&prepared.spoken, &text::fold(&target.name)).is_some();
                self.settle(&mut resolver, &answer.updates, &request, &reply).await?;
                (plan.edits, plan.unplaced, plan.index) = (resolver.edits, resolver.unplaced, answer.index);
            }
        }
        Ok(plan)
    }

    /// Takes the sound updates, and gives the model one chance to mend the others.
    async fn settle(
        &self,
        resolver: &mut Resolver<'_>,
        updates: &[Update],
        request: &Request,
        reply: &str,
    ) -> Result<()> {
        let mut faulty = Vec::new();
        let mut faults = String::new();
        for (number, update) in (1..).zip(updates) {
            if let Err(why) = resolver.offer(update) {
                faulty.push(update);
                faults.push_str(&format!("- Update {number}: {why}.\n"));
            }
        }
        if faulty.is_empty() {
            return Ok(());
        }
        let correction = format!(
            "These updates could not be applied:\n{faults}The others are done. Answer with the same kind of JSON \
             object, holding only these updates, corrected. Copy quotes exactly from the transcript, and leave out \
             an update that it does not support."
        );
        let second = self.model.ask(&request.corrected(reply, &correction), Updates::read).await?;
        let is_done = |update: &&Update| updates.contains(update) && !faulty.contains(update);
        let mended: Vec<&Update> = second.updates.iter().filter(|update| !is_done(update)).collect();
        let alike = |a: &Update, b: &Update| {
            a.replacement_text == b.replacement_text || (!a.quotes.is_empty() && a.quotes == b.quotes)
        };
        // What the model dropped instead of mending still goes on record.
        let dropped = faulty.iter().filter(|old| !mended.iter().any(|new| alike(old, new)));
        let dropped: Vec<&Update> =
            dropped.copied().take(faulty.len().saturating_sub(mended.len())).collect();
        mended.into_iter().chain(dropped).for_each(|update| resolver.force(update));
        Ok(())
    }
}

impl Answer {
    fn read(reply: &str, takes_markdown: bool) -> Result<Self, String> {
        let updates = Updates::read(reply).map(Self::Updates);
        if updates.is_ok() || !takes_markdown {
            return updates;
        }
        let markdown = lenient::markdown(reply)?;
        let starts_file =
            |line: &&str| line.starts_with('#') || line.starts_with("/START") || line.trim_end() == "---";
        let chatter: usize =
            markdown.split_inclusive('\n').take_while(|line| !starts_file(line)).map(str::len).sum();
        let file = &markdown[chatter..];
        let is_farewell = |last: &str| last.starts_with(char::is_alphabetic) && last.ends_with(['!', '?']);
        match file.rsplit_once("\n\n").filter(|(_, last)| is_farewell(last)).map_or(file, |(file, _)| file) {
            "" => Err("the reply is not a Markdown file with a heading".into()),
            file => Ok(Self::WholeFile(format!("{file}\n"))),
        }
    }
}

fn provenances(file: &str, grounds: Grounds) -> HashMap<String, Provenance> {
    let body = EntityFile::parse(file).body;
    body.lines()
        .filter_map(|line| Some((fact_key(line.text), grounds.provenance(&[], line.text).ok()??)))
        .collect()
}
