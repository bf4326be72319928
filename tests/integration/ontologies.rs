//! The corporate ontology, and a user's own with prompts in the older style.

use std::fs;

use crate::support::*;

#[tokio::test]
async fn corporate_tracks_statuses_and_tasks() {
    let model = Model::start().await;
    let app = App::with_model(&model, &[("DIFFMEM_ONTOLOGY", "corporate")]);
    let firm = app.user("firm");
    let task = |text, quote| json!({"operation": "append", "section": "Open Items", "replacement_text": text, "quote": quote});
    let kestrel = json!({"updates": [append("status: Proposed", "propose Kestrel")], "index": {"company_priority": "high", "status": "junk"}});
    model.writes(&[
        ("firm", "", json!([append("Has 5 drones", "five drones")])),
        ("Kestrel", "projects", kestrel),
    ]);
    firm.post("onboard", json!({"user_info": "We fly five drones and propose Kestrel."})).await;

    for (number, (said, entity, kind, edits)) in (1..).zip([
        ("Mei: Kestrel is go.", "Kestrel", "project", json!([append("Status: active", "Kestrel is go")])),
        (
            "Idris: I'll file the permit and fly a test.",
            "Kestrel",
            "projects",
            json!([
                task("File permit — assignee [[idris]], due 2024-09-10", "file the permit"),
                append("**[planned]** Test flight — assignee [[idris]], due 2024-10-01", "fly a test"),
            ]),
        ),
        (
            "Idris: The permit is in. The test is stuck.",
            "Kestrel",
            "projects",
            json!([
                replace("**[open]** File permit", "**[Completed (at last)]** File permit", "permit is in"),
                append("**[on hold]** Test flight — assignee [[idris]], due 2024-10-01", "test is stuck"),
            ]),
        ),
        (
            "Mei: One crashed. The lease is not done.",
            "firm",
            "",
            json!([
                replace("5", "4", "One crashed"),
                task("**[not done]** Renew lease", "lease is not done")
            ]),
        ),
        (
            "Mei: We decided on Brightbeam.",
            "Lidar vendor",
            "decisions",
            json!([append("status: decided", "We decided"), append("Buy from Brightbeam", "on Brightbeam")]),
        ),
    ]) {
        model.writes(&[(entity, kind, edits)]);
        assert_eq!(
            firm.session(&format!("s{number}"), &format!("2024-0{number}-01"), said).await["usage"]["calls"],
            2
        );
    }

    assert_holds(
        &firm.file("entities/projects/kestrel.md"),
        "---\ntype: project\ntitle: Kestrel\nstatus: active\ncompany_priority: high\n---\n\n# Project: Kestrel\n\n## Open Items\n\
         - **[done]** File permit — assignee [[idris]], due 2024-09-10\n- **[blocked]** Test flight — assignee [[idris]], due 2024-10-01\n\n",
    );
    assert_holds(&firm.file("entities/decisions/lidar_vendor.md"), "status: accepted");
    assert_holds(&firm.profile(), "type: company");
    assert_holds(
        &firm.file("followups.md"),
        "| 2 active items_\n\n## Active Items\n\n### Test flight\n- **Status:** blocked\n- **Owner:** [[idris]]\n- **Due:** 2024-10-01\n\
         - **Context:** [[entities/projects/kestrel|Kestrel]]\n\n### Renew lease\n- **Status:** open\n- **Context:** [[firm|firm]]\n\n\
         ## Other Items\n\n_(none)_\n",
    );
    assert_eq!(firm.fact("status: active").await["evidence"]["speaker"], "Mei");
    assert_eq!(firm.facts("status=superseded").await[..2], ["Has 5 drones", "status: proposed"]);
    assert!(
        firm.get("facts").await["facts"]
            .as_array()
            .unwrap()
            .iter()
            .all(|fact| fact["evidence"]["quote"].is_string())
    );
    firm.assert_sound();
}

