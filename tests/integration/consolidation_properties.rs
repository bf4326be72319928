//! Random memories, consolidated under a model that is often wrong and sometimes broken.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use regex::Regex;

use crate::support::*;

const SEEDS: u64 = 12;
const NAMES: [&str; 12] = [
    "Ann",
    "Ann Lee",
    "Ann-Lee",
    "Dr Ann Lee",
    "Bo",
    "Bo Day",
    "Søren",
    "Søren Ek",
    "Cy's Cabin (North)",
    "Cabin",
    "陶艺",
    "陶艺课",
];
const SECTIONS: [&str; 5] = ["", "Essentials", "Notes", "Bees", "Open Items"];
const SHAPES: [&str; 7] = [
    "/START\n### 🌱 **Notes** [Strength: Low]\n* {0}\n   ↳ {1}\n/END Notes\n",
    "{0}\nand a second line\n\n## Bees\n\n{1}\n",
    "## Work\n### Acme\n1. {0}\n2. {1}\n<!-- mine -->\n",
    "## Notes\n```\n{0}\n```\n| a | b |\n|---|---|\n| {1} | x |\n",
    "- {0} _(said by the assistant)_\n\n---\n\n# Another title\n- {1}",
    "## Open Items\n- **[open]** {0}\n  - {1}\n",
    "## Bees\n- {0}\n```\nnever closed\n- {1}\n",
];

fn pick<'a>(rng: &mut Rng, from: &[&'a str]) -> &'a str {
    from[rng.usize(..from.len())]
}

fn stem(name: &str) -> String {
    name.to_lowercase().replace(' ', "_")
}

fn sentence(rng: &mut Rng) -> String {
    let name = pick(rng, &NAMES);
    match rng.u8(..6) {
        0 => format!("Knows [[{}]]", stem(name)),
        1 => format!("Met [[memories/people/{}#Notes|someone]] on day {}", stem(name), rng.u8(..)),
        2 => format!("Often thinks of {name}, a friend"),
        3 => format!("Likes thing {}", rng.u8(..2)),
        _ => format!("Has {} things", rng.u16(..)),
    }
}

async fn fill(user: &User<'_>, rng: &mut Rng) {
    for _ in 0..5 {
        let facts = (0..8).map(|_| {
            let (entity, kind) = (Some(pick(rng, &NAMES)).filter(|_| rng.u8(..4) > 0), pick(rng, &["people", "people", "contexts"]));
            let (content, quote, source) = (sentence(rng), format!("words {}", rng.u32(..)), pick(rng, &["user", "user", "assistant"]));
            json!({"entity": entity, "type": kind, "section": pick(rng, &SECTIONS), "content": content, "quote": quote, "source": source})
        });
        let stored = user.post("facts", json!({"facts": facts.collect::<Vec<_>>()})).await;
        user.try_post(
            "facts",
            json!({"content": sentence(rng), "replaces": stored["facts"][0]["id"], "quote": "news"}),
        )
        .await;
    }
    for name in ["Ann L", "Bo D", "Søren E"] {
        let (status, link) = (pick(rng, &["active", "paused"]), stem(pick(rng, &NAMES[..8])));
        let shapes: Vec<_> = (0..2)
            .map(|_| pick(rng, &SHAPES).replace("{0}", &sentence(rng)).replace("{1}", &sentence(rng)))
            .collect();
        let text = format!(
            "---\ntype: human\nstatus: {status}\nfriend: [[{link}]]\n---\n# {name}\n{}",
            shapes.join("\n")
        );
        let path = user.worktree().join(format!("memories/people/{}.md", stem(name)));
        fs::write(path, if rng.bool() { text.replace('\n', "\r\n") } else { text }).unwrap();
    }
    fs::write(user.worktree().join("notes.md"), NAMES.map(|name| format!("[[{}]]\n", stem(name))).concat())
        .unwrap();
    user.post("facts", json!({"content": "Is ready"})).await;
}

