//! A binary's functions, under the names by which the compiler looks them up in a profile.

use addr2line::gimli::SectionId;
use foldhash::{HashMap, HashSet};
use object::{Object, ObjectSymbol, SymbolKind};

use super::calls::{self, CallSite};
use super::dwarf::{DebugInfo, Inlining, line_offset};
use super::twins::Twins;
use crate::Result;
use crate::elf::{self, CodeSymbol};
use crate::pairing::{Call, is_legacy_rust, without_legacy_hash};
use crate::sample::{Guid, Name, Profile, Suffixes};
use crate::table::Table;

#[derive(Default)]
pub(super) struct Program {
    pub names: Table<u8>,
    /// For each name.
    pub functions: Vec<Function>,
    /// What bare line tables call the functions.
    pub bare_names: HashSet<Box<[u8]>>,
    /// Empty unless asked for.
    pub calls: Vec<Call>,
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
    /// It is an instance of a generic, and its symbol does not say which.
    pub is_instance: bool,
    /// Its code may be that of another instance in another build.
    pub is_in_doubt: bool,
}

impl Program {
    pub fn read(file: &[u8], keeps_unique_suffixes: bool, with_calls: bool) -> Result<Self> {
        let elf = elf::open(file)?;
        let mut symbols = elf::functions(&elf)?;
        let mut program = Self { keeps_unique_suffixes, has_symbols: !symbols.is_empty(), ..Self::default() };
        symbols.sort_by_key(|symbol| (symbol.section.0, symbol.address));
        for symbol in &symbols {
            let id = program.define(symbol.name);
            program.functions[id].symbols += 1;
        }
        for symbol in elf.symbols().filter(ObjectSymbol::is_undefined).chain(elf.dynamic_symbols()) {
            let name = symbol.name_bytes().map_err(elf::malformed)?;
            if symbol.is_undefined() {
                program.intern(name);
            } else if symbol.kind() == SymbolKind::Text {
                program.define(name);
            }
        }
        let ranges = [SectionId::DebugAranges, SectionId::DebugRanges, SectionId::DebugRngLists];
        let sections = elf::debug_sections(&elf, if with_calls { &ranges } else { &[] })?;
        let dwarf = elf::dwarf(&elf, &sections);
        let debug_info = DebugInfo::read(&dwarf)?;
        for name in debug_info.definitions() {
            let id = program.define(name);
            program.functions[id].is_described = true;
        }
        program.bare_names = debug_info.bare_names().map(Into::into).collect();
        if with_calls {
            symbols.iter_mut().for_each(|symbol| symbol.name = program.selected(symbol.name));
            let instances = instances(&debug_info);
            let outlined = symbols.iter().filter(|symbol| instances.contains_key(symbol.name));
            let sites =
                calls::find(&elf, dwarf, &outlined.map(|symbol| (symbol.address, symbol.name)).collect())?;
            program.add_calls(&debug_info, &symbols, &instances, &sites);
        }
        Ok(program)
    }

    /// What it has under each of the profile's names.
    pub fn functions_of(&self, profile: &Profile) -> Vec<Function> {
        let mut names: Vec<Name> = self.names.iter().map(Name::Text).collect();
        if profile.traits().md5 {
            names = Guid::of_each(&names).into_iter().map(Name::Guid).collect();
        }
        let by_name: HashMap<Name, Function> =
            names.into_iter().zip(self.functions.iter().copied()).collect();
        profile.contents.all_names().map(|name| by_name.get(&name).copied().unwrap_or_default()).collect()
    }

    fn add_calls<'a>(
        &mut self,
        debug_info: &DebugInfo<'a>,
        symbols: &[CodeSymbol<'a>],
        instances: &HashMap<&'a [u8], &'a str>,
        sites: &[CallSite<'a>],
    ) {
        let inlinings: Vec<_> = debug_info.inlinings().collect();
        let mut twins = Twins::new(instances, &inlinings, sites);
        // Any other twin stays as an alias.
        for symbol in symbols.iter().filter(|symbol| symbol.is_internal) {
            if sites.binary_search_by_key(&symbol.name, |site| site.callee).is_err() {
                twins.note_uncalled(symbol.name, symbol.size);
            }
        }
        // Debug information describes one of the functions at an address, and a profile may name another.
        let mut merged = HashSet::default();
        for aliases in symbols.chunk_by(|a, b| (a.section, a.address) == (b.section, b.address)) {
            let names = aliases.iter().map(|symbol| symbol.name).filter(|name| is_legacy_rust(name));
            let generics: HashSet<_> = names.clone().map(without_legacy_hash).collect();
            if generics.len() < names.clone().count() {
                names.clone().for_each(|name| twins.note_alias(name));
            }
            merged.extend(names.filter(|_| generics.len() > 1));
        }
        for &Inlining { host, caller, callee, line } in
            inlinings.iter().filter(|at| !merged.contains(at.host))
        {
            let settles = [host, caller].map(|outer| twins.settles(callee, outer, outer == caller));
            let [host, caller, callee] = [host, caller, callee].map(|name| self.intern(self.selected(name)));
            let judged =
                |call: Call| Call { settles_caller: settles[usize::from(call.caller == caller)], ..call };
            self.calls.extend(Call::inlined(host, caller, callee, line).map(judged));
        }
        let first_lines = debug_info.first_lines();
        for site in sites.iter().filter(|site| !merged.contains(site.host)) {
            let line = line_offset(site.position.0, first_lines.get(site.caller).copied().unwrap_or(0));
            let [caller, callee] = [site.caller, site.callee].map(|name| self.intern(self.selected(name)));
            let settles_callee = !twins.is_in_doubt(site.callee);
            let settles_caller = settles_callee && twins.settles(site.callee, site.caller, true);
            self.calls.push(Call { settles_caller, settles_callee, ..Call::outlined(caller, callee, line) });
        }
        for (name, _) in debug_info.source_names().filter(|(name, _)| instances.contains_key(name)) {
            let id = self.intern(name);
            (self.functions[id].is_instance, self.functions[id].is_in_doubt) =
                (true, twins.is_in_doubt(name));
        }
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

/// The instances of Rust's generics whose symbols leave out the type arguments, with the names that have them.
fn instances<'a>(debug_info: &DebugInfo<'a>) -> HashMap<&'a [u8], &'a str> {
    let names = debug_info.source_names().filter(|(symbol, _)| is_legacy_rust(symbol));
    let names = names.filter_map(|(symbol, name)| Some((symbol, str::from_utf8(name).ok()?)));
    names.filter(|(_, name)| name.contains('<') && !name.starts_with("drop_in_place<")).collect()
}
