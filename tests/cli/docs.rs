//! The docs list what the code has.

use std::collections::BTreeSet;
use std::fs;

use profseal::Code;
use profseal::harness::property::Property;
use profseal::harness::{Files, vector};

fn read(path: &str) -> String {
    fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The table from rule to vectors is generated from the vectors. `INSTA_UPDATE=always` rewrites it.
#[test]
fn each_rule_lists_the_vectors_that_cover_it() {
    let vectors = vector::load(&Files::conformance()).unwrap();
    for vectors in vectors.chunk_by(|a, b| a.area() == b.area()) {
        check_rules(vectors[0].area(), vectors);
    }
}

fn check_rules(area: &str, vectors: &[vector::Vector]) {
    let path = format!("conformance/{area}/RULES.md");
    let table = read(&path);
    let mut rules = BTreeSet::new();
    let row = |line: &str| {
        let Some((rule, _)) = line
            .strip_prefix("| `")
            .and_then(|row| row.split_once('`'))
            .filter(|_| line.matches(" | ").count() > 1)
        else {
            return format!("{line}\n");
        };
        let covering = vectors.iter().filter(|vector| vector.rules.iter().any(|own| own == rule));
        let ids: Vec<&str> = covering.map(|vector| &vector.id[area.len() + 1..]).collect();
        assert!(rules.insert(rule.to_owned()) && !ids.is_empty(), "{rule} stands twice or has no vector");
        format!("{} | {} |\n", line.trim_end_matches(" |").rsplit_once(" | ").unwrap().0, ids.join(", "))
    };
    let expected: String = table.lines().map(row).collect();
    assert!(
        vectors
            .iter()
            .all(|vector| !vector.rules.is_empty() && vector.rules.iter().all(|rule| rules.contains(rule)))
    );
    if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
        fs::write(format!("{}/{path}", env!("CARGO_MANIFEST_DIR")), expected).unwrap();
    } else {
        assert!(table == expected, "{}", profseal::harness::difference(&expected, &table));
    }
}

#[test]
fn every_code_is_documented() {
    let page = read("docs/errors.md");
    assert!(Code::ALL.iter().all(|code| page.contains(&format!("| `{code}` |"))));
}

#[test]
fn every_code_about_a_file_has_a_vector_or_a_corpus_case() {
    let (vectors, corpus) = (vector::load(&Files::conformance()).unwrap(), Files::corpus());
    let about_a_run = [
        Code::Io,
        Code::Usage,
        Code::ToolFailed,
        Code::TimedOut,
        Code::NotFound,
        Code::IgnoredOption,
        Code::UnsupportedHost,
    ];
    let only_warnings = [Code::ChecksumConflict, Code::UnknownSection];
    let about_a_binary = [Code::WrongBinary, Code::NoAddressMap, Code::StaleProfile, Code::BadElf];
    let exempt = [&about_a_run[..], &only_warnings, &about_a_binary].concat();
    for code in Code::ALL.iter().filter(|code| !exempt.contains(code)) {
        let has_vector = vectors.iter().any(|vector| vector.error.as_deref() == Some(code.name()));
        assert!(
            has_vector || corpus.iter().any(|(path, _)| path.split('/').nth(1) == Some(code.name())),
            "{code}"
        );
    }
}

#[test]
fn every_property_has_a_documented_fuzz_target() {
    let page = read("docs/testing.md");
    // The published package has no fuzz folder.
    let manifest = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/Cargo.toml"));
    for name in Property::all().map(|property| property.name) {
        assert!(page.contains(&format!("| `{name}` |")), "{name}");
        assert!(manifest.iter().all(|manifest| manifest.contains(&format!("name = \"{name}\""))), "{name}");
    }
}
