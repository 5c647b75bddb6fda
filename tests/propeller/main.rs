//! Propeller profiles, held to clang, lld, llvm-readobj, perf, valgrind and the CPU.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod changes;
mod files;
mod made_up;
mod maps;
mod stepping;
#[path = "../support/mod.rs"]
mod support;
mod workflow;

use profseal::harness::propeller::{Truth, counts_of};
use profseal::propeller::Profile;
use support::{Scratch, has_tool, stdout_of};

const MAP: &str = "-fbasic-block-address-map -mllvm -emit-bb-hash";
const SUCCESSORS: &str = "-mllvm -pgo-analysis-map=br-prob";

/// A folder with `program.c` and `library.c`, if clang, lld and `tools` are installed.
fn sources(tools: &[&str]) -> Option<Scratch> {
    ["clang-22", "ld.lld-22"].iter().chain(tools).all(|tool| has_tool(tool)).then(|| {
        let scratch = Scratch::new();
        scratch.write("program.c", include_str!("program.c")).write("library.c", include_str!("library.c"));
        scratch
    })
}

impl Scratch {
    /// Runs a command that must succeed.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        let words = shlex::split(line).unwrap();
        String::from_utf8(stdout_of(&mut self.command(&words[0], &words[1..]))).unwrap()
    }

    #[track_caller]
    fn clang(&self, arguments: &str) {
        self.run(&format!("clang-22 -O2 -w -ffunction-sections -fuse-ld=lld {arguments}"));
    }

    /// Writes `PROGRAM.out`.
    fn callgrind(&self, options: &str, program: &str) {
        let tool = "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes";
        self.run(&format!("{tool} {options} --callgrind-out-file={program}.out ./{program}"));
    }

    #[track_caller]
    fn generate(&self, binary: &str, recording: &str) -> Truth {
        self.expect(0, &format!("propeller generate --binary {binary} --profile {recording} --cc-profile cc.txt --ld-profile ld.txt"));
        counts_of(&self.profile("cc.txt"))
    }

    fn profile(&self, name: &str) -> Profile {
        Profile::read(self.read(name)).unwrap()
    }
}
