//! Collects instructions and their atoms into fragments, whose order and jumps are settled later.

use std::ops::Range;

use foldhash::HashMap;
use iced_x86::{Code as X, ConditionCode, Encoder, IcedError, Instruction, MemoryOperand, Register};

use super::atom::{Class, Counter, EventSite, Tag};
use crate::plan::dense::{Dense, ids};
use crate::plan::model::Site;
use crate::plan::op::TrapKind;
use crate::plan::value::Trap;

ids! {
    /// A place in the code.
    pub(super) struct Mark;
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arg {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(i64),
    /// A word after the code.
    Data(Mark),
}

impl From<Register> for Arg {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<MemoryOperand> for Arg {
    fn from(memory: MemoryOperand) -> Self {
        Self::Memory(memory)
    }
}

impl From<i64> for Arg {
    fn from(immediate: i64) -> Self {
        Self::Immediate(immediate)
    }
}

/// `emit!(assembler, Code, operands...)`
macro_rules! emit {
    ($assembler:expr, $code:ident $(, $arg:expr)*) => {{
        let args = [$($arg.into()),*];
        $assembler.instruction(iced_x86::Code::$code, &args)
    }};
}
pub(super) use emit;

#[derive(Clone)]
pub(super) enum Item {
    /// What follows belongs to a new atom.
    Atom(Tag),
    Mark(Mark),
    Bytes(Range<usize>),
    /// With `ConditionCode::None`, it always jumps.
    Jump(ConditionCode, Mark),
    /// A call, or an instruction with an operand that is relative to RIP.
    Relative(X, Register, Mark),
    /// A constant.
    Word(u64),
    /// Bytes that do nothing, up to the next multiple, unless that takes more than `most`.
    Padding {
        multiple: usize,
        most: usize,
    },
    /// Four bytes: how far `to` is from `table`.
    TableEntry {
        table: Mark,
        to: Mark,
    },
}

/// A jump between fragments, which the layout may turn into a fall-through.
#[derive(Clone)]
pub(super) struct Leap {
    pub to: Mark,
    /// How often it is expected to be taken.
    pub count: u64,
    /// The atom of a `jmp`, if it needs one.
    pub tag: Tag,
}

#[derive(Clone)]
pub(super) enum Exit {
    Stop,
    Jump(Leap),
    /// The first if the condition holds.
    Branch(ConditionCode, Box<[Leap; 2]>),
}

impl Exit {
    pub fn leaps(&self) -> &[Leap] {
        match self {
            Self::Stop => &[],
            Self::Jump(leap) => std::slice::from_ref(leap),
            Self::Branch(_, leaps) => &leaps[..],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Alignment {
    Function,
    /// It starts a loop, whose last fragment is at this place in the order.
    Loop(usize),
}

/// Code that is entered at its start, and stays in one piece.
pub(super) struct Fragment {
    pub mark: Mark,
    pub items: Range<usize>,
    pub exit: Exit,
    /// Whether it is expected never to run.
    pub is_cold: bool,
    pub alignment: Option<Alignment>,
}

pub(super) struct Assembler {
    encoder: Encoder,
    length: usize,
    pub items: Vec<Item>,
    pub fragments: Vec<Fragment>,
    pub marks: Dense<Mark, ()>,
    /// Tables and constants, which go after all code.
    pub data: Vec<Item>,
    constants: HashMap<u64, Mark>,
    /// The traps that code so far jumps to.
    traps: Vec<(Mark, Trap)>,
    /// The first instruction that could not be encoded.
    error: Option<IcedError>,
}

impl Assembler {
    pub fn new() -> Self {
        Self {
            encoder: Encoder::new(64),
            length: 0,
            items: Vec::new(),
            fragments: Vec::new(),
            marks: Dense::default(),
            data: Vec::new(),
            constants: HashMap::default(),
            traps: Vec::new(),
            error: None,
        }
    }

    pub fn mark(&mut self) -> Mark {
        self.marks.push(())
    }

    pub fn place(&mut self, mark: Mark) {
        self.items.push(Item::Mark(mark));
    }

    pub fn atom(&mut self, site: EventSite, class: Class, counter: Counter) {
        self.items.push(Item::Atom(Tag(site, class, counter)));
    }

    /// Makes a fragment of everything since the last.
    pub fn finish_fragment(&mut self, mark: Mark, exit: Exit, is_cold: bool) {
        let start = self.fragments.last().map_or(0, |fragment| fragment.items.end);
        self.fragments.push(Fragment {
            mark,
            items: start..self.items.len(),
            exit,
            is_cold,
            alignment: None,
        });
    }

    pub fn instruction(&mut self, code: X, args: &[Arg]) {
        use Arg::*;
        let instruction = match *args {
            [Register(a), Data(mark)] => return self.relative(code, a, mark),
            [] => Ok(Instruction::with(code)),
            [Register(a)] => Instruction::with1(code, a),
            [Register(a), Register(b)] => Instruction::with2(code, a, b),
            [Register(a), Memory(b)] => Instruction::with2(code, a, b),
            [Register(a), Immediate(b)] => Instruction::with2(code, a, b),
            [Memory(a), Register(b)] => Instruction::with2(code, a, b),
            [Memory(a), Immediate(b)] => Instruction::with2(code, a, b as i32),
            [Register(a), Register(b), Immediate(c)] => Instruction::with3(code, a, b, c as i32),
            [Register(a), Memory(b), Immediate(c)] => Instruction::with3(code, a, b, c as i32),
            _ => Ok(Instruction::with(X::INVALID)),
        };
        let start = self.length;
        match instruction.and_then(|instruction| self.encoder.encode(&instruction, 0)) {
            Ok(length) => self.length += length,
            Err(error) => _ = self.error.get_or_insert(error),
        }
        match self.items.last_mut() {
            Some(Item::Bytes(bytes)) => bytes.end = self.length,
            _ => self.items.push(Item::Bytes(start..self.length)),
        }
    }

    pub fn jump(&mut self, condition: ConditionCode, to: Mark) {
        self.items.push(Item::Jump(condition, to));
    }

    pub fn relative(&mut self, code: X, register: Register, to: Mark) {
        self.items.push(Item::Relative(code, register, to));
    }

    pub fn call(&mut self, to: Mark) {
        self.relative(X::Call_rel32_64, Register::None, to);
    }

    /// Jumps over what `body` emits if `condition` holds.
    pub fn unless(&mut self, condition: ConditionCode, body: impl FnOnce(&mut Self)) {
        let after = self.mark();
        self.jump(condition, after);
        body(self);
        self.place(after);
    }

    /// Lists `targets` after the code, as offsets from the mark that it returns.
    pub fn table(&mut self, site: EventSite, targets: impl IntoIterator<Item = Mark>) -> Mark {
        let table = self.mark();
        self.data.extend([Item::Atom(Tag(site, Class::Filler, Counter::Never)), Item::Mark(table)]);
        self.data.extend(targets.into_iter().map(|to| Item::TableEntry { table, to }));
        table
    }

    pub fn constant(&mut self, site: EventSite, bits: u64) -> Arg {
        Arg::Data(*self.constants.entry(bits).or_insert_with(|| {
            let (mark, filler) = (self.marks.push(()), Tag(site, Class::Filler, Counter::Never));
            self.data.extend([
                Item::Atom(filler),
                Item::Padding { multiple: 8, most: 7 },
                Item::Mark(mark),
                Item::Word(bits),
            ]);
            mark
        }))
    }

    /// Whether the atom in progress has a jump.
    pub fn jumps_within_atom(&self) -> bool {
        self.items
            .iter()
            .rev()
            .take_while(|item| !matches!(item, Item::Atom(_)))
            .any(|item| matches!(item, Item::Jump(..)))
    }

    pub fn trap_if(&mut self, condition: ConditionCode, kind: TrapKind, site: Site) {
        let stub = self.mark();
        self.traps.push((stub, Trap { kind, site }));
        self.jump(condition, stub);
    }

    /// Makes one stub for each trap so far. It sets the status, and `unwind` returns it to the C caller.
    pub fn trap_stubs(&mut self, unwind: impl Fn(&mut Self)) {
        let mut traps = std::mem::take(&mut self.traps);
        traps.sort_by_key(|&(_, trap)| (trap.site, trap.kind));
        for same in traps.chunk_by(|a, b| a.1 == b.1) {
            let (stub, trap) = same[0];
            self.items.extend(same[1..].iter().map(|&(other, _)| Item::Mark(other)));
            self.atom(EventSite::Trap(trap.site), Class::TrapStub, Counter::Trap(trap));
            self.load_literal(Register::RAX, trap.status());
            unwind(self);
            self.finish_fragment(stub, Exit::Stop, true);
        }
    }

    /// What the `Bytes` items index.
    pub fn take_bytes(&mut self) -> Result<Vec<u8>, IcedError> {
        self.error.take().map_or_else(|| Ok(self.encoder.take_buffer()), Err)
    }
}
