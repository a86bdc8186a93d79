//! Finds every call of one side: in instructions, side files, hooks, settings and launches.

use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::call::{Call, Caller, Resolver};
use super::{Instruction, Inventory, Reviewer};
use crate::base::cause::Place;
use crate::claude::document::Document;
use crate::claude::layout::Located;
use crate::claude::roster::Roster;
use crate::claude::session::Session;
use crate::claude::skill::{Kind, workflow};
use crate::claude::{BUILT_IN_REVIEWS, name_key, short_name};
use crate::language::calls::{Form, Names, Target, Wording};
use crate::launch::Launch;
use crate::source::{Id, path};

/// Reads each file's calls once, for both sides of a change.
pub struct CallReader {
    names: Names,
    known: Mutex<HashMap<Id, Arc<[Wording]>>>,
}

impl CallReader {
    /// A call to a reviewer that only one side has must be seen on both.
    pub fn for_sides(sides: [&Inventory; 2]) -> Result<Self> {
        let mut names: Vec<String> = BUILT_IN_REVIEWS.iter().map(|(name, _)| (*name).to_owned()).collect();
        for inventory in sides {
            let is_reviewer = |definition| inventory.known_role(definition).is_some_and(|role| role.is_reviewer);
            // A worker with a memory must not be given a review.
            let agents = inventory.configuration.all_agents();
            let agents = agents.filter(|(_, agent)| is_reviewer(&agent.definition) || agent.memory().is_some());
            names.extend(agents.map(|(_, agent)| agent.definition.name.clone()));
            for (_, skill) in inventory.configuration.all_skills().filter(|(_, skill)| is_reviewer(&skill.definition)) {
                names.extend(skill.alias().into_iter().chain([skill.definition.name.clone()]));
            }
        }
        Ok(Self { names: Names::new(names.iter().map(String::as_str))?, known: Mutex::default() })
    }

    fn read(&self, document: &Document, own: Option<(&str, Target)>) -> Arc<[Wording]> {
        if let Some(known) = document.id.and_then(|id| self.known.lock().get(&id).cloned()) {
            return known;
        }
        let calls: Arc<[Wording]> = self.names.calls_in(document, own).into();
        self.known.lock().extend(document.id.map(|id| (id, calls.clone())));
        calls
    }

    fn read_text(&self, text: &str) -> Vec<Wording> {
        self.names
            .calls_in(&Document::from_text(text.lines().map(str::trim_start).collect::<Vec<_>>().join("\n")), None)
    }

    /// Side files are many and only read for this, so none is kept.
    fn read_side_files(&self, inventory: &Inventory) -> Result<()> {
        let skills = inventory
            .instructions
            .iter()
            .filter_map(|instruction| Some((instruction.skill()?, &instruction.definition.name)));
        let files = skills
            .flat_map(|(skill, name)| skill.side_files.iter().filter_map(move |file| Some((file.id()?, &**name))));
        let mut owners: HashMap<Id, &str> = files.collect();
        owners.retain(|id, _| !self.known.lock().contains_key(id));
        let ids: Vec<Id> = owners.keys().copied().collect();
        inventory.snapshot.store.scan(&ids, |id, blob| {
            self.read(&Document::read(id, blob), Some((owners[&id], Target::Skill)));
            None::<()>
        })?;
        Ok(())
    }
}

struct Finder<'a> {
    inventory: &'a Inventory,
    reader: &'a CallReader,
    everything: Roster,
}

pub fn find(inventory: &Inventory, reader: &CallReader) -> Result<Vec<Call>> {
    reader.read_side_files(inventory)?;
    let agents = inventory.configuration.all_agents().map(|(_, agent)| agent.clone()).collect();
    let everything =
        Roster::new(agents, inventory.configuration.all_skills().map(|(_, skill)| skill.clone()).collect());
    let finder = Finder { inventory, reader, everything };
    let mut calls: Vec<Call> =
        inventory.instructions.par_iter().flat_map_iter(|instruction| finder.in_instruction(instruction)).collect();
    let mut seen = HashSet::default();
    for scope in &inventory.scopes {
        calls.extend(
            finder.main_agent(&finder.resolver(scope)).into_iter().filter(|call| seen.insert(call.place.clone())),
        );
    }
    let mut seen_parts = HashSet::default();
    for hook in &inventory.hooks {
        let resolver = finder.resolver(inventory.scope_around(&hook.dir));
        let new_parts = hook.parts.iter().filter(|part| seen_parts.insert((&hook.dir, Arc::as_ptr(part))));
        for (place, text) in new_parts.flat_map(|part| &part.messages) {
            calls.extend(
                reader
                    .read_text(text)
                    .into_iter()
                    .map(|wording| resolver.resolve(wording, place.clone(), Caller::Conversation)),
            );
        }
    }
    for launch in &inventory.launches {
        calls.extend(finder.in_launch(launch).into_iter().map(|call| Call { launch: Some(launch.id), ..call }));
    }
    Ok(calls)
}

fn exact(name: &str, line: u32, target: Target, is_typed: bool) -> Wording {
    Wording { name: name.to_owned(), line, target, form: Form::Literal, is_typed }
}

