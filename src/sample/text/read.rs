//! Reads text. A large file is cut between functions, and each piece is parsed on its own thread.

use std::ops::Range;

use super::parser::{Parser, overflow};
use super::quirk::{Quirk, Quirks};
use crate::sample::contents::Contents;
use crate::sample::model::Traits;
use crate::sample::read::ReadOptions;
use crate::sample::tidy::Rule;
use crate::{Code, Diagnostic, Place, Result, Source, parallel};

/// Each piece holds its own copy of the names that it uses, so more would cost more than they gain.
const MOST_PIECES: usize = 8;

/// The settled profile, and what only the compiler would trip on.
pub(crate) fn read(source: Source, options: &ReadOptions) -> Result<(Contents, Quirks)> {
    let text = source.bytes;
    let mut preamble = Parser::new(source, 0..text.len(), Traits::default(), u32::MAX);
    let start = preamble.preamble()?;
    let (mut contents, mut quirks) = preamble.finish();
    contents.traits = options.adjust(contents.traits);

    let pieces = parallel::try_map(&pieces(text, start), |piece| {
        let mut parser =
            Parser::new(source, piece.clone(), contents.traits, options.discriminator_mask(contents.traits));
        parser.functions()?;
        Ok(parser.finish())
    })?;
    for (piece, piece_quirks) in pieces {
        contents.absorb(piece);
        quirks.extend(piece_quirks);
    }

    if let Some((first, _)) = contents.settle(Rule::Repeat).iter().min_by_key(|(first, _)| first.offset) {
        return Err(overflow(&contents, first.key).at(Place::in_text(text, first.offset)));
    }
    let unchecked =
        contents.store.records.iter().filter(|record| contents.traits.probe_based && !record.has_checksum);
    if let Some(record) = unchecked.min_by_key(|record| record.offset) {
        let message =
            format!("{} has no `!CFGChecksum` line, but other functions have", contents.describe(record.key));
        return Err(Diagnostic::new(Code::MixedProfile, message)
            .at(Place::in_text(text, record.offset))
            .with_help("keep probe-based and line-based profiles in separate files"));
    }
    if !text.ends_with(b"\n") {
        quirks.note(Quirk::NoFinalLineFeed, text.len());
    }
    Ok((contents, quirks))
}

/// Cuts `text[start..]` before function headers.
fn pieces(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let count = parallel::lanes((text.len() - start) / 4).min(MOST_PIECES);
    let mut cuts = vec![start];
    for piece in 1..count {
        let from = cuts[piece - 1].max(start + (text.len() - start) / count * piece);
        let mut line_starts = memchr::memchr_iter(b'\n', &text[from..]).map(|newline| from + newline + 1);
        let is_header =
            |&line: &usize| text.get(line).is_some_and(|byte| byte.is_ascii_graphic() && *byte != b'#');
        cuts.push(line_starts.find(is_header).unwrap_or(text.len()));
    }
    cuts.push(text.len());
    cuts.array_windows().map(|&[start, end]| start..end).collect()
}
