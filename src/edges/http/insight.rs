//! A fact's evidence, a parsed file, the link graph, and finding words.

use axum::extract::State;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::facts::FactPath;
use super::files::{At, FilePath};
use super::input::{Params, PathParams, User, UserPath, input};
use super::reply::{Reply, Success, success};
use crate::Explanation;
use crate::memory::{Matches, Node, Outline};

#[derive(Serialize, ToSchema)]
pub struct Graph {
    entities: Vec<Node>,
}

/// Gives a fact with its quote in the transcript, and the facts before and after it
#[utoipa::path(
    get, path = "/memory/{user_id}/facts/{fact_id}", operation_id = "explain_fact", tag = "facts", params(UserPath, FactPath),
    responses((status = OK, description = "Why it is there", body = inline(Success<Explanation>))),
)]
pub async fn explain(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<FactPath>,
) -> Reply<Explanation> {
    success(app.memory.explain(&user, &path.fact_id).await?)
}

/// Gives a Markdown file as headings and lines, each line with its fact's id
#[utoipa::path(
    get, path = "/memory/{user_id}/outline/{*path}", tag = "history", params(UserPath, FilePath, At),
    responses((status = OK, description = "The parsed file", body = inline(Success<Outline>))),
)]
pub async fn outline(
    State(app): State<App>,
    User(user): User,
    PathParams(file): PathParams<FilePath>,
    Params(At { at }): Params<At>,
) -> Reply<Outline> {
    success(app.memory.outline(&user, &file.path, at).await?)
}

/// Lists the entities, each with those that it links to
#[utoipa::path(
    get, path = "/memory/{user_id}/graph", tag = "history", params(UserPath, At),
    responses((status = OK, description = "The profile comes first", body = inline(Success<Graph>))),
)]
pub async fn graph(State(app): State<App>, User(user): User, Params(At { at }): Params<At>) -> Reply<Graph> {
    success(Graph { entities: app.memory.graph(&user, at).await? })
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct SearchQuery {
        /// Each of its words must be there, whole or as a part of a longer one.
        text: String,
        /// The most facts, and the most lines. The default is 100.
        limit: Option<usize>,
    }
}

/// Finds words in all facts and transcripts, also in what is no longer recalled
#[utoipa::path(
    get, path = "/memory/{user_id}/search", tag = "history", params(UserPath, SearchQuery),
    responses((status = OK, description = "Where they stand", body = inline(Success<Matches>))),
)]
pub async fn search(
    State(app): State<App>,
    User(user): User,
    Params(query): Params<SearchQuery>,
) -> Reply<Matches> {
    success(app.memory.find(&user, &query.text, query.limit.unwrap_or(100)).await?)
}
