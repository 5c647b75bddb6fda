//! The habits of llvm-profdata's command line that scripts rely on.

use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, Command};
use profseal::sample::{DiscriminatorPass, ReadOptions};

/// Rewrites `-text` as `--text` wherever the subcommand has such an option.
pub fn double_the_dashes(definition: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let Some(command) = words.get(1).and_then(|name| definition.find_subcommand(name)) else { return words };
    let is_long = |name: &[u8]| {
        let mut longs = command.get_arguments().filter_map(Arg::get_long).chain(["help"]);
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
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            assume_fs: self.profile_isfs,
            discriminator_pass: self.fs_discriminator_pass,
            ignore_index: self.ignore_index,
        }
    }
}
