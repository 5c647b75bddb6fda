//! Sorted GUIDs stored as a binary search tree, level by level: slot `i` has children `2i + 1` and `2i + 2`.

use std::iter;

use crate::cursor::Region;
use crate::sample::name::Guid;
use crate::{Code, Diagnostic, Result};

/// A table that is searched where it lies.
#[derive(Clone, Copy)]
pub(crate) struct Eytzinger<'a>(pub &'a [[u8; 8]]);

impl Eytzinger<'_> {
    fn guid(self, slot: usize) -> Guid {
        Guid(u64::from_le_bytes(self.0[slot]))
    }

    /// The slot that has `wanted`.
    pub fn find(self, wanted: Guid) -> Option<usize> {
        let mut slot = 0;
        while slot < self.0.len() {
            if self.guid(slot) == wanted {
                return Some(slot);
            }
            slot = 2 * slot + 1 + usize::from(self.guid(slot) < wanted);
        }
        None
    }

    pub fn sorted(self) -> impl Iterator<Item = Guid> {
        in_order(self.0.len()).map(move |slot| self.guid(slot))
    }

    /// Fails unless a search would find every slot. The table starts at `start` of `region`.
    pub fn check(self, region: Region, start: usize) -> Result<()> {
        let mut neighbours = self.sorted().zip(in_order(self.0.len()).skip(1));
        let Some((_, slot)) = neighbours.find(|&(before, slot)| before >= self.guid(slot)) else {
            return Ok(());
        };
        let message =
            format!("GUID {} is out of Eytzinger order, so a search would go astray", self.guid(slot));
        Err(Diagnostic::new(Code::BadIndex, message).at(region.place(start + size_of::<Guid>() * slot)))
    }
}

/// `sorted`, in the order in which it is stored.
pub(crate) fn arrange<T: Copy>(sorted: &[T]) -> Vec<T> {
    let mut slots = sorted.to_vec();
    in_order(sorted.len()).zip(sorted).for_each(|(slot, &item)| slots[slot] = item);
    slots
}

/// The slots of a table of `length`, by rising key.
fn in_order(length: usize) -> impl Iterator<Item = usize> {
    // Counted from 1, a node's bits are its path from the root: 0 for left and 1 for right.
    let leftmost = move |node: usize| {
        iter::successors(Some(node), |node| Some(2 * node)).take_while(|&n| n <= length).last()
    };
    let next = move |&node: &usize| leftmost(2 * node + 1).or(Some(node >> (node.trailing_ones() + 1)));
    iter::successors(leftmost(1), next).take(length).map(|node| node - 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_stored_level_by_level() {
        assert_eq!(super::arrange::<u8>(&[]), [0; 0]);
        assert_eq!(super::arrange(&[1, 2, 3, 4, 5]), [4, 2, 5, 1, 3]);
        assert_eq!(super::arrange(&[1, 2, 3, 4, 5, 6, 7]), [4, 2, 6, 1, 3, 5, 7]);
    }
}
