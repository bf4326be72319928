//! What successful replies share: the status, the metadata and paging.

use axum::Json;
use serde::Serialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::error::{ApiError, Fault};
use super::input::input;
use crate::base::ids::UserId;

const PAGE_SIZE: usize = 1000;

pub type Reply<T> = Result<Json<Success<T>>, ApiError>;

#[derive(Serialize, ToSchema)]
pub struct Success<T> {
    /// Always `success`.
    status: &'static str,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize, ToSchema)]
pub struct Metadata {
    user_id: UserId,
    /// In the server's local time.
    timestamp: String,
}

pub fn success<T>(body: T) -> Reply<T> {
    Ok(Json(Success { status: "success", body }))
}

impl App {
    pub fn timestamp(&self) -> String {
        crate::base::dates::local_stamp(self.memory.now())
    }

    pub fn metadata(&self, user: &UserId) -> Metadata {
        Metadata { user_id: user.clone(), timestamp: self.timestamp() }
    }
}

input! {
    #[derive(IntoParams)]
    #[into_params(parameter_in = Query)]
    pub struct Paging {
        /// The most items to return. The default is 1000.
        limit: Option<usize>,
        /// The `next_cursor` of the page before.
        cursor: Option<String>,
    }
}

impl Paging {
    /// For a list whose older clients know nothing of pages.
    pub fn or_all(self) -> Self {
        Self { limit: self.limit.or(Some(usize::MAX)), ..self }
    }

    pub fn limit(&self) -> Result<usize, ApiError> {
        Some(self.limit.unwrap_or(PAGE_SIZE))
            .filter(|limit| *limit > 0)
            .ok_or_else(|| refuse("limit", "limit must be at least 1"))
    }

    /// For a list that is too costly to make whole.
    pub fn cursor(self) -> Option<String> {
        self.cursor
    }

    /// One page and the cursor of the next. A cursor is an item's key, so additions do not shift the pages.
    pub fn page<T>(
        &self,
        items: Vec<T>,
        key: impl Fn(&T) -> &str,
    ) -> Result<(Vec<T>, Option<String>), ApiError> {
        let limit = self.limit()?;
        let cursor = |item: &T| crate::base::ids::digest(key(item));
        let start = self
            .cursor
            .as_ref()
            .map_or(Some(0), |wanted| items.iter().position(|item| cursor(item) == *wanted));
        let start = start
            .ok_or_else(|| refuse("cursor", "cursor names no item of this list; start again without one"))?;
        let next = items.get(start.saturating_add(limit)).map(cursor);
        Ok((items.into_iter().skip(start).take(limit).collect(), next))
    }
}

/// About a query parameter.
pub fn refuse(field: &str, message: &str) -> ApiError {
    ApiError::invalid([Fault::new("value_error", message, &Value::Null).within(field).within("query")])
}
