//! Hashes made from machine code, for when both binaries are at hand.
//!
//! They have the fields of the compiler's hashes, but are the same in every compile and every
//! release, know whom a block calls, and come with a sketch that tells how far two blocks differ.

use iced_x86::{FlowControl, Instruction, OpKind, Register};

use super::shape::{Shape, Traits};
use super::sketch::{Sketch, mix};
use crate::propeller::binary::{Binary, Cfg, Locator};
use crate::propeller::hash::BlockHash;
use crate::propeller::map::Block;

/// Smaller numbers are constants and offsets of fields. Larger ones are mostly addresses, which move.
const LARGEST_CONSTANT: u32 = 1 << 18;

fn fold(state: u64) -> u16 {
    (state >> 48) as u16
}

pub(super) struct Fingerprinter<'a> {
    binary: &'a Binary<'a>,
    locator: Locator<'a>,
    /// By function, a number that its counterpart in the other binary has too.
    identities: Vec<Option<usize>>,
}

impl<'a> Fingerprinter<'a> {
    pub fn new(binary: &'a Binary<'a>, identities: Vec<Option<usize>>) -> Self {
        Self { binary, locator: Locator::new(binary), identities }
    }

    pub fn shape(&self, cfg: &Cfg) -> Shape {
        let mut offset = 0;
        let (mut hashes, sketches): (Vec<BlockHash>, Vec<Sketch>) =
            cfg.blocks.iter().map(|block| self.block(block, &mut offset)).unzip();
        for block in 0..hashes.len() {
            // Sums, because derived edges are in no particular order.
            let opcodes = |other: usize| u64::from(hashes[other].opcodes);
            let sums = [
                cfg.graph.successors(block).map(opcodes).sum(),
                cfg.graph.predecessors(block).map(opcodes).sum(),
            ];
            hashes[block].neighbours = fold(sums.into_iter().fold(opcodes(block), mix));
        }
        let traits = |((block, hash), sketch): ((&&Block, BlockHash), Sketch)| Traits {
            id: block.id,
            hash: Some(hash),
            sketch: Some(sketch),
            ..Traits::default()
        };
        Shape::new(cfg.graph.clone(), cfg.blocks.iter().zip(hashes).zip(sketches).map(traits).collect(), true)
    }

    fn block(&self, block: &Block, offset: &mut u16) -> (BlockHash, Sketch) {
        let (mut opcodes, mut operands, mut sketch, start) = (0, 0, Sketch::default(), *offset);
        for instruction in self.binary.image.instructions(block) {
            *offset = offset.wrapping_add(1);
            let callee = self
                .binary
                .image
                .direct_target(&instruction)
                .and_then(|target| self.locator.entered_at(target));
            let callee =
                callee.and_then(|callee| self.identities[callee]).map(|identity| mix(1, identity as u64));
            callee.into_iter().for_each(|callee| (0..3).for_each(|copy| sketch.add(mix(callee, copy))));
            // Layout adds, drops and inverts branches.
            if matches!(
                instruction.flow_control(),
                FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch
            ) {
                continue;
            }
            let form = instruction
                .op_kinds()
                .fold(mix(0, instruction.mnemonic() as u64), |form, kind| mix(form, kind as u64));
            opcodes = mix(opcodes, form);
            operands = mix(operands, callee.unwrap_or(form));
            sketch.add(mix(form, 0));
            for constant in constants(&instruction) {
                operands = mix(operands, constant);
                sketch.add(constant);
            }
        }
        if !self.binary.image.is_x86_64() {
            opcodes =
                block.call_ends.iter().chain([&block.size]).fold(0, |state, &end| mix(state, end.into()));
        }
        (BlockHash { offset: start, opcodes: fold(opcodes), operands: fold(operands), neighbours: 0 }, sketch)
    }
}

/// Its immediates, and the offset of the field that it touches.
fn constants(instruction: &Instruction) -> impl Iterator<Item = u64> {
    let constant = |(operand, kind): (u32, OpKind)| match (kind, instruction.memory_base()) {
        (OpKind::Memory, Register::None | Register::RIP | Register::RSP) => None,
        (OpKind::Memory, _) => Some((2, instruction.memory_displacement64())),
        _ => Some((3, instruction.try_immediate(operand).ok()?)),
    };
    let is_small = |&(_, value): &(u64, u64)| (value as i32).unsigned_abs() < LARGEST_CONSTANT;
    (0..)
        .zip(instruction.op_kinds())
        .filter_map(constant)
        .filter(is_small)
        .map(|(kind, value)| mix(mix(kind, value), 0))
}
