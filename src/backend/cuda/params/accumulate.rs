//! The parameters of `accumulate`, and its reports.

use bytemuck::{Pod, Zeroable};

use super::SUM_DIGITS;

/// Evenly spaced elements, or lines of them.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Steps {
    pub len: i64,
    pub stride: i64,
    pub index_weight: i64,
}

/// The best element so far. The greater key wins, then the lower index.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Candidate {
    pub key: u64,
    pub index: i64,
}

/// What some elements hold besides their sum. The extremes leave NaNs out, and their keys stand in the top bits
/// of a word.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Findings {
    pub max: Candidate,
    pub min: Candidate,
    pub first_nan: i64,
    pub nans: u64,
}

/// What the host gets for each accumulator. The keys have been turned back into the elements' bits.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct Report {
    /// The finite elements' sum, as in an [`ExactSum`].
    pub digits: [i64; SUM_DIGITS],
    pub findings: Findings,
}

/// A block takes one part of the elements of a group of neighbouring channels. Blocks are numbered by group, part and
/// matrix, and results by channel and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct AccumulateParams {
    pub data: u64,
    /// The address of each result's `Report`.
    pub reports: u64,
    /// The scratch memory starts with each result's digits, and then a counter for each, all zero before and after.
    /// Each part's `Findings` follow.
    pub counters_offset: u64,
    pub findings_offset: u64,
    pub channel_stride: i64,
    pub matrix_stride: i64,
    pub along: Steps,
    pub lines: Steps,
    /// How many rounds of batches a team needs for a line, and how far it moves on after each round.
    pub rounds: i32,
    pub round_step: i32,
    pub line_step: i32,
    /// Whether a line's elements are neighbours in memory.
    pub is_contiguous: u32,
    /// The sign bit of each signed integer in a word; else 0.
    pub signs: u64,
    pub channels: u32,
    pub group_channels: u32,
    pub groups: u32,
    pub parts: u32,
    /// A block has this many teams for each channel, of this many threads.
    pub teams: u32,
    pub team_threads: u32,
}
