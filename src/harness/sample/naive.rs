//! The library's algorithms again, as directly as they can be put and with nothing shared.

use std::collections::BTreeMap;

use super::model::{Body, Frame, Function, Model, Text};
use crate::sample::{Cutoff, Guid, Summary};

fn add(sum: &mut u64, count: u64, weight: u64) {
    *sum = sum.saturating_add(count.saturating_mul(weight));
}

/// The item of `items` that `is_it` picks, added as `blank` if there is none.
fn entry<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, blank: impl FnOnce() -> T) -> &mut T {
    match items.iter().position(is_it) {
        Some(position) => &mut items[position],
        None => items.push_mut(blank()),
    }
}

impl Body {
    fn blank_like(&self) -> Self {
        Self { attributes: self.attributes, ..Self::default() }
    }

    /// Adds `other`, unless its checksum conflicts. Returns whether it did.
    fn add(&mut self, other: &Self, weight: u64) -> bool {
        if self.checksum != 0 && self.checksum != other.checksum {
            return false;
        }
        self.checksum = other.checksum;
        add(&mut self.total, other.total, weight);
        for line in &other.lines {
            let blank = || super::Line { count: 0, calls: Vec::new(), ..*line };
            let sum = entry(
                &mut self.lines,
                |own| (own.line, own.discriminator) == (line.line, line.discriminator),
                blank,
            );
            add(&mut sum.count, line.count, weight);
            for call in &line.calls {
                let blank = || super::Call { count: 0, ..call.clone() };
                add(&mut entry(&mut sum.calls, |own| own.name == call.name, blank).count, call.count, weight);
            }
        }
        for inlinee in &other.inlinees {
            let blank = || super::Inlinee { site: inlinee.site.clone(), body: inlinee.body.blank_like() };
            entry(&mut self.inlinees, |own| own.site == inlinee.site, blank).body.add(&inlinee.body, weight);
        }
        for vtable in &other.vtables {
            let blank = || super::Vtable { count: 0, ..vtable.clone() };
            add(
                &mut entry(&mut self.vtables, |own| own.site == vtable.site, blank).count,
                vtable.count,
                weight,
            );
        }
        true
    }

    fn counts(&self, counts: &mut Vec<u64>) {
        counts.extend(self.lines.iter().map(|line| line.count));
        self.inlinees
            .iter()
            .filter(|inlinee| inlinee.body.attributes & 4 == 0)
            .for_each(|inlinee| inlinee.body.counts(counts));
    }

    fn write(&self, out: &mut Vec<u8>, depth: usize, checksums: bool) {
        let start = |line: u32, discriminator: u32| {
            format!("{:depth$}{}: ", "", location(line, discriminator)).into_bytes()
        };
        let named = |name: &Text, count: u64| [&name.0, format!(":{count}").as_bytes()].concat();
        for inlinee in &self.inlinees {
            let Frame { line, discriminator, name } = &inlinee.site;
            out.extend(
                [start(*line, *discriminator), named(name, inlinee.body.total), b"\n".into()].concat(),
            );
            inlinee.body.write(out, depth + 1, checksums);
        }
        for line in &self.lines {
            out.extend([start(line.line, line.discriminator), line.count.to_string().into()].concat());
            line.calls
                .iter()
                .for_each(|call| out.extend([b" ".into(), named(&call.name, call.count)].concat()));
            out.push(b'\n');
        }
        for super::Vtable { site, count } in &self.vtables {
            out.extend(
                [
                    start(site.line, site.discriminator),
                    b"vtables ".into(),
                    named(&site.name, *count),
                    b"\n".into(),
                ]
                .concat(),
            );
        }
        if checksums {
            out.extend(format!("{:depth$}!CFGChecksum: {}\n", "", self.checksum).bytes());
        }
        if self.attributes != 0 {
            out.extend(format!("{:depth$}!Attributes: {}\n", "", self.attributes).bytes());
        }
    }
}

fn location(line: u32, discriminator: u32) -> String {
    if discriminator == 0 { line.to_string() } else { format!("{line}.{discriminator}") }
}

