//! One thread's way through tiles: the tiers in turn, and the exact redo of what stays unsettled.

use std::num::NonZeroUsize;

use super::flags::{Flags, Portion};
use super::plan::Plan;
use super::tiers::Tier;
use super::{across, down};
use crate::backend::cpu::census::Census;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::memory::{Elements, HostProblem, Position};
use crate::backend::cpu::reducers::Evidence;
use crate::backend::cpu::scalar;
use crate::backend::cpu::sheet::{Loading, Sheet};
use crate::backend::cpu::tiles::TileWorker;
use crate::backend::cpu::tuning::{EXACT_COST, FALLBACK_RESULT_COST, TILES_OF_DISTRUST};
use crate::backend::cpu::writer::{self, Writer};
use crate::backend::float_mode::DefaultFloatMode;
use crate::error::Result;
use crate::problem::{INNER, OUTER, Problem};

/// What may be spent on the exact redo, in elements added exactly. A tier with a fallback gives up where the redo would
/// cost more than starting again.
pub fn allowance(problem: &Problem, has_fallback: bool) -> usize {
    let elements: usize = problem.axes.iter().map(|axis| axis.len).product();
    if has_fallback { elements / EXACT_COST + FALLBACK_RESULT_COST * problem.results() } else { usize::MAX }
}

/// Holds one thread's work space for one call.
pub struct Worker<'a> {
    plan: &'a Plan<'a>,
    /// How many more tiles go straight to the fallback.
    distrust: usize,
    down: down::Space,
    across: across::Space,
    flags: Flags,
    writer: writer::Space,
    _float_mode: DefaultFloatMode,
}

/// The other threads are busy with tiles of their own.
const THIS_THREAD: Option<NonZeroUsize> = Some(NonZeroUsize::MIN);

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let (down, across, flags, writer) = Default::default();
        Self { plan, distrust: 0, down, across, flags, writer, _float_mode: DefaultFloatMode::enter() }
    }

    /// The states of all the results of a piece, packed, and then those of its flags that they need.
    pub fn states(
        &mut self,
        tier: &Tier,
        piece: &Problem,
        elements: Elements,
    ) -> Result<([Option<Line<'_>>; 3], Evidence)> {
        let sheet = Sheet::new(piece, self.plan.loading);
        let (states, evidence) = down::reduce(self.plan, tier, piece, elements, &sheet, &mut self.down)?;
        let (states, depth) = across::reduce(tier, &sheet, states, piece.axes[OUTER].results, &mut self.across)?;
        let all = Portion { rows: 0..piece.axes[OUTER].results, windows: 0..sheet.windows };
        self.flags.start_tile();
        let [counts, firsts] = self.flags.states(self.plan, (piece, elements), all, states)?;
        Ok(([Some(states), counts, firsts], evidence.deepened(depth)))
    }

    /// Writes all the results of a tile from their states. Returns the positions of those that are unsettled.
    pub fn write(
        &mut self,
        tier: &Tier,
        tile: &mut HostProblem,
        (states, evidence): (Line, Evidence),
        census: Census,
    ) -> Result<impl ExactSizeIterator<Item = Position>> {
        let rows = 0..tile.axes[OUTER].results;
        let unsettled =
            writer::write(tile, rows, census, &mut self.writer, |writer| tier.loops.finish(states, evidence, writer))?;
        Ok(positions(tile.problem(), 0, unsettled))
    }

    /// Returns whether the tile's results stand.
    fn reduce_with(&mut self, tier: &Tier, tile: &mut HostProblem, mut allowance: usize) -> Result<bool> {
        let plan = self.plan;
        let (sheet, rows) = (Sheet::new(tile, plan.loading), tile.axes[OUTER].results);
        let (problem, elements) = (tile.problem(), tile.elements());
        let (states, evidence) = down::reduce(plan, tier, tile, elements, &sheet, &mut self.down)?;
        if matches!(plan.loading, Loading::Coiled(_)) {
            for first in (0..sheet.windows).step_by(plan.stack) {
                let stretch = Sheet { windows: plan.stack.min(sheet.windows - first), ..sheet };
                let states = states.skip(first * sheet.step * sheet.channels);
                let (states, _) = across::reduce(tier, &stretch, states, 1, &mut self.across)?;
                let portion = Portion { rows: 0..1, windows: first..first + stretch.windows };
                let census = self.flags.census(plan, (problem, elements), portion.clone(), states)?;
                tile.with_piece(INNER, portion.windows, |piece| {
                    let finish = |writer: &mut Writer| tier.loops.finish(states, evidence, writer);
                    writer::write(piece, 0..1, census, &mut self.writer, finish)
                        .map(|unsettled| assert!(unsettled.is_empty()))
                })?;
            }
            return Ok(true);
        }
        for first in (0..rows).step_by(plan.stack) {
            let stack = first..rows.min(first + plan.stack);
            let states = states.skip(first * sheet.row_stride());
            let (states, depth) = across::reduce(tier, &sheet, states, stack.len(), &mut self.across)?;
            let finish = |writer: &mut Writer| tier.loops.finish(states, evidence.deepened(depth), writer);
            let portion = Portion { rows: stack.clone(), windows: 0..sheet.windows };
            let census = self.flags.census(plan, (problem, elements), portion, states)?;
            let unsettled = writer::write(tile, stack, census, &mut self.writer, finish)?;
            if !unsettled.is_empty() {
                let Some(left) = allowance.checked_sub(scalar::redo_cost(tile, unsettled.len())) else {
                    return Ok(false);
                };
                allowance = left;
                scalar::run_at(tile, positions(tile.problem(), first, unsettled), THIS_THREAD)?;
            }
        }
        Ok(true)
    }
}

impl TileWorker for Worker<'_> {
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()> {
        let tiers = &self.plan.tiers;
        self.flags.start_tile();
        if tiers.fallback.is_some() {
            if self.distrust > 0 {
                self.distrust -= 1;
            } else if self.reduce_with(&tiers.first, tile, allowance(tile, true))? {
                return Ok(());
            } else {
                self.distrust = TILES_OF_DISTRUST;
            }
        }
        let last = tiers.fallback.as_ref().unwrap_or(&tiers.first);
        self.reduce_with(last, tile, allowance(tile, false))?;
        Ok(())
    }
}

/// The positions of some of a tile's results, from their numbers in the packed rows from `first_row` on.
fn positions(tile: &Problem, first_row: usize, numbers: &[usize]) -> impl ExactSizeIterator<Item = Position> + Clone {
    let [channels, columns, ..] = tile.axes.each_ref().map(|axis| axis.results);
    numbers.iter().map(move |i| [i % channels, i / channels % columns, first_row + i / channels / columns, 0])
}
