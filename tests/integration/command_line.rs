//! The `diffmem` command, on a local folder and on a server.

use std::fs;

use crate::support::commands::{json_of, ok, run, write};
use crate::support::*;

fn chatgpt_export() -> Value {
    let node = |parent: &str, role, parts: Value| json!({"parent": parent, "message": {"author": {"role": role}, "create_time": 1709300000.5, "content": {"parts": parts}}});
    let mapping = json!({
        "root": {"message": null, "parent": null},
        "edited": node("root", "user", json!(["I breed newts"])),
        "asked": node("root", "user", json!([{"asset_pointer": "file-service://x"}, "I breed axolotls"])),
        "searched": node("asked", "tool", json!(["newts on the web"])),
        "answered": node("searched", "assistant", json!(["How nice"])),
    });
    json!([
        {"id": "pets", "create_time": 1709300000.5, "current_node": "answered", "mapping": mapping},
        {"id": "blank", "mapping": {"root": {"message": null}}},
    ])
}

#[tokio::test]
async fn every_format_is_ingested_once_however_often_it_is_given() {
    let mut app = App::stopped();
    let said = |words| json!({"role": "user", "content": words});
    let utf16: Vec<u8> =
        "\u{feff}User: My kayak is orange.\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    write(&app, "in/2023-05-01 notes.txt", utf16);
    write(&app, "in/other/2023-05-01 notes.txt", "User: My bike is green.\n");
    write(&app, "in/call.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Jo>The budget is final.\n");
    write(&app, "in/chat.json", json!([said("I play the oboe")]).to_string().replace("oboe", "oboe \\ud83d"));
    write(&app, "in/turns.jsonl", format!("{}\n\n{}\n", said("I grow leeks"), said("and figs")));
    write(
        &app,
        "in/many.jsonl",
        format!("{}\n{}\n", json!({"messages": [said("I ski")]}), json!({"messages": [said("I knit")]})),
    );
    write(&app, "in/conversations.json", chatgpt_export().to_string());
    let record = |user, memory| json!({"memory": memory, "user_id": user, "created_at": "2024-07-20T01:30:36.275141-07:00"});
    write(
        &app,
        "in/mem0.json",
        json!({"results": [record("ada", "Is vegan"), record("bo", "Hunts")]}).to_string(),
    );

    let first = ok(&app, "ingest in");
    [
        "8 stored, 0 there already",
        "1 stored, of 1 read",
        "1 memories belong to other users",
        "blank has no text",
    ]
    .iter()
    .for_each(|line| assert_holds(&first, line));
    let head = app.user("ada").head();
    assert_holds(&ok(&app, "ingest in"), "0 stored, 8 there already");
    assert_eq!(app.user("ada").head(), head);
    write(&app, "in/other/2023-05-01 notes.txt", "User: My bike is green.\nUser: It has a bell.\n");
    assert_holds(&ok(&app, "ingest in"), "1 stored, 7 there already");

    app.restart(&[]);
    let user = app.user("ada");
    let everything = user.run("cat sessions/*").await.0;
    for words in ["kayak", "bike", "bell", "budget", "oboe", "figs", "ski", "knit", "axolotls"] {
        assert_eq!(everything.matches(words).count(), 1, "{words}");
    }
    assert_lacks(&everything, "newts");
    assert_eq!(
        column(&user.get("sessions").await["sessions"], "date")[..3],
        ["2023-05-01", "2023-05-01", "2024-03-01"]
    );
    let fact = user.fact("Is vegan").await;
    assert_eq!([&fact["source"], &fact["timestamp"]], ["imported", "2024-07-20"]);
}

