//! `plan bench`: its arithmetic and its refusals. No test depends on a time.

use profseal::harness::plan::Samples;
use profseal::harness::plan::kernels::KERNELS;

use crate::scratch;
use crate::support::has_tool;

#[test]
fn the_ratio_is_the_median_and_its_interval_the_10th_to_the_21st() {
    let samples = |step: u64| {
        let pairs = std::array::from_fn(|pair| [1000 + step * (pair as u64 * 7 % 30), 1000]);
        Samples { pairs, cpu: "a".into(), compiler: "b".into(), code: String::new() }
    };
    assert!(samples(4).to_string().ends_with("\nratio 1.058 interval 1.036 1.080 admitted quiet\n"));
    assert!(!samples(5).is_admitted());
    assert!(!Samples { pairs: [[30; 2]; 30], ..samples(0) }.is_admitted());
    assert!(samples(10).to_string().contains("plan minimum 1000 ns median 1145 ns cv 7.7%\n"));
    assert!(samples(10).to_string().ends_with(" not-admitted\n"));
}

#[test]
fn every_twin_gives_the_evaluators_answer_and_a_wrong_one_is_refused() {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) || !has_tool("clang-22") {
        return;
    }
    let (scratch, twins) = (scratch(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples/kernels"));
    for kernel in KERNELS {
        let (name, arguments) = (kernel.name, kernel.arguments("arguments").join(" "));
        let report =
            scratch.expect(1, &format!("plan bench '{twins}/{name}.plan' --max-ratio 0 -- {arguments}"));
        assert!(report.contains("\npair 29 plan ") && report.ends_with("does not pass at 0.0\n"), "{report}");
    }
    let report = scratch.expect(1, &format!("plan bench '{twins}/gcd.plan' --max-ratio 0 --json -- [4] 1 6"));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert!(
        report["passes"] == false && report["pairs"][29][1].is_u64() && report["ratio"].is_f64(),
        "{report}"
    );
    let start = "#include <stdint.h>\nuint64_t c_primes(uint8_t *marks, int64_t length, int64_t *result)";
    let wrong = [
        (format!("{start} {{ *result = 24; return 0; }}"), "another result"),
        (format!("{start} {{ *result = 25; return 0; }}"), "left an array"),
        (format!("{start} {{ return 1; }}"), "trapped"),
        ("int c_primes(int n) { return n; }".into(), "conflicting types"),
    ];
    for (twin, complaint) in wrong {
        assert!(
            scratch
                .write("sieve.c", twin)
                .expect(2, "plan bench sieve.plan -- fill:100:0")
                .contains(complaint)
        );
    }
    scratch.write("zero.plan", "fn f(x: i64) -> i64 { start: ret x }");
    scratch.write("zero.c", "#include <stdint.h>\nuint64_t c_f(int64_t x, int64_t *result) { return 0; }");
    assert!(scratch.expect(2, "plan bench zero.plan -- 0").contains("another result"));
    scratch.expect(2, "plan bench sieve.plan --max-ratio nan -- fill:100:0");
    assert!(scratch.expect(2, "plan bench gcd.plan -- [1] 2 3").contains("the run traps"));
}
