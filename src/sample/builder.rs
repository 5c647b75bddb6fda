//! Makes a profile from samples in any order.

use super::contents::Contents;
use super::function::{Body, Function};
use super::model::{Attributes, Frame, Key, Location, NameId, Traits};
use super::name::Name;
use super::profile::Profile;
use super::store::Packer;
use super::tidy::Rule;
use super::tree::{Call, Node, TreeBuilder, Vtable};
use crate::{Code, Diagnostic, Result};

/// Makes a [`Profile`]. Anything that is added twice adds up, and counts saturate.
///
/// ```
/// use profseal::sample::{Builder, Format, Traits, WriteOptions};
///
/// let mut builder = Builder::new(Traits::default());
/// builder.function("main", 100, 1, |main| {
///     main.line(1, 70).call(1, "puts", 70);
///     main.inlinee(2, "square", 30, |square| {
///         square.line(0, 30);
///     });
/// });
/// let text = builder.finish()?.to_bytes(&WriteOptions::new(Format::Text))?;
/// assert_eq!(text, b"main:100:1\n 1: 70 puts:70\n 2: square:30\n  0: 30\n");
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub struct Builder {
    body: BodyBuilder,
    packer: Packer,
}

/// Adds samples to one function or inlinee.
pub struct BodyBuilder {
    contents: Contents,
    nodes: TreeBuilder,
    /// The first mistake, which [`Builder::finish`] reports.
    mistake: Option<Diagnostic>,
}

impl Builder {
    /// Starts a profile with these traits. Under `md5`, names are hashed as they are added. A checksum
    /// on a top-level function adds `probe_based`, and [`Attributes::SHOULD_BE_INLINED`] adds `pre_inlined`.
    pub fn new(traits: Traits) -> Self {
        let traits = Traits { unique_suffixes: traits.unique_suffixes && traits.md5, ..traits };
        let contents = Contents { traits, ..Contents::default() };
        Self {
            body: BodyBuilder { contents, nodes: TreeBuilder::default(), mistake: None },
            packer: Packer::default(),
        }
    }

    /// Adds a function to a profile that is not context-sensitive.
    pub fn function<'a>(
        &mut self,
        name: impl Into<Name<'a>>,
        total: u64,
        head: u64,
        fill: impl FnOnce(&mut BodyBuilder),
    ) {
        if self.body.contents.traits.context_sensitive {
            return self
                .body
                .fail(Code::MixedProfile, "a function without a context in a context-sensitive profile");
        }
        let key = Key(self.body.intern(name.into()).0);
        self.pack(key, total, head, fill);
    }

    /// Adds a calling context, from the outermost caller to the leaf, to a context-sensitive profile.
    pub fn context<'a>(
        &mut self,
        frames: impl IntoIterator<Item = (Name<'a>, Location)>,
        total: u64,
        head: u64,
        fill: impl FnOnce(&mut BodyBuilder),
    ) {
        let frames: Vec<Frame> = frames
            .into_iter()
            .map(|(name, location)| Frame { name: self.body.intern(name), location })
            .collect();
        if frames.is_empty() {
            return self.body.fail(Code::BadRecord, "a context without frames");
        }
        if !self.body.contents.traits.context_sensitive {
            return self
                .body
                .fail(Code::MixedProfile, "a context in a profile that is not context-sensitive");
        }
        let key = Key(self.body.contents.contexts.intern(&frames));
        self.pack(key, total, head, fill);
    }

    /// Adds a copy of another profile's function.
    pub fn copy(&mut self, function: &Function) {
        let (body, head) = (function.body(), function.head());
        if function.context().len() == 0 {
            self.function(function.name(), body.total(), head, |copy| copy.copy(body));
        } else {
            self.context(function.context(), body.total(), head, |copy| copy.copy(body));
        }
    }

    /// Adds a name that need not be used.
    pub(super) fn mention(&mut self, name: Name) {
        self.body.intern(name);
    }

    fn pack(&mut self, key: Key, total: u64, head: u64, fill: impl FnOnce(&mut BodyBuilder)) {
        self.body.nest(Node { total, head, ..Node::default() }, fill);
        let tree = &mut self.body.nodes.tree;
        tree.tidy(Rule::Repeat);
        self.body.contents.traits.probe_based |= tree.root.checksum.is_some_and(|checksum| checksum != 0);
        self.packer.pack(key, 0, tree);
        tree.clear();
    }

    /// The profile, or the first mistake made in building it.
    pub fn finish(self) -> Result<Profile> {
        if let Some(mistake) = self.body.mistake {
            return Err(mistake);
        }
        let mut contents = Contents { store: self.packer.into(), ..self.body.contents };
        contents.settle(Rule::Repeat);
        Ok(Profile { contents })
    }
}

