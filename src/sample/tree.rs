//! One function and its inlinees, as flat arrays that are reused from function to function.
//!
//! A reader pushes one or more *versions* of a function, in whatever order its input has them.
//! [`Tree::tidy`] then makes them one function in canonical order.

use std::ops::Range;

use super::model::{Attributes, Location, NameId};
use crate::{Result, limits};

/// A run of one of a tree's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From `start` to the end of `array`.
    #[inline]
    pub fn since<T>(start: usize, array: &[T]) -> Self {
        let end = u32::try_from(array.len()).expect("memory runs out before one function has 2^32 entries");
        Self { start: start as u32, end }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.end - self.start
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A function or an inlinee. Only a function has a head; only an inlinee has a location and a name.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    pub location: Location,
    pub name: NameId,
    /// In a merge, which input it came from.
    pub input: u32,
    pub total: u64,
    pub head: u64,
    /// `None` if the input was silent, which matters when text repeats a function.
    pub checksum: Option<u64>,
    pub attributes: Option<Attributes>,
    pub lines: Span,
    pub inlinees: Span,
    pub vtables: Span,
}

impl Node {
    #[inline]
    pub fn site(&self) -> u128 {
        site(self.location, self.name)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub location: Location,
    pub count: u64,
    pub calls: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub name: NameId,
    pub count: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Vtable {
    pub location: Location,
    pub name: NameId,
    pub count: u64,
}

impl Vtable {
    #[inline]
    pub fn site(&self) -> u128 {
        site(self.location, self.name)
    }
}

/// One number that orders as the location and then the name.
#[inline]
pub(crate) fn site(location: Location, name: NameId) -> u128 {
    u128::from(location.rank()) << 32 | u128::from(name.0)
}

/// Once it is tidy, its arrays hold the function's entries and no others, except for repeats of calls.
#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub root: Node,
    /// The inlinees at every depth. Those of one parent are adjacent.
    pub inlinees: Vec<Node>,
    pub lines: Vec<Line>,
    pub calls: Vec<Call>,
    pub vtables: Vec<Vtable>,
    /// Finished nodes whose parent is not. At the end, these are the versions of the function.
    pub pending: Vec<Node>,
    /// Memory for [`keep_only`](Self::keep_only) to reuse.
    spare: Option<Box<Tree>>,
}

/// How far a tree's arrays reached before a version was pushed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    inlinees: usize,
    lines: usize,
    calls: usize,
    vtables: usize,
    pending: usize,
}

impl Tree {
    pub fn clear(&mut self) {
        self.inlinees.clear();
        self.lines.clear();
        self.calls.clear();
        self.vtables.clear();
        self.pending.clear();
    }

    pub fn mark(&self) -> Mark {
        Mark {
            inlinees: self.inlinees.len(),
            lines: self.lines.len(),
            calls: self.calls.len(),
            vtables: self.vtables.len(),
            pending: self.pending.len(),
        }
    }

    /// Makes the nodes pending since `start` the inlinees of one parent.
    #[inline]
    pub fn adopt_pending(&mut self, start: usize) -> Span {
        move_tail(&mut self.pending, start, &mut self.inlinees)
    }

    /// Takes the only version, which is known to be tidy, as the function.
    pub fn accept(&mut self) {
        self.root = self.pending.pop().expect("a version was pushed");
    }

    /// Makes `root` the function, and drops whatever it does not lead to.
    pub fn keep_only(&mut self, root: Node) {
        let mut kept = self.spare.take().unwrap_or_default();
        kept.copy(self, root);
        std::mem::swap(self, &mut kept);
        self.spare = Some(kept);
    }

    /// Becomes a copy of `root`, a node of `from`, and of what it leads to.
    pub fn copy(&mut self, from: &Self, root: Node) {
        self.clear();
        self.root = self.copy_entries(from, root);
        let mut next = 0;
        while let Some(&inlinee) = self.inlinees.get(next) {
            self.inlinees[next] = self.copy_entries(from, inlinee);
            next += 1;
        }
        for line in &mut self.lines {
            line.calls = append(&mut self.calls, &from.calls[line.calls.range()]);
        }
    }

    #[inline]
    fn copy_entries(&mut self, from: &Self, node: Node) -> Node {
        Node {
            lines: append(&mut self.lines, &from.lines[node.lines.range()]),
            inlinees: append(&mut self.inlinees, &from.inlinees[node.inlinees.range()]),
            vtables: append(&mut self.vtables, &from.vtables[node.vtables.range()]),
            ..node
        }
    }

    /// Every name since `mark`.
    pub fn names_mut(&mut self, mark: Mark) -> impl Iterator<Item = &mut NameId> {
        let inlinees = self.inlinees[mark.inlinees..].iter_mut().map(|node| &mut node.name);
        let calls = self.calls[mark.calls..].iter_mut().map(|call| &mut call.name);
        let vtables = self.vtables[mark.vtables..].iter_mut().map(|vtable| &mut vtable.name);
        inlinees.chain(calls).chain(vtables)
    }

