//! A driver's handle that is made on first use.

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::backend::threads::lock;
use crate::error::Result;

/// Threads that need it meanwhile wait, without allocating. `once_cell`'s cell allocates for a waiting thread, and
/// aborts if that fails; the standard library's cannot yet take a failure.
pub struct LazyHandle<T> {
    handle: AtomicPtr<T>,
    making: Mutex<()>,
}

impl<T> LazyHandle<T> {
    pub const fn new() -> Self {
        Self { handle: AtomicPtr::new(null_mut()), making: Mutex::new(()) }
    }

    /// After a failure, the next call tries again.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<*mut T>) -> Result<*mut T> {
        let present = || Some(self.handle.load(Ordering::Acquire)).filter(|handle| !handle.is_null());
        if let Some(handle) = present() {
            return Ok(handle);
        }
        let _making = lock(&self.making);
        if let Some(handle) = present() {
            return Ok(handle);
        }
        make().inspect(|&handle| self.handle.store(handle, Ordering::Release))
    }

    /// Lets the next call make another, unless one has already.
    pub fn forget(&self, handle: *mut T) {
        _ = self.handle.compare_exchange(handle, null_mut(), Ordering::AcqRel, Ordering::Acquire);
    }
}
