//! Random writes, edits by hand, undos and restarts, against a reference: each topic has the last value not undone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;

use crate::support::*;

const STEPS: usize = 45;

#[derive(Clone)]
struct Write {
    /// The body of the request that undoes it.
    undo: Value,
    values: Vec<(usize, Option<String>)>,
}

#[derive(Default)]
struct Reference {
    writes: Vec<Write>,
    topics: usize,
    count: usize,
}

impl Reference {
    fn current(&self) -> BTreeMap<usize, String> {
        let last: BTreeMap<_, _> = self.writes.iter().flat_map(|write| write.values.clone()).collect();
        last.into_iter().filter_map(|(topic, value)| Some((topic, value?))).collect()
    }

    fn value(&mut self, topic: usize) -> String {
        self.count += 1;
        format!("Topic {topic} has value {}", self.count)
    }

    fn new_topic(&mut self) -> (usize, Option<String>) {
        self.topics += 1;
        (self.topics, Some(self.value(self.topics)))
    }

    /// A new topic, and for some of the entity's others a new value, the same again, or none.
    fn news(&mut self, own: &[String], rng: &mut Rng) -> Vec<(usize, Option<String>)> {
        let mut values = Vec::new();
        for (topic, old) in self.current().into_iter().filter(|(_, value)| own.contains(value)) {
            match rng.u8(..8) {
                0 | 1 => values.push((topic, Some(self.value(topic)))),
                2 => values.push((topic, Some(old))),
                3 => values.push((topic, None)),
                _ => {}
            }
        }
        values.push(self.new_topic());
        values
    }
}

/// The entity's file, wherever it has been renamed to.
fn file_of(user: &User, home: &str) -> Option<String> {
    let names = fs::read_dir(user.worktree().join("memories/people")).into_iter().flatten();
    let mut names = names.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let found = names
        .find(|name| name.starts_with(&home.to_lowercase()))
        .map(|name| format!("memories/people/{name}"));
    if home.is_empty() { Some("u.md".into()) } else { found }
}

async fn tell_session(
    user: &User<'_>,
    model: &Model,
    reference: &mut Reference,
    home: &'static str,
    rng: &mut Rng,
) {
    let own = user.facts(&format!("entity={}", if home.is_empty() { "u" } else { home })).await;
    let (current, values, id) =
        (reference.current(), reference.news(&own, rng), format!("s{}", reference.count));
    let words = |topic: &usize| format!("about topic {topic} in {id}");
    let edits = values.iter().map(|(topic, value)| match (current.get(topic), value) {
        (Some(old), Some(new)) if old != new => replace(&format!("- {old}\n"), new, &words(topic)),
        (_, Some(new)) => {
            let mut edit = append(new, &words(topic));
            edit["section"] = ["Work", "Home", "Play"][topic % 3].into();
            edit
        }
        (old, None) => json!({"operation": "delete", "search_text": old, "quote": words(topic)}),
    });
    let (named, edits) = (
        identified(&[(home, "human")][usize::from(home.is_empty())..], home.is_empty()),
        Value::from_iter(edits),
    );
    model.script(
        move |call| if call.step == "identify" { named.clone().into() } else { updates(edits.clone()) },
    );
    let said: Vec<String> = values.iter().map(|(topic, _)| format!("User: Now {}.", words(topic))).collect();
    let route = if rng.u8(..4) == 0 { "process-session" } else { "process-and-commit" };
    user.post(route, json!({"session_id": id, "memory_input": said.join("\n")})).await;
    reference.writes.push(Write { undo: json!({"session_id": id}), values });
}

