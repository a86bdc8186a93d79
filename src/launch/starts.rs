//! Where walks start: the scripts that name Claude Code, all that may call those, and hooks.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use rayon::prelude::*;
use regex::bytes::Regex;

use super::kinds::{self, Kind};
use super::signs;
use crate::base::cause::Place;
use crate::source::syntax::{json, text};
use crate::source::{Found, Id, Snapshot, path};

/// Past this many rounds of looking for callers, every script that is left counts as one.
const MAX_CALLERS_DEEP: usize = 64;
/// `index.ts` may be the name of a thousand files. Past this many, the name of its folder must be mentioned too.
const MAX_PROGRAMS_OF_A_NAME: usize = 8;

pub struct Candidate {
    pub path: String,
    pub kind: Kind,
    pub id: Id,
}

#[derive(Clone)]
pub struct HookStart {
    pub command: String,
    /// With these, the command is a program and no shell is used.
    pub args: Option<Vec<String>>,
    /// What the settings put into its environment.
    pub env: Vec<(String, String)>,
    pub place: Place,
    /// The folder of the scope or the plugin that declares it.
    pub dir: String,
    pub project_dir: String,
}

impl HookStart {
    /// Its command with its arguments, to be searched.
    pub fn text(&self) -> String {
        Vec::from_iter([&self.command].into_iter().chain(self.args.iter().flatten()).map(String::as_str)).join(" ")
            + " "
    }
}

/// Which of a repository's Python and JavaScript files are looked into. There may be a great many.
#[derive(Clone, Copy)]
pub enum Programs<'a> {
    All,
    /// These, and those that a script or a hook names.
    Named(&'a HashSet<&'a str>),
}

/// A script that names Claude Code, or that may call one which does.
pub struct ScriptStart {
    pub path: String,
    pub kind: Kind,
    pub bytes: Arc<[u8]>,
    pub names_claude: bool,
    /// Text that a file cannot call it without.
    pub called_as: Vec<String>,
}

pub struct Starts {
    pub scripts: Vec<ScriptStart>,
    pub hooks: Vec<HookStart>,
    /// Scripts too large to look into.
    pub too_large: Vec<String>,
    /// Files that are as large, and are most likely binaries or bundles.
    pub passed_over: Vec<String>,
}

impl Starts {
    pub fn find(
        snapshot: &Snapshot,
        candidates: &[Candidate],
        programs: Programs,
        hooks: Vec<HookStart>,
    ) -> Result<Self> {
        let store = &snapshot.store;
        let (all_programs, scripts): (Vec<&Candidate>, Vec<&Candidate>) =
            candidates.iter().partition(|candidate| candidate.kind.is_program());
        let held = store.sift("scripts", &ids(&scripts), |bytes| !kinds::is_binary(bytes))?;
        let (mut texts, mut too_large, mut passed_over) = (Vec::new(), Vec::new(), Vec::new());
        for script in scripts.into_iter().filter(|script| held.contains(&script.id)) {
            match store.read(script.id)?.bytes() {
                Some(bytes) if text::is_utf16(&bytes) => texts.push((script, text::decode(&bytes).into_bytes().into())),
                Some(bytes) => texts.push((script, bytes)),
                // Binaries are often this large, and are not where launches are written.
                None if script.kind == Kind::Executable => passed_over.push(script.path.clone()),
                None => too_large.push(script.path.clone()),
            }
        }
        let commands = Vec::from_iter(hooks.iter().map(HookStart::text));
        let sources =
            Vec::from_iter(texts.iter().map(|(_, bytes)| &**bytes).chain(commands.iter().map(String::as_bytes)));
        let vendored = vendored_scripts(snapshot, &sources)?;
        let chosen = match programs {
            Programs::All => all_programs,
            Programs::Named(given) => named_programs(all_programs, &sources, given),
        };
        for script in &vendored {
            texts.extend(store.read(script.id)?.bytes().map(|bytes| (script, bytes)));
        }
        let launching = store.sift("programs", &ids(&chosen), |bytes| {
            signs::may_launch(bytes, true) || signs::may_run_a_script(bytes)
        })?;
        for program in chosen.into_iter().filter(|program| launching.contains(&program.id)) {
            match store.read(program.id)?.bytes() {
                Some(bytes) => texts.push((program, bytes)),
                // So are bundles.
                None if program.kind == Kind::Tsx => passed_over.push(program.path.clone()),
                None => too_large.push(program.path.clone()),
            }
        }
        Ok(Self { scripts: with_callers(texts)?, hooks, too_large, passed_over })
    }
}

