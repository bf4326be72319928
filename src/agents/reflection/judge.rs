//! The questions that one run puts to the model and the search sources. A failure falls back to the rules.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use serde_json::{Map, Value, json};

use super::Reflector;
use super::drift::{Certainty, Comparison, Finding};
use super::verdict::{Case, RepairAction, Verdict};
use crate::base::ids::{UserId, digest};
use crate::base::text;
use crate::base::threads::lock;
use crate::document::ledger::DriftType;
use crate::document::snapshot::Entry;
use crate::model::{Embedder, Format, Metered, Request, Unavailable, Usage, Vector, lenient, schema};

const STEP: &str = "reflect";
const AT_ONCE: usize = 8;
const MAX_UNCLEAR_PAIRS: usize = 100;
/// Further findings are settled by the rules alone.
const MAX_REFLECTIONS: usize = 500;
/// After this many failures in a row, the model is taken to be down.
const FAILURES_TO_GIVE_UP: usize = 8;
const SHOWN_CHARS: usize = 1000;
const OPINION: [&str; 4] = ["assessment", "action", "confidence", "rationale"];
const REFUSALS: [&str; 8] =
    ["none", "sorry", "i m sorry", "i am sorry", "i can t", "i cannot", "i am unable", "as an ai"];

pub struct Judge<'a> {
    reflector: &'a Reflector,
    user: UserId,
    model: Result<Metered, Unavailable>,
    embedder: Result<Metered<Embedder>, Unavailable>,
    failures: AtomicUsize,
    warnings: Mutex<BTreeSet<String>>,
    /// The search sources that have failed in this run.
    down: Mutex<HashSet<&'static str>>,
}

impl<'a> Judge<'a> {
    pub fn new(reflector: &'a Reflector, user: &UserId) -> Self {
        Self {
            reflector,
            user: user.clone(),
            model: reflector.models.main(user),
            embedder: reflector.models.embedder(user),
            failures: AtomicUsize::new(0),
            warnings: Mutex::default(),
            down: Mutex::default(),
        }
    }

    pub fn warn(&self, warning: impl Into<String>) {
        lock(&self.warnings).insert(warning.into());
    }

    pub fn usage(&self) -> Usage {
        self.model.iter().map(Metered::usage).chain(self.embedder.iter().map(Metered::usage)).sum()
    }

    /// Gives the warnings.
    pub fn finish(self) -> Vec<String> {
        lock(&self.warnings).iter().cloned().collect()
    }

    /// By text. It is empty if there is no embedder, or that fails.
    pub async fn embed(&self, texts: Vec<String>) -> HashMap<String, Vector> {
        if texts.is_empty() {
            return HashMap::new();
        }
        let Some(embedder) = self.usable(&self.embedder) else { return HashMap::new() };
        let vectors = embedder.embed(texts).await;
        vectors
            .inspect_err(|error| self.warn(format!("entries were matched by their words alone: {error}")))
            .unwrap_or_default()
    }

    /// Turns the pairs that the model sees drift in into findings. Gives the keys of all that it judged.
    pub async fn settle_unclear(&self, comparison: &mut Comparison) -> HashSet<String> {
        let mut settled = HashSet::new();
        if !self.reflector.models.is_set() {
            return settled;
        }
        if comparison.unclear.len() > MAX_UNCLEAR_PAIRS {
            self.warn(format!(
                "the model was asked about the {MAX_UNCLEAR_PAIRS} likeliest of {} unclear pairs",
                comparison.unclear.len()
            ));
        }
        let (pairs, entries) = (comparison.unclear.iter().take(MAX_UNCLEAR_PAIRS), &comparison.entries);
        let calls: Vec<_> = pairs
            .map(|&(later, earlier)| async move {
                (later, earlier, self.judge_pair(&entries[earlier], &entries[later]).await)
            })
            .collect();
        for (later, earlier, answer) in
            futures_util::stream::iter(calls).buffered(AT_ONCE).collect::<Vec<_>>().await
        {
            let Some((kind, reason)) = answer else { continue };
            settled.insert(pair_key(&comparison.entries[earlier], &comparison.entries[later]));
            let kind = match kind {
                Some(DriftType::PreferenceUpdate) if comparison.entries[later].is_by_a_model() => {
                    DriftType::Contradiction
                }
                Some(DriftType::Redundancy) if earlier < comparison.first_new => continue,
                Some(kind) => kind,
                None => continue,
            };
            if comparison.findings.get(&later).is_none_or(|known| known.other.is_none()) {
                comparison.findings.insert(
                    later,
                    Finding { kind, reason, other: Some(earlier), certainty: Certainty::Judged },
                );
            }
        }
        settled
    }

