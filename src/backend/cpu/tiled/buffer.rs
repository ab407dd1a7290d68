//! Work space that grows to what a call needs. The plan's limits on a tile bound it.

use crate::backend::cpu::vector::{Kernels, Line};
use crate::error::Result;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "reached by address")] [u8; 64]);

#[derive(Default)]
pub struct Buffer(Vec<CacheLine>);

impl Buffer {
    /// The address of at least this many bytes, which keep no value from before.
    #[inline]
    pub fn bytes(&mut self, bytes: usize) -> Result<usize> {
        let len = bytes.div_ceil(size_of::<CacheLine>());
        if len > self.0.capacity() {
            self.0 = Vec::new();
            self.0.try_reserve_exact(len)?;
        }
        Ok(self.0.as_mut_ptr() as usize)
    }

    #[inline]
    pub fn line(&mut self, kernels: &Kernels, states: usize) -> Result<Line> {
        // An odd number of cache lines keeps the planes in different sets of the cache.
        let plane_stride = ((states * kernels.word).div_ceil(size_of::<CacheLine>()) | 1) * size_of::<CacheLine>();
        let address = self.bytes(plane_stride * kernels.planes)?;
        Ok(Line { address, word: kernels.word, planes: kernels.planes, plane_stride })
    }
}
