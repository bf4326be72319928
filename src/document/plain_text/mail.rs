//! Mail with its headers, and the earlier mail that it quotes.

use std::sync::LazyLock;

use regex::Regex;

use super::{Label, Turns};
use crate::base::text;
use crate::document::turn::Role;

/// As mail programs write them above a quoted mail, in their users' languages.
const FROM: &str = "from von de da van fran fra od от 发件人 差出人";
const SENT: &str = "sent gesendet envoye enviado enviada inviato verzonden skickat sendt wysłano отправлено 发送时间 送信日時";
const DATE: &str = "date datum fecha data дата 日期";
const SUBJECT: &str = "subject betreff objet asunto assunto oggetto onderwerp amne emne temat тема 主题 件名";
const OTHER_HEADERS: &str = "to cc bcc reply message an a para aan till til do кому 收件人 宛先";
/// A block of headers has no more lines than this after its `From:`.
const BLOCK_LINES: usize = 5;

static HEADER: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\**(\p{L}+)(?:[ -](?i:to|id|el|em))?\s?[:：]\**\s*(.*)$"));
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^(?:-{2,}\s*(?:original (?:message|appointment)|forwarded message|ursprüngliche nachricht|weitergeleitete nachricht|message d['’]origine|message transféré|mensaje (?:original|reenviado)|messaggio (?:originale|inoltrato)|oorspronkelijk bericht)\s*-{2,}|begin forwarded message:$)",
    )
});
/// `On 4 March 2024 at 09:15, Al wrote:`
static ATTRIBUTION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^(?:on|am|le|el|il|op|em) .*\d.*\b(?:wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu)\b.*:$",
    )
});

/// A header in any language.
static LABELLED: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^[\s*\p{Cf}]*\p{L}[\p{L}\p{M} ./-]{0,24}[:：]"));
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?:<|\[mailto:)\s*[^\s<>@]+@[^\s<>@]+\s*[>\]]"));
/// A year, and then a time of day.
static MOMENT: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?:(?:^|\D)(?:19|20)\d\d\D|\d[./]\d\d?[./]\d\d).*\d[:.]\d\d"));

/// The header's name, folded, and its value.
fn header(line: &str) -> Option<(String, &str)> {
    let found = HEADER.captures(line.trim())?;
    let name = text::fold(&found[1]);
    let is_known = [FROM, SENT, DATE, SUBJECT, OTHER_HEADERS].iter().any(|names| is_among(&name, names));
    is_known.then_some((name, found.get(2)?.as_str()))
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

pub fn is_header(line: &str) -> bool {
    header(line).is_some()
}

/// The headers that stand together with the one on this line.
fn block<'a>(lines: &[&'a str], at: usize) -> Vec<(String, &'a str)> {
    let is_in_block = |line: &&&str| !line.trim().is_empty();
    let above = lines[..at].iter().rev().take(BLOCK_LINES).map_while(|line| header(line));
    let below =
        lines[at + 1..].iter().take(BLOCK_LINES).take_while(is_in_block).filter_map(|line| header(line));
    above.chain(below).collect()
}

fn has(block: &[(String, &str)], names: &str) -> bool {
    block.iter().any(|(name, _)| is_among(name, names))
}

/// The sender's name, if the line is the `From:` of a block of mail headers.
pub(super) fn sender(lines: &[&str], at: usize) -> Option<String> {
    let (_, from) = header(lines[at]).filter(|(name, _)| is_among(name, FROM))?;
    (!block(lines, at).is_empty()).then(|| {
        let name = from.split(['<', '[']).next().unwrap_or_default().trim().trim_matches('"');
        if name.is_empty() { from.trim_matches(['<', '>']) } else { name }.to_owned()
    })
}

/// What the first mail's headers give as its date.
pub(super) fn date<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let at = (0..lines.len()).find(|at| sender(lines, *at).is_some())?;
    let is_first = lines[..at]
        .iter()
        .all(|line| line.trim().is_empty() || line.contains(':') || line.starts_with([' ', '\t']));
    let dated = block(lines, at).into_iter().find(|(name, _)| is_among(name, DATE) || is_among(name, SENT));
    dated.map(|(_, value)| value).filter(|_| is_first)
}

