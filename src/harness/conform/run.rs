//! Runs the cases, and shrinks the generated ones that fail.

use std::mem::discriminant;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use wildmatch::WildMatch;

use super::deviations::Deviations;
use super::implementation::{Answer, Attempt, Implementation};
use super::judge::{Mismatch, judge};
use super::report::{Evidence, Outcome, Report, Status};
use crate::harness::process::shell_words;
use crate::harness::render::{abridged, difference, render};
use crate::harness::sample::Recipe;
use crate::harness::shrink::shrink;
use crate::harness::tree::save;
use crate::harness::vector::{Vector, save_case};
use crate::{Result, parallel};

/// After this many unexplained time-outs, the remaining cases are not run.
const MOST_TIMEOUTS: usize = 3;
/// One fault tends to fail many cases, so only the first few are shrunk, each for a limited time.
const MOST_SHRUNK: usize = 3;
const SHRINKING_TIME: Duration = Duration::from_secs(20);

/// How many times a generated case is drawn again, in search of one that the implementation supports.
const CANDIDATES: u64 = 64;

/// What to run.
#[derive(Default)]
pub struct Plan {
    /// The vectors.
    pub vectors: Vec<Vector>,
    /// How many cases to generate.
    pub generated: u64,
    /// Which cases those are.
    pub seed: u64,
    /// If there are any, only the ids that match one run. `*` matches any text.
    pub filters: Vec<String>,
    /// The failures to expect.
    pub deviations: Deviations,
    /// Where to save shrunk cases.
    pub failures: Option<PathBuf>,
}

impl Plan {
    /// Just these vectors.
    pub fn of_vectors(vectors: Vec<Vector>) -> Self {
        Self { vectors, ..Self::default() }
    }

    fn selects(&self, id: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| WildMatch::new(filter).matches(id))
    }

    /// The vectors that the filters select.
    pub fn selected_vectors(&self) -> impl Iterator<Item = &Vector> {
        self.vectors.iter().filter(|vector| self.selects(&vector.id))
    }

    /// The number and id of each generated case that the filters select.
    pub fn selected_generated(&self) -> impl Iterator<Item = (u64, String)> {
        (0..self.generated)
            .map(|number| (number, format!("sample/generated/{}-{number}", self.seed)))
            .filter(|(_, id)| self.selects(id))
    }
}

/// Holds `implementation` to `plan`.
pub fn run(implementation: &dyn Implementation, plan: &Plan) -> Result<Report> {
    plan.deviations.check_names(&plan.vectors)?;
    let (start, runner) = (Instant::now(), Runner { implementation, plan, timeouts: AtomicUsize::new(0) });
    let mut outcomes =
        parallel::try_map(&plan.selected_vectors().collect::<Vec<_>>(), |vector| runner.case(vector, None))?;

    let generated: Vec<(u64, String)> = plan.selected_generated().collect();
    let mut results = parallel::try_map(&generated, |(number, id)| runner.generated(*number, id))?;
    let failures =
        results.iter_mut().zip(&generated).filter(|((outcome, _), _)| outcome.status == Status::Failed);
    for ((outcome, candidate), (number, id)) in
        failures.take(MOST_SHRUNK).filter(|_| runner.timeouts.load(Relaxed) == 0)
    {
        let recipe = Recipe::generate(plan.seed, *number, *candidate);
        *outcome = runner.shrunk(recipe, id, Some(*number))?.unwrap_or(outcome.clone());
    }
    outcomes.extend(results.into_iter().map(|(outcome, _)| outcome));
    Ok(Report { implementation: implementation.name(), outcomes, time: start.elapsed() })
}

/// Holds `implementation` to one recipe. If it fails, the outcome is that of the shrunk case.
pub fn run_recipe(
    implementation: &dyn Implementation,
    plan: &Plan,
    recipe: Recipe,
    id: &str,
) -> Result<Outcome> {
    let runner = Runner { implementation, plan, timeouts: AtomicUsize::new(0) };
    let whole = runner.case(&recipe.to_vector(id)?, None)?;
    Ok(runner.shrunk(recipe, id, None)?.unwrap_or(whole))
}

struct Runner<'a> {
    implementation: &'a dyn Implementation,
    plan: &'a Plan,
    timeouts: AtomicUsize,
}

