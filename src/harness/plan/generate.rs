//! Valid plans that are rich in joins, wide transfers, swaps, aliasing and traps.
//!
//! Edges lead forward, but for those of loops, which step the counter `n` and go back to a test of it. A call that may
//! recurse lowers the parameter `d`. So nearly all plans end.

use std::fmt;

use super::dice::Dice;
use super::statements::{SCALARS, Statements, Variables, literal};
use crate::limits::plan::PARAMETER_WORDS;
use crate::plan::Type;

/// A plan and the arguments of its first function. It displays as a file for the corpus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// The text of the plan.
    pub text: String,
    /// As the command line takes them.
    pub arguments: Vec<String>,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "# arguments: {}\n{}", self.arguments.join(" "), self.text)
    }
}

struct Function {
    params: Variables,
    returns: Type,
}

#[derive(Clone, Copy)]
enum Role {
    Free,
    /// It tests `n`, and leaves the loop for a block after this one.
    Head(usize),
    /// It steps `n`, and goes back to this block.
    Latch(usize),
    /// It branches to the next two blocks.
    Fork,
    /// It is one of those, and goes on to this block.
    Arm(usize),
}

struct Generator<'a> {
    dice: Dice<'a>,
    functions: Vec<Function>,
    arrays: Vec<Type>,
    risk: usize,
    /// The chance that an edge passes something else than the value of the parameter's name.
    disorder: usize,
    text: String,
}

impl Case {
    /// The same case for the same seed, on every machine.
    pub fn seeded(seed: u64) -> Self {
        Self::draw(Dice::new(&[], seed))
    }

    /// The case that a fuzzer's bytes stand for.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::draw(Dice::new(bytes, 0))
    }

    fn draw(mut dice: Dice) -> Self {
        let arrays =
            (0..dice.below(4)).map(|_| dice.pick(&[Type::I64Array, Type::F64Array, Type::U8Array])).collect();
        let (risk, disorder) = (dice.pick(&[0, 20, 50, 80]), dice.pick(&[0, 5, 15, 50]));
        let mut generator =
            Generator { dice, functions: Vec::new(), arrays, risk, disorder, text: String::new() };
        for _ in 0..generator.dice.pick(&[1, 1, 1, 2, 2, 3]) {
            let scalars = if generator.dice.percent(4) { 24 } else { generator.dice.below(5) };
            let scalars: Vec<Type> = (0..scalars).map(|_| generator.dice.pick(&SCALARS)).collect();
            let named = generator
                .arrays
                .iter()
                .chain(&scalars)
                .enumerate()
                .map(|(number, &ty)| (format!("p{number}"), ty));
            let params = [("d".into(), Type::I64)].into_iter().chain(named).collect();
            generator.functions.push(Function { params, returns: generator.dice.pick(&SCALARS) });
        }
        (0..generator.functions.len()).for_each(|number| generator.function(number));
        let Generator { mut dice, functions, text, .. } = generator;
        let mut arguments: Vec<String> =
            functions[0].params.iter().map(|&(_, ty)| argument(&mut dice, ty)).collect();
        arguments[0] = dice.word("1 1 2 2 2 3 3 4 5 6 1000").into();
        Self { text, arguments }
    }
}

fn argument(dice: &mut Dice, ty: Type) -> String {
    let Some(element) = ty.element() else { return literal(dice, ty) };
    let length = if dice.percent(4) { dice.below(4) } else { 4 + dice.below(6) };
    let element = |_| if ty == Type::U8Array { dice.below(256).to_string() } else { literal(dice, element) };
    format!("[{}]", (0..length).map(element).collect::<Vec<_>>().join(","))
}

fn words(variables: &Variables) -> usize {
    variables.iter().map(|(_, ty)| ty.words()).sum()
}

fn declared(variables: &Variables) -> String {
    variables.iter().map(|(name, ty)| format!("{name}: {ty}")).collect::<Vec<_>>().join(", ")
}

