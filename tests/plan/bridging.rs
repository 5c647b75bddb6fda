//! A plan's counts in the other subsystems, and stale guides.

use profseal::harness::plan::drift;
use profseal::harness::plan::kernels::KERNELS;

use crate::support::{has_tool, stdout_of};
use crate::{kernel, scratch};

#[test]
fn counts_export_as_profiles_that_pass_check() {
    let scratch = scratch();
    scratch.expect(0, "plan profile gcd.plan -o p -- [12,18,35] 3 30");
    scratch.expect(0, "plan export p gcd.plan --cc-profile cc.txt --sample-profile gcd.prof");
    scratch.expect(0, "check cc.txt gcd.prof");
    // Euclid takes 3, 4 and 2 steps on these.
    let clusters = scratch.text("cc.txt");
    assert!(
        clusters.contains("f gcd\n") && clusters.contains("g 0:3,1:3 1:12,2:9,3:3 2:9,1:9 3:3\n"),
        "{clusters}"
    );
    assert_eq!(clusters.lines().filter(|line| line.starts_with("h 0:")).count(), 2);
    let samples = scratch.text("gcd.prof");
    assert!(
        samples.starts_with("gcd:48:3\n 2: 3\n 4: 12\n 5: 12\n 7: 9\n 8: 9\n 10: 3\n")
            && samples.contains("\n 8: 3 gcd:3\n"),
        "{samples}"
    );
    if has_tool("llvm-profdata-22") {
        let again = stdout_of(
            &mut scratch.command("llvm-profdata-22", ["merge", "--sample", "--text", "gcd.prof", "-o", "-"]),
        );
        assert_eq!(again, samples.as_bytes());
    }
    assert!(scratch.expect(2, "plan export p sieve.plan --cc-profile cc.txt").contains("another plan"));
}

#[test]
fn a_stale_guide_is_used_and_says_how_much_matched() {
    let scratch = scratch();
    scratch.expect(0, "plan profile sieve.plan -o p -- fill:100:0");
    scratch.write(
        "edited.plan",
        scratch.text("sieve.plan").replace("k = mul p, p", "k = mul p, p; k = add k, 0"),
    );
    let said = scratch.expect(0, "plan emit edited.plan --guide p -o a.o");
    assert!(said.contains("7 of its 7 blocks matched, with 100.0% of its counts"), "{said}");
    assert!(scratch.expect(2, "plan emit queens.plan --guide p -o a.o").contains("no function of this plan"));
    scratch.expect(0, "plan profile gcd.plan -o p -- [12,18,35] 3 30");
    assert!(scratch.expect(2, "plan emit sieve.plan --guide p -o a.o").contains("no function of this plan"));
}

#[test]
fn no_output_replaces_the_plan_or_another_output() {
    let scratch = scratch();
    scratch.expect(0, "plan profile sieve.plan -o p -- fill:100:0");
    let before = scratch.read("sieve.plan");
    for command in [
        "export p sieve.plan --cc-profile out --sample-profile ./out",
        "export p sieve.plan --cc-profile out --sample-profile missing/out",
        "export p sieve.plan --cc-profile sieve.plan",
        "emit sieve.plan -o sieve.plan",
        "profile sieve.plan -o sieve.plan -- fill:100:0",
    ] {
        scratch.expect(2, &format!("plan {command}"));
    }
    assert!(scratch.read("sieve.plan") == before && !scratch.path("out").exists());
}

#[test]
fn after_a_small_edit_a_stale_guide_overlaps_the_fresh_one() {
    let mut misses = 0;
    for name in KERNELS.iter().map(|it| it.name) {
        let (plan, call) = kernel(name);
        let overlaps = drift::overlaps(&plan, &call, 1, 0..40).unwrap();
        assert!(overlaps.iter().sum::<f64>() / 40.0 >= 0.95, "{name}: {overlaps:?}");
        misses += overlaps.iter().filter(|&&overlap| overlap < 0.95).count();
    }
    // A new early return can look just like an old one.
    assert!(misses <= 40 * KERNELS.len() / 50, "{misses}");
}

#[test]
#[ignore = "a benchmark; run it with --nocapture"]
fn score_the_matcher_against_true_counts() {
    for edits in [1, 3, 10] {
        let mut all = Vec::new();
        for name in KERNELS.iter().map(|it| it.name) {
            let (plan, call) = kernel(name);
            let overlaps = drift::overlaps(&plan, &call, edits, 1000..1200).unwrap();
            let (worst, seed) = overlaps.iter().zip(1000..).min_by(|a, b| a.0.total_cmp(b.0)).unwrap();
            println!(
                "{edits:>2} edits  {name:<14} mean {:.4}  worst {worst:.4} at seed {seed}",
                overlaps.iter().sum::<f64>() / 200.0
            );
            all.extend(overlaps);
        }
        let share = all.iter().filter(|&&overlap| overlap >= 0.95).count() as f64 / all.len() as f64;
        println!(
            "{edits:>2} edits  all            mean {:.4}  {:.1}% reach 0.95",
            all.iter().sum::<f64>() / all.len() as f64,
            100.0 * share
        );
    }
}
