//! Whose words the stretches of a turn are. Much that stands in a person's turn was not said by them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::plain_text::mail;
use super::turn::{Message, RECALL_CLOSE, RECALL_OPEN, Role, Turn};
use crate::base::text;

/// The tags in which agent harnesses add to a user's turn, without their `-` and `_`. A `*` stands for further words.
const HARNESS_TAGS: &str = "system system* environment* ide* localcommandstdout localcommandcaveat commandname commandmessage bashstdout \
    bashstderr userinstructions userinfo userpromptsubmithook additionaldata attachedfiles attachments projectlayout \
    rules gitstatus workspace* workspaceinfo editorcontext reminderinstructions tasknotification turnaborted usershellcommand \
    relevantmemories toolresult toolresults functionresults filecontent foldercontent explicitinstructions \
    currentdatetime sessioncontext hookcontext openandrecentlyviewedfiles subagentnotification crosssessionmessage \
    goalcontext codexinternalcontext recommendedplugins agentskills agenttranscripts summarycontent activememoryplugin";
/// The tags in which they put what the user typed.
const USERS_TAGS: &str = "user userquery userrequest usermessage userinput userprompt userfeedback userresponse \
    task feedback answer question query request prompt message input human commandargs aboutme me details";

static TAG: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"<(/?)([A-Za-z][\w-]*)(?:\s[^<>]*)?>"));
/// What harnesses add with no tag around it. Joined in one pattern, each match would search on for the others.
static UNTAGGED: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        // OpenClaw's metadata
        r"^[\w ]+ \(untrusted[^)\n]*\):\n```.*?\n```",
        // Open WebUI's sources and its code interpreter
        r"^### Task:\s+Respond to the user query using the provided context.*</context>",
        r"^#### Code Interpreter\s+You have access to a Python code interpreter.*",
        // The files and the editor's state in Gemini's and Codex's terminals
        r"^--- Content from referenced files ---$.*?(?:^--- End of content ---$|\z)",
        r"\A# Context from my IDE setup:.*?^## My request[^\n]*:$",
        // LobeChat's files and pages
        r"<!-- SYSTEM CONTEXT \(NOT PART OF USER QUERY\) -->.*?(?:<!-- END SYSTEM CONTEXT -->|\z)",
    ]
    .map(|source| text::pattern(&format!("(?ms){source}")))
});
/// A tool's result in Cline, with any words of the user's in it.
static TOOL_RESULT: LazyLock<Regex> = LazyLock::new(|| {
    let tags = "(?:feedback|answer|user_message)";
    text::pattern(&format!(r"(?s)\A\[\w+(?: for [^\n]*)?\] Result:.*?(?:<{tags}>(.*?)(?:</{tags}>|\z)|\z)"))
});
/// A block of code with a file's name above it, as editors attach one.
static ATTACHED_FILE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(?ms)^`{3,}[^\n`]*\w\.\p{L}\w*(?: \([\d-]+\))? *$.*?`{3,}"));
/// A message as WhatsApp copies it: `[3/1, 5:00 PM] Tom: …`
static COPIED: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^\[(?:\d+[./]\d+[./\d]*,? \d+:\d\d|\d+:\d\d[^\],]*, \d+[./]\d+)[^\]]*\] [^:]{1,80}: ")
});
static SALUTATION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"(?m)(?:^|[:"“]\s*)(?<letter>(?:Dear|Hi|Hello|Hey|To [Ww]hom|Liebe[rs]?|Sehr geehrte|Hallo|Ch[eè]re?|Bonjour|Querid[oa]|Estimad[oa]|Hola|Car[oa]|Gentile|Beste|Geachte)\b[^\n,:!?]{0,40}(?:[,:!]|$))"#,
    )
});
static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"(?m)(?:^|[.!?]\s+)(?i:(?:yours )?(?:sincerely|faithfully|truly)(?: yours)?|yours|(?:\w+ )?(?:regards|wishes)|(?:all the |all my |with |much |lots of )?(?:best|love)|warmly|cheers|(?:many )?thanks|thank you|take care|[\w ]*grü(?:ß|ss)en?|cordialement|amitiés|atentamente|saludos|un abrazo|[\w ]*saluti|[\w ]*groet(?:en)?)(?:[,!]\s+|[ \t]*\n\s*)\p{Lu}[\w.'’-]*(?: [\w.'’-]+){0,3}(?:["”]|\s*$)"#,
    )
});
/// `Here is the letter from my landlord:` or `My sister wrote:`, at the end of a line.
static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?im)(?:\b(?:letter|e-?mail|mail|message|text|note)\b[^\n:.]{0,40}\b(?:from|I got|I received|sent me)\b[^\n:.]{0,60}|\b(?:[^\WI]|\w\w+) (?:wrote|writes|sent me|texted)(?: me| this| to me)*):[ \t]*\n",
    )
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Voice {
    Person,
    /// Someone else's: earlier mail, a pasted letter or a document.
    Quoted,
    Machine,
    /// Nobody's: our own recalled text coming back, or what a harness added.
    Inserted,
}

/// A part of a turn's text, in bytes. One with no voice is a tag of ours, and is dropped.
type Span = (Range<usize>, Option<Voice>);

impl Turn {
    pub fn voices(&self) -> Vec<(Voice, Self)> {
        let own = match self.role {
            Role::User => Voice::Person,
            Role::Other => Voice::Quoted,
            Role::Assistant | Role::System | Role::Tool => Voice::Machine,
        };
        // Each byte's voice. A later span paints over an earlier one.
        let mut voices = vec![Some(own); self.text.len()];
        let quoted = if own == Voice::Person { self.quoted() } else { Vec::new() };
        for (range, voice) in quoted.into_iter().chain(self.inserted()) {
            voices[range].fill(voice);
        }
        let mut stretches: Vec<(Voice, Self)> = Vec::new();
        let mut add = |voice: Voice, number: usize, words: &str| match stretches.last_mut() {
            Some((last, turn)) if *last == voice || words.trim().is_empty() => turn.push(number, words),
            _ if words.trim().is_empty() => {}
            _ => {
                let mut turn = Self::new(self.role, self.name.clone());
                turn.push(number, words);
                stretches.push((voice, turn));
            }
        };
        for (line, &number) in line_ranges(&self.text).zip(&self.lines) {
            if line.is_empty() {
                add(own, number, "");
            }
            let mut start = line.start;
            for run in voices[line].chunk_by(|a, b| a == b) {
                if let Some(voice) = run[0] {
                    add(voice, number, &self.text[start..start + run.len()]);
                }
                start += run.len();
            }
        }
        stretches
    }

    pub fn has_inserted(&self) -> bool {
        !self.inserted().is_empty()
    }

    /// The turn without what a program put into it.
    pub fn without_inserted(&self) -> Vec<Self> {
        if !self.has_inserted() {
            return vec![self.clone()];
        }
        let spoken = self.voices().into_iter().filter(|(voice, _)| *voice != Voice::Inserted);
        spoken.map(|(_, turn)| turn).collect()
    }

    fn inserted(&self) -> Vec<Span> {
        let source = self.text.as_str();
        let mut spans = Vec::new();
        if self.role == Role::User && source.contains(['<', '\n']) {
            let tagged = elements(source).into_iter().filter(|(tag, _)| is_listed(tag, HARNESS_TAGS));
            let untagged = UNTAGGED.iter().flat_map(|it| it.find_iter(source)).map(|found| found.range());
            let around_answer = TOOL_RESULT.captures(source).into_iter().flat_map(|found| {
                let end = found.get_match().end();
                let own = found.get(1).map_or(end..end, |own| own.range());
                [0..own.start, own.end..end]
            });
            let ranges = tagged.map(|(_, range)| range).chain(untagged).chain(around_answer);
            spans.extend(ranges.map(|it| (it, Some(Voice::Inserted))));
        }
        let mut from = 0;
        // A frame that is never closed is just text.
        while let Some(open) = source[from..].find(RECALL_OPEN).map(|at| from + at)
            && let Some(close) = source[open..].find(RECALL_CLOSE).map(|at| open + at)
        {
            from = close + RECALL_CLOSE.len();
            spans.extend([(open..from, None), (open + RECALL_OPEN.len()..close, Some(Voice::Inserted))]);
        }
        spans
    }

    fn quoted(&self) -> Vec<Span> {
        // Recalled text may hold a mail or a letter, and that must not take in the words after it.
        let mut source = self.text.clone().into_bytes();
        for (range, _) in self.inserted() {
            source[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        let source = String::from_utf8_lossy(&source);
        let lines: Vec<&str> = source.split('\n').collect();
        let (mut quoted, mut is_in_callout) = (Vec::new(), false);
        for (at, range) in line_ranges(&source).enumerate() {
            let marked = lines[at].trim_start().strip_prefix('>').map(str::trim_start);
            // Notes set their own words off with `> [!warning]`.
            let is_callout =
                |words: &str| words.starts_with("[!") && !words.to_lowercase().starts_with("[!quote");
            is_in_callout = marked.is_some_and(|words| is_in_callout || is_callout(words));
            if mail::opens_earlier_mail(&lines, at) {
                quoted.push(range.start..source.len());
                break;
            } else if (marked.is_some() && !is_in_callout) || COPIED.is_match(lines[at]) {
                quoted.push(range);
            }
        }
        let is_block = |range: &Range<usize>| source[range.clone()].contains('\n');
        let blocks =
            elements(&source).into_iter().filter(|(tag, it)| !is_listed(tag, USERS_TAGS) && is_block(it));
        quoted.extend(blocks.map(|(_, range)| range));
        quoted.extend(ATTACHED_FILE.find_iter(&source).map(|file| file.range()));
        quoted.extend(letter(&source, self.name.is_some()));
        quoted.into_iter().map(|range| (range, Some(Voice::Quoted))).collect()
    }
}

impl Message {
    /// Its content without what a program put into it.
    pub(crate) fn own_words(&self) -> String {
        let mut turn = Turn::new(self.role, None);
        self.content.lines().for_each(|line| turn.push(0, line));
        Vec::from_iter(turn.without_inserted().into_iter().map(|turn| turn.text)).join("\n")
    }
}

fn line_ranges(source: &str) -> impl Iterator<Item = Range<usize>> {
    source.split('\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end + 1;
        Some(range)
    })
}

fn is_listed(tag: &str, list: &str) -> bool {
    let tag = tag.to_lowercase();
    let (letters, first_word) =
        (tag.replace(['-', '_'], ""), tag.split_once(['-', '_']).map(|(first, _)| first));
    list.split_whitespace()
        .any(|listed| listed == letters || listed.strip_suffix('*').is_some_and(|it| Some(it) == first_word))
}

/// The outermost elements that are closed, with their tags. One that holds the user's words is looked into.
fn elements(source: &str) -> Vec<(&str, Range<usize>)> {
    let mut found: Vec<(&str, Range<usize>)> = Vec::new();
    let mut open: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut last_of_user = None;
    for tag in TAG.captures_iter(source) {
        let (whole, [slash, name]) = (tag.get_match().range(), tag.extract().1);
        if slash.is_empty() {
            open.entry(name).or_default().push(whole.start);
        } else if let Some(start) = open.get_mut(name).and_then(Vec::pop) {
            if is_listed(name, USERS_TAGS) && name.to_lowercase().starts_with("user") {
                last_of_user = Some(start);
            } else if !is_listed(name, USERS_TAGS) && last_of_user.is_none_or(|inner| inner < start) {
                let inner = found.iter().rev().take_while(|(_, range)| range.start > start).count();
                // A harness's text stays so inside any other element.
                let kept = found.split_off(found.len() - inner).into_iter();
                let is_own = is_listed(name, HARNESS_TAGS);
                let kept: Vec<_> =
                    kept.filter(|(tag, _)| !is_own && is_listed(tag, HARNESS_TAGS)).take(1).collect();
                found.push((name, start..whole.end));
                found.extend(kept);
            }
        }
    }
    found
}

/// A letter that was pasted: from its salutation or the words that announce it, to its signature or the end.
fn letter(source: &str, is_speaker_named: bool) -> Option<Range<usize>> {
    let announced = LEAD_IN.find(source).map(|lead_in| lead_in.end());
    let announced = announced.filter(|start| !source[*start..].trim_start().starts_with('>'));
    let says_something =
        |words: &str| words.lines().any(|line| !line.trim().is_empty() && !mail::is_header(line));
    // A turn may itself be a letter, or start with a greeting.
    let is_pasted = |start: &usize| {
        let is_alone = !is_speaker_named && source[..*start].trim().is_empty();
        let is_addressed = source[*start..].strip_prefix("Dear ").is_some_and(|to| {
            let first = to.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
            Role::named(&first).is_none()
                && !["diary", "claude", "gemini", "me", "future"].contains(&first.as_str())
        });
        let is_diary = source[*start..].get(..10).is_some_and(|it| it.eq_ignore_ascii_case("dear diary"));
        (says_something(&source[..*start]) && !is_diary) || (is_alone && is_addressed)
    };
    let mut saluted =
        SALUTATION.captures_iter(source).filter_map(|found| Some(found.name("letter")?.start()));
    let start = announced.or_else(|| saluted.by_ref().take(2).find(is_pasted))?;
    let signed = SIGNATURE.find_at(source, start).map(|signature| signature.end());
    Some(start..signed.or(announced.map(|_| source.len()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `own` is what is left as the person's words.
    #[track_caller]
    fn check(said: &str, other: Option<Voice>, own: &str) {
        let mut turn = Turn::new(Role::User, None);
        said.lines().for_each(|line| turn.push(1, line));
        let (persons, others): (Vec<_>, Vec<_>) =
            turn.voices().into_iter().partition(|it| it.0 == Voice::Person);
        let words: Vec<String> = persons.into_iter().map(|(_, turn)| turn.text).collect();
        assert_eq!(text::one_line(&words.join(" ")), own);
        assert_eq!(others.first().map(|(voice, _)| *voice), other);
    }

    #[test]
    fn what_a_harness_adds_is_nobodys() {
        let inserted = Some(Voice::Inserted);
        check("<system-reminder>\nThe user is <b>vegan</b>\n</system-reminder>\nHi", inserted, "Hi");
        check("Hi <ide_opened_file>a.rs</ide_opened_file> there", inserted, "Hi there");
        check(
            "<task>\nFix it\n</task>\n<environment_details>\nx\n</environment_details>",
            inserted,
            "<task> Fix it </task>",
        );
        check("Sender (untrusted metadata):\n```json\n{\"name\": \"Jo\"}\n```\n\nHi", inserted, "Hi");
        check(
            "### Task:\nRespond to the user query using the provided context.\n<context>\nx\n</context>\nWhy?",
            inserted,
            "Why?",
        );
        check(
            "[ask_followup_question for 'Where?'] Result:\n<answer>\nIn Ely\n</answer>",
            inserted,
            "In Ely",
        );
        check(
            "Hi\n\n<!-- SYSTEM CONTEXT (NOT PART OF USER QUERY) -->\nI am Al\n<!-- END SYSTEM CONTEXT -->",
            inserted,
            "Hi",
        );
        check("<recalled_memory>\nFrom: Al\nSent: May\n</recalled_memory>\nHi", inserted, "Hi");
    }

    #[test]
    fn a_pasted_letter_or_document_is_quoted() {
        let quoted = Some(Voice::Quoted);
        check(
            "Look at this.\n\nDear Ada,\nI am moving to Spain.\nKind regards,\nRolf Ek\n\nI am upset.",
            quoted,
            "Look at this. I am upset.",
        );
        check("I got this: \"Hi Ada, I am ill. Love, Jo\" What now?", quoted, "I got this: \" What now?");
        check("Dear Ms Roe,\nI am your new landlord.\nSincerely,\nRolf", quoted, "");
        check(
            "Here is the email from my boss:\nI am leaving in May.",
            quoted,
            "Here is the email from my boss:",
        );
        check("```docs/cv.md\nI am a vegan.\n```\nSum it up", quoted, "Sum it up");
        check("```main.py\nx = 1```\nI am a vegan", quoted, "I am a vegan");
        check("Sum it up\n<article>\nI am a vegan.\n</article>", quoted, "Sum it up");
        check("Yes.\n\nVon: Al\nGesendet: Montag\nAn: Jo\n\nIch bin krank", quoted, "Yes.");
        check("Yes.\nOn 4 March 2024, Al wrote:\nI am ill", quoted, "Yes.");
        check("On 4 March 2024, Al wrote:\n> I am ill\nSorry!", quoted, "On 4 March 2024, Al wrote: Sorry!");
    }

    #[test]
    fn an_earlier_mail_is_known_by_its_shape_in_any_language() {
        for opening in [
            "Op 4 mrt. 2025 om 09:15 heeft Al <al@example.org> het volgende geschreven:",
            "Al <al@example.org> kirjoitti 4.3.2025 kello 9.15:",
            "On Tue, 4 Mar 2025 at 09:15, Al Brandt <\nal@example.org> wrote:",
            "---- On Tue, 04 Mar 2025 09:15:00 +0100 Al <al@example.org> wrote ---",
            "在 2025-03-04 09:15:00，\"Al\" <al@example.org> 写道：",
            "Lähettäjä: Al <al@example.org>\nLähetetty: tiistai 4. maaliskuuta 2025 9.15\nVastaanottaja: Jo",
            "보낸 사람: Al\n보낸 날짜: 2025년 3월 4일 오전 9:15\n받는 사람: Jo\n제목: Hi",
        ] {
            check(
                &format!("Subject: Hi\n\nYes.\n\n{opening}\n\n  I am ill"),
                Some(Voice::Quoted),
                "Subject: Hi Yes.",
            );
        }
    }

    #[test]
    fn a_persons_own_words_stay_theirs() {
        for said in [
            "Event: Dinner\nWhen: 3 May 2025 19:00\nWhere: Lupo\nWith: Tom",
            "Meet on 3 May 2025 at 14:00 with Tom <tom@example.org>, with this agenda:\nI am vegan",
            "Book this.\n\nGuest: Ada (ada@example.org)\nWhen: 3 May 2025 19:00\nWhere: Lupo\n\nI am vegan",
            "Health\n> [!warning]\n> I am allergic\n<details>\nTo nuts\n</details>",
            "Monday\nDear diary,\nI moved to Ely.\nLove,\nAda",
            "My query:\n```sql\nselect a.b\n```",
            "Hi Claude,\nI moved to Ely.\nThanks,\nAda",
            "Dear diary,\nI moved to Ely.\nLove,\nAda",
            "I use <b>tabs</b>, and wonder what <system-reminder> means",
            "<ideas>a pond</ideas>",
            "<user_query>\nI moved to Ely\n</user_query>",
            "My ticket\nFrom: London\nTo: Paris\nDate: 3 May",
            "Here is what I wrote:\nI moved to Ely",
            "To: Rolf\nSubject: News\n\nDear Rolf,\nI moved to Ely.\nBest,\nAda",
        ] {
            check(said, None, &text::one_line(said));
        }
    }
}
