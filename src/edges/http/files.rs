//! Files as they are stored, and a whole memory as a git bundle.

use axum::extract::State;
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_TYPE, ETAG, IF_MATCH, IF_NONE_MATCH, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::ApiError;
use super::input::{Body, Params, PathParams, Raw, User, UserPath, input};
use super::reply::{Paging, Reply, Success, success};
use crate::{Edited, FileRecord, Precondition};

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct At {
        /// A commit of this user's history.
        pub at: Option<String>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct FilePath {
        /// The file's path in the memory, which may hold slashes.
        pub path: String,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Depth {
        /// The path may be a folder.
        recursive: Option<bool>,
    }
}

input! {
    #[derive(ToSchema)]
    pub struct RenameRequest {
        /// The new path, where nothing may be yet.
        path: String,
    }
}

#[derive(Serialize, ToSchema)]
pub struct FileList {
    files: Vec<FileRecord>,
    next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Imported {
    pub commit: String,
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes the body")]
struct Bundle(Vec<u8>);

/// Lists the files
#[utoipa::path(
    get, path = "/memory/{user_id}/files", operation_id = "list_files", tag = "history", params(UserPath, At, Paging),
    responses((status = OK, description = "One page", body = inline(Success<FileList>))),
)]
pub async fn list(
    State(app): State<App>,
    User(user): User,
    Params(At { at }): Params<At>,
    Params(paging): Params<Paging>,
) -> Reply<FileList> {
    let (files, next_cursor) =
        paging.page(app.memory.files(&user, at.as_deref()).await?, |file| &file.path)?;
    success(FileList { files, next_cursor })
}

/// Gives a file as it is stored, with an `ETag`
#[utoipa::path(
    get, path = "/memory/{user_id}/files/{*path}", operation_id = "get_file", tag = "history", params(UserPath, FilePath, At),
    responses(
        (status = OK, description = "The file", content((String = "text/markdown"), (String = "text/plain"))),
        (status = NOT_MODIFIED, description = "It has the tag in `If-None-Match`"),
    ),
)]
pub async fn show(
    State(app): State<App>,
    User(user): User,
    PathParams(FilePath { path }): PathParams<FilePath>,
    Params(At { at }): Params<At>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let file = app.memory.file(&user, &path, at.as_deref()).await?;
    let kind = if path.ends_with(".md") { "text/markdown" } else { "text/plain" };
    let about = [
        (ETAG, format!("\"{}\"", file.tag)),
        (CONTENT_TYPE, format!("{kind}; charset=utf-8")),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
    ];
    if tags(&headers, IF_NONE_MATCH).contains(&file.tag) {
        return Ok((StatusCode::NOT_MODIFIED, about).into_response());
    }
    Ok((about, file.bytes).into_response())
}

/// Stores a Markdown file as an edit by hand
#[utoipa::path(
    put, path = "/memory/{user_id}/files/{*path}", operation_id = "put_file", tag = "history",
    params(
        UserPath, FilePath,
        ("If-Match" = Option<String>, Header, description = "The `ETag` that the file must still have"),
        ("If-None-Match" = Option<String>, Header, description = "`*` if the file must be new"),
    ),
    request_body(content = String, content_type = "text/markdown"),
    responses((status = OK, description = "It is stored", body = inline(Success<Edited>))),
)]
pub async fn put(
    State(app): State<App>,
    User(user): User,
    PathParams(FilePath { path }): PathParams<FilePath>,
    headers: HeaderMap,
    Raw(bytes): Raw,
) -> Result<Response, ApiError> {
    let edited = app.memory.put_file(&user, &path, bytes.into(), precondition(&headers)).await?;
    let tag = edited.tag.as_ref().map(|tag| [(ETAG, format!("\"{tag}\""))]);
    Ok((tag, success(edited)).into_response())
}

