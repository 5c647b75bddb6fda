//! `check --binary` and `merge --rename-for`, on real programs whose profiles llvm-profgen makes.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use serde_json::Value;

use crate::CLANG;
use crate::support::{Scratch, has_tool, stdout_of};

const TOOLS: [&str; 6] =
    [CLANG, "llvm-objdump-22", "llvm-profgen-22", "llvm-nm-22", "llvm-dwarfdump-22", "llvm-strip-22"];

pub fn scratch() -> Option<Scratch> {
    let scratch = TOOLS.into_iter().all(has_tool).then(Scratch::new)?;
    scratch.write("shapes.cpp", include_str!("programs/shapes.cpp"));
    Some(scratch)
}

pub fn run(scratch: &Scratch, command: &str) -> String {
    let (program, arguments) = command.split_once(' ').unwrap();
    String::from_utf8(stdout_of(scratch.command(program, arguments.split(' ')).env("RUSTC_BOOTSTRAP", "1")))
        .unwrap()
}

fn compile_shapes(scratch: &Scratch, output: &str, flags: &str) {
    run(scratch, &format!("{CLANG} -O2 -fno-rtti shapes.cpp -o {output} {flags}"));
}

/// Writes `BINARY.prof`, as if each instruction of the functions whose symbol has `wanted` had run.
pub fn record(scratch: &Scratch, binary: &str, with_calls: bool, wanted: impl Fn(&str) -> bool) {
    let symbols = run(scratch, &format!("llvm-nm-22 -S --defined-only {binary}"));
    let range = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [start, size, "t" | "T" | "W", name] if wanted(name) => {
            let [start, size] = [start, size].map(|hex| u64::from_str_radix(hex, 16).unwrap());
            (size != 0).then(|| format!("{start:x}-{:x}:10\n", start + size - 1))
        }
        _ => None,
    };
    let ranges: Vec<String> = symbols.lines().filter_map(range).collect();
    let call = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [from, "callq", to, _] => {
            Some(format!("{}->{}:10\n", from.strip_suffix(':')?, to.strip_prefix("0x")?))
        }
        _ => None,
    };
    let code = if with_calls {
        run(scratch, &format!("llvm-objdump-22 -d --no-show-raw-insn {binary}"))
    } else {
        "".into()
    };
    let calls: Vec<String> = code.lines().filter_map(call).collect();
    scratch
        .write("ranges", format!("{}\n{}{}\n{}", ranges.len(), ranges.concat(), calls.len(), calls.concat()));
    let options = "--unsymbolized-profile=ranges --use-offset=0 --format=text";
    run(scratch, &format!("llvm-profgen-22 --binary={binary} {options} --output={binary}.prof"));
}

/// The exit status, the percentage and the cause.
pub fn matched(scratch: &Scratch, arguments: &str) -> (i32, f64, String) {
    let output = scratch.profseal(&format!("check --json {arguments}")).output().unwrap();
    let found = &serde_json::from_slice::<Value>(&output.stdout).unwrap()[0]["profile"]["match"];
    (
        output.status.code().unwrap(),
        found["percent"].as_f64().unwrap(),
        found["cause"].as_str().unwrap_or("").into(),
    )
}

#[test]
fn a_profile_matches_each_kind_of_build_of_its_program() {
    let Some(scratch) = scratch() else { return };
    compile_shapes(&scratch, "app", "-g");
    record(&scratch, "app", false, |_| true);
    assert!(scratch.text("app.prof").contains(": _ZN6shapes5twiceIlEET_S1_:"), "nothing is inlined");
    scratch.expect(0, "merge --use-md5 app.prof -o hashed.prof");
    for flags in [
        "-g",
        "-gdwarf-4 -gz",
        "-g -c",
        "-g -O0",
        "-gline-tables-only",
        "-gline-tables-only -fdebug-info-for-profiling",
        "-gsplit-dwarf",
        "-g0",
    ] {
        compile_shapes(&scratch, "other", flags);
        let [plain, renamed] = ["", "--rename-for other"]
            .map(|option| stdout_of(&mut scratch.profseal(&format!("merge app.prof {option}"))));
        assert!(plain == renamed, "renaming changed a right profile, with {flags}");
        for profile in ["app.prof", "hashed.prof"] {
            let expected = (0, 100.0, String::new());
            assert_eq!(
                matched(&scratch, &format!("{profile} --binary other --min-match 100")),
                expected,
                "{flags}"
            );
        }
    }
}

