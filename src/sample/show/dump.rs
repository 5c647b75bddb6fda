//! The layout that `llvm-profdata show` prints. It is for reading by eye, and nothing parses it.

use std::io::Write;

use crate::Result;
use crate::sample::function::{Body, Function};
use crate::sample::model::Location;
use crate::sample::name::Name;
use crate::sample::profile::Profile;
use crate::sample::reader::Reader;
use crate::sample::text::print::{
    print_indent, print_key, print_location, print_name, print_named_count, print_number, print_vtables,
};
use crate::stream::{Sink, stream};

const NO_LINES: &[u8] = b"No samples collected in the function's body\n";
const NO_INLINEES: &[u8] = b"No inlined callsites in this function\n";

impl Profile {
    /// Writes every function as `llvm-profdata show --sample` does.
    pub fn dump(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        self.print_functions(out, |function, out| dump_function(out, function))
    }

    /// Writes the symbol list as `--show-prof-sym-list` does, with any GUIDs last.
    pub fn dump_symbols(&self, out: &mut dyn Write) -> Result<()> {
        let mut text = b"======== Dump profile symbol list ========\n".to_vec();
        for symbol in
            self.symbols().map(Name::Text).chain(self.symbol_guids().iter().map(|&guid| guid.into()))
        {
            symbol.print(&mut text);
            text.push(b'\n');
        }
        Ok(out.write_all(&text)?)
    }
}

impl Reader<'_> {
    /// Writes what `llvm-profdata show --sample --function` prints, and returns whether `name` was
    /// found. As in LLVM, it never is in a context-sensitive profile, and an empty function stands in.
    pub fn dump_function(&self, name: &[u8], out: &mut (dyn Write + Send)) -> Result<bool> {
        let function = if self.traits().context_sensitive { None } else { self.get(name)? };
        stream(&[&function], 1, out, |function, out| match function {
            Some(function) => dump_function(out, function),
            None => out.extend([b"Function: : 0, 0, 0 sampled lines\n", NO_LINES, NO_INLINEES].concat()),
        })?;
        Ok(function.is_some())
    }
}

impl Function<'_> {
    /// Appends this function as `llvm-profdata show --sample` prints it.
    pub fn dump(&self, out: &mut Vec<u8>) {
        Sink::collect(out, |out| dump_function(out, self));
    }
}

fn dump_function(out: &mut Sink, function: &Function) {
    out.extend_from_slice(b"Function: ");
    print_key(out, function, print_location);
    out.extend_from_slice(b": ");
    dump_body(out, function.body(), function.head(), 0);
}

fn dump_body(out: &mut Sink, body: Body, head: u64, indent: usize) {
    dump_counts(out, body, head);
    dump_lines(out, body, indent);
    let mut inlinees = body.inlinees().peekable();
    if inlinees.len() == 0 {
        return phrase(out, indent, NO_INLINEES);
    }
    phrase(out, indent, b"Samples collected in inlined callsites {\n");
    while let Some(inlinee) = inlinees.next() {
        dump_site(out, inlinee, indent);
        dump_body(out, inlinee, 0, indent + 4);
        if body.vtables().len() != 0
            && inlinees.peek().is_none_or(|next| next.location() != inlinee.location())
        {
            dump_vtables(out, body, inlinee.location(), indent);
        }
    }
    phrase(out, indent, b"}\n");
}

fn dump_counts(out: &mut Sink, body: Body, head: u64) {
    if body.checksum() != 0 {
        out.extend_from_slice(b"CFG checksum ");
        print_number(out, body.checksum());
        out.push(b'\n');
    }
    for count in [body.total(), head] {
        print_number(out, count);
        out.extend_from_slice(b", ");
    }
    print_number(out, body.lines().len() as u64);
    out.extend_from_slice(b" sampled lines\n");
}

fn dump_lines(out: &mut Sink, body: Body, indent: usize) {
    if body.lines().len() == 0 {
        return phrase(out, indent, NO_LINES);
    }
    phrase(out, indent, b"Samples collected in the function's body {\n");
    let has_vtables = body.vtables().len() != 0;
    for line in body.lines() {
        entry(out, indent, line.location(), b": ");
        print_number(out, line.count());
        if line.calls().len() != 0 {
            out.extend_from_slice(b", calls:");
        }
        for (callee, count) in line.calls() {
            out.push(b' ');
            print_named_count(out, callee, count);
        }
        out.push(b'\n');
        if has_vtables {
            dump_vtables(out, body, line.location(), indent);
        }
    }
    phrase(out, indent, b"}\n");
}

fn dump_site(out: &mut Sink, inlinee: Body, indent: usize) {
    entry(out, indent, inlinee.location(), b": inlined callee: ");
    print_name(out, inlinee.name());
    out.extend_from_slice(b": ");
}

fn dump_vtables(out: &mut Sink, body: Body, location: Location, indent: usize) {
    if body.vtables_at(location).len() != 0 {
        entry(out, indent, location, b": vtables: ");
        print_vtables(out, body, location);
    }
}

#[inline]
fn phrase(out: &mut Sink, indent: usize, text: &[u8]) {
    print_indent(out, indent);
    out.extend_from_slice(text);
}

#[inline(always)]
fn entry(out: &mut Sink, indent: usize, location: Location, label: &[u8]) {
    print_indent(out, indent + 2);
    print_location(out, location);
    out.extend_from_slice(label);
}
