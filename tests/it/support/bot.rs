//! Runs `forkfence serve` against the fake, and delivers webhooks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use super::forkfence;
use super::github::{APP_ID, GitHub, private_key};

pub const SECRET: &str = "It's a Secret to Everybody";

/// A key and a database: SQLite, or a new one on the server that `FORKFENCE_TEST_POSTGRES` names.
pub struct Deployment {
    dir: TempDir,
    pub database: String,
    api: String,
}

impl Deployment {
    pub fn new(github: &GitHub) -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::write(dir.path().join("key.pem"), private_key()).unwrap();
        let database = std::env::var("FORKFENCE_TEST_POSTGRES").map_or_else(
            |_| format!("sqlite:{}/forkfence.db", dir.path().display()),
            |server| {
                let name = format!("test_{:016x}", fastrand::u64(..));
                execute(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}"));
                format!("{server}/{name}")
            },
        );
        Self { dir, database, api: github.url() }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = forkfence(self.dir.path(), arguments);
        command.envs([
            ("FORKFENCE_APP_ID", APP_ID),
            ("FORKFENCE_PRIVATE_KEY_FILE", "key.pem"),
            ("FORKFENCE_WEBHOOK_SECRET", SECRET),
            ("FORKFENCE_DATABASE_URL", &self.database),
            ("GITHUB_API_URL", &self.api),
        ]);
        command
    }

    pub fn start(&self) -> Bot {
        let mut child = self.command(&["serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let first = lines.next().unwrap_or_default();
        let address =
            first.split("listening on ").nth(1).unwrap_or_else(|| panic!("the bot did not start: {first}")).to_owned();
        let log = Arc::<Mutex<String>>::default();
        let writer = log.clone();
        std::thread::spawn(move || lines.for_each(|line| *writer.lock().unwrap() += &(line + "\n")));
        Bot { child, address, log }
    }
}

pub fn execute(database: &str, statement: &str) {
    use sqlx::Connection;
    sqlx::any::install_default_drivers();
    super::github::RUNTIME.block_on(async {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statement.to_owned()))
            .execute(&mut sqlx::AnyConnection::connect(database).await.unwrap())
            .await
            .unwrap()
    });
}

/// Dropping it sends SIGKILL.
pub struct Bot {
    pub child: Child,
    pub address: String,
    pub log: Arc<Mutex<String>>,
}

pub fn signature(body: &[u8]) -> String {
    let tag = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, SECRET.as_bytes()), body);
    tag.as_ref().iter().fold("sha256=".to_owned(), |hex, byte| format!("{hex}{byte:02x}"))
}

/// The status and the body. `None` if no answer comes.
pub fn http(address: &str, line: &str, headers: &str, body: &[u8]) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(address).ok()?;
    let length =
        if headers.contains("content-length") { String::new() } else { format!("content-length: {}\r\n", body.len()) };
    stream
        .write_all(
            &[
                format!("{line} HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n{length}{headers}\r\n").as_bytes(),
                body,
            ]
            .concat(),
        )
        .ok()?;
    let mut reply = String::new();
    _ = stream.read_to_string(&mut reply);
    Some((reply.get(9..12)?.parse().ok()?, reply.split_once("\r\n\r\n")?.1.to_owned()))
}

pub fn deliver(address: &str, id: &str, event: &str, body: &[u8]) -> Option<u16> {
    let headers =
        format!("x-github-event: {event}\r\nx-github-delivery: {id}\r\nx-hub-signature-256: {}\r\n", signature(body));
    http(address, "POST /webhook", &headers, body).map(|(status, _)| status)
}

/// Waits for what must come sooner or later. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(240), "{what} never came");
        std::thread::sleep(Duration::from_millis(25));
    }
}

impl Bot {
    #[track_caller]
    pub fn send(&self, event: &str, payload: &Value) {
        assert_eq!(
            deliver(&self.address, &format!("{:032x}", fastrand::u128(..)), event, payload.to_string().as_bytes()),
            Some(202)
        );
    }

    /// The sum of the samples whose line starts with `name`.
    pub fn metric(&self, name: &str) -> u64 {
        let (_, text) = http(&self.address, "GET /metrics", "", b"").expect("the bot answers");
        text.lines()
            .filter(|line| line.starts_with(name))
            .filter_map(|line| line.rsplit(' ').next()?.parse::<u64>().ok())
            .sum()
    }

    #[track_caller]
    pub fn settle(&self) {
        eventually("an empty queue", || self.metric("forkfence_jobs_waiting") == 0);
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
