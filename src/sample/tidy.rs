//! Sorts a function and adds up whatever it has twice.
//!
//! This is the only place where samples are combined. Repeats within a file, masked discriminators,
//! the inputs of a merge and the contexts of one function all come here, and differ only in [`Rule`].
//! It works from the root down, so each entry moves once however deep the repeats go.

use std::cmp::Reverse;

use super::tree::{Call, Line, Node, Span, Tree, Vtable};

/// What happens when two entries coincide. Counts add up under every rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// The later checksum and attributes replace the earlier.
    Repeat,
    /// The same, except that the first count of a vtable stands.
    BinaryRepeat,
    /// The first attributes and checksum stand, and a version with another checksum is left out.
    Merge,
}

/// What tidying could not keep.
#[derive(Debug, Default)]
pub(crate) struct Losses {
    pub saturated: bool,
    /// Versions left out for their checksum.
    pub conflicts: Vec<Conflict>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub input: u32,
    pub samples: u64,
}

impl Losses {
    pub fn is_empty(&self) -> bool {
        !self.saturated && self.conflicts.is_empty()
    }

    #[inline]
    fn add(&mut self, sum: &mut u64, count: u64) {
        self.saturated |= sum.checked_add(count).is_none();
        *sum = sum.saturating_add(count);
    }
}

impl Tree {
    /// Makes the pending versions one function, in canonical order if names are numbered in theirs.
    pub fn tidy(&mut self, rule: Rule) -> Losses {
        let mut tidier = Tidier { tree: self, rule, losses: Losses::default() };
        let mut root = tidier.combine(Span::since(0, &tidier.tree.pending), |tree| &tree.pending);
        if tidier.tree.is_one_sorted_version() {
            tidier.calls(Span::since(0, &tidier.tree.lines));
            tidier.tree.root = root;
        } else {
            tidier.node(&mut root);
            tidier.tree.keep_only(root);
        }
        tidier.tree.pending.clear();
        tidier.losses
    }

    /// The usual case, found without walking the tree.
    fn is_one_sorted_version(&self) -> bool {
        let nodes = || self.inlinees.iter().chain(&self.pending);
        self.pending.len() == 1
            && runs_rise(&self.lines, nodes().map(|node| node.lines), |line| line.location.rank())
            && runs_rise(&self.inlinees, nodes().map(|node| node.inlinees), Node::site)
            && runs_rise(&self.vtables, nodes().map(|node| node.vtables), Vtable::site)
    }

    /// Tidies the function again, after its names or locations have changed.
    pub fn tidy_again(&mut self) -> Losses {
        self.pending.push(self.root);
        self.tidy(Rule::Repeat)
    }

    /// Keeps only the bits of `mask` in each discriminator, and adds up what then coincides.
    pub fn mask(&mut self, mask: u32) -> Losses {
        if mask == u32::MAX {
            return Losses::default();
        }
        self.inlinees.iter_mut().for_each(|node| node.location.discriminator &= mask);
        self.lines.iter_mut().for_each(|line| line.location.discriminator &= mask);
        self.vtables.iter_mut().for_each(|vtable| vtable.location.discriminator &= mask);
        self.tidy_again()
    }
}

/// Whether keys rise strictly within each of `runs`, which together cover `items` once: that is,
/// whether every step that does not rise is where a run starts.
#[inline]
fn runs_rise<T, K: Ord>(items: &[T], runs: impl Iterator<Item = Span>, key: impl Fn(&T) -> K) -> bool {
    if items.len() < 2 {
        return true;
    }
    let falls_at = |index: usize| key(&items[index - 1]) >= key(&items[index]);
    let starts_with_fall = |run: Span| {
        !run.is_empty() & (run.start != 0) & falls_at((run.start as usize).clamp(1, items.len() - 1))
    };
    (1..items.len()).filter(|&index| falls_at(index)).count()
        == runs.filter(|&run| starts_with_fall(run)).count()
}

struct Tidier<'a> {
    tree: &'a mut Tree,
    rule: Rule,
    losses: Losses,
}

