//! Policy 2.0: an optimising back end whose atoms still have exact counters.
//!
//! [`unfold`] makes every copy of a block, and [`build`] turns the copies into [`ir`]. The passes then only remove,
//! merge and move, [`select`] chooses instructions, and [`emit`] allocates registers. Raise [`PATCH`] with any change
//! to the bytes.

mod branches;
mod build;
mod cfg;
mod compute;
mod depth;
mod emit;
mod expand;
mod flags;
mod fold;
mod ir;
mod machine;
mod motion;
mod number;
mod operands;
mod prune;
mod ranges;
mod select;
#[cfg(test)]
mod tests;
mod unfold;
mod weights;

use build::Sources;
use cfg::{Cfg, Dominators, Loops};
use depth::Depths;
use emit::Emitter;
use iced_x86::ConditionCode as Cc;
use iced_x86::Register::{RAX, RBP, RBX, RDI, RSI, RSP};
use ir::Function;
use machine::{CALLEE_SAVED, TRAP_STACK, argument_registers, result_register};
pub(crate) use unfold::{BlockCopy, CopyId, Linkage, Unfolding};

use super::assembler::{Assembler, Exit, Mark, emit};
use super::atom::{Class, Counter, EventSite};
use super::link::{Blob, link};
use super::x86::at;
use super::{Copies, layout};
use crate::limits::plan::{CALL_DEPTH, LOOP_DEPTH, OPTIMISED_WORDS, STACK_BYTES};
use crate::plan::counts::Guide;
use crate::plan::dense::Dense;
use crate::plan::model::{FunctionId, Plan};
use crate::plan::op::{Op, Type};
use crate::{Code, Diagnostic, Result};

pub(super) const PATCH: u32 = 1;

pub(super) fn encode(plan: &Plan, guide: Option<&Guide>) -> Result<(Blob, Copies)> {
    check_size(plan)?;
    let depths = Depths::new(plan);
    let unfolding = Unfolding::new(plan, &depths, guide);
    let sources = Sources { plan, depths: &depths, unfolding: &unfolding, guide };
    let mut assembler = Assembler::new();
    let (entries, bodies) =
        (plan.functions.map(|_| assembler.mark()), plan.functions.map(|_| assembler.mark()));
    let (unwind, mut frames) = (assembler.mark(), Vec::new());
    for (id, calls) in real_calls(plan, &unfolding).iter() {
        entry_from_c(&mut assembler, sources, id, entries[id], bodies[id]);
        let mut function =
            build::build(sources, id, Counter::sum(calls.iter().cloned().chain([Counter::Start(id)])));
        optimise(&mut function);
        frames.push((
            depths.checks[id],
            generate((id, &function), !calls.is_empty(), &mut assembler, &bodies)?,
        ));
    }
    check_stack(&frames)?;
    assembler.trap_stubs(|assembler| assembler.jump(Cc::None, unwind));
    assembler.atom(EventSite::Enter(FunctionId(0)), Class::TrapStub, Counter::Trapped);
    assembler.copy(RSP, TRAP_STACK);
    emit!(assembler, Pop_r64, RSI);
    return_to_c(&mut assembler);
    assembler.finish_fragment(unwind, Exit::Stop, true);
    let order = layout::weighted(&assembler);
    layout::align(&mut assembler, &order, bodies.values().copied());
    Ok((link(assembler, Some(&order), &entries)?, Copies::Blocks(unfolding)))
}

fn check_size(plan: &Plan) -> Result<()> {
    for function in plan.functions.values() {
        let blocks = &plan.blocks[function.blocks];
        let passed = blocks
            .iter()
            .flat_map(|block| &plan.edges[block.edges])
            .map(|edge| 1 + plan[edge.target].homes.len());
        let operands =
            blocks.iter().flat_map(|block| &plan.insts[block.sites]).map(|inst| 1 + inst.args.len());
        if passed.chain(operands).sum::<usize>() > OPTIMISED_WORDS {
            let message =
                format!("a function is past the limit of {OPTIMISED_WORDS} instructions, edges and operands");
            return Err(Diagnostic::new(Code::Limit, message));
        }
    }
    Ok(())
}

/// Each frame's size comes with whether it may be live many times.
fn check_stack(frames: &[(bool, usize)]) -> Result<()> {
    let sizes = |repeats: bool| frames.iter().filter(move |frame| frame.0 == repeats).map(|frame| frame.1);
    let deepest = |repeats| sizes(repeats).max().unwrap_or(0) * CALL_DEPTH;
    let most = (sizes(false).sum::<usize>() + deepest(true)).min(deepest(false).max(deepest(true)));
    if most + 4096 > STACK_BYTES {
        return Err(Diagnostic::new(
            Code::Limit,
            format!("its frames could take {most} bytes, past the limit of {STACK_BYTES}"),
        ));
    }
    Ok(())
}

