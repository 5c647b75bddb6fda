//! Builds a [`Program`] into x86-64 code and an ELF file, with an address map written the plain way.

use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    elf,
};

use super::program::{Block, Function, Program};
use crate::propeller::map::{self, Part, Record, Successor};

/// Address 0 means "hidden" in a branch stack.
const FIRST_ADDRESS: u64 = 0x40;
const INSTRUCTION: u64 = 5;
const CONDITIONAL_JUMP: u64 = 6;
const TABLE_JUMP: u64 = 7;

/// What an address map holds beside the blocks.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    /// As with `-emit-bb-hash`.
    pub hashes: bool,
    /// As with `-pgo-analysis-map=br-prob`.
    pub successors: bool,
}

impl Features {
    /// Both.
    pub const ALL: Self = Self { hashes: true, successors: true };
}

/// One instruction that leaves a block.
pub(super) struct Exit {
    pub address: u64,
    /// `None` for a return or a jump table.
    pub target: Option<usize>,
    pub is_conditional: bool,
}

impl Block {
    /// The address of the call, which follows the body.
    pub(super) fn call_address(&self, start: u64) -> u64 {
        start + INSTRUCTION * self.body.len() as u64
    }

    /// The instructions that end block `index`, and the address after them.
    pub(super) fn exits(&self, index: usize, start: u64) -> (Vec<Exit>, u64) {
        let mut address = self.call_address(start) + INSTRUCTION * u64::from(self.callee.is_some());
        let mut exit = |target, is_conditional, length| {
            address += length;
            Exit { address: address - length, target, is_conditional }
        };
        let exits = match self.successors[..] {
            [] => vec![exit(None, false, 1)],
            [(only, _)] => Vec::from_iter((only != index + 1).then(|| exit(Some(only), false, INSTRUCTION))),
            [(a, _), (b, _)] if a == index + 1 || b == index + 1 => {
                vec![exit(Some(if a == index + 1 { b } else { a }), true, CONDITIONAL_JUMP)]
            }
            [(a, _), (b, _)] => {
                vec![exit(Some(a), true, CONDITIONAL_JUMP), exit(Some(b), false, INSTRUCTION)]
            }
            _ => vec![exit(None, false, TABLE_JUMP)],
        };
        (exits, address)
    }
}

impl Program {
    /// By function, where each block starts, and then where the last ends.
    pub(super) fn addresses(&self) -> Vec<Vec<u64>> {
        let mut address = FIRST_ADDRESS;
        let starts = |function: &Function| {
            let mut starts = vec![address.next_multiple_of(16)];
            function
                .blocks
                .iter()
                .enumerate()
                .for_each(|(index, block)| starts.push(block.exits(index, starts[index]).1));
            address = starts[function.blocks.len()];
            starts
        };
        self.functions.iter().map(starts).collect()
    }

    /// An executable that is loaded at its file's own addresses. It is for reading, and cannot run.
    pub fn to_elf(&self, features: Features) -> Vec<u8> {
        let addresses = self.addresses();
        let records =
            self.functions.iter().zip(&addresses).map(|(function, starts)| function.record(starts, features));
        let symbols = self
            .functions
            .iter()
            .zip(&addresses)
            .map(|(function, starts)| (function.name.as_str(), starts[0]));
        executable(
            &self.code(&addresses),
            symbols,
            &records.flat_map(|record| encode_record(&record)).collect::<Vec<_>>(),
        )
    }

    /// The jump tables follow the last function.
    fn code(&self, addresses: &[Vec<u64>]) -> Vec<u8> {
        let tables_start = addresses.iter().flatten().last().map_or(0, |end| end.next_multiple_of(8));
        let (mut code, mut tables) = (Vec::new(), Vec::new());
        let branch = |code: &mut Vec<u8>, opcode: &[u8], target: u64| {
            code.extend(opcode);
            code.extend((target.wrapping_sub(code.len() as u64 + 4) as u32).to_le_bytes());
        };
        for (function, starts) in self.functions.iter().zip(addresses) {
            code.resize(starts[0] as usize, 0xcc);
            for (index, block) in function.blocks.iter().enumerate() {
                // add, or, adc, sbb, and, sub, xor or cmp of eax with a constant.
                block.body.iter().for_each(|&byte| code.extend([0x05 + 8 * (byte >> 5), byte & 31, 0, 0, 0]));
                block.callee.into_iter().for_each(|callee| branch(&mut code, &[0xe8], addresses[callee][0]));
                for exit in block.exits(index, starts[index]).0 {
                    match exit.target {
                        Some(target) => branch(
                            &mut code,
                            if exit.is_conditional { &[0x0f, 0x84] } else { &[0xe9] },
                            starts[target],
                        ),
                        None if block.successors.is_empty() => code.push(0xc3),
                        None => {
                            code.extend([0xff, 0x24, 0xc5]);
                            code.extend((tables_start as u32 + tables.len() as u32).to_le_bytes());
                            tables.extend(
                                block.successors.iter().flat_map(|&(target, _)| starts[target].to_le_bytes()),
                            );
                        }
                    }
                }
            }
        }
        code.resize(tables_start as usize, 0xcc);
        [code, tables].concat()
    }
}

