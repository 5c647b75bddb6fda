//! The CPU as the judge of the counters: a child runs the code one instruction at a time.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "it is all ptrace")]

use std::ptr::null_mut;

use profseal::harness::plan::kernels::KERNELS;
use profseal::plan::{Call, Encoding, Measurement, Plan, Policy, Value};

use crate::{generated, kernel};

const UNTOUCHED: u64 = 0x5eed_5eed_5eed_5eed;

/// How often the CPU reaches each offset. The callee-saved registers and the stack must come back as they were.
fn trace(encoding: &Encoding, mut call: Call) -> (Vec<u64>, u64) {
    let mut pages = memmap2::MmapMut::map_anon(encoding.code().len()).unwrap();
    pages.copy_from_slice(encoding.code());
    let pages = pages.make_exec().unwrap();
    let (base, mut words) = (pages.as_ptr() as u64, Vec::new());
    for argument in &mut call.arguments {
        match argument {
            Value::I64Array(elements) => words.push(elements.as_mut_ptr() as u64),
            Value::F64Array(elements) => words.push(elements.as_mut_ptr() as u64),
            Value::U8Array(elements) => words.push(elements.as_mut_ptr() as u64),
            _ => {}
        }
        words.push(argument.last_word());
    }
    let (stack, result) = (vec![0u128; (4 << 20) / 16], UNTOUCHED);
    let mut reached = vec![0; pages.len()];
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::ptrace(libc::PTRACE_TRACEME, 0, null_mut::<u8>(), null_mut::<u8>());
            libc::kill(libc::getpid(), libc::SIGSTOP);
            libc::_exit(0);
        }
        let mut registers: libc::user_regs_struct = std::mem::zeroed();
        let wait = |signal, registers: &mut libc::user_regs_struct| {
            let mut status = 0;
            libc::waitpid(child, &mut status, 0);
            assert!(
                libc::WIFSTOPPED(status) && libc::WSTOPSIG(status) == signal,
                "the child's status is {status:#x}"
            );
            libc::ptrace(libc::PTRACE_GETREGS, child, null_mut::<u8>(), registers);
        };
        wait(libc::SIGSTOP, &mut registers);
        libc::ptrace(libc::PTRACE_SETOPTIONS, child, null_mut::<u8>(), libc::PTRACE_O_EXITKILL as usize);
        // As if called from address 0, which is what the top of this stack holds.
        let saved = |it: &libc::user_regs_struct| [it.rbx, it.rbp, it.r12, it.r13, it.r14, it.r15];
        let (it, top) = (&mut registers, stack.as_ptr_range().end as u64 - 8);
        [it.rbx, it.rbp, it.r12, it.r13, it.r14, it.r15] =
            [1, 2, 3, 4, 5, 6].map(|number| UNTOUCHED + number);
        (it.rdi, it.rsi, it.rsp, it.orig_rax) =
            (words.as_ptr() as u64, &raw const result as u64, top, u64::MAX);
        it.rip = base + encoding.entry(call.function) as u64;
        let before = saved(it);
        libc::ptrace(libc::PTRACE_SETREGS, child, null_mut::<u8>(), &raw const registers);
        while registers.rip != 0 {
            reached[(registers.rip - base) as usize] += 1;
            assert!(registers.rsp >= stack.as_ptr() as u64);
            libc::ptrace(libc::PTRACE_SINGLESTEP, child, null_mut::<u8>(), null_mut::<u8>());
            wait(libc::SIGTRAP, &mut registers);
        }
        let word = libc::ptrace(libc::PTRACE_PEEKDATA, child, &raw const result, null_mut::<u8>()) as u64;
        libc::kill(child, libc::SIGKILL);
        libc::waitpid(child, null_mut(), 0);
        assert_eq!((saved(&registers), registers.rsp), (before, top + 8));
        assert_eq!(word == UNTOUCHED, registers.rax != 0, "a trap, and only a trap, leaves the result alone");
        (reached, registers.rax)
    }
}

