//! The page about a cluster profile, and what `propeller match` would make of it for a binary.

use std::cmp::Reverse;
use std::collections::VecDeque;

use askama::Template;
use foldhash::HashMap;

use super::cells::{Count, Label, Share};
use super::drawing::{Block, Drawing};
use super::{Heading, render};
use crate::inspect::{self, Options};
use crate::propeller::cluster::Function;
use crate::propeller::matcher::{FunctionReport, Outcome, Weights};
use crate::propeller::{Binary, Matched, Matcher, Profile};
use crate::{Diagnostic, Result, parallel};

const FUNCTIONS_SHOWN: usize = 100;
/// So many of the hottest functions that changed are drawn, and so many of the others.
const GRAPHS_SHOWN: usize = 6;

#[derive(Template)]
#[template(path = "report/propeller.html")]
struct Page<'a> {
    heading: Heading<'a>,
    functions: usize,
    /// Matched, inferred and lost, if there is a binary.
    shares: Option<[Share; 3]>,
    rows: Vec<Row>,
    graphs: Vec<Graph<'a>>,
}

/// A function of either profile.
#[derive(Clone, Copy)]
struct Entry<'a> {
    name: &'a [u8],
    weight: u128,
    lines: Option<&'a Function>,
    report: Option<&'a FunctionReport>,
}

struct Row {
    label: Label,
    weight: Count,
    share: Share,
    /// With the shares of its own weight that are matched, inferred and lost.
    outcome: Option<(Outcome, [Share; 3])>,
    old_name: Option<Label>,
}

struct Graph<'a> {
    label: Label,
    drawing: Drawing,
    report: Option<&'a FunctionReport>,
}

impl Graph<'_> {
    fn class(&self, block: &Block) -> &'static str {
        match self.report {
            None => "",
            Some(report) if report.outcome == Outcome::Unchanged => "matched",
            Some(report) if report.blocks.iter().any(|&(_, new)| new == block.id.base) => "matched",
            Some(_) => "inferred",
        }
    }
}

pub(super) fn page(title: &str, file: &[u8], options: &Options) -> Result<String> {
    let (mut report, stale) = (inspect::propeller::check(file, options)?, Profile::read(file)?);
    let matched = options.binary.map(|binary| refresh(&stale, binary, options.old_binary)).transpose()?;
    let mut entries =
        matched.as_ref().map_or_else(|| stale.functions.iter().map(as_it_is).collect(), entries);
    report
        .findings
        .extend(matched.iter().flat_map(|matched| &matched.warnings).cloned().map(Diagnostic::warning));
    entries.sort_by_key(|entry| Reverse(entry.weight));

    let total: u128 = entries.iter().map(|entry| entry.weight).sum();
    let row = |entry: &Entry| Row {
        label: Label::new(entry.name),
        weight: Count(entry.weight),
        share: Share::of(entry.weight, total),
        outcome: entry.report.map(|report| (report.outcome, shares(report.weights, entry.weight))),
        old_name: entry
            .report
            .and_then(|report| report.old_name.as_deref())
            .filter(|&old| old != entry.name)
            .map(Label::new),
    };
    let weights = matched.as_ref().map(|matched| matched.report.weights());
    Ok(render(&Page {
        heading: Heading { title, report },
        functions: entries.len(),
        shares: weights.map(|weights| shares(weights, weights.matched + weights.lost)),
        rows: entries.iter().take(FUNCTIONS_SHOWN).map(row).collect(),
        graphs: graphs(&entries),
    }))
}

fn refresh(stale: &Profile, binary: &[u8], old_binary: Option<&[u8]>) -> Result<Matched> {
    let (binary, old_binary) = (Binary::open(binary)?, old_binary.map(Binary::open).transpose()?);
    let mut matcher = Matcher::new(&binary);
    matcher.old_binary = old_binary.as_ref();
    matcher.run(stale)
}

fn as_it_is(function: &Function) -> Entry<'_> {
    Entry { name: function.name(), weight: function.weight(), lines: Some(function), report: None }
}

fn entries(matched: &Matched) -> Vec<Entry<'_>> {
    // Static functions may share a name, and both lists have them in one order.
    let mut by_name = HashMap::<&[u8], VecDeque<&Function>>::default();
    matched
        .profile
        .functions
        .iter()
        .for_each(|function| by_name.entry(function.name()).or_default().push_back(function));
    let entries = matched.report.functions.iter().map(|report| {
        let Weights { matched, inferred, lost } = report.weights;
        Entry {
            name: report.new_name.as_deref().or(report.old_name.as_deref()).unwrap_or_default(),
            weight: (matched + lost).max(inferred),
            lines: report.new_name.as_deref().and_then(|name| by_name.get_mut(name)?.pop_front()),
            report: Some(report),
        }
    });
    entries.collect()
}

fn shares(Weights { matched, inferred, lost }: Weights, of: u128) -> [Share; 3] {
    [matched, inferred, lost].map(|weight| Share::of(weight, of))
}

/// `entries` are by falling weight.
fn graphs<'a>(entries: &[Entry<'a>]) -> Vec<Graph<'a>> {
    let drawable = entries.iter().filter(|entry| entry.lines.is_some_and(|lines| lines.counts.len() > 1));
    let (changed, others): (Vec<&Entry>, Vec<&Entry>) =
        drawable.partition(|entry| entry.report.is_some_and(|report| report.outcome != Outcome::Unchanged));
    let chosen: Vec<&Entry> =
        [changed, others].into_iter().flat_map(|kind| kind.into_iter().take(GRAPHS_SHOWN)).collect();
    let graph = |entry: &&Entry<'a>| {
        Some(Graph {
            label: Label::new(entry.name),
            drawing: Drawing::new(&entry.lines?.counts)?,
            report: entry.report,
        })
    };
    parallel::map(&chosen, graph).into_iter().flatten().collect()
}
