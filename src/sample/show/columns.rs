//! LLVM's tables, whose last column is a function's name.

use std::fmt;
use std::io::Write;

use crate::sample::model::Key;
use crate::sample::profile::Profile;
use crate::stream::{Sink, stream};
use crate::{Result, parallel};

/// Each column's title, and where it starts.
pub(crate) struct Columns(pub &'static [(&'static str, usize)]);

impl Columns {
    /// Writes the titles, and for each of `rows` the cells and the name that `fill` gives.
    pub fn write<T: Sync, const N: usize>(
        &self,
        out: &mut (dyn Write + Send),
        profile: &Profile,
        rows: &[T],
        fill: impl Fn(&T) -> ([Cell; N], Key) + Sync,
    ) -> Result<()> {
        const ROWS_IN_BATCH: usize = 256;
        let mut titles = Vec::new();
        Sink::collect(&mut titles, |out| self.print(out, self.0.iter().map(|(title, _)| title)));
        titles.push(b'\n');
        out.write_all(&titles)?;
        let batches: Vec<&[T]> = rows.chunks(ROWS_IN_BATCH).collect();
        Ok(stream(&batches, parallel::lanes(256 * rows.len()), out, |batch, out| {
            for (cells, key) in batch.iter().map(&fill) {
                self.print(out, cells.iter().chain([&Cell::Empty]));
                profile.print_key(out, key);
                out.push(b'\n');
            }
        })?)
    }

    /// A cell that is too wide pushes the next along, and only a first column at 1 or more is indented.
    fn print(&self, out: &mut Sink, cells: impl Iterator<Item = impl fmt::Display>) {
        let start = out.len();
        for (cell, (_, column)) in cells.zip(self.0) {
            let end = (start + column).max(out.len() + usize::from(out.len() > start));
            out.resize(end, b' ');
            write!(out, "{cell}").expect("memory takes any text");
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Cell {
    Empty,
    Count(u64),
    Share(f64),
    CountAndPercent(u64, f64),
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Empty => Ok(()),
            Self::Count(count) => count.fmt(f),
            Self::Share(share) => write!(f, "{:.2}", Percent(share)),
            Self::CountAndPercent(count, percent) => write!(f, "{count} ({percent:.2}%)"),
        }
    }
}

/// A share, which displays as C prints it times 100, with a percent sign.
pub(crate) struct Percent(pub f64);

impl Percent {
    pub fn of(part: u64, whole: u64) -> Self {
        Self(part as f64 / whole as f64)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_nan() { f.write_str("-nan") } else { (self.0 * 100.0).fmt(f) }?;
        f.write_str("%")
    }
}

/// `part / whole`, or 0 if there is no whole.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}
