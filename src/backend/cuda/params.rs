//! The data that the host and the kernels share. cbindgen turns this file into `kernels/params.h`.

use bytemuck::{Pod, Zeroable};

/// Bytes in one vector load.
pub const CHUNK_BYTES: usize = 16;
/// Threads in a block of the `along`, `merge` and `exact` kernels.
pub const WIDE_BLOCK: usize = 256;
/// Threads in a block of the `across`, `rows` and `tile` kernels, which hold up to 256 bytes of shared memory for each.
pub const NARROW_BLOCK: usize = 128;
/// Vector loads that a thread keeps in flight.
pub const LOADS_IN_FLIGHT: usize = 4;
/// A thread of the `tile` kernel takes as many chunks as have states of this many bytes, and at least one.
pub const TILE_STATE_BYTES: usize = 128;

/// The most blocks of `across` on a multiprocessor that leave each thread enough registers, by its states' bytes.
pub const ACROSS_BLOCKS_32: usize = 8;
pub const ACROSS_BLOCKS_64: usize = 5;
pub const ACROSS_BLOCKS_MORE: usize = 4;
/// The input that a warp of the `rows` kernel holds at once.
pub const STRETCH_BYTES: usize = 4096;
/// The front of the scratch memory, with a counter for each split result whose last part merges the others.
pub const COUNTER_BYTES: usize = 4096;

/// The `tile` kernel's windows have at most this many elements, so that sums of narrow integers fit 31 bits.
pub const TILE_WINDOW_ELEMENTS: usize = 1 << 15;

/// How many digits an [`ExactSum`] has: enough for 2^63 times the largest double.
pub const SUM_DIGITS: usize = 68;
/// The digit of an [`ExactSum`] that counts ones.
pub const SUM_UNIT_DIGIT: usize = 34;

/// A sum met a NaN that it did not skip.
pub const SAW_NAN: u32 = 1;
/// A sum met +inf.
pub const SAW_PLUS_INFINITY: u32 = 2;
/// A sum met -inf.
pub const SAW_MINUS_INFINITY: u32 = 4;

/// A sum without any rounding. All zero is the empty sum.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ExactSum {
    /// The finite terms. Digit i has the weight 2^(32 * (i - SUM_UNIT_DIGIT)), and may exceed 32 bits or be negative.
    pub digits: [i64; SUM_DIGITS],
    /// How many NaNs were left out.
    pub skipped: u64,
    /// Any of the `SAW_*` bits.
    pub specials: u32,
    /// How many warps have added their part.
    pub arrivals: u32,
}

/// Divides by multiplying: n / value = high half of (2 * n * magic) >> shift, for n below 2^63, or below 2^31 with
/// `magic32` in 32-bit arithmetic.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Divisor {
    pub value: u64,
    pub magic: u64,
    pub magic32: u32,
    pub shift: u32,
}

/// A number's layout.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub bytes: u32,
    /// 0 for an integer.
    pub fraction_bits: u32,
    /// The bits of a float's +inf, or of an integer's largest value.
    pub highest: u64,
    /// An integer's smallest value.
    pub lowest: i64,
    /// The bits of a float's positive quiet NaN.
    pub nan: u64,
}

/// Maps an element's bits to an unsigned key, such that the largest key wins:
/// ((bits ^ (negative ? negative_flip : 0)) + (negative ? negative_add : 0)) * scale + offset, with the element in the
/// top bits of a word.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Keys {
    pub negative_flip: u64,
    /// 1 for the max-abs of signed integers, which only the reducers with indices can take.
    pub negative_add: u64,
    /// `negative_flip` for floats, else 0: undoes it on a result.
    pub result_flip: u64,
    /// -1 for a min, else 1.
    pub scale: u64,
    /// Makes signed order unsigned, and wraps the NaNs of one sign round to the other's end.
    pub offset: u64,
    /// key * scale + result_offset undoes those two steps.
    pub result_offset: u64,
    /// An element in the top bits of a word is a NaN if twice that word exceeds this.
    pub twice_highest: u64,
    /// Keys above this one are NaNs that tie with it.
    pub ceiling: u64,
    /// A word of elements that change no result. For an integer sum, also what to flip to make elements unsigned.
    pub neutral: u64,
}

