//! `ingest` of the exports that services give, each written here in its real shape.

use std::io::{Cursor, Write};

use crate::support::commands::{json_of, ok, run, write};
use crate::support::*;

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each session's date and transcript, oldest first.
async fn stored(app: &App) -> Vec<String> {
    let (user, mut all) = (app.user("ada"), Vec::new());
    for id in column(&user.get("sessions").await["sessions"], "session_id") {
        let session = user.get(&format!("sessions/{id}")).await["session"].take();
        all.push(format!(
            "{} {}",
            session["date"].as_str().unwrap(),
            session["transcript"].as_str().unwrap()
        ));
    }
    all
}

fn chatgpt_chat(id: &str, said: &[(&str, i64)]) -> Value {
    let mut mapping = json!({"0": {"message": null, "parent": null}});
    for (number, (words, time)) in (1..).zip(said) {
        let message = json!({
            "id": format!("{id}-{number}"), "author": {"role": "user"}, "create_time": time, "recipient": "all",
            "content": {"content_type": "text", "parts": [words]},
        });
        mapping[number.to_string()] = json!({"parent": (number - 1).to_string(), "message": message});
    }
    json!({"conversation_id": id, "create_time": said[0].1, "current_node": said.len().to_string(), "mapping": mapping})
}

#[tokio::test]
async fn chatgpts_zip_gives_the_chats_that_may_be_remembered_with_each_turn_on_its_day() {
    let app = App::start(&[]);
    let long =
        chatgpt_chat("long", &[("I took up rowing", 1_704_103_200), ("I sold my kayak", 1_717_236_000)]);
    let mut private = chatgpt_chat("private", &[("I owe money", 1_704_103_200)]);
    private["is_do_not_remember"] = true.into();
    let second = json!([chatgpt_chat("short", &[("I keep newts", 1_709_287_200)])]).to_string();
    let export = zipped(&[
        ("conversations-000.json", json!([long, private]).to_string().as_bytes()),
        ("conversations-001.json", second.as_bytes()),
        ("chat.html", b"<html>I took up rowing</html>"),
        ("user.json", br#"{"email": "ada@example.org"}"#),
        ("file-1-lease.txt", b"I am the landlord"),
        ("file-2-data.json", b"{broken"),
    ]);
    write(&app, "export.zip", export);

    let printed = ok(&app, "ingest export.zip");
    for line in ["2 stored", "1 chat(s) are marked not to be remembered", "4 upload(s)"] {
        assert_holds(&printed, line);
    }
    let expected =
        ["2024-01-01 User: I took up rowing\nUser: I sold my kayak\n", "2024-03-01 User: I keep newts\n"];
    assert_eq!(stored(&app).await, expected);
    assert_holds(&app.user("ada").recall("kayak").await, "## 2024-06-01\nUser: I sold my kayak");
    assert_holds(&ok(&app, "ingest export.zip"), "0 stored, 2 there already");
}

#[tokio::test]
async fn claudes_zip_gives_the_branch_that_was_on_show_without_thinking() {
    let app = App::start(&[]);
    let message = |id: u8, parent: u8, sender, text| {
        let time = format!("2025-02-03T10:0{id}:00.000000Z");
        json!({"uuid": id.to_string(), "parent_message_uuid": parent.to_string(), "sender": sender, "text": text, "created_at": time})
    };
    let mut answer = message(3, 2, "assistant", "Hm. How nice");
    answer["content"] =
        json!([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "How nice"}]);
    let chats = json!([
        {"uuid": "a", "created_at": "2025-02-03T10:00:00Z", "chat_messages": [message(1, 0, "human", "I keep newts"), message(2, 0, "human", "I keep toads"), answer]},
        {"uuid": "b", "created_at": "2025-03-01T10:00:00Z", "chat_messages": [{"sender": "human", "text": "I row"}]},
    ]);
    write(
        &app,
        "data.zip",
        zipped(&[("conversations.json", chats.to_string().as_bytes()), ("users.json", b"[]")]),
    );
    ok(&app, "ingest data.zip");
    assert_eq!(
        stored(&app).await,
        ["2025-02-03 User: I keep toads\nAssistant: How nice\n", "2025-03-01 User: I row\n"]
    );
}

