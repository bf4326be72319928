//! Credentials that are known by the words before them: `DB_PASSWORD=…`, `"api_key": "…"`, "my password is …".

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::values::{self, without_ending};
use crate::base::text::pattern;

/// No more than this is read on either side of a label, so that a text full of labels costs no more than another.
const NEARBY_BYTES: usize = 256;

const PASSWORD_LABELS: &str = "pass(?:word|wd|phrase|code|wort|e)|pwd|(?-u:\\b(?:pw|pass)\\b)|\
    (?:(?-i:_PASS)|(?:db|smtp|user|admin)_pass)(?-u:\\b)|kennwort|wachtwoord|contraseña|senha|hasło|пароль|密码|密碼|パスワード|비밀번호";
const KEY_LABELS: &str = "(?:api|access|secret|private|account|auth|app|master|encryption|signing|subscription)\
    [ _-]?key(?:_base)?|(?-i:_KEY)|secret|token|(?-u:\\b)bearer";
const PIN_LABELS: &str = "(?-u:\\b)pin(?: number| code)?";

/// After a number, these show that the pin is made of metal.
const UNITS: [&str; 6] = ["mm", "cm", "m", "inches", "microns", "grams"];

/// A label that follows one of these names an id, a hash or something public.
const HARMLESS_KINDS: [&str; 14] = [
    "hashed",
    "page",
    "next",
    "continuation",
    "sync",
    "idempotency",
    "public",
    "publishable",
    "cache",
    "primary",
    "foreign",
    "partition",
    "sort",
    "object",
];

static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("(?i)({PASSWORD_LABELS})|({KEY_LABELS})|{PIN_LABELS}")));

/// "pass" is short for "password" only after a login's name.
static LOGIN_BEFORE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:user(?:name)?|login|email)[:= ]+\S+[\s,;/|]+$"));

/// What lies between a label and its value. The first group is a sign, and the second a sentence's verb.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let sign = r#"\\?["'`*]*[ \t]*(:=|=>|[:=：])\**"#;
    let what_for = r"(?: (?:I|we|for|to|on|at|of|in|für|de|del|pour|para|от)(?: [^\s,;]+){1,5}?)??";
    let verb = r"(?: (?:is|was|used to be|to|ist|lautet|es|est|é|è|это|[-–—])(?: now| still| just| actually| currently| literally| simply| set to)?[: ]|['’]s |[:是为は]|[은는] )";
    // The next argument, the next cell of a table, or the next word.
    let beside = r#"["'],| \|| "#;
    pattern(&format!(r"(?i)^(?:{sign}|({what_for}{verb}:?)|{beside})\s*"))
});

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Password,
    Key,
    Pin,
}

/// How a value is joined to its label.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// `NAME=value`, as in a shell, where a bare word is no variable.
    Environment,
    /// `name=value` or `name: value`.
    Setting,
    /// `name = value`, where a bare word is a variable.
    Code,
    /// "The password is value".
    Sentence,
    /// "password value", or the value on a later line. Only one that is no word counts.
    Loose,
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for groups in LABEL.captures_iter(text) {
        let label = groups.get_match().range();
        if found.last().is_some_and(|last| label.start < last.end) {
            continue;
        }
        let kind = match (groups.get(1), groups.get(2)) {
            (Some(_), _) => Kind::Password,
            (_, Some(_)) => Kind::Key,
            _ => Kind::Pin,
        };
        let value = value_after(text, label.clone(), kind).or_else(|| value_before(text, label, kind));
        let second =
            value.as_ref().filter(|_| kind == Kind::Password).and_then(|it| second_password(text, it.end));
        found.extend(value.into_iter().chain(second));
    }
    found
}

/// Whether all of a JSON field's text is a credential, going by the field's name.
pub fn is_secret_field(name: &str, text: &str) -> bool {
    if name.len() > NEARBY_BYTES || text.len() > NEARBY_BYTES || !LABEL.is_match(name) {
        return false;
    }
    let line = format!("{name}: \"{text}\"");
    find(&line).iter().any(|secret| line[secret.clone()] == *text)
}

fn value_after(text: &str, label: Range<usize>, kind: Kind) -> Option<Range<usize>> {
    let before =
        text[text.ceil_char_boundary(label.start.saturating_sub(NEARBY_BYTES))..label.start].to_lowercase();
    let after = &text[label.end..text.floor_char_boundary(label.end + NEARBY_BYTES)];
    if names_no_credential(&before, &text[label.clone()]) {
        return None;
    }
    let groups = LINK.captures(after)?;
    let joint = groups.get_match().as_str();
    let link = match (groups.get(1), groups.get(2)) {
        _ if joint.contains('\n') => Link::Loose,
        (Some(sign), _) if sign.as_str().contains('=') && joint.ends_with(' ') => Link::Code,
        (Some(_), _) if joint == "=" && !text[label.clone()].contains(char::is_lowercase) => {
            Link::Environment
        }
        (Some(_), _) => Link::Setting,
        (_, Some(verb)) if tells_a_value(&before, verb.as_str()) => Link::Sentence,
        _ => Link::Loose,
    };
    let start = label.end + joint.len();
    let line = after[joint.len()..].split(['\n', '\r']).next()?;
    if let Some(inner) = values::quoted(line) {
        let is_secret = is_secret_in_quotes(&line[inner.clone()], kind, link);
        return is_secret.then(|| start + inner.start..start + inner.end);
    }
    let word = without_ending(values::first_word(line));
    // What follows a blank setting, or a heading, is the next line and no value.
    if joint.contains('\n') && (without_ending(line.trim_end()) != word || word.contains(['=', ':'])) {
        return None;
    }
    let length = match kind {
        Kind::Password if link == Link::Sentence && is_in_mixed_case(word) => word.len(),
        _ if values::is_placeholder(word) || (link == Link::Code && values::is_variable(word)) => {
            return None;
        }
        Kind::Pin if line.split(' ').nth(1).is_some_and(|next| UNITS.contains(&without_ending(next))) => {
            return None;
        }
        Kind::Pin => (link != Link::Loose && values::is_pin(word)).then_some(word.len())?,
        Kind::Key => values::is_key(word).then_some(word.len())?,
        Kind::Password => password_length(line, word, link)?,
    };
    // A value that was cut where the nearby text ends goes on from there.
    let is_cut = start + length == label.end + after.len();
    let rest = if is_cut { without_ending(values::first_word(&text[start + length..])).len() } else { 0 };
    Some(start..start + length + rest)
}

