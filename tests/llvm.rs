//! LLVM's own tools as oracles.

mod support;

use std::path::Path;

use profseal::harness::conform::Clang;
use profseal::harness::sample::Layout;
use profseal::harness::{difference, render};
use profseal::sample::{Format, Profile, SectionKind};
use profseal::{Code, inspect};
use support::{PROFSEAL, Scratch, has_tool, real_profiles, stdout_of};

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

/// Lines that are equal if two outputs are the same but for the documented differences.
fn comparable(file: &[u8], has_arbitrary_summary: bool) -> String {
    let Ok(mut layout) = Layout::read(file) else {
        return render(file)
            .lines()
            .filter(|line| !line.starts_with("# profseal:"))
            .flat_map(|line| [line, "\n"])
            .collect();
    };
    layout.sort_metadata();
    if has_arbitrary_summary {
        layout.ignore_summary();
    }
    layout.to_string()
}

/// Sets the name table's flag for `.__uniq.` names, which LLVM forgets under MD5.
fn flag_unique_names(file: &mut [u8]) {
    assert_eq!(Layout::read(file).unwrap().sections[1].0.kind, SectionKind::NAMES);
    file[18 + 32 + 8 + 4] |= 4;
}

fn assert_same_conversions(path: &Path) {
    let (scratch, bytes) = (Scratch::new(), std::fs::read(path).unwrap());
    let profile = Profile::read(&bytes).unwrap();
    let traits = profile.traits();
    let has_conflict = inspect::check(&bytes)
        .findings
        .iter()
        .any(|finding| finding.diagnostic.code() == Code::ChecksumConflict);
    let has_unique_names =
        profile.to_bytes(&Default::default()).unwrap().windows(8).any(|window| window == b".__uniq.");
    let conversions = [
        ("--text", true),
        ("--binary", !traits.context_sensitive && !traits.probe_based),
        ("--extbinary", true),
        ("--use-md5", true),
        ("--compress-all-sections", true),
        ("--split-layout", !traits.context_sensitive),
    ];
    for (option, _) in conversions.into_iter().filter(|(_, applies)| *applies) {
        let is_ext = !["--text", "--binary"].contains(&option);
        let mut told = vec!["merge", "--sample", option, "-o", "theirs"];
        told.extend((is_ext && traits.md5 && option != "--use-md5").then_some("--use-md5"));
        told.extend((is_ext && traits.partial).then_some("--gen-partial-profile"));
        stdout_of(scratch.command(PROFDATA, told).arg(path));
        stdout_of(scratch.command(PROFSEAL, ["merge", "--allow-loss", option, "-o", "ours"]).arg(path));
        let (mut theirs, ours) = (scratch.read("theirs"), scratch.read("ours"));
        if option == "--use-md5" && has_unique_names {
            flag_unique_names(&mut theirs);
        }
        if ours != theirs {
            let (expected, actual) = (comparable(&theirs, has_conflict), comparable(&ours, has_conflict));
            assert!(expected == actual, "{} {option}\n{}", path.display(), difference(&expected, &actual));
            assert!(
                ours.len() * 100 <= theirs.len() * 102 || !is_ext,
                "{} {option} is over 2% larger",
                path.display()
            );
        }
    }
    let has_sections = Format::detect(&bytes).unwrap() == Format::ExtBinary;
    let hottest = format!("--function={}", profile.functions().next().unwrap().name());
    for option in
        ["--all-functions", &hottest].into_iter().chain(has_sections.then_some("--show-sec-info-only"))
    {
        let [theirs, ours] = [PROFDATA, PROFSEAL]
            .map(|tool| stdout_of(scratch.command(tool, ["show", "--sample", option]).arg(path)));
        assert!(
            theirs == ours,
            "{} show {option}\n{}",
            path.display(),
            difference(&render(&theirs), &render(&ours))
        );
    }
}

#[test]
fn real_profiles_convert_and_show_as_in_llvm() {
    let Some(paths) = real_profiles().filter(|_| has_tool(PROFDATA)) else { return };
    assert!(paths.len() > 20);
    paths.iter().for_each(|path| assert_same_conversions(path));
}

#[test]
fn production_profiles_pass_check_and_answer_lookups_as_version_104() {
    let Some(paths) = real_profiles() else { return };
    let is_production =
        |path: &&std::path::PathBuf| path.iter().any(|part| part == "android" || part == "linux-gpl");
    let mut checked = 0;
    for path in paths.iter().filter(is_production) {
        let scratch = Scratch::new();
        let profile = Profile::read(&std::fs::read(path).unwrap()).unwrap();
        scratch.write(
            "names",
            profile.functions().map(|function| format!("{}\n", function.name())).collect::<String>(),
        );
        stdout_of(
            scratch
                .command(PROFSEAL, ["merge", "--sample-profile-format-version=104", "-o", "new"])
                .arg(path),
        );
        stdout_of(scratch.command(PROFSEAL, ["check", "new"]).arg(path));
        let whole = stdout_of(scratch.command(PROFSEAL, ["merge", "--text"]).arg(path));
        assert!(stdout_of(&mut scratch.profseal("lookup new --names names")) == whole, "{}", path.display());
        checked += 1;
    }
    assert!(checked > 20);
}

/// Compiles `source` with `profile`, and returns the object.
fn compile(scratch: &Scratch, source: &str, flags: &[&str], profile: &str) -> Vec<u8> {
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
