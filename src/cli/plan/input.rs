//! The arguments that several `plan` commands share.

use std::path::PathBuf;

use clap::Args;
use profseal::bridge::Carried;
use profseal::plan::{Call, Encoding, Guide, Plan, Policy, Profile};
use profseal::{Code, Diagnostic, Result};

use crate::cli::{Status, messages, streams};

#[derive(Args)]
pub struct PlanFile {
    /// The plan
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
}

impl PlanFile {
    /// Gives `work` the plan, or shows where it is wrong.
    pub fn with(&self, work: impl FnOnce(&Plan) -> Result<Status>) -> Result<Status> {
        let text = streams::open(&self.path)?;
        match Plan::parse(&*text) {
            Ok(plan) => work(&plan),
            Err(error) => {
                let status = Status::failed(error.code());
                messages::report_in(&error.in_file(&self.path).error(), &text);
                Ok(status)
            }
        }
    }
}

#[derive(Args)]
pub struct CallArguments {
    /// The function to run [default: the first]
    #[arg(long = "fn", value_name = "NAME")]
    pub function: Option<String>,
    /// One for each parameter: a literal, or for an array [1,2,3], fill:N:V, iota:N:START:STEP, rand:N:SEED:LO:HI[:DIV] or file:PATH
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    pub arguments: Vec<String>,
}

impl CallArguments {
    pub fn call(&self, plan: &Plan) -> Result<Call> {
        Call::parse(plan, self.function.as_deref(), &self.arguments)
    }

    /// The files that arrays are read from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.arguments.iter().filter_map(|argument| Some(argument.strip_prefix("file:")?.into())).collect()
    }
}

#[derive(Args)]
pub struct GuideFile {
    /// Take block and edge counts from a profile of this plan, or of an older version [default: all counts are equal]
    #[arg(long, value_name = "PROFILE")]
    pub guide: Option<PathBuf>,
}

impl GuideFile {
    pub fn read(&self, plan: &Plan, policy: Policy) -> Result<Option<Guide>> {
        if self.guide.is_some() && !policy.is_guided() {
            messages::warn([Diagnostic::new(
                Code::IgnoredOption,
                format!("policy {policy} does not use a guide"),
            )]);
        }
        let Some(path) = &self.guide else { return Ok(None) };
        let carried = Profile::read(&*streams::open(path)?).and_then(|profile| Carried::new(plan, &profile));
        let carried = carried.map_err(|error| error.in_file(path))?;
        if carried.is_stale {
            messages::tell(format_args!("{} is of another version of the plan: {carried}\n", path.display()));
        }
        Ok(Some(carried.guide))
    }
}

pub fn warn_of_fallbacks(encoding: &Encoding) {
    for fallback in encoding.fallbacks() {
        let (asked, used) = (encoding.asked(), encoding.used());
        messages::warn([Diagnostic::new(
            fallback.cause.code(),
            format!("asked for policy {asked} and used {used}: {fallback}"),
        )]);
    }
}
