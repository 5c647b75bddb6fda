//! Reads every dialect, however untidy. `quirk` says what clang would make of the same text.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::dialect::{dialect, header_line, is_comment};
use super::{BlockCount, BlockId, Dialect, Function, LATER, Name, Profile, without_dots, words as parse};
use crate::diagnostic::quoted;
use crate::lines::{Line, lines, words};
use crate::{Code, Diagnostic, Result};

/// A profile, and what its text says beside it.
pub(crate) struct Parsed {
    pub profile: Profile,
    pub dialect: Dialect,
    /// By function, the line that names it.
    pub lines: Vec<usize>,
}

impl Profile {
    /// Reads a profile of any dialect.
    pub fn read(file: impl AsRef<[u8]>) -> Result<Self> {
        Ok(parse(file.as_ref())?.profile)
    }
}

/// Generators write hashes last, and for every block that has a count.
fn lacks_its_hashes(functions: &[Function]) -> bool {
    let is_whole = |function: &Function| function.hashes.len() >= function.counts.len().max(1);
    match functions {
        [only] => !only.hashes.is_empty() && only.clone_paths.is_empty() && !is_whole(only),
        [earlier @ .., last] => {
            earlier.iter().all(is_whole) && last.clone_paths.is_empty() && !is_whole(last)
        }
        [] => false,
    }
}

pub(super) fn parse(file: &[u8]) -> Result<Parsed> {
    let dialect = dialect(file)?;
    let mut reader =
        Reader { hash_radix: if dialect == Dialect::Rfc { 10 } else { 16 }, ..Reader::default() };
    let header = header_line(file);
    for line in lines(file).filter(|line| Some(line.number) != header) {
        let text = line.text.trim_ascii();
        match text.strip_prefix(LATER).filter(|_| dialect != Dialect::V0).unwrap_or(text) {
            [] => {}
            text if is_comment(text) => reader.comment(line, text),
            text if dialect == Dialect::V0 => reader.v0_line(line, text)?,
            text => reader.v1_line(line, text)?,
        }
    }
    if let Some(line) = reader.qualified_at {
        return Err(Diagnostic::new(
            Code::Truncated,
            "the file ends before the `f` line that this belongs to",
        )
        .at(line.place(line.text)));
    }
    reader.end_function();
    if let Some(cut) = crate::unended(file).filter(|_| lacks_its_hashes(&reader.profile.functions)) {
        return Err(cut.with_help(
            "the last function lacks hashes, so the file is cut short; copy or generate it again",
        ));
    }
    Ok(Parsed { profile: reader.profile, dialect, lines: reader.lines })
}

/// A name, and the GUID that qualifies it.
type Identity<'a> = (&'a [u8], Option<u64>);

#[derive(Default)]
struct Reader<'a> {
    hash_radix: u32,
    profile: Profile,
    lines: Vec<usize>,
    /// The `m` and `u` of the next function.
    next: Function,
    qualified_at: Option<Line<'a>>,
    /// The line of each, by its module.
    defined_at: HashMap<Identity<'a>, BTreeMap<Option<Name>, usize>>,
    placed: HashSet<BlockId>,
    /// Those of `#cfg` comments, which stand in for missing `g` lines.
    comment_counts: Vec<BlockCount>,
    count_comments: Vec<Name>,
}

impl<'a> Reader<'a> {
    fn comment(&mut self, line: Line<'a>, text: &'a [u8]) {
        let Some(function) = self.profile.functions.last_mut() else {
            return self.profile.comments.push(text.into());
        };
        let mut items = words(text);
        let counts = match items.next() {
            Some(b"#cfg") => block_counts(line, items).ok(),
            Some(b"#cfg-prof") => parse::block_count(line, items).ok().map(|block| vec![block]),
            _ => None,
        };
        match counts {
            Some(counts) => {
                self.comment_counts.extend(counts);
                self.count_comments.push(text.into());
            }
            None => function.comments.push(text.into()),
        }
    }

    fn v0_line(&mut self, line: Line<'a>, text: &'a [u8]) -> Result<()> {
        if let Some(ids) = text.strip_prefix(b"!!") {
            return self.cluster(line, ids, |line, word| parse::base_id(line, word).map(BlockId::from));
        }
        let rest = text.strip_prefix(b"!").ok_or_else(|| line.expected("`!NAME` or `!!ID...`", text))?;
        let mut items = words(rest);
        let names = items.next().unwrap_or(rest);
        if let Some(word) = items.next() {
            let path = word.strip_prefix(b"M=").filter(|path| !path.is_empty());
            self.next.module = Some(path.ok_or_else(|| line.expected("`M=PATH`", word))?.into());
        }
        match items.next() {
            Some(extra) => Err(line.expected("the end of the line", extra)),
            None => {
                self.start_function(line, names.split(|&byte| byte == b'/').filter(|name| !name.is_empty()))
            }
        }
    }