/// Result i has taps at the positions start + i * step + j * dilation for j < size; those in [0, len) are real.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Axis {
    pub len: i64,
    pub results: Divisor,
    pub size: i64,
    pub step: i64,
    pub dilation: i64,
    pub start: i64,
    /// A window that starts in [0, unclipped_starts) has only real taps.
    pub unclipped_starts: u64,
    /// Taps in [counted_start, counted_end) count towards a mean's divisor.
    pub counted_start: i64,
    pub counted_end: i64,
    /// Bytes from one position to the next, and from one tap to the next.
    pub stride: i64,
    pub tap_stride: i64,
    /// What one position, one tap and one result each add to the reported index.
    pub index_weight: i64,
    pub tap_weight: i64,
    pub result_weight: i64,
    pub values_stride: i64,
    pub indices_stride: i64,
}

/// A normalised problem. Results are numbered with `lanes` fastest and `batch` slowest; only the two axes between
/// them reduce. An absent output has the address 0.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Job {
    pub data: u64,
    /// No load may reach outside [data_start, data_end).
    pub data_start: u64,
    pub data_end: u64,
    pub values: u64,
    pub indices: u64,
    pub first_index: i64,
    pub results: u64,
    pub lanes: Axis,
    pub inner: Axis,
    pub outer: Axis,
    pub batch: Axis,
    /// The elements' format, but unsigned for the max-abs of integers.
    pub input: Format,
    pub output: Format,
    pub keys: Keys,
    /// The divisor of a window that is not clipped, 1 for a sum; the same as a double, up to 2^32; its reciprocal.
    pub usual_divisor: Divisor,
    pub usual_count: f64,
    pub usual_reciprocal: f64,
    /// (2^32 - 1) / usual_divisor.
    pub usual_inverse: u64,
    pub is_mean: u32,
    pub skips_nan: u32,
    /// Whether `input` and `output` differ.
    pub converts: u32,
    /// Whether a load of the aligned word or chunk around an element could leave the input.
    pub has_ragged_ends: u32,
}