/// Returns whether it trapped, unless it takes more than `budget`.
pub fn assert_counts(plan: &Plan, call: &Call, policy: Policy, budget: u64) -> Option<bool> {
    let measurement = Measurement::new(plan, call.clone(), policy, Some(budget)).ok()?;
    let (reached, status) = trace(measurement.encoding(), call.clone());
    assert_eq!(status, measurement.outcome().result.as_ref().map_or_else(|trap| trap.status(), |_| 0));
    for atom in measurement.encoding().atoms() {
        assert_eq!(
            measurement.count(atom).unwrap(),
            reached[atom.start],
            "{atom:?} under {policy} in\n{plan}"
        );
    }
    Some(status != 0)
}

#[test]
fn atoms_of_the_kernels_count_as_the_cpu_does() {
    for (name, &policy) in KERNELS.iter().flat_map(|it| Policy::ALL.iter().map(|policy| (it.name, policy))) {
        let (plan, mut call) = kernel(name);
        match name {
            "gate_b" => call = Call::parse(&plan, None, &["rand:8:45:-4096:4096:1000", "2"]).unwrap(),
            "crc32" => call.arguments[1] = Value::I64Array(vec![0; 9]),
            "digits" | "mandelbrot" | "queens" => call.arguments[0] = Value::I64(4),
            _ => {}
        }
        assert_counts(&plan, &call, policy, 100_000).unwrap();
    }
}

#[test]
fn atoms_of_generated_plans_count_as_the_cpu_does() {
    let runs = (0..150).map(generated).flat_map(|(plan, call)| {
        Policy::ALL.iter().filter_map(move |&policy| assert_counts(&plan, &call, policy, 1500))
    });
    let (trapped, returned): (Vec<bool>, Vec<bool>) = runs.partition(|&is_trapped| is_trapped);
    assert!(trapped.len() > 30 && returned.len() > 150, "{} and {}", trapped.len(), returned.len());
}

/// Such a loop gets a block in front, whose count is the sum of those edges.
#[test]
fn atoms_count_as_the_cpu_does_where_a_loop_has_several_ways_in() {
    let bodies = [
        "set xs, 2, z; i = add i, 1; c = lt i, 9; br c, l(n, i), e(n)",
        "c = lt i, 9; br c, b(n, i), e(n); b(n: i64, i: i64): set xs, i, x; i = add i, 1; tail l(n, i)",
        "c = lt i, 4; br c, b(n, i), d(n, i); b(n: i64, i: i64): set xs, i, n; tail k(n, i)
         d(n: i64, i: i64): set xs, 0, i; tail k(n, i); k(n: i64, i: i64): i = add i, 1; c = lt i, 9; br c, l(n, i), e(n)",
    ];
    for body in bodies {
        let plan = Plan::parse(format!(
            "fn f(xs: [i64], x: i64) -> i64 {{ s: tail o(0)
             o(n: i64): r = rem n, 3; switch r, p(n), q(n), l(n, 5)
             p(n: i64): set xs, 0, n; tail l(n, 1); q(n: i64): set xs, 1, n; tail l(n, 2)
             l(n: i64, i: i64): z = mul x, n; {body}
             e(n: i64): n = add n, 1; c = lt n, 7; br c, o(n), t; t: ret 0 }}"
        ))
        .unwrap();
        let call = Call::parse(&plan, None, &["fill:9:0", "3"]).unwrap();
        assert!(Policy::ALL.iter().all(|&policy| assert_counts(&plan, &call, policy, 10_000) == Some(false)));
    }
}

#[test]
fn a_trap_1000_frames_deep_restores_the_registers_and_the_stack() {
    let plan =
        Plan::parse("fn f(n: i64) -> i64 { s: m = add n, 1; x = call f(m); x = sub n, x; ret x }").unwrap();
    let call = Call::parse(&plan, None, &["0"]).unwrap();
    assert!(Policy::ALL.iter().all(|&policy| assert_counts(&plan, &call, policy, 100_000) == Some(true)));
}
