//! `profseal plan bench`

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use profseal::Result;
use profseal::harness::plan::{Sampler, Samples};
use profseal::plan::{Encoding, Evaluator, Guide, Policy};
use serde_json::{Value, json};

use super::input::{CallArguments, GuideFile, PlanFile, warn_of_fallbacks};
use crate::cli::{Status, parse_seconds, streams};

/// Time a plan's machine code beside the same function in C
///
/// A program of their own times 30 pairs, and holds every call to the evaluator's result. The ratio is the median over the pairs, and is admitted if its interval is no wider than 5% of it. The exit status is 0 if it is admitted and the interval's top is within --max-ratio.
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan bench examples/kernels/sieve.plan -- fill:10000:0 || echo 'too slow, or too noisy to tell'")]
pub struct Bench {
    #[command(flatten)]
    file: PlanFile,
    /// The policy whose code to time
    #[arg(long, value_name = "P", default_value_t)]
    policy: Policy,
    /// C that defines c_NAME, with the parameters of the header's plan_NAME [default: FILE with the extension .c]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The compiler
    #[arg(long, value_name = "PATH", default_value = "clang-22")]
    clang: PathBuf,
    /// A flag for the baseline, after -O2 -ffp-contract=off. It may be repeated
    #[arg(long = "cflag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Take block and edge counts from this profile, and not from the run itself
    #[arg(long, value_name = "PROFILE")]
    guide: Option<PathBuf>,
    /// Encode without any counts
    #[arg(long, conflicts_with = "guide")]
    no_guide: bool,
    /// The highest ratio that passes
    #[arg(long, value_name = "RATIO", default_value_t = 2.0, value_parser = parse_ratio)]
    max_ratio: f64,
    /// How long the timing may take
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse_seconds)]
    timeout: Duration,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    call: CallArguments,
}

fn parse_ratio(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&ratio| ratio >= 0.0).ok_or("expected a number of 0 or more")
}

impl Bench {
    pub fn run(self) -> Result<Status> {
        let baseline = self.baseline.unwrap_or_else(|| self.file.path.with_extension("c"));
        let sampler = Sampler { clang: self.clang, baseline, flags: self.flags, timeout: self.timeout };
        self.file.with(|plan| {
            let call = self.call.call(plan)?;
            let guide = match (GuideFile { guide: self.guide }).read(plan, self.policy)? {
                None if self.policy.is_guided() && !self.no_guide => {
                    Some(Guide::measure(plan, call.clone(), None)?)
                }
                given => given,
            };
            let encoding = Encoding::new(plan, self.policy, guide.as_ref())?;
            warn_of_fallbacks(&encoding);
            let expected = Evaluator::new(plan).observe(call.clone(), None, &mut ())?;
            let samples = sampler.sample(&encoding, &call, &expected)?;
            let passes = samples.is_admitted() && samples.interval()[1] <= self.max_ratio;
            let verdict = if passes { "passes" } else { "does not pass" };
            streams::print(match self.json {
                true => format!("{:#}\n", to_json(&encoding, &samples, passes)),
                false => format!("{samples}{verdict} at {:?}\n", self.max_ratio),
            })?;
            Ok(Status::passed(passes))
        })
    }
}

fn to_json(encoding: &Encoding, samples: &Samples, passes: bool) -> Value {
    json!({
        "cpu": samples.cpu,
        "compiler": samples.compiler,
        "policy": encoding.used().version(),
        "code": encoding.digest(),
        "pairs": samples.pairs,
        "ratio": samples.ratio(),
        "interval": samples.interval(),
        "admitted": samples.is_admitted(),
        "passes": passes,
    })
}
