//! Reads a stream of text a line at a time.

use std::io::{BufRead, Read};

use crate::limits::propeller::RECORDING_LINE;
use crate::lines::Line;
use crate::{Code, Diagnostic, Place, Result};

/// Returns the place after the last line.
pub(super) fn for_each_line(
    mut stream: impl BufRead,
    mut visit: impl FnMut(Line) -> Result<()>,
) -> Result<Place> {
    let mut text = Vec::new();
    for number in 1.. {
        let place = Place::Text { line: number, column: 1 };
        text.clear();
        match stream.by_ref().take(RECORDING_LINE as u64 + 1).read_until(b'\n', &mut text)? {
            0 => return Ok(place),
            1..=RECORDING_LINE => {
                let line = Line::new(number, &text);
                if let Some(at) = memchr::memchr(b'\r', line.text.trim_ascii_end()) {
                    return Err(line.expected("the end of the line", &line.text[at..]));
                }
                visit(line)?
            }
            _ => {
                let message = format!("the line is longer than the limit of {} MiB", RECORDING_LINE >> 20);
                return Err(Diagnostic::new(Code::Limit, message).at(place));
            }
        }
    }
    unreachable!("no stream has more lines than a number can count")
}
