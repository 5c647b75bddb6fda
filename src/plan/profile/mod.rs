//! The sealed weighted profile: exact counts of a run, times the bytes that the encoder gave each event.

mod audit;
mod measure;
mod read;
mod report;
#[cfg(test)]
mod tests;
mod tracker;
mod write;

use std::collections::BTreeMap;
use std::fmt;

pub use measure::Measurement;
use read::{BlockRecord, EdgeRecord, Records};
use sha2::{Digest, Sha256};

use super::counts::{Guide, bad_counts};
use super::dense::Id;
use super::encode::Policy;
use super::model::{Label, Plan};
use super::value::Call;
use crate::diagnostic::quoted;
use crate::signature::foreign_file;
use crate::without_byte_order_mark;
use crate::{Code, Diagnostic, Place, Result};

const MAGIC: &str = "profseal-profile ";
const HEADER: &str = "profseal-profile 1";
/// The line that stands for the verdicts of a plan that is past the limits of the planner.
const NO_JOINS: &str = "joins-past-limit";

/// The seal of `lines`, in hex.
pub(crate) fn seal(lines: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::new().chain_update("profseal/profile/1\0").chain_update(lines).finalize())
}

/// A profile whose seal and sums hold. It displays as its text. Only [`replay`](Self::replay) shows that it is true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    text: String,
    plan: String,
    function: String,
    policies: [String; 2],
    steps: u64,
    weight: u64,
    pub(crate) blocks: BTreeMap<u64, BlockRecord>,
    /// By label and arm.
    pub(crate) edges: BTreeMap<[u64; 2], EdgeRecord>,
}

impl Profile {
    /// Whether `file` starts as a profile does.
    pub fn recognizes(file: &[u8]) -> bool {
        let rest = without_byte_order_mark(file).trim_ascii_start().strip_prefix(MAGIC.trim_end().as_bytes());
        rest.is_some_and(|rest| matches!(rest, [b' ' | b'\t', ..]))
    }

    /// Reads a profile, and checks its seal and its sums.
    pub fn read(file: impl AsRef<[u8]>) -> Result<Self> {
        let text = sealed_text(file.as_ref())?;
        let records = read::records(text)?;
        audit::audit(&records)?;
        Ok(Self {
            text: text.into(),
            plan: records.plan.into(),
            function: records.function.into(),
            policies: records.policies.map(String::from),
            steps: records.steps,
            weight: records.totals[9],
            blocks: records.blocks,
            edges: records.edges,
        })
    }