/// Cuts each result's taps into rectangles for separate teams. With more than one, the teams leave their states in
/// the scratch memory after [`COUNTER_BYTES`], a result's side by side.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Split {
    pub parts: Divisor,
    pub inner_parts: Divisor,
    /// Taps in a part, along each axis.
    pub inner_share: u64,
    pub outer_share: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct AlongParams {
    pub job: Job,
    pub split: Split,
    /// A team has 2^team_log2 threads, of which each 2^inner_log2 share a run.
    pub team_log2: u32,
    pub inner_log2: u32,
    /// Vector loads start at a multiple of this many bytes; 0 where the inner taps are not contiguous.
    pub alignment: u32,
    /// Whether a split result's last part merges the others. A team is then a whole block.
    pub merges: u32,
    /// All zero where a warp redoes its unsettled sums itself.
    pub redo: Redo,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct AcrossParams {
    pub job: Job,
    pub split: Split,
    /// How many teams share the lanes, and how many there are in all.
    pub tiles: Divisor,
    pub teams: u32,
    pub teams_per_block: u32,
    /// A team is width x inner_threads x outer_threads threads, each with one chunk of lanes.
    pub team: Divisor,
    pub width: Divisor,
    pub inner_threads: Divisor,
    pub outer_threads: u32,
    /// How many inner taps lie side by side in `width` chunks. Above 1, the lanes of that many taps fill them exactly.
    pub period: u32,
    /// Whether every chunk is aligned.
    pub aligned: u64,
}

/// The rows are the job's outer axis.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct RowsParams {
    pub job: Job,
    /// How many warps share a matrix, and how many there are in all.
    pub stretches: Divisor,
    pub warps: u32,
    /// Rows in a full stretch, and bytes from one to the next.
    pub rows: u32,
    pub step: u32,
    /// A row's bytes that fill whole words, and a mask of the rest within one more.
    pub word_bytes: u32,
    pub rest_mask: u32,
    /// 2^sharers_log2 lanes share a row.
    pub sharers_log2: u32,
    /// 2^clash_log2 of 32 rows start on nearly the same bank of shared memory. That is at most one more than a row's whole words.
    pub clash_log2: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct TileParams {
    pub job: Job,
    /// How many teams share a row of windows, and how many there are in all.
    pub segments: Divisor,
    pub teams: u64,
    /// Windows in a full segment.
    pub windows: u32,
    /// Elements from one window's first to the next one's, and in a window, all lanes counted.
    pub step: u32,
    pub size: u32,
    /// A team has 2^team_log2 threads, of which each 2^sharers_log2 finish one result together.
    pub team_log2: u32,
    pub sharers_log2: u32,
    /// Every window is made of whole, aligned groups of 2^fold_log2 elements, each of which leaves one state.
    pub fold_log2: u32,
    /// `step` and `size`, in states.
    pub state_step: u32,
    pub state_size: u32,
    /// Whether every row starts on a chunk's boundary.
    pub aligned: u32,
    /// 2^31 / lanes, rounded up.
    pub lanes_reciprocal: u32,
    /// Results in a full segment.
    pub results: u32,
    /// Whether values have the elements' type and lie side by side, so that several may be finished at a time.
    pub batches: u32,
    /// The first segment's first element, which is padding if this is negative, and the elements in a row.
    pub row_start: i64,
    pub row_len: i64,
}

/// Where in the scratch memory a split float sum notes which results are unsettled, and keeps their exact sums.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug, Default)]
pub struct Redo {
    pub flags_offset: u64,
    pub sums_offset: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct MergeParams {
    pub job: Job,
    pub redo: Redo,
    pub parts: u64,
    pub team_log2: u64,
}

#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct ExactParams {
    pub job: Job,
    pub redo: Redo,
    /// Unless 0: every result is added to its sum at this address and left there, and `redo` is not used.
    pub running_sums: u64,
    /// How many neighbouring results a warp takes: a power of two, up to its lanes.
    pub group: u64,
    /// How many warps share a group.
    pub parts: Divisor,
}

/// The forms of `patch`: a thread takes single elements, a chunk of lanes, the windows that end in a chunk, or those
/// that are centred in one.
pub const PATCH_ELEMENTS: u32 = 0;
pub const PATCH_LANES: u32 = 1;
pub const PATCH_RUN: u32 = 2;
pub const PATCH_CENTRED: u32 = 3;
/// A thread of `patch` loads up to this many words in a lap, and has up to this many rows of results.
pub const PATCH_LAP_WORDS: usize = 24;
pub const PATCH_ROWS: usize = 32;

/// Threads are numbered by lanes, windows, strip of rows and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct PatchParams {
    pub job: Job,
    /// How many threads share each of those.
    pub lanes: Divisor,
    pub windows: Divisor,
    pub strips: Divisor,
    /// Rows of results in a full strip.
    pub rows: u32,
    pub form: u32,
    pub pixel_bits: u64,
}

/// Threads in a block of the `accumulate` kernels.
pub const ACCUMULATE_BLOCK: usize = 256;
/// A block there takes at most this many interleaved lanes: a whole sector of memory even where they are bytes.
pub const ACCUMULATE_LANES: usize = 32;
/// A thread there takes a batch of elements at a time: fewer bytes of those narrower than 32 bits, which cost more
/// registers and code for each byte.
pub const NARROW_BATCH_BYTES: usize = 32;
pub const WIDE_BATCH_BYTES: usize = 64;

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

/// What some elements hold besides their sum. The extremes leave NaNs out.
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

/// A block takes one part of the elements of a group of neighbouring lanes. Blocks are numbered by group, part and
/// matrix, and results by lane and matrix, the fastest first.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct AccumulateParams {
    pub data: u64,
    /// The address of each result's `Report`.
    pub reports: u64,
    /// The scratch memory starts with each result's digits, and then a counter for each, all zero before and after. Each part's
    /// `Findings` follow.
    pub counters_offset: u64,
    pub findings_offset: u64,
    pub lane_stride: i64,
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
    pub lanes: u32,
    pub group_lanes: u32,
    pub groups: u32,
    pub parts: u32,
    /// A block has this many teams for each lane, of this many threads.
    pub teams: u32,
    pub team_threads: u32,
}

