//! Judges any program through a small adapter. `docs/conformance.md` describes the protocol.

use std::process::Command;
use std::time::Duration;

use super::implementation::{Answer, Attempt, Implementation, selection};
use crate::harness::process::{self, Ending};
use crate::harness::sample::{Model, merge_inputs};
use crate::harness::vector::{FORMAT_TAGS, Operation, TAGS, Value, Vector};
use crate::{Code, Diagnostic, Result, without_byte_order_mark};

/// Options that change the profile. They are applied before it is handed to `encode`.
const PROFILE_OPTIONS: [&str; 4] =
    ["gen-partial-profile", "drop-profile-symbol-list", "profile-isfs", "fs-discriminator-pass"];
const VERBS: [&str; 3] = ["decode", "encode", "run"];
const JSON_FILE: &str = "profile.json";

/// A command that speaks the adapter protocol.
pub struct Adapter {
    given: String,
    words: Vec<String>,
    tags: Vec<String>,
    timeout: Duration,
}

impl Adapter {
    /// Asks `command`, which is split into words as a shell would, for its capabilities.
    pub fn new(command: &str, timeout: Duration) -> Result<Self> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words =
            words.ok_or_else(|| Diagnostic::new(Code::Usage, format!("{command:?} is not a command")))?;
        let mut adapter = Self { given: command.into(), words, tags: Vec::new(), timeout };
        let finished = process::run(adapter.command().arg("capabilities"), &[], timeout)?;
        let failed = |code, problem: String| {
            Diagnostic::new(code, format!("`{command} capabilities` failed: {problem}"))
                .with_help(r#"it must print a JSON list of tags, such as ["decode", "text"]"#)
        };
        adapter.tags = match finished.exit_code() {
            Some(0) => serde_json::from_slice(without_byte_order_mark(&finished.stdout))
                .map_err(|error| failed(Code::ToolFailed, error.to_string()))?,
            _ if matches!(finished.ending, Ending::TimedOut) => {
                return Err(failed(Code::TimedOut, finished.describe()));
            }
            _ => return Err(failed(Code::ToolFailed, finished.describe())),
        };
        match adapter.tags.iter().find(|tag| !VERBS.contains(&tag.as_str()) && !TAGS.contains(&tag.as_str()))
        {
            Some(unknown) => Err(Diagnostic::new(
                Code::ToolFailed,
                format!("`{command} capabilities` lists the unknown tag {unknown:?}"),
            )
            .with_help(format!("the tags are {}, {}", VERBS.join(", "), TAGS.join(", ")))),
            None => Ok(adapter),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    fn decode(&self, vector: &Vector) -> Result<Attempt> {
        let folder = tempfile::tempdir()?;
        let names = vector.save_inputs(folder.path())?;
        let finished = process::run(
            self.command().args(["decode", vector.area()]).arg(folder.path().join(&names[0])),
            &[],
            self.timeout,
        )?;
        let said = finished.stderr.clone();
        let answer = Answer::of_process(finished, |json| {
            Model::from_json(without_byte_order_mark(&json))
                .map_or_else(Answer::Garbled, |model| Answer::Accepted(Value::Profile(model)))
        });
        Ok(Attempt {
            answer,
            command: Some(format!("{} decode {} {}", self.given, vector.area(), names[0])),
            files: Vec::new(),
            said,
        })
    }

    /// Exit 0 is for a plan that ran, whether or not it trapped.
    fn run(&self, vector: &Vector) -> Result<Attempt> {
        let folder = tempfile::tempdir()?;
        let (names, arguments) = (vector.save_inputs(folder.path())?, &vector.arguments[1..]);
        let mut command = self.command();
        let finished = process::run(
            command.arg("run").arg(folder.path().join(&names[0])).args(arguments),
            &[],
            self.timeout,
        )?;
        let without_steps = |lines: Vec<u8>| {
            let kept =
                lines.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"steps "));
            Answer::Accepted(Value::Bytes(kept.flatten().copied().collect()))
        };
        Ok(Attempt {
            said: finished.stderr.clone(),
            answer: Answer::of_process(finished, without_steps),
            command: Some(format!(
                "{} run {}",
                self.given,
                process::shell_words(names.iter().chain(arguments))
            )),
            files: Vec::new(),
        })
    }

    fn encode(&self, vector: &Vector) -> Result<Attempt> {
        let Ok(profile) = merge_inputs(vector) else {
            return Ok(Answer::Unsupported("the fault is in reading, not in writing".into()).into());
        };
        let json = Model::from(&profile).to_json().into_bytes();
        let options = vector
            .options
            .iter()
            .filter(|option| !PROFILE_OPTIONS.iter().any(|applied| option.starts_with(applied)));
        let mut arguments = vec!["encode".to_owned(), vector.format.clone().unwrap_or_default()];
        arguments.extend(options.map(|option| format!("--{option}")));
        let finished = process::run(self.command().args(&arguments), &json, self.timeout)?;
        Ok(Attempt {
            said: finished.stderr.clone(),
            answer: Answer::of_process(finished, |bytes| Answer::Accepted(Value::Bytes(bytes))),
            command: Some(format!("{} {} < {JSON_FILE}", self.given, process::shell_words(arguments))),
            files: vec![(JSON_FILE.into(), json)],
        })
    }
}

impl Implementation for Adapter {
    fn name(&self) -> String {
        self.given.clone()
    }

    fn arguments(&self) -> Vec<String> {
        selection("--adapter", &self.given, self.timeout)
    }

    fn attempt(&self, vector: &Vector) -> Result<Attempt> {
        let verb = match vector.operation {
            Operation::Decode if vector.options.is_empty() => "decode",
            Operation::Merge if matches!(&vector.inputs[..], [only] if only.weight.get() == 1) => "encode",
            Operation::Run if vector.area() == "plan" && vector.arguments[0] == "run" => "run",
            _ => return Ok(Answer::Unsupported("adapters only decode, encode and run plans".into()).into()),
        };
        // A writer never sees the input's format.
        let concerns_it = |tag: &&str| {
            !FORMAT_TAGS.contains(tag) || vector.format.as_ref().is_none_or(|output| output == tag)
        };
        let mut needed = [verb].into_iter().chain(vector.tags.iter().map(String::as_str).filter(concerns_it));
        match needed.find(|needed| !self.tags.iter().any(|tag| tag == needed)) {
            Some(lacking) => Ok(Answer::Unsupported(format!("no tag `{lacking}`")).into()),
            None if verb == "decode" => self.decode(vector),
            None if verb == "run" => self.run(vector),
            None => self.encode(vector),
        }
    }
}
