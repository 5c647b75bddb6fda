//! Arguments and printing, a file a command.

mod check;
mod conform;
mod corpus;
mod gate;
mod inputs;
mod llvm_style;
mod lookup;
mod manual;
mod merge;
mod messages;
mod overlap;
mod plan;
mod progress;
mod propeller;
mod report;
mod response;
mod show;
mod streams;

use std::iter;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use profseal::{Code, Diagnostic, Result};

/// Check, merge and refresh the profiles of profile-guided optimisation, and test other tools that read them
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  profseal merge hosts/ -o fleet.afdo
  profseal check fleet.afdo
  profseal help propeller match

Exit status: 0 yes; 1 checked and found wanting; 2 could not do it; 3 past a limit or out of time.
On a terminal, messages have colour unless NO_COLOR is set, and long work shows its progress."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Check),
    Merge(merge::Merge),
    Show(show::Show),
    Overlap(overlap::Overlap),
    Lookup(lookup::Lookup),
    Report(report::Report),
    #[command(subcommand)]
    Propeller(propeller::Propeller),
    #[command(subcommand)]
    Plan(plan::Plan),
    Conform(conform::Conform),
    #[command(subcommand)]
    Corpus(corpus::Corpus),
    Gate(gate::Gate),
    Completions(manual::Completions),
    Man(manual::Man),
}

/// The answer of a command that ran to its end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Yes = 0,
    Wanting = 1,
    Unable = 2,
    PastLimit = 3,
}

impl Status {
    fn passed(passed: bool) -> Self {
        if passed { Self::Yes } else { Self::Wanting }
    }

    fn failed(code: Code) -> Self {
        match code {
            Code::Limit | Code::TimedOut | Code::OutOfBudget => Self::PastLimit,
            _ => Self::Unable,
        }
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("expected a number of seconds above 0")
}

fn parse_arguments() -> Result<Command> {
    let definition = Arguments::command();
    let words = llvm_style::double_the_dashes(&definition, response::expand(std::env::args_os())?);
    let matches = definition.get_matches_from(words);
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let path = iter::successors(matches.subcommand(), |(_, below)| below.subcommand());
    progress::start(path.map(|(name, _)| name).collect::<Vec<_>>().join(" "));
    Ok(arguments.command)
}

pub fn main() -> ExitCode {
    let status = parse_arguments().and_then(run).unwrap_or_else(|error| {
        let status = Status::failed(error.code());
        messages::report(&error.error());
        status
    });
    progress::end();
    ExitCode::from(status as u8)
}

/// Without `-j` or `RAYON_NUM_THREADS`, stops where more threads would cost address space and gain little.
fn start_threads(wanted: Option<usize>, stack_bytes: usize) -> Result<()> {
    const MOST_BY_DEFAULT: usize = 8;
    let by_default = || std::thread::available_parallelism().map_or(1, usize::from).min(MOST_BY_DEFAULT);
    let threads = wanted
        .filter(|&threads| threads != 0)
        .or_else(|| std::env::var_os("RAYON_NUM_THREADS").is_none().then(by_default));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(0))
        .stack_size(stack_bytes)
        .build_global();
    pool.map_err(|error| {
        Diagnostic::new(Code::Limit, format!("could not start threads: {error}"))
            .with_help("set RAYON_NUM_THREADS lower")
    })
}

fn run(command: Command) -> Result<Status> {
    const STACK_BYTES: usize = 2 << 20;
    match &command {
        // These are over before a thread would have started, or use only one.
        Command::Lookup(_) | Command::Plan(_) | Command::Completions(_) | Command::Man(_) => {}
        Command::Merge(merge) => start_threads(merge.num_threads, STACK_BYTES)?,
        // The naive models recurse, and so does the parser of an adapter's JSON.
        Command::Conform(_) | Command::Corpus(_) | Command::Gate(_) => start_threads(None, 8 * STACK_BYTES)?,
        _ => start_threads(None, STACK_BYTES)?,
    }
    if matches!(command, Command::Conform(_) | Command::Corpus(_)) {
        const INTERRUPTED: i32 = 130;
        let _without_it_only_cleanup_is_lost = ctrlc::set_handler(|| {
            profseal::harness::kill_programs();
            progress::end();
            std::process::exit(INTERRUPTED);
        });
    }
    match command {
        Command::Check(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Overlap(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Lookup(command) => command.run(),
        Command::Propeller(command) => command.run(),
        Command::Plan(command) => command.run(),
        Command::Conform(command) => command.run(),
        Command::Corpus(command) => command.run(),
        Command::Gate(command) => command.run(),
        Command::Completions(command) => command.run(Arguments::command()),
        Command::Man(command) => command.run(Arguments::command()),
    }
}