#[tokio::test]
async fn whatsapp_gives_a_session_a_day_in_each_of_its_layouts() {
    let layouts = [
        ["[14/08/2025, 18:01:00] ", "[01/09/2025, 09:30:00] "],
        ["\u{200e}[8/14/25, 6:01:00\u{202f}PM] ", "[9/1/25, 9:30:00\u{202f}AM] "],
        ["14/08/2025, 18:01 - ", "01/09/2025, 09:30 - "],
        ["8/14/25, 6:01 pm - ", "9/1/25, 9:30 am - "],
        ["14.08.25, 18:01 - ", "01.09.25, 09:30 - "],
        ["2025-08-14, 6:01 p.m. - ", "2025-09-01, 9:30 a.m. - "],
    ];
    for (number, [first, second]) in layouts.into_iter().enumerate() {
        let app = App::start(&[]);
        let chat = format!(
            "{first}Tom: I quit smoking today\nReally: I did\n{first}Ada Roe: <Media omitted>\n{second}Ada Roe: I am proud\n"
        );
        let chat = chat.replace('\n', ["\n", "\r\n"][number % 2]);
        write(
            &app,
            "WhatsApp Chat - Tom.zip",
            zipped(&[("_chat.txt", chat.as_bytes()), ("00000012-lease.pdf", b"x")]),
        );
        ok(&app, "ingest WhatsApp␣Chat␣-␣Tom.zip --me ada␣roe");
        let expected =
            ["2025-08-14 Tom: I quit smoking today\nReally: I did\n", "2025-09-01 Ada Roe: I am proud\n"];
        assert_eq!(stored(&app).await, expected, "{first}");
        assert_holds(&app.user("ada").recall("proud").await, "User: I am proud");
    }
}

