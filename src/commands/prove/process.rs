//! Runs Claude Code in a throwaway home, and leaves no process behind.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use crate::base::wording::excerpt;
use crate::source::syntax::text::decode_utf8;

pub struct Claude {
    pub binary: PathBuf,
    pub home: PathBuf,
    pub api_url: String,
    pub timeout: Duration,
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Claude {
    pub async fn run(&self, dir: &Path, arguments: &[String], variables: &[(String, String)]) -> Result<Printed> {
        // Files and not pipes, which a stray grandchild could hold open.
        let (stdout, stderr) = (self.home.join("stdout"), self.home.join("stderr"));
        let mut command = Command::new(&self.binary);
        command
            .args(arguments)
            .current_dir(dir)
            .env_clear()
            .envs(variables.iter().cloned())
            .envs(["PATH", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(["HOME", "USERPROFILE", "TMPDIR", "CLAUDE_CODE_TMPDIR"].map(|name| (name, &self.home)));
        command.envs([
            ("ANTHROPIC_BASE_URL", &*self.api_url),
            ("ANTHROPIC_API_KEY", "none-needed"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
        command
            .stdin(Stdio::null())
            .stdout(std::fs::File::create(&stdout)?)
            .stderr(std::fs::File::create(&stderr)?)
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let stop = crate::base::signals::stop_requested()?;
        let mut child = command.spawn().with_context(|| {
            format!("cannot run {}; --claude takes the path of a Claude Code binary", self.binary.display())
        })?;
        let _group = Group(child.id());
        tokio::select! {
            status = child.wait() => { status?; }
            () = tokio::time::sleep(self.timeout) => bail!(
                "{} did not finish in {} s and was stopped; is it Claude Code? If it is only slow, raise --timeout",
                self.binary.display(),
                self.timeout.as_secs()
            ),
            () = stop => bail!("interrupted"),
        }
        let read = |path: &Path| std::fs::read(path).map(|bytes| excerpt(&decode_utf8(&bytes), 200));
        Ok(Printed { stdout: read(&stdout)?, stderr: read(&stderr)? })
    }
}

/// Ends the process group that we started, however the run ends.
#[cfg_attr(not(unix), expect(dead_code))]
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}
