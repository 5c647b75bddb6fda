//! The result of a run, for a terminal, a script, a CI system and a browser.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use askama::Template;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use crate::harness::vector::Vector;

/// How one case went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The answer was right.
    Passed,
    /// The answer was wrong, and the list of deviations says so.
    KnownDeviation,
    /// The implementation cannot be asked this.
    Skipped,
    /// The answer was wrong.
    Failed,
    /// The answer was right, but the list of deviations says that it is wrong.
    NoLongerDeviates,
    /// The run stopped before it.
    NotRun,
}

impl Status {
    fn is_bad(self) -> bool {
        self >= Self::Failed
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::KnownDeviation => "deviate as listed",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
            Self::NoLongerDeviates => "listed but passed",
            Self::NotRun => "not run",
        })
    }
}

/// One case's result. It displays with all of its evidence.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The case.
    pub id: String,
    /// Why the case exists.
    pub reason: String,
    /// How it went.
    pub status: Status,
    /// What went wrong, why it was skipped, or the deviation's reason.
    pub note: String,
    /// For a failure.
    pub evidence: Option<Evidence>,
}

/// What it takes to understand and reproduce a failure. Long texts are cut.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// The input files.
    pub inputs: Vec<String>,
    /// The right answer.
    pub expected: String,
    /// The answer given.
    pub actual: String,
    /// A diff of the two, if both are results.
    pub difference: Option<String>,
    /// What else the program printed on standard error.
    pub said: Option<String>,
    /// What the harness ran.
    pub command: Option<String>,
    /// The command that runs just this case again.
    pub reproduce: String,
    /// The folder with the shrunk case.
    pub saved: Option<String>,
}

impl Evidence {
    fn parts(&self) -> Vec<(String, &str)> {
        let mut parts: Vec<_> = self
            .inputs
            .iter()
            .zip(1..)
            .map(|(input, number)| (format!("input-{number}.prof"), input.as_str()))
            .collect();
        let others = [
            ("ran", self.command.as_ref()),
            ("expected", Some(&self.expected)),
            ("actual", Some(&self.actual)),
            ("standard error", self.said.as_ref()),
            ("shrunk and saved in", self.saved.as_ref()),
            ("reproduce with", Some(&self.reproduce)),
        ];
        parts.extend(others.into_iter().filter_map(|(label, text)| Some((label.to_owned(), text?.as_str()))));
        parts.splice(
            0..0,
            self.difference.iter().map(|difference| ("difference".to_owned(), difference.as_str())),
        );
        parts
    }
}

impl Outcome {
    pub(super) fn new(vector: &Vector, status: Status, note: impl Into<String>) -> Self {
        Self {
            id: vector.id.clone(),
            reason: vector.reason.clone(),
            status,
            note: note.into(),
            evidence: None,
        }
    }

    fn headline(&self) -> String {
        format!("{} {}: {}", self.status.to_string().to_uppercase(), self.id, self.note)
    }

    fn group(&self) -> &str {
        self.id.rsplit_once('/').map_or(&self.id, |(group, _)| group)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n  {}", self.headline(), self.reason)?;
        for (label, text) in self.evidence.iter().flat_map(Evidence::parts) {
            writeln!(f, "  {label}:")?;
            text.lines().try_for_each(|line| writeln!(f, "    | {line}"))?;
        }
        Ok(())
    }
}

/// A whole run. It displays as the terminal report.
#[derive(Clone, Debug)]
pub struct Report {
    /// What was judged.
    pub implementation: String,
    /// Every case, in order.
    pub outcomes: Vec<Outcome>,
    /// How long the run took.
    pub time: Duration,
}

#[derive(Template)]
#[template(path = "conform.html")]
struct Page<'a> {
    report: &'a Report,
    totals: String,
}

fn any_bad(outcomes: &[Outcome]) -> bool {
    outcomes.iter().any(|outcome| outcome.status.is_bad())
}

fn tally<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> BTreeMap<Status, usize> {
    let mut counts = BTreeMap::from([(Status::Passed, 0), (Status::Failed, 0)]);
    outcomes.into_iter().for_each(|outcome| *counts.entry(outcome.status).or_default() += 1);
    counts
}

