//! Response files: `@FILE` on the command line stands for the arguments in FILE.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use profseal::{Code, Diagnostic, Result};

use super::inputs::read_text;

/// As in LLVM, a word that names no file stays as it is. So does any after `--`, which may be for another program.
pub fn expand(words: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let (mut words, mut expanded) = (words.into_iter().peekable(), Vec::new());
    while let Some(word) = words.next_if(|word| word != "--") {
        push(word, &mut Vec::new(), &mut expanded)?;
    }
    Ok(expanded.into_iter().chain(words).collect())
}

/// `open` has the files that `word` is in.
fn push(word: OsString, open: &mut Vec<PathBuf>, expanded: &mut Vec<OsString>) -> Result<()> {
    let path = word.as_encoded_bytes().strip_prefix(b"@").map(|path| path.to_path_lossy().into_owned());
    let Some(path) = path.filter(|path| path.exists()) else {
        expanded.push(word);
        return Ok(());
    };
    if open.contains(&path) {
        return Err(Diagnostic::new(Code::Usage, "the response file includes itself").in_file(path));
    }
    let words = split(&read_text(&Path::new(".").join(&path))?);
    open.push(path);
    words.iter().try_for_each(|word| push(word.to_os_str_lossy().into(), open, expanded))?;
    open.pop();
    Ok(())
}

/// GNU's rules, which differ from the shell's: there are no comments, and a backslash escapes even in quotes.
fn split(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote, mut bytes) =
        (Vec::new(), None::<Vec<u8>>, None, text.iter().copied());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => (quote, _) = (Some(byte), word.get_or_insert_default()),
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).collect()
}
