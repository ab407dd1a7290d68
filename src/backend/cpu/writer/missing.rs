//! Overwrites the results that have too few values.

use super::Writer;
use crate::backend::cpu::census::{Census, fill_unflagged};
use crate::backend::cpu::tuning::RESULTS_PER_PASS;
use crate::error::Result;
use crate::problem::Problem;

impl Writer<'_> {
    /// Follows the reducer's own writing. The unsettled results from `first_unsettled` on are this member's.
    #[inline(never)]
    pub(super) fn heed(&mut self, census: Census, problem: &Problem, first_unsettled: usize) -> Result<()> {
        if let Some(firsts) = census.firsts.filter(|_| problem.indices.is_some()) {
            firsts.skip_fillers(self.indices);
        }
        let (states, least) = match census {
            Census { counts: Some(counts), .. } => {
                (counts, problem.missing.min_count.max(self.op.least_positions()).into())
            }
            Census { firsts: Some(firsts), .. } => (firsts, firsts.with_key_one(problem)),
            Census { counts: None, firsts: None } => return Ok(()),
        };
        if !states.any_below(least) {
            return Ok(());
        }
        let are_present = self.doubles.items::<u8>(self.len)?;
        if self.divisors.adds_padding() {
            states.mark_from(problem.missing.min_count.into(), are_present);
            let (mut list, least) = ([0.0; RESULTS_PER_PASS], self.op.least_positions() as f64);
            for (pass, flags) in are_present.chunks_mut(RESULTS_PER_PASS).enumerate() {
                self.divisors.list_positions(pass * RESULTS_PER_PASS, &mut list[..flags.len()]);
                flags.iter_mut().zip(&list).for_each(|(flag, &positions)| *flag &= u8::from(positions >= least));
            }
        } else {
            states.mark_from(least, are_present);
        }
        fill_unflagged(self.values, are_present, problem.missing.bits(self.dtype));
        fill_unflagged(bytemuck::cast_slice_mut(self.indices), are_present, u64::MAX);
        let mut number = 0;
        self.unsettled.retain(|&result| {
            number += 1;
            number <= first_unsettled || are_present[result] != 0
        });
        Ok(())
    }
}
