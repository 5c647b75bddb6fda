//! Takes the lines of a profile apart. It accepts only the one way to write each.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::{Split, SplitTerminator};

use super::NO_JOINS;
use crate::diagnostic::quoted;
use crate::limits::plan::{BLOCKS, CALL_DEPTH};
use crate::plan::encode::{Class, Policy};
use crate::plan::joins::Reason;
use crate::plan::op::{TrapKind, Type};
use crate::plan::syntax::literal;
use crate::{Code, Diagnostic, Place, Result};

/// What a profile says of a block that ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BlockRecord {
    pub line: usize,
    pub count: u64,
    /// The function that it is the entry of.
    pub entry_of: Option<String>,
    pub name: String,
    pub hash: u64,
    pub is_tail: bool,
    pub size: u64,
    pub values: u64,
    pub words: u64,
    pub rets: u64,
    /// The frames that a trap left at each instruction.
    pub left: BTreeMap<u64, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EdgeRecord {
    pub line: usize,
    pub count: u64,
    pub target: u64,
}

pub(crate) struct CopyRecord {
    pub line: usize,
    pub count: u64,
    pub label: u64,
    pub left: BTreeMap<u64, u64>,
    pub arms: BTreeMap<u64, u64>,
    pub calls: BTreeMap<u64, u64>,
}

pub(crate) struct AtomRecord<'a> {
    pub line: usize,
    pub span: (u64, u64),
    pub class: Class,
    pub site: &'a str,
    pub counter: &'a str,
    pub count: u64,
    pub weight: u64,
}

pub(crate) struct JoinRecord<'a> {
    pub name: &'a str,
    pub verdict: &'a str,
    pub executions: u64,
    pub exposed_accesses: u64,
}

#[derive(Default)]
pub(crate) struct Records<'a> {
    pub plan: &'a str,
    pub function: &'a str,
    pub policies: [&'a str; 2],
    pub code_bytes: u64,
    pub arguments: Vec<Type>,
    /// The kind, and `FUNCTION:BLOCK:INDEX`.
    pub trap: Option<(TrapKind, &'a str)>,
    pub steps: u64,
    pub totals: [u64; 10],
    pub blocks: BTreeMap<u64, BlockRecord>,
    /// By label and arm.
    pub edges: BTreeMap<[u64; 2], EdgeRecord>,
    /// By the label and arm that start the chain, and then the test's arm. The target is the test.
    pub chain_arms: BTreeMap<[u64; 3], EdgeRecord>,
    pub copies: BTreeMap<u64, CopyRecord>,
    pub atoms: Vec<AtomRecord<'a>>,
    pub classes: Vec<(Class, u64, u64)>,
    pub joins: BTreeMap<u64, JoinRecord<'a>>,
}

pub(super) fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| text == "0" || !text.starts_with(['0', '+']))
}

/// The policy of `1.5` or `2.0.3`, and that text.
fn policy(text: &str) -> Option<(Policy, &str)> {
    let patched = text.strip_prefix("2.0.").and_then(number).map(|_| Policy::V2_0);
    Some((patched.or(text.parse().ok().filter(|&policy| policy != Policy::V2_0))?, text))
}

