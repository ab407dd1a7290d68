//! Every number that the CPU back end is tuned by, with its reason. Each changes speed, and none a result.

// The processor.

pub const CACHE_LINE: usize = 64;
/// A processor prefetches within one of these at a time.
pub const PAGE: usize = 4096;
/// A loop keeps this many vectors of states, which hides the latency of an addition.
pub const VECTORS_IN_FLIGHT: usize = 4;
/// The lanes of a loop over states with several fields. The compiler unrolls a shorter loop over such large states, and
/// then fails to vectorise it.
pub const LANES_OF_WIDE_STATES: usize = 32;
/// Those for adding elements to such states before AVX-512, where the registers hold only a part of them.
pub const NARROW_LANES_OF_WIDE_STATES: usize = 16;

// The scalar traversal. Its costs are in elements added exactly.

/// Up to this cost, planning and allocating would take about as long as the work. It holds any 16 results of 16
/// elements.
pub const MOST_SCALAR_COST: usize = 512;
/// The cost of starting and rounding a result.
pub const RESULT_COST: usize = 16;
/// This many take longer to add than a sleeping thread takes to wake.
pub const EXACT_TAPS_PER_TASK: usize = 1 << 16;
/// An element costs this many where it is alone in its cache line, as in a column.
pub const FAR_TAP_COST: usize = 4;
/// Up to this many such lines are still in the cache from the first tier.
pub const LEAST_FAR_TAPS: usize = 256;

// Tiers of reducers.

/// After the first tier has failed on a tile, this many more go straight to the fallback, since neighbours are alike.
pub const TILES_OF_DISTRUST: usize = 8;
/// An exact addition costs about as much as this many in the fallback tier.
pub const EXACT_COST: usize = 8;
/// The fallback tier rounds each result at about the cost of this many exact additions.
pub const FALLBACK_RESULT_COST: usize = 2;
/// An interval sum settles a double only where it is exact, which a sum of more floats than this seldom is.
pub const MOST_INTERVAL_TAPS_TO_F64: usize = 1 << 10;
/// What a level of a cascade adds to the precision of a result, after the growth of its error bound.
pub const BITS_PER_LEVEL: u32 = 44;
/// With this many bits more than a result has, about one in a thousand is unsettled.
pub const SPARE_BITS_TO_SETTLE: u32 = 10;
/// The error bound of a cascade grows with the cube of the terms, and a sum of mixed signs only with their root.
pub const MOST_TWO_LEVEL_TAPS: usize = 1 << 16;
/// From this many taps on, a sum gains by sharing the moments' pass.
pub const LEAST_SHARED_TAPS: usize = 256;
/// A third level, and a fourth, cost as much as working out one of this many results in integers.
pub const RESULTS_PER_LEVEL_COST: [usize; 2] = [128, 32];

// Plans.

/// The sizes that shape a plan, in bytes. They are values, so that tests can shrink them.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The states that pass through the loops together.
    pub line: usize,
    /// The most for one row of a sheet, which large sliding windows stretch.
    pub longest_row: usize,
    /// The most for a whole sheet.
    pub sheet: usize,
    /// The most for the partial results of a split problem.
    pub partials: usize,
    /// The input that is worth handing to another thread.
    pub task: usize,
    /// The least that a window reads in each row for a call of its own to pay.
    pub long_window: usize,
    /// The least that a window reads in each row for the loops of blocks to pay.
    pub long_run: usize,
    /// The shortest row of a stencil.
    pub shortest_stencil_row: usize,
    /// The most input that a dilated window spans in a row without its phases being taken apart.
    pub longest_dilated_span: usize,
    /// The most for small matrices that are transposed together.
    pub maps: usize,
    /// No size, but the most columns that such a matrix has.
    pub widest_map: usize,
    /// One plane of the running sums that pass through the loops together.
    pub running_line: usize,
    /// No size, but the most sums that a window spans in a row of running sums.
    pub longest_running_row: usize,
    /// No size, but the elements at each end of a tile that its scale is guessed from.
    pub sample: usize,
    pub running_overlaps: LeastOverlaps,
    /// No size, but the most integers whose digits are added up in 64 bits, where those hold more.
    pub most_short_digit_taps: usize,
}

/// How many windows must hold each element for running sums to pay, by what the tiled traversal would cost instead.
#[derive(Clone, Copy, Debug)]
pub struct LeastOverlaps {
    /// Its states cost far more than running sums: for elements of 64 bits, and for bytes whose sums fit 16.
    pub costly_states: usize,
    /// It would widen an `f16` for each window, or need its fallback for skipped NaNs.
    pub costly_elements: usize,
    pub others: usize,
    /// Those others with a stride across, which spares running sums no work.
    pub strided: usize,
}

