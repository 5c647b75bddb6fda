//! Judges a program that has llvm-profdata's command line.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::implementation::{Answer, Attempt, Implementation, Tool};
use super::judge::without_markers;
use crate::Result;
use crate::harness::tree::save;
use crate::harness::vector::{Operation, Value, Vector};
use crate::sample::{Format, WriteOptions};

const OUTPUT: &str = "output";

/// llvm-profdata, or anything that takes its arguments.
pub struct Profdata {
    tool: Tool,
    version: Option<String>,
    /// It is profseal, which must be told to lose data and which refuses with exit status 2 or 3.
    is_profseal: bool,
}

impl Profdata {
    /// Finds out what `program` is. Each case may take `timeout`.
    pub fn new(program: &Path, timeout: Duration) -> Result<Self> {
        let tool = Tool::new(program, timeout)?;
        Ok(Self {
            version: tool.version("LLVM")?,
            is_profseal: tool.ask(&["--version"])?.starts_with("profseal "),
            tool,
        })
    }

    /// The name of its list of known deviations, such as `llvm-profdata-22`.
    pub fn release(&self) -> Option<String> {
        Some(format!("llvm-profdata-{}", self.version.as_ref()?.split('.').next()?))
    }
}

impl Implementation for Profdata {
    fn name(&self) -> String {
        self.version
            .as_ref()
            .map_or(self.tool.given.clone(), |version| format!("{} (LLVM {version})", self.tool.given))
    }

    fn arguments(&self) -> Vec<String> {
        vec!["--llvm-profdata".into(), self.tool.given.clone()]
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        let (command, format) = match vector.operation {
            Operation::Lookup => return Ok(Answer::Unsupported("llvm-profdata has no look-up".into()).into()),
            Operation::Show => ("show", None),
            Operation::Decode => ("merge", Some("text")),
            Operation::Merge => ("merge", vector.format.as_deref()),
        };
        let folder = tempfile::tempdir()?;
        let options = vector
            .options
            .iter()
            .map(String::as_str)
            .filter(|&option| option != "allow-loss" || self.is_profseal);
        let shows_anything =
            (vector.operation == Operation::Decode && self.is_profseal).then_some("allow-loss");
        let mut arguments = vec![command.to_owned()];
        arguments.extend(
            ["sample"]
                .into_iter()
                .chain(format)
                .chain(options)
                .chain(shows_anything)
                .map(|option| format!("--{option}")),
        );
        arguments.extend(vector.names.iter().map(|name| format!("--function={name}")));
        let mut files = Vec::new();
        if !vector.symbols.is_empty() {
            files.push((
                "symbols.txt".to_owned(),
                vector.symbols.iter().flat_map(|symbol| format!("{symbol}\n").into_bytes()).collect(),
            ));
            arguments.push("--prof-sym-list=symbols.txt".into());
        }
        name_inputs(vector, vector.save_inputs(folder.path())?, &mut arguments, &mut files);
        arguments.extend(format.iter().flat_map(|_| ["-o".into(), OUTPUT.into()]));
        files.iter().try_for_each(|(name, bytes)| save(&folder.path().join(name), bytes))?;

        let (finished, command) = self.tool.run(folder.path(), &arguments)?;
        let answer = match finished.exit_code() {
            Some(2 | 3) if self.is_profseal => Answer::Rejected { code: None, message: finished.stderr },
            _ => Answer::of_process(finished, |stdout| {
                match (vector.operation, fs::read(folder.path().join(OUTPUT))) {
                    (Operation::Show, _) => Answer::Accepted(Value::Bytes(stdout)),
                    (_, Err(error)) => Answer::Garbled(format!("exit status 0, but no output file: {error}")),
                    (Operation::Decode, Ok(text)) => {
                        Answer::Viewed { seen: without_markers(&text), wanted: expected_text(vector) }
                    }
                    (_, Ok(bytes)) => Answer::Accepted(Value::Bytes(bytes)),
                }
            }),
        };
        Ok(Attempt { answer, command: Some(command), files })
    }
}

/// Uses each of the three ways to name inputs, but only one in a case, since they are read in turn.
fn name_inputs(
    vector: &Vector,
    names: Vec<String>,
    arguments: &mut Vec<String>,
    files: &mut Vec<(String, Vec<u8>)>,
) {
    let weighted = vector.inputs.iter().zip(&names).map(|(input, name)| format!("{},{name}", input.weight));
    if vector.inputs.iter().all(|input| input.weight.get() == 1) {
        arguments.extend(names);
    } else if vector.inputs.len() == 3 {
        files.push(("inputs.txt".into(), weighted.flat_map(|line| (line + "\n").into_bytes()).collect()));
        arguments.push("--input-files=inputs.txt".into());
    } else {
        arguments.extend(weighted.map(|input| format!("--weighted-input={input}")));
    }
}

/// The tool shows what it read by writing it as text.
fn expected_text(vector: &Vector) -> Option<Vec<u8>> {
    let Some(Value::Profile(model)) = &vector.expect else { return None };
    let text = model.to_profile().and_then(|profile| {
        profile.to_bytes(&WriteOptions { allow_loss: true, ..WriteOptions::new(Format::Text) })
    });
    Some(text.map_or_else(|error| error.to_string().into(), |text| without_markers(&text)))
}
