//! How the time of one large request grows with its size. In step, eight times the input takes eight times as long.

use reqwest::Method;

use crate::measure::{compare, timed, word, words};
use crate::support::{App, User, Value, json};

type Request = (Method, &'static str, String);
type Input = (&'static str, usize, fn(usize) -> Request);

fn post(route: &'static str, body: Value) -> Request {
    (Method::POST, route, body.to_string())
}

fn facts(count: usize, fact: impl Fn(usize) -> Value) -> Request {
    post("facts", json!({"facts": Value::from_iter((0..count).map(fact))}))
}

fn file(count: usize, line: impl Fn(usize) -> String) -> Request {
    (Method::PUT, "files/memories/people/jo.md", (0..count).map(line).collect())
}

fn transcript(count: usize, line: impl Fn(usize) -> String) -> Request {
    post(
        "process-and-commit",
        json!({"session_id": "s", "memory_input": String::from_iter((0..count).map(line))}),
    )
}

pub async fn run() {
    let inputs: [Input; 13] = [
        ("Facts about one entity", 10_000, |n| facts(n, |_| json!({"entity": "Jo", "content": words(9)}))),
        ("Facts in as many sections", 10_000, |n| {
            facts(n, |at| json!({"section": word(at), "content": words(9)}))
        }),
        ("Tasks", 10_000, |n| facts(n, |_| json!({"section": "Open Items", "content": words(9)}))),
        ("News of one task", 10_000, |n| {
            let status = |at: usize| ["open", "blocked"][at % 2];
            facts(
                n,
                |at| json!({"content": format!("**[{}]** Call Jo — due {}-01-01", status(at), 2000 + at / 2)}),
            )
        }),
        ("Facts about as many entities", 4000, |n| {
            facts(n, |at| json!({"entity": format!("Jo {at}"), "content": words(9)}))
        }),
        ("Lines of a file", 80_000, |n| file(n, |_| format!("- {}\n", words(9)))),
        ("Headings of a file", 80_000, |n| file(n, |at| format!("## {at}\n- {}\n", words(3)))),
        ("Keys of frontmatter", 8000, |n| {
            file(n, |at| {
                format!(
                    "{}k{at}: v\n{}",
                    ["", "---\n"][usize::from(at == 0)],
                    ["", "---\n"][usize::from(at + 1 == n)]
                )
            })
        }),
        ("Turns of a transcript", 80_000, |n| {
            transcript(n, |at| format!("{}: {}\n", ["User", "Assistant"][at % 2], words(9)))
        }),
        ("Speakers of a transcript", 80_000, |n| transcript(n, |at| format!("Jo{at}: {}\n", words(9)))),
        ("Words of one line", 1_000_000, |n| transcript(n, |_| words(1) + " ")),
        ("Messages", 80_000, |n| {
            let message = |at| json!({"role": "user", "id": format!("{at}"), "content": words(5)});
            post(
                "process-and-commit",
                json!({"session_id": "s", "messages": Value::from_iter((0..n).map(message))}),
            )
        }),
        ("Words of a query", 800_000, |n| post("retrieve", json!({"query": words(n)}))),
    ];
    for (what, size, request) in inputs {
        let (app, mut times) = (App::start(&[]), Vec::new());
        for size in [size / 64, size, size / 8] {
            let (user, request) = (app.known_user(&format!("u{size}")).await, request(size));
            times.push(timed(send_twice_and_recall(&app, &user, request)).await);
        }
        compare(&format!("{what}: {size}, against an eighth"), times[1], times[2], "about 8");
    }
}

/// The second sending is compared with the first, and the recall builds the index.
async fn send_twice_and_recall(app: &App, user: &User<'_>, (method, route, body): Request) {
    for _ in 0..2 {
        let (status, reply) = app.send(user.request(method.clone(), route).body(body.clone())).await;
        assert!(status < 300, "{route}: {reply}");
    }
    user.recall(&words(6)).await;
}
