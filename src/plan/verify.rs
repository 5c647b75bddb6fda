//! Resolves names, checks types and gives each value its home. It is the only way to make a [`Plan`].

use foldhash::{HashMap, HashMapExt};

use super::dense::{Id, Ids};
use super::model::{
    Block, Edge, Function, FunctionId, Home, Inst, Label, Operand, Plan, Terminator, Variable, Word,
};
use super::op::{Op, Signature, Type};
use super::syntax::{self, Application, Arg, Params, Spelled};
use crate::diagnostic::counted;
use crate::limits::plan::{FRAME_WORDS, PARAMETER_WORDS};
use crate::{Code, Diagnostic, Result};

impl Plan {
    /// Parses and verifies the text of a plan.
    ///
    /// ```
    /// use profseal::{Code, plan::Plan};
    ///
    /// assert!(Plan::parse("fn f() -> i64 { start: ret 1 }").is_ok());
    /// assert_eq!(Plan::parse("fn f() -> i64 { start: ret 1.5 }").unwrap_err().code(), Code::Type);
    /// ```
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        let source = crate::without_byte_order_mark(text.as_ref());
        let trees = syntax::parse(source)?;
        let mut verifier = Verifier {
            source,
            trees: &trees,
            // `not` stands twice, and the first is the one to start from.
            ops: Op::ALL.iter().rev().map(|&op| (op.name(), op)).collect(),
            functions: numbered(source, trees.iter().map(|tree| tree.name), "function")?,
            outer: HashMap::new(),
            inner: HashMap::new(),
            next_home: 0,
            plan: Self::default(),
        };
        trees.iter().try_for_each(|tree| verifier.function(tree))?;
        Ok(verifier.plan)
    }
}

type Numbers<'a> = HashMap<&'a str, usize>;

fn numbered<'a>(source: &[u8], names: impl Iterator<Item = Spelled<'a>>, what: &str) -> Result<Numbers<'a>> {
    let mut numbers = HashMap::with_capacity(names.size_hint().0);
    for (number, name) in names.enumerate() {
        if numbers.insert(name.text, number).is_some() {
            return Err(name.error(
                source,
                Code::Duplicate,
                format!("the {what} {} stands twice", name.quoted()),
            ));
        }
    }
    Ok(numbers)
}

struct Verifier<'a> {
    source: &'a [u8],
    trees: &'a [syntax::Function<'a>],
    ops: HashMap<&'static str, Op>,
    functions: Numbers<'a>,
    /// The function's parameters.
    outer: HashMap<&'a str, Operand>,
    /// The block's own values, which hide those.
    inner: HashMap<&'a str, Operand>,
    next_home: usize,
    plan: Plan,
}

impl<'a> Verifier<'a> {
    fn error(&self, at: Spelled, code: Code, message: String) -> Diagnostic {
        at.error(self.source, code, message)
    }

    fn find<T: Copy>(&self, known: &HashMap<&str, T>, name: Spelled, what: &str) -> Result<T> {
        let missing = || self.error(name, Code::Undefined, format!("there is no {what} {}", name.quoted()));
        known.get(name.text).copied().ok_or_else(missing)
    }

    fn function(&mut self, tree: &'a syntax::Function<'a>) -> Result<()> {
        self.next_home = 0;
        self.inner.clear();
        let params = self.params(&tree.params)?;
        std::mem::swap(&mut self.outer, &mut self.inner);
        let labels = numbered(self.source, tree.blocks.iter().map(|block| block.name), "label")?;
        if let Some(&(param, _)) = tree.blocks[0].params.first() {
            return Err(self.error(param, Code::Entry, "the entry block cannot have parameters".into()));
        }
        let start = self.plan.blocks.next_id();
        let blocks = Ids { start, end: Label::new(start.index() + tree.blocks.len()) };
        let (param_words, mut frame_words) = (self.next_home, self.next_home);
        for block in &tree.blocks {
            self.next_home = param_words;
            self.inner.clear();
            let params = self.params(&block.params)?;
            let homes = param_words as Home..self.next_home as Home;
            let (first_site, first_edge) = (self.plan.insts.next_id(), self.plan.edges.next_id());
            block.insts.iter().try_for_each(|inst| self.inst(inst))?;
            let terminator = match &block.terminator {
                syntax::Terminator::Tail => Terminator::Tail,
                syntax::Terminator::Br(arg) => Terminator::Br(self.typed(arg, Type::Bool)?),
                syntax::Terminator::Switch(arg) => Terminator::Switch(self.typed(arg, Type::I64)?),
                syntax::Terminator::Ret(arg) => Terminator::Ret(self.typed(arg, tree.returns)?),
            };
            for edge in &block.edges {
                let target = self.find(&labels, edge.name, "label")?;
                if target == 0 {
                    return Err(self.error(
                        edge.name,
                        Code::Entry,
                        "no edge may lead to the entry block".into(),
                    ));
                }
                let args = self.passed(edge, &tree.blocks[target].params)?;
                self.plan.edges.push(Edge {
                    label: self.plan.blocks.next_id(),
                    target: blocks.at(target),
                    args,
                });
            }
            frame_words = frame_words.max(self.next_home);
            self.plan.blocks.push(Block {
                name: block.name.text.into(),
                function: self.plan.functions.next_id(),
                params,
                homes,
                sites: Ids { start: first_site, end: self.plan.insts.next_id() },
                terminator,
                edges: Ids { start: first_edge, end: self.plan.edges.next_id() },
            });
        }
        let (name, returns) = (tree.name.text.into(), tree.returns);
        self.plan.functions.push(Function { name, params, returns, blocks, param_words, frame_words });
        Ok(())
    }

