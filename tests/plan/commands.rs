//! `profseal plan`, and the other commands on plans.

use profseal::plan::{Class, EventSite, Measurement, Policy};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{PROFSEAL, stdout_of};
use crate::{resealed, scratch};

#[test]
fn run_prints_its_lines_and_exits_by_the_outcome() {
    let scratch = scratch();
    let primes = "result 25\neffects none\narray 0 100 725e15e700812a67\n";
    assert_eq!(scratch.expect(0, "plan run sieve.plan -- fill:100:0"), format!("{primes}steps 3847\n"));
    assert_eq!(
        scratch.expect(0, "plan run gcd.plan --fn gcd -- -12 0"),
        "result -12\neffects none\nsteps 15\n"
    );
    let trapped = "result none\neffects bounds mean_gcd:body:0\narray 0 3 [12,18,35]\n";
    assert_eq!(
        scratch.expect(1, "plan run gcd.plan --dump -- [12,18,35] 4 30"),
        format!("{trapped}steps 217\n")
    );
    scratch.write("xs.bin", [12i64, 18, 35].map(i64::to_le_bytes).concat()).write("odd.bin", [0; 9]);
    assert!(scratch.expect(0, "plan run gcd.plan -- file:xs.bin 3 30").contains("8d460f056726fe22"));
    assert!(scratch.expect(2, "plan run gcd.plan -- file:odd.bin 3 30").contains("odd.bin: its 9 bytes"));
    scratch.write("length.plan", "fn f(m: [u8]) -> i64 { s: n = len m; ret n }");
    let piped = |bytes: usize| {
        let script = format!(r#"head -c {bytes} /dev/zero | "$0" plan run length.plan -- file:/dev/stdin"#);
        scratch.command("sh", ["-c", &script, PROFSEAL]).output().unwrap().status.code()
    };
    assert_eq!(
        [piped(1 << 28), piped((1 << 28) + 1)],
        [Some(0), Some(3)],
        "a pipe has no size to refuse it by"
    );
    assert!(scratch.expect(2, "plan run gcd.plan -- 1").contains("takes (xs: [i64], n: i64, y: i64)"));
    scratch.expect(2, "plan run gcd.plan --fn missing");
    scratch.expect(3, "plan run sieve.plan --budget 3846 -- fill:100:0");
    scratch.expect(2, "plan run sieve.plan --budget 100000001 -- fill:100:0");
    scratch.expect(2, "plan run sieve.plan --policy 1.6 -- fill:100:0");
    if cfg!(target_arch = "x86_64") {
        assert_eq!(scratch.expect(0, "plan run sieve.plan --policy 1.5 -- fill:100:0"), primes);
        assert_eq!(
            scratch.expect(1, "plan run gcd.plan --policy ordinary --dump -- [12,18,35] 4 30"),
            trapped
        );
        let from_a_pipe = std::fs::File::open(scratch.path("sieve.plan")).unwrap();
        assert_eq!(
            stdout_of(scratch.profseal("plan run - --policy 1.4 -- fill:100:0").stdin(from_a_pipe)),
            primes.as_bytes()
        );
        scratch.write("spin.plan", "fn f() -> i64 { s: tail a; a: tail a }");
        assert!(
            scratch.expect(3, "plan run spin.plan --policy 1.5 --timeout 0.2").contains("error[timed-out]")
        );
    }
}

#[test]
fn an_error_shows_its_place() {
    let scratch = scratch();
    scratch.write("bad.plan", "\u{feff}fn f() -> i64 { s: ret 1.5 }\r\n");
    let shown = scratch.expect(2, "plan fmt bad.plan");
    let first_line = "error[type]: bad.plan: line 1, column 24: expected i64, but `1.5` is f64\n";
    assert!(shown.starts_with(first_line) && shown.contains(" ^^^\n"), "{shown}");
    assert!(scratch.expect(1, "check bad.plan").contains(first_line));
    for (text, line, column) in [(&b"fn f() -> i64 {\n"[..], 2, 1), (b"fn f(\xff", 1, 6), (b"fn f(", 1, 6)] {
        let shown = scratch.write("cut.plan", text).expect(2, "plan fmt cut.plan");
        assert!(shown.contains(&format!("cut.plan: line {line}, column {column}")), "{shown}");
    }
}

#[test]
fn a_profile_is_checked_replayed_and_guides_the_encoder() {
    let scratch = scratch();
    let report = scratch.expect(0, "plan profile sieve.plan --policy 1.5 -o p -- fill:100:0");
    assert!(report.contains("TailTransfer") && report.contains("primes:mark:0  set marks, k, 1"), "{report}");
    let text = scratch.text("p");
    assert_eq!(
        stdout_of(&mut scratch.profseal("plan profile sieve.plan --policy 1.5 -- fill:100:0")),
        text.as_bytes()
    );
    let canonical = stdout_of(&mut scratch.profseal("plan fmt sieve.plan"));
    assert!(text.contains(&format!("\nplan {}\n", hex::encode(Sha256::digest(&canonical)))));
    assert!(text.contains(&scratch.expect(0, "plan emit sieve.plan --policy 1.5 --guide p -o sieve.o")));
    assert!(
        scratch
            .expect(0, "check p sieve.plan")
            .contains("p: ok (weighted profile of primes, policy 1.5, seal ")
    );
    assert!(scratch.expect(0, "plan verify p").contains("not replayed"));
    scratch.write("canonical.plan", canonical).expect(0, "plan verify p canonical.plan -- fill:100:0");
    assert!(
        scratch
            .expect(1, "plan verify p sieve.plan -- fill:101:0")
            .contains("error[replay-differs]: p: line ")
    );
    assert!(scratch.expect(1, "plan verify p gcd.plan -- 1").contains("another plan"));

    let forged = text.replace("result 25", "result 26");
    assert!(scratch.write("forged", &forged).expect(1, "plan verify forged").contains("error[bad-seal]"));
    scratch.write("forged", resealed(&forged)).expect(0, "plan verify forged");
    assert!(
        scratch
            .expect(1, "plan verify forged sieve.plan -- fill:100:0")
            .contains("the replay gives `result 25`")
    );
    assert!(
        scratch
            .write("crlf", text.replace('\n', "\r\n"))
            .expect(1, "check crlf")
            .contains("carriage returns")
    );

    scratch.expect(1, "plan profile gcd.plan -o trap -- [12,18,35] 4 30");
    scratch.expect(0, "plan verify trap gcd.plan -- [12,18,35] 4 30");
}

#[test]
fn joins_names_the_edge_and_the_value_at_fault() {
    let corpus = profseal::harness::Files::corpus();
    let (scratch, mut printed) = (scratch(), String::new());
    for number in ["06", "13", "17", "19", "20", "22", "25", "28", "32-9", "33-16", "34-8-edges-and-9"] {
        let (_, file) =
            corpus.iter().find(|(path, _)| path.starts_with(&format!("plan/ok/case-{number}"))).unwrap();
        printed += &scratch.write("case.plan", file).expect(0, "plan joins case.plan");
    }
    insta::assert_snapshot!(printed);
}

#[test]
fn run_and_joins_speak_json() {
    let scratch = scratch();
    let printed = |status, command| serde_json::from_str::<Value>(&scratch.expect(status, command)).unwrap();
    assert_eq!(
        printed(1, "plan run gcd.plan --json --dump -- [12,18,35] 4 30"),
        json!({
            "result": null,
            "trap": { "kind": "bounds", "function": "mean_gcd", "block": "body", "index": 0 },
            "arrays": [{ "position": 0, "length": 3, "digest": "8d460f056726fe22", "elements": "[12,18,35]" }],
            "steps": 217,
        })
    );
    assert_eq!(printed(0, "plan run sieve.plan --json -- fill:100:0")["result"], "25");
    scratch.expect(0, "plan profile gcd.plan -o p -- [12,18,35] 3 30");
    // The loop's test runs four times. Its first edge moves two literals, and its second two homes.
    assert_eq!(
        printed(0, "plan joins gcd.plan --guide p --json")[0],
        json!({
            "function": "mean_gcd", "block": "loop", "verdict": "selected", "cause": null, "copies": 2,
            "executions": 4, "exposed_accesses": 2 + 3 * 4,
        })
    );
}

#[test]
fn a_fallback_is_reported() {
    let corpus = profseal::harness::Files::corpus();
    let scratch = scratch();
    scratch
        .write("big.plan", corpus.get("plan/ok/copies-outgrow-twice-the-size-of-policy-1-4.plan").unwrap());
    let said = scratch.expect(0, "plan emit big.plan --policy 1.5 -o a.o");
    assert!(said.starts_with("policy 1.5 1.4\n") && said.contains("twice those of 1.4"), "{said}");
    scratch.expect(0, "plan emit big.plan --policy 1.4 -o b.o");
    assert_eq!(scratch.read("a.o"), scratch.read("b.o"));
}

#[test]
#[cfg(unix)]
fn a_generated_plan_shrinks_by_its_structure() {
    let scratch = scratch();
    let has_it =
        |seed: &u32| scratch.expect(0, &format!("corpus generate plan --seed {seed}")).contains("= fsqrt");
    scratch.expect(0, &format!("corpus generate plan --seed {} -o big.plan", (1..).find(has_it).unwrap()));
    scratch.expect(0, "check big.plan");
    scratch.expect(0, r#"corpus shrink big.plan -o small.plan -- sh -c '! grep -q "= fsqrt" {}'"#);
    scratch.expect(0, "check small.plan");
    assert!(scratch.text("small.plan").lines().count() < 16, "{}", scratch.text("small.plan"));
}

#[test]
#[cfg(unix)]
fn an_adapter_can_run_plans() {
    let scratch = scratch();
    let body = format!(
        r#"[ "$1" = capabilities ] && exec echo '["run", "plan"]'
plan=$2; shift 2; '{}' plan run "$plan" -- "$@"; [ $? -le 1 ]"#,
        crate::support::PROFSEAL
    );
    scratch.script("good", &body).script("bad", &body.replace("; [ $? -le 1 ]", " | sed s/bounds/depth/"));
    let report = scratch.expect(0, "conform --adapter ./good --generate 0 --filter 'plan/*'");
    assert!(report.contains("conforms: ") && !report.contains("conforms: 0 passed"), "{report}");
    scratch.expect(1, "conform --adapter ./bad --generate 0 --filter 'plan/*bounds*'");
}

#[test]
fn options_that_cannot_act_are_not_passed_over() {
    let scratch = scratch();
    scratch.expect(0, "plan profile gcd.plan --policy 1.5 -o p [12,18,35] 3 -30");
    assert!(
        scratch
            .expect(0, "plan emit gcd.plan --policy 1.4 --guide p -o a.o")
            .contains("warning[ignored-option]")
    );
    scratch.expect(2, "plan run gcd.plan --guide p -- [1] 1 1");
    scratch.expect(2, "plan run gcd.plan --timeout 1 -- [1] 1 1");
    scratch.expect(2, "plan emit gcd.plan -o same --header ./same");
    scratch.expect(2, "plan emit gcd.plan -o half.o --header missing/x.h");
    assert!(!scratch.path("same").exists() && !scratch.path("half.o").exists());
}

#[test]
fn verify_needs_no_plan_to_see_that_lines_do_not_fit_together() {
    let scratch = scratch();
    scratch.expect(0, "plan profile gcd.plan --policy 1.5 -o p -- [12,18,35] 3 30");
    let text = scratch.text("p");
    let without =
        |start: &str| text.split_inclusive('\n').filter(|line| !line.starts_with(start)).collect::<String>();
    let edits = [
        ("policy 1.5 1.5", "policy 1.4 1.5"),
        ("policy 1.5 1.5", "policy 9 9"),
        ("result 5", "result x"),
        ("i64 30", "f64 30"),
    ];
    for forged in ["arg i64", "array", "chainarm"]
        .map(without)
        .into_iter()
        .chain(edits.map(|(old, new)| text.replace(old, new)))
    {
        scratch.write("forged", resealed(&forged)).expect(1, "plan verify forged");
    }
}

#[test]
fn guided_layout_puts_what_never_ran_last_and_gives_the_rarer_arm_the_extra_jump() {
    let (plan, call) = crate::kernel("gcd");
    let text = crate::profile(&plan, &call, Policy::V1_5).to_string();
    let has_run = |line: &str| !line.ends_with(" 0 0");
    assert!(
        text.lines().filter(|line| line.starts_with("atom ")).map(has_run).is_sorted_by(|a, b| a >= b),
        "{text}"
    );
    for (plan, call) in (0..200).map(crate::generated) {
        let Ok(run) = Measurement::new(&plan, call, Policy::V1_5, Some(5000)) else { continue };
        for pair in run.encoding().atoms().windows(2).filter(|_| run.encoding().fallbacks().is_empty()) {
            // A copied test shares its counts by estimate, so only a block's own branch is exact.
            let is_own =
                matches!(pair[0].site, EventSite::Branch(_)) && format!("{:?}", pair[0]).contains("Edges");
            if is_own && pair[1].class == Class::BranchElseJump {
                assert!(2 * run.count(&pair[1]).unwrap() <= run.count(&pair[0]).unwrap(), "{plan}");
            }
        }
    }
}
