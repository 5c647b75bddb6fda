//! `profseal conform` on programs that are right, wrong and broken.

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{PROFSEAL, Scratch, has_tool, stdout_of};

/// profseal, with `filter` applied to the text that it writes.
fn wrapper(scratch: &Scratch, filter: &str) {
    let edit =
        format!("if [ -e output ]; then sed -i -e '{filter}' output; else sed -e '{filter}' printed; fi");
    scratch.script("tool", &format!("[ $1 = --version ] && exit\n'{PROFSEAL}' \"$@\" > printed || exit\ncase \"$*\" in *-text*) {edit};; *) cat printed;; esac"));
}

#[test]
fn our_own_command_line_conforms() {
    assert!(
        Scratch::new()
            .expect(0, &format!("conform --llvm-profdata '{PROFSEAL}' --generate 50"))
            .contains(" conforms: ")
    );
}

#[test]
fn a_failure_shows_the_input_both_answers_and_how_to_reproduce_it() {
    let scratch = Scratch::new();
    wrapper(&scratch, "s/^ 2.1:/ 2:/");
    let report = scratch.expect(1, "conform --llvm-profdata ./tool --filter sample/write-text/basic");
    assert_snapshot!(report.replace(scratch.path("").to_str().unwrap(), ""));
}

#[test]
fn a_generated_disagreement_is_shrunk_and_saved() {
    let scratch = Scratch::new();
    wrapper(&scratch, "s/^  *65535/ 65534/");
    let json = scratch
        .profseal("conform --llvm-profdata ./tool --generate 8 --filter '*/generated/*' --json")
        .output()
        .unwrap()
        .stdout;
    let report: Value = serde_json::from_slice(&json).unwrap();
    let evidence = report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| &case["evidence"])
        .find(|evidence| evidence["saved"].is_string())
        .unwrap();
    let folder = evidence["saved"].as_str().unwrap();
    let shrunk = stdout_of(&mut scratch.profseal(&format!("merge --text {folder}/input-1.prof")));
    assert!(
        shrunk.iter().filter(|&&byte| byte == b'\n').count() <= 5,
        "{}",
        String::from_utf8_lossy(&shrunk)
    );
    assert!(scratch.text(&format!("{folder}/command.txt")).contains("input-1.prof"));
    scratch.expect(1, evidence["reproduce"].as_str().unwrap().strip_prefix("profseal ").unwrap());
}

#[test]
fn a_marker_may_be_left_out_but_not_made_up() {
    let scratch = Scratch::new();
    wrapper(&scratch, "1i# profseal: md5");
    for id in ["sample/write-text/basic", "sample/text/basic"] {
        assert!(
            scratch
                .expect(1, &format!("conform --llvm-profdata ./tool --filter {id}"))
                .contains("+# profseal: md5")
        );
    }
}

#[test]
fn an_encoder_is_given_json_and_its_options() {
    let scratch = Scratch::new();
    let capabilities = r#"[ $1 = capabilities ] && exec echo '["encode", "extbinary", "md5"]'"#;
    scratch.script(
        "adapter",
        &format!("{capabilities}\necho \"$@\" > arguments; cat > json; echo thinking >&2; cat answer"),
    );
    scratch.expect(0, "conform --export suite");
    let command = "conform --adapter ./adapter --filter sample/write-extbinary/md5";
    scratch
        .write("answer", scratch.read("suite/files/sample/write-extbinary/md5/expected"))
        .expect(0, command);
    assert_eq!(scratch.text("arguments"), "encode extbinary --use-md5\n");
    let input =
        profseal::sample::Profile::read(&scratch.read("suite/files/sample/write-extbinary/md5/input-1.prof"))
            .unwrap();
    assert_eq!(scratch.text("json"), profseal::harness::sample::Model::from(&input).to_json());
    assert!(scratch.write("answer", "wrong").expect(1, command).contains("| thinking"));
}

#[test]
fn a_list_of_known_failures_cuts_both_ways() {
    let scratch = Scratch::new();
    scratch.write(
        "known.toml",
        "[[deviation]]\nreason = 'Drops a discriminator.'\nvectors = ['sample/write-text/basic']\n",
    );
    let command =
        "conform --llvm-profdata ./tool --filter sample/write-text/basic --known-failures known.toml";
    wrapper(&scratch, "s/^ 2.1:/ 2:/");
    assert!(scratch.expect(0, command).contains("1 deviate as listed"));
    scratch.script("tool", "kill -SEGV $$");
    assert!(scratch.expect(1, command).contains(": crashed"), "a list excuses no crash");
    wrapper(&scratch, "");
    assert!(
        scratch
            .expect(1, command)
            .contains("LISTED BUT PASSED sample/write-text/basic: Drops a discriminator.")
    );
    scratch.write("known.toml", "[[deviation]]\nreason = ''\nvectors = ['sample/typo']\n");
    assert!(scratch.expect(2, command).contains("no vector"));
}

#[test]
fn a_list_of_known_failures_may_be_untidy() {
    let scratch = Scratch::new();
    let list = "[[deviation]]\nreason = 'Größe'\nvectors = ['sample/text/basic']\n";
    let command = "conform --filter sample/text/basic --known-failures 'é ü.toml'";
    let clean = scratch.write("é ü.toml", list).expect(1, command);
    assert!(clean.contains("LISTED BUT PASSED sample/text/basic: Größe"));
    let respelled = ["\r\n", " \t\n", "\n\n\t"].map(|ending| list.replace('\n', ending));
    for text in respelled.into_iter().chain([format!("\u{feff}{list}"), list.trim_end().into()]) {
        assert_eq!(scratch.write("é ü.toml", text).expect(1, command), clean);
    }
    let wide: Vec<u8> = format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(scratch.write("é ü.toml", wide).expect(2, command).contains("this is UTF-16 text"));
}

