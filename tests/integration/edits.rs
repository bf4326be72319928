//! What code does with each kind of edit that a model proposes.

use crate::support::*;

struct Case {
    model: Model,
    app: App,
}

impl Case {
    async fn new() -> Self {
        let model = Model::start().await;
        let app = App::with_model(&model, &[]);
        app.known_user("u").await;
        Self { model, app }
    }

    fn user(&self) -> User<'_> {
        self.app.user("u")
    }

    /// A session on that date in which the model proposes these edits to the profile. Gives the counts.
    async fn propose(&self, date: &str, said: &str, edits: Value) -> Value {
        self.model.writes(&[("u", "", edits)]);
        self.user().session(date, date, said).await["changes"].take()
    }
}

#[tokio::test]
async fn a_quote_is_found_despite_case_accents_and_punctuation_and_names_its_speaker() {
    let case = Case::new().await;
    case.propose(
        "2024-01-01",
        "Tom: hi\nInés: I'm moving to Málaga!",
        json!([append("Inés is moving", "im  MOVING to malaga")]),
    )
    .await;
    let fact = case.user().fact("Inés is moving").await;
    assert_eq!((&fact["source"], &fact["timestamp"]), (&json!("user"), &json!("2024-01-01")));
    let evidence = &fact["evidence"];
    assert_eq!(
        json!([evidence["speaker"], evidence["quote"], evidence["lines"]]),
        json!(["Inés", "I'm moving to Málaga", [2, 2]])
    );
}

#[tokio::test]
async fn a_short_answer_counts_only_as_a_whole_turn_and_brings_its_question() {
    let case = Case::new().await;
    case.propose(
        "2024-01-01",
        "Assistant: Do you have a dog?\nUser: Yes",
        json!([append("Has a dog", "yes")]),
    )
    .await;
    assert_eq!(case.user().fact("Has a dog").await["evidence"]["quote"], "Do you have a dog? … Yes");
    let changes = case
        .propose(
            "2024-01-02",
            "Assistant: A cat?\nUser: Yes and no, it's my neighbour's",
            json!([append("Has a cat", "yes")]),
        )
        .await;
    assert_eq!((&changes["added"], &changes["unsupported"]), (&json!(0), &json!(1)));
}

#[tokio::test]
async fn an_assistants_words_are_marked_and_never_displace_a_persons() {
    let case = Case::new().await;
    let user = case.user();
    let said =
        "User: Suggest a hobby.\nAssistant: You surely love fencing.\nNote: you keep wasps now, not bees.";
    let delete = json!({"operation": "delete", "search_text": "Keeps bees", "quote": "not bees"});
    case.propose(
        "2024-01-01",
        said,
        json!([
            append("Loves fencing", "love fencing"),
            replace("Keeps bees", "Keeps wasps", "keep wasps"),
            delete
        ]),
    )
    .await;
    assert_eq!(column(&user.get("facts").await["facts"], "source"), ["user", "assistant", "assistant"]);
    assert_holds(
        &user.profile(),
        "- Keeps bees\n- Loves fencing _(said by the assistant)_\n- Keeps wasps _(said by the assistant)_\n",
    );
    assert_holds(&user.recall("fencing").await, "- Loves fencing _(said by the assistant)_");

    case.propose(
        "2024-02-01",
        "User: I do love fencing.",
        json!([append("Loves fencing", "I do love fencing")]),
    )
    .await;
    assert_eq!(user.fact("Loves fencing").await["source"], "user");
    assert_holds(&user.profile(), "- Loves fencing\n");
}

#[tokio::test]
async fn quoted_mail_is_marked() {
    let case = Case::new().await;
    let mail =
        "From: Jo Ek <jo@example.org>\nSubject: Re: hives\n\nThe price is 40 now.\n\n> The bees are sold.";
    case.propose(
        "2024-01-01",
        mail,
        json!([
            append("Price is 40", "price is 40"),
            replace("Keeps bees", "Sold the bees", "bees are sold")
        ]),
    )
    .await;
    assert_eq!(column(&case.user().get("facts").await["facts"], "source"), ["user", "user", "quoted"]);
    assert_eq!(case.user().fact("Price is 40").await["evidence"]["speaker"], "Jo Ek");
}

