//! From conversations to files, and what that costs.

use std::sync::Arc;

use tokio::sync::Barrier;

use crate::support::*;

#[tokio::test]
async fn five_sessions_leave_only_the_present_in_the_markdown() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let ada = app.user("ada");

    let essential = |text, quote| json!({"operation": "append", "section": "Essentials", "replacement_text": text, "quote": quote});
    let rolf = json!({"updates": [essential("- Lives in Leeds", "Rolf is in Leeds")], "index": {"aliases": ["Rolf"], "role": "brother"}});
    model.writes(&[
        (
            "ada",
            "",
            json!([essential("Lives in Bath", "I live in Bath"), essential("Drinks coffee", "drink coffee")]),
        ),
        ("Rolf Tennick", "people", rolf),
    ]);
    let onboarded = ada.post("onboard", json!({"user_info": "I live in Bath and drink coffee. My brother Rolf is in Leeds.", "session_id": "s0"})).await;
    assert_eq!(onboarded["result"]["files_created"]["entities"], json!(["Rolf Tennick"]));
    assert_eq!(ada.get("onboard-status").await["onboarded"], true);

    let delete = json!({"operation": "delete", "search_text": "Drinks coffee", "quote": "gave up coffee"});
    let after = json!({"operation": "insert_after", "search_text": "Lives in York", "replacement_text": "Rents a loft", "quote": "renting a loft"});
    let labelled = json!({"operation": "replace", "fact": "f1", "replacement_text": "Lives in Ely", "quote": ["moved to Ely"]});
    for (number, (said, entity, kind, edit)) in (1..).zip([
        ("User: I moved to York.", "ada", "", replace("Bath", "York", "I moved to York.")),
        ("Assistant: Coffee?\nUser: I gave up coffee.", "ada", "", delete),
        ("User: Rolf moved to Ely.", "Rolf Tennick", "people", labelled),
        ("User: I'm renting a loft.", "ada", "", after),
        ("User: We ran the Fen Race.", "Fen Race", "events", append("Ada ran it", "We ran the Fen Race")),
    ]) {
        model.writes(&[(entity, kind, json!([edit]))]);
        let reply = ada.session(&format!("s{number}"), &format!("2024-0{number}-10"), said).await;
        assert_eq!(
            (&reply["state"], &reply["usage"]),
            (&json!("distilled"), &json!({"calls": 2, "prompt_tokens": 200, "completion_tokens": 20}))
        );
        assert_eq!(reply["commit"].as_str().unwrap(), ada.git(&["rev-parse", "HEAD"]).trim());
    }

    assert_eq!(
        ada.profile(),
        "---\ntype: human\ntitle: ada\n---\n\n# ada\n\n## Essentials [ALWAYS_LOAD]\n- Lives in York\n- Rents a loft\n\n\
         ## SEMANTIC INDEX\n{\"name\":\"ada\",\"type\":\"human\"}\n"
    );
    assert_eq!(ada.facts("entity=rolf").await, ["Lives in Ely"]);
    assert_eq!(ada.facts("status=superseded").await, ["Lives in Bath", "Lives in Leeds"]);
    assert_eq!(ada.facts("status=retracted").await, ["Drinks coffee"]);
    assert_holds(&ada.git(&["log", "-p", "ada.md"]), "-- Lives in Bath\n");
    assert_holds(
        &ada.file("timeline/2024-01.md"),
        "#### 2024-01-10 (Session: s1)\n**Event**: They caught up.\n",
    );
    assert_holds(&ada.file("timeline/2024-01.md"), "- ada: Lives in York (was: Lives in Bath)");
    assert_holds(&ada.file("timeline/2024-05.md"), "**Entities Created**: Fen Race");
    let index = ada.file("index.md");
    assert_holds(&index, "Total entities: 2");
    assert!(
        index.find("[[memories/people/rolf_tennick|Rolf Tennick]] (human; also Rolf): brother").unwrap()
            < index.find("2024-05-10_fen_race").unwrap()
    );
    assert_eq!(
        ada.git(&["log", "-2", "--format=%as %s %(trailers:key=Session,valueonly,separator=)"]),
        "2024-05-10 Session s5 | 2024-05-10_fen_race, 2024-05 s5\n2024-05-10 Transcript s5 s5\n"
    );
    for fact in ada.get("facts?status=all").await["facts"].as_array().unwrap() {
        let evidence = &fact["evidence"];
        let session = ada.get(&format!("sessions/{}", evidence["session_id"].as_str().unwrap())).await;
        let line = session["session"]["transcript"]
            .as_str()
            .unwrap()
            .lines()
            .nth(evidence["lines"][0].as_u64().unwrap() as usize - 1);
        assert_holds(line.unwrap(), evidence["quote"].as_str().unwrap());
        assert_eq!((&fact["source"], &evidence["speaker"]), (&json!("user"), &json!("User")));
    }
    ada.assert_sound();
}

