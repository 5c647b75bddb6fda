//! The files that the commands for plans name.

use crate::support::{Scratch, has_tool};

pub fn prepare(scratch: &Scratch) -> Option<()> {
    scratch.expect(0, "plan profile examples/kernels/sieve.plan -o sieve.profile -- fill:100:0");
    (cfg!(all(target_os = "linux", target_arch = "x86_64")) && has_tool("cc") && has_tool("clang-22"))
        .then_some(())
}
