//! Errors on the wire: `{detail, code}`, mapped from the library's in this one place.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::base::error::Error;

/// In seconds: about one session, or one restart.
const COME_BACK_AFTER: u32 = 10;
/// The most that one reply lists.
pub const MAX_FAULTS: usize = 100;

pub struct ApiError {
    status: StatusCode,
    body: ErrorBody,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct ErrorBody {
    /// The cause in words. With status 422, a list of `{type, loc, msg, input}`, one per fault.
    #[schema(value_type = Detail)]
    detail: Value,
    /// A stable name for the kind of error.
    code: &'static str,
}

#[derive(utoipa::ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the JSON")]
enum Detail {
    Cause(String),
    Faults(Vec<Fault>),
}

/// One thing that is wrong with a request.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Fault {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub loc: Vec<Value>,
    pub msg: String,
    pub input: Value,
}

impl Fault {
    pub fn new(kind: &'static str, msg: impl Into<String>, input: &Value) -> Self {
        // A whole transcript is not worth sending back.
        let input = if input.to_string().len() > 1000 { Value::Null } else { input.clone() };
        Self { kind, loc: Vec::new(), msg: msg.into(), input }
    }

    /// The same fault, seen from the value that holds its place.
    pub fn within(mut self, place: impl Into<Value>) -> Self {
        self.loc.insert(0, place.into());
        self
    }
}

impl From<&crate::Flaw> for Fault {
    fn from(flaw: &crate::Flaw) -> Self {
        let parts = flaw.path.split('.').filter(|part| !part.is_empty());
        let loc = parts.map(|part| part.parse::<usize>().map_or_else(|_| part.into(), Value::from)).collect();
        let place = if flaw.path.is_empty() { "the snapshot" } else { &flaw.path };
        Self { kind: "snapshot_schema", loc, msg: format!("{place}: {}", flaw.reason), input: Value::Null }
    }
}

impl ApiError {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<Value>) -> Self {
        Self { status, body: ErrorBody { detail: detail.into(), code } }
    }

    pub fn invalid(faults: impl IntoIterator<Item = Fault>) -> Self {
        let faults: Vec<Fault> = faults.into_iter().take(MAX_FAULTS).collect();
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_request", json!(faults))
    }

    /// For the routes that OpenAI's clients call.
    pub fn in_openais_shape(self) -> Response {
        let ErrorBody { detail, code } = &self.body;
        let message = detail.as_str().or(detail[0]["msg"].as_str());
        let kind = if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        let error = json!({"error": {"message": message, "type": kind, "param": null, "code": code}});
        let status = if self.status == StatusCode::UNPROCESSABLE_ENTITY {
            StatusCode::BAD_REQUEST
        } else {
            self.status
        };
        (status, Json(error)).into_response()
    }

    /// Says which operation failed, as in `Job 1a2b failed: …`.
    pub fn during(operation: &str, error: Error) -> Self {
        let mut error = Self::from(error);
        if let Value::String(cause) = &mut error.body.detail {
            *cause = format!("{operation} failed: {cause}");
        }
        error
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Invalid { field, reason } => {
                return Self::invalid([Fault::new("value_error", format!("{field} {reason}"), &Value::Null)
                    .within(*field)
                    .within("body")]);
            }
            Error::InvalidSnapshot(flaws) => return Self::invalid(flaws.iter().map(Fault::from)),
            Error::UnknownUser(_) | Error::NotFound { .. } => StatusCode::NOT_FOUND,
            Error::AlreadyOnboarded(_) | Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Stale(_) => StatusCode::PRECONDITION_FAILED,
            Error::QueueFull(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Parked | Error::Unavailable(_) | Error::Cluster(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Backup(_) => StatusCode::BAD_GATEWAY,
            Error::DiskFull(_) => {
                tracing::error!(%error, "a request failed");
                StatusCode::INSUFFICIENT_STORAGE
            }
            Error::Model(_) => StatusCode::INTERNAL_SERVER_ERROR,
            Error::Setting { .. } | Error::Storage(_) | Error::Internal(_) => {
                tracing::error!(%error, "a request failed");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Self::new(status, error.code(), error.to_string())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&self.status) {
            response.headers_mut().insert(RETRY_AFTER, COME_BACK_AFTER.into());
        }
        response
    }
}

pub fn after_panic(_: Box<dyn std::any::Any + Send>) -> Response {
    ApiError::from(Error::Internal("a handler panicked".into())).into_response()
}

/// Adds the error reply to every operation of the OpenAPI document.
pub fn document(api: &mut OpenApi) {
    let body = Content::new(Some(Ref::from_schema_name("ErrorBody")));
    let error = ResponseBuilder::new()
        .description("An error. Nothing was changed, except that a transcript is kept.");
    let error = error.content("application/json", body).build();
    for operation in super::operations(api) {
        operation.responses.responses.insert("default".into(), error.clone().into());
    }
}
