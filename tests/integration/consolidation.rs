//! Each of the Consolidator's tools, with a model and without.

use std::fs;

use crate::support::*;

async fn state(user: &User<'_>, facts: &[(&str, &str)]) {
    for (entity, content) in facts {
        let entity = Some(entity).filter(|name| !name.is_empty());
        user.post(
            "facts",
            json!({"entity": entity, "content": content, "quote": format!("I said: {content}")}),
        )
        .await;
    }
}

async fn consolidate(user: &User<'_>, body: Value) -> Value {
    user.post("consolidate", body).await["consolidate"].take()
}

fn people(user: &User<'_>) -> Vec<String> {
    user.git(&["ls-files", "memories/people"])
        .lines()
        .map(|path| path["memories/people/".len()..].to_owned())
        .collect()
}

fn same(is_same: bool) -> Answer {
    json!({"same_entity": is_same, "confidence": "high"}).into()
}

#[tokio::test]
async fn three_files_for_one_person_become_one_and_namesakes_stay_two() {
    let model = Model::start().await;
    let mut app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    let facts = [
        ("Rolf Tennick", "Is a baker"),
        ("Rolf Tennick", "Lives in Ely"),
        ("Rolf", "Lives in Ely."),
        ("Rolf", "Has a van"),
        ("Mr Rolf Tennick", "Sings bass"),
        ("Sam", "Is her sister"),
        ("Sam Oakes", "Is her landlord"),
        ("", "Shares a boat with [[rolf]] and [[memories/people/mr_rolf_tennick#Notes|him]]"),
    ];
    state(&user, &facts).await;
    let twin = user.fact("Lives in Ely.").await["id"].clone();
    model.script(|call| {
        if call.step == "dedupe" {
            same(!call.prompt().contains("Name: Sam"))
        } else {
            json!({"edits": []}).into()
        }
    });
    let done = consolidate(&user, json!({})).await;

    assert_eq!(people(&user), ["rolf_tennick.md", "sam.md", "sam_oakes.md"]);
    assert_eq!(user.facts("entity=Rolf").await, ["Is a baker", "Lives in Ely", "Has a van", "Sings bass"]);
    assert_eq!(user.fact("Lives in Ely").await["other_evidence"][0]["quote"], "I said: Lives in Ely.");
    assert_holds(
        &user.profile(),
        "[[memories/people/rolf_tennick|rolf]] and [[memories/people/rolf_tennick#Notes|him]]",
    );
    assert_eq!(
        user.git(&["log", "-3", "--reverse", "--format=%H"]).lines().collect::<Vec<_>>(),
        done["commits"].as_array().unwrap().clone()
    );
    assert_holds(&user.git(&["log", "--format=%s"]), "consolidate(dedupe): rolf_tennick ← rolf\n");
    assert_lacks(&user.file("index.md"), "people/rolf|");
    user.assert_sound();

    app.restart(&[]);
    let user = app.user("u");
    model.script(|_| Answer::Status(400, "nothing should be asked"));
    assert_eq!(consolidate(&user, json!({})).await["commits"], json!([]));
    assert!(model.calls().is_empty());

    model.script(|call| match call.step.as_str() {
        "identify" => identified(&[("Mr Rolf Tennick", "people")], false).into(),
        "update" => updates(json!([append("Bought a cello", "bought a cello")])),
        "dedupe" => same(false),
        _ => json!({}).into(),
    });
    user.session("s", &chrono::Utc::now().date_naive().to_string(), "Mr Rolf Tennick bought a cello").await;
    assert_eq!(user.fact("Bought a cello").await["path"], "memories/people/rolf_tennick.md");
    // The id of the line that was kept once still names it.
    user.delete(&format!("facts/{}", twin.as_str().unwrap())).await;
    assert_eq!(user.fact("Lives in Ely").await["status"], "retracted");
    state(&user, &[("Sam", "Rows")]).await;
    consolidate(&user, json!({"tools": ["dedupe"]})).await;
    assert_eq!(model.calls().iter().filter(|call| call.step == "dedupe").count(), 1);
}

