//! Plans at each limit, and just past it.

use profseal::Code;
use profseal::harness::plan::laws;
use profseal::plan::{Call, Encoding, Evaluator, Plan, Policy, Type, Value, tidy};

fn listed(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

#[track_caller]
fn assert_limit(limit: usize, text: impl Fn(usize) -> String) -> Plan {
    assert_eq!(Plan::parse(text(limit + 1)).unwrap_err().code(), Code::Limit);
    Plan::parse(text(limit)).unwrap()
}

#[test]
fn text_instructions_parameters_and_arms() {
    let smallest = "fn f() -> i64 { s: ret 0 }";
    assert_limit(16 << 20, |bytes| smallest.to_owned() + &" ".repeat(bytes - smallest.len()));
    assert_limit(1_000_000, |count| {
        format!("fn f(m: [u8]) -> i64 {{ s: {} ret 0 }}", "set m,0,0;".repeat(count))
    });
    assert_limit(64, |count| {
        format!("fn f({}) -> i64 {{ s: ret 0 }}", listed(count, |n| format!("p{n}: i64")))
    });
    assert_limit(32, |count| {
        format!("fn f() -> i64 {{ s: ret 0; t({}): ret 0 }}", listed(count, |n| format!("p{n}: [u8]")))
    });
    let plan = assert_limit(256, |count| {
        format!(
            "fn f(x: i64) -> i64 {{ s: switch x, {}; t(y: i64): ret y }}",
            listed(count, |n| format!("t({n})"))
        )
    });
    for (selector, arm) in [("254", "254"), ("255", "255"), ("256", "255"), ("-1", "255")] {
        let (outcome, _) =
            laws::agrees(&plan, &Call::parse(&plan, None, &[selector]).unwrap(), true).unwrap().unwrap();
        assert_eq!(outcome.result.unwrap().to_string(), arm);
    }
}

#[test]
fn tidying_never_takes_a_plan_past_the_limit() {
    let tidy_text = "fn f() -> i64 {\ns:\n    ret 0\n}\n#\n";
    let tidied =
        |bytes: usize| tidy(format!("fn f()->i64{{s:ret 0}}\n#{}", "x".repeat(bytes - tidy_text.len())));
    assert_eq!(tidied(16 << 20).unwrap().len(), 16 << 20);
    assert_eq!(tidied((16 << 20) + 1).unwrap_err().code(), Code::Limit);
}

#[test]
fn frames_and_arrays() {
    assert_limit(256, |words| {
        format!("fn f(x: i64) -> i64 {{ s: {}ret x }}", "x = neg x; ".repeat(words - 1))
    });
    // The first element is no byte, which is only found out of an array that is not too long.
    let refusal =
        |length: usize| Value::parse(Type::U8Array, &format!("iota:{length}:256:0")).unwrap_err().code();
    assert_eq!((refusal(1 << 28), refusal((1 << 28) + 1)), (Code::BadArgument, Code::Limit));
    assert_eq!(file_of((1 << 28) + 1), Err(Code::Limit));
}

#[test]
fn loops_nest_1000_deep_under_policy_2_0() {
    for (depth, used) in [(1000, Policy::V2_0), (1001, Policy::V1_5)] {
        let level = |n| format!("in{n}: set m, 0, 0; tail in{}; out{0}: br c, in{n}, out{n}\n", n + 1);
        let levels: String = (0..depth).map(level).collect();
        let text = format!(
            "fn f(m: [u8], c: bool) -> i64 {{ s: tail in0; {levels}in{depth}: tail out{depth}; out0: ret 0 }}"
        );
        assert_eq!(Encoding::new(&Plan::parse(text).unwrap(), Policy::V2_0, None).unwrap().used(), used);
    }
}

fn file_of(bytes: u64) -> Result<u64, Code> {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(bytes).unwrap();
    let array = Value::parse(Type::U8Array, &format!("file:{}", file.path().display()));
    array.map(|array| array.last_word()).map_err(|error| error.code())
}

#[test]
fn the_largest_file_and_the_most_work_for_the_planner() {
    assert_eq!(file_of(1 << 28), Ok(1 << 28));
    // Each edge to `j` visits it and 15 links, or carries 64 words.
    for (rest, most) in [(long_chain(), 10_000_000 / 16), (wide_forwarder(), (1 << 24) / 64)] {
        assert!(fan(most, &rest).joins(None).is_ok());
        assert_eq!(fan(most + 1, &rest).joins(None).unwrap_err().code(), Code::Limit);
    }
}

#[test]
fn a_row_of_100_000_forwarders_needs_no_deep_stack() {
    let plan = assert_limit(100_000, |count| {
        let row: String = (1..count - 1).map(|n| format!("b{n}: tail b{}\n", n + 1)).collect();
        format!("fn f(c: bool) -> i64 {{ s: br c, b1, b2\n{row}b{}: ret 7 }}", count - 1)
    });
    assert!(laws::agrees(&plan, &Call::parse(&plan, None, &["true"]).unwrap(), false).unwrap().is_some());
}

/// Switches with so many edges to `j`, and then `rest`.
fn fan(edges: usize, rest: &str) -> Plan {
    let switch = |n: usize| format!("s{n}: switch x, {}s{}\n", "j,".repeat(255.min(edges - 255 * n)), n + 1);
    let blocks: String = (0..edges.div_ceil(255)).map(switch).collect();
    Plan::parse(format!("fn f(x: i64) -> i64 {{ {blocks}s{}: ret 0\n{rest} }}", edges.div_ceil(255))).unwrap()
}

fn long_chain() -> String {
    let links: String = (0..15).map(|n| format!("l{n}: y = neg x; tail l{}\n", n + 1)).collect();
    format!("j: y = neg x; tail l0\n{links}l15: ret 1")
}

fn wide_forwarder() -> String {
    format!("j: tail k({})\nk({}): ret p0", listed(64, |_| "1".into()), listed(64, |n| format!("p{n}: i64")))
}

#[test]
fn past_the_planners_caps_the_next_policy_down_is_used() {
    let cases =
        [(fan(630_000, &long_chain()), Policy::V1_4), (fan(270_000, &wide_forwarder()), Policy::Ordinary)];
    for (plan, used) in cases {
        let encoding = Encoding::new(&plan, Policy::V1_5, None).unwrap();
        assert_eq!((encoding.used(), encoding.fallbacks()[0].cause.code()), (used, Code::Limit));
        assert!(encoding.code() == Encoding::new(&plan, used, None).unwrap().code());
        let call = Call::parse(&plan, None, &["0"]).unwrap();
        assert!(
            crate::profile(&plan, &call, Policy::Ordinary).to_string().contains("\njoins-past-limit\nseal ")
        );
    }
}

#[test]
fn jumps_that_push_each_other_out_of_reach_are_widened_exactly() {
    for stores in 1..6 {
        let body = "set m, 0, 1; ".repeat(stores);
        let row: String =
            (0..300).map(|n| format!("b{n}: {body}c = lt x, {n}; br c, b{}, b{}\n", n + 1, n + 2)).collect();
        let plan = Plan::parse(format!(
            "fn f(m: [u8], x: i64) -> i64 {{ {row}b300: {} ret 0; b301: ret 1 }}",
            body.repeat(9)
        ))
        .unwrap();
        laws::tiles(&Encoding::new(&plan, Policy::V1_5, None).unwrap()).unwrap();
    }
}

#[test]
fn the_evaluator_takes_more_literals_than_it_has_slots() {
    let block = |n: usize| {
        format!(
            "b{n}(a: i64): {}tail b{}(a)\n",
            (200 * n..200 * n + 200).map(|k| format!("a = add a, {k}; ")).collect::<String>(),
            n + 1
        )
    };
    let plan = Plan::parse(format!(
        "fn f() -> i64 {{ s: tail b0(0)\n{}b400(a: i64): ret a }}",
        (0..400).map(block).collect::<String>()
    ))
    .unwrap();
    let outcome = Evaluator::new(&plan).run(Call::parse(&plan, None, &[""; 0]).unwrap(), None).unwrap();
    assert_eq!(outcome.result, Ok(Value::I64(80_000 * 79_999 / 2)));
}
