//! The page about a plan's weighted profile.

use std::cmp::Reverse;

use askama::Template;

use super::cells::{Count, Share};
use super::{Heading, render};
use crate::inspect::{self, Options};
use crate::plan::Profile;
use crate::{Code, Diagnostic, Result};

const ATOMS_SHOWN: usize = 50;
const JOINS_SHOWN: usize = 100;

#[derive(Template)]
#[template(path = "report/plan.html")]
struct Page<'a> {
    heading: Heading<'a>,
    profile: &'a Profile,
    code_bytes: Count,
    classes: Vec<Class<'a>>,
    atoms: Shown<Atom<'a>>,
    joins: Shown<Join<'a>>,
}

/// The first `rows` of `all`.
struct Shown<T> {
    rows: Vec<T>,
    all: Count,
}

struct Class<'a> {
    name: &'a str,
    bytes: Count,
    weight: Count,
    share: Share,
}

struct Atom<'a> {
    offset: u128,
    class: Class<'a>,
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
    let (profile, heading) =
        (Profile::read(file)?, Heading { title, report: inspect::plan::check(file, options)? });
    let text = profile.to_string();
    let class = |name, bytes, weight| Class {
        name,
        bytes: Count(bytes),
        weight: Count(weight),
        share: Share::of(weight, profile.weighted_bytes()),
    };
    let atom = |[start, end, name, site, _, count, weight]: [_; 7]| Atom {
        offset: number(start),
        class: class(name, number(end).saturating_sub(number(start)), number(weight)),
        count: Count(number(count)),
        site: describe_site(&profile, site),
    };
    let join = |[_, name, verdict, executions, accesses]: [_; 5]| Join {
        name,
        verdict,
        executions: Count(number(executions)),
        exposed_accesses: Count(number(accesses)),
    };
    let classes: Vec<Class> = records(&text, "class")
        .map(|[name, bytes, weight]| class(name, number(bytes), number(weight)))
        .collect();
    Ok(render(&Page {
        heading,
        profile: &profile,
        code_bytes: Count(classes.iter().map(|class| class.bytes.0).sum()),
        classes,
        atoms: heaviest(records(&text, "atom").filter(|atom| atom[6] != "0"), 6, ATOMS_SHOWN, atom),
        joins: heaviest(records(&text, "join"), 3, JOINS_SHOWN, join),
    }))
}

/// The fields of each record of `kind`, in a profile that has been checked.
fn records<'a, const N: usize>(text: &'a str, kind: &'a str) -> impl Iterator<Item = [&'a str; N]> {
    text.lines().filter_map(move |line| {
        let mut fields = line.strip_prefix(kind)?.strip_prefix(' ')?.split(' ');
        Some(std::array::from_fn(|_| fields.next().unwrap_or_default()))
    })
}

fn number(field: &str) -> u128 {
    field.parse().unwrap_or_default()
}

fn heaviest<'a, const N: usize, T>(
    records: impl Iterator<Item = [&'a str; N]>,
    by_field: usize,
    most: usize,
    row: impl Fn([&'a str; N]) -> T,
) -> Shown<T> {
    let mut records: Vec<_> = records.collect();
    records.sort_by_cached_key(|record| Reverse(number(record[by_field])));
    Shown { all: Count::of(records.len()), rows: records.into_iter().take(most).map(row).collect() }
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
