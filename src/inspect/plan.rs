//! What `check` says of a target plan or its weighted profile.

use std::fmt;

use super::{Options, Report};
use crate::diagnostic::counted;
use crate::plan::{Plan, Profile};
use crate::without_byte_order_mark;
use crate::{Code, Diagnostic, Result};

/// What the file is. It displays as one line.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "harness", derive(serde::Serialize), serde(tag = "format", rename_all = "kebab-case"))]
pub enum Description {
    /// A plan.
    Plan {
        /// How many functions it has.
        functions: usize,
        /// How many blocks.
        blocks: usize,
        /// How many instructions.
        instructions: usize,
    },
    /// A weighted profile.
    WeightedProfile {
        /// The function that was run.
        function: String,
        /// The policy that made the code.
        policy: String,
        /// Its seal.
        seal: String,
    },
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan { functions, blocks, instructions } => {
                let (functions, blocks) = (counted(functions, "function"), counted(blocks, "block"));
                write!(f, "plan, {functions}, {blocks}, {}", counted(instructions, "instruction"))
            }
            Self::WeightedProfile { function, policy, seal } => {
                write!(f, "weighted profile of {function}, policy {policy}, seal {}", &seal[..16])
            }
        }
    }
}

pub(super) fn recognizes(file: &[u8]) -> bool {
    let lines = without_byte_order_mark(file).split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let first = lines
        .into_iter()
        .find(|line| !line.is_empty() && line[0] != b'#' && !line.starts_with(b"// "))
        .unwrap_or_default();
    // A sample profile may start with a function called `fn main()`, but then with its two counts.
    let is_count = |field: &&[u8]| !field.is_empty() && field.iter().all(u8::is_ascii_digit);
    let has_counts =
        || first.rsplit(|&byte| byte == b':').take(2).filter(is_count).count() == 2 && !first.contains(&b'#');
    let is_plan = matches!(first, b"fn" | [b'f', b'n', b' ' | b'\t' | b'#', ..]) && !has_counts();
    is_plan || Profile::recognizes(file)
}

pub(super) fn reads(file: &[u8]) -> bool {
    Plan::parse(file).is_ok()
}

pub(super) fn check(file: &[u8], options: &Options) -> Result<Report> {
    let description = if Profile::recognizes(file) {
        Description::of(&Profile::read(file)?)
    } else {
        let plan = Plan::parse(file)?;
        Description::Plan {
            functions: plan.functions.len(),
            blocks: plan.blocks.len(),
            instructions: plan.insts.len(),
        }
    };
    Ok(description.report(options))
}

impl Description {
    pub(super) fn of(profile: &Profile) -> Self {
        let (function, policy) = (profile.function().into(), profile.policy_used().into());
        Self::WeightedProfile { function, policy, seal: profile.seal().into() }
    }

    pub(super) fn report(self, options: &Options) -> Report {
        let ignored =
            |_| Diagnostic::new(Code::IgnoredOption, "this file cannot be held to a binary").warning();
        Report {
            description: Some(super::Description::Plan(self)),
            findings: options.binary.map(ignored).into_iter().collect(),
        }
    }
}
