//! Results that are contiguous along another axis than the input is, as where the input is column-major.
//!
//! Stored as they come, each would touch a cache line of its own. So a band of tiles writes to work space, which is
//! then transposed into place.

use super::memory::{Grid, HostProblem};
use super::staged::StagedResults;
use super::tuning::{CACHE_LINE, LEAST_TRANSPOSED_SIDE, TRANSPOSED_RUN_BYTES, Tuning};
use crate::error::Result;
use crate::problem::{Axis, BATCH, Bundle, CHANNELS, INNER, OUTER};

#[derive(Clone, Copy)]
pub struct Bands {
    /// The axis along which a tile's results come.
    source: usize,
    /// The axis along which they are contiguous in the caller's buffers.
    pub target: usize,
    /// A band's results along that axis: whole runs, so that two bands seldom share a cache line.
    pub len: usize,
}

impl Bands {
    /// For tiles with so many results along each axis. `None` where they do as well to store their results themselves.
    pub fn new(bundle: Bundle, shape: [usize; 4], tuning: &Tuning) -> Option<Self> {
        let problem = bundle.lead;
        let (size, stride): (usize, fn(&Axis) -> isize) = match problem.values {
            Some(_) => (problem.output_dtype.size(), |axis| axis.values_stride),
            None => (size_of::<i64>(), |axis| axis.indices_stride),
        };
        let channels = &problem.axes[CHANNELS];
        let source = if shape[CHANNELS] == 1 || stride(channels) == size as isize { INNER } else { CHANNELS };
        let item = if source == INNER { size * shape[CHANNELS] } else { size };
        let target = (source + 1..=OUTER).find(|&axis| stride(&problem.axes[axis]).unsigned_abs() == item)?;
        let run = (TRANSPOSED_RUN_BYTES / item).max(1);
        let len = if shape[target] == problem.axes[target].results {
            shape[target]
        } else {
            (shape[target] / run).max(1) * run
        };
        let sizes = bundle.outputs().map(|output| output.dtype.size() + problem.indices.map_or(0, |_| 8));
        let bytes = shape.iter().product::<usize>() / shape[target] * len * sizes.sum::<usize>();
        let are_long = shape[source].min(problem.axes[target].results) >= LEAST_TRANSPOSED_SIDE;
        (item < CACHE_LINE && are_long && shape[BATCH] == 1 && bytes <= tuning.sheet).then_some(Self {
            source,
            target,
            len,
        })
    }

    /// Lets `reduce` write the results of one band to the work space, and stores them.
    pub fn reduce(
        self,
        band: &mut HostProblem,
        space: &mut StagedResults,
        reduce: impl FnOnce(&mut HostProblem) -> Result<()>,
    ) -> Result<()> {
        let (mut staged, rows) = (**band, band.axes[OUTER].results);
        let counts = [CHANNELS, INNER, OUTER].map(|axis| band.axes[axis].results);
        let sizes = [band.output_dtype.size(), size_of::<i64>()];
        let strides = sizes.map(|size| self.strides(counts, size));
        for (i, axis) in staged.axes[..=OUTER].iter_mut().enumerate() {
            [axis.values_stride, axis.indices_stride] = [0, 1].map(|side| (strides[side][i] * sizes[side]) as isize);
        }
        assert!(band.results() == counts.iter().product::<usize>());
        let store = |member: &mut HostProblem, staged: [&[u8]; 2]| {
            let sizes = [member.output_dtype.size(), size_of::<i64>()];
            for (side, results) in member.results_in(0..rows).iter_mut().enumerate() {
                if let Some(results) = results {
                    let from = Grid::within(staged[side], sizes[side], counts, strides[side]);
                    results.transpose_from(from, self.source, self.target);
                }
            }
        };
        // SAFETY: it has the elements of the band, and each of its rows of results has a stride of its own.
        unsafe { space.reduce(band, staged, strides.map(|strides| strides[OUTER] * rows), reduce, store) }
    }

    /// In items. An odd number of cache lines along the target keeps its neighbours in different sets of the cache.
    fn strides(self, counts: [usize; 3], size: usize) -> [usize; 3] {
        let mut strides = [1; 3];
        for axis in INNER..=OUTER {
            let (packed, line) = (strides[axis - 1] * counts[axis - 1], CACHE_LINE / size);
            strides[axis] = if axis == self.target { (packed.div_ceil(line) | 1) * line } else { packed };
        }
        strides
    }
}
