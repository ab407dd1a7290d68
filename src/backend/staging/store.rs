//! Writes one result that was finished on the host, to a staging buffer or to the output itself.

use std::ptr;

use crate::problem::Problem;

/// # Safety
/// The problem has one result, whose outputs are host memory.
pub unsafe fn store(result: &Problem, bits: u64, index: i64) {
    let outputs = [(result.values, bits, result.output_dtype.size()), (result.indices, index as u64, size_of::<i64>())];
    for (address, bits, size) in outputs {
        let (Some(address), bytes) = (address, bits.to_le_bytes()) else { continue };
        // SAFETY: the caller promises room for one item at the address, and no item is wider than `bytes`.
        unsafe { bytes.as_ptr().copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(address), size) };
    }
}
