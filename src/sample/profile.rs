//! A whole profile in memory.

use std::fmt;
use std::io::Write;
use std::slice;

use super::contents::Contents;
use super::function::{Function, Names};
use super::model::{Location, Traits};
use super::store::Record;
use super::tidy::Rule;
use super::tree::Tree;
use crate::stream::stream;
use crate::{Result, cache, parallel};

/// A whole profile, held in about the memory of its binary file.
///
/// Each function stands once, in LLVM's order: by falling total, then by name or context.
#[derive(Clone, Default)]
pub struct Profile {
    /// Settled.
    pub(crate) contents: Contents,
}

impl Profile {
    /// What holds for the whole profile.
    pub fn traits(&self) -> Traits {
        self.contents.traits
    }

    /// Marks the profile as partial: a function without samples is then unknown, not cold.
    pub fn set_partial(&mut self) {
        self.contents.traits.partial = true;
    }

    /// The number of top-level functions, or of contexts.
    pub fn len(&self) -> usize {
        self.records().len()
    }

    /// Whether there are no functions.
    pub fn is_empty(&self) -> bool {
        self.records().is_empty()
    }

    /// The functions, each decoded as it is reached.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.records().iter().map(|record| self.function(record))
    }

    /// The functions of the profiled binary, sorted. One that is listed but has no samples is cold.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.contents.symbols.iter()
    }

    /// Adds to the symbol list. A NUL separates symbols, as it does in a file.
    pub fn add_symbols<'a>(&mut self, symbols: impl IntoIterator<Item = &'a [u8]>) {
        for symbol in symbols.into_iter().flat_map(|symbol| symbol.split(|&byte| byte == 0)) {
            self.contents.symbols.push(symbol);
        }
        self.contents.symbols.sort();
    }

    /// Empties the symbol list.
    pub fn clear_symbols(&mut self) {
        self.contents.symbols = Default::default();
    }

    pub(crate) fn records(&self) -> &[Record] {
        &self.contents.store.records
    }

    pub(crate) fn function(&self, record: &Record) -> Function<'_> {
        let mut function = self.blank_function();
        self.unpack(record, &mut function);
        function
    }

    fn blank_function(&self) -> Function<'_> {
        Function { names: Names::Profile(&self.contents), frames: Vec::new(), tree: Tree::default() }
    }

    fn unpack(&self, record: &Record, function: &mut Function) {
        self.contents.store.unpack(slice::from_ref(record), Rule::Repeat, &mut function.tree);
        function.tree.root.name = self.contents.leaf(record.key);
        function.frames.clear();
        function.frames.extend_from_slice(self.contents.frames(record.key));
    }

    /// Calls `visit` on each of `records`, decoding them all into the same memory.
    pub(crate) fn visit<'a>(&'a self, records: &[Record], mut visit: impl FnMut(&Record, &mut Function<'a>)) {
        let mut function = self.blank_function();
        self.contents.store.warm(records);
        if self.traits().context_sensitive {
            cache::warm(records.iter().map(|record| self.contents.frames(record.key)));
        }
        for record in records {
            self.unpack(record, &mut function);
            visit(record, &mut function);
        }
    }

    /// Describes the first function with a line that LLVM reads from text but not from a binary file.
    pub(crate) fn find_long_line(&self) -> Option<String> {
        self.records().iter().zip(self.functions()).find_map(|(record, function)| {
            let line = function
                .frames
                .iter()
                .map(|frame| frame.location.line)
                .fold(function.tree.last_line(), u32::max);
            let function = || self.contents.describe(record.key);
            (line > Location::MAX_LINE)
                .then(|| format!("{} has line offset {line}, above {}", function(), Location::MAX_LINE))
        })
    }

    /// The records, in runs that are worth a thread's while.
    pub(crate) fn batches(&self) -> Vec<&[Record]> {
        parallel::batches(self.records(), parallel::BATCH_BYTES, Record::size)
    }

    /// Writes what `print` makes of each function, in order.
    pub(crate) fn print_functions(
        &self,
        out: &mut (dyn Write + Send),
        print: impl Fn(&Function, &mut Vec<u8>) + Sync,
    ) -> Result<()> {
        let render = |batch: &&[Record], text: &mut Vec<u8>| {
            self.visit(batch, |_, function| {
                let frames = function.frames.iter().map(|frame| frame.name);
                let names = frames.chain([function.tree.root.name]).chain(function.tree.names());
                cache::warm(names.map(|name| self.contents.names.get(name.0)));
                print(function, text);
            });
        };
        // Text can be fifty times the size of its records, and a batch of it should fit in a core's cache.
        let batches = parallel::batches(self.records(), parallel::BATCH_BYTES / 8, Record::size);
        Ok(stream(&batches, parallel::lanes(4 * self.contents.store.bytes()), out, render)?)
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile")
            .field("traits", &self.traits())
            .field("functions", &self.len())
            .finish_non_exhaustive()
    }
}
