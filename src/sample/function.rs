//! A decoded function, as the library's users see it.

use std::fmt;

use super::contents::Contents;
use super::model::{Attributes, Frame, Location, NameId};
use super::name::Name;
use super::tree::{self, Node, Tree};

/// What a function's name numbers refer to.
#[derive(Clone)]
pub(crate) enum Names<'a> {
    Profile(&'a Contents),
    /// Just the names that one lazily read function uses.
    Own(Vec<Name<'a>>),
}

/// A top-level function, or one calling context of a function, with everything inlined into it.
/// Its names borrow from the [`Reader`](super::Reader) or [`Profile`](super::Profile).
#[derive(Clone)]
pub struct Function<'a> {
    pub(crate) names: Names<'a>,
    pub(crate) frames: Vec<Frame>,
    /// Tidy, and the root has the function's name.
    pub(crate) tree: Tree,
}

impl<'a> Function<'a> {
    #[inline]
    pub(crate) fn resolve(&self, id: NameId) -> Name<'a> {
        match &self.names {
            Names::Profile(contents) => contents.name(id),
            Names::Own(names) => names[id.index()],
        }
    }

    /// Every use of a name, its own and its callers' included.
    pub(crate) fn name_ids(&self) -> impl Iterator<Item = NameId> {
        self.frames.iter().map(|frame| frame.name).chain([self.tree.root.name]).chain(self.tree.names())
    }

    /// The function's name; in a context-sensitive profile, that of the context's leaf.
    pub fn name(&self) -> Name<'a> {
        self.resolve(self.tree.root.name)
    }

    /// The calling context, from the outermost caller to the function itself, each with the location
    /// of its call. It is empty unless the profile is context-sensitive.
    pub fn context(&self) -> impl ExactSizeIterator<Item = (Name<'a>, Location)> {
        self.frames.iter().map(|frame| (self.resolve(frame.name), frame.location))
    }

    /// The samples at the function's entry.
    pub fn head(&self) -> u64 {
        self.tree.root.head
    }

    /// How often it was entered, as the compiler estimates it. Only a context's head is trusted.
    pub fn entry_count(&self) -> u64 {
        let trusts_head = !self.frames.is_empty() && self.head() != 0;
        if trusts_head { self.head() } else { self.tree.entry_estimate(&self.tree.root) }
    }

    /// The function's samples.
    pub fn body(&self) -> Body<'_, 'a> {
        Body { function: self, node: &self.tree.root }
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut dump = Vec::new();
        self.dump(&mut dump);
        f.write_str(&String::from_utf8_lossy(&dump))
    }
}

/// The samples of a function, or of one inlined copy of a function.
#[derive(Clone, Copy)]
pub struct Body<'f, 'a> {
    function: &'f Function<'a>,
    node: &'f Node,
}

impl<'f, 'a> Body<'f, 'a> {
    /// Whose samples these are.
    pub fn name(self) -> Name<'a> {
        self.function.resolve(self.node.name)
    }

    pub(crate) fn name_id(self) -> NameId {
        self.node.name
    }

    /// Where an inlinee is called in its parent; zero for a top-level function.
    pub fn location(self) -> Location {
        self.node.location
    }

    /// The total that the profile states, which need not be the sum of the lines.
    pub fn total(self) -> u64 {
        self.node.total
    }

    /// The checksum of the control flow, or 0.
    pub fn checksum(self) -> u64 {
        self.node.checksum.unwrap_or_default()
    }

    /// The inlining decisions.
    pub fn attributes(self) -> Attributes {
        self.node.attributes.unwrap_or_default()
    }

    /// The sampled lines, by location.
    pub fn lines(self) -> impl ExactSizeIterator<Item = Line<'f, 'a>> {
        let function = self.function;
        function.tree.lines_of(self.node).iter().map(move |line| Line { function, line })
    }

    /// The inlinees, by location and then name.
    pub fn inlinees(self) -> impl ExactSizeIterator<Item = Body<'f, 'a>> {
        let function = self.function;
        function.tree.inlinees_of(self.node).iter().map(move |node| Body { function, node })
    }

    /// How often each vtable was seen at each virtual call, by location and then name.
    pub fn vtables(self) -> impl ExactSizeIterator<Item = (Location, Name<'a>, u64)> {
        let vtables = &self.function.tree.vtables[self.node.vtables.range()];
        vtables.iter().map(move |vtable| (vtable.location, self.function.resolve(vtable.name), vtable.count))
    }

    /// The vtables seen at `location`, by name.
    pub fn vtables_at(self, location: Location) -> impl ExactSizeIterator<Item = (Name<'a>, u64)> {
        let all = &self.function.tree.vtables[self.node.vtables.range()];
        let here = all.partition_point(|vtable| vtable.location < location)
            ..all.partition_point(|vtable| vtable.location <= location);
        all[here].iter().map(move |vtable| (self.function.resolve(vtable.name), vtable.count))
    }

    pub(crate) fn vtable_locations(self) -> impl Iterator<Item = Location> {
        let vtables = &self.function.tree.vtables[self.node.vtables.range()];
        vtables.chunk_by(|a, b| a.location == b.location).map(|site| site[0].location)
    }

    pub(crate) fn has_line_at(self, location: Location) -> bool {
        self.function.tree.lines_of(self.node).binary_search_by_key(&location, |line| line.location).is_ok()
    }

    pub(crate) fn has_inlinee_at(self, location: Location) -> bool {
        self.function
            .tree
            .inlinees_of(self.node)
            .binary_search_by_key(&location, |node| node.location)
            .is_ok()
    }
}

/// The samples at one location.
#[derive(Clone, Copy)]
pub struct Line<'f, 'a> {
    function: &'f Function<'a>,
    line: &'f tree::Line,
}

impl<'a> Line<'_, 'a> {
    /// Where it is.
    pub fn location(self) -> Location {
        self.line.location
    }

    /// How many samples it has.
    pub fn count(self) -> u64 {
        self.line.count
    }

    /// The functions called from here and how often, the most frequent first.
    pub fn calls(self) -> impl ExactSizeIterator<Item = (Name<'a>, u64)> {
        let calls = &self.function.tree.calls[self.line.calls.range()];
        calls.iter().map(move |call| (self.function.resolve(call.name), call.count))
    }
}
