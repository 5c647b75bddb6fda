//! LLVM's own tools as oracles.

mod binaries;
mod clang;
mod convert;
mod options;
mod releases;
mod rust;
mod slices;
#[path = "../support/mod.rs"]
mod support;

use support::{Scratch, has_tool};

const PROFDATA: &str = "llvm-profdata-22";
const CLANG: &str = "clang-22";

#[test]
fn each_tool_fails_exactly_its_listed_deviations() {
    for (option, tool) in
        [("--llvm-profdata", PROFDATA), ("--llvm-profdata", "llvm-profdata-19"), ("--clang", CLANG)]
    {
        if has_tool(tool) {
            assert!(
                Scratch::new().expect(0, &format!("conform {option} {tool}")).contains("deviate as listed")
            );
        }
    }
}
