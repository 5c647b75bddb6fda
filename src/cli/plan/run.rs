//! `profseal plan run`

use std::io::Seek;
use std::process::Command;
use std::time::Duration;

use clap::Args;
use profseal::plan::{Encoding, Evaluator, Outcome, Plan, Policy};
use profseal::{Code, Diagnostic, Result};
use serde_json::{Value, json};
use wait_timeout::ChildExt;

use super::input::{CallArguments, GuideFile, PlanFile, warn_of_fallbacks};
use crate::cli::{Status, parse_seconds, progress, streams};

/// Tells a copy of this program that its parent is keeping the time.
const SUPERVISED: &str = "PROFSEAL_NATIVE_CHILD";

/// Run a function in the evaluator or, with --policy, on the CPU
///
/// Prints the result, the trap if there was one, each array as the run left it, and the evaluator's steps. The exit status is 1 after a trap.
#[derive(Args)]
#[command(after_help = "Examples:
  profseal plan run examples/kernels/sieve.plan -- fill:100:0
  profseal plan run examples/kernels/gcd.plan --fn gcd --policy 2.0 --json -- 12 18")]
#[command(mut_arg("guide", |guide| guide.requires("policy")))]
pub struct Run {
    #[command(flatten)]
    file: PlanFile,
    /// Run the machine code of this policy: ordinary, 1.4, 1.5 or 2.0
    #[arg(long, value_name = "P", conflicts_with = "budget")]
    policy: Option<Policy>,
    #[command(flatten)]
    guide: GuideFile,
    /// Allow the evaluator fewer steps than its ceiling of 100000000
    #[arg(long, value_name = "STEPS")]
    budget: Option<u64>,
    /// How long a native run may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds, requires = "policy")]
    timeout: Duration,
    /// Print arrays in full, and not as digests
    #[arg(long)]
    dump: bool,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    call: CallArguments,
}

impl Run {
    pub fn run(self) -> Result<Status> {
        if self.policy.is_some() && std::env::var_os(SUPERVISED).is_none() {
            return supervise(self.timeout);
        }
        self.file.with(|plan| {
            let call = self.call.call(plan)?;
            let outcome = match self.policy {
                None => Evaluator::new(plan).run(call, self.budget)?,
                Some(policy) => {
                    // The parent shows its own.
                    progress::end();
                    // A plan that never ends must not outlive a parent that was killed.
                    #[cfg(target_os = "linux")]
                    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))
                        .map_err(std::io::Error::from)?;
                    let encoding = Encoding::new(plan, policy, self.guide.read(plan, policy)?.as_ref())?;
                    warn_of_fallbacks(&encoding);
                    encoding.run(call)?
                }
            };
            streams::print(match self.json {
                true => format!("{:#}\n", to_json(plan, &outcome, self.dump)),
                false => outcome.lines(plan, self.dump).to_string(),
            })?;
            Ok(Status::passed(outcome.result.is_ok()))
        })
    }
}

/// Values are literals, since JSON has no number for a NaN, and many of its readers none for a large integer.
fn to_json(plan: &Plan, outcome: &Outcome, dump: bool) -> Value {
    let trap = outcome.result.as_ref().err().map(|trap| {
        let block = plan.block_of(trap.site);
        json!({
            "kind": trap.kind.to_string(),
            "function": plan.function_name(plan.function_of(block)),
            "block": plan.block_name(block),
            "index": plan.index_of(trap.site),
        })
    });
    let arrays = outcome.arguments.iter().enumerate().filter(|(_, argument)| argument.ty().is_array());
    let arrays = arrays.map(|(position, array)| {
        json!({
            "position": position,
            "length": array.last_word(),
            "digest": array.short_digest(),
            "elements": dump.then(|| array.to_string()),
        })
    });
    json!({
        "result": outcome.result.as_ref().ok().map(ToString::to_string),
        "trap": trap,
        "arrays": Value::from_iter(arrays),
        "steps": outcome.steps,
    })
}

/// Runs this command again in a child, which can be stopped. Its output waits in a file, so a slow reader costs no time.
fn supervise(timeout: Duration) -> Result<Status> {
    let mut output =
        tempfile::tempfile().map_err(|error| Diagnostic::from(error).in_file(std::env::temp_dir()))?;
    let mut again = Command::new(std::env::current_exe()?);
    let mut child =
        again.args(std::env::args_os().skip(1)).env(SUPERVISED, "1").stdout(output.try_clone()?).spawn()?;
    let Some(exit) = child.wait_timeout(timeout)? else {
        child.kill().and_then(|()| child.wait())?;
        return Err(Diagnostic::new(Code::TimedOut, format!("the plan did not end within {timeout:?}"))
            .with_help("allow more with --timeout"));
    };
    output.rewind()?;
    streams::write_to("-".as_ref(), |out| Ok(std::io::copy(&mut output, out)?))?;
    let known = [Status::Yes, Status::Wanting, Status::Unable, Status::PastLimit];
    let status = known.into_iter().find(|&status| exit.code() == Some(status as i32));
    status.ok_or_else(|| Diagnostic::new(Code::ToolFailed, format!("the native run ended with {exit}")))
}
