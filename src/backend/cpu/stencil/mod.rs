//! The traversal for windows of up to 3 x 3 over long rows, with results of the elements' type.
//!
//! Such a window has so little work that the other traversals spend most of their time between their loops. Here each
//! row of results takes one loop down and one across, which also rounds and stores; halving takes a single loop.

mod loops;
mod reducers;

use std::mem;
use std::num::NonZeroUsize;

use super::blocks::Extent;
use super::buffer::Buffer;
use super::divisors::full_windows;
use super::line::LineBuffer;
use super::memory::{Grid, HostProblem, Runs};
use super::sheet::Sheet;
use super::tiles::{TileWorker, Tiles, even_share};
use super::tuning::{ROWS_PER_STENCIL_TILE, TILES_OF_DISTRUST, Tuning, WIDEST_STENCIL_PIXEL};
use crate::backend::float_mode::DefaultFloatMode;
use crate::backend::isa::{InstructionSet, with_isa};
use crate::error::Result;
use crate::problem::{Axis, INNER, OUTER, Taps};
use loops::{Loops, TAPS};

/// Reduces a tile in another way, on the calling thread.
pub type Fallback<'a> = &'a (dyn Fn(&mut HostProblem) -> Result<()> + Sync);

/// Runs a normalised problem that has elements, and returns the plan's name; or `None` where it does not apply. Tiles
/// of floats whose sums might not be exact go to the fallback.
pub fn run(
    problem: &mut HostProblem,
    instructions: InstructionSet,
    tuning: &Tuning,
    threads: Option<NonZeroUsize>,
    fallback: Fallback,
) -> Option<Result<&'static str>> {
    if !applies(problem, tuning) {
        return None;
    }
    let run = |loops: &dyn Loops| {
        let ([channels, x, y, _], size) = (&problem.axes, problem.dtype.size());
        let line = if halves(problem) { usize::MAX } else { tuning.line / loops.layout().state_bytes() };
        let columns = even_share(x.results, line.min(tuning.task / size) / channels.len / x.step);
        let row_bytes = columns * x.step * channels.len * size;
        let rows = even_share(y.results, tuning.task / row_bytes / y.step.min(y.size));
        let tiles = Tiles::new(**problem, [channels.len, columns, rows, 1]);
        let per_task = tuning.task / (row_bytes * rows * y.size);
        let worker = || Worker {
            loops,
            instructions,
            fallback,
            distrust: 0,
            space: Space::default(),
            _float_mode: DefaultFloatMode::enter(),
        };
        // SAFETY: the tiles have the elements and results of `problem`, which stays borrowed meanwhile.
        unsafe { tiles.run(&[], per_task, tuning, threads, worker) }.and(Ok("stencil"))
    };
    with_isa!(instructions, |isa| reducers::with_loops(isa, problem, &run))
}

fn applies(problem: &HostProblem, tuning: &Tuning) -> bool {
    let ([channels, x, y, batch], size) = (&problem.axes, problem.dtype.size());
    let is_small = |axis: &Axis| axis.size <= TAPS && axis.dilation == 1;
    let is_packed = |axis: &Axis, bytes: usize| {
        (axis.len == 1 || axis.stride == bytes as isize) && (axis.results == 1 || axis.values_stride == bytes as isize)
    };
    let pixel_bytes = channels.len.saturating_mul(size);
    is_small(x)
        && is_small(y)
        && x.size > 1
        && x.step <= 2
        && x.results > 1
        && is_packed(channels, size)
        && is_packed(x, pixel_bytes)
        && pixel_bytes <= WIDEST_STENCIL_PIXEL
        && x.len * pixel_bytes >= tuning.shortest_stencil_row
        && (batch.len == 1
            || y.len.saturating_mul(x.len * pixel_bytes) / ROWS_PER_STENCIL_TILE >= tuning.shortest_stencil_row)
        && problem.output_dtype == problem.dtype
        && problem.indices.is_none()
        && problem.sieve.is_none()
        && problem.followers().is_empty()
}

/// Whether the windows are 2 x 2, lie side by side along the rows of one channel, and meet no edge.
fn halves(problem: &HostProblem) -> bool {
    let [channels, x, y, _] = &problem.axes;
    let is_pair = |axis: &Axis| axis.size == 2 && axis.unclipped().len() == axis.results;
    channels.len == 1 && x.step == 2 && is_pair(x) && is_pair(y)
}

struct Worker<'a> {
    loops: &'a dyn Loops,
    instructions: InstructionSet,
    fallback: Fallback<'a>,
    /// How many more tiles go straight to the fallback.
    distrust: usize,
    space: Space,
    _float_mode: DefaultFloatMode,
}

#[derive(Default)]
struct Space {
    line: LineBuffer,
    zeros: Buffer,
    unpicked: Buffer,
}

