//! Makes a [`Function`] from the copies of a function and of everything inlined into it.

use super::cfg::{BlockId, ENTRY};
use super::depth::Depths;
use super::ir::{Edge, Exit, Function, Kind, Value};
use super::unfold::{CopyId, InstanceId, Linkage, Unfolding, gathered_by};
use crate::plan::counts::Guide;
use crate::plan::dense::{Id, Ids};
use crate::plan::encode::atom::{Counter, EventSite};
use crate::plan::model::{FunctionId, Operand, Plan, Site, Terminator, Variable, Word, words};
use crate::plan::op::{Op, TrapKind, Type};

/// What all functions are made from.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub plan: &'a Plan,
    pub depths: &'a Depths,
    pub unfolding: &'a Unfolding,
    pub guide: Option<&'a Guide>,
}

/// The entry block of an instance takes the function's parameter words, then the number of calls that may still nest,
/// then what its loops have gathered.
struct Builder<'a> {
    sources: Sources<'a>,
    function: Function,
    instances: Ids<InstanceId>,
    copies: Ids<CopyId>,
    /// For each inlined instance, the block that takes its result.
    returns: Vec<Option<BlockId>>,
    /// The copy in progress, the block that it has reached, and the value in each of its homes.
    copy: CopyId,
    block: BlockId,
    homes: Vec<Value>,
}

/// `entries` counts the real calls of the function.
pub(super) fn build(sources: Sources, id: FunctionId, entries: Counter) -> Function {
    let Sources { plan, unfolding, depths, .. } = sources;
    let (instances, mut function) = (unfolding.functions[id], Function::default());
    let last = unfolding.instances[instances.at(instances.len() - 1)].copies.end;
    let copies = Ids { end: last, ..unfolding.instances[instances.start].copies };
    let mut params = parameters(&mut function, &plan[id].params);
    params.extend(depths.counts[id].then(|| function.parameter(false, true)));
    function.block(plan[id].entry(), params.clone(), entries.clone());
    for copy in copies.iter() {
        let label = unfolding.copies[copy].label;
        let mut params = parameters(&mut function, &plan[label].params);
        if plan.is_entry(label) {
            let own = &plan[plan[label].function];
            params = parameters(&mut function, &own.params);
            params.extend([function.parameter(false, true), function.parameter(false, false)]);
        }
        function.block(label, params, Counter::Copy(copy, 0));
    }
    params.resize(plan[id].param_words + 1, function.integer(0));
    let returns = vec![None; instances.len()];
    let mut builder = Builder {
        sources,
        function,
        instances,
        copies,
        returns,
        copy: copies.start,
        block: ENTRY,
        homes: Vec::new(),
    };
    builder.enter(instances.start, params, entries, EventSite::Enter(id));
    copies.iter().for_each(|copy| builder.copy(copy));
    builder.function
}

fn parameters(function: &mut Function, variables: &[Variable]) -> Vec<Value> {
    let words = variables.iter().flat_map(|it| it.homes().map(|home| (it.ty == Type::F64, home != it.home)));
    words.map(|(is_float, is_length)| function.parameter(is_float, is_length)).collect()
}

