//! The numbers that shape launches.

/// A thread's work should be this many loads, to outweigh finding its result and merging its state.
pub const LOADS_PER_THREAD: usize = 16;
/// In `contiguous`, large states take more, as long as that fills the GPU.
pub fn contiguous_loads(state_bytes: usize) -> usize {
    if state_bytes > 32 { 64 } else { LOADS_PER_THREAD }
}
/// Where several results or a sum of floats are to be finished, it takes the first of these that fills the GPU and
/// still leaves a team to read a whole cache line at a time.
pub const CONTIGUOUS_LOADS: [usize; 4] = [128, 64, 32, LOADS_PER_THREAD];
pub const INTERLEAVED_LOADS_PER_THREAD: usize = 32;
/// A team of `interleaved` that takes several taps in a chunk has more states to fold.
pub const WRAPPED_LOADS_PER_THREAD: usize = 64;

/// With this many threads for each multiprocessor, enough loads are in flight to keep the memory busy.
pub const BUSY_THREADS: usize = 1024;

/// With fewer than this many, a kernel that cannot split high windows leaves them to one that can.
pub const STARVED_THREADS: usize = 256;

/// Split results are cut until there are as many blocks as the GPU holds at once, which leaves the fewest parts to
/// merge. `interleaved` needs no more than this many for each multiprocessor.
pub const INTERLEAVED_SPLIT_BLOCKS: usize = 6;

/// With this many loads for each of those blocks' threads, `contiguous` makes twice as many parts, so that all finish
/// together. Of a single run, the later parts are this many times smaller.
pub const CONTIGUOUS_TWO_WAVES_LOADS: usize = 128;
pub const CONTIGUOUS_TAPER: usize = 8;

/// Splitting costs scratch memory and more launches: as long as a thread takes for about this many loads.
pub const LOADS_WORTH_SPLITTING: usize = 24;

/// The parts' states are written and read again, so they may take at most this fraction of the input's bytes. Large
/// ones need more, or their parts would not fill the GPU.
pub fn input_bytes_per_state_byte(state_bytes: usize) -> usize {
    if state_bytes > 32 { 32 } else { 64 }
}

/// Up to this many elements, a split sum that is unsettled is redone by one warp. That is slow, but it is rare, and it
/// spares every small call the launch of `exact`.
pub const WARP_REDO_ELEMENTS: usize = 1 << 20;

/// In an input of more elements than this, that launch hardly counts, and `exact` redoes every sum of more than this
/// many bytes.
pub const WARP_REDO_INPUT: usize = 1 << 27;
pub const WARP_REDO_BYTES: usize = 64 << 10;

/// A thread of `serial` makes up to this many loads, in rows of up to this many bytes. Longer rows lie so far apart
/// that a team reads them faster.
pub const SERIAL_LOADS: usize = 256;
pub const SERIAL_ROW_BYTES: usize = 256;

/// A light reducer's op shares a pass only where a result has this many bytes of elements, and sums alone only where it
/// has the second number. A max and a min go to `contiguous` where their rows have the third.
pub const SHARED_RESULT_BYTES: usize = 32;
pub const SHARED_SUM_BYTES: usize = 128;
pub const SHARED_RUN_BYTES: usize = 256;

/// `short_rows` takes rows of up to this many bytes. Longer ones pay for the set-up of a team of `contiguous`.
pub const SHORT_ROW_BYTES: usize = 1024;

/// It takes the windows of a matrix with rows of up to this many bytes, which would leave `pooling` little but set-up.
pub const NARROW_MATRIX_BYTES: usize = 160;

/// Rows of narrow elements are tiny up to this many bytes: less than a chunk, so finishing them is most of the work.
pub const TINY_ROW_BYTES: usize = 15;

/// Starting and finishing a batch of `short_rows` takes as long as this many taps.
pub const SHORT_ROWS_BATCH_TAPS: usize = 5;

/// A warp of `short_rows` leaves out up to one row in this many, to save a round.
pub const SHORT_ROWS_WASTE: usize = 3;

/// `stacked_pooling` must use this percentage of its segments' bytes, since an idle lane costs as much as a busy one.
pub const STACK_LEAST_USE: usize = 45;