#[test]
fn orphans_are_weighed_named_and_explained() {
    let Some(scratch) = scratch() else { return };
    compile_shapes(&scratch, "app", "-g");
    compile_shapes(&scratch, "bare", "-g0");
    compile_shapes(&scratch, "object", "-g -c");
    run(&scratch, "llvm-strip-22 app -o stripped");
    let inlined_everywhere = "main:60:1\n 1: 60\n_ZN6shapes5twiceIlEET_S1_:40:1\n 0: 40\n";
    for (profile, binary, expected) in [
        (inlined_everywhere, "app", (0, 100.0, "")),
        (inlined_everywhere, "object", (0, 100.0, "")),
        (inlined_everywhere, "bare", (0, 60.0, "no-debug-info")),
        (inlined_everywhere, "bare --min-match 61", (1, 60.0, "no-debug-info")),
        (inlined_everywhere, "stripped", (1, 0.0, "stripped")),
        ("main:100:1\n 1: 70\n 2: gone:30\n  1: main:20\n   0: 20\n", "app", (0, 70.0, "source-changed")),
        ("[gone:1 @ main]:70:1\n 1: 70\n[main:1 @ gone]:30:1\n 1: 30\n", "app", (0, 70.0, "source-changed")),
        ("main:1:1\n 1: 1\ninflate:99:1\n 1: 99\n", "app", (1, 1.0, "unrelated")),
        (
            "main:100:1\n 1: 10 _ZL3sumRKN6shapes5ShapeEi:1\n 2: unseen:60\ngone:60:1\n",
            "bare",
            (1, 40.0, "no-debug-info"),
        ),
        ("_ZN6shapes5scaleEs:5:1\n 1: 5\n", "app", (1, 0.0, "ambiguous")),
        ("main.llvm.123:5:1\n 1: 5\n", "app", (1, 0.0, "suffixes")),
        ("_ZL3sumRKN6shapes5ShapeEl:5:1\n 1: 5\n", "app", (1, 0.0, "signatures")),
    ] {
        scratch.write("profile", profile);
        let (status, percent, cause) = matched(&scratch, &format!("profile --binary {binary}"));
        assert_eq!((status, percent, cause.as_str()), expected, "{binary}: {profile}");
    }
    assert!(
        scratch
            .expect(1, "check profile --binary app")
            .contains("100.00%  `sum(shapes::Shape const&, long)`")
    );
    assert!(scratch.expect(2, "check profile --binary profile").contains("not an ELF file"));
}

#[test]
fn to_share_only_main_is_no_match() {
    let Some(scratch) = scratch() else { return };
    scratch.write(
        "app.cpp",
        "volatile int sink;\nstatic void put(int n) { sink = n; }\nint main(int n, char **) { put(n); }\n",
    );
    scratch.write("other.cpp", "volatile int sink;\nstatic void get() { sink; }\nint main() { get(); }\n");
    scratch.write("mangled", "main:100:1\n 1: 10\n 2: _ZL3puti:90\n  0: 90\n");
    scratch.write("bare", "main:100:1\n 1: 10\n 2: put:90\n  0: 90\n");
    for (build, profile, expected) in [
        ("app.cpp -g", "mangled", (0, 100.0, "")),
        ("app.cpp -gline-tables-only", "mangled", (0, 100.0, "")),
        ("app.cpp -gline-tables-only", "bare", (0, 100.0, "")),
        ("other.cpp -g", "mangled", (1, 10.0, "unrelated")),
        ("other.cpp -gline-tables-only", "mangled", (1, 10.0, "only-main")),
        ("other.cpp -g0", "mangled", (1, 10.0, "only-main")),
    ] {
        run(&scratch, &format!("{CLANG} -O2 {build} -o program"));
        let (status, percent, cause) = matched(&scratch, &format!("{profile} --binary program"));
        assert_eq!((status, percent, cause.as_str()), expected, "{build}: {profile}");
    }
}

