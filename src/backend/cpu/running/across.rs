//! The step across: from the sums of columns to those of windows.

use arrayvec::ArrayVec;

use super::prefix::{MOST_LINES, Prefixes};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, Line, LineBuffer};
use crate::backend::cpu::memory::Grid;
use crate::backend::cpu::sheet::Sheet;
use crate::backend::cpu::tuning::{CACHE_LINE, LEAST_RUN_STEP, MOST_REREADS_ACROSS};
use crate::error::Result;

type Lines<'a> = ArrayVec<&'a [u8], MOST_LINES>;

/// How many taps to add up first, so that a window takes the fewest loads in at most two passes. `None` for a window
/// that costs less as the difference of two prefix sums.
fn group_for(size: usize) -> Option<usize> {
    if size <= MOST_LINES {
        return Some(1);
    }
    let lines = |group: usize| size / group + size % group;
    [2, 3, 4, 5].into_iter().filter(|&group| lines(group) <= MOST_LINES).min_by_key(|&group| group + lines(group))
}

#[derive(Default)]
pub struct Across {
    prefixes: Buffer,
    windows: LineBuffer,
    picked: LineBuffer,
}

impl Across {
    /// Takes `rows` rows that lie `spacing` apart, and returns their results' sums, packed.
    pub fn reduce<'a>(
        &'a mut self,
        loops: &dyn Prefixes,
        sheet: &Sheet,
        layout: Layout,
        mut sums: Line<'a>,
        rows: usize,
        spacing: usize,
    ) -> Result<Line<'a>> {
        let Sheet { channels, pitch, windows, size, step, dilation, .. } = *sheet;
        let (lag, field) = (dilation * channels, layout.field_bytes);
        let row_step = if rows == 1 { 0 } else { spacing * pitch };
        if lag == 1 && step >= LEAST_RUN_STEP && size <= step.saturating_mul(MOST_REREADS_ACROSS) {
            let mut totals = self.picked.fresh(layout, rows * windows)?;
            for plane in 0..layout.planes {
                for (row, to) in totals.plane(plane).chunks_mut(windows * field).take(rows).enumerate() {
                    loops.add_runs(sums.skip(row * row_step).plane(plane), size, step, to);
                }
            }
            return Ok(self.picked.line());
        }
        let len = ((rows - 1) * row_step + (windows - 1) * step + 1) * channels;
        if size > 1 {
            let mut everywhere = self.windows.fresh(layout, len)?;
            for plane in 0..layout.planes {
                let to = &mut everywhere.plane(plane)[..len * field];
                let from = sums.plane(plane);
                if let Some(group) = group_for(size) {
                    // Each window is some groups of neighbouring taps, and the taps that are left over.
                    let (tap, groups) = (|tap: usize| &from[tap * lag * field..], size / group);
                    let mut grouped = from;
                    if group > 1 {
                        let partial = self.prefixes.items((len + (groups - 1) * group * lag) * field)?;
                        loops.add(&(0..group).map(tap).collect::<Lines>(), partial);
                        grouped = partial;
                    }
                    let whole = (0..groups).map(|number| &grouped[number * group * lag * field..]);
                    loops.add(&whole.chain((groups * group..size).map(tap)).collect::<Lines>(), to);
                    continue;
                }
                // The zeros in front are the sums of no columns. There are enough to keep the others aligned.
                let zeros = (lag * field).next_multiple_of(CACHE_LINE);
                let prefixes = self.prefixes.items::<u8>(zeros + (len + (size - 1) * lag) * field)?;
                prefixes[..zeros].fill(0);
                loops.scan(from, lag, &mut prefixes[zeros..]);
                loops.differences(&prefixes[zeros - lag * field..], size * lag, to);
            }
            sums = self.windows.line();
        }
        if len == rows * windows * channels {
            return Ok(sums);
        }
        let (counts, strides) = ([channels, windows, rows], [1, step * channels, row_step * channels]);
        let mut picked = self.picked.fresh(layout, channels * windows * rows)?;
        for plane in 0..layout.planes {
            Grid::within(sums.plane(plane), field, counts, strides).gather(picked.plane(plane));
        }
        Ok(self.picked.line())
    }
}