#[tokio::test]
async fn only_a_sure_yes_merges_and_a_failure_is_not_called_success() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("LLM_MAX_RETRIES", "0")]);
    let user = app.known_user("u").await;
    state(&user, &[("Ann", "a"), ("Ann Lee", "b"), ("Bo", "c"), ("Bo Day", "d")]).await;
    model.script(|_| "no idea".into());
    let (status, reply) = user.try_post("consolidate", json!({})).await;
    assert_eq!((status, &reply["code"]), (500, &json!("model_failed")));

    model.script(|call| match call.prompt().contains("Name: Ann") {
        true => json!({"same_entity": true, "confidence": "medium"}).into(),
        false => Answer::Status(400, "refused"),
    });
    let done = consolidate(&user, json!({"tools": ["dedupe"]})).await;
    assert_eq!((&done["status"], &done["commits"]), (&json!("partial"), &json!([])));
    assert_holds(&done["results"]["dedupe"]["errors"].to_string(), "bo.md and memories/people/bo_day.md");
    model.script(|_| same(true));
    consolidate(&user, json!({"tools": ["dedupe"]})).await;
    assert_eq!(people(&user), ["ann.md", "ann_lee.md", "bo_day.md"]);
}

#[tokio::test]
async fn with_no_model_it_does_what_is_certain_and_says_what_it_skipped() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    let mentions = "Will meet Sam, Ines Berg, O'Brien and then Ines in May; see `Ines`, or ask Ines";
    let facts = [
        ("J. R. O'Brien", "Rows"),
        ("J R OBrien", "Sails"),
        ("Ines", "Is a vet"),
        ("Sam", "a"),
        ("Sam Oakes", "b"),
        ("Will", "c"),
        ("May", "d"),
        ("C++", "e"),
        ("C#", "f"),
        ("", mentions),
    ];
    state(&user, &facts).await;
    let head = user.git(&["rev-parse", "HEAD"]);
    let preview = consolidate(&user, json!({"dry_run": true})).await;
    assert_eq!((user.git(&["rev-parse", "HEAD"]), &preview["commits"]), (head.clone(), &json!([])));
    user.assert_sound();

    let done = consolidate(&user, json!({})).await;
    assert_eq!(done["results"]["dedupe"]["merges_performed"], 1);
    assert_holds(
        &done["results"]["dedupe"]["skipped"].to_string(),
        "sam.md and memories/people/sam_oakes.md: it needs a model",
    );
    assert_holds(&user.profile(), &mentions.replace("then Ines", "then [[memories/people/ines|Ines]]"));
    assert_eq!(consolidate(&user, json!({})).await["commits"], json!([]));

    // The preview is a patch that stock git applies, to the same result.
    let clone = tempfile::tempdir().unwrap();
    app.git(&["clone", "-q", "-b", "user/u", ".", clone.path().to_str().unwrap()]);
    git(clone.path(), &["checkout", "-q", head.trim()]);
    fs::write(app.folder.path().join("patch"), preview["diff"].as_str().unwrap()).unwrap();
    git(clone.path(), &["apply", "--index", app.folder.path().join("patch").to_str().unwrap()]);
    assert_eq!(git(clone.path(), &["diff", "--cached", "user/u", "--", "*.md"]), "");
}

