//! Any bytes as lines that a person can read and compare.

use std::fmt::Write;
use std::time::Duration;

use bstr::ByteSlice;
use similar::TextDiff;

use super::sample::Layout;

/// Text as it is, ExtBinary section by section, and anything else as hex. Different bytes give
/// different lines, except that a compressed section is shown by its inflated contents.
pub fn render(bytes: &[u8]) -> String {
    if let Ok(layout) = Layout::read(bytes) {
        return layout.to_string();
    }
    if bytes.contains(&0) {
        return hex_lines(bytes);
    }
    let mut text = String::new();
    for line in bytes.lines_with_terminator() {
        let (content, ending) =
            line.strip_suffix(b"\n").map_or((line, "\\ no line feed\n"), |content| (content, "\n"));
        _ = write!(text, "{}{ending}", content.escape_bytes().to_string().replace("\\x20", " "));
    }
    text
}

pub(super) fn hex_lines(bytes: &[u8]) -> String {
    let row = |row: &[u8]| row.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
    bytes
        .chunks(32)
        .enumerate()
        .map(|(number, bytes)| format!("  {:>6}  {}\n", 32 * number, row(bytes)))
        .collect()
}

/// A unified diff from `expected` to `actual`.
pub fn difference(expected: &str, actual: &str) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(expected, actual);
    abridged(&diff.unified_diff().context_radius(2).header("expected", "actual").to_string())
}

/// As much of `text` as is worth putting in a report.
pub(super) fn abridged(text: &str) -> String {
    const LINES: usize = 60;
    const COLUMNS: usize = 400;
    let mut shown = String::new();
    for line in text.lines().take(LINES) {
        let kept = &line[..line.floor_char_boundary(COLUMNS)];
        shown.extend(kept.chars().map(|c| {
            if (c.is_control() && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}') {
                char::REPLACEMENT_CHARACTER
            } else {
                c
            }
        }));
        shown.push_str(if kept.len() < line.len() { "...\n" } else { "\n" });
    }
    if let more @ 1.. = text.lines().count().saturating_sub(LINES) {
        _ = writeln!(shown, "... and {more} more lines");
    }
    shown
}
