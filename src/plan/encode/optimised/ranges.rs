//! Proves that an index is in bounds, a divisor harmless or a branch decided, from the tests that dominate it.
//!
//! Every goal is `x <= y + slack`, of signed values as whole numbers. It is proved from intervals, from dominating tests
//! and checks, from how `x` or `y` is computed, or by induction over the edges that give a parameter its value.

use super::cfg::{BlockId, Cfg, Dominators, ENTRY};
use super::fold::opposite;
use super::ir::{Exit, Function, Kind, Value};
use crate::plan::dense::{Dense, ids};
use crate::plan::op::{Op, Type};

/// No array that fits an address space is longer.
const LONGEST: i128 = 1 << 60;
const ANY: Interval = (i64::MIN as i128, i64::MAX as i128);
/// How many goals one proof may try, how deep it may go, and how many facts it looks back on for each.
const FUEL: u32 = 96;
const DEPTH: u32 = 8;
const LOOK_BACK: usize = 16;

type Interval = (i128, i128);

ids! {
    struct FactId;
}

/// The latest fact that holds at some place. Each links to the one before.
type Context = Option<FactId>;

/// `low <= high + slack`
#[derive(Clone, Copy)]
struct Fact {
    low: Value,
    high: Value,
    slack: i128,
    before: Context,
}

struct Prover<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dominators: Dominators,
    homes: Dense<Value, BlockId>,
    intervals: Dense<Value, Interval>,
    facts: Dense<FactId, Fact>,
    /// What holds at the end of each block, and on each of its edges.
    at_end: Dense<BlockId, Context>,
    on_edges: Dense<BlockId, Vec<Context>>,
    zero: Value,
    assumed: Vec<(Value, Value, i128)>,
    fuel: u32,
}

impl Function {
    pub fn remove_proven_checks(&mut self, cfg: &Cfg) {
        let zero = self.integer(0);
        let interval = |value| self.literal(value).map_or(ANY, |it| (it.into(), it.into()));
        let mut prover = Prover {
            function: self,
            cfg,
            dominators: Dominators::new(cfg),
            homes: self.homes(cfg),
            intervals: self.nodes.ids().map(interval).collect(),
            facts: Dense::default(),
            at_end: self.blocks.with(None),
            on_edges: self.blocks.with(Vec::new()),
            zero,
            assumed: Vec::new(),
            fuel: 0,
        };
        let goals = prover.gather();
        let decided: Vec<_> =
            cfg.order.iter().filter_map(|&block| Some((block, prover.decide(block)?))).collect();
        let proven: Vec<_> = goals
            .into_iter()
            .filter_map(|(node, context)| Some((node, prover.cheaper(node, context)?)))
            .collect();
        for (block, holds) in decided {
            self.blocks[block].exit = Exit::Branch(self.integer(holds.into()));
        }
        for (node, kind) in proven {
            (self.nodes[node].kind, self.nodes[node].after) = (kind, None);
        }
        for &block in &cfg.order {
            self.blocks[block].nodes.retain(|&node| !matches!(self.nodes[node].kind, Kind::Same(_)));
        }
    }
}

