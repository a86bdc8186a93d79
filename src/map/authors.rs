//! The calls by which the conversation or the agent that wrote a change comes to judge it.

use super::call::Call;
use super::{Map, Review, Reviewer};
use crate::base::cause::Place;
use crate::claude::document::Document;
use crate::language::calls::{Form, Names, is_a_reviewers_name};
use crate::language::roles::{Job, Role, jobs};

/// A review that is given to a worker with `memory`, which starts from the notes that it took at work.
pub struct ReviewFromMemory<'a> {
    pub worker: &'a Review,
    pub place: Place,
    /// The same file gives it the work. If not, it may be a specialist that is only asked for its opinion.
    pub does_the_work: bool,
}

impl Map {
    /// The first sure call by which the conversation that wrote a change sends it to a review.
    pub fn call_from_the_author(&self, review: &Review) -> Option<&Call> {
        let calls_to = |review: &Review| {
            let calls = review.callers.iter().map(|&index| &self.calls[index]);
            Vec::from_iter(calls.filter(|call| call.reaches() && !call.is_guess() && !call.wording.is_typed))
        };
        let is_named_as_one = |review: &Review| {
            review.skill().is_some() && !review.role.is_sure_worker() && is_a_reviewers_name(&review.name)
        };
        let reviewer_making = |call: &Call| {
            self.reviews.iter().filter(|review| review.role.is_reviewer || is_named_as_one(review)).find(
                |review| match (&review.who, call.launch) {
                    (Reviewer::Launch(own), launch) => Some(*own) == launch,
                    (_, None) => review.definition().is_some_and(|own| own.real_path == call.place.path),
                    _ => false,
                },
            )
        };
        let is_the_authors = |call: &Call| reviewer_making(call).is_none() && !self.is_fresh_file(&call.place.path);
        // An inline review passes on the conversation that it was called in.
        let is_passed_on = |call: &Call| {
            let inline = reviewer_making(call).filter(|caller| caller.skill().is_some_and(|skill| !skill.is_fresh()));
            inline.is_some_and(|caller| calls_to(caller).into_iter().any(is_the_authors))
        };
        calls_to(review).into_iter().find(|call| is_the_authors(call) || is_passed_on(call))
    }

    pub fn reviews_from_memory(&self) -> impl Iterator<Item = ReviewFromMemory<'_>> {
        let remembers = |review: &&Review| {
            review.role.is_sure_worker()
                && review.agent().is_some_and(|agent| agent.memory().is_some())
                && self.scope_around(review.path()).has_memory()
        };
        self.reviews.iter().filter(remembers).filter_map(|worker| {
            let calls = worker.callers.iter().map(|&index| &self.calls[index]);
            let sure = calls.filter(|call| call.reaches() && !call.is_guess());
            let given = Vec::from_iter(sure.flat_map(|call| self.jobs_given(call)));
            let (_, place) = given.iter().find(|(job, _)| *job == Job::Review)?.clone();
            let does_the_work = given.iter().any(|(job, at)| *job == Job::Work && at.path == place.path);
            Some(ReviewFromMemory { worker, place, does_the_work })
        })
    }

    /// What a call asks its agent to do. One call stands for all that its file makes to that agent.
    fn jobs_given(&self, call: &Call) -> Vec<(Job, Place)> {
        let job_by = |task: &str| if Role::of_task(task).is_likely_reviewer() { Job::Review } else { Job::Work };
        if self.is_in_a_review_skill(call) {
            return vec![(Job::Review, call.place.clone())];
        }
        if let Some(launch) = call.launch.filter(|_| call.wording.is_typed) {
            return vec![(job_by(&self.launches[launch].task), call.place.clone())];
        }
        let (name, source) = (&*call.wording.name, self.text(&call.place.path).unwrap_or_default());
        let Ok(names) = Names::new([name].into_iter()) else { return Vec::new() };
        let job_in = |(number, line): (u32, &str)| {
            let (_, task) = line.rsplit_once(name)?;
            let calls = names.calls_in(&Document::from_text(line.trim()), None);
            calls.iter().find(|call| call.name == name && call.form != Form::Implied)?;
            let (first, _) = jobs(task).into_iter().next()?;
            Some((if first == Job::Review { job_by(task) } else { Job::Work }, Place::new(&call.place.path, number)))
        };
        (1..).zip(source.lines()).filter_map(job_in).collect()
    }
}
