//! The files that the commands for sample profiles name.

use crate::support::{Scratch, has_tool, stdout_of};

const SOURCE: &str = r#"
#include <stdlib.h>
__attribute__((noinline)) int parse(const char *text) { return atoi(text); }
int main(int count, char **words) { return parse(words[count - 1]); }
"#;

pub fn prepare(scratch: &Scratch) -> Option<()> {
    let profile = |name: &str| format!("main:60:1\n 0: 60 {name}:40\n{name}:40:40\n 0: 40\n");
    scratch.write("app.txt", profile("parse")).write("old.txt", profile("_Z5parsePKc"));
    scratch.write("contexts.txt", "[main]:60:1\n 0: 60 parse:40\n[main:0 @ parse]:40:40\n 0: 40\n");
    scratch.write("inputs.txt", "2,hosts/a.afdo\nhosts/b.afdo\n").write("module.txt", "parse\n");
    scratch.write("parse.c", SOURCE).write("hosts/a.afdo", "");
    for (from, to) in
        [("app", "app"), ("old", "old"), ("contexts", "contexts"), ("app", "hosts/a"), ("app", "hosts/b")]
    {
        scratch.expect(0, &format!("merge {from}.txt -o {to}.afdo"));
    }
    (has_tool("clang-22") && has_tool("llvm-profdata-22"))
        .then(|| _ = stdout_of(&mut scratch.command("clang-22", ["-O2", "-g", "parse.c", "-o", "app"])))
}
