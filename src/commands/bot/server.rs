//! The bot's three routes.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use ring::hmac;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::Bot;
use super::intake::Intake;
use super::job::{EVENTS, Job};
use crate::source::Id;

/// GitHub sends nothing larger.
const MAX_BODY_BYTES: usize = 25 << 20;
/// GitHub itself gives up after ten seconds.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Bodies must be read before they can be verified, so only a few large ones are read at a time.
const LARGE_BODY_BYTES: usize = 256 << 10;
const LARGE_BODIES_AT_ONCE: usize = 2;
const MAX_CONNECTIONS: usize = 512;

struct Routes {
    bot: Arc<Bot>,
    intake: Intake,
    key: hmac::Key,
    large_bodies: Semaphore,
}

/// Serves until `stop`, then finishes the requests under way.
pub async fn run(listener: TcpListener, bot: Arc<Bot>, secret: &str, stop: impl Future<Output = ()>) {
    let state = Routes {
        intake: Intake::start(bot.clone()),
        bot,
        key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
        large_bodies: Semaphore::new(LARGE_BODIES_AT_ONCE),
    };
    let router = Router::new()
        .route("/webhook", post(webhook))
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .with_state(Arc::new(state));
    let (connections, slots) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let accept = async {
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            _ = stream.set_nodelay(true);
            let mut http = hyper::server::conn::http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT);
            let connection = connections
                .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
            tokio::spawn(async move { drop((connection.await, slot)) });
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    _ = tokio::time::timeout(READ_TIMEOUT, connections.shutdown()).await;
}

async fn webhook(State(routes): State<Arc<Routes>>, headers: HeaderMap, body: Body) -> (StatusCode, &'static str) {
    let (status, outcome) = routes.receive(&headers, body).await;
    routes.bot.metrics.deliveries.count(outcome);
    (status, outcome)
}

impl Routes {
    async fn receive(&self, headers: &HeaderMap, body: Body) -> (StatusCode, &'static str) {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let size = body.size_hint();
        if size.lower() > MAX_BODY_BYTES as u64 {
            return (StatusCode::PAYLOAD_TOO_LARGE, "too_large");
        }
        let Some(signature) =
            header("x-hub-signature-256").strip_prefix("sha256=").and_then(|hex| Id::from_hex(hex.as_bytes()).ok())
        else {
            return (StatusCode::UNAUTHORIZED, "bad_signature");
        };
        let read = async {
            let turn = if size.upper().is_none_or(|size| size > LARGE_BODY_BYTES as u64) {
                self.large_bodies.acquire().await.ok()
            } else {
                None
            };
            (axum::body::to_bytes(body, MAX_BODY_BYTES).await, turn)
        };
        let (bytes, _turn) = match tokio::time::timeout(READ_TIMEOUT, read).await {
            Ok((Ok(bytes), turn)) => (bytes, turn),
            Ok((Err(_), _)) if size.upper().is_none() => return (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Ok((Err(_), _)) => return (StatusCode::BAD_REQUEST, "malformed"),
            Err(_) => return (StatusCode::REQUEST_TIMEOUT, "too_slow"),
        };
        if hmac::verify(&self.key, &bytes, signature.as_bytes()).is_err() {
            return (StatusCode::UNAUTHORIZED, "bad_signature");
        }
        let (event, id) = (header("x-github-event"), header("x-github-delivery"));
        let jobs = if EVENTS.contains(&event) {
            serde_json::from_slice(&bytes).and_then(|payload| Job::from_event(event, &payload))
        } else {
            serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).map(|_| Vec::new())
        };
        match jobs {
            Ok(jobs) if jobs.is_empty() => (StatusCode::OK, "dropped"),
            Ok(jobs) if (1..200).contains(&id.len()) => match self.intake.store(id, jobs).await {
                Some(true) => (StatusCode::ACCEPTED, "stored"),
                Some(false) => (StatusCode::OK, "duplicate"),
                None => (StatusCode::SERVICE_UNAVAILABLE, "not_stored"),
            },
            _ => (StatusCode::BAD_REQUEST, "malformed"),
        }
    }
}

async fn health(State(routes): State<Arc<Routes>>) -> (StatusCode, &'static str) {
    match routes.bot.database.has_delivery("").await {
        Ok(_) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}

async fn metrics(State(routes): State<Arc<Routes>>) -> Result<String, StatusCode> {
    let backlog = routes.bot.database.backlog().await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    routes.bot.metrics.render(backlog).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}
