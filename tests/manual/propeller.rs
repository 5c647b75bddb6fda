//! The files that the commands for Propeller name.

use profseal::harness::propeller::{Features, Program};

use crate::support::{Scratch, has_tool};

pub fn prepare(scratch: &Scratch) -> Option<()> {
    let program = Program::generate(1, 4, 20);
    scratch
        .write("program.c", include_str!("../propeller/program.c"))
        .write("library.c", include_str!("../propeller/library.c"))
        .write("rfc.txt", "V1\nf main\nc0 2\nw 0:9,2:9 2:9\nh 0:255 2:256\n")
        .write("app", program.to_elf(Features::ALL))
        .write("app.next", program.edited(1, 3).to_elf(Features::ALL))
        .write("app.out", program.run(1, 1000).to_callgrind())
        .expect(
            0,
            "propeller generate --binary app --profile app.out --cc-profile cc.txt --ld-profile ld.txt",
        );
    ["clang-22", "ld.lld-22", "valgrind"].into_iter().all(has_tool).then_some(())
}
