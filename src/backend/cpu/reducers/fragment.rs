//! Elements as a reducer gets them: one for each lane, with their indices and with which of them are values.

use bytemuck::Pod;

use crate::backend::cpu::memory::Column;

#[derive(Clone, Copy)]
pub struct Fragment<'a, E, const N: usize> {
    pub elements: [E; N],
    /// An earlier fragment had this many of the first elements already, so they are no values. It is the constant 0,
    /// and costs nothing, in all but the last fragment of a row.
    pub repeats: usize,
    /// With the offsets, this gives each lane's index.
    pub index: i64,
    pub index_offsets: IndexOffsets<'a, N>,
}

impl<E: Pod, const N: usize> Fragment<'_, E, N> {
    /// Each element's term, also where it is no value. That suits a state that is idempotent.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]
    pub fn all_terms<T: Copy + Default>(&self, term: impl Fn(E) -> T) -> [T; N] {
        let mut terms = [T::default(); N];
        for lane in 0..N {
            terms[lane] = term(self.elements[lane]);
        }
        terms
    }

    /// Each value's term, and zero in the other lanes.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "with iterators, the compiler leaves the lanes in memory")]
    pub fn terms<T: Copy + Default>(&self, term: impl Fn(E) -> T) -> [T; N] {
        let mut terms = self.all_terms(term);
        if self.repeats > 0 {
            for lane in 0..N {
                // There are at most 256 lanes, and comparing bytes keeps narrow terms in narrow lanes.
                terms[lane] = if (lane as u8) < self.repeats as u8 { T::default() } else { terms[lane] };
            }
        }
        terms
    }
}

/// What each lane adds to a fragment's index. The list is empty unless indices are wanted, so it is read on demand.
#[derive(Clone, Copy)]
pub struct IndexOffsets<'a, const N: usize> {
    list: &'a [i64],
    first: usize,
}

impl<const N: usize> IndexOffsets<'_, N> {
    #[inline(always)]
    pub fn load(self) -> [i64; N] {
        *self.list[self.first..].first_chunk().expect("each element of a run has an offset")
    }
}

/// At most [`MOST_FRAGMENTS`](super::MOST_FRAGMENTS) fragments for the same states, in the order of their indices.
#[derive(Clone, Copy)]
pub struct Fragments<'a, E, const N: usize> {
    column: Column<'a, E, N>,
    pub index_offsets: IndexOffsets<'a, N>,
    ahead: isize,
    skew: isize,
}

impl<'a, E: Pod, const N: usize> Fragments<'a, E, N> {
    /// The lanes have the index offsets from `first` on. Step `i` prefetches `ahead + i * skew` bytes further on.
    #[inline(always)]
    pub fn new(column: Column<'a, E, N>, offsets: &'a [i64], first: usize, ahead: isize, skew: isize) -> Self {
        Self { column, index_offsets: IndexOffsets { list: offsets, first }, ahead, skew }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.column.count()
    }

    #[inline(always)]
    pub fn index(&self, step: usize) -> i64 {
        self.column.index(step)
    }

    #[inline(always)]
    pub fn get(&self, step: usize) -> Fragment<'a, E, N> {
        let elements = self.column.load(step, self.ahead.wrapping_add((step as isize).wrapping_mul(self.skew)));
        Fragment { elements, repeats: 0, index: self.index(step), index_offsets: self.index_offsets }
    }
}
