//! Reads text. A large file is cut between functions, and each piece is parsed on its own thread.

use std::ops::Range;

use super::FRAME_SEPARATOR;
use super::line::{Lexer, Line, whole_number};
use super::quirk::{Quirk, Quirks};
use crate::diagnostic::quoted;
use crate::sample::contents::Contents;
use crate::sample::model::{Attributes, Frame, Key, Location, NameId, Traits};
use crate::sample::name::Guid;
use crate::sample::read::ReadOptions;
use crate::sample::release::Feature;
use crate::sample::store::Packer;
use crate::sample::tidy::Rule;
use crate::sample::tree::{Call, Mark, Node, TreeBuilder, Vtable};
use crate::{Code, Diagnostic, Place, Result, Source, parallel, signature};

/// Each piece holds its own copy of the names that it uses, so more would cost more than they gain.
const MOST_PIECES: usize = 8;
/// How much mapped text a piece reads before it gives the pages back.
const RELEASE_BYTES: usize = 2 << 20;

/// The settled profile, and what only the compiler would trip on.
pub(crate) fn read(source: Source, options: &ReadOptions) -> Result<(Contents, Quirks)> {
    let text = source.bytes;
    let mut preamble = Parser::new(source, 0..text.len(), Traits::default(), u32::MAX);
    let start = preamble.preamble()?;
    let (mut contents, mut quirks) = preamble.finish();
    contents.traits = options.adjust(contents.traits);

    let pieces = parallel::try_map(&pieces(text, start), |piece| {
        let mut parser =
            Parser::new(source, piece.clone(), contents.traits, options.discriminator_mask(contents.traits));
        parser.functions()?;
        Ok(parser.finish())
    })?;
    for (piece, piece_quirks) in pieces {
        contents.absorb(piece);
        quirks.extend(piece_quirks);
    }

    if let Some((first, _)) = contents.settle(Rule::Repeat).iter().min_by_key(|(first, _)| first.offset) {
        return Err(overflow(&contents, first.key).at(Place::in_text(text, first.offset)));
    }
    let unchecked =
        contents.store.records.iter().filter(|record| contents.traits.probe_based && !record.has_checksum);
    if let Some(record) = unchecked.min_by_key(|record| record.offset) {
        let message =
            format!("{} has no `!CFGChecksum` line, but other functions have", contents.describe(record.key));
        return Err(Diagnostic::new(Code::MixedProfile, message)
            .at(Place::in_text(text, record.offset))
            .with_help("keep probe-based and line-based profiles in separate files"));
    }
    if !text.ends_with(b"\n") {
        quirks.note(Quirk::NoFinalLineFeed, text.len());
    }
    Ok((contents, quirks))
}

fn find_stray_byte(names: &[u8]) -> Option<usize> {
    memchr::memchr2(0, b'\r', names)
}

fn overflow(contents: &Contents, key: Key) -> Diagnostic {
    Diagnostic::new(
        Code::CounterOverflow,
        format!("repeated counts in {} add up to more than 2^64 - 1", contents.describe(key)),
    )
}

/// Cuts `text[start..]` before function headers.
fn pieces(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let count = parallel::lanes((text.len() - start) / 4).min(MOST_PIECES);
    let mut cuts = vec![start];
    for piece in 1..count {
        let from = cuts[piece - 1].max(start + (text.len() - start) / count * piece);
        let mut line_starts = memchr::memchr_iter(b'\n', &text[from..]).map(|newline| from + newline + 1);
        let is_header =
            |&line: &usize| text.get(line).is_some_and(|byte| byte.is_ascii_graphic() && *byte != b'#');
        cuts.push(line_starts.find(is_header).unwrap_or(text.len()));
    }
    cuts.push(text.len());
    cuts.array_windows().map(|&[start, end]| start..end).collect()
}

