//! One thread's way through tiles: the tiers in turn, and the exact redo of what stays unsettled.

use std::num::NonZeroUsize;
use std::ops::Range;

use super::plan::Plan;
use super::tiers::Tier;
use super::{across, down};
use crate::backend::cpu::float_mode::DefaultFloatMode;
use crate::backend::cpu::line::Line;
use crate::backend::cpu::memory::{Elements, HostProblem};
use crate::backend::cpu::reducers::Evidence;
use crate::backend::cpu::sheet::Sheet;
use crate::backend::cpu::tiles::TileWorker;
use crate::backend::cpu::tuning::{EXACT_COST, FALLBACK_RESULT_COST, TILES_OF_DISTRUST};
use crate::backend::cpu::{scalar, writer};
use crate::error::Result;
use crate::problem::{OUTER, Problem};

/// What may be spent on the exact redo.
pub struct Allowance {
    /// In elements added exactly.
    cost: usize,
    threads: Option<NonZeroUsize>,
}

impl Allowance {
    /// A tier with a fallback gives up where the redo would cost more than starting again.
    pub fn new(problem: &Problem, has_fallback: bool, threads: Option<NonZeroUsize>) -> Self {
        let elements: usize = problem.axes.iter().map(|axis| axis.len).product();
        let fallback_cost = || elements / EXACT_COST + FALLBACK_RESULT_COST * problem.results();
        Self { cost: if has_fallback { fallback_cost() } else { usize::MAX }, threads }
    }
}

/// Holds one thread's work space for one call.
pub struct Worker<'a> {
    plan: &'a Plan<'a>,
    /// How many more tiles go straight to the fallback.
    distrust: usize,
    down: down::Space,
    across: across::Space,
    writer: writer::Space,
    _float_mode: DefaultFloatMode,
}

/// The other threads are busy with tiles of their own.
const THIS_THREAD: Option<NonZeroUsize> = Some(NonZeroUsize::MIN);

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let (down, across, writer) = Default::default();
        Self { plan, distrust: 0, down, across, writer, _float_mode: DefaultFloatMode::enter() }
    }

    /// The states of all the results of a piece, packed.
    pub fn states(&mut self, tier: &Tier, piece: &Problem, elements: Elements) -> Result<(Line<'_>, Evidence)> {
        let sheet = Sheet::new(piece, self.plan.loading);
        let (states, evidence) = down::reduce(self.plan, tier, piece, elements, &sheet, &mut self.down)?;
        let (states, depth) = across::reduce(tier, &sheet, states, piece.axes[OUTER].results, &mut self.across)?;
        Ok((states, evidence.deepened(depth)))
    }

    /// Writes all the results of a tile from their states. Returns whether they stand.
    pub fn write(
        &mut self,
        tier: &Tier,
        tile: &mut HostProblem,
        states: (Line, Evidence),
        allowance: &mut Allowance,
    ) -> Result<bool> {
        write_rows(tier, tile, 0..tile.axes[OUTER].results, states, allowance, &mut self.writer)
    }

    /// Returns whether the tile's results stand.
    fn reduce_with(&mut self, tier: &Tier, tile: &mut HostProblem, mut allowance: Allowance) -> Result<bool> {
        let plan = self.plan;
        let (sheet, rows) = (Sheet::new(tile, plan.loading), tile.axes[OUTER].results);
        let (states, evidence) = down::reduce(plan, tier, tile, tile.elements(), &sheet, &mut self.down)?;
        for first in (0..rows).step_by(plan.stack) {
            let stack = first..rows.min(first + plan.stack);
            let states = states.skip(first * sheet.row_stride());
            let (states, depth) = across::reduce(tier, &sheet, states, stack.len(), &mut self.across)?;
            if !write_rows(tier, tile, stack, (states, evidence.deepened(depth)), &mut allowance, &mut self.writer)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl TileWorker for Worker<'_> {
    fn reduce_tile(&mut self, tile: &mut HostProblem) -> Result<()> {
        let tiers = &self.plan.tiers;
        if tiers.fallback.is_some() {
            if self.distrust > 0 {
                self.distrust -= 1;
            } else if self.reduce_with(&tiers.first, tile, Allowance::new(tile, true, THIS_THREAD))? {
                return Ok(());
            } else {
                self.distrust = TILES_OF_DISTRUST;
            }
        }
        let last = tiers.fallback.as_ref().unwrap_or(&tiers.first);
        self.reduce_with(last, tile, Allowance::new(tile, false, THIS_THREAD))?;
        Ok(())
    }
}

/// Writes some rows of results, and redoes the unsettled ones. Returns false, with those wrong, where the allowance
/// does not cover that.
fn write_rows(
    tier: &Tier,
    tile: &mut HostProblem,
    rows: Range<usize>,
    (states, evidence): (Line, Evidence),
    allowance: &mut Allowance,
    space: &mut writer::Space,
) -> Result<bool> {
    let unsettled = writer::write(tile, rows.clone(), space, |writer| tier.loops.finish(states, evidence, writer))?;
    if unsettled.is_empty() {
        return Ok(true);
    }
    let Some(left) = allowance.cost.checked_sub(scalar::cost(tile, unsettled.len())) else { return Ok(false) };
    allowance.cost = left;
    let [channels, columns, ..] = tile.axes.each_ref().map(|axis| axis.results);
    let position = |&i: &usize| [i % channels, i / channels % columns, rows.start + i / channels / columns, 0];
    scalar::run_at(tile, unsettled.iter().map(position), allowance.threads)?;
    Ok(true)
}
