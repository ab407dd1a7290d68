//! Adds the limbs of floats to running sums, and notes the terms that do not fit their scale.

use crate::backend::cpu::arithmetic::Limb;

/// Whether some entering term did not fit the scale, in a form that a loop gathers without a branch.
#[derive(Clone, Copy)]
pub struct Misfit {
    /// As [`Limb::excess`].
    excess: u64,
    /// The bits of what no limb took.
    rests: u64,
}

impl Misfit {
    pub const NONE: Self = Self { excess: 0, rests: 0 };

    #[inline(always)]
    pub fn see_rest(&mut self, rest: f64) {
        self.rests |= rest.to_bits();
    }

    pub fn without_rests(self) -> Self {
        Self { rests: 0, ..self }
    }

    pub fn merge(&mut self, other: Self) {
        self.excess |= other.excess;
        self.rests |= other.rests;
    }

    pub fn is_none(self) -> bool {
        self.excess >> 63 == 0 && self.rests << 1 == 0
    }
}

/// Adds one limb of an entering term to a sum, and takes that of a leaving term out. Returns the rests of both.
#[inline(always)]
pub fn add<const SCALED: bool>(
    limb: Limb,
    [entering, leaving]: [f64; 2],
    sum: &mut u64,
    misfit: &mut Misfit,
) -> [f64; 2] {
    misfit.excess |= limb.excess(entering);
    let (entering, leaving) = (limb.cut::<SCALED>(entering), limb.cut::<SCALED>(leaving));
    *sum = sum.wrapping_add(entering.0.wrapping_sub(leaving.0));
    [entering.1, leaving.1]
}
