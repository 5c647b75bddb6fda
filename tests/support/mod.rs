//! What several test programs share.
#![allow(dead_code, reason = "each test program uses some of it")]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use profseal::harness::Files;
use tempfile::TempDir;

pub const PROFSEAL: &str = env!("CARGO_BIN_EXE_profseal");

/// Whether something that a test needs is there. In CI it must be.
fn require(what: &str, is_present: bool) -> bool {
    assert!(is_present || env::var("CI").as_deref() != Ok("true"), "{what} is missing, and CI=true");
    if !is_present {
        // Past the test runner's capture, so that a skip is never silent.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipping {test}: {what} is missing\n").as_bytes(),
        );
    }
    is_present
}

pub fn has_tool(program: &str) -> bool {
    require(program, Command::new(program).arg("--version").output().is_ok())
}

/// The third-party sample profiles, which are not in the repository.
pub fn real_profiles() -> Option<Vec<PathBuf>> {
    real_files("sample")
}

/// The third-party files below one folder of the data.
pub fn real_files(folder: &str) -> Option<Vec<PathBuf>> {
    let folder = Path::new(&env::var_os("PROFSEAL_DATA").unwrap_or_default()).join(folder);
    require("the folder of real profiles that PROFSEAL_DATA names", folder.is_dir()).then(|| {
        let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| fs::canonicalize(entry.path()).unwrap())
            .collect()
    })
}

/// A folder to run commands in.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) -> &Self {
        // Written by a child, since a file that one of our threads has open for writing cannot be run.
        let status = self
            .command("sh", ["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#, name, body])
            .status();
        assert!(status.unwrap().success());
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn command(&self, program: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.0);
        command
    }

    /// `profseal` with `arguments`, split as a shell would.
    pub fn profseal(&self, arguments: &str) -> Command {
        self.command(PROFSEAL, shlex::split(arguments).unwrap())
    }

    /// Runs `profseal`, which must exit with `status`. Returns what it printed on both streams.
    #[track_caller]
    pub fn expect(&self, status: i32, arguments: &str) -> String {
        let output = self.profseal(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "profseal {arguments}\n{}", printed(&output));
        printed(&output)
    }
}

pub fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Runs `command`, which must succeed, and returns its standard output.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// The vectors, seals and corpus, without the full run of Gate B, which takes seconds each time.
pub fn checkout() -> Scratch {
    const SLOW: &str = "gate-b-full";
    const MANIFEST: &str = "conformance/seals/MANIFEST";
    let scratch = Scratch::new();
    for (folder, files) in [("conformance", Files::conformance()), ("corpus", Files::corpus())] {
        let quick = files.iter().filter(|(path, _)| !path.contains(SLOW));
        quick.for_each(|(path, bytes)| _ = scratch.write(&format!("{folder}/{path}"), bytes));
    }
    let manifest = scratch.text(MANIFEST);
    scratch.write(
        MANIFEST,
        manifest.split_inclusive('\n').filter(|line| !line.contains(SLOW)).collect::<String>(),
    );
    scratch
}
