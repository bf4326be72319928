//! Seeded mutation tests of the parsers that this project wrote. `FUZZ_ROUNDS` and `FUZZ_SEED` make longer runs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use chrono::NaiveDate;
use fastrand::Rng;
use serde_json::json;

use crate::agents::writer::replies::{Identified, Updates};
use crate::base::ids::MemoryPath;
use crate::document::body::{Place, fact_text};
use crate::document::edit::{Action, Edit};
use crate::document::entity::Entity;
use crate::document::ledger::{Provenance, Source};
use crate::document::session::{Record, Session};
use crate::document::{messages, plain_text};
use crate::model::lenient;
use crate::{Config, Conversation, Memory, Message, NewFact, Question, Role, SessionId, UserId};

const SPLINTERS: &[&str] = &[
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    "\t",
    "\0",
    "\u{feff}",
    "\u{a0}",
    "\u{2028}",
    "é",
    "e\u{301}",
    "İ",
    "陶",
    "😀",
    "：",
    "---",
    "# ",
    "## ",
    "- ",
    "1. ",
    "```",
    "[[",
    "]]",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "\"",
    "'",
    "\\",
    "|",
    ": ",
    ",",
    ";",
    "*",
    "&",
    "$",
    "/",
    "..",
    "-",
    "^",
    "~",
    "<",
    ">",
    "%",
    "0",
    "-1",
    "99999999999999999999",
    "18446744073709551615",
    "\\ud83d",
    "null",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// One of the samples, with a few stretches dropped, or replaced by splinters or by parts of the samples.
fn mangled(rng: &mut Rng, samples: &[&str]) -> String {
    let stretch = |rng: &mut Rng, text: &str, most: usize| {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        start..text.ceil_char_boundary(text.len().min(start + rng.usize(..=most)))
    };
    let mut text = samples[rng.usize(..samples.len())].to_owned();
    for _ in 0..rng.usize(1..6) {
        let donor = samples[rng.usize(..samples.len())];
        let (most, new) = match rng.u8(..6) {
            0 => (60, ""),
            1 => (3, &donor[stretch(rng, donor, 60)]),
            _ => (2, SPLINTERS[rng.usize(..SPLINTERS.len())]),
        };
        text.replace_range(stretch(rng, &text, most), new);
    }
    text
}

fn fuzz(samples: &[&str], check: impl Fn(&str, &mut Rng)) {
    let mut rng = Rng::with_seed(setting("FUZZ_SEED", 1));
    for round in 0..setting("FUZZ_ROUNDS", 2000) {
        let input = mangled(&mut rng, samples);
        let checked = catch_unwind(AssertUnwindSafe(|| check(&input, &mut rng)));
        assert!(checked.is_ok(), "round {round} failed on {input:?}");
    }
}

fn current(entity: &Entity) -> Vec<String> {
    let mut facts = Vec::from_iter(entity.current().map(|fact| fact.text.clone()));
    facts.sort();
    facts
}

#[test]
fn any_entity_file_takes_a_fact_and_keeps_the_others() {
    let samples = [
        "---\ntype: human\ntitle: Jo\nstatus: active\naliases:\n- J\n---\n\n# Jo\n\n## Essentials [ALWAYS_LOAD]\n- Lives in [[contexts/ely|Ely]]\n  - since May\n- Fences _(unverified)_\n\nA paragraph\nof two lines.\n\n## Open Items\n- **[open]** Ring Rolf | due 2025-01-01\n\n## SEMANTIC INDEX\n{\"name\":\"Jo\",\"aliases\":[\"J\"]}\n",
        "# Jo\r\n/START\r\n### Core\r\n* one\r\n/END Core\r\n```sh\r\nls\r\n```\r\n| a | b |\r\n<!-- c -->\r\n## SEMANTIC INDEX\r\n```json\r\n{\"role\": \"vet\"}\r\n```",
        "---\nby: [[x]], [[y]]\nk: &a {b: 1}\nl: *a\n---\n---\ntype: b\n---\nWords",
    ];
    fuzz(&samples, |file, rng| {
        let open = |file: &str, ledger: &str| Entity::open(MemoryPath::known("a.md"), Some(file), ledger);
        let mut entity = open(file, "");
        assert!(!open(file, entity.ledger.text()).has_unsaved_events());
        let text = fact_text(&mangled(rng, &["Keeps bees", "## SEMANTIC INDEX", "- [ ] ---"]));
        if !text.is_empty() {
            let place = if rng.bool() { Place::End } else { Place::Section("Essentials".into()) };
            entity
                .apply(&Edit::new(Action::Add { text, place }, Provenance::new("op", None, Source::User)))
                .unwrap();
        }
        entity.file.complete(&entity.name(), "human");
        let written = entity.file.render();
        assert_eq!(current(&open(&written, entity.ledger.text())), current(&entity), "{written:?}");
        entity.tasks();
    });
}

#[test]
fn any_transcript_is_stored_once_with_its_lines_in_place() {
    let samples = [
        "User: Hello\nNote: two\n\nAssistant: <recalled_memory>\nx\n</recalled_memory> Hi\n[10:02] **Jo (user):** > quoted\nSystem: be kind",
        "WEBVTT\n\nNOTE a\n\n1\n00:01.000 --> 00:02.000\n<v.loud Jo>Hello <b>there</b>\n\n2\n00:00:03,000 --> 00:00:04,000\nRolf: Hi",
        "From: \"Jo\" <jo@example.org>\nTo: Rolf\nSubject: Bees\n\nHello\n-----Original Message-----\nFrom: Rolf\nSent: May\n> Hi",
        "\u{200e}[14/08/2025, 6:01:00\u{202f}PM] Tom: Hi\nthere\n1.9.25, 09:30 - Ada: <Media omitted>\n[18:01, 2025-09-02] ~ Jo: Yes",
        "Sync\nMarch 15, 2024\nAttendees\nJo\nTranscript\n00:00:00\nJo: Hi\nRaj Patel  0:03\nYes\n[Jo] 10:02:03\n00:01:02 From Jo to Everyone: Hi",
        "---\nrating: 6\n---\n<system-reminder>é<a>\nx</a></system-reminder> Al wrote:\nDear Ada,\nI left.\nBest,\nAl\n<user_query>Hi</user_query>",
    ];
    fuzz(&samples, |text, rng| {
        let _ = (plain_text::date(text, None), plain_text::chat_log::messages(text, None, NaiveDate::MAX));
        let name = rng.bool().then(|| mangled(rng, &["Jo", "Assistant"]));
        let messages =
            vec![Message { name, ..Message::new(Role::Assistant, text) }, Message::new(Role::User, "Yes")];
        for sent in [Conversation::from(text), messages.into()].into_iter().filter(|sent| !sent.is_blank()) {
            let empty =
                Session::open(Record::new(SessionId::new("s").unwrap(), NaiveDate::MIN), String::new());
            let session = empty.extended(&sent).unwrap();
            assert!(session.extended(&sent).is_none());
            if let Conversation::Messages(_) = sent {
                assert!(session.turns.iter().rev().skip(1).all(|turn| turn.role == Role::Assistant));
            }
            for (_, turn) in
                session.turns.iter().flat_map(|turn| turn.split(20)).flat_map(|turn| turn.voices())
            {
                assert_eq!(turn.lines.len(), turn.text.split('\n').count());
                assert!(turn.lines.iter().all(|line| (1..=session.record.line_count()).contains(line)));
            }
        }
    });
}

#[test]
fn any_model_reply_is_read_or_refused_and_an_answer_is_found_after_it() {
    let samples = [
        r#"{"updates": [{"operation": "replace", "fact": "f1", "replacement_text": "- A \"b\"", "quote": ["c"]},], "index": {"aliases": []}}"#,
        "<think>{\"profile\": 0}</think>Sure:\n```json\n{\"entities_to_create\": [{\"name\": \"Jo\", \"type\": \"people\"}], \"profile\": true}\n```",
    ];
    fuzz(&samples, |reply, _| {
        let _ = (Updates::read(reply), Identified::read(reply), lenient::markdown(reply));
        let answer = json!({"a": reply});
        assert_eq!(lenient::object(&answer.to_string(), &["a"]).map(|found| json!(found)), Ok(answer));
    });
}

#[test]
fn any_message_is_read_or_refused() {
    let samples = [
        r#"{"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "tool_result", "content": [{"text": 7}]}], "id": 1}"#,
        r#"{"lc": 1, "id": ["a", "HumanMessage"], "kwargs": {"content": "Hi"}, "data": {"content": []}, "message": {"role": "é"}}"#,
        r#"[["human", "Hi"], {"parts": [{"inlineData": {"data": "AA"}}, "Hi"], "author": {"role": ""}, "timestamp": 1e9}]"#,
    ];
    fuzz(&samples, |json, _| {
        let item: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
        for item in item.as_array().into_iter().flatten().chain([&item]) {
            let is_read = messages::read(item).is_ok();
            assert!(!is_read || item.is_object() || messages::is_message(item));
        }
    });
}

#[test]
fn any_command_line_ends_with_an_exit_code_and_changes_nothing() {
    let (runtime, folder) = (tokio::runtime::Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let config = Config::from_vars([("DATA_DIR", folder.path().to_str().unwrap())]).unwrap();
    let (memory, user) = (runtime.block_on(Memory::open(&config)).unwrap(), UserId::new("u").unwrap());
    let add = |entity: Option<&str>, content| {
        let fact = NewFact { entity: entity.map(str::to_owned), ..NewFact::new(content) };
        runtime.block_on(memory.add_facts(&user, vec![fact], None)).unwrap().commit
    };
    let table = "apple,3,red\npear,12,grün\n陶,7.5,purple\n";
    let commits = [(None, "Lives in Bath"), (Some("Rolf"), "Lives in York"), (None, "Keeps bées")]
        .map(|(it, fact)| add(it, fact));
    std::fs::create_dir(memory.worktree(&user).join("notes")).unwrap();
    std::fs::write(memory.worktree(&user).join("notes/table.md"), table).unwrap();
    let last = add(Some("Rolf"), "Bakes");
    let lines = include_str!("../tests/integration/support/commands.txt").lines();
    fuzz(&Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with('#'))), |line, rng| {
        let at = commits[2].as_deref().filter(|_| rng.bool());
        let ran = runtime.block_on(memory.run_command(&user, line, at)).unwrap();
        assert!(ran.output.contains(&format!("[exit:{} |", ran.exit_code)), "{}", ran.output);
    });
    assert_eq!(
        runtime.block_on(memory.retrieve(&user, Question::new("Rolf"))).ok().map(|it| it.commit),
        last
    );
}
