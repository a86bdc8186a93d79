//! Random programs that prepare one launch, in each language. A template's slots are filled from these tables:
//! `‹S›` a statement, `‹B›` a block on indented lines, `‹C›` a condition, `‹V›` a value of the fork variable,
//! `‹F›` flags, `‹E›` a variable that the environment may set, and `‹N›` a new name.

use fastrand::Rng;

pub struct Grammar {
    pub ending: &'static str,
    /// The command that runs a file.
    pub runner: [&'static str; 2],
    start: &'static str,
    simple: &'static [&'static str],
    compound: &'static [&'static str],
    conditions: &'static [&'static str],
    flags: [&'static str; 3],
    launches: &'static [&'static str],
    indent: &'static str,
}

const COMMAND_FLAGS: [&str; 3] = ["--model opus", "--setting-sources user", "--disallowedTools Agent"];
const LISTED_FLAGS: [&str; 3] =
    ["'--model', 'opus'", "'--setting-sources', 'user'", "'--disallowedTools', 'Agent(fork)'"];

pub const SHELL: Grammar = Grammar {
    ending: "sh",
    runner: ["bash", "--"],
    start: "root=$PWD\nmode=fast\nflags=(--setting-sources user)\nextra=",
    simple: &[
        "export FORK=‹V›",
        "FORK=‹V›",
        "export FORK",
        "unset FORK",
        "export -n FORK",
        "value=‹V›; export FORK=\"$value\"",
        "export \"FORK=${unset:-‹V›}\"",
        "FORK=$(echo ‹V›)",
        "declare -gx FORK=‹V›",
        "eval 'export FORK=‹V›'",
        "set -a",
        "flags=()",
        "flags+=(‹F›)",
        "extra=\"$extra ‹F›\"",
        "set -- ‹F›; extra=\"$*\"",
        "cd \"$root/web\"",
        "builtin cd \"$root\"",
        "pushd \"$root/web\" >/dev/null; popd >/dev/null",
        "mode=slow",
        "FORK=‹V› true",
        "echo x | export FORK=‹V›",
        ". \"$root/pin‹V›.env\"",
    ],
    compound: &[
        "if ‹C›; then\n‹B›fi",
        "if ‹C›; then\n‹B›else\n‹B›fi",
        "if ‹C›; then\n‹B›elif ‹C›; then\n‹B›fi",
        "‹C› && {\n‹B›}",
        "‹C› || {\n‹B›}",
        "‹C› && ‹C› || {\n‹B›}",
        "(\n‹B›)",
        "{\n‹B›} &\nwait",
        "{\n‹B›} >/dev/null",
        "case $mode in\nfa*)\n‹B›;;\n*)\n‹B›;;\nesac",
        "for i in 1 2; do\n‹B›‹C› && break\n‹B›done",
        "n‹N›=0; while [ $n‹n› -lt 2 ]; do n‹n›=$((n‹n› + 1))\n‹B›done",
        "f‹N›() {\n‹B›‹C› && return\n‹B›}\nf‹n›",
        "f‹N›() {\n  local mode=slow\n‹B›}\nf‹n›; f‹n›; f‹n›; f‹n›; ‹S›; f‹n›",
        "unused‹N›() {\n‹B›}",
        "if ‹C›; then\n‹B›  [ -z \"$‹E›\" ] || exit 0\nfi",
    ],
    conditions: &[
        "[ -n \"$‹E›\" ]",
        "[ \"${‹E›:-no}\" = no ]",
        "[ \"$mode\" = fast ]",
        "[[ $mode != f* ]]",
        "! test -z \"$mode\"",
        "true",
        "false",
        "[ -d \"$root/web\" ]",
        "grep -q App \"$root/README.md\"",
    ],
    flags: COMMAND_FLAGS,
    launches: &[
        "claude -p Go \"${flags[@]}\" $extra",
        "FORK=‹V› claude -p Go \"${flags[@]}\" $extra",
        "env -u FORK timeout 60 claude -p Go $extra \"${flags[@]}\"",
        "out=$(echo Go | claude \"${flags[@]}\" $extra)",
        "ask() { claude -p \"$@\"; }\nask Go \"${flags[@]}\" $extra",
        "sh -c \"claude -p Go $extra --setting-sources user\"",
    ],
    indent: "  ",
};

/// The launch is in one of [`CALLED`], and is reached through loops of unknown length.
pub const CALLER: Grammar = Grammar {
    compound: &[
        "if ‹C›; then\n‹B›fi",
        "for i in $(seq 3); do\n‹B›done",
        "for i in $(seq 2); do\n‹B›for j in $(seq 2); do\n‹B›‹C› && break\ndone\n‹B›done",
        "f‹N›() {\nfor j in $(seq 2); do\n‹B›done\n}\nfor i in $(seq 2); do f‹n›; ‹S›; done",
    ],
    launches: &[
        "make -sf \"$root/tasks.mk\" review FLAGS=\"$extra\"",
        "make -sf \"$root/tasks.mk\" FLAGS=\"${flags[*]}\"",
        "bash \"$root/child.sh\" \"${flags[@]}\" $extra",
    ],
    ..SHELL
};

