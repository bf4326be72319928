//! `retrieve` and `context` with no model.

use reqwest::Method;

use crate::support::*;

/// A user who lived in Lima, then moved to Cusco, and said so each time.
async fn mover(app: &App) -> User<'_> {
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", "User: I live in Lima.").await;
    user.session("b", "2024-06-01", "User: We have settled in Cusco.").await;
    let lima = user
        .post("facts", json!({"content": "Lives in Lima", "session_id": "a", "quote": "I live in Lima"}))
        .await;
    let cusco = json!({"content": "Lives in Cusco", "session_id": "b", "quote": "settled in Cusco", "replaces": lima["fact"]["id"]});
    user.post("facts", cusco).await;
    user
}

#[tokio::test]
async fn an_outdated_fact_is_marked_and_brings_its_successor() {
    let app = App::start(&[]);
    let reply = mover(&app).await.post("retrieve", json!({"query": "Lima"})).await;
    assert_eq!(
        reply["text"],
        "<recalled_memory>\n## u (the user)\n- Lives in Cusco (2024-06-01)\n- Keeps bees (2020-01-01)\n\
         ## Earlier, and since changed or ended\n- u: Lives in Lima (from 2024-01-01 until 2024-06-01)\n\
         ## 2024-01-01\nUser: I live in Lima. _(held until 2024-06-01: Lives in Lima)_\n</recalled_memory>"
    );
    assert_eq!(column(&reply["blocks"], "type"), ["fact", "fact", "superseded", "transcript"]);
    assert_eq!(reply["mode"], "fast");
}

#[tokio::test]
async fn as_of_shows_nothing_from_later() {
    let app = App::start(&[]);
    let user = mover(&app).await;
    let conversation = json!([{"role": "user", "content": "Do I live in Lima or Cusco?"}]);
    for route in ["retrieve", "context"] {
        let reply =
            user.post(route, json!({"conversation": conversation, "as_of": "2024-03-01"})).await.to_string();
        assert_holds(&reply, "- Lives in Lima");
        ["Cusco", "until"].iter().for_each(|later| assert_lacks(&reply, later));
    }
}

#[tokio::test]
async fn a_greeting_recalls_who_is_speaking() {
    let app = App::start(&[]);
    assert_holds(&app.known_user("u").await.recall("hello").await, "Keeps bees");
}

#[tokio::test]
async fn chinese_is_found_by_its_words() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    for (id, note) in [("a", "我喜欢看艺术展览"), ("b", "我每周六去图书馆学陶艺"), ("c", "陶先生是我的邻居")]
    {
        user.session(id, "2024-01-01", note).await;
        user.post("facts", json!({"entity": id, "content": note})).await;
    }
    assert_eq!(
        user.post("retrieve", json!({"query": "陶艺"})).await["blocks"][0]["content"],
        "我每周六去图书馆学陶艺"
    );
}

#[tokio::test]
async fn the_text_never_exceeds_the_budget() {
    let app = App::start(&[]);
    let user = mover(&app).await;
    user.session("long", "2024-07-01", &"Lima is a city by the sea and I think of it often. ".repeat(400))
        .await;
    user.session("wide", "2024-07-02", &"Lima 利马是海边的城市。".repeat(100)).await;
    for max_tokens in (0..70).chain([100, 500, 2000]) {
        for query in ["Lima", "sea", "海边"] {
            let reply = user.post("retrieve", json!({"query": query, "max_tokens": max_tokens})).await;
            let text = reply["text"].as_str().unwrap();
            assert!(
                text.chars().count() <= 4 * max_tokens
                    && reply["tokens"].as_u64().unwrap() <= max_tokens as u64,
                "{max_tokens}: {text}"
            );
            assert!(max_tokens < 20 || !text.is_empty(), "{query} at {max_tokens}");
        }
    }
}

#[tokio::test]
async fn users_are_sealed_off() {
    let app = App::start(&[]);
    let (one, ten) = (app.user("u1"), app.user("u10"));
    one.post("facts", json!({"entity": "Remy", "content": "Is a baker"})).await;
    let foreign = ten.post("facts", json!({"entity": "Remy", "content": "Is a pilot"})).await;
    ten.session("theirs", "2024-01-01", "Remy is a pilot").await;
    let conversation = json!([{"role": "user", "content": "Is Remy a pilot?"}]);
    for reply in [
        one.post("retrieve", json!({"conversation": conversation})).await,
        one.post("context", json!({"conversation": conversation})).await,
        one.get("facts").await,
    ] {
        assert_holds(&reply.to_string(), "baker");
        assert_lacks(&reply.to_string(), "pilot");
    }
    let commit = foreign["commit"].as_str().unwrap();
    for at in [commit, &commit[..7], "user/u10", ":/Remy", ""] {
        assert_eq!(one.try_post("retrieve", json!({"query": "Remy", "at": at})).await.0, 404, "{at}");
    }
    assert_eq!(one.call(Method::GET, "sessions/theirs", Value::Null).await.0, 404);
    assert_eq!(
        one.call(Method::DELETE, &format!("facts/{}", foreign["fact"]["id"].as_str().unwrap()), Value::Null)
            .await
            .0,
        404
    );
}

