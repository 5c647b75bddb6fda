//! `merge --function`: POSIX extended regular expressions, as llvm-profdata takes them.

use std::iter::Peekable;
use std::str::Bytes;

use profseal::sample::Guid;
use regex::bytes::{Regex, RegexBuilder};

#[derive(Clone)]
pub struct Pattern {
    /// `None` for the empty pattern, which is as good as no option.
    regex: Option<Regex>,
    /// The pattern taken as a name, as an MD5 profile spells it.
    guid: String,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        // No expression starts with `?`, and Microsoft's mangled names do.
        let translated =
            if text.starts_with('?') { text.bytes().map(literal).collect() } else { translate(text)? };
        let regex = RegexBuilder::new(&translated).unicode(false).dot_matches_new_line(true).build();
        let regex = regex
            .map_err(|error| error.to_string().lines().last().unwrap_or_default().replace("error: ", ""))?;
        Ok(Self { regex: (!text.is_empty()).then_some(regex), guid: Guid::of(text).to_string() })
    }

    /// Whether it matches part of `name`, unless it is empty.
    pub fn matches(&self, name: &[u8], is_md5: bool) -> Option<bool> {
        Some(self.regex.as_ref()?.is_match(name) || (is_md5 && name == self.guid.as_bytes()))
    }
}

fn literal(byte: u8) -> String {
    format!("\\x{byte:02x}")
}

/// In POSIX a backslash only ever quotes, and inside brackets not even that.
fn translate(posix: &str) -> Result<String, &'static str> {
    let (mut bytes, mut out) = (posix.bytes().peekable(), String::new());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => match bytes.next().ok_or("it ends in a backslash")? {
                b'1'..=b'9' => return Err("back-references are not supported"),
                quoted => out += &literal(quoted),
            },
            b'[' if bytes.clone().take(6).eq(*b"[:<:]]") || bytes.clone().take(6).eq(*b"[:>:]]") => {
                let is_start = bytes.by_ref().take(6).collect::<Vec<u8>>().contains(&b'<');
                out += if is_start { r"\b{start}" } else { r"\b{end}" };
            }
            b'[' => translate_brackets(&mut bytes, &mut out)?,
            b'{' if !bytes.peek().is_some_and(u8::is_ascii_digit) => out += &literal(byte),
            b'(' if bytes.peek() == Some(&b'?') => return Err("`?` follows nothing that can repeat"),
            0x80.. => out += &literal(byte),
            _ => out.push(byte.into()),
        }
    }
    Ok(out)
}

fn translate_brackets(bytes: &mut Peekable<Bytes>, out: &mut String) -> Result<(), &'static str> {
    *out += if bytes.next_if_eq(&b'^').is_some() { "[^" } else { "[" };
    let start = out.len();
    loop {
        let is_first = out.len() == start;
        match bytes.next().ok_or("a `[` is not closed")? {
            b']' if !is_first => break,
            b'-' if !is_first && bytes.peek() != Some(&b']') => out.push('-'),
            b'[' if bytes.peek() == Some(&b':') => {
                let class: String = bytes.take_while(|&byte| byte != b']').map(char::from).collect();
                *out += &format!("[{class}]");
            }
            byte => *out += &literal(byte),
        }
    }
    out.push(']');
    Ok(())
}
