//! The text of a plan as a tree, with nothing resolved.

mod lexer;
mod parser;
mod tidy;

pub(crate) use lexer::literal;
pub(super) use parser::parse;
pub use tidy::tidy;

use super::op::Type;
use crate::{Code, Diagnostic, Place};

/// A carriage return ends a line too, if it stands alone.
fn place(source: &[u8], offset: usize) -> Place {
    let unified = |at: usize| {
        if source[at] == b'\r' && source.get(at + 1) != Some(&b'\n') { b'\n' } else { source[at] }
    };
    Place::in_text(&(0..offset).map(unified).collect::<Vec<u8>>(), offset)
}

/// A token and its offset in the text.
#[derive(Clone, Copy)]
pub(super) struct Spelled<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl Spelled<'_> {
    pub fn error(self, source: &[u8], code: Code, message: String) -> Diagnostic {
        Diagnostic::new(code, message).at(place(source, self.at))
    }

    pub fn quoted(self) -> String {
        crate::diagnostic::quoted(self.text.as_bytes())
    }
}

pub(super) type Params<'a> = Vec<(Spelled<'a>, Type)>;

pub(super) struct Function<'a> {
    pub name: Spelled<'a>,
    pub params: Params<'a>,
    pub returns: Type,
    pub blocks: Vec<Block<'a>>,
}

pub(super) struct Block<'a> {
    pub name: Spelled<'a>,
    pub params: Params<'a>,
    pub insts: Vec<Inst<'a>>,
    pub terminator: Terminator<'a>,
    pub edges: Vec<Application<'a>>,
}

pub(super) enum Inst<'a> {
    Compute(Spelled<'a>, Application<'a>),
    Call(Spelled<'a>, Application<'a>),
    Set(Application<'a>),
}

pub(super) enum Terminator<'a> {
    Tail,
    Br(Arg<'a>),
    Switch(Arg<'a>),
    Ret(Arg<'a>),
}

/// An operation, a function or a label, with its arguments.
pub(super) struct Application<'a> {
    pub name: Spelled<'a>,
    pub args: Vec<Arg<'a>>,
}

pub(super) struct Arg<'a> {
    pub spelled: Spelled<'a>,
    pub literal: Option<(Type, u64)>,
}