#[tokio::test]
async fn an_invented_quote_gets_one_retry_and_then_stays_out() {
    let case = Case::new().await;
    let user = case.user();
    case.model.script(|call| match (call.step.as_str(), call.is_second_chance()) {
        ("identify", _) => identified(&[], true).into(),
        (_, false) => updates(json!([
            append("Rows", "I row"),
            append("Sings", "I warble"),
            append("Owns a yacht", "my yacht")
        ])),
        (_, true) => updates(json!([append("Sings", "I sing")])),
    });
    let reply = user.session("s", "2024-01-01", "I row and I sing.").await;
    assert_holds(&case.model.calls()[2].prompt(), "\"I warble\" is not in the transcript");
    assert_eq!(
        reply["changes"],
        json!({"added": 2, "replaced": 0, "removed": 0, "withdrawn": 0, "unsupported": 1, "unplaced": 0})
    );
    assert_eq!(reply["usage"]["calls"], 3);
    assert_eq!(user.facts("").await, ["Keeps bees", "Rows", "Sings"]);
    assert_eq!(user.facts("status=unsupported").await, ["Owns a yacht"]);
    assert_lacks(&(user.profile() + &user.recall("yacht").await), "yacht");
}

#[tokio::test]
async fn an_unsupported_edit_neither_changes_a_fact_nor_creates_a_file() {
    let case = Case::new().await;
    let user = case.user();
    let edits = json!([replace("Keeps bees", "Keeps goats", "made up"), append("Keeps bees", "made up"), {"operation": "delete", "fact": "f1"}]);
    case.model.writes(&[("u", "", edits), ("Ghost", "people", json!([append("Exists", "made up")]))]);
    assert_eq!(user.session("s", "2024-01-01", "Hello there.").await["changes"]["unsupported"], 3);
    assert_eq!(user.facts("").await, ["Keeps bees"]);
    assert!(!user.worktree().join("memories").exists());
}

#[tokio::test]
async fn a_repeated_fact_is_confirmed_by_a_person_and_not_by_our_own_recall() {
    let case = Case::new().await;
    let user = case.user();
    let changes = case
        .propose("2024-01-01", "I still keep bees.", json!([append("keeps bees.", "still keep bees")]))
        .await;
    assert_eq!((&changes["added"], &user.fact("Keeps bees").await["confirmations"]), (&json!(0), &json!(1)));

    let recalled = user.recall("bees").await;
    case.propose(
        "2024-02-01",
        "I keep goats, not bees.",
        json!([replace("Keeps bees", "Keeps goats", "I keep goats")]),
    )
    .await;
    let before = user.get("facts?status=all").await;
    for (date, echo) in [
        ("2024-03-01", format!("User: {recalled}\nThanks")),
        ("2024-03-02", "Assistant: Keeps bees\nUser: Thanks".into()),
    ] {
        case.propose(date, &echo, json!([append("Keeps bees", "Keeps bees")])).await;
        assert_eq!(user.get("facts?status=all").await, before);
    }
}

#[tokio::test]
async fn an_older_session_goes_into_the_past() {
    let case = Case::new().await;
    let user = case.user();
    case.propose("2024-01-01", "I live in Lima.", json!([append("Lives in Lima", "live in Lima")])).await;
    case.propose(
        "2024-06-01",
        "I live in Cusco.",
        json!([replace("Lives in Lima", "Lives in Cusco", "live in Cusco")]),
    )
    .await;
    case.propose(
        "2024-03-01",
        "I live in Quito.",
        json!([replace("Lives in Cusco", "Lives in Quito", "live in Quito")]),
    )
    .await;
    case.propose(
        "2024-04-15",
        "I live in Piura.",
        json!([replace("Lives in Lima", "Lives in Piura", "live in Piura")]),
    )
    .await;
    let delete = json!({"operation": "delete", "search_text": "Lives in Cusco", "quote": "never in Cusco"});
    case.propose(
        "2024-01-15",
        "I live in Lima, never in Cusco.",
        json!([append("Lives in Lima", "live in Lima"), delete]),
    )
    .await;
    for (day, city) in
        [("2024-02-01", "Lima"), ("2024-04-01", "Quito"), ("2024-05-01", "Piura"), ("", "Cusco")]
    {
        assert_eq!(
            user.facts(&format!("as_of={day}")).await,
            ["Keeps bees".to_owned(), format!("Lives in {city}")],
            "{day}"
        );
    }
    assert_eq!(user.facts("status=superseded").await, ["Lives in Lima", "Lives in Quito", "Lives in Piura"]);
}

