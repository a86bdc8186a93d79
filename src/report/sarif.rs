//! SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Report, escape};
use crate::base::cause::Side;
use crate::base::finding::Finding;
use crate::base::rule::Rule;

const NOT_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> String {
    let rule = |rule: &Rule| {
        json!({
            "id": rule.name,
            "shortDescription": {"text": rule.summary()},
            "fullDescription": {"text": rule.summary()},
            "help": {"text": rule.page(), "markdown": rule.page()},
            "defaultConfiguration": {"level": rule.level},
        })
    };
    let about = json!({
        "tool": {"driver": {"name": "forkfence", "version": env!("CARGO_PKG_VERSION"), "rules": crate::rules::ALL.iter().map(rule).collect::<Vec<_>>()}},
        "columnKind": "unicodeCodePoints",
        "properties": {"claudeCode": report.claude_code, "notes": report.notes},
    });
    escape::json(&Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [Run { about, results: &report.findings }],
    })
}

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    #[serde(flatten)]
    about: Value,
    #[serde(serialize_with = "one_by_one")]
    results: &'a [Finding],
}

/// As a tree of values, a result takes many times the memory of its text.
fn one_by_one<S: Serializer>(findings: &[Finding], serializer: S) -> Result<S::Ok, S::Error> {
    // Code scanning ignores `suppressions`, and would open an alert for what is waived.
    serializer.collect_seq(findings.iter().filter(|finding| finding.waived.is_none()).map(result))
}

fn result(finding: &Finding) -> Value {
    let place = &finding.cause.place;
    // A removed line has no place in the head, so it is reported at the top of its file.
    let (line, start, length) = match finding.cause.side {
        Side::Head => (
            place.line,
            place.column.unwrap_or(1),
            finding.source_line.as_deref().map_or(0, |line| line.chars().count()),
        ),
        Side::Base => (1, 1, 0),
    };
    let region =
        json!({"startLine": line, "startColumn": start, "endLine": line, "endColumn": start.max(length as u32) + 1});
    json!({
        "ruleId": finding.rule.name,
        "level": finding.level,
        // Brackets would make a link, and braces a placeholder.
        "message": {"text": finding.message().replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": utf8_percent_encode(&place.path, NOT_IN_A_PATH).to_string()}, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": format!("{}:1", finding.fingerprint()), "forkfence/v1": finding.fingerprint()},
        "suppressions": [],
        "properties": {"subject": finding.subject, "side": finding.cause.side, "line": place.line},
    })
}
