//! Accepting connections, so that neither a crowd of clients nor a slow one can hold the server's descriptors.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, BodyDataStream};
use axum::http::{Request, StatusCode};
use axum::serve::Listener;
use futures_util::{TryStreamExt, stream};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use tower::ServiceExt;

use super::error::ApiError;
use crate::config::ServerSettings;

/// Each so many bytes of a body buy its sender another second.
const SLOWEST_BYTES_PER_SECOND: u32 = 8 << 10;
/// A connection too many is kept only for as long as it takes to tell it so.
const REFUSAL_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("The body arrived too slowly (CLIENT_TIMEOUT_SECONDS)")]
pub struct TooSlow;

/// Serves until `stop` completes and the requests in flight have finished.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    settings: &ServerSettings,
    stop: impl Future<Output = ()>,
) {
    let (patience, connection_permits) =
        (settings.client_timeout, Arc::new(Semaphore::new(settings.max_connections)));
    let (mut http, mut stop, open) = (http1::Builder::new(), pin!(stop), GracefulShutdown::new());
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    let busy = Router::new().fallback(async || {
        let detail = "Too many connections are open (MAX_CONNECTIONS)";
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "too_many_connections", detail)
    });
    loop {
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        tune(&stream, patience);
        let permit = connection_permits.clone().try_acquire_owned().ok();
        let router = if permit.is_some() { &router } else { &busy }.clone();
        let answer = move |request: Request<Incoming>| {
            router.clone().oneshot(request.map(|body| paced(Body::new(body), patience)))
        };
        let connection =
            http.keep_alive(permit.is_some()).serve_connection(TokioIo::new(stream), service_fn(answer));
        let connection = open.watch(connection);
        tokio::spawn(async move {
            match permit {
                Some(_permit) => drop(connection.await),
                None => drop(timeout(REFUSAL_TIME, connection).await),
            }
        });
    }
    drop(listener);
    open.shutdown().await;
}

fn tune(stream: &TcpStream, _patience: Duration) {
    let _ = stream.set_nodelay(true);
    // Ends the connection of a client that has stopped reading its reply.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(stream).set_tcp_user_timeout(Some(_patience));
}

fn paced(body: Body, patience: Duration) -> Body {
    let next = async |(mut chunks, deadline): (BodyDataStream, Instant)| {
        let chunk =
            timeout_at(deadline, chunks.try_next()).await.map_err(|_| axum::Error::new(TooSlow))??;
        let earned = |bytes: usize| Duration::from_secs(bytes as u64) / SLOWEST_BYTES_PER_SECOND;
        Ok::<_, axum::Error>(chunk.map(|chunk| (chunk.clone(), (chunks, deadline + earned(chunk.len())))))
    };
    Body::from_stream(stream::try_unfold((body.into_data_stream(), Instant::now() + patience), next))
}