impl Prover<'_> {
    /// Works out intervals and facts, and returns the nodes that a proof could make cheaper.
    fn gather(&mut self) -> Vec<(Value, Context)> {
        let (function, mut goals) = (self.function, Vec::new());
        for &id in &self.cfg.order {
            let mut entering =
                self.cfg.sources(id).iter().filter(|source| !self.dominators.dominates(id, source.0));
            let (block, mut context) = match (entering.next(), entering.next()) {
                (Some(&(from, arm)), None) => (&function.blocks[id], self.on_edges[from][arm]),
                _ => (&function.blocks[id], self.at_end[self.dominators.parent[id]]),
            };
            for &value in block.params.iter().chain(&block.nodes) {
                self.intervals[value] =
                    self.interval(value).filter(|it| ANY.0 <= it.0 && it.1 <= ANY.1).unwrap_or(ANY);
                let node = &function.nodes[value];
                if matches!(
                    node.kind,
                    Kind::Check(_) | Kind::Guarded(_) | Kind::Pure(Op::Div | Op::Rem | Op::UDiv | Op::URem)
                ) {
                    goals.push((value, context));
                }
                if let Kind::Check(_) = node.kind {
                    context = self.learn(context, Op::Ult, node.args[0], node.args[1]);
                }
            }
            self.at_end[id] = context;
            self.on_edges[id] = match block.exit {
                Exit::Branch(condition) => {
                    [true, false].map(|holds| self.learn_that(context, condition, holds, 2)).into()
                }
                _ => vec![context; block.edges.len()],
            };
        }
        goals
    }

    fn interval(&self, value: Value) -> Option<Interval> {
        let node = &self.function.nodes[value];
        let of = |position: usize| self.intervals[node.args[position]];
        let count = || self.function.literal(node.args[1]).map(|count| count.rem_euclid(64));
        Some(match node.kind {
            Kind::Parameter { is_length: true } => (0, LONGEST),
            Kind::Load(Type::U8Array) => (0, 255),
            Kind::Select => (of(1).0.min(of(2).0), of(1).1.max(of(2).1)),
            Kind::Pure(op) | Kind::Guarded(op) => match op {
                _ if op.is_compare() || op == Op::NotBool => (0, 1),
                Op::Add => (of(0).0 + of(1).0, of(0).1 + of(1).1),
                Op::Sub => (of(0).0 - of(1).1, of(0).1 - of(1).0),
                Op::Mul if of(0).0 >= 0 && of(1).0 >= 0 => (0, of(0).1 * of(1).1),
                Op::Shl if of(0).0 >= 0 => (0, of(0).1 << count()?),
                Op::And => (0, [of(0), of(1)].into_iter().filter(|it| it.0 >= 0).map(|it| it.1).min()?),
                Op::Or | Op::Xor if of(0).0 >= 0 && of(1).0 >= 0 => {
                    (0, (of(0).1.max(of(1).1) + 1).cast_unsigned().next_power_of_two().cast_signed() - 1)
                }
                Op::Shr => (0, if of(0).0 >= 0 { of(0).1 } else { u64::MAX.into() } >> count()?),
                Op::Sar => (of(0).0 >> count()?, of(0).1 >> count()?),
                Op::Div | Op::UDiv if of(0).0 >= 0 && of(1).0 >= 0 => (0, of(0).1 / of(1).0.max(1)),
                Op::Rem if of(1).0 > 0 => (if of(0).0 >= 0 { 0 } else { 1 - of(1).1 }, of(1).1 - 1),
                Op::URem if of(1).0 >= 0 => (0, (of(1).1 - 1).max(0)),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn learn_that(&mut self, context: Context, condition: Value, holds: bool, depth: u32) -> Context {
        match (self.function.operation(condition), holds) {
            (Some((Op::And, a, b)), true) | (Some((Op::Or, a, b)), false) if depth > 0 => [a, b]
                .into_iter()
                .fold(context, |context, part| self.learn_that(context, part, holds, depth - 1)),
            (Some((op, a, b)), true) => self.learn(context, op, a, b),
            (Some((op, a, b)), false) => opposite(op).map_or(context, |op| self.learn(context, op, a, b)),
            _ => context,
        }
    }

    fn learn(&mut self, context: Context, op: Op, a: Value, b: Value) -> Context {
        let (zero, is_natural) = (self.zero, |value: Value| self.intervals[value].0 >= 0);
        let facts: &[(Value, Value, i128)] = match op {
            Op::Lt => &[(a, b, -1)],
            Op::Le => &[(a, b, 0)],
            Op::Gt => &[(b, a, -1)],
            Op::Ge => &[(b, a, 0)],
            Op::Eq => &[(a, b, 0), (b, a, 0)],
            Op::Ne if b == zero && is_natural(a) => &[(b, a, -1)],
            Op::Ult | Op::Ule if is_natural(b) => &[(zero, a, 0), (a, b, -i128::from(op == Op::Ult))],
            Op::Ugt | Op::Uge if is_natural(a) => &[(zero, b, 0), (b, a, -i128::from(op == Op::Ugt))],
            _ => &[],
        };
        facts.iter().fold(context, |before, &(low, high, slack)| {
            Some(self.facts.push(Fact { low, high, slack, before }))
        })
    }

    /// Which way the branch of a block goes, if an earlier test already says.
    fn decide(&mut self, block: BlockId) -> Option<bool> {
        let Exit::Branch(condition) = self.function.blocks[block].exit else { return None };
        let (op, a, b) = self.function.operation(condition)?;
        let (x, y, slack) = match op {
            Op::Lt | Op::Le => (a, b, -i128::from(op == Op::Lt)),
            Op::Gt | Op::Ge => (b, a, -i128::from(op == Op::Gt)),
            _ => return None,
        };
        let mut holds = |x, y, slack| {
            self.fuel = FUEL;
            self.at_most(x, y, slack, self.at_end[block], 1)
        };
        if holds(x, y, slack) { Some(true) } else { holds(y, x, -slack - 1).then_some(false) }
    }

    /// What `value` can be instead. A check that is not needed is the same as its index.
    fn cheaper(&mut self, value: Value, context: Context) -> Option<Kind> {
        let (node, zero) = (&self.function.nodes[value], self.zero);
        let (&[a, b], divisor) = (&node.args[..], self.function.literal(*node.args.last()?)) else {
            return None;
        };
        let mut holds = |x, y, slack| {
            self.fuel = FUEL;
            self.at_most(x, y, slack, context, DEPTH)
        };
        let unsigned = |op| if matches!(op, Op::Div | Op::UDiv) { Op::UDiv } else { Op::URem };
        match node.kind {
            Kind::Check(_) => (holds(a, b, -1) && holds(zero, a, 0)).then_some(Kind::Same(a)),
            Kind::Guarded(op) => holds(zero, b, -1).then_some(Kind::Divide(op)),
            Kind::Pure(op) if divisor? > 1 && holds(zero, a, 0) => Some(if divisor?.count_ones() == 1 {
                Kind::Pure(unsigned(op))
            } else {
                Kind::Small(unsigned(op))
            }),
            _ => None,
        }
    }

    fn at_most(&mut self, x: Value, y: Value, slack: i128, context: Context, depth: u32) -> bool {
        let is_assumed =
            self.assumed.iter().any(|&(low, high, known)| (low, high) == (x, y) && known <= slack);
        if (x == y && slack >= 0) || self.intervals[x].1 <= self.intervals[y].0 + slack || is_assumed {
            return true;
        }
        if x == y || self.intervals[x].0 > self.intervals[y].1 + slack || depth == 0 || self.fuel == 0 {
            return false;
        }
        self.fuel -= 1;
        // A fact about a constant says nothing that its interval does not, unless it also names the other side.
        let is_variable = |value| self.function.literal(value).is_none();
        let facts =
            std::iter::successors(context, |&fact| self.facts[fact].before).map(|fact| self.facts[fact]);
        let step = |fact: Fact| match fact {
            _ if fact.low == x && (is_variable(x) || fact.high == y) => {
                Some((fact.high, y, slack - fact.slack))
            }
            _ if fact.high == y && is_variable(y) && !(is_variable(x) && is_variable(fact.low)) => {
                Some((x, fact.low, slack - fact.slack))
            }
            _ => None,
        };
        let steps: Vec<_> = facts.take(LOOK_BACK).filter_map(step).collect();
        let by_facts = |prover: &mut Self, depth| {
            steps.iter().any(|&(x, y, slack)| prover.at_most(x, y, slack, context, depth))
        };
        by_facts(self, 0)
            || self.by_definition(x, y, slack, context, depth - 1)
            || self.by_induction(x, y, slack, depth - 1)
            || by_facts(self, depth - 1)
    }

    /// Wrapping only ever takes a sum further in the direction opposite to its constant.
    fn by_definition(&mut self, x: Value, y: Value, slack: i128, context: Context, depth: u32) -> bool {
        let (function, zero) = (self.function, self.zero);
        let mut holds = |x, y, slack| self.at_most(x, y, slack, context, depth);
        let offset =
            |value| function.with_literal(value, Op::Add).map(|(base, offset)| (base, i128::from(offset)));
        if let Some((base, offset)) = offset(x)
            && holds(base, y, slack - offset)
            && (offset >= 0 || holds(zero, base, offset - ANY.0))
        {
            return true;
        }
        if let Some((base, offset)) = offset(y)
            && holds(x, base, slack + offset)
            && (offset <= 0 || holds(base, zero, ANY.1 - offset))
        {
            return true;
        }
        match (function.nodes[x].kind, &function.nodes[x].args[..]) {
            (Kind::Guarded(Op::Rem | Op::URem), &[_, divisor]) => {
                holds(divisor, y, slack + 1) && holds(zero, divisor, 0)
            }
            (Kind::Pure(Op::Shr | Op::Sar), &[whole, _]) => holds(whole, y, slack) && holds(zero, whole, 0),
            _ => false,
        }
    }

    /// One side is a parameter, and the other is fixed by the time that its block runs.
    fn by_induction(&mut self, x: Value, y: Value, slack: i128, depth: u32) -> bool {
        let (function, cfg) = (self.function, self.cfg);
        let (param, other) =
            if self.dominators.dominates(self.homes[x], self.homes[y]) { (y, x) } else { (x, y) };
        let block = self.homes[param];
        let position = |value| function.blocks[block].params.iter().position(|&it| it == value);
        let is_repeated = self.assumed.iter().any(|&(low, high, _)| (low, high) == (x, y));
        if block == ENTRY
            || position(param).is_none()
            || (self.homes[other] == block && position(other).is_none())
            || is_repeated
        {
            return false;
        }
        self.assumed.push((x, y, slack));
        let holds = cfg.sources(block).iter().all(|&(from, arm)| {
            let given = |value| {
                position(value).map_or(value, |position| function.blocks[from].edges[arm].args[position])
            };
            self.at_most(given(x), given(y), slack, self.on_edges[from][arm], depth)
        });
        self.assumed.pop();
        holds
    }
}
