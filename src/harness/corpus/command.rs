//! Shrinks a file for as long as another program fails on it.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use bstr::ByteSlice;

use super::shrink_plan;
use crate::harness::area::Area;
use crate::harness::process::{self, Finished};
use crate::harness::sample::{Encoded, Model};
use crate::harness::shrink::shrink;
use crate::harness::tree::save;
use crate::sample::{Format, Profile, SectionKind, SectionTable, WriteOptions};
use crate::{Code, Diagnostic, Result};

/// A command that fails on a file, and should go on failing in the same way while the file shrinks.
pub struct FailingCommand {
    /// The program and its arguments. `{}` in one stands for the file, which is otherwise added last.
    pub words: Vec<OsString>,
    /// Text that its output must contain to count as the same failure.
    pub matching: Option<String>,
    /// A run that takes longer counts as a failure of its own kind.
    pub timeout: Duration,
}

impl FailingCommand {
    fn run(&self, path: &Path, file: &[u8]) -> Result<Finished> {
        save(path, file)?;
        let has_slot = |word: &OsString| word.as_encoded_bytes().contains_str("{}");
        let fill = |word: &OsString| {
            word.as_encoded_bytes()
                .replace("{}", path.as_os_str().as_encoded_bytes())
                .to_os_str_lossy()
                .into_owned()
        };
        let mut words =
            self.words.iter().map(fill).chain((!self.words.iter().any(has_slot)).then(|| path.into()));
        process::run(Command::new(words.next().unwrap_or_default()).args(words), &[], self.timeout)
    }

    /// How a run failed, or `None` if it is not a failure that we are looking for.
    fn symptom(&self, run: &Finished) -> Option<String> {
        let says = |text: &String| run.stderr.contains(text) || run.stdout.contains_str(text);
        (run.exit_code() != Some(0) && self.matching.as_ref().is_none_or(says))
            .then(|| run.ending.to_string())
    }

    /// The smallest file found on which the command fails as it does on `file`. A readable profile
    /// shrinks by functions, inlinees and lines and keeps its format, and a valid plan by blocks and
    /// instructions; anything else, by lines and bytes.
    pub fn shrink(&self, file: Vec<u8>, file_name: &Path) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(file_name);
        let run = self.run(&path, &file)?;
        let refuse = |message: String| {
            Err(Diagnostic::new(Code::Usage, message)
                .with_help("check the command, or name the failure with --matching"))
        };
        let Some(symptom) = self.symptom(&run) else {
            return refuse(format!(
                "the command does not fail as asked on the whole file: {}",
                run.describe()
            ));
        };
        let run_if_same = |file: &[u8]| {
            self.run(&path, file).ok().filter(|run| self.symptom(run).as_ref() == Some(&symptom))
        };
        let is_plan = Area::of_file(&file).name == "plan";
        if is_plan && run_if_same(b"fn f() -> i64 {\ns:\n    ret 0\n}\n").is_some() {
            return refuse(
                "the command fails in the same way on a trivial plan, so shrinking would show nothing".into(),
            );
        }
        if let Some(plan) = shrink_plan(&file, |candidate| run_if_same(candidate).is_some()) {
            return Ok(plan);
        }
        let fails =
            |candidate: &Encoded| candidate.to_bytes().is_ok_and(|bytes| run_if_same(&bytes).is_some());

        let profile = decode(&file).filter(fails);
        let options = profile.as_ref().map_or(WriteOptions::new(Format::Text), |profile| profile.options);
        if !is_plan && fails(&Encoded { model: Model::from(&Profile::read("f:1:1\n 1: 1\n")?), options }) {
            return refuse(
                "the command fails in the same way on a trivial profile, so shrinking would show nothing"
                    .into(),
            );
        }
        if let Some(profile) = profile {
            return shrink(profile, fails).to_bytes();
        }
        // Nearly any bytes are a malformed profile, so here the complaint must stay the same too.
        let complains_alike = |file: &[u8]| {
            run_if_same(file)
                .is_some_and(|other| self.matching.is_some() || complaint(&other) == complaint(&run))
        };
        if complains_alike(b"?") {
            return refuse(
                "the command fails in the same way on any junk, so shrinking would show nothing".into(),
            );
        }
        Ok(shrink(file, |candidate| !candidate.is_empty() && complains_alike(candidate)))
    }
}

/// The first line of standard error, without the numbers that change as a file shrinks.
fn complaint(run: &Finished) -> String {
    run.stderr.lines().next().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "")
}

/// A profile and the options that write it as it is.
fn decode(file: &[u8]) -> Option<Encoded> {
    let mut options = WriteOptions::new(Format::detect(file).ok()?);
    if let Ok(table) = SectionTable::read(file) {
        options.version = table.version;
        options.compress = table.sections.iter().any(|section| section.flags & 1 != 0);
        options.split_layout =
            table.sections.iter().filter(|section| section.kind == SectionKind::RECORDS).count() > 1;
    }
    Some(Encoded { model: Model::from(&Profile::read(file).ok()?), options })
}