#[tokio::test]
async fn rules_alone_make_no_doubtful_link_or_merge() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    state(&user, &["Mark", "Rolf", "Anna", "Grace", "Mum"].map(|name| (name, "Exists"))).await;
    let doubtful = "- Mark the date\n- Knows Rolf van Dijk\n- Hannah Grace is two\n- Queen Anna\n- St. Anna's church\n- His Mum is ill\n\n~~~\nRolf\n~~~\n\nRolf | 2\n";
    for (name, text) in [
        ("notes", doubtful),
        ("sure", "- Met Rolf with Mark\n- Anna rows\n- See [her](jo_b.md)\n"),
        ("sam_sister", "# Sam\n- a\n"),
        ("sam_landlord", "# Sam\n- b\n"),
        ("al", "---\nrole: dentist\n---\n# Al\n- a\n"),
        ("al_2", "---\nrole: cousin\n---\n# Al\n- b\n"),
        ("jo_b", "# Jo B\n- a\n"),
        ("jo_b_2", "# Jo B.\n- b\n"),
    ] {
        fs::write(user.worktree().join(format!("memories/people/{name}.md")), text).unwrap();
    }
    let results = consolidate(&user, json!({})).await["results"].take();
    assert_eq!(
        (&results["dedupe"]["merges_performed"], &results["link"]["links_added"]),
        (&json!(0), &json!(3))
    );
    assert_holds(&results["dedupe"]["skipped"].to_string(), "make it a wikilink first");
    assert_eq!(user.file("memories/people/notes.md"), doubtful);
}

#[tokio::test]
async fn a_model_that_is_out_of_tokens_is_waited_for() {
    let app = App::with_model(&Model::start().await, &[("DAILY_TOKEN_LIMIT", "0")]);
    let user = app.known_user("u").await;
    state(&user, &[("Jo-Jo", "a"), ("Jo Jo", "b")]).await;
    assert_holds(
        &consolidate(&user, json!({})).await["results"]["dedupe"]["skipped"].to_string(),
        "token limit",
    );
    assert_eq!(people(&user).len(), 2);
}

#[tokio::test]
async fn a_commitments_own_headings_and_nesting_are_kept() {
    let app = App::start(&[("DIFFMEM_ONTOLOGY", "corporate")]);
    let user = app.known_user("u").await;
    let folder = user.worktree().join("entities/commitments");
    fs::create_dir_all(&folder).unwrap();
    let text = "---\nstatus: stuck\ndue: 2027-01-01\n---\n# Task: Portal - phase 2\n## Description\nTwo\nlines\n\n```\nmake\n```\n## Out of scope\n- Migration\n  - of logs\n";
    fs::write(folder.join("portal.md"), text).unwrap();
    consolidate(&user, json!({"tools": ["reabsorb"]})).await;
    let expected = "- **[blocked]** Portal: phase 2 — due 2027-01-01\n  - Two\n    lines\n  ```\n  make\n  ```\n  - Out of scope:\n    - Migration\n      - of logs\n";
    assert_holds(&user.profile(), expected);
}

#[tokio::test]
async fn a_large_profile_is_slimmed_by_code_whatever_text_the_model_offers() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    state(&user, &[("Rolf", "Is a baker")]).await;
    for (section, content) in [
        ("Essentials", "Is a cartographer"),
        ("Bees", "Has four hives"),
        ("Bees", "Sells honey"),
        ("Notes", "Rolf has a van"),
        ("Notes", "Likes rain"),
    ] {
        user.post("facts", json!({"section": section, "content": content, "quote": content})).await;
    }
    let old = user.fact("Has four hives").await;
    user.post("facts", json!({"content": "Has five hives", "replaces": old["id"]})).await;
    model.script(|_| {
        let van = json!({"target_entity": "memories/people/rolf.md", "source_section": "- Rolf has a van", "extracted_content": "- Owns a yacht"});
        let wrong = [json!({"target_entity": "Nobody", "source_section": "Notes"}), json!({"target_entity": "Rolf", "source_section": "Essentials"})];
        json!({"moves": [van, wrong[0], wrong[1]], "new_contexts": [{"name": "Bees & Honey", "source_section": "## Bees"}]}).into()
    });
    let asked = json!({"tools": ["redistribute"], "soft_cap_tokens": 40});
    let done = consolidate(&user, asked.clone()).await["results"]["redistribute"].take();

    assert_eq!(
        (&done["total_moves"], &done["new_contexts"], done["skipped"].as_array().unwrap().len()),
        (&json!(1), &json!(1), 2)
    );
    assert_eq!(user.facts("entity=u").await, ["Keeps bees", "Is a cartographer", "Likes rain"]);
    assert_eq!(user.facts("entity=Rolf").await, ["Is a baker", "Rolf has a van"]);
    assert_holds(
        &user.file("memories/contexts/bees_honey.md"),
        "# Bees & Honey\n\n## From u: Bees\n- Has five hives\n- Sells honey\n",
    );
    let moved = user.fact("Has four hives").await;
    assert_eq!(
        (&moved["path"], &moved["id"], &moved["evidence"]),
        (&json!("memories/contexts/bees_honey.md"), &old["id"], &old["evidence"])
    );
    assert_eq!(consolidate(&user, asked).await["commits"], json!([]));
    user.assert_sound();
}

