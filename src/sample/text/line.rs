//! Splits text into lines and each line into its fields.

use std::ops::Range;

use super::quirk::{Quirk, Quirks};
use super::{MARKER, VTABLES, is_blank};
use crate::diagnostic::quoted;
use crate::lines::BYTE_ORDER_MARK;
use crate::sample::model::{Attributes, Location};
use crate::{Code, Diagnostic, Place, Result};

pub(super) enum Line<'a> {
    /// Blank, or a comment.
    Nothing,
    /// What follows `# profseal:`.
    Marker(&'a [u8]),
    Header {
        key: &'a [u8],
        total: u64,
        head: u64,
    },
    Body {
        location: Location,
        count: u64,
        calls: &'a [u8],
    },
    Vtables {
        location: Location,
        counts: &'a [u8],
    },
    Inlinee {
        location: Location,
        name: &'a [u8],
        total: u64,
    },
    Checksum(u64),
    Attributes(Attributes),
    Flat,
}

pub(super) struct Lexer<'a> {
    /// The whole file, which every other slice is part of.
    text: &'a [u8],
    rest: &'a [u8],
    /// Whether names are decimal GUIDs.
    pub md5: bool,
    pub quirks: Quirks,
}

/// The number that `bytes` starts with, and what follows it.
#[inline(always)]
fn leading_number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (mut value, mut rest) = (0u64, bytes);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        rest = after;
    }
    (rest.len() < bytes.len()).then_some((value, rest))
}

pub(super) fn whole_number(bytes: &[u8]) -> Option<u64> {
    leading_number(bytes).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value)
}

#[inline]
fn skip_blanks(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| is_blank(byte)).count()..]
}

/// Splits off the bytes before the first blank.
#[inline]
fn first_word(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().position(|&byte| is_blank(byte)).unwrap_or(bytes.len()))
}

#[inline]
fn split_at_last_colon(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    bytes.iter().rposition(|&byte| byte == b':').map(|colon| (&bytes[..colon], &bytes[colon + 1..]))
}

