//! `profseal plan joins`

use clap::Args;
use profseal::Result;
use profseal::plan::{Encoding, Join, Plan, Policy};
use serde_json::{Value, json};

use super::input::{GuideFile, PlanFile, warn_of_fallbacks};
use crate::cli::{Status, streams};

/// Say which joins policy 1.5 copies into their edges, and why it refuses each other one
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan joins examples/kernels/gate_b.plan
  profseal plan joins examples/kernels/sieve.plan --guide sieve.profile --json")]
pub struct Joins {
    #[command(flatten)]
    file: PlanFile,
    #[command(flatten)]
    guide: GuideFile,
    /// Print a JSON array with an object for each join
    #[arg(long)]
    json: bool,
}

impl Joins {
    pub fn run(self) -> Result<Status> {
        self.file.with(|plan| {
            let guide = self.guide.read(plan, Policy::V1_5)?;
            let joins = plan.joins(guide.as_ref())?.into_iter();
            streams::print(match self.json {
                true => format!(
                    "{:#}\n",
                    Value::from_iter(joins.map(|join| to_json(plan, join, guide.is_some())))
                ),
                false => joins.map(|join| line(plan, join, guide.is_some())).collect(),
            })?;
            warn_of_fallbacks(&Encoding::new(plan, Policy::V1_5, guide.as_ref())?);
            Ok(Status::Yes)
        })
    }
}

fn line(plan: &Plan, join: Join, is_guided: bool) -> String {
    let Join { label, verdict, copies, executions, exposed_accesses } = join;
    let (name, function) = (plan.block_name(label), plan.function_name(plan.function_of(label)));
    let counts = is_guided.then(|| format!(", {executions} executions, {exposed_accesses} exposed accesses"));
    let why = verdict.refusal().map_or_else(|| format!("{copies} copies"), |refusal| refusal.explain(plan));
    format!("{name} {verdict} in {function}{}; {why}\n", counts.unwrap_or_default())
}

fn to_json(plan: &Plan, join: Join, is_guided: bool) -> Value {
    json!({
        "function": plan.function_name(plan.function_of(join.label)),
        "block": plan.block_name(join.label),
        "verdict": join.verdict.to_string(),
        "cause": join.verdict.refusal().map(|refusal| refusal.explain(plan)),
        "copies": join.copies,
        "executions": is_guided.then_some(join.executions),
        "exposed_accesses": is_guided.then_some(join.exposed_accesses),
    })
}
