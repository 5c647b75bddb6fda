//! `profseal gate`, on a copy of this checkout that each test then spoils.

use std::fs;

use crate::support::{Scratch, checkout};

const RAW_SEAL: &str = "conformance/seals/pinned/sample/nested/raw.txt";

fn replace(scratch: &Scratch, file: &str, old: &str, new: &str) {
    assert!(scratch.text(file).contains(old));
    scratch.write(file, scratch.text(file).replacen(old, new, 1));
}

#[test]
fn the_checkout_passes() {
    assert!(checkout().write("corpus/.DS_Store", "").expect(0, "gate").starts_with("gate passed"));
}

#[test]
fn changed_output_shows_as_a_difference_and_cannot_be_blessed() {
    let scratch = checkout();
    replace(&scratch, "conformance/seals/inputs/sample/nested.prof", "beta:127", "beta:126");
    let report = scratch.expect(1, "gate");
    assert!(
        report.contains("seal sample/nested/103 has changed") && report.contains("+ 1: 128 beta:126"),
        "{report}"
    );
    let manifest = scratch.text("conformance/seals/MANIFEST");
    assert!(scratch.expect(2, "gate --bless faster").contains("frozen seal"));
    assert_eq!(scratch.text("conformance/seals/MANIFEST"), manifest);
    for weakened in [manifest.replace("frozen ", "movable"), String::new()] {
        assert!(
            scratch
                .write("conformance/seals/MANIFEST", weakened)
                .expect(2, "gate --bless faster")
                .contains("frozen seal")
        );
    }
}

#[test]
fn a_missing_an_edited_and_an_unlisted_seal_each_fail() {
    let scratch = checkout();
    replace(&scratch, RAW_SEAL, "ff e5", "ff e6");
    fs::remove_file(scratch.path("conformance/seals/pinned/sample/probes/103.txt")).unwrap();
    fs::remove_file(scratch.path("conformance/seals/inputs/sample/hashed.prof")).unwrap();
    scratch
        .write("conformance/seals/pinned/sample/stray.txt", "")
        .write("conformance/seals/inputs/sample/new.prof", "f:1:1\n");
    let report = scratch.expect(1, "gate");
    let problems = [
        "nested/raw has changed",
        "probes/103 is missing",
        "hashed/text is missing",
        "stray is an unlisted file",
        "new/text is not listed",
    ];
    assert!(problems.iter().all(|problem| report.contains(problem)), "{report}");
}

#[test]
fn a_changed_list_of_vectors_fails_until_it_is_blessed() {
    let scratch = checkout();
    replace(&scratch, "conformance/sample/text.toml", "sample/text/crlf", "sample/text/renamed");
    let report = scratch.expect(1, "gate");
    assert!(
        report.contains("\n-sample/text/crlf ") && report.contains("\n+sample/text/renamed "),
        "{report}"
    );
    assert!(
        scratch
            .expect(0, "gate --bless 'rename a vector'")
            .starts_with("Move seals: rename a vector\n\n  sample/vectors\n")
    );
    let verdict: serde_json::Value = serde_json::from_str(&scratch.expect(0, "gate --json")).unwrap();
    assert!(verdict["ok"] == true && verdict["seals"].as_u64() > Some(100), "{verdict}");
}

#[test]
fn a_failing_vector_or_corpus_case_fails_even_when_blessed() {
    let scratch = checkout();
    replace(&scratch, "conformance/sample/text.toml", r#""total": "100""#, r#""total": "101""#);
    let report = scratch.write("corpus/sample/ok/not-so.prof", "").expect(1, "gate --bless hopeful");
    assert!(
        report.contains("FAILED sample/text/")
            && report.contains("corpus case sample/ok/not-so.prof: expected ok"),
        "{report}"
    );
}
