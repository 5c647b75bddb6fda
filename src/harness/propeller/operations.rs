//! Does what a Propeller vector asks. `conformance/propeller/RULES.md` describes the commands.

use std::fmt::Write;

use bstr::ByteSlice;

use super::module::expected_layout;
use crate::harness::vector::{Value, Vector};
use crate::propeller::{Compiler, Profile, Recording, cluster, map};
use crate::{Code, Diagnostic, Result, Severity};

pub(super) fn perform(vector: &Vector) -> Result<Value> {
    let file = &vector.inputs[0].bytes[..];
    Ok(Value::Bytes(match &vector.arguments.join(" ")[..] {
        "convert" => Profile::read(file)?.to_bytes(Compiler::Clang22),
        "convert --keep-newer-lines" => Profile::read(file)?.to_bytes(Compiler::Later),
        "layout" => layout(file)?.into(),
        "map" => map::read_section(file)?.iter().map(list_record).collect::<String>().into(),
        "recording" => list_recording(&Recording::read(file)?).into(),
        other => return Err(Diagnostic::new(Code::Usage, format!("there is no command {other:?}"))),
    }))
}

fn layout(file: &[u8]) -> Result<String> {
    let (parsed, findings) = cluster::audit(file)?;
    match findings.into_iter().find(|finding| finding.severity == Severity::Error) {
        Some(error) => Err(error.diagnostic),
        None => Ok(expected_layout(&parsed.profile)),
    }
}

fn list_record(record: &map::Record) -> String {
    let mut text = format!("function entry-count={}\n", record.entry_count.unwrap_or(0));
    for part in &record.parts {
        _ = writeln!(text, "part {:#x}", part.address);
        for block in &record.blocks[part.blocks.clone()] {
            let map::Block { id, address, size, flags, hash, frequency, profile_count, .. } = *block;
            let optional = [("hash", hash), ("frequency", frequency), ("count", profile_count)];
            _ = write!(text, "block {id} {address:#x} size={size} flags={flags}");
            block.call_ends.iter().for_each(|end| _ = write!(text, " call={end}"));
            optional
                .iter()
                .filter(|field| field.1 != 0)
                .for_each(|(name, value)| _ = write!(text, " {name}={value}"));
            block
                .successors
                .iter()
                .for_each(|to| _ = write!(text, " to={}/{}/{}", to.id, to.probability, to.profile_count));
            text.push('\n');
        }
    }
    text
}

fn list_recording(recording: &Recording) -> String {
    let mut text = String::new();
    for object in &recording.objects {
        _ = writeln!(
            text,
            "file {}",
            if object.path.is_empty() { b"?".as_bstr() } else { object.path.as_bstr() }
        );
        object
            .executions
            .iter()
            .for_each(|(address, count)| _ = writeln!(text, "executed {address:#x} {count}"));
        for (what, list) in [("run", &object.runs), ("branch", &object.branches)] {
            list.iter().for_each(|(from, to, count)| _ = writeln!(text, "{what} {from:#x} {to:#x} {count}"));
        }
    }
    text
}
