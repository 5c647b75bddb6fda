//! Each optimisation of policy 2.0 fires. No test of results can see that.

use profseal::harness::plan::{fingerprint, laws};
use profseal::plan::{Call, Class, Encoding, Plan, Policy};

/// The instructions that compute, compare and call, one to a line.
fn code(blocks: &str) -> String {
    let text = format!("fn f(xs: [i64], x: i64, y: i64, f: f64, g: f64) -> i64 {{ s: {blocks} }}");
    let plan = Plan::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    for arguments in [["[3,1,4,1,5]", "2", "3", "0.5", "nan"], ["[9]", "-4", "0", "2.0", "-1.0"]] {
        laws::agrees(&plan, &Call::parse(&plan, None, &arguments).unwrap(), false).unwrap();
    }
    let encoding = Encoding::new(&plan, Policy::V2_0, None).unwrap();
    let classes = [Class::RegisterInstruction, Class::BranchCondition, Class::CallSequence];
    let atoms = encoding.atoms().iter().filter(|atom| classes.contains(&atom.class));
    atoms.flat_map(|atom| encoding.disassemble(atom)).map(|(_, text)| text + "\n").collect()
}

/// Each case is the blocks of a function, and then how often some pieces of text stand in its code.
#[track_caller]
fn assert_code(cases: &[(&str, &[(&str, usize)])]) {
    let wrong = cases.iter().filter_map(|(blocks, counts)| {
        let code = code(blocks);
        let is_right = counts.iter().all(|&(piece, count)| code.matches(piece).count() == count);
        (!is_right).then(|| format!("{blocks}\nshould have {counts:?}, but is\n{code}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

const NOTHING: &[(&str, usize)] = &[("\n", 0)];

#[test]
fn algebra() {
    assert_code(&[
        (
            "x = add x, 0; x = mul 1, x; x = and x, -1; x = shl x, 64; x = div x, 1; x = or x, x; ret x",
            NOTHING,
        ),
        (
            "x = add x, 5; x = sub x, 5; z = xor y, y; x = add x, z; z = rem y, -1; x = or x, z; ret x",
            NOTHING,
        ),
        ("c = le y, y; x = select c, x, y; z = mul y, 0; x = xor x, z; ret x", NOTHING),
        ("x = xor x, 3; x = xor x, 6; ret x", &[("xor", 1), (", 5\n", 1)]),
        ("x = mul x, 8; ret x", &[("imul", 0)]),
        (
            "x = mul x, 10; x = xor x, y; x = mul x, 31; x = xor x, y; x = mul x, -1; ret x",
            &[("imul", 0), ("neg", 1)],
        ),
        ("x = mul x, 11; ret x", &[("imul", 1), ("\n", 1)]),
        ("x = rem x, 8; c = eq x, 0; x = zext c; ret x", &[("test", 1), ("sar", 0)]),
        ("c = lt x, y; c = not c; z = zext c; c = eq z, 0; x = zext c; ret x", &[("setl ", 1), ("set", 1)]),
        ("x = and x, 1; c = eq x, 1; x = zext c; ret x", &[("test", 1), ("cmp", 0)]),
        ("c = flt f, g; c = not c; c = not c; x = zext c; ret x", &[("seta", 1), (", 1\n", 0)]),
        ("c = lt x, y; z = add x, 1; x = select c, z, x; ret x", &[("setl ", 1), ("cmov", 0)]),
        (
            "f = fmul f, 2.0; f = fdiv f, 4.0; x = tobits f; ret x",
            &[("addsd", 1), ("mulsd", 1), ("divsd", 0)],
        ),
        ("c = flt f, g; f = select c, f, g; x = tobits f; ret x", &[("minsd", 1)]),
        ("c = flt f, g; f = select c, g, f; x = tobits f; ret x", &[("maxsd", 1)]),
        (
            "z = and x, 1; c = eq z, 0; br c, t, e; t: x = div x, 2; set xs, 0, x; ret x; e: ret y",
            &[("shr", 0), ("sar", 1)],
        ),
    ]);
}

#[test]
fn reuse_and_removal() {
    assert_code(&[
        ("z = mul x, y; f = fsqrt f; ret x", NOTHING),
        ("a = mul x, y; b = mul x, y; x = rotl a, b; ret x", &[("imul", 1)]),
        ("a = get xs, x; b = get xs, x; x = mul a, b; ret x", &[("[", 1), ("cmp", 1)]),
        ("set xs, x, y; x = get xs, x; ret x", &[("[", 1), ("cmp", 1)]),
        ("a = get xs, x; set xs, y, 0; b = get xs, x; x = mul a, b; ret x", &[("[", 3)]),
        ("br true, t, e; t: switch 1, e, u, e; u: ret x; e: x = mul x, y; ret x", NOTHING),
        (
            "c = lt x, y; br c, j(x, x), j(y, y); j(a: i64, b: i64): a = sub a, b; a = add a, x; ret a",
            NOTHING,
        ),
    ]);
}

#[test]
fn proofs() {
    let each = |start: &str, test: &str, step: i64| {
        format!(
            "n = len xs; i = {start}; tail l(i, 0); l(i: i64, h: i64): n = len xs; c = {test}; br c, b(i, h), e(h)
             b(i: i64, h: i64): z = get xs, i; h = xor h, z; i = add i, {step}; tail l(i, h); e(h: i64): ret h"
        )
    };
    let guarded =
        |test: &str, work: &str| format!("n = len xs; {test}; br c, t, e; t: {work}; ret x; e: ret y");
    let unchecked: &[_] = &[("jae", 0), ("jbe", 0), ("[", 1)];
    assert_code(&[
        (&each("copy 0", "lt i, n", 1), unchecked),
        (&each("copy 1", "gt n, i", 2), unchecked),
        (&each("sub n, 1", "ge i, 0", -1), unchecked),
        (&each("copy 0", "le i, n", 1), &[("jae", 1)]),
        (&guarded("a = ge x, 0; b = lt x, n; c = and a, b", "x = get xs, x"), unchecked),
        (&guarded("c = gt n, 3", "x = and x, 3; x = get xs, x"), unchecked),
        (&guarded("c = ge n, 8", "x = shr x, 62; x = shl x, 1; x = or x, 1; x = get xs, x"), unchecked),
        (&guarded("c = ne n, 0", "n = len xs; x = urem x, n; x = get xs, x"), &[("jae", 0), ("test", 1)]),
        (&guarded("c = gt y, 0", "x = div x, y"), &[("idiv", 1), ("je ", 0), ("jo", 0)]),
        (&guarded("c = ge x, 0", "x = div x, 4; set xs, 0, x"), &[("shr", 1), ("sar", 0)]),
        (&guarded("c = lt x, y", "c = le x, y; br c, u, e; u: set xs, 0, x"), &[("j", 2)]),
    ]);
}

#[test]
fn operands_and_flags() {
    assert_code(&[
        ("z = get xs, x; y = add y, z; ret y", &[("add", 1), ("*8]", 1), ("mov", 0)]),
        ("z = get xs, x; z = add z, y; set xs, x, z; ret 0", &[("add [", 1), ("[", 1)]),
        ("set xs, 0, 7; ret x", &[("qword ptr [", 1), ("], 7", 1)]),
        ("x = shl x, 2; x = add x, y; ret x", &[("*4]", 1), ("\n", 1)]),
        ("x = and x, 255; ret x", &[("movzx", 1)]),
        ("c = lt x, y; br c, t, e; t: ret x; e: ret 1", &[("cmp", 1), ("set", 0)]),
        ("a = lt x, y; b = flt f, g; c = or a, b; br c, t, e; t: ret x; e: ret 1", &[("j", 2), ("set", 0)]),
        (
            "c = lt x, y; br c, t, e(y); t: x = xor x, y; tail e(x); e(z: i64): ret z",
            &[("cmov", 1), ("j", 0)],
        ),
        ("c = lt x, y; br c, t, e(y); t: x = get xs, 0; tail e(x); e(z: i64): ret z", &[("cmov", 0)]),
    ]);
}

#[test]
fn motion_and_calls() {
    let before = |blocks: &str, first: &str, second: &str| {
        let code = code(blocks);
        assert!(code.find(first).unwrap() < code.find(second).unwrap(), "{code}");
    };
    let invariant = "tail l(1); l(i: i64): i = rotl i, 1; z = mul x, y; set xs, 0, z; c = lt i, 9; br c, l(i), e; e: ret 0";
    before(invariant, "imul", "rol");
    before("z = mul x, y; c = lt x, 0; br c, t(z), e; t(z: i64): ret z; e: ret y", "test", "imul");
    assert_code(&[
        ("x = call h(x); ret x } fn h(x: i64) -> i64 { s: x = neg x; ret x", &[("call", 0), ("neg", 2)]),
        (
            "c = le x, 0; br c, e, t; e: ret 1; t: z = sub x, 1; z = call f(xs, z, y, f, g); z = mul z, x; ret z",
            &[("call", 0)],
        ),
    ]);
}

/// This moves with the generator too. If it moves for the encoder, raise the patch number of the policy.
#[test]
fn the_code_of_generated_plans_has_not_moved() {
    let batches = (0..8).map(|batch| fingerprint(100 * batch..100 * (batch + 1)).unwrap() + "\n");
    insta::assert_snapshot!(batches.collect::<String>());
}
