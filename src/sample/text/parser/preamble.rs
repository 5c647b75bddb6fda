//! What comes before the first function, and the `# profseal:` lines.

use super::Parser;
use crate::diagnostic::quoted;
use crate::sample::name::Guid;
use crate::sample::text::is_blank;
use crate::sample::text::line::{Line, whole_number};
use crate::sample::text::quirk::Quirk;
use crate::{Code, Diagnostic, Result, signature};

impl<'a> Parser<'a> {
    /// Reads up to the first function, which decides what kind the profile is. Returns where that starts.
    pub fn preamble(&mut self) -> Result<usize> {
        let mut has_marker = false;
        while let line @ [_, ..] = self.lexer.rest() {
            match self.lexer.next() {
                Ok((0, Line::Nothing)) => {}
                Ok((_, Line::Nothing)) => self.lexer.note(Quirk::UnskippedLine, line),
                Ok((_, Line::Marker(marker))) => {
                    self.marker(marker, true)?;
                    has_marker = true;
                }
                Ok((_, Line::Header { key, .. })) => {
                    self.contents.traits.context_sensitive = key.starts_with(b"[");
                    return Ok(self.lexer.offset(line));
                }
                _ => {
                    return Err(signature::foreign_file(self.source.bytes, "a sample profile")
                        .unwrap_or_else(|| self.unrecognized(line)));
                }
            }
        }
        if !has_marker {
            let found =
                if self.source.bytes.is_empty() { "is empty" } else { "has only blank lines and comments" };
            return Err(Diagnostic::new(Code::EmptyFile, format!("the file {found}"))
                .with_help("check the step that wrote it"));
        }
        Ok(self.source.bytes.len())
    }

    fn unrecognized(&self, line: &[u8]) -> Diagnostic {
        let first_line = line.split(|&byte| byte == b'\n').next().unwrap_or_default();
        if let Some(position) =
            memchr::memchr(b'\r', first_line.trim_ascii_end()).filter(|_| !first_line.contains(&0))
        {
            let error = self.lexer.error(
                &first_line[position..],
                Code::TextSyntax,
                "found a carriage return without a line feed",
            );
            return error.with_help("end lines with LF or CRLF");
        }
        let message = format!(
            "this is no sample profile: expected a binary magic number or a header `NAME:TOTAL:HEAD`, found {}",
            quoted(first_line)
        );
        self.lexer.error(line, Code::UnrecognizedFormat, message)
    }

    pub(super) fn marker(&mut self, marker: &'a [u8], in_preamble: bool) -> Result<()> {
        let traits = &mut self.contents.traits;
        let (flag, quirk) = match marker {
            b"fs" => (&mut traits.fs_discriminators, Quirk::FsMarker),
            b"partial" => (&mut traits.partial, Quirk::IgnoredMarker),
            b"pre-inlined" => (&mut traits.pre_inlined, Quirk::IgnoredMarker),
            b"md5" => (&mut traits.md5, Quirk::Md5Marker),
            b"uniq" if traits.md5 => (&mut traits.unique_suffixes, Quirk::Md5Marker),
            _ => return self.symbol(marker),
        };
        if !*flag && !in_preamble && marker != b"pre-inlined" {
            let message =
                format!("{} describes the whole profile, but comes after its first function", quoted(marker));
            return Err(self
                .lexer
                .error(marker, Code::TextSyntax, message)
                .with_help("combine profiles with `profseal merge`"));
        }
        *flag = true;
        self.lexer.note(quirk, marker);
        Ok(())
    }

    /// `symbol NAME` or `guid NUMBER`
    fn symbol(&mut self, marker: &'a [u8]) -> Result<()> {
        let (word, rest) = marker.split_at(marker.iter().take_while(|&&byte| !is_blank(byte)).count());
        self.check_name(rest)?;
        match (word, whole_number(rest.trim_ascii())) {
            (b"symbol", _) => _ = self.contents.symbols.names.push(rest.trim_ascii_start()),
            (b"guid", Some(guid)) => self.contents.symbols.guids.push(Guid(guid)),
            _ => {
                return Err(self
                    .lexer
                    .expected("`fs`, `partial`, `md5`, `symbol NAME` or `guid NUMBER`", marker));
            }
        }
        self.lexer.note(Quirk::IgnoredMarker, marker);
        Ok(())
    }
}
