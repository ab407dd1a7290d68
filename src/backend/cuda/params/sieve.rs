//! What the kernels that sift know of their input besides the job. It is their last argument.

use bytemuck::{Pod, Zeroable};

use super::Divisor;

/// Each element lies at its address, and none is masked.
pub const UNMASKED: u32 = 0;
/// Each lies at its address, and an aligned vector of them has an aligned vector of mask bytes.
pub const MASKED_ALIKE: u32 = 1;
/// Each lies at its address, and the elements of a pixel share a mask byte. No aligned vector spans two rows.
pub const MASKED_BY_PIXEL: u32 = 2;
/// Only the map knows where an element and its mask byte lie.
pub const MAPPED: u32 = 3;

/// A result over fewer values than `min_count`, or that is undefined, has the bits `fill`.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Missing {
    pub min_count: u64,
    pub fill: u64,
}

/// One axis of a [`Map`].
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct MapDigit {
    pub pitch: Divisor,
    /// The positions of the border before the real elements, and their number.
    pub before: i64,
    pub len: i64,
    pub stride: i64,
    pub mask_stride: i64,
    /// A position p of the border repeats the element at (p + bias) % period, or at `turn` less that where it is none.
    /// With a period of 1, it repeats the nearest.
    pub period: Divisor,
    pub bias: i64,
    pub turn: i64,
}

/// An address less `origin` is a number whose digits are an element's positions, the slowest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Map {
    pub origin: u64,
    /// The first real element, and its mask byte or 0.
    pub data: u64,
    pub mask: u64,
    pub constant: u64,
    pub has_constant: u32,
    pub count: u32,
    pub digits: [MapDigit; 4],
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Sieve {
    /// Each of these three fills a word's slots. An element is left out where (element & compared) == pattern, or where
    /// adding `nan_addend` to its magnitude reaches its top bit.
    pub compared: u64,
    pub pattern: u64,
    pub nan_addend: u64,
    /// That of the job's own output.
    pub missing: Missing,
    /// With a mask in place, the address a lies in the row r = (a - first_row) / row_pitch, which is always 0 where that
    /// pitch is 1. Its mask byte lies at first_mask + r * mask_pitch + (a - first_row - r * row_pitch) / pixel_bytes.
    pub first_row: u64,
    pub first_mask: u64,
    pub row_pitch: Divisor,
    pub mask_pitch: i64,
    pub pixel_bytes: Divisor,
    /// With `MASKED_ALIKE`, that is a / size + mask_offset + r * row_skew.
    pub mask_offset: u64,
    pub row_skew: i64,
    /// 2^16 over the elements in a pixel, rounded up.
    pub pixel_reciprocal: u64,
    pub layout: u32,
    /// Whether some window has padding that counts.
    pub counts_padding: u32,
    /// Read with `MAPPED`, and for some elements that make no aligned vector.
    pub map: Map,
}
