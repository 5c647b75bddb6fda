//! The page about a plan's weighted profile.

use std::cmp::Reverse;

use askama::Template;

use super::cells::{Count, Share};
use super::{Heading, render};
use crate::inspect::Options;
use crate::inspect::plan::Description;
use crate::plan::{self, Profile};
use crate::{Code, Diagnostic, Result};

const ATOMS_SHOWN: usize = 50;
const JOINS_SHOWN: usize = 100;

#[derive(Template)]
#[template(path = "report/plan.html")]
struct Page<'a> {
    heading: Heading<'a>,
    profile: &'a Profile,
    code_bytes: Count,
    classes: Vec<Class>,
    atoms: Shown<Atom>,
    joins: Shown<Join<'a>>,
}

/// The first `rows` of `all`.
struct Shown<T> {
    rows: Vec<T>,
    all: Count,
}

struct Class {
    name: &'static str,
    bytes: Count,
    weight: Count,
    share: Share,
}

struct Atom {
    offset: u64,
    class: Class,
    count: Count,
    site: String,
}

struct Join<'a> {
    name: &'a str,
    verdict: &'a str,
    executions: Count,
    exposed_accesses: Count,
}

pub(super) fn page(title: &str, file: &[u8], options: &Options) -> Result<String> {
    if !Profile::recognizes(file) {
        return Err(Diagnostic::new(
            Code::WrongKind,
            "this is a plan, and a page is about its weighted profile",
        )
        .with_help("`profseal plan profile` makes one"));
    }
    let profile = Profile::read(file)?;
    let records = profile.records()?;
    let class = |class: plan::Class, bytes: u64, weight: u64| Class {
        name: class.name(),
        bytes: Count(bytes.into()),
        weight: Count(weight.into()),
        share: Share::of(weight, profile.weighted_bytes()),
    };
    let ran = records.atoms.iter().filter(|atom| atom.weight > 0);
    let atoms = Shown::heaviest(ran.map(|atom| (atom.weight, atom)), ATOMS_SHOWN, |atom| Atom {
        offset: atom.span.0,
        class: class(atom.class, atom.span.1 - atom.span.0, atom.weight),
        count: Count(atom.count.into()),
        site: describe_site(&profile, atom.site),
    });
    let joins = records.joins.values().map(|join| (join.executions, join));
    let joins = Shown::heaviest(joins, JOINS_SHOWN, |join| Join {
        name: join.name,
        verdict: join.verdict,
        executions: Count(join.executions.into()),
        exposed_accesses: Count(join.exposed_accesses.into()),
    });
    Ok(render(&Page {
        heading: Heading { title, report: Description::of(&profile).report(options) },
        profile: &profile,
        code_bytes: Count(records.code_bytes.into()),
        classes: records.classes.iter().map(|&(name, bytes, weight)| class(name, bytes, weight)).collect(),
        atoms,
        joins,
    }))
}

impl<T> Shown<T> {
    fn heaviest<R>(weighed: impl Iterator<Item = (u64, R)>, most: usize, row: impl Fn(R) -> T) -> Self {
        let mut weighed: Vec<_> = weighed.collect();
        weighed.sort_by_key(|&(weight, _)| Reverse(weight));
        let all = Count::of(weighed.len());
        Self { all, rows: weighed.into_iter().take(most).map(|(_, record)| row(record)).collect() }
    }
}

/// `edge:7:1` as `loop, arm 1`.
fn describe_site(profile: &Profile, site: &str) -> String {
    let mut fields = site.split(':');
    let [kind, label, index] = std::array::from_fn(|_| fields.next().unwrap_or_default());
    let block =
        label.parse().ok().and_then(|label| profile.blocks.get(&label)).map_or(label, |block| &block.name);
    match kind {
        "inst" => format!("{block}, instruction {index}"),
        "trap" => format!("{block}, trap of instruction {index}"),
        "edge" => format!("{block}, arm {index}"),
        _ => format!("{block}, {kind}"),
    }
}