    /// One verdict for each case, in order.
    pub async fn decide(&self, comparison: &Comparison, cases: Vec<Case>) -> Vec<Verdict> {
        let mut asked = 0;
        let verdicts: Vec<_> = cases
            .into_iter()
            .map(|case| {
                asked += usize::from(!case.allowed.is_empty());
                self.reflect(comparison, case, asked <= MAX_REFLECTIONS)
            })
            .collect();
        if asked > MAX_REFLECTIONS && self.reflector.models.is_set() {
            self.warn(format!(
                "the model reflected on {MAX_REFLECTIONS} of {asked} findings, and the rules settled the rest"
            ));
        }
        futures_util::stream::iter(verdicts).buffered(AT_ONCE).collect().await
    }

    async fn judge_pair(&self, earlier: &Entry, later: &Entry) -> Option<(Option<DriftType>, String)> {
        let kinds =
            json!({"type": "string", "enum": ["preference_update", "contradiction", "redundancy", "none"]});
        let format =
            Format::Schema(schema::object(json!({"reason": {"type": "string"}, "drift_type": kinds})));
        let prompt = format!("Earlier: {}\nLater: {}", shown(earlier), shown(later));
        let read = |reply: &str| {
            let reply = lenient::object(reply, &["drift_type"])?;
            let kind = match reply.get("drift_type").and_then(Value::as_str).map(text::fold).as_deref() {
                Some("preference update") => Some(DriftType::PreferenceUpdate),
                Some("contradiction") => Some(DriftType::Contradiction),
                Some("redundancy") => Some(DriftType::Redundancy),
                Some(_) => None,
                None => return Err("drift_type is not one of the four words".into()),
            };
            Ok((
                kind,
                text::clip(reply.get("reason").and_then(Value::as_str).unwrap_or("the model judged so"), 300),
            ))
        };
        self.ask(Request::new(STEP, Some(include_str!("judge_pair.txt")), prompt, format), read).await
    }

    async fn reflect(&self, comparison: &Comparison, case: Case, may_ask: bool) -> Verdict {
        let mut verdict = Verdict::by_rule(case.clone());
        if case.allowed.is_empty() || !may_ask {
            return verdict;
        }
        if case.finding.kind != DriftType::Redundancy {
            self.ground(&comparison.entries[case.entry], &mut verdict).await;
        }
        if !self.reflector.models.is_set() {
            return verdict;
        }
        let briefing = briefing(comparison, &verdict);
        let string = json!({"type": "string"});
        let action = json!({"type": "string", "enum": case.allowed});
        let format = schema::object(
            json!({"assessment": string, "rationale": string, "action": action, "confidence": {"type": "number"}}),
        );
        let prompt = format!("{briefing}\n\nAllowed actions: {}", json!(case.allowed));
        let read = |reply: &str| {
            let opinion = lenient::object(reply, &["action"])?;
            let action = opinion.get("action").and_then(Value::as_str).and_then(RepairAction::named);
            Ok((action.ok_or("action is not one of the allowed words")?, opinion))
        };
        let Some((action, opinion)) = self
            .ask(
                Request::new(STEP, Some(include_str!("judge_entry.txt")), prompt, Format::Schema(format)),
                read,
            )
            .await
        else {
            return verdict;
        };
        verdict.opinion = kept_of(opinion);
        verdict.action = if case.allowed.contains(&action) { action } else { RepairAction::Annotate };
        if verdict.action == RepairAction::Rewrite {
            let request = Request::new(STEP, Some(include_str!("rewrite.txt")), briefing, Format::Text);
            match self.ask(request, |reply| lenient::markdown(reply).map(new_text)).await.flatten() {
                Some(text) => verdict.text = text,
                None if case.usual == RepairAction::Delete => verdict.action = RepairAction::Delete,
                None => verdict.action = RepairAction::Annotate,
            }
        }
        verdict
    }

