//! Which source file a function was compiled from, for telling local functions of one name apart.

use addr2line::Context;
use addr2line::gimli::SectionId;

use super::Binary;
use crate::propeller::cluster::{Name, without_dots};
use crate::{Result, elf};

impl Binary<'_> {
    /// For each of `functions`, its `m` line: the name of its compile unit, if the debug information has one.
    pub(crate) fn modules(&self, functions: &[usize]) -> Result<Vec<Option<Name>>> {
        if functions.is_empty() || self.image.is_relocatable() {
            return Ok(vec![None; functions.len()]);
        }
        let sections = elf::debug_sections(
            &self.image.elf,
            &[SectionId::DebugAranges, SectionId::DebugRanges, SectionId::DebugRngLists],
        )?;
        let context =
            Context::from_dwarf(elf::dwarf(&self.image.elf, &sections)).map_err(elf::malformed_dwarf)?;
        let module = |&function: &usize| {
            let entry = self.functions[function].record.parts[0].address;
            let path = context.find_dwarf_and_unit(entry).skip_all_loads()?.name?.slice();
            (!path.is_empty() && !path.iter().any(u8::is_ascii_whitespace)).then(|| without_dots(path).into())
        };
        Ok(functions.iter().map(module).collect())
    }
}
