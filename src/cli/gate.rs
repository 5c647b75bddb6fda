//! `profseal gate`

use std::path::PathBuf;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use profseal::Result;
use profseal::harness::gate;

use super::{Status, streams};

/// Run the release gate on a checkout: its vectors, its corpus and its seals
#[derive(Args)]
pub struct Gate {
    /// First rewrite the seals that moved, and print them for the commit message. A frozen one is refused
    #[arg(long, value_name = "REASON", value_parser = NonEmptyStringValueParser::new())]
    bless: Option<String>,
    /// The checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
}

impl Gate {
    pub fn run(self) -> Result<Status> {
        if let Some(reason) = self.bless {
            let moved: String = gate::bless(&self.root)?.iter().map(|id| format!("  {id}\n")).collect();
            streams::print(if moved.is_empty() {
                "No seal moved.\n\n".into()
            } else {
                format!("Move seals: {reason}\n\n{moved}\n")
            })?;
        }
        let gate::Verdict { vectors, corpus_cases, seals, problems } = gate::run(&self.root)?;
        let details: String = problems.iter().map(|problem| format!("{}\n\n", problem.trim_end())).collect();
        let verdict =
            if problems.is_empty() { "passed".into() } else { format!("FAILED on {} of", problems.len()) };
        streams::print(format!(
            "{details}gate {verdict} {vectors} vectors, {corpus_cases} corpus cases and {seals} seals\n"
        ))?;
        Ok(Status::passed(problems.is_empty()))
    }
}
