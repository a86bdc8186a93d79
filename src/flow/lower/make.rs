//! GNU Make. A variable that is set with `=` is a function, which each reference calls.

use std::sync::Arc;

use makefile_lossless::{
    AssignmentOperator, Conditional, ConditionalItem, ConditionalKind, ExportState, FunctionCall, Makefile,
    MakefileItem, MakefileVariant::GNUMake, Recipe, Rule, TextPart, TextRange, VariableDefinition, split_references,
};

use super::{FIRST_NEED, NEEDS, RECIPE, SCRIPT_RECIPE, STEM, TARGET, concat, pieces};
use crate::flow::step::{Action, Block, Expr, Function, Leave, Mark, Missing, Op, Program, SOURCE, Step, Target, Task};
use crate::source::syntax::text::LineIndex;

/// The parser goes one level deeper for each reference or conditional inside another.
const MAX_DEPTH: i32 = 60;

pub fn lower(text: &str) -> Option<Program> {
    let opens = |line: &str| match line.trim_start_matches(' ').split([' ', '\t', '(']).next() {
        Some("ifeq" | "ifneq" | "ifdef" | "ifndef") => 1,
        Some("endif") => -1,
        _ => 0,
    };
    let depth = |steps: &mut dyn Iterator<Item = i32>| {
        Some(steps.fold((0, 0), |(depth, deepest), step| ((depth + step).max(0), deepest.max(depth))).1)
    };
    let in_line =
        |line: &str| depth(&mut line.chars().map(|c| i32::from("({".contains(c)) - i32::from(")}".contains(c))));
    let conditionals = depth(&mut text.lines().map(opens));
    if text.replace("\\\n", " ").lines().map(in_line).chain([conditionals]).max().flatten() > Some(MAX_DEPTH) {
        return None;
    }
    let file = Makefile::parse_with_variant(text, GNUMake).tree();
    let has_target = |name: &str| file.rules_by_target(name).next().is_some();
    let mut lowering = Make {
        rows: LineIndex::new(text),
        is_one_shell: has_target(".ONESHELL"),
        steps: Vec::new(),
        finished: Vec::new(),
        rule: None,
        guard: None,
    };
    let exports_all = |variable: VariableDefinition| variable.is_export() && variable.name().is_none();
    if has_target(".EXPORT_ALL_VARIABLES") || file.variable_definitions().any(exports_all) {
        lowering.steps.push(Action::run(&["set", "-a"], [], 0).at(0));
    }
    for item in file.items() {
        lowering.item(item);
        lowering.steps.append(&mut lowering.finished);
    }
    lowering.finish_rule();
    lowering.steps.append(&mut lowering.finished);
    Some(Program { steps: lowering.steps, errors: Vec::new(), work: 4 * text.len() })
}

struct Make {
    rows: LineIndex,
    is_one_shell: bool,
    steps: Block,
    /// Rules that are defined once the conditionals around them have been decided.
    finished: Block,
    /// The rule that recipe lines belong to.
    rule: Option<OpenRule>,
    /// The variable that says whether the conditionals around this place hold.
    guard: Option<String>,
}

struct OpenRule {
    targets: String,
    needs: String,
    row: u32,
    guard: Option<String>,
    lines: Vec<(u32, String, Option<String>)>,
}

fn guarded(guard: &Option<String>, steps: Block, row: u32) -> Block {
    let Some(guard) = guard else { return steps };
    vec![Action::Branch(vec![(Expr::variable(guard), steps)], Vec::new()).at(row)]
}

impl Make {
    fn row(&self, range: TextRange) -> u32 {
        self.rows.line(range.start().into()) - 1
    }

    fn item(&mut self, item: MakefileItem) {
        let row = self.row(item.text_range());
        match item {
            MakefileItem::Rule(rule) => self.rule(&rule, row),
            MakefileItem::Recipe(recipe) => self.recipe(&recipe),
            MakefileItem::Conditional(conditional) => self.conditional(&conditional, row),
            MakefileItem::Variable(variable) => self.steps.extend(assignment(&variable, row)),
            MakefileItem::Include(include) => {
                let names = Expr::Fields(vec![(expression(&include.path().unwrap_or_default(), row), true)]);
                self.steps.push(Action::Include(names).at(row));
            }
            MakefileItem::ExpressionStatement(statement) => {
                self.steps.push(Action::Evaluate(expression(&statement.expression(), row)).at(row))
            }
            _ => {}
        }
    }

