//! A fact's evidence, a parsed file and the link graph.

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::facts::FactPath;
use super::files::FilePath;
use super::input::{PathParams, User, UserPath};
use super::reply::{Reply, Success, success};
use crate::Explanation;
use crate::memory::{Node, Outline};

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
    get, path = "/memory/{user_id}/outline/{*path}", tag = "history", params(UserPath, FilePath),
    responses((status = OK, description = "The parsed file", body = inline(Success<Outline>))),
)]
pub async fn outline(
    State(app): State<App>,
    User(user): User,
    PathParams(file): PathParams<FilePath>,
) -> Reply<Outline> {
    success(app.memory.outline(&user, &file.path).await?)
}

/// Lists the entities, each with those that it links to
#[utoipa::path(
    get, path = "/memory/{user_id}/graph", tag = "history", params(UserPath),
    responses((status = OK, description = "The profile comes first", body = inline(Success<Graph>))),
)]
pub async fn graph(State(app): State<App>, User(user): User) -> Reply<Graph> {
    success(Graph { entities: app.memory.graph(&user).await? })
}