/// As in "my old password was …, and the new one is …".
fn second_password(text: &str, first_end: usize) -> Option<Range<usize>> {
    static ANOTHER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^[^\n]{0,40}?\b(?:one|it)(?: is|['’]s| to)(?: now)? "));
    let after = &text[first_end..text.floor_char_boundary(first_end + NEARBY_BYTES)];
    let lead = ANOTHER.find(after)?.end();
    let word = without_ending(values::first_word(&after[lead..]));
    let is_secret = values::is_unlike_a_word(word) && !values::is_placeholder(word);
    is_secret.then(|| first_end + lead..first_end + lead + word.len())
}

/// As in "hunter2 is my password".
fn value_before(text: &str, label: Range<usize>, kind: Kind) -> Option<Range<usize>> {
    let start = text.ceil_char_boundary(label.start.saturating_sub(NEARBY_BYTES));
    let (subject, owner) = text[start..label.start].rsplit_once(" is ")?;
    let is_owned = ["my ", "our ", "the "].iter().any(|word| owner.starts_with(word));
    let ends_clause = text[label.end..].chars().next().is_none_or(|c| ".,;!\r\n".contains(c));
    let word = subject.rsplit(char::is_whitespace).next()?;
    let is_secret = kind == Kind::Password && values::is_unlike_a_word(word) && !values::is_placeholder(word);
    let end = start + subject.len();
    (is_owned && owner.matches(' ').count() <= 2 && ends_clause && is_secret).then(|| end - word.len()..end)
}

fn is_secret_in_quotes(value: &str, kind: Kind, link: Link) -> bool {
    match kind {
        _ if values::is_placeholder(value) => false,
        Kind::Pin => values::is_pin(value),
        Kind::Key => values::is_key(value),
        Kind::Password if link == Link::Loose => values::is_unlike_a_word(value),
        Kind::Password => values::may_be_password(value),
    }
}

/// How much of the line, which starts with `word`, is a password.
fn password_length(line: &str, word: &str, link: Link) -> Option<usize> {
    if link == Link::Environment && word.chars().all(|c| c.is_alphabetic() || c == '_') {
        let is_command = line.contains(" -");
        let phrase = values::plain_password(line).filter(|words| *words == line.trim_end() && !is_command);
        return phrase.or(values::may_be_password(word).then_some(word)).map(str::len);
    }
    if link != Link::Sentence && (values::is_expression(line) || values::is_name_in_code(word)) {
        return None;
    }
    let is_number = !word.contains(char::is_alphabetic);
    if values::is_unlike_a_word(word) && !(link == Link::Loose && is_number) {
        return Some(word.len());
    }
    match link {
        Link::Sentence | Link::Setting | Link::Environment if values::has_inner_dot(word) => Some(word.len()),
        Link::Sentence => values::plain_password(line).map(str::len),
        Link::Setting | Link::Environment => {
            values::plain_password(line).filter(|words| *words == line.trim_end()).map(str::len)
        }
        Link::Code | Link::Loose => None,
    }
}

/// As in `MyPassword`.
fn is_in_mixed_case(word: &str) -> bool {
    word.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        && word.chars().all(char::is_alphabetic)
}

/// As in `hashed_password`, `nextPageToken`, `CACHE_KEY` or "boarding pass". `before` is in lower case.
fn names_no_credential(before: &str, label: &str) -> bool {
    match label.to_lowercase().as_str() {
        "passe" => !before.ends_with("mot de "),
        "pass" => !LOGIN_BEFORE.is_match(before),
        _ => {
            let before = before.trim_end_matches(['_', '-', ' ']);
            HARMLESS_KINDS.iter().any(|kind| before.ends_with(kind))
        }
    }
}

/// "A good password is long" and "change the password to continue" tell nobody's. `before` is in lower case.
fn tells_a_value(before: &str, verb: &str) -> bool {
    let clause = before.rsplit(['.', ',', ';', ':', '\n']).next().unwrap_or_default();
    let nearest: Vec<&str> = clause.split_whitespace().rev().take(4).collect();
    if verb.ends_with(" to ") && !verb.ends_with("set to ") {
        return nearest.iter().any(|word| ["changed", "set", "updated", "switched"].contains(word));
    }
    let general = ["a", "an", "any", "each", "every", "no", "your", "if", "whether", "when", "what", "which"];
    let owners = ["my", "our", "his", "her", "their"];
    !nearest.iter().take_while(|word| !owners.contains(word)).any(|word| general.contains(word))
}
