//! A problem cut into tiles of one shape, which the threads share, and the measures that plans choose the shape by.

use std::array;
use std::num::NonZeroUsize;

use super::memory::{HostProblem, Position};
use super::transposed::Bands;
use super::tuning::{MOST_TASKS, Tuning};
use crate::backend::threads::share;
use crate::error::Result;
use crate::problem::{Axis, Bundle, Follower, Problem};

pub struct Tiles {
    pub problem: Problem,
    /// A tile's results along each axis.
    pub shape: [usize; 4],
    /// How many tiles lie along each axis.
    counts: [usize; 4],
}

/// Holds one thread's work space for one call.
pub trait TileWorker {
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()>;
}

impl Tiles {
    pub fn new(problem: Problem, shape: [usize; 4]) -> Self {
        Self { problem, shape, counts: array::from_fn(|axis| problem.axes[axis].results.div_ceil(shape[axis])) }
    }

    pub fn count(&self) -> usize {
        self.counts.iter().product()
    }

    /// Tiles are numbered in the order of the memory.
    pub fn get(&self, mut number: usize) -> Problem {
        let mut tile = self.problem;
        for axis in (0..4).filter(|&axis| self.counts[axis] > 1) {
            let first = number % self.counts[axis] * self.shape[axis];
            number /= self.counts[axis];
            tile.narrow(axis, first..(first + self.shape[axis]).min(tile.axes[axis].results));
        }
        tile
    }

    /// The position of a tile's first result.
    pub fn origin(&self, mut number: usize) -> Position {
        array::from_fn(|axis| {
            let first = number % self.counts[axis] * self.shape[axis];
            number /= self.counts[axis];
            first
        })
    }

    /// Has each tile reduced once. A thread takes at least `per_task` of them at a time.
    ///
    /// # Safety
    /// The problem with these followers is fit for [`HostProblem::new`] during the call.
    pub unsafe fn run<W: TileWorker>(
        &self,
        followers: &[Follower],
        per_task: usize,
        tuning: &Tuning,
        threads: Option<NonZeroUsize>,
        new_worker: impl Fn() -> W + Sync,
    ) -> Result<()> {
        let bands = Bands::new(Bundle { lead: &self.problem, followers }, self.shape, tuning);
        let banded = bands.map(|bands| {
            Self::new(
                self.problem,
                array::from_fn(|axis| if axis == bands.target { bands.len } else { self.shape[axis] }),
            )
        });
        let pieces = banded.as_ref().unwrap_or(self);
        let count = pieces.count();
        let per_task =
            bands.map_or(per_task, |_| per_task / self.count().div_ceil(count)).max(count.div_ceil(MOST_TASKS));
        share(count.div_ceil(per_task), threads, &|tasks| {
            let (mut worker, mut staged) = (new_worker(), Default::default());
            for number in tasks.flat_map(|task| (task * per_task..count).take(per_task)) {
                let piece = pieces.get(number);
                // SAFETY: each task is handed out once, and no two pieces have a result in common.
                let piece = &mut unsafe { HostProblem::new(Bundle { lead: &piece, followers }) };
                match bands {
                    Some(bands) => {
                        bands.reduce(piece, &mut staged, |band| self.reduce_band(band, bands.target, &mut worker))?
                    }
                    None => worker.reduce_tile(piece)?,
                }
            }
            Ok(())
        })
    }

    fn reduce_band(&self, band: &mut HostProblem, axis: usize, worker: &mut impl TileWorker) -> Result<()> {
        let (results, per_tile) = (band.axes[axis].results, self.shape[axis]);
        (0..results).step_by(per_tile).try_for_each(|first| {
            band.with_piece(axis, first..results.min(first + per_tile), |tile| worker.reduce_tile(tile))
        })
    }
}

/// How many windows hold an element, roughly.
pub fn overlap(axis: &Axis) -> usize {
    axis.results.min(axis.size.div_ceil(axis.step))
}

/// The span of a window, less the padding that no window of the axis gets past.
pub fn spread_span(x: &Axis) -> usize {
    if x.dilation == 1 { x.live_taps().len() } else { x.span() }
}

/// The size of the fewest equal shares of `total` that are at most `most`, or 1.
pub fn even_share(total: usize, most: usize) -> usize {
    total.div_ceil(total.div_ceil(most.max(1)))
}

/// Channels share a line only where they are the faster axis in memory.
pub fn usable_channels(problem: &Problem) -> usize {
    let [channels, x, y, _] = &problem.axes;
    let is_slower_than =
        |axis: &Axis| axis.len > 1 && (1..channels.stride.unsigned_abs()).contains(&axis.stride.unsigned_abs());
    if is_slower_than(x) || is_slower_than(y) { 1 } else { channels.len }
}