fn nautical(prompts: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let types = json!([{"name": "crew", "folder": "crew", "index_type": "human"}, {"name": "vessels", "folder": "vessels/", "index_type": "ship"}]);
    let schema = json!({"name": "nautical", "entity_types": types, "followups_enabled": true, "frontmatter": {"inert": true}});
    fs::write(folder.path().join("schema.json"), format!("\u{feff}{schema}")).unwrap();
    fs::write(folder.path().join("repo_guide.md"), "Ships and their crews.").unwrap();
    fs::create_dir(folder.path().join("prompts")).unwrap();
    prompts
        .iter()
        .for_each(|(name, text)| fs::write(folder.path().join(format!("prompts/{name}.txt")), text).unwrap());
    folder
}

#[tokio::test]
async fn an_ontology_with_no_prompts_uses_only_its_own_folders() {
    let (model, folder) = (Model::start().await, nautical(&[]));
    let app = App::with_model(&model, &[("DIFFMEM_ONTOLOGY", folder.path().to_str().unwrap())]);
    let user = app.user("fleet");
    model.writes(&[
        ("Petrel", "vessel", json!([append("Is a ketch", "a ketch")])),
        ("Ona", "mystery", json!([append("Is the cook", "Ona cooks")])),
    ]);
    user.post("onboard", json!({"user_info": "Petrel is a ketch. Ona cooks."})).await;
    assert_eq!(column(&user.get("facts").await["facts"], "path"), ["crew/ona.md", "vessels/petrel.md"]);
    assert_holds(&user.recall("ketch").await, "## About Petrel\n- Is a ketch");
    assert_lacks(&(user.git(&["ls-files"]) + &model.calls()[0].prompt()), "memories");
}

