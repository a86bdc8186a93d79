//! Adds a step to a workflow or a composite action by inserting lines, so that every other byte stays.

use super::files::inserted;
use crate::source::syntax::{Node, Value, text, yaml};

/// The steps of one job or composite action.
pub struct StepList<'a> {
    /// The job, or an action's `runs`.
    pub holder: &'a Node,
    pub steps: &'a [Node],
}

pub fn lists(root: &Node) -> Vec<StepList<'_>> {
    let holders = root.members_at("jobs").iter().map(|job| &job.value).chain(root.get("runs"));
    holders.map(|holder| StepList { holder, steps: holder.items_at("steps") }).collect()
}

/// A step itself, or those of a `parallel` group.
pub fn members(step: &Node) -> Vec<&Node> {
    step.get("parallel").map_or_else(|| vec![step], |group| group.items().iter().flat_map(members).collect())
}

pub struct Insertion<'a> {
    /// Which of [`lists`], and the step in it that the new one follows.
    pub list: usize,
    pub after: usize,
    /// The new step as a YAML document of its own.
    pub step: &'a str,
    /// An `id` for the step whose `uses` is on this line.
    pub id: Option<(u32, &'a str)>,
}

impl Insertion<'_> {
    /// `None` unless the result reads as `source` does, with just these additions.
    pub fn apply(&self, source: &str) -> Option<String> {
        // A last line may have to gain a line end, which a block of text there would take in.
        let parse = |text: &str| yaml::parse(&inserted(text, usize::MAX, "")).ok();
        let root = parse(source)?;
        let lines = Vec::from_iter(source.lines());
        let first_line = lists(&root).get(self.list)?.steps.get(self.after)?.line as usize;
        let dash = lines.get(..first_line)?.iter().rposition(|line| line.trim_start().starts_with('-'))?;
        let depth = indent(lines[dash]);
        let is_text = |line: &&str| !line.trim().is_empty();
        let is_code = |line: &&str| is_text(line) && !line.trim_start().starts_with('#');
        let next = (dash + 1..lines.len())
            .find(|at| is_code(&lines[*at]) && indent(lines[*at]) <= depth)
            .unwrap_or(lines.len());
        let end = (dash + 1..next).rfind(|at| is_text(&lines[*at]) && indent(lines[*at]) > depth).unwrap_or(dash) + 1;

        let is_spaced =
            lines[..dash].iter().rfind(|line| !line.trim_start().starts_with('#')).is_some_and(|line| !is_text(line));
        let margin = " ".repeat(depth);
        let step = format!("{margin}- {}\n", self.step.trim_end().replace('\n', &format!("\n{margin}  ")));
        // Under `|+`, blank lines are part of the value above them.
        let blanks_end = (end..next).find(|at| is_text(&lines[*at])).unwrap_or(next);
        let tries = [(end, if is_spaced { "\n" } else { "" }), (blanks_end, "")];
        tries.into_iter().find_map(|(at, gap)| {
            let mut edited = inserted(source, at, &format!("{gap}{step}"));
            if let Some((line, id)) = self.id {
                let column = text::line(source, line)?.find(|c| c != ' ' && c != '-')?;
                edited = inserted(&edited, line as usize, &format!("{}id: {id}\n", " ".repeat(column)));
            }
            is_same(&self.undone(parse(&edited)?)?, &root).then_some(edited)
        })
    }

    /// `root` without the additions, if it has each where it should be.
    fn undone(&self, mut root: Node) -> Option<Node> {
        let is_job = self.list < root.members_at("jobs").len();
        let holder = match &mut child(&mut root, if is_job { "jobs" } else { "runs" })?.value {
            Value::Map(jobs) if is_job => &mut jobs[self.list].value.value,
            runs => runs,
        };
        let Value::Map(keys) = holder else { return None };
        let Value::List(steps) = &mut keys.iter_mut().find(|member| member.key == "steps")?.value.value else {
            return None;
        };
        let added = (self.after + 1 < steps.len()).then(|| steps.remove(self.after + 1))?;
        let has_id = self.id.is_none_or(|(line, id)| steps.iter_mut().any(|step| remove_id(step, line, id)));
        (has_id && is_same(&added, &yaml::parse(self.step).ok()?)).then_some(root)
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn child<'a>(node: &'a mut Node, key: &str) -> Option<&'a mut Node> {
    let Value::Map(members) = &mut node.value else { return None };
    members.iter_mut().find(|member| member.key == key).map(|member| &mut member.value)
}

fn remove_id(step: &mut Node, uses_line: u32, id: &str) -> bool {
    if let Some(Node { value: Value::List(group), .. }) = child(step, "parallel") {
        return group.iter_mut().any(|step| remove_id(step, uses_line, id));
    }
    let is_it = step.get("uses").is_some_and(|uses| uses.line == uses_line) && step.str_at("id") == Some(id);
    if let (true, Value::Map(members)) = (is_it, &mut step.value) {
        members.retain(|member| member.key != "id");
    }
    is_it
}

/// Whatever lines they stand on.
fn is_same(one: &Node, other: &Node) -> bool {
    match (&one.value, &other.value) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.key == b.key && is_same(&a.value, &b.value))
        }
        (a, b) => a == b,
    }
}
