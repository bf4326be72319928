//! Redis's search module, against its documented protocol: no server that has it can be installed here.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use reqwest::Method;

use crate::support::*;

fn serve(stream: TcpStream, commands: &Mutex<Vec<String>>) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let length = |reader: &mut BufReader<_>| reader.lines().next()?.ok()?[1..].parse::<usize>().ok();
    loop {
        let words = (0..length(&mut reader)?).map(|_| {
            let mut word = vec![0; length(&mut reader)? + 2];
            reader.read_exact(&mut word).ok()?;
            Some(word[..word.len() - 2].escape_ascii().to_string())
        });
        let words = words.collect::<Option<Vec<_>>>()?;
        let reply = match words[0].as_str() {
            "CLUSTER" => "-ERR This instance has cluster support disabled\r\n",
            "FT._LIST" => "*0\r\n",
            "SCAN" => "*2\r\n$1\r\n0\r\n*1\r\n$20\r\nrmd:entry:day-1:gone\r\n",
            "FT.SEARCH" => "*3\r\n:1\r\n$17\r\nrmd:entry:day-1:a\r\n*2\r\n$8\r\nentry_id\r\n$1\r\na\r\n",
            _ => "+OK\r\n",
        };
        commands.lock().unwrap().push(words.join(" "));
        (&stream).write_all(reply.as_bytes()).ok()?;
    }
}

#[tokio::test]
async fn entries_are_indexed_and_searched_with_the_documented_commands() {
    let (listener, commands) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (url, kept) = (format!("redis://{}", listener.local_addr().unwrap()), commands.clone());
    std::thread::spawn(move || serve(listener.accept().unwrap().0, &kept));
    let app = App::start(&[("REDIS_URL", &url), ("USE_REDIS_VECTOR_SEARCH", "1")]);
    let (user, snapshot) = (
        app.user("local_user"),
        |id: &str| json!({"entries": [{"id": id, "content": id, "source": "user", "embedding": [2.0]}]}),
    );
    assert_eq!(user.call(Method::PUT, "snapshots/day-1", snapshot("a")).await.1["warnings"], json!([]));
    let report = user.post("drift", json!({"old": "day-1", "new": snapshot("b")})).await;
    assert_eq!(
        (&report["vector_search"], &report["changed"][0]["old"]["id"]),
        (&json!("redis_search"), &json!("a"))
    );
    for command in [
        "DEL rmd:entry:day-1:gone",
        "FT.CREATE rmd_entries PREFIX 1 rmd:entry: SCHEMA snapshot_id TAG entry_id TAG content TEXT source TAG confidence NUMERIC \
         timestamp TEXT embedding VECTOR HNSW 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC COSINE",
        r"HSET rmd:entry:day-1:a snapshot_id day-1 entry_id a content a source user confidence 0.0 timestamp  embedding \x00\x00\x00@",
        r"FT.SEARCH rmd_entries (@snapshot_id:{day\\-1})=>[KNN 1 @embedding $vec AS score] PARAMS 2 vec \x00\x00\x00@ RETURN 1 entry_id DIALECT 2",
    ] {
        assert_holds(&commands.lock().unwrap().join("\n"), command);
    }
}
