//! Why a request failed: an outage, a rate limit or a refusal.

use std::time::Duration;

use http::HeaderMap;

use crate::base::wording::excerpt;

#[derive(Debug)]
pub enum ApiError {
    /// No whole answer came, or GitHub failed. The request may have taken effect.
    Outage(String),
    RateLimited(Duration),
    /// The server's certificate is not trusted, which no retry will cure.
    Untrusted(String),
    Refused {
        status: u16,
        message: String,
    },
}

impl ApiError {
    /// The failure that a reply stands for. GraphQL reports a rate limit with status 200.
    pub(super) fn from_reply(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let reply: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let message = excerpt(reply["message"].as_str().unwrap_or_default(), 200);
        match status {
            500.. => Self::Outage(format!("status {status}")),
            200 | 403 | 429 if let Some(wait) = rate_limit_wait(status, headers, &message) => Self::RateLimited(wait),
            _ => Self::Refused { status, message },
        }
    }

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
            Self::Untrusted(why) => write!(
                f,
                "GitHub's certificate is not trusted ({why}); behind a private certificate authority, \
                 set SSL_CERT_FILE to a file that holds its certificate"
            ),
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

/// The failure of a request that got no whole reply.
pub(super) fn unanswered(error: &(dyn std::error::Error + 'static)) -> ApiError {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    let why = excerpt(root.to_string().lines().next().unwrap_or_default(), 200);
    let is_untrusted = matches!(unwrapped(root).downcast_ref(), Some(rustls::Error::InvalidCertificate(_)));
    if is_untrusted { ApiError::Untrusted(why) } else { ApiError::Outage(why) }
}

/// An I/O error does not give the error that it wraps as its source.
fn unwrapped<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    match error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref) {
        Some(inner) => unwrapped(inner),
        None => error,
    }
}

/// How long to wait, if a refusal is a rate limit and not a missing permission.
fn rate_limit_wait(status: u16, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<i64>().ok();
    let until_reset = match (number("x-ratelimit-remaining"), number("x-ratelimit-reset")) {
        (Some(0), Some(reset)) => Some(reset - jiff::Timestamp::now().as_second() + 1),
        _ => None,
    };
    let unspecified = (status != 403 || message.to_lowercase().contains("rate limit")).then_some(60);
    number("retry-after")
        .or(until_reset)
        .or(unspecified)
        .map(|seconds| Duration::from_secs(seconds.clamp(0, 7200) as u64))
}
