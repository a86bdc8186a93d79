//! Whether a launch can fork, and the line that decides it.

use super::disk::Disk;
use super::invocation::Style;
use super::weigh::Site;
use crate::base::cause::Place;
use crate::base::wording::code;
use crate::claude::flags::{UNKNOWN, Word};
use crate::claude::posture::Forks;
use crate::claude::session::Session;
use crate::claude::{FORK_VARIABLE, SETTINGS_PATH};
use crate::source::path;

#[derive(Clone, Debug)]
pub struct Verdict {
    /// `None` where it cannot be known without running something.
    pub forks: Option<Forks>,
    pub decided_by: Place,
    pub reason: String,
    /// What to do, where the usual advice would not work.
    pub advice: Option<&'static str>,
    /// It does not load the root's posture.
    pub escapes_root: bool,
    /// Whether it can fork does not depend on the version that happens to be installed.
    pub is_pinned: bool,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        self.forks.map_or("unknown", Forks::name)
    }

    pub(super) fn of(site: &Site, session: &Session) -> Self {
        let (posture, invocation) = (&session.posture, site.invocation);
        let (place, reason) = posture.reason();
        let mut verdict = Self {
            forks: Some(posture.forks),
            decided_by: place.cloned().unwrap_or_else(|| site.place(0)),
            reason,
            advice: None,
            escapes_root: false,
            is_pinned: posture.variable.is_some()
                || posture.rule.is_some()
                || posture.side_effect.is_some()
                || invocation.version.is_some(),
        };
        if let Some(version) = invocation
            .version
            .filter(|_| place.is_none() || !posture.fork_mode && posture.variable.is_none() && posture.rule.is_none())
        {
            let default = if posture.fork_mode { "forks" } else { "does not fork" };
            verdict.reason = format!("it installs Claude Code {version}, which {default} unless told otherwise");
        }
        let is_settled =
            session.cannot_delegate.is_some() || invocation.version.is_some_and(|version| !version.has_forks());
        if invocation.style == Style::Remote {
            (verdict.forks, verdict.reason) = (None, "a workflow in another repository runs it".to_owned());
        } else if let Some((place, what)) = doubt(site, session).filter(|_| !is_settled) {
            (verdict.forks, verdict.decided_by, verdict.reason) =
                (None, place, format!("{what} cannot be known without running it"));
        } else if posture.forks == Forks::Open {
            if let Some((place, reason)) = escape(site, session) {
                (verdict.decided_by, verdict.reason, verdict.escapes_root) = (place, reason, true);
            }
            if let Some(mistake) = &invocation.mistake {
                (verdict.decided_by, verdict.reason, verdict.advice) =
                    (site.place(mistake.line), mistake.reason.to_owned(), Some(mistake.advice));
            }
        }
        // That repository's settings may close forks, or may not.
        if site.is_in_another_repository() && posture.rule.is_none() && !is_settled && verdict.forks.is_some() {
            let (line, reason) = outside(site.disk, &invocation.cwd);
            (verdict.forks, verdict.decided_by, verdict.reason) = (None, site.place(line), reason);
        }
        verdict
    }
}

