//! Reduces a case for as long as it stays interesting.

use std::ops::Range;

use bstr::ByteSlice;

/// The places where one kind of reduction could be made, numbered as they are met.
pub struct Sites {
    chosen: Range<usize>,
    met: usize,
}

impl Sites {
    /// Counts a place, and says whether to reduce it.
    pub fn take(&mut self) -> bool {
        self.met += 1;
        self.chosen.contains(&(self.met - 1))
    }

    /// Counts each of `items` as a place, and removes the chosen ones.
    pub fn remove<T>(&mut self, items: &mut Vec<T>) {
        items.retain(|_| !self.take());
    }

    /// [`remove`](Self::remove), unless nothing would be left.
    pub fn remove_but_one<T: Clone>(&mut self, items: &mut Vec<T>) {
        let first = items.first().cloned();
        self.remove(items);
        if items.is_empty() {
            items.extend(first);
        }
    }
}

/// A case with a structure to reduce it by.
pub trait Shrink: Clone + PartialEq {
    /// How many kinds of reduction there are.
    const PASSES: usize;

    /// Makes the reductions of one kind that `sites` chooses. Each must leave something simpler.
    fn reduce(&mut self, pass: usize, sites: &mut Sites);
}

/// Bytes shrink by lines, and then one by one.
impl Shrink for Vec<u8> {
    const PASSES: usize = 2;

    fn reduce(&mut self, pass: usize, sites: &mut Sites) {
        if pass == 0 {
            *self = self.lines_with_terminator().filter(|_| !sites.take()).collect::<Vec<_>>().concat();
        } else {
            sites.remove(self);
        }
    }
}

/// The simplest case that reductions of `case` reach while `is_interesting` holds for each.
///
/// Every pass tries all of its places at once, then halves, quarters and so on.
///
/// ```
/// let smallest = profseal::harness::shrink::shrink(b"a\nneedle!\nb\n".to_vec(), |text| text.contains(&b'!'));
/// assert_eq!(smallest, b"!");
/// ```
pub fn shrink<T: Shrink>(mut case: T, mut is_interesting: impl FnMut(&T) -> bool) -> T {
    let reduced = |case: &T, pass: usize, chosen: Range<usize>| {
        let (mut candidate, mut sites) = (case.clone(), Sites { chosen, met: 0 });
        candidate.reduce(pass, &mut sites);
        (candidate, sites.met)
    };
    loop {
        let before = case.clone();
        for pass in 0..T::PASSES {
            let mut width = reduced(&case, pass, 0..0).1;
            while width > 0 {
                let mut start = 0;
                while let (candidate, places) = reduced(&case, pass, start..start + width)
                    && start < places
                {
                    if candidate != case && is_interesting(&candidate) {
                        case = candidate;
                    } else {
                        start += width;
                    }
                }
                width = if width == 1 { 0 } else { width.div_ceil(2) };
            }
        }
        if case == before {
            return case;
        }
    }
}