/// Fowler-Noll-Vo, folded to 16 bits.
fn digest(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let hash = bytes
        .into_iter()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash >> 16 ^ hash & 0xffff).into()
}

impl Function {
    fn record(&self, starts: &[u64], features: Features) -> Record {
        let opcodes = |block: usize| {
            self.blocks[block].body.iter().map(|byte| byte >> 5).chain(self.blocks[block].callee.map(|_| 8))
        };
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|&(target, _)| predecessors[target].push(index));
        }
        let mut offset = 0;
        let block = |(index, block): (usize, &Block)| {
            let (targets, exits) =
                (block.successors.iter().map(|edge| edge.0), block.exits(index, starts[index]).0);
            let neighbours =
                [index].into_iter().chain(targets.clone()).chain(predecessors[index].iter().copied());
            let fields = [
                offset & 0xffff,
                digest(opcodes(index)),
                digest(block.body.clone()),
                digest(neighbours.flat_map(opcodes)),
            ];
            offset += (opcodes(index).count() + exits.len()) as u64;
            let successor = |id: usize| Successor {
                id: id as u32,
                probability: (1 << 31) / targets.len() as u32,
                profile_count: 0,
            };
            map::Block {
                id: index as u32,
                address: starts[index],
                size: (starts[index + 1] - starts[index]) as u32,
                flags: match targets.len() {
                    0 => map::Block::RETURNS,
                    3.. => map::Block::INDIRECT,
                    _ => map::Block::FALLS_THROUGH * u8::from(exits.iter().all(|exit| exit.is_conditional)),
                },
                hash: fields.iter().rfold(0, |hash, field| hash << 16 | field),
                successors: targets.clone().map(successor).collect(),
                ..map::Block::default()
            }
        };
        Record {
            version: 5,
            features: 0x40 * u16::from(features.hashes) + 0x04 * u16::from(features.successors),
            parts: [Part { address: starts[0], blocks: 0..self.blocks.len() }].into(),
            blocks: self.blocks.iter().enumerate().map(block).collect(),
            entry_count: None,
        }
    }
}

/// For a 64-bit little-endian file.
pub(super) fn encode_record(record: &Record) -> Vec<u8> {
    let has = |bit: u16| record.features & bit != 0;
    let mut out = vec![record.version];
    out.extend(&record.features.to_le_bytes()[..if record.version < 5 { 1 } else { 2 }]);
    let numbers = |out: &mut Vec<u8>, bits: u16, numbers: &[u64]| {
        numbers
            .iter()
            .filter(|_| record.features & bits == bits)
            .for_each(|&number| crate::leb128::write(out, number));
    };
    numbers(&mut out, 0x08, &[record.parts.len() as u64]);
    for part in &record.parts {
        out.extend(part.address.to_le_bytes());
        numbers(&mut out, 0, &[part.blocks.len() as u64]);
        let mut end = part.address;
        for block in record.blocks[part.blocks.clone()].iter().filter(|_| !has(0x10)) {
            numbers(&mut out, 0, &[block.id.into(), block.address - end]);
            numbers(&mut out, 0x20, &[block.call_ends.len() as u64]);
            let ends = [&[0], &block.call_ends[..], &[block.size]].concat();
            ends.windows(2).for_each(|pair| numbers(&mut out, 0, &[(pair[1] - pair[0]).into()]));
            numbers(&mut out, 0, &[block.flags.into()]);
            out.extend(block.hash.to_le_bytes().iter().filter(|_| has(0x40)));
            end = block.end();
        }
    }
    numbers(&mut out, 0x01, record.entry_count.as_slice());
    for block in &record.blocks {
        numbers(&mut out, 0x02, &[block.frequency]);
        numbers(&mut out, 0x82, &[block.profile_count]);
        numbers(&mut out, 0x04, &[block.successors.len() as u64]);
        for edge in &block.successors {
            numbers(&mut out, 0x04, &[edge.id.into(), edge.probability.into()]);
            numbers(&mut out, 0x84, &[edge.profile_count]);
        }
    }
    out
}

/// `code` is at address 0. The library writes only object files, and one without relocations differs
/// from an executable by its type.
pub(super) fn executable<'a>(
    code: &[u8],
    symbols: impl Iterator<Item = (&'a str, u64)>,
    map: &[u8],
) -> Vec<u8> {
    const TYPE_OFFSET: usize = 16;
    let mut file = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let text = file.section_id(StandardSection::Text);
    file.append_section_data(text, code, 16);
    for (name, value) in symbols {
        let (section, kind, scope) = (SymbolSection::Section(text), SymbolKind::Text, SymbolScope::Linkage);
        file.add_symbol(Symbol {
            name: name.into(),
            value,
            size: 0,
            kind,
            scope,
            weak: false,
            section,
            flags: SymbolFlags::None,
        });
    }
    let section = file.add_section(Vec::new(), b".llvm_bb_addr_map".into(), SectionKind::Other);
    file.section_mut(section).flags =
        SectionFlags::Elf { sh_type: elf::SectionType(0x6fff_4c0a), sh_flags: Default::default() };
    file.append_section_data(section, map, 1);
    let mut bytes = file.write().expect("the object is well formed");
    bytes[TYPE_OFFSET] = 2;
    bytes
}
