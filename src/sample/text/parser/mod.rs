//! Builds the functions of one piece of text from its lines.

mod context;
mod preamble;

use std::ops::Range;

use super::line::{Lexer, Line, whole_number};
use super::quirk::{Quirk, Quirks};
use crate::diagnostic::quoted;
use crate::sample::contents::Contents;
use crate::sample::model::{Attributes, Frame, Key, Location, NameId, Traits};
use crate::sample::name::Guid;
use crate::sample::release::Feature;
use crate::sample::store::Packer;
use crate::sample::tidy::Rule;
use crate::sample::tree::{Call, Mark, Node, TreeBuilder, Vtable};
use crate::{Code, Diagnostic, Result, Source};

/// How much mapped text a piece reads before it gives the pages back.
const RELEASE_BYTES: usize = 2 << 20;

pub(super) struct Parser<'a> {
    source: Source<'a>,
    lexer: Lexer<'a>,
    contents: Contents,
    discriminator_mask: u32,
    nodes: TreeBuilder,
    packer: Packer,
    /// The header of the function being read.
    header: Option<&'a [u8]>,
    /// The names in that function, which are numbered by position until it ends, and then by `name_ids`.
    names: Vec<&'a [u8]>,
    name_ids: Vec<u32>,
    /// The depth of the last `!` line, at which no samples may follow.
    metadata_depth: usize,
    frames: Vec<Frame>,
    released: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: Source<'a>, range: Range<usize>, traits: Traits, discriminator_mask: u32) -> Self {
        Self {
            source,
            released: range.start,
            lexer: Lexer::new(source.bytes, range, traits.md5),
            contents: Contents { traits, ..Contents::default() },
            discriminator_mask,
            nodes: TreeBuilder::default(),
            packer: Packer::default(),
            header: None,
            names: Vec::new(),
            name_ids: Vec::new(),
            metadata_depth: 0,
            frames: Vec::new(),
        }
    }

    pub fn finish(self) -> (Contents, Quirks) {
        (Contents { store: self.packer.into(), ..self.contents }, self.lexer.quirks)
    }

    /// Reads a piece that starts with a header.
    pub fn functions(&mut self) -> Result<()> {
        while let at @ [_, ..] = self.lexer.rest() {
            let (depth, line) = self.lexer.next()?;
            match line {
                Line::Nothing => {}
                Line::Marker(marker) => self.marker(marker, false)?,
                Line::Header { key, total, head } => self.start_function(key, total, head)?,
                Line::Body { location, count, calls } => {
                    self.start_samples(depth, at)?;
                    self.body(location, count, calls)?;
                }
                Line::Vtables { location, counts } => {
                    self.start_samples(depth, at)?;
                    self.lexer.note(Quirk::Needs(Feature::Vtables), at);
                    self.vtables(location, counts)?;
                }
                Line::Inlinee { location, name, total } => {
                    self.start_samples(depth, at)?;
                    let inlinee = Node { location, name: self.name(name), total, ..Node::default() };
                    self.nodes.enter(inlinee).map_err(|too_deep| self.lexer.locate(at, too_deep))?;
                    self.metadata_depth = 0;
                }
                Line::Checksum(checksum) => {
                    let node = self.metadata(at, depth, Attributes::default());
                    node.checksum = node.checksum.filter(|_| checksum == 0).or(Some(checksum));
                    self.contents.traits.probe_based |= checksum != 0 && depth == 1;
                }
                Line::Attributes(attributes) => _ = self.metadata(at, depth, attributes),
                Line::Flat => {
                    self.lexer.note(Quirk::Needs(Feature::FlatMarkers), at);
                    self.metadata(at, depth, Attributes::default());
                }
            }
        }
        self.finish_function()
    }

    fn start_function(&mut self, header: &'a [u8], total: u64, head: u64) -> Result<()> {
        self.finish_function()?;
        let is_context = header.starts_with(b"[");
        if is_context != self.contents.traits.context_sensitive {
            let (this, first) =
                if is_context { ("a context", "a plain name") } else { ("a plain name", "a context") };
            return Err(self
                .lexer
                .error(
                    header,
                    Code::MixedProfile,
                    format!("found {this}, but the first function has {first}"),
                )
                .with_help("keep context-sensitive and other profiles in separate files"));
        }
        if is_context {
            self.context(header)?;
        } else {
            self.name(header);
        }
        self.header = Some(header);
        self.metadata_depth = 0;
        self.nodes.enter(Node { total, head, ..Node::default() })
    }

    fn finish_function(&mut self) -> Result<()> {
        let Some(header) = self.header.take() else { return Ok(()) };
        self.nodes.leave_to(0);
        self.intern_names()?;
        self.frames.iter_mut().for_each(|frame| frame.name.rename(&self.name_ids));
        let key = Key(if self.frames.is_empty() {
            self.name_ids[0]
        } else {
            self.contents.contexts.intern(&self.frames)
        });
        let tree = &mut self.nodes.tree;
        tree.rename(Mark::default(), &self.name_ids);
        if tree.tidy(Rule::Repeat).saturated | tree.mask(self.discriminator_mask).saturated {
            return Err(self.lexer.locate(header, overflow(&self.contents, key)));
        }
        let offset = self.lexer.offset(header);
        self.packer.pack(key, offset, tree);
        tree.clear();
        if offset - self.released > RELEASE_BYTES {
            self.source.release(self.released..offset);
            self.released = offset;
        }
        Ok(())
    }

    #[inline(always)]
    fn start_samples(&mut self, depth: usize, at: &[u8]) -> Result<()> {
        if depth == self.metadata_depth {
            return Err(self.lexer.error(
                &at[depth..],
                Code::TextSyntax,
                "found samples after their function's `!` lines, which must come last",
            ));
        }
        self.nodes.leave_to(depth);
        Ok(())
    }

    /// Every `!` line sets the attributes, as it does in LLVM.
    fn metadata(&mut self, at: &[u8], depth: usize, attributes: Attributes) -> &mut Node {
        self.nodes.leave_to(depth);
        self.metadata_depth = depth;
        self.contents.traits.pre_inlined |= attributes.contains(Attributes::SHOULD_BE_INLINED);
        let node = self.nodes.node();
        if node.attributes.replace(attributes).is_some_and(|earlier| !attributes.contains(earlier)) {
            self.lexer.note(Quirk::ErasedAttributes, at);
        }
        node
    }

    #[inline(always)]
    fn body(&mut self, location: Location, count: u64, calls: &'a [u8]) -> Result<()> {
        let first_call = self.nodes.tree.calls.len();
        if !calls.is_empty() {
            self.calls(calls)?;
        }
        self.nodes.line(location, count, first_call);
        Ok(())
    }

    fn calls(&mut self, mut text: &'a [u8]) -> Result<()> {
        let first = self.nodes.tree.calls.len();
        while !text.is_empty() {
            let (name, count) = self.lexer.call(&mut text)?;
            let call = Call { name: self.name(name), count };
            self.nodes.tree.calls.push(call);
        }
        // Of a target that one line repeats, only the last count stands.
        let calls = &mut self.nodes.tree.calls[first..];
        let name = |call: &Call| self.names[call.name.index()];
        calls.sort_by_key(name);
        for same_target in calls.chunk_by_mut(|a, b| name(a) == name(b)) {
            for earlier in same_target.iter_mut().rev().skip(1) {
                earlier.count = 0;
                self.lexer.note(Quirk::RepeatedTarget, name(earlier));
            }
        }
        Ok(())
    }

    fn vtables(&mut self, location: Location, mut text: &'a [u8]) -> Result<()> {
        let first = self.names.len();
        while !text.is_empty() {
            let (name, count) = self.lexer.vtable(&mut text)?;
            let vtable = Vtable { location, name: self.name(name), count };
            self.nodes.vtable(vtable);
        }
        let mut names = self.names[first..].to_vec();
        names.sort();
        match names.array_windows().find(|[a, b]| a == b) {
            Some([_, repeat]) => Err(self.lexer.error(
                repeat,
                Code::TextSyntax,
                format!("the line lists {} twice", quoted(repeat)),
            )),
            None => Ok(()),
        }
    }

    #[inline]
    fn name(&mut self, name: &'a [u8]) -> NameId {
        self.names.push(name);
        NameId(self.names.len() as u32 - 1)
    }

    fn intern_names(&mut self) -> Result<()> {
        self.name_ids.clear();
        if self.lexer.md5 {
            let not_guid = |name| self.lexer.expected("a decimal GUID, since the file is marked `md5`", name);
            let guids = self
                .names
                .iter()
                .map(|name| whole_number(name).map(|guid| Guid(guid).stored()).ok_or_else(|| not_guid(name)));
            let guids = guids.collect::<Result<Vec<_>>>()?;
            self.contents.names.intern_all(guids.iter().map(|guid| &guid[..]), &mut self.name_ids);
        } else {
            let checked = self.contents.names.items().len();
            self.contents.names.intern_all(self.names.iter().copied(), &mut self.name_ids);
            if find_stray_byte(&self.contents.names.items()[checked..]).is_some() {
                self.names.iter().try_for_each(|name| self.check_name(name))?;
            }
        }
        self.names.clear();
        Ok(())
    }

    fn check_name(&self, name: &[u8]) -> Result<()> {
        let Some(position) = find_stray_byte(name) else { return Ok(()) };
        let error = |found: &str| {
            self.lexer.error(
                &name[position..],
                Code::TextSyntax,
                format!("found {found} in the name {}", quoted(name)),
            )
        };
        Err(if name[position] == 0 {
            error("a NUL")
        } else {
            error("a carriage return").with_help("end lines with LF or CRLF")
        })
    }
}

fn find_stray_byte(names: &[u8]) -> Option<usize> {
    memchr::memchr2(0, b'\r', names)
}

pub(super) fn overflow(contents: &Contents, key: Key) -> Diagnostic {
    Diagnostic::new(
        Code::CounterOverflow,
        format!("repeated counts in {} add up to more than 2^64 - 1", contents.describe(key)),
    )
}
