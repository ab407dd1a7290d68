//! The numbers that are built into the kernels. The constants reach them through `kernels/params.h`, and what the
//! functions give through the catalog.
#![allow(dead_code, reason = "only the kernels use some of the constants")]

/// Threads in a block of most kernels.
pub const WIDE_BLOCK: usize = 256;
/// Threads in a block of `interleaved`, `short_rows` and `pooling`, which hold up to 256 bytes of shared memory each.
pub const NARROW_BLOCK: usize = 128;

/// Vector loads that a thread keeps in flight. With a multiprocessor's threads, that covers the memory's latency.
pub const LOADS_IN_FLIGHT: usize = 4;

/// From this many results on, one test for NaNs and a branch cost less than a test of each.
pub const KEYS_WORTH_A_BRANCH: usize = 8;
/// From this many terms on, a branch around the skipping of NaNs costs less than its three instructions for each.
pub const TERMS_WORTH_A_BRANCH: usize = 4;

/// The doubles of an exact redo, for f64 and for narrower floats. Data that cancels over 100 bits stays in registers.
pub const WIDE_CASCADE_LEVELS: usize = 4;
pub const NARROW_CASCADE_LEVELS: usize = 3;
/// Those of `accumulate`, whose extremes take the other registers. Ordinary data needs no more.
pub const RUNNING_CASCADE_LEVELS: usize = 2;
/// The floats that come before those, for f32 and for 16-bit elements. They hold a thread's sum of ordinary data.
pub const RUNNING_F32_LEVELS: usize = 3;
pub const RUNNING_SHORT_LEVELS: usize = 2;

/// The input that a warp of `short_rows` holds at once: eight vectors in flight for each lane.
pub const STRETCH_BYTES: usize = 4096;
/// The results that a thread of `short_rows` finishes together, sharing the loops and the addressing.
pub const SHORT_ROWS_BATCH: usize = 4;

/// A thread of `pooling` finishes results together, with states of up to this many bytes. Each counts as at least 8,
/// since it also needs an address.
pub const POOLING_BATCH_BYTES: usize = 32;
/// A warp of `stacked_pooling` finishes this many lines together, for the same reason.
pub const STACK_LINES: usize = 4;

/// Each level of the totals of `sliding` spans this many of the level before, which balances barriers against merges.
pub const SLIDING_RADIX: usize = 4;

/// The rows in a step of `filter`: two to four vectors of states for each thread.
pub const FILTER_STEP: usize = 8;

/// A thread of `sliding_sums` reads this many neighbouring pixels: a vector of floats. More would cost fewer shuffles
/// for each, but more passes through the L1 cache where they are loaded one by one.
pub const SLIDING_SUM_RUN: usize = 4;
/// Its step has up to this many rows, whose sums take up to this many bytes in each column. The registers hold no more
/// beside the next step's loads, and only one row of 64-bit elements.
pub const SLIDING_SUM_ROWS: usize = 4;
pub const SLIDING_SUM_CELL_BYTES: usize = 32;
/// Cells between two pixels' rows of them. Eight neighbouring pixels then lie in different banks.
pub const SLIDING_SUM_PADDING: usize = 2;
/// A sample of this many rows shows the range of most data, and fits the registers.
pub const SLIDING_SUM_SURVEY_ROWS: usize = 4;
/// Each stint is this many times as long as the one before, so that data which belies every guess costs few of them.
pub const SLIDING_SUM_STINT_GROWTH: usize = 4;

/// The words of the fixed-point tiers that follow the first. Three hold holes in the data, or a sine with its almost
/// zero values; six a softmax, or -FLT_MAX beside ordinary values.
pub const WIDER_WORDS: usize = 3;
pub const WIDEST_WORDS: usize = 6;
/// The same two for f64.
pub const WIDER_F64_WORDS: usize = 4;
pub const WIDEST_F64_WORDS: usize = 8;
/// The same two where squares take twice as many again, for all floats. Fifteen words fill two cells.
pub const WIDER_MOMENT_WORDS: usize = 3;
pub const WIDEST_MOMENT_WORDS: usize = 5;

/// Elements along each side of a tile of `transpose`: two sectors even of bytes, and 16 loads for each thread.
pub const TRANSPOSE_TILE: usize = 64;

/// A block of `accumulate` takes at most this many interleaved channels: a whole sector of memory even of bytes.
pub const ACCUMULATE_CHANNELS: usize = 32;

/// A kernel's launch bounds. A multiprocessor has 65,536 registers, so their product sets those of a thread.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub most_threads: usize,
    pub resident_blocks: usize,
}

