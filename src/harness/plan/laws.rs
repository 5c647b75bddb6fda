//! What holds of every plan.

use std::collections::BTreeSet;

use iced_x86::{Decoder, DecoderOptions, FlowControl};

use super::{naive, naive_joins};
use crate::harness::property::same;
use crate::plan::{
    Call, Class, Encoding, Evaluator, Event, Fallback, Guide, Measurement, Observer, Outcome, Plan, Policy,
    tidy,
};
use crate::{Code, Diagnostic};

/// A plan that needs more steps is not run natively.
pub const BUDGET: u64 = 300_000;

pub(super) fn failed(error: Diagnostic) -> String {
    error.error().to_string()
}

impl Observer for Vec<Event> {
    fn observe(&mut self, event: Event) -> crate::Result<()> {
        self.push(event);
        Ok(())
    }
}

fn unless_out_of_budget<T>(result: crate::Result<T>) -> Result<Option<T>, String> {
    match result {
        Err(error) if error.code() == Code::OutOfBudget => Ok(None),
        other => other.map(Some).map_err(failed),
    }
}

/// The canonical text is the same plan. So is the tidied `text`, which has lost no comment and is tidy already.
pub(super) fn formats(plan: &Plan, text: &[u8]) -> Result<(), String> {
    let (canonical, tidied) = (plan.to_string(), tidy(text).map_err(failed)?);
    same("the plan of the canonical text", plan, &Plan::parse(&canonical).map_err(failed)?)?;
    same("the plan of the tidied text", plan, &Plan::parse(&tidied).map_err(failed)?)?;
    same("the tidied canonical text", &canonical.as_bytes(), &&*tidy(&canonical).map_err(failed)?)?;
    same("the text that is tidied twice", &tidied, &tidy(&tidied).map_err(failed)?)?;
    let remarks = |text: &[u8]| {
        let lines = text.split(|byte| b"\r\n".contains(byte));
        let remarks = lines.flat_map(|line| line.split(|&byte| byte == b'#').skip(1));
        remarks.map(|remark| remark.trim_ascii().to_vec()).collect::<BTreeSet<_>>()
    };
    same("the comments", &remarks(text), &remarks(&tidied))
}

/// Plain and observed runs give the events and the outcome of the naive model, even if the budget cuts them short.
pub(super) fn evaluates(plan: &Plan, call: &Call, budget: u64) -> Result<Option<Outcome>, String> {
    let (evaluator, mut events) = (Evaluator::new(plan), Vec::new());
    let (expected_events, expected) = naive::evaluate(plan, call.clone(), budget);
    same("the plain run", &expected, &unless_out_of_budget(evaluator.run(call.clone(), Some(budget)))?)?;
    same(
        "the observed run",
        &expected,
        &unless_out_of_budget(evaluator.observe(call.clone(), Some(budget), &mut events))?,
    )?;
    same("the events", &expected_events, &events).map(|()| expected)
}

/// Every policy gives the evaluator's result, trap and arrays on the CPU, and none falls back but for its size.
/// Returns the outcome and whether 1.5 did, unless the plan takes more than [`BUDGET`].
pub fn agrees(plan: &Plan, call: &Call, is_guided: bool) -> Result<Option<(Outcome, bool)>, String> {
    let Some(outcome) = unless_out_of_budget(Evaluator::new(plan).run(call.clone(), Some(BUDGET)))? else {
        return Ok(None);
    };
    let guide = is_guided.then(|| Guide::measure(plan, call.clone(), None)).transpose().map_err(failed)?;
    let (expected, mut has_fallen_back) = (Outcome { steps: None, ..outcome }, false);
    for &policy in Policy::ALL {
        let encoding = Encoding::new(plan, policy, guide.as_ref()).map_err(failed)?;
        let is_expected =
            |fallback: &&Fallback| (fallback.policy, fallback.cause.code()) == (Policy::V1_5, Code::Limit);
        encoding
            .fallbacks()
            .iter()
            .find(|fallback| !is_expected(fallback))
            .map_or(Ok(()), |fallback| Err(fallback.to_string()))?;
        has_fallen_back |= encoding.used() != policy;
        match encoding.run(call.clone()) {
            Err(error) if error.code() == Code::UnsupportedHost => {}
            native => same(&format!("the run under policy {policy}"), &expected, &native.map_err(failed)?)?,
        }
    }
    Ok(Some((expected, has_fallen_back)))
}