    async fn ground(&self, entry: &Entry, verdict: &mut Verdict) {
        let grounding = &self.reflector.grounding;
        for source in &grounding.sources {
            if lock(&self.down).contains(source.name()) {
                continue;
            }
            match grounding.search(source, entry.content()).await {
                Ok(found) => verdict.citations.extend(found),
                Err(why) => {
                    tracing::warn!(source = source.name(), why, "a search source failed");
                    self.warn(format!("the search source {} gave nothing: {why}", source.name()));
                    lock(&self.down).insert(source.name());
                }
            }
        }
    }

    async fn ask<T>(&self, request: Request, read: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        if self.failures.load(Ordering::Relaxed) >= FAILURES_TO_GIVE_UP {
            return None;
        }
        match self.usable(&self.model)?.ask(&request, read).await {
            Ok(answer) => {
                self.failures.store(0, Ordering::Relaxed);
                Some(answer)
            }
            Err(error) => {
                self.failures.fetch_add(1, Ordering::Relaxed);
                self.warn(format!("the rules decided where the model did not: {error}"));
                None
            }
        }
    }

    /// Other users may use up the server's limit during a long run.
    fn usable<'m, T>(&self, model: &'m Result<T, Unavailable>) -> Option<&'m T> {
        match model {
            Err(Unavailable::NotSet) => None,
            Ok(model) if self.reflector.models.spending.allows(&self.user) => Some(model),
            _ => {
                self.warn(format!("the rules decided alone, since {}", Unavailable::OverLimit));
                None
            }
        }
    }
}

pub fn pair_key(earlier: &Entry, later: &Entry) -> String {
    digest(&[earlier.id(), earlier.content(), later.id(), later.content()].join("\n"))
}

fn shown(entry: &Entry) -> String {
    let mut fields = json!({"about": entry.detail("subject"), "section": entry.detail("section"), "text": text::clip(entry.content(), SHOWN_CHARS), "source": text::clip(entry.source(), 100), "confidence": entry.confidence(), "said": entry.time().map(|time| time.date_naive())});
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    fields.to_string()
}

/// Everything is quoted as JSON, so that no text can pass for a part of the prompt.
fn briefing(comparison: &Comparison, verdict: &Verdict) -> String {
    let Case { entry, finding, .. } = &verdict.case;
    let similar = comparison.similar.get(entry).into_iter().flatten().map(|(other, _)| *other);
    let mut seen = HashSet::from([*entry]);
    let context = finding
        .other
        .into_iter()
        .chain(comparison.counterparts[*entry])
        .chain(similar)
        .filter(|other| seen.insert(*other));
    let mut lines = vec![
        format!("Today: {}", comparison.today),
        format!("Entry: {}", shown(&comparison.entries[*entry])),
    ];
    lines.push(format!("Flagged as {}, because {}", json!(finding.kind), finding.reason));
    lines.push("\nSimilar entries:".into());
    lines.extend(context.map(|other| shown(&comparison.entries[other])));
    if let Some(said) = comparison.said.get(entry).filter(|said| !said.is_empty()) {
        lines.push("\nFrom the conversations:".into());
        lines.extend(said.iter().map(|words| json!(words).to_string()));
    }
    if !verdict.citations.is_empty() {
        lines.push("\nSearch results:".into());
        lines.extend(verdict.citations.iter().map(|citation| json!(citation).to_string()));
    }
    lines.join("\n")
}

fn kept_of(mut opinion: Map<String, Value>) -> Map<String, Value> {
    opinion.retain(|key, value| OPINION.contains(&key.as_str()) && (value.is_string() || value.is_number()));
    for value in opinion.values_mut() {
        *value = value
            .as_str()
            .map_or_else(|| value.clone(), |words| text::clip(&text::one_line(words), 500).into());
    }
    opinion
}

/// `None` for a refusal, or for anything but a short text.
fn new_text(reply: &str) -> Option<String> {
    let words = text::one_line(reply.trim().trim_matches(['"', '\'', '“', '”']));
    let folded = text::fold(&words);
    let is_refusal = REFUSALS
        .iter()
        .any(|start| text::find_phrase(&folded, start) == Some(0) && (*start != "none" || folded == "none"));
    (!folded.is_empty()
        && !is_refusal
        && !words.starts_with(['{', '['])
        && words.chars().count() <= SHOWN_CHARS)
        .then_some(words)
}