    fn v1_line(&mut self, line: Line<'a>, text: &'a [u8]) -> Result<()> {
        let (rest, radix) = (&text[1..], self.hash_radix);
        let items = words(rest);
        match text[0] {
            b'm' => {
                let [path] = exactly(line, rest, "a path without blanks")?;
                (self.next.module, self.qualified_at) = (Some(path.into()), Some(line));
            }
            b'u' => {
                let [guid] = exactly(line, rest, "one GUID")?;
                (self.next.guid, self.qualified_at) =
                    (Some(line.number(guid, 16, "a hexadecimal GUID")?), Some(line));
            }
            b'f' => self.start_function(line, items)?,
            b'c' => self.cluster(line, rest, parse::block_id)?,
            b'p' => {
                let path = at_least_one(line, rest, "a block id", |word| parse::base_id(line, word))?;
                let mut cloned = HashSet::default();
                if let Some((_, word)) = path.iter().zip(items).skip(1).find(|(id, _)| !cloned.insert(**id)) {
                    return Err(repeated(line, word, "this path"));
                }
                self.function(line)?.clone_paths.push(path);
            }
            b'g' | b'w' => self.function(line)?.counts.append(&mut block_counts(line, items)?),
            b'h' => {
                let mut hashes =
                    at_least_one(line, rest, "`ID:HASH`", |word| parse::hash(line, word, radix))?;
                self.function(line)?.hashes.append(&mut hashes);
            }
            b't' => {
                let [site] = exactly(line, rest, "one `ID,CALL`")?;
                self.function(line)?.prefetch_targets.push(parse::site(line, site)?);
            }
            b'i' => {
                let [from, to] = exactly(line, rest, "`ID,CALL NAME,ID,CALL`")?;
                self.function(line)?.prefetch_hints.push(parse::prefetch_hint(line, from, to)?);
            }
            _ => {
                return Err(
                    line.expected("a line that starts with one of m, u, f, c, p, g, h, t and i", text)
                );
            }
        }
        Ok(())
    }

    fn function(&mut self, line: Line) -> Result<&mut Function> {
        self.profile
            .functions
            .last_mut()
            .ok_or_else(|| line.expected("a function before this line", line.text))
    }

    fn start_function(&mut self, line: Line<'a>, names: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        self.end_function();
        let mut function = std::mem::take(&mut self.next);
        for name in names {
            let (module, lines) = (
                function.module.as_deref().map(without_dots),
                self.defined_at.entry((name, function.guid)).or_default(),
            );
            // Lines without a module apply in every module.
            let earlier = match module {
                Some(module) => lines.get(&None).or(lines.get(&Some(module.into()))).copied(),
                None => lines.values().min().copied(),
            };
            lines.insert(module.map(Name::from), line.number);
            if let Some(earlier) = earlier.filter(|&earlier| earlier != line.number) {
                let message = format!("{} already has a profile, on line {earlier}", quoted(name));
                return Err(Diagnostic::new(Code::DuplicateFunction, message)
                    .at(line.place(name))
                    .with_help("keep one, or say with `m PATH` lines which source file each is in"));
            }
            function.names.push(name.into());
        }
        if function.names.is_empty() {
            return Err(line.expected("a function's name", &line.text[line.text.len()..]));
        }
        self.qualified_at = None;
        self.lines.push(line.number);
        self.profile.functions.push(function);
        Ok(())
    }

    fn cluster(&mut self, line: Line, text: &[u8], id: fn(Line, &[u8]) -> Result<BlockId>) -> Result<()> {
        let cluster = at_least_one(line, text, "a block id", |word| {
            let id = id(line, word)?;
            if self.placed.insert(id) { Ok(id) } else { Err(repeated(line, word, "the function's clusters")) }
        })?;
        self.function(line)?.clusters.push(cluster);
        Ok(())
    }

    /// As in clang, a later count or hash replaces an earlier one.
    fn end_function(&mut self) {
        let (comment_counts, count_comments) =
            (std::mem::take(&mut self.comment_counts), std::mem::take(&mut self.count_comments));
        let Some(function) = self.profile.functions.last_mut() else { return };
        function.clusters.iter().flatten().for_each(|id| _ = self.placed.remove(id));
        if function.counts.is_empty() {
            function.counts = comment_counts;
        } else {
            function.comments.extend(count_comments);
        }
        fold_repeats(&mut function.hashes, |hash| hash.0, |kept, later| *kept = later);
        fold_repeats(
            &mut function.counts,
            |block| block.id,
            |kept, later| {
                kept.count = later.count;
                kept.edges.extend(later.edges);
            },
        );
        for block in function.counts.iter_mut().filter(|block| has_repeats(&block.edges, |edge| edge.0)) {
            let mut edges = block.edges.to_vec();
            fold_repeats(&mut edges, |edge| edge.0, |kept, later| *kept = later);
            block.edges = edges.into();
        }
    }
}

fn block_counts<'a>(line: Line<'a>, items: impl Iterator<Item = &'a [u8]>) -> Result<Vec<BlockCount>> {
    items.map(|word| parse::block_count(line, word.split(|&byte| byte == b','))).collect()
}

fn at_least_one<T>(
    line: Line,
    text: &[u8],
    what: &str,
    item: impl FnMut(&[u8]) -> Result<T>,
) -> Result<Vec<T>> {
    if text.is_empty() { Err(line.expected(what, text)) } else { words(text).map(item).collect() }
}

fn exactly<'a, const N: usize>(line: Line, text: &'a [u8], what: &str) -> Result<[&'a [u8]; N]> {
    words(text).collect::<Vec<_>>().try_into().map_err(|_| line.expected(what, text.trim_ascii()))
}

fn repeated(line: Line, word: &[u8], scope: &str) -> Diagnostic {
    Diagnostic::new(Code::DuplicateBlock, format!("block {} is already in {scope}", quoted(word)))
        .at(line.place(word))
}

fn has_repeats<T, K: Ord>(items: &[T], key: impl Fn(&T) -> K) -> bool {
    let mut keys: smallvec::SmallVec<[K; 32]> = items.iter().map(key).collect();
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}

/// Keeps the first item with each key in its place, and folds the others into it.
fn fold_repeats<T, K: Ord + Hash>(items: &mut Vec<T>, key: impl Fn(&T) -> K, fold: impl Fn(&mut T, T)) {
    if !has_repeats(items, &key) {
        return;
    }
    let mut places = HashMap::default();
    for item in std::mem::take(items) {
        match *places.entry(key(&item)).or_insert(items.len()) {
            place if place < items.len() => fold(&mut items[place], item),
            _ => items.push(item),
        }
    }
}
