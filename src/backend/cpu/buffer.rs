//! Work space that grows to what a call needs. The plan's limits on a tile bound it.

use std::arch::asm;

use bytemuck::Pod;

use super::tuning::CACHE_LINE;
use crate::error::Result;

/// Aligned to a cache line by hand, since the C library is slow to give aligned memory.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// Room for this many items, whose values are arbitrary.
    #[inline]
    pub fn items<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        let bytes = len * size_of::<T>();
        if bytes + CACHE_LINE > self.0.len() {
            self.replace(bytes + CACHE_LINE)?;
        }
        let start = self.start();
        Ok(bytemuck::cast_slice_mut(&mut self.0[start..start + bytes]))
    }

    pub fn zeroed<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        let items = self.items(len)?;
        bytemuck::fill_zeroes(items);
        Ok(items)
    }

    /// What was written to the last [`Self::items`], and whatever follows that.
    #[inline]
    pub fn contents(&self) -> &[u8] {
        &self.0[self.start()..]
    }

    fn start(&self) -> usize {
        self.0.as_ptr().addr().wrapping_neg() % CACHE_LINE
    }

    /// The bytes are not cleared, since that would add a tenth or more to a call on a small matrix.
    fn replace(&mut self, bytes: usize) -> Result<()> {
        self.0 = Vec::new();
        self.0.try_reserve_exact(bytes)?;
        // SAFETY: the capacity is reserved. The compiler must assume that the empty assembly writes each byte, so none
        // counts as uninitialised; and the traversals write every state before they read it.
        unsafe {
            asm!("/* {} */", in(reg) self.0.as_mut_ptr(), options(nostack, preserves_flags));
            self.0.set_len(bytes);
        }
        Ok(())
    }
}