    fn params(&mut self, params: &Params<'a>) -> Result<Vec<Variable>> {
        let first_home = self.next_home;
        let param = |&(name, ty): &(Spelled<'a>, Type)| {
            if self.inner.contains_key(name.text) {
                return Err(self.error(
                    name,
                    Code::Duplicate,
                    format!("the parameter {} stands twice", name.quoted()),
                ));
            }
            if self.next_home + ty.words() - first_home > PARAMETER_WORDS {
                let message =
                    format!("this is past the limit of {PARAMETER_WORDS} words in a parameter list");
                return Err(self.error(name, Code::Limit, message));
            }
            self.define(name, ty)
        };
        params.iter().map(param).collect()
    }

    fn define(&mut self, name: Spelled<'a>, ty: Type) -> Result<Variable> {
        let home = self.next_home as Home;
        self.next_home += ty.words();
        if self.next_home > FRAME_WORDS {
            let message = format!("this is past the limit of {FRAME_WORDS} words in a frame");
            return Err(self.error(name, Code::Limit, message).with_help("split the block in two"));
        }
        self.inner.insert(name.text, Operand { ty, word: Word::Home(home) });
        Ok(Variable { name: name.text.into(), ty, home })
    }

    fn operand(&self, arg: &Arg) -> Result<Operand> {
        let name = arg.spelled;
        let literal = arg.literal.map(|(ty, bits)| Operand { ty, word: Word::Literal(bits) });
        literal.or_else(|| self.inner.get(name.text).or_else(|| self.outer.get(name.text)).copied()).ok_or_else(|| {
            self.error(name, Code::Undefined, format!("the value {} is not in scope", name.quoted())).with_help(
                "a block sees the function's parameters, its own, and its own results; pass anything else on the edge",
            )
        })
    }

    fn mistyped(&self, arg: &Arg, found: Type, expected: impl std::fmt::Display) -> Diagnostic {
        self.error(
            arg.spelled,
            Code::Type,
            format!("expected {expected}, but {} is {found}", arg.spelled.quoted()),
        )
    }

    fn typed(&self, arg: &Arg, ty: Type) -> Result<Operand> {
        let operand = self.operand(arg)?;
        if operand.ty == ty { Ok(operand) } else { Err(self.mistyped(arg, operand.ty, ty)) }
    }

    fn check_arity(&self, Application { name, args }: &Application, expected: usize) -> Result<()> {
        if args.len() == expected {
            return Ok(());
        }
        let message =
            format!("{} takes {}, but has {}", name.quoted(), counted(expected, "argument"), args.len());
        Err(self.error(*name, Code::Arity, message))
    }

    fn applied(
        &self,
        to: &Application,
        types: impl ExactSizeIterator<Item = Type>,
    ) -> Result<Box<[Operand]>> {
        self.check_arity(to, types.len())?;
        to.args.iter().zip(types).map(|(arg, ty)| self.typed(arg, ty)).collect()
    }

    fn passed(&self, to: &Application, params: &Params) -> Result<Box<[Operand]>> {
        self.applied(to, params.iter().map(|&(_, ty)| ty))
    }

    fn inst(&mut self, tree: &syntax::Inst<'a>) -> Result<()> {
        let (name, callee, (op, args, ty)) = match tree {
            syntax::Inst::Set(set) => (None, None, self.operation(Op::Set, set)?),
            syntax::Inst::Compute(name, applied) => {
                (Some(name), None, self.operation(self.find(&self.ops, applied.name, "operation")?, applied)?)
            }
            syntax::Inst::Call(name, call) => {
                let number = self.find(&self.functions, call.name, "function")?;
                let callee = &self.trees[number];
                (
                    Some(name),
                    Some(FunctionId::new(number)),
                    (Op::Call, self.passed(call, &callee.params)?, callee.returns),
                )
            }
        };
        let result = name.map(|&name| self.define(name, ty)).transpose()?;
        self.plan.insts.push(Inst { label: self.plan.blocks.next_id(), op, callee, args, result });
        Ok(())
    }

    /// The operation that the operands' types choose, its operands, and the type of its result.
    fn operation(&self, op: Op, applied: &Application) -> Result<(Op, Box<[Operand]>, Type)> {
        let (arity, deciding) = match (op.signature(), op) {
            (Signature::Fixed(types, result), _) => {
                return Ok((op, self.applied(applied, types.iter().copied())?, result));
            }
            (Signature::Logical(arity), _) => (arity, 0),
            (_, Op::Select) => (3, 1),
            (_, Op::Set) => (3, 0),
            (_, Op::Get) => (2, 0),
            _ => (1, 0),
        };
        self.check_arity(applied, arity)?;
        let deciding = &applied.args[deciding];
        let ty = self.operand(deciding)?.ty;
        let element = || ty.element().ok_or_else(|| self.mistyped(deciding, ty, "an array"));
        let (types, result) = match op {
            Op::Copy => ([ty; 3], ty),
            Op::Select => ([Type::Bool, ty, ty], ty),
            Op::Len => ([ty, Type::I64, element()?], Type::I64),
            Op::Get | Op::Set => ([ty, Type::I64, element()?], element()?),
            _ if matches!(ty, Type::I64 | Type::Bool) => ([ty; 3], ty),
            _ => return Err(self.mistyped(deciding, ty, "i64 or bool")),
        };
        let op = if (op, ty) == (Op::Not, Type::Bool) { Op::NotBool } else { op };
        Ok((op, self.applied(applied, types.into_iter().take(arity))?, result))
    }
}
