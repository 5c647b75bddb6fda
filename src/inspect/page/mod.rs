//! One self-contained HTML page about a file. It has no scripts, and shows only so much of a large one.

mod cells;
mod drawing;
mod plan;
mod propeller;
mod sample;

use askama::Template;

use super::{Kind, Options, Report};
use crate::{Result, Source};

/// What every page starts with.
struct Heading<'a> {
    title: &'a str,
    report: Report,
}

/// The page about a sample profile, a cluster profile or a plan's weighted profile. It has whatever
/// [`check_with`](super::check_with) finds, and fails only if the file cannot be read.
pub fn page<'a>(title: &str, source: impl Into<Source<'a>>, options: &Options) -> Result<String> {
    let source = source.into();
    match Kind::of(source.bytes) {
        Kind::Sample => sample::page(title, source, options),
        Kind::Plan => plan::page(title, source.bytes, options),
        Kind::Propeller => propeller::page(title, source.bytes, options),
    }
}

fn render(page: &impl Template) -> String {
    page.render().expect("memory takes any text")
}
