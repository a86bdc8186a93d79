//! A stateful fake GitHub on loopback, backed by real git repositories. It pages, enforces the hunk
//! rule, signs Apps in, and fails on demand. A request that breaks the API's description fails the test.

mod app;
pub mod contract;
mod events;
mod objects;
mod pulls;
mod runs;
pub mod server;
mod writes;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

use super::repo::Repo;
use super::{optional_text, text};
pub use app::{APP_ID, private_key};
pub use pulls::Pull;
use server::{Request, Response, Server};

pub const REPOSITORY: &str = "acme/app";
/// The workflow's token. It reads no private repository but its own, and no team.
pub const TOKEN: &str = "workflow-token";
/// A token that reads everything.
pub const ORG_TOKEN: &str = "organisation-token";

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    ServerError,
    /// The request takes effect, and the answer is a 502.
    ErrorAfterEffect,
    /// The request takes effect, and the answer comes after three seconds.
    Timeout,
    /// For this many seconds.
    RateLimit(u32),
    CutOff,
    Status(u16),
}

/// Gets each request's number, operation and repository.
type Faults = Box<dyn FnMut(usize, &str, &str) -> Option<Fault> + Send>;

#[derive(Default)]
pub struct Hosted {
    pub git: PathBuf,
    pub installation: u64,
    pub is_private: bool,
    pub pulls: BTreeMap<u64, Pull>,
    pub check_runs: Vec<Value>,
    pub runs: Vec<runs::Run>,
    /// Newest last.
    pub pushes: Vec<Value>,
    pub rules: Vec<Value>,
    pub protection: Value,
}

#[derive(Default)]
pub struct State {
    pub repositories: BTreeMap<String, Hosted>,
    /// Each request's operation.
    pub log: Vec<&'static str>,
    pub faults: Option<Faults>,
    pub is_read_only: bool,
    /// The workflow has `actions: write`.
    pub may_rerun: bool,
    /// Comparing commits takes too long.
    pub is_compare_slow: bool,
    /// What `pulls/get` answers next, as a lagging replica would.
    pub stale_pulls: Vec<Value>,
    pub is_enterprise: bool,
    /// A recursive tree with more entries is truncated.
    pub tree_limit: Option<usize>,
    pub teams: HashMap<String, Vec<String>>,
    pub app: app::App,
    violations: Vec<String>,
    clock: u64,
    git_output: HashMap<String, Option<Arc<[u8]>>>,
}

/// A status and a body.
type Reply = (u16, Value);

fn refusal(status: u16, message: &str) -> Reply {
    (status, json!({"message": message, "status": status.to_string()}))
}

struct ApiCall {
    operation: &'static str,
    parameters: Vec<String>,
    repository: String,
    query: HashMap<String, String>,
    body: Value,
    token: String,
}

pub struct GitHub {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl GitHub {
    pub fn new() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| shared.lock().unwrap().respond(request));
        Self { server, state }
    }

    /// With `repo` as `acme/app`.
    pub fn hosting(repo: &Repo) -> Self {
        let github = Self::new();
        github.host(REPOSITORY, repo);
        github
    }

    pub fn host(&self, name: &str, repo: &Repo) {
        self.state()
            .repositories
            .insert(name.to_owned(), Hosted { git: repo.path().to_owned(), installation: 1, ..Hosted::default() });
    }

    pub fn url(&self) -> String {
        self.server.url.clone()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    pub fn with<T>(&self, repository: &str, change: impl FnOnce(&mut Hosted) -> T) -> T {
        change(self.state().repositories.get_mut(repository).unwrap())
    }

    pub fn fail(&self, faults: impl FnMut(usize, &str, &str) -> Option<Fault> + Send + 'static) {
        self.state().faults = Some(Box::new(faults));
    }

    /// The operations since this was last called.
    pub fn requests(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.state().log)
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.state().violations, Vec::<String>::new(), "requests broke GitHub's API");
        }
    }
}

impl State {
    /// A fresh id, and a time later than any before it.
    fn tick(&mut self) -> (u64, String) {
        self.clock += 1;
        (self.clock, jiff::Timestamp::from_second(1_700_000_000 + self.clock as i64).unwrap().to_string())
    }

