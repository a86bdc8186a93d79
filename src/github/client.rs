//! A blocking client over octocrab, with pages, and retries only where they are safe.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use http::{HeaderMap, Method, header};
use http_body_util::{BodyExt, Limited};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::endpoint::{Endpoint, runtime};
use super::error::{ApiError, unanswered};
use crate::base::wording::excerpt;

const ATTEMPTS: u32 = 3;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 500;
const MAX_REPLY_BYTES: usize = 64 << 20;

/// A branch or a file's path, for use in a URL.
pub fn encode(name: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, KEPT).to_string()
}

/// Where a token comes from.
pub trait Credential: Send + Sync {
    fn token(&self) -> Result<Option<String>>;

    /// Forgets a token that GitHub rejected. True if the next one will be another.
    fn renew(&self) -> bool {
        false
    }
}

impl Credential for Option<String> {
    fn token(&self) -> Result<Option<String>> {
        Ok(self.clone())
    }
}

#[derive(Clone)]
pub struct Client {
    endpoint: Endpoint,
    credential: Arc<dyn Credential>,
    patience: Duration,
    login: Arc<OnceLock<String>>,
}

impl Endpoint {
    /// `patience` is the longest that a request will wait for a rate limit to lift.
    pub fn client(&self, credential: impl Credential + 'static, patience: Duration) -> Client {
        Client { endpoint: self.clone(), credential: Arc::new(credential), patience, login: Arc::default() }
    }
}

