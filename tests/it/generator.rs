//! Seeded projects that mix what people write, rightly and wrongly.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::files::encoded;

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

fn some(rng: &mut Rng, most: usize, options: &[&str]) -> Vec<String> {
    (0..rng.usize(..=most)).map(|_| pick(rng, options).to_owned()).collect()
}

/// The text as one of several editors would save it.
fn saved(rng: &mut Rng, text: &str) -> Value {
    match rng.u8(..20) {
        0..4 => json!(text.replace('\n', "\r\n")),
        4 => json!(format!("\u{feff}{text}")),
        5 => json!(format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        6 => encoded(&format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        7 => encoded(&text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect::<Vec<_>>()),
        _ => json!(text),
    }
}

pub fn settings(rng: &mut Rng) -> Value {
    let harmless = [
        r#""model": "opus""#,
        r#""cleanupPeriodDays": 30"#,
        r#""note": "café""#,
        r#""effortLevel": "huge""#,
        r#""attribution": {"commit": ""}"#,
        r#""enabledMcpjsonServers": "one""#,
        r#""hooks": {"Stop": [{"type": "command"}]}"#,
        r#""hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true", "timeout": 5}]}]}"#,
        r#""statusLine": {"type": "command", "command": "true", "padding": 1}"#,
        r#""sandbox": {"enabled": false, "excludedCommands": ["git"]}"#,
        r#""includeCoAuthoredBy": false"#,
        r#""theme": 3"#,
    ];
    let fatal = [
        r#""model": null"#,
        r#""cleanupPeriodDays": "30""#,
        r#""includeCoAuthoredBy": "false""#,
        r#""statusLine": {"type": "text", "command": "true"}"#,
        r#""sandbox": {"network": {"allowedDomains": "a"}}"#,
        r#""hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true", "timeout": 0}]}]}"#,
        r#""PreToolUse": [{"hooks": ["a"]}]"#,
        r#""enabledPlugins": ["a"]"#,
        r#""env": "a""#,
    ];
    let mut members = some(rng, 2, &harmless);
    members.extend((rng.u8(..7) == 0).then(|| pick(rng, &fatal).to_owned()));
    if rng.bool() {
        let value = pick(
            rng,
            &[
                "\"0\"",
                "\"0\"",
                "\"1\"",
                "0",
                "false",
                "\" Off \"",
                "\"no\"",
                "\"disabled\"",
                "\"\"",
                "null",
                "[false]",
                "\"TRUE\"",
            ],
        );
        members.push(format!(
            "\"env\": {{\"{}\": {value}}}",
            pick(
                rng,
                &[
                    "CLAUDE_CODE_FORK_SUBAGENT",
                    "CLAUDE_CODE_FORK_SUBAGENT",
                    "CLAUDE_CODE_FORK_SUBAGENT",
                    "CLAUDE_CODE_FORK_SUBAGENTS"
                ]
            )
        ));
    }
    for _ in 0..[0, 1, 1, 1, 2][rng.usize(..5)] {
        let rules = [
            "Agent(fork)",
            "Agent(fork)",
            "Task(fork)",
            "Agent(Fork)",
            "Agent( fork)",
            "Agent(f*)",
            "Agent(rev)",
            "Agent(general-purpose)",
            "Bash(rm:*)",
            "Read(./.env)",
            "Agent(*)",
            "WebFetch",
            "Grep",
            "Skill(check)",
        ];
        members.push(format!(
            "\"permissions\": {{\"{}\": {}}}",
            pick(rng, &["deny", "deny", "deny", "deny", "ask", "allow"]),
            json!(some(rng, 3, &rules))
        ));
    }
    rng.shuffle(&mut members);
    let slip = if rng.u8(..10) == 0 { pick(rng, &[",", " // ours", " }"]) } else { "" };
    let indent = pick(rng, &["  ", "\t", "    "]);
    saved(rng, &format!("{{\n{indent}{}{slip}\n}}\n", members.join(&format!(",\n{indent}"))))
}

fn markdown(rng: &mut Rng, mut fields: Vec<String>) -> Value {
    let descriptions = [
        "Reviews a change.",
        "Reviews a change.",
        "Reviews the diff and reports defects.",
        "Use when: reviewing café code",
        "\"Reviews: all of it\"",
        "'It''s a reviewer'",
        "**Reviews** code",
        "`rev` reviews",
        "[beta] reviews",
        "[beta]",
        "{x} reviews",
        ">-\n  Reviews\n  code",
        "|\n  Reviews.\n  user: hi",
        "Reviews\n  a change",
        "Reviews\nmore",
        "\"Say \"review\"\"",
        "Reviews #1 code",
        "@team reviews",
        "Reviews:",
        "変更をレビューする: 第三者",
        "42",
        "",
        "Reviews. Example:\\n<example>user: \"go\"</example>",
        "Reviews --- carefully",
        "Reviews & audits: fast",
        "*Reviews",
    ];
    let extras = [
        "model: inherit",
        "color: #ff0000",
        "color: red",
        "tools: Read, Grep",
        "tools: [Read, Bash]",
        "tools:\n  - Grep",
        "tools:\n\t- Read",
        "tools: read, grep",
        "tools: *",
        "tools: Bash(git diff:*), Nope",
        "tools: Nope",
        "disallowedTools: Write",
        "hooks: []",
        "hooks: {}",
        "hooks:\n  Stop: x",
        "hooks:\n  PreToolUse: x",
        "notes: a: b",
        "tags: [a, b",
        "argument-hint: [pr] [depth]",
        "# a comment",
        "maxTurns: many",
        "memory: project",
        "metadata:\n  owner: qa",
        "skills: [a, b] # two",
        "version: 1.0",
        "",
    ];
    fields.extend((rng.u8(..15) > 0).then(|| format!("description: {}", pick(rng, &descriptions))));
    fields.extend(some(rng, 2, &extras));
    rng.shuffle(&mut fields);
    let above = if rng.u8(..15) == 0 { pick(rng, &["\n", "# Title\n", " "]) } else { "" };
    let fence = pick(rng, &["---", "---", "---", "--- "]);
    saved(rng, &format!("{above}{fence}\n{}\n---\nReview the change.\n\n---\n\nList its defects.\n", fields.join("\n")))
}

/// A project that may have the agent `rev` and the skill `check`, at the root and in `pkg`.
pub fn project(rng: &mut Rng) -> Value {
    let mut files = json!({"pkg/a.txt": "a"});
    for (path, chance) in [
        (".claude/settings.json", 8),
        (".claude/settings.local.json", 3),
        ("pkg/.claude/settings.json", 2),
        ("pkg/.claude/settings.local.json", 1),
    ] {
        if rng.u8(..10) < chance {
            files[path] = settings(rng);
        }
    }
    for _ in 0..rng.usize(1..=2) {
        let name = format!("name: {}", pick(rng, &["rev", "rev", "rev", "\"rev\"", "rev # ours", "other-reviewer"]));
        files[pick(
            rng,
            &[
                ".claude/agents/rev.md",
                ".claude/agents/qa/my gate é.md",
                ".claude/agents/a.md",
                "pkg/.claude/agents/rev.md",
            ],
        )] = markdown(rng, vec![name]);
        let context = pick(
            rng,
            &[
                "context: fork",
                "context: fork",
                "context: \"fork\"",
                "context: fork # fresh",
                "context: Fork",
                "agent: Explore",
            ],
        )
        .to_owned();
        files[pick(
            rng,
            &[".claude/skills/check/SKILL.md", ".claude/commands/check.md", "pkg/.claude/commands/check.md"],
        )] = markdown(rng, vec![context]);
    }
    for (link, target, way) in
        [(".claude/settings.json", "config/claude.json", "../"), (".claude/agents/rev.md", "docs/rev.md", "../../")]
    {
        if files.get(link).is_some() && rng.u8(..6) == 0 {
            files[target] = std::mem::replace(&mut files[link], json!({"symlink": format!("{way}{target}")}));
        }
    }
    files
}

/// As [`project`], with instructions and launches, which a probe of Claude Code does not need.
pub fn whole_project(rng: &mut Rng) -> Value {
    let mut files = project(rng);
    files["CLAUDE.md"] = json!(pick(
        rng,
        &[
            "Be brief.\n",
            "Have the `rev` agent review each change.\n",
            "Review the diff with a fork subagent.\n",
            "Use a fork subagent to write the changelog.\n"
        ]
    ));
    files["ci.sh"] = json!(pick(
        rng,
        &[
            "make\n",
            "claude -p 'Review it'\n",
            "cd pkg && claude -p Go | head -1\n",
            "timeout 9 claude -p Go --setting-sources user\n"
        ]
    ));
    files
}
