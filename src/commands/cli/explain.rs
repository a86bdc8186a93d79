//! `explain`: a rule's page, or why a file got its role.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::args::PlainFormat;
use super::local;
use crate::base::rule::Rule;
use crate::base::wording::{code, excerpt};
use crate::check::Options;
use crate::claude::document::Document;
use crate::github::central::Policies;
use crate::language::roles::{Genre, Role};
use crate::launch::starts::Programs;
use crate::map::{Loader, Map};
use crate::report::reviews::ReviewEntry;
use crate::report::{escape, text};
use crate::source::path;
use crate::source::syntax::text::{decode, line};

pub fn explain(topic: Option<&str>, format: PlainFormat) -> Result<String> {
    let Some(topic) = topic else {
        let rows: Vec<_> = crate::rules::ALL
            .iter()
            .map(|rule| [code(rule.name), rule.level.name().to_owned(), rule.summary()])
            .collect();
        return Ok(format.render(
            &json!({"schema": 1, "rules": crate::rules::ALL.iter().map(rule_json).collect::<Vec<_>>()}),
            |page| page.table(["Rule", "Level", "Fires when"], &rows),
        ));
    };
    Ok(match (crate::rules::ALL.iter().find(|rule| rule.name == topic), format) {
        (Some(rule), PlainFormat::Text) => {
            format!("{}\n\n{}\n", text::bold(rule.name), rule.page().replace("**", ""))
        }
        (Some(rule), PlainFormat::Markdown) => format!("## {}\n\n{}\n", rule.name, rule.page()),
        (Some(rule), PlainFormat::Json) => escape::json(&rule_json(rule)),
        (None, _) if Path::new(topic).is_file() && topic.to_lowercase().ends_with(".md") => {
            Explained::of(Path::new(topic))?.render(format)
        }
        (None, _) => super::explain_review::explain(topic, format)?,
    })
}

fn rule_json(rule: &Rule) -> serde_json::Value {
    json!({"rule": rule, "level": rule.level, "summary": rule.summary(), "page": rule.page()})
}

struct Explained {
    name: String,
    path: String,
    text: std::sync::Arc<str>,
    role: Role,
    /// How Claude Code would run it, or why it would not.
    standing: String,
}

impl Explained {
    fn of(file: &Path) -> Result<Self> {
        let file = std::path::absolute(file)?;
        let owner = file
            .ancestors()
            .find(|above| above.ends_with(".claude"))
            .and_then(Path::parent)
            .or_else(|| file.ancestors().find(|above| above.join(".claude-plugin").is_dir()));
        let opened = local::open(owner.or(file.parent()).unwrap_or(&file))?;
        let policies = Policies::default();
        let options = Options::new(&policies);
        let mut policy =
            options.policy(&crate::policy::read(&opened.snapshot, crate::rules::ALL)?.unwrap_or_default())?;
        let path = crate::source::disk::relative(&file.canonicalize()?, &opened.root);
        policy.unignore(&path)?;
        let inventory = Loader::new(&policy, options.version(&policy), &opened.focus)
            .load(&opened.snapshot, Some(Programs::All))?;
        let map = Map::alone(inventory)?;
        let mut defined = map.reviews.iter().filter_map(|review| Some((review, review.definition()?)));
        if let Some((review, definition)) = defined.find(|(_, definition)| definition.real_path == path) {
            let entry = ReviewEntry::of(&map, review);
            let unlisted = review.why_unlisted().map(|why| format!(" `audit` does not count it as a review: {why}."));
            return Ok(Self {
                name: definition.name.clone(),
                path,
                text: definition.document.text.clone(),
                role: Role::clone(&review.role),
                standing: format!(
                    "Standing: {}. {}{}",
                    entry.standing.words(),
                    entry.because.text,
                    unlisted.unwrap_or_default()
                ),
            });
        }
        let document = Document::from_text(decode(
            &std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?,
        ));
        let (genre, own_name) = if path::name(&path) == "SKILL.md" {
            (Genre::Skill, path::name(path::parent(&path)))
        } else {
            (Genre::Agent, path::stem(&path))
        };
        let name = document.field("name").and_then(|name| name.as_str()).unwrap_or(own_name).to_owned();
        let role = policy.declares_reviewer(&name).map_or_else(|| Role::of(genre, &name, &document), Role::declared);
        Ok(Self {
            role,
            name,
            text: document.text,
            standing: "Claude Code does not load it from this place.".to_owned(),
            path,
        })
    }

    fn render(&self, format: PlainFormat) -> String {
        let Self { name, role, .. } = self;
        let headline =
            format!("{} is a {} ({} confidence): {}.", code(name), role.name(), role.confidence_name(), role.reason());
        let rows: Vec<_> = role
            .evidence
            .iter()
            .map(|evidence| {
                [
                    evidence.line.to_string(),
                    code(&evidence.text),
                    code(&excerpt(line(&self.text, evidence.line).unwrap_or_default(), 90)),
                ]
            })
            .collect();
        let overrule =
            format!("{}: [{}]", if role.is_reviewer { "workers" } else { "reviewers" }, json!(globset::escape(name)));
        let json = json!({
            "schema": 1,
            "name": name,
            "path": self.path,
            "role": role.name(),
            "confidence": role.confidence,
            "evidence": role.evidence,
            "standing": self.standing,
            "overrule": overrule,
        });
        format.render(&json, |page| {
            page.line(&headline);
            page.line(&self.standing);
            page.line("");
            page.table(["Line", "Phrase", "In"], &rows);
            page.line(&format!("To overrule this, put {} in `{}`.", code(&overrule), crate::policy::PATH));
        })
    }
}