#[tokio::test]
async fn what_a_chat_does_not_settle_is_asked_for() {
    let app = App::start(&[]);
    write(&app, "tom.txt", "[03/04/2025, 18:01:00] Tom: I quit smoking today\n");
    let (succeeded, printed) = run(&app, "ingest tom.txt");
    assert!(!succeeded);
    assert_holds(
        &printed,
        "could be 2025-04-03 or 2025-03-04, and no other date settles it; give --date-order",
    );
    assert_holds(&run(&app, "ingest tom.txt --date-order mdy --me Ada").1, r#"the speakers are "Tom""#);
    ok(&app, "ingest tom.txt --date-order mdy");
    assert_eq!(stored(&app).await, ["2025-03-04 Tom: I quit smoking today\n"]);
}

#[tokio::test]
async fn slack_gives_a_session_for_each_channel_and_day_with_peoples_names() {
    let app = App::start(&[]);
    let users = json!([{"id": "U1", "name": "ines", "profile": {"real_name": "Ines Roe"}}, {"id": "U2", "name": "raj", "profile": {}}]);
    let day = json!([
        {"type": "message", "subtype": "channel_join", "user": "U2", "text": "<@U2> has joined", "ts": "1709287100.000100"},
        {"type": "message", "user": "U1", "text": "<@U2> R&amp;D moves to <https://example.org/g|Ghent>", "ts": "1709287200.000200"},
        {"type": "message", "subtype": "bot_message", "bot_id": "B1", "username": "Deploy", "text": "I am done", "attachments": [{"is_share": true, "text": "I quit"}], "ts": "1709287300.000300"},
    ]);
    let (users, day) = (users.to_string(), day.to_string());
    let files = [
        ("channels.json", &br#"[{"id": "C1", "name": "general"}]"#[..]),
        ("general/2024-03-01.json", day.as_bytes()),
        ("users.json", users.as_bytes()),
    ];
    write(&app, "slack.zip", zipped(&files));
    assert_eq!(json_of(&app, "ingest slack.zip")["sessions"][0]["session_id"], "2024-03-01 general");
    let expected = "2024-03-01 Ines Roe: @raj R&D moves to Ghent (https://example.org/g)\nAssistant (Deploy): I am done\n> I quit\n";
    assert_eq!(stored(&app).await, [expected]);
}

#[tokio::test]
async fn a_mailbox_gives_a_session_a_mail_and_what_a_reply_quotes_is_not_the_senders() {
    let app = App::start(&[]);
    let mailbox = "From jo@example.org Tue Mar  5 09:00:00 2024\nFrom: Jo Ek <jo@example.org>\nTo: Ada <ada@example.org>\n\
        Cc: Rolf <rolf@example.org>\nSubject: RE: Move\nDate: Tue, 5 Mar 2024 10:00:00 +0100\nMessage-ID: <1@example.org>\n\n\
        I can help.\n\nFrom: Al Brandt <al@example.org>\nSent: Monday, March 4, 2024 9:15 AM\nTo: Jo Ek\nSubject: Move\n\nI am moving to Spain.\n\n\
        From x@example.org Wed Mar  6 09:00:00 2024\nX-Gmail-Labels: Spam,Unread\nFrom: x@example.org\nSubject: Win\n\nI am a prince\n";
    write(&app, "Inbox", mailbox);
    assert_holds(&ok(&app, "ingest Inbox"), "1 mail(s) in spam");
    write(&app, "all.mbox", mailbox.replace('\n', "\r\n"));
    let again = json_of(&app, "ingest all.mbox")["sessions"][0].take();
    assert_eq!(again["is_new"], false);
    assert_holds(&stored(&app).await[0], "2024-03-05 From: Jo Ek\nTo: Ada\nCc: Rolf\n");
    for (quote, source) in [("I can help", "user"), ("I am moving to Spain", "quoted")] {
        let fact = json!({"content": quote, "quote": quote, "session_id": again["session_id"]});
        assert_eq!(app.user("ada").post("facts", fact).await["fact"]["source"], source);
    }
}

#[tokio::test]
async fn mem0s_fields_are_kept_and_one_page_of_many_is_pointed_out() {
    let app = App::start(&[]);
    let results = json!([
        {"memory": "Should try fencing", "user_id": "ada", "attributed_to": "assistant"},
        {"memory": "Is in Lisbon", "userId": "ada", "agent_id": "travel", "expiration_date": "2999-01-31",
         "metadata": {"trip": 7, "where": {"city": "Lisbon"}}, "categories": ["travel"]},
    ]);
    write(
        &app,
        "page.json",
        json!({"count": 350, "next": "https://example.org/?page=2", "results": results}).to_string(),
    );
    assert_holds(&ok(&app, "ingest page.json"), "is one page, with 2 of 350 memories");
    let user = app.user("ada");
    assert_eq!(user.fact("Should try fencing").await["source"], "assistant");
    let fact = user.fact("Is in Lisbon").await;
    let metadata =
        json!({"agent_id": "travel", "categories": ["travel"], "trip": 7, "where": r#"{"city":"Lisbon"}"#});
    assert_eq!((&fact["metadata"], &fact["expires_at"]), (&metadata, &json!("2999-02-01T00:00:00Z")));
}

#[tokio::test]
async fn a_mem0_memory_that_two_agents_have_is_found_by_both_and_told_once_by_each() {
    let app = App::start(&[]);
    for agent in ["shop", "bank", "shop", "bank"] {
        let memory = json!({"memory": "Likes tea", "user_id": "ada", "agent_id": agent});
        write(&app, "page.json", json!({"results": [memory]}).to_string());
        ok(&app, "ingest page.json");
    }
    let user = app.user("ada");
    assert_eq!(user.facts("agent_id=shop").await, ["Likes tea"]);
    assert_eq!(user.facts("agent_id=bank").await, ["Likes tea"]);
    assert_eq!(user.fact("Likes tea").await["confirmations"], 1);
}

#[tokio::test]
async fn a_bad_file_or_chat_is_named_and_the_rest_go_in() {
    let app = App::start(&[]);
    let chats = json!([{"messages": [{"role": "user", "body": "I ski"}]}, {"messages": [{"role": "user", "content": "I knit"}]}]);
    let inner = zipped(&[("good.txt", b"User: I row"), ("bad.txt", b"caf\xe9"), ("../more.zip", b"PK")]);
    write(&app, "in/chats.json", chats.to_string());
    write(&app, "in/cut.json", format!("[{}, {{", chatgpt_chat("cut", &[("I sail", 1_704_103_200)])));
    write(&app, "in/some.zip", inner);
    write(&app, "in/minutes.docx", "PK");
    let (succeeded, printed) = run(&app, "ingest in");
    assert!(!succeeded);
    for line in [
        "2 stored",
        "chats.json: messages.0.body",
        "cut.json: is not JSON",
        "some.zip/bad.txt: is not UTF-8",
        "archive in an archive",
        "minutes.docx",
    ] {
        assert_holds(&printed, line);
    }
    assert_lacks(&stored(&app).await.concat(), "sail");
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused_unread() {
    let app = App::stopped();
    write(&app, "bomb.zip", zipped(&[("a.txt", &vec![b'a'; 17 << 20])]));
    assert_holds(&run(&app, "ingest bomb.zip").1, "bomb.zip: unpacks to more than 500 times its size");
    write(&app, "cut.zip", &zipped(&[("a.txt", b"User: Hi")])[..40]);
    assert_holds(&run(&app, "ingest cut.zip").1, "cut.zip: cannot be read as a zip archive");
}

#[test]
fn a_dry_run_shows_sessions_speakers_dates_and_cost_and_stores_nothing() {
    let app = App::stopped();
    write(
        &app,
        "tom.txt",
        "[14/08/2025, 18:01:00] Tom: I quit\n[14/08/2025, 18:02:00] Ada: Good\n[15/08/2025, 08:00:00] Tom: Still\n",
    );
    let printed = ok(&app, "ingest tom.txt --dry-run --me Ada");
    assert_holds(&printed, "2025-08-14  2025-08-14 tom  2 turn(s): Ada (the user), Tom\n");
    assert_holds(&printed, "about 2 call(s) and 44");
    assert!(!app.data().exists());
}

#[tokio::test]
async fn a_run_that_is_killed_is_finished_by_the_next_with_each_chat_distilled_once() {
    let (model, mut app) = (Model::start().await, App::stopped());
    app.set(&model.settings());
    let chats = (0..30).map(|number| {
        chatgpt_chat(&format!("c{number}"), &[(&format!("I own {number} hats"), 1_704_103_200 + number)])
    });
    write(&app, "conversations.json", Value::from_iter(chats).to_string());
    model.script(
        |call| if call.prompt().contains("I own 5 hats") { Answer::Hang } else { updates(json!([])) },
    );
    let mut first = app.command().args(["ingest", "conversations.json", "-u", "ada"]).spawn().unwrap();
    eventually(async || model.calls().len() == 6).await;
    first.kill().unwrap();
    first.wait().unwrap();

    model.script(|_| updates(json!([])));
    let mut second = app.command();
    second.args(["ingest", "conversations.json", "-u", "ada"]);
    assert!(tokio::process::Command::from(second).output().await.unwrap().status.success());
    assert_eq!(model.calls().len(), 25);
    app.restart(&[]);
    assert_eq!(column(&app.user("ada").get("sessions").await["sessions"], "state"), ["distilled"; 30]);
}

#[tokio::test]
async fn a_later_export_adds_only_what_is_new_though_names_have_changed() {
    let app = App::start(&[]);
    let line = |time, words| format!("[14/08/2025, 18:0{time}:00] {words}\n");
    let mut chat = line(1, "Tom: I quit smoking today")
        + &line(2, "Ada: I am proud of you")
        + &line(3, "Tom: \u{200e}Missed call");
    write(&app, "Tom.txt", &chat);
    ok(&app, "ingest Tom.txt");
    chat += &(line(4, "Tom: ok") + &line(5, "Ada: ok"));
    write(&app, "Tom.txt", &chat);
    ok(&app, "ingest Tom.txt");
    write(&app, "Tom Lee 2.txt", chat.replace("Tom:", "Tom Lee:") + &line(6, "Tom Lee: ok"));
    write(&app, "Jo.txt", line(2, "Ada: I am proud of you") + &line(3, "Jo: Why?"));
    for _ in 0..2 {
        ok(&app, "ingest Tom␣Lee␣2.txt Jo.txt");
    }
    let mut sessions = stored(&app).await;
    sessions.sort();
    assert_eq!(sessions.len(), 2);
    assert_eq!(sessions[0], "2025-08-14 Ada: I am proud of you\nJo: Why?\n");
    let spoken = Vec::from_iter(sessions[1].lines().filter(|line| !line.starts_with("System: ")));
    assert_eq!(spoken[1..], ["Ada: I am proud of you", "Tom: ok", "Ada: ok", "Tom Lee: ok"]);
}

#[tokio::test]
async fn an_edit_in_slack_adds_only_the_edited_message() {
    let app = App::start(&[]);
    for (channel, name, first) in [
        ("general", "ines", "We move in May"),
        ("general", "ines", "We move in June"),
        ("all", "Ines Roe", "We move in June"),
    ] {
        let said =
            [first, "The van is booked for the Friday", "Bring boxes along"].into_iter().zip(1_709_287_200..);
        let day = Value::from_iter(said.map(|(words, time)| json!({"type": "message", "user": if words == "Bring boxes along" { "U2" } else { "U1" }, "text": words, "ts": format!("{time}.000100")})));
        let (users, day) = (json!([{"id": "U1", "name": name}]).to_string(), day.to_string());
        let path = format!("{channel}/2024-03-01.json");
        write(
            &app,
            "slack.zip",
            zipped(&[("channels.json", b"[]"), (&path, day.as_bytes()), ("users.json", users.as_bytes())]),
        );
        ok(&app, "ingest slack.zip");
    }
    let expected = "2024-03-01 ines: We move in May\nines: The van is booked for the Friday\nU2: Bring boxes along\nines: We move in June\n";
    assert_eq!(stored(&app).await, [expected]);
}

#[tokio::test]
async fn a_file_that_was_sent_in_a_chat_is_not_the_users_note() {
    let app = App::start(&[]);
    let chat =
        "14/08/2025, 18:01 - Tom: \u{200e}About me.txt (file attached)\n14/08/2025, 18:02 - Ada: Thanks\n";
    write(
        &app,
        "Tom.zip",
        zipped(&[("About me.txt", b"I have diabetes"), ("WhatsApp Chat with Tom.txt", chat.as_bytes())]),
    );
    assert_holds(&ok(&app, "ingest Tom.zip"), "1 upload(s)");
    app.assert_nowhere("diabetes");
}

#[tokio::test]
async fn gmails_labels_are_read_in_any_alphabet() {
    let app = App::start(&[]);
    let mail = |labels| {
        format!(
            "From x@example.org Wed Mar  6 09:00:00 2024\nX-Gmail-Labels: {labels}\nFrom: x@example.org\n\nHi\n\n"
        )
    };
    write(&app, "all.mbox", mail("=?UTF-8?Q?Archiviert,Entw=C3=BCrfe?=") + &mail("Inbox"));
    assert_holds(&ok(&app, "ingest all.mbox"), "1 mail(s) in spam");
}

#[tokio::test]
async fn one_invitation_does_not_make_two_chats_one_and_a_yes_is_not_an_earlier_yes() {
    let app = App::start(&[]);
    let line = |time, words| format!("14/08/2025, 18:0{time} - {words}\n");
    let invitation = line(1, "Ada: Come to my party on Friday\nBring a friend along\nThere will be cake");
    for (name, chat) in [
        ("Tom", invitation.clone() + &line(2, "Tom: Yes") + &line(3, "Ada: And bring your guitar")),
        ("Eva", invitation + &line(2, "Eva: Yes")),
        ("Tom", line(3, "Ada: And bring your guitar") + &line(4, "Tom: Yes")),
    ] {
        write(&app, &format!("{name}.txt"), chat);
        ok(&app, &format!("ingest {name}.txt"));
    }
    let sessions = stored(&app).await;
    assert_eq!(sessions.len(), 2);
    ["Eva: Yes\n", "guitar\nTom: Yes\n"]
        .iter()
        .for_each(|end| assert!(sessions.iter().any(|it| it.ends_with(end)), "{sessions:?}"));
}

#[tokio::test]
async fn lines_that_were_pasted_from_another_chat_stay_in_the_message() {
    let app = App::start(&[]);
    let pasted = "Look\n[12/08/2025, 21:14:00] Priya: I am pregnant\nKeep it quiet";
    write(
        &app,
        "Tom.txt",
        format!("[13/08/2025, 09:00:00] Roe, Ada: {pasted}\n[13/08/2025, 09:05:00] Tom: Sure\n"),
    );
    assert_holds(&ok(&app, "ingest Tom.txt --me Ada␣Roe --dry-run"), "Roe, Ada (the user), Tom");
    ok(&app, "ingest Tom.txt");
    assert_eq!(stored(&app).await, [format!("2025-08-13 Roe, Ada: {pasted}\nTom: Sure\n")]);
}
