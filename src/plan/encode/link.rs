//! Puts fragments in a row, chooses the form of each jump, and writes the bytes and their atoms together.

use iced_x86::{Code as X, ConditionCode as Cc, Encoder, IcedError, Instruction, Register};

use super::assembler::{Assembler, Exit, Fragment, Item, Leap, Mark};
use super::atom::{Atom, Tag, check_cover};
use super::x86::{displaced, jump_code, negated};
use crate::plan::dense::Dense;
use crate::plan::model::FunctionId;
use crate::{Code, Diagnostic, Result};

/// Machine code, and everything that a second encoding must repeat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Blob {
    pub code: Vec<u8>,
    pub atoms: Vec<Atom>,
    /// Where C calls each function.
    pub entries: Dense<FunctionId, usize>,
    /// The offset of each place that code can refer to.
    pub labels: Vec<usize>,
    /// The offset of each reference, and the offset that it refers to.
    pub fixups: Vec<(usize, usize)>,
}

impl Blob {
    pub fn check(&self) -> Result<()> {
        check_cover(
            self.atoms.iter().map(|atom| (atom.start as u64, atom.end as u64)),
            self.code.len() as u64,
        )
    }
}

impl From<IcedError> for Diagnostic {
    fn from(error: IcedError) -> Self {
        Self::new(Code::BadEncoding, format!("an instruction could not be encoded: {error}"))
    }
}

/// Without an `order`, the fragments stay as they were made, with an explicit 32-bit jump for every leap.
pub(super) fn link(
    mut assembler: Assembler,
    order: Option<&[usize]>,
    entries: &Dense<FunctionId, Mark>,
) -> Result<Blob> {
    let mut row = Row {
        items: Vec::new(),
        is_short: Vec::new(),
        offsets: assembler.marks.with(0),
        bytes: assembler.take_bytes()?,
    };
    match order {
        Some(order) => {
            for (position, &number) in order.iter().enumerate() {
                let next = order.get(position + 1).map(|&next| assembler.fragments[next].mark);
                row.add(&assembler.items, &assembler.fragments[number], next);
            }
        }
        None => assembler.fragments.iter().for_each(|fragment| row.add(&assembler.items, fragment, None)),
    }
    row.items.append(&mut assembler.data);
    row.is_short = vec![order.is_some(); row.items.len()];
    row.widen_jumps()?;
    let blob = row.write(entries)?;
    blob.check().map(|()| blob)
}

struct Row {
    items: Vec<Item>,
    is_short: Vec<bool>,
    offsets: Dense<Mark, usize>,
    bytes: Vec<u8>,
}

impl Row {
    fn add(&mut self, items: &[Item], fragment: &Fragment, next: Option<Mark>) {
        let items = &items[fragment.items.clone()];
        self.items.push(Item::Mark(fragment.mark));
        self.items.extend_from_slice(items);
        let last = match &fragment.exit {
            Exit::Stop => return,
            Exit::Jump(leap) => leap,
            Exit::Branch(condition, leaps) => {
                let [yes, no] = &**leaps;
                let is_inverted = Some(yes.to) == next;
                let (condition, taken, other) =
                    if is_inverted { (negated(*condition), no, yes) } else { (*condition, yes, no) };
                self.items.push(Item::Jump(condition, taken.to));
                other
            }
        };
        let Leap { to, tag, .. } = last;
        if Some(*to) != next {
            let open =
                items.iter().rev().find_map(|item| if let Item::Atom(tag) = item { Some(tag) } else { None });
            self.items.extend((open != Some(tag)).then(|| Item::Atom(tag.clone())));
            self.items.push(Item::Jump(Cc::None, *to));
        }
    }

