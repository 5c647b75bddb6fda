//! A program that was built with an address map: its functions, their blocks and their code.

mod cfg;
mod decode;
mod image;
mod locate;
pub mod map;
mod modules;
mod pointers;
mod successors;

use foldhash::HashMap;
use object::{Object, ObjectSection, SectionFlags};
use smallvec::SmallVec;

pub(crate) use cfg::Cfg;
pub(crate) use image::Image;
pub(crate) use locate::{Locator, Spot};
use map::{Encoding, Record};

use crate::cursor::{Cursor, Region};
use crate::{Code, Diagnostic, Result, elf};

const ADDRESS_MAP: u32 = 0x6fff_4c0a;
const BUILD_WITH_MAP: &str = "compile with -fbasic-block-address-map or, with -flto, link with \
    -Wl,--lto-basic-block-address-map; llvm-strip drops the map unless given --keep-section=.llvm_bb_addr_map";

/// An executable, a shared object or a relocatable object.
pub struct Binary<'a> {
    pub(crate) image: Image<'a>,
    functions: Vec<MappedFunction<'a>>,
}

/// A function that the address map covers.
#[derive(Clone, Debug)]
pub struct MappedFunction<'a> {
    /// The symbols at its entry. There is at least one.
    pub names: Vec<&'a [u8]>,
    /// Its blocks.
    pub record: Record,
}

impl<'a> Binary<'a> {
    /// Reads the address map and the symbols of an ELF file.
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let image = Image::open(file)?;
        let records = records(&image)?;
        if records.is_empty() {
            return Err(Diagnostic::new(Code::NoAddressMap, "the binary has no address map")
                .with_help(BUILD_WITH_MAP));
        }
        let mut names: HashMap<u64, Vec<&[u8]>> = HashMap::default();
        for symbol in elf::functions(&image.elf)? {
            // A profile cannot spell any other name.
            if !symbol.name.is_empty() && !symbol.name.iter().any(u8::is_ascii_whitespace) {
                names.entry(image.symbol_address(&symbol)).or_default().push(symbol.name);
            }
        }
        // Code that the linker folded or dropped may leave a record behind.
        let named =
            |record: Record| Some(MappedFunction { names: names.remove(&record.parts[0].address)?, record });
        let functions: Vec<MappedFunction> = records.into_iter().filter_map(named).collect();
        if functions.is_empty() {
            return Err(Diagnostic::new(Code::NoAddressMap, "no symbol names a function of the address map")
                .with_help("pass the binary as it was before stripping"));
        }
        Ok(Self { image, functions })
    }

    /// In the order of the address map.
    pub fn functions(&self) -> &[MappedFunction<'a>] {
        &self.functions
    }

    /// For each symbol, the functions that have it. Local functions may share one.
    pub(crate) fn by_name(&self) -> HashMap<&'a [u8], SmallVec<[usize; 1]>> {
        let mut by_name: HashMap<_, SmallVec<_>> = HashMap::default();
        for (index, function) in self.functions.iter().enumerate() {
            function.names.iter().for_each(|&name| by_name.entry(name).or_default().push(index));
        }
        by_name
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.functions.iter().map(|function| &function.record)
    }

    /// Whether any function has block hashes. A library that was built without them does not spoil the rest.
    pub(crate) fn has_hashes(&self) -> bool {
        self.records().any(Record::has_hashes)
    }

    pub(crate) fn require_blocks(&self) -> Result<()> {
        if self.records().all(Record::has_blocks) {
            return Ok(());
        }
        Err(Diagnostic::new(Code::NoAddressMap, "the address map leaves out the blocks")
            .with_help("compile without -mllvm -basic-block-address-map-skip-bb-entries"))
    }

    /// Fails unless every function has blocks, and edges that are recorded or can be derived.
    pub(crate) fn require_graphs(&self) -> Result<()> {
        if self.image.is_x86_64() || self.records().all(Record::has_successors) {
            return self.require_blocks();
        }
        let message = "the address map has no successors, and they can be derived only from x86-64 code";
        Err(Diagnostic::new(Code::NoAddressMap, message)
            .with_help("compile with -mllvm -pgo-analysis-map=br-prob"))
    }
}

fn records(image: &Image) -> Result<Vec<Record>> {
    let (elf, mut records) = (&image.elf, Vec::new());
    let is_map = |flags| matches!(flags, SectionFlags::Elf { sh_type, .. } if sh_type.0 == ADDRESS_MAP);
    for section in elf.sections().filter(|section| is_map(section.flags())) {
        let contents = elf::contents(&section)?;
        let is_stored_as_is = matches!(contents, std::borrow::Cow::Borrowed(_));
        let start = section.file_range().filter(|_| is_stored_as_is).map(|(offset, _)| offset as usize);
        let relocations: HashMap<u64, object::Relocation> = section.relocations().collect();
        let relocate = |offset: usize, stored: u64| {
            if !image.is_relocatable() {
                return Some(stored);
            }
            let relocation = relocations.get(&(offset as u64))?;
            let addend = if relocation.has_implicit_addend() { stored } else { relocation.addend() as u64 };
            Some(image.relocation_base(relocation)?.wrapping_add(addend))
        };
        let encoding =
            Encoding { is_64_bit: elf.is_64(), is_big_endian: !elf.is_little_endian(), relocate: &relocate };
        records
            .extend(map::read(Cursor::new(&contents, Region { section: "address map", start }), &encoding)?);
    }
    Ok(records)
}
