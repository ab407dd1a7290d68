//! Reads and writes items whose size is known only at run time.

/// # Safety
/// An aligned item of 1, 2, 4 or 8 bytes lies at the address.
#[inline(always)]
pub unsafe fn read(address: usize, size: usize) -> u64 {
    // SAFETY: as for this function.
    unsafe {
        match size {
            1 => (*(address as *const u8)).into(),
            2 => (*(address as *const u16)).into(),
            4 => (*(address as *const u32)).into(),
            _ => *(address as *const u64),
        }
    }
}

/// # Safety
/// As for [`read`], and nothing else uses the item meanwhile.
#[inline(always)]
pub unsafe fn write(address: usize, size: usize, bits: u64) {
    // SAFETY: as for this function.
    unsafe {
        match size {
            1 => *(address as *mut u8) = bits as u8,
            2 => *(address as *mut u16) = bits as u16,
            4 => *(address as *mut u32) = bits as u32,
            _ => *(address as *mut u64) = bits,
        }
    }
}
