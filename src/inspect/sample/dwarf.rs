//! The functions that debug information knows of, and which was inlined where.

use addr2line::gimli::{self, AttributeValue, EndianSlice, RunTimeEndian};
use foldhash::HashMap;

use crate::elf::malformed_dwarf;
use crate::{Result, parallel};

pub(super) type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

/// How many times an entry may refer to another for its name: from a copy to a definition to a declaration.
const MOST_LINKS: usize = 4;

/// A `DW_TAG_subprogram`. Entries refer to each other by their offsets in `.debug_info`.
#[derive(Clone, Copy, Default)]
struct Subprogram<'a> {
    offset: usize,
    linkage_name: Option<&'a [u8]>,
    name: Option<&'a [u8]>,
    line: Option<u32>,
    origin: Option<usize>,
    is_declaration: bool,
    /// Its name is not that of its symbol.
    is_bare: bool,
}

/// `callee` is inlined at `line` of `caller`, which is `host` or is itself inlined there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Inlining<Function> {
    pub host: Function,
    pub caller: Function,
    pub callee: Function,
    pub line: u32,
}

pub(super) struct DebugInfo<'a> {
    /// By offset.
    subprograms: Vec<Subprogram<'a>>,
    inlinings: Vec<Inlining<usize>>,
}

impl<'a> DebugInfo<'a> {
    pub fn read(dwarf: &gimli::Dwarf<Bytes<'a>>) -> Result<Self> {
        let (mut headers, mut units) = (Vec::new(), dwarf.units());
        while let Some(header) = units.next().map_err(malformed_dwarf)? {
            headers.push(header);
        }
        let units =
            parallel::try_map(&headers, |&header| Self::read_unit(dwarf, header).map_err(malformed_dwarf))?;
        let (subprograms, inlinings): (Vec<_>, Vec<_>) =
            units.into_iter().map(|unit| (unit.subprograms, unit.inlinings)).unzip();
        Ok(Self { subprograms: subprograms.concat(), inlinings: inlinings.concat() })
    }

    fn read_unit(
        dwarf: &gimli::Dwarf<Bytes<'a>>,
        header: gimli::UnitHeader<Bytes<'a>>,
    ) -> gimli::Result<Self> {
        let unit = dwarf.unit(header)?;
        let (mut entries, mut subprograms, mut inlinings) = (unit.entries_raw(None)?, Vec::new(), Vec::new());
        // The depth, the host and the offset of each function that the next entry may be inside.
        let mut open: Vec<(isize, usize, usize)> = Vec::new();
        while !entries.is_empty() {
            let (depth, offset) =
                (entries.next_depth(), entries.next_offset().to_unit_section_offset(&unit).0);
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while open.pop_if(|(outer, ..)| *outer >= depth).is_some() {}
            if !matches!(abbreviation.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine) {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut entry = Subprogram { offset, ..Subprogram::default() };
            for &specification in abbreviation.attributes() {
                entry.note(&entries.read_attribute(specification)?, unit.unit_ref(dwarf));
            }
            if abbreviation.tag() == gimli::DW_TAG_subprogram {
                subprograms.push(entry);
                let host = entry.origin.unwrap_or(offset);
                open.push((depth, host, host));
            } else if let Some((callee, &(_, host, caller))) = entry.origin.zip(open.last()) {
                inlinings.extend(entry.line.map(|line| Inlining { host, caller, callee, line }));
                open.push((depth, host, callee));
            }
        }
        // Bare line tables name functions as the source does, which outside C is not what a profile has.
        if !is_c(&unit)? && subprograms.iter().all(|entry| entry.linkage_name.is_none()) {
            subprograms.iter_mut().for_each(|entry| entry.is_bare = true);
        }
        inlinings.sort_unstable();
        inlinings.dedup();
        Ok(Self { subprograms, inlinings })
    }

    /// The entry at `offset`, and those that it refers to.
    fn chain(&self, offset: usize) -> impl Iterator<Item = &Subprogram<'a>> {
        let at = |offset| {
            let index = self.subprograms.binary_search_by_key(&offset, |entry| entry.offset);
            self.subprograms.get(index.ok()?)
        };
        std::iter::successors(at(offset), move |entry| at(entry.origin?)).take(MOST_LINKS)
    }

