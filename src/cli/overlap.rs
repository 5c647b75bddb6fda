//! `profseal overlap`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use profseal::sample::{self, Details, Venn};
use profseal::{Diagnostic, Result};
use serde_json::{Value, json};

use super::llvm_style::{Reading, Summarising, ignored, switch_takes_value};
use super::{Status, messages, streams};

/// Say how alike two profiles are, as llvm-profdata does
#[derive(Args)]
#[command(
    args_override_self = true,
    args = ignored(&["cs"]),
    mut_args = switch_takes_value,
    after_help = "Examples:\n  profseal overlap old.afdo app.afdo --similarity-cutoff=800000\n  profseal overlap old.afdo app.afdo --json"
)]
pub struct Overlap {
    /// The profile to compare with
    base: PathBuf,
    /// The profile to compare
    test: PathBuf,
    /// Add a row for each function of both whose name contains TEXT
    #[arg(long, value_name = "TEXT")]
    function: Option<OsString>,
    /// Add a row for each function of TEST that has a line with N samples or more
    #[arg(long, value_name = "N")]
    value_cutoff: Option<u64>,
    /// Add a row for each function of both whose similarity is below N millionths
    #[arg(long, value_name = "N", default_value_t)]
    similarity_cutoff: u64,
    /// Print the figures for the whole profiles as a JSON object
    #[arg(long, conflicts_with_all = ["function", "value_cutoff", "similarity_cutoff"])]
    json: bool,
    /// Where to write
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    summarising: Summarising,
}

impl Overlap {
    pub fn run(self) -> Result<Status> {
        streams::keep_apart([&self.base, &self.test], [&self.output])?;
        let options = self.reading.options()?;
        let read = |path| {
            let (profile, cut) = streams::read_profile(path, &options)?;
            messages::warn(cut);
            Ok::<_, Diagnostic>(profile)
        };
        let overlap =
            sample::Overlap::new(read(&self.base)?, read(&self.test)?, &self.summarising.thresholds())?;
        if self.json {
            return streams::save(&self.output, format!("{:#}\n", to_json(&overlap))).map(|()| Status::Yes);
        }
        let details = Details {
            name_contains: self.function.as_deref().unwrap_or_default().as_encoded_bytes(),
            min_count: self.value_cutoff.unwrap_or(u64::MAX),
            similarity_below: self.similarity_cutoff as f64 / 1e6,
        };
        let [base, test] = [&self.base, &self.test].map(|path| path.to_string_lossy());
        streams::write_to(&self.output, |out| overlap.write(out, [&base, &test], &details))?;
        Ok(Status::Yes)
    }
}

fn to_json(overlap: &sample::Overlap) -> Value {
    let totals = overlap.totals();
    let sides = |[base, test]: [u64; 2]| json!({ "base": base.to_string(), "test": test.to_string() });
    let venn =
        |Venn { both, only: [base, test] }| json!({ "both": both, "only_base": base, "only_test": test });
    json!({
        "similarity": overlap.similarity(),
        "samples": sides(totals.samples),
        "unique_samples": sides(totals.unique_samples),
        "common_samples": totals.common_samples.to_string(),
        "union_samples": totals.union_samples.to_string(),
        "functions": venn(totals.functions),
        "hot_functions": venn(totals.hot_functions),
        "hot_lines": venn(totals.hot_lines),
    })
}
