//! Users' files are safe, however a command ends.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{PROFSEAL, Scratch, printed};

/// `IN` is read, and `OUT` is written. A command without an `OUT` prints.
const COMMANDS: [(&str, &str); 12] = [
    ("fmt IN", "gate_b.plan"),
    ("run IN [1] 1", "gate_b.plan"),
    ("run IN --policy 2.0 [1] 1", "gate_b.plan"),
    ("joins IN", "gate_b.plan"),
    ("verify IN", "profile"),
    ("profile IN -o OUT file:xs 1", "gate_b.plan"),
    ("emit IN -o OUT", "gate_b.plan"),
    ("emit IN -o other --header OUT", "gate_b.plan"),
    ("emit gate_b.plan --guide IN -o OUT", "profile"),
    ("export IN gate_b.plan --cc-profile OUT", "profile"),
    ("export profile IN --sample-profile OUT --cc-profile other", "gate_b.plan"),
    ("fmt --write IN", "gate_b.plan"),
];

fn files(scratch: &Scratch) -> BTreeMap<String, Vec<u8>> {
    let names =
        fs::read_dir(scratch.path("")).unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), scratch.read(&name))).collect()
}

#[test]
fn nothing_is_lost_to_a_full_disk_a_closed_pipe_or_an_output_that_is_an_input() {
    let scratch = crate::scratch();
    scratch.write("xs", [0; 8]).write("out", "old").expect(0, "plan profile gate_b.plan -o profile [1] 1");
    let before = files(&scratch);
    let shell = |script: &str| scratch.command("sh", ["-c", script, PROFSEAL]).output().unwrap();
    let assert_refused = |script: &str, cause: &str| {
        let output = shell(script);
        assert!(output.status.code() == Some(2) && printed(&output).contains(cause), "{script}: {output:?}");
        assert!(files(&scratch) == before, "{script}");
    };
    assert_refused(r#""$0" plan profile gate_b.plan -o xs file:xs 1"#, "would replace an input");
    for (words, input) in
        COMMANDS.into_iter().filter(|it| cfg!(target_arch = "x86_64") || !it.0.contains("2.0"))
    {
        let command = |from, to| format!(r#""$0" plan {}"#, words.replace("IN", from).replace("OUT", to));
        if words.contains("OUT") || words.contains("--write") {
            assert_refused(&format!("trap '' XFSZ; ulimit -f 0; {}", command(input, "out")), "error[io]");
        }
        if words.contains("--write") {
            continue;
        }
        if words.contains("OUT") {
            assert_refused(&command(input, input), "would replace an input");
            assert_refused(&command(input, "/dev/full"), "error[io]");
        }
        assert_refused(&format!("{} > /dev/full", command(input, "-")), "error[io]");

        let (from_file, from_pipe) =
            (shell(&command(input, "-")), shell(&format!("cat {input} | {}", command("-", "-"))));
        assert!(from_file.status.success() && from_pipe.status.success(), "{words}: {from_pipe:?}");
        assert!(words.starts_with("verify") || from_file.stdout == from_pipe.stdout, "{words}");
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let unread =
            scratch.command("sh", ["-c", &command(input, "-"), PROFSEAL]).stdout(writer).output().unwrap();
        assert_eq!((unread.status, unread.stderr), (from_file.status, from_file.stderr), "{words}");
        _ = fs::remove_file(scratch.path("other"));
    }
}
