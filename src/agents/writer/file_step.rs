//! The second step: one call for one file, which the model is shown by itself.

use std::collections::HashMap;

use super::distil::PreparedPart;
use super::plan::{FilePlan, Target};
use super::replies::Updates;
use super::resolve::Resolver;
use super::second_chance::settle;
use super::{briefing, schemas, shortlist};
use crate::base::error::Result;
use crate::base::text;
use crate::document::file::EntityFile;
use crate::document::ledger::{Provenance, fact_key};
use crate::document::ontology::Prompt;
use crate::model::{Format, Metered, lenient};
use crate::state::{IndexedEntity, View};

enum Answer {
    Updates(Updates),
    WholeFile(String),
}

/// `targets` are all the files that the session writes to.
pub async fn write(
    model: &Metered,
    prepared: &PreparedPart<'_>,
    view: &View,
    targets: &[Target],
    target: &Target,
) -> Result<FilePlan> {
    let begun = || IndexedEntity::new(view.begun_entity(&target.path, &target.name));
    let stored = view.entity(&target.path).map_or_else(begun, IndexedEntity::clone);
    let entity = &view.withdrawals().entity(&stored).unwrap_or(stored);
    let prompts = &view.ontology.prompts;
    let kind = view.ontology.type_of(&target.path);
    let is_profile = target.path == view.profile_path;
    let (step, prompt): (_, &Prompt) = match (target.is_new, is_profile, &prompts.onboard_profile) {
        (true, true, Some(own)) => ("create", own),
        (true, false, _) => ("create", &prompts.create),
        _ => ("update", &prompts.update),
    };
    let grounds = prepared.grounds(prompt);
    let takes_markdown = step == "create" && !grounds.quotes_required;
    let shown = shortlist::facts(entity, &prepared.subject);
    let format = match prompt.overridden {
        false => Format::Schema(schemas::one_file(kind, !shown.is_empty(), prepared.spoken.len())),
        true if takes_markdown => Format::Text,
        true => Format::Json,
    };
    let mut request = prepared.briefing.request(step, prompt, format, |name| match name {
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
    request.bounds = vec![("updates", prepared.most_news + shown.len())];
    let read = |reply: &str| Ok((Answer::read(reply, takes_markdown)?, reply.to_owned()));
    let labels = shown.iter().map(|fact| fact.id.clone()).collect();
    let mut resolver = Resolver::new(view, target.clone(), grounds, labels);
    match model.ask(&request, read).await? {
        (Answer::WholeFile(text), _) => {
            resolver.plan.whole = Some((text.clone(), provenances(&text, &resolver)))
        }
        (Answer::Updates(answer), reply) => {
            resolver.plan.keep_empty = answer.updates.is_empty()
                && text::find_phrase(&prepared.spoken, &text::fold(&target.name)).is_some();
            settle(model, &mut resolver, &answer.updates, &request, &reply).await?;
            resolver.plan.index = answer.index;
        }
    }
    Ok(resolver.plan)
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

fn provenances(file: &str, resolver: &Resolver) -> HashMap<String, Provenance> {
    let body = EntityFile::parse(file).body;
    body.lines()
        .filter_map(|line| Some((fact_key(line.text), resolver.matched_provenance(line.text)?)))
        .collect()
}
