//! Reads requests: forgiving about types and `Content-Type`, and naming every fault at once.

use std::collections::HashMap;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use chrono::{DateTime, NaiveDate, Utc};
use serde_json::{Map, Value};

use super::connections::TooSlow;
use super::error::{ApiError, Fault, MAX_FAULTS};
use super::unknown::unknown_fields;
use super::{App, SNAPSHOT_BODIES};
use crate::base::error::{Error, chain};
use crate::base::ids::{FactId, SessionId, SnapshotId, ThreadId, UserId};
use crate::base::{dates, text};
pub use crate::document::messages::scalar;

pub type Parsed<T> = Result<T, Vec<Fault>>;

/// A type that can be read from a piece of a request.
pub trait Input: Sized {
    fn read(value: &Value) -> Parsed<Self>;

    /// The value of a field that is not there, if it may be left out.
    fn absent() -> Option<Self> {
        None
    }
}

/// A struct that is read field by field.
pub trait Fields: Sized {
    fn names() -> Vec<&'static str>;

    /// Passes over other keys, which the caller must allow or check.
    fn read_known(value: &Value) -> Parsed<Self>;
}

/// Reads a struct, and refuses any key that is not one of its fields.
pub fn read_strictly<T: Fields>(value: &Value) -> Parsed<T> {
    let mut faults = unknown_fields(value, &T::names());
    match T::read_known(value) {
        Ok(read) if faults.is_empty() => return Ok(read),
        Ok(_) => {}
        Err(others) => faults.extend(others),
    }
    Err(faults)
}

pub fn fault<T>(kind: &'static str, message: impl Into<String>, input: &Value) -> Parsed<T> {
    Err(vec![Fault::new(kind, message, input)])
}

/// Reads one field, adding what is wrong with it to `faults`.
pub fn field<T: Input>(object: &Value, name: &'static str, faults: &mut Vec<Fault>) -> Option<T> {
    let name = name.trim_start_matches("r#");
    let missing = || T::absent().map_or_else(|| fault("missing", "Field required", object), Ok);
    let read = object.get(name).map_or_else(missing, T::read);
    read.map_err(|found| faults.extend(found.into_iter().map(|fault| fault.within(name)))).ok()
}

/// Declares a struct, and reads it field by field. Unknown fields are refused.
macro_rules! input {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$($about:tt)*])* $vis:vis $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        pub struct $name { $($(#[$($about)*])* $vis $field: $type,)* }

        impl $crate::edges::http::input::Input for $name {
            fn read(value: &serde_json::Value) -> $crate::edges::http::input::Parsed<Self> {
                $crate::edges::http::input::read_strictly(value)
            }
        }

        impl $crate::edges::http::input::Fields for $name {
            fn names() -> Vec<&'static str> {
                vec![$(stringify!($field).trim_start_matches("r#")),*]
            }

            fn read_known(value: &serde_json::Value) -> $crate::edges::http::input::Parsed<Self> {
                if !value.is_object() {
                    return $crate::edges::http::input::fault("dict_type", "Input should be a JSON object", value);
                }
                let mut faults = Vec::new();
                $(let $field = $crate::edges::http::input::field(value, stringify!($field), &mut faults);)*
                (|| Some(Self { $($field: $field?,)* }))().ok_or(faults)
            }
        }
    };
}
pub(super) use input;