#[tokio::test]
async fn of_a_link_edit_only_the_link_is_taken() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    state(&user, &[("Ines", "Is a vet")]).await;
    let together = [
        ("u", "Ines and she sail with her brother"),
        ("u", "Fears her landlord"),
        ("Rolf", "Bakes"),
        ("Oakes", "Rents out flats"),
    ];
    user.post(
        "facts",
        json!({"facts": together.map(|(entity, content)| json!({"entity": entity, "content": content}))}),
    )
    .await;
    model.script(|_| {
        let edits = [
            ("Ines and she sail with her brother", "Ines and she sail with [[rolf|her brother]]"),
            ("Fears her landlord", "Loves [[oakes|her landlord]]"),
            ("bees", "[[nowhere|bees]]"),
        ];
        json!({"edits": edits.map(|(old, new)| json!({"search_text": old, "replacement_text": new}))}).into()
    });
    assert_eq!(consolidate(&user, json!({"window": 1})).await["results"]["link"]["links_added"], 2);
    assert_holds(
        &user.profile(),
        "- Keeps bees\n- [[memories/people/ines|Ines]] and she sail with [[memories/people/rolf|her brother]]\n- Fears her landlord\n",
    );
    assert_eq!(model.calls().len(), 3);
}

#[tokio::test]
async fn the_corporate_volumes_commitments_fold_into_open_items() {
    let mut app = App::on_volume("corporate");
    app.restart(&[]);
    let user = app.user("lanternworks");
    consolidate(&user, json!({})).await;
    assert_eq!(user.git(&["ls-files", "entities/commitments"]).lines().count(), 4);
    let done = consolidate(&user, json!({"tools": ["link", "reabsorb"]})).await;
    let result = &done["results"]["reabsorb"];
    assert_eq!(
        (&done["tools_run"], &result["folded"], &result["orphaned"]),
        (&json!(["reabsorb", "link"]), &json!(4), &json!(1))
    );

    assert_holds(
        &user.file("entities/projects/project_heron.md"),
        "## Open Items\n\
         - **[blocked]** Send security review — assignee [[priya_ostrander]] — due 2027-01-15\n  \
           - **Status**: On hold (waiting for the auditor)\n  - Must cover card payments.\n\
         - **[done]** Deliver Heron prototype — assignee [[priya_ostrander]] — due 2026-09-15\n  \
           - **Status:** Done (previously tracked as active)\n  - Clickable prototype.\n\
         - **[In Progress]** Migrate",
    );
    assert_holds(
        &user.file("entities/people/priya_ostrander.md"),
        "- **[open]** First aid course — assignee [[priya_ostrander]]\n  - One day.\n",
    );
    assert_holds(
        &user.profile(),
        "- **[open]** Renew office lease — due End of Q1\n  - **Status:** Not started\n  - The landlord wants five years.\n",
    );
    let followups = user.file("followups.md");
    let titles: Vec<_> = followups.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    assert_eq!(
        titles,
        ["First aid course", "Send security review", "Migrate the database", "Renew office lease"]
    );
    assert_holds(&followups, "Send holiday cards");
    assert_eq!(user.fact("Must cover card payments.").await["timestamp"], "2026-08-04");
    assert_eq!(user.git(&["ls-files", "*commitments*"]), "");
    assert_eq!(consolidate(&user, json!({"tools": ["reabsorb", "link"]})).await["commits"], json!([]));
    user.assert_sound();
}

