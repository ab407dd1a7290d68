//! Cuts a problem into pieces by its results, for memory that holds only one piece at a time.

use std::array;
use std::ops::Range;

use crate::problem::{Axis, Dtype, Problem};

/// A piece spans this many of its overlapping windows, so that the elements which it shares with its
/// neighbours, its halo, add about a quarter along an axis.
const SPANS_PER_PIECE: usize = 4;
/// Shorter runs of memory defeat the prefetchers.
const RUN_BYTES: usize = 2048;
/// A run is at most this small a part of a piece.
const RUNS_PER_PIECE: usize = 16;

/// How many results a piece has along each axis. Those at the far edges have fewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PieceShape(pub [usize; 4]);

impl PieceShape {
    pub const ONE: Self = Self([1; 4]);

    /// Pieces whose packed input takes about `target_bytes`, and up to `most_bytes` where that makes them efficient.
    /// `None` where each result's elements must be cut instead, or where that gives longer runs.
    pub fn for_input(problem: &Problem, target_bytes: usize, most_bytes: usize) -> Option<Self> {
        let efficient = Self::efficient(problem, target_bytes);
        let budget = efficient.input_bytes(problem.dtype, &problem.axes).clamp(target_bytes, most_bytes);
        let fits = |shape: Self| shape.input_bytes(problem.dtype, &problem.axes) <= budget;
        // Elements are cut for one window at a time, which makes no run longer.
        let has_windows = problem.axes.iter().any(|axis| axis.results > 1 && !axis.is_kept());
        fits(if has_windows { Self::ONE } else { efficient }).then(|| efficient.shrunk(fits).grown(&problem.axes, fits))
    }

    /// The smallest shape that reads its input in long runs and few elements twice, for pieces of about `piece_bytes`.
    pub fn efficient(problem: &Problem, piece_bytes: usize) -> Self {
        let run_bytes = RUN_BYTES.min(piece_bytes / RUNS_PER_PIECE);
        Self(problem.axes.map(|axis| {
            let for_runs = run_bytes.checked_div(axis.stride.unsigned_abs().saturating_mul(axis.step)).unwrap_or(1);
            let for_halo = if axis.overlaps() { (axis.span() / axis.step).saturating_mul(SPANS_PER_PIECE) } else { 1 };
            for_runs.max(for_halo).clamp(1, axis.results)
        }))
    }

    /// Halves the longest side until the shape fits or has one result.
    pub fn shrunk(mut self, fits: impl Fn(Self) -> bool) -> Self {
        while !fits(self)
            && let Some(longest @ 2..) = self.0.iter_mut().max()
        {
            *longest = longest.div_ceil(2);
        }
        self
    }

    /// Lengthens each side as far as fits, the fastest in memory first.
    pub fn grown(mut self, axes: &[Axis; 4], fits: impl Fn(Self) -> bool) -> Self {
        let mut axis_indices = [0, 1, 2, 3];
        axis_indices.sort_unstable_by_key(|&axis_index| (axes[axis_index].stride.unsigned_abs(), axis_index));
        for axis_index in axis_indices {
            let mut most = axes[axis_index].results;
            let mut trial = self;
            // A binary search, which tries the whole side first because that is the most common answer.
            trial.0[axis_index] = most;
            while self.0[axis_index] < most {
                if fits(trial) {
                    self = trial;
                } else {
                    most = trial.0[axis_index] - 1;
                }
                trial.0[axis_index] = most - (most - self.0[axis_index]) / 2;
            }
        }
        self
    }

    pub fn results(self) -> usize {
        self.0.iter().product()
    }

    /// The most elements that a piece has along each axis. A broadcast has one.
    pub fn lens(self, axes: &[Axis; 4]) -> [usize; 4] {
        array::from_fn(|axis_index| match &axes[axis_index] {
            Axis { stride: 0, .. } => 1,
            axis => axis.len.min((self.0[axis_index] - 1) * axis.step + axis.span()),
        })
    }

    /// The most that a piece's input takes when packed.
    pub fn input_bytes(self, dtype: Dtype, axes: &[Axis; 4]) -> usize {
        self.lens(axes).into_iter().fold(dtype.size(), usize::saturating_mul)
    }

    /// The results of each piece along each axis, first axis fastest.
    pub fn ranges(self, axes: &[Axis; 4]) -> impl Iterator<Item = [Range<usize>; 4]> + use<> {
        let results = axes.map(|axis| axis.results);
        let pieces: [usize; 4] = array::from_fn(|axis_index| results[axis_index].div_ceil(self.0[axis_index]));
        (0..pieces.iter().product()).map(move |mut number: usize| {
            array::from_fn(|axis_index| {
                let first = number % pieces[axis_index] * self.0[axis_index];
                number /= pieces[axis_index];
                first..results[axis_index].min(first + self.0[axis_index])
            })
        })
    }

    /// In the order of [`Self::ranges`].
    pub fn pieces(self, problem: &Problem) -> impl Iterator<Item = Problem> {
        self.ranges(&problem.axes).map(|ranges| {
            let mut piece = *problem;
            ranges.into_iter().enumerate().for_each(|(axis_index, results)| piece.narrow(axis_index, results));
            piece
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Op;

    const PIECE_BYTES: usize = 16 << 20;

    fn floats(inner: Axis, outer: Axis) -> Problem {
        Problem {
            op: Op::Max,
            skip_nan: false,
            sieve: None,
            missing: Default::default(),
            dtype: Dtype::F32,
            output_dtype: Dtype::F32,
            data: 1 << 40,
            values: Some(1 << 41),
            indices: None,
            first_index: 0,
            axes: [Axis::UNIT, inner, outer, Axis::UNIT],
        }
    }

    #[test]
    fn pieces_take_whole_rows_whichever_axis_those_are() {
        let shape = |inner, outer| PieceShape::for_input(&floats(inner, outer), PIECE_BYTES, PIECE_BYTES);
        let (along, across) = (Axis::kept(16384, 4), Axis::kept(16384, 65536));
        assert_eq!(shape(along, across), Some(PieceShape([1, 16384, 256, 1])));
        assert_eq!(shape(across, along), Some(PieceShape([1, 256, 16384, 1])));
    }

    #[test]
    fn tall_columns_are_cut_rather_than_read_in_short_runs() {
        let shape = |rows| {
            PieceShape::for_input(&floats(Axis::kept(4096, 4), Axis::whole(rows, 16384)), PIECE_BYTES, 4 * PIECE_BYTES)
        };
        assert_eq!(shape(16384), Some(PieceShape([1, 512, 1, 1])));
        assert_eq!(shape(1 << 20), None);
    }

    #[test]
    fn halos_less_than_double_the_upload_whatever_the_windows_size() {
        for size in [3, 15, 63, 255, 1023, 4095] {
            let sliding = |stride| Axis { size, results: 32768 - size + 1, ..Axis::kept(32768, stride) };
            let problem = floats(sliding(4), sliding(4 * 32768));
            let shape = PieceShape::for_input(&problem, PIECE_BYTES, 128 * PIECE_BYTES).unwrap();
            let (mut read, mut results) = (0, 0);
            for piece in shape.pieces(&problem) {
                let bytes = 4 * piece.axes.iter().map(|axis| axis.len).product::<usize>();
                assert!(bytes <= shape.input_bytes(problem.dtype, &problem.axes));
                (read, results) = (read + bytes, results + piece.results());
            }
            assert_eq!(results, problem.results());
            assert!(read < 2 << 32, "{size}x{size} windows read {read} bytes of 2^32");
        }
    }
}