impl TileWorker for Worker<'_> {
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()> {
        if self.distrust > 0 {
            self.distrust -= 1;
            return (self.fallback)(tile);
        }
        let is_written = if halves(tile) { self.halve(tile) } else { self.slide(tile)? };
        if !is_written {
            self.distrust = TILES_OF_DISTRUST;
            return (self.fallback)(tile);
        }
        Ok(())
    }
}

/// A tile's rows. Each is checked just before its first use, which brings it into the nearest cache.
struct Rows<'a> {
    runs: Runs<'a>,
    loops: &'a dyn Loops,
    instructions: InstructionSet,
    /// Those before this one have been checked, or lie in no window.
    next: usize,
    extent: Extent,
}

impl Rows<'_> {
    /// Whether the loops serve a window with these taps. The windows come in order.
    #[inline(always)]
    fn admit(&mut self, Taps { first, count }: Taps) -> bool {
        let mut fresh = first.max(mem::replace(&mut self.next, first + count))..first + count;
        fresh.all(|row| self.loops.admits(self.instructions, self.runs.get(row), &mut self.extent))
    }
}

/// Each method returns whether it has written all the results.
impl<'a> Worker<'a> {
    fn rows<'b>(&self, tile: &HostProblem<'b>) -> Rows<'b>
    where
        'a: 'b,
    {
        let runs = tile.elements().runs().expect("the rows are contiguous");
        Rows { runs, loops: self.loops, instructions: self.instructions, next: 0, extent: Extent::NONE }
    }

    fn halve(&self, tile: &mut HostProblem) -> bool {
        let (y, positions) = (&tile.problem().axes[OUTER], if tile.op.divides() { 4 } else { 1 });
        let (mut rows, ahead) = (self.rows(tile), [y.stride.wrapping_mul(y.step as isize), y.values_stride]);
        let [values, _] = &mut tile.results_in(0..y.results);
        let values = values.as_mut().expect("there are no indices");
        (0..y.results).all(|row| {
            let (first, values) = (row * y.step, values.row(row));
            let is_admitted = rows.admit(Taps { first, count: 2 });
            self.loops.halve([rows.runs.get(first), rows.runs.get(first + 1)], positions, values, ahead);
            is_admitted
        })
    }

    fn slide(&mut self, tile: &mut HostProblem) -> Result<bool> {
        let (problem, sheet, loops) = (tile.problem(), Sheet::spread(tile), self.loops);
        let (x, y, size) = (&problem.axes[INNER], &problem.axes[OUTER], problem.dtype.size());
        let (mut rows, pixel) = (self.rows(tile), sheet.channels * size);
        let (divides, selects) = (problem.op.divides(), problem.op.reduction().selects());
        let full = if divides { full_windows(x) } else { 0..x.results };

        // What a window lacks of three rows or taps is made up with those that change no result.
        let Space { line, zeros, unpicked } = &mut self.space;
        let zeros = zeros.zeroed::<u8>(if selects { 0 } else { rows.runs.bytes() })?;
        let states = sheet.row_stride() * if sheet.size < TAPS { 2 } else { 1 };
        let mut line = line.fresh(loops.layout(), states)?;
        line.clear(states);
        let taps: [usize; TAPS] =
            std::array::from_fn(|tap| if tap < sheet.size { tap * sheet.channels } else { sheet.row_stride() });

        let [values, _] = &mut tile.results_in(0..y.results);
        let values = values.as_mut().expect("there are no indices");
        for row in 0..y.results {
            let real = y.taps(row);
            if !rows.admit(real) {
                return Ok(false);
            }
            let spare = if selects { rows.runs.get(real.first) } else { &*zeros };
            let row_of = |tap: usize| if tap < real.count { rows.runs.get(real.first + tap) } else { spare };
            let (values, height) = (values.row(row), if divides { y.counted(row) } else { 1 });
            loops.down([row_of(0), row_of(1), row_of(2)], line.skip(sheet.start(0)), values.as_ptr().addr());

            let next_row = row_of(real.count - 1).as_ptr().addr().wrapping_add_signed(y.stride);
            let across = |window: usize, to: &mut [u8]| {
                let positions = if divides { height * x.counted(window) } else { 1 };
                loops.across(line.as_line().skip(window * sheet.step * sheet.channels), &taps, positions, to, next_row);
            };
            for window in (0..full.start).chain(full.end..x.results) {
                across(window, &mut values[window * pixel..][..pixel]);
            }
            let values = &mut values[full.start * pixel..full.end * pixel];
            if full.len() > 1 && sheet.step > 1 {
                let everywhere = unpicked.items(((full.len() - 1) * sheet.step + 1) * pixel)?;
                across(full.start, everywhere);
                let (counts, strides) = ([sheet.channels, full.len(), 1], [1, sheet.step * sheet.channels, 0]);
                Grid::within(everywhere, size, counts, strides).gather(values);
            } else if !full.is_empty() {
                across(full.start, values);
            }
        }
        Ok(true)
    }
}
