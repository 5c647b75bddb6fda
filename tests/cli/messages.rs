//! Snapshots of what the commands print.

use insta::assert_snapshot;
use profseal::harness::{Files, vector};

use crate::support::{Scratch, printed};

pub const PROFILE: &str = "main:100:1\n 1: 70 puts:70\n 2.1: square:30\n  0: 30\nsquare:5:5\n 0: 5\n";

/// Each command, what it printed, and its exit status.
pub fn session(scratch: &Scratch, commands: &[&str]) -> String {
    let run = |arguments: &&str| {
        let output = scratch.profseal(arguments).output().unwrap();
        format!("$ profseal {arguments}\n{}[exit {}]\n\n", printed(&output), output.status.code().unwrap())
    };
    commands.iter().map(run).collect()
}

#[test]
fn the_main_job() {
    let commands = [
        "check app.txt",
        "merge -sample -use-md5 -sample-profile-format-version=104 app.txt -o app.afdo",
        "check app.afdo",
        "check --json app.afdo absent.afdo",
        "show app.afdo --show-sec-info-only",
        "show app.txt -function=square",
        "show app.txt --function absent",
        "lookup app.afdo square",
        "lookup app.txt square.llvm.1 absent --suffixes selected",
        "lookup app.txt --guid 0xdb956436e78dd5fa",
        "merge --text app.afdo",
    ];
    assert_snapshot!(session(Scratch::new().write("app.txt", PROFILE), &commands));
}

#[test]
fn merge_refusals_and_warnings() {
    let scratch = Scratch::new();
    scratch
        .write("plain", PROFILE)
        .write("fs", "# profseal: fs\nf:1:1\n 1: 1\n")
        .write("huge", "f:18446744073709551615:0\n");
    scratch
        .write("old", "f:7:1\n 1: 7\n !CFGChecksum: 1\n")
        .write("new", "f:9:1\n 1: 9\n !CFGChecksum: 2\n")
        .write("list", "plain\nx,plain\n");
    let commands = [
        "merge plain fs -o out",
        "merge plain fs --profile-isfs -o out",
        "merge plain old -o out",
        "merge fs --binary -o out",
        "merge new old --text",
        "merge huge huge --text --use-md5",
        "merge --weighted-input=0,plain",
        "merge -f list",
        "merge --weighted-input=3,old plain --dump-input-file-list",
        "merge absent -o out",
        "merge plain -o absent/out",
        "merge -o out",
    ];
    assert_snapshot!(session(&scratch, &commands));
}

#[test]
fn what_only_check_finds() {
    let corpus = Files::corpus();
    let cases = [
        "bad-summary/summary-of-other-counts",
        "bad-summary/cutoffs-stop-short",
        "compiler-misreads/byte-order-mark",
        "compiler-misreads/contexts-out-of-order",
        "compiler-misreads/guids-as-decimal-names",
        "compiler-misreads/unique-suffix-without-its-flag",
        "compiler-refuses/index-before-names",
        "compiler-refuses/trailing-blank",
        "duplicate-function/one-function-twice",
        "duplicate-guid/two-names-with-one-guid",
        "no-samples/samples-only-in-an-unknown-section",
        "not-indexed/function-left-out-of-the-index",
        "ok/attributes-before-the-checksum",
        "ok/summary-without-duplicated-inlinees",
        "ok/contexts-with-two-checksums",
        "trailing-bytes/padded-with-zeros",
    ];
    let scratch = Scratch::new();
    let check = |case: &str| {
        let name = case.rsplit('/').next().unwrap();
        session(
            scratch.write(name, corpus.get(&format!("sample/{case}.prof")).unwrap()),
            &[&format!("check {name}")],
        )
    };
    assert_snapshot!(cases.map(check).concat());
}

#[test]
fn the_error_of_each_invalid_vector() {
    let vectors = vector::load(&Files::conformance()).unwrap();
    let error = |vector: &vector::Vector| {
        vector.perform().err().map(|error| format!("{}\n  {}\n", vector.id, error.error()))
    };
    assert_snapshot!(vectors.iter().filter_map(error).collect::<String>());
}