/// For each function, the counters of the calls that are not inlined.
fn real_calls(plan: &Plan, unfolding: &Unfolding) -> Dense<FunctionId, Vec<Counter>> {
    let mut calls = plan.functions.with(Vec::new());
    for (id, copy) in unfolding.copies.iter() {
        for &(site, _) in copy.calls.iter().filter(|call| call.1 == Linkage::Called) {
            plan[site]
                .callee
                .into_iter()
                .for_each(|callee| calls[callee].push(Counter::CopyCall(id, plan.index_of(site) as u32)));
        }
    }
    calls
}

fn optimise(function: &mut Function) {
    const MOST_NESTED_DIAMONDS: usize = 3;
    let mut cfg = function.cfg();
    function.forward_parameters(&cfg);
    function.merge_blocks(&cfg);
    cfg = function.cfg();
    cfg = simplify(function, cfg, false);
    cfg = simplify(function, cfg, false);
    function.remove_proven_checks(&cfg);
    cfg = simplify(function, cfg, true);
    for _ in 0..MOST_NESTED_DIAMONDS {
        if !function.convert_diamonds(&cfg) {
            break;
        }
        function.forward_parameters(&function.cfg());
        cfg = simplify(function, function.cfg(), true);
    }
    function.add_preheaders(&cfg);
    cfg = function.cfg();
    function.hoist(&cfg);
    function.split_edges(&cfg);
    function.sink(&function.cfg());
}

fn simplify(function: &mut Function, cfg: Cfg, expands: bool) -> Cfg {
    function.rewrite(&cfg, expands);
    let cfg = function.cfg();
    function.forward_parameters(&cfg);
    function.remove_dead(&cfg);
    function.merge_blocks(&cfg);
    function.thread_jumps(&function.cfg());
    function.cfg()
}

/// Returns the size of its frame. If only C calls it, the entry from C has saved the registers already.
fn generate(
    (id, function): (FunctionId, &Function),
    is_called: bool,
    assembler: &mut Assembler,
    bodies: &Dense<FunctionId, Mark>,
) -> Result<usize> {
    let plain = function.cfg();
    let loops = Loops::new(&plain, &Dominators::new(&plain));
    // The allocator's time and memory grow with the square of the depth.
    if loops.depth.values().any(|&depth| depth > LOOP_DEPTH) {
        return Err(Diagnostic::new(
            Code::Limit,
            format!("loops nest past the limit of {LOOP_DEPTH} levels"),
        ));
    }
    let weights = function.weights(&plain, &loops);
    // The allocator takes a loop to be a run of blocks, so exits go last.
    let cfg = Cfg::new(function.blocks.len(), |block| {
        let mut targets: Vec<_> = function.blocks[block].edges.iter().map(|edge| edge.target).collect();
        targets.sort_by_key(|&target| std::cmp::Reverse(loops.depth[target]));
        targets.into_iter()
    });
    let mut machine = select::select((id, function), &cfg, &loops, assembler, bodies);
    machine.blocks.iter_mut().zip(&cfg.order).for_each(|(block, &id)| block.is_cold = weights[id].0 == 0.0);
    let output = emit::allocate(&machine)?;
    let saved = if is_called { emit::written_callee_saved(&output) } else { Vec::new() };
    let emitter =
        Emitter { function, cfg: &cfg, weights: &weights, machine: &machine, output: &output, saved };
    emitter.emit(assembler, bodies[id]);
    Ok(emitter.frame_bytes())
}

fn entry_from_c(assembler: &mut Assembler, sources: Sources, id: FunctionId, mark: Mark, body: Mark) {
    let (function, site) = (&sources.plan[id], EventSite::Enter(id));
    let are_floats = function.params.iter().flat_map(|param| param.homes().map(|_| param.ty == Type::F64));
    let places = argument_registers(are_floats.chain(sources.depths.counts[id].then_some(false)));
    assembler.atom(site, Class::Prologue, Counter::Start(id));
    CALLEE_SAVED.into_iter().chain([RSI]).for_each(|register| emit!(assembler, Push_r64, register));
    assembler.copy(TRAP_STACK, RSP);
    assembler.copy(RBX, RDI);
    for (word, place) in places.iter().enumerate().rev() {
        let to = place.unwrap_or(RBP);
        if word < function.param_words {
            assembler.copy(to, at(RBX, 8 * word));
        } else {
            assembler.load_literal(to, CALL_DEPTH as u64 - 1);
        }
        if place.is_err() {
            emit!(assembler, Push_r64, to);
        }
    }
    assembler.call(body);
    assembler.atom(site, Class::Epilogue, Counter::Finish(id));
    if let stacked @ 1.. = places.iter().filter(|place| place.is_err()).count() {
        assembler.arithmetic(Op::Add, RSP, 8 * stacked as i64);
    }
    emit!(assembler, Pop_r64, RSI);
    assembler.copy(at(RSI, 0), result_register(function.returns == Type::F64));
    assembler.clear(RAX);
    return_to_c(assembler);
    assembler.finish_fragment(mark, Exit::Stop, false);
}

fn return_to_c(assembler: &mut Assembler) {
    CALLEE_SAVED.into_iter().rev().for_each(|register| emit!(assembler, Pop_r64, register));
    emit!(assembler, Retnq);
}