struct Reader<'a> {
    lines: Peekable<SplitTerminator<'a, char>>,
    fields: Peekable<Split<'a, char>>,
    line: usize,
    column: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, line: usize, column: usize, expected: &str, found: Option<&str>) -> Diagnostic {
        let found = found.map_or("nothing".into(), |found| quoted(found.as_bytes()));
        Diagnostic::new(Code::TextSyntax, format!("expected {expected}, found {found}"))
            .at(Place::Text { line, column })
    }

    /// Ends this line, and starts the next if it is of this kind.
    fn starts(&mut self, kind: &str) -> Result<bool> {
        if let Some(extra) = self.fields.next() {
            return Err(self.error(self.line, self.column, "the end of the line", Some(extra)));
        }
        let Some(line) = self.lines.next_if(|line| line.split(' ').next() == Some(kind)) else {
            return Ok(false);
        };
        (self.fields, self.line, self.column) = (line.split(' ').peekable(), self.line + 1, kind.len() + 2);
        Ok(self.fields.next().is_some())
    }

    fn require(&mut self, kind: &str) -> Result<&mut Self> {
        if self.starts(kind)? {
            return Ok(self);
        }
        let found = self.lines.peek().copied();
        Err(self.error(self.line + 1, 1, &format!("a `{kind}` line"), found))
    }

    fn field<T>(&mut self, what: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let (field, column) = (self.fields.next(), self.column);
        self.column += field.map_or(0, str::len) + 1;
        field.and_then(parse).ok_or_else(|| self.error(self.line, column, what, field))
    }

    fn word(&mut self) -> Result<&'a str> {
        self.field("a word", |word| {
            (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic())).then_some(word)
        })
    }

    fn number(&mut self) -> Result<u64> {
        self.field("a decimal number", number)
    }

    fn count(&mut self) -> Result<u64> {
        self.field("a count above 0", |text| number(text).filter(|&count| count > 0))
    }

    fn hex(&mut self, digits: usize) -> Result<&'a str> {
        let is_hex = |text: &&str| {
            text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        self.field(&format!("{digits} hex digits"), |text| Some(text).filter(is_hex))
    }

    fn one_of<T: ToString>(&mut self, what: &str, known: impl IntoIterator<Item = T>) -> Result<T> {
        self.field(what, |text| known.into_iter().find(|known| known.to_string() == text))
    }

    /// Adds a record to a list whose keys must rise.
    fn append<K: Ord, V>(&self, list: &mut BTreeMap<K, V>, key: K, value: V) -> Result<()> {
        if list.last_key_value().is_some_and(|(last, _)| *last >= key) {
            let place = Place::Text { line: self.line, column: 1 };
            return Err(
                Diagnostic::new(Code::TextSyntax, "this record is repeated or out of order").at(place)
            );
        }
        list.insert(key, value);
        Ok(())
    }

    fn block(&mut self) -> Result<BlockRecord> {
        let (count, name) = (self.count()?, self.word()?);
        let (entry_of, name) =
            name.split_once(':').map_or((None, name), |(function, name)| (Some(function.into()), name));
        let block = BlockRecord {
            line: self.line,
            count,
            entry_of,
            name: name.into(),
            hash: u64::from_str_radix(self.hex(16)?, 16).unwrap_or_default(),
            is_tail: self.one_of("a terminator", ["tail", "br", "switch", "ret"])? == "tail",
            size: self.number()?,
            values: self.number()?,
            words: self.number()?,
            rets: self.number()?,
            left: BTreeMap::new(),
        };
        self.frames(block.size).map(|left| BlockRecord { left, ..block })
    }

    fn frames(&mut self, size: u64) -> Result<BTreeMap<u64, u64>> {
        let mut left = BTreeMap::new();
        while self.fields.peek().is_some() && left.len() < CALL_DEPTH {
            let index =
                self.field("an index within the block", |text| number(text).filter(|&index| index < size))?;
            let frames = self.count()?;
            self.append(&mut left, index, frames)?;
        }
        Ok(left)
    }

    /// The lines of this kind for one copy.
    fn parts(&mut self, kind: &str, copy: u64) -> Result<BTreeMap<u64, u64>> {
        let mut parts = BTreeMap::new();
        while self.starts(kind)? {
            self.one_of("the number of the last copy", [copy])?;
            let (part, count) = (self.number()?, self.count()?);
            self.append(&mut parts, part, count)?;
        }
        Ok(parts)
    }

    fn edge(&mut self) -> Result<EdgeRecord> {
        Ok(EdgeRecord { line: self.line, count: self.count()?, target: self.number()? })
    }
}

