//! Gathers all samples of each function, wherever it was inlined or called from.

use crate::sample::model::Key;
use crate::sample::profile::Profile;
use crate::sample::store::{Packer, Record};
use crate::sample::tidy::{Losses, Rule};
use crate::sample::tree::{Call, Line, Node, Span, Tree, append};
use crate::{Diagnostic, parallel};

impl Profile {
    /// Leaves one top-level function for each name. Contexts add up by their leaf; in a profile
    /// without contexts, each inlinee adds to the function of its name and becomes a call to it.
    ///
    /// ```
    /// use profseal::sample::{Format, Profile, WriteOptions};
    ///
    /// let mut profile = Profile::read("main:100:0\n 1: 70\n 2: square:30\n  0: 20\n  1: 10\n")?;
    /// profile.flatten();
    /// let text = profile.to_bytes(&WriteOptions::new(Format::Text))?;
    /// assert_eq!(text, b"main:90:70\n 1: 70\n 2: 20 square:20\nsquare:30:20\n 0: 20\n 1: 10\n");
    /// # Ok::<(), profseal::Diagnostic>(())
    /// ```
    pub fn flatten(&mut self) -> Vec<Diagnostic> {
        let lost =
            if self.traits().context_sensitive { self.flatten_contexts() } else { self.flatten_inlinees() };
        self.finish_change(&lost)
    }

    fn flatten_contexts(&mut self) -> Vec<(Record, Losses)> {
        let contents = &mut self.contents;
        let leaves: Vec<u32> =
            (0..contents.key_count() as u32).map(|key| contents.leaf(Key(key)).0).collect();
        contents.store.rekey(&leaves);
        (contents.traits.context_sensitive, contents.contexts) = Default::default();
        contents.store.fold_with(Rule::Merge, |_, tree| tree.root.attributes = None)
    }

    fn flatten_inlinees(&mut self) -> Vec<(Record, Losses)> {
        let packers = parallel::map(&self.batches(), |records| {
            let (mut inlinees, mut functions, mut flat) = <(Packer, Packer, Tree)>::default();
            self.visit(records, |record, function| {
                let tree = &function.tree;
                for inlinee in &tree.inlinees {
                    outline(tree, inlinee, &mut flat);
                    inlinees.pack(Key(inlinee.name.0), 0, &flat);
                }
                outline(tree, &tree.root, &mut flat);
                flat.root.attributes.get_or_insert_default();
                functions.pack(record.key, 0, &flat);
            });
            (inlinees, functions)
        });
        // A function's own version comes last, so that its checksum and attributes stand.
        let (inlinees, functions): (Vec<_>, Vec<_>) = packers.into_iter().unzip();
        self.contents.store = inlinees.into_iter().chain(functions).collect();
        self.contents
            .store
            .fold_with(Rule::Repeat, |_, tree| tree.root.head = tree.entry_estimate(&tree.root))
    }
}

/// Makes `flat` a function with the samples of `node`, which calls what `node` has inlined.
fn outline(tree: &Tree, node: &Node, flat: &mut Tree) {
    flat.clear();
    for line in tree.lines_of(node) {
        flat.lines.push(Line { calls: append(&mut flat.calls, &tree.calls[line.calls.range()]), ..*line });
    }
    let mut total = node.total;
    for inlinee in tree.inlinees_of(node) {
        let count = tree.entry_estimate(inlinee);
        let calls = append(&mut flat.calls, &[Call { name: inlinee.name, count }]);
        flat.lines.push(Line { location: inlinee.location, count, calls });
        total = total.saturating_sub(inlinee.total).saturating_add(count);
    }
    let (lines, vtables) =
        (Span::since(0, &flat.lines), append(&mut flat.vtables, &tree.vtables[node.vtables.range()]));
    let (checksum, attributes) = (node.checksum, node.attributes);
    flat.pending.push(Node { total, checksum, attributes, lines, vtables, ..Node::default() });
    flat.tidy(Rule::Repeat);
}
