//! The laws of plans, as functions of bytes.

use std::sync::LazyLock;

use bstr::ByteSlice;

use super::dice::Dice;
use super::drift;
use super::generate::Case;
use super::kernels::{self, remarks};
use super::laws::{self, BUDGET, failed};
use crate::bridge::{self, Carried};
use crate::harness::property::{Checked, Property, Reach, same};
use crate::plan::model::Word;
use crate::plan::moves::{Move, schedule};
use crate::plan::profile::seal;
use crate::plan::{Call, Encoding, Guide, Measurement, Plan, Policy, Profile};
use crate::{Code, Diagnostic};

pub(super) const PROPERTIES: &[Property] = &[
    Property { name: "plan_text", floor: 20, check: plan_text, example: scratched_plan },
    Property { name: "plan_profile_text", floor: 10, check: profile_text, example: scratched_profile },
    structured("plan_evaluator", 80, |bytes| generated(bytes, evaluator)),
    structured("plan_policies", 80, |bytes| {
        generated(bytes, |plan, call| policies(plan, call, bytes.len() % 2 == 0))
    }),
    structured("plan_joins", 80, |bytes| generated(bytes, joins)),
    structured("plan_atoms", 80, |bytes| {
        generated(bytes, |plan, call| laws::profiles(plan, call).map(reach))
    }),
    structured("plan_moves", 80, parallel_moves),
];

const fn structured(name: &'static str, floor: u32, check: fn(&[u8]) -> Checked) -> Property {
    Property { name, floor, check, example: <[u8]>::to_vec }
}

fn reach(is_reached: bool) -> Reach {
    if is_reached { Reach::Assertion } else { Reach::Early }
}

fn generated(bytes: &[u8], law: impl Fn(&Plan, &Call) -> Checked) -> Checked {
    let case = Case::from_bytes(bytes);
    let parsed =
        Plan::parse(&case.text).and_then(|plan| Ok((Call::parse(&plan, None, &case.arguments)?, plan)));
    parsed
        .map_err(failed)
        .and_then(|(call, plan)| law(&plan, &call))
        .map_err(|broken| format!("{broken}\ncase:\n{case}"))
}

fn evaluator(plan: &Plan, call: &Call) -> Checked {
    let Some(steps) = laws::evaluates(plan, call, BUDGET)?.and_then(|outcome| outcome.steps) else {
        return Ok(Reach::Early);
    };
    [steps, steps - 1, steps / 2]
        .into_iter()
        .try_for_each(|budget| laws::evaluates(plan, call, budget).map(drop))?;
    Ok(Reach::Assertion)
}

fn policies(plan: &Plan, call: &Call, is_guided: bool) -> Checked {
    laws::agrees(plan, call, is_guided).map(|outcome| reach(outcome.is_some()))
}

fn joins(plan: &Plan, call: &Call) -> Checked {
    laws::joins(plan, Guide::measure(plan, call.clone(), Some(BUDGET)).ok().as_ref())?;
    laws::joins(plan, None).map(|joins| reach(joins > 0))
}

/// Each source is a home near the destinations, or else a literal.
fn parallel_moves(sources: &[u8]) -> Checked {
    let width = sources.len() % 65;
    let source =
        |byte: u8| if byte < 240 { Word::Home(byte % (width as u8 + 2)) } else { Word::Literal(byte.into()) };
    let moves: Vec<(u8, Word)> = (1..).zip(sources[..width].iter().copied().map(source)).collect();
    let before: Vec<u64> = (0..128).collect();
    let read = |homes: &[u64], word| match word {
        Word::Home(home) => homes[usize::from(home)],
        Word::Literal(bits) => bits,
    };
    let (mut expected, mut actual, mut scratch) = (before.clone(), before.clone(), None);
    moves.iter().for_each(|&(to, from)| expected[usize::from(to)] = read(&before, from));
    let order = schedule(moves.iter().copied());
    for &step in &order {
        match step {
            Move::Copy { to, from } => actual[usize::from(to)] = read(&actual, from),
            Move::Save(from) => {
                same("the scratch register", &None, &scratch.replace(actual[usize::from(from)]))?
            }
            Move::Restore(to) => actual[usize::from(to)] = scratch.take().ok_or("nothing was saved")?,
        }
    }
    same("the homes", &expected, &actual)?;
    let mut pending: Vec<_> = moves.into_iter().filter(|&(to, from)| from != Word::Home(to)).collect();
    let saves = order.iter().filter(|step| matches!(step, Move::Save(_))).count();
    same("the number of moves", &pending.len(), &(order.len() - saves))?;
    while let Some(free) =
        pending.iter().position(|&(to, _)| pending.iter().all(|&(_, from)| from != Word::Home(to)))
    {
        pending.remove(free);
    }
    same("whether there is a direct order", &pending.is_empty(), &(saves == 0)).map(|()| reach(width > 1))
}

/// A refusal has one of `codes`.
fn refused(error: &Diagnostic, codes: &[Code]) -> Checked {
    if codes.contains(&error.code()) {
        Ok(Reach::Early)
    } else {
        Err(format!("refused with the wrong code: {}", error.clone().error()))
    }
}

/// The naive models are slow, so a fuzzer's plan gets them only if it is small, and for a few of its calls.
fn plan_text(file: &[u8]) -> Checked {
    text_laws(file, |plan| if plan.blocks.len() + plan.edges.len() + plan.insts.len() <= 300 { 2 } else { 0 })
}