    /// Every line, taken apart again.
    pub(crate) fn records(&self) -> Result<Records<'_>> {
        read::records(&self.text)
    }

    /// Its seal, in hex.
    pub fn seal(&self) -> &str {
        &self.text[self.text.len() - 65..][..64]
    }

    /// The function that was run.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The policy that made the code, with its patch number if it has one.
    pub fn policy_used(&self) -> &str {
        &self.policies[1]
    }

    /// How many steps the run took.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The sum of the atoms' weights.
    pub fn weighted_bytes(&self) -> u64 {
        self.weight
    }

    /// Refuses any plan but the one that it was made from.
    pub fn check_plan(&self, plan: &Plan) -> Result<()> {
        if self.plan == plan.digest() {
            return Ok(());
        }
        Err(Diagnostic::new(Code::ReplayDiffers, "the profile was made from another plan")
            .at(Place::Text { line: 2, column: 1 }))
    }

    /// Its block and edge counts, for the plan that it was made from.
    pub fn guide(&self, plan: &Plan) -> Result<Guide> {
        self.check_plan(plan)?;
        let mut guide = Guide { blocks: plan.blocks.with(0), edges: plan.edges.with(0) };
        let lacking = || bad_counts("the profile counts a block or an edge that the plan lacks");
        let known = |label: u64| {
            (label < plan.blocks.len() as u64).then(|| Label::new(label as usize)).ok_or_else(lacking)
        };
        for (&label, block) in &self.blocks {
            guide.blocks[known(label)?] = block.count;
        }
        for (&[label, arm], edge) in &self.edges {
            guide.edges[plan[known(label)?].edges.iter().nth(arm as usize).ok_or_else(lacking)?] = edge.count;
        }
        Ok(guide)
    }

    /// Makes the profile again, and requires the same bytes.
    pub fn replay(&self, plan: &Plan, call: Call) -> Result<()> {
        let differs = |message: String| Diagnostic::new(Code::ReplayDiffers, message);
        self.check_plan(plan)?;
        let asked = &self.policies[0];
        let Some(&policy) = Policy::ALL.iter().find(|policy| policy.version() == *asked) else {
            let message =
                format!("the profile is of policy {asked}, which has moved to {}", Policy::V2_0.version());
            return Err(differs(message).with_help("make the profile again"));
        };
        let again = Measurement::new(plan, call, policy, None)?.profile()?;
        match self.text.lines().zip(again.text.lines()).zip(1..).find(|((ours, theirs), _)| ours != theirs) {
            None => Ok(()),
            Some(((ours, theirs), line)) => {
                let [ours, theirs] = [ours, theirs].map(|line| quoted(line.as_bytes()));
                Err(differs(format!("the profile has {ours}, but the replay gives {theirs}"))
                    .at(Place::Text { line, column: 1 }))
            }
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// All of `file`, if it is of this version and its last line is its seal.
fn sealed_text(file: &[u8]) -> Result<&str> {
    let refuse =
        |code, offset, message: &str| Diagnostic::new(code, message).at(Place::in_text(file, offset));
    let edited = |offset, what: &str| {
        refuse(
            Code::BadSeal,
            offset,
            &format!("the profile has gained {what}, and the seal covers every byte"),
        )
        .with_help("undo that; in Git, mark profiles `-text` in .gitattributes")
    };
    if !Profile::recognizes(file) {
        let unknown = format!("a weighted profile starts with `{HEADER}`, and this does not");
        return Err(
            foreign_file(file, "a weighted profile").unwrap_or_else(|| refuse(Code::WrongKind, 0, &unknown))
        );
    }
    if without_byte_order_mark(file).len() < file.len() {
        return Err(edited(0, "a byte-order mark"));
    }
    if file[0].is_ascii_whitespace() {
        return Err(edited(0, "a leading blank or a blank line"));
    }
    if let Some(offset) = memchr::memchr(b'\r', file) {
        return Err(edited(offset, "carriage returns"));
    }
    if let Some(offset) =
        [b" \n", b"\t\n", b"\n\n"].into_iter().find_map(|blank| memchr::memmem::find(file, blank))
    {
        return Err(edited(offset, "a trailing blank or a blank line"));
    }
    if let Some(offset) = memchr::memchr(b'\t', file) {
        return Err(edited(offset, "tabs"));
    }
    let text = str::from_utf8(file)
        .map_err(|error| refuse(Code::TextSyntax, error.valid_up_to(), "this is not UTF-8"))?;
    if text.split_once('\n').is_some_and(|(first, _)| first != HEADER) {
        return Err(refuse(Code::UnsupportedVersion, MAGIC.len(), "only version 1 of the profile is known"));
    }
    let last_line =
        text.strip_suffix('\n').and_then(|text| text.rfind('\n')).map(|newline| text.split_at(newline + 1));
    match last_line.and_then(|(lines, last)| Some((lines, last.strip_prefix("seal ")?.trim_end()))) {
        Some((lines, stated)) if stated == seal(lines) => Ok(text),
        Some((lines, _)) => {
            Err(refuse(Code::BadSeal, lines.len(), "the seal is not that of the lines before it"))
        }
        None => Err(refuse(
            Code::Truncated,
            file.len(),
            "the profile does not end with a `seal` line and its newline",
        )),
    }
}
