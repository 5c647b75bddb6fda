//! A binary's functions, under the names by which the compiler looks them up in a profile.

use object::{Object, ObjectSymbol, SymbolKind};

use super::dwarf::{DebugInfo, Inlining};
use crate::pairing::{Call, is_legacy_rust};
use crate::sample::{Name, Suffixes};
use crate::table::Table;
use crate::{Result, elf};

#[derive(Default)]
pub(super) struct Program {
    pub names: Table<u8>,
    /// For each name.
    pub functions: Vec<Function>,
    /// Empty unless asked for.
    pub inlinings: Vec<Call>,
    pub has_symbols: bool,
    keeps_unique_suffixes: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Function {
    /// Otherwise it is only called.
    pub is_defined: bool,
    /// Debug information has it, and so has whatever is inlined into it.
    pub is_described: bool,
    /// The name is only that of a piece or a copy, such as `f.cold`, which some policy looks up as it is.
    pub is_piece: bool,
    /// How many symbols have this name. Statics of several files may.
    pub symbols: u32,
    /// Its code was merged with that of another function, so debug information describes just one of them.
    is_merged: bool,
    /// It is inlined only in such functions, and so may stand for another instance of its generic.
    pub is_stand_in: bool,
}

impl Program {
    pub fn read(file: &[u8], keeps_unique_suffixes: bool, with_inlinings: bool) -> Result<Self> {
        let elf = elf::open(file)?;
        let mut symbols = elf::functions(&elf)?;
        let mut program = Self { keeps_unique_suffixes, has_symbols: !symbols.is_empty(), ..Self::default() };
        symbols.sort_by_key(|symbol| (symbol.section.0, symbol.address));
        for aliases in symbols.chunk_by(|a, b| (a.section, a.address) == (b.section, b.address)) {
            for symbol in aliases {
                let id = program.define(symbol.name);
                program.functions[id].symbols += 1;
                program.functions[id].is_merged |= aliases.len() > 1 && is_legacy_rust(symbol.name);
            }
        }
        for symbol in elf.symbols().filter(ObjectSymbol::is_undefined).chain(elf.dynamic_symbols()) {
            let name = symbol.name_bytes().map_err(elf::malformed)?;
            if symbol.is_undefined() {
                program.intern(name);
            } else if symbol.kind() == SymbolKind::Text {
                program.define(name);
            }
        }
        let sections = elf::debug_sections(&elf, &[])?;
        let debug_info = DebugInfo::read(&sections, elf.is_little_endian())?;
        for name in debug_info.definitions() {
            let id = program.define(name);
            program.functions[id].is_described = true;
        }
        if with_inlinings {
            program.add_inlinings(&debug_info);
        }
        Ok(program)
    }

    fn add_inlinings(&mut self, debug_info: &DebugInfo) {
        let (mut in_merged, mut in_others) = (Vec::new(), Vec::new());
        for Inlining { host, caller, callee, line } in debug_info.inlinings() {
            let [host, caller, callee] = [host, caller, callee].map(|name| self.intern(self.selected(name)));
            if self.functions[host].is_merged {
                in_merged.push(callee);
            } else {
                in_others.push(callee);
                self.inlinings.extend(Call::inlined(host, caller, callee, line));
            }
        }
        for id in in_merged {
            self.functions[id].is_stand_in =
                self.functions[id].symbols == 0 && is_legacy_rust(self.names.get(id as u32));
        }
        in_others.into_iter().for_each(|id| self.functions[id].is_stand_in = false);
    }

    /// A binary does not say which suffix policy a function had, so it counts under either. Only
    /// clang's unique names are sure to have `selected`, and nothing is left of Rust's at a dot.
    fn define(&mut self, name: &[u8]) -> usize {
        let selected = self.selected(name);
        let id = self.intern(selected);
        let stem = Suffixes::All.strip(name, false);
        let is_piece = stem != selected && !Name::Text(name).has_unique_suffix() && !is_legacy_rust(name);
        if is_piece {
            self.define(stem);
        }
        (self.functions[id].is_defined, self.functions[id].is_piece) = (true, is_piece);
        id
    }

    fn selected<'a>(&self, name: &'a [u8]) -> &'a [u8] {
        let unversioned = &name[..memchr::memchr(b'@', name).unwrap_or(name.len())];
        Suffixes::Selected.strip(unversioned, self.keeps_unique_suffixes)
    }

    fn intern(&mut self, name: &[u8]) -> usize {
        let id = self.names.intern(name) as usize;
        self.functions.resize(self.names.len(), Function::default());
        id
    }
}
