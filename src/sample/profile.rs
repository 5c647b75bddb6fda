//! A whole profile in memory.

use std::fmt;
use std::io::Write;
use std::slice;

use super::contents::Contents;
use super::function::{Function, Names};
use super::model::{Key, Location, NameId, Traits};
use super::name::Guid;
use super::store::Record;
use super::text::print::{print_key, print_location};
use super::tidy::Rule;
use super::tree::Tree;
use crate::stream::{Sink, stream};
use crate::{Code, Diagnostic, Result, cache, limits, parallel};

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
        self.contents.symbols.names.iter()
    }

    /// The symbols that are known only by their GUIDs, sorted.
    pub fn symbol_guids(&self) -> &[Guid] {
        &self.contents.symbols.guids
    }

    /// Adds to the symbols that are known only by their GUIDs.
    pub fn add_symbol_guids(&mut self, guids: impl IntoIterator<Item = Guid>) {
        self.contents.symbols.guids.extend(guids);
        self.contents.symbols.sort();
    }

    /// Adds to the symbol list. A NUL separates symbols, as it does in a file.
    pub fn add_symbols<'a>(&mut self, symbols: impl IntoIterator<Item = &'a [u8]>) {
        for symbol in symbols.into_iter().flat_map(|symbol| symbol.split(|&byte| byte == 0)) {
            self.contents.symbols.names.push(symbol);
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
        self.label(record.key, function);
    }

    fn label(&self, key: Key, function: &mut Function) {
        function.tree.root.name = self.contents.leaf(key);
        function.frames.clear();
        function.frames.extend_from_slice(self.contents.frames(key));
    }

    /// Prints the name or context that `key` stands for, as `show` does.
    pub(crate) fn print_key(&self, out: &mut Sink, key: Key) {
        let mut function = self.blank_function();
        self.label(key, &mut function);
        print_key(out, &function, print_location);
    }

    /// What [`print_key`](Self::print_key) prints.
    pub(crate) fn spell(&self, key: Key) -> Result<Vec<u8>> {
        let frames = self.contents.frames(key).iter();
        let length: usize = frames.map(|frame| self.contents.names.get(frame.name.0).len()).sum();
        if length > limits::CONTEXT_TEXT {
            let (context, limit) = (self.contents.describe(key), limits::CONTEXT_TEXT);
            return Err(Diagnostic::new(
                Code::Limit,
                format!("{context} is longer than the limit of {limit} bytes"),
            ));
        }
        let mut text = Vec::with_capacity(length);
        Sink::collect(&mut text, |out| self.print_key(out, key));
        Ok(text)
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

    /// What `work` makes of each function, on all threads.
    pub(crate) fn map_functions<R: Send>(&self, work: impl Fn(&Function) -> R + Sync) -> Vec<R> {
        let batches = parallel::map(&self.batches(), |records| {
            let mut results = Vec::with_capacity(records.len());
            self.visit(records, |_, function| results.push(work(function)));
            results
        });
        batches.into_iter().flatten().collect()
    }

    /// The first function that is `wanted`.
    pub(crate) fn find_function(&self, wanted: impl Fn(&Function) -> bool + Sync) -> Option<&Record> {
        // Often that is in the first batch, which is not worth waking threads for.
        let search = |records: &&[Record]| {
            let mut first = None;
            self.visit(records, |record, function| first = first.or(wanted(function).then_some(record.key)));
            first
        };
        let batches = self.batches();
        let (first, others) = batches.split_first()?;
        let key = search(first).or_else(|| parallel::map(others, search).into_iter().flatten().next())?;
        self.records().iter().find(|record| record.key == key)
    }

    /// Describes the first function with a line that LLVM reads from text but not from a binary file.
    pub(crate) fn find_long_line(&self) -> Option<String> {
        let last_line = |function: &Function| {
            function.frames.iter().map(|frame| frame.location.line).fold(function.tree.last_line(), u32::max)
        };
        let record = self.find_function(|function| last_line(function) > Location::MAX_LINE)?;
        let (function, line) = (self.contents.describe(record.key), last_line(&self.function(record)));
        Some(format!("{function} has line offset {line}, above {}", Location::MAX_LINE))
    }

    /// The records, in runs that are worth a thread's while.
    pub(crate) fn batches(&self) -> Vec<&[Record]> {
        parallel::batches(self.records(), parallel::BATCH_BYTES, Record::size)
    }

    /// Writes what `print` makes of each function, in order.
    pub(crate) fn print_functions(
        &self,
        out: &mut (dyn Write + Send),
        print: impl Fn(&Function, &mut Sink) + Sync,
    ) -> Result<()> {
        let render = |batch: &&[Record], text: &mut Sink| {
            let name = |id: NameId| self.contents.names.get(id.0);
            cache::warm(batch.iter().map(|record| name(self.contents.leaf(record.key))));
            batch.iter().for_each(|record| {
                cache::warm(self.contents.frames(record.key).iter().map(|frame| name(frame.name)))
            });
            self.visit(batch, |_, function| {
                cache::warm(function.tree.names().map(name));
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