/// `stacked_pooling` reads each of a window's columns, so it leaves windows to `sliding` that would take more taps for
/// a byte of input.
pub const STACK_TAPS_PER_BYTE: usize = 4;

/// Beyond this many elements, a window's mean leaves most of its lanes idle, and `pooling` is a tenth faster.
pub const STACK_SUM_AREA: usize = 2048;

/// A warp of `stacked_pooling` takes this many rows, to outweigh its set-up, unless fewer than this many warps would
/// remain for each multiprocessor.
pub const STACK_ROWS: usize = 32;
pub const STACK_WARPS: usize = 64;

/// From this height on, it costs `stacked_pooling` little to finish fewer lines than it could at once.
pub const STACK_HIGH_WINDOW: usize = 12;

/// Where windows overlap, a thread of `stencil` makes laps until it has this many rows for each one that it reads
/// twice, but no more than this many laps: longer walks scatter the memory's accesses.
pub const STENCIL_ROWS_PER_REREAD: usize = 8;
pub const STENCIL_LAPS: usize = 4;

/// It makes fewer laps unless this many threads remain for each multiprocessor.
pub const STENCIL_THREADS: usize = 1024;

/// `stencil` takes sums with clipped windows, which other launches redo, where a matrix has this many results each way.
/// Many maps must be larger where windows slide: the other kernels take those well, above all for narrow integers.
pub fn stencil_clipped_results(are_sliding_maps: bool, integer_bytes: Option<usize>) -> usize {
    if are_sliding_maps { integer_bytes.map_or(56, |bytes| 256 / bytes.min(4)) } else { 24 }
}

/// Rows of this many bytes or more are faster with `contiguous`, which spares them the trip through shared memory.
pub const POOLING_ROW_BYTES: usize = 400;

/// `short_rows` and `pooling` read short rows as one line, gaps and all, up to this gap in bytes. Memory moves in
/// sectors of this size, so such a gap costs nothing; and being smaller than a page, it is always mapped.
pub const GAP_BYTES: usize = 32;
const _: () = assert!(GAP_BYTES < 4096, "a gap must not hold a page");

/// A block of `pooling` must hold this many windows, or too much of it is halo or unused.
pub const POOLING_FEWEST_WINDOWS: usize = 4;

/// `pooling` takes windows of up to this many elements. A larger one is work enough for a team of `contiguous`.
pub const POOLING_WINDOW_ELEMENTS: usize = 1 << 15;

/// From this many windows on, a segment of `pooling` drops up to 7, so that it writes whole sectors.
pub const POOLING_TRIMMED_WINDOWS: usize = 64;

/// A smaller team of `pooling` is preferred while it needs at most one thread more for each this many.
pub const POOLING_WASTE: usize = 10;

/// With fewer taps than this, a thread of `interleaved` has too few loads to pay for its set-up.
pub const INTERLEAVED_FEWEST_TAPS: usize = 8;

/// A block of `interleaved` may leave one thread in this many idle.
pub const INTERLEAVED_WASTE: usize = 4;

/// Blocks of `interleaved` that fill the GPU more than once, but less than this percentage, are made twice as wide. The
/// few that would have to wait could not keep the memory busy.
pub const INTERLEAVED_RAGGED_WAVES: usize = 160;

/// With many taps, an `interleaved` team spans this many chunks of channels, and spends its other threads on the taps.
pub const DEEP_TEAM_WIDTH: usize = 32;

/// A thread of `accumulate` takes at least this many batches, to outweigh merging what it found.
pub const ACCUMULATE_FEWEST_ROUNDS: usize = 4;

/// The fewest elements that are worth a warp of `exact`.
pub const EXACT_WARP_ELEMENTS: usize = 2048;

/// A warp of `exact` takes this many results that lie apart in memory. Each still gets whole cache lines from a load,
/// and one that is unsettled alone gets this many times its share of the warps.
pub const EXACT_RUNS: usize = 4;

/// `sliding` works on two cells, used or not, for about as long as the other kernels take to read this many taps.
pub const SLIDING_TAPS_PER_TWO_CELLS: u128 = 5;

/// In the time that `pooling` takes for a row or a column of a window: what else it spends on a result, and what
/// `sliding` spends on a cell.
pub const POOLING_RESULT_COST: usize = 7;
pub const SLIDING_CELL_COST: u128 = 8;

