//! Callgrind's output, which has exact counts of instructions and jumps.

use std::io::BufRead;

use foldhash::HashMap;

use super::text::for_each_line;
use super::{Addresses, Object, Recording, summed};
use crate::lines::{Line, lines, split_once, words};
use crate::propeller::add;
use crate::propeller::cluster::Name;
use crate::{Code, Diagnostic, Result};

const RECORD_WITH: &str = "run valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes";
/// Where callgrind puts code that is in no file's `.text`.
const NO_OBJECT: &[u8] = b"???";

pub(super) fn recognizes(opening: &[u8]) -> bool {
    let marks = [&b"# callgrind format"[..], b"creator: callgrind", b"events:"];
    lines(opening).any(|line| marks.iter().any(|mark| line.text.trim_ascii().starts_with(mark)))
}

#[derive(Default)]
struct Tally {
    executions: HashMap<u64, u64>,
    branches: HashMap<(u64, u64), u64>,
}

/// A line that gives a target. The next cost line gives its source, and no executions.
#[derive(Clone, Copy)]
struct Transfer {
    target: u64,
    count: u64,
    /// For a call, the callee's object.
    callee: Option<usize>,
}

#[derive(Default)]
struct Reader {
    objects: Objects,
    object: usize,
    callee_object: Option<usize>,
    /// How many positions a cost line has, if one of them, the first, is an address.
    positions: Option<usize>,
    instruction_column: Option<usize>,
    address: u64,
    transfer: Option<Transfer>,
    follows_call: bool,
    /// A cost at the address of the call just listed. Unless told otherwise, callgrind charges a PLT
    /// stub there. If a call follows, it is the instruction's own cost, listed for another block.
    after_call: u64,
    has_jumps: bool,
    /// The instructions since the last `totals:` line, if there was a cost line.
    untotalled: Option<u64>,
}

pub(super) fn read(stream: impl BufRead) -> Result<Recording> {
    let mut reader = Reader::default();
    reader.object = reader.objects.named(NO_OBJECT);
    let end = for_each_line(stream, |line| reader.line(line))?;
    if reader.untotalled.is_some() || reader.transfer.is_some() {
        return Err(Diagnostic::new(Code::Truncated, "expected a `totals:` line, found the end of the file")
            .at(end)
            .with_help("the file is cut short; let valgrind finish, and copy all of it"));
    }
    if !reader.has_jumps {
        return Err(Diagnostic::new(Code::NoBranches, "callgrind recorded no jumps")
            .at(end)
            .with_help(RECORD_WITH));
    }
    let object = |(path, tally): (Name, Tally)| {
        let mut executions: Vec<(u64, u64)> = tally.executions.into_iter().collect();
        executions.sort_unstable();
        let mut branches = summed(tally.branches.into_iter().map(|((from, to), count)| (from, to, count)));
        // An instruction with a `rep` prefix counts once for each round, and jumps to itself.
        for (address, _, rounds) in branches.extract_if(.., |branch| branch.0 == branch.1) {
            if let Ok(index) = executions.binary_search_by_key(&address, |execution| execution.0) {
                executions[index].1 = executions[index].1.saturating_sub(rounds);
            }
        }
        let (path, addresses) =
            if *path == *NO_OBJECT { Default::default() } else { (path, Addresses::Linked) };
        Object { path, addresses, branches, executions, ..Object::default() }
    };
    let objects =
        reader.objects.tallies.into_iter().map(object).filter(|object| object.weight() > 0).collect();
    Ok(Recording { objects, lost_samples: 0 })
}

fn number(line: Line, word: &[u8], what: &str) -> Result<u64> {
    word.strip_prefix(b"0x")
        .map_or_else(|| line.number(word, 10, what), |digits| line.number(digits, 16, what))
}

impl Reader {
    fn line(&mut self, line: Line) -> Result<()> {
        let text = line.text.trim_ascii();
        let key_end = text.iter().position(|byte| !byte.is_ascii_alphabetic()).unwrap_or(text.len());
        match text.split_at(key_end) {
            ([], [] | [b'#', ..]) => Ok(()),
            ([], _) => self.cost(line, text),
            _ if self.transfer.is_some() => Err(line.expected("the source of the jump or call above", text)),
            (key, [b'=', value @ ..]) => self.specification(line, key, value.trim_ascii()),
            (key, [b':', value @ ..]) => self.header(line, key, value.trim_ascii()),
            _ => Err(line.expected("costs, `KEY=VALUE` or `KEY: VALUE`", text)),
        }
    }

