//! Where walks start: the scripts that name Claude Code, all that may call those, and hooks.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use anyhow::Result;
use rayon::prelude::*;
use regex::bytes::Regex;

use super::kinds::{self, Kind};
use crate::base::cause::Place;
use crate::source::syntax::{Node, json, text};
use crate::source::{Id, Store, path};

const MAX_CALLERS_DEEP: usize = 12;
/// `index.ts` may be the name of a thousand files, which says nothing of any of them.
const MAX_PROGRAMS_OF_A_NAME: usize = 8;

pub struct Candidate {
    pub path: String,
    pub kind: Kind,
    pub id: Id,
}

pub struct HookStart {
    pub command: String,
    pub place: Place,
    /// The folder of the scope or the plugin that declares it.
    pub dir: String,
    pub project_dir: String,
}

/// Which of a repository's Python and JavaScript files are looked into. There may be a great many.
#[derive(Clone, Copy)]
pub enum Programs<'a> {
    All,
    /// These, and those that a script or a hook names.
    Named(&'a HashSet<&'a str>),
}

pub struct Starts {
    pub scripts: Vec<(String, Kind)>,
    pub hooks: Vec<HookStart>,
    /// Scripts too large to look into.
    pub too_large: Vec<String>,
}

impl Starts {
    pub fn find(
        store: &Store,
        candidates: &[Candidate],
        programs: Programs,
        mut hooks: Vec<HookStart>,
    ) -> Result<Self> {
        let (all_programs, scripts): (Vec<&Candidate>, Vec<&Candidate>) =
            candidates.iter().partition(|candidate| candidate.kind.is_program());
        let held = store.sift("scripts", &ids(&scripts), |bytes| !kinds::is_binary(bytes))?;
        let (mut texts, mut too_large) = (Vec::new(), Vec::new());
        for script in scripts.into_iter().filter(|script| held.contains(&script.id)) {
            match store.read(script.id)?.bytes() {
                Some(bytes) if text::is_utf16(&bytes) => texts.push((script, text::decode(&bytes).into_bytes().into())),
                Some(bytes) => texts.push((script, bytes)),
                // Binaries are often this large, and are not where launches are written.
                None if script.kind == Kind::Executable => {}
                None => too_large.push(script.path.clone()),
            }
        }
        let chosen = match programs {
            Programs::All => all_programs,
            Programs::Named(given) => {
                let sources =
                    texts.iter().map(|(_, bytes)| &**bytes).chain(hooks.iter().map(|hook| hook.command.as_bytes()));
                named_programs(all_programs, &sources.flat_map(program_names).collect(), given)
            }
        };
        let launching = store.sift("programs", &ids(&chosen), |bytes| kinds::may_launch(bytes, true))?;
        let mut found: Vec<&Candidate> = Vec::new();
        for program in chosen.into_iter().filter(|program| launching.contains(&program.id)) {
            match store.read(program.id)?.bytes() {
                Some(_) => found.push(program),
                // So are bundles.
                None if program.kind == Kind::Tsx => {}
                None => too_large.push(program.path.clone()),
            }
        }

        let (mut newest, mut others): (Vec<_>, Vec<_>) =
            texts.into_par_iter().partition(|(_, bytes)| kinds::may_launch(bytes, false));
        let mut names: Vec<String> = found.iter().map(|program| path::name(&program.path).to_owned()).collect();
        for _ in 0..MAX_CALLERS_DEEP {
            found.extend(newest.iter().map(|(script, _)| *script));
            let earlier = names.clone();
            names.extend(newest.iter().flat_map(|(script, bytes)| names_that_call(script, bytes, &earlier)));
            let search = AhoCorasick::new(&names)?;
            (newest, others) = others.into_par_iter().partition(|(_, bytes)| search.is_match(&**bytes));
            if newest.is_empty() {
                hooks
                    .retain(|hook| search.is_match(&hook.command) || kinds::may_launch(hook.command.as_bytes(), false));
                break;
            }
        }
        found.sort_by_key(|script| &script.path);
        Ok(Self { scripts: found.iter().map(|script| (script.path.clone(), script.kind)).collect(), hooks, too_large })
    }
}

fn ids(candidates: &[&Candidate]) -> Vec<Id> {
    candidates.iter().map(|candidate| candidate.id).collect()
}

fn program_names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)[\w.-]+\.(py|[cm]?[jt]s)\b").expect("valid"));
    NAME.find_iter(text).map(|name| name.as_bytes())
}

fn named_programs<'a>(
    programs: Vec<&'a Candidate>,
    named: &HashSet<&[u8]>,
    given: &HashSet<&str>,
) -> Vec<&'a Candidate> {
    let (mut chosen, others): (Vec<_>, Vec<_>) =
        programs.into_iter().partition(|program| given.contains(&*program.path));
    let mut by_name: BTreeMap<&str, Vec<&Candidate>> = BTreeMap::new();
    for program in others.into_iter().filter(|program| named.contains(path::name(&program.path).as_bytes())) {
        by_name.entry(path::name(&program.path)).or_default().push(program);
    }
    chosen.extend(by_name.into_values().filter(|namesakes| namesakes.len() <= MAX_PROGRAMS_OF_A_NAME).flatten());
    chosen
}

/// Text that a file cannot call this script without. `leads` is such text for other scripts.
fn names_that_call(script: &Candidate, bytes: &[u8], leads: &[String]) -> Vec<String> {
    let name = path::name(&script.path);
    match script.kind {
        Kind::Workflow if name.starts_with("action.") => {
            vec![format!("./{}", path::parent(&script.path)), format!("/{}\n", path::parent(&script.path))]
        }
        Kind::Makefile => {
            vec!["make ".to_owned(), "(MAKE)".to_owned(), format!(" {name}"), format!("/{name}"), "*.mk".to_owned()]
        }
        Kind::Justfile => vec!["just ".to_owned(), name.to_owned()],
        Kind::PackageJson => {
            let Ok(root) = json::parse(&text::decode(bytes)) else { return Vec::new() };
            let may_launch = |code: &str| code.contains("claude") || leads.iter().any(|lead| code.contains(lead));
            let tasks = root
                .get("scripts")
                .map_or(&[][..], Node::members)
                .iter()
                .filter(|task| may_launch(&task.value.to_js_string()));
            tasks
                .flat_map(|task| ["run", "npm", "yarn", "bun"].map(|runner| format!("{runner} {}", task.key)))
                .collect()
        }
        _ => vec![name.to_owned()],
    }
}
