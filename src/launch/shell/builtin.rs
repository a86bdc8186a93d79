//! Commands that change the shell itself, or what later commands will find.

use crate::claude::flags::Word;
use crate::launch::disk::{ELSEWHERE, change_dir};
use crate::launch::environment::Environment;
use crate::launch::{command, trace};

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
                None => Word::new(ELSEWHERE, 0),
            };
            environment.dir_stack.truncate(32);
            environment.dir_stack.push(std::mem::replace(&mut environment.cwd, next));
        }
        "popd" => environment.cwd = environment.dir_stack.pop().unwrap_or_else(|| environment.cwd.clone()),
        "set" => {
            for (at, option) in arguments.iter().enumerate().filter(|(_, word)| word.text.starts_with(['-', '+'])) {
                let long = match arguments.get(at + 1) {
                    Some(name) if option.text.ends_with('o') => &name.text,
                    _ => "",
                };
                let is_on = option.text.starts_with('-');
                for (setting, letter, name) in [
                    (&mut environment.export_all, "a", "allexport"),
                    (&mut environment.exits_on_failure, "e", "errexit"),
                    (&mut environment.pipes_fail, " ", "pipefail"),
                ] {
                    if option.text.contains(letter) || long == name {
                        *setting = is_on;
                    }
                }
            }
        }
        "shift" => environment
            .parameters
            .iter_mut()
            .filter(|given| given.first().is_some_and(|first| !first.spreads))
            .for_each(|given| _ = given.remove(0)),
        "read" | "mapfile" | "readarray" => {
            let input = environment.stdin.clone().unwrap_or_default().text;
            // `read -d ''` takes in a whole here-document.
            let value = if has(&|text| text == "-d" || text == "-rd") { input } else { trace::derived([&*input]) };
            operands.for_each(|name| {
                environment.set(&name.text, vec![Word { spreads: program != "read", ..Word::new(&*value, name.line) }])
            });
        }
        ":" | "true" | "wait" | "trap" | "mkdir" | "chmod" | "sleep" => {}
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
