//! Turns calling contexts into inlinees.

use std::ops::Range;

use crate::sample::contents::Contents;
use crate::sample::model::{Attributes, Key, Location, NameId};
use crate::sample::name::Guid;
use crate::sample::profile::Profile;
use crate::sample::store::{Packer, Record};
use crate::sample::tidy::Rule;
use crate::sample::tree::{Node, Tree};
use crate::table::Table;
use crate::{Diagnostic, Result, limits, parallel};

/// One call of a context.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Step {
    /// LLVM takes a function's callees in this order, which decides whose attributes stand.
    hash: u64,
    callee: NameId,
}

/// A context in the call tree, whose nodes are listed parents first.
struct Branch {
    record: Record,
    /// Whether the context of its caller has samples too.
    has_parent: bool,
    /// Where the contexts below it end in the list.
    end: usize,
    /// Its place when children come first.
    turn: u32,
}

impl Profile {
    /// Makes each context an inlinee of its caller's context or, if that has no samples, adds it to
    /// the top-level function of its name. With `copy_to_base` it does both, and marks the inlinee
    /// [as a duplicate](Attributes::DUPLICATED_INTO_BASE). A profile without contexts stays as it is.
    ///
    /// ```
    /// use profseal::sample::{Format, Profile, WriteOptions};
    ///
    /// let mut profile = Profile::read("[main]:80:1\n 1: 70\n 2: 10 f:10\n[main:2 @ f]:30:10\n 0: 30\n")?;
    /// profile.nest(false)?;
    /// let text = profile.to_bytes(&WriteOptions::new(Format::Text))?;
    /// assert_eq!(text, b"main:100:1\n 1: 70\n 2: f:30\n  0: 30\n");
    /// # Ok::<(), profseal::Diagnostic>(())
    /// ```
    pub fn nest(&mut self, copy_to_base: bool) -> Result<Vec<Diagnostic>> {
        if !self.traits().context_sensitive {
            return Ok(Vec::new());
        }
        let (contents, branches) = (&self.contents, call_tree(&self.contents));
        let roots: Vec<usize> = (0..branches.len()).filter(|&index| !branches[index].has_parent).collect();
        let batches = parallel::batches(&roots, parallel::BATCH_BYTES, |&root| branches[root].record.size());
        let packers = parallel::try_map(&batches, |roots| {
            let (tree, base, packer) = Default::default();
            let mut nester = Nester { contents, branches: &branches, copy_to_base, tree, base, packer };
            for &root in *roots {
                nester.tree.clear();
                nester.graft(root, 0)?;
            }
            Ok(nester.packer)
        })?;
        let contents = &mut self.contents;
        contents.store = packers.into_iter().collect();
        contents.store.records.sort_unstable_by_key(|record| record.input);
        (contents.traits.context_sensitive, contents.contexts) = Default::default();
        let lost = contents.store.fold(Rule::Merge);
        Ok(self.finish_change(&lost))
    }
}

fn call_tree(contents: &Contents) -> Vec<Branch> {
    let guids = Guid::of_each(&contents.all_names().collect::<Vec<_>>());
    let (mut paths, mut path) = (Table::default(), Vec::new());
    for record in &contents.store.records {
        let mut site = Location::default();
        path.clear();
        path.extend(contents.frames(record.key).iter().map(|frame| {
            let Location { line, discriminator } = std::mem::replace(&mut site, frame.location);
            let place = u64::from(discriminator) << 32 | u64::from(line);
            Step {
                hash: guids[frame.name.index()].0.wrapping_add(place.wrapping_mul(33)),
                callee: frame.name,
            }
        }));
        paths.push(&path);
    }
    let mut sorted: Vec<(&[Step], usize)> = paths.iter().zip(0..).collect();
    parallel::sort_by_key(&mut sorted, |&entry| entry);

    let (mut branches, mut open, mut turn) = (Vec::<Branch>::new(), Vec::<usize>::new(), 0);
    for end in 0..=sorted.len() {
        let path = sorted.get(end).map_or(&[][..], |&(path, _)| path);
        let continues =
            |index: usize| path.len() > sorted[index].0.len() && path.starts_with(sorted[index].0);
        while let Some(closed) = open.pop_if(|&mut index| !continues(index)) {
            (branches[closed].end, branches[closed].turn) = (end, turn);
            turn += 1;
        }
        if let Some(&(_, record)) = sorted.get(end) {
            let has_parent = open.last().is_some_and(|&index| sorted[index].0.len() + 1 == path.len());
            branches.push(Branch { record: contents.store.records[record], has_parent, end, turn: 0 });
            open.push(end);
        }
    }
    branches
}

