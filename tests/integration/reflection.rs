//! Reflecting on live memory.

use crate::support::*;

async fn reflect(user: &User<'_>) -> Value {
    user.post("reflect", json!({"now": "2026-03-01"})).await
}

fn outcomes(reply: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        [&finding["drift_type"], &finding["action"], &finding["fact"]["content"]]
            .map(|part| part.as_str().unwrap())
            .join(" ")
    };
    reply["findings"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn what_an_assistant_invents_is_found_and_no_longer_offered_as_fact() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    model.writes(&[(
        "u",
        "",
        json!([
            append("Loves fencing", "surely love fencing"),
            append("Plays the cello", "you play the cello")
        ]),
    )]);
    let talk = "User: I play the cello. Suggest a hobby.\nAssistant: You surely love fencing, as you play the cello.";
    app.known_user("u").await.session("s", "2020-01-02", talk).await;
    app.restart(&[("LLM_BASE_URL", "")]);
    let user = app.user("u");
    assert_holds(&user.recall("fencing").await, "- Loves fencing _(said by the assistant)_");

    let preview = user.post("reflect", json!({"dry_run": true, "now": "2020-02-01"})).await;
    assert_eq!(
        (outcomes(&preview), &preview["commit"]),
        (vec!["hallucination delete Loves fencing".to_owned()], &Value::Null)
    );
    assert_holds(
        &preview["findings"][0]["evidence"]["said"].to_string(),
        "Assistant: You surely love fencing",
    );
    let done = user.post("reflect", json!({"now": "2020-02-01"})).await;
    assert_eq!(format!("{}\n", done["commit"].as_str().unwrap()), user.git(&["rev-parse", "HEAD"]));
    let recalled = user.post("retrieve", json!({"query": "fencing"})).await;
    assert!(
        recalled["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .all(|block| block["type"] != "fact" || !block["content"].to_string().contains("fencing"))
    );
    assert_holds(recalled["text"].as_str().unwrap(), "_(unsupported: Loves fencing)_");
    assert_lacks(&user.profile(), "fencing");
    assert_eq!(user.fact("Loves fencing").await["review"]["drift"], "hallucination");
    assert_eq!(user.fact("Loves fencing").await["reason"], "wrong");
    user.assert_sound();

    user.git(&["revert", "--no-edit", "HEAD"]);
    user.post("facts", json!({"content": "Sings"})).await;
    assert_eq!(user.fact("Loves fencing").await["status"], "current");
}

#[tokio::test]
async fn a_sure_conflict_retires_the_older_fact_and_an_unsure_one_is_only_reported() {
    let app = App::start(&[]);
    let user = app.user("u");
    for (date, entity, content) in [
        ("2026-01-01", None, "Lives in Bath"),
        ("2026-02-01", None, "Now lives in York"),
        ("2026-01-01", Some("Rolf"), "Works at Acme"),
        ("2026-02-01", Some("Rolf"), "Works at Initech"),
        ("2026-01-01", Some("Ines"), "Lives in Rye"),
        ("2026-01-01", None, "Has two kayaks"),
        ("2026-02-01", None, "Owns 2 kayaks"),
        ("2024-01-01", None, "Is training for a marathon"),
        ("2024-01-01", None, "Was born in Ely"),
        ("2026-01-01", None, "Is a nurse at the harbour clinic"),
        ("2026-02-01", None, "Also runs the clinic's book club"),
    ] {
        user.post("facts", json!({"entity": entity, "content": content, "date": date, "quote": content}))
            .await;
    }
    assert_eq!(
        outcomes(&reflect(&user).await),
        [
            "contradiction delete Lives in Bath",
            "redundancy delete Owns 2 kayaks",
            "contradiction keep Works at Acme",
            "staleness annotate Is training for a marathon"
        ]
    );
    assert_eq!(user.fact("Lives in Bath").await["replaced_by"], user.fact("Now lives in York").await["id"]);
    assert_eq!(user.fact("Lives in Bath").await["reason"], "changed");
    assert!(user.facts("as_of=2026-01-15").await.contains(&"Lives in Bath".to_owned()));
    assert_eq!(user.fact("Has two kayaks").await["other_evidence"][0]["quote"], "Owns 2 kayaks");
    assert_holds(&user.recall("marathon").await, "Is training for a marathon _(may be out of date)_");
    assert_holds(&user.file("memories/people/rolf.md"), "- Works at Acme\n");
    let again = reflect(&user).await;
    assert_eq!((&again["findings"], &again["commit"]), (&json!([]), &Value::Null));

    // Saying it again ends a doubt.
    user.post("facts", json!({"content": "Is training for a marathon", "date": "2026-02-20"})).await;
    assert_eq!(reflect(&user).await["findings"], json!([]));
    assert_lacks(&(user.profile() + &user.file("memories/people/rolf.md")), "_(");
    user.assert_sound();
}

#[tokio::test]
async fn the_rules_alone_remove_a_persons_fact_only_when_told_so_plainly() {
    let app = App::start(&[]);
    let pairs = [
        ("Smokes", "No longer smokes", "delete"),
        ("Likes coffee", "Does not like coffee", "delete"),
        ("Prefers tea to coffee", "Prefers coffee to tea", "delete"),
        ("Favourite colour is red", "Favourite colour is blue", "delete"),
        ("Lives in Ely", "Moved from Ely to Leeds", "delete"),
        ("Smokes", "Stopped smoking", "delete"),
        ("Has a dog", "Does not have a dog any more", "delete"),
        ("Works at Acme", "No longer works at Acme", "delete"),
        ("Is vegan", "Is not vegan", "delete"),
        ("Lives in Spain", "Now lives in Norway", "delete"),
        ("Has a bike", "User owns a bicycle", "delete"),
        ("Eats meat", "Does not eat meat at all", "delete"),
        ("Lives in London", "Lives in Hackney", "keep"),
        ("Lives in Ely", "Moved to Linux", "keep"),
        ("Lives in Ely and has a dog", "Now lives in Leeds", "keep"),
        ("Likes spicy food", "Does not like food that is too spicy", "keep"),
        ("Prefers tea to coffee", "Prefers water to tea", "keep"),
        ("Can drive", "Doesn't drive", "keep"),
        ("Favourite band is Blur", "Favourite band is also Oasis", "keep"),
        ("Has a car", "Sold the old car", "keep"),
        ("Has no fish", "Eats fish", "keep"),
        ("Lives in Ely", "Moved to the marketing team", ""),
        ("Moved to Leeds in 2005", "Moved to Ely in 2012", ""),
        ("Bought a kayak", "Sold a kayak", ""),
        ("Takes insulin", "Doesn't take insulin with her on runs", ""),
        ("Allergic to tree nuts", "Not allergic to all nuts", ""),
        ("Speaks French", "Doesn't speak French fluently", ""),
        ("Eats meat", "Doesn't eat much meat", ""),
        ("Used to smoke", "Doesn't smoke", ""),
        ("Blood type A+", "Blood type A-", ""),
        ("Balance: 500", "Balance: -500", ""),
        ("Tom called Mia", "Mia called Tom", ""),
        ("Likes 🐶", "Likes 🐱", ""),
    ];
    let mut found = Vec::new();
    for (number, (earlier, later, _)) in pairs.iter().enumerate() {
        let id = format!("u{number}");
        let user = app.user(&id);
        user.post("facts", json!({"content": earlier, "date": "2026-01-01"})).await;
        user.post("facts", json!({"content": later, "date": "2026-02-01"})).await;
        found.push(format!("{earlier}: {}", column(&reflect(&user).await["findings"], "action").concat()));
    }
    assert_eq!(found, pairs.map(|(earlier, _, action)| format!("{earlier}: {action}")));
}

#[tokio::test]
async fn a_fact_with_two_rivals_is_reported_once() {
    let app = App::start(&[]);
    let user = app.user("u");
    for (day, content) in
        ["Lives in England", "Moved to Leeds in 2005", "Moved to Ely in 2012"].iter().enumerate()
    {
        user.post("facts", json!({"content": content, "date": format!("2026-01-0{}", day + 1)})).await;
    }
    assert_eq!(outcomes(&reflect(&user).await), ["contradiction keep Lives in England"]);
    assert_eq!(reflect(&user).await["commit"], Value::Null);
}

#[tokio::test]
async fn labels_under_other_headings_and_lasting_facts_are_left_alone() {
    let app = App::start(&[]);
    let user = app.user("u");
    for (date, section, content) in [
        ("2026-01-01", "Kitchen", "Budget: 95,000"),
        ("2026-02-01", "Garden", "Budget: 4,000"),
        ("2020-01-01", "Past", "Has a PhD in physics"),
    ] {
        user.post("facts", json!({"content": content, "section": section, "date": date})).await;
    }
    assert_eq!(reflect(&user).await["findings"], json!([]));
}

#[tokio::test]
async fn an_assistants_small_talk_is_no_hallucination() {
    let said = |source, texts: &[&str]| {
        texts
            .iter()
            .map(|text| json!({"content": text, "source": source, "confidence": 0.7}))
            .collect::<Vec<_>>()
    };
    let old = said("user", &["What is the capital of France?", "I have a dog called Rex."]);
    let replies = [
        "Paris is the capital of France.",
        "That's lovely!",
        "You're welcome!",
        "You're all set.",
        "You are doing the right thing.",
        "You are a pilot.",
    ];
    let new = [old.clone(), said("assistant", &replies)].concat();
    let app = App::start(&[]);
    let report = app.user("u").post("drift", json!({"old": {"entries": old}, "new": {"entries": new}})).await;
    let drifts = report["drifts"].as_array().unwrap().iter().filter(|drift| drift["drift_type"] != "added");
    assert_eq!(drifts.map(|drift| &drift["new_entry"]["content"]).collect::<Vec<_>>(), ["You are a pilot."]);
}

#[tokio::test]
async fn a_model_can_mark_a_persons_fact_but_not_remove_it_and_is_asked_once() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.user("u");
    for (date, content) in [
        ("2026-01-01", "Cycles to the studio"),
        ("2026-02-01", "Walks to the studio"),
        ("2026-01-01", "Reads on the train"),
        ("2026-02-01", "Sleeps on the train"),
    ] {
        user.post("facts", json!({"content": content, "date": date})).await;
    }
    model.script(|call| json!({"drift_type": if call.prompt().contains("Walks") { "contradiction" } else { "none" }, "action": "delete"}).into());
    assert_eq!(outcomes(&reflect(&user).await), ["contradiction annotate Cycles to the studio"]);
    model.script(|_| Answer::Status(400, "nothing should be asked"));
    assert_eq!((&reflect(&user).await["findings"], model.calls().len()), (&json!([]), 0));
}

#[tokio::test]
async fn nothing_in_an_adopted_volume_is_called_a_hallucination() {
    for (volume, users) in [("personal", ["marit", "teo-42"]), ("corporate", ["lanternworks", "quarrymoor"])]
    {
        let mut app = App::on_volume(volume);
        app.restart(&[]);
        for id in users {
            let findings =
                app.user(id).post("reflect", json!({"now": "2026-12-25"})).await["findings"].take();
            assert!(
                column(&findings, "drift_type").iter().all(|kind| kind != "hallucination"),
                "{findings:#}"
            );
            assert!(column(&findings, "action").iter().all(|action| action != "delete"), "{findings:#}");
        }
    }
}
