//! Walks, reads, writes and copies items whose size and strides are known only at run time.

use std::mem;

use crate::problem::Axis;

/// A processor prefetches within one of these at a time.
pub const PAGE: usize = 4096;

/// Evenly spaced steps through the input.
#[derive(Clone, Copy)]
pub struct Steps {
    pub count: usize,
    pub stride: isize,
    pub index_weight: i64,
}

impl Steps {
    pub const ONE: Self = Self { count: 1, stride: 0, index_weight: 0 };

    /// The stride wraps around only where no second step is taken.
    #[inline(always)]
    pub fn along(axis: &Axis, count: usize, spacing: usize) -> Self {
        let stride = axis.stride.wrapping_mul(spacing as isize);
        Self { count, stride, index_weight: axis.index_weight.wrapping_mul(spacing as i64) }
    }

    /// An element's address and index, some steps on.
    #[inline(always)]
    pub fn advance(self, (address, index): (usize, i64), steps: usize) -> (usize, i64) {
        let address = address.wrapping_add_signed((steps as isize).wrapping_mul(self.stride));
        (address, index.wrapping_add((steps as i64).wrapping_mul(self.index_weight)))
    }
}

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

/// Items along three axes, the fastest first, with strides in bytes.
#[derive(Clone, Copy)]
pub struct Grid {
    pub address: usize,
    pub strides: [isize; 3],
}

impl Grid {
    pub fn packed(address: usize, size: usize, counts: [usize; 3]) -> Self {
        Self { address, strides: [size, size * counts[0], size * counts[0] * counts[1]].map(|stride| stride as isize) }
    }

    /// How many of the axes, from the fastest on, are packed.
    pub fn packed_axes(&self, size: usize, counts: [usize; 3]) -> usize {
        let packed = Self::packed(self.address, size, counts);
        (0..3).take_while(|&axis| counts[axis] == 1 || self.strides[axis] == packed.strides[axis]).count()
    }
}

/// # Safety
/// Both grids hold that many items, and share none.
pub unsafe fn copy(from: Grid, to: Grid, size: usize, mut counts: [usize; 3]) {
    let packed_axes = from.packed_axes(size, counts).min(to.packed_axes(size, counts));
    let run = counts[..packed_axes].iter_mut().fold(size, |run, count| run * mem::replace(count, 1));
    // SAFETY: as for this function.
    unsafe {
        match run {
            1 => for_each_pair(from, to, counts, |from, to| copy_ends::<1>(from, to, 1)),
            2 => for_each_pair(from, to, counts, |from, to| copy_ends::<2>(from, to, 2)),
            3 => for_each_pair(from, to, counts, |from, to| copy_ends::<2>(from, to, 3)),
            4 => for_each_pair(from, to, counts, |from, to| copy_ends::<4>(from, to, 4)),
            5..8 => for_each_pair(from, to, counts, |from, to| copy_ends::<4>(from, to, run)),
            8 => for_each_pair(from, to, counts, |from, to| copy_ends::<8>(from, to, 8)),
            9..16 => for_each_pair(from, to, counts, |from, to| copy_ends::<8>(from, to, run)),
            16..=32 => for_each_pair(from, to, counts, |from, to| copy_ends::<16>(from, to, run)),
            _ => for_each_pair(from, to, counts, |from, to| from.copy_to_nonoverlapping(to, run)),
        }
    }
}

/// Copies from `N` to twice `N` bytes without a call.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        from.copy_to_nonoverlapping(to, N);
        if bytes > N {
            from.add(bytes - N).copy_to_nonoverlapping(to.add(bytes - N), N);
        }
    }
}

#[inline(always)]
fn for_each_pair(from: Grid, to: Grid, counts: [usize; 3], visit: impl Fn(*const u8, *mut u8)) {
    let longest = (0..3).max_by_key(|&axis| counts[axis]).unwrap_or(0);
    let [near, middle, far] = [longest, (longest + 1) % 3, (longest + 2) % 3];
    for k in 0..counts[far] as isize {
        for j in 0..counts[middle] as isize {
            let row = |grid: Grid| {
                (grid.address as *mut u8).wrapping_offset(j * grid.strides[middle] + k * grid.strides[far])
            };
            let (mut source, mut target) = (row(from), row(to));
            for _ in 0..counts[near] {
                visit(source, target);
                (source, target) =
                    (source.wrapping_offset(from.strides[near]), target.wrapping_offset(to.strides[near]));
            }
        }
    }
}
