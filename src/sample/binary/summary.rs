//! The summary's bytes.

use crate::cursor::Cursor;
use crate::sample::summary::{Cutoff, Summary};
use crate::{Code, Result, leb128, limits};

pub(super) fn read(cursor: &mut Cursor) -> Result<Summary> {
    Ok(Summary {
        total_count: cursor.number()?,
        max_count: cursor.number()?,
        max_function_count: cursor.number()?,
        num_counts: cursor.number()?,
        num_functions: cursor.number()?,
        cutoffs: (0..cutoff_count(cursor)?)
            .map(|_| {
                Ok(Cutoff {
                    per_million: cursor.small()?,
                    min_count: cursor.number()?,
                    num_counts: cursor.number()?,
                })
            })
            .collect::<Result<_>>()?,
    })
}

fn cutoff_count(cursor: &mut Cursor) -> Result<usize> {
    let (position, count) = (cursor.position(), cursor.count(3, "cutoffs")?);
    if count > limits::CUTOFFS {
        return Err(cursor.error_at(
            position,
            Code::Limit,
            format!("found {count} cutoffs, past the limit of {}", limits::CUTOFFS),
        ));
    }
    Ok(count)
}

pub(super) fn write(summary: &Summary) -> Vec<u8> {
    let Summary { total_count, max_count, max_function_count, num_counts, num_functions, ref cutoffs } =
        *summary;
    let totals =
        [total_count, max_count, max_function_count, num_counts, num_functions, cutoffs.len() as u64];
    let cutoffs =
        cutoffs.iter().flat_map(|cutoff| [cutoff.per_million.into(), cutoff.min_count, cutoff.num_counts]);
    let mut out = Vec::new();
    totals.into_iter().chain(cutoffs).for_each(|number| leb128::write(&mut out, number));
    out
}
