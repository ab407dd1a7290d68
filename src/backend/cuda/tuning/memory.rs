//! The numbers that size buffers, and the pieces in which host data passes through them.

/// The scratch memory that a stream keeps from call to call: enough for the partial results of a few split results.
pub const STREAM_SCRATCH_BYTES: usize = 128 << 10;

/// How much idle memory a pool keeps. It holds one call's scratch, results and upload, so repeated calls map nothing.
pub const POOL_KEEPS_BYTES: u64 = 128 << 20;

/// A leased buffer's size is a power of two between these two, or a multiple of the second. With so few sizes, an idle
/// buffer is likely to fit a later call.
pub const SMALLEST_LEASE_BYTES: usize = 64 << 10;
pub const LEASE_STEP_BYTES: usize = 16 << 20;

/// How much leased memory a context keeps on each side while no call uses it, so that repeated calls allocate nothing.
pub const MOST_IDLE_BYTES: usize = 256 << 20;

/// The edges of a matrix with a border are gathered in pieces of this size, which stay in the L2 cache.
pub const GATHERED_BYTES: usize = 8 << 20;
/// Where pieces would share so much that each element is gathered more often, the kernels read through the map instead.
pub const MOST_GATHERINGS: usize = 8;

/// How many staging buffers' worth a piece may take on the GPU, to keep each result's elements together.
pub const MOST_GROWTH: usize = 4;
/// The same where windows overlap: a piece that is not much larger than they are uploads each element many times.
pub const MOST_GROWTH_FOR_HALOS: usize = 128;

/// Kernels write up to this many bytes of results straight into pinned memory, which saves the latency of a copy. More
/// would cross the bus in many small writes, so those go to device memory first. The limit is also at most a quarter of
/// the staging size, so that tests with a small one take both ways.
pub const MOST_MAPPED_BYTES: usize = 16 << 10;

/// The most streamed results that are merged side by side: enough to read bytes in long runs across them.
pub const MOST_MERGED_RESULTS: usize = 2048;
/// Each of those results gets at least this many elements from a full part, so that partial results stay small beside
/// the input.
pub const LEAST_MERGED_ELEMENTS: usize = 8;
/// The host waits for partial extremes only once for this many parts, since the uploads pause meanwhile.
pub const PARTS_AT_ONCE: usize = 16;
