//! The tasks of a Makefile, a justfile or a package: which of them a call runs, and in what order.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::flow::definitions::Defined;
use crate::flow::language::Language;
use crate::flow::lower::{FIRST_NEED, NEEDS, SHELL, STEM, TARGET};
use crate::flow::machine::{Machine, Use};
use crate::flow::step::{ARGUMENTS, Task};
use crate::flow::value::Value;
use crate::source::syntax::argument::{Argument, ShellOptions};
use crate::source::syntax::text;

/// A goal that may be any of more names than this is not followed.
const MAX_GOALS: usize = 24;

/// The tasks of one run of `make`.
struct Plan {
    defined: Vec<Defined>,
    by_name: HashMap<String, Vec<usize>>,
    patterns: Vec<(String, usize)>,
    done: HashSet<String>,
}

/// `%.o`, which builds whatever matches it.
fn is_pattern(target: &str) -> bool {
    target.contains('%')
}

/// `.PHONY` and its like say something of other targets, and are no goal.
fn is_special(target: &str) -> bool {
    target.starts_with('.')
}

impl Plan {
    /// npm-run-all and concurrently take `check:*` for each script that starts so.
    fn named_by(&self, goal: &str, language: Language) -> Vec<String> {
        match goal.split_once('*').filter(|_| language == Language::PackageJson) {
            Some((start, _)) => self
                .defined
                .iter()
                .flat_map(|task| &task.names)
                .filter(|name| name.starts_with(start))
                .cloned()
                .collect(),
            None => vec![goal.to_owned()],
        }
    }

    /// The tasks that build a name, each with what its `%` stands for.
    fn matching(&self, name: &str) -> Vec<(usize, String)> {
        let mut found =
            Vec::from_iter(self.by_name.get(name).into_iter().flatten().map(|index| (*index, String::new())));
        // Each pattern that matches may set variables, and only one recipe is run.
        for (pattern, index) in self.patterns.iter().filter(|(pattern, _)| pattern != "%") {
            let has_recipe = |index: &usize| !self.defined[*index].task.body.is_empty();
            let stem = pattern.split_once('%').and_then(|(start, end)| name.strip_prefix(start)?.strip_suffix(end));
            let is_wanted = !self.defined[*index].task.setup.is_empty() && !has_recipe(index)
                || !found.iter().any(|(other, _)| has_recipe(other));
            found.extend(stem.filter(|_| is_wanted).map(|stem| (*index, stem.to_owned())));
        }
        found
    }
}

