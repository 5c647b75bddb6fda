//! The CPU as the judge of both kinds of recording: a real program runs one instruction at a time.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "it is all ptrace")]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::ptr::null_mut;

use iced_x86::{Decoder, FlowControl};
use profseal::harness::propeller::{PerfFile, Truth, branch_stacks};
use profseal::propeller::Binary;

use crate::support::Scratch;
use crate::{MAP, SUCCESSORS, sources};

/// Every address that `./app` runs between its two stops, its taken branches, and its memory map.
fn trace(scratch: &Scratch) -> (Vec<u64>, Vec<[u64; 2]>, String) {
    let mut command = scratch.command("./app", ["stop"]);
    unsafe {
        command
            .pre_exec(|| Ok(_ = libc::ptrace(libc::PTRACE_TRACEME, 0, null_mut::<u8>(), null_mut::<u8>())));
    }
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let id = child.id() as i32;
    let next_signal = || {
        let mut status = 0;
        unsafe { libc::waitpid(id, &mut status, 0) };
        assert!(libc::WIFSTOPPED(status));
        libc::WSTOPSIG(status)
    };
    let resume =
        |request| (unsafe { libc::ptrace(request, id, null_mut::<u8>(), null_mut::<u8>()) }, next_signal()).1;
    assert_eq!((next_signal(), resume(libc::PTRACE_CONT)), (libc::SIGTRAP, libc::SIGSTOP));
    let mut addresses = Vec::new();
    while resume(libc::PTRACE_SINGLESTEP) == libc::SIGTRAP {
        let mut registers: libc::user_regs_struct = unsafe { std::mem::zeroed() };
        unsafe { libc::ptrace(libc::PTRACE_GETREGS, id, null_mut::<u8>(), &raw mut registers) };
        addresses.push(registers.rip);
    }
    addresses.dedup();
    let memory = fs::File::open(format!("/proc/{id}/mem")).unwrap();
    let is_taken = |pair: &&[u64]| {
        let mut code = [0; 15];
        memory.read_at(&mut code, pair[0]).unwrap();
        let instruction = Decoder::with_ip(64, &code, pair[0], 0).decode();
        instruction.next_ip() != pair[1]
            || matches!(
                instruction.flow_control(),
                FlowControl::UnconditionalBranch | FlowControl::IndirectBranch
            )
    };
    let branches = addresses.windows(2).filter(is_taken).map(|pair| [pair[0], pair[1]]).collect();
    let maps = fs::read_to_string(format!("/proc/{id}/maps")).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    (addresses, branches, maps)
}

/// The mode, start, end, file offset and path of each line.
fn mappings(maps: &str) -> impl Iterator<Item = (&str, [u64; 3], &str)> {
    maps.lines().filter_map(|line| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let (start, end) = fields[0].split_once('-')?;
        Some((
            fields[1],
            [start, end, fields[2]].map(|digits| u64::from_str_radix(digits, 16).unwrap()),
            *fields.get(5)?,
        ))
    })
}

fn without_main(mut counts: Truth) -> Truth {
    counts.retain(|(function, ..), _| function != "main");
    counts
}

#[test]
fn branch_stacks_and_callgrind_give_the_cpus_own_counts() {
    let Some(scratch) = sources(&["valgrind", "perf"]) else { return };
    for successors in ["", SUCCESSORS] {
        scratch.clang(&format!("{MAP} {successors} -shared -fPIC library.c -o library.so"));
        scratch.clang(&format!("{MAP} {successors} -fPIE -pie program.c ./library.so -o app"));
        let (addresses, branches, maps) = trace(&scratch);

        // The samples are a child's, and come before the mappings, as when another processor saw those.
        let mut perf = PerfFile::default();
        branch_stacks(&branches, 32).zip(10..).for_each(|(stack, time)| _ = perf.sample(time, 8, &stack));
        for (_, [start, end, offset], path) in mappings(&maps).filter(|mapping| mapping.0.contains('x')) {
            perf.map(1, 7, [start, end - start, offset], path);
        }
        perf.fork(2, 7, 8);
        scratch
            .write("perf.data", perf.to_file())
            .write("pipe.data", perf.to_pipe())
            .write("packed.data", perf.compress().to_file());
        scratch.write("perf.txt", scratch.run("perf script -i perf.data -F pid,brstack --show-mmap-events"));

        for name in ["app", "library.so"] {
            let counts = without_main(scratch.generate(name, "perf.data"));
            let base = mappings(&maps).find(|mapping| mapping.2.ends_with(name)).unwrap().1[0];
            let mut reached: BTreeMap<u64, u64> = BTreeMap::new();
            addresses.iter().for_each(|address| *reached.entry(address.wrapping_sub(base)).or_default() += 1);
            let file = scratch.read(name);
            for function in
                Binary::open(&file).unwrap().functions().iter().filter(|function| function.names != [b"main"])
            {
                for block in function.record.blocks.iter().filter(|block| block.size > 0) {
                    let key = (String::from_utf8_lossy(function.names[0]).into_owned(), block.id, None);
                    assert_eq!(counts.get(&key), reached.get(&block.address), "{key:?}");
                }
            }
            assert!(counts.len() > 10);
            for recording in ["pipe.data", "packed.data", "perf.txt"] {
                assert_eq!(without_main(scratch.generate(name, recording)), counts, "{recording}");
            }
            for options in
                ["", "--skip-plt=no --compress-pos=no --compress-strings=no --dump-line=no --cache-sim=yes"]
            {
                scratch.callgrind(options, "app");
                assert_eq!(without_main(scratch.generate(name, "app.out")), counts, "callgrind {options}");
            }
        }
    }
}
