//! Lays the text of a plan out again, and changes nothing else.

use foldhash::HashMap;
use logos::Logos;

use super::lexer::Token;
use super::{Inst, parse};
use crate::limits::plan::TEXT_BYTES;
use crate::{Code, Diagnostic, Result};

const INDENT: &[u8] = b"    ";

/// `text` with the lines and blanks of the canonical text, but with its own comments, paragraphs and literals.
///
/// ```
/// let tidied = profseal::plan::tidy("fn f()->i64{ s: ret 0xff  # a mask\n}")?;
/// assert_eq!(tidied, b"fn f() -> i64 {\ns:\n    ret 0xff  # a mask\n}\n");
/// # Ok::<(), profseal::Diagnostic>(())
/// ```
pub fn tidy(text: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    use Token::*;
    let source = crate::without_byte_order_mark(text.as_ref());
    let (indents, mut page) = (named_lines(source)?, Page::default());
    let (mut previous, mut end) = (Newline, 0);
    for (token, span) in Token::lexer(source).spanned().chain([(Ok(End), source.len()..source.len())]) {
        // The lexer skips only blanks and a comment.
        let (token, comment) = (token.unwrap_or(Junk), source[end..span.start].trim_ascii());
        let is_half_a_line_end = end > 0 && source[end - 1..span.end] == *b"\r\n";
        match previous {
            Newline if matches!(token, Newline | End) && !is_half_a_line_end => page.hold(comment),
            _ if !comment.is_empty() => page.trailing.extend([b"  ", comment].concat()),
            _ => {}
        }
        let indent = match token {
            Fn | CloseBrace | End => Some(&b""[..]),
            Set | Tail | Br | Switch | Ret => Some(INDENT),
            _ => indents.get(&span.start).copied(),
        };
        if let Some(indent) = indent {
            page.start_line(indent, token);
        } else if !matches!(token, Newline | Semicolon | Comma | Colon | Open | Close | CloseBracket)
            && !matches!(page.text.last(), Some(b'(' | b'['))
        {
            page.text.push(b' ');
        }
        if !matches!(token, Newline | Semicolon) {
            page.text.extend(&source[span.clone()]);
        }
        (previous, end) = (token, span.end);
    }
    if page.text.len() > TEXT_BYTES {
        let message = format!("the tidied plan would be longer than the limit of {} MiB", TEXT_BYTES >> 20);
        return Err(Diagnostic::new(Code::Limit, message));
    }
    Ok(page.text)
}

/// The indent of each line that starts with a name, by that name's offset.
fn named_lines(source: &[u8]) -> Result<HashMap<usize, &'static [u8]>> {
    let mut indents = HashMap::default();
    for block in parse(source)?.iter().flat_map(|function| &function.blocks) {
        indents.insert(block.name.at, &b""[..]);
        for inst in &block.insts {
            if let Inst::Compute(name, _) | Inst::Call(name, _) = inst {
                indents.insert(name.at, INDENT);
            }
        }
    }
    Ok(indents)
}

#[derive(Default)]
struct Page<'a> {
    text: Vec<u8>,
    /// The comments that will end the line in progress.
    trailing: Vec<u8>,
    /// The comments and blank lines that will come before the next.
    held: Vec<&'a [u8]>,
}

impl<'a> Page<'a> {
    fn hold(&mut self, line: &'a [u8]) {
        let has_gap = self.held.last().map_or(self.text.is_empty(), |last| last.is_empty());
        self.held.extend((!line.is_empty() || !has_gap).then_some(line));
    }

    fn start_line(&mut self, indent: &[u8], first: Token) {
        if first == Token::End {
            self.held.pop_if(|last| last.is_empty());
        }
        if !self.text.is_empty() {
            self.text.extend(self.trailing.drain(..).chain(*b"\n"));
            if first == Token::Fn && self.held.first().is_none_or(|line| !line.is_empty()) {
                self.text.push(b'\n');
            }
        }
        for line in self.held.drain(..) {
            self.text.extend([if line.is_empty() { line } else { indent }, line, b"\n"].concat());
        }
        self.text.extend(indent);
    }
}
