//! Whether the text in a credential's place is one, or is a placeholder, code or an ordinary word.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::MASK;
use crate::base::text::pattern;

const MIN_PASSWORD_CHARS: usize = 4;
const MIN_KEY_CHARS: usize = 16;
const MAX_PASSPHRASE_WORDS: usize = 8;

/// What people say about a password, and what code has in its place.
const ORDINARY: &str = "\
    weak strong short long simple complex easy hard difficult safe unsafe secure insecure good bad fine okay great \
    terrible awful wrong right correct incorrect valid invalid old new different same similar unique random common \
    blank empty unknown lost gone forgotten stolen broken written hidden kept set sent reset shown known given taken \
    private public secret sensitive case-sensitive important essential necessary mandatory optional obvious ready \
    always never also still already often sometimes somewhere something nothing anything pretty quite rather much way \
    less enough almost away inside due longer shorter stronger weaker better worse worst best one two default none \
    null nil true false undefined string text integer boolean number bytes varchar value input field hash sha1 sha256 \
    sha512 sha-256 base64 utf-8 argon2 argon2id bcrypt scrypt pbkdf2 aes-256 1password alphanumeric \
    required overdue garbage trash rubbish crap mine stupid silly dumb embarrassing \
    demasiado muy corta larga troppo molto lunga trop très court sehr kurz falsch sicher schwach abgelaufen incorrecta segura débil faible expiré";

static ORDINARY_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| ORDINARY.split_whitespace().collect());
static FUNCTION_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let lists = ["en", "de", "es", "fr", "pt", "nl", "ru"].into_iter().filter_map(stop_words::lookup);
    lists.flatten().copied().collect()
});

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r"^(?:\$[{(]|[\[{][^!@#%^&*+=?~]*$|<[^>]*>$|<[A-Za-z_ -]+$|\$[A-Z_]+$|%[A-Za-z_]+%$|%[sv(]|[A-Z]+(?:\\?_[A-Z]+)+$)";
    let blanked = r"^[*xX•.…█_#-]*$";
    let named = r"(?i-u:^(?:your|insert|enter|replace)[_ -]|^[$!]?(?:[a-z_-]*(?:password|passwd|token)|[a-z_-]*(?:[_-]|api)(?:secret|key))(?:_?here)?$|^(?:pass|pwd|pw|changeme|redacted|example)$)";
    pattern(&format!("{variable}|{blanked}|{named}"))
});

/// A call, an index, a type, a field of something, a name with underscores, a path or a hash in `crypt` form.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:[&$*]?[A-Za-z_][A-Za-z0-9_.:>?-]*[(\[<]|[&$]?[a-z_][A-Za-z_]*(?:(?:\.|::|->|\\?_)[A-Za-z_]+)+[,;)]*$|[~.]?/[a-z]|[=!&][A-Za-z]*[,;)]*$|\$(?:[0-9][a-z]?|argon2[a-z]*)\$)",
    )
});

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[a-z_][a-z0-9_]*(?:\.[a-z_][A-Za-z0-9_]*)+|[A-Za-z_]*(?:[Pp]assword|[Tt]oken)[0-9]?)$")
});

static NAME_IN_CODE: LazyLock<Regex> = LazyLock::new(|| {
    let variable = "(?:new|old|hashed|current|user|confirm|plain|raw|entered)[A-Z][A-Za-z]*";
    pattern(&format!("^(?:{variable}|[A-Za-z]*[a-z](?:Str|String|Text|Type|Field|Hash|Input|Value))$"))
});

/// Such as `8-character`, `12+`, `100%` or a date.
static MEASURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:[0-9]{1,3}(?:[-–][0-9]{1,3})?(?:[+%]|-[a-z]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2})$")
});

/// Where a value ends before any space: at the next setting of a query or a connection string, or at a written `\n`.
static VALUE_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"[\s，。、]|"(?:[^A-Za-z0-9]|$)|[;&][A-Za-z_]+(?: [A-Za-z]+)?=|\\n"#));

/// Where the text inside the quotes is, if the line starts with a quotation.
pub fn quoted(line: &str) -> Option<Range<usize>> {
    let pairs = [
        ("\"", "\""),
        ("\\\"", "\\\""),
        ("'", "'"),
        ("`", "`"),
        ("“", "”"),
        ("‘", "’"),
        ("„", "“"),
        ("「", "」"),
        ("**", "**"),
    ];
    let (open, close) = pairs.into_iter().find(|(open, _)| line.starts_with(open))?;
    Some(open.len()..open.len() + line[open.len()..].find(close)?)
}

pub fn first_word(text: &str) -> &str {
    VALUE_END.find(text).map_or(text, |end| &text[..end.start()])
}

/// Without the punctuation that ends a clause or closes a bracket.
pub fn without_ending(word: &str) -> &str {
    word.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '\'', '`', '”', '’'])
}