impl Runner<'_> {
    /// The outcome of the first candidate that is not skipped, and which that was.
    fn generated(&self, number: u64, id: &str) -> Result<(Outcome, u64)> {
        let mut candidate = 0;
        loop {
            let outcome =
                self.case(&Recipe::generate(self.plan.seed, number, candidate).to_vector(id)?, Some(number))?;
            if outcome.status != Status::Skipped || candidate + 1 == CANDIDATES {
                return Ok((outcome, candidate));
            }
            candidate += 1;
        }
    }

    /// `number` is that of a generated case.
    fn case(&self, vector: &Vector, number: Option<u64>) -> Result<Outcome> {
        if self.timeouts.load(Relaxed) >= MOST_TIMEOUTS {
            return Ok(Outcome::new(
                vector,
                Status::NotRun,
                format!("the run stopped after {MOST_TIMEOUTS} time-outs"),
            ));
        }
        Ok(self.outcome(vector, number, &self.implementation.attempt(vector)?))
    }

    fn outcome(&self, vector: &Vector, number: Option<u64>, attempt: &Attempt) -> Outcome {
        if let Answer::Unsupported(why) = &attempt.answer {
            return Outcome::new(vector, Status::Skipped, why);
        }
        let deviations = &self.plan.deviations;
        let known =
            if number.is_some() { deviations.of_generated(vector) } else { deviations.of_vector(vector) };
        match (judge(vector, &attempt.answer), known) {
            (None, Some(known)) if number.is_none() && !known.varies => {
                Outcome::new(vector, Status::NoLongerDeviates, &known.reason)
            }
            (None, _) => Outcome::new(vector, Status::Passed, ""),
            (Some(_), Some(known)) if attempt.answer.is_orderly() || known.varies => {
                Outcome::new(vector, Status::KnownDeviation, &known.reason)
            }
            (Some(mismatch), _) => {
                self.timeouts.fetch_add(usize::from(matches!(attempt.answer, Answer::TimedOut)), Relaxed);
                let evidence = self.evidence(vector, number, attempt, &mismatch);
                Outcome { evidence: Some(evidence), ..Outcome::new(vector, Status::Failed, mismatch.summary) }
            }
        }
    }

    fn evidence(
        &self,
        vector: &Vector,
        number: Option<u64>,
        attempt: &Attempt,
        mismatch: &Mismatch,
    ) -> Evidence {
        let mut words = [vec!["profseal".into(), "conform".into()], self.implementation.arguments()].concat();
        if let Some(number) = number {
            words.extend([
                "--generate".into(),
                (number + 1).to_string(),
                "--seed".into(),
                self.plan.seed.to_string(),
            ]);
        }
        words.extend(["--filter".into(), vector.id.clone()]);
        let has_two_results =
            matches!(attempt.answer, Answer::Accepted(_) | Answer::Viewed { wanted: Some(_), .. })
                && vector.error.is_none();
        Evidence {
            inputs: vector.inputs.iter().map(|input| abridged(&render(&input.bytes))).collect(),
            expected: abridged(&mismatch.expected),
            actual: abridged(&mismatch.actual),
            difference: has_two_results.then(|| difference(&mismatch.expected, &mismatch.actual)),
            said: Some(abridged(&attempt.said))
                .filter(|said| !said.is_empty() && !mismatch.actual.contains(attempt.said.trim())),
            command: attempt.command.clone(),
            reproduce: shell_words(words),
            saved: None,
        }
    }

    /// The outcome of the simplest case that fails as `recipe` does, or `None` if that does not fail.
    fn shrunk(&self, recipe: Recipe, id: &str, number: Option<u64>) -> Result<Option<Outcome>> {
        let failure = |recipe: &Recipe| {
            let vector = recipe
                .to_vector(id)
                .ok()
                .filter(|vector| self.plan.deviations.of_generated(vector).is_none())?;
            let attempt = self.implementation.attempt(&vector).ok()?;
            judge(&vector, &attempt.answer).map(|_| (vector, attempt))
        };
        let Some(mut smallest) = failure(&recipe) else { return Ok(None) };
        let (kind, start) = (discriminant(&smallest.1.answer), Instant::now());
        shrink(recipe, |candidate| {
            let same_failure = (start.elapsed() < SHRINKING_TIME).then(|| failure(candidate)).flatten();
            same_failure
                .filter(|(_, attempt)| discriminant(&attempt.answer) == kind)
                .map(|found| smallest = found)
                .is_some()
        });
        let (vector, attempt) = smallest;
        let mut outcome = self.outcome(&vector, number, &attempt);
        if let (Some(failures), Some(evidence)) = (&self.plan.failures, &mut outcome.evidence) {
            let folder = failures.join(id);
            let command = (
                String::from("command.txt"),
                format!("{}\n", attempt.command.as_ref().unwrap_or(&evidence.reproduce)).into_bytes(),
            );
            let save_others = |()| {
                attempt
                    .files
                    .iter()
                    .chain([&command])
                    .try_for_each(|(name, bytes)| save(&folder.join(name), bytes))
            };
            // The report matters more than the copy.
            evidence.saved = Some(match save_case(&vector, &folder).and_then(save_others) {
                Ok(()) => folder.display().to_string(),
                Err(error) => format!("nowhere: {error}"),
            });
        }
        Ok(Some(outcome))
    }
}