    fn identify(&self, request: &Request) -> Result<ApiCall, String> {
        let body: Value = if request.body.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&request.body).map_err(|error| error.to_string())?
        };
        let query: HashMap<String, String> = request.url.query_pairs().into_owned().collect();
        let (rest, graphql) = if self.is_enterprise { ("/api/v3", "/api/graphql") } else { ("", "/graphql") };
        let path = request.url.path();
        let (operation, parameters) = match path == graphql {
            true => {
                ("graphql", ["owner", "name"].map(|name| optional_text(&body["variables"][name]).to_owned()).into())
            }
            false => contract::identify(
                request.method.as_str(),
                path.strip_prefix(rest).ok_or(format!("{path} is not under {rest}"))?,
                &query,
                &body,
            )?,
        };
        if operation == "graphql" {
            contract::validate_query(text(&body["query"]))?;
        }
        let is_of_repository = path.contains("/repos/") || !body["variables"]["owner"].is_null();
        let repository = if is_of_repository { parameters[..2].join("/") } else { String::new() };
        let token = request
            .headers
            .get("authorization")
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "))
            .unwrap_or_default()
            .to_owned();
        Ok(ApiCall {
            operation,
            parameters: parameters[if is_of_repository { 2 } else { 0 }..].into(),
            repository,
            query,
            body,
            token,
        })
    }

    fn respond(&mut self, request: &Request) -> Response {
        let call = match self.identify(request) {
            Ok(call) => call,
            Err(violation) => {
                self.violations.push(violation);
                return Response::new(400, "");
            }
        };
        let number = self.log.len();
        self.log.push(call.operation);
        let fault = self.faults.as_mut().and_then(|faults| faults(number, call.operation, &call.repository));
        let (status, mut body) = match fault {
            Some(Fault::ServerError) => return Response::new(503, "<html>Unicorn!</html>"),
            Some(Fault::RateLimit(seconds)) => {
                let body = refusal(403, "You have exceeded a secondary rate limit").1.to_string();
                return Response { header: Some(("retry-after", seconds.to_string())), ..Response::new(403, body) };
            }
            Some(Fault::Status(status)) => refusal(status, "Refused on demand"),
            _ => self.answer(&call, request.method.as_str() != "GET" && call.operation != "graphql"),
        };
        let mut header = None;
        if let Some(list) = body.as_array_mut() {
            let number =
                |name: &str, default: usize| call.query.get(name).map_or(default, |value| value.parse().unwrap());
            let paging = match call.operation {
                "apps/list-webhook-deliveries" => "cursor",
                "repos/list-activities" => "after",
                _ => "page",
            };
            let (size, page) = (number("per_page", 30).min(100), number(paging, 1));
            if list.len() > size * page {
                let mut next = request.url.clone();
                next.query_pairs_mut()
                    .clear()
                    .extend_pairs(call.query.iter().filter(|(name, _)| *name != paging))
                    .append_pair(paging, &(page + 1).to_string());
                header = Some(("link", format!("<{next}>; rel=\"next\"")));
            }
            *list = list.drain(..).skip(size * (page - 1)).take(size).collect();
        }
        let mut response = Response { header, ..Response::new(status, body.to_string()) };
        match fault {
            Some(Fault::ErrorAfterEffect) => response = Response::new(502, ""),
            Some(Fault::Timeout) => response.delay = Duration::from_secs(3),
            Some(Fault::CutOff) => response.body.truncate(response.body.len() / 2),
            _ => {}
        }
        response
    }

    fn answer(&mut self, call: &ApiCall, writes: bool) -> Reply {
        if call.operation.starts_with("apps/") {
            return self.app.answer(call);
        }
        let installation = self.app.installation_of(&call.token);
        let login = match &*call.token {
            TOKEN => "github-actions[bot]",
            ORG_TOKEN => "platform-bot",
            _ if installation.is_some() => "forkfence[bot]",
            _ => return refusal(401, "Bad credentials"),
        };
        let hosted = self.repositories.get(&call.repository);
        if installation.zip(hosted).is_some_and(|(installation, hosted)| hosted.installation != installation) {
            self.violations.push(format!("installation {installation:?} was used for {}", call.repository));
        }
        let is_hidden = hosted.is_none_or(|hosted| hosted.is_private && call.token == TOKEN);
        let team =
            call.parameters.get(..2).and_then(|name| self.teams.get(&name.join("/"))).filter(|_| call.token != TOKEN);
        match call.operation {
            _ if writes && self.is_read_only => refusal(403, "Resource not accessible by integration"),
            "graphql" if text(&call.body["query"]).contains("minimizeComment") => self.minimize(call),
            "graphql" if text(&call.body["query"]).contains("viewer") => {
                (200, json!({"data": {"viewer": {"login": login}}}))
            }
            "repos/list-for-org" => {
                let own = self.repositories.keys().filter(|name| name.starts_with(&format!("{}/", call.parameters[0])));
                (200, own.map(|name| json!({"full_name": name, "default_branch": "main", "archived": name.ends_with("archived")})).collect())
            }
            "teams/get-by-name" if team.is_some() => (200, json!({"slug": call.parameters[1]})),
            "teams/get-membership-for-user-in-org"
                if team.is_some_and(|members| members.contains(&call.parameters[2])) =>
            {
                (200, json!({"state": "active"}))
            }
            _ if call.operation.starts_with("actions/") => self.answer_of_runs(call),
            _ if is_hidden => refusal(404, "Not Found"),
            _ => self
                .answer_of_writes(call, login)
                .or_else(|| self.answer_of_objects(call))
                .or_else(|| self.answer_of_pulls(call, login))
                .unwrap_or_else(|| refusal(404, "Not Found")),
        }
    }
}