    /// The name and the first line of the function at `offset`.
    fn resolve(&self, offset: usize) -> Option<(&'a [u8], u32)> {
        let name = self.chain(offset).find_map(|entry| entry.linkage_name);
        let name =
            name.or_else(|| self.chain(offset).find_map(|entry| entry.name.filter(|_| !entry.is_bare)))?;
        Some((name, self.chain(offset).find_map(|entry| entry.line).unwrap_or(0)))
    }

    /// The source's names of the functions that bare line tables have.
    pub fn bare_names(&self) -> impl Iterator<Item = &'a [u8]> {
        self.subprograms.iter().filter(|entry| entry.is_bare).filter_map(|entry| entry.name)
    }

    /// Each linkage name, with the name in the source.
    pub fn source_names(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.subprograms.iter().filter_map(|entry| entry.linkage_name.zip(entry.name))
    }

    /// The functions that were compiled, whether or not they have code of their own.
    pub fn definitions(&self) -> impl Iterator<Item = &'a [u8]> {
        let defined = self.subprograms.iter().filter(|entry| !entry.is_declaration);
        defined.filter_map(|entry| entry.linkage_name.or_else(|| Some(self.resolve(entry.offset)?.0)))
    }

    /// By linkage name.
    pub fn first_lines(&self) -> HashMap<&'a [u8], u32> {
        self.subprograms.iter().filter_map(|entry| entry.linkage_name.zip(entry.line)).collect()
    }

    /// With each line as a profile counts it.
    pub fn inlinings(&self) -> impl Iterator<Item = Inlining<&'a [u8]>> {
        self.inlinings.iter().filter_map(|inlining| {
            let (caller, first_line) = self.resolve(inlining.caller)?;
            let (host, callee) = (self.resolve(inlining.host)?.0, self.resolve(inlining.callee)?.0);
            Some(Inlining { host, caller, callee, line: line_offset(inlining.line, first_line) })
        })
    }
}

impl<'a> Subprogram<'a> {
    fn note(&mut self, attribute: &gimli::Attribute<Bytes<'a>>, unit: gimli::UnitRef<Bytes<'a>>) {
        // A name may be in a supplementary file, which we do not have.
        let text = || unit.attr_string(attribute.value()).ok().map(|text| text.slice());
        match attribute.name() {
            gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name => self.linkage_name = text(),
            gimli::DW_AT_name => self.name = text(),
            gimli::DW_AT_decl_line | gimli::DW_AT_call_line => {
                self.line = attribute.udata_value().map(|line| line as u32)
            }
            gimli::DW_AT_declaration => {
                self.is_declaration = attribute.value() != AttributeValue::Flag(false)
            }
            gimli::DW_AT_abstract_origin | gimli::DW_AT_specification => {
                self.origin = match attribute.value() {
                    AttributeValue::UnitRef(offset) if offset.is_in_bounds(&unit.header) => {
                        Some(offset.to_unit_section_offset(&unit.header).0)
                    }
                    AttributeValue::DebugInfoRef(offset) => Some(offset.0),
                    _ => None,
                }
            }
            _ => {}
        }
    }
}

/// A line as a profile counts it.
pub(super) fn line_offset(line: u32, first_line: u32) -> u32 {
    line.wrapping_sub(first_line) & 0xffff
}

fn is_c(unit: &gimli::Unit<Bytes>) -> gimli::Result<bool> {
    let language = unit.entries().next_dfs()?.and_then(|root| root.attr_value(gimli::DW_AT_language));
    Ok(matches!(
        language,
        Some(AttributeValue::Language(
            gimli::DW_LANG_C
                | gimli::DW_LANG_C89
                | gimli::DW_LANG_C99
                | gimli::DW_LANG_C11
                | gimli::DW_LANG_C17
        ))
    ))
}
