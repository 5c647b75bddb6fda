//! The habits of llvm-profdata's command line that scripts rely on.

use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, Command};
use profseal::sample::{DiscriminatorPass, Grouping, OLDEST_LLVM, ReadOptions, Thresholds};
use profseal::{Code, Diagnostic, Result};

/// Rewrites `-text` as `--text` wherever the subcommand has such an option.
pub fn double_the_dashes(definition: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(command) = words.get(1).and_then(|name| definition.find_subcommand(name)) else { return words };
    let is_long = |name: &[u8]| {
        let mut longs = command
            .get_arguments()
            .flat_map(|argument| {
                argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default())
            })
            .chain(["help"]);
        longs.any(|long| long.as_bytes() == name)
    };
    for word in words[2..].iter_mut().take_while(|word| *word != "--") {
        let name = word
            .as_encoded_bytes()
            .strip_prefix(b"-")
            .and_then(|rest| rest.split(|&byte| byte == b'=').next());
        if name.is_some_and(is_long) {
            let mut doubled = OsString::from("-");
            doubled.push(&word);
            *word = doubled;
        }
    }
    words
}

/// Lets a switch also be written `--switch=true` or `--switch=0`.
pub fn switch_takes_value(argument: Arg) -> Arg {
    if !matches!(argument.get_action(), ArgAction::SetTrue) {
        return argument;
    }
    argument
        .num_args(0..=1)
        .require_equals(true)
        .value_name("BOOL")
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
        .hide_default_value(true)
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Accepted for llvm-profdata's sake: every input is a sample profile
    #[arg(long)]
    sample: bool,
    #[arg(long, alias = "memory", hide = true, overrides_with = "sample")]
    instr: bool,
    /// Take the inputs to have flow-sensitive discriminators, even if they do not say so
    #[arg(long)]
    profile_isfs: bool,
    /// Keep only this pass's bits of flow-sensitive discriminators
    #[arg(
        long,
        value_enum,
        value_name = "PASS",
        default_value_t,
        ignore_case = true,
        hide_possible_values = true
    )]
    fs_discriminator_pass: DiscriminatorPass,
    /// Do not use or verify function offset tables, so that a damaged one can be rebuilt
    #[arg(long)]
    ignore_index: bool,
}

impl Reading {
    pub fn options(&self) -> Result<ReadOptions> {
        if self.instr {
            return Err(Diagnostic::new(
                Code::Usage,
                "profseal does not read instrumentation or memory profiles",
            )
            .with_help("use llvm-profdata for those"));
        }
        Ok(ReadOptions {
            assume_fs: self.profile_isfs,
            discriminator_pass: self.fs_discriminator_pass,
            ignore_index: self.ignore_index,
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Hot and cold")]
pub struct Summarising {
    /// Hot lines make up this many millionths of all samples
    #[arg(long, value_name = "N", default_value_t = Thresholds::default().hot_cutoff)]
    profile_summary_cutoff_hot: u32,
    /// Cold lines are beyond this many millionths of all samples
    #[arg(long, value_name = "N", default_value_t = Thresholds::default().cold_cutoff)]
    profile_summary_cutoff_cold: u32,
    /// The smallest hot count, whatever the cutoff
    #[arg(long, value_name = "N")]
    profile_summary_hot_count: Option<u64>,
    /// The smallest count that is not cold, whatever the cutoff
    #[arg(long, value_name = "N")]
    profile_summary_cold_count: Option<u64>,
    /// Add up the contexts of each function before counting [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    profile_summary_contextless: Option<bool>,
}

impl Summarising {
    pub fn thresholds(&self) -> Thresholds {
        Thresholds {
            hot_cutoff: self.profile_summary_cutoff_hot,
            cold_cutoff: self.profile_summary_cutoff_cold,
            hot_count: self.profile_summary_hot_count,
            cold_count: self.profile_summary_cold_count,
            grouping: match self.profile_summary_contextless {
                Some(false) => Grouping::ByContext,
                _ => Grouping::ByFunction,
            },
        }
    }
}

/// Options that llvm-profdata accepts with `--sample` and does nothing with. One that ends in `=` takes a value.
pub fn ignored(options: &[&'static str]) -> impl Iterator<Item = Arg> {
    options.iter().map(|option| {
        let name = option.trim_end_matches('=');
        let action = if option.ends_with('=') { ArgAction::Append } else { ArgAction::SetTrue };
        switch_takes_value(Arg::new(name).long(name).hide(true).action(action))
    })
}

/// `llvm-22`, `clang-22` or `22`.
pub fn parse_release(text: &str) -> Result<u32, String> {
    let version = ["llvm-", "clang-"].iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    let major =
        version.split('.').next().and_then(|major| major.parse().ok()).filter(|&major| major >= OLDEST_LLVM);
    major.ok_or_else(|| format!("expected a release from llvm-{OLDEST_LLVM} on, such as llvm-22"))
}
