//! The calling context in a function's header.

use super::Parser;
use crate::Result;
use crate::sample::model::{Frame, Location};
use crate::sample::text::FRAME_SEPARATOR;
use crate::sample::text::line::whole_number;
use crate::sample::text::quirk::Quirk;

impl<'a> Parser<'a> {
    /// `[main:3 @ parse:1.2 @ next]`
    pub(super) fn context(&mut self, header: &'a [u8]) -> Result<()> {
        let [b'[', inner @ .., last] = header else {
            return Err(self.lexer.expected("a context in brackets", header));
        };
        if *last != b']' {
            return Err(self.lexer.expected("a context that ends in `]`", header));
        }
        self.frames.clear();
        let mut rest = inner;
        while !rest.is_empty() {
            let separator = memchr::memchr_iter(b'@', rest)
                .find(|&at| at > 0 && rest[at - 1..].starts_with(FRAME_SEPARATOR));
            let frame;
            (frame, rest) = separator.map_or((rest, &[][..]), |at| (&rest[..at - 1], &rest[at + 2..]));
            let (name, location) = match memchr::memchr(b':', frame) {
                Some(colon) => (&frame[..colon], self.frame_location(&frame[colon + 1..])),
                None => (frame, Location::default()),
            };
            let name = self.name(name);
            self.frames.push(Frame { name, location });
        }
        if self.frames.is_empty() {
            return Err(self.lexer.expected("a context with a frame", header));
        }
        Ok(())
    }

    /// As in LLVM, the line is signed and a field that does not parse is 0.
    fn frame_location(&mut self, text: &[u8]) -> Location {
        let (line, discriminator) =
            memchr::memchr(b'.', text).map_or((text, &b"0"[..]), |dot| (&text[..dot], &text[dot + 1..]));
        let (sign, digits) = line.strip_prefix(b"-").map_or((1, line), |digits| (-1, digits));
        let line = whole_number(digits).and_then(|line| i32::try_from(sign * i128::from(line)).ok());
        let discriminator =
            whole_number(discriminator).and_then(|discriminator| u32::try_from(discriminator).ok());
        if line.is_none() || discriminator.is_none() {
            self.lexer.note(Quirk::CutFrame, text);
        }
        Location::new(line.unwrap_or(0).cast_unsigned(), discriminator.unwrap_or(0))
    }
}
