//! The memory as a person would have it shown: why a fact is there, a file with its facts, and the links between files.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::facts::record;
use super::{FactRecord, Memory};
use crate::base::error::{Error, Result};
use crate::base::ids::{FactId, MemoryPath, UserId};
use crate::base::text;
use crate::document::body::{Kind, plain_heading};
use crate::document::entity::Entity;
use crate::document::ledger::Quote;
use crate::document::links::{leads_to, target_key};
use crate::document::metadata::Filters;
use crate::state::View;

/// On each side of a quote.
const LINES_AROUND: usize = 3;
const MAX_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 4000;
const BYTES_AROUND: usize = 300;

/// A fact with its evidence and its past.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The fact.
    pub fact: FactRecord,
    /// The part of its session's transcript that holds the quote.
    pub transcript: Vec<TranscriptLine>,
    /// The fact, those that it replaced and those that replaced it, oldest first.
    pub history: Vec<FactRecord>,
}

/// A line of a transcript.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct TranscriptLine {
    /// From 1.
    pub line: usize,
    /// Its text.
    pub text: String,
    /// Whether a quote is in it.
    pub quoted: bool,
}

/// A Markdown file, parsed.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Outline {
    /// The frontmatter over the semantic index.
    #[schema(value_type = Object)]
    pub descriptor: serde_json::Map<String, serde_json::Value>,
    pub blocks: Vec<OutlineBlock>,
    /// The file that each wikilink's target leads to.
    pub links: HashMap<String, String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct OutlineBlock {
    /// `heading`, `bullet`, `paragraph` or `code`.
    pub kind: &'static str,
    /// A heading's level, or how far a bullet is indented.
    pub level: usize,
    pub text: String,
    /// For a bullet in a numbered list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact_id: Option<FactId>,
    /// Why it is to be taken with care.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<&'static str>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Node {
    pub path: String,
    pub name: String,
    /// The ontology's name for its type, or `profile`.
    pub r#type: String,
    pub facts: usize,
    /// The files that it links to or names as related.
    pub links: BTreeSet<String>,
}

impl Memory {
    /// Why the memory holds, or held, a fact.
    pub async fn explain(&self, user: &UserId, id: &FactId) -> Result<Explanation> {
        let id = id.clone();
        let explained = self.catalog.read_current(user, None, Filters::default(), move |view| {
            let (entity, fact) = view.fact(&id)?;
            let ledger = &entity.ledger;
            let provenance = fact.provenance(None);
            let chain = ledger.versions(fact).into_iter();
            let mut history: Vec<FactRecord> = chain.filter_map(|fact| record(entity, fact, None)).collect();
            history.sort_by_key(|fact| (fact.replaced_by.is_none(), fact.timestamp));
            let spans: Vec<[usize; 2]> = provenance.quotes.iter().filter_map(|quote| quote.lines).collect();
            let is_near = |line: usize, by: usize| {
                spans.iter().any(|[first, last]| line + by >= *first && line.saturating_sub(by) <= *last)
            };
            let session = provenance.session.as_ref().and_then(|id| view.sessions.get(id));
            let lines = session.into_iter().flat_map(|session| (1..).zip(session.transcript.lines()));
            let transcript = lines.filter(|(line, _)| is_near(*line, LINES_AROUND)).take(MAX_LINES).map(
                |(line, words)| TranscriptLine {
                    line,
                    text: around(words, &provenance.quotes),
                    quoted: is_near(line, 0),
                },
            );
            let fact = record(entity, fact, None).ok_or_else(|| Error::not_found("Fact", &id))?;
            Ok(Explanation { fact, transcript: transcript.collect(), history })
        });
        explained.await
    }

