//! Reflection calls no true thing false.

use crate::support::*;

const NOW: &str = "2026-12-28";

async fn reflect(user: &User<'_>) -> Value {
    user.post("reflect", json!({"now": NOW})).await
}

async fn state(user: &User<'_>, entity: Option<&str>, content: &str, date: &str) {
    user.post("facts", json!({"entity": entity, "content": content, "date": date})).await;
}

fn contents(reply: &Value) -> Vec<&str> {
    let findings = reply["findings"].as_array().unwrap();
    findings.iter().map(|finding| finding["fact"]["content"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_fact_is_about_the_entity_of_its_file() {
    let app = App::start(&[]);
    let user = app.user("u");
    for (zaras, leos) in [
        ("Peanut allergy is severe", "Peanut allergy is severe"),
        ("Birthday is 3 March", "Birthday is 9 October"),
        ("School is Hill Primary", "School is Vale Academy"),
        ("The inhaler is in the red bag", "The inhaler is not in the red bag"),
        ("My favourite colour is red", "My favourite colour is blue"),
        ("Mia is a close friend", "Mia is a close friend"),
    ] {
        state(&user, Some("Zara"), zaras, "2026-11-01").await;
        state(&user, Some("Leo"), leos, "2026-12-01").await;
    }
    state(&user, None, "Peanut allergy is severe", "2026-12-02").await;
    let reply = reflect(&user).await;
    assert_eq!((&reply["findings"], &reply["commit"]), (&json!([]), &Value::Null));

    // A fact that opens with an entity's name is compared with that entity's.
    state(&user, Some("Leo"), "Lives in Rye", "2026-11-01").await;
    state(&user, None, "Leo lives in Hull", "2026-12-01").await;
    assert_eq!(contents(&reflect(&user).await), ["Lives in Rye"]);
}

#[tokio::test]
async fn a_heading_of_a_files_own_may_name_another_subject() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let profile = "# u\n## Zara\n- Peanut allergy is severe\n## Leo\n- Peanut allergy is severe\n";
    user.put_file("u.md", profile).await;
    assert_eq!(reflect(&user).await["commit"], Value::Null);
}

#[tokio::test]
async fn a_name_or_a_start_is_no_time_that_ended() {
    let app = App::start(&[]);
    let lasting = [
        "My brother Jan lives in Oslo",
        "My sister June teaches maths",
        "Lives with April",
        "Reports to May",
        "Is married to June",
        "Daughter is called April",
        "Is minding August's cat",
        "Works at Helio from 2026-12-07",
        "Will work at Helio from 7 December",
        "Works at Helio starting on 7 December 2026",
        "Is head of sales as of 2026-12-07",
        "The rent is 900 effective 1 March 2026",
        "Is renting a flat in Ely from next week",
        "Will be living in Ely from March onwards",
        "Reads the Sunday Times",
    ];
    let over = [
        "Works at Helio until 2026-12-07",
        "Is in Rome from 2026-12-01 to 2026-12-07",
        "Will visit Jan in June",
        "Has a dentist appointment on 3 May",
        "Is flying to Oslo next week",
    ];
    for (number, content) in lasting.iter().chain(&over).enumerate() {
        let user = app.user(&format!("u{number}"));
        state(&user, None, content, "2026-01-10").await;
        let actions = column(&reflect(&user).await["findings"], "action");
        assert_eq!(actions, if over.contains(content) { vec!["annotate"] } else { vec![] }, "{content}");
    }
}

/// Each is true together with its neighbour. They are model-written, to trip the rules.
const TRUE_PAIRS: [[&str; 2]; 46] = [
    ["Lives in Munich", "Now lives in München"],
    ["Likes Anna", "Loves Anna"],
    ["Works at Acme", "Works at the Corner Café"],
    ["Is a nurse", "Is a photographer"],
    ["Works as a tutor", "Now works as a barista"],
    ["Sister is called Ana", "Sister is called Bea"],
    ["My sister lives in Oslo", "My sister now lives in Rome"],
    ["My brother eats meat", "My brother does not eat meat"],
    ["Son is 7", "Son is 12"],
    ["Dog is called Rex", "Dog is called Fly"],
    ["Lives in Kent", "Lives in Canterbury"],
    ["Lives in Kent", "Now lives in Canterbury"],
    ["Lives in Ely", "Currently lives in Cambridgeshire"],
    ["Lives in Lisbon", "Now lives in Portugal"],
    ["Lives in London", "Now lives in Hackney"],
    ["Lives near Leeds", "Now lives near York"],
    ["Lives with Anna", "Now lives with Tom"],
    ["Was born in Wales", "Was born in Cardiff"],
    ["Lives in Ely", "Moved from Ely to Leeds in 2005"],
    ["Works for Ann", "Works with Ann"],
    ["Works with Ann", "Does not work for Ann"],
    ["Drinks coffee with milk", "Drinks milk with coffee"],
    ["Has a cat", "Has cats"],
    ["Can swim", "Swims"],
    ["Is learning French", "Will learn French"],
    ["Likes her job", "Likes his job"],
    ["Borrows books from Tom", "Borrows books for Tom"],
    ["Drinks coffee", "Is not drinking coffee"],
    ["Drinks coffee", "Doesn't drink coffee today"],
    ["Eats breakfast", "Didn't eat breakfast"],
    ["Speaks French", "Doesn't just speak French"],
    ["Drives", "Might not drive"],
    ["Has a car", "Doesn't have the car"],
    ["Likes dogs", "Doesn't like some dogs"],
    ["Cooks", "Doesn't usually cook"],
    ["Favourite drink is tea in the morning", "Favourite drink is wine at night"],
    ["A favourite film is Alien", "A favourite film is Heat"],
    ["Favourite bands are Low and Blur", "Favourite bands are Pulp and Suede"],
    ["Prefers the window seat", "Prefers the aisle seat on night flights"],
    ["Phone number is 0123 456", "Phone number is 0789 012"],
    ["Drives a red Volvo", "Drives a blue Fiat"],
    ["Is vegetarian", "Cooks steak for the children"],
    ["Plays tennis on Friday", "Swims in the summer"],
    ["Visits Oslo in June", "Is in the class of 2026"],
    ["Works at Helio (2026-11-07)", "Works on the Q3 report"],
    ["Manager is Jan", "Manager is Priya"],
];

#[tokio::test]
async fn with_no_model_no_true_fact_is_removed_or_marked() {
    let app = App::start(&[]);
    let mut changed = Vec::new();
    for (number, [earlier, later]) in TRUE_PAIRS.iter().enumerate() {
        let user = app.user(&format!("u{number}"));
        state(&user, None, earlier, "2026-01-10").await;
        state(&user, None, later, "2026-02-10").await;
        let reply = reflect(&user).await;
        if !reply["commit"].is_null() {
            changed.push(reply["findings"].to_string());
        }
    }
    assert!(changed.is_empty(), "{changed:#?}");
}

#[tokio::test]
async fn what_is_unsure_is_reported_and_left_for_a_model() {
    let mut app = App::start(&[]);
    let user = app.user("u");
    state(&user, None, "Works at Acme", "2026-11-01").await;
    state(&user, None, "Works at Initech", "2026-12-01").await;
    let reply = reflect(&user).await;
    assert_eq!((contents(&reply), &reply["findings"][0]["action"]), (vec!["Works at Acme"], &json!("keep")));
    assert_lacks(&user.recall("works").await, "disputed");
    assert_eq!(reflect(&user).await["findings"], json!([]));
    assert_eq!(contents(&user.post("reflect", json!({"dry_run": true})).await), ["Works at Acme"]);

    let model = Model::start().await;
    model.script(|_| Answer::Status(400, "down"));
    app.restart(&model.settings());
    let user = app.user("u");
    assert_eq!(reflect(&user).await["commit"], Value::Null);
    model.script(|_| json!({"action": "annotate"}).into());
    reflect(&user).await;
    assert_eq!(reflect(&user).await["commit"], Value::Null);
    assert_holds(&user.profile(), "Works at Acme _(disputed)_");

    // Taking back its rival ends the doubt, and the review that quotes it.
    user.delete(&format!("facts/{}", user.fact("Works at Initech").await["id"].as_str().unwrap())).await;
    reflect(&user).await;
    assert_lacks(&(user.profile() + &user.get("facts").await.to_string()), "Initech");
    assert_lacks(&user.profile(), "disputed");
}

#[tokio::test]
async fn the_marks_that_unsure_rules_once_left_are_lifted() {
    let mut app = App::start(&[]);
    let user = app.user("u");
    let marked = [
        ("Works at Acme", "contradiction", "it does not agree with \"Works at Initech\"", "disputed"),
        (
            "My brother Jan lives in Oslo",
            "staleness",
            "it speaks of a time that ended on 2026-01-31",
            "may be out of date",
        ),
        (
            "Will fly to Rome on 3 May",
            "staleness",
            "it speaks of a time that ended on 2026-05-03",
            "may be out of date",
        ),
    ];
    for (content, ..) in marked {
        state(&user, None, content, "2026-01-10").await;
    }
    let (mut profile, mut ledger) = (user.profile(), user.file(".diffmem/facts/u.jsonl"));
    for (content, drift, reason, mark) in marked {
        let event = json!({
            "fact": user.fact(content).await["id"], "event": "review", "op": "old", "date": "2026-06-01",
            "source": "unverified", "confidence": 0.5, "review": {"drift": drift, "is_doubted": true, "reason": reason},
        });
        ledger.push_str(&format!("{event}\n"));
        profile = profile.replace(content, &format!("{content} _({mark})_"));
    }
    app.kill();
    let user = app.user("u");
    std::fs::write(user.worktree().join("u.md"), profile).unwrap();
    std::fs::write(user.worktree().join(".diffmem/facts/u.jsonl"), ledger).unwrap();
    user.git(&["commit", "-qam", "Reflect"]);
    app.restart(&[]);
    let user = app.user("u");
    assert_holds(&user.recall("Acme").await, "disputed");
    reflect(&user).await;
    assert_eq!(user.profile().matches(" _(").count(), 1);
    assert_holds(&user.profile(), "3 May _(may be out of date)_");
}