impl Tuning {
    pub const DEFAULT: Self = Self {
        // Three such lines are live at once, and the smallest first-level caches hold 32 KiB.
        line: 16 << 10,
        // These two bound a thread's work space.
        longest_row: 4 << 20,
        sheet: 32 << 20,
        // One thread merges them all, so they must be small beside the input.
        partials: 1 << 20,
        // Takes longer to read than a sleeping thread takes to wake.
        task: 256 << 10,
        // A call then handles at least eight cache lines.
        long_window: 512,
        // Those loops do not prefetch, so they need long streams; and an index takes a search.
        long_run: 32 << 10,
        // Shorter rows are better taken many at a time.
        shortest_stencil_row: 256,
        // A few such spans still fit the second-level cache, and phases that stand side by side fill many vectors.
        longest_dilated_span: 16 << 10,
        // They and their results stay in the second-level cache.
        maps: 256 << 10,
        // A wider row repays its calls.
        widest_map: 48,
        // Shorter rows are read too slowly from memory, and longer ones leave the first-level cache.
        running_line: 16 << 10,
        // This bounds a thread's work space, at two megabytes for each limb and buffer.
        longest_running_row: 64 << 10,
        // Enough to see the greatest exponent of most data to within the room that a guess leaves.
        sample: 512,
        // Below these, a redo in the tiled traversal costs each element only that many exact additions.
        running_overlaps: LeastOverlaps { costly_states: 2, costly_elements: 4, others: 8, strided: 16 },
        // They are always faster than 128.
        most_short_digit_taps: usize::MAX,
    };
}

/// Enough to keep any number of threads evenly busy; more would only cut the runs of memory shorter.
pub const MOST_TASKS: usize = 1024;
/// A tile spans this many of its overlapping windows, so that the halo that it reads again adds about a quarter.
pub const SPANS_PER_TILE: usize = 4;
/// A tile keeps this many channels together however wide its windows are, so that it reads whole cache lines.
pub const LEAST_TILE_CHANNELS: usize = 64;
/// Where up to this many windows hold a row, reading it again costs less than van Herk-Gil-Werman's prefixes.
pub const MOST_REREADS_DOWN: usize = 4;
/// Where up to this many windows hold a position of a row, each window can afford to read it for itself.
pub const MOST_REREADS_ACROSS: usize = 2;
/// Splitting rows shortens the runs of memory, so it must give this many times the parts that splitting columns does.
pub const INNER_SPLIT_GAIN: usize = 8;
/// Rows of fewer elements fill no vector, so more such rows than this are reduced along the other axis.
pub const NARROW_ROW: usize = 8;
/// This many channels fill the vectors by themselves, so their windows can slide down, where that is cheapest.
pub const WIDE_CHANNELS: usize = 32;
/// Reducing this many rows down first makes the step across cheap; further rows change little.
pub const MOST_ROWS_PER_LINE: usize = 8;
/// Where a line holds fewer rows with padding, taking one at a time costs less than picking their results out.
pub const LEAST_PADDED_STACK: usize = 4;
/// Windows are sparse where a spread row would have this many positions for each that they read.
pub const SPARSE_RATIO: usize = 4;
/// A wrapped window has a call of its own, which costs about as much as this many elements.
pub const CALL_COST: usize = 32;
/// A window wraps about this often, so that merging its states costs little beside reading its elements.
pub const WRAPS_PER_WINDOW: usize = 32;
/// A wrap is at most this many chunks wide, which spreads the cost of a call enough.
pub const CHUNKS_PER_WRAP: usize = 4;
/// A window is coiled from this many lines on. A shorter one takes as few passes without.
pub const LEAST_COILED_LINES: usize = 4;
/// A line holds this many turns of a coil. Shorter turns need more calls, and longer ones more passes across.
pub const TURNS_PER_LINE: usize = 8;
/// Where a row of windows that do not overlap reads more of a small map, transposing costs more than the calls.
pub const SMALL_CALL_BYTES: usize = 256;

// Stencils.

/// Each matrix of a batch is a tile with a cost of its own, so it must be as large as this many of the shortest rows.
pub const ROWS_PER_STENCIL_TILE: usize = 16;
/// With larger pixels, a line holds so few that its halo would be much of the work.
pub const WIDEST_STENCIL_PIXEL: usize = 512;

// Running sums.

/// A tile is this many windows tall, since its first window is read before any result comes out.
pub const SPANS_PER_RUNNING_TILE: usize = 16;
/// Tiles become shorter, down to one window, until there are this many for the threads to share.
pub const ENOUGH_TILES: usize = 64;
/// A tile keeps this many channels together where its row has room, so that they fill a vector.
pub const LEAST_RUNNING_CHANNELS: usize = 16;
/// A stack of rows needs a further pass, which pays only where it saves this many calls.
pub const LEAST_STACK: usize = 8;
/// The windows may move this many positions for each element and result. Beyond that they are mostly padding.
pub const MOST_IDLE_POSITIONS: usize = 4;
/// A tile of fewer samples than this is small. It is surveyed whole, which costs little more than a sample.
pub const LEAST_SAMPLES_PER_GUESS: usize = 8;
/// This many more small tiles try that scale. More would keep a wide one for long after the data that needed it.
pub const SMALL_TILES_PER_SURVEY: usize = 7;
/// A guess has room for terms this many binades above the sample's.
pub const GUESS_BITS_ABOVE: i32 = 1;
/// And at least this many below. Data around zero comes the closer to zero, the more of it there is.
pub const GUESS_BITS_BELOW: i32 = 6;
/// Windows that lie this far apart and hardly overlap are added up one by one, which costs less than a prefix sum.
pub const LEAST_RUN_STEP: usize = 32;
/// A row this many windows long has so few divisors at its edges that its windows do well to run along it.
pub const LEAST_SPANS_PER_SIGNAL: usize = 16;
/// Terms of many limbs are cut this many at a time, so that their rests stay in the first-level cache.
pub const TERMS_PER_PASS: usize = 256;
/// Elements of `f16` are widened this many at a time, for the same reason.
pub const HALVES_PER_PASS: usize = 512;
/// From this lag on, a prefix sum that was stored is ready by the time that it is loaded again.
pub const LONG_LAG_BYTES: usize = 128;

