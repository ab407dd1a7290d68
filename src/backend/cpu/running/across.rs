//! The step across: from the sums of columns to those of windows.

use super::prefix::{MOST_TAPS, Prefixes};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, Line, LineBuffer};
use crate::backend::cpu::memory::Grid;
use crate::backend::cpu::sheet::Sheet;
use crate::backend::cpu::tuning::{CACHE_LINE, LEAST_RUN_STEP, MOST_REREADS_ACROSS};
use crate::error::Result;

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
                if size <= MOST_TAPS {
                    loops.add_taps(sums.plane(plane), size, lag, to);
                    continue;
                }
                // The zeros in front are the sums of no columns. There are enough to keep the others aligned.
                let zeros = (lag * field).next_multiple_of(CACHE_LINE);
                let prefixes = self.prefixes.items::<u8>(zeros + (len + (size - 1) * lag) * field)?;
                prefixes[..zeros].fill(0);
                loops.scan(sums.plane(plane), lag, &mut prefixes[zeros..]);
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
