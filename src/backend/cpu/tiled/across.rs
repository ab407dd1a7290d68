//! The second step: reduces some rows of a sheet across, into one state for each result.

use std::mem;

use arrayvec::ArrayVec;

use super::loops::FOLD_FACTORS;
use super::tiers::Tier;
use crate::backend::cpu::line::{Line, LineBuffer};
use crate::backend::cpu::memory::Grid;
use crate::backend::cpu::sheet::Sheet;
use crate::error::Result;

#[derive(Default)]
pub struct Space([LineBuffer; 3]);

/// Returns the results' states, packed, and how many merges deep this step was.
pub fn reduce<'a>(
    tier: &Tier,
    sheet: &Sheet,
    states: Line<'a>,
    rows: usize,
    space: &'a mut Space,
) -> Result<(Line<'a>, usize)> {
    let Sheet { channels, windows, mut size, mut step, dilation, .. } = *sheet;
    let windows_per_row = sheet.pitch / step;
    let last_window = (rows - 1) * windows_per_row + windows - 1;
    let [mut folded, mut merged, mut spare] = space.0.each_mut();
    let mut depth = 0;

    // A factor that the size and the step share shrinks the line.
    for factor in FOLD_FACTORS {
        while channels == 1 && dilation == 1 && size.is_multiple_of(factor) && step.is_multiple_of(factor) {
            (size, step) = (size / factor, step / factor);
            let (from, len) = (if depth == 0 { states } else { folded.line() }, last_window * step + size);
            tier.loops.fold(factor, from, spare.fresh(tier.layout, len)?, len);
            mem::swap(&mut folded, &mut spare);
            depth += factor - 1;
        }
    }

    // Each pass makes windows at every position from the shorter ones of the pass before.
    let (singles, tap, mut length) = (if depth == 0 { states } else { folded.line() }, dilation * channels, 1);
    while length < size {
        let shorter = if length == 1 { singles } else { merged.line() };
        let mut parts = ArrayVec::<Line, 4>::new();
        let longer;
        if tier.idempotent {
            longer = size.min(parts.capacity() * length);
            let starts = (0..longer.div_ceil(length)).map(|part| (part * length).min(longer - length));
            starts.for_each(|start| parts.push(shorter.skip(start * tap)));
        } else {
            // Horner's rule on the bits of the size.
            longer = size >> (size.ilog2() - length.ilog2() - 1);
            parts.extend([shorter, shorter.skip(length * tap)]);
            parts.extend((longer % 2 == 1).then(|| singles.skip(2 * length * tap)));
        }
        let len = (last_window * step + 1) * channels + (size - longer) * tap;
        tier.loops.merge(&parts, spare.fresh(tier.layout, len)?, len);
        (length, depth) = (longer, depth + parts.len() - 1);
        drop(parts);
        mem::swap(&mut merged, &mut spare);
    }
    let states = if size == 1 { singles } else { merged.line() };

    // Where the step or the rows' padding leaves gaps, the wanted windows are picked out.
    if (windows == 1 || step == 1) && (rows == 1 || windows_per_row * step == windows) {
        return Ok((states, depth));
    }
    let (counts, strides) = ([channels, windows, rows], [1, step * channels, windows_per_row * step * channels]);
    let mut picked = spare.fresh(tier.layout, channels * windows * rows)?;
    for plane in 0..tier.layout.planes {
        Grid::within(states.plane(plane), tier.layout.field_bytes, counts, strides).gather(picked.plane(plane));
    }
    Ok((spare.line(), depth))
}
