//! What `check` says of cluster profiles and symbol orders.

use profseal::Code;
use profseal::harness::propeller::Features;
use profseal::inspect::{self, Options};
use profseal::propeller::{Binary, Compiler, SymbolOrder};

use super::{profile, small_program};

/// The description, and the start of each finding.
fn check(text: impl AsRef<[u8]>, binary: Option<&[u8]>, min_match: Option<f64>) -> String {
    let mut options = Options::default();
    (options.binary, options.min_match) = (binary, min_match);
    let report = inspect::check_with(text.as_ref(), &options);
    let findings = report.findings.iter().map(|it| format!(" {}[{}]", it.severity, it.diagnostic.code()));
    report.description.map(|it| it.to_string()).into_iter().chain(findings).collect()
}

#[test]
fn the_share_that_applies_goes_by_counts_or_else_by_clusters() {
    let file = small_program().to_elf(Features::ALL);
    for (lines, min_match, expected) in [
        ("f main\nc 0 2\np 0 1 2\n", None, "100.0% applies"),
        ("f main\nc 0 2\nf gone\nc 0\n", None, "66.6% applies error[not-found]"),
        ("f main\nc 0 3\nf größe\nc 0 1\n", None, "50.0% applies error[unknown-block]"),
        ("f main\nc 0\np 1 0\n", None, "0.0% applies error[unknown-block]"),
        ("f main\nc 0\nh 1:0\nf größe\nc 0\n", None, "50.0% applies error[stale-profile]"),
        ("f main\nc 0\ng 0:3\nf gone\nc 0\ng 0:1\n", Some(75.0), "75.0% applies"),
        ("f main\nc 0\ng 0:3\nf gone\nc 0\ng 0:1\n", Some(75.1), "75.0% applies error[stale-profile]"),
    ] {
        let said = check(format!("v1\n{lines}"), Some(&file), min_match);
        assert!(said.contains(&format!("; {expected} warning[no-address-map]")), "{lines}{said}");
    }
}

#[test]
fn only_the_opcodes_of_a_block_and_its_neighbours_make_it_stale() {
    let (program, file) = (small_program(), small_program().to_elf(Features::ALL));
    let fresh = profile(&program.run(1, 99), &Binary::open(&file).unwrap());
    for (bit, is_stale) in [(15, false), (16, true), (31, true), (32, false), (47, false), (48, true)] {
        let mut profile = fresh.clone();
        profile.functions[0].hashes[0].1 ^= 1 << bit;
        let said = check(profile.to_bytes(Compiler::Clang22), Some(&file), None);
        assert!(said.starts_with("cluster profile v1, counts, hashes; 2 functions; "), "{said}");
        assert!(said.ends_with(if is_stale { " error[stale-profile]" } else { " 100.0% applies" }), "{said}");
    }
}

#[test]
fn what_clang_would_do_otherwise_than_written_is_a_warning() {
    for (text, expected) in [
        ("!f\n!!0 1\n", "v0; 1 function"),
        ("v1\nf f\nc 1 0\n", "v1; 1 function warning[compiler-misreads]"),
        ("v1\nf f\nc 1\n", "v1; 1 function warning[compiler-misreads]"),
        ("v1\nf f\nc 0\nf g\n", "v1; 2 functions warning[compiler-misreads]"),
        ("v1\nf f\nc 0", "v1; 1 function warning[truncated]"),
        ("v1\nf f\ng 0:1\n", "v1, counts; 1 function error[no-samples]"),
    ] {
        assert_eq!(check(text, None, None), format!("cluster profile {expected}"));
    }
}

#[test]
fn a_symbol_order_is_any_list_of_symbols_but_no_file_cut_at_its_first_word() {
    let file = small_program().to_elf(Features::ALL);
    for (text, expected) in [
        ("main\n", "1 function; 100.0% applies"),
        ("größe.cold\n", "1 function; 100.0% applies"),
        ("_Z1f\n", "1 function; 0.0% applies error[not-found]"),
        ("größe\n# a note\nparse", "2 functions; 50.0% applies error[not-found]"),
        ("main\nmain.__part.1\nmain\n", "1 function; 100.0% applies warning[duplicate-function]"),
        ("\u{feff}main\n", "1 function; 100.0% applies error[compiler-misreads]"),
    ] {
        assert_eq!(check(text, Some(&file), None), format!("symbol order; {expected}"));
    }
    for text in [&b"main"[..], b"_Z3foo", b"hello\n", b"main\n12\n", b"main\na b\n", b"main\n\xff\n"] {
        assert!(!inspect::check(text).passed(), "{}", text.escape_ascii());
    }
}

#[test]
fn an_empty_order_and_a_third_word_in_version_0_are_refused() {
    assert_eq!(SymbolOrder::read("# none\n").unwrap_err().code(), Code::EmptyFile);
    assert_eq!(check("!f M=a.c more\n!!0\n", None, None), " error[text-syntax]");
}
