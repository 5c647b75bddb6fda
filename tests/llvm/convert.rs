//! Real profiles through each writer.

use std::path::Path;

use profseal::harness::sample::Layout;
use profseal::harness::{difference, render};
use profseal::sample::{Format, Profile, SectionKind};
use profseal::{Code, inspect};

use crate::PROFDATA;
use crate::support::{PROFSEAL, Scratch, has_tool, real_profiles, stdout_of};

/// Lines that are equal if two outputs are the same but for the documented differences.
pub fn comparable(file: &[u8], has_arbitrary_summary: bool) -> String {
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
pub fn flag_unique_names(file: &mut [u8]) {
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
