//! Results whose fastest axis is not the input's are written to scratch memory in the input's order, a piece at a time,
//! and the `transpose` pass moves them to their places. Stored directly, each would fill only part of a sector.
//!
//! Columns that lie a few elements apart take the same way: all columns are reduced, in whole vectors, and the pass
//! picks.

use super::job::divisor;
use super::launch::{DeviceTraits, Launch, MAX_SCRATCH_BYTES, Plan, SECTOR_BYTES};
use super::reducer;
use crate::backend::cuda::catalog::{Branch, Kernel, Method, Traversal};
use crate::backend::cuda::params::{COUNTER_BYTES, TransposeAxis, TransposeParams};
use crate::backend::cuda::tuning::{self, TRANSPOSE_TILE, WIDE_BLOCK};
use crate::problem::{Axis, CHANNELS, Dtype, INNER, Problem};

/// Vector stores and the sectors of both outputs stay aligned.
const ALIGNMENT: usize = 256;

/// Which axes are exchanged.
#[derive(Clone, Copy)]
pub struct Transposition {
    /// Whether the channels are the fastest axis on both sides, so that whole pixels move.
    has_pixels: bool,
    /// The next axis of the input, and that of the results.
    read: usize,
    written: usize,
    /// One in this many of the channels in the scratch memory is wanted.
    spread: usize,
}

impl Transposition {
    /// `None` where storing the results directly is about as fast.
    pub fn of(problem: &Problem, device: &DeviceTraits) -> Option<Self> {
        Self::of_spread_columns(problem, device).or_else(|| Self::of_other_order(problem, device))
    }

    fn of_spread_columns(problem: &Problem, device: &DeviceTraits) -> Option<Self> {
        let [channels, inner, ..] = &problem.axes;
        let spread = usize::try_from(channels.stride).ok()? / problem.dtype.size();
        let taps = problem.most_taps();
        let pays = (2..=tuning::MOST_SPREAD).contains(&spread)
            && channels.len > 1
            && channels.index_weight == 0
            && inner.is_whole()
            && taps >= tuning::SPREAD_LEAST_TAPS
            && taps.saturating_mul(problem.results()) >= device.multiprocessors * tuning::TAPS_WORTH_A_LAUNCH;
        pays.then_some(Self { has_pixels: false, read: CHANNELS, written: INNER, spread })
    }

    fn of_other_order(problem: &Problem, device: &DeviceTraits) -> Option<Self> {
        let axes = &problem.axes;
        let stride = |&i: &usize| (axes[i].values_stride.unsigned_abs(), axes[i].indices_stride.unsigned_abs());
        let used = || (0..axes.len()).filter(|&i| axes[i].results > 1);
        let has_pixels = used().min_by_key(stride)? == CHANNELS;
        let others = || used().filter(|&i| !has_pixels || i != CHANNELS);
        let (read, written) = (others().next()?, others().min_by_key(stride)?);
        let pixel = if has_pixels { axes[CHANNELS].results } else { 1 };
        let narrowest = if problem.values.is_some() { problem.output_dtype.size() } else { size_of::<i64>() };
        let sectors = problem.results() / pixel;
        let elements = axes.iter().map(|axis| axis.len as f64).product::<f64>();
        let pays = pixel * narrowest < SECTOR_BYTES
            && pixel <= tuning::TRANSPOSE_CHANNELS
            && axes[read].results.min(axes[written].results) >= tuning::TRANSPOSE_LEAST_SIDE
            && sectors >= device.multiprocessors * tuning::TRANSPOSE_LEAST_PIXELS
            && (sectors * SECTOR_BYTES * tuning::TRANSPOSE_INPUT_SHARE) as f64
                >= elements * problem.dtype.size() as f64;
        (read != written && pays).then_some(Self { has_pixels, read, written, spread: 1 })
    }