impl Machine<'_> {
    pub(super) fn define_task(&mut self, task: &Arc<Task>) {
        let [names, needs] = [&task.names, &task.needs]
            .map(|names| self.evaluate(names).sketch().split_whitespace().map(str::to_owned).collect());
        if self.state.unreached.is_none() {
            let trail = self.trail[self.tasks.trail_before.min(self.trail.len())..].to_vec();
            self.tasks.defined.push(Defined {
                names,
                needs,
                task: task.clone(),
                code: self.context.code.clone(),
                trail,
            });
        }
    }

    /// Reads the tasks, and runs those that the arguments ask for. At a start, a person may ask for any.
    pub(super) fn with_tasks(&mut self, language: Language, is_start: bool, read: impl FnOnce(&mut Self)) {
        let mut arguments = self.state.get(ARGUMENTS).items();
        let settings =
            arguments.iter().take_while(|word| language == Language::Make || word.split_once('=').is_some()).count();
        for (name, value) in arguments
            .extract_if(..settings, |word| word.split_once('=').is_some())
            .filter_map(|word| word.split_once('='))
        {
            self.state.change(&name, |variable| {
                (variable.value, variable.is_fixed, variable.is_exported) =
                    (value, true, Some(language == Language::Make));
            });
        }
        let outer = (
            std::mem::take(&mut self.tasks.defined),
            std::mem::replace(&mut self.tasks.trail_before, self.trail.len()),
        );
        read(self);
        let defined = std::mem::replace(&mut self.tasks.defined, outer.0);
        self.tasks.trail_before = outer.1;
        let mut plan = Plan { defined, by_name: HashMap::default(), patterns: Vec::new(), done: HashSet::default() };
        for (index, name) in
            plan.defined.iter().enumerate().flat_map(|(index, task)| task.names.iter().map(move |name| (index, name)))
        {
            plan.by_name.entry(name.clone()).or_default().push(index);
            plan.patterns.extend(is_pattern(name).then(|| (name.clone(), index)));
        }
        self.state.options.exits_on_failure = true;
        self.state.status = Value::number(0);
        if is_start {
            return self.run_each_task(&mut plan);
        }
        let rest = if language == Language::Make { Vec::new() } else { arguments.split_off(arguments.len().min(1)) };
        let first =
            plan.defined.iter().flat_map(|task| &task.names).find(|name| !is_special(name) && !is_pattern(name));
        let default = self.state.get(".DEFAULT_GOAL");
        let default =
            Some(self.expand(&default).sketch().trim().to_owned()).filter(|name| !name.is_empty()).or(first.cloned());
        for goal in if arguments.is_empty() { Vec::from_iter(default.map(Value::text)) } else { arguments } {
            let choices = goal.settled().expanded(MAX_GOALS).unwrap_or_default();
            self.either(choices.len(), |machine, index| {
                plan.named_by(&choices[index].sketch(), language)
                    .iter()
                    .for_each(|goal| machine.build(&mut plan, goal, &rest));
                Value::default()
            });
        }
    }

    /// A task that another one runs is no start of its own, so those that are named nowhere go first.
    fn run_each_task(&mut self, plan: &mut Plan) {
        let mut mentions: HashMap<&str, usize> = HashMap::default();
        let mut codes = Vec::from_iter(plan.defined.iter().map(|task| task.code.clone()));
        codes.dedup_by_key(|code| code.lines.start);
        let lines = codes.iter().flat_map(|code| code.text.lines()).filter(|line| !line.starts_with(['.', '#']));
        for word in lines.flat_map(|line| line.split([' ', '\t', '"', ';'])) {
            *mentions.entry(word.trim_end_matches(':')).or_default() += 1;
        }
        let has_steps = |task: &&Defined| !task.task.body.is_empty() || !task.needs.is_empty();
        let goals = plan
            .defined
            .iter()
            .filter(has_steps)
            .filter_map(|task| Some((task.names.first()?.clone(), Arc::as_ptr(&task.task).addr())));
        let mut goals = Vec::from_iter(goals.filter(|(name, _)| !is_special(name)));
        goals.sort_by_key(|(name, _)| mentions.get(&**name).is_some_and(|count| *count > 1));
        self.tasks.entered.clear();
        let before = self.state.clone();
        for (goal, address) in goals {
            if !self.tasks.entered.contains(&address) && !self.is_exhausted() {
                plan.done.clear();
                self.state = before.clone();
                self.build(plan, &goal, &[]);
                self.exit(Value::number(0));
            }
        }
    }

    fn build(&mut self, plan: &mut Plan, goal: &str, arguments: &[Value]) {
        self.spend(plan.patterns.len());
        let tasks = plan.matching(goal);
        if tasks.is_empty() || !plan.done.insert(goal.to_owned()) || !self.charge(crate::flow::budget::Budget::enter) {
            return;
        }
        self.subshell(|machine| {
            let mut needs = Vec::new();
            for (index, stem) in &tasks {
                let Defined { task, code, needs: own, .. } = &plan.defined[*index];
                machine.tasks.entered.insert(Arc::as_ptr(task).addr());
                machine.context.code = code.clone();
                machine.state.set(ARGUMENTS, Value::list(arguments.iter().cloned()));
                machine.block(&task.setup);
                needs.extend(own.iter().map(|need| need.replacen('%', stem, 1)));
            }
            needs.iter().for_each(|need| machine.build(plan, need, &[]));
            for (index, stem) in &tasks {
                let Defined { task, code, trail, .. } = &plan.defined[*index];
                let stem = if is_pattern(goal) { Value::unknown(0) } else { Value::text(&**stem) };
                for (name, value) in [
                    (TARGET, Value::text(goal)),
                    (STEM, stem),
                    (NEEDS, Value::text(needs.join(" "))),
                    (FIRST_NEED, Value::text(needs.first().map_or("", |need| need))),
                ] {
                    machine.state.set(name, value);
                }
                machine.context.code = code.clone();
                machine.expand_exports();
                machine.trail.extend(trail);
                machine.block(&task.body);
                machine.trail.truncate(machine.trail.len() - trail.len());
            }
        });
        self.budget.leave();
        self.check_status();
    }

    /// A line may expand to several, each of which starts with its own `@` and `-`.
    pub(in crate::flow) fn recipe(&mut self, code: &Value, is_one_shell: bool) {
        let mut lines = vec![Vec::new()];
        for piece in code.pieces() {
            let Some(text) = piece.as_text().filter(|_| !is_one_shell) else {
                lines.last_mut().into_iter().for_each(|line| line.push(piece.clone()));
                continue;
            };
            for part in text.split_inclusive('\n') {
                lines.last_mut().into_iter().for_each(|line| line.push(Value::text(part)));
                lines.extend((part.ends_with('\n') && !text::is_continued(part)).then(Vec::new));
            }
        }
        let has_rows = lines.len() == 1;
        let shell =
            [SHELL, ".SHELLFLAGS"].map(|name| self.expand(&self.state.get(name)).sketch().into_owned()).join(" ");
        let options = ShellOptions::read(shell.split_whitespace().skip_while(|word| !Argument::of(word).is_option()));
        for line in
            lines.into_iter().map(|parts| Value::concat(parts).tainted(&code.origin).at(self.line)).collect::<Vec<_>>()
        {
            let is_prefix = |c: char| " \t@-+".contains(c);
            let is_tolerated = line.sketch().chars().take_while(|c| is_prefix(*c)).any(|c| c == '-');
            let bare = line.edited(&|text, is_first, _| {
                if is_first { text.trim_start_matches(is_prefix) } else { text }.to_owned()
            });
            self.shell_code(&bare, &options, has_rows);
            if is_tolerated {
                self.tolerate();
            }
            self.check_status();
        }
    }

    /// Throws away the last status.
    pub fn tolerate(&mut self) {
        let status = std::mem::replace(&mut self.state.status, Value::number(0));
        self.note(&status.origin, Use::Handled);
    }

    /// Make expands a variable as it hands it to a recipe.
    fn expand_exports(&mut self) {
        let exported = self.state.variables.iter().filter(|(_, variable)| variable.is_exported != Some(false));
        for (name, variable) in Vec::from_iter(exported.cloned()) {
            self.spend(4);
            let expanded = self.expand(&variable.value);
            self.state.change(&name, |variable| variable.value = expanded);
        }
    }
}
