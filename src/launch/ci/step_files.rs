//! What a step leaves for later ones in `$GITHUB_ENV` and `$GITHUB_OUTPUT`.

use crate::ci::Step;
use crate::flow::{ELSEWHERE, Label, Machine, Origin, Shape, Value};
use crate::launch::recogniser::Answer;

/// The variable that lists the names written to `$GITHUB_ENV`.
const EXPORTED: &str = "<exported>";
const MAX_TEXTS: usize = 16;

fn file(name: &str) -> Value {
    Value::text(format!("{ELSEWHERE}/{name}"))
}

/// `success` or `failure`.
pub fn outcome(status: &Value) -> Value {
    let name = |status: &Value| match status.as_number() {
        Some(code) => Value::text(if code == 0 { "success" } else { "failure" }),
        None if status.may_fail() => Value::unknown(0).tainted(&status.origin),
        None => Value::text("success").presumed(),
    };
    status.each(&mut |status| name(status))
}

pub fn clear(machine: &mut Machine) {
    ["GITHUB_ENV", "GITHUB_OUTPUT"].iter().for_each(|name| machine.state.disk.write(&file(name), Value::text("")));
}

pub fn exported_names(machine: &Machine) -> Vec<String> {
    machine.state.get(EXPORTED).sketch().split_whitespace().map(str::to_owned).collect()
}

/// `answer` is that of Anthropic's action, if the step used it.
pub fn take(step: &Step, answer: Option<Answer>, machine: &mut Machine) {
    let written = |machine: &Machine, name: &str| machine.state.disk.written(&file(name)).cloned().unwrap_or_default();
    let (env, status) = (written(machine, "GITHUB_ENV"), machine.state.status.clone());
    entries(&env, machine, &|name, value, machine| match name {
        Some(name) => {
            machine.state.set(EXPORTED, Value::text(format!("{} {name}", machine.state.get(EXPORTED).sketch())));
            machine.state.export(name, value.at(env.line));
        }
        None => machine.state.spoil_environment(),
    });
    if let Some(id) = &step.id {
        let set = |name: Option<&str>, value: Value, machine: &mut Machine| {
            machine.state.set(&format!("<steps.{id}.outputs.{}>", name.unwrap_or("*").to_lowercase()), value)
        };
        entries(&written(machine, "GITHUB_OUTPUT"), machine, &set);
        if let Some(Answer { launch, text, status }) = answer {
            let record = file(&format!("execution-{launch}.json"));
            machine.state.disk.write(&record, Value::unknown(step.line).tainted(&text.origin));
            set(Some("execution_file"), record, machine);
            set(
                Some("session_id"),
                Value::unknown(step.line).tainted(&Origin::from_iter([Label::Identifier(launch)])),
                machine,
            );
            // After a failure it is not set.
            let conclusion = outcome(&status).edited(&|text, _, _| text.replace("failure", ""));
            set(Some("conclusion"), conclusion, machine);
            set(None, text, machine);
        }
    }
    machine.state.status = status;
}

type Setter<'a> = &'a dyn Fn(Option<&str>, Value, &mut Machine);

/// Sets each `name=value` and `name<<END` of a file. A line whose name is not known has none.
fn entries(contents: &Value, machine: &mut Machine, set: Setter) {
    let settled = contents.settled();
    let texts = settled.expanded(MAX_TEXTS).unwrap_or_else(|| vec![settled.clone()]);
    let control = machine.state.control.clone();
    let undecided = settled.pieces().iter().filter(|piece| matches!(piece.shape, Shape::OneOf(_)));
    machine.state.control = undecided.fold(control.clone(), |all, piece| all.union(&piece.origin.decided()));
    machine.either(texts.len(), |machine, index| {
        let mut lines = lines_of(&texts[index]).into_iter();
        while let Some(line) = lines.next() {
            let text = line.sketch();
            match text.chars().find(|c| matches!(c, '<' | '=')).and_then(|separator| line.split_once(separator)) {
                Some((name, end)) if text[name.len()..].starts_with("<<") => {
                    let end = end.sketch()[1..].to_owned();
                    let body = Vec::from_iter(
                        lines.by_ref().take_while(|line| !line.sketch().ends_with(&end) || end.is_empty()),
                    );
                    set(Some(name.trim()), Value::joined(&body, "\n").tainted(&texts[index].origin), machine);
                }
                Some((name, value)) => set(Some(name.trim()), value, machine),
                None if line.as_text().is_none() => {
                    set(None, Value::unknown(contents.line).tainted(&line.origin), machine)
                }
                None => {}
            }
        }
        Value::default()
    });
    machine.state.control = control;
}

fn lines_of(text: &Value) -> Vec<Value> {
    let mut lines = vec![Vec::new()];
    for piece in text.pieces() {
        let Shape::Text(known) = &piece.shape else {
            lines.last_mut().into_iter().for_each(|line| line.push(piece.clone()));
            continue;
        };
        for (index, part) in known.split('\n').enumerate() {
            lines.extend((index > 0).then(Vec::new));
            // Known text has lost track of which part of it came from where.
            let origin = if text.pieces().len() == 1 { text.origin.clone() } else { Origin::default() };
            lines.last_mut().into_iter().for_each(|line| line.push(Value::text(part).tainted(&origin)));
        }
    }
    lines.into_iter().map(Value::concat).collect()
}
