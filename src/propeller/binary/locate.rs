//! Finds the block at an address.

use std::ops::Range;

use super::Binary;
use super::map::Block;

/// The parts of all functions, by address.
pub(crate) struct Locator<'a> {
    binary: &'a Binary<'a>,
    parts: Vec<(u64, usize, Range<usize>)>,
}

/// An address within a function.
#[derive(Clone, Copy)]
pub(crate) struct Spot<'a> {
    pub function: usize,
    /// In the function's record, the last block that starts at or before the address.
    pub position: usize,
    /// The function's blocks, up to the end of this part.
    pub blocks: &'a [Block],
}

impl<'a> Spot<'a> {
    pub fn block(self) -> &'a Block {
        &self.blocks[self.position]
    }
}

impl<'a> Locator<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Self {
        let functions = binary.functions().iter().enumerate();
        let parts = functions.flat_map(|(index, function)| {
            function.record.parts.iter().map(move |part| (part.address, index, part.blocks.clone()))
        });
        let mut parts: Vec<_> = parts.filter(|part| !part.2.is_empty()).collect();
        parts.sort_by_key(|part| part.0);
        Self { binary, parts }
    }

    pub fn find(&self, address: u64) -> Option<Spot<'a>> {
        let (_, function, range) =
            self.parts[..self.parts.partition_point(|part| part.0 <= address)].last()?;
        let blocks = &self.binary.functions()[*function].record.blocks[..range.end];
        let within =
            blocks[range.start..].partition_point(|block| block.address <= address).checked_sub(1)?;
        (address < blocks.last()?.end()).then_some(Spot {
            function: *function,
            position: range.start + within,
            blocks,
        })
    }

    /// The function whose entry is at `address`.
    pub fn entered_at(&self, address: u64) -> Option<usize> {
        self.find(address).filter(|spot| spot.blocks[0].address == address).map(|spot| spot.function)
    }
}
