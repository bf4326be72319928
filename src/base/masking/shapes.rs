//! Credentials that are known by their own shape: services' tokens, private keys, and passwords in addresses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::values::{is_placeholder, longest_run};
use crate::base::text::pattern;

/// A token, or a key's line, has at least so many letters and digits in a row. Words joined by hyphens do not.
const RANDOM_RUN: usize = 16;

/// What each service's tokens start with. Letters, digits, `_` and `-` follow.
const TOKEN_STARTS: &[&str] = &[
    // Model providers. OpenAI, Anthropic, OpenRouter and DeepSeek share the first.
    "sk-|csk-|xai-|pplx-|nvapi-|tvly-|gsk_|hf_|r8_|fw_|lsv2_|pcsk_",
    // Code hosts and package registries.
    "gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|cbt|oas)-|ATATT|ATBB|npm_|pypi-Ag|rubygems_|dckr_pat_",
    // Clouds and infrastructure.
    r"AIza|GOCSPX-|ya29\.|do[opr]_v1_|hv[sb]\.|tskey-|glsa_|glc_|sntry[su]_|sbp_|sb_secret_|pul-|dp\.(?:pt|st)\.",
    // Payments and shops.
    "[sr]k_(?:live|test|prod)_|whsec_|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-",
    // Mail, chat and office tools.
    "xox[abeprs]-|xapp-|xkeysib-|lin_api_|ntn_|figd_|PMAK-",
    // The age file encryption tool.
    "AGE-SECRET-KEY-",
];

/// Tokens with more to their shape than a start.
const TOKEN_SHAPES: &[&str] = &[
    // AWS, Databricks, Twilio, Notion, and this server's own.
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\b)",
    "(?:dapi|SK)[0-9a-f]{32}",
    "secret_[A-Za-z0-9]{43}",
    "dm_(?:owner_)?[0-9a-f]{32,}",
    // A signed JSON Web Token, and SendGrid's and Telegram's tokens.
    r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    "(?:bot)?[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}",
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let (starts, shapes) = (TOKEN_STARTS.join("|"), TOKEN_SHAPES.join("|"));
    // In JSON or a log, a token may follow a written `\n`.
    pattern(&format!(r"(?:(?-u:\b)|_|\\[nrt]|%3D)((?:{starts})[A-Za-z0-9_-]{{20,}}|{shapes})"))
});

/// In each, the one group is the credential.
static IN_CONTEXT: LazyLock<[Regex; 10]> = LazyLock::new(|| {
    [
        r#"://[^\s:/@\[]*:([^\s/"]+|[^\s@"]*[^\s@/"])@[A-Za-z0-9\[]"#,
        // A password with both `@` and `/`. A dot or a port between them shows a host, as in `@example.org/repo@main`.
        r#"://[^\s:/@\[]*:([^\s@"]*@(?:[^\s/.:"]*/[^\s:"]*|[^\s/"]*))@[A-Za-z0-9\[]"#,
        r#"curl (?:[^\n]*? )??(?:-u|--user)[ =]?["']?[^\s:"']+:([^\s"']+)"#,
        r#"(?i-u:authorization["']?[:=] *["']?(?:basic|token|bearer|bot)) +([A-Za-z0-9._~+/=-]{12,})"#,
        r#"(?:mysql(?:dump)? (?:[^\n]*? )??-p|sshpass -p ?)["']?([A-Za-z0-9][^\s"']{3,})"#,
        r"(?i-u:<[a-z]*(?:password|apikey|secret))>([^<\s]+)</",
        r"(?i-u:cookie): (?:[^\n]*?; )??[A-Za-z_.-]*(?i-u:sess|token|auth|sid)[A-Za-z_]*=([A-Za-z0-9%._+/=-]{16,})",
        r"https://([A-Za-z0-9_-]{32,})@",
        r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([A-Za-z0-9%+/=]{20,})",
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9_/-]{30,})",
    ]
    .map(pattern)
});

static KEY_START: LazyLock<Regex> =
    LazyLock::new(|| pattern("-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]+"));
static KEY_END: LazyLock<Regex> =
    LazyLock::new(|| pattern("-{4,5} ?END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"));
/// Headers and lines of base64, as far as they go.
static KEY_LINES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:(?:[\s>]|\\[nr])*(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|[A-Za-z0-9+/=]{16,}))+",
    )
});

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = private_keys(text);
    let tokens = TOKEN.captures_iter(text).filter_map(|groups| groups.get(1));
    found.extend(tokens.filter(|token| is_random(token.as_str())).map(|token| token.range()));
    for rule in IN_CONTEXT.iter() {
        let values = rule.captures_iter(text).filter_map(|groups| groups.get(1));
        let secrets = values.filter(|value| !is_placeholder(value.as_str()) && !is_port(value.as_str()));
        found.extend(secrets.map(|value| value.range()));
    }
    found
}

/// Each from its first line to its last; or, if it was pasted in part, as far as it goes.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let starts: Vec<_> = KEY_START.find_iter(text).collect();
    let mut keys = Vec::new();
    for (index, start) in starts.iter().enumerate() {
        let next = starts.get(index + 1).map_or(text.len(), |next| next.start());
        let rest = &text[start.end()..next];
        let Some(end) = KEY_END.find(rest).or_else(|| KEY_LINES.find(rest)) else { continue };
        if longest_run(&rest[..end.end()]) >= RANDOM_RUN {
            keys.push(start.start()..start.end() + end.end());
        }
    }
    keys
}

/// Tells a token from a name such as `sk-learn-model-selection`.
fn is_random(token: &str) -> bool {
    let has = |test: fn(&char) -> bool| token.chars().any(|c| test(&c));
    let is_mixed =
        has(char::is_ascii_digit) && has(char::is_ascii_uppercase) && has(char::is_ascii_lowercase);
    let digits = token.chars().filter(char::is_ascii_digit).count();
    is_mixed || digits >= RANDOM_RUN || longest_run(token) >= RANDOM_RUN
}

/// In `http://host:8080/to/a@b`, what looks like a password is a port and a path.
fn is_port(value: &str) -> bool {
    let rest = value.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.len() < value.len() && rest.starts_with(['/', '?', ',', ';', ')'])) || value.starts_with("port/")
}
