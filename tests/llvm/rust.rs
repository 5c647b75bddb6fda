//! `merge --rename-for` after a Rust program is built with other metadata.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::BTreeMap;

use profseal::sample::Profile;

use crate::binaries::{matched, record, run, scratch};
use crate::support::{Scratch, has_tool};

/// Each function's name in the source, with its generic arguments, by its symbol.
fn source_names(scratch: &Scratch, binary: &str) -> BTreeMap<String, String> {
    let dump = run(scratch, &format!("llvm-dwarfdump-22 --debug-info {binary}"));
    let value = |line: &str, key: &str| {
        Some(line.trim().strip_prefix(key)?.trim().trim_matches(['(', ')', '"']).to_owned())
    };
    let lines: Vec<&str> = dump.lines().collect();
    lines
        .array_windows()
        .filter_map(|[a, b]| value(a, "DW_AT_linkage_name").zip(value(b, "DW_AT_name")))
        .collect()
}

fn build(scratch: &Scratch, scheme: &str, units: u32, metadata: &str) {
    let flags = format!(
        "-Zunstable-options -Csymbol-mangling-version={scheme} -Ccodegen-units={units} -Cmetadata={metadata}"
    );
    run(scratch, &format!("rustc -O -g -Cprefer-dynamic --edition 2021 {flags} app.rs -o {metadata}"));
}

fn is_rust(symbol: &str) -> bool {
    symbol.starts_with("_R") || symbol.starts_with("_ZN")
}

/// Renames `old.prof` for `binary`, and holds each change to the source names. Returns those of the names that moved.
fn rename(scratch: &Scratch, binary: &str) -> Vec<String> {
    let (old_names, new_names) = (source_names(scratch, "old"), source_names(scratch, binary));
    let text = scratch.text("old.prof");
    let used: Vec<&String> = old_names.keys().filter(|name| text.contains(&format!("{name}:"))).collect();
    // Every name gets a function of its own, whose head says which name it was.
    let tags: String =
        used.iter().zip(1u64..).map(|(name, tag)| format!("{name}:0:{}\n", tag << 32)).collect();
    scratch.write("tags", tags).expect(0, &format!("merge --rename-for {binary} old.prof tags -o new.prof"));

    let (renamed, mut moved) = (Profile::read(&scratch.read("new.prof")).unwrap(), Vec::new());
    for function in renamed.functions().filter(|function| function.head() >> 32 != 0) {
        let (old, new) = (used[(function.head() >> 32) as usize - 1], function.name().to_string());
        if *old != new {
            assert_eq!(Some(&old_names[old]), new_names.get(&new), "{old} became {new}");
            moved.push(old_names[old].clone());
        }
    }
    moved
}

#[test]
fn a_rust_profile_survives_new_metadata() {
    let Some(scratch) = scratch().filter(|_| has_tool("rustc")) else { return };
    scratch.write("app.rs", include_str!("programs/words.rs"));
    for (scheme, units) in [("legacy", 16), ("legacy", 1), ("v0", 16)] {
        ["old", "new"].into_iter().for_each(|metadata| build(&scratch, scheme, units, metadata));
        record(&scratch, "old", false, is_rust);
        assert_eq!(matched(&scratch, "old.prof --binary old").1, 100.0);
        let (status, _, cause) = matched(&scratch, "old.prof --binary new");
        assert_eq!((status, cause.as_str()), (1, "rust-hashes"));
        assert!(rename(&scratch, "new").len() > 100);
        assert!(matched(&scratch, "new.prof --binary new").1 >= 95.0, "{scheme}, {units} units");
    }
}

#[test]
fn no_instance_is_taken_for_its_twin() {
    let Some(scratch) = scratch().filter(|_| has_tool("rustc")) else { return };
    scratch.write("app.rs", include_str!("programs/twins.rs"));
    build(&scratch, "legacy", 1, "old");
    record(&scratch, "old", true, is_rust);
    for metadata in ["a", "b", "c"] {
        build(&scratch, "legacy", 1, metadata);
        let moved = rename(&scratch, metadata);
        assert!(
            ["opaque<1000>", "opaque<99>"].iter().all(|name| moved.iter().any(|own| own == name)),
            "{moved:?}"
        );
    }
}

#[test]
fn the_standard_library_alone_makes_no_match() {
    let Some(scratch) = scratch().filter(|_| has_tool("rustc")) else { return };
    for name in ["old", "other"] {
        let program =
            "#[inline(never)] fn run() { println!(\"{}\", std::env::args().count()) } fn main() { run() }";
        run(
            scratch.write(&format!("{name}.rs"), program),
            &format!("rustc -O -g -Cprefer-dynamic {name}.rs"),
        );
    }
    let symbols = run(&scratch, "llvm-nm-22 --defined-only -j old");
    let symbol = |part: &str| symbols.lines().find(|symbol| symbol.contains(part)).unwrap();
    let (own, standard) = (symbol("3old3run"), symbol("__rust_begin_short_backtrace"));
    scratch.write("old.prof", format!("{own}:1:1\n 1: 1\n{standard}:99:1\n 1: 99\n"));
    assert_eq!(matched(&scratch, "old.prof --binary old").1, 100.0);

    let others = run(&scratch, "llvm-nm-22 --defined-only -j other");
    let shared = others.lines().find(|symbol| symbol.contains("__rust_begin_short_backtrace")).unwrap();
    scratch.write("old.prof", scratch.text("old.prof").replace(standard, shared));
    assert_eq!(matched(&scratch, "old.prof --binary other"), (1, 99.0, "unrelated".into()));
    scratch.expect(0, "check old.prof --binary other --min-match 0");
    assert!(
        scratch.expect(2, "merge old.prof --rename-for other -o new.prof").contains("none of the profiled")
    );
}
