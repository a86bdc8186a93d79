//! `serve setup`: registers the App through GitHub's manifest flow.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::Router;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::github::{Endpoint, encode, runtime};
use crate::report::escape;

const FORM: &str = r#"<!doctype html><title>forkfence</title>
<form method="post" action="{{ target }}?state={{ state }}">
<input type="hidden" name="manifest" value="{{ manifest }}"><button>Register forkfence on GitHub</button>
</form>"#;

const KEY_FILE: &str = "forkfence.pem";
const ENV_FILE: &str = "forkfence.env";

#[derive(Deserialize)]
struct Registered {
    id: u64,
    pem: String,
    webhook_secret: String,
    html_url: String,
}

fn manifest(url: &str, org: Option<&str>, redirect: &str) -> Value {
    json!({
        "name": org.map_or_else(|| "forkfence".to_owned(), |org| format!("forkfence-{org}")),
        "url": url,
        "hook_attributes": {"url": format!("{}/webhook", url.trim_end_matches('/').trim_end_matches("/webhook"))},
        "redirect_url": redirect,
        "public": false,
        // `statuses` is only there so that a required check can be pinned to this App.
        "default_permissions": {"metadata": "read", "contents": "read", "pull_requests": "write", "checks": "write", "merge_queues": "read", "members": "read", "statuses": "write"},
        "default_events": ["pull_request", "pull_request_review", "merge_group", "push"],
    })
}

pub fn setup(listen: SocketAddr, url: &str, org: Option<&str>, dir: &Path) -> Result<()> {
    ensure!(
        reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http")),
        "--url is not an address such as https://forkfence.example.com"
    );
    std::fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    let (key_path, env_path) = (std::path::absolute(dir.join(KEY_FILE))?, dir.join(ENV_FILE));
    // GitHub shows the credentials once, so there must be room for them before it is asked.
    for path in [&key_path, &env_path] {
        ensure!(!path.exists(), "{} is there already; move it away, or choose another --dir", path.display());
    }
    tempfile::tempfile_in(dir).with_context(|| format!("cannot write in {}", dir.display()))?;

    let endpoint = Endpoint::from_env()?;
    let server = endpoint
        .api()
        .strip_suffix("/api/v3")
        .map_or_else(|| endpoint.api().replacen("://api.", "://", 1), str::to_owned);
    let target = org.map_or_else(
        || format!("{server}/settings/apps/new"),
        |org| format!("{server}/organizations/{}/settings/apps/new", encode(org)),
    );
    let code = runtime().block_on(wait_for_code(listen, &target, |redirect| manifest(url, org, redirect)))?;
    let converted = endpoint
        .client(None, Duration::ZERO)
        .create::<Registered>(&format!("/app-manifests/{}/conversions", encode(&code)), &json!({}));
    // The error would repeat the path, and the code in it is a secret for an hour.
    let app =
        converted.map_err(|error| anyhow!("GitHub did not hand over the App's credentials: {}", error.root_cause()))?;

    create_private(&key_path)?.write_all(app.pem.as_bytes())?;
    let settings = format!(
        "FORKFENCE_APP_ID={}\nFORKFENCE_PRIVATE_KEY_FILE={}\nFORKFENCE_WEBHOOK_SECRET={}\nGITHUB_API_URL={}\n",
        app.id,
        key_path.display(),
        app.webhook_secret,
        endpoint.api()
    );
    create_private(&env_path)?.write_all(settings.as_bytes())?;
    println!(
        "Wrote {} and {}.\nInstall the App at {}/installations/new, then run `forkfence serve` with those variables.",
        key_path.display(),
        env_path.display(),
        escape::one_line(&app.html_url)
    );
    Ok(())
}

/// Serves the form that a browser posts to GitHub, until GitHub sends the browser back with a code.
async fn wait_for_code(listen: SocketAddr, target: &str, manifest: impl Fn(&str) -> Value) -> Result<String> {
    let listener = tokio::net::TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
    let address = listener.local_addr()?;
    let here = if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    };
    let random: [u8; 32] = ring::rand::generate(&ring::rand::SystemRandom::new())
        .map_err(|_| anyhow!("the system has no random numbers"))?
        .expose();
    let state = crate::source::sha256(&random).to_string();
    let manifest = manifest(&format!("{here}/registered")).to_string();
    let values = minijinja::value::Serde(json!({"target": target, "state": state, "manifest": manifest}));
    let form = minijinja::Environment::new().render_named_str("form.html", FORM, values)?;
    let (sender, mut codes) = tokio::sync::mpsc::unbounded_channel();
    let registered = move |Query(query): Query<HashMap<String, String>>| {
        std::future::ready(match query.get("code").filter(|_| query.get("state") == Some(&state)) {
            Some(code) if sender.send(code.clone()).is_ok() => {
                (StatusCode::OK, "The App is registered. Go back to the terminal.")
            }
            _ => (StatusCode::BAD_REQUEST, "This is not the answer to the registration that was started here."),
        })
    };
    let routes = Router::new().route("/", get(Html(form))).route("/registered", get(registered));
    println!("Open {here}/ in a browser that is signed in to GitHub.");
    tokio::spawn(async { axum::serve(listener, routes).await });
    codes.recv().await.context("the registration was not finished")
}

fn create_private(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).with_context(|| format!("cannot create {}", path.display()))
}
