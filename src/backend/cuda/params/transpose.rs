//! The parameters of `transpose`.

use bytemuck::{Pod, Zeroable};

use super::Divisor;

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct TransposeAxis {
    pub len: u32,
    /// In elements of the source, and in bytes of the target.
    pub source_stride: u32,
    pub target_stride: i64,
    pub tiles: Divisor,
}

/// A block copies a square tile of pixels from the scratch memory, with all their channels. Neighbours in the source
/// lie along the axis that is `read`, and those in the target along the one that is `written`.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct TransposeParams {
    pub source_offset: u64,
    pub target: u64,
    pub channels: TransposeAxis,
    pub read: TransposeAxis,
    pub written: TransposeAxis,
    pub others: [TransposeAxis; 2],
    /// Of a tile, in pixels.
    pub side: u64,
}
