//! Does what a plan vector asks.

use crate::harness::vector::{Value, Vector};
use crate::plan::{Call, Encoding, Evaluator, Outcome, Plan, Policy, Profile};
use crate::{Code, Diagnostic, Result};

/// The arguments are `run ARG...`, `steps BUDGET ARG...`, `fmt`, `joins` or `verify ARG...`.
pub(super) fn perform(vector: &Vector) -> Result<Value> {
    let unknown = || Diagnostic::new(Code::Usage, "there is no such operation on plans");
    let (verb, arguments) = vector.arguments.split_first().ok_or_else(unknown)?;
    let plan = Plan::parse(&vector.inputs[0].bytes)?;
    let output = match (verb.as_str(), &vector.inputs[1..], arguments) {
        ("run", [], _) => {
            let call = Call::parse(&plan, None, arguments)?;
            let outcome = Outcome { steps: None, ..Evaluator::new(&plan).run(call.clone(), None)? };
            for &policy in Policy::ALL.iter().filter(|_| cfg!(target_arch = "x86_64")) {
                if Encoding::new(&plan, policy, None)?.run(call.clone())? != outcome {
                    return Err(Diagnostic::new(
                        Code::BadEncoding,
                        format!("policy {policy} gives another outcome"),
                    ));
                }
            }
            outcome.lines(&plan, false).to_string()
        }
        ("steps", [], [budget, arguments @ ..]) => {
            let (call, budget) =
                (Call::parse(&plan, None, arguments)?, budget.parse().map_err(|_| unknown())?);
            Evaluator::new(&plan).run(call, Some(budget))?.lines(&plan, false).to_string()
        }
        ("fmt", [], []) => plan.to_string(),
        ("joins", [], []) => plan
            .joins(None)?
            .iter()
            .map(|join| format!("{} {}\n", plan.block_name(join.label), join.verdict))
            .collect(),
        ("verify", [profile], _) => {
            Profile::read(&profile.bytes)?.replay(&plan, Call::parse(&plan, None, arguments)?)?;
            String::new()
        }
        _ => return Err(unknown()),
    };
    Ok(Value::Bytes(output.into()))
}
