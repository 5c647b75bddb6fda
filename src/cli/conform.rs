//! `profseal conform`

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use clap::{ArgGroup, Args};
use profseal::harness::Files;
use profseal::harness::conform::{
    self, Adapter, Attempt, BuiltIn, Clang, Deviations, Implementation, Plan, Profdata,
};
use profseal::harness::vector::{self, Vector};
use profseal::{Code, Diagnostic, Result};

use super::{Status, messages, progress, streams};

/// Generated cases find what small vectors cannot, such as faults that need thousands of functions.
const GENERATED_FOR_OTHER_TOOLS: u64 = 200;

/// Test an implementation of the formats: this one, llvm-profdata, a compiler, or yours
///
/// The exit status is 0 if the failures are exactly the known deviations.
#[derive(Args)]
#[command(
    group = ArgGroup::new("implementation"),
    after_help = "Examples:\n  profseal conform\n  profseal conform --llvm-profdata llvm-profdata-22 --filter 'sample/text/*' --junit report.xml\n  profseal conform --adapter 'python3 conformance/adapter.py' --filter '*/generated/*' --generate 20"
)]
pub struct Conform {
    /// Judge a program that has llvm-profdata's command line
    #[arg(long, value_name = "PATH", group = "implementation")]
    llvm_profdata: Option<PathBuf>,
    /// Judge whether a compiler loads each sound profile
    #[arg(long, value_name = "PATH", group = "implementation")]
    clang: Option<PathBuf>,
    /// Judge a command that speaks the adapter protocol
    #[arg(long, value_name = "COMMAND", group = "implementation")]
    adapter: Option<String>,
    /// Run only the cases whose id matches; * stands for any text
    #[arg(long, value_name = "GLOB")]
    filter: Vec<String>,
    /// Add N generated, well-formed cases [default: 200 for another program, else 0]
    #[arg(long, value_name = "N")]
    generate: Option<u64>,
    /// Choose the generated cases
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Expect the deviations of this release, such as llvm-profdata-22 [default: what --version says]
    #[arg(long, value_name = "RELEASE")]
    deviations_of: Option<String>,
    /// A list of the cases that are expected to fail, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    known_failures: Option<PathBuf>,
    /// How long one case may take [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = super::parse_seconds)]
    timeout: Option<Duration>,
    /// Where to save generated cases that fail, once they are shrunk
    #[arg(long, value_name = "DIR", default_value = "conform-failures")]
    failures: PathBuf,
    /// Print the ids of the cases, and stop
    #[arg(long)]
    list: bool,
    /// Write the vectors and their manual to DIR, and stop
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as a web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Conform {
    pub fn run(self) -> Result<Status> {
        let is_built_in = self.llvm_profdata.is_none() && self.clang.is_none() && self.adapter.is_none();
        let mut plan = Plan {
            vectors: vector::load(&Files::conformance())?,
            generated: self.generate.unwrap_or(if is_built_in { 0 } else { GENERATED_FOR_OTHER_TOOLS }),
            seed: self.seed,
            filters: self.filter.clone(),
            deviations: Deviations::default(),
            failures: Some(self.failures.clone()),
        };
        let ids: Vec<String> = plan
            .selected_vectors()
            .map(|vector| vector.id.clone())
            .chain(plan.selected_generated().map(|(_, id)| id))
            .collect();
        if ids.is_empty() {
            return Err(Diagnostic::new(Code::Usage, "no case matches the filter")
                .with_help("ids look like sample/text/crlf; --list prints them"));
        }
        if self.list {
            return streams::print(ids.join("\n") + "\n").map(|()| Status::Yes);
        }
        if let Some(folder) = &self.export {
            return vector::export(&plan.selected_vectors().cloned().collect::<Vec<_>>(), folder)
                .map(|()| Status::Yes);
        }

        let outputs = self.junit.iter().chain(&self.html);
        streams::keep_apart(&self.known_failures, outputs.clone())?;
        let (implementation, release) = self.implementation()?;
        let release = self.deviations_of.clone().or(release);
        let listed = self
            .known_failures
            .as_deref()
            .map_or_else(|| Deviations::of_releases(&Files::conformance()), Deviations::read)?;
        plan.deviations = listed.for_release(release.as_deref());
        if plan.deviations.is_empty()
            && self.known_failures.is_none()
            && (release.is_some() || self.llvm_profdata.is_some() || self.clang.is_some())
        {
            let message = format!(
                "no deviations are listed for {}, so each counts as a failure",
                release.unwrap_or(implementation.name())
            );
            let help =
                "list them with --known-failures, or expect LLVM's with --deviations-of llvm-profdata-22";
            messages::warn([Diagnostic::new(Code::NotFound, message).with_help(help)]);
        }
        progress::count(ids.len(), "cases");
        let report = conform::run(&Counted { implementation, seen: Mutex::default() }, &plan)?;
        streams::print_beside(outputs, if self.json { report.to_json() } else { report.to_string() })?;
        let junit = self.junit.iter().map(|path| (path, report.to_junit().into()));
        streams::save_all(junit.chain(self.html.iter().map(|path| (path, report.to_html().into()))))?;
        Ok(Status::passed(report.conforms()))
    }

    /// What to judge, and which release of a known tool it is.
    fn implementation(&self) -> Result<(Box<dyn Implementation>, Option<String>)> {
        let timeout = self.timeout.unwrap_or(conform::DEFAULT_TIMEOUT);
        Ok(if let Some(program) = &self.llvm_profdata {
            let tool = Profdata::new(program, timeout)?;
            let release = tool.release();
            (Box::new(tool), release)
        } else if let Some(program) = &self.clang {
            let compiler = Clang::new(program, timeout)?;
            let release = compiler.release();
            (Box::new(compiler), release)
        } else if let Some(command) = &self.adapter {
            (Box::new(Adapter::new(command, timeout)?), None)
        } else {
            (Box::new(BuiltIn), None)
        })
    }
}

/// Shows how many cases have been tried. Shrinking tries one many times.
struct Counted {
    implementation: Box<dyn Implementation>,
    seen: Mutex<HashSet<String>>,
}

impl Implementation for Counted {
    fn name(&self) -> String {
        self.implementation.name()
    }

    fn arguments(&self) -> Vec<String> {
        self.implementation.arguments()
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        if self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(vector.id.clone()) {
            progress::advance();
        }
        self.implementation.attempt(vector)
    }
}