impl Client {
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.get_page(path)?.0)
    }

    /// `None` for a 404.
    pub fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.get(path)
            .map(Some)
            .or_else(|error| if ApiError::refusal(&error) == Some(404) { Ok(None) } else { Err(error) })
    }

    /// A reply, and the path of the page after it.
    pub fn get_page<T: DeserializeOwned>(&self, path: &str) -> Result<(T, Option<String>)> {
        let (reply, headers) = self.send(Method::GET, path, None, true)?;
        let links = headers.get(header::LINK).and_then(|links| links.to_str().ok()).unwrap_or_default();
        // Only the query is taken from the link, so that the token goes to no other address.
        let query = links
            .split(',')
            .find(|link| link.contains("rel=\"next\""))
            .and_then(|link| link.split_once('?')?.1.split('>').next());
        Ok((reply, query.map(|query| format!("{}?{query}", path.split('?').next().unwrap_or(path)))))
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_until(path, |_| false)
    }

    /// Reads pages until there are no more, or until `enough` says so of all that was read.
    pub fn list_until<T: DeserializeOwned>(&self, path: &str, enough: impl Fn(&[T]) -> bool) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut next = format!("{path}{}per_page={PAGE_SIZE}", if path.contains('?') { '&' } else { '?' });
        for _ in 0..MAX_PAGES {
            let (page, after): (Vec<T>, _) = self.get_page(&next)?;
            items.extend(page);
            match after.filter(|_| !enough(&items)) {
                Some(after) => next = after,
                None => return Ok(items),
            }
        }
        bail!("GET {path} has more than {MAX_PAGES} pages")
    }

    /// A POST that must not happen twice. After an outage, look before trying again.
    pub fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        Ok(self.send(Method::POST, path, Some(body), false)?.0)
    }

    /// A write that does no harm if it is repeated.
    pub fn update<T: DeserializeOwned>(&self, method: Method, path: &str, body: Option<&Value>) -> Result<T> {
        Ok(self.send(method, path, body, true)?.0)
    }

    /// The `data` of a query, which may be partial.
    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let (mut reply, _): (Value, _) = self.send(
            Method::POST,
            &self.endpoint.graphql,
            Some(&json!({"query": query, "variables": variables})),
            true,
        )?;
        match reply["data"].take() {
            Value::Null => Err(ApiError::Refused {
                status: 400,
                message: excerpt(reply["errors"][0]["message"].as_str().unwrap_or("with no data"), 200),
            }
            .into()),
            data => Ok(data),
        }
    }

    /// What `selection` gives for each of a repository's git objects. Null for one that is missing.
    pub fn objects(&self, repository: &str, ids: &[impl Display], selection: &str) -> Result<Vec<Value>> {
        let fields: String = ids
            .iter()
            .enumerate()
            .map(|(index, id)| format!("f{index}: object(oid: \"{id}\") {{ {selection} }} "))
            .collect();
        let query = format!(
            "query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields}}} }}"
        );
        let (owner, name) = repository.split_once('/').unwrap_or_default();
        let mut data = self.graphql(&query, json!({"owner": owner, "name": name}))?;
        Ok((0..ids.len()).map(|index| data["repository"][format!("f{index}")].take()).collect())
    }

    /// Who our comments are posted as, without `[bot]`.
    pub fn login(&self) -> Result<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let login = match self.graphql("query { viewer { login } }", json!({})) {
            Ok(data) => data["viewer"]["login"].as_str().map(str::to_owned),
            Err(error) if ApiError::refusal(&error).is_none() => return Err(error),
            Err(_) => self.get::<Value>("/user").ok().and_then(|user| user["login"].as_str().map(str::to_owned)),
        };
        Ok(self.login.get_or_init(|| login.as_deref().unwrap_or("github-actions").trim_end_matches("[bot]").to_owned()))
    }

    fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        repeatable: bool,
    ) -> Result<(T, HeaderMap)> {
        let url = if path.starts_with('/') { format!("{}{path}", self.endpoint.api) } else { path.to_owned() };
        let mut attempt = 0;
        loop {
            attempt += 1;
            let pause = match self.attempt(&method, &url, body, self.credential.token()?) {
                Ok(reply) => return Ok(reply),
                Err(ApiError::Outage(_)) if repeatable && attempt < ATTEMPTS => {
                    Duration::from_millis(50 << (2 * attempt - 2)).mul_f64(1.0 + fastrand::f64()) * 2
                }
                Err(ApiError::RateLimited(wait)) if wait <= self.patience && attempt < ATTEMPTS => {
                    tracing::warn!("waiting {} s for GitHub's rate limit", wait.as_secs());
                    wait
                }
                Err(ApiError::Refused { status: 401, .. }) if attempt < ATTEMPTS && self.credential.renew() => {
                    Duration::ZERO
                }
                Err(error) => {
                    return Err(anyhow::Error::new(error)
                        .context(format!("{method} {}", path.split('?').next().unwrap_or(path))));
                }
            };
            std::thread::sleep(pause);
        }
    }

    fn attempt<T: DeserializeOwned>(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
        token: Option<String>,
    ) -> Result<(T, HeaderMap), ApiError> {
        let Endpoint { crab, timeout, .. } = &self.endpoint;
        let mut request = http::Request::builder()
            .method(method)
            .uri(url)
            .header(header::ACCEPT, "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28");
        if let Some(token) = token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {}", token.trim()));
        }
        let request = crab.build_request(request, body).map_err(|_| ApiError::Refused {
            status: 401,
            message: "the token or the address has characters that HTTP does not allow".to_owned(),
        })?;
        let exchange = async {
            let (parts, body) = crab.execute(request).await.map_err(|error| unanswered(&error))?.into_parts();
            let bytes =
                Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(|error| unanswered(&*error))?.to_bytes();
            Ok((parts, bytes))
        };
        let timed = runtime().block_on(async { tokio::time::timeout(*timeout, exchange).await });
        let (parts, bytes) =
            timed.unwrap_or_else(|_| Err(ApiError::Outage(format!("no answer in {} s", timeout.as_secs()))))?;
        let status = parts.status.as_u16();
        if parts.status.is_success()
            && !(url == self.endpoint.graphql
                && bytes.len() < 1000
                && memchr::memmem::find(&bytes, b"\"type\":\"RATE_LIMIT").is_some())
        {
            let reply = serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes });
            return Ok((
                reply.map_err(|_| ApiError::Outage("its reply is cut off or malformed".to_owned()))?,
                parts.headers,
            ));
        }
        Err(ApiError::from_reply(status, &parts.headers, &bytes))
    }
}