pub(super) fn records(text: &str) -> Result<Records<'_>> {
    let mut fields = "".split(' ').peekable();
    fields.next();
    let mut reader = Reader { lines: text.split_terminator('\n').peekable(), fields, line: 0, column: 1 };
    let mut records = Records::default();
    reader.require("profseal-profile")?.number()?;
    records.plan = reader.require("plan")?.hex(64)?;
    records.function = reader.require("function")?.word()?;
    let (asked, spelled) = reader.require("policy")?.field("a policy", policy)?;
    let used =
        reader.field("a policy no higher than that", |text| policy(text).filter(|used| used.0 <= asked))?;
    records.policies = [spelled, used.1];
    (records.code_bytes, _) = (reader.require("code")?.number()?, reader.hex(64)?);
    while reader.starts("arg")? {
        let ty = reader.one_of("a type", Type::ALL)?;
        if ty.is_array() {
            reader.hex(64)?;
        } else {
            reader.field("a literal of that type", |text| literal(text).filter(|found| found.0 == ty))?;
        }
        records.arguments.push(ty);
    }
    let is_none = |text| (text == "none" || literal(text).is_some()).then_some(text == "none");
    if reader.require("result")?.field("a literal or `none`", is_none)? {
        records.trap =
            Some((reader.require("effects")?.one_of("a kind of trap", TrapKind::ALL)?, reader.word()?));
    } else {
        reader.require("effects")?.one_of("`none`", ["none"])?;
    }
    for (position, _) in records.arguments.iter().enumerate().filter(|(_, ty)| ty.is_array()) {
        reader.require("array")?.one_of("the position of the next array", [position])?;
        (_, _) = (reader.number()?, reader.hex(16)?);
    }
    records.steps = reader.require("steps")?.number()?;
    reader.require("totals")?;
    records.totals.iter_mut().try_for_each(|total| reader.number().map(|number| *total = number))?;
    while reader.starts("block")? {
        let label = reader.field("a label", |text| number(text).filter(|&label| label < BLOCKS as u64))?;
        let block = reader.block()?;
        reader.append(&mut records.blocks, label, block)?;
    }
    while reader.starts("edge")? {
        let (key, edge) = ([reader.number()?, reader.number()?], reader.edge()?);
        reader.append(&mut records.edges, key, edge)?;
    }
    while reader.starts("chainarm")? {
        let (label, arm, record) = (reader.number()?, reader.number()?, reader.edge()?);
        let key = [label, arm, reader.number()?];
        reader.append(&mut records.chain_arms, key, record)?;
    }
    while reader.starts("copy")? {
        let (line, copy, count, label, left) =
            (reader.line, reader.number()?, reader.count()?, reader.number()?, reader.frames(u64::MAX)?);
        let (arms, calls) = (reader.parts("copyarm", copy)?, reader.parts("copycall", copy)?);
        reader.append(&mut records.copies, copy, CopyRecord { line, count, label, left, arms, calls })?;
    }
    let class = |reader: &mut Reader| {
        reader.field("a class", |text| Class::ALL.into_iter().find(|class| class.name() == text))
    };
    while reader.starts("atom")? {
        let (span, class, site) = ((reader.number()?, reader.number()?), class(&mut reader)?, reader.word()?);
        let (counter, count, weight) = (reader.word()?, reader.number()?, reader.number()?);
        records.atoms.push(AtomRecord { line: reader.line, span, class, site, counter, count, weight });
    }
    while reader.starts("class")? {
        records.classes.push((class(&mut reader)?, reader.number()?, reader.number()?));
    }
    let refusals =
        Reason::ALL.iter().flat_map(|reason| [format!("refused({reason})"), format!("conflict({reason})")]);
    let verdicts: Vec<String> = refusals.chain(["selected".into()]).collect();
    let has_joins = !reader.starts(NO_JOINS)?;
    while has_joins && reader.starts("join")? {
        let (label, name) = (reader.number()?, reader.word()?);
        let verdict =
            reader.field("a verdict", |text| verdicts.iter().any(|it| it == text).then_some(text))?;
        let join =
            JoinRecord { name, verdict, executions: reader.number()?, exposed_accesses: reader.number()? };
        reader.append(&mut records.joins, label, join)?;
    }
    reader.require("seal")?.hex(64)?;
    match reader.lines.next() {
        Some(extra) => Err(reader.error(reader.line + 1, 1, "the end of the profile", Some(extra))),
        None => Ok(records),
    }
}
