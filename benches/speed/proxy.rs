//! What the proxy adds to the time to the first byte of a streamed answer, against one `retrieve`.

use reqwest::Method;

use crate::measure::{compare, percentile, timed};
use crate::reads::{next_case, store};
use crate::support::{Answer, App, Model, column, embedder, json};

pub async fn run() {
    let (case, model) = (next_case(), Model::start().await);
    let mut app = App::with_embedder(&[]);
    store(&app.known_user("u").await, &case, 1).await;
    model.script(|_| {
        let (sender, events) = tokio::sync::mpsc::unbounded_channel();
        for event in
            [json!({"choices": [{"index": 0, "delta": {"content": "Yes."}}]}).to_string(), "[DONE]".into()]
        {
            sender.send(event).unwrap();
        }
        Answer::Events(events)
    });
    app.restart(&[&model.settings()[..], &embedder::settings(), &[("PROXY_MODELS", "*")]].concat());
    let (user, client) = (app.user("u"), reqwest::Client::builder().no_proxy().build().unwrap());
    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    for question in column(&case["questions"], "question") {
        let chat =
            json!({"model": "any", "stream": true, "messages": [{"role": "user", "content": question}]});
        let direct = client
            .post(format!("{}/chat/completions", model.settings()[0].1))
            .header("x-diffmem-step", "direct");
        for (request, times) in
            [direct, user.request(Method::POST, "v1/chat/completions")].into_iter().zip(&mut times)
        {
            user.indexed().await;
            let started = std::time::Instant::now();
            let mut response = request.json(&chat).send().await.unwrap().error_for_status().unwrap();
            response.chunk().await.unwrap();
            times.push(started.elapsed());
            response.bytes().await.unwrap();
        }
        user.indexed().await;
        times[2].push(timed(user.recall(&question)).await);
    }
    let [direct, proxied, retrieve] = times.map(|mut times| percentile(&mut times, 50));
    compare(
        "What the proxy adds to the first byte, against one `retrieve`",
        proxied.saturating_sub(direct),
        retrieve,
        "at most 1.1",
    );
}
