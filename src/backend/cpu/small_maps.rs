//! Windows over a large batch of small matrices.
//!
//! A row of such a matrix fills few vectors, so calls would cost more than the work. Instead some matrices at a time
//! are transposed into work space, where they are the channels of one, and their results are transposed back.

use super::buffer::Buffer;
use super::memory::{Grid, GridMut, HostProblem};
use super::staged::StagedResults;
use super::tiles::{TileWorker, Tiles, overlap};
use super::tuning::{LEAST_TRANSPOSED_SIDE, SMALL_CALL_BYTES, TRANSPOSED_RUN_BYTES, Tuning};
use crate::error::Result;
use crate::problem::{Axis, Problem};

/// Tiles of whole matrices, where a normalised problem is one of small packed matrices with packed results.
pub fn tiles(problem: &HostProblem, tuning: &Tuning) -> Option<Tiles> {
    let ([channels, x, y, batch], size) = (&problem.axes, problem.dtype.size());
    let together = batch.len.min(TRANSPOSED_RUN_BYTES / size);
    let is_small = x.len <= tuning.widest_map && y.len.saturating_mul(x.len * together * size) <= tuning.maps;
    let has_small_calls =
        y.results > 1 && y.size > 1 && (overlap(y) > 1 || y.size.min(y.len) <= SMALL_CALL_BYTES / size / x.len);
    let applies = channels.len == 1 && together >= LEAST_TRANSPOSED_SIDE && has_small_calls && is_small;
    let has_few_results = || x.results <= x.len && y.results <= y.len;
    (applies && has_few_results() && problem.has_packed_matrices())
        .then(|| Tiles::new(**problem, [1, x.results, y.results, together]))
}

/// `reduce` takes the problem in the work space.
pub struct Worker<R> {
    reduce: R,
    elements: Buffer,
    results: StagedResults,
}

impl<R> Worker<R> {
    pub fn new(reduce: R) -> Self {
        Self { reduce, elements: Buffer::default(), results: Default::default() }
    }
}

impl<R: Fn(&mut HostProblem) -> Result<()>> TileWorker for Worker<R> {
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()> {
        let (size, [_, x, y, batch]) = (tile.dtype.size(), tile.axes);
        let (maps, results) = (batch.len, x.results * y.results);
        let elements = self.elements.items::<u8>(x.len * y.len * maps * size)?;
        GridMut::within(elements, size, [x.len * y.len, maps, 1], [maps, 1, 0]).transpose_from(tile.matrices(), 0, 1);

        let spaced = |axis: Axis, items: usize| Axis { stride: (items * size) as isize, ..axis };
        let axes = [spaced(batch, 1), spaced(x, maps), spaced(y, maps * x.len), Axis::UNIT];
        let staged = Problem { data: elements.as_ptr().expose_provenance(), axes, ..**tile };
        let staged = Problem { values: tile.values, ..staged.with_packed_results(0, tile.output_dtype, tile.indices) };
        let store = |member: &mut HostProblem, staged: [&[u8]; 2]| {
            let sizes = [member.output_dtype.size(), size_of::<i64>()];
            for (side, to) in member.results_of_matrices().iter_mut().enumerate() {
                if let Some(to) = to {
                    to.transpose_from(Grid::within(staged[side], sizes[side], [maps, results, 1], [1, maps, 0]), 0, 1);
                }
            }
        };
        // SAFETY: its elements lie in the work space, which stays borrowed, and its results are packed.
        unsafe { self.results.reduce(tile, staged, [results * maps; 2], &self.reduce, store) }
    }
}
