//! Puts accumulators back as they were, unless the call that adds to them succeeds.
//!
//! The back ends add to the caller's accumulators as they go, and may fail at any point, even after the last element.

use std::ops::Range;
use std::ptr;

use arrayvec::ArrayVec;

use crate::error::Result;
use crate::exact::Accumulator;

/// This many copies, of 1 KiB each, lie on the stack. That serves an image's channels without an allocation.
const COPIES_ON_STACK: usize = 8;

/// An accumulator's address, and its bytes before the call.
type Saved = (usize, Accumulator);

/// Restores the accumulators when it is dropped, on an error or a panic.
#[derive(Default)]
pub struct Rollback {
    /// All the accumulators that may have changed. Those without a copy were empty, and so all zeros.
    extent: Range<usize>,
    on_stack: ArrayVec<Saved, COPIES_ON_STACK>,
    on_heap: Vec<Saved>,
}

impl Rollback {
    /// Keeps a copy of an accumulator that is not empty.
    pub fn save(&mut self, address: usize, accumulator: &Accumulator) -> Result<()> {
        if self.on_stack.is_full() {
            self.on_heap.try_reserve(1)?;
            self.on_heap.push((address, *accumulator));
        } else {
            self.on_stack.push((address, *accumulator));
        }
        Ok(())
    }

    /// Runs `add`, whose changes to the accumulators stay only if it succeeds.
    ///
    /// # Safety
    /// The extent is host memory that holds aligned accumulators, and nothing else uses it until this value is dropped.
    /// All that are not empty have been saved, and no others.
    pub unsafe fn guard(&mut self, extent: Range<usize>, add: impl FnOnce() -> Result<()>) -> Result<()> {
        self.extent = extent;
        add()?;
        self.extent = 0..0;
        Ok(())
    }
}

impl Drop for Rollback {
    fn drop(&mut self) {
        if self.extent.is_empty() {
            return;
        }
        // SAFETY: only `guard` sets the extent, and its caller promises those bytes.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(self.extent.start).write_bytes(0, self.extent.len()) };
        for &(address, accumulator) in self.on_stack.iter().chain(&self.on_heap) {
            // SAFETY: the same caller promises that each saved address is an accumulator's within the extent.
            unsafe { ptr::with_exposed_provenance_mut::<Accumulator>(address).write(accumulator) };
        }
    }
}
