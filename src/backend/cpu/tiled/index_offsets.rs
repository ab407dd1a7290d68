//! The indices of the elements that a call of the loops takes.

use crate::error::Result;
use crate::problem::Problem;

/// What each element of a run adds to the index of the run's first. It is kept from tile to tile.
#[derive(Default)]
pub struct IndexOffsets {
    pub offsets: Vec<i64>,
    /// The channels and the period that they were listed for.
    layout: (usize, usize),
}

impl IndexOffsets {
    /// After `period` positions, the next row begins.
    pub fn list(
        &mut self,
        problem: &Problem,
        channels: usize,
        dilation: usize,
        period: usize,
        positions: usize,
    ) -> Result<()> {
        if self.layout == (channels, period) && self.offsets.len() >= positions * channels {
            return Ok(());
        }
        let [channel_weight, x_weight, y_weight, _] = problem.axes.each_ref().map(|axis| axis.index_weight);
        self.layout = (channels, period);
        self.offsets.clear();
        self.offsets.try_reserve_exact(positions * channels)?;
        for row in 0..positions.div_ceil(period) {
            for position in 0..period.min(positions) {
                let first = row as i64 * y_weight + (position * dilation) as i64 * x_weight;
                self.offsets.extend((0..channels as i64).map(|channel| first + channel * channel_weight));
            }
        }
        Ok(())
    }
}
