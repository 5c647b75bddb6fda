//! What a C program needs to call a plan: an ELF object and a header.

use std::fmt::{self, Display};

use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope};

use super::encode::{Atom, Class, Encoding};
use super::format::listed;
use super::model::{Function, Plan, Variable};
use super::op::{TrapKind, Type};
use crate::{Code, Diagnostic, Result};

const ALIGNMENT: u64 = 64;

impl Encoding<'_> {
    /// An ELF64 relocatable object with the global symbol `ps_NAME` for each function.
    pub fn object(&self) -> Result<Vec<u8>> {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let text = object.section_id(StandardSection::Text);
        object.append_section_data(text, self.code(), ALIGNMENT);
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        let mut define = |name: String, scope, start: usize, end: usize| {
            object.add_symbol(Symbol {
                name: name.into(),
                value: start as u64,
                size: (end - start) as u64,
                kind: SymbolKind::Text,
                scope,
                weak: false,
                section: SymbolSection::Section(text),
                flags: SymbolFlags::None,
            })
        };
        // A function's code may be in several pieces. Local symbols name the others, for profilers and debuggers.
        let function_of = |atom: &Atom| self.plan[atom.site.label(self.plan)].function;
        let is_one_piece =
            |a: &Atom, b: &Atom| function_of(a) == function_of(b) && b.start != self.entry(function_of(b));
        let end_of_code =
            self.atoms().iter().rposition(|atom| atom.class != Class::Filler).map_or(0, |last| last + 1);
        for (number, piece) in self.atoms()[..end_of_code].chunk_by(is_one_piece).enumerate() {
            let (function, start, end) = (function_of(&piece[0]), piece[0].start, piece[piece.len() - 1].end);
            let name = &self.plan[function].name;
            match start == self.entry(function) {
                true => define(format!("ps_{name}"), SymbolScope::Dynamic, start, end),
                false => define(format!("ps_{name}.part{number}"), SymbolScope::Compilation, start, end),
            };
        }
        object.write().map_err(|error| Diagnostic::new(Code::BadEncoding, error.to_string()))
    }
}

impl Plan {
    /// A header for C and C++ that declares each `ps_NAME`, and wraps it as a typed `plan_NAME`.
    pub fn header(&self) -> String {
        let kinds = listed(TrapKind::ALL.map(|kind| format!("{kind} {}", kind as u8)));
        let guard = format!("PROFSEAL_PLAN_{}", &self.digest()[..16]);
        let wrappers: String =
            self.functions.values().map(|function| wrapper(function).to_string()).collect();
        format!(
            "/* Made by profseal. Each function returns 0 and writes *result, or returns site << 8 | kind.\n   \
             The kinds are {kinds}. */\n\
             #ifndef {guard}\n#define {guard}\n\n\
             #include <stdbool.h>\n#include <stdint.h>\n#include <string.h>\n\n\
             #ifdef __cplusplus\nextern \"C\" {{\n#endif\n{wrappers}\n#ifdef __cplusplus\n}}\n#endif\n\n#endif\n"
        )
    }
}

/// The C type of a scalar, or of an array's elements.
pub(crate) fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::I64 | Type::I64Array => "int64_t",
        Type::F64 | Type::F64Array => "double",
        Type::Bool => "bool",
        Type::U8Array => "uint8_t",
    }
}

/// The typed parameters of a function in C, the result's address last. Any name could be a macro, so they are
/// numbered unless they are only for people to read.
pub(crate) fn c_parameters(function: &Function, is_comment: bool) -> String {
    let declare = |param: &Variable| {
        let (ty, word) = (c_type(param.ty), param.home);
        let (name, length) = match is_comment {
            true => (param.name.to_string(), format!("{}_len", param.name)),
            false => (format!("word{word}"), format!("word{}", word + 1)),
        };
        if param.ty.is_array() {
            format!("{ty} *{name}, int64_t {length}, ")
        } else {
            format!("{ty} {name}, ")
        }
    };
    format!("{}{} *result", function.params.iter().map(declare).collect::<String>(), c_type(function.returns))
}

fn wrapper(function: &Function) -> impl Display {
    fmt::from_fn(|f| {
        let name = &function.name;
        writeln!(f, "\nuint64_t ps_{name}(const uint64_t *args, uint64_t *result);\n")?;
        writeln!(f, "/* uint64_t plan_{name}({}) */", c_parameters(function, true))?;
        writeln!(f, "static inline uint64_t plan_{name}({}) {{", c_parameters(function, false))?;
        writeln!(f, "    uint64_t words[{}] = {{0}}, word, status;", function.param_words.max(1))?;
        for (param, word) in
            function.params.iter().flat_map(|param| param.homes().map(move |word| (param, word)))
        {
            match param.ty {
                Type::F64 => writeln!(f, "    memcpy(&words[{word}], &word{word}, 8);")?,
                _ => writeln!(f, "    words[{word}] = (uint64_t)word{word};")?,
            }
        }
        let store =
            if function.returns == Type::Bool { "*result = word != 0" } else { "memcpy(result, &word, 8)" };
        writeln!(
            f,
            "    status = ps_{name}(words, &word);\n    if (status == 0) {store};\n    return status;\n}}"
        )
    })
}