impl Builder<'_> {
    fn block_of(&self, copy: CopyId) -> BlockId {
        BlockId::new(1 + self.copies.offset_of(copy))
    }

    fn jump(&mut self, target: BlockId, args: Vec<Value>, count: Counter, site: EventSite) {
        self.function.blocks[self.block].jump(Edge { target, args, count, site, chance: None });
    }

    /// Jumps into an instance with nothing gathered yet.
    fn enter(&mut self, instance: InstanceId, mut args: Vec<Value>, count: Counter, site: EventSite) {
        let instance = &self.sources.unfolding.instances[instance];
        args.push(self.function.integer((instance.loops_with == Some(Op::Mul)).into()));
        self.jump(self.block_of(instance.copies.start), args, count, site);
    }

    /// The parameters of the entry of the instance in progress.
    fn instance_params(&self) -> &[Value] {
        let unfolding = self.sources.unfolding;
        let entry = unfolding.instances[unfolding.copies[self.copy].instance].copies.start;
        &self.function.blocks[self.block_of(entry)].params
    }

    fn depth_and_gathered(&self) -> [Value; 2] {
        *self.instance_params().last_chunk().expect("an entry has these two")
    }

    fn word(&mut self, word: Word, is_float: bool) -> Value {
        match word {
            Word::Home(home) => self.homes[usize::from(home)],
            Word::Literal(bits) => self.function.constant(bits, is_float),
        }
    }

    fn values(&mut self, operands: &[Operand]) -> Vec<Value> {
        let typed = operands
            .iter()
            .flat_map(|it| words(std::slice::from_ref(it)).map(|word| (word, it.ty == Type::F64)));
        typed.map(|(word, is_float)| self.word(word, is_float)).collect()
    }

    fn add(
        &mut self,
        site: Site,
        kind: Kind,
        args: Vec<Value>,
        is_float: bool,
        after: Option<Counter>,
    ) -> Value {
        let value = self.function.node(kind, args, is_float, EventSite::Inst(site));
        self.function.nodes[value].after = after;
        self.function.blocks[self.block].nodes.push(value);
        value
    }

    fn copy(&mut self, copy: CopyId) {
        let Sources { plan, unfolding, .. } = self.sources;
        let (label, mut calls) = (unfolding.copies[copy].label, unfolding.copies[copy].calls.iter());
        (self.copy, self.block) = (copy, self.block_of(copy));
        self.homes = self.instance_params()[..usize::from(plan[label].homes.start)].to_vec();
        self.homes.extend(&self.function.blocks[self.block].params[..plan[label].homes.len()]);
        for site in plan[label].sites.iter() {
            match plan[site].callee.and_then(|callee| Some((callee, calls.next()?.1))) {
                Some((callee, Linkage::Looped)) => return self.call(site, callee, Linkage::Looped),
                Some((callee, linkage)) => self.call(site, callee, linkage),
                None => self.inst(site),
            }
        }
        self.terminator();
    }

    fn after(&self, site: Site) -> Counter {
        Counter::Copy(self.copy, self.sources.plan.index_of(site) as u32 + 1)
    }

    fn inst(&mut self, site: Site) {
        let inst = &self.sources.plan[site];
        let (args, after) = (self.values(&inst.args), Some(self.after(site)));
        let is_float = inst.result.as_ref().is_some_and(|result| result.ty == Type::F64);
        let result = match (inst.op, &args[..]) {
            (Op::Copy | Op::Zext, same) | (Op::Len, [_, same @ ..]) => return self.homes.extend(same),
            (Op::Select, &[condition, a, a_length, b, b_length]) => {
                let address = self.add(site, Kind::Select, vec![condition, a, b], false, None);
                self.homes.push(address);
                self.add(site, Kind::Select, vec![condition, a_length, b_length], false, None)
            }
            (Op::Select, _) => self.add(site, Kind::Select, args, is_float, None),
            (Op::Get | Op::Set, &[address, length, index, ref stored @ ..]) => {
                self.add(site, Kind::Check(TrapKind::Bounds), vec![index, length], false, after);
                if let &[value] = stored {
                    self.add(site, Kind::Store(inst.args[0].ty), vec![address, index, value], false, None);
                    return;
                }
                self.add(site, Kind::Load(inst.args[0].ty), vec![address, index], is_float, None)
            }
            (op, _) if op.may_trap() => self.add(site, Kind::Guarded(op), args, false, after),
            (op, _) => self.add(site, Kind::Pure(op), args, is_float, None),
        };
        self.homes.push(result);
    }

    fn call(&mut self, site: Site, callee: FunctionId, linkage: Linkage) {
        let Sources { plan, depths, unfolding, .. } = self.sources;
        let (label, is_float) = (plan[site].label, plan[callee].returns == Type::F64);
        let (mut args, [depth, mut gathered]) = (self.values(&plan[site].args), self.depth_and_gathered());
        let called = Counter::CopyCall(self.copy, plan.index_of(site) as u32);
        let [zero, minus_one] = [0, -1].map(|integer| self.function.integer(integer));
        if depths.checks[plan[label].function] {
            self.add(site, Kind::Check(TrapKind::Depth), vec![zero, depth], false, Some(called.clone()));
        }
        args.push(if depths.counts[callee] {
            self.add(site, Kind::Pure(Op::Add), vec![depth, minus_one], false, None)
        } else {
            zero
        });
        let result = match linkage {
            Linkage::Called => {
                args.truncate(plan[callee].param_words + usize::from(depths.counts[callee]));
                self.add(site, Kind::Call(callee), args, is_float, Some(self.after(site)))
            }
            Linkage::Inlined(instance) => {
                self.enter(instance, args, called, EventSite::Inst(site));
                let result = self.function.parameter(is_float, false);
                self.block = self.function.block(label, vec![result], self.after(site));
                self.returns[self.instances.offset_of(instance)] = Some(self.block);
                result
            }
            Linkage::Looped => {
                if let Some((op, other)) = gathered_by(plan, site).filter(|&(op, _)| op != Op::Copy) {
                    let other = self.word(other, false);
                    gathered = self.add(Site(site.0 + 1), Kind::Pure(op), vec![gathered, other], false, None);
                }
                args.push(gathered);
                let start = self.block_of(unfolding.entry(self.copy, callee, linkage));
                return self.jump(start, args, called, EventSite::Inst(site));
            }
        };
        self.homes.push(result);
    }

    fn terminator(&mut self) {
        let Sources { plan, unfolding, guide, .. } = self.sources;
        let copy = &unfolding.copies[self.copy];
        let (block, count) =
            (&plan[copy.label], Counter::Copy(self.copy, plan[copy.label].sites.len() as u32));
        let total =
            guide.map_or(0.0, |guide| guide.edges[block.edges].iter().map(|&count| count as f64).sum());
        for ((edge, &target), arm) in block.edges.iter().zip(&copy.arms).zip(0..=u8::MAX) {
            let edge = Edge {
                target: self.block_of(target),
                args: self.values(&plan[edge].args),
                count: if block.terminator == Terminator::Tail {
                    count.clone()
                } else {
                    Counter::CopyArm(self.copy, arm)
                },
                site: EventSite::Edge(edge),
                chance: guide.filter(|_| total > 0.0).map(|guide| guide.edges[edge] as f64 / total),
            };
            self.function.blocks[self.block].edges.push(edge);
        }
        let Some(&(mut value)) = self.values(block.terminator.operand().as_slice()).first() else { return };
        self.function.blocks[self.block].exit = match block.terminator {
            Terminator::Br(_) => Exit::Branch(value),
            Terminator::Switch(_) => Exit::Switch(value),
            _ => {
                if let Some(op) = unfolding.instances[copy.instance].loops_with.filter(|&op| op != Op::Copy) {
                    let operands = vec![self.depth_and_gathered()[1], value];
                    value = self.function.node(Kind::Pure(op), operands, false, EventSite::Ret(copy.label));
                    self.function.blocks[self.block].nodes.push(value);
                }
                match self.returns[self.instances.offset_of(copy.instance)] {
                    Some(caller) => return self.jump(caller, vec![value], count, EventSite::Ret(copy.label)),
                    None => Exit::Return(value),
                }
            }
        };
    }
}