async fn edit_by_hand(user: &User<'_>, reference: &mut Reference, home: &'static str, rng: &mut Rng) {
    let Some(path) = file_of(user, home) else { return };
    // Staged edits would otherwise go into a person's commit.
    user.post("facts", json!({"content": format!("Filler {}", rng.u32(..))})).await;
    let (file, current) = (user.worktree().join(&path), reference.current());
    let own: Vec<usize> = current
        .keys()
        .copied()
        .filter(|topic| user.file(&path).contains(&format!("{}\n", current[topic])))
        .collect();
    let (kind, mut values) = (if home.is_empty() { 2 } else { rng.u8(..5) }, Vec::new());
    match kind {
        0 => fs::rename(&file, file.with_file_name(format!("{}{}.md", home.to_lowercase(), rng.u32(..))))
            .unwrap(),
        1 => {
            fs::remove_file(&file).unwrap();
            values.extend(own.iter().map(|topic| (*topic, None)));
        }
        _ => {
            let mut text = user.file(&path);
            let line = |value: &Option<String>| {
                value.as_ref().map(|value| format!("- {value}\n")).unwrap_or_default()
            };
            // A line that is typed in the place of another replaces it.
            if let Some(topic) = rng.choice(own) {
                let value = (kind > 2).then(|| reference.value(topic));
                text = text.replace(&format!("- {}\n", current[&topic]), &line(&value));
                values.push((topic, value));
            } else {
                let added = reference.new_topic();
                text = text.replace("## SEMANTIC INDEX", &format!("{}\n## SEMANTIC INDEX", line(&added.1)));
                values.push(added);
            }
            fs::write(&file, text).unwrap();
        }
    }
    let own_commit = rng.bool().then(|| {
        user.git(&["add", "-A"]);
        user.git(&["commit", "-qm", "Mine"]);
        user.head()
    });
    // Any write takes the edit in, also one that changes nothing itself.
    user.put_file("u.md", &user.profile()).await;
    if kind > 0 {
        reference
            .writes
            .push(Write { undo: json!({"commit": own_commit.unwrap_or_else(|| user.head())}), values });
    }
}

async fn state_a_fact(user: &User<'_>, reference: &mut Reference, home: &'static str, rng: &mut Rng) {
    let (reply, value) = match rng.choice(reference.current()).filter(|_| rng.bool()) {
        Some((topic, old)) if rng.bool() => (
            user.delete(&format!("facts/{}", user.fact(&old).await["id"].as_str().unwrap())).await,
            (topic, None),
        ),
        Some((topic, old)) => {
            let value = (topic, Some(reference.value(topic)));
            (
                user.post("facts", json!({"replaces": user.fact(&old).await["id"], "content": value.1}))
                    .await,
                value,
            )
        }
        None => {
            let value = reference.new_topic();
            (
                user.post(
                    "facts",
                    json!({"entity": Some(home).filter(|it| !it.is_empty()), "content": value.1}),
                )
                .await,
                value,
            )
        }
    };
    reference.writes.push(Write { undo: json!({"commit": reply["commit"]}), values: vec![value] });
}

async fn assert_agrees(user: &User<'_>, reference: &Reference, log: &[String]) {
    let expected: BTreeSet<String> = reference.current().into_values().collect();
    let mut facts = user.facts("").await;
    let mut lines: Vec<String> =
        user.run("grep -rh Topic memories u.md").await.0.lines().map(|line| line.replace("- ", "")).collect();
    for found in [&mut facts, &mut lines] {
        found.retain(|fact| fact.starts_with("Topic"));
        found.sort();
        assert_eq!(*found, Vec::from_iter(expected.clone()), "{log:#?}");
    }
}

#[tokio::test]
async fn memory_always_equals_the_reference() {
    let seeds = std::env::var("SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (model, mut rng) = (Model::start().await, Rng::with_seed(seed));
        let (mut app, mut reference) =
            (App::with_model(&model, &[("REPACK_AFTER_OBJECTS", "60")]), Reference::default());
        let mut log = vec![format!("seed {seed}")];
        app.known_user("u").await;
        for _ in 0..STEPS {
            let (step, home) = (rng.u8(..20), ["", "Ann", "Bo"][rng.usize(..3)]);
            if step == 0 {
                app.restart(&[]);
            }
            let user = app.user("u");
            match step {
                0..=6 => tell_session(&user, &model, &mut reference, home, &mut rng).await,
                7..=9 => state_a_fact(&user, &mut reference, home, &mut rng).await,
                10..=13 => edit_by_hand(&user, &mut reference, home, &mut rng).await,
                _ if reference.writes.is_empty() => {}
                _ => {
                    let undone = reference.writes.remove(rng.usize(..reference.writes.len()));
                    log.push(format!("undo {} {:?}", undone.undo, undone.values));
                    let (status, reply) = user.try_post("undo", undone.undo).await;
                    assert_eq!(status, 200, "{reply} {log:#?}");
                }
            }
            log.push(format!(
                "{step} {home} {:?}",
                reference.writes.last().map(|write| (write.undo.to_string(), &write.values))
            ));
            assert_agrees(&user, &reference, &log).await;
        }
        // Stock git's fsck stumbles over objects that move while it runs.
        app.restart(&[("REPACK_AFTER_OBJECTS", "0")]);
        app.user("u").post("facts", json!({"content": "The end"})).await;
        app.user("u").assert_sound();
    }
}
