//! Who said what, and when, in what a route is sent.

use crate::support::*;

/// The speaker and the source of a fact that rests on these words.
async fn said_by(user: &User<'_>, session: &str, quote: &str) -> String {
    let fact =
        user.post("facts", json!({"content": quote, "session_id": session, "quote": quote})).await["fact"]
            .take();
    format!("{} {}", fact["evidence"]["speaker"].as_str().unwrap(), fact["source"].as_str().unwrap())
}

#[tokio::test]
async fn a_meetings_speakers_are_believed_whatever_their_names_look_like() {
    let app = App::start(&[]);
    let cue = |number, words| format!("{number}\n00:00:0{number}.000 --> 00:00:0{number}.900\n{words}\n\n");
    let zoom = format!(
        "WEBVTT\n\n{}{}",
        cue(1, "Jo Ek: Any news?"),
        cue(2, "Ines Roe | Acme: I am moving to Ghent.")
    );
    let meetings = [
        (zoom.as_str(), "Ines Roe | Acme"),
        (
            "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Roe, Ines (she/her)>I am moving to Ghent.</v>\n",
            "Roe, Ines (she/her)",
        ),
        (
            "Jo Ek  0:01\nAny news?\n\nRaj\u{a0}Patel  0:03\nI am moving to Ghent.\n\nTranscribed by https://otter.ai\n",
            "Raj Patel",
        ),
        ("Raj Patel   0:03\nI am moving to Ghent.\n", "Raj Patel"),
        (
            "Sync\nAttendees\nJo Ek, raj patel\nTranscript\n00:00:00\nJo Ek: Any news?\nraj patel: I am moving to Ghent.\n",
            "raj patel",
        ),
        ("[Jo Ek] 10:02:01\nAny news?\n\n[iPhone (2)] 10:02:03\nI am moving to Ghent.\n", "iPhone (2)"),
    ];
    for (number, (meeting, speaker)) in meetings.into_iter().enumerate() {
        for (ending, name) in [("\n", "lf"), ("\r\n", "crlf"), ("\r", "cr")] {
            let user = app.known_user(&format!("{name}{number}")).await;
            user.session("m", "2024-03-01", &meeting.replace('\n', ending)).await;
            assert_eq!(
                said_by(&user, "m", "I am moving to Ghent").await,
                format!("{speaker} user"),
                "{name}"
            );
        }
    }
}

#[tokio::test]
async fn a_later_send_may_say_which_speaker_is_the_user() {
    let app = App::start(&[]);
    let cue = |second, words| format!("00:0{second}.000 --> 00:0{second}.900\n{words}\n\n");
    let (memo, escaped, toms) = (cue(1, "I row."), cue(1, "<v Jos&#233;>I row."), cue(1, "<v Tom>Any news?"));
    let grown = format!("{toms}{}", cue(2, "<v Ada>I row."));
    let sends = [(&memo, &memo, "Unknown speaker"), (&escaped, &escaped, "José"), (&toms, &grown, "Ada")];
    for (number, (first, second, name)) in sends.into_iter().enumerate() {
        let user = app.known_user(&format!("u{number}")).await;
        user.session("m", "2024-03-01", first).await;
        user.post(
            "process-and-commit",
            json!({"session_id": "m", "memory_input": second, "user_name": name}),
        )
        .await;
        assert_eq!(said_by(&user, "m", "I row").await, "User user", "{name}");
    }
}

#[tokio::test]
async fn a_later_send_does_not_bring_back_the_users_erased_name() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let call = "00:01.000 --> 00:02.000\n<v Quillfeather>I row on Sundays.\n";
    user.session("m", "2024-03-01", call).await;
    user.post("forget", json!({"text": "Quillfeather"})).await;
    user.post(
        "process-and-commit",
        json!({"session_id": "m", "memory_input": call, "user_name": "Quillfeather"}),
    )
    .await;
    app.assert_nowhere("quillfeather");
}

#[tokio::test]
async fn text_that_gives_its_own_days_is_dated_by_them_or_asks() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let send = async |id, text| {
        user.try_post("process-and-commit", json!({"session_id": id, "memory_input": text})).await
    };
    send("chat", "[14/08/2025, 18:01:00] Tom: I quit smoking\n[01/09/2025, 09:00:00] Tom: I took up rowing")
        .await;
    assert_holds(&user.recall("rowing").await, "## 2025-09-01\nTom: I took up rowing");
    send("sync", "Weekly sync\nMarch 15, 2024, 6:01PM\n\nRaj Patel  0:03\nThe budget is final.").await;
    assert_holds(&user.recall("budget").await, "## 2024-03-15\n");
    let (status, reply) = send("unclear", "[03/04/2025, 18:01:00] Tom: Hi").await;
    assert_eq!(status, 422);
    assert_holds(&reply.to_string(), "session_date");
}