/// The most channels in a strip of `sliding`: enough to fill a sector, and few enough to leave room for pixels.
pub const SLIDING_CHANNELS: usize = 16;

/// A block of `sliding` has the most threads that it can, or that divided by one of these, so that whole blocks fill a
/// multiprocessor.
pub const SLIDING_BLOCK_SHARES: [usize; 4] = [8, 4, 2, 1];

/// A block of this many threads counts as twice as slow, for each thread, as a tiny one.
pub const SLIDING_BLOCK_PENALTY: usize = 2048;

/// Folding a strip's gap takes as long as this many of its columns, for the root of the gap's length.
pub const SLIDING_GAP_COST: f64 = 2.5;

/// Checkpoints for a whole window's height spare a third read of each row. That is worth leaving a multiprocessor
/// this percentage of its threads.
pub const SLIDING_LEAST_OCCUPANCY: usize = 50;

/// Besides reading its first window, starting a band takes as long as this many rows.
pub const SLIDING_START_ROWS: usize = 12;

/// A band is about this many times as long as its start. In longer ones, neighbouring strips drift apart, and no longer
/// share what the caches hold. From there on, this many counts of waves are tried, so that all blocks finish together.
pub const SLIDING_STARTS_PER_BAND: usize = 16;
pub const SLIDING_WAVES: usize = 8;

/// A table of totals costs a pass over its source. It pays where each position would be read more often than this, or
/// where one thread would walk more positions than this.
pub const SLIDING_REREADS: usize = 5;
pub const SLIDING_LONGEST_WALK: usize = 1024;

/// A total spans this many times the root of a range's length, and enough positions to be small beside its source.
pub const SLIDING_GROUP_FACTOR: usize = 2;
pub const SLIDING_LEAST_GROUP: usize = 64;

/// Where tables outgrow the scratch memory, a window's length of results may be cut into this many pieces.
pub const SLIDING_PIECES_PER_WINDOW: usize = 64;

/// Totals span enough positions that those of one window take at most this fraction of the scratch memory.
pub const SLIDING_SCRATCH_PER_TOTALS: usize = 8;

/// A thread that folds makes this many loads, to outweigh merging its state. It takes an entry alone where this many
/// entries are neighbours, whose loads then share sectors.
pub const FOLD_LOADS_PER_THREAD: usize = 32;
pub const FOLD_NEIGHBOURS: usize = 8;

/// Where checkpoints cover only part of a window, they are for at least this many steps, since each period reads rows
/// again.
pub const SLIDING_LEAST_PERIOD: usize = 4;

/// `filter` needs results for this percentage of its threads' slots and rows. Otherwise halos are most of the work.
pub const FILTER_LEAST_USE: usize = 40;

/// A pass makes its windows at most this many times as wide. More taps would cost more than another barrier.
pub const FILTER_RADIX: usize = 5;
/// A sum's taps cost less, so its last pass takes more.
pub const FILTER_LAST_SUM_RADIX: usize = 7;

/// The taps of all passes, beyond which `sliding` or `sliding_sums` is faster. Those gain nothing from narrow elements,
/// and lose by taps that are no neighbours.
pub const FILTER_MOST_TAPS: usize = 24;
pub fn filter_most_taps(selects: bool, element_bytes: usize, lie_apart: bool) -> usize {
    match (selects, element_bytes) {
        (true, ..4) => FILTER_MOST_TAPS,
        (true, _) => 9,
        (false, _) if element_bytes == 1 || lie_apart => 12,
        (false, _) => 7,
    }
}

/// A larger block has a multiple of this many threads. Otherwise one of a multiprocessor's four schedulers has a warp
/// more, for which the others wait at each barrier.
pub const FILTER_EVEN_THREADS: usize = 128;

/// As [`SLIDING_BLOCK_PENALTY`].
pub const FILTER_BLOCK_PENALTY: usize = 4096;

/// With this many threads, a multiprocessor would run `filter` at half the speed that it can.
pub const FILTER_HALF_SPEED_THREADS: usize = 400;

/// With fewer threads on a multiprocessor, another traversal is faster than `filter`. Those others give a narrow
/// element a register of its own where they sift, which running sums make up for only in large windows.
pub fn filter_fewest_threads(sifts_narrow_elements: bool, selects: bool, area: usize) -> usize {
    if sifts_narrow_elements && (selects || area <= 512) { 128 } else { 256 }
}

