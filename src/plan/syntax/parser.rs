//! The grammar. Nothing in it nests, so neither does the parser.

use logos::{Lexer, Logos};

use super::lexer::Token;
use super::{Application, Arg, Block, Function, Inst, Params, Spelled, Terminator, place};
use crate::diagnostic::quoted;
use crate::limits::plan::{BLOCKS, INSTRUCTIONS, SWITCH_EDGES, TEXT_BYTES};
use crate::plan::op::Type;
use crate::{Code, Diagnostic, Result};

pub(in crate::plan) fn parse(source: &[u8]) -> Result<Vec<Function<'_>>> {
    if source.len() > TEXT_BYTES {
        let message = format!("the plan is longer than the limit of {} MiB", TEXT_BYTES >> 20);
        return Err(Diagnostic::new(Code::Limit, message).at(place(source, TEXT_BYTES)));
    }
    let mut parser =
        Parser { lexer: Token::lexer(source), token: Token::End, starts_line: true, blocks: 0, insts: 0 };
    parser.advance();
    let mut functions = Vec::new();
    while parser.token != Token::End {
        functions.push(parser.function()?);
    }
    if functions.is_empty() {
        return Err(Diagnostic::new(Code::EmptyFile, "the plan has no function"));
    }
    Ok(functions)
}

struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    token: Token,
    starts_line: bool,
    blocks: usize,
    insts: usize,
}

