//! The files that the commands for Propeller name.

use profseal::harness::propeller::{Features, PerfFile, Program, branch_stacks};

use crate::support::{Scratch, has_tool};

pub fn prepare(scratch: &Scratch) -> Option<()> {
    let program = Program::generate(1, 4, 20);
    let (run, mut perf) = (program.run(1, 1000), PerfFile::default());
    branch_stacks(&run.branches, 16).zip(1..).for_each(|(stack, time)| _ = perf.sample(time, 7, &stack));
    scratch
        .write("perf.data", perf.to_file())
        .write("program.c", include_str!("../propeller/program.c"))
        .write("library.c", include_str!("../propeller/library.c"))
        .write("rfc.txt", "V1\nf main\nc0 2\nw 0:9,2:9 2:9\nh 0:255 2:256\n")
        .write("app", program.to_elf(Features::ALL))
        .write("app.next", program.edited(1, 3).to_elf(Features::ALL))
        .write("app.out", run.to_callgrind())
        .expect(
            0,
            "propeller generate --binary app --profile app.out --cc-profile cc.txt --ld-profile ld.txt",
        );
    ["clang-22", "ld.lld-22", "valgrind"].into_iter().all(has_tool).then_some(())
}
