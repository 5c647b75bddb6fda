//! Puts fragments in a row, chooses the form of each jump, and writes the bytes and their atoms together.

use std::ops::Range;

use iced_x86::{Code as X, ConditionCode as Cc, Encoder, IcedError, Instruction, Register};

use super::assembler::{Alignment, Assembler, Exit, Fragment, Item, Mark};
use super::atom::{Atom, Class, Counter, Tag, check_cover};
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
        ends: Vec::new(),
        loops: Vec::new(),
        offsets: assembler.marks.with(0),
        bytes: assembler.take_bytes()?,
    };
    match order {
        Some(order) => {
            for (position, &number) in order.iter().enumerate() {
                let next = order.get(position + 1).map(|&next| &assembler.fragments[next]);
                row.add(&assembler.items, &assembler.fragments[number], next);
            }
        }
        None => assembler.fragments.iter().for_each(|fragment| row.add(&assembler.items, fragment, None)),
    }
    row.items.append(&mut assembler.data);
    row.is_short = vec![order.is_some(); row.items.len()];
    if order.is_some() {
        row.widen_jumps()?;
    }
    row.limit_padding()?;
    row.measure(padding_at)?;
    let blob = row.write(entries)?;
    blob.check().map(|()| blob)
}

const FUNCTION_ALIGNMENT: usize = 16;
const CACHE_LINE: usize = 64;
const SHORT_JUMP: usize = 2;

fn long_jump(condition: Cc) -> usize {
    5 + usize::from(condition != Cc::None)
}

struct Row {
    items: Vec<Item>,
    is_short: Vec<bool>,
    /// The item after each fragment.
    ends: Vec<usize>,
    /// The padding before each loop, and its last fragment.
    loops: Vec<(usize, usize)>,
    offsets: Dense<Mark, usize>,
    bytes: Vec<u8>,
}

impl Row {
    fn add(&mut self, items: &[Item], fragment: &Fragment, following: Option<&Fragment>) {
        let items = &items[fragment.items.clone()];
        let (next, alignment) = (following.map(|it| it.mark), following.and_then(|it| it.alignment));
        let open =
            items.iter().rev().find_map(|item| if let Item::Atom(tag) = item { Some(tag) } else { None });
        self.items.push(Item::Mark(fragment.mark));
        self.items.extend_from_slice(items);
        let last = match &fragment.exit {
            Exit::Stop => None,
            Exit::Jump(leap) => Some(leap),
            Exit::Branch(condition, leaps) => {
                let [yes, no] = &**leaps;
                let is_inverted = Some(yes.to) == next || (Some(no.to) != next && no.count > yes.count);
                let (condition, taken, other) =
                    if is_inverted { (negated(*condition), no, yes) } else { (*condition, yes, no) };
                self.items.push(Item::Jump(condition, taken.to));
                Some(other)
            }
        };
        let falls_through = last.is_some_and(|leap| Some(leap.to) == next);
        if let Some(leap) = last.filter(|_| !falls_through || alignment.is_some()) {
            self.items.extend((open != Some(&leap.tag)).then(|| Item::Atom(leap.tag.clone())));
            self.items.extend((!falls_through).then_some(Item::Jump(Cc::None, leap.to)));
        }
        self.ends.push(self.items.len());
        // Padding that runs belongs to the edge that runs it.
        if let (Some(&Tag(site, ..)), Some(alignment)) = (open, alignment) {
            self.items.extend((!falls_through).then_some(Item::Atom(Tag(
                site,
                Class::Filler,
                Counter::Never,
            ))));
            let multiple = match alignment {
                Alignment::Function => FUNCTION_ALIGNMENT,
                Alignment::Loop(last) => {
                    self.loops.push((self.items.len(), last));
                    CACHE_LINE
                }
            };
            self.items.push(Item::Padding { multiple, most: multiple - 1 });
        }
    }

