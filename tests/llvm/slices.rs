//! The compiler makes the same of a slice as of the whole profile.

use crate::CLANG;
use crate::clang::compile;
use crate::support::{Scratch, has_tool, stdout_of};

const MODULE: &str = "\
int sink;
int elsewhere(int);
__attribute__((noinline)) static int step(int x) {
  if (x & 1)
    return elsewhere(x) + sink;
  return x / 2;
}
int run(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    if (i % 7 == sink)
      sum += step(i);
    else
      sink ^= sum;
  return sum;
}
int never_run(int n) { return run(n) * run(n + 1); }
int only_inlined(int n) { return run(n) + run(n + 2); }
int brand_new(int n) { return run(n) - run(n + 3); }
";

/// `giant` is in another module, and makes this one's functions lukewarm.
const NESTED: &str = "\
giant:900000000:1\n 1: 900000000\n 2: only_inlined:5\n  0: 5
run:90000:10\n 2: 30000\n 3: 30000\n 4: 29000 STEP:29000\n 6: 5
STEP:57000:29000\n 1: 29000\n 2: 1\n 3: 28000
";
const CONTEXTS: &str = "\
[giant]:900000:1\n 1: 900000
[giant:1 @ run]:90000:10\n 2: 30000\n 3: 30000\n 4: 29000 STEP:29000\n 6: 5
[giant:1 @ run:4 @ STEP]:57000:29000\n 1: 29000\n 2: 1\n 3: 28000\n !Attributes: 2
";
const PROBES_ELSEWHERE: &str = "giant:900:1\n 1: 900\n !CFGChecksum: 7\n";

/// `run` was called `old_run` then. The checksums are filled in from the module.
const PROBES_RENAMED: &str = "\
never_run:30:10\n 1: 10\n 2: 10 old_run:10\n 3: 10 old_run:10\n !CFGChecksum: CALLER
old_run:90000:7000\n 1: 7000\n 2: 30000\n 3: 1\n 4: 29000\n 5: 29000\n 6: 9000 step:9000\n !CFGChecksum: RUN
";

#[test]
fn clang_finds_a_renamed_function_in_a_slice_too() {
    if !has_tool(CLANG) {
        return;
    }
    let (scratch, flags) = (
        Scratch::new(),
        ["-fpseudo-probe-for-profiling", "-fno-unique-internal-linkage-names", "-S", "-emit-llvm"],
    );
    scratch.write("module.c", MODULE).write("profile", PROBES_ELSEWHERE);
    let ir = |file| String::from_utf8(compile(&scratch, "module.c", &flags, file)).unwrap();
    let unprofiled = ir("profile");
    let checksum =
        |name| unprofiled.split(&format!(", !\"{name}\"}}")).next().unwrap().rsplit(' ').next().unwrap();
    scratch.write(
        "profile",
        PROBES_RENAMED.replace("RUN", checksum("run")).replace("CALLER", checksum("never_run")),
    );
    scratch.expect(0, "merge profile -o whole");
    scratch.expect(0, "lookup whole run step elsewhere never_run only_inlined brand_new -o slice");
    assert!(ir("whole") == ir("slice"));
    assert_eq!(ir("slice").matches("function_entry_count").count(), 3, "the caller's, `run`'s, and unknown");
}

#[test]
fn the_documented_list_of_names_has_what_only_optimising_emits() {
    if !has_tool(CLANG) || !has_tool("llvm-nm-22") {
        return;
    }
    let scratch = Scratch::new();
    let module = "int elsewhere(int), more(int);\n\
        template <typename T> struct Box {\n  T get(T x) {\n    if (x > 9)\n      return helper(x);\n    return more(x);\n  }\n\
          T helper(T x) {\n    if (x & 1)\n      return elsewhere(x);\n    return more(x + 1);\n  }\n};\n\
        extern template struct Box<int>;\nint run(int x) { return Box<int>().get(x); }\n";
    scratch.write("module.cpp", module).write("input", "_ZN3BoxIiE6helperEi:900:90\n 1: 90\n 2: 1\n 3: 89\n");
    scratch.expect(0, "merge input -o whole");
    let whole = compile(&scratch, "module.cpp", &["-gline-tables-only", "-emit-llvm"], "whole");
    for (flags, is_enough) in [("-O2 -Xclang -disable-llvm-passes", true), ("-O0", false)] {
        stdout_of(scratch.command(CLANG, flags.split(' ')).args(["-c", "-emit-llvm", "module.cpp"]));
        scratch.write("names", stdout_of(&mut scratch.command("llvm-nm-22", ["-j", "module.bc"])));
        scratch.expect(0, "lookup whole --names names -o slice");
        assert_eq!(
            compile(&scratch, "module.cpp", &["-gline-tables-only", "-emit-llvm"], "slice") == whole,
            is_enough
        );
    }
}

#[test]
fn clang_builds_the_same_object_from_a_slice() {
    if !has_tool(CLANG) || !has_tool("llvm-nm-22") {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .write("module.c", MODULE)
        .write("listed", "giant\nrun\nnever_run\nonly_inlined\n")
        .write("others", "giant\n");
    let mut objects = Vec::new();
    for (flag, profile, options) in [
        ("-g0", NESTED, "--text"),
        ("-g0", NESTED, "--prof-sym-list listed"),
        ("-g0", NESTED, "--prof-sym-list others --gen-partial-profile"),
        (
            "-g0",
            NESTED,
            "--prof-sym-list listed --use-md5 --split-layout --compress-all-sections --profile-isfs",
        ),
        ("-funique-internal-linkage-names", NESTED, "--extbinary"),
        ("-funique-internal-linkage-names", NESTED, "--use-md5"),
        ("-g0", CONTEXTS, "--extbinary"),
        ("-fpseudo-probe-for-profiling", PROBES_ELSEWHERE, "--extbinary"),
    ] {
        stdout_of(&mut scratch.command(CLANG, ["-c", flag, "module.c"]));
        let names =
            String::from_utf8(stdout_of(&mut scratch.command("llvm-nm-22", ["-j", "module.o"]))).unwrap();
        let step = names.lines().find(|name| name.contains("step")).unwrap();
        scratch.write("names", &names).write("input", profile.replace("STEP", step));
        scratch.expect(0, &format!("merge input {options} -o whole"));
        scratch.expect(0, "lookup whole --names names -o slice");
        assert!(scratch.expect(0, "check slice --for llvm-22").contains("this is a slice"));
        assert!(!scratch.expect(0, "show slice").contains("Function: giant: "));

        // The IR has the counts and the summary, even where they do not change the code. With probes,
        // clang's objects differ from run to run.
        for output in
            ["-emit-llvm", "-c"].into_iter().filter(|&output| output != "-c" || profile != PROBES_ELSEWHERE)
        {
            let [whole, slice] = ["whole", "slice"]
                .map(|file| compile(&scratch, "module.c", &[flag, "-gline-tables-only", output], file));
            assert!(whole == slice, "{flag} {options} {output}\n{profile}");
            objects.push(whole);
        }
    }
    assert!(objects[0] != objects[2], "the symbol list had no effect");
}
