//! The bytes of a binary, by the address at which they run.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashMap;
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol};
use object::{SectionIndex, SectionKind};

use super::pointers::Field;
use crate::Result;
use crate::elf::{self, CodeSymbol};

pub(crate) struct Image<'a> {
    pub elf: object::File<'a>,
    /// Sorted by address.
    sections: Vec<(u64, &'a [u8])>,
    /// The pointers that the loader fills in, by address.
    pub(super) pointers: OnceLock<HashMap<u64, u64>>,
    /// The fields of an object file that the linker fills in, by address.
    pub(super) fields: OnceLock<BTreeMap<u64, Field>>,
}

pub(super) const LOADED: [SectionKind; 4] =
    [SectionKind::Text, SectionKind::Data, SectionKind::ReadOnlyData, SectionKind::ReadOnlyString];

impl<'a> Image<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self> {
        let mut image = Self {
            elf: elf::open(file)?,
            sections: Vec::new(),
            pointers: OnceLock::new(),
            fields: OnceLock::new(),
        };
        let loaded =
            image.elf.sections().filter(|section| LOADED.contains(&section.kind()) && section.size() > 0);
        let placed = |section: object::Section<'a, '_>| {
            Ok((image.address(section.index(), section.address()), section.data().map_err(elf::malformed)?))
        };
        image.sections = loaded.map(placed).collect::<Result<_>>()?;
        image.sections.sort_by_key(|section| section.0);
        Ok(image)
    }

    pub fn is_relocatable(&self) -> bool {
        self.elf.kind() == ObjectKind::Relocatable
    }

    /// Whether it always runs at the addresses that it was linked for.
    pub fn is_fixed(&self) -> bool {
        self.elf.kind() == ObjectKind::Executable
    }

    pub fn is_x86_64(&self) -> bool {
        self.elf.architecture() == Architecture::X86_64
    }

    /// The sections of a relocatable object all start at 0, so each is given 4 GiB of its own.
    pub fn address(&self, section: SectionIndex, value: u64) -> u64 {
        if self.is_relocatable() { ((section.0 as u64) << 32).wrapping_add(value) } else { value }
    }

    pub fn symbol_address(&self, symbol: &CodeSymbol) -> u64 {
        let thumb_bit = u64::from(self.elf.architecture() == Architecture::Arm);
        self.address(symbol.section, symbol.address & !thumb_bit)
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.elf.build_id().ok().flatten()
    }

    /// Whether it is linked for the upper half of memory.
    pub fn is_kernel(&self) -> bool {
        self.sections.last().is_some_and(|section| section.0 >> 63 != 0)
    }

    pub fn address_of(&self, name: &[u8]) -> Option<u64> {
        Some(self.elf.symbol_by_name_bytes(name)?.address())
    }

    /// Turns a file offset into an address.
    pub fn loader(&self) -> impl Fn(u64) -> Option<u64> {
        let segments: Vec<_> =
            self.elf.segments().map(|segment| (segment.file_range(), segment.address())).collect();
        move |offset| {
            let inside = |&((start, size), address): &((u64, u64), u64)| {
                offset.checked_sub(start).filter(|&within| within < size)?.checked_add(address)
            };
            segments.iter().find_map(inside)
        }
    }

    /// From `address` to the end of its section.
    pub fn bytes_from(&self, address: u64) -> &'a [u8] {
        let before = &self.sections[..self.sections.partition_point(|section| section.0 <= address)];
        let rest = |&(start, bytes): &(u64, &'a [u8])| bytes.get(usize::try_from(address - start).ok()?..);
        before.last().and_then(rest).unwrap_or_default()
    }
}
