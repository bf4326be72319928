//! Refuses names that a route does not know. To pass over `dryRun` or `readOnly` would do what the caller meant to prevent.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequest, MatchedPath, Query, Request, State};
use axum::http::{Method, Uri};
use axum::middleware::{self, Next};
use axum::response::Response;
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;

use super::App;
use super::error::{ApiError, Fault, MAX_FAULTS};
use super::input::{Body, Input, Parsed, fault, refused};
use crate::base::text;

/// More of a name than this is neither compared nor sent back.
const MAX_NAME_CHARS: usize = 100;

/// The body of a route that reads none, which may still be `{}`.
struct NoFields;

impl Input for NoFields {
    fn read(value: &Value) -> Parsed<Self> {
        if !value.is_object() {
            return fault("extra_forbidden", "This route takes no body", &Value::Null);
        }
        let faults = unknown_fields(value, &[]);
        if faults.is_empty() { Ok(Self) } else { Err(faults) }
    }
}

/// What one route takes.
#[derive(Default)]
struct Accepted {
    query: Vec<String>,
    /// The fields of its body. `None` if it reads no body.
    body: Option<Vec<String>>,
}

/// By method, in upper case, and path.
type Routes = HashMap<(String, String), Accepted>;

/// A fault for each key of the object that is not among the known fields.
pub fn unknown_fields(object: &Value, known: &[&str]) -> Vec<Fault> {
    let keys = object.as_object().into_iter().flat_map(|fields| fields.keys());
    let unknown = keys.filter(|key| !known.contains(&key.as_str()));
    unknown
        .take(MAX_FAULTS)
        .map(|key| forbidden(key, &format!("Unknown field. {}", advice(key, known))))
        .collect()
}

/// Makes each of the routes refuse a query parameter that its OpenAPI description lacks, and a body if it has none.
///
/// A route that does read a body checks the fields as it reads them.
pub fn refusing_unknown(routes: OpenApiRouter<App>, app: &App) -> OpenApiRouter<App> {
    let accepted = Arc::new(described_routes(&json!(routes.get_openapi())));
    routes.route_layer(middleware::from_fn_with_state((app.clone(), accepted), check))
}

/// For a route that is not in the OpenAPI document, and takes no query.
pub async fn refuse_any_query(request: Request, next: Next) -> Result<Response, ApiError> {
    Accepted::default().check_query(request.uri())?;
    Ok(next.run(request).await)
}

async fn check(
    State((app, routes)): State<(App, Arc<Routes>)>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let method = if request.method() == Method::HEAD { "GET" } else { request.method().as_str() };
    let Some(accepted) = routes.get(&(method.to_owned(), path.as_str().to_owned())) else {
        return Ok(next.run(request).await);
    };
    accepted.check_query(request.uri())?;
    if accepted.body.is_some() {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    Body::<Option<NoFields>>::from_request(Request::from_parts(parts.clone(), body), &app).await?;
    Ok(next.run(Request::from_parts(parts, axum::body::Body::empty())).await)
}

impl Accepted {
    fn check_query(&self, uri: &Uri) -> Result<(), ApiError> {
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(uri)
            .map_err(|cause| refused("query", "value_error", cause.body_text()))?;
        let known: Vec<&str> = self.query.iter().map(String::as_str).collect();
        let mut first_values = HashMap::new();
        let mut faults = Vec::new();
        for (name, value) in &pairs {
            let why = if known.contains(&name.as_str()) {
                if *first_values.entry(name).or_insert(value) == value {
                    continue;
                }
                "It is given twice, with different values".to_owned()
            } else if let Some(field) =
                self.body.iter().flatten().find(|field| letters(field) == letters(name))
            {
                format!("Unknown query parameter. This route takes `{field}` in the body")
            } else {
                format!("Unknown query parameter. {}", advice(name, &known))
            };
            faults.push(forbidden(name, &why).within("query"));
            if faults.len() == MAX_FAULTS {
                break;
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(ApiError::invalid(faults)) }
    }
}

fn described_routes(api: &Value) -> Routes {
    let mut routes = Routes::new();
    for (path, operations) in api["paths"].as_object().into_iter().flatten() {
        for (method, operation) in operations.as_object().into_iter().flatten() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let query = parameters
                .filter(|parameter| parameter["in"] == "query")
                .filter_map(|parameter| parameter["name"].as_str().map(str::to_owned))
                .collect();
            let body = operation
                .get("requestBody")
                .map(|body| field_names(&body["content"]["application/json"]["schema"], api));
            routes.insert((method.to_uppercase(), path.clone()), Accepted { query, body });
        }
    }
    routes
}

/// The top-level fields of a schema in the document.
fn field_names(schema: &Value, api: &Value) -> Vec<String> {
    if let Some(reference) = schema["$ref"].as_str() {
        let target = api.pointer(reference.trim_start_matches('#'));
        return target.map(|target| field_names(target, api)).unwrap_or_default();
    }
    let own = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned());
    let parts = ["allOf", "oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    own.chain(parts.flat_map(|part| field_names(part, api))).collect()
}

fn forbidden(name: &str, why: &str) -> Fault {
    Fault::new("extra_forbidden", why, &Value::Null).within(text::clip(name, MAX_NAME_CHARS))
}

/// Names the known name that is nearest to this one.
fn advice(name: &str, known: &[&str]) -> String {
    let given = letters(name);
    let likeness = |known: &str| {
        let known = letters(known);
        // `tools` for `consolidate_tools`, which spelling alone would not find.
        let is_part = given.len() > 3 && known.contains(&given);
        strsim::jaro_winkler(&given, &known).max(if is_part { 0.9 } else { 0.0 })
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "This route takes none".to_owned(),
        Some(only) if known.len() == 1 => format!("This route takes only `{only}`"),
        Some(nearest) => format!("The nearest is `{nearest}`, of: {}", known.join(", ")),
    }
}

/// The same for `dry_run`, `dryRun` and `dry-run`.
fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).take(MAX_NAME_CHARS).flat_map(char::to_lowercase).collect()
}