    pub(crate) async fn outline(&self, user: &UserId, path: &str, at: Option<String>) -> Result<Outline> {
        let catalog = self.catalog.clone();
        let path = MemoryPath::new(path)?;
        let outlined = self.catalog.read(user, at, move |view| {
            let file = view
                .read(&catalog.store.branch(&view.user)?, &path)?
                .ok_or_else(|| Error::not_found("File", &path))?;
            let note = Entity::open(path.clone(), Some(&file), "");
            let entity = view.entity(&path);
            let parsed = entity.map_or(&note, |entity| entity);
            let blocks = parsed.file.body.blocks.iter().filter_map(|block| {
                let fact = entity.zip(block.fact()).and_then(|(entity, id)| entity.ledger.get(id));
                let (kind, level, text) = match &block.kind {
                    Kind::Heading { level, title, .. } => ("heading", *level, plain_heading(title)),
                    Kind::Fact { .. } if block.raw.trim_start().starts_with("```") => {
                        let inside = block
                            .raw
                            .lines()
                            .skip(1)
                            .take_while(|line| !line.trim_start().starts_with("```"));
                        ("code", 0, Vec::from_iter(inside).join("\n"))
                    }
                    Kind::Fact { text, .. } => {
                        let indent = block.raw.len() - block.raw.trim_start().len();
                        (
                            if block.is_bullet() { "bullet" } else { "paragraph" },
                            indent.div_ceil(2),
                            text.clone(),
                        )
                    }
                    _ => return None,
                };
                let marks = fact
                    .iter()
                    .flat_map(|fact| [fact.provenance(None).source.mark(), fact.doubt()])
                    .flatten();
                Some(OutlineBlock {
                    kind,
                    level,
                    text,
                    number: block
                        .raw
                        .trim_start()
                        .split_once(['.', ')'])
                        .and_then(|it| it.0.parse().ok())
                        .filter(|_| kind == "bullet"),
                    fact_id: fact.map(|fact| fact.id.clone()),
                    marks: marks.collect(),
                })
            });
            let targets = Targets::new(view);
            let links = text::WIKILINK
                .captures_iter(&file)
                .filter_map(|link| Some((link[1].to_owned(), targets.find(&link[1])?)));
            Ok(Outline {
                descriptor: parsed.file.descriptor().0.clone(),
                blocks: blocks.collect(),
                links: links.collect(),
            })
        });
        outlined.await
    }

    /// The profile first.
    pub(crate) async fn graph(&self, user: &UserId, at: Option<String>) -> Result<Vec<Node>> {
        let drawn = self.catalog.read(user, at, |view| {
            let targets = Targets::new(view);
            let nodes = view.profile().into_iter().chain(view.others()).map(|entity| {
                let body = entity.file.body.render();
                let path = entity.path.to_string();
                let linked = text::WIKILINK.captures_iter(&body).map(|link| link[1].to_owned());
                let links = linked.chain(entity.file.references()).filter_map(|target| targets.find(&target));
                Node {
                    links: links.filter(|other| *other != path).collect(),
                    name: entity.card().name.clone(),
                    r#type: view
                        .ontology
                        .type_at(&entity.path)
                        .map_or("profile", |kind| &kind.name)
                        .to_owned(),
                    facts: entity.current().count(),
                    path,
                }
            });
            Ok(nodes.collect())
        });
        drawn.await
    }
}

/// The line, or of a long one the stretches that hold the quotes.
fn around(line: &str, quotes: &[Quote]) -> String {
    let parts = quotes.iter().flat_map(|quote| quote.text.lines()).filter(|_| line.len() > MAX_LINE_CHARS);
    let mut places: Vec<(usize, usize)> =
        parts.filter_map(|part| line.find(part).map(|at| (at, at + part.len()))).collect();
    places.sort_unstable();
    let (mut shown, mut done) = (String::new(), 0);
    for (start, end) in places {
        let start = line.floor_char_boundary(start.saturating_sub(BYTES_AROUND)).max(done);
        let end = line.ceil_char_boundary(end + BYTES_AROUND).max(start);
        shown.extend([if start > done { "…" } else { "" }, &line[start..end]]);
        done = end;
    }
    if done == 0 {
        text::clip(line, MAX_LINE_CHARS)
    } else {
        shown + if done < line.len() { "…" } else { "" }
    }
}

/// The entities by their file's stem, in lower case.
struct Targets<'a>(HashMap<String, Vec<&'a MemoryPath>>);

impl<'a> Targets<'a> {
    fn new(view: &'a View) -> Self {
        let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
        for entity in view.profile().into_iter().chain(view.others()) {
            by_stem.entry(entity.path.stem().to_lowercase()).or_default().push(&entity.path);
        }
        Self(by_stem)
    }

    fn find(&self, target: &str) -> Option<String> {
        let key = target_key(target.trim_matches(['[', ']']).split('|').next()?).replace(' ', "_");
        self.0.get(text::link_stem(&key))?.iter().find(|path| leads_to(&key, path)).map(ToString::to_string)
    }
}
