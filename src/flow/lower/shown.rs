//! Steps as one line of text, for the tests of each lowering.

use crate::flow::language::Language;
use crate::flow::step::{Action, Expr, Op, Redirect, STATUS, Step, Target};
use crate::flow::value::Value;

#[track_caller]
pub fn assert_lowered(language: Language, cases: &[(&str, &str)]) {
    for (text, steps) in cases {
        let program = super::lower(language, text, usize::MAX).expect("it is within the limits");
        assert_eq!((&*block(&program.steps), program.errors.len()), (*steps, 0), "{text}");
    }
}

/// Without the steps that only reset `$?`.
fn block(steps: &[Step]) -> String {
    let is_reset = |step: &&Step| matches!(&step.action, Action::Set(Target::Variable(name), Expr::Constant(_)) if **name == *STATUS);
    Vec::from_iter(steps.iter().filter(|step| !is_reset(step)).map(|step| action(&step.action))).join("; ")
}

fn all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> String {
    Vec::from_iter(exprs.into_iter().map(expr)).join(" ")
}

fn action(step: &Action) -> String {
    match step {
        Action::Set(to, value) => format!("{} = {}", target(to), expr(value)),
        Action::Mark(name, mark) => format!("{mark:?} {name}"),
        Action::Evaluate(value) => expr(value),
        Action::Test(value) => format!("test {}", expr(value)),
        Action::Run { words, variables, .. } => {
            let variables = String::from_iter(variables.iter().map(|(name, value)| format!("{name}={} ", expr(value))));
            format!("run {variables}{}", all(words))
        }
        Action::Include(names) => format!("include {}", expr(names)),
        Action::Redirect(redirects, body) => {
            let redirect = |redirect: &Redirect| match redirect {
                Redirect::Input(text) => format!(" < {}", expr(text)),
                Redirect::File { stream, path, .. } => format!(" {stream:?}> {}", expr(path)),
                Redirect::Merge(stream) => format!(" {stream:?}>&"),
            };
            format!("{{{}}}{}", block(body), String::from_iter(redirects.iter().map(redirect)))
        }
        Action::Pipe(stages) => Vec::from_iter(stages.iter().map(|stage| block(stage))).join(" | "),
        Action::Subshell(body) => format!("subshell {{{}}}", block(body)),
        Action::Branch(arms, otherwise) => {
            let arms = arms.iter().map(|(test, body)| format!("if {} {{{}}} else ", expr(test), block(body)));
            format!("{}{{{}}}", String::from_iter(arms), block(otherwise))
        }
        Action::Each(to, items, body) => format!("each {} in {} {{{}}}", target(to), expr(items), block(body)),
        Action::While(test, body) => format!("while {} {{{}}}", expr(test), block(body)),
        Action::Try { body, catch, finally } => {
            format!(
                "try {{{}}} {{{}}} {{{}}}",
                block(body),
                block(catch.as_deref().unwrap_or_default()),
                block(finally)
            )
        }
        Action::Leave(kind, value) => format!("{kind:?} {}", expr(value)),
        Action::Task(task) => format!(
            "task {}: {} {{{}}} {{{}}}",
            expr(&task.names),
            expr(&task.needs),
            block(&task.setup),
            block(&task.body)
        ),
        Action::Unknown(body) => format!("unknown {{{}}}", block(body)),
    }
}

fn target(to: &Target) -> String {
    match to {
        Target::Variable(name) | Target::ShellFunction(name) => name.to_string(),
        Target::Element(name, key) => format!("{name}[{}]", expr(key)),
        Target::Member(object, key) => format!("{}.{}", expr(object), expr(key)),
        Target::Pattern(parts) => {
            format!("({})", Vec::from_iter(parts.iter().map(|(_, part, _)| target(part))).join(" "))
        }
    }
}

fn expr(value: &Expr) -> String {
    match value {
        Expr::Constant(value) | Expr::Literal(value, _) => {
            format!("'{}'", Value::from(value).as_text().unwrap_or("<env>".into()))
        }
        Expr::Variable(name) => format!("${name}"),
        Expr::Hole(index) => format!("hole{index}"),
        Expr::Spread(inner) => format!("...{}", expr(inner)),
        Expr::Fields(parts) => format!("fields({})", all(parts.iter().map(|(part, _)| part))),
        Expr::Map(entries) => {
            format!("map({})", all(entries.iter().flat_map(|(key, value)| key.iter().chain([value]))))
        }
        Expr::Allocate(inner, _) | Expr::At(_, inner) => expr(inner),
        Expr::Apply(Op::Concat, parts) if parts.len() == 1 => expr(&parts[0]),
        Expr::Apply(op, operands) => format!("{op:?}({})", all(operands)),
        Expr::And(first, second) => format!("({} and {})", expr(first), expr(second)),
        Expr::Or(first, second, _) => format!("({} or {})", expr(first), expr(second)),
        Expr::Not(inner) => format!("not {}", expr(inner)),
        Expr::Choose(parts) => format!("choose({})", all(&**parts)),
        Expr::Function(function) => format!("function {{{}}}", block(&function.body)),
        Expr::Call(call) => {
            let keywords = call.keywords.iter().flat_map(|(key, value)| key.iter().chain([value]));
            let method = call.method.as_ref().map(|method| format!(".{method}")).unwrap_or_default();
            format!("{}{method}({})", expr(&call.callee), all(call.arguments.iter().chain(keywords)))
        }
        Expr::Printed(steps) => format!("printed {{{}}}", block(steps)),
        Expr::Succeeds(steps) => format!("{{{}}}", block(steps)),
        Expr::After(steps, value) => format!("after {{{}}} {}", block(steps), expr(value)),
    }
}