impl Bounds {
    /// 64 registers hold the loads in flight and one state, and 1024 such threads keep the memory busy.
    pub const WIDE: Self = Self::new(WIDE_BLOCK, 4);
    pub const NARROW: Self = Self::new(NARROW_BLOCK, 8);
    /// 40 registers hold the partial results in flight.
    pub const MERGE: Self = Self::new(WIDE_BLOCK, 6);
    /// Those of a bundle's reducers take 128.
    pub const MERGE_OF_MEMBERS: Self = Self::new(WIDE_BLOCK, 2);
    /// 128 registers, for a chunk's states with their counts, beside the loads of elements and of a mask.
    pub const SIFTED_COLUMNS: Self = Self::new(NARROW_BLOCK, 4);
    /// 80 registers, for a lap's chunks with their mask bytes.
    pub const SIFTED_STENCIL: Self = Self::new(WIDE_BLOCK, 3);
    /// 96 registers, for a step's keys and their counts.
    pub const SIFTED_SLIDING: Self = Self::new(640, 1);
    /// 80 registers, for a cascade beside twice the loads.
    pub const EXACT: Self = Self::new(WIDE_BLOCK, 3);

    const fn new(most_threads: usize, resident_blocks: usize) -> Self {
        Self { most_threads, resident_blocks }
    }

    /// The moments of floats take 80 registers, and 128 in doubles.
    pub const fn with_one_state(state_bytes: usize) -> Self {
        match state_bytes {
            ..=28 => Self::WIDE,
            29..=48 => Self::new(WIDE_BLOCK, 3),
            _ => Self::new(WIDE_BLOCK, 2),
        }
    }

    /// `thread_bytes` are those of a thread's states.
    pub const fn interleaved(thread_bytes: usize, element_bytes: usize) -> Self {
        match (thread_bytes, element_bytes) {
            // With only 64 registers, some loads of bytes would wait for others.
            (..=64, 1) => Self::new(NARROW_BLOCK, 7),
            (..=64, _) => Self::NARROW,
            // 128 registers, since the states alone take 32 or more.
            (..=256, _) => Self::new(NARROW_BLOCK, 4),
            // 168 registers, since the states alone take 80 or more.
            _ => Self::new(NARROW_BLOCK, 3),
        }
    }

    /// A lean reducer takes whole words and rounds directly.
    pub const fn pooling(thread_bytes: usize, is_lean: bool) -> Self {
        match thread_bytes {
            ..=64 => Self::NARROW,
            // 80 registers: 32 for states, 16 for loads, and few besides.
            65..=128 if is_lean => Self::new(NARROW_BLOCK, 6),
            // 96 registers, with those that take words apart.
            65..=128 => Self::new(NARROW_BLOCK, 5),
            // 168 registers, since the states alone take 64.
            _ => Self::new(NARROW_BLOCK, 3),
        }
    }

    /// Keys need 64 registers, and a row of other states 80. Sums in doubles need 128.
    pub const fn stencil(has_keys: bool, state_bytes: usize) -> Self {
        if has_keys { Self::WIDE } else { Self::new(WIDE_BLOCK, if state_bytes <= 16 { 3 } else { 2 }) }
    }

    /// 64 registers hold a step's loads and its keys of up to 32 bits. Wider keys take 96, and so do sums with their
    /// totals. The plan chooses the block's size.
    pub const fn filter(has_narrow_keys: bool) -> Self {
        Self::new(if has_narrow_keys { 1024 } else { 640 }, 1)
    }

    /// Beside the mask's words, 96 registers for the wider keys, and 128 for sums with their counts.
    pub const fn sifted_filter(selects: bool) -> Self {
        Self::new(if selects { 640 } else { 512 }, 1)
    }

    /// 128 registers, for a step's sums, the next one's loads and the windows; or 168, where the common tier's sums
    /// take eight words or more in each column. The plan chooses the block's size.
    pub const fn sliding_sums(has_wide_cells: bool) -> Self {
        Self::new(if has_wide_cells { 384 } else { 512 }, 1)
    }

    /// 64 or 96 registers, for a step's states. The plan chooses the block's size.
    pub const fn sliding(state_bytes: usize) -> Self {
        Self::new(if state_bytes <= 8 { 1024 } else { 640 }, 1)
    }
}

/// The chunks of columns that a thread of `pooling` takes: as many as have 128 bytes of states, which is what its
/// registers hold beside the loads.
pub fn pooling_chunks(chunk_state_bytes: usize) -> usize {
    (128 / chunk_state_bytes).clamp(1, LOADS_IN_FLIGHT)
}

/// The chunks in a batch of `accumulate`. Narrow elements cost more registers and code for each byte.
pub const fn accumulate_chunks(element_bytes: usize) -> usize {
    if element_bytes < 4 { 2 } else { LOADS_IN_FLIGHT }
}

/// The words that a thread of `stencil` loads in a lap. More would not fit its registers beside the states. Half as
/// many halve the code, and suffice where each word takes so many instructions that other warps hide the wait.
pub const fn stencil_lap_words(is_light: bool) -> usize {
    if is_light { 24 } else { 12 }
}
/// The same behind a sieve, where a mask may take as many words again.
pub(crate) const SIFTED_STENCIL_LAP_WORDS: usize = 16;

/// The rows in a step of `sliding`. Each takes registers for a state and two loaded words, which come to `row_bytes`.
pub const fn sliding_step(row_bytes: usize) -> usize {
    if row_bytes <= 24 { LONGEST_SLIDING_STEP } else { LONGEST_SLIDING_STEP / 2 }
}
pub(crate) const LONGEST_SLIDING_STEP: usize = 8;