impl Finder<'_> {
    fn resolver<'s>(&'s self, session: &'s Session) -> Resolver<'s> {
        let (everything, configuration) = (&self.everything, &self.inventory.configuration);
        Resolver { session, everything, configuration, may_load_more: false, is_in_a_launch: false, within: None }
    }

    fn in_instruction(&self, instruction: &Instruction) -> Vec<Call> {
        let (definition, scope) = (&instruction.definition, self.inventory.scope_around(&instruction.dir));
        let resolver = Resolver { within: instruction.skill(), ..self.resolver(scope) };
        if instruction.skill().is_some_and(|skill| skill.kind == Kind::Workflow) {
            let call = |(name, line): (String, u32)| {
                let place = Place::new(&definition.real_path, line);
                resolver.resolve(exact(&name, line, Target::Agent, false), place, Caller::Workflow)
            };
            return workflow::agent_types(&definition.document.text).map(call).collect();
        }
        let runs_as_it =
            |session: &Session| session.running_as().is_some_and(|main| main.definition.path == definition.path);
        let caller = match &instruction.of {
            Some(Reviewer::Agent(_)) if runs_as_it(scope) => Caller::Conversation,
            Some(Reviewer::Agent(agent)) => Caller::Subagent(Some(agent)),
            Some(Reviewer::Skill(skill)) if skill.is_fresh() => {
                Caller::Subagent(skill.agent().and_then(|name| scope.roster.agent(name)))
            }
            _ => Caller::Conversation,
        };
        let in_file = |file: &str, wordings: &[Wording]| -> Vec<Call> {
            wordings
                .iter()
                .map(|wording| resolver.resolve(wording.clone(), Place::new(file, wording.line), caller))
                .collect()
        };
        let own = instruction
            .of
            .as_ref()
            .map(|_| (&*definition.name, if instruction.skill().is_some() { Target::Skill } else { Target::Agent }));
        let mut calls = in_file(&definition.real_path, &self.reader.read(&definition.document, own));
        let Some(skill) = instruction.skill() else { return calls };
        // A file that the skill never points to is not read.
        let is_read = |file: &&Located| {
            [path::name(&file.path), path::name(path::parent(&file.path))]
                .iter()
                .any(|name| definition.document.text.contains(name))
        };
        for file in skill.side_files.iter().filter(is_read) {
            let wordings = file.id().and_then(|id| self.reader.known.lock().get(&id).cloned());
            calls.extend(in_file(file.real_path(), &wordings.unwrap_or_default()));
        }
        if skill.is_fresh()
            && let Some(name) = skill.agent()
        {
            // A body that names that agent only says again what the key does.
            calls.retain(|call| name_key(short_name(&call.wording.name)) != name_key(short_name(name)));
            let place = definition.place_of("agent");
            calls.push(resolver.resolve(exact(name, place.line, Target::Agent, false), place, Caller::Configuration));
        }
        calls
    }

    /// The call to the agent that the session runs as, and the one that its first prompt makes.
    fn main_agent(&self, resolver: &Resolver) -> Vec<Call> {
        let main = resolver.session.main_agent.as_ref();
        let Some(main) = main.filter(|main| !main.value.contains(crate::claude::flags::UNKNOWN)) else {
            return Vec::new();
        };
        let typed = |name: &str, target: Target, place: Place| {
            resolver.resolve(exact(name, place.line, target, true), place, Caller::Configuration)
        };
        let first = resolver.session.running_as().and_then(|agent| {
            Some(typed(agent.initial_command()?, Target::Skill, agent.definition.place_of("initialPrompt")))
        });
        [typed(&main.value, Target::Agent, main.place.clone())].into_iter().chain(first).collect()
    }

    fn in_launch(&self, launch: &Launch) -> Vec<Call> {
        let resolver =
            Resolver { may_load_more: launch.may_load_more, is_in_a_launch: true, ..self.resolver(&launch.session) };
        let mut wordings = self.reader.read_text(&format!("{}\n\n{}", launch.task, launch.instructions));
        if let Some(name) = launch.typed_command() {
            wordings.retain(|wording| wording.name != name);
            wordings.push(exact(name, launch.place.line, Target::Skill, true));
        }
        // The skill that it types and the agent that it runs as make their calls in its session.
        let typed =
            launch.typed_command().and_then(|name| launch.session.roster.skill(name)).map(|skill| &skill.definition);
        for definition in typed.into_iter().chain(launch.session.running_as().map(|agent| &agent.definition)) {
            let own = self.reader.read(
                &definition.document,
                Some((&definition.name, if typed.is_some() { Target::Skill } else { Target::Agent })),
            );
            wordings.extend(
                own.iter()
                    .filter(|wording| launch.session.roster.agents_called(&wording.name).next().is_some())
                    .cloned(),
            );
        }
        let calls =
            wordings.into_iter().map(|wording| resolver.resolve(wording, launch.place.clone(), Caller::Conversation));
        calls.chain(self.main_agent(&resolver)).collect()
    }
}
