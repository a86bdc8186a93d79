//! Whether a launch can fork, and the line that decides it.

use super::invocation::{Mistake, Style};
use super::site::{Site, outside};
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
        let known = Self::by_its_posture(site, session);
        let unknown =
            |(decided_by, reason): (Place, String), from: Self| Self { forks: None, decided_by, reason, ..from };
        if site.invocation.style == Style::Remote {
            let runner = if site.invocation.action.is_some() { "an action" } else { "a workflow" };
            return unknown((known.decided_by.clone(), format!("{runner} in another repository runs it")), known);
        }
        if site.flags.is_ultrareview {
            let reason = "it runs in Anthropic's cloud, with no conversation to inherit".to_owned();
            return Self { forks: Some(Forks::Closed), decided_by: site.place(0), reason, is_pinned: true, ..known };
        }
        let has_no_forks = site.invocation.version.is_some_and(|version| !version.has_forks());
        let is_settled = session.cannot_delegate.is_some() || has_no_forks;
        if !is_settled && let Some((place, what)) = doubt(site, session) {
            return unknown((place, format!("{what} cannot be known without running it")), known);
        }
        let known = if known.forks == Some(Forks::Open) { known.with_why_it_is_open(site, session) } else { known };
        // That repository's settings may close forks, or may not.
        if !is_settled && site.is_in_another_repository() && session.posture.rule.is_none() {
            let (line, reason) = outside(site.disk, &site.invocation.cwd);
            return unknown((site.place(line), reason), known);
        }
        known
    }

    fn by_its_posture(site: &Site, session: &Session) -> Self {
        let (posture, version) = (&session.posture, site.invocation.version);
        let (place, mut reason) = posture.reason();
        let is_declared = posture.variable.is_some() || posture.rule.is_some();
        let is_by_default = place.is_none() || (!posture.fork_mode && !is_declared);
        if is_by_default && let Some(version) = version {
            let default = if posture.fork_mode { "forks" } else { "does not fork" };
            reason = format!("it installs Claude Code {version}, which {default} unless told otherwise");
        }
        Self {
            forks: Some(posture.forks),
            decided_by: place.cloned().unwrap_or_else(|| site.place(0)),
            reason,
            advice: None,
            escapes_root: false,
            is_pinned: is_declared || posture.side_effect.is_some() || version.is_some(),
        }
    }

    fn with_why_it_is_open(mut self, site: &Site, session: &Session) -> Self {
        if let Some((place, reason)) = escape(site, session) {
            self = Self { decided_by: place, reason, escapes_root: true, ..self };
        }
        if let Some(Mistake { line, reason, advice }) = site.invocation.mistake {
            self = Self { decided_by: site.place(line), reason: reason.to_owned(), advice: Some(advice), ..self };
        }
        self
    }
}

/// The line and the name of a value from elsewhere that could change the posture.
type Doubt = Option<(Place, &'static str)>;

fn doubt(site: &Site, session: &Session) -> Doubt {
    let rule = session.posture.rule.as_ref();
    // Nothing overrides a deny flag, and only what is loaded can change a deny rule.
    if rule.is_some_and(|rule| site.flags.denied.iter().any(|flag| flag.text == rule.text)) {
        return None;
    }
    let of_loading = unknown_arguments(site).or_else(|| unknown_folder(site, session));
    if rule.is_some() {
        return of_loading;
    }
    of_loading
        .or_else(|| unknown_settings(site, session))
        .or_else(|| unknown_variable(site, session))
        .or_else(|| unknown_tools(site, session))
}

fn any_settings_declare(site: &Site) -> bool {
    site.configuration.dirs().any(|dir| site.configuration.settings_posture(dir).declared())
}

fn unknown_arguments(site: &Site) -> Doubt {
    if let Some(line) = site.flags.open_ended {
        return Some((site.place(line), "its further arguments"));
    }
    let sources = site.flags.setting_sources.as_ref()?;
    (!sources.is_known() && any_settings_declare(site)).then(|| (site.place(sources.line), "which settings it loads"))
}

fn unknown_folder(site: &Site, session: &Session) -> Doubt {
    let (Site { flags, disk, .. }, cwd) = (site, &site.invocation.cwd);
    let is_unknown = !cwd.is_known() || (disk.is_uncertain && disk.checkout_of(&cwd.text).is_none());
    let is_closed_by_flag = session.posture.rule.is_some() && (site.dir().is_none() || flags.settings.is_some());
    let loads_its_settings = flags.loads("project") || flags.loads("local");
    (is_unknown && !is_closed_by_flag && loads_its_settings && any_settings_declare(site))
        .then(|| (site.place(cwd.line), "its folder"))
}

fn unknown_settings(site: &Site, session: &Session) -> Doubt {
    let (invocation, posture) = (site.invocation, &session.posture);
    if !posture.unseen {
        return None;
    }
    // Any settings beat a variable of the process, but only `--settings` beats the project's.
    let is_from_process = posture.variable.as_ref().is_none_or(|variable| {
        invocation.env.get(FORK_VARIABLE).is_some_and(|word| site.place(word.line) == variable.place)
    });
    let (mut given, written) = (site.flags.settings.as_ref(), site.written_over(SETTINGS_PATH));
    if is_from_process {
        given = given.or(written.as_ref()).or(invocation.user_settings.first());
    }
    (given.is_some() || posture.forks != Forks::Closed)
        .then(|| (site.place(given.map_or(0, |given| given.line)), "its settings"))
}

fn unknown_variable(site: &Site, session: &Session) -> Doubt {
    match &session.posture.variable {
        Some(variable) if variable.value.contains(UNKNOWN) => Some((variable.place.clone(), "the variable's value")),
        None if site.invocation.env_unknown => Some((site.place(0), "its environment")),
        _ => None,
    }
}

fn unknown_tools(site: &Site, session: &Session) -> Doubt {
    if session.posture.forks == Forks::Closed {
        return None;
    }
    let may_name_agent = |rule: &str| {
        rule.contains(UNKNOWN) && !rule.starts_with(|c: char| c.is_ascii_alphabetic() && c != 'A' && c != 'T')
    };
    if let Some(rule) = session.deny_rules().find(|rule| may_name_agent(&rule.text)) {
        return Some((rule.place.clone(), "which tools it denies"));
    }
    let tool = site.flags.tools.iter().flatten().find(|tool| !tool.is_known())?;
    Some((site.place(tool.line), "which tools it has"))
}

/// The line by which an open launch gets out from under the root's posture.
fn escape(site: &Site, session: &Session) -> Option<(Place, String)> {
    let (Site { flags, invocation, disk, .. }, root) = (site, site.configuration.settings_posture(""));
    if root.forks == Forks::Open || !root.declared() {
        return None;
    }
    let drops_posture = !flags.loads("project") || (!flags.loads("local") && session.posture.variable.is_none());
    if drops_posture && let Some(Word { text, line, .. }) = flags.setting_sources.as_ref() {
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
