//! The laws of the readers: whatever they take survives rewriting, and is safe to work on.

use std::io::Read;

use bstr::ByteSlice;

use super::case::{Case, applies, failed, profile_of};
use super::encode::{Features, encode_record, executable};
use super::program::Program;
use super::run::Run;
use crate::harness::property::{Checked, Reach, same};
use crate::propeller::{Binary, Compiler, Matcher, Profile, Recording, SymbolOrder, map};
use crate::{Code, Diagnostic, Severity, inspect};

/// Half of the time, changes one byte of `file` or cuts it there.
fn damaged(mut file: Vec<u8>, bytes: &[u8]) -> Vec<u8> {
    if let &[.., choice, value, high, low] = bytes {
        let at = usize::from(u16::from_be_bytes([high, low])) % file.len();
        match choice % 4 {
            0 => file[at] = value,
            1 => file.truncate(at),
            _ => {}
        }
    }
    file
}

fn refused(error: Diagnostic) -> Checked {
    let is_about_the_whole = [Code::EmptyFile, Code::WrongKind].contains(&error.code());
    if error.place().is_some() || is_about_the_whole {
        Ok(Reach::Early)
    } else {
        Err(format!("no place in: {error}"))
    }
}

pub(super) fn cluster_example(bytes: &[u8]) -> Vec<u8> {
    const MORE: &str = "#note\nm a.c\nu 1f\nf g h\np 1 2\nc 0 2.1\nc 3\nt 3,1\ni 0,0 main,0,0\n";
    let case = Case::drawn(bytes);
    let file = case.program.to_elf(Features::ALL);
    let profile =
        Binary::open(&file).and_then(|binary| profile_of(&binary, case.run(20).to_callgrind().as_bytes()));
    damaged([profile.unwrap_or_default().to_bytes(Compiler::Later), MORE.into()].concat(), bytes)
}

pub(super) fn clusters(text: &[u8]) -> Checked {
    inspect::check(text);
    if let Ok(order) = SymbolOrder::read(text) {
        same(
            "the symbol order, rewritten",
            &Ok(&order),
            &SymbolOrder::read([b"\n", &order.to_bytes()[..]].concat()).as_ref(),
        )?;
    }
    let profile = match Profile::read(text) {
        Ok(profile) => profile,
        Err(error) => return refused(error),
    };
    for compiler in [Compiler::Clang22, Compiler::Later] {
        same("the profile, rewritten", &Ok(&profile), &Profile::read(profile.to_bytes(compiler)).as_ref())?;
    }
    let tidy = profile.to_bytes(Compiler::Clang22);
    let is_spelling = |code| [Code::CompilerRefuses, Code::CompilerMisreads].contains(&code);
    if let Some(finding) = inspect::check(&tidy)
        .findings
        .iter()
        .find(|it| it.severity == Severity::Error && is_spelling(it.diagnostic.code()))
    {
        return Err(format!("what was written is not fit for clang: {finding}"));
    }
    let untidy = [&b"\xef\xbb\xbf"[..], &tidy.replace("\n", " \t\r\n\r\n  ")].concat();
    same("the profile, made untidy", &Ok(&profile), &Profile::read(untidy).as_ref())
        .map(|()| Reach::Assertion)
}

pub(super) fn map_example(bytes: &[u8]) -> Vec<u8> {
    let case = Case::drawn(bytes);
    let file = case.program.to_elf(case.features);
    let records = Binary::open(&file).map(|binary| binary.functions().to_vec()).unwrap_or_default();
    let all = records.into_iter().map(|function| map::Record {
        features: case.seed as u16 & 0xff,
        entry_count: Some(3),
        ..function.record
    });
    damaged(all.flat_map(|record| encode_record(&record)).collect(), bytes)
}

/// Whatever reads must also be safe to generate from and to match against.
pub(super) fn address_map(section: &[u8]) -> Checked {
    let records = match map::read_section(section) {
        Ok(records) => records,
        Err(error) => return refused(error),
    };
    let rewritten: Vec<u8> = records.iter().flat_map(encode_record).collect();
    same("the map, rewritten", &Ok(&records), &map::read_section(&rewritten).as_ref())?;

    let names: Vec<String> = (0..records.len()).map(|number| format!("f{number}")).collect();
    let file = executable(
        section,
        names.iter().map(String::as_str).zip(records.iter().map(|it| it.parts[0].address)),
        section,
    );
    let Ok(binary) = Binary::open(&file) else { return Ok(Reach::Early) };
    let blocks = records.iter().flat_map(|record| &record.blocks);
    let run = Run {
        executions: blocks.map(|block| (block.address, u64::from(block.id) + 1)).collect(),
        ..Run::default()
    };
    if let Ok(mut profile) = profile_of(&binary, run.to_callgrind().as_bytes()) {
        profile
            .functions
            .iter_mut()
            .flat_map(|function| function.hashes.first_mut())
            .for_each(|hash| hash.1 ^= 1 << 16);
        if let Ok(matched) = Matcher::new(&binary).run(&profile) {
            applies(&matched.profile, &file)?;
        }
    }
    Ok(Reach::Assertion)
}

pub(super) fn recording_example(bytes: &[u8]) -> Vec<u8> {
    let case = Case::drawn(bytes);
    let mut recordings = case.recordings(&case.run(20));
    damaged(std::mem::take(&mut recordings[case.seed as usize % 5]), bytes)
}

/// Hands out a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = buffer.len().min(7);
        self.0.read(&mut buffer[..length])
    }
}

pub(super) fn recording(bytes: &[u8]) -> Checked {
    let recording = Recording::read(bytes);
    same("the recording, read from a pipe", &recording, &Recording::read(Trickle(bytes)))?;
    let recording = match recording {
        Ok(recording) => recording,
        Err(error) => return refused(error),
    };
    let is_tidy = |list: &[(u64, u64, u64)]| list.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1));
    if !recording
        .objects
        .iter()
        .all(|object| is_tidy(&object.runs) && is_tidy(&object.branches) && object.weight() > 0)
    {
        return Err(format!("the lists are not in order: {recording:?}"));
    }
    let file = Program::generate(1, 3, 12)
        .to_elf(Features { hashes: true, successors: bytes.len().is_multiple_of(2) });
    if let Ok(profile) = profile_of(&Binary::open(&file).map_err(failed)?, bytes) {
        applies(&profile, &file)?;
    }
    Ok(Reach::Assertion)
}
