//! `retrieve` by words on the first conversation of the input: against an empty route, and against ten times the memory.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use chrono::{Days, NaiveDate};
use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::{TcpListener, TcpStream};

use crate::measure::{compare, percentile, timed};
use crate::support::{App, User, Value, column, json};

pub const EMPTY_SERVER: &str = "empty-server";
const CALLERS: usize = 16;
const ROUNDS: usize = 5;
const PASSES: usize = 4;

/// As little client as there can be, so that the empty route's rate is the server's and not ours.
struct Connection(BufStream<TcpStream>);

impl Connection {
    async fn open(url: &str) -> Self {
        let stream = TcpStream::connect(url.trim().trim_start_matches("http://")).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufStream::new(stream))
    }

    async fn ask(&mut self, request: &str) {
        self.0.write_all(request.as_bytes()).await.unwrap();
        self.0.flush().await.unwrap();
        let mut head = String::new();
        while self.0.read_line(&mut head).await.unwrap() > 2 {}
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        self.0.read_exact(&mut vec![0; length.parse().unwrap()]).await.unwrap();
    }
}

pub async fn serve_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("{}", listener.local_addr().unwrap());
    axum::serve(listener, axum::Router::new().route("/", axum::routing::get(async || ()))).await.unwrap();
}

pub async fn run() {
    let (case, app) = (next_case(), App::start(&[]));
    let (mut requests, questions) = (Vec::new(), column(&case["questions"], "question"));
    for (user, copies) in [("once", 1), ("tenfold", 10)] {
        store(&app.known_user(user).await, &case, copies).await;
        requests.push(Vec::from_iter(questions.iter().map(|question| retrieval(user, question))));
    }

    let (mut connection, mut times) = (Connection::open(&app.url).await, [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for (requests, times) in requests.iter().zip(&mut times) {
            for request in requests {
                times.push(timed(connection.ask(request)).await);
            }
        }
    }
    let [once, tenfold] = times.map(|mut times| percentile(&mut times, 50));
    compare("`retrieve` with ten times the memory, p50", tenfold, once, "at most 4");

    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut empty = command.arg(EMPTY_SERVER).stdout(Stdio::piped()).spawn().unwrap();
    let address = BufReader::new(empty.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let nothing = vec!["GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".to_owned(); 10 * questions.len()];
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(time_per_request(&app.url, &requests[0]).await);
        theirs.push(time_per_request(&address, &nothing).await);
    }
    empty.kill().and_then(|()| empty.wait()).unwrap();
    let [ours, theirs] = [ours, theirs].map(|mut times| percentile(&mut times, 50).as_secs_f64().recip());
    println!(
        "| Requests a second from {CALLERS} callers, against an empty route | {ours:.0} against {theirs:.0} | 1/{:.1} | at least 1/20 |",
        theirs / ours
    );
}

pub fn next_case() -> Value {
    let line = std::io::stdin().lines().next().expect("this part takes its memory from standard input");
    serde_json::from_str(&line.unwrap()).unwrap()
}

/// Each copy is the same talk a year later, so that every word of a question matches ten times as often.
pub async fn store(user: &User<'_>, case: &Value, copies: u64) {
    let message = |turn: &Value| json!({"role": "user", "name": turn["speaker"], "content": turn["text"]});
    for copy in 0..copies {
        for (number, session) in case["sessions"].as_array().unwrap().iter().enumerate() {
            let date: NaiveDate = session["date"].as_str().unwrap()[..10].parse().unwrap();
            let body = json!({
                "session_id": format!("{copy}-{number}"),
                "session_date": date - Days::new(365 * (copies - 1 - copy)),
                "messages": Value::from_iter(session["turns"].as_array().unwrap().iter().map(message)),
            });
            user.post("process-and-commit", body).await;
        }
    }
}

fn retrieval(user: &str, question: &str) -> String {
    let body = json!({"query": question, "mode": "keywords"}).to_string();
    format!(
        "POST /memory/{user}/retrieve HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// Each caller starts at another request.
async fn time_per_request(url: &str, requests: &[String]) -> Duration {
    let count = PASSES * requests.len();
    let call = async |caller| {
        let mut connection = Connection::open(url).await;
        for request in requests.iter().cycle().skip(caller * requests.len() / CALLERS).take(count) {
            connection.ask(request).await;
        }
    };
    timed(join_all((0..CALLERS).map(call))).await / (CALLERS * count) as u32
}
