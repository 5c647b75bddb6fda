//! The x86-64 instructions of a block.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};

use super::image::Image;
use super::map::Block;

impl Image<'_> {
    /// Nothing, if the code is not x86-64 or not in the file.
    pub fn instructions(&self, block: &Block) -> impl Iterator<Item = Instruction> {
        let code = self.bytes_from(block.address).get(..block.size as usize).filter(|_| self.is_x86_64());
        Decoder::with_ip(64, code.unwrap_or_default(), block.address, DecoderOptions::NONE).into_iter()
    }

    /// Where `block` calls or jumps to directly.
    pub fn direct_targets(&self, block: &Block) -> impl Iterator<Item = u64> {
        self.instructions(block).filter_map(|instruction| self.direct_target(&instruction))
    }

    pub fn direct_target(&self, instruction: &Instruction) -> Option<u64> {
        let target =
            (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target())?;
        self.unlinked_operand(instruction.ip()..instruction.next_ip()).unwrap_or(Some(target))
    }

    /// The address that `instruction` loads or reads from, which may be that of a jump table.
    pub fn data_address(&self, instruction: &Instruction) -> Option<u64> {
        let stated = match instruction.op_kinds().last()? {
            _ if instruction.is_ip_rel_memory_operand() => instruction.ip_rel_memory_address(),
            OpKind::Memory if instruction.memory_base() == Register::None => {
                instruction.memory_displacement64()
            }
            OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 => {
                instruction.try_immediate(1).ok()?
            }
            _ => return None,
        };
        self.unlinked_operand(instruction.ip()..instruction.next_ip()).unwrap_or(Some(stated))
    }
}
