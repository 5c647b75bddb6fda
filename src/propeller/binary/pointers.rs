//! The addresses that code and tables name, some of which the linker or the loader has yet to fill in.

use std::collections::BTreeMap;
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, Relocation, RelocationKind, RelocationTarget};

use super::image::{Image, LOADED};

pub(super) struct Field {
    /// The symbol plus the addend, if this file defines the symbol.
    target: Option<u64>,
    /// Whether the field's own address is taken off that.
    is_relative: bool,
}

impl<'a> Image<'a> {
    /// The address of the symbol that `relocation` names, if this file defines it.
    pub fn relocation_base(&self, relocation: &Relocation) -> Option<u64> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol = self.elf.symbol_by_index(index).ok()?;
        Some(self.address(symbol.section_index()?, symbol.address()))
    }

    fn fields(&self) -> &BTreeMap<u64, Field> {
        let field = |relocation: Relocation| Field {
            target: self
                .relocation_base(&relocation)
                .map(|base| base.wrapping_add_signed(relocation.addend())),
            is_relative: relocation.kind() != RelocationKind::Absolute,
        };
        self.fields.get_or_init(|| {
            let unlinked =
                self.elf.sections().filter(|it| self.is_relocatable() && LOADED.contains(&it.kind()));
            let placed = |section: object::Section<'a, '_>| {
                let placed = |(offset, it)| (self.address(section.index(), offset), field(it));
                section.relocations().map(placed).collect::<Vec<_>>()
            };
            unlinked.flat_map(placed).collect()
        })
    }

    /// If the linker is yet to fill in a field of the instruction at `bytes`, the address that it will
    /// name. That is unknown if it is in another file.
    pub fn unlinked_operand(&self, bytes: Range<u64>) -> Option<Option<u64>> {
        let (&at, field) = self.fields().range(bytes.start..).next().filter(|(at, _)| **at < bytes.end)?;
        Some(
            field
                .target
                .map(|target| target.wrapping_add(if field.is_relative { bytes.end - at } else { 0 })),
        )
    }

    /// Where the 32-bit offset at `address` leads from `base`, once linked.
    pub fn offset_at(&self, address: u64, base: u64) -> Option<u64> {
        if self.is_relocatable() {
            let field = self.fields().get(&address).filter(|field| field.is_relative)?;
            return Some(field.target?.wrapping_sub(address).wrapping_add(base));
        }
        Some(base.wrapping_add_signed(i32::from_le_bytes(*self.bytes_from(address).first_chunk()?).into()))
    }

    /// The 64-bit pointer at `address`, once linked and loaded.
    pub fn pointer_at(&self, address: u64) -> Option<u64> {
        if self.is_relocatable() {
            return self.fields().get(&address).filter(|field| !field.is_relative)?.target;
        }
        let pointers = self.pointers.get_or_init(|| {
            let all = self.elf.dynamic_relocations().into_iter().flatten();
            let local = all.filter(|(_, relocation)| relocation.target() == RelocationTarget::Absolute);
            local
                .filter(|(_, it)| !it.has_implicit_addend())
                .map(|(at, it)| (at, it.addend() as u64))
                .collect()
        });
        pointers
            .get(&address)
            .copied()
            .or_else(|| self.bytes_from(address).first_chunk().copied().map(u64::from_le_bytes))
    }
}