/// Renames a Markdown file or a folder of them. Facts keep their evidence
#[utoipa::path(
    patch, path = "/memory/{user_id}/files/{*path}", operation_id = "rename_file", tag = "history",
    params(UserPath, FilePath), request_body = RenameRequest,
    responses((status = OK, description = "It is moved", body = inline(Success<Edited>))),
)]
pub async fn rename(
    State(app): State<App>,
    User(user): User,
    PathParams(from): PathParams<FilePath>,
    Body(to): Body<RenameRequest>,
) -> Reply<Edited> {
    success(app.memory.move_files(&user, &from.path, Some(&to.path)).await?)
}

/// Removes a Markdown file, or with `recursive` a folder of them. History keeps it
#[utoipa::path(
    delete, path = "/memory/{user_id}/files/{*path}", operation_id = "delete_file", tag = "history",
    params(UserPath, FilePath, Depth, ("If-Match" = Option<String>, Header, description = "The `ETag` that the file must still have")),
    responses((status = OK, description = "It is gone", body = inline(Success<Edited>))),
)]
pub async fn delete(
    State(app): State<App>,
    User(user): User,
    PathParams(FilePath { path }): PathParams<FilePath>,
    Params(Depth { recursive }): Params<Depth>,
    headers: HeaderMap,
) -> Reply<Edited> {
    if recursive == Some(true) && !headers.contains_key(IF_MATCH) {
        return success(app.memory.move_files(&user, &path, None).await?);
    }
    success(app.memory.delete_file(&user, &path, precondition(&headers)).await?)
}

/// Gives the user's whole history as a git bundle
#[utoipa::path(
    get, path = "/memory/{user_id}/export", tag = "history", params(UserPath),
    responses((status = OK, description = "`git clone` reads it", content_type = "application/x-git-bundle", body = Bundle)),
)]
pub async fn export(State(app): State<App>, User(user): User) -> Result<Response, ApiError> {
    let about = [
        (CONTENT_TYPE, "application/x-git-bundle"),
        (CONTENT_DISPOSITION, "attachment; filename=\"memory.bundle\""),
    ];
    Ok((about, app.memory.export(&user).await?).into_response())
}

/// Gives the user's files as they are now, as a zip archive with no history
#[utoipa::path(
    get, path = "/memory/{user_id}/export/markdown", tag = "history", params(UserPath),
    responses((status = OK, description = "The Markdown and the transcripts", content_type = "application/zip", body = Bundle)),
)]
pub async fn export_markdown(State(app): State<App>, User(user): User) -> Result<Response, ApiError> {
    let about =
        [(CONTENT_TYPE, "application/zip"), (CONTENT_DISPOSITION, "attachment; filename=\"memory.zip\"")];
    Ok((about, app.memory.zipped_files(&user).await?).into_response())
}

/// Creates the user from a git bundle
#[utoipa::path(
    post, path = "/memory/{user_id}/import", tag = "history", params(UserPath),
    request_body(content = Bundle, content_type = "application/x-git-bundle"),
    responses((status = OK, description = "The user's newest commit", body = inline(Success<Imported>))),
)]
pub async fn import(State(app): State<App>, User(user): User, Raw(bundle): Raw) -> Reply<Imported> {
    success(Imported { commit: app.memory.import(&user, bundle).await? })
}

fn precondition(headers: &HeaderMap) -> Precondition {
    let wanted = tags(headers, IF_MATCH);
    match wanted.as_slice() {
        [any] if any == "*" => Precondition::Present,
        _ if headers.contains_key(IF_MATCH) => Precondition::Tagged(wanted),
        _ if tags(headers, IF_NONE_MATCH) == ["*"] => Precondition::Absent,
        _ => Precondition::None,
    }
}

/// A shell drops the quotes, and a proxy that compresses makes a tag weak or adds to it.
fn tags(headers: &HeaderMap, name: axum::http::HeaderName) -> Vec<String> {
    let listed = headers.get_all(name).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let bare =
        listed.filter_map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"').split('-').next());
    bare.map(str::to_owned).collect()
}
