//! A tile's states after it has been reduced down: a row for each window along [`OUTER`](crate::problem::OUTER).

use super::line::LineMut;
use crate::problem::{CHANNELS, INNER, Problem};

/// How the elements along [`INNER`] enter a row of states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    /// Each has its own state, and neighbouring windows share them.
    Spread,
    /// Each window has states for this many positions, and its taps wrap around over them.
    Wrapped(usize),
    /// Wrapped, where each window is one contiguous row, so that one call takes many windows.
    Rows(usize),
    /// For very long windows along one row. The row is wound into turns of this many positions, and each position's
    /// state holds the elements below it in as many turns as a window has whole. What remains across is a short window.
    Coiled(usize),
}

/// The layout of a sheet's rows, and the windows that remain to be reduced across them, in positions. A position has a
/// state for each channel. Positions without an element are empty, so that padding needs no case of its own.
#[derive(Clone, Copy)]
pub struct Sheet {
    pub loading: Loading,
    pub channels: usize,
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
        let width = match loading {
            Loading::Spread => return Self::spread(tile),
            Loading::Coiled(width) => {
                let spread = Self::spread(tile);
                let size = spread.size.min(width + spread.size % width);
                let pitch = ((spread.windows - 1) * spread.step + size).next_multiple_of(width);
                return Self { loading, before: 0, filled: pitch, pitch, size, ..spread };
            }
            Loading::Wrapped(width) | Loading::Rows(width) => width,
        };
        let (channels, windows) = (tile.axes[CHANNELS].len, tile.axes[INNER].results);
        let filled = windows * width;
        Self { loading, channels, before: 0, filled, pitch: filled, windows, size: width, step: width, dilation: 1 }
    }

    pub fn spread(tile: &Problem) -> Self {
        let x = &tile.axes[INNER];
        let (channels, windows) = (tile.axes[CHANNELS].len, x.results);
        // Taps that are padding in every window are dropped.
        let (mut before, mut size) = (x.start.unsigned_abs(), x.size);
        if x.dilation == 1 {
            let live = x.live_taps();
            (before, size) = (before - live.start, live.len());
        }
        let span = (size - 1) * x.dilation + 1;
        let step = if windows == 1 { span } else { x.step };
        let pitch = (windows - 1 + span.div_ceil(step)) * step;
        Self {
            loading: Loading::Spread,
            channels,
            before,
            filled: x.len,
            pitch,
            windows,
            size,
            step,
            dilation: x.dilation,
        }
    }

    /// In states.
    pub fn row_stride(&self) -> usize {
        self.pitch * self.channels
    }

    /// The first state of a row that holds elements.
    pub fn start(&self, row: usize) -> usize {
        (row * self.pitch + self.before) * self.channels
    }

    pub fn clear_padding(&self, states: &mut LineMut, rows: usize) {
        let Self { channels, before, filled, pitch, .. } = *self;
        states.clear(before * channels);
        for row in 0..rows {
            let gap = pitch - filled - if row + 1 == rows { before } else { 0 };
            states.skip(self.start(row) + filled * channels).clear(gap * channels);
        }
    }
}
