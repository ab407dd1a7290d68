//! The caller's memory: the one place that reads input and stores results.
//!
//! A strided buffer cannot be a slice, since its gaps are not ours. Each view here stands in for one: making the first
//! is `unsafe`, and every view derived from it is checked to lie within it, so the loops that use them are safe code.

mod elements;
mod grid;
mod host_problem;
mod region;
mod runs;
mod sifted;
mod transposition;

pub use elements::Elements;
pub use grid::{Grid, GridMut};
pub use host_problem::{HostProblem, Position};
pub use region::{Region, SiftedRegion};
pub use runs::{Column, Runs};

use crate::problem::Axis;

/// An element's address and the index that is reported for it.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    address: usize,
    index: i64,
}

/// Evenly spaced steps through the input.
#[derive(Clone, Copy)]
pub struct Steps {
    pub count: usize,
    pub stride: isize,
    pub index_weight: i64,
}

impl Steps {
    pub const ONE: Self = Self { count: 1, stride: 0, index_weight: 0 };

    #[inline(always)]
    fn along(axis: &Axis) -> Self {
        Self { count: axis.len, stride: axis.stride, index_weight: axis.index_weight }
    }

    /// `count` steps of `spacing` each. The stride wraps around only where no second step is taken.
    #[inline(always)]
    fn spaced(self, count: usize, spacing: usize) -> Self {
        let stride = self.stride.wrapping_mul(spacing as isize);
        Self { count, stride, index_weight: self.index_weight.wrapping_mul(spacing as i64) }
    }

    #[inline(always)]
    fn advance(self, Place { address, index }: Place, steps: usize) -> Place {
        let address = address.wrapping_add_signed((steps as isize).wrapping_mul(self.stride));
        Place { address, index: index.wrapping_add((steps as i64).wrapping_mul(self.index_weight)) }
    }

    /// Keeps `count` of the steps, `spacing` apart from `first` on, and moves `origin` to the first of those.
    #[inline(always)]
    fn narrow(&mut self, origin: &mut Place, first: usize, count: usize, spacing: usize) {
        assert!(count == 0 || (count - 1).saturating_mul(spacing).saturating_add(first) < self.count);
        *origin = self.advance(*origin, first);
        *self = self.spaced(count, spacing);
    }
}