/// The line and the name of a value from elsewhere that could change the posture.
fn doubt(site: &Site, session: &Session) -> Option<(Place, &'static str)> {
    let (Site { flags, invocation, configuration, disk, .. }, posture) = (site, &session.posture);
    if posture.rule.as_ref().is_some_and(|rule| flags.denied.iter().any(|flag| flag.text == rule.text)) {
        return None;
    }
    let (is_open, by_rule, variable) =
        (posture.forks != Forks::Closed, posture.rule.is_some(), posture.variable.as_ref());
    let any_settings_declare = || configuration.dirs().any(|dir| configuration.settings_posture(dir).declared());
    let at = |line: u32, what: &'static str| Some((site.place(line), what));
    if let Some(line) = flags.open_ended {
        return at(line, "its further arguments");
    }
    if let Some(sources) =
        flags.setting_sources.as_ref().filter(|sources| !sources.is_known() && any_settings_declare())
    {
        return at(sources.line, "which settings it loads");
    }
    let is_folder_unknown =
        !invocation.cwd.is_known() || (disk.is_uncertain && disk.checkout_of(&invocation.cwd.text).is_none());
    let is_by_flag = by_rule && (site.dir().is_none() || flags.settings.is_some());
    if is_folder_unknown && !is_by_flag && (flags.loads("project") || flags.loads("local")) && any_settings_declare() {
        return at(invocation.cwd.line, "its folder");
    }
    if by_rule {
        return None;
    }
    if posture.unseen {
        let is_from_process = variable.is_none_or(|variable| {
            invocation.env.get(FORK_VARIABLE).is_some_and(|word| site.place(word.line) == variable.place)
        });
        let given = flags
            .settings
            .as_ref()
            .or(site.written_over(SETTINGS_PATH).filter(|_| is_from_process))
            .or(invocation.user_settings.first().filter(|_| is_from_process));
        if given.is_some() || is_open {
            return at(given.map_or(0, |given| given.line), "its settings");
        }
    }
    match variable {
        Some(variable) if variable.value.contains(UNKNOWN) => {
            return Some((variable.place.clone(), "the variable's value"));
        }
        None if invocation.env_unknown => return at(0, "its environment"),
        _ if !is_open => return None,
        _ => {}
    }
    let may_name_agent = |rule: &str| {
        rule.contains(UNKNOWN) && !rule.starts_with(|c: char| c.is_ascii_alphabetic() && c != 'A' && c != 'T')
    };
    if let Some(rule) = session.deny_rules().find(|rule| may_name_agent(&rule.text)) {
        return Some((rule.place.clone(), "which tools it denies"));
    }
    at(flags.tools.iter().flatten().find(|tool| !tool.is_known())?.line, "which tools it has")
}

/// The line by which an open launch gets out from under the root's posture.
fn escape(site: &Site, session: &Session) -> Option<(Place, String)> {
    let (Site { flags, invocation, disk, .. }, root) = (site, site.configuration.settings_posture(""));
    if root.forks == Forks::Open || !root.declared() {
        return None;
    }
    let drops_posture = !flags.loads("project") || (!flags.loads("local") && session.posture.variable.is_none());
    if let Some(Word { text, line, .. }) = flags.setting_sources.as_ref().filter(|_| drops_posture) {
        return Some((
            site.place(*line),
            format!("it loads only the setting sources {}, which drops the project's posture", code(text)),
        ));
    }
    let (line, reason) = match site.dir().as_deref() {
        Some("") if let Some(written) = site.written_over(SETTINGS_PATH) => {
            (written.line, format!("this command replaces `{SETTINGS_PATH}` before it starts"))
        }
        Some("") => {
            return site
                .absence_of(SETTINGS_PATH)
                .map(|cause| (cause.place, format!("the sparse checkout leaves out `{SETTINGS_PATH}`")));
        }
        Some(dir) => (
            invocation.cwd.line,
            format!("it starts in {}, where the root's `settings.json` is not loaded", code(path::shown(dir))),
        ),
        None => outside(disk, &invocation.cwd),
    };
    Some((site.place(line), reason))
}

/// Why a launch's folder is not one of the repository's.
pub(super) fn outside(disk: &Disk, cwd: &Word) -> (u32, String) {
    match (disk.checkout_of(&cwd.text), disk.checkouts.last()) {
        (Some((other, _)), _) => {
            (other.line, "it starts in a checkout of another repository, without this one's `.claude`".to_owned())
        }
        (None, None) => (0, "its job checks nothing out, so the repository's `.claude` is not on disk".to_owned()),
        (None, Some(checkout)) if cwd.line == 0 => (
            checkout.line,
            format!("the repository is checked out into {}, and it starts outside that folder", code(&checkout.folder)),
        ),
        (None, Some(_)) => (cwd.line, "it starts outside the repository, where its settings are not loaded".to_owned()),
    }
}
