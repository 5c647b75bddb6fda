//! The page about a sample profile.

use std::cmp::Reverse;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use askama::Template;

use super::cells::{Count, Label, Share};
use super::{Heading, render};
use crate::inspect::sample::{Match, examine};
use crate::inspect::{Description, Options};
use crate::sample::{Body, Cutoff, Function, Location, Name, NameId, Profile, Summary, Thresholds};
use crate::{Result, Source};

const FUNCTIONS_SHOWN: usize = 100;
const NAMES_SHOWN: usize = 15;
/// Of each function, and likewise of its callers.
const INLINEES_SHOWN: usize = 25;

#[derive(Template)]
#[template(path = "report/sample.html")]
struct Page<'a> {
    heading: &'a Heading<'a>,
    unit: &'static str,
    functions: usize,
    summary: &'a Summary,
    hot: Option<&'a Cutoff>,
    matched: Option<&'a Match>,
    by_name: Vec<Row>,
    hottest: Vec<HotFunction>,
}

struct Row {
    label: Label,
    samples: Count,
    share: Share,
    is_orphan: bool,
}

struct HotFunction {
    row: Row,
    entries: Count,
    /// The nearest first.
    callers: Vec<(Label, Location)>,
    /// Parents first, and siblings by falling total.
    inlinees: Vec<Inlinee>,
    left_out: usize,
}

struct Inlinee {
    row: Row,
    depth: usize,
    location: Location,
}

pub(super) fn page(title: &str, source: Source, options: &Options) -> Result<String> {
    let (audit, report) = examine(source, options)?;
    let (heading, profile) = (Heading { title, report }, &audit.profile);
    let matched = match &heading.report.description {
        Some(Description::Sample(description)) => description.matched.as_ref(),
        _ => None,
    };
    let rows = Rows { profile, matched };
    let samples: u128 = profile.records().iter().map(|record| u128::from(record.total)).sum();
    let summary = profile.contents.stated_summary.as_ref().unwrap_or(&audit.summary);
    Ok(render(&Page {
        heading: &heading,
        unit: if profile.traits().context_sensitive { "Contexts" } else { "Functions" },
        functions: profile.len(),
        summary: &audit.summary,
        hot: summary.cutoffs.iter().find(|cutoff| cutoff.per_million >= Thresholds::default().hot_cutoff),
        matched,
        by_name: rows.by_name(),
        hottest: profile
            .functions()
            .take(FUNCTIONS_SHOWN)
            .map(|function| rows.hot(&function, samples))
            .collect(),
    }))
}

fn label(name: Name) -> Label {
    Label::new(name.text().unwrap_or(format!("{name:?}").as_bytes()))
}

struct Rows<'a> {
    profile: &'a Profile,
    matched: Option<&'a Match>,
}

impl Rows<'_> {
    fn row(&self, name: NameId, samples: u64, of: u128) -> Row {
        Row {
            label: label(self.profile.contents.name(name)),
            samples: Count(samples.into()),
            share: Share::of(samples, of),
            is_orphan: self.matched.is_some_and(|matched| matched.lost_by_name[name.index()] != 0),
        }
    }

    fn by_name(&self) -> Vec<Row> {
        let own: Vec<AtomicU64> =
            (0..self.profile.contents.names.len()).map(|_| AtomicU64::default()).collect();
        self.profile.map_functions(|Function { tree, .. }| {
            for node in tree.inlinees.iter().chain([&tree.root]) {
                let add = |sum: u64| {
                    tree.lines_of(node).iter().fold(sum, |sum, line| sum.saturating_add(line.count))
                };
                own[node.name.index()].update(Relaxed, Relaxed, add);
            }
        });
        let mut own: Vec<(u64, u32)> =
            own.into_iter().map(AtomicU64::into_inner).zip(0..).filter(|&(own, _)| own != 0).collect();
        own.sort_unstable_by_key(|&(samples, name)| (Reverse(samples), name));
        let all = own.iter().map(|&(samples, _)| u128::from(samples)).sum();
        own.iter().take(NAMES_SHOWN).map(|&(samples, name)| self.row(NameId(name), samples, all)).collect()
    }

    fn hot(&self, function: &Function, of: u128) -> HotFunction {
        let mut totals: Vec<u64> = function.tree.inlinees.iter().map(|inlinee| inlinee.total).collect();
        totals.sort_unstable_by_key(|&total| Reverse(total));
        let least = totals.get(INLINEES_SHOWN - 1).copied().unwrap_or(0);
        let mut inlinees = Vec::new();
        self.list(function.body(), 0, least, function.body().total(), &mut inlinees);
        let callers = function.frames.iter().rev().skip(1).take(INLINEES_SHOWN);
        HotFunction {
            row: self.row(function.tree.root.name, function.body().total(), of),
            entries: Count(function.entry_count().into()),
            callers: callers.map(|frame| (label(function.resolve(frame.name)), frame.location)).collect(),
            left_out: totals.len() - inlinees.len(),
            inlinees,
        }
    }

    /// Lists what is inlined in `body` and has at `least` so many samples. Ties may take some more room.
    fn list(&self, body: Body, depth: usize, least: u64, of: u64, listed: &mut Vec<Inlinee>) {
        let mut inlinees: Vec<Body> = body.inlinees().filter(|inlinee| inlinee.total() >= least).collect();
        inlinees.sort_by_key(|inlinee| Reverse(inlinee.total()));
        for inlinee in inlinees {
            if listed.len() < 2 * INLINEES_SHOWN {
                let row = self.row(inlinee.name_id(), inlinee.total(), of.into());
                listed.push(Inlinee { row, depth, location: inlinee.location() });
                self.list(inlinee, depth + 1, least, of, listed);
            }
        }
    }
}
