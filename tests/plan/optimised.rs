//! Policy 2.0 on the shapes that random plans seldom have.

use profseal::harness::plan::laws;
use profseal::plan::{Call, Class, Encoding, Evaluator, Plan, Policy, Profile};

use crate::{kernel, profile, resealed};

#[track_caller]
fn assert_agrees(plan: &Plan, arguments: &[&str]) {
    let call = Call::parse(plan, None, arguments).unwrap();
    laws::agrees(plan, &call, false)
        .unwrap_or_else(|broken| panic!("{broken}\n{arguments:?}\n{plan}"))
        .unwrap();
}

fn disassembly(plan: &Plan, class: Class) -> String {
    let encoding = Encoding::new(plan, Policy::V2_0, None).unwrap();
    let atoms = encoding.atoms().iter().filter(|atom| atom.class == class);
    atoms.flat_map(|atom| encoding.disassemble(atom)).map(|(_, text)| text + "\n").collect()
}

#[test]
fn division_and_multiplication_by_constants_are_exact() {
    let powers =
        (2..64).map(|bits| 1i64 << bits).flat_map(|power| [-1, 0, 1].map(|near| power.wrapping_add(near)));
    let constants = (1..60)
        .chain(powers)
        .chain([641, 1000, 1_000_000_007, 6_700_417])
        .flat_map(|it| [it, it.wrapping_neg()]);
    for constant in constants.filter(|&constant| constant != -1) {
        let ops =
            ["div", "rem", "udiv", "urem", "mul"].iter().flat_map(|op| ["x", "natural"].map(|x| (op, x)));
        let body: String =
            ops.map(|(op, x)| format!("y = {op} {x}, {constant}; h = rotl h, 7; h = add h, y; ")).collect();
        let text = format!(
            "fn f(xs: [i64]) -> i64 {{ s: tail l(0, 0); l(i: i64, h: i64): n = len xs; c = lt i, n; br c, b(i, h), e(h)
             b(i: i64, h: i64): x = get xs, i; natural = shr x, 1; {body} i = add i, 1; tail l(i, h); e(h: i64): ret h }}"
        );
        let last_multiples =
            [i64::MAX / constant * constant, (u64::MAX / constant as u64 * constant as u64) as i64];
        let edges = [0, constant, i64::MAX, 0x1234_5678_9abc_def1].into_iter().chain(last_multiples);
        let near = edges
            .flat_map(|x| [x, x.wrapping_neg(), x << 1])
            .flat_map(|x| [-2, -1, 0, 1].map(|near| x.wrapping_add(near)));
        let plan = Plan::parse(text).unwrap();
        assert_agrees(&plan, &[&format!("{:?}", near.collect::<Vec<_>>())]);
        assert!(!disassembly(&plan, Class::RegisterInstruction).contains("div "));
    }
}

/// Every mix of a first index, a test, a step and an offset: most are one element short of safe.
#[test]
fn a_bounds_check_goes_only_if_it_cannot_fail() {
    let firsts = ["copy 0", "copy 1", "copy -1", "copy k", "len xs; i = sub i, 1"];
    let tests = [
        "lt i, n",
        "le i, n",
        "ult i, n",
        "lt i, m",
        "le i, m",
        "lt next, n",
        "ge i, 0",
        "gt i, 0",
        "lt i, k",
    ];
    for (first, test) in firsts.iter().flat_map(|first| tests.map(|test| (first, test))) {
        for (step, offset) in ["1", "2", "-1", "0x7fffffffffffffff"]
            .iter()
            .flat_map(|step| [-1, 0, 1].map(|offset| (step, offset)))
        {
            let text = format!(
                "fn f(xs: [i64], k: i64) -> i64 {{ s: i = {first}; tail l(i, 0)
                 l(i: i64, h: i64): n = len xs; m = sub n, 1; next = add i, 1; c = {test}; br c, b(i, h), e(h)
                 b(i: i64, h: i64): j = add i, {offset}; x = get xs, j; h = add h, x; i = add i, {step}; tail l(i, h)
                 e(h: i64): ret h }}"
            );
            let plan = Plan::parse(text).unwrap();
            let (evaluator, encoding) =
                (Evaluator::new(&plan), Encoding::new(&plan, Policy::V2_0, None).unwrap());
            for arguments in [
                ["[]", "1"],
                ["[5]", "0"],
                ["[5,6,7,8]", "2"],
                ["[5,6,7]", "0x7fffffffffffffff"],
                ["[5,6]", "-3"],
            ] {
                let call = Call::parse(&plan, None, &arguments).unwrap();
                let expected = evaluator.run(call.clone(), None).unwrap().result;
                if cfg!(target_arch = "x86_64") {
                    assert_eq!(encoding.run(call).unwrap().result, expected, "{arguments:?}\n{plan}");
                }
            }
        }
    }
    assert_eq!(disassembly(&kernel("gate_b").0, Class::TrapStub).matches("mov eax").count(), 0);
    assert_eq!(disassembly(&kernel("gcd").0, Class::TrapStub).matches("mov eax, 0x101").count(), 1);
}

