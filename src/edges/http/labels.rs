//! Metadata and filters in a request, with the three keys that may be given as fields of their own.

use chrono::{DateTime, Utc};
use serde_json::{Map, Value};

use super::input::{Input, Parsed, fault, scalar};
use crate::base::dates;
use crate::base::error::{Error, Result};
use crate::document::metadata::SHORT_KEYS;
use crate::{Filters, Metadata};

/// A JSON object, which a query gives as text.
#[derive(Default, utoipa::ToSchema)]
#[schema(value_type = std::collections::HashMap<String, Value>)]
pub struct Labels(Map<String, Value>);

impl Input for Labels {
    fn read(value: &Value) -> Parsed<Self> {
        match value.as_str().map_or(Ok(value.clone()), serde_json::from_str) {
            Ok(Value::Object(pairs)) => Ok(Self(pairs)),
            _ => fault("dict_type", "Input should be a JSON object", value),
        }
    }
}

/// A date stands for its start in UTC.
impl Input for DateTime<Utc> {
    fn read(value: &Value) -> Parsed<Self> {
        let time = scalar(value)
            .and_then(|text| dates::parse_time_of_day(&text).or_else(|| dates::parse_time(&text)));
        time.map_or_else(
            || {
                fault(
                    "datetime_parsing",
                    "Input should be a time such as 2030-01-31T18:00:00Z, or a date",
                    value,
                )
            },
            Ok,
        )
    }
}

/// `short` are `agent_id`, `app_id` and `run_id`.
pub fn metadata(given: Option<Labels>, short: [Option<String>; 3]) -> Result<Metadata> {
    Metadata::new(joined("metadata", given, short)?)
}

pub fn filters(given: Option<Labels>, short: [Option<String>; 3]) -> Result<Filters> {
    Filters::new(joined("filters", given, short)?)
}

fn joined(field: &'static str, given: Option<Labels>, short: [Option<String>; 3]) -> Result<Value> {
    let Labels(mut pairs) = given.unwrap_or_default();
    for (key, value) in SHORT_KEYS.into_iter().zip(short) {
        let Some(value) = value else { continue };
        if pairs.insert(key.to_owned(), value.as_str().into()).is_some_and(|other| other != value) {
            return Err(Error::invalid(field, format!("has another {key} than the field of that name")));
        }
    }
    Ok(pairs.into())
}
