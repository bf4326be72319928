//! A caller's own server, which receives callbacks.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{StatusCode, Uri};

use super::Value;

pub struct Receiver {
    pub url: String,
    /// What it answers with. Every answer also points to `/elsewhere`.
    pub status: Arc<Mutex<u16>>,
    received: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Receiver {
    pub async fn start(status: u16) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/done", listener.local_addr().unwrap());
        let receiver = Self { url, status: Arc::new(Mutex::new(status)), received: Arc::default() };
        let (status, received) = (receiver.status.clone(), receiver.received.clone());
        let handler = async move |uri: Uri, Json(job): Json<Value>| {
            let status = StatusCode::from_u16(*status.lock().unwrap()).unwrap();
            received.lock().unwrap().push((uri.path().to_owned(), job));
            (status, [("location", "/elsewhere")])
        };
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
        receiver
    }

    /// The path and body of each call.
    pub fn received(&self) -> Vec<(String, Value)> {
        self.received.lock().unwrap().clone()
    }
}
