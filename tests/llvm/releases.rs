//! `--for` beside the releases that it speaks for.

use crate::support::{Scratch, has_tool};

/// Other releases are tried too if they are installed.
const REQUIRED: [u32; 2] = [19, 22];

const PLAIN: &str = "f:9:1\n 1: 5 g:5\n 2: h:4\n  0: 4\ng:5:5\n 0: 5\n";
const PROFILES: [&str; 4] = [
    PLAIN,
    "f:5:1\n 1: 5 g:5\n 1: vtables A:5\n",
    "f:9:1\n 2: h:4\n  0: 4\n  !CFGChecksum: 2\n  !Attributes: 2\n !CFGChecksum: 1\ng:1:1\n !CFGChecksum: 3\n",
    "[f]:5:1\n 1: 5\n !CFGChecksum: 1\n[f:1 @ g]:4:1\n 1: 4\n !CFGChecksum: 2\n !Attributes: 2\n",
];
const WRITERS: [&str; 8] = [
    "--text",
    "--text --split-layout",
    "--extbinary",
    "--split-layout --compress-all-sections",
    "--use-md5 --profile-isfs --gen-partial-profile",
    "--sample-profile-format-version=104",
    "--use-md5 --md5-indexed-tables",
    "--md5-prof-sym-list --prof-sym-list symbols",
];

#[test]
fn a_release_loads_just_what_we_say_that_it_does() {
    let scratch = Scratch::new();
    scratch.write("symbols", "main\n");
    let succeeds = |arguments: &str| scratch.profseal(arguments).output().unwrap().status.success();
    for release in 15..=23 {
        let tool = format!("llvm-profdata-{release}");
        let is_there = || scratch.command(&tool, ["--version"]).output().is_ok();
        if !(if REQUIRED.contains(&release) { has_tool(&tool) } else { is_there() }) {
            continue;
        }
        let loads =
            |file| scratch.command(&tool, ["show", "--sample", file]).output().unwrap().status.success();
        let mut verdicts = Vec::new();
        for (profile, writer) in PROFILES.iter().flat_map(|profile| WRITERS.map(|writer| (profile, writer))) {
            scratch.write("input", profile);
            if succeeds(&format!("merge input {writer} -o any")) {
                let case = format!("LLVM {release}, {writer}:\n{profile}");
                verdicts.push(loads("any"));
                assert_eq!(succeeds(&format!("check any --for llvm-{release}")), loads("any"), "{case}");
                assert_eq!(
                    succeeds(&format!("merge input {writer} --for llvm-{release} -o fit")),
                    loads("any"),
                    "{case}"
                );
                scratch.expect(0, &format!("merge any --for llvm-{release} --allow-loss -o fit"));
                assert!(loads("fit"), "{case}");
            }
        }
        assert!(verdicts.len() > 20 && verdicts.contains(&true) && verdicts.contains(&false));
    }
}