/// Whether the line is the `From:` of a mail, and not of a ticket, which has `To:` and `Date:` too.
pub fn is_surely_mail(lines: &[&str], at: usize) -> bool {
    sender(lines, at).is_some() && {
        let block = block(lines, at);
        has(&block, SENT) || has(&block, SUBJECT) || lines[at].contains('@')
    }
}

/// Whether this line and all that follow it are an earlier mail.
pub fn opens_earlier_mail(lines: &[&str], at: usize) -> bool {
    let line = lines[at].trim();
    RULE.is_match(line)
        || is_surely_mail(lines, at)
        || is_foreign_block(lines, at)
        || is_attribution(lines, at)
}

/// A sender, a time and more, each under a label, as mail programs write them in any language.
fn is_foreign_block(lines: &[&str], at: usize) -> bool {
    let is_labelled = |line: &&&str| line.contains([':', '：']) && LABELLED.is_match(line);
    let block: Vec<&&str> = lines[at..].iter().take(BLOCK_LINES).take_while(is_labelled).collect();
    let [from, second, _, ..] = block.as_slice() else { return false };
    let Some(above) = at.checked_sub(1).map(|above| lines[above]) else { return false };
    let is_set_off = above.trim_matches(['_', ' ']).is_empty();
    if ADDRESS.is_match(from) {
        ((is_set_off && (is_header(lines[0]) || block.len() > 3)) || above.starts_with("--"))
            && block.iter().any(|line| MOMENT.is_match(line))
    } else {
        // Outside a mail, it could as well be an appointment.
        is_set_off && is_header(lines[0]) && block.len() > 3 && MOMENT.is_match(second)
    }
}

/// Whether it says who wrote what follows, perhaps over two lines. Below `>` lines, the writer may go on.
fn is_attribution(lines: &[&str], at: usize) -> bool {
    let ends_one =
        |last: &usize| lines.get(*last).is_some_and(|line| line.trim_end().ends_with([':', '：', '-']));
    let is_dated = || lines[at].contains(|c: char| c.is_ascii_digit());
    let Some(last) = (at..at + 2).find(ends_one).filter(|_| is_dated()) else { return false };
    let words = lines[at..=last].join(" ");
    let says_who = (last == at && ATTRIBUTION.is_match(words.trim()))
        || (at > 0
            && MOMENT.is_match(lines[at])
            && (last == at || !MOMENT.is_match(lines[last]))
            && ADDRESS.is_match(&words));
    says_who
        && lines[last + 1..]
            .iter()
            .find(|line| !line.trim().is_empty())
            .is_some_and(|line| !line.starts_with('>'))
}

/// One turn per mail. An earlier mail that is quoted whole stays in the turn that quotes it.
pub(super) fn read(lines: &[&str], turns: &mut Turns) {
    let (mut has_words, mut is_below_rule) = (false, false);
    for (at, line) in lines.iter().enumerate() {
        is_below_rule |=
            RULE.is_match(line.trim()) || (line.len() > 20 && line.trim().chars().all(|c| c == '_'));
        match sender(lines, at)
            .filter(|_| turns.found.iter().all(|turn| turn.name.is_none()) || is_surely_mail(lines, at))
        {
            // Outlook writes `Sent:` only above a mail that it quotes or prints.
            Some(_) if has_words && (is_below_rule || has(&block(lines, at), SENT)) => {
                is_below_rule = false;
                turns.push(at, line);
            }
            Some(name) => {
                is_below_rule = false;
                // Anyone may call themselves User.
                let name = if Role::named(&name).is_some() { format!("{name} (sender)") } else { name };
                turns.start(&Label::believed(&name));
            }
            None => {
                has_words |= !line.trim().is_empty() && !is_header(line);
                turns.push(at, line);
            }
        }
    }
}
