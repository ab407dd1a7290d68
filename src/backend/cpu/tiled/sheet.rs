//! A tile's states after it has been reduced down: a row for each window along [`OUTER`](crate::problem::OUTER).

use super::plan::Loading;
use crate::problem::{INNER, LANES, Problem};

/// The layout of a sheet's rows, and the windows that remain to be reduced across them, in positions. A position has a
/// state for each lane. Positions without an element are empty, so that padding needs no case of its own.
#[derive(Clone, Copy)]
pub struct Sheet {
    pub lanes: usize,
    /// The empty positions that a row starts with.
    pub before: usize,
    /// The positions after those, which hold elements.
    pub filled: usize,
    /// A multiple of the step, so that the windows run on from row to row.
    pub pitch: usize,
    pub windows: usize,
    pub size: usize,
    pub step: usize,
    pub dilation: usize,
}

impl Sheet {
    pub fn new(tile: &Problem, loading: Loading) -> Self {
        let x = &tile.axes[INNER];
        let (lanes, windows) = (tile.axes[LANES].len, x.results);
        if let Loading::Wrapped(width) | Loading::Rows(width) = loading {
            let filled = windows * width;
            return Self { lanes, before: 0, filled, pitch: filled, windows, size: width, step: width, dilation: 1 };
        }
        // Taps that are padding in every window are dropped.
        let (mut before, mut size) = (x.start.unsigned_abs(), x.size);
        if x.dilation == 1 {
            let dropped = x.window_start(windows - 1).min(0).unsigned_abs();
            size = size.min(before + x.len) - dropped;
            before -= dropped;
        }
        let span = (size - 1) * x.dilation + 1;
        let step = if windows == 1 { span } else { x.step };
        let pitch = (windows - 1 + span.div_ceil(step)) * step;
        Self { lanes, before, filled: x.len, pitch, windows, size, step, dilation: x.dilation }
    }

    /// In states.
    pub fn row_stride(&self) -> usize {
        self.pitch * self.lanes
    }
}
