//! The commands, with untidy text and with outputs that fail.

use std::collections::BTreeMap;
use std::fs;

use profseal::harness::propeller::{Features, Program};
use serde_json::{Value, json};

use super::small_program;
use crate::support::{PROFSEAL, Scratch, printed, stdout_of};

/// `äpp`, its recordings `äpp.out` and `äpp.txt`, its profiles `cc.txt` and `ld.txt`, and an edited `next`.
fn files(program: &Program) -> Scratch {
    let (scratch, run) = (Scratch::new(), program.run(1, 2000));
    scratch
        .write("äpp", program.to_elf(Features::ALL))
        .write("next", program.edited(1, 3).to_elf(Features::ALL))
        .write("äpp.out", run.to_callgrind().replace("/bin/app", "/a b/äpp"))
        .write("äpp.txt", run.to_perf_script(8))
        .expect(
            0,
            "propeller generate --binary äpp --profile äpp.out --cc-profile cc.txt --ld-profile ld.txt",
        );
    scratch
}

#[test]
fn untidy_text_reads_as_tidy_text_or_its_fault_is_named() {
    let scratch = files(&small_program());
    scratch.write("v0.txt", "!größe/main M=é.c\n!!0 1\n");
    for (file, arguments) in [
        ("cc.txt", "convert in"),
        ("v0.txt", "convert in"),
        ("cc.txt", "match in --binary next --cc-profile -"),
        ("ld.txt", "match cc.txt --binary next --cc-profile out --old-ld-profile in --ld-profile -"),
        ("äpp.out", "generate --binary äpp --profile in --cc-profile -"),
        ("äpp.txt", "generate --binary äpp --profile in --cc-profile -"),
    ] {
        let (text, arguments) = (scratch.text(file), format!("propeller {arguments}"));
        let read = |text: &str| stdout_of(&mut scratch.write("in", text).profseal(&arguments));
        let expected = read(&text);
        let tabs = text.replace(' ', "\t").replace("#\tcallgrind\tformat", "# callgrind format");
        for untidy in [
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', " \t\n"),
            format!("\n{}", text.replace('\n', "\n\n")),
            text.trim_end().into(),
            tabs,
        ] {
            assert_eq!(read(&untidy), expected, "{untidy}");
        }
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (bytes, cause) in [(utf16, "UTF-16"), (text.replace('\n', "\r").into_bytes(), "bare CR")] {
            assert!(scratch.write("in", bytes).expect(2, &arguments).contains(cause), "{file}: {cause}");
        }
    }
}

#[test]
fn a_fault_loses_nothing_and_leaves_no_partial_file() {
    let scratch = files(&Program::generate(1, 4, 200));
    let contents = || -> BTreeMap<_, _> {
        let paths = fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    };
    let shell = |script: String| {
        let output = scratch.command("sh", ["-c", &script, PROFSEAL]).output().unwrap();
        (output.status.code(), printed(&output))
    };
    scratch.write("out", "old").write("order", "old");
    let before = contents();
    for (command, input, output, misdirected) in [
        ("convert", "cc.txt", "-o", &[][..]),
        (
            "generate --binary äpp --profile",
            "äpp.out",
            "--ld-profile order --cc-profile",
            &["äpp", "äpp.out", "order"],
        ),
        ("generate --binary äpp --cc-profile out --profile", "äpp.out", "--ld-profile", &["./äpp.out"]),
        (
            "match --binary next --old-binary äpp",
            "cc.txt",
            "--old-ld-profile ld.txt --ld-profile order --cc-profile",
            &["next", "äpp", "ld.txt"],
        ),
        ("match --binary next --cc-profile out", "cc.txt", "--ld-profile", &["cc.txt"]),
    ] {
        let run = |input: &str, to: &str| format!(r#""$0" propeller {command} {input} {output} {to}"#);
        let mut failures = vec![
            (run(input, "/dev/full"), "error[io]: /dev/full: "),
            (run(input, "missing/file"), "error[io]: missing/file: "),
            (format!("trap '' XFSZ; ulimit -f 1; {}", run(input, "new")), "error[io]: "),
        ];
        failures.extend(misdirected.iter().map(|file| (run(input, file), "error[usage]: ")));
        for (script, message) in failures {
            let (status, printed) = shell(script.clone());
            assert!(status == Some(2) && printed.starts_with(message), "{script}: {printed}");
        }
        assert_eq!(shell(format!("ulimit -c 0; ulimit -f 1; exec {}", run(input, "new"))).0, None);
        assert!(contents() == before, "{command}");

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert!(
            scratch
                .command("sh", ["-c", &run(input, "- 2>&1"), PROFSEAL])
                .stdout(writer)
                .status()
                .unwrap()
                .success()
        );
        let expected = shell(run(input, "-"));
        for piped in ["-", "/dev/stdin"] {
            assert_eq!(shell(format!("cat {input} | {}", run(piped, "-"))), expected);
        }
        scratch.write("out", "old").write("order", "old");
    }
}

#[test]
fn a_profile_may_replace_the_one_that_it_is_made_from() {
    let scratch = files(&Program::generate(1, 4, 200));
    let refresh = "propeller match cc.txt --binary next --old-ld-profile ld.txt";
    scratch.expect(0, &format!("{refresh} --cc-profile cc.next --ld-profile ld.next"));
    scratch.expect(0, &format!("{refresh} --cc-profile cc.txt --ld-profile ld.txt"));
    scratch.expect(0, "propeller convert cc.txt -o cc.txt");
    assert_eq!(
        ["cc.txt", "ld.txt"].map(|it| scratch.text(it)),
        ["cc.next", "ld.next"].map(|it| scratch.text(it))
    );
}

#[test]
fn summaries_come_as_json() {
    let scratch = files(&small_program());
    let json = |arguments: &str| -> Value {
        serde_json::from_str(&scratch.expect(0, &format!("propeller {arguments} --cc-profile out --json")))
            .unwrap()
    };
    let generated = json("generate --binary äpp --profile äpp.out --write-cfg-profile=false");
    assert_eq!(
        [&generated["functions"], &generated["mapped_functions"], &generated["dropped"]["impossible"]],
        [2, 2, 0]
    );
    assert!(scratch.profile("out").functions.iter().all(|it| it.counts.is_empty() && !it.hashes.is_empty()));

    scratch.write("in", "v1\nf main\nc 0\ng 0:3\nf gone\nc 0\ng 0:1\n");
    let matched = json("match in --binary äpp --old-binary äpp");
    assert_eq!(
        matched["weight"],
        json!({ "matched": "3", "inferred": "0", "lost": "1", "percent_matched": 75.0 })
    );
    let gone = &matched["functions"][1];
    assert_eq!(
        [&gone["old_name"], &gone["new_name"], &gone["outcome"]],
        [&json!("gone"), &json!(null), &json!("gone")]
    );
}

#[test]
fn lines_that_clang_22_lacks_are_kept_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write("in", "v1\nu 1\nf f\nc 0\nu 2\nf f\nc 0\ni 0,0 f,0,0\nf g\nc 0\n");
    let printed = scratch.expect(0, "propeller convert in -o out");
    assert!(printed.contains("hold 3 such lines") && printed.contains("tell 2 functions apart"), "{printed}");
    assert_eq!(scratch.expect(0, "propeller convert out --keep-newer-lines"), scratch.text("in"));
}
