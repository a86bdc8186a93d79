//! The trained weights, and the sum that they make of a subject's features.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::features::{Feature, Slot, Subject};
use crate::language::model::Weights;

const SLOTS: usize = Slot::Heading as usize + 1;
/// Outside these scores the body is not read. In cross-validation it seldom overturns such a role.
const IN_DOUBT: Range<f32> = -3.0..3.5;

pub static AGENTS: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("agent-weights.tsv")));
pub static SKILLS: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("skill-weights.tsv")));
pub static TASKS: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("task-weights.tsv")));

pub type Model<'a> = Weights<'a, SLOTS>;

#[derive(Default)]
pub struct Verdict {
    pub score: f32,
    /// The name or the description itself speaks of judging.
    pub stated: bool,
    /// Where each idea stands, and what it added to the score.
    pub ideas: Vec<(Range<usize>, f32)>,
}

impl Model<'_> {
    pub fn judge(&self, subject: &Subject) -> Verdict {
        let (mut verdict, mut counted) =
            (Verdict::default(), HashSet::with_capacity_and_hasher(512, Default::default()));
        subject.extract(&mut |feature| self.add(feature, &mut verdict, &mut counted));
        if IN_DOUBT.contains(&verdict.score) {
            subject.extract_details(&mut |feature| self.add(feature, &mut verdict, &mut counted));
        }
        verdict
    }

    fn add(&self, Feature { term, slot, value, span }: Feature, verdict: &mut Verdict, counted: &mut HashSet<u64>) {
        let Some(weight) = self.log_odds(term, slot as usize) else { return };
        if !counted.insert(FixedState::default().hash_one((term, slot))) {
            return;
        }
        let part = weight * value;
        verdict.score += part;
        verdict.stated |= slot <= Slot::Summary
            && matches!(term, "[judge]" | "[judge-noun]" | "[check]" | "[detect]" | "[verdict]" | "[studies-code]");
        if !span.is_empty() {
            verdict.ideas.push((span, part));
        }
    }
}
