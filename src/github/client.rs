//! A blocking client over octocrab, with timeouts, proxies, and retries only where they are safe.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::{HeaderMap, Method, header};
use http_body_util::{BodyExt, Limited};
use octocrab::service::middleware::reqwest_connector::ReqwestConnector;
use octocrab::{AuthState, Octocrab, OctocrabBuilder};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::syntax::text::excerpt;

const ATTEMPTS: u32 = 3;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 500;
const MAX_REPLY_BYTES: usize = 64 << 20;

pub fn runtime() -> &'static tokio::runtime::Runtime {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread().enable_all().build().expect("threads can be started")
    });
    &RUNTIME
}

/// A branch or a file's path, for use in a URL.
pub fn encode(name: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(name, KEPT).to_string()
}

#[derive(Debug)]
pub enum ApiError {
    /// No whole answer came, or GitHub failed. The request may have taken effect.
    Outage(String),
    RateLimited(Duration),
    Refused {
        status: u16,
        message: String,
    },
}

impl ApiError {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.chain().find_map(|cause| cause.downcast_ref())
    }

    /// The status, if GitHub understood the request and said no.
    pub fn refusal(error: &anyhow::Error) -> Option<u16> {
        match Self::of(error) {
            Some(Self::Refused { status, .. }) => Some(*status),
            _ => None,
        }
    }
}

impl std::error::Error for ApiError {}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Outage(what) => write!(f, "GitHub did not answer properly ({what}); try again later"),
            Self::RateLimited(wait) => write!(f, "GitHub's rate limit is used up; try again in {} s", wait.as_secs()),
            Self::Refused { status: 401, message } => {
                write!(f, "GitHub rejected the token (401 {message}); check that it is set and has not expired")
            }
            Self::Refused { status: status @ (403 | 404), message } => {
                write!(f, "GitHub answered {status} {message}; check the name, and the token's permissions")
            }
            Self::Refused { status, message } => write!(f, "GitHub answered {status} {message}"),
        }
    }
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

/// One GitHub, and the connections to it.
#[derive(Clone)]
pub struct Endpoint {
    crab: Octocrab,
    api: String,
    graphql: String,
    timeout: Duration,
}

impl Endpoint {
    /// As `GITHUB_API_URL`, `GITHUB_GRAPHQL_URL`, `FORKFENCE_HTTP_TIMEOUT` and the proxy variables say.
    pub fn from_env() -> Result<Self> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let api = variable("GITHUB_API_URL")
            .unwrap_or_else(|| "https://api.github.com".to_owned())
            .trim_end_matches('/')
            .to_owned();
        if !reqwest::Url::parse(&api).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            bail!("GITHUB_API_URL is not a URL such as https://HOST/api/v3");
        }
        let graphql = variable("GITHUB_GRAPHQL_URL")
            .unwrap_or_else(|| format!("{}/graphql", api.strip_suffix("/v3").unwrap_or(&api)));
        let seconds = variable("FORKFENCE_HTTP_TIMEOUT")
            .map(|text| text.parse::<u16>())
            .transpose()
            .context("FORKFENCE_HTTP_TIMEOUT is not a number of seconds")?;

        #[expect(
            deprecated,
            reason = "the other provider needs a large C library, for post-quantum key exchange alone"
        )]
        let _already_installed = rustls::crypto::ring::default_provider().install_default();
        let _context = runtime().enter();
        let builder = reqwest::Client::builder().user_agent(concat!("forkfence/", env!("CARGO_PKG_VERSION")));
        // Loading the system's roots takes time, and fails where there are none.
        let builder = if api.starts_with("http://") { builder.tls_certs_only([]) } else { builder };
        let http = builder.build().context("cannot set up TLS; are the system's CA certificates installed?")?;
        // Built bare, octocrab has none of its retry layer, which would send a POST again.
        let Ok(crab) =
            OctocrabBuilder::new_empty().with_service(ReqwestConnector::new(http)).with_auth(AuthState::None).build();
        Ok(Self { crab, api, graphql, timeout: Duration::from_secs(seconds.unwrap_or(30).into()) })
    }

    /// `patience` is the longest that a request will wait for a rate limit to lift.
    pub fn client(&self, credential: impl Credential + 'static, patience: Duration) -> Client {
        Client { endpoint: self.clone(), credential: Arc::new(credential), patience, login: Arc::default() }
    }

    pub fn api(&self) -> &str {
        &self.api
    }
}

#[derive(Clone)]
pub struct Client {
    endpoint: Endpoint,
    credential: Arc<dyn Credential>,
    patience: Duration,
    login: Arc<OnceLock<String>>,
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
            let (parts, body) = crab.execute(request).await.map_err(|error| outage(&error))?.into_parts();
            let bytes =
                Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(|error| outage(&*error))?.to_bytes();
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
        let message = serde_json::from_slice::<Value>(&bytes)
            .ok()
            .and_then(|reply| reply["message"].as_str().map(|message| excerpt(message, 200)))
            .unwrap_or_default();
        Err(match status {
            500.. => ApiError::Outage(format!("status {status}")),
            200 | 403 | 429 if let Some(wait) = rate_limit_wait(status, &parts.headers, &message) => {
                ApiError::RateLimited(wait)
            }
            _ => ApiError::Refused { status, message },
        })
    }
}

fn outage(error: &(dyn std::error::Error + 'static)) -> ApiError {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    ApiError::Outage(excerpt(root.to_string().lines().next().unwrap_or_default(), 200))
}

/// How long to wait, if a refusal is a rate limit and not a missing permission.
fn rate_limit_wait(status: u16, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = number("x-ratelimit-reset")
        .filter(|_| number("x-ratelimit-remaining") == Some(0))
        .map(|reset| reset - jiff::Timestamp::now().as_second() + 1);
    let unspecified = (status != 403 || message.to_lowercase().contains("rate limit")).then_some(60);
    number("retry-after")
        .or(until_reset)
        .or(unspecified)
        .map(|seconds| Duration::from_secs(seconds.clamp(0, 7200) as u64))
}
