//! The squares of floats as terms of running sums: the limbs of a scale's [`Zone`]s.

use arrayvec::ArrayVec;

use super::misfit::{Misfit, add};
use super::terms::Change;
use crate::backend::cpu::arithmetic::{Float, Limb, MOST_DIGITS, MOST_ZONE_LIMBS, Scale, ZONES, Zone, power_of_two};
use crate::backend::cpu::line::{Line, LineMut};
use crate::backend::cpu::state::{State, StatesMut, Totals};
use crate::backend::cpu::tuning::TERMS_PER_PASS;
use crate::backend::cpu::writer::{Limbs, Place, Writer};
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::Quadratic;
use crate::problem::Dtype;

/// The doubles that [`slide`] works in: the entering and the leaving squares, and what their rounding lost.
pub const SPARE_DOUBLES: usize = 4 * TERMS_PER_PASS;
/// A pass takes up to this many limbs out of the terms.
const LIMBS_PER_PASS: usize = 3;

/// Changes the planes that follow those of the sum. Returns whether the entering squares fit the scale.
pub fn slide<F: Float>(isa: impl Isa, scale: &Scale, change: Change, mut sums: LineMut, spare: &mut [f64]) -> bool {
    let sides: [&[F::Bits]; 2] = change.sides();
    let (len, mut misfit) = (sides[0].len().max(sides[1].len()), Misfit::NONE);
    let leaves = !sides[1].is_empty();
    let [entering, entering_lost, leaving, leaving_lost] = spare.as_chunks_mut::<TERMS_PER_PASS>().0 else {
        unreachable!("there are SPARE_DOUBLES")
    };
    if sides[0].is_empty() {
        // Their rests are zeros again, so they serve every pass.
        [*entering, *entering_lost] = [[0.0; _]; 2];
    }
    for first in (0..len).step_by(TERMS_PER_PASS) {
        let (count, mut plane) = (TERMS_PER_PASS.min(len - first), scale.sum_planes());
        for zone in &scale.zones {
            for (side, to) in sides.iter().zip([[&mut *entering, entering_lost], [leaving, leaving_lost]]) {
                if !side.is_empty() {
                    square::<F>(isa, zone, &side[first..][..count], to.map(|to| &mut to[..]));
                }
            }
            let mut sums = sums.skip(first);
            let mut take = |limbs: &[Limb], terms| {
                let share_out = if leaves { share_out::<true> } else { share_out::<false> };
                share_out(isa, limbs, terms, sums.skip_planes(plane), &mut misfit);
            };
            take(&zone.limbs, [&mut entering[..count], &mut leaving[..count]]);
            if const { matches!(F::DTYPE, Dtype::F64) } {
                take(&zone.limbs[..zone.limbs_for_losses], [&mut entering_lost[..count], &mut leaving_lost[..count]]);
            }
            plane += zone.limbs.len();
        }
    }
    misfit.is_none()
}

/// Fills the squares of the zone's elements, and zeros for the others. Only doubles lose something in squaring, so only
/// they fill `lost`.
fn square<F: Float>(isa: impl Isa, zone: &Zone, elements: &[F::Bits], [squares, lost]: [&mut [f64]; 2]) {
    let (magnitudes, factor) = (zone.magnitudes.clone(), power_of_two(zone.shift));
    isa.run(
        #[inline(always)]
        move || {
            let (elements, least, end, factor) = (elements, magnitudes.start, magnitudes.end, factor);
            let (squares, lost) = (&mut squares[..elements.len()], &mut lost[..elements.len()]);
            for i in 0..elements.len() {
                let magnitude = f64::abs(F::native(elements[i]).into());
                if const { matches!(F::DTYPE, Dtype::F64) } {
                    let value = if (magnitude >= least) & (magnitude < end) { magnitude } else { 0.0 } * factor;
                    (squares[i], lost[i]) = (value * value, value.mul_add(value, -(value * value)));
                } else {
                    squares[i] = if magnitude < end { magnitude * magnitude } else { 0.0 };
                }
            }
        },
    );
}

/// Takes the limbs out of the entering terms and, with `LEAVES`, the leaving ones, from the highest on.
#[inline(never)]
fn share_out<const LEAVES: bool>(
    isa: impl Isa,
    limbs: &[Limb],
    mut terms: [&mut [f64]; 2],
    mut sums: LineMut,
    misfit: &mut Misfit,
) {
    for (pass, limbs) in limbs.chunks(LIMBS_PER_PASS).enumerate().rev() {
        let (sums, terms) = (sums.skip_planes(pass * LIMBS_PER_PASS), terms.each_mut().map(|terms| &mut **terms));
        let found = match *limbs {
            [a] => take::<1, LEAVES>(isa, [a], terms, sums),
            [a, b] => take::<2, LEAVES>(isa, [a, b], terms, sums),
            [a, b, c] => take::<3, LEAVES>(isa, [a, b, c], terms, sums),
            _ => unreachable!("a pass has at most LIMBS_PER_PASS limbs"),
        };
        // The rests of an earlier pass are for the next to take.
        misfit.merge(if pass == 0 { found } else { found.without_rests() });
    }
}

#[inline(always)]
fn take<const N: usize, const LEAVES: bool>(
    isa: impl Isa,
    limbs: [Limb; N],
    [entering, leaving]: [&mut [f64]; 2],
    sums: LineMut,
) -> Misfit
where
    Totals<u64, N>: State,
{
    isa.run(
        #[inline(always)]
        move || {
            let (limbs, len, mut misfit) = (limbs, entering.len(), Misfit::NONE);
            let (entering, leaving) = (&mut entering[..len], &mut leaving[..len]);
            let mut sums = StatesMut::<Totals<u64, N>>::new(sums, len);
            for i in 0..len {
                let Totals(mut totals) = sums.as_states().get(i);
                let mut rests = [entering[i], leaving[i]];
                for limb in (0..N).rev() {
                    let terms = [rests[0], if LEAVES { rests[1] } else { 0.0 }];
                    rests = add::<false>(limbs[limb], terms, &mut totals[limb], &mut misfit);
                }
                misfit.see_rest(rests[0]);
                entering[i] = rests[0];
                if LEAVES {
                    leaving[i] = rests[1];
                }
                sums.set(i, Totals(totals));
            }
            misfit
        },
    )
}

/// Writes an op that uses the squares of elements of this type.
pub fn write(
    isa: impl Isa,
    op: Quadratic,
    (dtype, skip_nan): (Dtype, bool),
    scale: &Scale,
    sums: Line,
    writer: &mut Writer,
) -> Result<()> {
    let place = |(plane, limb): (usize, &Limb)| Place { plane, unit: limb.unit, is_short: scale.has_short_limbs };
    let sum: ArrayVec<Place, MOST_DIGITS> = scale.limbs.iter().enumerate().map(place).collect();
    let units = scale.zones.iter().flat_map(|zone| zone.limbs.iter().map(|limb| limb.unit - 2 * zone.shift));
    let place = |(plane, unit)| Place { plane, unit, is_short: false };
    let squares: ArrayVec<Place, { ZONES * MOST_ZONE_LIMBS }> = (scale.sum_planes()..).zip(units).map(place).collect();
    let limbs = Limbs {
        dtype,
        sum: &sum,
        squares: &squares,
        bits: None,
        skipped: scale.nans.filter(|_| skip_nan),
        nans: scale.nans.filter(|_| !skip_nan),
        infinities: scale.infinities.map(|first| [first, first + 1]),
    };
    writer.limbs::<i64>(isa, op, sums, &limbs)
}