#[tokio::test]
async fn context_has_the_shape_that_existing_clients_read() {
    let app = App::start(&[]);
    let user = app.user("u");
    user.post("onboard", json!({"user_info": "Draws maps."})).await;
    user.post("facts", json!({"entity": "Jo", "section": "Essentials", "content": "Is my brother"})).await;
    let conversation = json!([{"role": "user", "content": "How is my brother?"}]);

    let context =
        user.post("context", json!({"conversation": conversation, "max_tokens": "500"})).await["context"]
            .take();
    assert_eq!(context["user_entity"]["content"], user.profile());
    assert_holds(context["recent_timeline"][0]["content"].as_str().unwrap(), "[Onboarding]");
    assert_eq!(context["agent_context"][0]["source"], "memories/people/jo.md");
    assert_eq!(context["always_load_blocks"][0]["content"], "## Essentials [ALWAYS_LOAD]\n- Is my brother");
    assert_eq!(
        json!([
            context["retrieval_plan"]["entities_identified"],
            context["session_metadata"]["retrieval_version"]
        ]),
        json!([["jo"], "fast"])
    );

    let baseline =
        user.post("context", json!({"conversation": [], "baseline_only": "yes"})).await["context"].take();
    assert_eq!(
        json!([baseline["agent_context"], baseline["session_metadata"]["retrieval_version"]]),
        json!([[], "baseline_only"])
    );
}

async fn first_block(user: &User<'_>, body: Value) -> String {
    user.post("retrieve", body).await["blocks"][0]["content"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_spanish_question_over_spanish_talk_finds_the_current_english_fact_first() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-01-01", "Usuario: Trabajo en una panadería del centro.").await;
    user.session("b", "2024-06-01", "Usuario: Ahora soy cartera.").await;
    let old = user
        .post(
            "facts",
            json!({"content": "Works at a bakery", "session_id": "a", "quote": "Trabajo en una panadería"}),
        )
        .await;
    user.post("facts", json!({"content": "Delivers the post", "session_id": "b", "quote": "soy cartera", "replaces": old["fact"]["id"]})).await;
    for query in ["¿Dónde trabaja?", "¿en que panaderia trabajaba?", "Where do I work?"] {
        assert_eq!(first_block(&user, json!({"query": query})).await, "Delivers the post", "{query}");
        assert_holds(
            &user.recall(query).await,
            "## Earlier, and since changed or ended\n- u: Works at a bakery (from 2024-01-01 until 2024-06-01)",
        );
        assert_eq!(
            first_block(&user, json!({"query": query, "as_of": "2024-05-31"})).await,
            "Works at a bakery",
            "{query}"
        );
    }
}

#[tokio::test]
async fn a_follow_up_is_read_with_the_turns_before_it() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.post("facts", json!({"facts": [{"entity": "Ines", "content": "Has a job as a vet"}, {"entity": "Noor", "content": "Has a job as a pilot"}]})).await;
    let turn = |role, content| json!({"role": role, "content": content});
    for (about, then, expected) in [
        ("How is Ines?", "and her job?", "vet"),
        ("How is Noor?", "and her job?", "pilot"),
        ("How is Ines?", "and Noor's job?", "pilot"),
    ] {
        let conversation = [turn("user", about), turn("assistant", "She is well."), turn("user", then)];
        assert_holds(&first_block(&user, json!({"conversation": conversation})).await, expected);
    }
}

#[tokio::test]
async fn a_link_leads_one_hop_further() {
    let app = App::start(&[]);
    let user = app.user("u");
    let facts = json!([
        {"content": "Has a brother, [[memories/people/rolf|Rolf]]"},
        {"entity": "Rolf", "content": "Bakes for [[mill]]"},
        {"entity": "Mill", "content": "Opens at dawn"},
    ]);
    user.post("facts", json!({"facts": facts})).await;
    let recalled = user.recall("What does my brother do?").await;
    assert_holds(&recalled, "## About Rolf\n- Bakes for mill");
    assert_lacks(&recalled, "dawn");
}

#[tokio::test]
async fn a_named_speaker_or_date_decides_between_like_passages() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-03-05", "Ines: I bought a red bicycle.\nNoor: I bought a blue bicycle.").await;
    user.session("b", "2024-08-05", "Ines: I bought a tan bicycle.").await;
    for (query, expected) in [
        ("What did Noor buy?", "blue"),
        ("What did Ines buy in March?", "red"),
        ("¿Qué compró Ines en agosto?", "tan"),
    ] {
        assert_holds(&first_block(&user, json!({"query": query, "max_tokens": 14})).await, expected);
    }
}

#[tokio::test]
async fn an_answer_is_recalled_with_its_question() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session("a", "2024-03-05", "Assistant: Which instrument do you play?\nUser: The oboe.").await;
    user.session("b", "2024-03-06", "User: Lovely weather.").await;
    let recalled = user.recall("instrument").await;
    assert_holds(&recalled, "Assistant: Which instrument do you play?\nUser: The oboe.");
    assert_lacks(&recalled, "weather");
}

#[tokio::test]
async fn a_turn_that_does_not_fit_is_cut_around_the_match() {
    let app = App::start(&[]);
    let user = app.known_user("u").await;
    user.session(
        "a",
        "2024-03-05",
        &format!("User: {}By the way, my locker code is 4417.", "The day was long and grey. ".repeat(12)),
    )
    .await;
    for max_tokens in [30, 50, 80] {
        let reply = user
            .post("retrieve", json!({"query": "What is my locker code?", "max_tokens": max_tokens}))
            .await;
        ["User: …", "locker code is 4417."]
            .iter()
            .for_each(|part| assert_holds(reply["text"].as_str().unwrap(), part));
    }
}