/// Those of `texts` that name Claude Code, then those that may call one of them, and so on.
fn with_callers(texts: Vec<(&Candidate, Arc<[u8]>)>) -> Result<Vec<ScriptStart>> {
    let (mut newest, mut others): (Vec<_>, Vec<_>) =
        texts.into_par_iter().partition(|(script, bytes)| signs::is_worth_parsing(&script.path, script.kind, bytes));
    others.retain(|(script, bytes)| match script.kind.is_program() {
        true => {
            !kinds::is_test(&script.path) && bytes.len() <= signs::LARGE_PROGRAM_BYTES && signs::may_run_a_script(bytes)
        }
        false => !signs::is_stubbed_test(&script.path, bytes),
    });
    let (mut found, mut names) = (Vec::new(), Vec::new());
    for depth in 0.. {
        let known = names.len();
        // A package's tasks are picked by the scripts that they name, so those come first.
        newest.sort_by_key(|(script, _)| script.kind == Kind::PackageJson);
        for (script, bytes) in newest {
            let called_as = names_that_call(script, &bytes, &names);
            names.extend(called_as.clone());
            found.push(ScriptStart {
                path: script.path.clone(),
                kind: script.kind,
                bytes,
                names_claude: depth == 0,
                called_as,
            });
        }
        let search = AhoCorasick::new(&names[known..])?;
        // A program must name such a script itself. In its text `make ` is prose, and `index.js` an import.
        let files = names.iter().filter(|name| depth == 0 && signs::RUN_BY_PROGRAMS.contains(&path::extension(name)));
        let files = AhoCorasick::new(files)?;
        (newest, others) = others.into_par_iter().partition(|(script, bytes)| match script.kind.is_program() {
            true => files.is_match(&**bytes),
            false => depth == MAX_CALLERS_DEEP || search.is_match(&**bytes),
        });
        if newest.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// The scripts in folders of other people's code that the repository's own name by their paths.
fn vendored_scripts(snapshot: &Snapshot, sources: &[&[u8]]) -> Result<Vec<Candidate>> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        let folders = kinds::VENDORED.map(regex::escape).join("|");
        Regex::new(&format!(r"(?-u)(?:[\w.-]+/)*(?:{folders})/[\w./@-]+")).expect("valid")
    });
    static FOLDER: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(kinds::VENDORED.map(|name| format!("{name}/"))).expect("valid"));
    let mentions = sources.par_iter().filter(|text| FOLDER.is_match(**text)).flat_map_iter(|text| PATH.find_iter(text));
    let named: BTreeSet<String> =
        mentions.map(|found| String::from_utf8_lossy(found.as_bytes()).into_owned()).collect();
    let mut scripts = BTreeMap::new();
    // What stands before the folder may be a variable's name.
    for name in named.iter().flat_map(|name| [Some(&**name), name.split_once('/').map(|(_, rest)| rest)]).flatten() {
        if let Found::File { path, id } = snapshot.resolve(name)?
            && path.split('/').any(kinds::is_vendored)
        {
            let kind = Kind::by_name(path::parent(&path), path::name(&path))
                .or(kinds::has_no_ending(&path).then_some(Kind::Executable));
            scripts.extend(kind.map(|kind| (path.clone(), Candidate { path, kind, id })));
        }
    }
    Ok(scripts.into_values().collect())
}

fn ids(candidates: &[&Candidate]) -> Vec<Id> {
    candidates.iter().map(|candidate| candidate.id).collect()
}

/// The names of the files that code mentions, or runs as Python modules.
fn program_names(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    static FILE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)[\w.-]+\.(py|[cm]?[jt]s)\b").expect("valid"));
    static MODULE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u) -m (?:\w+\.)*(\w+)").expect("valid"));
    let modules =
        MODULE.captures_iter(text).flat_map(|module| [[&module[1], b".py"].concat(), b"__main__.py".to_vec()]);
    FILE.find_iter(text).map(|name| name.as_bytes().to_vec()).chain(modules)
}

