//! A word that each thread has for itself, in place of `thread_local!`.
//!
//! In a library that was loaded with `dlopen`, glibc allocates a thread's `thread_local!` storage on first use, and
//! ends the process if it has no memory. A POSIX key reports that instead.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::ptr;

use once_cell::race::OnceNonZeroUsize;

use crate::error::{Result, ensure, error};

/// It is 0 in each thread until that thread sets it.
pub struct ThreadWord {
    /// One more than the key. Threads that race to make it need no lock, which a `fork` could leave held.
    key: OnceNonZeroUsize,
    at_thread_end: Option<unsafe extern "C" fn(*mut c_void)>,
}

impl ThreadWord {
    /// `at_thread_end` gets an ending thread's word, unless that is 0. The word is 0 again by then.
    pub const fn new(at_thread_end: Option<unsafe extern "C" fn(*mut c_void)>) -> Self {
        Self { key: OnceNonZeroUsize::new(), at_thread_end }
    }

    pub fn get(&self) -> usize {
        // SAFETY: a published key is never deleted.
        self.key.get().map_or(0, |key| unsafe { libc::pthread_getspecific(decoded(key)) }.expose_provenance())
    }

    /// # Safety
    /// `at_thread_end` may be given this word.
    pub unsafe fn set(&self, word: usize) -> Result<()> {
        let key = self.key.get().map_or_else(|| self.create_key(), Ok)?;
        // SAFETY: a published key is never deleted, and the caller promises that its destructor takes the word.
        let status = unsafe { libc::pthread_setspecific(decoded(key), ptr::with_exposed_provenance(word)) };
        ensure!(status == 0, OutOfMemory, "the host has no memory left for this thread's data");
        Ok(())
    }

    #[cold]
    fn create_key(&self) -> Result<NonZeroUsize> {
        let mut key = 0;
        // SAFETY: the call writes one key, and the library is never unloaded, so the destructor stays.
        if unsafe { libc::pthread_key_create(&mut key, self.at_thread_end) } != 0 {
            return Err(error!(OutOfMemory, "the process has no memory or no pthread key left for thread data"));
        }
        let published = self.key.get_or_init(|| NonZeroUsize::MIN.saturating_add(key as usize));
        if decoded(published) != key {
            // SAFETY: another thread's key won, so nothing has seen this one.
            unsafe { libc::pthread_key_delete(key) };
        }
        Ok(published)
    }
}

fn decoded(key: NonZeroUsize) -> libc::pthread_key_t {
    (key.get() - 1) as libc::pthread_key_t
}