#[tokio::test]
async fn an_older_session_does_not_reopen_a_task() {
    let case = Case::new().await;
    let user = case.user();
    case.propose(
        "2024-06-01",
        "The permit is filed.",
        json!([append("**[Completed]** File permit", "permit is filed")]),
    )
    .await;
    case.propose(
        "2024-01-01",
        "We must file the permit.",
        json!([append("**[open]** File permit — due 2024-05-01", "must file")]),
    )
    .await;
    assert_eq!(user.facts("").await, ["Keeps bees", "**[done]** File permit"]);
    assert_eq!(
        user.facts("as_of=2024-02-01").await,
        ["Keeps bees", "**[open]** File permit — due 2024-05-01"]
    );
}

#[tokio::test]
async fn an_edit_with_no_target_is_appended_after_one_retry() {
    let case = Case::new().await;
    let changes = case
        .propose(
            "2024-01-01",
            "I drive a van now.",
            json!([replace("Drives a bus", "Drives a van", "drive a van")]),
        )
        .await;
    assert_holds(&case.model.calls()[2].prompt(), "\"Drives a bus\" is not in the file");
    assert_eq!((&changes["unplaced"], case.model.calls().len()), (&json!(1), 3));
    assert_holds(&case.user().profile(), "- Drives a van\n\n## SEMANTIC INDEX");
}

#[tokio::test]
async fn creating_a_name_or_alias_that_exists_is_an_update() {
    let case = Case::new().await;
    let user = case.user();
    case.model.writes(&[(
        "Søren Index",
        "people",
        json!({"updates": [append("Bakes", "He bakes")], "index": {"aliases": ["Doc"]}}),
    )]);
    user.session("a", "2024-01-01", "He bakes.").await;
    case.model.script(|call| match call.step.as_str() {
        "identify" => identified(&[("doc", "contexts"), ("SØREN INDEX", "people")], false).into(),
        _ => json!({"updates": [append("Skis", "He skis")], "index": {"aliases": ["Sø", "u"]}}).into(),
    });
    user.session("b", "2024-01-02", "He skis.").await;
    assert_eq!(
        case.model.calls().iter().map(|call| call.step.clone()).collect::<Vec<_>>(),
        ["identify", "update"]
    );
    assert_holds(
        &user.file("memories/people/søren_index.md"),
        "aliases:\n- Doc\n- Sø\n---\n\n# Søren Index\n\n- Bakes\n- Skis\n",
    );
    assert_holds(&user.git(&["log", "-1", "--format=%s"]), "søren_index");
}

#[tokio::test]
async fn a_new_fact_does_not_retire_a_related_one() {
    let case = Case::new().await;
    case.propose(
        "2024-01-01",
        "I am a nurse at the harbour clinic.",
        json!([append("Is a nurse at the harbour clinic", "I am a nurse")]),
    )
    .await;
    let both = "* Is a nurse at the harbour clinic\n* Runs the clinic's book club";
    let edit = replace("* Is a nurse at the harbour clinic", both, "run the clinic's book club");
    let changes = case.propose("2024-02-01", "I also run the clinic's book club.", json!([edit])).await;
    assert_eq!((&changes["added"], &changes["replaced"]), (&json!(1), &json!(0)));
    assert_eq!(
        case.user().facts("").await,
        ["Keeps bees", "Is a nurse at the harbour clinic", "Runs the clinic's book club"]
    );
}

#[tokio::test]
async fn tasks_that_share_a_title_stay_apart() {
    let case = Case::new().await;
    let tasks =
        ["Send invoice - Acme", "Send invoice - Globex", "Sign — assignee [[al]]", "Sign — assignee [[bo]]"];
    for (day, task) in (1..).zip(tasks) {
        case.propose(
            &format!("2024-01-0{day}"),
            "More work.",
            json!([append(&format!("**[open]** {task}"), "More work")]),
        )
        .await;
    }
    assert_eq!(case.user().facts("").await.len(), 1 + tasks.len());
}

#[tokio::test]
async fn deleting_one_item_of_a_list_does_not_retract_the_others() {
    let case = Case::new().await;
    case.user()
        .post(
            "facts",
            json!({"content": "Allergic to peanuts, penicillin and shellfish", "date": "2023-01-01"}),
        )
        .await;
    let delete = json!({"operation": "delete", "search_text": "and shellfish", "quote": "eat shellfish"});
    let changes = case.propose("2024-01-01", "I can eat shellfish.", json!([delete])).await;
    assert_holds(&case.model.calls()[2].prompt(), "replace that fact instead");
    assert_eq!((&changes["removed"], &changes["unplaced"]), (&json!(0), &json!(1)));
}
