//! Tokens and literals.

use logos::Logos;

use crate::plan::op::{CANONICAL_NAN, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(utf8 = false, skip br"[ \t]+", skip(br"(?-u)#[^\r\n]*", allow_greedy = true))]
pub(super) enum Token {
    #[regex(br"[\r\n]")]
    Newline,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex("-?[0-9]+|0x[0-9A-Fa-f]+")]
    Int,
    #[regex(r"-?[0-9]+\.[0-9]+([eE][+-]?[0-9]+)?|-?[0-9]+[eE][+-]?[0-9]+")]
    #[token("inf")]
    #[token("-inf")]
    #[token("nan")]
    Float,
    #[token("true")]
    #[token("false")]
    Bool,
    #[token("fn")]
    Fn,
    #[token("tail")]
    Tail,
    #[token("br")]
    Br,
    #[token("switch")]
    Switch,
    #[token("ret")]
    Ret,
    #[token("set")]
    Set,
    #[token("call")]
    Call,
    #[token("->")]
    Arrow,
    #[token("=")]
    Equals,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    Junk,
    End,
}

impl Token {
    /// The type and bits of a literal, unless this is none or is out of range.
    pub fn literal(self, text: &str) -> Option<(Type, u64)> {
        match (self, text.strip_prefix("0x")) {
            (Self::Int, Some(hex)) if hex.len() <= 16 => {
                Some((Type::I64, u64::from_str_radix(hex, 16).ok()?))
            }
            (Self::Int, None) => Some((Type::I64, text.parse::<i64>().ok()?.cast_unsigned())),
            (Self::Float, _) if text == "nan" => Some((Type::F64, CANONICAL_NAN)),
            (Self::Float, _) => Some((Type::F64, text.parse::<f64>().ok()?.to_bits())),
            (Self::Bool, _) => Some((Type::Bool, (text == "true").into())),
            _ => None,
        }
    }
}

/// The type and bits of `text`, if all of it is one literal.
pub(crate) fn literal(text: &str) -> Option<(Type, u64)> {
    let mut lexer = Token::lexer(text.as_bytes());
    lexer.next()?.ok().filter(|_| lexer.span() == (0..text.len()))?.literal(text)
}
