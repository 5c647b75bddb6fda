//! The x86-64 instructions of a block.

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind};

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

    /// Before linking, a branch to a symbol leads to the next instruction, which is no target.
    pub fn direct_target(&self, instruction: &Instruction) -> Option<u64> {
        let target =
            (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch_target())?;
        (!self.is_relocatable() || instruction.len() < 5 || target != instruction.next_ip()).then_some(target)
    }
}
