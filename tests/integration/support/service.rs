//! A stand-in for a paid service: it answers with JSON, and keeps what it was asked.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};

use super::Value;

#[derive(Clone, Debug)]
pub struct Asked {
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Service {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Service {
    pub async fn start(answer: impl Fn(&Asked) -> (u16, Value) + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let service =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), asked: Arc::default() };
        let kept = service.asked.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let asked = Asked {
                path: uri.to_string(),
                headers,
                body: serde_json::from_slice(&body).unwrap_or_default(),
            };
            let (status, reply) = answer(&asked);
            kept.lock().unwrap().push(asked);
            (StatusCode::from_u16(status).unwrap(), Json(reply))
        };
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
        service
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}
