//! The text that `perf script` prints, with any fields beside `brstack`.

use std::io::BufRead;

use memchr::memmem::Finder;

use super::Recording;
use super::stacks::{Mapping, Stacks};
use super::text::for_each_line;
use crate::Result;
use crate::lines::{Line, split_once, unsigned, words};

pub(super) fn read(stream: impl BufRead) -> Result<Recording> {
    let (mut stacks, mut stack) = (Stacks::new(true), Vec::new());
    let (event_mark, branch_mark) = (Finder::new("PERF_RECORD_"), Finder::new("/0x"));
    let end = for_each_line(stream, |line| {
        let text = line.text.trim_ascii();
        if text.starts_with(b"#") {
            return Ok(());
        }
        if let Some(at) = event_mark.find(text) {
            return event(&mut stacks, line, &text[at + event_mark.needle().len()..]);
        }
        // Call chains and the like have lines of their own.
        let Some(first_target) = branch_mark.find(text) else { return Ok(()) };
        let starts_entry =
            |&at: &usize| text[at..].starts_with(b"0x") && (at == 0 || text[at - 1].is_ascii_whitespace());
        let Some(first) = (0..first_target).rfind(starts_entry) else { return Ok(()) };
        // The fields before the stack have no labels, but few other numbers are the id of a known process.
        let id = |word: &[u8]| i32::try_from(unsigned(word.split(|&byte| byte == b'/').next()?, 10)?).ok();
        let process = words(&text[..first]).filter_map(id).find(|&id| stacks.knows(id));
        stack.clear();
        let mut rest = &text[first..];
        while rest.starts_with(b"0x") {
            stack.push(entry(line, &mut rest)?);
        }
        stacks.sample(process, &stack);
        Ok(())
    })?;
    stacks.finish(&Default::default()).map_err(|error| error.at(end))
}

/// `0xFROM/0xTO/FLAGS...`, where each address may be followed by `(FILE)`.
fn entry<'a>(line: Line<'a>, rest: &mut &'a [u8]) -> Result<[u64; 2]> {
    let start = *rest;
    let mut address = || {
        let digits = rest.strip_prefix(b"0x")?;
        let (mut value, mut length) = (0u64, 0);
        while let Some(digit) = digits.get(length).and_then(|&byte| char::from(byte).to_digit(16)) {
            (value, length) = (value << 4 | u64::from(digit), length + 1);
        }
        *rest = match &digits[length..] {
            [b'/', after @ ..] => after,
            file @ [b'(', ..] => &file[memchr::memmem::find(file, b")/")? + 2..],
            _ => return None,
        };
        (1..=16).contains(&length).then_some(value)
    };
    let (Some(from), Some(to)) = (address(), address()) else {
        return Err(line.expected("a branch as `0xFROM/0xTO/`", words(start).next().unwrap_or(start)));
    };
    *rest = rest[rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len())..].trim_ascii_start();
    Ok([from, to])
}

/// `text` follows `PERF_RECORD_`.
fn event(stacks: &mut Stacks, line: Line, text: &[u8]) -> Result<()> {
    let numbers = || {
        let runs = text.split(|byte| !byte.is_ascii_digit()).filter_map(|digits| unsigned(digits, 10));
        runs.map(|number| i32::try_from(number).unwrap_or(0)).collect::<Vec<_>>()
    };
    if text.starts_with(b"MMAP") {
        let (mapping, is_code) = mapping(text).ok_or_else(|| {
            line.expected("a mapping as `MMAP2 PID/TID: [0xSTART(0xLENGTH) @ OFFSET ...]: MODE PATH`", text)
        })?;
        is_code.then(|| stacks.map(mapping));
    } else if let (true, &[child, _, parent, _]) = (text.starts_with(b"FORK"), &numbers()[..]) {
        stacks.fork(parent, child);
    } else if let (true, &[.., process, _]) = (text.starts_with(b"COMM exec"), &numbers()[..]) {
        stacks.exec(process);
    } else if let (true, &[.., lost]) = (text.starts_with(b"LOST"), &numbers()[..]) {
        stacks.lost_samples += lost as u64;
    }
    Ok(())
}

fn mapping(text: &[u8]) -> Option<(Mapping, bool)> {
    let hexadecimal = |word: &[u8]| unsigned(word.strip_prefix(b"0x").unwrap_or(word), 16);
    let (head, rest) = split_once(text, b'[')?;
    let process = str::from_utf8(split_once(words(head).nth(1)?, b'/')?.0).ok()?.parse().ok()?;
    let (inside, rest) = split_once(rest, b']')?;
    let mut fields = inside.split(|byte| b"()@ \t".contains(byte)).filter(|field| !field.is_empty());
    let [start, length, offset] = [(); 3].map(|()| fields.next().and_then(hexadecimal));
    let build_id =
        fields.next().and_then(|field| hex::decode(field.strip_prefix(b"<")?.strip_suffix(b">")?).ok());
    let rest = rest.strip_prefix(b":")?.trim_ascii();
    let (mode, path) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace)?);
    let (path, build_id) = (path.trim_ascii().into(), build_id.unwrap_or_default());
    Some((
        Mapping { process, start: start?, length: length?, offset: offset?, path, build_id },
        mode.contains(&b'x'),
    ))
}