    /// `plan` takes any piece. Mostly its results are packed from the address 0 on, in the order of its axes.
    pub fn plan(self, problem: &Problem, plan: &dyn Fn(&Problem) -> Plan) -> Plan {
        let value_bytes = problem.values.map_or(0, |_| problem.output_dtype.size());
        let index_bytes = problem.indices.map_or(0, |_| size_of::<i64>());
        let dense = self.dense(problem);
        if dense.results().saturating_mul(value_bytes + index_bytes) <= tuning::TRANSPOSED_BYTES {
            let indices_offset = (dense.results() * value_bytes).next_multiple_of(ALIGNMENT);
            let mut packed =
                dense.with_packed_results(0, problem.output_dtype, problem.indices.map(|_| indices_offset));
            packed.values = problem.values.and(packed.values);
            let mut whole = plan(&packed);
            let offset = whole.scratch_bytes.max(COUNTER_BYTES).next_multiple_of(ALIGNMENT);
            let end = offset + indices_offset + dense.results() * index_bytes;
            if end > MAX_SCRATCH_BYTES {
                // Windows that need so much scratch memory of their own cost far more than their stores.
                return plan(problem);
            }
            whole.send_results_to_scratch(offset, packed.values.is_some(), packed.indices.is_some());
            whole.scratch_bytes = end;
            if let Some(values) = problem.values {
                whole.push(self.launch(problem, offset, values, problem.output_dtype, |axis| axis.values_stride));
            }
            if let Some(indices) = problem.indices {
                whole.push(
                    self.launch(problem, offset + indices_offset, indices, Dtype::I64, |axis| axis.indices_stride),
                );
            }
            return whole;
        }
        // Halves that span the most windows have the least halo, and a kept axis has none.
        let windows = |&i: &usize| problem.axes[i].results * problem.axes[i].step / problem.axes[i].span().max(1);
        let cuttable = (0..problem.axes.len()).filter(|&i| problem.axes[i].results > 1);
        let axis_index = cuttable.max_by_key(windows).expect("so many bytes are more than one result");
        let results = problem.axes[axis_index].results;
        let half = if results > 2 * ALIGNMENT { (results / 2).next_multiple_of(ALIGNMENT / 2) } else { results / 2 };
        Plan::in_turn(
            [0..half, half..results].into_iter().map(|range| self.plan(&problem.select(axis_index, range), plan)),
        )
    }

    /// With the channels that lie between the wanted ones.
    fn dense(self, problem: &Problem) -> Problem {
        let (mut dense, channels) = (*problem, problem.axes[CHANNELS]);
        let len = (channels.len - 1) * self.spread + 1;
        dense.axes[CHANNELS] = Axis { len, results: len, stride: channels.stride / self.spread as isize, ..channels };
        dense
    }

    fn launch(
        self,
        problem: &Problem,
        offset: usize,
        target: usize,
        dtype: Dtype,
        stride: fn(&Axis) -> isize,
    ) -> Launch {
        let dense = self.dense(problem);
        let describe = |i: usize, tile: usize| TransposeAxis {
            len: problem.axes[i].results as u32,
            source_stride: if i == CHANNELS {
                self.spread
            } else {
                dense.axes[..i].iter().map(|axis| axis.results).product()
            } as u32,
            target_stride: stride(&problem.axes[i]) as i64,
            tiles: divisor(problem.axes[i].results.div_ceil(tile)),
        };
        let unit = TransposeAxis { len: 1, source_stride: 0, target_stride: 0, tiles: divisor(1) };
        let channels = if self.has_pixels { describe(CHANNELS, 1) } else { unit };
        let side = (TRANSPOSE_TILE / channels.len as usize).max(1);
        let is_other = |&i: &usize| i != self.read && i != self.written && !(self.has_pixels && i == CHANNELS);
        let mut others = (0..problem.axes.len()).filter(is_other).map(|i| describe(i, 1));
        let params = TransposeParams {
            source_offset: offset as u64,
            target: target as u64,
            channels,
            read: describe(self.read, side),
            written: describe(self.written, side),
            others: [(); 2].map(|()| others.next().unwrap_or(unit)),
            side: side as u64,
        };
        let blocks =
            [params.read, params.written, params.others[0], params.others[1]].map(|axis| axis.tiles.value as usize);
        let kernel = Kernel::find(Traversal::Transpose, Method::Extreme.of(reducer::unsigned(dtype)));
        Launch::new(
            kernel.expect("it is built for each width"),
            Branch::Tiles,
            blocks.iter().product(),
            WIDE_BLOCK,
            &params,
        )
    }
}