/// Each has a second launch that no caller gets to.
pub const CALLED: [(&str, &str); 2] = [
    ("tasks.mk", "review:\n\tclaude -p Go $(FLAGS)\nother:\n\tclaude -p Stop --disallowedTools Agent\n"),
    ("child.sh", "unused() {\n  claude -p Stop --disallowedTools Agent\n}\nclaude -p Go \"$@\"\n"),
];

pub const MAKE: Grammar = Grammar {
    ending: "mk",
    runner: ["make", "-sf"],
    start: "mode = fast\nflags = --setting-sources user\ndir = .\nvalue = 1",
    simple: &[
        "export FORK = ‹V›",
        "export FORK := $(value)",
        "export FORK = $(value)",
        "FORK = ‹V›",
        "FORK ?= ‹V›",
        "export FORK",
        "unexport FORK",
        "value = ‹V›",
        "flags =",
        "flags += ‹F›",
        "flags := $(flags) ‹F›",
        "flags += $(late)",
        "late = ‹F›",
        "dir = web",
        "mode := slow",
        "review: export FORK = ‹V›",
        "export FORK = $(if $(mode),‹V›,‹V›)",
        "include pin‹V›.env",
    ],
    compound: &["‹C›\n‹B›endif", "‹C›\n‹B›else\n‹B›endif", "‹C›\n‹B›else ‹C›\n‹B›endif"],
    conditions: &[
        "ifdef ‹E›",
        "ifeq ($(‹E›),)",
        "ifeq ($(mode),fast)",
        "ifneq ($(mode),fast)",
        "ifdef mode",
        "ifndef late",
    ],
    flags: COMMAND_FLAGS,
    launches: &[
        "review:\n\tcd $(dir) && claude -p Go $(flags)",
        "review:\n\tcd $(dir)\n\texport FORK=‹V›\n\t@claude -p Go $(flags)",
        "define ask\nclaude -p $(1) $(flags)\nendef\nreview:\n\t$(call ask,Go)",
        "review: inner\ninner:\n\t-claude -p Go \\\n\t  $(flags)",
        ".ONESHELL:\nreview:\n\tcd $(dir)\n\tclaude -p Go $(flags)",
    ],
    indent: "",
};

pub const PYTHON: Grammar = Grammar {
    ending: "py",
    runner: ["python3", "-S"],
    start: "import os, subprocess, sys\nroot = os.getcwd()\nstate = {'mode': 'fast'}\nenv = dict(os.environ)\nflags = ['--setting-sources', 'user']",
    simple: &[
        "os.environ['FORK'] = '‹V›'",
        "os.environ.setdefault('FORK', '‹V›')",
        "os.environ.pop('FORK', None)",
        "os.environ.update(FORK='‹V›')",
        "env['FORK'] = '‹V›' if ‹C› else '‹V›'",
        "env.update(os.environ)",
        "other = env; other['FORK'] = '‹V›'",
        "other = env.copy(); other['FORK'] = '‹V›'",
        "flags.clear()",
        "flags.extend([‹F›])",
        "other = flags; other += [‹F›]",
        "other = flags + [‹F›]",
        "more = [‹F›]; other = flags; other += more",
        "flags.insert(0, '--verbose')",
        "os.chdir(os.path.join(root, 'web'))",
        "os.chdir(root)",
        "state['mode'] = 'slow'",
    ],
    compound: &[
        "if ‹C›:\n‹B›",
        "if ‹C›:\n‹B›else:\n‹B›",
        "if ‹C›:\n‹B›elif ‹C› and ‹C›:\n‹B›else:\n‹B›",
        "for i in [1, 2]:\n‹B›    if ‹C›: break\n‹B›",
        "def f‹N›():\n‹B›    if ‹C›: return\n‹B›f‹n›()",
        "def f‹N›(words):\n    words.extend([‹F›])\nf‹n›(flags)",
        "def unused‹N›():\n‹B›",
        "try:\n‹B›finally:\n‹B›",
        "try:\n‹B›    if ‹C›: raise ValueError()\n‹B›except ValueError:\n‹B›",
    ],
    conditions: &[
        "os.environ.get('‹E›')",
        "'‹E›' not in os.environ",
        "state['mode'] == 'fast'",
        "not state['mode'].startswith('f')",
        "len(flags) > 1",
        "True",
        "os.path.isdir(root + '/web')",
        "os.path.getsize(root + '/README.md') > 2",
    ],
    flags: LISTED_FLAGS,
    launches: &[
        "subprocess.run(['claude', '-p', 'Go', *flags])",
        "subprocess.run(['claude', '-p', 'Go'] + flags, env=env)",
        "subprocess.call(['claude', '-p', 'Go', *flags], env={**env, **os.environ}, cwd=root)",
        "def ask(prompt, more=()):\n    return subprocess.check_output(['claude', '-p', prompt, *more])\nask('Go', more=flags)",
        "os.system('claude -p Go --setting-sources user')",
    ],
    indent: "    ",
};

