//! Finds what clang 22 would die on, or silently ignore, in a profile that we can read.

use foldhash::{HashMap, HashSet};

use super::dialect::is_comment;
use super::read::{Parsed, parse};
use super::words::is_site_separator;
use super::{BlockId, Compiler, Dialect, Function};
use crate::diagnostic::{counted, quoted};
use crate::lines::{BYTE_ORDER_MARK, Line, lines};
use crate::{Code, Diagnostic, Finding, Place, Result};

const CONVERT: &str = "run `profseal propeller convert` on it";

/// Reads `file`, and returns it with the findings, errors first.
pub(crate) fn audit(file: &[u8]) -> Result<(Parsed, Vec<Finding>)> {
    let parsed = parse(file)?;
    let spelling =
        header(file, parsed.dialect).or_else(|| lines(file).find_map(|line| spelling(line, parsed.dialect)));
    let mut findings: Vec<Finding> =
        spelling.map(|quirk| quirk.with_help(CONVERT).error()).into_iter().collect();
    let mut functions = parsed.profile.functions.iter().zip(parsed.profile.hidden_from(Compiler::Clang22));
    if functions.all(|(function, is_hidden)| is_hidden || function.clusters.is_empty()) {
        findings.push(
            Diagnostic::new(
                Code::NoSamples,
                "no function that clang 22 can read has a cluster, so clang changes nothing",
            )
            .error(),
        );
    } else {
        let without = |function: &Function| {
            function.clusters.is_empty().then(|| "has no cluster, so clang keeps its layout".into())
        };
        findings.extend(parsed.first_of(Code::CompilerMisreads, without).map(Diagnostic::warning));
    }
    findings.extend(parsed.first_of(Code::UnknownBlock, missing_clone).map(Diagnostic::error));
    findings.extend(parsed.first_of(Code::CompilerMisreads, misplaced_entry).map(Diagnostic::warning));
    findings.extend(crate::unended(file).map(Diagnostic::warning));
    findings.sort_by_key(|finding| finding.severity);
    Ok((parsed, findings))
}

impl Parsed {
    /// One diagnostic for all the functions of which `flaw` says something, placed at the first.
    fn first_of(&self, code: Code, flaw: impl Fn(&Function) -> Option<String>) -> Option<Diagnostic> {
        let functions = self.profile.functions.iter().enumerate();
        self.summarize(code, functions.filter_map(|(index, function)| Some((index, flaw(function)?))))
    }

    /// The same for `flaws` that are already found, by function.
    pub fn summarize(
        &self,
        code: Code,
        mut flaws: impl Iterator<Item = (usize, String)>,
    ) -> Option<Diagnostic> {
        let (index, flaw) = flaws.next()?;
        let others = match flaws.count() {
            0 => String::new(),
            others => format!(" (and {} like it)", counted(others, "more function")),
        };
        let message = format!("{} {flaw}{others}", quoted(self.profile.functions[index].name()));
        Some(Diagnostic::new(code, message).at(Place::Text { line: self.lines[index], column: 1 }))
    }
}

/// Whatever is not `v1` makes the file version 0, whose reader stops quietly at the first odd line.
fn header(file: &[u8], dialect: Dialect) -> Option<Diagnostic> {
    let first = lines(file).find(|line| !matches!(line.text, [] | [b'#', ..]))?;
    let (line, cause) = match (first.text, dialect) {
        _ if file.starts_with(BYTE_ORDER_MARK) => {
            (lines(file).next()?, "the file starts with a byte-order mark")
        }
        ([b'v', ..], _) if first.text.len() > 2 => {
            return Some(refused(first, &first.text[2..], "a blank after the version"));
        }
        (b"v1", _) | (_, Dialect::V0) => return None,
        (b"V1", _) => (first, "the header is the RFC's `V1`, not `v1`"),
        _ => (first, "`v1` is not the first line, or is indented"),
    };
    let message = format!("{cause}, so clang takes the file for version 0 and optimises nothing");
    Some(Diagnostic::new(Code::CompilerMisreads, message).at(line.place(line.text)))
}

fn refused(line: Line, part: &[u8], what: &str) -> Diagnostic {
    Diagnostic::new(Code::CompilerRefuses, format!("clang 22 stops with a fatal error at {what}"))
        .at(line.place(part))
}

fn spelling(line: Line, dialect: Dialect) -> Option<Diagnostic> {
    let misread = |part, what: &str| Diagnostic::new(Code::CompilerMisreads, what).at(line.place(part));
    let (&specifier, rest) = line.text.split_first().filter(|_| !is_comment(line.text))?;
    if specifier.is_ascii_whitespace() {
        return Some(match dialect {
            Dialect::V0 => misread(line.text, "clang stops reading at a line that starts with a blank"),
            _ => refused(line, line.text, "a line that starts with a blank"),
        });
    }
    let is_name = specifier == b'f' || (specifier == b'!' && !rest.starts_with(b"!"));
    let values =
        if dialect == Dialect::V0 { rest.strip_prefix(b"!").unwrap_or(rest) } else { rest.trim_ascii() };
    let is_odd = |at: usize| match values[at] {
        b' ' => {
            let is_spare = at == 0 || values.get(at + 1).is_none_or(|&next| next == b' ');
            is_spare && !b"fg".contains(&specifier)
        }
        other => other.is_ascii_whitespace(),
    };
    match (specifier, (0..values.len()).find(|&at| is_odd(at)).map(|at| &values[at..])) {
        (b'u' | b'i', _) => Some(refused(line, line.text, "this line, which only later compilers know")),
        (b'w', _) => Some(refused(line, line.text, "the RFC's `w` line")),
        (b't', _) if values.iter().any(|byte| is_site_separator(byte) && *byte != b',') => {
            Some(refused(line, values, "`@` in place of a comma"))
        }
        (_, Some(blank)) if is_name => {
            Some(misread(blank, "clang does not skip this blank, and may miss the function"))
        }
        (_, Some(blank)) => Some(refused(line, blank, "a tab or an extra blank")),
        _ => None,
    }
}

fn missing_clone(function: &Function) -> Option<String> {
    let mut copies: HashMap<u32, u32> = HashMap::default();
    function
        .clone_paths
        .iter()
        .flat_map(|path| &path[1..])
        .for_each(|&base| *copies.entry(base).or_default() += 1);
    let is_missing = |id: &&BlockId| id.clone > copies.get(&id.base).copied().unwrap_or(0);
    let id = function.clusters.iter().flatten().find(is_missing)?;
    Some(format!("places the clone {id}, which no `p` line makes, so clang ignores it"))
}

fn misplaced_entry(function: &Function) -> Option<String> {
    let heads: HashSet<BlockId> = function.clusters.iter().map(|cluster| cluster[0]).collect();
    let entry = BlockId::from(0);
    let flaw = match function.clusters.iter().flatten().any(|&id| id == entry) {
        _ if heads.is_empty() || heads.contains(&entry) => return None,
        true => "does not start a cluster with its entry block, so clang moves that to the front",
        false => "leaves out its entry block, so clang keeps its cold blocks in the hot section",
    };
    Some(flaw.into())
}
