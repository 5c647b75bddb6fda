//! Judges a program that has llvm-profdata's command line.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;

use super::implementation::{Answer, Attempt, Implementation, Tool};
use super::judge::with_optional_markers;
use crate::Result;
use crate::harness::tree::save;
use crate::harness::vector::{Input, Operation, Value, Vector, Verdict};
use crate::sample::{Format, Guid, WriteOptions};

const OUTPUT: &str = "output";

/// llvm-profdata, or anything that takes its arguments.
pub struct Profdata {
    tool: Tool,
    /// It is profseal, which must be told to lose data and which refuses with exit status 2 or 3.
    is_profseal: bool,
}

impl Profdata {
    /// Finds out what `program` is. Each case may take `timeout`.
    pub fn new(program: &Path, timeout: Duration) -> Result<Self> {
        let tool = Tool::new(program, timeout)?;
        Ok(Self { is_profseal: tool.banner.starts_with("profseal "), tool })
    }

    /// The name of its list of known deviations, such as `llvm-profdata-22`.
    pub fn release(&self) -> Option<String> {
        Some(format!("llvm-profdata-{}", self.tool.major_version("LLVM")?))
    }
}

impl Implementation for Profdata {
    fn name(&self) -> String {
        self.tool.name("LLVM")
    }

    fn arguments(&self) -> Vec<String> {
        self.tool.arguments("--llvm-profdata")
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        match vector.operation {
            Operation::Lookup => Ok(Answer::Unsupported("llvm-profdata has no look-up".into()).into()),
            Operation::Run => Ok(Answer::Unsupported("llvm-profdata has no such command".into()).into()),
            Operation::Show => self.run(vector, None),
            Operation::Merge => self.run(vector, vector.format.as_deref()),
            // The tool shows what it read by writing it as text. What it must refuse, `show` must refuse too.
            Operation::Decode => match self.run(vector, Some("text"))? {
                Attempt { answer: Answer::Rejected { .. }, .. } if vector.verdict == Verdict::Invalid => {
                    self.run(vector, None)
                }
                Attempt { answer: Answer::Accepted(Value::Bytes(seen)), command, files, said } => {
                    let wanted = expected_text(vector).map(|text| with_optional_markers(text, &seen));
                    let wanted = wanted
                        .map(|text| if without_leaf_locations(&text) == seen { seen.clone() } else { text });
                    Ok(Attempt { answer: Answer::Viewed { seen, wanted }, command, files, said })
                }
                attempt => Ok(attempt),
            },
        }
    }
}

impl Profdata {
    /// Runs `merge` to `format`, or without one, `show`.
    fn run(&self, vector: &Vector, format: Option<&str>) -> Result<Attempt> {
        let (folder, spelling) = (tempfile::tempdir()?, Spelling::of(vector));
        let has = |option: &str| vector.options.iter().any(|own| own == option);
        let mut options = vec!["sample".to_owned()];
        options.extend(
            format.filter(|&format| format != "extbinary" || !spelling.uses_defaults).map(String::from),
        );
        options.extend(
            vector.options.iter().filter(|&option| option != "allow-loss" || self.is_profseal).cloned(),
        );
        options.extend(
            (self.is_profseal && format.is_some() && vector.operation == Operation::Decode)
                .then(|| "allow-loss".into()),
        );
        options.extend(
            (spelling.denies_options && format.is_some() && !has("use-md5")).then(|| "use-md5=false".into()),
        );
        options.extend(vector.names.iter().map(|name| format!("function={name}")));
        let mut files = Vec::new();
        if !vector.symbols.is_empty() {
            files.push(("symbols.txt".to_owned(), (vector.symbols.join("\n") + "\n").into()));
            options.push("prof-sym-list=symbols.txt".into());
        }

        let mut arguments = vec![if format.is_some() { "merge" } else { "show" }.to_owned()];
        arguments.extend(options.iter().map(|option| format!("{}{option}", spelling.dashes)));
        arguments.extend(name_inputs(vector, &vector.save_inputs(folder.path())?, spelling, &mut files));
        let prints = format.is_none_or(|format| format == "text" && spelling.uses_defaults);
        arguments.extend(["-o".into(), OUTPUT.into()].into_iter().filter(|_| !prints));
        files.iter().try_for_each(|(name, bytes)| save(&folder.path().join(name), bytes))?;

        let (finished, command) = self.tool.run(folder.path(), &arguments)?;
        let said = finished.stderr.clone();
        let answer = match finished.exit_code() {
            Some(2 | 3) if self.is_profseal => Answer::Rejected { code: None, message: finished.stderr },
            _ => Answer::of_process(finished, |stdout| {
                match if prints { Ok(stdout) } else { fs::read(folder.path().join(OUTPUT)) } {
                    Ok(bytes) => Answer::Accepted(Value::Bytes(bytes)),
                    Err(error) => Answer::Garbled(format!("exit status 0, but no output file: {error}")),
                }
            }),
        };
        Ok(Attempt { answer, command: Some(command), files, said })
    }
}