impl Generator<'_> {
    fn state(&mut self, width: usize) -> Variables {
        let mut variable = |number| match self.arrays.is_empty() || self.dice.percent(88) {
            true => (format!("v{number}"), self.dice.pick(&SCALARS)),
            false => (format!("v{number}"), self.dice.pick(&self.arrays)),
        };
        let mut state: Variables =
            [("n".into(), Type::I64)].into_iter().chain((0..width).map(&mut variable)).collect();
        while words(&state) > PARAMETER_WORDS {
            state.pop();
        }
        state
    }

    fn function(&mut self, number: usize) {
        let widths: &[usize] =
            if self.dice.percent(8) { &[14, 20, 20, 36, 63] } else { &[1, 2, 2, 3, 3, 3, 4, 4, 5, 8] };
        let (count, width) = (3 + self.dice.below(14), self.dice.pick(widths));
        let common = self.state(width);
        let states: Vec<Variables> = (0..count)
            .map(|_| if self.dice.percent(85) { common.clone() } else { self.state(width.min(5)) })
            .collect();
        let mut roles = vec![Role::Free; count];
        for _ in 0..self.dice.below(4) {
            let (a, b) = (self.dice.below(count - 1), self.dice.below(count - 1));
            if let (true, Role::Free, Role::Free) = (a != b, roles[a], roles[b]) {
                (roles[a.min(b)], roles[a.max(b)]) = (Role::Head(a.max(b)), Role::Latch(a.min(b)));
            }
        }
        for first in 0..count.saturating_sub(3) {
            if let (free @ [Role::Free, Role::Free, Role::Free], true) =
                (&mut roles[first..first + 3], self.dice.percent(25))
            {
                free.copy_from_slice(&[Role::Fork, Role::Arm(first + 3), Role::Arm(first + 3)]);
            }
        }
        let (Function { params, returns }, rises) = (&self.functions[number], self.dice.percent(65));
        self.text += &format!("fn f{number}({}) -> {returns} {{\n", declared(params));
        for position in [None].into_iter().chain((0..count).map(Some)) {
            let state = position.map_or(&[][..], |position| &states[position]);
            let scope: Variables = params.iter().chain(state).cloned().collect();
            let words = words(&scope);
            let statements =
                Statements { dice: &mut self.dice, scope, risk: self.risk, text: String::new(), words };
            let next = position.map_or(0, |position| position + 1);
            let (functions, disorder) = (&self.functions[..], self.disorder);
            let mut block = Block { statements, functions, number, states: &states, next, disorder, rises };
            let terminator =
                position.map(|position| block.body(roles[position])).unwrap_or_else(|| block.entry());
            let label = position
                .map_or("start".into(), |position| format!("b{position}({})", declared(&states[position])));
            self.text += &format!("{label}:\n{}    {terminator}\n", block.statements.text);
        }
        self.text += &format!("out(result: {returns}):\n    ret result\n}}\n");
    }
}

struct Block<'a, 'b> {
    statements: Statements<'a, 'b>,
    functions: &'a [Function],
    number: usize,
    states: &'a [Variables],
    /// The block after this one.
    next: usize,
    disorder: usize,
    /// Whether loops count up.
    rises: bool,
}

impl Block<'_, '_> {
    fn edge(&mut self, target: usize) -> String {
        let argument = |wanted @ (name, ty): &(String, Type)| {
            let is_kept = self.statements.scope.contains(wanted)
                && (name == "n" || !self.statements.dice.percent(self.disorder));
            if is_kept { name.clone() } else { self.statements.value(*ty) }
        };
        format!("b{target}({})", self.states[target].iter().map(argument).collect::<Vec<_>>().join(", "))
    }

    fn edge_from(&mut self, first: usize) -> String {
        let skipped = self.statements.dice.pick(&[0, 0, 0, 1, 1, 2, 5]);
        self.edge((first + skipped).min(self.states.len() - 1))
    }

    fn branch(&mut self, condition: &str) -> String {
        format!("br {condition}, {}, {}", self.edge_from(self.next), self.edge_from(self.next))
    }

    /// A length, or near one.
    fn bound(&mut self) -> String {
        let statements = &mut self.statements;
        let Some((array, _)) = statements.array().filter(|_| statements.dice.percent(70)) else {
            return statements.dice.word("d 2 3 4 4 7").into();
        };
        let length = statements.temporary(Type::I64, &format!("len {array}"));
        match statements.dice.word("add sub sub same same same same") {
            "same" => length,
            op => statements.temporary(Type::I64, &format!("{op} {length}, 1")),
        }
    }

    fn entry(&mut self) -> String {
        let first =
            if self.rises { self.statements.dice.word("0 0 0 0 1 -1 d").into() } else { self.bound() };
        self.statements.define("n", Type::I64, &format!("copy {first}"));
        self.statements.define("live", Type::Bool, "gt d, 0");
        format!("br live, {}, {}", self.edge(0), self.edge(self.states.len() - 1))
    }