#[tokio::test]
async fn conversations_that_share_a_name_stay_apart_and_mail_is_decoded() {
    let mut app = App::stopped();
    let talk =
        |id: Value, words| json!({"id": id, "messages": [{"role": "user", "text": words}]}).to_string();
    for (name, words) in [("a", "kayak"), ("b", "bike"), ("c", "oboe")] {
        write(
            &app,
            &format!("in/{name}/chat.txt"),
            format!("User: Hi\nAssistant: Hello\nUser: My {words}\nAI: Bye"),
        );
    }
    write(&app, "in/a/one.json", talk(json!(1), "I ski"));
    write(&app, "in/b/two.json", talk(json!(1), "I knit"));
    write(&app, "in/log.jsonl", talk(Value::Null, "I row"));
    write(&app, "in/user.json", r#"{"email": "ada@example.org"}"#);
    write(&app, "in/face.png", "");
    let headers = "From: Jo <jo@example.org>\r\nDate: Tue, 5 Mar 2024 10:00:00 +0100\r\nContent-Transfer-Encoding: base64";
    write(&app, "in/jo.eml", format!("{headers}\r\n\r\nSSBncm93IGxlZWtz\r\n"));
    let first = ok(&app, "ingest in");
    ["7 stored", "user.json: is no message", "1 file(s)"].iter().for_each(|line| assert_holds(&first, line));
    write(&app, "in/log.jsonl", [talk(Value::Null, "I row"), talk(Value::Null, "I sail")].join("\n"));
    assert_holds(&ok(&app, "ingest in"), "1 stored, 7 there already");

    app.restart(&[]);
    assert_eq!(column(&app.user("ada").get("sessions").await["sessions"], "date").len(), 8);
    assert_holds(&app.user("ada").recall("leeks").await, "## 2024-03-05\nJo: ");
}

#[tokio::test]
async fn a_mem0_export_that_is_given_again_brings_no_retracted_fact_back() {
    let app = App::start(&[]);
    let record = |user| json!([{"memory": "Likes tea", "user_id": user, "created_at": "2020-01-01", "updated_at": "2021-01-01"}]);
    ["bo", "eve"].iter().for_each(|user| write(&app, &format!("{user}.json"), record(user).to_string()));
    assert_holds(&run(&app, "ingest bo.json eve.json").1, "another mem0 user");
    ok(&app, "ingest bo.json");
    let (user, fact) = (app.user("ada"), app.user("ada").fact("Likes tea").await);
    assert_eq!(fact["timestamp"], "2021-01-01");
    user.delete(&format!("facts/{}", fact["id"].as_str().unwrap())).await;
    assert_holds(&ok(&app, "ingest bo.json"), "0 stored, of 1 read");

    user.post("facts", json!({"content": "Sails", "quote": "I own a yacht"})).await;
    assert_holds(&ok(&app, "facts"), "“I own a yacht” (unchecked)");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_nothing_is_stored() {
    let app = App::stopped();
    write(&app, "good.txt", "User: Hello");
    let two_users = json!([{"memory": "a", "user_id": "x"}, {"memory": "b", "user_id": "y"}]).to_string();
    for (content, why) in [
        ("[{\"role\": \"user\"", "is not JSON"),
        ("{\"hello\": 1}", "is no message"),
        ("PK\u{3}\u{4}\0\0", "is not UTF-8 text"),
        (&two_users, "choose one of x, y with --mem0-user"),
        ("{\"date\": \"01/02/2024\", \"messages\": [{\"role\": \"user\", \"content\": \"a\"}]}", "the date"),
    ] {
        write(&app, "bad.json", content);
        let (succeeded, printed) = run(&app, "ingest good.txt bad.json");
        assert!(
            !succeeded && printed.starts_with("diffmem: bad.json: ") && printed.contains(why),
            "{printed}"
        );
    }
    assert_holds(&run(&app, "ingest missing.txt").1, "missing.txt");
    assert_holds(&run(&app, "recall hello --json").1, "\"code\": \"user_not_found\"");
}

#[tokio::test]
async fn the_commands_work_alike_on_a_folder_beside_its_server_and_by_address() {
    for way in ["alone", "beside", "address"] {
        let server = (way != "alone").then(|| App::start(&[("API_KEY", "key")]));
        let (app, place) = match &server {
            Some(server) if way == "address" => {
                (App::stopped(), format!("--url {} --api-key key", server.url))
            }
            Some(server) => (App::stopped(), format!("--data-dir {}", server.data().display())),
            None => (App::stopped(), "--data-dir data".into()),
        };
        let (text, json) = (
            |line: &str| ok(&app, &format!("{line} {place}")),
            |line: &str| json_of(&app, &format!("{line} {place}")),
        );
        let told = |memory, day| json!({"memory": memory, "created_at": day});
        write(
            &app,
            "mem0.json",
            json!([told("Lives in Bath", "2026-01-01"), told("Now lives in York", "2026-02-01")]).to_string(),
        );
        write(&app, "chat.txt", "User: My kayak is \u{1b}[31morange.");
        text("ingest mem0.json chat.txt");
        assert_holds(&text("recall what colour is my kayak"), "My kayak is \u{fffd}[31morange");
        assert_holds(&text("facts"), "Lives in Bath  [2026-01-01, imported]");
        let before = json("log -n 1")["commits"][0]["commit"].as_str().unwrap().to_owned();
        assert_holds(&text("reflect"), "Repaired in");
        assert_holds(&text(&format!("diff {before}")), "- ada: Lives in Bath");
        assert_eq!(text("diff HEAD~1 HEAD"), text(&format!("diff {before}")));
        assert_holds(&text(&format!("undo {}", &text("log")[..8])), "+ ada: Lives in Bath");
        text("undo --session chat");
        assert_lacks(&text("recall kayak"), "orange");
        assert_holds(&text("consolidate --tools dedupe,link --dry-run"), "Nothing was changed");
        text("export ada.bundle");
        text("import ada.bundle --user copy");
        assert_eq!(
            column(&json("facts -u copy")["facts"], "content"),
            ["Lives in Bath", "Now lives in York"]
        );
        let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/config/samples");
        for name in ["old.json", "new.json"] {
            write(&app, name, fs::read(format!("{samples}/{name}")).unwrap());
        }
        assert_holds(&text("diff old.json new.json"), "contradiction");
        assert_eq!(column(&json("doctor")["checks"], "state"), ["ok", "off", "off", "off"]);
        assert_eq!(app.data().exists(), way == "alone");
    }
}

#[test]
fn many_commands_at_once_on_one_folder_all_land() {
    let app = App::stopped();
    std::thread::scope(|scope| {
        for worker in 0..4 {
            let app = &app;
            scope.spawn(move || {
                for round in 0..4 {
                    write(app, &format!("{worker}-{round}.txt"), format!("User: Note {worker} {round}"));
                    ok(app, &format!("ingest {worker}-{round}.txt"));
                }
            });
        }
    });
    assert_eq!(app.git(&["ls-tree", "user/ada", "sessions/"]).lines().count(), 16);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_tries_the_model_and_the_backup() {
    let (model, remote) = (Model::start().await, Remote::start().await);
    let app = App::with_model(&model, &remote.settings());
    let working = |call: &Call| match call.step.as_str() {
        "identify" => identified(&[], false).into(),
        _ => Answer::commands(&["ls"]),
    };
    model.script(working);
    let checks = json_of(&app, "doctor")["checks"].take();
    assert_eq!(column(&checks, "name"), ["store", "model", "embedder", "backup", "context", "tools"]);
    assert_eq!(column(&checks, "state"), ["ok", "ok", "off", "ok", "ok", "ok"]);
    assert_eq!(model.calls()[0].body["response_format"]["type"], "json_schema");

    let fails = |count: usize, parts: &[&str]| {
        let (succeeded, printed) = run(&app, "doctor");
        assert!(!succeeded && printed.matches(" failed  ").count() == count, "{printed}");
        parts.iter().for_each(|part| assert_holds(&printed, part));
    };
    model.script(|_| "OK".into());
    fails(1, &["no complete JSON", "more capable model"]);
    model.script(move |call| match call.step.as_str() {
        "retrieve" => Answer::Status(400, "scripted does not support tools"),
        _ if call.prompt().len() > 16_000 => {
            Answer::Status(400, "request exceeds the available context size")
        }
        _ => working(call),
    });
    fails(2, &["RETRIEVAL_MODEL", "LLM_CONTEXT_TOKENS"]);
    model.script(|_| Answer::Status(401, "no such key"));
    remote.mood.send_replace(Mood::Down);
    fails(2, &["no such key", "Check the API key", "Check GITHUB_REPO_URL"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn pending_sessions_are_reprocessed_for_one_user_or_for_all() {
    let (model, mut app) = (Model::start().await, App::stopped());
    write(&app, "notes.txt", "User: I keep bees.");
    for user in ["ada", "bo", "cy"] {
        ok(&app, &format!("ingest notes.txt --user {user}"));
    }
    assert_eq!(
        run(&app, "reprocess"),
        (false, "Distilled 0 session(s). 1 stay pending, since no model is set.\n".into())
    );
    app.set(&model.settings());
    model.script(|_| Answer::Status(401, "no such key"));
    let (succeeded, printed) = run(&app, "reprocess --all");
    assert!(!succeeded && printed.matches("no such key").count() == 3, "{printed}");
    model.script(|_| identified(&[], false).into());
    assert_eq!(ok(&app, "reprocess"), "Distilled 1 session(s).\n");
    assert_eq!(ok(&app, "reprocess --all"), "bo: Distilled 1 session(s).\ncy: Distilled 1 session(s).\n");
    assert_eq!(ok(&app, "reprocess --all"), "Nothing is pending.\n");
}

#[test]
fn forget_shows_what_would_go_and_erases_it() {
    let app = App::stopped();
    write(&app, "notes.txt", "User: I met Quillfern today.\nUser: I keep bees.");
    ok(&app, "ingest notes.txt");
    assert_holds(&ok(&app, "forget quillfern --dry-run"), "I met Quillfern today");
    assert_holds(&ok(&app, "forget quill"), "--inside-words");
    assert_holds(&ok(&app, "recall quillfern"), "Quillfern");
    assert_holds(&ok(&app, "forget quillfern"), "Erased");
    app.assert_nowhere("quillfern");
    assert!(!run(&app, "forget").0 && !run(&app, "forget --session none").0);
}

#[test]
fn a_token_is_issued_used_and_revoked() {
    let app = App::start(&[("API_KEY", "admin")]);
    write(&app, "notes.txt", "User: I keep bees.");
    ok(&app, "ingest notes.txt");
    assert_holds(&run(&app, "tokens issue").1, "--user");
    let printed = ok(&app, "tokens issue --read-only --user ada");
    let token = printed.lines().next().unwrap();
    assert_eq!(ok(&app, "tokens list --user bo"), "There are no tokens.\n");
    let with_token = |line: &str| run(&app, &format!("{line} --url {} --api-key {token}", app.url)).0;
    assert!(with_token("recall bees") && !with_token("forget bees") && !with_token("tokens list"));
    let listed = ok(&app, "tokens list");
    assert!(listed.contains("read-only") && !listed.contains(token), "{listed}");
    ok(&app, &format!("tokens revoke {}", listed.split(' ').next().unwrap()));
    assert!(!with_token("recall bees"));
}

#[test]
fn completions_and_the_docs_know_every_command() {
    let app = App::stopped();
    let (help, script) = (ok(&app, "--help"), ok(&app, "completions bash"));
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    for command in listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help") {
        assert_holds(&script, command);
        assert_holds(include_str!("../../docs/command-line.md"), &format!("| `{command}"));
    }
}