impl Tidier<'_> {
    fn node(&mut self, node: &mut Node) {
        self.lines(&mut node.lines);
        if node.vtables.len() > 1 {
            self.vtables(&mut node.vtables);
        }
        let inlinees = &mut self.tree.inlinees[node.inlinees.range()];
        if !inlinees.is_sorted_by(|a, b| a.site() < b.site()) {
            inlinees.sort_by_key(Node::site);
            self.coalesce(
                &mut node.inlinees,
                |tree| &mut tree.inlinees,
                Node::site,
                |this, run| this.combine(run, |tree| &tree.inlinees),
            );
        }
        for index in node.inlinees.range() {
            let mut inlinee = self.tree.inlinees[index];
            self.node(&mut inlinee);
            self.tree.inlinees[index] = inlinee;
        }
    }

    fn lines(&mut self, span: &mut Span) {
        let rank = |line: &Line| line.location.rank();
        let lines = &mut self.tree.lines[span.range()];
        if !lines.is_sorted_by(|a, b| rank(a) < rank(b)) {
            lines.sort_by_key(rank);
            self.coalesce(span, |tree| &mut tree.lines, rank, Self::combine_lines);
        }
        self.calls(*span);
    }

    fn calls(&mut self, lines: Span) {
        for index in lines.range() {
            let calls = self.tree.lines[index].calls;
            if calls.len() > 1 {
                self.tree.lines[index].calls = self.calls_of_line(calls);
            }
        }
    }

    fn calls_of_line(&mut self, mut span: Span) -> Span {
        self.tree.calls[span.range()].sort_unstable_by_key(|call| call.name);
        self.coalesce(
            &mut span,
            |tree| &mut tree.calls,
            |call| call.name,
            |this, run| {
                let calls = &this.tree.calls[run.range()];
                let mut sum: Call = calls[0];
                calls[1..].iter().for_each(|call| this.losses.add(&mut sum.count, call.count));
                sum
            },
        );
        self.tree.calls[span.range()].sort_by_key(|call| Reverse(call.count));
        span
    }

    fn vtables(&mut self, span: &mut Span) {
        self.tree.vtables[span.range()].sort_by_key(Vtable::site);
        self.coalesce(
            span,
            |tree| &mut tree.vtables,
            Vtable::site,
            |this, run| {
                let vtables = &this.tree.vtables[run.range()];
                let mut sum = vtables[0];
                if this.rule != Rule::BinaryRepeat {
                    vtables[1..].iter().for_each(|vtable| this.losses.add(&mut sum.count, vtable.count));
                }
                sum
            },
        );
    }

    /// Replaces each run of equal keys in a sorted `span` with what `combine` makes of the run.
    #[inline]
    fn coalesce<T, K: Eq>(
        &mut self,
        span: &mut Span,
        array: impl Fn(&mut Tree) -> &mut Vec<T>,
        key: impl Fn(&T) -> K,
        combine: impl Fn(&mut Self, Span) -> T,
    ) {
        let mut rest = *span;
        span.end = span.start;
        while let [first, others @ ..] = &array(self.tree)[rest.range()] {
            let repeats = others.iter().take_while(|other| key(other) == key(first)).count();
            let run = Span { start: rest.start, end: rest.start + 1 + repeats as u32 };
            let combined = combine(self, run);
            array(self.tree)[span.end as usize] = combined;
            span.end += 1;
            rest.start = run.end;
        }
    }

    fn combine_lines(&mut self, run: Span) -> Line {
        let Tree { lines, calls, .. } = &mut *self.tree;
        let lines = &lines[run.range()];
        let mut sum = lines[0];
        lines[1..].iter().for_each(|line| self.losses.add(&mut sum.count, line.count));
        if lines[1..].iter().any(|line| !line.calls.is_empty()) {
            let start = calls.len();
            lines.iter().for_each(|line| calls.extend_from_within(line.calls.range()));
            sum.calls = Span::since(start, calls);
        }
        sum
    }

    /// One node with the entries of all of `versions`, not yet tidy.
    fn combine(&mut self, versions: Span, array: impl Fn(&Tree) -> &[Node]) -> Node {
        let tree = &mut *self.tree;
        let first = array(tree)[versions.start as usize];
        if versions.len() == 1 {
            return first;
        }
        let (lines, inlinees, vtables) = (tree.lines.len(), tree.inlinees.len(), tree.vtables.len());
        let mut sum = Node { total: 0, head: 0, ..first };
        for index in versions.range() {
            let version = array(tree)[index];
            let checksum = sum.checksum.filter(|&checksum| checksum != 0);
            if self.rule != Rule::Merge {
                sum.checksum = version.checksum.filter(|&new| new != 0).or(sum.checksum).or(version.checksum);
                sum.attributes = version.attributes.or(sum.attributes);
            } else if checksum.is_none() {
                sum.checksum = version.checksum;
            } else if checksum != version.checksum {
                self.losses.conflicts.push(Conflict { input: version.input, samples: version.total });
                continue;
            }
            self.losses.add(&mut sum.total, version.total);
            self.losses.add(&mut sum.head, version.head);
            tree.lines.extend_from_within(version.lines.range());
            tree.inlinees.extend_from_within(version.inlinees.range());
            tree.vtables.extend_from_within(version.vtables.range());
        }
        sum.lines = Span::since(lines, &tree.lines);
        sum.inlinees = Span::since(inlinees, &tree.inlinees);
        sum.vtables = Span::since(vtables, &tree.vtables);
        sum
    }
}
