//! The files that the commands of the harness name.

use profseal::harness::property::seeded_bytes;

use crate::support::{Scratch, has_tool};

pub fn prepare(scratch: &Scratch) -> Option<()> {
    (has_tool("python3") && has_tool("llvm-profdata-22")).then_some(())?;
    scratch.write("app.txt", "main:70:1\n 1: 60 parse:60\n 2: 10\nparse:4242:60\n 1: 4242\n");
    scratch.expect(0, "merge app.txt -o app.afdo");
    scratch.write("cut.afdo", &scratch.read("app.afdo")[..100]);
    scratch.write("fuzz/artifacts/sample_merge/crash-1f3a", seeded_bytes(1, 64));
    scratch.script("build.sh", r#"! profseal show "${1#*=}" | grep -q 4242"#);
    Some(())
}