struct Nester<'a> {
    contents: &'a Contents,
    branches: &'a [Branch],
    copy_to_base: bool,
    tree: Tree,
    base: Tree,
    packer: Packer,
}

impl Nester<'_> {
    /// Adds a context and those below it to the tree, as an inlinee `depth` deep.
    fn graft(&mut self, index: usize, depth: usize) -> Result<Node> {
        let Branch { record, has_parent, end, turn } = self.branches[index];
        self.contents.store.push(&record, &mut self.tree);
        let mut node = self.tree.pending.pop().expect("a version was pushed");
        if depth + height(&self.tree, &node) > limits::INLINE_DEPTH {
            return Err(limits::too_deep());
        }
        node.name = self.contents.leaf(record.key);
        if let [.., caller, _] = self.contents.frames(record.key) {
            node.location = caller.location;
        }

        let first = self.tree.pending.len();
        self.tree.pending.extend_from_slice(&self.tree.inlinees[node.inlinees.range()]);
        for child in children(self.branches, index + 1..end) {
            let mut inlinee = self.graft(child, depth + 1)?;
            let calls = self.take_calls(&node, &inlinee);
            node.total = node.total.saturating_add(inlinee.total).saturating_sub(calls);
            if self.copy_to_base {
                inlinee.attributes.get_or_insert_default().0 |= Attributes::DUPLICATED_INTO_BASE.0;
            }
            self.tree.pending.push(inlinee);
        }
        self.drop_spent_lines(&mut node, first);
        node.inlinees = self.tree.adopt_pending(first);

        if !has_parent || self.copy_to_base {
            self.base.copy(&self.tree, node);
            self.base.tidy_again();
            self.base.root.input = turn;
            self.packer.pack(Key(node.name.0), 0, &self.base);
        }
        Ok(node)
    }

    /// Takes the calls that `inlinee` replaces out of `parent`, and returns how many samples that was.
    fn take_calls(&mut self, parent: &Node, inlinee: &Node) -> u64 {
        let lines = &mut self.tree.lines[parent.lines.range()];
        let Ok(position) = lines.binary_search_by_key(&inlinee.location, |line| line.location) else {
            return 0;
        };
        let line = &mut lines[position];
        let before = line.count;
        // After a renaming, a line may have one target twice.
        for index in line.calls.range().rev() {
            if self.tree.calls[index].name == inlinee.name {
                line.count = line.count.saturating_sub(self.tree.calls[index].count);
                line.calls.end -= 1;
                self.tree.calls.swap(index, line.calls.end as usize);
            }
        }
        before - line.count
    }

    /// Drops the lines of `node` that have no samples left where a context was inlined.
    fn drop_spent_lines(&mut self, node: &mut Node, first_pending: usize) {
        let grafted = &mut self.tree.pending[first_pending + node.inlinees.len() as usize..];
        grafted.sort_unstable_by_key(Node::site);
        let lines = node.lines.range();
        node.lines.end = node.lines.start;
        for index in lines {
            let line = self.tree.lines[index];
            if line.count != 0
                || grafted.binary_search_by_key(&line.location, |inlinee| inlinee.location).is_err()
            {
                self.tree.lines[node.lines.end as usize] = line;
                node.lines.end += 1;
            }
        }
    }
}

/// The contexts that continue by one call the context that `below` is the rest of the subtree of.
fn children(branches: &[Branch], below: Range<usize>) -> impl Iterator<Item = usize> {
    let siblings = std::iter::successors(Some(below.start), |&index| Some(branches.get(index)?.end));
    siblings.take_while(move |&index| index < below.end).filter(|&index| branches[index].has_parent)
}

fn height(tree: &Tree, node: &Node) -> usize {
    tree.inlinees_of(node).iter().map(|inlinee| 1 + height(tree, inlinee)).max().unwrap_or(0)
}