struct Parser<'a> {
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
    fn new(source: Source<'a>, range: Range<usize>, traits: Traits, discriminator_mask: u32) -> Self {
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

    fn finish(self) -> (Contents, Quirks) {
        (Contents { store: self.packer.into(), ..self.contents }, self.lexer.quirks)
    }

    /// Reads up to the first function, which decides what kind the profile is. Returns where that starts.
    fn preamble(&mut self) -> Result<usize> {
        let mut has_marker = false;
        while let line @ [_, ..] = self.lexer.rest() {
            match self.lexer.next() {
                Ok((0, Line::Nothing)) => {}
                Ok((_, Line::Nothing)) => self.lexer.note(Quirk::UnskippedLine, line),
                Ok((_, Line::Marker(marker))) => {
                    self.marker(marker, true)?;
                    has_marker = true;
                }
                Ok((_, Line::Header { key, .. })) => {
                    self.contents.traits.context_sensitive = key.starts_with(b"[");
                    return Ok(self.lexer.offset(line));
                }
                _ => {
                    return Err(signature::foreign_file(self.source.bytes, "a sample profile")
                        .unwrap_or_else(|| self.unrecognized(line)));
                }
            }
        }
        if !has_marker {
            let found =
                if self.source.bytes.is_empty() { "is empty" } else { "has only blank lines and comments" };
            return Err(Diagnostic::new(Code::EmptyFile, format!("the file {found}"))
                .with_help("check the step that wrote it"));
        }
        Ok(self.source.bytes.len())
    }

    fn unrecognized(&self, line: &[u8]) -> Diagnostic {
        let first_line = line.split(|&byte| byte == b'\n').next().unwrap_or_default();
        if let Some(position) =
            memchr::memchr(b'\r', first_line.trim_ascii_end()).filter(|_| !first_line.contains(&0))
        {
            let error = self.lexer.error(
                &first_line[position..],
                Code::TextSyntax,
                "found a carriage return without a line feed",
            );
            return error.with_help("end lines with LF or CRLF");
        }
        let message = format!(
            "this is no sample profile: expected a binary magic number or a header `NAME:TOTAL:HEAD`, found {}",
            quoted(first_line)
        );
        self.lexer.error(line, Code::UnrecognizedFormat, message)
    }

    fn marker(&mut self, marker: &'a [u8], in_preamble: bool) -> Result<()> {
        let traits = &mut self.contents.traits;
        let (flag, quirk) = match marker {
            b"fs" => (&mut traits.fs_discriminators, Quirk::FsMarker),
            b"partial" => (&mut traits.partial, Quirk::IgnoredMarker),
            b"pre-inlined" => (&mut traits.pre_inlined, Quirk::IgnoredMarker),
            b"md5" => (&mut traits.md5, Quirk::Md5Marker),
            b"uniq" if traits.md5 => (&mut traits.unique_suffixes, Quirk::Md5Marker),
            _ => return self.symbol(marker),
        };
        if !*flag && !in_preamble && marker != b"pre-inlined" {
            let message =
                format!("{} describes the whole profile, but comes after its first function", quoted(marker));
            return Err(self
                .lexer
                .error(marker, Code::TextSyntax, message)
                .with_help("combine profiles with `profseal merge`"));
        }
        *flag = true;
        self.lexer.note(quirk, marker);
        Ok(())
    }

    /// `symbol NAME` or `guid NUMBER`
    fn symbol(&mut self, marker: &'a [u8]) -> Result<()> {
        let (word, rest) = marker.split_at(marker.iter().take_while(|&&byte| !super::is_blank(byte)).count());
        self.check_name(rest)?;
        match (word, whole_number(rest.trim_ascii())) {
            (b"symbol", _) => _ = self.contents.symbols.names.push(rest.trim_ascii_start()),
            (b"guid", Some(guid)) => self.contents.symbols.guids.push(Guid(guid)),
            _ => {
                return Err(self
                    .lexer
                    .expected("`fs`, `partial`, `md5`, `symbol NAME` or `guid NUMBER`", marker));
            }
        }
        self.lexer.note(Quirk::IgnoredMarker, marker);
        Ok(())
    }

    /// Reads a piece that starts with a header.
    fn functions(&mut self) -> Result<()> {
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

    /// `[main:3 @ parse:1.2 @ next]`
    fn context(&mut self, header: &'a [u8]) -> Result<()> {
        let [b'[', inner @ .., last] = header else {
            return Err(self.lexer.expected("a context in brackets", header));
        };
        if *last != b']' {
            return Err(self.lexer.expected("a context that ends in `]`", header));
        }
        self.frames.clear();
        let mut rest = inner;
        while !rest.is_empty() {
            let separator = memchr::memchr_iter(b'@', rest)
                .find(|&at| at > 0 && rest[at - 1..].starts_with(FRAME_SEPARATOR));
            let frame;
            (frame, rest) = separator.map_or((rest, &[][..]), |at| (&rest[..at - 1], &rest[at + 2..]));
            let (name, location) = match memchr::memchr(b':', frame) {
                Some(colon) => (&frame[..colon], self.frame_location(&frame[colon + 1..])),
                None => (frame, Location::default()),
            };
            let name = self.name(name);
            self.frames.push(Frame { name, location });
        }
        if self.frames.is_empty() {
            return Err(self.lexer.expected("a context with a frame", header));
        }
        Ok(())
    }

    /// As in LLVM, the line is signed and a field that does not parse is 0.
    fn frame_location(&mut self, text: &[u8]) -> Location {
        let (line, discriminator) =
            memchr::memchr(b'.', text).map_or((text, &b"0"[..]), |dot| (&text[..dot], &text[dot + 1..]));
        let (sign, digits) = line.strip_prefix(b"-").map_or((1, line), |digits| (-1, digits));
        let line = whole_number(digits).and_then(|line| i32::try_from(sign * i128::from(line)).ok());
        let discriminator =
            whole_number(discriminator).and_then(|discriminator| u32::try_from(discriminator).ok());
        if line.is_none() || discriminator.is_none() {
            self.lexer.note(Quirk::CutFrame, text);
        }
        Location::new(line.unwrap_or(0).cast_unsigned(), discriminator.unwrap_or(0))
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
