//! Where llvm-profdata is no oracle for an option: it loses data, crashes, or lacks the option.

use insta::assert_snapshot;
use profseal::sample::{Builder, Traits};
use serde_json::{Value, json};

use crate::messages::{PROFILE, session};
use crate::support::{Scratch, stdout_of};

fn text(scratch: &Scratch, arguments: &str) -> String {
    String::from_utf8(stdout_of(&mut scratch.profseal(&format!("merge --text {arguments}")))).unwrap()
}

#[test]
fn renaming_keeps_contexts_and_metadata() {
    let scratch = Scratch::new();
    let profile = "[old:1 @ old]:5:1\n 1: 5 old:5\n 1: vtables old:5 \n !CFGChecksum: 7\n !Attributes: 1\n";
    scratch.write("in", profile).write("renames", "\u{feff}# comment\r\n old\tnew \r\nold other\r\n");
    assert_eq!(text(&scratch, "in -r renames"), profile.replace("old", "new"));
}

#[test]
fn flattening_keeps_every_vtable_count_and_the_functions_own_metadata() {
    let scratch = Scratch::new();
    scratch
        .write("in", "f:3:0\n 1: 1\n 1: vtables A:1\n 2: f:2\n  1: 2\n  1: vtables A:2\n  !Attributes: 1\n");
    let flat = "f:5:3\n 1: 3\n 1: vtables A:3 \n 2: 2 f:2\n";
    assert_eq!(text(&scratch, "in --convert-sample-profile-layout=flat"), flat);
}

#[test]
fn nesting_adds_a_context_to_an_inlinee_that_is_there_already() {
    let scratch = Scratch::new();
    scratch.write("in", "[f]:2:0\n 1: g:2\n  1: 2\n[f:1 @ g]:3:0\n 1: 3\n");
    assert_eq!(text(&scratch, "in --convert-sample-profile-layout=nest"), "f:5:0\n 1: g:5\n  1: 5\n");
}

#[test]
fn nesting_stops_at_the_limit_of_inline_depth() {
    let scratch = Scratch::new();
    for (deepest, status) in [(profseal::limits::INLINE_DEPTH, 0), (profseal::limits::INLINE_DEPTH + 1, 3)] {
        let contexts = (0..=deepest).map(|depth| format!("[{}f]:1:1\n", "f:1 @ ".repeat(depth)));
        scratch.write("in", contexts.collect::<String>());
        scratch.expect(status, "merge in --convert-sample-profile-layout=nest -o out");
    }
    scratch.expect(0, "check out");
}

#[test]
fn a_filter_refuses_a_context_past_the_limit() {
    let (scratch, name) = (Scratch::new(), "n".repeat(100_000));
    let mut builder = Builder::new(Traits { context_sensitive: true, ..Traits::default() });
    builder
        .context((0..200).map(|line| (name.as_str().into(), line.into())), 1, 1, |body| _ = body.line(1, 1));
    scratch.write("in", builder.finish().unwrap().to_bytes(&Default::default()).unwrap());
    scratch.expect(3, "merge in --function=x -o out");
    scratch.expect(3, "overlap in in --function=x");
}

#[test]
fn overlap_and_lookup_print_json() {
    let scratch = Scratch::new();
    scratch.write("base", "f:10:1\n 1: 5\n 2: 5\n").write("test", "f:40:1\n 1: 20\n 2: 4\ng:8:0\n 1: 8\n");
    let json =
        |arguments| serde_json::from_slice::<Value>(&stdout_of(&mut scratch.profseal(arguments))).unwrap();
    let (mut overlap, venn) =
        (json("overlap base test --json"), json!({"both": 1, "only_base": 0, "only_test": 1}));
    // Two thirds of f's samples are spread alike, its shares differ by a quarter, and their mean is seven eighths.
    assert!((overlap["similarity"].take().as_f64().unwrap() - 2.0 / 3.0 * 0.75 * 0.875).abs() < 1e-9);
    let expected = json!({
        "similarity": null,
        "samples": {"base": "10", "test": "32"},
        "unique_samples": {"base": "0", "test": "8"},
        "common_samples": "9",
        "union_samples": "33",
        "functions": venn,
        "hot_functions": venn,
        "hot_lines": {"both": 2, "only_base": 0, "only_test": 1},
    });
    assert_eq!(overlap, expected);
    assert_eq!(
        json("lookup test g --json"),
        json!([{"name": "g", "total": 8, "head": 0, "body": [{"line": 1, "samples": 8}]}])
    );
    assert!(scratch.expect(1, "lookup test absent --json").starts_with("[]\n"));
}

#[cfg(target_os = "linux")]
#[test]
fn filters_are_posix_expressions() {
    let scratch = Scratch::new();
    scratch.write("in", "d:5:0\nx7:4:0\na\\b:3:0\n?f@@YAXXZ:2:0\nc{é&:1:0\n");
    for (pattern, kept) in [
        (r"\d", "d"),
        (r"[\]", r"a\b"),
        ("[[:digit:]]$", "x7"),
        ("?f@@YAXXZ", "?f@@YAXXZ"),
        ("[[:<:]]x", "x7"),
        ("a[[:>:]]", r"a\b"),
        ("c{", "c{é&"),
        ("é[&&]", "c{é&"),
        ("^[]a-]", r"a\b"),
    ] {
        let found = text(&scratch, &format!("in --function '{pattern}'"));
        assert_eq!(found.lines().map(|line| line.split(':').next().unwrap()).collect::<Vec<_>>(), [kept]);
    }
}

#[test]
fn what_the_options_refuse_and_warn_of() {
    let scratch = Scratch::new();
    scratch
        .write("app", PROFILE)
        .write("bad", "f:1:1\n 1 2\n")
        .write("loop", "app @loop")
        .write("renames", "a b c\n");
    scratch
        .write("contexts", "[f]:1:1\n 1: 1\n")
        .write("virtual", "f:1:1\n 1: 1\n 1: vtables A:1\n")
        .write("symbols", "g\n");
    let commands = [
        "merge --instr app -o out",
        "merge @loop",
        "merge app -r renames -o out",
        "merge app --function=( -o out",
        "merge app --no-function=square --sample-merge-cold-context --text",
        "merge app --output-size-limit=9 -o out",
        "merge app bad --failure-mode=all -o out",
        "merge bad --failure-mode=all -o out",
        "merge app absent --failure-mode=warn -o out",
        "overlap app contexts",
        "show app --json --function main",
        "check virtual --for llvm-19",
        "check virtual --for llvm-9",
        "merge virtual --for llvm-19 -o out",
        "merge virtual --for llvm-19 --allow-loss --text",
        "merge app --for llvm-22 --text --gen-partial-profile",
        "merge app --for llvm-22 --use-md5 --md5-indexed-tables -o out",
        "merge app --use-md5 --md5-indexed-tables --md5-prof-sym-list --prof-sym-list symbols -o out",
        "show out --show-sec-info-only",
        "show out --function=square --show-prof-sym-list",
        "check out --for llvm-22",
        "merge out -o other",
        "lookup out square g absent -o slice",
        "lookup out square -o out",
        "check slice",
        "merge --text slice",
    ];
    assert_snapshot!(session(&scratch, &commands));
}
