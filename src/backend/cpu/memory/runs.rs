//! Contiguous rows of input, from which the vector loops load.

use std::marker::PhantomData;
use std::{ptr, slice};

use bytemuck::Pod;

use super::{Place, Steps};
use crate::backend::cpu::tuning::CACHE_LINE;
use crate::backend::isa::prefetch;

/// Equally long runs of elements, laid out along a near and a far axis. Each can be read for `'a`.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub(super) first: Place,
    /// Of one run.
    pub(super) bytes: usize,
    pub(super) rows: [Steps; 2],
    pub(super) memory: PhantomData<&'a [u8]>,
}

impl<'a> Runs<'a> {
    /// `count` runs of `bytes` each that follow each other. The first has `index`, and each adds `index_weight` to
    /// that.
    #[inline]
    pub fn packed(memory: &'a [u8], bytes: usize, count: usize, index: i64, index_weight: i64) -> Self {
        assert!(bytes.saturating_mul(count) <= memory.len());
        let first = Place { address: memory.as_ptr().expose_provenance(), index };
        let rows = [Steps { count, stride: bytes as isize, index_weight }, Steps::ONE];
        Self { first, bytes, rows, memory: PhantomData }
    }

    /// The bytes of one run.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The near and the far axis.
    #[inline(always)]
    pub fn rows(&self) -> [Steps; 2] {
        self.rows
    }

    /// One run along the near axis.
    #[inline(always)]
    pub fn get(&self, near: usize) -> &'a [u8] {
        assert!(near < self.rows[0].count && self.rows[1].count == 1);
        let address = self.rows[0].advance(self.first, near).address;
        // SAFETY: these are the bytes of one run, which can be read for `'a`.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), self.bytes) }
    }

    /// Along one of the two axes, only `count` runs from `first` on.
    #[inline(always)]
    pub fn narrowed(mut self, axis: usize, first: usize, count: usize) -> Self {
        let steps = &mut self.rows[axis];
        assert!(first <= steps.count && count <= steps.count - first);
        (self.first, steps.count) = (steps.advance(self.first, first), count);
        self
    }

    /// The `N` elements from `first` on of each run along the near axis, at one position along the far one.
    #[inline(always)]
    pub fn down<E: Pod, const N: usize>(&self, far: usize, first: usize) -> Column<'a, E, N> {
        let len = self.bytes / size_of::<E>();
        assert!(far < self.rows[1].count && first <= len && len - first >= N);
        let Place { address, index } = self.rows[1].advance(self.first, far);
        let first = Place { address: address.wrapping_add(first * size_of::<E>()), index };
        Column { first, steps: self.rows[0], memory: PhantomData }
    }

    /// Cuts one run along the near axis into arrays of `N` elements, each of which adds `index_weight` to the index.
    /// The last array comes apart, since it ends with the run and so may overlap the one before it.
    #[inline(always)]
    pub fn across<E: Pod, const N: usize>(&self, near: usize, index_weight: i64) -> [Column<'a, E, N>; 2] {
        let len = self.bytes / size_of::<E>();
        assert!(near < self.rows[0].count && self.rows[1].count == 1 && len >= N);
        let first = self.rows[0].advance(self.first, near);
        let elements = Steps { count: len, stride: size_of::<E>() as isize, index_weight };
        [
            Column { first, steps: elements.spaced((len - 1) / N, N), memory: PhantomData },
            Column { first: elements.advance(first, len - N), steps: Steps::ONE, memory: PhantomData },
        ]
    }
}

/// Evenly spaced arrays of `N` elements. Each can be read for `'a`.
#[derive(Clone, Copy)]
pub struct Column<'a, E, const N: usize> {
    first: Place,
    steps: Steps,
    memory: PhantomData<&'a [E; N]>,
}

impl<E: Pod, const N: usize> Column<'_, E, N> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.steps.count
    }

    /// The index of the run, or of the part of a run, that an array belongs to.
    #[inline(always)]
    pub fn index(&self, step: usize) -> i64 {
        self.steps.advance(self.first, step).index
    }

    /// Loads an array, and prefetches as much from `ahead` bytes further on.
    #[inline(always)]
    pub fn load(&self, step: usize, ahead: isize) -> [E; N] {
        assert!(step < self.steps.count);
        let address = self.steps.advance(self.first, step).address;
        for line in 0..size_of::<[E; N]>().div_ceil(CACHE_LINE) {
            prefetch(address.wrapping_add_signed(ahead).wrapping_add(CACHE_LINE * line));
        }
        // SAFETY: `Runs` made this column with each array inside a run, the step is in range, and any bits are an `E`.
        unsafe { ptr::with_exposed_provenance::<[E; N]>(address).read_unaligned() }
    }
}