fn text_laws(file: &[u8], most_calls: fn(&Plan) -> usize) -> Checked {
    use Code::*;
    let plan = match Plan::parse(file) {
        Ok(plan) => plan,
        Err(error) if error.place().is_none() => return refused(&error, &[EmptyFile]),
        Err(error) => return refused(&error, &[Syntax, Duplicate, Undefined, Type, Arity, Entry, Limit]),
    };
    laws::formats(&plan, file)?;
    if most_calls(&plan) == 0 {
        return plan.joins(None).map(|_| Reach::Early).or_else(|error| refused(&error, &[Limit]));
    }
    laws::joins(&plan, None)?;
    // Only small arrays that are spelled out, since a fuzzer writes these remarks too.
    for arguments in
        remarks(file, "arguments").filter(|arguments| !arguments.contains(':')).take(most_calls(&plan))
    {
        let Ok(call) = Call::parse(&plan, None, &arguments.split_whitespace().collect::<Vec<_>>()) else {
            continue;
        };
        laws::evaluates(&plan, &call, BUDGET)?;
        [false, true]
            .into_iter()
            .try_for_each(|is_guided| laws::agrees(&plan, &call, is_guided).map(drop))?;
        laws::profiles(&plan, &call)?;
    }
    Ok(Reach::Assertion)
}

/// The laws of any file, and what the remarks `# joins:`, `# falls back:` and `# arguments:` say of a plan.
pub(super) fn any_file(file: &[u8]) -> Checked {
    if Profile::recognizes(file) {
        return profile_text(file);
    }
    let Ok(plan) = Plan::parse(file) else { return plan_text(file) };
    let joins = plan.joins(None).map_err(failed)?;
    let verdicts: Vec<String> =
        joins.iter().map(|join| format!("{} {}", plan.block_name(join.label), join.verdict)).collect();
    let verdicts = if verdicts.is_empty() { "none".into() } else { verdicts.join(", ") };
    if let Some(expected) = remarks(file, "joins").next() {
        same("the verdicts", &expected, &&*verdicts)?;
        let encoding = Encoding::new(&plan, Policy::V1_5, None).map_err(failed)?;
        let fell: Vec<String> =
            encoding.fallbacks().iter().map(|fallback| fallback.policy.to_string()).collect();
        same("the policies that fall back", &remarks(file, "falls back").map(String::from).collect(), &fell)?;
    }
    for arguments in remarks(file, "arguments") {
        Call::parse(&plan, None, &arguments.split_whitespace().collect::<Vec<_>>()).map_err(failed)?;
    }
    text_laws(file, |_| usize::MAX)
}

/// A plan, a call, and their true profiles.
static TRUTH: LazyLock<(Plan, Call, Vec<String>)> = LazyLock::new(|| {
    let plan = kernels::named("search").plan();
    let call = Call::parse(&plan, None, &["[1,3,5]", "[4,0]"]).expect("the arguments suit the kernel");
    let profile = |&policy| Measurement::new(&plan, call.clone(), policy, None).and_then(|it| it.profile());
    let profiles = Policy::ALL
        .iter()
        .map(|policy| profile(policy).expect("the kernel has a profile").to_string())
        .collect();
    (plan, call, profiles)
});

/// Whatever is done to a profile, and even if it is then sealed again, only a true one replays.
fn profile_text(file: &[u8]) -> Checked {
    use Code::*;
    let (plan, call, truths) = &*TRUTH;
    let lines = &file[..file.rfind("seal ").unwrap_or(file.len())];
    let resealed = [lines, format!("seal {}\n", seal(lines)).as_bytes()].concat();
    if file != resealed && Profile::read(file).is_ok() {
        return Err("a profile with a wrong seal was accepted".into());
    }
    let codes = [
        WrongKind,
        UnsupportedVersion,
        Truncated,
        TextSyntax,
        BadSeal,
        BadCounts,
        BadEncoding,
        CounterOverflow,
    ];
    let profile = match Profile::read(&resealed) {
        Ok(profile) => profile,
        Err(error) => return refused(&error, &codes),
    };
    // Whatever it says, using it is harmless.
    _ = (bridge::clusters(plan, &profile), bridge::samples(plan, &profile));
    _ = Carried::new(&drift::edited(plan, 1, 0), &profile);
    same(
        "whether it replays",
        &truths.contains(&profile.to_string()),
        &profile.replay(plan, call.clone()).is_ok(),
    )?;
    Ok(Reach::Assertion)
}

/// Removes, repeats or swaps a few words of `text`, or changes a byte.
fn scratched(text: &str, dice: &mut Dice) -> Vec<u8> {
    let mut words: Vec<Vec<u8>> = text.split_inclusive([' ', '\n']).map(Vec::from).collect();
    for _ in 0..dice.below(3) {
        let (at, other) = (dice.below(words.len()), dice.below(words.len()));
        match dice.below(5) {
            0 => words[at].clear(),
            1 => words[at] = words[other].clone(),
            2 => words.swap(at, other),
            3 => words[at].insert(0, b'1'),
            _ => words[at].insert(0, dice.below(256) as u8),
        }
    }
    words.concat()
}

fn scratched_plan(bytes: &[u8]) -> Vec<u8> {
    scratched(&Case::from_bytes(bytes.get(16..).unwrap_or_default()).to_string(), &mut Dice::new(bytes, 0))
}

fn scratched_profile(bytes: &[u8]) -> Vec<u8> {
    let mut dice = Dice::new(bytes, 0);
    scratched(&dice.pick(&TRUTH.2), &mut dice)
}
