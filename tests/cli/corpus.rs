//! `profseal corpus`

use crate::messages::PROFILE;
use crate::support::{PROFSEAL, Scratch, stdout_of};

#[test]
fn add_files_a_case_under_the_verdict_that_it_is_given() {
    let scratch = Scratch::new();
    scratch.write("corpus/README.md", "").write("sound", PROFILE).write("cut", "f:1:1\n 1:");
    assert!(scratch.expect(2, "corpus add sound --reason plain").contains("--expect is missing"));
    assert!(scratch.expect(2, "corpus add sound --expect fine --reason plain").contains("an error code"));
    assert!(
        scratch.expect(0, "corpus add sound --expect ok --reason 'A plain ../profile'").contains("It passes")
    );
    assert_eq!(scratch.text("corpus/sample/ok/a-plain-profile.prof"), PROFILE);
    assert!(
        scratch.expect(2, "corpus add sound --expect ok --reason again").contains("already has these bytes")
    );
    assert!(
        scratch
            .expect(2, "corpus add cut --expect ok --reason 'a plain profile'")
            .contains("already has a case")
    );
    assert!(
        scratch
            .expect(0, "corpus add cut --expect ok --reason cut")
            .contains("It fails until the fault is fixed")
    );
}

#[test]
fn generate_is_valid_and_follows_its_seed() {
    let scratch = Scratch::new();
    for kind in ["sample", "sample-probes", "sample-contexts", "sample-vtables"] {
        let generate = |seed: u32| {
            stdout_of(&mut scratch.profseal(&format!("corpus generate {kind} --seed {seed} --functions 30")))
        };
        assert!(generate(1) == generate(1) && generate(1) != generate(2));
        assert!(scratch.write("case", generate(3)).expect(0, "check case").contains("; 30 "));
    }
}

#[test]
fn shrink_finds_the_samples_that_break_a_command_and_keeps_the_format() {
    let scratch = Scratch::new();
    scratch
        .write("needle", "culprit:9:1\n 1: 5\n 2: a:4\n  7: 424242 b:1\n")
        .expect(0, "corpus generate sample --functions 300 -o hay");
    scratch.expect(0, "merge hay needle --compress-all-sections -o profile");
    scratch.script("build", &format!("! '{PROFSEAL}' show \"${{1#--use=}}\" | grep -q 424242"));
    scratch.expect(0, "corpus shrink profile -- ./build --use={}");
    assert_eq!(scratch.expect(0, "merge --text profile.min"), "culprit:1:1\n 7: 424242\n");
    assert!(scratch.expect(0, "show --show-sec-info-only profile.min").contains("compressed"));
}

#[test]
fn shrink_reduces_an_unreadable_file_and_distrusts_its_command() {
    let scratch = Scratch::new();
    scratch.write("bad", format!("{PROFILE} 70000: 1\n{PROFILE}"));
    scratch
        .expect(0, &format!("corpus shrink bad -o small --matching bad-line-offset -- '{PROFSEAL}' check"));
    assert_eq!(scratch.text("small").lines().count(), 2);
    scratch.expect(0, &format!("corpus shrink bad -o small -- '{PROFSEAL}' check"));
    assert!(scratch.expect(1, "check small").contains("bad-line-offset"));
    assert!(scratch.expect(2, "corpus shrink bad -o ./bad -- false").contains("would replace an input"));
    assert!(scratch.expect(2, "corpus shrink bad -- grep -q ^f:").contains("on any junk"));
    assert!(scratch.expect(2, "corpus shrink bad -- true").contains("does not fail"));
    assert!(scratch.expect(2, "corpus shrink bad -- false").contains("on a trivial profile"));
}