fn named_programs<'a>(programs: Vec<&'a Candidate>, sources: &[&[u8]], given: &HashSet<&str>) -> Vec<&'a Candidate> {
    let mut named_in: HashMap<Vec<u8>, BTreeSet<usize>> = HashMap::new();
    for (index, text) in sources.iter().enumerate() {
        program_names(text).for_each(|name| _ = named_in.entry(name).or_default().insert(index));
    }
    let (mut chosen, others): (Vec<_>, Vec<_>) =
        programs.into_iter().partition(|program| given.contains(&*program.path));
    let mut by_name: BTreeMap<&str, Vec<&Candidate>> = BTreeMap::new();
    for program in others.into_iter().filter(|program| named_in.contains_key(path::name(&program.path).as_bytes())) {
        by_name.entry(path::name(&program.path)).or_default().push(program);
    }
    for (name, mut namesakes) in by_name {
        if namesakes.len() > MAX_PROGRAMS_OF_A_NAME {
            let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte);
            let words: HashSet<&[u8]> =
                named_in[name.as_bytes()].iter().flat_map(|index| sources[*index].split(is_gap)).collect();
            namesakes.retain(|program| {
                path::parent(&program.path).as_bytes().rsplit(is_gap).take(1).all(|folder| words.contains(folder))
            });
        }
        chosen.extend(namesakes);
    }
    chosen
}

/// Text that a file cannot call this script without. `leads` is such text for other scripts.
fn names_that_call(script: &Candidate, bytes: &[u8], leads: &[String]) -> Vec<String> {
    let name = path::name(&script.path);
    match script.kind {
        Kind::Workflow if path::stem(name) == "action" => {
            vec![format!("./{}", path::parent(&script.path)), format!("/{}\n", path::parent(&script.path))]
        }
        Kind::Makefile => {
            vec!["make ".to_owned(), "(MAKE)".to_owned(), format!(" {name}"), format!("/{name}"), "*.mk".to_owned()]
        }
        Kind::Justfile => vec!["just ".to_owned(), name.to_owned()],
        Kind::PackageJson => {
            let runners = ["run", "npm", "yarn", "bun", "-s", "--silent", "--if-present"];
            let tasks = launching_tasks(bytes, leads);
            tasks.iter().flat_map(|task| runners.map(|runner| format!("{runner} {task}"))).collect()
        }
        Kind::Python => {
            let module = script.path.trim_end_matches(".py").trim_end_matches("/__main__");
            let from_each_folder = module.match_indices('/').map(|(at, _)| &module[at + 1..]).chain([module]);
            from_each_folder.map(|module| format!("-m {}", module.replace('/', "."))).chain([name.to_owned()]).collect()
        }
        _ => vec![name.to_owned()],
    }
}

/// The `scripts` of a package.json that may lead to a launch, themselves or through one another.
fn launching_tasks(package: &[u8], leads: &[String]) -> HashSet<String> {
    let Ok(root) = json::parse(&text::decode(package)) else { return HashSet::new() };
    let Ok(search) = AhoCorasick::new(leads) else { return HashSet::new() };
    let (mut callers, mut pending): (HashMap<&str, Vec<&str>>, Vec<&str>) = Default::default();
    for task in root.members_at("scripts") {
        let code = task.value.as_str().unwrap_or_default();
        // concurrently is given `"npm:review"`.
        let words = code.split([' ', '"', '\'', ';']).map(|word| word.strip_prefix("npm:").unwrap_or(word));
        words.for_each(|word| callers.entry(word.trim_end_matches('*')).or_default().push(&task.key));
        pending.extend((signs::may_launch(code.as_bytes(), false) || search.is_match(code)).then_some(&*task.key));
    }
    let mut tasks = HashSet::new();
    while let Some(task) = pending.pop() {
        // `check:*` runs `check:review`.
        let groups = task.match_indices(':').map(|(at, _)| &task[..=at]);
        pending.extend(groups.chain([task]).filter_map(|name| callers.remove(name)).flatten());
        // `prereview` is run by `npm run review`.
        tasks.extend([task, task.trim_start_matches("pre").trim_start_matches("post")].map(str::to_owned));
    }
    tasks
}

/// Whether a changed file that no script is known to read may still be sourced or run by a program that launches.
pub fn may_be_used_by_a_program(bytes: &[u8]) -> bool {
    signs::may_prepare_a_launch(bytes)
}
