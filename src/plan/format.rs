//! The canonical text of a plan: one instruction a line, decimal integers, and no comments.

use std::fmt::{self, Display, Formatter};

use sha2::{Digest, Sha256};

use super::model::{EdgeId, Label, Operand, Plan, Site, Variable, Word};
use super::value::Value;

/// `items` with commas between them.
pub(super) fn listed<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        let separators = [""].into_iter().chain(std::iter::repeat(", "));
        separators.zip(items.clone()).try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
    })
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.ty)
    }
}

/// Prints the parts of one block.
pub(super) struct BlockText<'a> {
    plan: &'a Plan,
    label: Label,
    scope: Vec<&'a Variable>,
}

impl<'a> BlockText<'a> {
    pub fn new(plan: &'a Plan, label: Label) -> Self {
        Self { plan, label, scope: plan.scope(label).collect() }
    }

    fn operand(&self, operand: &Operand) -> impl Display {
        fmt::from_fn(move |f| match operand.word {
            Word::Home(home) => {
                f.write_str(&self.scope[self.scope.partition_point(|value| value.home < home)].name)
            }
            Word::Literal(bits) => Value::scalar(operand.ty, bits).fmt(f),
        })
    }

    fn operands(&self, operands: &[Operand]) -> impl Display {
        listed(operands.iter().map(|operand| self.operand(operand)))
    }

    pub fn inst(&self, site: Site) -> impl Display {
        fmt::from_fn(move |f| {
            let inst = &self.plan[site];
            inst.result.iter().try_for_each(|result| write!(f, "{} = ", result.name))?;
            match inst.callee {
                Some(callee) => write!(f, "call {}({})", self.plan[callee].name, self.operands(&inst.args)),
                None => write!(f, "{} {}", inst.op.name(), self.operands(&inst.args)),
            }
        })
    }

    pub fn edge(&self, edge: EdgeId) -> impl Display {
        fmt::from_fn(move |f| {
            let edge = &self.plan[edge];
            f.write_str(&self.plan[edge.target].name)?;
            if edge.args.is_empty() { Ok(()) } else { write!(f, "({})", self.operands(&edge.args)) }
        })
    }

    pub fn terminator(&self) -> impl Display {
        fmt::from_fn(|f| {
            let block = &self.plan[self.label];
            write!(f, "{} ", block.terminator.name())?;
            if let Some(operand) = block.terminator.operand() {
                write!(f, "{}{}", self.operand(&operand), if block.edges.is_empty() { "" } else { ", " })?;
            }
            listed(block.edges.iter().map(|edge| self.edge(edge))).fmt(f)
        })
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, function) in self.functions.iter() {
            let gap = if id.0 == 0 { "" } else { "\n" };
            writeln!(
                f,
                "{gap}fn {}({}) -> {} {{",
                function.name,
                listed(&function.params),
                function.returns
            )?;
            for label in function.blocks.iter() {
                let (block, text) = (&self[label], BlockText::new(self, label));
                match &block.params[..] {
                    [] => writeln!(f, "{}:", block.name)?,
                    params => writeln!(f, "{}({}):", block.name, listed(params))?,
                }
                block.sites.iter().try_for_each(|site| writeln!(f, "    {}", text.inst(site)))?;
                writeln!(f, "    {}", text.terminator())?;
            }
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

impl Plan {
    /// The SHA-256 of the canonical text, in hex.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(self.to_string()))
    }
}