    fn inner(&mut self, item: ConditionalItem) {
        match item {
            ConditionalItem::Item(item) => self.item(item),
            ConditionalItem::Recipe(recipe) => self.recipe(&recipe),
            _ => {}
        }
    }

    fn rule(&mut self, rule: &Rule, row: u32) {
        let targets = Vec::from_iter(rule.targets()).join(" ");
        if let Some(variable) = rule.scoped_assignment() {
            let task = Task {
                names: expression(&targets, row),
                needs: Expr::text(""),
                setup: guarded(&self.guard, assignment(&variable, row), row),
                body: Vec::new(),
            };
            self.steps.push(Action::Task(task.into()).at(row));
        } else {
            self.finish_rule();
            let needs = Vec::from_iter(rule.prerequisites().chain(rule.order_only_prerequisites())).join(" ");
            self.rule = Some(OpenRule { targets, needs, row, guard: self.guard.clone(), lines: Vec::new() });
        }
        rule.body_items().for_each(|item| self.inner(item));
    }

    fn recipe(&mut self, recipe: &Recipe) {
        let line = (self.row(recipe.text_range()), recipe.shell_text(), self.guard.clone());
        self.rule.iter_mut().for_each(|rule| rule.lines.push(line.clone()));
    }

    /// A rule's lines may go on past the conditional that it starts in, so it is defined when the next one starts.
    fn finish_rule(&mut self) {
        let Some(OpenRule { targets, needs, row, guard, mut lines }) = self.rule.take() else { return };
        if self.is_one_shell
            && let Some((first, ..)) = lines.first()
        {
            let whole = Vec::from_iter(lines.iter().map(|(_, line, _)| line.trim_start_matches([' ', '\t', '@', '+'])))
                .join("\n");
            lines = vec![(*first, whole, None)];
        }
        let runner = if self.is_one_shell { SCRIPT_RECIPE } else { RECIPE };
        let line = |(row, text, own): (u32, String, Option<String>)| {
            let run = vec![Action::run(&[runner], [expression(&text, row)], 0).at(row)];
            if own == guard { run } else { guarded(&own, run, row) }
        };
        let body = lines.into_iter().flat_map(line).collect();
        let task = Task { names: expression(&targets, row), needs: expression(&needs, row), setup: Vec::new(), body };
        let defined = vec![Action::Task(Arc::new(task)).at(row)];
        self.finished.extend(guarded(&guard, defined, row));
    }

    /// A conditional is decided as the file is read, even around a recipe's line. So each arm leaves its answer.
    fn conditional(&mut self, conditional: &Conditional, row: u32) {
        let (outer, guard) = (std::mem::take(&mut self.steps), self.guard.clone());
        let (mut arms, mut unset) = (Vec::new(), Vec::new());
        for branch in conditional.branches() {
            let row = self.row(branch.text_range());
            let name = format!("<arm {}>", u32::from(branch.text_range().start()));
            unset.push(Action::set(&name, Expr::number(0)).at(row));
            self.steps.push(Action::set(&name, Expr::number(1)).at(row));
            self.guard = Some(name);
            branch.items().for_each(|item| self.inner(item));
            let is_empty = || Op::IsEmpty.of([named(&branch.condition().unwrap_or_default(), row)]);
            let is_equal = || {
                branch
                    .ifeq_args()
                    .map_or(Expr::unknown(), |(a, b)| Op::Equal.of([expression(&a, row), expression(&b, row)]))
            };
            let test = match branch.conditional_kind() {
                None => Expr::number(1),
                Some(ConditionalKind::Ifdef) => is_empty().negated(),
                Some(ConditionalKind::Ifndef) => is_empty(),
                Some(ConditionalKind::Ifeq) => is_equal(),
                Some(ConditionalKind::Ifneq) => is_equal().negated(),
                Some(_) => Expr::unknown(),
            };
            arms.push((test, std::mem::take(&mut self.steps)));
        }
        (self.steps, self.guard) = (outer, guard);
        self.steps.extend(unset.into_iter().chain([Action::Branch(arms, Vec::new()).at(row)]));
    }
}

