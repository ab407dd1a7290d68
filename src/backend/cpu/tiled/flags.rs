//! Reduces a tile's flags for its census, in the same steps as its elements.

use std::ops::Range;

use super::plan::Plan;
use super::tiers::Tier;
use super::{across, down};
use crate::backend::cpu::census::{Census, Integers, may_be_filler};
use crate::backend::cpu::line::Line;
use crate::backend::cpu::memory::Elements;
use crate::backend::cpu::sheet::Sheet;
use crate::error::Result;
use crate::problem::{CHANNELS, Problem};

/// Work space for each of [`Tiers::census`](super::tiers::Tiers::census).
#[derive(Default)]
pub struct Flags([Space; 2]);

#[derive(Default)]
struct Space {
    down: down::Space,
    across: across::Space,
    /// The layout of the present tile's sheet, once that is made.
    sheet: Option<Sheet>,
}

/// Some results of a tile: whole rows, or a stretch of a coil's only row.
#[derive(Clone)]
pub struct Portion {
    pub rows: Range<usize>,
    pub windows: Range<usize>,
}

impl Flags {
    pub fn start_tile(&mut self) {
        self.0.iter_mut().for_each(|space| space.sheet = None);
    }

    /// The sums and the maxima of the flags, where the results with these states need them.
    #[inline(never)]
    pub fn states(
        &mut self,
        plan: &Plan,
        (tile, elements): (&Problem, Elements),
        portion: Portion,
        states: Line,
    ) -> Result<[Option<Line<'_>>; 2]> {
        let ([counts, firsts], [for_counts, for_firsts]) = (&plan.tiers.census, &mut self.0);
        let firsts = firsts.as_ref().filter(|_| may_be_filler(tile, states, portion.results(tile)));
        let [counts, firsts] = [(counts.as_ref(), for_counts), (firsts, for_firsts)].map(|(tier, space)| {
            tier.map(|tier| space.reduce(plan, tier, tile, elements.flags(), &portion)).transpose()
        });
        Ok([counts?, firsts?])
    }

    #[inline(always)]
    pub fn census(
        &mut self,
        plan: &Plan,
        tile: (&Problem, Elements),
        portion: Portion,
        states: Line,
    ) -> Result<Census<'_>> {
        if plan.tiers.census.iter().all(Option::is_none) {
            return Ok(Census::default());
        }
        let results = portion.results(tile.0);
        let [counts, firsts] =
            self.states(plan, tile, portion, states)?.map(|line| line.map(|line| Integers::of(line, results)));
        Ok(Census { counts, firsts })
    }
}

impl Portion {
    fn results(&self, tile: &Problem) -> usize {
        self.rows.len() * self.windows.len() * tile.axes[CHANNELS].len
    }
}

impl Space {
    fn reduce(
        &mut self,
        plan: &Plan,
        tier: &Tier,
        tile: &Problem,
        flags: Elements,
        portion: &Portion,
    ) -> Result<Line<'_>> {
        let sheet = match self.sheet {
            Some(sheet) => sheet,
            None => {
                let sheet = Sheet::new(tile, plan.loading_for(tier));
                down::reduce(plan, tier, tile, flags, &sheet, &mut self.down)?;
                *self.sheet.insert(sheet)
            }
        };
        let first = portion.rows.start * sheet.row_stride() + portion.windows.start * sheet.step * sheet.channels;
        let (states, sheet) = (self.down.sheet().skip(first), Sheet { windows: portion.windows.len(), ..sheet });
        Ok(across::reduce(tier, &sheet, states, portion.rows.len(), &mut self.across)?.0)
    }
}