impl BodyBuilder {
    /// Adds samples to a line.
    pub fn line(&mut self, location: impl Into<Location>, count: u64) -> &mut Self {
        self.nodes.line(location.into(), count, self.nodes.tree.calls.len());
        self
    }

    /// Adds calls from a line, whose own count stays as it is.
    pub fn call<'a>(
        &mut self,
        location: impl Into<Location>,
        callee: impl Into<Name<'a>>,
        count: u64,
    ) -> &mut Self {
        let name = self.intern(callee.into());
        self.nodes.tree.calls.push(Call { name, count });
        self.nodes.line(location.into(), 0, self.nodes.tree.calls.len() - 1);
        self
    }

    /// Adds sightings of a vtable at a virtual call.
    pub fn vtable<'a>(
        &mut self,
        location: impl Into<Location>,
        vtable: impl Into<Name<'a>>,
        count: u64,
    ) -> &mut Self {
        let name = self.intern(vtable.into());
        self.nodes.vtable(Vtable { location: location.into(), name, count });
        self
    }

    /// Adds an inlined function.
    pub fn inlinee<'a>(
        &mut self,
        location: impl Into<Location>,
        name: impl Into<Name<'a>>,
        total: u64,
        fill: impl FnOnce(&mut Self),
    ) -> &mut Self {
        let name = self.intern(name.into());
        self.nest(Node { location: location.into(), name, total, ..Node::default() }, fill);
        self
    }

    /// Sets the checksum of the control flow.
    pub fn checksum(&mut self, checksum: u64) -> &mut Self {
        self.nodes.node().checksum = Some(checksum);
        self
    }

    /// Sets the inlining decisions.
    pub fn attributes(&mut self, attributes: Attributes) -> &mut Self {
        self.nodes.node().attributes = Some(attributes);
        self.contents.traits.pre_inlined |= attributes.contains(Attributes::SHOULD_BE_INLINED);
        self
    }

    fn copy(&mut self, body: Body) {
        self.checksum(body.checksum()).attributes(body.attributes());
        for line in body.lines() {
            self.line(line.location(), line.count());
            line.calls().for_each(|(callee, count)| _ = self.call(line.location(), callee, count));
        }
        for inlinee in body.inlinees() {
            self.inlinee(inlinee.location(), inlinee.name(), inlinee.total(), |copy| copy.copy(inlinee));
        }
        body.vtables().for_each(|(location, vtable, count)| _ = self.vtable(location, vtable, count));
    }

    fn nest(&mut self, node: Node, fill: impl FnOnce(&mut Self)) {
        let depth = self.nodes.depth();
        match self.nodes.enter(node) {
            Ok(()) => fill(self),
            Err(too_deep) => _ = self.mistake.get_or_insert(too_deep),
        }
        self.nodes.leave_to(depth);
    }

    fn intern(&mut self, name: Name) -> NameId {
        if self.contents.traits.md5 {
            self.contents.traits.unique_suffixes |= name.has_unique_suffix();
            return NameId(self.contents.names.intern(&name.guid().stored()));
        }
        match name {
            Name::Guid(_) => {
                self.fail(Code::MixedProfile, &format!("{name:?} in a profile without the md5 trait"))
            }
            Name::Text(text) if text.contains(&0) => {
                self.fail(Code::BadRecord, &format!("a NUL in the name {name:?}"))
            }
            Name::Text(_) => {}
        }
        NameId(self.contents.names.intern(name.text().unwrap_or_default()))
    }

    fn fail(&mut self, code: Code, found: &str) {
        self.mistake.get_or_insert_with(|| Diagnostic::new(code, format!("found {found}")));
    }
}