impl<T: Input> Input for Option<T> {
    fn read(value: &Value) -> Parsed<Self> {
        if value.is_null() { Ok(None) } else { T::read(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

/// A field for which null and absence differ.
pub struct Clearable<T>(pub Option<Option<T>>);

impl<T: Input> Input for Clearable<T> {
    fn read(value: &Value) -> Parsed<Self> {
        Option::read(if value == "" { &Value::Null } else { value }).map(|given| Self(Some(given)))
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

impl<T: Input> Input for Vec<T> {
    fn read(value: &Value) -> Parsed<Self> {
        let Some(items) = value.as_array() else {
            return fault("list_type", "Input should be a valid list", value);
        };
        let (mut read, mut faults) = (Vec::new(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            match T::read(item) {
                Ok(item) => read.push(item),
                Err(_) if faults.len() >= MAX_FAULTS => break,
                Err(found) => faults.extend(found.into_iter().map(|fault| fault.within(index))),
            }
        }
        if faults.is_empty() { Ok(read) } else { Err(faults) }
    }
}

impl Input for Value {
    fn read(value: &Value) -> Parsed<Self> {
        Ok(value.clone())
    }
}

impl Input for String {
    fn read(value: &Value) -> Parsed<Self> {
        value.as_str().map_or_else(
            || fault("string_type", "Input should be a valid string", value),
            |text| Ok(text.to_owned()),
        )
    }
}

impl Input for f64 {
    fn read(value: &Value) -> Parsed<Self> {
        let number =
            scalar(value).and_then(|text| text.trim().parse().ok()).filter(|number: &f64| number.is_finite());
        number.map_or_else(|| fault("float_parsing", "Input should be a valid number", value), Ok)
    }
}

impl Input for usize {
    fn read(value: &Value) -> Parsed<Self> {
        match f64::read(value) {
            Ok(number) if number < 0.0 => {
                fault("greater_than_equal", "Input should be greater than or equal to 0", value)
            }
            Ok(number) if number.fract() == 0.0 => Ok(number as usize),
            _ => fault("int_parsing", "Input should be a valid integer", value),
        }
    }
}

impl Input for bool {
    fn read(value: &Value) -> Parsed<Self> {
        let flag = value.as_bool().or_else(|| text::boolean(&scalar(value)?));
        flag.map_or_else(|| fault("bool_parsing", "Input should be a valid boolean", value), Ok)
    }
}

impl Input for NaiveDate {
    fn read(value: &Value) -> Parsed<Self> {
        dates::parse_date(&scalar(value).unwrap_or_else(|| value.to_string()))
            .or_else(|why| fault("date_parsing", why, value))
    }
}

/// A date, and the time that came with it.
pub struct Dated {
    pub day: NaiveDate,
    pub time: Option<DateTime<Utc>>,
}

impl Input for Dated {
    fn read(value: &Value) -> Parsed<Self> {
        let time = scalar(value).and_then(|written| dates::parse_time_of_day(&written));
        Ok(Self { day: NaiveDate::read(value)?, time })
    }
}

fn id<T: TryFrom<String, Error = Error>>(value: &Value) -> Parsed<T> {
    T::try_from(scalar(value).map_or_else(|| String::read(value), Ok)?)
        .or_else(|error| fault("value_error", error.to_string(), value))
}

impl Input for UserId {
    fn read(value: &Value) -> Parsed<Self> {
        id(value)
    }
}

impl Input for SessionId {
    fn read(value: &Value) -> Parsed<Self> {
        id(value)
    }
}

impl Input for SnapshotId {
    fn read(value: &Value) -> Parsed<Self> {
        id(value)
    }
}

impl Input for ThreadId {
    fn read(value: &Value) -> Parsed<Self> {
        id(value)
    }
}

impl Input for FactId {
    fn read(value: &Value) -> Parsed<Self> {
        id(value)
    }
}

/// Reads one of a fixed set of words, in any case.
pub fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Parsed<T> {
    let given = String::read(value)?;
    choices
        .iter()
        .find(|(word, _)| given.trim().eq_ignore_ascii_case(word))
        .map(|(_, choice)| Ok(*choice))
        .unwrap_or_else(|| {
            let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
            fault("enum", format!("Input should be one of: {}", words.join(", ")), value)
        })
}

fn located<T>(place: &str, read: Parsed<T>) -> Result<T, ApiError> {
    read.map_err(|faults| ApiError::invalid(faults.into_iter().map(|fault| fault.within(place))))
}

pub fn refused(place: &str, kind: &'static str, message: impl Into<String>) -> ApiError {
    ApiError::invalid([Fault::new(kind, message, &Value::Null).within(place)])
}

/// A body as it was sent.
pub struct Raw(pub Bytes);

impl FromRequest<App> for Raw {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        Bytes::from_request(request, app).await.map(Self).map_err(|rejection| match rejection.status() {
                StatusCode::PAYLOAD_TOO_LARGE => {
                    let detail = format!(
                        "The body is too large: the limit is {} bytes (MAX_BODY_BYTES), and {SNAPSHOT_BODIES} times that for snapshots and bundles",
                        app.settings.max_body_bytes
                    );
                    ApiError::new(rejection.status(), "body_too_large", detail)
                }
                _ if chain(&rejection).any(|cause| cause.is::<TooSlow>()) => {
                    ApiError::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", TooSlow.to_string())
                }
                status => ApiError::new(status, "invalid_request", rejection.body_text()),
            })
    }
}

/// A JSON body. No body at all reads as `null`, so an `Option` makes it optional.
pub struct Body<T>(pub T);

impl<T: Input> FromRequest<App> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let Raw(bytes) = Raw::from_request(request, app).await?;
        let json = text::encoding::read(&bytes)
            .map_err(|why| refused("body", "json_invalid", format!("The body {why}")))?;
        if json.trim().is_empty() {
            return T::absent()
                .map(Self)
                .ok_or_else(|| refused("body", "missing", "Field required: the body is empty"));
        }
        let value = serde_json::from_str(&text::without_lone_surrogates(&json))
            .map_err(|cause| refused("body", "json_invalid", format!("JSON decode error: {cause}")))?;
        located("body", T::read(&value)).map(Self)
    }
}

/// Some of the query string. An empty value counts as absent. The router has refused unknown names.
pub struct Params<T>(pub T);

impl<T: Fields> FromRequestParts<App> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ApiError> {
        let Query(pairs) = Query::try_from_uri(&parts.uri)
            .map_err(|cause| refused("query", "value_error", cause.body_text()))?;
        located("query", T::read_known(&object(pairs))).map(Self)
    }
}

/// The named parts of the path.
pub struct PathParams<T>(pub T);

impl<T: Fields> FromRequestParts<App> for PathParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let Path(pairs) = Path::from_request_parts(parts, app)
            .await
            .map_err(|cause| refused("path", "value_error", cause.body_text()))?;
        located("path", T::read_known(&object(pairs))).map(Self)
    }
}

fn object(pairs: HashMap<String, String>) -> Value {
    pairs
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name, value.into()))
        .collect::<Map<_, _>>()
        .into()
}

input! {
    #[derive(utoipa::IntoParams)]
    #[into_params(parameter_in = Path)]
    pub struct UserPath {
        /// The end user whose memory this is.
        user_id: UserId,
    }
}

/// The user that the path names.
pub struct User(pub UserId);

impl FromRequestParts<App> for User {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let PathParams(UserPath { user_id }) = PathParams::from_request_parts(parts, app).await?;
        tracing::Span::current().record("user", user_id.as_str());
        Ok(Self(user_id))
    }
}
