//! Selects the instructions of a whole function.

use iced_x86::ConditionCode as Cc;
use regalloc2::Block as MachineId;

use super::cfg::{BlockId, Cfg, ENTRY, Loops};
use super::ir::{Exit, Function};
use super::machine::{MachineBlock, MachineFunction, argument_registers, result_register};
use super::operands::Selector;
use crate::plan::dense::Dense;
use crate::plan::encode::assembler::{Assembler, Mark};
use crate::plan::encode::atom::{Class, EventSite};
use crate::plan::model::FunctionId;

/// The blocks come out in the order of `cfg`.
pub(super) fn select(
    (id, function): (FunctionId, &Function),
    cfg: &Cfg,
    loops: &Loops,
    assembler: &mut Assembler,
    bodies: &Dense<FunctionId, Mark>,
) -> MachineFunction {
    let mut selector = Selector {
        function,
        loops,
        assembler,
        bodies,
        homes: function.homes(cfg),
        uses: function.uses(cfg),
        is_needed: function.nodes.with(false),
        epochs: function.nodes.with(0),
        epoch: 0,
        block: ENTRY,
        site: EventSite::Enter(id),
        registers: function.nodes.len(),
        outgoing: 0,
        insts: Vec::new(),
        operands: Vec::new(),
        constants: Vec::new(),
    };
    let (mut blocks, mut epoch) = (Vec::new(), 0);
    for &block in cfg.order.iter().rev() {
        epoch += 1;
        for &node in &function.blocks[block].nodes {
            selector.epochs[node] = epoch;
            epoch += u32::from(function.nodes[node].kind.writes_memory());
        }
        (selector.block, selector.epoch) = (block, epoch);
        let (end, mut machine) = (selector.insts.len(), selector.exit(block));
        for &node in function.blocks[block].nodes.iter().rev() {
            if selector.is_needed[node] || function.nodes[node].kind.has_effect() {
                selector.node(node);
            }
        }
        if block == ENTRY {
            selector.arguments(id);
        } else {
            machine.params =
                function.blocks[block].params.iter().map(|&param| selector.named(param)).collect();
        }
        let renamed = |block: BlockId| MachineId::new(cfg.rank[block] as usize);
        machine.successors = function.blocks[block].edges.iter().map(|edge| renamed(edge.target)).collect();
        machine.predecessors = cfg.sources(block).iter().map(|source| renamed(source.0)).collect();
        blocks.push(MachineBlock { insts: end..selector.insts.len(), ..machine });
    }
    let Selector { mut insts, registers, outgoing, .. } = selector;
    insts.reverse();
    blocks.reverse();
    blocks
        .iter_mut()
        .for_each(|block| block.insts = insts.len() - block.insts.end..insts.len() - block.insts.start);
    MachineFunction { blocks, insts, registers, outgoing }
}

impl Selector<'_> {
    fn exit(&mut self, id: BlockId) -> MachineBlock {
        let (block, mut machine) = (&self.function.blocks[id], MachineBlock::default());
        self.site = EventSite::Branch(block.label);
        match block.exit {
            Exit::Jump => {
                self.site = block.edges[0].site;
                machine.args = block.edges[0].args.iter().map(|&arg| self.wanted(arg)).collect();
                self.push(Class::BranchElseJump, |_, _| {});
            }
            Exit::Branch(truth) => machine.condition = Some(self.branch(truth)),
            Exit::Switch(selector) => {
                let (selector, index, scratch, site) =
                    (self.register(selector), self.scratch(false), self.scratch(false), self.site);
                self.push(Class::BranchCondition, move |assembler, at| {
                    let last = at.targets.len() - 1;
                    assembler.compare(at.arg(selector), last as i64);
                    assembler.jump(Cc::ae, at.targets[last]);
                    let table = assembler.table(site, at.targets[..last].iter().copied());
                    assembler.dispatch(
                        table,
                        at.register(selector),
                        at.register(index),
                        at.register(scratch),
                    );
                });
            }
            Exit::Return(value) => {
                self.site = EventSite::Ret(block.label);
                self.fixed(value, result_register(self.function.nodes[value].is_float));
                self.push(Class::Epilogue, |_, _| {});
            }
        }
        machine
    }

    fn arguments(&mut self, id: FunctionId) {
        let params = &self.function.blocks[ENTRY].params;
        let places = argument_registers(params.iter().map(|&param| self.function.nodes[param].is_float));
        let needed: Vec<_> =
            params.iter().copied().zip(places).filter(|&(param, _)| self.is_needed[param]).collect();
        self.site = EventSite::Enter(id);
        for (param, number) in needed.iter().filter_map(|&(param, place)| Some((param, place.err()?))) {
            let to = self.result(param);
            self.push(Class::Prologue, move |assembler, at| {
                assembler.copy(at.arg(to), at.stacked_argument(number))
            });
        }
        needed
            .iter()
            .filter_map(|&(param, place)| Some((param, place.ok()?)))
            .for_each(|(param, at)| self.fixed_result(param, at));
        self.push(Class::Prologue, |_, _| {});
    }
}
