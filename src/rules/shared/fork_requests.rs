//! Findings on instructions that ask for a fork.

use rayon::prelude::*;

use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::language::ForkRequest;
use crate::map::Instruction;
use crate::source::syntax::text;

pub fn findings(
    instructions: &[&Instruction],
    rule: Rule,
    headline: &str,
    advice: &str,
    fires: fn(&ForkRequest) -> bool,
) -> Vec<Finding> {
    let in_file = |instruction: &&Instruction| -> Vec<Finding> {
        let definition = &instruction.definition;
        let finding = |request: &ForkRequest| {
            let line = text::line(&definition.document.text, request.line).unwrap_or_default();
            let cause = Cause::new(Place::new(&definition.real_path, request.line), advice);
            Finding::new(rule, &definition.real_path, Claim::Whole(headline.to_owned()), cause)
                .with_detail(&crate::base::wording::excerpt(line, 300))
        };
        instruction.fork_requests().found.iter().filter(|request| fires(request)).map(finding).collect()
    };
    instructions.par_iter().flat_map_iter(in_file).collect()
}