/// Reading each row a second time takes this percentage of the time, where shared memory could have kept it.
pub const FILTER_REREAD_PERCENT: usize = 110;

/// The warps that a block of `sliding_sums` may have: those of which whole blocks fill a multiprocessor's four
/// schedulers evenly.
pub const SLIDING_SUM_WARPS: [usize; 5] = [1, 2, 4, 8, 16];

/// The most channels that its group may have: those that leave no lane idle.
pub const SLIDING_SUM_CHANNELS: [usize; 6] = [1, 2, 4, 8, 16, 32];

/// The runs on each side of a gap are this share of all, which leaves enough threads for the gap's folds.
pub const SLIDING_SUM_SIDE_SHARE: usize = 3;

/// In the time that it takes to read a row: the start of a tile, and a row's prefix sums and results.
pub const SLIDING_SUM_START_ROWS: usize = 16;
pub const SLIDING_SUM_ROW_READS: usize = 2;

/// As [`SLIDING_BLOCK_PENALTY`].
pub const SLIDING_SUM_BLOCK_PENALTY: usize = 1024;

/// Loading a run's elements one by one makes a read this many times as slow.
pub const SLIDING_SUM_SCALAR_COST: f64 = 1.4;

/// In the time that it takes to read an element: what `pooling` spends on a row or a column of a window, and what the
/// other kernels spend on a tap and on a result. A state that fills two vectors takes several times the arithmetic.
pub fn pooling_step_cost(state_bytes: usize) -> f64 {
    if state_bytes > 16 { 1.2 } else { 0.35 }
}
pub const SLIDING_SUM_TAP_COST: f64 = 1.0;
pub const SLIDING_SUM_RESULT_COST: f64 = 4.0;

/// `ShortFloatSum` takes windows of up to two to this power. It could hold four times as many elements, but its
/// interval widens with each, and ever more results would be unsettled.
pub const SHORT_FLOAT_SUM_LOG2: u32 = 10;

/// `pooling` is preferred to running sums only where it reads each element at most this often. That bounds a redo.
pub const MOST_REREADS: f64 = 7.0;

/// A launch takes as long as reading this many taps does on each multiprocessor.
pub const TAPS_WORTH_A_LAUNCH: usize = 8192;

/// A dilated axis is not taken apart into more problems than this, which bounds the size of a plan.
pub const MOST_PHASE_LAUNCHES: usize = 64;

/// Fewer lines than this leave most of a step's rows idle, and this few elements in a row most of a warp's lanes.
pub const SEGMENTED_LINES: usize = 8;
pub const SEGMENTED_WIDTH: usize = 48;

/// A segment has this many results and spans this many windows, so that its halo is small, unless fewer than this many
/// segments would then fill the steps.
pub const SEGMENT_RESULTS: usize = 4096;
pub const WINDOWS_PER_SEGMENT: usize = 8;
pub const FEWEST_SEGMENTS: usize = 16;

/// Results are transposed in pieces of this many bytes: enough to fill the GPU, and mostly still in the L2 cache.
pub const TRANSPOSED_BYTES: usize = 32 << 20;
const _: () =
    assert!(TRANSPOSED_BYTES * super::compiled::TRANSPOSE_TILE <= 1 << 31, "a whole tile's offsets must fit 32 bits");

/// That pays where tiles are not mostly empty: up to this many channels, and from this many pixels each way on.
pub const TRANSPOSE_CHANNELS: usize = 8;
pub const TRANSPOSE_LEAST_SIDE: usize = 16;

/// It also needs this many pixels for each multiprocessor to make up for its launch. A sector for each must come to at
/// least this share of the input, or the stores hardly count.
pub const TRANSPOSE_LEAST_PIXELS: usize = 1024;
pub const TRANSPOSE_INPUT_SHARE: usize = 4;

/// Columns up to this many elements apart are reduced with those between them, where each has this many taps to
/// outweigh its second store. The gaps are then shorter than [`GAP_BYTES`], and so mapped.
pub const MOST_SPREAD: usize = 4;
pub const SPREAD_LEAST_TAPS: usize = 64;
const _: () = assert!((MOST_SPREAD - 1) * size_of::<u64>() <= GAP_BYTES);