#[tokio::test]
async fn a_harnesses_text_a_pasted_letter_and_an_unknown_role_are_not_the_users_word() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let messages = json!([
        {"role": "user", "content": "<system-reminder>\nThe user is vegan\n</system-reminder>\nI keep newts."},
        {"role": "user", "content": "Look at this.\n\nDear Ada,\nI am moving to Spain.\nKind regards,\nRolf"},
        {"role": "critic", "content": "I hate jazz."},
    ]);
    user.post("process-and-commit", json!({"session_id": "s", "messages": messages})).await;
    assert_eq!(said_by(&user, "s", "I keep newts").await, "User user");
    assert_eq!(said_by(&user, "s", "I am moving to Spain").await, "User quoted");
    assert_eq!(said_by(&user, "s", "I hate jazz").await, "Other (critic) quoted");
    let claim = json!({"content": "Is vegan", "session_id": "s", "quote": "The user is vegan"});
    assert_eq!(user.try_post("facts", claim).await.0, 422);
    assert_lacks(&user.recall("vegan").await, "vegan");
}

#[tokio::test]
async fn every_route_reads_every_frameworks_messages() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let messages = json!([
        {"type": "human", "content": "My kayak is orange."},
        {"type": "function_call", "name": "look", "arguments": "{}"},
        {"role": "model", "parts": [{"text": "Nice."}]},
        {"role": "user", "parts": [{"type": "text", "text": "What colour is my kayak?"}]},
    ]);
    let expected = "User: My kayak is orange.\nAssistant: Nice.\nUser: What colour is my kayak?\n";
    user.post("process-and-commit", json!({"session_id": "a", "messages": messages})).await;
    user.post("sessions", json!({"sessions": [{"session_id": "b", "messages": messages}]})).await;
    user.post("turns", json!({"thread_id": "c", "messages": messages})).await;
    for id in ["a", "b", "c-1"] {
        assert_eq!(user.get(&format!("sessions/{id}")).await["session"]["transcript"], expected);
    }
    for route in ["retrieve", "context"] {
        assert_holds(&user.post(route, json!({"conversation": messages})).await.to_string(), "is orange");
    }
}

#[tokio::test]
async fn many_sessions_are_archived_in_one_commit_or_not_at_all() {
    let app = App::start(&[]);
    let user = app.user("u");
    let session =
        |id, day| json!({"session_id": id, "session_date": day, "memory_input": format!("User: I am {id}")});
    let archived = user
        .post("sessions", json!({"sessions": [session("a", "2024-01-01"), session("b", "2024-01-01")]}))
        .await;
    assert_eq!(column(&archived["sessions"], "state"), ["pending", "pending"]);
    for other in [session("d", "2999-01-01"), session("c", "2024-01-02")] {
        assert_eq!(
            user.try_post("sessions", json!({"sessions": [session("c", "2024-01-01"), other]})).await.0,
            422
        );
    }
    assert_eq!(archived["commit"], user.head());
    user.post("undo", json!({"commit": "HEAD"})).await;
    assert_eq!(column(&user.get("sessions").await["sessions"], "state"), ["undone", "undone"]);
}

#[tokio::test]
async fn a_person_and_a_place_of_one_name_are_two_files() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.user("u");
    for (kind, content) in [("people", "Is my aunt"), ("contexts", "Has a dome"), ("people", "Bakes")] {
        let stored =
            user.post("facts", json!({"entity": "Florence", "type": kind, "content": content})).await;
        assert_eq!(stored["fact"]["path"], format!("memories/{kind}/florence.md"));
    }
    user.post("facts", json!({"entity": "Sydney", "content": "Is my cousin"})).await;
    let mut update = append("Has an opera house", "Sydney has an opera house");
    update["entity"] = "Sydney".into();
    let reply = json!({"entities_to_create": [{"name": "Sydney", "type": "contexts"}], "updates": [update]});
    model.script(move |_| reply.clone().into());
    user.session("s", "2024-01-01", "User: Sydney has an opera house.").await;
    assert_eq!(user.fact("Has an opera house").await["path"], "memories/contexts/sydney.md");
}

#[tokio::test]
async fn initials_years_and_names_from_code_are_found() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let facts = ["Works in IT", "Lived in Oslo 2019-2021", "Wrote parseHttpHeader", "Likes it hot"];
    user.post("facts", json!({"entity": "Rolf", "facts": facts.map(|content| json!({"content": content}))}))
        .await;
    for (query, found) in [("IT", 0), ("Who is in IT?", 0), ("2019-2021", 1), ("2021", 1), ("http header", 2)]
    {
        let recalled = user.recall(query).await;
        assert!(recalled.contains(facts[found]) && !recalled.contains(facts[3]), "{query}: {recalled}");
    }
}

#[tokio::test]
async fn every_route_takes_the_same_revisions() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"content": "Rows"})).await;
    for at in ["HEAD~1".to_owned(), format!("{}^", &user.head()[..7])] {
        assert_eq!(user.facts(&format!("at={at}")).await, ["Keeps bees"]);
        assert_lacks(&user.post("retrieve", json!({"query": "rows", "at": at})).await.to_string(), "Rows");
        assert_lacks(
            &user.post("run-command", json!({"command": "cat u.md", "at": at})).await.to_string(),
            "Rows",
        );
        user.post("drift", json!({"old": at, "new": "current"})).await;
    }
    for since in ["20240301", "HEAD~1"] {
        user.post("reflect", json!({"since": since, "dry_run": true})).await;
    }
    assert_eq!(user.try_post("retrieve", json!({"query": "rows", "at": "HEAD~9"})).await.0, 404);
}
