//! Memory of an exact size, on the host or the GPU.

use crate::library::{LIBRARY, assert_ok};
use std::ffi::c_void;
use std::ptr::null_mut;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Host,
    Device,
}

/// A multiple of every page size.
const FENCE: usize = 1 << 16;

/// A step outside faults: on the GPU under a sanitizer, and on the host at one end, where a forbidden page lies.
pub struct Buffer {
    side: Side,
    allocation: *mut u8,
    start: *mut u8,
    len: usize,
}

impl Buffer {
    /// Host memory starts as zeros, and touches the forbidden page behind it if `fence_at_end`, else the one before.
    pub fn new(side: Side, len: usize, fence_at_end: bool) -> Self {
        if side == Side::Device {
            let mut pointer = null_mut();
            // SAFETY: `pointer` can be written.
            assert_ok(unsafe { (LIBRARY.device_alloc)(0, len.max(1), &mut pointer) });
            return Self { side, allocation: pointer.cast(), start: pointer.cast(), len };
        }
        let open = len.next_multiple_of(FENCE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping, and every offset lies within it.
        unsafe {
            let mapping = libc::mmap(null_mut(), open + 2 * FENCE, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED, "cannot map {len} bytes");
            let inside = mapping.byte_add(FENCE);
            assert_eq!(libc::mprotect(inside, open, libc::PROT_READ | libc::PROT_WRITE), 0);
            // Only a hint: it spares the cases of several GiB a million page faults.
            libc::madvise(inside, open, libc::MADV_HUGEPAGE);
            let start = inside.byte_add(if fence_at_end { open - len } else { 0 });
            Self { side, allocation: mapping.cast(), start: start.cast(), len }
        }
    }

    /// `len` bytes of `pattern` over and over.
    pub fn repeating(side: Side, len: usize, pattern: &[u8]) -> Self {
        let buffer = Self::new(side, len, true);
        if side == Side::Device || pattern != [0] {
            buffer.write(0, pattern);
            let mut filled = pattern.len();
            while filled < len {
                let more = filled.min(len - filled);
                // SAFETY: both ranges lie in the buffer, one after the other.
                unsafe { buffer.copy(buffer.at(filled), buffer.at(0), more) };
                filled += more;
            }
        }
        buffer
    }

    pub fn at<T>(&self, offset: usize) -> *mut T {
        assert!(offset <= self.len);
        self.start.wrapping_add(offset).cast()
    }

    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.len);
        // SAFETY: the range lies in the buffer, to which no reference exists.
        unsafe { self.copy(self.at(offset), bytes.as_ptr(), bytes.len()) };
    }

    pub fn read_into(&self, offset: usize, bytes: &mut [u8]) {
        assert!(offset + bytes.len() <= self.len);
        // SAFETY: the range lies in the buffer, to which no reference exists.
        unsafe { self.copy(bytes.as_mut_ptr(), self.at(offset), bytes.len()) };
    }

    pub fn read(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        self.read_into(0, &mut bytes);
        bytes
    }

    /// # Safety
    /// The ranges are valid and apart, each on the host or on this buffer's side.
    unsafe fn copy(&self, to: *mut u8, from: *const u8, len: usize) {
        match self.side {
            // SAFETY: the caller's promise.
            Side::Host => unsafe { to.copy_from_nonoverlapping(from, len) },
            // SAFETY: the caller's promise.
            Side::Device => assert_ok(unsafe { (LIBRARY.copy)(to.cast(), from.cast(), len) }),
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this frees what `new` made, once.
        let failure = unsafe {
            match self.side {
                Side::Host => libc::munmap(self.allocation.cast(), self.len.next_multiple_of(FENCE) + 2 * FENCE),
                Side::Device => (LIBRARY.device_free)(self.allocation.cast()),
            }
        };
        assert!(failure == 0 || std::thread::panicking(), "cannot free a {:?} buffer: {failure}", self.side);
    }
}

/// One value in host memory that an argument points to. It has only its type's alignment, and a forbidden page follows.
pub struct HostValue(Option<Buffer>);

impl HostValue {
    pub fn new(bits: Option<u64>, size: usize) -> Self {
        Self(bits.map(|bits| Buffer::repeating(Side::Host, size, &bits.to_le_bytes()[..size])))
    }

    /// NULL without a value.
    pub fn pointer(&self) -> *const c_void {
        self.0.as_ref().map_or(null_mut(), |buffer| buffer.at(0))
    }

    /// Changes every bit.
    pub fn spoil(&self) {
        if let Some(buffer) = &self.0 {
            buffer.write(0, &buffer.read().iter().map(|byte| !byte).collect::<Vec<_>>());
        }
    }
}
