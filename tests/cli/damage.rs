//! What `check` says of every small change to the vectors' inputs and the corpus. The vectors pin only an error's
//! code, and the properties only that it has a place; these snapshots pin the place, the words and the help.

use std::collections::BTreeMap;
use std::fmt::Write;

use profseal::harness::{Files, corpus, vector};
use profseal::inspect;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

const LARGEST_FILE: usize = 700;

/// The file, and for every third byte: cut there, and with that byte changed in two ways.
fn damaged(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_text = !file.contains(&0);
    let places = (0..file.len()).skip(file.len() % 3).step_by(3).filter(|_| file.len() <= LARGEST_FILE);
    let changes = places.flat_map(move |at| {
        let others = if is_text { [b"\t \r\n"[at % 4], b"9:x#"[at % 4]] } else { [file[at] ^ 1, 0xff] };
        let changed = others.map(|byte| [&file[..at], &[byte], &file[at + 1..]].concat());
        changed.into_iter().chain([file[..at].to_vec()])
    });
    changes.chain([file.to_vec()])
}

/// For each code, how many findings have it and their digest.
fn findings(area: &str) -> String {
    let vectors = vector::load(&Files::conformance()).unwrap().into_iter().filter(|it| it.area() == area);
    let cases = corpus::load(&Files::corpus()).unwrap().into_iter().filter(|it| it.path.starts_with(area));
    let mut files: Vec<_> = vectors.flat_map(|it| it.inputs).map(|it| it.bytes).collect();
    files.extend(cases.map(|it| it.bytes));
    files.sort();
    files.dedup();

    let check = |file: Vec<u8>| {
        let report = inspect::check(&file);
        let findings = report.findings.into_iter().map(|it| (it.diagnostic.code().name(), it.to_string()));
        findings.chain(report.description.map(|it| ("readable", it.to_string())))
    };
    let said: Vec<_> = files.par_iter().flat_map_iter(|file| damaged(file).flat_map(check)).collect();
    let mut by_code = BTreeMap::<&str, (usize, Sha256)>::new();
    for (code, text) in said {
        let (count, digest) = by_code.entry(code).or_default();
        *count += 1;
        digest.update(text);
    }
    by_code.into_iter().fold(String::new(), |mut lines, (code, (count, digest))| {
        _ = writeln!(lines, "{code:<22}{count:>7}  {}", hex::encode(&digest.finalize()[..6]));
        lines
    })
}

#[test]
fn sample_files() {
    insta::assert_snapshot!(findings("sample"));
}

#[test]
fn propeller_files() {
    insta::assert_snapshot!(findings("propeller"));
}

#[test]
fn plan_files() {
    insta::assert_snapshot!(findings("plan"));
}