fn assignment(variable: &VariableDefinition, row: u32) -> Vec<Step> {
    let names = Vec::from_iter(variable.names());
    let (mut actions, name) = (Vec::new(), names.first().map_or("", |name| name));
    let text = variable.value_for(GNUMake).unwrap_or_default();
    let lazy = || match expression(&text, row) {
        plain @ Expr::Constant(_) => plain,
        value => {
            let body = vec![Action::Leave(Leave::Return, value).at(row)];
            Expr::Function(Function { body, ..Function::default() }.into())
        }
    };
    let old = || Expr::variable(name);
    let operator =
        variable.assignment_operator_kind().or(variable.is_define().then_some(AssignmentOperator::Recursive));
    let value = match operator {
        _ if variable.is_undefine() => Some(Expr::nothing()),
        // `export A` defines it, so that a later `A ?= 1` does nothing.
        None => variable.export_state().filter(|_| names.len() == 1).map(|_| old().or(Expr::text(""), Missing::Unset)),
        Some(AssignmentOperator::Recursive) => Some(lazy()),
        Some(AssignmentOperator::IfUndefined) => Some(old().or(lazy(), Missing::Unset)),
        Some(AssignmentOperator::Append) => Some(Op::Extend.of([old(), lazy()])),
        Some(AssignmentOperator::Shell) => Some(shell(expression(&text, row), row)),
        Some(_) => Some(expression(&text, row)),
    };
    actions.extend(variable.is_override().then(|| Action::Mark(name.into(), Mark::Fixed(false))));
    actions.extend(value.map(|value| Action::set(name, value)));
    if let Some(state) = variable.export_state() {
        actions.extend(names.iter().map(|name| match expression(name, row) {
            Expr::Constant(_) => Action::Mark((**name).into(), Mark::Exported(state == ExportState::Export)),
            _ => Action::run(&["export"], [Expr::unknown()], 0),
        }));
    }
    actions.into_iter().map(|action| action.at(row)).collect()
}

fn shell(code: Expr, row: u32) -> Expr {
    let ignoring_failure = Expr::Succeeds(vec![Action::run(&["sh", "-c"], [code], 0).at(row)]);
    Expr::Printed(vec![Action::Evaluate(ignoring_failure).at(row)])
}

fn expression(text: &str, row: u32) -> Expr {
    let part = |part: TextPart| match part {
        TextPart::Literal(range) => concat(pieces(&text[range], None)),
        TextPart::EscapedDollar(_) => Expr::text("$"),
        other => reference(&text[other.range()], row),
    };
    concat(split_references(text, GNUMake).into_iter().map(part).collect())
}

/// The variable of this name, not yet expanded.
fn named(name: &str, row: u32) -> Expr {
    match name.trim() {
        "@" => Expr::variable(TARGET),
        "*" => Expr::variable(STEM),
        "<" => Expr::variable(FIRST_NEED),
        "^" | "+" | "?" => Expr::variable(NEEDS),
        "MAKE" => Expr::text("make"),
        // Its last word is the file being read, and the rest is hardly ever used.
        "MAKEFILE_LIST" => Expr::variable(SOURCE),
        "CURDIR" => Expr::variable("PWD"),
        name if name.parse::<u8>().is_ok() => Expr::variable(&format!("<argument {name}>")),
        // `$(A:.c=.o)` is `$(A:%.c=%.o)`.
        name if let Some((name, (from, to))) =
            name.split_once(':').and_then(|(name, change)| Some((name, change.split_once('=')?))) =>
        {
            let stem = if from.contains('%') { "" } else { "%" };
            let [from, to] = [from, to].map(|pattern| expression(&format!("{stem}{pattern}"), row));
            Op::Substitute.of([from, to, Op::Expand.of([named(name, row)])])
        }
        name if name.contains(['$', ':']) => Op::Derive.of([expression(name, row)]),
        name => Expr::variable(name),
    }
}