#[tokio::test]
async fn older_style_prompts_get_their_placeholders_and_may_answer_in_their_shapes() {
    let folder = nautical(&[
        ("0_system", "Keep the log {as is}."),
        ("onboard_identify_entities", "ONBOARD {user_id} {user_info}"),
        ("onboard_user_entity", "PROFILE {user_id} {user_info}"),
        ("onboard_timeline_entry", "FIRST {user_id} {session_id} {session_date} {user_info}"),
        ("1_identify_entities", "IDENTIFY {{\"a\": 1}} {semantic_index} {memory_input}"),
        (
            "2_create_entity_file",
            "CREATE {entity_name} {entity_summary} {example_file_name} {example_content} {memory_input}",
        ),
        ("3_update_entity_file", "UPDATE {file_path_name} {file_content} {memory_input}"),
        ("4_create_timeline_entry", "ENTRY {session_id} {session_date} {diff_text} {memory_input}"),
        ("build_index", "INDEX {file_path} {file_content} {last_update} {number_of_edits} {memory_strength}"),
        ("build_followups", "FOLLOW {commitment_slugs} {previous_other_items} {memory_input}"),
    ]);
    let model = Model::start().await;
    let app = App::with_model(&model, &[("DIFFMEM_ONTOLOGY", folder.path().to_str().unwrap())]);
    let user = app.user("fleet");
    let script = |edit: Value| {
        move |call: &Call| -> Answer {
            let prompt =
                call.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
            match prompt.split(' ').take(2).collect::<Vec<_>>()[..] {
                // Like a provider that offers JSON mode only to prompts that ask for JSON.
                _ if !call.body["response_format"].is_null() => Answer::Status(400, "'messages' must contain the word 'json'"),
                ["ONBOARD", _] => json!({"entities_to_create": [{"name": "Petrel", "type": "vessels", "summary": "A ketch"}]}).into(),
                ["PROFILE", _] => "# Fleet\n\n* Sails from Oban\n\nAnything else?".into(),
                ["CREATE", _] => "Here it is:\n```markdown\n# Petrel\n/START\n### Core [ALWAYS_LOAD]\n* Moored at Oban\n* Painted purple\n/END Core\n```".into(),
                ["IDENTIFY", _] => json!({"entities_to_create": [], "entities_to_update": [{"name": "Pet", "type": "vessels"}]}).into(),
                ["UPDATE", "petrel.md"] => updates(json!([edit])),
                ["UPDATE", _] => updates(json!([])),
                ["FIRST" | "ENTRY", _] => "```markdown\n#### 1999-01-01 (Session: wrong)\n**Event**: Logged.\n/END 1999-01-01\n```".into(),
                ["INDEX", path] => json!({"role": "logged", "aliases": if path.contains("petrel") { vec!["Pet"] } else { vec![] }}).into(),
                _ => "- Buy rope".into(),
            }
        }
    };
    model.script(script(Value::Null));
    user.post("onboard", json!({"user_info": "We sail from Oban. Petrel is moored at Oban."})).await;
    assert_eq!(model.calls()[0].body["messages"][0]["content"], "Keep the log {as is}.");

    let ports = ["Oban", "Mull", "Skye", "Barra", "Coll", "Tiree"];
    for (number, pair) in (1..).zip(ports.windows(2)) {
        model.script(script(json!({"search_text": format!("* Moored at {}", pair[0]), "replacement_text": format!("* Moored at {}", pair[1])})));
        user.session(
            &format!("s{number}"),
            &format!("2024-0{number}-01"),
            &format!("Calm day. She is moored at {} now.", pair[1]),
        )
        .await;
    }

    let prompts: Vec<String> =
        model.calls().iter().map(|call| format!("{}: {}", call.step, call.prompt())).collect();
    for expected in [
        "IDENTIFY {\"a\": 1} - [[vessels/petrel|Petrel]]",
        "* Moored at Coll\n",
        "-Moored at Coll\n+Moored at Tiree",
        "index: INDEX vessels/petrel.md",
        "followups: FOLLOW (none yet) - Buy rope",
    ] {
        assert_holds(&prompts.join("\n"), expected);
    }
    assert_holds(
        &user.file("vessels/petrel.md"),
        "# Petrel\n/START\n### Core [ALWAYS_LOAD]\n* Moored at Tiree\n* Painted purple _(unverified)_\n/END Core\n",
    );
    assert_eq!(user.fact("Moored at Tiree").await["evidence"]["quote"], "She is moored at Tiree now.");
    assert_eq!(user.facts("entity=fleet").await, ["Sails from Oban"]);
    let purple = user.fact("Painted purple").await;
    assert_eq!(json!([purple["source"], purple["evidence"]]), json!(["unverified", null]));
    assert_eq!(user.facts("status=superseded").await.len(), 5);
    assert_eq!(
        user.file("timeline/2024-05.md"),
        "#### 2024-05-01 (Session: s5)\n**Event**: Logged.\n/END 2024-05-01\n"
    );
    assert_holds(&user.file("followups.md"), "## Other Items\n\n- Buy rope");
    user.assert_sound();
}

#[test]
fn a_faulty_ontology_stops_start_up_with_its_file_and_the_cause() {
    let escaping = json!({"name": "x", "entity_types": [{"name": "a", "folder": "../a", "index_type": "a"}]})
        .to_string();
    for (file, text, cause) in [
        ("schema.json", r#"{"name": "x", "entity_types": []}"#, "schema.json: entity_types is empty"),
        ("schema.json", &escaping, "must be relative"),
        ("schema.json", "{", "schema.json: EOF"),
        ("prompts/build_index.txt", "Use\n{file_contents}", "prompts/build_index.txt, line 2"),
    ] {
        let folder = nautical(&[]);
        fs::write(folder.path().join(file), text).unwrap();
        let error = diffmem::Config::from_vars([
            ("DATA_DIR", "d"),
            ("DIFFMEM_ONTOLOGY", folder.path().to_str().unwrap()),
        ])
        .unwrap_err();
        assert_holds(&error.to_string(), cause);
    }
}
