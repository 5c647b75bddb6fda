//! Tells a cluster profile from other files, and its dialects from each other.

use super::Dialect;
use crate::diagnostic::quoted;
use crate::lines::{Line, lines, unsigned};
use crate::{Code, Diagnostic, Result, signature};

pub(super) fn is_comment(text: &[u8]) -> bool {
    matches!(text, [b'#' | b'@', ..])
}

fn significant(file: &[u8]) -> impl Iterator<Item = (Line<'_>, &[u8])> + Clone {
    lines(file)
        .map(|line| (line, line.text.trim_ascii()))
        .filter(|(_, text)| !text.is_empty() && !is_comment(text))
}

fn is_header(text: &[u8]) -> bool {
    matches!(text, [b'v' | b'V', version @ ..] if unsigned(version, 10).is_some())
}

/// Whether `file` starts as a cluster profile does.
pub(crate) fn recognizes(file: &[u8]) -> bool {
    // The header of a function in a sample profile may start with anything, but has colons.
    let starts_function =
        |text: &[u8]| matches!(text, [b'!', ..] | [b'f' | b'm', b' ', ..]) && !text.contains(&b':');
    significant(file).next().is_some_and(|(_, text)| is_header(text) || starts_function(text))
}

/// Decided once for the file, since a short hash reads in either base.
pub(super) fn dialect(file: &[u8]) -> Result<Dialect> {
    let Some((line, first)) = significant(file).next() else {
        return Err(Diagnostic::new(Code::EmptyFile, "the file has no header and no function"));
    };
    let with = |specifier: u8| significant(file).find(|(_, text)| text[0] == specifier);
    match first {
        b"v0" | [b'!', ..] => Ok(Dialect::V0),
        b"V1" | b"v1" | [b'f' | b'm', b' ', ..] => match (with(b'w'), with(b'g')) {
            (Some((w, _)), Some((g, text))) => Err(Diagnostic::new(
                Code::MixedProfile,
                format!(
                    "this `g` line means hexadecimal hashes, but the `w` on line {} means decimal",
                    w.number
                ),
            )
            .at(g.place(text))
            .with_help("convert the two parts on their own")),
            (None, _) if first != b"V1" => Ok(Dialect::V1),
            _ => Ok(Dialect::Rfc),
        },
        _ if is_header(first) => Err(Diagnostic::new(
            Code::UnsupportedVersion,
            format!("found version {}; the versions are v0 and v1", quoted(first)),
        )
        .at(line.place(first))),
        _ => Err(signature::foreign_file(file, "a cluster profile").unwrap_or_else(|| {
            line.explained(
                Diagnostic::new(
                    Code::UnrecognizedFormat,
                    format!("expected `v1` or `!NAME`, found {}", quoted(first)),
                )
                .at(line.place(first)),
            )
        })),
    }
}

/// The number of the line that names the version, if one does.
pub(super) fn header_line(file: &[u8]) -> Option<usize> {
    significant(file).next().filter(|(_, text)| is_header(text)).map(|(line, _)| line.number)
}
