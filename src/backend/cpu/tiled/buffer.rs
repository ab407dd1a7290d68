//! Work space that grows to what a call needs. The plan's limits on a tile bound it.

use std::slice;

use bytemuck::Zeroable;

use crate::backend::cpu::vector::{Kernels, Line};
use crate::error::Result;

const CACHE_LINE: usize = 64;

/// Aligned by hand, since the C library is slow to give aligned memory.
#[derive(Default)]
pub struct Buffer(Vec<u8>);

impl Buffer {
    /// The address of at least this many bytes, which keep no value from before.
    #[inline]
    pub fn bytes(&mut self, bytes: usize) -> Result<usize> {
        let len = bytes + CACHE_LINE;
        if len > self.0.capacity() {
            self.0 = Vec::new();
            self.0.try_reserve_exact(len)?;
        }
        Ok((self.0.as_mut_ptr() as usize).next_multiple_of(CACHE_LINE))
    }

    pub fn zeroed<T: Zeroable>(&mut self, len: usize) -> Result<&mut [T]> {
        let items = self.bytes(len * size_of::<T>())? as *mut T;
        // SAFETY: the buffer has room for the items, and zeros make valid ones.
        unsafe {
            items.write_bytes(0, len);
            Ok(slice::from_raw_parts_mut(items, len))
        }
    }

    #[inline]
    pub fn line(&mut self, kernels: &Kernels, states: usize) -> Result<Line> {
        // An odd number of cache lines keeps the planes in different sets of the cache.
        let plane_stride = ((states * kernels.word).div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
        let address = self.bytes(plane_stride * kernels.planes)?;
        Ok(Line { address, word: kernels.word, planes: kernels.planes, plane_stride })
    }
}