fn totals<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> String {
    tally(outcomes)
        .into_iter()
        .map(|(status, count)| format!("{count} {status}"))
        .collect::<Vec<_>>()
        .join(", ")
}

impl Report {
    /// Whether the failures are exactly the listed ones, and something was really asked.
    pub fn conforms(&self) -> bool {
        self.bad().next().is_none() && self.outcomes.iter().any(|outcome| outcome.status != Status::Skipped)
    }

    fn bad(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(|outcome| outcome.status.is_bad())
    }

    /// Those that have something to show, shrunk ones first.
    fn failures(&self) -> Vec<&Outcome> {
        let mut failures: Vec<_> = self.bad().filter(|outcome| outcome.status != Status::NotRun).collect();
        failures
            .sort_by_key(|outcome| outcome.evidence.as_ref().is_none_or(|evidence| evidence.saved.is_none()));
        failures
    }

    /// Each group's name, totals and cases.
    fn groups(&self) -> Vec<(&str, String, &[Outcome])> {
        self.outcomes
            .chunk_by(|a, b| a.group() == b.group())
            .map(|cases| (cases[0].group(), totals(cases), cases))
            .collect()
    }

    fn verdict(&self) -> &'static str {
        match self.bad().next() {
            _ if self.conforms() => "conforms",
            Some(_) => "does not conform",
            None => "was asked nothing",
        }
    }

    /// One JSON object.
    pub fn to_json(&self) -> String {
        let json = serde_json::json!({
            "implementation": self.implementation,
            "conforms": self.conforms(),
            "totals": tally(&self.outcomes),
            "cases": self.outcomes,
        });
        format!("{json:#}\n")
    }

    /// JUnit XML, in which a known deviation counts as skipped.
    pub fn to_junit(&self) -> String {
        let case = |outcome: &Outcome| {
            let mut status = match outcome.status {
                Status::Passed => TestCaseStatus::success(),
                Status::KnownDeviation | Status::Skipped => TestCaseStatus::skipped(),
                Status::Failed | Status::NoLongerDeviates | Status::NotRun => {
                    TestCaseStatus::non_success(NonSuccessKind::Failure)
                }
            };
            status.set_message(outcome.headline()).set_description(outcome.to_string());
            let mut case = TestCase::new(&outcome.id, status);
            case.set_classname(outcome.group());
            case
        };
        let mut junit = quick_junit::Report::new(&self.implementation);
        for (group, _, outcomes) in self.groups() {
            let mut suite = TestSuite::new(group);
            suite.add_test_cases(outcomes.iter().map(case));
            junit.add_test_suite(suite);
        }
        junit.set_time(self.time).to_string().expect("writing to a string cannot fail")
    }

    /// One self-contained page.
    pub fn to_html(&self) -> String {
        Page { report: self, totals: totals(&self.outcomes) }.to_string()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const IN_FULL: usize = 5;
        const IN_BRIEF: usize = 40;
        let failures = self.failures();
        failures.iter().take(IN_FULL).try_for_each(|outcome| writeln!(f, "{outcome}"))?;
        failures
            .iter()
            .skip(IN_FULL)
            .take(IN_BRIEF)
            .try_for_each(|outcome| writeln!(f, "{}", outcome.headline()))?;
        if failures.len() > IN_FULL {
            writeln!(
                f,
                "Of {} failures, the first {IN_FULL} are shown in full. --filter ID shows one, and --html FILE all.\n",
                failures.len()
            )?;
        }
        self.groups().into_iter().try_for_each(|(group, totals, _)| writeln!(f, "{group:<24} {totals}"))?;
        let skipped = self.outcomes.iter().filter(|outcome| outcome.status == Status::Skipped);
        let mut reasons = BTreeMap::<&str, usize>::new();
        skipped.for_each(|outcome| *reasons.entry(&outcome.note).or_default() += 1);
        if !reasons.is_empty() {
            let reasons: Vec<String> =
                reasons.iter().map(|(reason, count)| format!("{reason} ({count})")).collect();
            writeln!(f, "\nSkipped: {}", reasons.join("; "))?;
        }
        writeln!(f, "\n{} {}: {}", self.implementation, self.verdict(), totals(&self.outcomes))
    }
}
