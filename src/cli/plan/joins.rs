//! `profseal plan joins`

use clap::Args;
use profseal::Result;
use profseal::plan::{Encoding, Join, Policy};

use super::input::{GuideFile, PlanFile, warn_of_fallbacks};
use crate::cli::{Status, streams};

/// Say which joins policy 1.5 copies into their edges, and why it refuses each other one
#[derive(Args)]
#[command(after_help = "Example:\n  profseal plan joins examples/kernels/gate_b.plan")]
pub struct Joins {
    #[command(flatten)]
    file: PlanFile,
    #[command(flatten)]
    guide: GuideFile,
}

impl Joins {
    pub fn run(self) -> Result<Status> {
        self.file.with(|plan| {
            let guide = self.guide.read(plan, Policy::V1_5)?;
            let line = |Join { label, verdict, copies, executions, exposed_accesses }: Join| {
                let (name, function) = (plan.block_name(label), plan.function_name(plan.function_of(label)));
                let counts = guide
                    .as_ref()
                    .map(|_| format!(", {executions} executions, {exposed_accesses} exposed accesses"));
                let why = verdict
                    .refusal()
                    .map_or_else(|| format!("{copies} copies"), |refusal| refusal.explain(plan));
                format!("{name} {verdict} in {function}{}; {why}\n", counts.unwrap_or_default())
            };
            streams::print(plan.joins(guide.as_ref())?.into_iter().map(line).collect::<String>())?;
            warn_of_fallbacks(&Encoding::new(plan, Policy::V1_5, guide.as_ref())?);
            Ok(Status::Yes)
        })
    }
}
