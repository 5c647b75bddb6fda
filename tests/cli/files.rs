//! Users' files are safe, however a command ends.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use profseal::harness::propeller::{Features, Program};
use profseal::harness::{Files, corpus};
use profseal::sample::{Builder, Traits};

use crate::messages::PROFILE;
use crate::support::{PROFSEAL, Scratch, printed, stdout_of};

fn shell(scratch: &Scratch, script: &str) -> std::process::Output {
    scratch.command("sh", ["-c", script, PROFSEAL]).output().unwrap()
}

fn file_count(scratch: &Scratch) -> usize {
    fs::read_dir(scratch.path("")).unwrap().count()
}

#[test]
fn damaged_input_is_refused_within_a_gibibyte_and_leaves_the_old_output() {
    let mut refused = 0;
    for case in corpus::load(&Files::corpus()).unwrap() {
        if !case.path.starts_with("sample/") || profseal::sample::Profile::read(&case.bytes).is_ok() {
            continue;
        }
        let scratch = Scratch::new();
        scratch.write("in", &case.bytes).write("out", "old");
        let output = shell(&scratch, r#"ulimit -v 1048576 && exec "$0" merge in -o out"#);
        let status = if case.path.starts_with("sample/limit/") { 3 } else { 2 };
        assert_eq!(output.status.code(), Some(status), "{}: {}", case.path, printed(&output));
        assert_eq!((scratch.text("out").as_str(), file_count(&scratch)), ("old", 2));
        refused += 1;
    }
    assert!(refused >= 10);
}

#[test]
fn a_failed_write_leaves_the_old_output_and_no_other_file() {
    let scratch = Scratch::new();
    scratch.write("out", "old").expect(0, "corpus generate sample --functions 200 -o in");
    let output = shell(&scratch, r#"trap '' XFSZ && ulimit -f 1 && exec "$0" merge in -o out"#);
    assert!(
        output.status.code() == Some(2) && printed(&output).starts_with("error[io]: out: "),
        "{}",
        printed(&output)
    );
    assert_eq!((scratch.text("out").as_str(), file_count(&scratch)), ("old", 2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_during_a_write_leaves_the_old_output_and_no_other_file() {
    let scratch = Scratch::new();
    scratch.write("out", "old").expect(0, "corpus generate sample --functions 200 -o in");
    assert_eq!(
        shell(&scratch, r#"ulimit -c 0 && ulimit -f 1 && exec "$0" merge in -o out"#).status.code(),
        None
    );
    assert_eq!((scratch.text("out").as_str(), file_count(&scratch)), ("old", 2));
}

#[test]
fn merge_warns_of_a_section_that_it_leaves_behind() {
    let scratch = Scratch::new();
    scratch.write("in", Files::corpus().get("sample/ok/unknown-section-beside-the-records.prof").unwrap());
    assert!(scratch.expect(0, "merge in -o out").starts_with("warning[unknown-section]: in: "));
}

#[test]
fn merge_and_overlap_warn_of_text_that_may_be_cut_short() {
    let scratch = Scratch::new();
    scratch.write("whole", "f:12:1\n 1: 12\n").write("cut", "f:12:1\n 1: 1");
    for command in ["merge", "overlap"] {
        let warning = scratch.expect(0, &format!("{command} whole cut -o out"));
        assert!(warning.starts_with("warning[truncated]: cut: line 2"), "{command}: {warning}");
        assert_eq!(scratch.expect(0, &format!("{command} whole whole -o out")), "");
    }
    scratch.expect(0, "merge whole -o out");
    assert_eq!(scratch.expect(0, "merge whole out -o out"), "");
}

#[test]
fn the_output_may_be_a_mapped_input() {
    let scratch = Scratch::new();
    scratch.expect(0, "corpus generate sample --functions 2000 -o profile");
    let twice = stdout_of(&mut scratch.profseal("merge --text --weighted-input=2,profile"));
    scratch.expect(0, "merge --text profile profile -o profile");
    assert!(scratch.read("profile") == twice);
}

#[test]
fn replacing_a_file_keeps_its_permissions_and_links_to_it() {
    let scratch = Scratch::new();
    scratch.write("in", PROFILE).write("real/out", "old");
    fs::set_permissions(scratch.path("real/out"), Permissions::from_mode(0o640)).unwrap();
    symlink("real/out", scratch.path("link")).unwrap();
    scratch.expect(0, "merge --text in -o link");
    assert!(scratch.path("link").is_symlink() && scratch.text("real/out") == PROFILE);
    assert_eq!(fs::metadata(scratch.path("real/out")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn pipes_and_devices_work_both_ways() {
    let scratch = Scratch::new();
    scratch.write("in", PROFILE).write("log", "first\n");
    let output =
        shell(&scratch, r#"cat in | "$0" merge - | "$0" merge --text /dev/stdin -o /dev/stdout >> log"#);
    assert_eq!(scratch.text("log"), format!("first\n{PROFILE}"), "{}", printed(&output));
}

#[test]
fn an_output_that_takes_standard_output_has_it_to_itself() {
    let (scratch, program) = (Scratch::new(), Program::generate(1, 4, 30));
    scratch.write("app", program.to_elf(Features::ALL)).write("run", program.run(1, 2000).to_callgrind());
    scratch.write("f.plan", "fn f() -> i64 { s: ret 1 }\n");
    scratch.expect(0, "propeller generate --binary app --profile run --cc-profile cc");
    for command in [
        "propeller generate --binary app --profile run --cc-profile",
        "propeller generate --binary app --profile run --cc-profile other --ld-profile",
        "propeller match cc --binary app --cc-profile",
        "plan emit f.plan -o",
        "plan emit f.plan -o other --header",
        "plan profile f.plan -o",
        "conform --filter sample/text/* --junit",
        "conform --filter sample/text/* --html",
    ] {
        let account = stdout_of(&mut scratch.profseal(&format!("{command} out")));
        assert!(!account.is_empty(), "{command}");
        // Only the reports of `conform` say how long it took.
        let timeless = |mut bytes: Vec<u8>| {
            bytes.retain(|byte| !(command.starts_with("conform") && byte.is_ascii_digit()));
            bytes
        };
        for name in ["-", "/dev/stdout"] {
            let output = scratch.profseal(&format!("{command} {name}")).output().unwrap();
            assert!(timeless(output.stdout) == timeless(scratch.read("out")), "{command} {name}");
            assert!(timeless(output.stderr).ends_with(&timeless(account.clone())), "{command} {name}");
        }
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.expect(0, "corpus generate sample --functions 2000 -o in");
    assert_eq!(
        printed(&shell(&scratch, r#"{ "$0" show in; echo "exit $?" >&2; } | head -c 8"#)),
        "Functionexit 0\n"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_function_whose_text_is_larger_than_memory_is_printed() {
    let (scratch, name) = (Scratch::new(), "n".repeat(100_000));
    let mut builder = Builder::new(Traits::default());
    builder.function("f", 1, 1, |f| (0..5000).for_each(|line| _ = f.call(line, &name, 1)));
    (0..2000).for_each(|number| builder.function(&format!("g{number}"), number % 3, 0, |g| _ = g.line(1, 1)));
    scratch.write("in", builder.finish().unwrap().to_bytes(&Default::default()).unwrap());
    for command in ["show in", "show in --function f", "show in --json", "lookup in f", "merge --text in"] {
        let script = format!(r#"ulimit -v 400000; RAYON_NUM_THREADS=2 "$0" {command} | wc -c"#);
        let size: usize = printed(&shell(&scratch, &script)).trim().parse().unwrap();
        assert!((500_000_000..502_000_000).contains(&size), "{command}");
    }
}

#[test]
fn lists_and_directories_name_the_same_inputs_as_arguments() {
    let scratch = Scratch::new();
    scratch
        .write("hosts/b/é 2", "f:1:1\n 1: 1\n !CFGChecksum: 2\n")
        .write("hosts/a", "f:5:1\n 1: 5\n !CFGChecksum: 1\n");
    scratch.write("hosts/.profseal-unfinished", "f:1:1\n !CFGChecksum: 1\n");
    scratch.write("hosts/.gitkeep", "");
    assert_eq!(scratch.expect(0, "check hosts").matches(": ok").count(), 2);
    scratch.write("none/.gitkeep", "").expect(2, "check none");
    scratch.write("list", "\u{feff}# the fleet\r\n 1, hosts/a \r\n\r\nhosts/b/é 2");
    let expected = stdout_of(&mut scratch.profseal("merge hosts/a 'hosts/b/é 2'"));
    for arguments in ["merge hosts", "merge -f list", "merge -input-files=list --use-md5=false"] {
        assert!(stdout_of(&mut scratch.profseal(arguments)) == expected, "{arguments}");
    }
}

#[test]
fn a_damaged_index_can_be_rebuilt() {
    let scratch = Scratch::new();
    for case in [
        "bad-offset/offset-inside-a-record",
        "bad-index/compressed-hash-index",
        "bad-compression/index-with-a-wrong-size",
    ] {
        scratch.write("in", Files::corpus().get(&format!("sample/{case}.prof")).unwrap());
        scratch.expect(2, "merge in -o out");
        scratch.expect(0, "merge in --ignore-index -o out");
        scratch.expect(0, "check out");
    }
}

/// Each command that has `-o`, as it reads `IN`.
const WRITERS: [&str; 6] =
    ["merge IN", "merge IN --text", "show IN", "overlap IN in", "lookup IN --names names", "report IN"];

#[cfg(target_os = "linux")]
#[test]
fn no_command_loses_anything_to_a_full_disk_or_a_pipe() {
    let scratch = Scratch::new();
    scratch.write("in", PROFILE).write("names", "main\n");
    for command in WRITERS {
        let (plain, piped) = (command.replace("IN", "in"), command.replace("IN", "-"));
        let run = |script: String| {
            let output = shell(scratch.write("out", "old"), &script);
            assert_eq!(file_count(&scratch), 3, "{script}");
            (output.status.code().unwrap(), printed(&output))
        };
        for full in [
            format!(r#"trap '' XFSZ; ulimit -f 0; "$0" {plain} -o out"#),
            format!(r#""$0" {plain} -o /dev/full"#),
            format!(r#""$0" {plain} -o - > /dev/full"#),
        ] {
            let (status, message) = run(full);
            assert!(status == 2 && message.starts_with("error[io]"), "{command}: {message}");
            assert_eq!(scratch.text("out"), "old");
        }
        let (reader, closed) = std::io::pipe().unwrap();
        drop(reader);
        let output = scratch.profseal(&format!("{plain} -o -")).stdout(closed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}");

        // Two of them print the input's name.
        let expected = run(format!(r#""$0" {piped} -o - < in"#));
        assert_eq!(run(format!(r#"cat in | "$0" {piped} -o out && cat out"#)), (0, expected.1));
    }
    assert_eq!(shell(&scratch, r#""$0" check in > /dev/full"#).status.code(), Some(2));
    assert!(printed(&shell(&scratch, r#"cat in | "$0" check -"#)).starts_with("-: ok"));
}

#[test]
fn only_a_merged_profile_may_replace_an_input() {
    let scratch = Scratch::new();
    scratch.write("in", PROFILE).write("other", PROFILE);
    for command in [
        "show other",
        "overlap other in",
        "overlap in other",
        "lookup other main",
        "lookup in --names other",
        "report other",
        "report in --binary other",
        "report in --binary in --old-binary other",
        "merge in -r other",
        "merge in --rename-for other",
        "merge in --prof-sym-list other",
    ] {
        assert!(
            scratch.expect(2, &format!("{command} -o ./other")).contains("would replace an input"),
            "{command}"
        );
        assert_eq!(scratch.text("other"), PROFILE);
    }
    scratch.write("list", "in\n").write("hosts/a", PROFILE).expect(2, "merge -f list -o list");
    assert_eq!(scratch.expect(0, "merge hosts -o hosts/sum"), "");
    assert!(scratch.expect(0, "merge hosts -o hosts/sum").contains("its old samples are added too"));
}

#[test]
fn text_as_people_save_it_reads_as_the_clean_file() {
    let scratch = Scratch::new();
    let profile = "größe:9:1\n 1: 5 mäin:3 g:2\n 2: g:4\n  1: 4\ng:1:1\n 1: 1\n";
    scratch.write("prófile", profile);
    type Saving = fn(&str) -> String;
    let savings: [Saving; 6] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', " \t\n"),
        |text| format!("\n{}", text.replace('\n', "\n\n \n")),
        |text| text.trim_end().into(),
        |text| text.replace(": ", ":\t").replace(" g", "\tg").replace(',', ",\t"),
    ];
    for (command, clean) in [
        ("merge --text tëxt", profile),
        ("merge --text -f tëxt", "2,prófile\nprófile\n"),
        ("merge --text prófile -r tëxt", "größe groß\nmäin go\n"),
        ("merge --text prófile --prof-sym-list tëxt", "größe\nkalt\n"),
        ("lookup prófile --names tëxt", "größe\ng\n"),
    ] {
        let result = |text: &str| stdout_of(&mut scratch.write("tëxt", text).profseal(command));
        let expected = result(clean);
        for text in savings.map(|save| save(clean)) {
            assert!(result(&text) == expected, "{command}: {text:?}");
        }
        for encode in [u16::to_le_bytes, u16::to_be_bytes] {
            scratch.write(
                "tëxt",
                format!("\u{feff}{clean}").encode_utf16().flat_map(encode).collect::<Vec<_>>(),
            );
            assert!(scratch.expect(2, command).contains("UTF-16"), "{command}");
        }
    }
}
