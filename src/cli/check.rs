//! `profseal check`

use std::path::{Path, PathBuf};

use clap::Args;
use profseal::inspect::sample::{Match, Orphan};
use profseal::inspect::{self, Description, Report};
use profseal::{Code, Diagnostic, Finding, Input, Place, Result};
use serde_json::{Value, json};

use super::inputs::files_below;
use super::llvm_style::parse_release;
use super::{Status, messages, progress, streams};

/// Say whether profiles are sound, and whether the compiler will read them as they were meant
///
/// Reads each file whole, holds its index to its records and its summary to its counts, and prints one verdict for it. The exit status is 1 if any file has an error.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  profseal check app.afdo\n  profseal check app.afdo --binary app --min-match 90 --for llvm-19\n  profseal check hosts/* --json"
)]
pub struct Check {
    /// Files of any kind, or directories of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    standards: Standards,
    /// Print a JSON array with an object for each file
    #[arg(long)]
    json: bool,
}

/// What else a file is held to.
#[derive(Args)]
pub struct Standards {
    /// Also say how much of each profile applies to this program
    #[arg(long, value_name = "ELF")]
    pub binary: Option<PathBuf>,
    /// Fail if less of a profile than this applies to the binary [default for sample profiles: 50]
    #[arg(long, value_name = "PERCENT", requires = "binary", value_parser = parse_percent)]
    min_match: Option<f64>,
    /// Fail unless this release, such as llvm-19, loads each file whole
    #[arg(long = "for", value_name = "llvm-N", value_parser = parse_release)]
    release: Option<u32>,
}

impl Standards {
    pub fn open_binary(&self) -> Result<Option<Input>> {
        let open = |path: &Path| {
            let binary = streams::open(path)?;
            inspect::check_binary(&binary).map(|()| binary).map_err(|error| error.in_file(path))
        };
        self.binary.as_deref().map(open).transpose()
    }

    pub fn options<'a>(&self, binary: Option<&'a [u8]>) -> inspect::Options<'a> {
        let mut options = inspect::Options::default();
        (options.binary, options.min_match, options.llvm) = (binary, self.min_match, self.release);
        options
    }
}

pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a number from 0 to 100")
}

impl Check {
    pub fn run(self) -> Result<Status> {
        let (mut status, mut objects) = (Status::Yes, Vec::new());
        let binary = self.standards.open_binary()?;
        let options = self.standards.options(binary.as_deref());
        let files = self.files.iter().map(|path| expand(path)).collect::<Result<Vec<_>>>()?.concat();
        progress::count(files.len(), "files");
        for path in &files {
            let input = streams::open(path);
            let report = match &input {
                Ok(input) => inspect::check_with(input, &options),
                Err(unreadable) => Report { description: None, findings: vec![unreadable.clone().error()] },
            };
            status = status.max(match report.findings.first().map(|finding| finding.diagnostic.code()) {
                Some(code @ (Code::Io | Code::Usage | Code::BadElf | Code::Limit)) => Status::failed(code),
                _ => Status::passed(report.passed()),
            });
            if self.json {
                objects.push(to_json(path, &report));
            } else {
                print(path, input.as_deref().unwrap_or_default(), report)?;
            }
            progress::advance();
        }
        if self.json {
            streams::print(format!("{:#}\n", Value::Array(objects)))?;
        }
        Ok(status)
    }
}

/// A directory without files must not pass.
fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    let files = if path.is_dir() { files_below(path)? } else { vec![path.into()] };
    if files.is_empty() {
        return Err(Diagnostic::new(Code::Usage, "the directory has no files").in_file(path));
    }
    Ok(files)
}

fn print(path: &Path, file: &[u8], report: Report) -> Result<()> {
    let verdict = if report.passed() { "ok" } else { "FAILED" };
    for Finding { severity, diagnostic } in report.findings {
        messages::report_in(&Finding { severity, diagnostic: diagnostic.in_file(path) }, file);
    }
    let description = report.description.map(|description| format!(" ({description})")).unwrap_or_default();
    streams::print(format!("{}: {verdict}{description}\n", path.display()))
}

fn to_json(path: &Path, report: &Report) -> Value {
    let findings = report.findings.iter().map(|Finding { severity, diagnostic }| {
        let place = diagnostic.place().map(|place| match place {
            Place::Text { line, column } => json!({ "line": line, "column": column }),
            Place::Binary { section, offset, inflated } => {
                json!({ "section": section, "offset": offset, "inflated": inflated })
            }
        });
        json!({
            "severity": severity.to_string(),
            "code": diagnostic.code().name(),
            "message": diagnostic.message(),
            "help": diagnostic.help(),
            "place": place,
        })
    });
    let profile = report.description.as_ref().map(|description| match description {
        Description::Sample(description) => json!({
            "format": description.format.to_string(),
            "version": description.version.map(|version| version as u8),
            "flags": description.traits.names().collect::<Vec<_>>(),
            "functions": description.functions,
            "samples": description.samples.to_string(),
            "symbols": description.symbols,
            "match": description.matched.as_ref().map(match_to_json),
        }),
        Description::Propeller(description) => json!(description),
        Description::Plan(description) => json!(description),
        other => json!({ "format": other.to_string() }),
    });
    json!({ "file": path.to_string_lossy(), "ok": report.passed(), "profile": profile, "findings": findings.collect::<Vec<_>>() })
}

fn match_to_json(matched: &Match) -> Value {
    let orphan = |Orphan { name, demangled, samples }: &Orphan| json!({ "name": name, "demangled": demangled, "samples": samples.to_string() });
    json!({
        "percent": matched.percent(),
        "samples": matched.samples.to_string(),
        "lost": matched.lost.to_string(),
        "unverified": matched.unverified.to_string(),
        "cut_short": matched.cut_short.to_string(),
        "orphan_count": matched.orphan_count,
        "orphans": matched.orphans.iter().map(orphan).collect::<Vec<_>>(),
        "cause": matched.cause.map(|cause| cause.name()),
    })
}
