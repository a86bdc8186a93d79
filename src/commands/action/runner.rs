//! What the runner tells a step, and the files through which the step answers.

use std::io::Write;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::base::variables::variable;

pub fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| {
        format!("{name} is not set; `forkfence action` runs in GitHub Actions, and `forkfence check` anywhere else")
    })
}

pub struct Event {
    pub name: String,
    payload: Vec<u8>,
}

impl Event {
    pub fn from_env() -> Result<Self> {
        let (name, path) = (required("GITHUB_EVENT_NAME")?, required("GITHUB_EVENT_PATH")?);
        let payload = std::fs::read(&path)
            .with_context(|| format!("cannot read the event file {path}; check GITHUB_EVENT_PATH"))?;
        Ok(Self { name, payload })
    }

    pub fn payload<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.payload)
            .with_context(|| format!("the event file is not a `{}` payload; check GITHUB_EVENT_PATH", self.name))
    }
}

/// Adds to the file that a variable names, if it is set.
pub fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).with_context(|| format!("cannot write {name}, {path}"))
}

pub fn set_outputs(failed: bool, errors: usize, warnings: usize) -> Result<()> {
    let verdict = if failed { "fail" } else { "pass" };
    append("GITHUB_OUTPUT", &format!("verdict={verdict}\nerrors={errors}\nwarnings={warnings}\n"))
}
