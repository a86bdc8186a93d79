//! Commands that change the shell itself, or what later commands will find.

use super::Environment;
use crate::claude::flags::Word;
use crate::launch::{change_dir, command};

/// Says whether `program` was one.
pub fn apply(program: &str, arguments: &[Word], environment: &mut Environment) -> bool {
    let mut operands = arguments.iter().filter(|word| !word.text.starts_with('-') || word.text == "-");
    let has = |wanted: &dyn Fn(&str) -> bool| arguments.iter().any(|word| wanted(&word.text));
    match program {
        "cd" | "pushd" => {
            let next = match operands.next() {
                Some(target) if target.text == "-" => {
                    environment.dir_stack.pop().unwrap_or_else(|| Word::unknown(target.line))
                }
                Some(target) if environment.has_cloned => Word::unknown(target.line),
                Some(target) => change_dir(&environment.cwd, target),
                None => Word::new("/elsewhere", 0),
            };
            environment.dir_stack.truncate(32);
            environment.dir_stack.push(std::mem::replace(&mut environment.cwd, next));
        }
        "git" | "gh" if has(&|text| matches!(text, "clone" | "worktree")) => environment.has_cloned = true,
        "popd" => environment.cwd = environment.dir_stack.pop().unwrap_or_else(|| environment.cwd.clone()),
        "set" if has(&|text| text == "+a") => environment.export_all = false,
        "set" => {
            environment.export_all |= has(&|text| text == "allexport" || (text.starts_with('-') && text.contains('a')))
        }
        "shift" => environment
            .parameters
            .iter_mut()
            .filter(|given| given.first().is_some_and(|first| !first.spreads))
            .for_each(|given| _ = given.remove(0)),
        "read" | "mapfile" | "readarray" => operands.for_each(|name| {
            environment.set(&name.text, vec![Word { spreads: program != "read", ..Word::unknown(name.line) }])
        }),
        "source" | "." if has(&|text| text.ends_with("/activate") || text.ends_with("nvm.sh")) => {}
        "source" | "." => {
            environment.sourced = true;
            environment.unknown_exports |= environment.export_all || has(&|text| text.contains("env"));
        }
        "npm" | "pnpm" | "bun" | "yarn" if has(&|text| matches!(text, "install" | "i" | "add")) => {
            environment.installed =
                arguments.iter().find_map(|word| command::pinned_version(&word.text)).or(environment.installed);
        }
        _ => return false,
    }
    true
}