/// Which of several equivalent command lines a case uses. It follows from the id, so that all are tried.
#[derive(Clone, Copy)]
struct Spelling {
    dashes: &'static str,
    /// Leaves out `--extbinary`, and `-o` for text.
    uses_defaults: bool,
    denies_options: bool,
    lists_inputs: bool,
}

impl Spelling {
    fn of(vector: &Vector) -> Self {
        // A vector or a large case may be the only test of its point, so it keeps the plain spelling.
        let varies = vector.rules.is_empty() && vector.inputs[0].bytes.len() < 64 << 10;
        let one_in_four = |place: u32| varies && (Guid::of(&vector.id).0 >> (2 * place)).is_multiple_of(4);
        Self {
            dashes: if one_in_four(0) { "-" } else { "--" },
            uses_defaults: one_in_four(1),
            denies_options: one_in_four(2),
            lists_inputs: one_in_four(3) && vector.operation == Operation::Merge,
        }
    }
}

/// Plain arguments are read before weighted ones and lists, so only leading inputs can be plain.
fn name_inputs(
    vector: &Vector,
    names: &[String],
    spelling: Spelling,
    files: &mut Vec<(String, Vec<u8>)>,
) -> Vec<String> {
    let first_copy =
        |input: &Input| vector.inputs.iter().position(|other| other.bytes == input.bytes).unwrap_or(0);
    let inputs = vector.inputs.iter().map(|input| (input.weight.get(), &names[first_copy(input)]));
    if spelling.lists_inputs {
        let line =
            |(weight, name)| if weight == 1 { format!("{name}\n") } else { format!("{weight},{name}\n") };
        files.push(("inputs.txt".into(), inputs.map(line).collect::<String>().into()));
        return vec!["--input-files=inputs.txt".into()];
    }
    let plain = inputs.clone().take_while(|&(weight, _)| weight == 1).map(|(_, name)| name.clone());
    plain
        .chain(
            inputs
                .skip_while(|&(weight, _)| weight == 1)
                .map(|(weight, name)| format!("--weighted-input={weight},{name}")),
        )
        .collect()
}

fn expected_text(vector: &Vector) -> Option<Vec<u8>> {
    let Some(Value::Profile(model)) = &vector.expect else { return None };
    let text = model.to_profile().and_then(|profile| {
        profile.to_bytes(&WriteOptions { allow_loss: true, ..WriteOptions::new(Format::Text) })
    });
    Some(text.unwrap_or_else(|error| error.to_string().into()))
}

/// LLVM reads the location of a context's leaf, but never prints it.
fn without_leaf_locations(text: &[u8]) -> Vec<u8> {
    let shortened = |line: &[u8]| {
        let end = line.rfind_byte(b']').filter(|_| line.starts_with(b"["))?;
        let colon = line[..end].rfind_byte(b':').filter(|&colon| !line[colon..end].contains(&b'@'))?;
        Some([&line[..colon], &line[end..]].concat())
    };
    text.lines_with_terminator().flat_map(|line| shortened(line).unwrap_or(line.into())).collect()
}