fn reference(text: &str, row: u32) -> Expr {
    let Ok(Some((call, _))) = FunctionCall::parse_prefix(text) else {
        let name = text.get(2..text.len() - 1).filter(|_| text.len() > 2).unwrap_or(&text[1..]);
        return Op::Expand.of([named(name, row)]);
    };
    let raw = |index: usize| call.arguments.get(index).map_or("", |range| &text[range.clone()]);
    let argument = |index: usize| expression(raw(index), row);
    let only = || expression(raw(0).trim(), row);
    let all = || (0..call.arguments.len()).map(argument);
    match &*call.name {
        "shell" => shell(argument(0), row),
        "call" => {
            let bind = |index: usize| Action::set(&format!("<argument {index}>"), argument(index)).at(row);
            Expr::After((1..call.arguments.len()).map(bind).collect(), Op::Expand.of([named(raw(0), row)]).into())
        }
        "if" => Op::IsEmpty.of([only()]).choose(argument(2), argument(1)),
        "or" => all().take(20).reduce(|first, next| first.or(next, Missing::Empty)).unwrap_or(Expr::text("")),
        "strip" | "abspath" | "realpath" | "sort" => only(),
        "wildcard" => Op::Glob.of([only()]),
        "firstword" => Op::Trim { from_end: true, longest: true }.of([only(), Expr::text(" *")]),
        "lastword" => Op::Trim { from_end: false, longest: true }.of([only(), Expr::text("* ")]),
        "dir" => Op::Concat.of([only(), Expr::text("/../")]),
        "error" => Expr::After(vec![Action::Leave(Leave::Exit, Expr::number(2)).at(row)], Expr::text("").into()),
        "info" | "warning" => {
            Expr::After(all().map(|text| Action::Evaluate(text).at(row)).collect(), Expr::text("").into())
        }
        "eval" => Expr::After(vec![Action::run(&["eval"], [argument(0)], 0).at(row)], Expr::text("").into()),
        "foreach" => {
            let result = format!("<foreach {}>", raw(0));
            let longer = Op::Concat.of([Expr::variable(&result), Expr::text(" "), argument(2)]);
            let (name, words) = (Target::Variable(raw(0).trim().into()), Expr::Fields(vec![(argument(1), true)]));
            let steps = [
                Action::set(&result, Expr::text("")),
                Action::Each(name, words, vec![Action::set(&result, longer).at(row)]),
            ];
            Expr::After(steps.map(|action| action.at(row)).into(), Expr::variable(&result).into())
        }
        "patsubst" => Op::Substitute.of([only(), argument(1), argument(2)]),
        "addprefix" => Op::Substitute.of([Expr::text("%"), Op::Concat.of([only(), Expr::text("%")]), argument(1)]),
        "addsuffix" => Op::Substitute.of([Expr::text("%"), Op::Concat.of([Expr::text("%"), only()]), argument(1)]),
        "subst" => Op::Resemble.of([argument(2), argument(1)]),
        _ => Op::Derive.of(all()),
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn a_variable_is_expanded_when_its_operator_says() {
        assert_lowered(
            Language::Make,
            &[
                ("A := $(B)\n", "A = Expand($B)"),
                ("export A = $(B)\n", "A = function {Return Expand($B)}; Exported(true) A"),
                ("A ?= b\nunexport A\n", "A = ($A or 'b'); A = ($A or ''); Exported(false) A"),
                ("a: b\n\t@c $$d\n", "task 'a': 'b' {} {run '<recipe>' Concat('@c ' '$' 'd')}"),
                ("a: A = 1\n", "task 'a': '' {A = '1'} {}"),
                ("ifdef A\nB = 1\nendif\n", "<arm 0> = '0'; if not IsEmpty($A) {<arm 0> = '1'; B = '1'} else {}"),
            ],
        );
    }
}
