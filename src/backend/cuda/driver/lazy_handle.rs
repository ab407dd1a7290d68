//! A driver's handle that is made on first use.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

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
        if self.handle.load(Ordering::Acquire).is_null() {
            let _making = self.making.lock().unwrap_or_else(PoisonError::into_inner);
            if self.handle.load(Ordering::Acquire).is_null() {
                self.handle.store(make()?, Ordering::Release);
            }
        }
        Ok(self.handle.load(Ordering::Acquire))
    }
}
