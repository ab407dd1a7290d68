//! The elements of one result, for the exact reducers.

use std::marker::PhantomData;
use std::ptr;

use super::{Place, Steps};
use crate::exact::Taps;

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
