//! The `scripts` of a package.json.

use std::collections::HashSet;
use std::sync::Arc;

use crate::flow::step::{ARGUMENTS, Action, Expr, Program, Task};
use crate::source::syntax::{Member, Node, json};

pub fn lower(text: &str) -> Program {
    let root = match json::parse(text) {
        Ok(root) => root,
        Err(invalid) => return Program { errors: vec![(invalid.error.line - 1, None)], ..Program::default() },
    };
    let dependencies = ["dependencies", "devDependencies"].into_iter().flat_map(|kind| root.members_at(kind));
    let packages = dependencies.map(|package| Expr::text(&format!("{}@{}", package.key, package.value.to_js_string())));
    let mut steps = vec![Action::run(&["npm", "install"], packages, 0).at(0)];
    let scripts = root.get("scripts").map(Node::live_members).unwrap_or_default();
    let names: HashSet<&str> = scripts.iter().map(|script| &*script.key).collect();
    let task = |script: &&Member| {
        let (name, row) = (&script.key, script.value.line - 1);
        // The arguments are put after the script's last word.
        let code = Expr::text(&format!("{} \"$@\"", script.value.as_str().unwrap_or_default().replace('\n', ";")));
        let ends_in_a_word = !script.value.as_str().unwrap_or_default().trim_end().ends_with([')', '}', ';', '&']);
        let is_open = ends_in_a_word
            && !matches!(script.value.as_str().and_then(|code| code.rsplit(' ').next()), Some("fi" | "done" | "esac"));
        let code = if is_open { code } else { Expr::text(script.value.as_str().unwrap_or_default()) };
        let mut body =
            vec![Action::run(&["sh", "-c"], [code, Expr::text("sh"), Expr::variable(ARGUMENTS).spread()], 0).at(row)];
        let after = format!("post{name}");
        body.extend(names.contains(&*after).then(|| Action::run(&["npm", "run", &after], [], 0).at(row)));
        let task = Task { names: Expr::text(name), needs: Expr::text(&format!("pre{name}")), setup: Vec::new(), body };
        Action::Task(Arc::new(task)).at(row)
    };
    steps.extend(scripts.iter().map(task));
    Program { steps, errors: Vec::new(), work: 2 * text.len() }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn a_script_is_given_its_arguments() {
        let steps = "run 'npm' 'install' 'c@1'; task 'a': 'prea' {} {run 'sh' '-c' 'b \"$@\"' 'sh' ...$@}";
        assert_lowered(Language::PackageJson, &[(r#"{"scripts": {"a": "b"}, "dependencies": {"c": "1"}}"#, steps)]);
    }
}
