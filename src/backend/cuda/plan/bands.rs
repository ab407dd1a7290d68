//! Cuts the rows into bands, for the kernels whose blocks slide a window down them.

use crate::backend::cuda::tuning::{self, LONGEST_SLIDING_STEP};
use crate::problem::Axis;

/// A band's rows are counted in 32 bits.
const MAX_BAND_ROWS: usize = 1 << 30;

/// The rows of results in a band that finish soonest, where the GPU holds `resident` blocks.
pub fn band_for(rows: &Axis, side_by_side: usize, resident: usize) -> usize {
    let start = rows.size / 2 + tuning::SLIDING_START_ROWS;
    if rows.step > rows.size + start {
        return 1;
    }
    let height = |band: usize| (band - 1) * rows.step + start;
    let band_in = |waves: usize| {
        let bands = (waves * resident / side_by_side).max(1);
        rows.results.div_ceil(bands).next_multiple_of(LONGEST_SLIDING_STEP).min(MAX_BAND_ROWS / rows.step)
    };
    let time = |&band: &usize| {
        side_by_side.saturating_mul(rows.results.div_ceil(band)).div_ceil(resident).saturating_mul(height(band))
    };
    let waves = (height(band_in(1)) / (start * tuning::SLIDING_STARTS_PER_BAND)).max(1);
    (waves..waves + tuning::SLIDING_WAVES).map(band_in).min_by_key(time).unwrap_or(1)
}
