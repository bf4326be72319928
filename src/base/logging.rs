//! The log. It holds ids, counts and causes, and never memory text or a key.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Debug)]
pub struct LogSettings {
    pub filter: String,
    /// `None` means JSON unless a person is watching.
    pub json: Option<bool>,
}

/// Sends the log to standard error, unless the program has set one up already.
pub fn start(settings: &LogSettings) {
    // The model client's library would log the body of a reply that it cannot parse.
    let filter = EnvFilter::builder().parse_lossy(format!("{},async_openai=off", settings.filter));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(stderr);
    let _ = if settings.json.unwrap_or(!stderr().is_terminal()) {
        log.json().flatten_event(true).with_span_list(false).try_init()
    } else {
        log.with_ansi(stderr().is_terminal()).try_init()
    };
    // A panic's own message may quote the text that it was working on.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(place = panic.location().map(ToString::to_string), "a task panicked");
    }));
}
