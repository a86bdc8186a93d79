//! Each example in docs/rules.md triggers its rule, and each fix clears it.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::manual::blocks;
use crate::support::files::{Folder, SETTINGS};
use crate::support::repo::Repo;
use crate::support::{read, rules};

/// Applies a diff to `head`. A file that the project lacks is first added to `base`, as the diff's old side has it.
fn apply(diff: &str, base: &mut Value, head: &mut Value) {
    for hunk in format!("\n{diff}").split("\n# ").skip(1) {
        let (path, lines) = hunk.split_once('\n').unwrap();
        let side = |signs: [char; 2]| -> String {
            lines.lines().filter_map(|line| line.strip_prefix(signs)).map(|line| format!("{line}\n")).collect()
        };
        let (old, new) = (side([' ', '-']), side([' ', '+']));
        if let Some(text) = head[path].as_str() {
            assert!(text.contains(&old), "{path} lacks {old:?}");
            head[path] = json!(text.replacen(&old, &new, 1));
        } else {
            base[path] = if old.is_empty() { Value::Null } else { json!(old) };
            head[path] = json!(new);
        }
    }
}

fn fires(rule: &str, base: &Value, head: &Value) -> bool {
    let report = if rule == "posture-undeclared" {
        Folder::of(head).audit()
    } else {
        Repo::of_case(&json!({"base": base, "head": head})).check().json()
    };
    rules(&report).contains(&rule)
}

#[test]
fn each_example_triggers_its_rule_and_each_fix_clears_it() {
    let page = read("docs/rules.md");
    let sections: Vec<&str> = page.split("\n## ").collect();
    let mut project = json!({});
    apply(blocks(sections[0], "diff").next().unwrap(), &mut project, &mut json!({}));
    assert_eq!(Folder::of(&project).audit()["findings"], json!([]));

    sections[1..].par_iter().for_each(|section| {
        let rule = section.lines().next().unwrap();
        let (mut base, mut head, mut diffs) = (project.clone(), project.clone(), blocks(section, "diff"));
        if let Some(command) = blocks(section, "sh").next() {
            let folder = Folder::of(&project);
            folder.run(&Vec::from_iter(command.split(' ').skip(1)));
            head[SETTINGS] = json!(folder.read(SETTINGS));
        } else {
            apply(diffs.next().unwrap_or_else(|| panic!("{rule} has no example")), &mut base, &mut head);
        }
        assert!(fires(rule, &base, &head), "the example of {rule} does not trigger it");
        if let Some(fix) = diffs.next() {
            apply(fix, &mut base, &mut head);
            assert!(!fires(rule, &base, &head), "the fix of {rule} does not clear it");
        }
    });
}
