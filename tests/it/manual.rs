//! The README and the manual say what the program does.

use std::path::Path;

use serde_json::json;

use crate::support::files::*;
use crate::support::{ROOT, forkfence, read, run};

pub fn blocks<'a>(markdown: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    markdown.split("\n```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn the_readmes_commands_do_what_it_says() {
    let readme = read("README.md");
    let commands: Vec<&str> =
        blocks(&readme, "sh").flat_map(str::lines).map(|line| line.split(" #").next().unwrap().trim()).collect();
    let repo = crate::support::repo::Repo::new(&json!({REVIEWER: reviewer("change-review")}));
    repo.git(&["checkout", "-qf", "main"]);
    for command in commands {
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["cargo", "run", "--", ref arguments @ ..] => {
                let ran = run(&mut forkfence(Path::new(ROOT), arguments));
                assert!(
                    ran.code == 1 && ran.stdout.contains("`change-review` and `gate-verify` can be handed to a fork"),
                    "{ran:?}"
                );
            }
            ["forkfence", ref arguments @ ..] => assert_eq!(repo.run(arguments).code, 0, "{command}"),
            // Too slow to run here.
            ["cargo", "install", ..] => assert!(read(".ci/run").contains("scripts/test-install.sh")),
            _ => assert!(read(".ci/run").contains(command), "nothing runs `{command}`"),
        }
    }
}

#[test]
fn the_readme_shows_the_real_workflow() {
    assert_eq!(blocks(&read("README.md"), "yaml").next().unwrap(), read("src/commands/edit/workflow.yml").trim_end());
}

#[test]
fn the_manual_names_every_command_and_input_and_its_policy_is_valid() {
    let help = Folder::of(&json!({})).run(&["--help"]).stdout;
    let commands = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .filter(|command| *command != "help");
    commands.for_each(|command| {
        assert!(read("docs/command-line.md").contains(&format!("`forkfence {command}")), "{command}")
    });
    let action = read("action.yml");
    let keys = action
        .split("\nruns:")
        .next()
        .unwrap()
        .split("\ninputs:")
        .nth(1)
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.strip_suffix(':'));
    keys.for_each(|key| assert!(read("docs/action.md").contains(&format!("| `{key}` |")), "{key}"));
    let policy = blocks(&read("docs/policy.md"), "yaml").next().unwrap().replace("extends:", "#");
    assert_eq!(Folder::of(&json!({POLICY: policy})).audit()["findings"], json!([]));
}

#[test]
fn each_module_imports_only_those_listed_before_it() {
    let page = read("docs/architecture.md");
    let rows = page.lines().filter(|line| line.starts_with("| ")).filter_map(|row| row.split('|').nth(1));
    let order: Vec<&str> = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let paths = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let source = Path::new(ROOT).join("src");
    for file in walkdir::WalkDir::new(&source)
        .into_iter()
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|ending| ending == "rs"))
    {
        let module =
            file.path().strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if matches!(module, "lib" | "main") {
            continue;
        }
        let rank =
            order.iter().position(|listed| *listed == module).unwrap_or_else(|| panic!("the page lacks {module}"));
        for found in paths.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
            for imported in found[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                assert!(order[..=rank].contains(&imported), "{} imports {imported}", file.path().display());
            }
        }
    }
}

#[test]
fn the_rulesets_are_ones_that_github_accepts() {
    for (file, route) in [("ruleset", "/orgs/acme/rulesets"), ("repository-ruleset", "/repos/acme/app/rulesets")] {
        let ruleset: serde_json::Value = serde_json::from_str(&read(&format!("docs/{file}.json"))).unwrap();
        crate::support::github::contract::identify("POST", route, &Default::default(), &ruleset).unwrap();
        // The description says this in words only.
        assert_eq!(ruleset["conditions"]["repository_name"].is_object(), file == "ruleset");
    }
}
