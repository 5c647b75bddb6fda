//! One shell that runs a topic's commands in order.

use std::path::Path;
use std::{env, fs};

use wildmatch::WildMatch;

use crate::support::{PROFSEAL, Scratch, printed, stdout_of};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Step {
    pub script: String,
    /// Both streams, with `...` for any text. Without it, the script must succeed.
    pub prints: Option<String>,
}

/// A folder with the data of a checkout.
pub fn checkout() -> Scratch {
    let scratch = crate::support::checkout();
    stdout_of(scratch.command("cp", ["-R"]).arg(Path::new(ROOT).join("examples")).arg("."));
    scratch
}

pub fn run(scratch: &Scratch, steps: &[Step]) {
    let mut script = String::from("set -eo pipefail; trap 'echo \"failed: $BASH_COMMAND\" >&2' ERR\n");
    for (number, Step { script: commands, prints }) in steps.iter().enumerate() {
        assert!(!commands.is_empty(), "there is no example");
        script += &match prints {
            Some(_) => format!("{{\n{commands}\n}} > .printed-{number} 2>&1 || true\n"),
            // The shell goes on after a failure to the left of `&&`, so the last status is tested too.
            None => format!("{commands}\ntest $? = 0\n"),
        };
    }
    let folders = [Path::new(PROFSEAL).parent().unwrap().to_owned()];
    let path = env::join_paths(folders.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let output = scratch.command("bash", ["-c", &script]).env("PATH", path.unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", printed(&output));

    for (number, step) in steps.iter().enumerate() {
        let Some(expected) = &step.prints else { continue };
        let found = fs::read_to_string(scratch.path(&format!(".printed-{number}"))).unwrap();
        let matches = WildMatch::new(&expected.replace("...", "*")).matches(found.trim_end());
        assert!(matches, "$ {}\n{}", step.script, profseal::harness::difference(expected, &found));
    }
}