/// Splits a call target off `bytes`: its name runs to the first colon that a count follows.
#[inline]
pub(super) fn split_call(bytes: &[u8]) -> Option<(&[u8], u64, &[u8])> {
    memchr::memchr_iter(b':', bytes).find_map(|colon| {
        let (count, rest) = leading_number(&bytes[colon + 1..])?;
        rest.first().is_none_or(|&byte| is_blank(byte)).then_some((&bytes[..colon], count, rest))
    })
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], range: Range<usize>, md5: bool) -> Self {
        Self { text, rest: &text[range], md5, quirks: Quirks::default() }
    }

    /// Where `part` starts in the file.
    pub fn offset(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// The text from the next line on.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[cold]
    pub fn error(&self, at: &[u8], code: Code, message: impl Into<String>) -> Diagnostic {
        self.locate(at, Diagnostic::new(code, message))
    }

    #[cold]
    pub fn locate(&self, at: &[u8], diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.at(Place::in_text(self.text, self.offset(at)))
    }

    #[cold]
    pub fn expected(&self, what: &str, found: &[u8]) -> Diagnostic {
        let line = found.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let shown = if line.trim_ascii().is_empty() { "nothing".into() } else { quoted(line) };
        self.error(found, Code::TextSyntax, format!("expected {what}, found {shown}"))
    }

    #[cold]
    pub fn note(&mut self, quirk: Quirk, at: &[u8]) {
        self.quirks.note(quirk, self.offset(at));
    }

    /// The next line and its indentation.
    #[inline(always)]
    pub fn next(&mut self) -> Result<(usize, Line<'a>)> {
        let depth = self.rest.iter().take_while(|&&byte| byte == b' ').count();
        let content = &self.rest[depth..];
        let line = match content.first() {
            Some(b'0'..=b'9') if depth > 0 => self.located(content)?,
            Some(b'!') if depth > 0 => self.metadata(depth, content)?,
            _ if depth == 0 && content.starts_with(BYTE_ORDER_MARK) => {
                self.note(Quirk::ByteOrderMark, content);
                self.rest = &content[BYTE_ORDER_MARK.len()..];
                Line::Nothing
            }
            _ => self.header_or_nothing(depth, content)?,
        };
        Ok((depth, line))
    }

    /// Moves on to the next line. Returns `from` up to the end of its line, and the blanks that end it.
    #[inline(always)]
    fn finish_line(&mut self, from: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let line;
        (line, self.rest) = match memchr::memchr(b'\n', from) {
            Some(end) => (from[..end].strip_suffix(b"\r").unwrap_or(&from[..end]), &from[end + 1..]),
            None => (from, &from[from.len()..]),
        };
        line.split_at(
            line.len() - line.iter().rev().take_while(|&&byte| is_blank(byte) || byte == b'\r').count(),
        )
    }

    /// [`finish_line`](Self::finish_line), for a line that LLVM refuses if it ends in a blank.
    #[inline(always)]
    fn finish_strict_line(&mut self, from: &'a [u8]) -> &'a [u8] {
        let (line, blanks) = self.finish_line(from);
        if !blanks.is_empty() {
            self.note(Quirk::TrailingBlank, blanks);
        }
        line
    }

    #[inline]
    fn count(&self, digits: &[u8]) -> Result<u64> {
        whole_number(digits).ok_or_else(|| self.expected("a count below 2^64", digits))
    }

    fn header_or_nothing(&mut self, depth: usize, content: &'a [u8]) -> Result<Line<'a>> {
        let start = skip_blanks(content);
        if matches!(start, [] | [b'#' | b'\n' | b'\r', ..]) {
            let (line, blanks) = self.finish_line(start);
            if line.first().is_some_and(|&byte| byte != b'#') {
                return Err(self.expected("a line feed after a carriage return", line));
            }
            if line.contains(&0) {
                self.note(Quirk::NulInComment, line);
            }
            if start.len() < content.len() || (line.is_empty() && !blanks.is_empty()) {
                self.note(Quirk::UnskippedLine, content);
            }
            return Ok(line
                .strip_prefix(MARKER)
                .map_or(Line::Nothing, |marker| Line::Marker(skip_blanks(marker))));
        }
        if start.len() < content.len() {
            return Err(self
                .error(content, Code::TextSyntax, "found a tab in the indentation")
                .with_help("indent with one space for each level"));
        }
        if depth > 0 {
            return Err(self.expected("a line number or `!` on an indented line", content));
        }
        let line = self.finish_strict_line(content);
        let fields =
            split_at_last_colon(line).and_then(|(rest, head)| Some((split_at_last_colon(rest)?, head)));
        let ((key, total), head) =
            fields.ok_or_else(|| self.expected("a function header, `NAME:TOTAL:HEAD`", line))?;
        Ok(Line::Header { key, total: self.count(total)?, head: self.count(head)? })
    }

    fn metadata(&mut self, depth: usize, content: &'a [u8]) -> Result<Line<'a>> {
        let (line, blanks) = self.finish_line(content);
        if let Some(value) = line.strip_prefix(b"!CFGChecksum:").map(skip_blanks) {
            whole_number(value)
                .map(Line::Checksum)
                .ok_or_else(|| self.expected("a checksum below 2^64", value))
        } else if let Some(value) = line.strip_prefix(b"!Attributes:").map(skip_blanks) {
            let bits = whole_number(value).and_then(|bits| bits.try_into().ok());
            bits.map(|bits| Line::Attributes(Attributes(bits)))
                .ok_or_else(|| self.expected("attributes below 2^32", value))
        } else if line == b"!Flat" && depth == 1 {
            if !blanks.is_empty() {
                self.note(Quirk::TrailingBlank, blanks);
            }
            Ok(Line::Flat)
        } else {
            Err(self.expected("`!CFGChecksum: N`, `!Attributes: N` or, one space deep, `!Flat`", line))
        }
    }

    /// A line that starts with a location.
    #[inline(always)]
    fn located(&mut self, content: &'a [u8]) -> Result<Line<'a>> {
        let (location, rest) = self.location(content)?;
        let payload = match rest {
            [b':', b' ', payload @ ..] if payload.first().is_none_or(|&byte| !is_blank(byte)) => payload,
            _ => self.oddly_spaced_payload(rest)?,
        };
        match leading_number(payload) {
            Some((count, [b'\n', next_line @ ..])) => {
                self.rest = next_line;
                Ok(Line::Body { location, count, calls: &[] })
            }
            Some((_, [b':', ..])) if self.md5 => self.inlinee(location, payload),
            Some((count, rest @ ([] | [b' ' | b'\t' | b'\r', ..]))) => {
                Ok(Line::Body { location, count, calls: self.finish_strict_line(rest) })
            }
            _ if payload.first().is_some_and(u8::is_ascii_digit) => {
                Err(self.expected("a count below 2^64", payload))
            }
            _ => match payload.strip_prefix(VTABLES) {
                Some(counts @ [b' ' | b'\t', ..]) => {
                    let (counts, blanks) = self.finish_line(counts);
                    if blanks.iter().any(|&byte| byte != b' ') {
                        self.note(Quirk::TrailingBlank, blanks);
                    }
                    Ok(Line::Vtables { location, counts })
                }
                _ => self.inlinee(location, payload),
            },
        }
    }

    #[inline(always)]
    fn location(&self, content: &'a [u8]) -> Result<(Location, &'a [u8])> {
        let field = |bytes: &'a [u8]| {
            leading_number(bytes).and_then(|(value, rest)| Some((u32::try_from(value).ok()?, rest)))
        };
        match field(content) {
            Some((line, [b'.', rest @ ..])) => {
                let (discriminator, rest) =
                    field(rest).ok_or_else(|| self.expected("a discriminator below 2^32", rest))?;
                Ok((Location::new(line, discriminator), rest))
            }
            Some((line @ ..=Location::MAX_LINE, rest)) => Ok((line.into(), rest)),
            Some((line, _)) => Err(self.error(
                content,
                Code::BadLineOffset,
                format!("found line offset {line}, above {}", Location::MAX_LINE),
            )),
            None => Err(self.expected("a line offset below 2^32", content)),
        }
    }

    #[cold]
    fn oddly_spaced_payload(&mut self, rest: &'a [u8]) -> Result<&'a [u8]> {
        let [b':', b' ' | b'\t', after @ ..] = rest else {
            return Err(self.expected("a colon and a space after the location", rest));
        };
        let payload = skip_blanks(after);
        if payload.len() < after.len() {
            self.note(Quirk::OddSpacing, after);
        }
        Ok(payload)
    }

    #[inline]
    fn inlinee(&mut self, location: Location, payload: &'a [u8]) -> Result<Line<'a>> {
        let line = self.finish_strict_line(payload);
        let (name, total) = split_at_last_colon(line)
            .ok_or_else(|| self.expected("a count, or an inlinee as `NAME:TOTAL`", line))?;
        Ok(Line::Inlinee { location, name, total: self.count(total)? })
    }

    #[inline]
    fn skip_separator(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let rest = skip_blanks(bytes);
        if bytes[..bytes.len() - rest.len()].contains(&b'\t') {
            self.note(Quirk::OddSpacing, bytes);
        }
        rest
    }

    /// Takes the next call target off `calls`, which is not empty.
    #[inline]
    pub fn call(&mut self, calls: &mut &'a [u8]) -> Result<(&'a [u8], u64)> {
        let start = self.skip_separator(calls);
        let call = split_call(start).filter(|_| !start.starts_with(b":"));
        let (name, count, rest) =
            call.ok_or_else(|| self.expected("a call target as `NAME:COUNT`", start))?;
        *calls = rest;
        Ok((name, count))
    }

    /// Takes the next vtable off `counts`, which is not empty.
    pub fn vtable(&mut self, counts: &mut &'a [u8]) -> Result<(&'a [u8], u64)> {
        let start = self.skip_separator(counts);
        let colon =
            memchr::memchr(b':', start).ok_or_else(|| self.expected("a vtable as `NAME:COUNT`", start))?;
        let (count, rest) = first_word(&start[colon + 1..]);
        *counts = rest;
        Ok((&start[..colon], self.count(count)?))
    }
}
