//! A bundle of problems together with the right to read their input and to write their results.

use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr;

use super::grid::Shape;
use super::{Elements, Grid, GridMut, Place, Region, SiftedRegion, Steps};
use crate::error::Result;
use crate::exact::Outcome;
use crate::problem::{Axis, BATCH, Bundle, CHANNELS, Follower, INNER, OUTER, Op, Problem, Reduction};

/// A result's position along each axis.
pub type Position = [usize; 4];

/// It stands for the lead, but in [`Self::for_each_member`].
pub struct HostProblem<'a>(Bundle<'a>);

impl Deref for HostProblem<'_> {
    type Target = Problem;

    #[inline(always)]
    fn deref(&self) -> &Problem {
        self.0.lead
    }
}

impl<'a> HostProblem<'a> {
    /// # Safety
    /// The members' buffers are host memory. During `'a` nothing writes the input, and nothing else uses the results.
    pub unsafe fn new(bundle: Bundle<'a>) -> Self {
        Self(bundle)
    }

    #[inline(always)]
    pub fn bundle(&self) -> Bundle<'a> {
        self.0
    }

    #[inline(always)]
    pub fn followers(&self) -> &'a [Follower] {
        self.0.followers
    }

    /// What serves all the members; for a max with a min, that of the lead. A sieve's count is the sum of its flags.
    pub fn reduction(&self) -> Reduction {
        let of = |op: Op| if op == Op::Count && self.sieve.is_some() { Reduction::Sum } else { op.reduction() };
        let needs_moments = self.followers().iter().any(|follower| of(follower.op) == Reduction::Moments);
        if needs_moments { Reduction::Moments } else { of(self.op) }
    }

    /// Lets `work` have each member as a problem of its own, the lead first.
    #[inline(always)]
    pub fn for_each_member(&mut self, mut work: impl FnMut(&mut HostProblem) -> Result<()>) -> Result<()> {
        /// Out of line, so that a lead without followers pays nothing for the copies.
        #[inline(never)]
        fn each(bundle: Bundle, work: &mut dyn FnMut(&mut HostProblem) -> Result<()>) -> Result<()> {
            bundle.members().try_for_each(|member| work(&mut HostProblem(Bundle::single(&member))))
        }
        if self.followers().is_empty() { work(self) } else { each(self.0, &mut work) }
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> HostProblem<'_> {
        HostProblem(self.0)
    }

    /// Lets `reduce` work on the piece that gives these results along one axis.
    pub fn with_piece<T>(
        &mut self,
        axis: usize,
        results: Range<usize>,
        reduce: impl FnOnce(&mut HostProblem) -> T,
    ) -> T {
        assert!(results.start < results.end && results.end <= self.axes[axis].results);
        reduce(&mut HostProblem(self.0.over(&self.select(axis, results))))
    }

    /// Unlike a dereference, this does not keep `self` borrowed.
    #[inline(always)]
    pub fn problem(&self) -> &'a Problem {
        self.0.lead
    }

    #[inline(always)]
    pub fn elements(&self) -> Elements<'a> {
        // SAFETY: `new` was promised these very elements for `'a`.
        unsafe { Elements::of(self.0) }
    }

    /// The elements of one result, where there is no sieve.
    #[inline(always)]
    pub fn region(&self, at: &Position) -> Region<'a> {
        assert!(self.sieve.is_none());
        self.addresses(at)
    }

    /// The same where there is one.
    pub fn sifted_region(&self, at: &Position) -> SiftedRegion<'a> {
        SiftedRegion::new(self.addresses(at), self.0.lead.sieve.as_ref().expect("there is a sieve"), self.dtype)
    }

    /// An axis's real taps are among its elements, so only the position needs a check.
    #[inline(always)]
    fn addresses(&self, at: &Position) -> Region<'a> {
        self.check(at);
        let (inner, outer) = (&self.axes[INNER], &self.axes[OUTER]);
        let (across, down) = (inner.taps(at[INNER]), outer.taps(at[OUTER]));
        let positions = [at[CHANNELS], across.first, down.first, at[BATCH]];
        let advance = |place, axis: usize| Steps::along(&self.axes[axis]).advance(place, positions[axis]);
        let first = (0..4).fold(Place { address: self.data, index: self.first_index }, advance);
        let mut across = Steps::along(inner).spaced(across.count, inner.dilation);
        let mut down = Steps::along(outer).spaced(down.count, outer.dilation);
        // Rows that follow each other are one long row, and so are any number of empty rows.
        if across.count == 0 || across.advance(first, across.count) == down.advance(first, 1) {
            (across.count, down.count) = (across.count * down.count, 1);
        }
        Region { first, size: self.dtype.size(), across, down, memory: PhantomData }
    }

    #[inline(always)]
    pub fn store(&mut self, at: &Position, outcome: Outcome) {
        self.check(at);
        let store = |origin: Option<usize>, stride: fn(&Axis) -> isize, size: usize, bits: u64| {
            let Some(origin) = origin else { return };
            let offset = (0..4).map(|axis| at[axis] as isize * stride(&self.axes[axis])).sum();
            let item = ptr::with_exposed_provenance_mut::<u8>(origin.wrapping_add_signed(offset));
            // SAFETY: the position is a result's, whose item has this size, is aligned to it, and is ours alone.
            unsafe {
                match size {
                    1 => item.write(bits as u8),
                    2 => item.cast::<u16>().write(bits as u16),
                    4 => item.cast::<u32>().write(bits as u32),
                    _ => item.cast::<u64>().write(bits),
                }
            }
        };
        store(self.values, |axis| axis.values_stride, self.output_dtype.size(), outcome.bits);
        store(self.indices, |axis| axis.indices_stride, size_of::<i64>(), outcome.index.cast_unsigned());
    }

    /// The values and the indices of some rows of the first matrix's results, where they are wanted.
    #[inline]
    pub fn results_in(&mut self, rows: Range<usize>) -> [Option<GridMut<'_>>; 2] {
        let [channels, x, y, _] = &self.axes;
        assert!(rows.end <= y.results);
        let counts = [channels.results, x.results, rows.len()];
        let grid = |origin: usize, size: usize, strides: [isize; 3]| {
            let address = origin.wrapping_add_signed(rows.start as isize * strides[2]);
            GridMut { shape: Shape { address, size, counts, strides }, memory: PhantomData }
        };
        [
            self.values.map(|at| grid(at, self.output_dtype.size(), [channels, x, y].map(|axis| axis.values_stride))),
            self.indices.map(|at| grid(at, size_of::<i64>(), [channels, x, y].map(|axis| axis.indices_stride))),
        ]
    }

    /// Whether each matrix has one channel and lies packed, behind no sieve, and so are its results.
    pub fn has_packed_matrices(&self) -> bool {
        let [channels, x, y, _] = &self.axes;
        let is_packed = |size: usize, len: usize, strides: [isize; 2]| {
            strides == [size, size.wrapping_mul(len)].map(|bytes| bytes as isize)
        };
        channels.len == 1
            && self.sieve.is_none()
            && is_packed(self.dtype.size(), x.len, [x.stride, y.stride])
            && self
                .values
                .is_none_or(|_| is_packed(self.output_dtype.size(), x.results, [x.values_stride, y.values_stride]))
            && self.indices.is_none_or(|_| is_packed(size_of::<i64>(), x.results, [x.indices_stride, y.indices_stride]))
    }

    /// The elements of packed matrices: those of one matrix along the first axis, and the matrices along the second.
    pub fn matrices(&self) -> Grid<'a> {
        assert!(self.has_packed_matrices());
        let ([_, x, y, batch], size) = (&self.axes, self.dtype.size());
        let shape = Shape {
            address: self.data,
            size,
            counts: [x.len * y.len, batch.len, 1],
            strides: [x.stride, batch.stride, 0],
        };
        Grid { shape, memory: PhantomData }
    }

    /// Their values and their indices, where they are wanted, with the matrices along the first axis.
    pub fn results_of_matrices(&mut self) -> [Option<GridMut<'_>>; 2] {
        assert!(self.has_packed_matrices());
        let [_, x, y, batch] = &self.axes;
        let grid = |address: usize, size: usize, stride: isize| {
            let (counts, strides) = ([batch.results, x.results * y.results, 1], [stride, size as isize, 0]);
            GridMut { shape: Shape { address, size, counts, strides }, memory: PhantomData }
        };
        [
            self.values.map(|at| grid(at, self.output_dtype.size(), batch.values_stride)),
            self.indices.map(|at| grid(at, size_of::<i64>(), batch.indices_stride)),
        ]
    }

    #[inline(always)]
    fn check(&self, at: &Position) {
        assert!((0..4).all(|axis| at[axis] < self.axes[axis].results));
    }
}
