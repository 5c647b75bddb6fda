//! The little that every subsystem needs of an ELF file.

use std::borrow::Cow;

use addr2line::gimli::{Dwarf, DwarfSections, EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionIndex, SymbolKind};
use object::{RelocationKind, RelocationTarget};

use crate::limits::InflationBudget;
use crate::{Code, Diagnostic, Place, Result};

/// A symbol that labels code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CodeSymbol<'a> {
    pub name: &'a [u8],
    pub section: SectionIndex,
    /// In a relocatable object, the offset in its section.
    pub address: u64,
    pub size: u64,
    /// No other object file could refer to it.
    pub is_internal: bool,
}

/// `object` names what is wrong, but not at which byte.
pub(crate) fn malformed(error: object::Error) -> Diagnostic {
    Diagnostic::new(Code::BadElf, format!("the binary is malformed: {error}"))
        .at(Place::Binary { section: "ELF headers", offset: 0, inflated: false })
        .with_help("it may be cut short; copy or link it again")
}

pub(crate) fn malformed_dwarf(error: addr2line::gimli::Error) -> Diagnostic {
    Diagnostic::new(Code::BadElf, format!("the binary's debug information is malformed: {error}"))
}

pub(crate) fn open(file: &[u8]) -> Result<object::File<'_>> {
    if !file.starts_with(&object::elf::ELFMAG) {
        return Err(Diagnostic::new(Code::WrongKind, "the binary is not an ELF file")
            .with_help("pass the executable, shared object or object file, before stripping"));
    }
    object::File::parse(file).map_err(malformed)
}

/// The functions that `elf` defines, in the order of its symbol table. A stripped file has none.
pub(crate) fn functions<'a>(elf: &object::File<'a>) -> Result<Vec<CodeSymbol<'a>>> {
    let defined = elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let function = |(section, symbol): (_, object::Symbol<'a, '_>)| {
        Ok(CodeSymbol {
            name: symbol.name_bytes().map_err(malformed)?,
            section,
            address: symbol.address(),
            size: symbol.size(),
            is_internal: symbol.is_local()
                && symbol.flags().elf_visibility() == Some(object::elf::STV_DEFAULT),
        })
    };
    defined.filter_map(|symbol| Some((symbol.section_index()?, symbol))).map(function).collect()
}

/// The bytes of `section`, inflated if need be.
pub(crate) fn contents<'a>(section: &object::Section<'a, '_>) -> Result<Cow<'a, [u8]>> {
    let stored = section.compressed_data().map_err(malformed)?;
    InflationBudget::new().charge(stored.data.len() as u64, stored.uncompressed_size)?;
    stored.decompress().map_err(malformed)
}

/// The sections of debug information that names can be in, and `more`. The others are left empty.
pub(crate) fn debug_sections<'a>(
    elf: &object::File<'a>,
    more: &[SectionId],
) -> Result<DwarfSections<Cow<'a, [u8]>>> {
    use SectionId::{DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets};
    let with_names = [DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets];
    DwarfSections::load(|id| {
        let is_needed = with_names.contains(&id) || more.contains(&id);
        let Some(section) = elf.section_by_name(id.name()).filter(|_| is_needed) else {
            return Ok(Cow::default());
        };
        let mut bytes = contents(&section)?;
        if elf.kind() == ObjectKind::Relocatable {
            relocate(elf, &section, bytes.to_mut());
        }
        Ok(bytes)
    })
}

pub(crate) fn dwarf<'a>(
    elf: &object::File,
    sections: &'a DwarfSections<Cow<[u8]>>,
) -> Dwarf<EndianSlice<'a, RunTimeEndian>> {
    let endian = if elf.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    sections.borrow(|section| EndianSlice::new(section, endian))
}

/// In an object file, the offsets into other sections are still to be filled in.
fn relocate(elf: &object::File, section: &object::Section, bytes: &mut [u8]) {
    for (offset, relocation) in section.relocations() {
        if let (RelocationKind::Absolute, 32, RelocationTarget::Symbol(symbol)) =
            (relocation.kind(), relocation.size(), relocation.target())
            && !relocation.has_implicit_addend()
            && let Ok(symbol) = elf.symbol_by_index(symbol)
            && let Some(field) = bytes.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut())
        {
            let value = symbol.address().wrapping_add_signed(relocation.addend()) as u32;
            *field = if elf.is_little_endian() { value.to_le_bytes() } else { value.to_be_bytes() };
        }
    }
}
