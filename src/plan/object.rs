//! What a C program needs to call a plan: an ELF object and a header.

use std::collections::BTreeSet;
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
pub(super) fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::I64 | Type::I64Array => "int64_t",
        Type::F64 | Type::F64Array => "double",
        Type::Bool => "bool",
        Type::U8Array => "uint8_t",
    }
}

/// Names that C, C++, their usual macros or the wrapper itself have taken.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept \
    const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete do double \
    dynamic_cast else enum errno explicit export extern float for friend goto if inline int linux long mutable namespace \
    new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires restrict \
    return short signed sizeof static static_assert static_cast stderr stdin stdout struct template this thread_local \
    throw try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile while xor \
    xor_eq complex imaginary noreturn memcpy result status word words";

/// A C name for each parameter word: the plan's own names if all are safe, and otherwise numbers.
fn c_names(function: &Function) -> Vec<String> {
    let with_lengths = |name: &dyn Fn(usize) -> String| -> Vec<String> {
        let words = |(position, ty): (usize, Type)| {
            [name(position)].into_iter().chain(ty.is_array().then(|| name(position) + "_len"))
        };
        function.params.iter().map(|param| param.ty).enumerate().flat_map(words).collect()
    };
    let own = with_lengths(&|position| function.params[position].name.to_string());
    let is_safe = |name: &String| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && !(name.ends_with("_t")
                || name.starts_with("ps_")
                || RESERVED.split(' ').any(|reserved| reserved == name))
    };
    if own.iter().all(is_safe) && own.iter().collect::<BTreeSet<_>>().len() == own.len() {
        return own;
    }
    with_lengths(&|position| format!("arg{position}"))
}

/// The typed parameters of a function in C, the result's address last.
pub(super) fn c_parameters(function: &Function) -> String {
    let names = c_names(function);
    let declare = |param: &Variable| match (c_type(param.ty), &names[usize::from(param.home)..]) {
        (element, [name, length, ..]) if param.ty.is_array() => {
            format!("{element} *{name}, int64_t {length}, ")
        }
        (scalar, names) => format!("{scalar} {}, ", names[0]),
    };
    format!("{}{} *result", function.params.iter().map(declare).collect::<String>(), c_type(function.returns))
}

fn wrapper(function: &Function) -> impl Display {
    fmt::from_fn(|f| {
        let (name, names) = (&function.name, c_names(function));
        writeln!(f, "\nuint64_t ps_{name}(const uint64_t *args, uint64_t *result);\n")?;
        writeln!(f, "static inline uint64_t plan_{name}({}) {{", c_parameters(function))?;
        writeln!(f, "    uint64_t words[{}] = {{0}}, word, status;", function.param_words.max(1))?;
        for (param, word) in
            function.params.iter().flat_map(|param| param.homes().map(move |word| (param, word)))
        {
            match (param.ty, &names[usize::from(word)]) {
                (Type::F64, value) => writeln!(f, "    memcpy(&words[{word}], &{value}, 8);")?,
                (_, value) => writeln!(f, "    words[{word}] = (uint64_t){value};")?,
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