    fn call(&mut self) -> (String, Type) {
        let callee = self.statements.dice.below(self.functions.len());
        let Function { params, returns } = &self.functions[callee];
        let depth =
            if callee > self.number { "1".into() } else { self.statements.temporary(Type::I64, "sub d, 1") };
        let arguments: Vec<String> =
            [depth].into_iter().chain(params[1..].iter().map(|&(_, ty)| self.statements.value(ty))).collect();
        (self.statements.result(*returns, &format!("call f{callee}({})", arguments.join(", "))), *returns)
    }

    fn body(&mut self, role: Role) -> String {
        let returns = self.functions[self.number].returns;
        match (role, self.statements.dice.below(20)) {
            _ if self.next == self.states.len() => {
                return format!("ret {}", self.statements.summary(returns));
            }
            (Role::Head(latch), _) => {
                let test = match self.rises {
                    true => {
                        format!("{} n, {}", self.statements.dice.word("lt lt lt lt le ult ule"), self.bound())
                    }
                    false => self
                        .statements
                        .dice
                        .pick(&["gt n, 0", "ge n, 0", "lt 0, n", "ge n, 1", "gt n, -1"])
                        .into(),
                };
                self.statements.define("again", Type::Bool, &test);
                return format!("br again, {}, {}", self.edge(self.next), self.edge_from(latch + 1));
            }
            (Role::Latch(head), choice) => {
                (0..choice.saturating_sub(12)).for_each(|_| self.statements.any());
                let step = format!(
                    "{} n, {}",
                    if self.rises { "add" } else { "sub" },
                    self.statements.dice.word("1 1 1 2 3")
                );
                self.statements.define("n", Type::I64, &step);
                return format!("tail {}", self.edge(head));
            }
            (Role::Arm(join), choice) => {
                (0..choice % 3).for_each(|_| self.statements.harmless());
                (0..choice / 12).for_each(|_| self.statements.idiom());
                return format!("tail {}", self.edge(join));
            }
            (Role::Fork, _) => {
                let condition = self.statements.condition();
                return format!("br {condition}, {}, {}", self.edge(self.next), self.edge(self.next + 1));
            }
            (_, 0..=1) => {}
            (_, 2..=7) => self.statements.harmless(),
            (_, 8..=11) => {
                let condition = self.statements.compare();
                self.statements.scope.pop();
                return self.branch(&condition);
            }
            (_, 12) => self.statements.any(),
            _ => return self.long_body(returns),
        }
        format!("tail {}", self.edge_from(self.next))
    }

    /// Often that of a call, perhaps after one more operation.
    fn result(&mut self, returns: Type) -> String {
        let call = self.statements.dice.percent(60).then(|| self.call()).filter(|&(_, ty)| ty == returns);
        let Some((result, _)) = call else { return self.statements.value(returns) };
        let op = self.statements.dice.word(match returns {
            Type::I64 => "add mul or xor sub same same",
            Type::Bool => "or xor and same",
            _ => "fadd same same",
        });
        if op == "same" {
            return result;
        }
        let other = self.statements.value(returns);
        self.statements.temporary(returns, &format!("{op} {result}, {other}"))
    }

    fn long_body(&mut self, returns: Type) -> String {
        for _ in 0..self.statements.dice.pick(&[0, 1, 2, 3, 4, 6, 12]) {
            if self.statements.dice.percent(8) { _ = self.call() } else { self.statements.any() }
        }
        match self.statements.dice.below(20) {
            0 | 19 => {
                let result = self.result(returns);
                if self.statements.dice.percent(30) {
                    format!("tail out({result})")
                } else {
                    format!("ret {result}")
                }
            }
            1..=4 => {
                let (any, mask) = (self.statements.value(Type::I64), self.statements.dice.word("1 3 7 -1"));
                let selector = self.statements.temporary(Type::I64, &format!("and {any}, {mask}"));
                let edges: Vec<String> = (0..self.statements.dice.pick(&[1, 2, 3, 4, 5, 10]))
                    .map(|_| self.edge_from(self.next))
                    .collect();
                format!("switch {selector}, {}", edges.join(", "))
            }
            choice @ 5..=13 => {
                let condition =
                    if choice < 8 { self.statements.value(Type::Bool) } else { self.statements.condition() };
                self.branch(&condition)
            }
            _ => format!("tail {}", self.edge_from(self.next)),
        }
    }
}
