//! The four fields of the hash that `-emit-bb-hash` gives a block.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlockHash {
    /// The instructions before the block. It follows the layout, and counts debug information.
    pub offset: u16,
    /// Of the opcodes, without terminators. A block that only branches has 0.
    pub opcodes: u16,
    /// Of the opcodes and their operands. It can differ between two compiles of one source.
    pub operands: u16,
    /// Of the opcodes of the block, its successors and its predecessors.
    pub neighbours: u16,
}

impl From<u64> for BlockHash {
    fn from(bits: u64) -> Self {
        let [offset, opcodes, operands, neighbours] = [0, 16, 32, 48].map(|shift| (bits >> shift) as u16);
        Self { offset, opcodes, operands, neighbours }
    }
}

impl BlockHash {
    /// Whether the fields agree that only a change of the code moves.
    pub fn is_same_code(self, other: Self) -> bool {
        (self.opcodes, self.neighbours) == (other.opcodes, other.neighbours)
    }
}
