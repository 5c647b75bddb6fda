//! Hashes by which a block can be found again after the plan is edited.

use sha2::{Digest, Sha256};

use super::dense::Dense;
use super::format::{BlockText, listed};
use super::model::{Block, Label, Plan};

fn folded(bytes: impl AsRef<[u8]>) -> u16 {
    let digest = Sha256::digest(bytes);
    u16::from_le_bytes([digest[0], digest[1]])
}

impl Plan {
    /// Each has the four 16-bit fields of a Propeller block hash. From the lowest: how many instructions and
    /// terminators come before the block in its function, and hashes of its operations, of its name and text, and of
    /// the operations of its neighbours.
    pub(crate) fn block_hashes(&self) -> Dense<Label, u64> {
        let operations = self.blocks.map(|block| {
            let names = self.insts[block.sites].iter().map(|inst| inst.op.name());
            folded(listed(names.chain([block.terminator.name()])).to_string())
        });
        let mut neighbours = operations.map(|own| own.to_le_bytes().to_vec());
        self.edges
            .values()
            .for_each(|edge| neighbours[edge.label].extend(operations[edge.target].to_le_bytes()));
        self.edges
            .values()
            .for_each(|edge| neighbours[edge.target].extend(operations[edge.label].to_le_bytes()));
        let hash = |(label, block): (Label, &Block)| {
            let (entry, text) = (self[block.function].entry(), BlockText::new(self, label));
            let offset = (block.sites.start.0 - self[entry].sites.start.0 + label.0 - entry.0) as u16;
            let text =
                folded(format!("{}: {}", block.name, listed(block.sites.iter().map(|site| text.inst(site)))));
            [folded(&neighbours[label]), text, operations[label], offset]
                .into_iter()
                .fold(0, |hash, field| hash << 16 | u64::from(field))
        };
        self.blocks.iter().map(hash).collect()
    }
}