    /// Each item's offset, and then the length of the code.
    fn measure(&mut self, padding: fn(usize, usize, usize) -> usize) -> Result<Vec<usize>> {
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
                        Item::Jump(..) if is_short => SHORT_JUMP,
                        &Item::Jump(condition, _) => long_jump(condition),
                        &Item::Relative(code, register, _) => {
                            Encoder::new(64).encode(&relative(code, register, 0)?, 0)?
                        }
                        Item::TableEntry { .. } => 4,
                        Item::Word(_) => 8,
                        &Item::Padding { multiple, most } => padding(offset, multiple, most),
                    },
            );
        }
        Ok(starts)
    }

    /// Widens exactly the jumps that cannot be short, taking any padding to be at its longest.
    fn widen_jumps(&mut self) -> Result<()> {
        struct Jump {
            item: usize,
            at: usize,
            growth: usize,
            over: Range<usize>,
            /// How much longer the code that it jumps over may get, if it is still short.
            slack: Option<usize>,
        }
        let starts = self.measure(|_, _, most| most)?;
        let jump = |(item, (what, &at)): (usize, (&Item, &usize))| {
            let &Item::Jump(condition, to) = what else { return None };
            let (from, to) = (at + SHORT_JUMP, self.offsets[to]);
            let (over, reach) = if to >= from { (from..to, 127_usize) } else { (to..from, 128) };
            Some(Jump {
                item,
                at,
                growth: long_jump(condition) - SHORT_JUMP,
                slack: reach.checked_sub(over.len()),
                over,
            })
        };
        let mut jumps: Vec<Jump> = self.items.iter().zip(&starts).enumerate().filter_map(jump).collect();
        let mut widened: Vec<usize> =
            (0..jumps.len()).filter(|&number| jumps[number].slack.is_none()).collect();
        while let Some(number) = widened.pop() {
            let Jump { item, at, growth, .. } = jumps[number];
            self.is_short[item] = false;
            // No short jump reaches over more of the others than this.
            let near =
                number.saturating_sub(128 / SHORT_JUMP)..jumps.len().min(number + 128 / SHORT_JUMP + 1);
            for (other, jump) in near.clone().zip(&mut jumps[near]) {
                if let Some(slack) = jump.slack.filter(|_| jump.over.contains(&at)) {
                    jump.slack = slack.checked_sub(growth);
                    widened.extend(jump.slack.is_none().then_some(other));
                }
            }
        }
        Ok(())
    }

    /// A loop is padded only if it then lies on fewer cache lines.
    fn limit_padding(&mut self) -> Result<()> {
        let starts = if self.loops.is_empty() { Vec::new() } else { self.measure(|_, _, _| 0)? };
        for &(item, last) in &self.loops {
            let most = (starts[self.ends[last]] - starts[item]).saturating_sub(1) % CACHE_LINE;
            self.items[item] = Item::Padding { multiple: CACHE_LINE, most };
        }
        Ok(())
    }

    fn write(self, entries: &Dense<FunctionId, Mark>) -> Result<Blob> {
        let Self { items, is_short, offsets, bytes, .. } = self;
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
                Item::Word(bits) => code.extend(bits.to_le_bytes()),
                Item::Padding { multiple, most } => pad(&mut code, padding_at(start, multiple, most)),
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

fn padding_at(offset: usize, multiple: usize, most: usize) -> usize {
    Some(offset.next_multiple_of(multiple) - offset).filter(|&missing| missing <= most).unwrap_or(0)
}

/// With the fewest of the `nop`s that Intel's manual recommends.
fn pad(code: &mut Vec<u8>, length: usize) {
    const NOPS: [&[u8]; 9] = [
        b"\x90",
        b"\x66\x90",
        b"\x0f\x1f\0",
        b"\x0f\x1f\x40\0",
        b"\x0f\x1f\x44\0\0",
        b"\x66\x0f\x1f\x44\0\0",
        b"\x0f\x1f\x80\0\0\0\0",
        b"\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x0f\x1f\x84\0\0\0\0\0",
    ];
    let end = code.len() + length;
    while let missing @ 1.. = end - code.len() {
        code.extend(NOPS[missing.min(NOPS.len()) - 1]);
    }
}