impl Model {
    /// The sum of weighted profiles that are all MD5 or all not, sorted.
    pub fn sum<'a>(inputs: impl IntoIterator<Item = (&'a Self, u64)>) -> Self {
        let (mut sum, mut functions) = (Self::default(), BTreeMap::new());
        for (input, weight) in inputs {
            sum.flags.extend(input.flags.iter().cloned());
            sum.symbols.extend(input.symbols.iter().cloned());
            sum.symbol_guids.extend(input.symbol_guids.iter().cloned());
            for Function { name, context, head, body } in &input.functions {
                let (heads, bodies) =
                    functions.entry((name, context)).or_insert_with(|| (0, body.blank_like()));
                if bodies.add(body, weight) {
                    add(heads, *head, weight);
                }
            }
        }
        let function = |((name, context), (head, body)): ((&Option<Text>, &Vec<Frame>), _)| Function {
            name: name.clone(),
            context: context.clone(),
            head,
            body,
        };
        Self { functions: functions.into_iter().map(function).collect(), ..sum }.sorted()
    }

    /// The same with its repeats added up, sorted.
    pub fn tidied(&self) -> Self {
        Self::sum([(self, 1)])
    }

    /// The same with GUIDs for names, tidied.
    pub fn hashed(&self) -> Self {
        let (mut hashed, mut has_unique) = (self.clone(), false);
        if hashed.flags.insert("md5".into()) {
            let mut hash = |name: &mut Text| {
                has_unique |= name.0.windows(8).any(|window| window == b".__uniq.");
                *name = Text(Guid::of(&name.0).to_string().into());
            };
            for function in &mut hashed.functions {
                function
                    .name
                    .iter_mut()
                    .chain(function.context.iter_mut().map(|frame| &mut frame.name))
                    .for_each(&mut hash);
            }
            hashed.for_each_body(&mut |body| {
                body.lines.iter_mut().flat_map(|line| &mut line.calls).for_each(|call| hash(&mut call.name));
                body.inlinees.iter_mut().for_each(|inlinee| hash(&mut inlinee.site.name));
                body.vtables.iter_mut().for_each(|vtable| hash(&mut vtable.site.name));
            });
        }
        hashed.flags.extend(has_unique.then(|| "uniq".into()));
        hashed.tidied()
    }

    /// Keeps the low `bits` of each discriminator inside a function. What then coincides is left repeated.
    pub fn mask(&mut self, bits: u32) {
        self.for_each_body(&mut |body| {
            let sites = body
                .inlinees
                .iter_mut()
                .map(|inlinee| &mut inlinee.site)
                .chain(body.vtables.iter_mut().map(|vtable| &mut vtable.site));
            let discriminators = sites
                .map(|site| &mut site.discriminator)
                .chain(body.lines.iter_mut().map(|line| &mut line.discriminator));
            discriminators.for_each(|discriminator| *discriminator &= u32::MAX >> (32 - bits));
        });
    }

    /// The summary at `cutoffs`.
    pub fn summary(&self, cutoffs: &[u32]) -> Summary {
        let by_leaf = |function: &Function| Function {
            name: Some(function.leaf().clone()),
            context: Vec::new(),
            ..function.clone()
        };
        let functions = Self { functions: self.functions.iter().map(by_leaf).collect(), ..Self::default() }
            .tidied()
            .functions;
        let mut counts = Vec::new();
        functions.iter().for_each(|function| function.body.counts(&mut counts));
        counts.sort_by(|a, b| b.cmp(a));
        let sum = |counts: &[u64]| counts.iter().fold(0u64, |sum, &count| sum.wrapping_add(count));
        let (total, mut taken) = (sum(&counts), 0);
        let mut cutoff = |per_million: u32| {
            while taken < counts.len()
                && u128::from(sum(&counts[..taken])) < u128::from(total) * u128::from(per_million) / 1_000_000
            {
                taken += counts[taken..].iter().take_while(|&&count| count == counts[taken]).count();
            }
            Cutoff {
                per_million,
                min_count: counts[..taken].last().copied().unwrap_or(0),
                num_counts: taken as u64,
            }
        };
        Summary {
            total_count: total,
            max_count: counts.first().copied().unwrap_or(0),
            max_function_count: functions.iter().map(|function| function.head).max().unwrap_or(0),
            num_counts: counts.len() as u64,
            num_functions: functions.len() as u64,
            cutoffs: cutoffs.iter().map(|&per_million| cutoff(per_million)).collect(),
        }
    }

    /// What a compiler loads of a tidy profile for a module with `names`: each function or context of
    /// such a name, and each context that continues one of those.
    pub fn module(&self, names: &[Text]) -> Self {
        let anchors = || self.functions.iter().filter(|function| names.contains(function.leaf()));
        let continues = |function: &Function, anchor: &Function| match anchor.context.split_last() {
            Some((leaf, callers)) => {
                function.context.starts_with(callers)
                    && function.context.get(callers.len()).map(|frame| &frame.name) == Some(&leaf.name)
            }
            None => function.name == anchor.name,
        };
        let loaded =
            self.functions.iter().filter(|function| anchors().any(|anchor| continues(function, anchor)));
        Self { flags: self.flags.clone(), functions: loaded.cloned().collect(), ..Self::default() }
    }

    /// A text profile with everything in the order of the lists, and inlinees before lines.
    pub fn to_text(&self) -> Vec<u8> {
        let markers = ["fs", "partial", "md5", "uniq"].into_iter().filter(|flag| self.has(flag));
        let mut out: Vec<u8> =
            markers.flat_map(|flag| format!("# profseal: {flag}\n").into_bytes()).collect();
        for function in &self.functions {
            if let Some((_, callers)) = function.context.split_last() {
                out.push(b'[');
                for frame in callers {
                    out.extend(
                        [
                            &frame.name.0,
                            format!(":{} @ ", location(frame.line, frame.discriminator)).as_bytes(),
                        ]
                        .concat(),
                    );
                }
            }
            out.extend(&function.leaf().0);
            out.extend(
                format!(
                    "{}:{}:{}\n",
                    if function.name.is_some() { "" } else { "]" },
                    function.body.total,
                    function.head
                )
                .bytes(),
            );
            function.body.write(&mut out, 1, self.has("probe"));
        }
        self.symbols
            .iter()
            .for_each(|symbol| out.extend([b"# profseal: symbol ", &symbol.0[..], b"\n"].concat()));
        out
    }
}