/// The bytes of all prompts for one session that updates three entities, named by their aliases alone.
async fn prompt_bytes(entities: usize) -> usize {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    let friends =
        [("Wilhelmina Oakes", "Billie"), ("Zebedee Marsh", "Zed"), ("Yolanda Quill", "the Captain")];
    let names = friends
        .iter()
        .map(|(name, _)| name.to_string())
        .chain((3..entities).map(|number| format!("Colleague {number}")));
    let facts: Vec<Value> =
        names.map(|name| json!({"entity": name, "content": "Has a new job in town"})).collect();
    user.post("facts", json!({"facts": facts})).await;
    model.writes(&friends.map(|(name, alias)| (name, "people", json!({"index": {"aliases": [alias]}}))));
    user.session("aliases", "2024-01-01", "User: Some nicknames.").await;

    // The barrier opens only if all four writing calls are in flight at once, which makes them one round trip.
    let together = Arc::new(Barrier::new(4));
    model.script(move |call| match call.step.as_str() {
        "identify" => json!({"entities_to_update": friends.map(|(_, alias)| json!({"name": alias}))}).into(),
        _ => {
            let together = together.clone();
            Answer::Later(Box::pin(async move {
                together.wait().await;
                updates(json!([append("Came to dinner", "came to dinner")]))
            }))
        }
    });
    let reply = user
        .session(
            "s",
            "2024-02-01",
            "User: Billie, Zed and the Captain came to dinner. Each has a new job in town.",
        )
        .await;
    assert_eq!(
        (&reply["usage"]["calls"], &reply["changes"]["added"], &reply["created"]),
        (&json!(5), &json!(4), &json!([]))
    );
    let calls = model.calls();
    friends.iter().for_each(|(name, _)| assert_holds(&calls[0].prompt(), name));
    calls.iter().map(|call| call.prompt().len()).sum()
}

#[tokio::test]
async fn a_session_is_five_calls_in_two_round_trips_and_prompts_do_not_grow_with_the_memory() {
    let (small, large) = (prompt_bytes(10).await, prompt_bytes(1000).await);
    println!("prompt bytes: {small} at 10 entities, {large} at 1,000");
    assert!(2 * large <= 3 * small, "{small} {large}");
}

#[tokio::test]
async fn small_talk_is_one_call() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.script(|_| json!({"profile": false}).into());
    let reply = user.session("s", "2024-01-01", "User: Hello!").await;
    assert_eq!((&reply["usage"]["calls"], &reply["state"]), (&json!(1), &json!("distilled")));
    assert!(!user.worktree().join("timeline").exists());
}

#[tokio::test]
async fn an_oversized_file_is_shown_by_its_relevant_facts() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.user("u");
    let content = |number| {
        if number == 700 {
            "Plays the oboe".to_owned()
        } else {
            format!("Once visited village number {number}")
        }
    };
    user.post(
        "facts",
        json!({"facts": (0..1500).map(|number| json!({"content": content(number)})).collect::<Vec<_>>()}),
    )
    .await;
    model.writes(&[("u", "", json!([]))]);
    user.session("s", "2024-01-01", "User: I sold my oboe.").await;
    let prompt = model.calls()[1].prompt();
    assert_holds(&prompt, "] Plays the oboe");
    assert!(prompt.len() < 14_000, "{}", prompt.len());
}

#[tokio::test]
async fn prompts_carry_the_sessions_date_and_name_no_language() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    model.writes(&[(
        "u",
        "",
        json!([append("2024-02-29: セーリング教室に申し込んだ", "Mi sono iscritta a un corso di vela")]),
    )]);
    user.session(
        "s",
        "2024-03-01T23:30:00-08:00",
        "Ieri mi sono iscritta a un corso di vela. {braces} stay {{so}}",
    )
    .await;
    for prompt in model.calls().iter().map(Call::prompt) {
        assert_holds(&prompt, "date is 2024-03-01, a Friday");
        assert_holds(&prompt, "{braces} stay {{so}}");
        ["English", "Japanese", "Chinese", "Spanish", "Italian"]
            .iter()
            .for_each(|language| assert_lacks(&prompt, language));
    }
    let recalled = user.recall("corso di vela").await;
    assert_holds(&recalled, "Ieri mi sono iscritta");
    assert_holds(&recalled, "2024-02-29: セーリング");

    app.restart(&[("MEMORY_LANGUAGE", "Welsh")]);
    app.user("u").session("t", "2024-03-02", "Ciao").await;
    assert_holds(&model.calls().last().unwrap().prompt(), "Write in Welsh");
}

