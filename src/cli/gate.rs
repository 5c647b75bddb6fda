//! `profseal gate`

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use profseal::Result;
use profseal::harness::gate::{self, Verdict};
use serde_json::json;

use super::{Status, streams};

/// Run the release gate on a checkout: its vectors, its corpus and its seals
#[derive(Args)]
#[command(after_help = "Examples:
  profseal gate
  profseal gate --json --bless 'add a vector for CRLF'")]
pub struct Gate {
    /// First rewrite the seals that moved, and print them for the commit message. A frozen one is refused
    #[arg(long, value_name = "REASON", value_parser = NonEmptyStringValueParser::new())]
    bless: Option<String>,
    /// The checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

impl Gate {
    pub fn run(self) -> Result<Status> {
        let moved = if self.bless.is_some() { gate::bless(&self.root)? } else { Vec::new() };
        let verdict = gate::run(&self.root)?;
        streams::print(if self.json { to_json(&moved, &verdict) } else { self.describe(&moved, &verdict) })?;
        Ok(Status::passed(verdict.problems.is_empty()))
    }

    fn describe(
        &self,
        moved: &[String],
        Verdict { vectors, corpus_cases, seals, problems }: &Verdict,
    ) -> String {
        let blessing = match &self.bless {
            None => String::new(),
            Some(_) if moved.is_empty() => "No seal moved.\n\n".into(),
            Some(reason) => format!("Move seals: {reason}\n\n  {}\n\n", moved.join("\n  ")),
        };
        let details: String = problems.iter().map(|problem| format!("{}\n\n", problem.trim_end())).collect();
        let verdict = if problems.is_empty() {
            "passed".into()
        } else {
            format!("FAILED, with problems in {} of its checks:", problems.len())
        };
        format!(
            "{blessing}{details}gate {verdict} {vectors} vectors, {corpus_cases} corpus cases and {seals} seals\n"
        )
    }
}

fn to_json(moved: &[String], Verdict { vectors, corpus_cases, seals, problems }: &Verdict) -> String {
    let verdict = json!({
        "ok": problems.is_empty(),
        "vectors": vectors,
        "corpus_cases": corpus_cases,
        "seals": seals,
        "moved": moved,
        "problems": problems,
    });
    format!("{verdict:#}\n")
}
