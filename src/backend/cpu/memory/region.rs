//! The elements of one result, for the exact reducers.

use std::marker::PhantomData;
use std::{mem, ptr};

use super::{Place, Steps};
use crate::backend::cpu::tuning::SIFTED_TAPS;
use crate::backend::sieve::Sifter;
use crate::exact::Taps;
use crate::problem::{Dtype, Sieve};

/// The real elements under a window. Each can be read for `'a`.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(super) first: Place,
    pub(super) size: usize,
    pub(super) across: Steps,
    pub(super) down: Steps,
    pub(super) memory: PhantomData<&'a [u8]>,
}

impl Region<'_> {
    /// One of several even shares of the longer side.
    pub fn share(mut self, share: usize, shares: usize) -> Self {
        let side = if self.down.count > self.across.count { &mut self.down } else { &mut self.across };
        let [first, end] =
            [share, share + 1].map(|share| (side.count as u128 * share as u128 / shares as u128) as usize);
        side.narrow(&mut self.first, first, end - first, 1);
        self
    }
}

impl Taps for Region<'_> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.across.count * self.down.count
    }

    #[inline(always)]
    fn for_each(&self, size: usize, mut visit: impl FnMut(u64, i64)) {
        assert!(size == self.size);
        for row in 0..self.down.count {
            let mut tap = self.down.advance(self.first, row);
            for _ in 0..self.across.count {
                let element = ptr::with_exposed_provenance::<u8>(tap.address);
                // SAFETY: the tap is one of the region's elements, which have this size and are aligned to it.
                let bits = unsafe {
                    match size {
                        1 => element.read().into(),
                        2 => element.cast::<u16>().read().into(),
                        4 => element.cast::<u32>().read().into(),
                        _ => element.cast::<u64>().read(),
                    }
                };
                visit(bits, tap.index);
                tap = self.across.advance(tap, 1);
            }
        }
    }
}

/// The real elements under a window, behind a sieve. Each can be read through it for `'a`.
#[derive(Clone, Copy)]
pub struct SiftedRegion<'a> {
    addresses: Region<'a>,
    sieve: &'a Sieve,
    dtype: Dtype,
}

/// The values among them.
pub struct Values<'a> {
    addresses: Region<'a>,
    sifter: Sifter,
    count: usize,
}

/// Gets the place of a run's first element, its packed elements, and their flags.
type RunVisitor<'a> = dyn FnMut(Place, &[u8], &[u8]) + 'a;

impl<'a> SiftedRegion<'a> {
    pub(super) fn new(mut addresses: Region<'a>, sieve: &'a Sieve, dtype: Dtype) -> Self {
        // No result depends on the order of its elements, and each run has a cost of its own.
        if addresses.across.count < addresses.down.count.min(SIFTED_TAPS) {
            mem::swap(&mut addresses.across, &mut addresses.down);
        }
        Self { addresses, sieve, dtype }
    }

    /// How many there are, values or not.
    pub fn elements(&self) -> usize {
        self.addresses.count()
    }

    /// As [`Region::share`].
    pub fn share(self, share: usize, shares: usize) -> Self {
        Self { addresses: self.addresses.share(share, shares), ..self }
    }

    pub fn values(self) -> Values<'a> {
        let values = Values { addresses: self.addresses, sifter: Sifter::new(self.sieve, self.dtype), count: 0 };
        let mut count = 0;
        values.for_each_run(&mut |_, _, flags| count += flags.iter().map(|&flag| usize::from(flag)).sum::<usize>());
        Values { count, ..values }
    }
}

impl Values<'_> {
    #[inline(never)]
    fn for_each_run(&self, visit: &mut RunVisitor) {
        let Region { first, size, across, down, .. } = self.addresses;
        let (mut words, mut flags) = ([0_u64; SIFTED_TAPS], [0; SIFTED_TAPS]);
        // There may be any number of empty rows.
        for row in 0..if across.count == 0 { 0 } else { down.count } {
            for column in (0..across.count).step_by(SIFTED_TAPS) {
                let (place, len) =
                    (across.advance(down.advance(first, row), column), SIFTED_TAPS.min(across.count - column));
                let (elements, flags) = (&mut bytemuck::cast_slice_mut(&mut words)[..len * size], &mut flags[..len]);
                // SAFETY: the run is among the region's elements, which can be read through this sieve.
                unsafe { self.sifter.read(place.address, across.stride, 0, elements, flags) };
                visit(place, elements, flags);
            }
        }
    }
}

impl Taps for Values<'_> {
    fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    fn for_each(&self, size: usize, mut visit: impl FnMut(u64, i64)) {
        assert!(size == self.addresses.size);
        self.for_each_run(&mut |first, elements, flags| {
            for (step, element) in elements.chunks_exact(size).enumerate().filter(|&(step, _)| flags[step] != 0) {
                let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                visit(bits, self.addresses.across.advance(first, step).index);
            }
        });
    }
}
