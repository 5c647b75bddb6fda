//! What the compiler makes of our files.

use profseal::harness::conform::Clang;
use profseal::sample::Profile;

use crate::support::{PROFSEAL, Scratch, has_tool, real_profiles, stdout_of};
use crate::{CLANG, PROFDATA};

/// Compiles `source` with `profile`, and returns the object.
pub fn compile(scratch: &Scratch, source: &str, flags: &[&str], profile: &str) -> Vec<u8> {
    // One name for every profile, in case the object records it.
    std::fs::copy(scratch.path(profile), scratch.path("used")).unwrap();
    stdout_of(
        scratch.command(CLANG, ["-O2", "-c", "-o", "-", "-fprofile-sample-use=used", source]).args(flags),
    )
}

const PROGRAM: &str = "\
int sink;
static int step(int x) {
  if (x & 1)
    return 3 * x + sink;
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
";

#[test]
fn clang_builds_the_same_object_from_our_file_as_from_llvms() {
    if !has_tool(PROFDATA) || !has_tool(CLANG) {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("program.c", PROGRAM).write("unrelated", "other:1:1\n 1: 1\n");
    let profiles = [
        "run:90000:10\n 2: 30000\n 3: 30000\n 6: 5\n 4: step:29000\n  1: 29000\n  2: 1\n  3: 28000\n",
        "[run]:60000:10\n 2: 30000\n 3: 30000\n 4: 29000 step:29000\n 6: 5\n[run:4 @ step]:57000:29000\n 1: 29000\n 3: 28000\n !Attributes: 2\n",
    ];
    for text in profiles {
        scratch.write("input", text);
        for options in [&[][..], &["--use-md5"], &["--compress-all-sections"], &["--text"]] {
            let [theirs, ours] = [PROFDATA, PROFSEAL].map(|tool| {
                stdout_of(
                    scratch.command(tool, ["merge", "--sample", "input", "-o", "converted"]).args(options),
                );
                compile(&scratch, "program.c", &["-gline-tables-only"], "converted")
            });
            assert!(theirs == ours, "{options:?} of {text}");
            assert!(
                ours != compile(&scratch, "program.c", &["-gline-tables-only"], "unrelated"),
                "the profile had no effect"
            );
        }
    }
}

#[test]
fn clang_applies_real_profiles_alike_from_our_file_and_from_llvms() {
    let Some(paths) = real_profiles().filter(|_| has_tool(PROFDATA) && has_tool(CLANG)) else { return };
    let scratch = Scratch::new();
    for path in paths {
        scratch
            .write("module.ll", Clang::module_for(&Profile::read(&std::fs::read(&path).unwrap()).unwrap()));
        let [theirs, ours] = [PROFDATA, PROFSEAL].map(|tool| {
            stdout_of(
                scratch
                    .command(tool, ["merge", "--sample", "--compress-all-sections", "-o", "converted"])
                    .arg(&path),
            );
            compile(&scratch, "module.ll", &[], "converted")
        });
        assert!(theirs == ours, "{}", path.display());
    }
}