/// The planner's verdicts are the naive model's, and the checker accepts its chains. Returns the number of joins.
pub(super) fn joins(plan: &Plan, guide: Option<&Guide>) -> Result<usize, String> {
    let joins = plan.joins(guide).map_err(failed)?;
    let verdicts: Vec<_> =
        joins.iter().map(|join| (join.label, join.verdict.to_string(), join.exposed_accesses)).collect();
    same("the verdicts", &naive_joins::joins(plan, guide), &verdicts)?;
    if joins
        .iter()
        .filter_map(|join| join.verdict.refusal())
        .any(|refusal| refusal.explain(plan).contains("``"))
    {
        return Err("a refusal does not name its value".into());
    }
    let encoding = Encoding::new(plan, Policy::V1_5, guide).map_err(failed)?;
    let refused = encoding.fallbacks().iter().find(|fallback| fallback.cause.code() != Code::Limit);
    refused.map_or(Ok(joins.len()), |fallback| Err(fallback.to_string()))
}

/// Atoms tile the code on the decoder's instruction boundaries, and every jump and call lands on one.
pub fn tiles(encoding: &Encoding) -> Result<(), String> {
    let (mut offset, mut starts, mut targets) = (0, BTreeSet::new(), Vec::new());
    for atom in encoding.atoms() {
        same("an atom's start", &offset, &atom.start)?;
        offset = atom.end;
        let bytes = encoding
            .code()
            .get(atom.start..atom.end)
            .filter(|bytes| !bytes.is_empty())
            .ok_or("an atom has no bytes")?;
        if atom.class == Class::Filler {
            continue;
        }
        for instruction in Decoder::with_ip(64, bytes, atom.start as u64, DecoderOptions::NONE) {
            use iced_x86::CpuidFeature::*;
            let is_baseline = |feature: &_| {
                matches!(feature, INTEL8086 | INTEL186 | INTEL386 | X64 | CMOV | SSE | SSE2 | MULTIBYTENOP)
            };
            if instruction.is_invalid() || !instruction.cpuid_features().iter().all(is_baseline) {
                return Err(format!("{atom:?} has no baseline instruction at {}", instruction.ip()));
            }
            starts.insert(instruction.ip());
            // A long jump backwards would come closer by the bytes that it saves.
            let end = if instruction.near_branch64() > instruction.ip() {
                instruction.next_ip()
            } else {
                instruction.ip() + 2
            };
            let would_fit = i8::try_from(instruction.near_branch64().wrapping_sub(end).cast_signed()).is_ok();
            if encoding.used() == Policy::V1_5
                && (instruction.is_jcc_near() || instruction.is_jmp_near())
                && would_fit
            {
                return Err(format!("the jump at {} could be short", instruction.ip()));
            }
            if matches!(
                instruction.flow_control(),
                FlowControl::UnconditionalBranch | FlowControl::ConditionalBranch | FlowControl::Call
            ) {
                targets.push(instruction.near_branch64());
            }
        }
    }
    same("the end of the last atom", &encoding.code().len(), &offset)?;
    targets
        .iter()
        .find(|target| !starts.contains(target))
        .map_or(Ok(()), |target| Err(format!("a jump to {target} hits no instruction")))
}

/// Under each policy there is a profile that passes its own checks, and that guides the encoder to the same code.
pub(super) fn profiles(plan: &Plan, call: &Call) -> Result<bool, String> {
    for &policy in Policy::ALL {
        tiles(&Encoding::new(plan, policy, None).map_err(failed)?)?;
        let Some(measurement) =
            unless_out_of_budget(Measurement::new(plan, call.clone(), policy, Some(BUDGET)))?
        else {
            return Ok(false);
        };
        tiles(measurement.encoding())?;
        let guide = measurement.profile().and_then(|profile| profile.guide(plan)).map_err(failed)?;
        let guided = Encoding::new(plan, policy, Some(&guide)).map_err(failed)?;
        same("the code that the profile guides", &measurement.encoding().code(), &guided.code())?;
    }
    Ok(true)
}
