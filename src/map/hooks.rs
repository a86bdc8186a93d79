//! The hooks of one side, with the scripts that they run and the messages that those print.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::Result;
use regex::Regex;

use super::Inventory;
use crate::base::cause::Place;
use crate::claude::hooks::{self, Hook, Kind};
use crate::launch::starts::HookStart;
use crate::source::syntax::text;
use crate::source::{Found, Id, Snapshot, path};

const MAX_SCRIPTS_OF_A_COMMAND: usize = 4;
const MAX_SCRIPT_BYTES: usize = 100_000;

pub struct DeclaredHook {
    pub hook: Hook,
    /// The folder of its scope or its plugin.
    pub dir: String,
    /// The agent whose own frontmatter declares it.
    pub agent: Option<String>,
    /// Its own prompt or command, and then each script that the command names.
    pub parts: Vec<Arc<Part>>,
}

/// Text that a hook runs. Many hooks may share one script.
#[derive(Default)]
pub struct Part {
    pub code: String,
    /// A prompt, or the sentences that code holds.
    pub messages: Vec<(Place, String)>,
    /// The first of them that tells its reader to review their own work.
    pub self_review: OnceLock<Option<Place>>,
}

impl DeclaredHook {
    pub fn start(&self, inventory: &Inventory) -> HookStart {
        // The layer with the highest precedence comes last, and so wins.
        let layers = inventory.scope_around(&self.dir).settings.iter().rev();
        HookStart {
            command: self.hook.text.clone(),
            args: self.hook.args.clone(),
            env: layers.flat_map(|layer| layer.hook_env.iter().cloned()).collect(),
            place: self.hook.place.clone(),
            dir: self.dir.clone(),
            project_dir: if inventory.is_only_a_plugin(&self.dir) { String::new() } else { self.dir.clone() },
        }
    }

    pub fn any_code(&self, test: impl Fn(&str) -> bool) -> bool {
        self.parts.iter().any(|part| test(&part.code))
    }
}

/// Those that run, each once.
pub fn declared(inventory: &Inventory) -> Vec<DeclaredHook> {
    let mut seen = HashSet::new();
    let declared = |hook: Hook, dir: &str, agent: Option<String>| DeclaredHook {
        hook,
        dir: dir.to_owned(),
        agent,
        parts: Vec::new(),
    };
    let mut all = Vec::new();
    // A plugin's folder comes after the scopes that enable it, and its hooks belong to the plugin.
    for scope in inventory.scopes.iter().rev().filter(|scope| scope.runs_hooks()) {
        let of_plugin = inventory.configuration.plugin_hooks(&scope.dir);
        let own = scope
            .hooks()
            .chain(of_plugin.iter().flat_map(|file| &file.hooks))
            .filter(|hook| path::below(&hook.place.path, &scope.dir).is_some());
        all.extend(
            own.filter(|hook| seen.insert((hook.place.clone(), hook.whole_text())))
                .map(|hook| declared(hook.clone(), &scope.dir, None)),
        );
    }
    for instruction in inventory
        .instructions
        .iter()
        .filter(|instruction| instruction.of.is_some() && inventory.scope_around(&instruction.dir).runs_hooks())
    {
        let definition = &instruction.definition;
        let agent = instruction.skill().is_none().then(|| definition.name.clone());
        let own = definition.document.fields().map(|fields| hooks::declared_in(&definition.real_path, fields));
        all.extend(own.into_iter().flatten().map(|hook| declared(hook, &instruction.dir, agent.clone())));
    }
    all
}

/// The repository's files that a command names, by their real paths.
pub fn files_named_by(command: &str, dir: &str, snapshot: &Snapshot) -> Result<Vec<(String, Id)>> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)[\w.-]+(/[\w.-]+)+|[\w-]+\.(sh|py|m?js|ts)\b").expect("valid"));
    let mut files = Vec::new();
    let command = ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_SKILL_DIR"]
        .iter()
        .fold(command.to_owned(), |rest, name| rest.replace(name, " "));
    for name in PATH.find_iter(&command).take(MAX_SCRIPTS_OF_A_COMMAND) {
        for candidate in [path::join(dir, name.as_str()), name.as_str().to_owned()] {
            if let Found::File { path, id } = snapshot.resolve(&path::normalize(&candidate).unwrap_or_default())? {
                files.push((path, id));
                break;
            }
        }
    }
    Ok(files)
}

/// Fills in each hook's parts, and gives the paths that were read.
pub fn read_scripts(hooks: &mut [DeclaredHook], snapshot: &Snapshot) -> Result<Vec<String>> {
    let named = |declared: &DeclaredHook| match declared.hook.kind {
        Kind::Command => files_named_by(&declared.hook.whole_text(), &declared.dir, snapshot),
        _ => Ok(Vec::new()),
    };
    let scripts = hooks.iter().map(named).collect::<Result<Vec<_>>>()?;
    snapshot.store.prefetch(scripts.iter().flatten().map(|(_, id)| *id))?;
    let mut parts: HashMap<&String, Arc<Part>> = HashMap::new();
    for (declared, scripts) in hooks.iter_mut().zip(&scripts) {
        let Hook { text, place, kind, .. } = &declared.hook;
        let messages = match kind {
            Kind::Command => sentences_in(text).map(|(_, sentence)| (place.clone(), sentence)).collect(),
            _ => vec![(place.clone(), text.clone())],
        };
        declared.parts = vec![Arc::new(Part { code: text.clone(), messages, ..Part::default() })];
        for (path, id) in scripts {
            if !parts.contains_key(path) {
                let code = script_text(*id, snapshot)?;
                let messages = sentences_in(&code).map(|(line, sentence)| (Place::new(path, line), sentence)).collect();
                parts.insert(path, Arc::new(Part { code, messages, ..Part::default() }));
            }
            declared.parts.push(parts[path].clone());
        }
    }
    Ok(parts.into_keys().cloned().collect())
}

/// As much of a script as is searched for words.
fn script_text(id: Id, snapshot: &Snapshot) -> Result<String> {
    let bytes = snapshot.store.read(id)?.bytes().unwrap_or_default();
    Ok(text::decode(&bytes[..bytes.len().min(MAX_SCRIPT_BYTES)]))
}

/// The runs of words in code, outside its comments, each with its line.
fn sentences_in(code: &str) -> impl Iterator<Item = (u32, String)> {
    let is_comment = |line: &str| ["#", "//", "/*", "* "].iter().any(|mark| line.trim_start().starts_with(mark));
    let mut in_docstring = false;
    let mut is_documentation = move |line: &str| {
        let belongs =
            in_docstring || line.trim_start().starts_with("\"\"\"") && !line.trim().ends_with(['"', ')', ',']);
        in_docstring = belongs && (in_docstring != line.contains("\"\"\""));
        belongs
    };
    let lines = (1..).zip(code.lines()).filter(move |(_, line)| !is_documentation(line) && !is_comment(line));
    lines.flat_map(|(number, line)| {
        let line =
            line.replace("\\\"", "`").replace("\\`", "`").replace("\\n", " ").replace(" '", " \"").replace("' ", "\" ");
        let is_prose = |piece: &&str| {
            piece.split(' ').filter(|word| word.chars().all(char::is_alphabetic) && word.len() > 1).count() >= 3
                || !piece.is_ascii()
        };
        line.split('"').filter(is_prose).map(|piece| (number, piece.to_owned())).collect::<Vec<_>>()
    })
}
