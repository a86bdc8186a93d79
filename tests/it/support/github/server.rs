//! An HTTP server on loopback that hands each request to one function.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http::{HeaderMap, Method};
use reqwest::Url;

use super::RUNTIME;

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub header: Option<(&'static str, String)>,
    pub body: Vec<u8>,
    pub delay: Duration,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, content_type: "application/json", header: None, body: body.into(), delay: Duration::ZERO }
    }
}

pub struct Server {
    pub url: String,
    task: tokio::task::AbortHandle,
}

impl Server {
    pub fn start(respond: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (origin, respond) = (url.clone(), Arc::new(respond));
        let answer = async move |request: http::Request<Body>| {
            let (parts, body) = request.into_parts();
            // A client that was killed leaves half a request.
            let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return http::Response::default() };
            let url = format!("{origin}{}", parts.uri.path_and_query().unwrap()).parse().unwrap();
            let request = Request { method: parts.method, url, headers: parts.headers, body: body.into() };
            let response = tokio::task::spawn_blocking(move || respond(&request)).await.unwrap();
            if !response.delay.is_zero() {
                tokio::time::sleep(response.delay).await;
            }
            let mut reply =
                http::Response::builder().status(response.status).header("content-type", response.content_type);
            if let Some((name, value)) = response.header {
                reply = reply.header(name, value);
            }
            reply.body(Body::from(response.body)).unwrap()
        };
        let task = RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
        Self { url, task: task.abort_handle() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