pub fn is_placeholder(value: &str) -> bool {
    value.contains(MASK) || PLACEHOLDER.is_match(value)
}

/// For the rest of a line. Code closes its brackets, or goes on in the next line.
pub fn is_expression(line: &str) -> bool {
    let is_unclosed = |(open, close): (char, char)| {
        line.split_once(open).is_some_and(|(_, rest)| !rest.trim().is_empty() && !rest.contains(close))
    };
    EXPRESSION.is_match(first_word(line))
        && ![('(', ')'), ('[', ']'), ('<', '>')].into_iter().any(is_unclosed)
}

/// As in `password: SecretStr` or `password: newPass`.
pub fn is_name_in_code(word: &str) -> bool {
    NAME_IN_CODE.is_match(word)
}

/// For the right side of ` = `, where a name with a digit in it may still be a variable.
pub fn is_variable(value: &str) -> bool {
    VARIABLE.is_match(value)
}

/// As in `Winter.Is.Coming`.
pub fn has_inner_dot(word: &str) -> bool {
    word.trim_matches('.').contains('.') && !word.contains("://") && may_be_password(word)
}

pub fn is_pin(value: &str) -> bool {
    (4..=8).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is long and random enough for an API key. `0x…` is a public address on a blockchain.
pub fn is_key(value: &str) -> bool {
    let is_made_of_key_signs =
        value.chars().all(|c| c.is_ascii_alphanumeric() || "_-+/=.~%!@#$*^".contains(c));
    let is_digit_and_letter =
        |pair: &&[u8]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    let is_capital_after_small = |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let pairs = || value.as_bytes().windows(2);
    let is_jumbled = pairs().filter(is_digit_and_letter).count() >= 2
        || pairs().filter(is_capital_after_small).count() >= 6
        || (longest_run(value) >= MIN_KEY_CHARS && value.contains(|c: char| c.is_ascii_digit()));
    value.len() >= MIN_KEY_CHARS && is_made_of_key_signs && is_jumbled && !value.starts_with("0x")
}

/// For a value in quotes, which may be any word but one that describes a password.
pub fn may_be_password(value: &str) -> bool {
    // In `input("Password: ")`, the quote closes a string and opens none.
    let is_code = value.trim() != value || value.starts_with([')', ',']);
    let is_sentence = value.contains(' ') && value.to_lowercase().contains("password");
    value.chars().count() >= MIN_PASSWORD_CHARS && !is_code && !is_sentence && !is_ordinary(value)
}

pub fn has_digit_or_sign(word: &str) -> bool {
    let word = word.trim_end_matches(['!', '?']).trim_matches(['*', '(']);
    word.contains(|c: char| c.is_ascii_digit() || "!#$%&*+=?@^_~".contains(c))
}

/// Whether it can hardly be anything but a password, where one is expected.
pub fn is_unlike_a_word(word: &str) -> bool {
    let is_text = word.contains(char::is_alphanumeric) && !word.contains("://");
    is_text && may_be_password(word) && has_digit_or_sign(word) && !MEASURE.is_match(word)
}

/// The password at the start of the line, if it is made of plain words: "swordfish", but not "too weak" or "expired".
pub fn plain_password(line: &str) -> Option<&str> {
    let clause = line.split(['.', ',', ';', '!', '?', '(', ')', '。', '，']).next()?.trim_end();
    let all: Vec<&str> = clause.split(' ').collect();
    let count = all.iter().take_while(|word| !FUNCTION_WORDS.contains(word.to_lowercase().as_str())).count();
    let (words, following) = all.split_at(count);
    let ends_well = following
        .first()
        .is_none_or(|next| ["and", "but", "so", "if", "because", "for", "can", "do"].contains(next));
    let is_letters = |word: &&str| {
        word.chars().all(|c| (c.is_alphanumeric() && !crate::base::text::is_unspaced(c)) || "-_".contains(c))
    };
    let first = words.first()?.to_lowercase();
    let is_description = !line.starts_with(char::is_uppercase)
        && ["ed", "ing", "ly", "able", "ible"].iter().any(|ending| first.ends_with(ending));
    // A passphrase may well start with an adjective.
    let is_secret = match count {
        1 | 2 => may_be_password(&first) && !words.iter().any(|word| is_ordinary(word)),
        3..=MAX_PASSPHRASE_WORDS => following.is_empty() && !words[1..].iter().any(|word| is_ordinary(word)),
        _ => false,
    };
    let length = words.iter().map(|word| word.len() + 1).sum::<usize>() - 1;
    let is_plain = words.iter().all(is_letters) && !first.starts_with(|c: char| c.is_ascii_digit());
    (is_secret && is_plain && ends_well && !is_description).then(|| &line[..length])
}

/// The most letters and digits in a row.
pub fn longest_run(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or_default()
}

fn is_ordinary(word: &str) -> bool {
    ORDINARY_WORDS.contains(word.to_lowercase().as_str())
}