    fn header(&mut self, line: Line, key: &[u8], value: &[u8]) -> Result<()> {
        match key {
            b"positions" => self.positions = value.starts_with(b"instr").then(|| words(value).count()),
            b"events" => self.instruction_column = words(value).position(|event| event == b"Ir"),
            b"totals" => {
                let (stated, sum) =
                    (self.instructions(line, words(value))?, self.untotalled.take().unwrap_or(0));
                if stated != sum {
                    let message =
                        format!("the total is {stated} instructions, but the lines above have {sum}");
                    return Err(Diagnostic::new(Code::BadSummary, message)
                        .at(line.place(value))
                        .with_help("lines are missing or damaged; record it again"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn specification(&mut self, line: Line, key: &[u8], value: &[u8]) -> Result<()> {
        match key {
            b"ob" => self.object = self.objects.specified(line, value)?,
            b"cob" => self.callee_object = Some(self.objects.specified(line, value)?),
            b"calls" | b"jump" | b"jcnd" => {
                let mut items = words(value);
                let amount = items.next().unwrap_or(value);
                let count =
                    number(line, split_once(amount, b'/').map_or(amount, |(taken, _)| taken), "a count")?;
                let target = self.position(line, items.next().unwrap_or(&value[value.len()..]))?;
                let callee = (key == b"calls").then(|| self.callee_object.take().unwrap_or(self.object));
                self.has_jumps |= callee.is_none();
                let (address, own) = (self.address, std::mem::take(&mut self.after_call));
                if own > 0 {
                    add(self.tally().executions.entry(address).or_default(), own);
                }
                self.transfer = Some(Transfer { target, count, callee });
            }
            _ => {}
        }
        Ok(())
    }

    fn cost(&mut self, line: Line, text: &[u8]) -> Result<()> {
        let Some(positions) = self.positions else {
            let message = "the costs are by source line, not by instruction";
            return Err(Diagnostic::new(Code::NoBranches, message)
                .at(line.place(text))
                .with_help(RECORD_WITH));
        };
        let mut items = words(text);
        let address = self.position(line, items.next().unwrap_or(text))?;
        let is_after_call = std::mem::replace(&mut self.address, address) == address && self.follows_call;
        self.follows_call = self.transfer.is_some_and(|transfer| transfer.callee.is_some());
        self.after_call = 0;
        match self.transfer.take() {
            Some(Transfer { callee: Some(object), .. }) if object != self.object => {}
            Some(Transfer { target, count, .. }) => {
                add(self.tally().branches.entry((address, target)).or_default(), count)
            }
            None => {
                let count = self.instructions(line, items.skip(positions - 1))?;
                add(self.untotalled.get_or_insert(0), count);
                add(
                    if is_after_call {
                        &mut self.after_call
                    } else {
                        self.tally().executions.entry(address).or_default()
                    },
                    count,
                );
            }
        }
        Ok(())
    }

    /// Trailing zeros are left out of `costs`.
    fn instructions<'a>(&self, line: Line, mut costs: impl Iterator<Item = &'a [u8]>) -> Result<u64> {
        let column = self
            .instruction_column
            .ok_or_else(|| line.expected("an `events:` line with `Ir` before", line.text))?;
        costs.nth(column).map_or(Ok(0), |cost| number(line, cost, "a count"))
    }

    /// It may be relative to the last cost line.
    fn position(&self, line: Line, word: &[u8]) -> Result<u64> {
        Ok(match word {
            b"*" => self.address,
            [b'+', ahead @ ..] => self.address.wrapping_add(number(line, ahead, "an offset")?),
            [b'-', back @ ..] => self.address.wrapping_sub(number(line, back, "an offset")?),
            _ => number(line, word, "an address")?,
        })
    }

    fn tally(&mut self) -> &mut Tally {
        &mut self.objects.tallies[self.object].1
    }
}

/// The files that the output names, numbered as they appear.
#[derive(Default)]
struct Objects {
    tallies: Vec<(Name, Tally)>,
    by_path: HashMap<Name, usize>,
    by_abbreviation: HashMap<u64, usize>,
}

impl Objects {
    fn named(&mut self, path: &[u8]) -> usize {
        *self.by_path.entry(path.into()).or_insert_with(|| {
            self.tallies.push((path.into(), Tally::default()));
            self.tallies.len() - 1
        })
    }

    /// `PATH`, or `(7) PATH` once and then `(7)`.
    fn specified(&mut self, line: Line, value: &[u8]) -> Result<usize> {
        let Some((digits, path)) = value.strip_prefix(b"(").and_then(|rest| split_once(rest, b')')) else {
            return Ok(self.named(value));
        };
        let abbreviation = line.number(digits, 10, "a name's number")?;
        if !path.is_empty() {
            let object = self.named(path.trim_ascii());
            self.by_abbreviation.insert(abbreviation, object);
        }
        self.by_abbreviation
            .get(&abbreviation)
            .copied()
            .ok_or_else(|| line.expected("a number that has a name", value))
    }
}
