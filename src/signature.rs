//! Names the files that people mistake for a profile.

use crate::{Code, Diagnostic};

const CONVERT_RECORDING: &str =
    "make a profile from it with llvm-profgen, create_llvm_prof or `profseal propeller generate`";
const INSTRUMENTATION: &str = "use llvm-profdata on it, and pass the result with -fprofile-use";
const DECOMPRESS: &str = "decompress it first";
const SAVE_AS_UTF8: &str = "save it as UTF-8";

/// The first bytes of a file, what that makes it, and what to do with it.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"PERFILE2", "a perf.data recording", CONVERT_RECORDING),
    (b"2ELIFREP", "a perf.data recording", CONVERT_RECORDING),
    (b"\x81rforpl\xff", "a raw instrumentation profile", INSTRUMENTATION),
    (b"\x81Rforpl\xff", "a raw instrumentation profile", INSTRUMENTATION),
    (b"\xfflprofr\x81", "a raw instrumentation profile", INSTRUMENTATION),
    (b"\xfflprofR\x81", "a raw instrumentation profile", INSTRUMENTATION),
    (b"\xfflprofi\x81", "an indexed instrumentation profile", INSTRUMENTATION),
    (b"# IR level Instrumentation", "a text instrumentation profile", INSTRUMENTATION),
    (b"# CSIR level Instrumentation", "a text instrumentation profile", INSTRUMENTATION),
    (b"\x7fELF", "an ELF file", "pass the profile, not the program"),
    (b"\x1f\x8b", "a gzip file", DECOMPRESS),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file", DECOMPRESS),
    (b"\xfd7zXZ\0", "an xz file", DECOMPRESS),
    (b"BZh91AY&SY", "a bzip2 file", DECOMPRESS),
    (b"version https://git-lfs", "a Git LFS pointer", "fetch the real file with `git lfs pull`"),
    (b"\xff\xfe", "UTF-16 text", SAVE_AS_UTF8),
    (b"\xfe\xff", "UTF-16 text", SAVE_AS_UTF8),
];

/// Says what `bytes` are, if they are a known kind of file and so not the `expected` one.
pub(crate) fn foreign_file(bytes: &[u8], expected: &str) -> Option<Diagnostic> {
    // Front-end instrumentation text has no header, only this comment in its first record.
    let opening = &bytes[..bytes.len().min(4096)];
    let front_end = memchr::memmem::find(opening, b"\n# Func Hash:")
        .map(|_| ("a text instrumentation profile", INSTRUMENTATION));
    let known =
        SIGNATURES.iter().find(|(magic, ..)| bytes.starts_with(magic)).map(|&(_, kind, help)| (kind, help));
    let (kind, help) = known.or(front_end)?;
    Some(Diagnostic::new(Code::WrongKind, format!("this is {kind}, not {expected}")).with_help(help))
}