    pub fn rename(&mut self, mark: Mark, new_ids: &[u32]) {
        self.names_mut(mark).for_each(|name| name.rename(new_ids));
    }

    /// Every node since `mark`, versions of the function included.
    fn nodes_mut(&mut self, mark: Mark) -> impl Iterator<Item = &mut Node> {
        self.inlinees[mark.inlinees..].iter_mut().chain(&mut self.pending[mark.pending..])
    }

    /// Multiplies every count since `mark`. Returns whether any saturated.
    pub fn scale(&mut self, mark: Mark, weight: u64) -> bool {
        let mut saturated = false;
        let mut scale = |count: &mut u64| {
            saturated |= count.checked_mul(weight).is_none();
            *count = count.saturating_mul(weight);
        };
        self.nodes_mut(mark).flat_map(|node| [&mut node.total, &mut node.head]).for_each(&mut scale);
        self.lines[mark.lines..].iter_mut().for_each(|line| scale(&mut line.count));
        self.calls[mark.calls..].iter_mut().for_each(|call| scale(&mut call.count));
        self.vtables[mark.vtables..].iter_mut().for_each(|vtable| scale(&mut vtable.count));
        saturated
    }

    pub fn names(&self) -> impl Iterator<Item = NameId> {
        let inlinees = self.inlinees.iter().map(|node| node.name);
        inlinees
            .chain(self.calls.iter().map(|call| call.name))
            .chain(self.vtables.iter().map(|vtable| vtable.name))
    }

    #[inline]
    pub fn lines_of(&self, node: &Node) -> &[Line] {
        &self.lines[node.lines.range()]
    }

    #[inline]
    pub fn inlinees_of(&self, node: &Node) -> &[Node] {
        &self.inlinees[node.inlinees.range()]
    }

    /// LLVM's guess at how often `node` was entered: the count at its first location, or else 1 if
    /// it has samples at all.
    pub fn entry_estimate(&self, node: &Node) -> u64 {
        let inlinees = self.inlinees_of(node);
        let count = match (self.lines_of(node), inlinees) {
            ([line, ..], []) => line.count,
            ([line, ..], [inlinee, ..]) if line.location < inlinee.location => line.count,
            _ => inlinees
                .iter()
                .take_while(|inlinee| inlinee.location == inlinees[0].location)
                .fold(0, |sum: u64, inlinee| sum.saturating_add(self.entry_estimate(inlinee))),
        };
        count.max(node.total.min(1))
    }

    /// The largest line among the lines and vtables.
    pub fn last_line(&self) -> u32 {
        let locations = self
            .lines
            .iter()
            .map(|line| line.location)
            .chain(self.vtables.iter().map(|vtable| vtable.location));
        locations.fold(0, |last, location| last.max(location.line))
    }
}

#[inline]
fn move_tail<T: Copy>(from: &mut Vec<T>, start: usize, to: &mut Vec<T>) -> Span {
    let span = append(to, &from[start..]);
    from.truncate(start);
    span
}

#[inline]
pub(crate) fn append<T: Copy>(to: &mut Vec<T>, items: &[T]) -> Span {
    let first = to.len();
    if !items.is_empty() {
        to.extend_from_slice(items);
    }
    Span::since(first, to)
}

/// Grows a [`Tree`] from input in which a node's lines, inlinees and vtables come in any order.
#[derive(Default)]
pub(crate) struct TreeBuilder {
    pub tree: Tree,
    /// The function and the inlinees that have been entered. Until one is left, its spans hold only
    /// where its entries start in `lines`, `vtables` and the tree's pending nodes.
    open: Vec<Node>,
    lines: Vec<Line>,
    vtables: Vec<Vtable>,
}

impl TreeBuilder {
    /// How many nodes are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The innermost open node.
    pub fn node(&mut self) -> &mut Node {
        self.open.last_mut().expect("a function is open")
    }

    #[inline]
    pub fn enter(&mut self, node: Node) -> Result<()> {
        if self.open.len() > limits::INLINE_DEPTH {
            return Err(limits::too_deep());
        }
        self.open.push(Node {
            lines: Span::since(self.lines.len(), &self.lines),
            inlinees: Span::since(self.tree.pending.len(), &self.tree.pending),
            vtables: Span::since(self.vtables.len(), &self.vtables),
            ..node
        });
        Ok(())
    }

    /// Leaves nodes until `depth` are open.
    #[inline]
    pub fn leave_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(mut node) = self.open.pop()
        {
            node.lines = move_tail(&mut self.lines, node.lines.start as usize, &mut self.tree.lines);
            node.vtables = move_tail(&mut self.vtables, node.vtables.start as usize, &mut self.tree.vtables);
            node.inlinees = self.tree.adopt_pending(node.inlinees.start as usize);
            self.tree.pending.push(node);
        }
    }

    /// Adds a line whose calls are the tree's from `first_call` on.
    #[inline]
    pub fn line(&mut self, location: Location, count: u64, first_call: usize) {
        self.lines.push(Line { location, count, calls: Span::since(first_call, &self.tree.calls) });
    }

    pub fn vtable(&mut self, vtable: Vtable) {
        self.vtables.push(vtable);
    }
}