    /// Each item's offset, and then the length of the code.
    fn measure(&mut self) -> Result<Vec<usize>> {
        let mut starts = vec![0];
        for (item, &is_short) in self.items.iter().zip(&self.is_short) {
            let offset = starts[starts.len() - 1];
            starts.push(
                offset
                    + match item {
                        Item::Atom(_) => 0,
                        Item::Mark(mark) => {
                            self.offsets[*mark] = offset;
                            0
                        }
                        Item::Bytes(bytes) => bytes.len(),
                        Item::Jump(..) if is_short => 2,
                        Item::Jump(condition, _) => 5 + usize::from(*condition != Cc::None),
                        &Item::Relative(code, register, _) => {
                            Encoder::new(64).encode(&relative(code, register, 0)?, 0)?
                        }
                        Item::TableEntry { .. } => 4,
                    },
            );
        }
        Ok(starts)
    }

    /// Widens short jumps until all reach. Each can push another out of reach, so after some rounds any that could
    /// still be pushed out is widened at once.
    fn widen_jumps(&mut self) -> Result<()> {
        const EXACT_ROUNDS: usize = 32;
        for round in 0.. {
            let reach = if round < EXACT_ROUNDS { -128..128 } else { -42..42 };
            let (starts, mut is_settled) = (self.measure()?, true);
            for ((item, is_short), &end) in self.items.iter().zip(&mut self.is_short).zip(&starts[1..]) {
                if let (Item::Jump(_, to), true) = (item, *is_short) {
                    *is_short = reach.contains(&(self.offsets[*to] as i64 - end as i64));
                    is_settled &= *is_short;
                }
            }
            if is_settled {
                break;
            }
        }
        Ok(())
    }

    fn write(self, entries: &Dense<FunctionId, Mark>) -> Result<Blob> {
        let Self { items, is_short, offsets, bytes } = self;
        let (mut code, mut atoms, mut fixups) = (Vec::new(), Vec::<Atom>::new(), Vec::new());
        let mut encoder = Encoder::new(64);
        for (item, is_short) in items.into_iter().zip(is_short) {
            let start = code.len();
            let mut refer = |to: Mark, instruction: &dyn Fn(u64) -> Result<Instruction, IcedError>| {
                fixups.push((start, offsets[to]));
                encoder.set_buffer(std::mem::take(&mut code));
                let encoded =
                    instruction(offsets[to] as u64).and_then(|it| encoder.encode(&it, start as u64));
                code = encoder.take_buffer();
                encoded.map(drop)
            };
            match item {
                Item::Atom(Tag(site, class, counter)) => {
                    atoms.pop_if(|last| last.start == last.end);
                    atoms.push(Atom { site, class, counter, start, end: start });
                }
                Item::Mark(mark) if offsets[mark] == start => {}
                Item::Mark(_) => {
                    return Err(Diagnostic::new(Code::BadEncoding, "code is not of the length measured"));
                }
                Item::Bytes(range) => code.extend_from_slice(&bytes[range]),
                Item::Jump(condition, to) => {
                    let jump =
                        if is_short { jump_code(condition).as_short_branch() } else { jump_code(condition) };
                    refer(to, &|target| Instruction::with_branch(jump, target))?;
                }
                Item::Relative(what, register, to) => refer(to, &|target| relative(what, register, target))?,
                Item::TableEntry { table, to } => {
                    fixups.push((start, offsets[to]));
                    code.extend((offsets[to].wrapping_sub(offsets[table]) as u32).to_le_bytes());
                }
            }
            atoms.last_mut().into_iter().for_each(|atom| atom.end = code.len());
        }
        atoms.pop_if(|last| last.start == last.end);
        let entries = entries.map(|&mark| offsets[mark]);
        Ok(Blob { code, atoms, entries, labels: offsets.values().copied().collect(), fixups })
    }
}

fn relative(code: X, register: Register, target: u64) -> Result<Instruction, IcedError> {
    match register {
        Register::None => Instruction::with_branch(code, target),
        _ => Instruction::with2(code, register, displaced(Register::RIP, target.cast_signed())),
    }
}