/// Rows that `slide` takes in one step; half as many where a state and two loaded words exceed `SLIDE_CELL_BYTES`.
pub const SLIDE_STEP: usize = 8;
pub const SLIDE_CELL_BYTES: usize = 24;
/// A thread of `slide` has shared memory for the states of a step, and for this many more.
pub const SLIDE_SPARE_STATES: usize = 3;
/// The most threads in a block of `slide`, for states of up to 8, 16 and 32 bytes. So many also fill a multiprocessor's
/// registers.
pub const SLIDE_LIGHT_BLOCK: usize = 1024;
pub const SLIDE_MEDIUM_BLOCK: usize = 640;
pub const SLIDE_HEAVY_BLOCK: usize = 512;

/// States in the scratch memory, ordered as results are. Along one axis, each is the total of `group` positions.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy, Debug)]
pub struct Totals {
    pub offset: u64,
    pub group: Divisor,
    /// How many groups lie along that axis; 0 where there is no such table.
    pub groups: u64,
}

/// The outer axis runs down the rows. A block takes a *strip* of pixels, a *tile* of lanes and a *band* of rows.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct Strips {
    pub tiles: Divisor,
    pub count: Divisor,
    pub bands: Divisor,
    /// Lanes in a tile.
    pub lanes: Divisor,
    /// In a strip. With a gap, they are whole runs.
    pub pixels: Divisor,
    /// Pixels from one window to the next.
    pub step: Divisor,
    /// Of groups of rows.
    pub totals: Totals,
    /// From a row that leaves a step's windows to the one that enters them, in rows and in bytes.
    pub reach: i64,
    pub reach_bytes: i64,
    /// A step that starts in a row below this reads real rows only, and their stride fits 32 bits.
    pub inside_starts: u64,
    /// Positions from one strip to the next.
    pub pitch: i64,
    /// A strip leaves out `gap` positions after its first `split` pixels, in which all its windows start. Unless the gap
    /// is 0, the scratch memory holds its state at `gaps_offset`, for each lane, strip and row of results.
    pub gap: i64,
    pub gaps_offset: u64,
    pub split: u32,
    /// A full strip has this many windows. Without the gap, each window is `width` pixels wide.
    pub windows: u32,
    pub width: u32,
    /// Records in shared memory from one lane to the next, and from one pixel to the next.
    pub lane_records: u32,
    pub pixel_records: u32,
    /// Rows of results in a band. Their windows are `row_step` apart, and `starts` has a bit at each multiple of that.
    pub band: u32,
    pub row_step: u32,
    pub starts: u32,
    /// Steps in a period; 0 for windows lower than a step. Unless no more fit in a window, a band has only one period.
    pub period: u32,
    /// Whether values have the elements' type, and their rows' stride fits 32 bits.
    pub is_usual: u32,
}

/// Folds windows along one axis, of the input or of a table of states, into another table.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct Fold {
    /// The target's lengths along the lanes, the inner and the outer axis.
    pub lens: [Divisor; 3],
    pub entries: u64,
    /// Entries from one window to the next.
    pub below: u64,
    pub target_offset: u64,
    pub source_offset: u64,
    /// Of the source, along the same axis.
    pub totals: Totals,
    /// Window i has the positions start + i * step + j for j < size, as far as they lie in [0, len).
    pub start: i64,
    pub step: i64,
    pub size: i64,
    pub len: i64,
    pub is_outer: u32,
    pub reads_input: u32,
    pub team_log2: u64,
}

/// A launch folds if `fold` has entries, and otherwise slides.
#[repr(C)]
#[derive(Pod, Zeroable, Clone, Copy)]
pub struct SlideParams {
    pub job: Job,
    pub strips: Strips,
    pub fold: Fold,
}
