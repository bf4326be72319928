//! Listing and changing Open Items.

use axum::extract::State;
use chrono::NaiveDate;
use serde::Serialize;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::input::{Body, Clearable, Params, PathParams, User, UserPath, input};
use super::reply::{Paging, Reply, Success, success};
use crate::{FactId, TaskChange, TaskFilter, TaskRecord, UpdatedTask};

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct TaskQuery {
        /// One of the ontology's, such as `open` or `done`. The default is `all`.
        status: Option<String>,
        /// A name, an alias or a file's stem.
        owner: Option<String>,
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct TaskPath {
        /// The task's id.
        task_id: FactId,
    }
}

input! {
    #[derive(ToSchema)]
    #[schema(example = json!({"status": "done"}))]
    pub struct TaskRequest {
        /// One of the ontology's, or a word for it.
        status: Option<String>,
        /// Null takes the owner away.
        #[schema(value_type = Option<String>)]
        owner: Clearable<String>,
        /// Null takes the date away.
        #[schema(value_type = Option<NaiveDate>)]
        due: Clearable<NaiveDate>,
    }
}

#[derive(Serialize, ToSchema)]
pub struct TaskList {
    tasks: Vec<TaskRecord>,
    next_cursor: Option<String>,
}

/// Lists the Open Items of all files
#[utoipa::path(
    get, path = "/memory/{user_id}/tasks", operation_id = "list_tasks", tag = "facts", params(UserPath, TaskQuery, Paging),
    responses((status = OK, description = "One page", body = inline(Success<TaskList>))),
)]
pub async fn list(
    State(app): State<App>,
    User(user): User,
    Params(TaskQuery { status, owner }): Params<TaskQuery>,
    Params(paging): Params<Paging>,
) -> Reply<TaskList> {
    let filter = TaskFilter { status: status.filter(|status| !status.eq_ignore_ascii_case("all")), owner };
    let (tasks, next_cursor) =
        paging.page(app.memory.tasks(&user, filter).await?, |task| task.id.as_str())?;
    success(TaskList { tasks, next_cursor })
}

/// Changes a task's status, owner or date
#[utoipa::path(
    patch, path = "/memory/{user_id}/tasks/{task_id}", operation_id = "update_task", tag = "facts",
    params(UserPath, TaskPath), request_body = TaskRequest,
    responses((status = OK, description = "The task as it now stands", body = inline(Success<UpdatedTask>))),
)]
pub async fn update(
    State(app): State<App>,
    User(user): User,
    PathParams(path): PathParams<TaskPath>,
    Body(request): Body<TaskRequest>,
) -> Reply<UpdatedTask> {
    let change = TaskChange { status: request.status, owner: request.owner.0, due: request.due.0 };
    success(app.memory.update_task(&user, &path.task_id, change).await?)
}
