//! Which GitHub to talk to, and the connections to it.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use octocrab::service::middleware::reqwest_connector::ReqwestConnector;
use octocrab::{AuthState, Octocrab, OctocrabBuilder};

use crate::base::variables::variable;

pub fn runtime() -> &'static tokio::runtime::Runtime {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread().enable_all().build().expect("threads can be started")
    });
    &RUNTIME
}

#[derive(Clone)]
pub struct Endpoint {
    pub(super) crab: Octocrab,
    pub(super) api: String,
    pub(super) graphql: String,
    pub(super) timeout: Duration,
}

impl Endpoint {
    /// As `GITHUB_API_URL`, `GITHUB_GRAPHQL_URL`, `FORKFENCE_HTTP_TIMEOUT` and the proxy variables say.
    pub fn from_env() -> Result<Self> {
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

    pub fn api(&self) -> &str {
        &self.api
    }
}
