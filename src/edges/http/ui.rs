//! The web page. Its files hold no memory, so they need no key; the page sends one with each call.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

use super::App;

/// With Trusted Types and no policy, a browser refuses to parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($name:literal),*) => { [$((concat!("/ui/", $name), include_str!(concat!("../ui/", $name)))),*] };
}

pub fn routes() -> Router<App> {
    let files = files!(
        "style.css",
        "icon.svg",
        "app.js",
        "api.js",
        "dom.js",
        "files.js",
        "history.js",
        "graph.js",
        "recall.js",
        "reflect.js",
        "access.js",
        "calls.js",
        "changes.js",
        "consolidate.js",
        "conversation.js",
        "correct.js",
        "data.js",
        "dialog.js",
        "drafts.js",
        "editor.js",
        "erase.js",
        "evidence.js",
        "facts.js",
        "keys.js",
        "marks.js",
        "matching.js",
        "merge.js",
        "neighbours.js",
        "overview.js",
        "past.js",
        "review.js",
        "search.js",
        "start.js",
        "tasks.js",
        "undo.js",
        "usage.js",
        "views.css",
        "widgets.js",
        "zoom.js"
    );
    files.into_iter().chain([("/ui", include_str!("../ui/index.html"))]).fold(
        Router::new(),
        |router, (path, text)| {
            let kind = match path.rsplit('.').next() {
                Some("css") => "text/css; charset=utf-8",
                Some("js") => "text/javascript; charset=utf-8",
                Some("svg") => "image/svg+xml",
                _ => "text/html; charset=utf-8",
            };
            let headers = [
                (CONTENT_TYPE, kind),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                (REFERRER_POLICY, "same-origin"),
                (CACHE_CONTROL, "no-cache"),
            ];
            router.route(path, get(async move || (headers, text)))
        },
    )
}