// Reading.

/// The most rows for one call of a loop. Fewer would add calls; more would loosen a sum's error bound.
pub const ROWS_PER_CALL: usize = 32;
/// The same for a reducer that works long on its states at the end of a call, where the rows lie close together.
pub const ROWS_PER_LONG_CALL: usize = 128;
/// The most rows on different pages for one call: about as many streams as a processor prefetches well.
pub const STREAMS: usize = 8;
/// The loops prefetch a page ahead, since the processor's own prefetcher stops at a page's end.
pub const PREFETCH_BYTES: usize = PAGE;
/// Elements pass through a sieve in blocks of about this size, which stay in the first-level cache.
pub const SIFTED_BYTES: usize = 16 << 10;
/// But a block has at least this many rows, since each call loads and stores a row of states.
pub const LEAST_SIFTED_ROWS: usize = 4;
/// A tile whose windows would take its rows through a sieve several times is gathered once, up to this size. That and
/// its sheet stay in the second-level cache.
pub const SIFTED_TILE_BYTES: usize = 128 << 10;
/// A shorter run through a border costs more to take apart than its elements do when they are read the other way.
pub const SHORTEST_BORDERED_RUN: usize = 64;
/// An exact reducer gets this many elements at a time from a sieve. They lie on the stack, which is cleared for them.
pub const SIFTED_TAPS: usize = 64;
/// A run of fewer elements costs more to start than to copy, or to pass over with a stride.
pub const SHORTEST_RUN: usize = 16;
/// With fewer fragments, finding each lane's leader before widening it saves nothing.
pub const LEAST_FRAGMENTS_FOR_LEADERS: usize = 4;
/// A shorter block is read in one stream, since the processor would hardly have begun to prefetch several.
pub const LEAST_STREAMED_BYTES: usize = 30 << 10;
/// An extreme takes blocks of up to this size, whose streams each span many pages.
pub const LONGEST_BLOCK_BYTES: usize = 1 << 20;
/// Its index takes a search of one block, so a long run is cut into about this many.
pub const BLOCKS_PER_SEARCH: usize = 32;
/// With fewer, adding squares to an anchor saves less than setting it and taking it off again cost.
pub const LEAST_FRAGMENTS_FOR_ANCHORS: usize = 4;

// Writing.

/// Results are divided and rounded this many at a time, so that their doubles stay in the first-level cache.
pub const RESULTS_PER_PASS: usize = 1024;
/// The same for the ops that use the squares, which have up to 16 doubles each.
pub const MOMENTS_PER_PASS: usize = 256;
/// Doubles pass through this many `f32`s on the stack on their way to 16 bits. More would take longer to clear.
pub const SINGLES_PER_PASS: usize = 256;
/// Fewer results in a row with the same divisor do not repay a run of their own.
pub const SHORTEST_EVEN_RUN: usize = 128;
/// The ends of intervals are compared this many at a time, since nearly all agree.
pub const ENDS_PER_COMPARISON: usize = 128;
/// Transposed results are stored in runs of this size. Shorter ones would seldom fill a cache line that they touch.
pub const TRANSPOSED_RUN_BYTES: usize = 128;
/// With fewer results along either axis, the lines that they touch stay in the cache anyway.
pub const LEAST_TRANSPOSED_SIDE: usize = 16;

// Accumulators.

/// A block is read several times, so it takes at most half of the smallest first-level cache.
pub const BLOCK_BYTES: usize = 16 << 10;
/// Interleaved channels are summarised in turn from a block of at most this size, which the second-level cache holds.
pub const SHARED_BLOCK_BYTES: usize = 128 << 10;
/// The most channels that share a block. Each keeps a summary, and gets a smaller share of the block.
pub const MOST_BLOCK_CHANNELS: usize = 64;
/// Takes longer to summarise than a sleeping thread takes to wake.
pub const ACCUMULATE_TASK_BYTES: usize = 512 << 10;
/// Decoding and encoding an accumulator costs as much as reading this many bytes.
pub const ACCUMULATOR_UPKEEP_BYTES: usize = 4 << 10;
/// Groups of channels share this many locks, so that threads seldom wait to add to different accumulators.
pub const ACCUMULATOR_LOCKS: usize = 32;
/// A search tests this many elements without a branch, so that it vectorises.
pub const SEARCH_STRETCH: usize = 64;