pub const JAVASCRIPT: Grammar = Grammar {
    ending: "js",
    runner: ["node", "--"],
    start: "const cp = require('node:child_process'), fs = require('fs');\nconst root = process.cwd();\nlet mode = 'fast';\nlet env = { ...process.env };\nlet flags = ['--setting-sources', 'user'];",
    simple: &[
        "process.env.FORK = '‹V›';",
        "process.env.FORK ??= '‹V›';",
        "delete process.env.FORK;",
        "Object.assign(process.env, { FORK: '‹V›' });",
        "env.FORK = ‹C› ? '‹V›' : '‹V›';",
        "env = { ...env, FORK: '‹V›' };",
        "{ const env = {}; env.FORK = '‹V›'; }",
        "{ const other = env; other.FORK = '‹V›'; }",
        "flags = [];",
        "flags.push(‹F›);",
        "flags.unshift(‹F›);",
        "flags = [...flags, ‹F›];",
        "flags.concat([‹F›]);",
        "flags = [flags, [‹F›]].flat();",
        "[, mode] = ['fast', 'slow'];",
        "process.chdir(`${root}/web`);",
        "process.chdir(root);",
        "mode = 'slow';",
    ],
    compound: &[
        "if (‹C›) {\n‹B›}",
        "if (‹C›) {\n‹B›} else if (‹C› || ‹C›) {\n‹B›} else {\n‹B›}",
        "for (const i of [1, 2]) {\n‹B›if (‹C›) continue;\n‹B›}",
        "switch (mode) {\ncase 'fast':\n‹B›break;\ndefault:\n‹B›}",
        "f‹N›();\nfunction f‹n›() {\n‹B›if (‹C›) return;\n‹B›}",
        "[1].forEach(() => {\n‹B›});",
        "const unused‹N› = () => {\n‹B›};",
        "try {\n‹B›} finally {\n‹B›}",
    ],
    conditions: &[
        "process.env.‹E›",
        "process.env.‹E› === undefined",
        "mode === 'fast'",
        "!mode.startsWith('f')",
        "flags.length > 1",
        "fs.existsSync(root + '/web')",
        "fs.statSync(root).size > 0",
    ],
    flags: LISTED_FLAGS,
    launches: &[
        "cp.spawnSync('claude', ['-p', 'Go', ...flags]);",
        "cp.execFileSync('claude', ['-p', 'Go'].concat(flags), { env });",
        "const ask = ({ prompt, more = [] }) => cp.spawnSync('claude', ['-p', prompt, ...more], { cwd: root });\nask({ prompt: 'Go', more: flags });",
        "cp.execSync(`claude -p ${mode} --setting-sources user`, { env });",
    ],
    indent: "  ",
};

struct Writer<'a> {
    grammar: &'a Grammar,
    rng: &'a mut Rng,
    names: usize,
}

impl Grammar {
    pub fn program(&self, rng: &mut Rng) -> String {
        let mut writer = Writer { grammar: self, rng, names: 0 };
        let statements = String::from_iter((0..writer.rng.usize(1..7)).map(|_| writer.statement(2) + "\n"));
        let launch = writer.one_of(self.launches, 0);
        format!("{}\n{statements}{launch}\n", self.start).replace("FORK", "CLAUDE_CODE_FORK_SUBAGENT")
    }
}

impl Writer<'_> {
    fn statement(&mut self, depth: usize) -> String {
        let is_compound = depth > 0 && self.rng.u8(..5) < 2;
        self.one_of(if is_compound { self.grammar.compound } else { self.grammar.simple }, depth).trim_end().to_owned()
    }

    fn one_of(&mut self, templates: &[&str], depth: usize) -> String {
        let mut pieces = templates[self.rng.usize(..templates.len())].split('‹');
        let (mut text, mut name) = (pieces.next().unwrap().to_owned(), 0);
        for (slot, rest) in pieces.map(|piece| piece.split_once('›').unwrap()) {
            if slot == "N" {
                self.names += 1;
                name = self.names;
            }
            text += &match slot {
                "S" => self.statement(0),
                "B" => {
                    let lines = String::from_iter((0..self.rng.usize(1..3)).map(|_| self.statement(depth - 1) + "\n"));
                    lines.lines().map(|line| format!("{}{line}\n", self.grammar.indent)).collect()
                }
                "C" => self.one_of(self.grammar.conditions, 0),
                "V" => self.one_of(&["0", "0", "1"], 0),
                "F" => self.one_of(&self.grammar.flags, 0),
                "E" => self.one_of(&["EARLY", "QUICK"], 0),
                _ => name.to_string(),
            };
            text += rest;
        }
        text
    }
}