#[test]
fn recursion_that_is_inlined_or_a_loop_still_traps_at_the_same_depth() {
    let endings = [
        "ret x",
        "tail e(x)",
        "x = add n, x; ret x",
        "x = mul x, 3; ret x",
        "x = xor x, n; tail e(x)",
        "x = sub n, x; ret x",
        "c = gt x, 9; br c, e(x), e(n)",
    ];
    for ending in endings {
        let text = format!(
            "fn g(n: i64) -> i64 {{ s: x = call f(n); x = neg x; ret x }}
             fn f(n: i64) -> i64 {{ s: c = le n, 0; br c, e(5), more; e(x: i64): ret x; more: m = sub n, 1; x = call f(m); {ending} }}"
        );
        let plan = Plan::parse(text).unwrap();
        for depth in ["0", "3", "997", "998", "999", "1000"] {
            assert_agrees(&plan, &[depth]);
            profile(&plan, &Call::parse(&plan, None, &[depth]).unwrap(), Policy::V2_0);
        }
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        for depth in ["7", "999"] {
            crate::stepping::assert_counts(
                &plan,
                &Call::parse(&plan, None, &[depth]).unwrap(),
                Policy::V2_0,
                100_000,
            )
            .unwrap();
        }
    }
}

#[test]
fn a_row_of_functions_that_is_too_deep_traps_without_recursion() {
    for length in [999, 1000] {
        let row: String = (0..length)
            .map(|n| format!("fn f{n}(x: i64) -> i64 {{ s: x = call f{}(x); x = add x, 1; ret x }}\n", n + 1))
            .collect();
        assert_agrees(
            &Plan::parse(format!("{row}fn f{length}(x: i64) -> i64 {{ s: ret x }}")).unwrap(),
            &["1"],
        );
    }
}

/// Both `outer` and `latch` are left with only a jump, once their checks are proven.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_block_that_some_edges_skip_is_not_counted_for_them() {
    let plan = Plan::parse(
        "fn f(xs: [i64]) -> i64 { s: n = len xs; c = gt n, 1; br c, outer(0), e(0, 0)
         outer(i: i64): x = get xs, 0; tail inner(i, 77)
         inner(i: i64, k: i64): i = add i, 1; switch i, inner(i, i), inner(i, i), latch(i), latch(i), e(i, k)
         latch(i: i64): x = get xs, 1; tail outer(i)
         e(i: i64, k: i64): i = add i, k; ret i }",
    )
    .unwrap();
    crate::stepping::assert_counts(&plan, &Call::parse(&plan, None, &["[1,2]"]).unwrap(), Policy::V2_0, 1000)
        .unwrap();
}

#[test]
fn a_profile_does_not_grow_as_a_function_s_callers_times_its_atoms() {
    let length = |count: usize| {
        let (calls, body) = ("x = call g(x); ".repeat(count), "x = mul x, x; ".repeat(2 * count));
        let text =
            format!("fn f(x: i64) -> i64 {{ s: {calls}ret x }} fn g(x: i64) -> i64 {{ s: {body}ret x }}");
        let plan = Plan::parse(text).unwrap();
        profile(&plan, &Call::parse(&plan, None, &["3"]).unwrap(), Policy::V2_0).to_string().len()
    };
    assert!(length(120) < 3 * length(60));
}

#[test]
fn a_profile_of_an_older_patch_verifies_and_its_replay_says_why_it_differs() {
    let (plan, call) = kernel("gcd");
    let old = profile(&plan, &call, Policy::V2_0)
        .to_string()
        .replace(&format!(" {}", Policy::V2_0.version()), " 2.0.99");
    let error = Profile::read(resealed(&old)).unwrap().replay(&plan, call).unwrap_err();
    assert!(error.message().contains("policy 2.0.99, which has moved to 2.0."), "{error}");
}