impl<'a> Parser<'a> {
    /// Moves to the next token, and returns the one that it leaves.
    fn advance(&mut self) -> Spelled<'a> {
        let left = Spelled {
            text: str::from_utf8(self.lexer.slice()).unwrap_or_default(),
            at: self.lexer.span().start,
        };
        self.starts_line = false;
        loop {
            self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Junk));
            if self.token != Token::Newline {
                return left;
            }
            self.starts_line = true;
        }
    }

    fn error(&self, code: Code, message: String) -> Diagnostic {
        Diagnostic::new(code, message).at(place(self.lexer.source(), self.lexer.span().start))
    }

    fn unexpected(&self, expected: &str) -> Diagnostic {
        let rest = &self.lexer.source()[self.lexer.span().start..];
        let character =
            rest[..rest.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        let found = match (self.token, character) {
            (Token::End, _) => "the end of the file".into(),
            _ if rest.iter().take(4).any(|&byte| byte == 0) => {
                "a zero byte, as in UTF-16 or a binary file".into()
            }
            (Token::Junk, Some(other)) if !other.is_ascii_graphic() => format!("U+{:04X}", u32::from(other)),
            (Token::Junk, None) => "bytes that are not UTF-8".into(),
            _ => quoted(self.lexer.slice()),
        };
        self.error(Code::Syntax, format!("expected {expected}, found {found}"))
    }

    fn within(&self, count: usize, limit: usize, what: &str) -> Result<()> {
        if count > limit {
            return Err(self.error(Code::Limit, format!("this is past the limit of {limit} {what}")));
        }
        Ok(())
    }

    fn eat(&mut self, token: Token) -> bool {
        (self.token == token).then(|| self.advance()).is_some()
    }

    fn expect(&mut self, token: Token, what: &str) -> Result<Spelled<'a>> {
        if self.token == token { Ok(self.advance()) } else { Err(self.unexpected(what)) }
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty or left out.
    fn enclosed<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat(Token::Open) || self.eat(Token::Close) {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(Token::Close, "`,` or `)`").map(|_| items)
    }

    /// A function's name, which parentheses must follow.
    fn function_name(&mut self) -> Result<Spelled<'a>> {
        let name = self.expect(Token::Name, "the name of a function")?;
        if self.token == Token::Open { Ok(name) } else { Err(self.unexpected("`(`")) }
    }

    fn function(&mut self) -> Result<Function<'a>> {
        self.expect(Token::Fn, "`fn`")?;
        let (name, params) = (self.function_name()?, self.params()?);
        self.expect(Token::Arrow, "`->`")?;
        let returns = self.scalar("`i64`, `f64` or `bool`")?;
        self.expect(Token::OpenBrace, "`{`")?;
        let mut blocks = vec![self.block("a label")?];
        while !self.eat(Token::CloseBrace) {
            blocks.push(self.block("a label or `}`")?);
        }
        Ok(Function { name, params, returns, blocks })
    }

    fn params(&mut self) -> Result<Params<'a>> {
        self.enclosed(|parser| {
            let name = parser.expect(Token::Name, "the name of a parameter")?;
            parser.expect(Token::Colon, "`:` and a type")?;
            Ok((
                name,
                if parser.eat(Token::OpenBracket) { parser.array()? } else { parser.scalar("a type")? },
            ))
        })
    }

    fn scalar(&mut self, what: &str) -> Result<Type> {
        self.one_of([("i64", Type::I64), ("f64", Type::F64), ("bool", Type::Bool)], what)
    }

    fn array(&mut self) -> Result<Type> {
        let arrays = [("i64", Type::I64Array), ("f64", Type::F64Array), ("u8", Type::U8Array)];
        let array = self.one_of(arrays, "`i64`, `f64` or `u8`")?;
        self.expect(Token::CloseBracket, "`]`").map(|_| array)
    }

    fn one_of(&mut self, types: [(&str, Type); 3], what: &str) -> Result<Type> {
        let found = types.into_iter().find(|(name, _)| name.as_bytes() == self.lexer.slice());
        let (_, ty) = found.ok_or_else(|| self.unexpected(what))?;
        self.advance();
        Ok(ty)
    }

    fn block(&mut self, what: &str) -> Result<Block<'a>> {
        self.blocks += 1;
        self.within(self.blocks, BLOCKS, "blocks")?;
        let (name, params) = (self.expect(Token::Name, what)?, self.params()?);
        self.expect(Token::Colon, "`:` after a label")?;
        let mut insts = Vec::new();
        while matches!(self.token, Token::Name | Token::Set) {
            insts.push(self.inst()?);
            self.end()?;
        }
        let (terminator, edges) = self.terminator()?;
        self.end()?;
        Ok(Block { name, params, insts, terminator, edges })
    }

    fn end(&mut self) -> Result<()> {
        let has_ended = self.eat(Token::Semicolon) || self.starts_line || self.token == Token::CloseBrace;
        if has_ended { Ok(()) } else { Err(self.unexpected("`;` or a new line")) }
    }

    fn inst(&mut self) -> Result<Inst<'a>> {
        self.insts += 1;
        self.within(self.insts, INSTRUCTIONS, "instructions")?;
        let is_set = self.token == Token::Set;
        let first = self.advance();
        if is_set {
            return Ok(Inst::Set(Application { name: first, args: self.list(Self::arg)? }));
        }
        let is_label = matches!(self.token, Token::Colon | Token::Open);
        self.expect(Token::Equals, "`=`").map_err(|error| match is_label {
            true => error.with_help("the block before this label needs a `tail`, `br`, `switch` or `ret`"),
            false => error,
        })?;
        if self.eat(Token::Call) {
            let name = self.function_name()?;
            return Ok(Inst::Call(first, Application { name, args: self.enclosed(Self::arg)? }));
        }
        let name = self.expect(Token::Name, "an operation")?;
        Ok(Inst::Compute(first, Application { name, args: self.list(Self::arg)? }))
    }

    fn terminator(&mut self) -> Result<(Terminator<'a>, Vec<Application<'a>>)> {
        if self.eat(Token::Tail) {
            Ok((Terminator::Tail, vec![self.edge()?]))
        } else if self.eat(Token::Ret) {
            Ok((Terminator::Ret(self.arg()?), Vec::new()))
        } else if self.eat(Token::Br) {
            Ok((Terminator::Br(self.arg()?), vec![self.arm()?, self.arm()?]))
        } else if self.eat(Token::Switch) {
            let (selector, mut edges) = (self.arg()?, vec![self.arm()?]);
            while self.token == Token::Comma {
                self.within(edges.len() + 1, SWITCH_EDGES, "edges in a switch")?;
                edges.push(self.arm()?);
            }
            Ok((Terminator::Switch(selector), edges))
        } else {
            Err(self.unexpected("an instruction, `tail`, `br`, `switch` or `ret`"))
        }
    }

    fn arm(&mut self) -> Result<Application<'a>> {
        self.expect(Token::Comma, "`,` and an edge")?;
        self.edge()
    }

    fn edge(&mut self) -> Result<Application<'a>> {
        Ok(Application { name: self.expect(Token::Name, "a label")?, args: self.enclosed(Self::arg)? })
    }

    fn arg(&mut self) -> Result<Arg<'a>> {
        let token = self.token;
        if !matches!(token, Token::Name | Token::Int | Token::Float | Token::Bool) {
            return Err(self.unexpected("a value or a literal"));
        }
        let spelled = self.advance();
        let literal = token.literal(spelled.text);
        if literal.is_none() && token != Token::Name {
            let message = format!("{} does not fit an i64", spelled.quoted());
            return Err(spelled
                .error(self.lexer.source(), Code::Syntax, message)
                .with_help("write a bit pattern as `0x` and at most 16 hex digits"));
        }
        Ok(Arg { spelled, literal })
    }
}