#[test]
fn a_program_of_only_main_and_the_standard_library_matches_itself() {
    let Some(scratch) = scratch() else { return };
    let source = "#include <stdio.h>\nnamespace std { __attribute__((noinline)) void work() { puts(\"\"); } }\nint main() { std::work(); }\n";
    run(scratch.write("app.cpp", source), &format!("{CLANG} -O2 -g app.cpp -o app"));
    let profile = "main:10:1\n 1: 10\n_ZSt4workv:80:1\n 1: 80 puts:80\n";
    for (more, expected) in [
        ("", (0, 100.0, "")),
        ("_ZSt4gonev:10:1\n", (0, 90.0, "source-changed")),
        ("_Z3ownv:10:1\n", (1, 90.0, "unrelated")),
    ] {
        scratch.write("profile", format!("{profile}{more}"));
        let (status, percent, cause) = matched(&scratch, "profile --binary app");
        assert_eq!((status, percent, cause.as_str()), expected, "{more}");
    }
    scratch.write("profile", profile).expect(0, "merge profile --rename-for app -o new");
}

#[test]
fn only_unambiguous_names_change() {
    let Some(scratch) = scratch() else { return };
    compile_shapes(&scratch, "app", "-g -funique-internal-linkage-names");
    let sum =
        run(&scratch, "llvm-nm-22 -j app").lines().find(|name| name.contains("3sum")).unwrap().to_owned();
    scratch.write(
        "old",
        "main.llvm.1:40:1\n 1: 40 _ZL3sumRKN6shapes5ShapeEi.__uniq.7:40\nmain.llvm.2:1:0\n\
         _ZL3sumRKN6shapes5ShapeEi.__uniq.7:20:1\n_ZN6shapes5scaleEs:10:1\ngone:5:1\n",
    );
    scratch.expect(0, "merge --text --rename-for app old -o new");
    assert_eq!(
        scratch.text("new"),
        format!("main:41:1\n 1: 40 {sum}:40\n{sum}:20:1\n_ZN6shapes5scaleEs:10:1\ngone:5:1\n")
    );
}

#[test]
fn the_symbol_list_is_renamed_too() {
    let Some(scratch) = scratch() else { return };
    run(scratch.write("a.c", "void idle(void) {} int main() {}\n"), &format!("{CLANG} -xc -g a.c -o app"));
    scratch.write("old", "main:1:1\n 1: 1\n# profseal: symbol gone\n# profseal: symbol idle.llvm.7\n");
    scratch.expect(0, "merge --text old --rename-for app -o new");
    assert_eq!(scratch.text("new"), "main:1:1\n 1: 1\n# profseal: symbol gone\n# profseal: symbol idle\n");
}

#[test]
fn samples_never_move_to_an_import_or_a_variable() {
    let Some(scratch) = scratch() else { return };
    scratch.write("app.c", "int level, puts(const char *);\nint main() { return puts(\"\") + level; }\n");
    run(&scratch, &format!("{CLANG} -g -rdynamic app.c -o app"));
    scratch
        .write("old", "_ZL4putsP6Buffer:5:1\n_Z5levelv:3:1\n")
        .expect(0, "merge --text --rename-for app old -o new");
    assert_eq!(scratch.text("new"), scratch.text("old"));
}

#[test]
fn renaming_says_when_it_cannot_see_inlinees() {
    let Some(scratch) = scratch() else { return };
    scratch.write("old", "main:9:1\n 1: _ZN6shapes5twiceIlEET_S1_:9\n  0: 9\n");
    for (flags, warns) in [("-g", false), ("-gline-tables-only", true)] {
        compile_shapes(&scratch, "app", flags);
        assert_eq!(
            scratch.expect(0, "merge --rename-for app old -o new").contains("warning"),
            warns,
            "{flags}"
        );
    }
}
