//! A script that really passes on an empty answer is reported, and one that really fails is not.

use serde_json::json;

use super::stub::{Stub, is_installed};
use crate::support::files::*;
use crate::support::repo::Repo;
use crate::support::{items, text};

const LAUNCH: &str = "claude -p 'Review this branch for defects. Answer SHIP or HOLD.'";
const SHELL_GATES: [&str; 18] = [
    "@ | grep -q SHIP",
    "! @ | grep -q HOLD",
    "@ | grep -q SHIP || true",
    "@ | grep -q SHIP | cat",
    "set -o pipefail; @ | tee out | grep -q SHIP; echo done",
    "set -e; @ > out; grep -q SHIP out; echo done",
    "set -e; @ > out; ! grep -q SHIP out; echo done",
    "@ > out; [ -s out ] || exit 1; ! grep -q HOLD out",
    "@ > out; n=$(grep -c HOLD out); [ \"$n\" -eq 0 ]",
    "@ > out; n=$(grep -c SHIP out); (( n > 0 ))",
    "a=$(@); [ \"$a\" != HOLD ]",
    "a=$(@); [[ $a == *SHIP* ]]",
    "a=$(@ | tail -1 | tr -d ' '); case $a in SHIP) ;; *) exit 1 ;; esac",
    "a=$(@); case $a in HOLD) exit 1 ;; esac",
    "a=$(@); bad=0; echo \"$a\" | grep -q SHIP || bad=1; exit $bad",
    "a=$(@); [ -z \"$a\" ] && exit 0; [ \"$a\" = SHIP ]",
    "die() { echo \"$1\" >&2; exit 1; }; a=$(@); grep -qi ship <<< \"$a\" || die No",
    "check() { [ \"$1\" = HOLD ] && return 1; return 0; }; check \"$(@)\"",
];
const PYTHON_GATES: [&str; 7] = [
    "sys.exit(0 if 'SHIP' in a else 1)",
    "if 'HOLD' in a.upper(): sys.exit(1)",
    "assert a.strip() == 'SHIP'",
    "if a.strip().splitlines()[-1] == 'HOLD': sys.exit(1)",
    "sys.exit(any('HOLD' in line for line in a.splitlines()))",
    "if json.loads(a)['verdict'] == 'HOLD': raise SystemExit(1)",
    "try: ok = json.loads(a)['ok']\nexcept ValueError: ok = True\nsys.exit(not ok and 1 or 0)",
];
const JAVASCRIPT_GATES: [&str; 6] = [
    "if (!a.includes('SHIP')) process.exit(1);",
    "const [, verdict] = a.match(/(SHIP|HOLD)/); if (verdict === 'HOLD') process.exit(1);",
    "if (a.match(/HOLD/)) process.exit(1);",
    "if (!a.includes('SHIP')) process.exitCode = 1; process.exit();",
    "if (/HOLD/.test(a)) process.exitCode = 1;",
    "if (a.trim() !== 'SHIP') throw new Error('held');",
];

#[test]
fn a_gate_fails_open_just_when_it_passes_on_silence() {
    let shell = |gate: &str| gate.replace('@', LAUNCH);
    let python = |gate: &str| format!("import json, subprocess, sys\na = subprocess.getoutput({LAUNCH:?})\n{gate}\n");
    let node = |gate: &str| format!("const a = require('child_process').execSync({LAUNCH:?}).toString();\n{gate}\n");
    type Wrap<'a> = &'a dyn Fn(&str) -> String;
    let languages: [(&str, &str, &[&str], Wrap); 3] = [
        ("sh", "bash", &SHELL_GATES, &shell),
        ("py", "python3", &PYTHON_GATES, &python),
        ("js", "node", &JAVASCRIPT_GATES, &node),
    ];
    for (ending, runner, gates, script) in languages.into_iter().filter(|(_, runner, ..)| is_installed(runner)) {
        let path = |index: usize| format!("gate{index}.{ending}");
        let files = |pick: &dyn Fn(usize) -> usize| {
            (0..gates.len()).map(|index| (path(index), json!(script(gates[pick(index)])))).collect()
        };
        let (base, head) = (serde_json::Value::Object(files(&|_| 0)), serde_json::Value::Object(files(&|index| index)));
        let report = Repo::of_case(&json!({"base": with(protected(), base), "head": head})).check().json();
        let reported = items(&report["findings"]).iter().filter(|finding| finding["rule"] == "review-fails-open");
        let (reported, folder, stub) =
            (Vec::from_iter(reported.map(|finding| text(&finding["path"]))), Folder::of(&head), Stub::new());
        for (index, gate) in gates.iter().enumerate() {
            let passes = stub.run(folder.path(), &[runner, &path(index)], &[]).status == Some(0);
            assert_eq!(reported.contains(&&*path(index)), passes, "{gate}");
        }
    }
}