#[test]
fn an_adapter_may_print_a_byte_order_mark_and_crlf() {
    let scratch = Scratch::new();
    scratch.expect(0, "conform --export suite --filter sample/text/basic");
    let json = scratch.text("suite/files/sample/text/basic/expected.json");
    scratch.write("decode", format!("\u{feff}{}", json.replace('\n', "\r\n")));
    scratch.write("capabilities", "\u{feff}[\"decode\", \"text\"]\r\n").script("adapter", "cat $1");
    scratch.expect(0, "conform --adapter ./adapter --filter sample/text/basic");
}

#[test]
#[cfg(target_os = "linux")]
fn reports_appear_together_or_not_at_all_and_replace_no_input() {
    let scratch = Scratch::new();
    let command = "conform --filter sample/text/basic";
    scratch.write("known.toml", "").write("xml", "old");
    assert!(scratch.expect(2, &format!("{command} --junit xml --html /dev/full")).contains("No space left"));
    scratch.expect(2, &format!("{command} --junit xml --html ./xml"));
    scratch.expect(2, &format!("{command} --junit - --html -"));
    scratch.expect(2, &format!("{command} --known-failures known.toml --html known.toml"));
    assert_eq!([scratch.text("xml"), scratch.text("known.toml")], ["old", ""]);
    let output =
        scratch.profseal(command).stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert!(
        output.status.code() == Some(2) && output.stderr.starts_with(b"error[io]: standard output: No space")
    );
}

#[test]
fn the_example_adapter_passes_the_vectors_for_its_tags() {
    if has_tool("python3") {
        let adapter = concat!(env!("CARGO_MANIFEST_DIR"), "/conformance/adapter.py");
        let json = stdout_of(
            Scratch::new()
                .profseal("conform --json --generate 40 --adapter")
                .arg(format!("python3 '{adapter}'")),
        );
        assert!(serde_json::from_slice::<Value>(&json).unwrap()["totals"]["passed"].as_u64().unwrap() > 50);
    }
}

#[test]
fn an_adapter_may_decode_more_deeply_than_we_do() {
    let scratch = Scratch::new();
    let levels = profseal::limits::INLINE_DEPTH + 1;
    let nested = r#","inlinees":[{"line":1,"name":"f","total":"1""#.repeat(levels) + &"}]".repeat(levels);
    scratch.write("json", format!(r#"{{"functions":[{{"name":"f","head":"1","total":"1"{nested}}}]}}"#));
    scratch.script("adapter", r#"[ $1 = capabilities ] && exec echo '["decode", "binary"]'; cat json"#);
    scratch.expect(0, "conform --adapter ./adapter --generate 0 --filter sample/raw/nested-1025");
    scratch.expect(1, "conform --adapter ./adapter --generate 0 --filter 'sample/raw/nested-*'");
}

#[test]
fn a_broken_adapter_gets_a_verdict() {
    let verdict = |status: i32, behaviour: &str| {
        let scratch = Scratch::new();
        scratch.script(
            "adapter",
            &format!("[ $1 = capabilities ] && exec echo '[\"decode\", \"text\"]'\n{behaviour}"),
        );
        scratch.expect(status, "conform --adapter ./adapter --timeout 2 --generate 0")
    };
    let hanging = verdict(1, "sleep 600 & sleep 600");
    assert!(hanging.contains(": timed out") && hanging.contains("not run"), "{hanging}");
    assert!(verdict(1, "kill -SEGV $$").contains(": crashed"));
    assert!(verdict(1, "echo '<html>'").contains("not canonical JSON"));
    assert!(verdict(1, "exit 1").contains("refused valid input"));

    let scratch = Scratch::new();
    assert!(
        scratch
            .script("typo", r#"echo '["binray"]'"#)
            .expect(2, "conform --adapter ./typo")
            .contains("unknown tag")
    );
    assert!(scratch.expect(2, "conform --adapter ./missing").contains("could not run"));
    assert!(
        scratch
            .script("mute", "sleep 600")
            .expect(3, "conform --adapter ./mute --timeout 0.2")
            .contains("did not finish in time")
    );
    assert!(
        scratch
            .script("idle", "echo []")
            .expect(1, "conform --adapter ./idle --generate 0")
            .contains("was asked nothing")
    );
}

#[test]
fn reports_keep_a_tools_words_as_text() {
    let scratch = Scratch::new();
    scratch.script("tool", r#"printf '<script>&\033[2J' >&2; exit 1"#);
    let terminal = scratch
        .expect(1, "conform --llvm-profdata ./tool --filter sample/text/basic --html page --junit xml");
    for report in [scratch.text("page"), scratch.text("xml")] {
        assert!(
            report.contains("sample/text/basic") && report.contains("script") && !report.contains("<script>")
        );
    }
    assert!(!terminal.contains('\x1b'));
}

#[test]
fn export_writes_the_vectors_and_their_files() {
    let scratch = Scratch::new();
    scratch.write("mine/README.md", "mine").expect(2, "conform --export mine");
    (0..2).for_each(|_| _ = scratch.expect(0, "conform --export suite"));
    assert!(
        scratch.text("suite/sample/text.toml").contains("sample/text/basic")
            && scratch.path("suite/profile.schema.json").exists()
    );
    let merged =
        stdout_of(&mut scratch.profseal("merge suite/files/sample/write-extbinary/basic/input-1.prof"));
    assert_eq!(merged, scratch.read("suite/files/sample/write-extbinary/basic/expected"));
}
