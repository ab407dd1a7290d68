//! The numbers that shape launches. None of them changes a result.

/// A thread's work should be this many loads, to outweigh finding its result and merging its state.
pub const LOADS_PER_THREAD: usize = 8;

/// With this many threads for each multiprocessor, enough loads are in flight to keep the memory busy.
pub const BUSY_THREADS: usize = 1024;

/// Split results are cut until there are this many threads for each multiprocessor: several times what it holds at
/// once, so that all finish together, yet few enough parts that merging them is quick.
pub const ALONG_SPLIT_THREADS: usize = 8192;
pub const ACROSS_SPLIT_THREADS: usize = 3072;

/// Splitting costs scratch memory and more launches: as long as a thread takes for about this many loads.
pub const LOADS_WORTH_SPLITTING: usize = 24;

/// The parts' states are written and read again, so they may take at most this fraction of the input's bytes.
pub const INPUT_BYTES_PER_STATE_BYTE: usize = 64;

/// Rows of this many bytes or more are faster with `along`, which spares them the trip through shared memory.
pub const TILE_ROW_BYTES: usize = 400;

/// `tile` reads short rows as one line, gaps and all, up to this gap in bytes. Memory moves in sectors of this size, so
/// such a gap costs nothing; and being smaller than a page, it is always mapped.
pub const TILE_GAP_BYTES: usize = 32;

/// A block of `tile` must hold this many windows, or too much of it is halo or unused.
pub const TILE_FEWEST_WINDOWS: usize = 4;

/// A smaller team of `tile` is preferred while it needs at most one thread more for each this many.
pub const TILE_WASTE: usize = 10;

/// With fewer taps than this, a thread of `across` has too few loads to pay for its set-up.
pub const ACROSS_FEWEST_TAPS: usize = 8;

/// With many taps, an `across` team spans this many chunks of lanes, and spends its other threads on the taps.
pub const DEEP_TEAM_WIDTH: usize = 32;

/// Warps of `exact` for each multiprocessor, and the fewest elements that are worth one.
pub const EXACT_WARPS: usize = 32;
pub const EXACT_WARP_ELEMENTS: usize = 2048;