/// Its mood depends on the files that it is shown, so a question that it fails once it fails again.
fn erratic(call: &Call) -> Answer {
    let (prompt, mut hasher) = (call.body["messages"][1]["content"].as_str().unwrap(), DefaultHasher::new());
    prompt.rsplit_once("</file>").unwrap().0.hash(&mut hasher);
    let rng = &mut Rng::with_seed(hasher.finish());
    let lines: Vec<&str> =
        prompt.lines().filter_map(|line| line.strip_prefix("- ")).chain(["nothing"]).collect();
    let choice = |rng: &mut Rng| {
        let labels: Vec<_> = (0..rng.u8(..4)).map(|_| format!("f{}", rng.u8(..6))).collect();
        let (name, topic) =
            (pick(rng, &NAMES), pick(rng, &["Bees", "Things", "Days out", "Ann", "../x", ""]));
        json!({"target_entity": name, "name": topic, "source_section": pick(rng, &SECTIONS), "facts": labels, "extracted_content": "- Invented"})
    };
    let edit = |rng: &mut Rng| {
        let line = pick(rng, &lines);
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        json!({"search_text": line, "replacement_text": format!("[[{}|{first}]] {}", stem(pick(rng, &NAMES)), pick(rng, &[rest, rest, "never"]))})
    };
    match (rng.u8(..12), call.step.as_str()) {
        (0, _) => "Sorry, {\"same_entity\": ".into(),
        (1, _) => Answer::Status(400, "refused"),
        (2, _) => json!({"same_entity": 7, "moves": "all", "edits": [1]}).into(),
        (_, "dedupe") => json!({"same_entity": rng.u8(..3) > 0, "confidence": "high"}).into(),
        (_, "redistribute") => {
            json!({"moves": [choice(rng), choice(rng)], "new_contexts": [choice(rng)]}).into()
        }
        _ => json!({"edits": [edit(rng), edit(rng)]}).into(),
    }
}

/// Each fact's words, status and quote. A fact that was said twice gives one entry for each quote.
async fn facts(user: &User<'_>) -> BTreeSet<(String, String, String)> {
    let link = Regex::new(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]").unwrap();
    let mut found = BTreeSet::new();
    for fact in user.get("facts?status=all").await["facts"].as_array().unwrap() {
        let words =
            link.replace_all(fact["content"].as_str().unwrap(), "$1").replace('_', " ").to_lowercase();
        for evidence in fact["other_evidence"].as_array().into_iter().flatten().chain([&fact["evidence"]]) {
            found.insert((words.clone(), fact["status"].to_string(), evidence["quote"].to_string()));
        }
    }
    found
}

fn dangling(user: &User<'_>) -> BTreeSet<String> {
    let listing = user.git(&["ls-files", "-z", "*.md"]);
    let files: Vec<&str> = listing.split_terminator('\0').collect();
    let (link, text) = (
        Regex::new(r"\[\[([^\[\]|#]+)").unwrap(),
        files.iter().map(|path| user.file(path)).collect::<String>(),
    );
    let resolves =
        |target: &String| files.iter().any(|path| format!("/{path}").ends_with(&format!("/{target}.md")));
    link.captures_iter(&text)
        .map(|found| found[1].replace("''", "'"))
        .filter(|target| !resolves(target))
        .collect()
}

#[tokio::test]
async fn no_fact_evidence_or_link_is_lost_and_a_second_run_makes_no_commit() {
    let model = Model::start().await;
    model.script(erratic);
    // Stock git fails if objects are packed while it lists them.
    let app = App::with_model(&model, &[("LLM_MAX_RETRIES", "0"), ("REPACK_AFTER_OBJECTS", "0")]);
    let mut totals = [0; 4];
    for seed in 0..SEEDS {
        let (user, rng) = (app.known_user(&format!("u{seed}")).await, &mut Rng::with_seed(seed));
        fill(&user, rng).await;
        let asked = json!({"soft_cap_tokens": rng.usize(40..200), "window": rng.usize(..8)});
        let (known, dangled) = (facts(&user).await, dangling(&user));

        let results = user.post("consolidate", asked.clone()).await["consolidate"]["results"].take();
        let kept = facts(&user).await;
        let with_quotes = |all: &BTreeSet<(String, String, String)>| {
            all.iter().filter(|fact| fact.2 != "null").cloned().collect::<BTreeSet<_>>()
        };
        let words = |all: &BTreeSet<(String, String, String)>| {
            all.iter().map(|fact| (fact.0.clone(), fact.1.clone())).collect::<BTreeSet<_>>()
        };
        assert_eq!((with_quotes(&kept), words(&kept)), (with_quotes(&known), words(&known)), "seed {seed}");
        assert_eq!(dangling(&user).difference(&dangled).next(), None, "seed {seed}");
        user.assert_sound();

        let head = user.git(&["rev-parse", "HEAD"]);
        let again = user.try_post("consolidate", asked).await;
        assert_eq!(user.git(&["rev-parse", "HEAD"]), head, "seed {seed}: {}", again.1);
        let counts = [
            ("dedupe", "merges_performed"),
            ("redistribute", "total_moves"),
            ("redistribute", "new_contexts"),
            ("link", "links_added"),
        ];
        totals
            .iter_mut()
            .zip(counts)
            .for_each(|(total, (tool, count))| *total += results[tool][count].as_u64().unwrap());
    }
    assert!(
        totals.iter().all(|total| *total >= SEEDS / 4),
        "the runs did too little to show anything: {totals:?}"
    );
}
