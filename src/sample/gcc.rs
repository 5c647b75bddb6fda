//! Reads GCC's AutoFDO format, in the one version that LLVM reads.

use super::contents::Contents;
use super::model::{Key, Location, NameId, Traits};
use super::store::Packer;
use super::tidy::Rule;
use super::tree::{Call, Node, Tree, TreeBuilder};
use crate::cursor::{Cursor, Region};
use crate::{Code, Result};

pub(crate) const MAGIC: &[u8] = b"adcg*704\0";
const HEADER_SIZE: usize = 12;
const NAMES_TAG: u32 = 0xaa00_0000;
const FUNCTIONS_TAG: u32 = 0xac00_0000;
const INDIRECT_CALL_HISTOGRAM: u32 = 7;

/// The settled profile.
pub(crate) fn read(file: &[u8], traits: Traits) -> Result<Contents> {
    let mut contents = Contents { traits, ..Contents::default() };
    let mut reader = Reader {
        cursor: Cursor::new(file, Region::file("header")),
        nodes: TreeBuilder::default(),
        names: Vec::new(),
    };
    reader.cursor.take(HEADER_SIZE)?;
    for _ in 0..reader.section(NAMES_TAG, "name table")? {
        let words = reader.cursor.u32()? as usize;
        let padded = reader.cursor.take(words.saturating_mul(4))?;
        let name = padded.split(|&byte| byte == 0).next().unwrap_or_default();
        reader.names.push(NameId(contents.names.intern(name)));
    }

    let (mut packer, mut has_samples) = (Packer::default(), vec![false; contents.names.len()]);
    for _ in 0..reader.section(FUNCTIONS_TAG, "function records")? {
        let (offset, head) = (reader.cursor.position(), reader.cursor.u64()?);
        reader.function(Node { head, ..Node::default() })?;
        let tree = &mut reader.nodes.tree;
        tree.tidy(Rule::Repeat);
        let name = tree.root.name;
        // Aliases repeat a body, which must count once.
        if has_samples[name.index()] {
            keep_only_shape(tree);
        }
        has_samples[name.index()] |= tree.root.total != 0;
        packer.pack(Key(name.0), offset, tree);
        tree.clear();
    }
    contents.store = packer.into();
    contents.settle(Rule::Repeat);
    Ok(contents)
}

fn keep_only_shape(tree: &mut Tree) {
    for node in tree.inlinees.iter_mut().chain([&mut tree.root]) {
        (node.total, node.lines) = (0, Default::default());
    }
    tree.keep_only(tree.root);
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    nodes: TreeBuilder,
    names: Vec<NameId>,
}

impl Reader<'_> {
    /// Reads a section's header, and returns how many entries it has.
    fn section(&mut self, tag: u32, name: &'static str) -> Result<u32> {
        self.cursor.region = Region::file(name);
        self.expect(tag, "tag")?;
        let _length = self.cursor.u32()?;
        self.cursor.u32()
    }

    fn expect(&mut self, wanted: u32, what: &str) -> Result<()> {
        let position = self.cursor.position();
        match self.cursor.u32()? {
            found if found == wanted => Ok(()),
            found => Err(self.cursor.error_at(
                position,
                Code::BadRecord,
                format!("found {what} {found:#x}, expected {wanted:#x}"),
            )),
        }
    }

    fn name(&mut self, read: fn(&mut Cursor) -> Result<u64>) -> Result<NameId> {
        let (position, index) = (self.cursor.position(), read(&mut self.cursor)?);
        let name = usize::try_from(index).ok().and_then(|index| self.names.get(index));
        name.copied().ok_or_else(|| self.cursor.bad_index(position, index, self.names.len()))
    }

    fn location(&mut self) -> Result<Location> {
        self.cursor.u32().map(|place| Location::new(place >> 16, place & 0xffff))
    }

    /// Reads a function or an inlinee. Its total, which the format does not store, is returned too.
    fn function(&mut self, node: Node) -> Result<u64> {
        let (depth, place) = (self.nodes.depth(), self.cursor.region.place(self.cursor.position()));
        let name = self.name(|cursor| cursor.u32().map(u64::from))?;
        self.nodes.enter(Node { name, ..node }).map_err(|too_deep| too_deep.at(place))?;
        let (lines, inlinees) = (self.cursor.u32()?, self.cursor.u32()?);
        let mut total = 0u64;
        for _ in 0..lines {
            total = total.saturating_add(self.line()?);
        }
        for _ in 0..inlinees {
            let location = self.location()?;
            total = total.saturating_add(self.function(Node { location, ..Node::default() })?);
        }
        self.nodes.node().total = total;
        self.nodes.leave_to(depth);
        Ok(total)
    }

    fn line(&mut self) -> Result<u64> {
        let (location, calls, count) = (self.location()?, self.cursor.u32()?, self.cursor.u64()?);
        let first_call = self.nodes.tree.calls.len();
        for _ in 0..calls {
            self.expect(INDIRECT_CALL_HISTOGRAM, "histogram type")?;
            let call = Call { name: self.name(|cursor| cursor.u64())?, count: self.cursor.u64()? };
            self.nodes.tree.calls.push(call);
        }
        self.nodes.line(location, count, first_call);
        Ok(count)
    }
}