#[tokio::test]
async fn a_long_transcript_is_read_in_parts_and_lands_whole_or_not_at_all() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    let filler = "User: We talked about the weather for a good while.\n".repeat(280);
    let text = format!(
        "User: I met Noor, a vet.\n{filler}{}User: MIDDLE\n{filler}User: Noor is now a pilot.",
        &filler[..2600]
    );
    let script = |broken: bool| {
        move |call: &Call| match call.prompt() {
            prompt if broken && prompt.contains("MIDDLE") => "garbage".into(),
            prompt if call.step == "identify" => {
                identified(if prompt.contains("User: MIDDLE") { &[] } else { &[("Noor", "people")] }, false)
                    .into()
            }
            _ if call.step == "create" => updates(json!([append("Is a vet", "Noor, a vet")])),
            _ => updates(json!([{"fact": "f1", "replacement_text": "Is a pilot", "quote": "now a pilot"}])),
        }
    };

    model.script(script(true));
    let (status, reply) = user.try_session("long", "2024-01-01", &text).await;
    assert_eq!(status, 500);
    assert_holds(reply["detail"].as_str().unwrap(), "part 2 of 3");
    assert_eq!(user.facts("").await, ["Keeps bees"]);
    assert_eq!(user.get("sessions/long").await["session"]["transcript"], text);

    model.script(script(false));
    user.post("sessions/long/retry", Value::Null).await;
    assert_eq!(user.facts("entity=Noor").await, ["Is a pilot"]);
    assert_eq!(user.git(&["log", "--format=%s", "--grep=^Session "]).lines().count(), 1);
}

#[tokio::test]
async fn a_change_made_while_the_model_thinks_is_kept_and_the_model_is_asked_again_only_if_it_must_be() {
    for (replaces, calls, expected) in
        [(false, 2, ["Sings", "Keeps goats"]), (true, 5, ["Sings", "Keeps goats"])]
    {
        let model = Model::start().await;
        let app = App::with_model(&model, &[]);
        let user = app.known_user("u").await;
        let gate = Arc::new(tokio::sync::Semaphore::new(0));
        let waiting = gate.clone();
        model.script(move |call| {
            let (waiting, is_identify) = (waiting.clone(), call.step == "identify");
            Answer::Later(Box::pin(async move {
                drop(waiting.acquire().await);
                if is_identify {
                    json!({}).into()
                } else {
                    updates(json!([replace("Keeps bees", "Keeps goats", "goats instead")]))
                }
            }))
        });
        let meanwhile = async {
            eventually(async || !model.calls().is_empty()).await;
            let old = replaces.then_some(user.fact("Keeps bees").await["id"].take());
            user.post("facts", json!({"content": "Sings", "replaces": old, "date": "2023-01-01"})).await;
            gate.add_permits(1);
        };
        let (reply, ()) = tokio::join!(user.session("s", "2024-01-01", "I keep goats instead."), meanwhile);
        assert_eq!(reply["usage"]["calls"], calls);
        assert_eq!(user.facts("").await, expected);
    }
}

#[tokio::test]
async fn a_template_is_the_profile_word_for_word() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let bo = app.user("bo");
    model.writes(&[
        ("bo", "", json!([append("Is invented", "Lives in York")])),
        ("Kit", "people", json!([append("Is Bo's son", "son, Kit")])),
    ]);
    let template = "# Bo\n\nLives in York.\n\n* Has a son, Kit\n";
    let reply = bo.post("onboard", json!({"user_info": "", "template": template})).await;
    assert_eq!(reply["result"]["template_used"], true);
    assert_holds(&bo.profile(), template);
    assert_eq!(bo.facts("").await, ["Lives in York.", "Has a son, Kit", "Is Bo's son"]);
    assert_eq!(bo.fact("Has a son, Kit").await["evidence"]["lines"], json!([5, 5]));
}
