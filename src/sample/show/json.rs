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
        out.write_all(b"[\n")?;
        self.print_functions(out, |function, out| {
            print_indent(out, 2);
            Json { out, indent: 2 }.body(function.body(), Some(function.head()));
            let is_last = (function.tree.root.name, function.frames.as_slice()) == last;
            out.extend_from_slice(if is_last { b"\n]\n" } else { b",\n" });
        })
    }
}

struct Json<'a, 's> {
    out: &'a mut Sink<'s>,
    indent: usize,
}

impl Json<'_, '_> {
    fn body(&mut self, body: Body, head: Option<u64>) {
        self.open(b'{');
        self.name(b"\"name\": ", body.name());
        self.next_number(b"\"total\": ", body.total());
        if let Some(head) = head {
            self.next_number(b"\"head\": ", head);
        }
        self.next_list(b"\"body\": ", body.lines(), Self::line);
        self.next_list(b"\"callsites\": ", body.inlinees(), |json, inlinee| {
            json.open_at(inlinee.location());
            json.next_list(b"\"samples\": ", [inlinee].into_iter(), |json, inlinee| json.body(inlinee, None));
            json.close(b'}');
        });
        self.close(b'}');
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
    #[inline]
    fn open_at(&mut self, location: Location) {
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

    #[inline]
    fn next_number(&mut self, key: &[u8], number: u64) {
        self.next(key);
        print_number(self.out, number);
    }

    #[inline]
    fn next(&mut self, key: &[u8]) {
        self.out.extend_from_slice(b",\n");
        print_indent(self.out, self.indent);
        self.out.extend_from_slice(key);
    }

    #[inline]
    fn open(&mut self, bracket: u8) {
        self.indent += 2;
        self.out.extend_from_slice(&[bracket, b'\n']);
        print_indent(self.out, self.indent);
    }

    #[inline]
    fn close(&mut self, bracket: u8) {
        self.indent -= 2;
        self.out.push(b'\n');
        print_indent(self.out, self.indent);
        self.out.push(bracket);
    }

    fn name(&mut self, key: &[u8], name: Name) {
        let is_special = |&byte: &u8| (byte.cast_signed() < 0x20) | (byte == b'"') | (byte == b'\\');
        self.out.extend_from_slice(key);
        self.out.push(b'"');
        // Without an early exit, the search runs on whole vectors.
        match name.text().filter(|text| text.iter().fold(false, |any, byte| any | is_special(byte))) {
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
