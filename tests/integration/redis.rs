//! Redis, for real. These need Redis 8's `redis-server` on the path, and `openssl`.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use redis::Commands;
use reqwest::Method;

use crate::support::*;

struct Redis {
    process: Child,
    port: u16,
}

impl Redis {
    async fn start(port_option: &str, options: &[&str]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new("redis-server");
        command
            .args(["--bind", "127.0.0.1", "--save", "", "--port", "0", port_option, &port.to_string()])
            .args(options);
        let process = command.stdout(Stdio::null()).spawn().expect("these tests need redis-server");
        eventually(async || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        Self { process, port }
    }

    fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    fn connect(&self) -> redis::Connection {
        redis::Client::open(self.url()).unwrap().get_connection().unwrap()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

async fn put(user: &User<'_>, id: &str, entries: Value) -> Value {
    let (status, reply) =
        user.call(Method::PUT, &format!("snapshots/{id}"), json!({"entries": entries})).await;
    assert_eq!(status, 200, "{reply}");
    reply
}

#[tokio::test]
async fn existing_keys_are_one_users_and_an_outage_loses_nothing() {
    let redis = Redis::start("--port", &[]).await;
    let mut direct = redis.connect();
    let () = direct
        .set("rmd:snapshot:old", r#"{"entries": [{"content": "S\u00f8ren rows", "source": "user"}]}"#)
        .unwrap();
    let () = direct.set("rmd:snapshot:bad", r#"{"entries": [{}]}"#).unwrap();
    let app = App::start(&[("REDIS_URL", &redis.url()), ("USER_ID", "me")]);
    let (me, other) = (app.user("me"), app.user("other"));
    assert_eq!(me.get("snapshots/old").await["entries"][0]["content"], "Søren rows");
    assert_holds(&me.call(Method::GET, "snapshots/bad", Value::Null).await.1.to_string(), "entries.0.source");
    put(&other, "theirs", json!([])).await;
    put(&me, "new", json!([])).await;
    assert_eq!(column(&me.get("snapshots").await["snapshots"], "snapshot_id"), ["bad", "new", "old"]);
    assert_eq!(column(&other.get("snapshots").await["snapshots"], "snapshot_id"), ["theirs"]);
    assert_eq!(other.call(Method::GET, "snapshots/old", Value::Null).await.0, 404);
    me.delete("snapshots/bad").await;
    assert_eq!(direct.keys::<_, Vec<String>>("rmd:snapshot:*").unwrap().len(), 2);

    drop(redis);
    assert_holds(&put(&me, "later", json!([])).await["warnings"].to_string(), "Redis");
    let turn = json!({"thread_id": "t", "messages": [{"role": "user", "content": "My kayak is orange"}]});
    assert_holds(&me.post("turns", turn).await["warnings"].to_string(), "Redis");
    assert_holds(&me.recall("kayak").await, "orange");
    me.get("snapshots/later").await;
    assert_eq!(me.call(Method::GET, "snapshots/old", Value::Null).await.0, 503);
    assert_eq!(me.call(Method::DELETE, "snapshots/new", Value::Null).await.0, 503);
}

#[tokio::test]
async fn vector_sets_find_the_nearest_entry_and_follow_an_overwrite() {
    let redis = Redis::start("--port", &[]).await;
    let app = App::start(&[("REDIS_URL", &redis.url()), ("USE_REDIS_VECTOR_SEARCH", "true")]);
    let (user, entry) = (
        app.user("local_user"),
        |id: &str, vector: [f64; 2]| json!({"id": id, "content": id, "source": "user", "embedding": vector}),
    );
    put(&user, "old", json!([entry("stale", [1.0, 0.1])])).await;
    put(&user, "old", json!([entry("far", [0.0, 1.0]), entry("near", [1.0, 0.0])])).await;
    let report =
        user.post("drift", json!({"old": "old", "new": {"entries": [entry("new", [1.0, 0.1])]}})).await;
    assert_eq!(
        (&report["vector_search"], &report["changed"][0]["old"]["id"]),
        (&json!("redis_vector_sets"), &json!("near"))
    );
    user.delete("snapshots/old").await;
    assert_eq!(redis.connect().keys::<_, Vec<String>>("*").unwrap(), [""; 0]);
}

fn certificate_for_localhost(app: &App) -> [String; 2] {
    let [key, certificate] =
        ["key.pem", "certificate.pem"].map(|name| app.folder.path().join(name).display().to_string());
    let request =
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout";
    assert!(
        Command::new("openssl")
            .args(request.split(' '))
            .args([&key, "-out", &certificate])
            .output()
            .unwrap()
            .status
            .success()
    );
    [key, certificate]
}

#[tokio::test]
async fn a_cluster_like_azures_is_written_searched_and_erased_on_every_server() {
    let mut app = App::stopped();
    let [key, certificate] = certificate_for_localhost(&app);
    let ask = |server: &Redis, command: &str| {
        let mut client = Command::new("redis-cli");
        client
            .args(["--tls", "--cacert", &certificate, "-p", &server.port.to_string()])
            .args(command.split(' '));
        String::from_utf8(client.output().unwrap().stdout).unwrap()
    };
    let (mut servers, mut meetings) = (Vec::new(), Vec::new());
    for (number, slots) in ["0 8191", "8192 16383"].into_iter().enumerate() {
        let bus = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let options = format!(
            "--tls-key-file {key} --tls-cert-file {certificate} --tls-ca-cert-file {certificate} --tls-auth-clients no \
             --tls-cluster yes --cluster-enabled yes --cluster-port {bus} --cluster-config-file {key}.{number}"
        );
        let server = Redis::start("--tls-port", &Vec::from_iter(options.split(' '))).await;
        ask(&server, &format!("CLUSTER ADDSLOTSRANGE {slots}"));
        meetings.push(format!("CLUSTER MEET 127.0.0.1 {} {bus}", server.port));
        servers.push(server);
    }
    ask(&servers[0], &meetings[1]);
    eventually(async || {
        servers.iter().all(|server| ask(server, "CLUSTER INFO").contains("cluster_state:ok"))
    })
    .await;

    let embedder = Service::start(|asked| {
        (200, json!({"data": vec![json!({"embedding": [1.0, 0.0]}); asked.body["input"].as_array().unwrap().len()]}))
    })
    .await;
    app.restart(&[
        ("REDIS_URL", &format!("rediss://localhost:{}", servers[0].port)),
        ("SSL_CERT_FILE", &certificate),
        ("USE_REDIS_VECTOR_SEARCH", "true"),
        ("EMBEDDING_BASE_URL", &embedder.url),
    ]);
    let user = app.known_user("u").await;
    for id in ["a", "b", "c", "d", "e", "f"] {
        assert_eq!(
            put(&user, id, json!([{"content": "Rows", "source": "user"}])).await["warnings"],
            json!([])
        );
    }
    let turn = json!({"thread_id": "t", "messages": [{"role": "user", "content": "My kayak is orange"}]});
    assert_eq!(user.post("turns", turn).await["warnings"], json!([]));
    assert_eq!(user.post("drift", json!({"old": "a", "new": "b"})).await["warnings"], json!([]));
    let sizes =
        || Vec::from_iter(servers.iter().map(|server| ask(server, "DBSIZE").trim().parse::<u32>().unwrap()));
    assert!(sizes().iter().all(|size| *size > 0) && sizes().iter().sum::<u32>() == 13, "{:?}", sizes());
    user.delete("").await;
    assert_eq!(sizes(), [0, 0]);
}

#[tokio::test]
async fn azures_settings_connect_over_tls() {
    let mut app = App::stopped();
    let [key, certificate] = certificate_for_localhost(&app);
    let options = [
        "--tls-key-file",
        &key,
        "--tls-cert-file",
        &certificate,
        "--tls-auth-clients",
        "no",
        "--requirepass",
        "a/b+c=",
    ];
    let redis = Redis::start("--tls-port", &options).await;
    app.restart(&[
        ("AZURE_REDIS_HOST", "localhost"),
        ("AZURE_REDIS_PORT", &redis.port.to_string()),
        ("AZURE_REDIS_ACCESS_KEY", "a/b+c="),
    ]);
    assert_holds(&put(&app.user("u"), "s", json!([])).await["warnings"].to_string(), "certificate");
    app.restart(&[("SSL_CERT_FILE", &certificate)]);
    assert_eq!(put(&app.user("u"), "s", json!([])).await["warnings"], json!([]));
}

#[tokio::test]
async fn a_thread_that_only_redis_has_is_replayed_and_added_to() {
    let (redis, app) = (Redis::start("--port", &[]).await, App::stopped());
    let stored = r#"{"type":"chat_message","role":{"type":"role","value":"user"},"contents":[{"type":"text","text":"From before"}]}"#;
    let () = redis.connect().rpush("rmd_chat:memory_diff_thread", stored).unwrap();
    let shown = app.chat(
        app.folder.path(),
        &[("REDIS_URL", &redis.url()), ("REUSE_CHAT_THREAD_ON_START", "true")],
        "From before\n",
    );
    assert_holds(&shown, "User: From before\n> Noted");
    assert_eq!(
        redis.connect().lrange::<_, Vec<String>>("rmd_chat:memory_diff_thread", 0, -1).unwrap(),
        [stored; 2]
    );
}

#[tokio::test]
async fn an_erasure_reaches_that_users_keys_alone_or_fails() {
    let redis = Redis::start("--port", &[]).await;
    let app =
        App::start(&[("REDIS_URL", &redis.url()), ("USER_ID", "me"), ("USE_REDIS_VECTOR_SEARCH", "true")]);
    let entry = |id, content| json!({"id": id, "content": content, "source": "user", "embedding": [1, 0]});
    for (id, word) in [("me", "quillfern"), ("other", "marigold")] {
        put(&app.user(id), "kept", json!([entry(word, word), entry("tea", "Likes tea")])).await;
        let messages = [word, "Hello"].map(|content| json!({"role": "user", "content": content}));
        app.user(id).post("turns", json!({"thread_id": "t", "messages": messages})).await;
    }
    let mut direct = redis.connect();
    let () = direct
        .set("rmd:snapshot:old", r#"{"entries": [{"content": "Quillfern", "source": "user"}]}"#)
        .unwrap();
    let () = redis::cmd("CONFIG").arg(("SET", "rdbcompression", "no")).query(&mut direct).unwrap();
    let mut everything = || {
        let keys: Vec<String> = direct.keys("*").unwrap();
        let dumps = keys.iter().map(|key| redis::cmd("DUMP").arg(key).query::<Vec<u8>>(&mut direct).unwrap());
        (keys.len(), String::from_utf8_lossy(&dumps.flatten().collect::<Vec<_>>()).to_lowercase())
    };
    assert_eq!(everything().0, 7);
    app.user("me").post("forget", json!({"text": "quillfern"})).await;
    assert_lacks(&everything().1, "quillfern");
    assert_eq!(
        ["marigold", "likes tea", "hello"].map(|kept| everything().1.matches(kept).count().min(2)),
        [2; 3]
    );
    app.user("me").delete("").await;
    assert_eq!(everything().0, 3);

    drop(redis);
    assert_eq!(app.user("other").try_post("forget", json!({"text": "marigold"})).await.0, 503);
    assert_holds(&app.user("other").recall("marigold").await, "marigold");
}