#[tokio::test]
async fn the_lock_shows_a_run_which_holds_up_no_write_and_outlives_no_crash() {
    let model = Model::start().await;
    model.script(|_| Answer::Hang);
    let mut app = App::with_model(&model, &[]);
    let user = app.known_user("u").await;
    state(&user, &[("Ann", "a"), ("Ann Lee", "b")]).await;
    let job = user.post("consolidate?sync=false", json!({"tools": ["dedupe"]})).await;
    eventually(async || !model.calls().is_empty()).await;
    let lock = user.worktree().join(".diffmem/consolidator.lock");
    assert!(serde_json::from_slice::<Value>(&fs::read(&lock).unwrap()).unwrap()["pid"].is_number());
    state(&user, &[("Ann", "Said meanwhile")]).await;
    user.assert_sound();

    app.kill();
    model.script(|_| same(true));
    app.restart(&[]);
    eventually(async || {
        app.get(job["metadata"]["poll_url"].as_str().unwrap()).await["job"]["status"] == "completed"
    })
    .await;
    assert!(!lock.exists());
    assert_eq!(app.user("u").facts("entity=Ann Lee").await, ["a", "Said meanwhile", "b"]);

    app.kill();
    fs::write(&lock, "{").unwrap();
    app.restart(&[]);
    app.user("u").get("facts").await;
    assert!(!lock.exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_timer_consolidates_who_has_changed_and_the_result_is_backed_up() {
    let remote = Remote::start().await;
    let app = App::start(&[&remote.settings()[..], &[("CONSOLIDATE_INTERVAL_MINUTES", "0.01")]].concat());
    let runs = |user: &str| {
        app.log
            .lock()
            .unwrap()
            .lines()
            .filter(|line| line.contains("job completed") && line.contains(&format!("\"{user}\"")))
            .count()
    };
    app.known_user("quiet").await;
    let user = app.known_user("u").await;
    for (name, twin) in [("Ann-Marie", "Ann Marie"), ("Jo-Jo", "Jo Jo"), ("Li-Na", "Li Na")] {
        state(&user, &[(name, "a"), (twin, "b")]).await;
        let merged = format!("← {}", twin.to_lowercase().replace(' ', "_"));
        eventually(async || remote.git(&["log", "--all", "--format=%s"]).contains(&merged)).await;
    }
    assert_eq!(runs("quiet"), 1);
}

#[tokio::test]
async fn validate_reports_files_that_do_not_conform() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    state(&user, &[("Rolf", "Bakes")]).await;
    for (name, text) in [
        ("a", "# A\n"),
        ("b", "---\ntitle: B\n---\n"),
        ("c", "---\ntype: ship\n---\n"),
        ("d", "---\ntype: human\nx: a: b\n---\n"),
        ("e", "---\ntype: Human\nx: [[rolf]]\n---\n"),
    ] {
        fs::write(user.worktree().join(format!("memories/people/{name}.md")), text).unwrap();
    }
    state(&user, &[("", "Sings")]).await;
    let found = user.get("validate").await["validation"]["conformance"].take();
    assert_eq!(
        column(&found, "violation"),
        ["MISSING_FRONTMATTER", "MISSING_TYPE", "TYPE_MISMATCH", "MISSING_FRONTMATTER"]
    );
    assert_eq!(
        found[2],
        json!({"path": "memories/people/c.md", "folder_type": "people", "index_type": "human", "frontmatter_type": "ship", "violation": "TYPE_MISMATCH"})
    );
}
