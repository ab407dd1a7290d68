//! Overwrites the results that have too few values.

use super::Writer;
use crate::backend::cpu::census::{Census, fill_unflagged};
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
        states.mark_from(least, are_present);
        if self.divisors.adds_padding() {
            for (result, is_present) in are_present.iter_mut().enumerate().filter(|(_, is_present)| **is_present == 0) {
                let values = states.get(result) as u64;
                *is_present =
                    (!problem.missing.applies(self.op, values, values + self.divisors.padding(result))).into();
            }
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
