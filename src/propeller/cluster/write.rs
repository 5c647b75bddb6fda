//! Writes version 1.

use super::{BlockId, Function, LATER, Profile, Site, clashing};
use crate::diagnostic::{counted, quoted};
use crate::{Code, Diagnostic, parallel};

/// Who is to read a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compiler {
    /// It refuses `u` and `i` lines, so they become comments, which profseal reads back.
    #[default]
    Clang22,
    /// It knows every line.
    Later,
}

impl Profile {
    /// The profile as version 1 text.
    pub fn to_bytes(&self, compiler: Compiler) -> Vec<u8> {
        const FUNCTIONS_IN_A_BATCH: usize = 1024;
        let is_hidden = self.hidden_from(compiler);
        let functions: Vec<(&Function, bool)> = self.functions.iter().zip(is_hidden).collect();
        let mut head = Writer { out: b"v1\n".to_vec(), compiler, is_hidden: false };
        self.comments.iter().for_each(|comment| head.comment(comment));
        let batches = parallel::map(&functions.chunks(FUNCTIONS_IN_A_BATCH).collect::<Vec<_>>(), |batch| {
            let mut writer = Writer { out: Vec::new(), ..head };
            batch.iter().for_each(|&(function, is_hidden)| writer.function(function, is_hidden));
            writer.out
        });
        batches.iter().for_each(|batch| head.out.extend(batch));
        head.out
    }

    /// What `compiler` will not see of [`to_bytes`](Self::to_bytes).
    pub fn warnings(&self, compiler: Compiler) -> Vec<Diagnostic> {
        let warning = |message: String| {
            Diagnostic::new(Code::WouldLoseData, message)
                .with_help("for a later compiler, pass --keep-newer-lines")
        };
        let newer =
            |function: &Function| function.prefetch_hints.len() + usize::from(function.guid.is_some());
        let newer: usize = self.functions.iter().filter(|_| compiler == Compiler::Clang22).map(newer).sum();
        let lines = (newer > 0).then(|| {
            warning(format!(
                "clang 22 has no `u` or `i`, so `# profseal:` comments hold {}",
                counted(newer, "such line")
            ))
        });
        let hidden: Vec<&Function> = self
            .functions
            .iter()
            .zip(self.hidden_from(compiler))
            .filter_map(|(function, is)| is.then_some(function))
            .collect();
        let functions = hidden.first().map(|first| {
            let (count, name) = (hidden.len(), quoted(first.name()));
            warning(format!(
                "only `u` lines tell {count} functions apart, such as {name}, so they are comments too"
            ))
        });
        lines.into_iter().chain(functions).collect()
    }

    /// Clang 22 would take functions that differ only in their GUID for duplicates.
    pub(super) fn hidden_from(&self, compiler: Compiler) -> Vec<bool> {
        if compiler == Compiler::Clang22 && self.functions.iter().any(|function| function.guid.is_some()) {
            return clashing(self.functions.iter());
        }
        vec![false; self.functions.len()]
    }
}

struct Writer {
    out: Vec<u8>,
    compiler: Compiler,
    is_hidden: bool,
}

impl Writer {
    fn function(&mut self, function: &Function, is_hidden: bool) {
        self.is_hidden = is_hidden;
        self.line(b'm', function.module.as_slice(), |out, path| out.extend(path));
        self.line(b'u', function.guid.as_slice(), |out, &guid| hexadecimal(out, guid));
        self.line(b'f', &function.names, |out, name| out.extend(name));
        function.clone_paths.iter().for_each(|path| self.line(b'p', path, |out, &base| decimal(out, base)));
        function.clusters.iter().for_each(|cluster| self.line(b'c', cluster, |out, &block| id(out, block)));
        self.line(b'g', &function.counts, |out, block| {
            for (position, &(block, count)) in
                [&(block.id, block.count)].into_iter().chain(&block.edges).enumerate()
            {
                out.extend((position > 0).then_some(b','));
                id(out, block);
                out.push(b':');
                decimal(out, count);
            }
        });
        self.line(b'h', &function.hashes, |out, &(base, hash)| {
            decimal(out, base);
            out.push(b':');
            hexadecimal(out, hash);
        });
        function
            .prefetch_targets
            .iter()
            .for_each(|&target| self.line(b't', &[target], |out, &at| site(out, at)));
        for hint in &function.prefetch_hints {
            self.line(b'i', &[hint], |out, hint| {
                site(out, hint.site);
                out.extend([b" ", &*hint.function, b","].concat());
                site(out, hint.target);
            });
        }
        function.comments.iter().for_each(|comment| self.comment(comment));
    }

    /// Writes nothing if there are no `items`.
    fn line<T>(&mut self, specifier: u8, items: &[T], write: impl Fn(&mut Vec<u8>, &T)) {
        if items.is_empty() {
            return;
        }
        if self.is_hidden || (self.compiler == Compiler::Clang22 && b"ui".contains(&specifier)) {
            self.out.extend(LATER);
        }
        self.out.push(specifier);
        for item in items {
            self.out.push(b' ');
            write(&mut self.out, item);
        }
        self.out.push(b'\n');
    }

    fn comment(&mut self, comment: &[u8]) {
        // The reader takes one mark off, so a comment that starts like one needs another.
        if comment.starts_with(LATER) {
            self.out.extend(LATER);
        }
        self.out.extend(comment);
        self.out.push(b'\n');
    }
}

fn decimal(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend(itoa::Buffer::new().format(number).bytes());
}

fn hexadecimal(out: &mut Vec<u8>, number: u64) {
    std::io::Write::write_fmt(out, format_args!("{number:x}")).expect("a vector takes any bytes");
}

fn id(out: &mut Vec<u8>, id: BlockId) {
    decimal(out, id.base);
    if id.clone != 0 {
        out.push(b'.');
        decimal(out, id.clone);
    }
}

fn site(out: &mut Vec<u8>, site: Site) {
    id(out, site.block);
    out.push(b',');
    decimal(out, site.call);
}
