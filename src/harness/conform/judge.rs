//! Holds one answer to one vector.

use bstr::ByteSlice;

use super::implementation::Answer;
use crate::harness::render::render;
use crate::harness::sample::Layout;
use crate::harness::vector::{Value, Vector, Verdict};

/// Both sides of a wrong answer, as lines.
pub(super) struct Mismatch {
    pub summary: &'static str,
    pub expected: String,
    pub actual: String,
}

/// The text to expect of a tool that wrote `actual`: it may have the `# profseal:` lines, or none.
pub(super) fn with_optional_markers(expected: Vec<u8>, actual: &[u8]) -> Vec<u8> {
    let is_marker = |line: &&[u8]| line.starts_with(b"# profseal:");
    if actual.lines().any(|line| is_marker(&line)) {
        return expected;
    }
    expected.lines_with_terminator().filter(|line| !is_marker(line)).collect::<Vec<_>>().concat()
}

/// Lines that are equal exactly if two results count as the same.
fn comparable(value: &Value) -> String {
    match value {
        Value::Profile(model) => model.to_json(),
        Value::Bytes(bytes) => match Layout::read(bytes) {
            Ok(mut layout) => {
                layout.sort_metadata();
                layout.to_string()
            }
            Err(_) => render(bytes),
        },
    }
}

pub(super) fn judge(vector: &Vector, answer: &Answer) -> Option<Mismatch> {
    let refusal = || {
        let or_result = if vector.verdict == Verdict::Acceptable { ", or any result" } else { "" };
        format!("a refusal ({}){or_result}\n", vector.error.as_deref().unwrap_or_default())
    };
    let may_omit_markers = vector.format.as_deref() == Some("text") && !vector.has_tag("markers");
    let expected = || match (&vector.expect, answer) {
        (Some(Value::Bytes(text)), Answer::Accepted(Value::Bytes(actual))) if may_omit_markers => {
            render(&with_optional_markers(text.clone(), actual))
        }
        (expect, _) => expect.as_ref().map_or_else(refusal, comparable),
    };
    let mismatch = |summary, actual: String| Some(Mismatch { summary, expected: expected(), actual });
    match (answer, vector.verdict) {
        (Answer::Unsupported(_), _) => None,
        (Answer::Crashed(how), _) => mismatch("crashed", how.clone()),
        (Answer::Garbled(how), _) => mismatch("gave no usable result", how.clone()),
        (Answer::TimedOut, _) => mismatch("timed out", "no answer in time".into()),
        (Answer::Rejected { message, .. }, Verdict::Valid) => {
            mismatch("refused valid input", message.clone())
        }
        (Answer::Rejected { code: Some(code), message }, _)
            if vector.error.as_deref() != Some(code.name()) =>
        {
            mismatch("refused with the wrong code", message.clone())
        }
        (Answer::Rejected { .. }, _) => None,
        (Answer::Accepted(value), Verdict::Invalid) => mismatch("accepted invalid input", comparable(value)),
        (Answer::Viewed { seen, .. }, Verdict::Invalid) => mismatch("accepted invalid input", render(seen)),
        (Answer::Accepted(_), _) if vector.expect.is_none() => None,
        (Answer::Accepted(value), _) => {
            let actual = comparable(value);
            if actual == expected() { None } else { mismatch("gave the wrong result", actual) }
        }
        (Answer::Viewed { seen, wanted }, _) => {
            let wanted = wanted.as_ref().filter(|&wanted| wanted != seen)?;
            Some(Mismatch { summary: "read something else", expected: render(wanted), actual: render(seen) })
        }
    }
}
