//! `show --show-format=json`, laid out and escaped as LLVM does it.

use std::io::Write;

use crate::Result;
use crate::sample::function::{Body, Line};
use crate::sample::model::Location;
use crate::sample::name::Name;
use crate::sample::profile::Profile;
use crate::sample::text::print::{print_indent, print_number};
use crate::stream::Sink;

impl Profile {
    /// Writes every function as `llvm-profdata show --sample --show-format=json` does. That leaves
    /// out contexts, checksums, attributes and vtables.
    pub fn dump_json(&self, out: &mut (dyn Write + Send)) -> Result<()> {
        let Some(last) = self.records().last() else { return Ok(out.write_all(b"[]\n")?) };
        let last = (self.contents.leaf(last.key), self.contents.frames(last.key));
        let may_escape = needs_escaping(self.contents.names.items());
        out.write_all(b"[\n")?;
        self.print_functions(out, |function, out| {
            print_indent(out, 2);
            Json { out, indent: 2, may_escape }.body(function.body(), Some(function.head()));
            let is_last = (function.tree.root.name, function.frames.as_slice()) == last;
            out.extend_from_slice(if is_last { b"\n]\n" } else { b",\n" });
        })
    }
}

struct Json<'a, 's> {
    out: &'a mut Sink<'s>,
    indent: usize,
    /// Whether any name needs escaping.
    may_escape: bool,
}

/// Without an early exit, the search runs on whole vectors.
fn needs_escaping(text: &[u8]) -> bool {
    text.iter().fold(false, |any, &byte| any | (byte.cast_signed() < 0x20) | (byte == b'"') | (byte == b'\\'))
}

impl Json<'_, '_> {
    fn body(&mut self, body: Body, head: Option<u64>) {
        self.open_body(body, head);
        for (number, inlinee) in body.inlinees().enumerate() {
            self.open_site(number == 0, inlinee.location());
            self.body(inlinee, None);
            self.close_all(b"]}");
        }
        self.close_all(if body.inlinees().len() == 0 { b"}" } else { b"]}" });
    }

    fn open_site(&mut self, is_first: bool, location: Location) {
        if is_first {
            self.next(b"\"callsites\": ");
            self.open(b'[');
        } else {
            self.next(b"");
        }
        self.open_at(location);
        self.next(b"\"samples\": ");
        self.open(b'[');
    }

    fn close_all(&mut self, brackets: &[u8]) {
        brackets.iter().for_each(|&bracket| self.close(bracket));
    }

    /// Starts a body's object with all but its inlinees.
    fn open_body(&mut self, body: Body, head: Option<u64>) {
        self.open(b'{');
        self.name(b"\"name\": ", body.name());
        self.next_number(b"\"total\": ", body.total());
        if let Some(head) = head {
            self.next_number(b"\"head\": ", head);
        }
        self.next_list(b"\"body\": ", body.lines(), Self::line);
    }

    fn line(&mut self, line: Line) {
        self.open_at(line.location());
        self.next_number(b"\"samples\": ", line.count());
        self.next_list(b"\"calls\": ", line.calls(), |json, (callee, count)| {
            json.open(b'{');
            json.name(b"\"function\": ", callee);
            json.next_number(b"\"samples\": ", count);
            json.close(b'}');
        });
        self.close(b'}');
    }

    /// Starts an object with a location's members.
    #[inline(always)]
    fn open_at(&mut self, location: Location) {
        self.out.spill();
        self.open(b'{');
        self.out.extend_from_slice(b"\"line\": ");
        print_number(self.out, location.line.into());
        if location.discriminator != 0 {
            self.next_number(b"\"discriminator\": ", location.discriminator.into());
        }
    }

    /// Adds a member, unless the list is empty.
    #[inline]
    fn next_list<T>(&mut self, key: &[u8], mut items: impl Iterator<Item = T>, print: impl Fn(&mut Self, T)) {
        let Some(first) = items.next() else { return };
        self.next(key);
        self.open(b'[');
        print(self, first);
        for item in items {
            self.next(b"");
            print(self, item);
        }
        self.close(b']');
    }

    #[inline(always)]
    fn next_number(&mut self, key: &[u8], number: u64) {
        self.next(key);
        print_number(self.out, number);
    }

    #[inline(always)]
    fn next(&mut self, key: &[u8]) {
        self.out.extend_from_slice(b",\n");
        print_indent(self.out, self.indent);
        self.out.extend_from_slice(key);
    }

    #[inline(always)]
    fn open(&mut self, bracket: u8) {
        self.indent += 2;
        self.out.extend_from_slice(&[bracket, b'\n']);
        print_indent(self.out, self.indent);
    }

    #[inline(always)]
    fn close(&mut self, bracket: u8) {
        self.indent -= 2;
        self.out.push(b'\n');
        print_indent(self.out, self.indent);
        self.out.push(bracket);
    }

    fn name(&mut self, key: &[u8], name: Name) {
        self.out.spill();
        self.out.extend_from_slice(key);
        self.out.push(b'"');
        match name.text().filter(|text| self.may_escape && needs_escaping(text)) {
            Some(text) => String::from_utf8_lossy(text).bytes().for_each(|byte| self.escape(byte)),
            None => name.print(self.out),
        }
        self.out.push(b'"');
    }

    fn escape(&mut self, byte: u8) {
        match byte {
            b'"' | b'\\' | b'\t' | b'\n' | b'\r' => self.out.extend(byte.escape_ascii()),
            ..0x20 => self.out.extend(format!("\\u{byte:04x}").bytes()),
            _ => self.out.push(byte),
        }
    }
}
