//! Rounds the ops that use the squares from exact sums in a few integers each.
//!
//! The integers are joined into cascades, which settle nearly all results. The others are worked out from the integers
//! themselves, so no element is read again.
#![expect(clippy::needless_range_loop, reason = "with one index for all sides, the compiler drops the bounds checks")]

use super::Writer;
use super::cascades::Bounder;
use crate::backend::cpu::arithmetic::{
    Accuracy, Cascade, DIVISOR_LIMIT, FloatMoments, GREATEST_REACH, NEGLIGIBLE, Shifter, bits_to_settle, fast_two_sum,
    levels_for, power_of_two,
};
use crate::backend::cpu::line::{Line, LineMut};
use crate::backend::cpu::state::{State, StatesMut};
use crate::backend::cpu::tuning::{MOMENTS_PER_PASS, RESULTS_PER_LEVEL_COST};
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::{Quadratic, Word, finish_multiples};
use crate::problem::Dtype;

/// A plane holds less than 2^63 units, and each unit is at least twice the one before. So those with a smaller unit
/// than this add up to less than 2^[`NEGLIGIBLE`].
const LEAST_JOINED_UNIT: i32 = NEGLIGIBLE - 70;
/// 2^64 units of up to this size are finite with room to spare. A result with any larger ones stays unsettled.
const GREATEST_JOINED_UNIT: i32 = 900;
/// The magnitudes of an element's limbs add up to at most this many times its own. Its first limb that is not zero is
/// at most twice the element, the next at most twice the rest, which is no larger, and the others are far smaller.
const LIMB_GROWTH: usize = 5;

/// A plane that holds a part of each sum.
#[derive(Clone, Copy)]
pub struct Place {
    pub plane: usize,
    /// A unit is 2 to this power.
    pub unit: i32,
    /// Whether it holds fewer than 2^51 units.
    pub is_short: bool,
}

/// What the planes of a line hold.
pub struct Limbs<'a> {
    pub dtype: Dtype,
    /// Neither is empty. The sum has its lowest place first.
    pub sum: &'a [Place],
    pub squares: &'a [Place],
    /// Where it is known, `nQ` is below 2 to this power times the square of the sum's lowest unit.
    pub bits: Option<u32>,
    /// The planes that count the NaNs that are skipped, those that are not, and the infinities of each sign.
    pub skipped: Option<usize>,
    pub nans: Option<usize>,
    pub infinities: Option<[usize; 2]>,
}

impl Writer<'_> {
    /// Takes planes of `T`, and leaves no result unsettled.
    #[inline(never)]
    pub fn limbs<T: Word + Into<i64>>(
        &mut self,
        isa: impl Isa,
        op: Quadratic,
        sums: Line,
        limbs: &Limbs,
    ) -> Result<()> {
        let dtype = self.dtype;
        let exact = |result, positions| limbs.exact::<T>(op, sums.skip(result), positions, dtype);
        if self.divisors.largest >= DIVISOR_LIMIT as u64 {
            self.one_by_one(exact);
            return Ok(());
        }
        let others = self.unsettled.len();
        match levels_for(bits_to_settle(self.op, limbs.dtype, dtype).min(limbs.bits.unwrap_or(u32::MAX))) {
            1 => self.joined::<T, 1>(isa, op, sums, limbs),
            2 => self.joined::<T, 2>(isa, op, sums, limbs),
            most => self.joined_as_needed::<T>(isa, op, sums, limbs, most),
        }?;
        for result in self.unsettled.drain(others..) {
            let bits = exact(result, self.divisors.at(result)).to_le_bytes();
            self.values[result * dtype.size()..][..dtype.size()].copy_from_slice(&bits[..dtype.size()]);
        }
        Ok(())
    }

    /// Only a small spread on a large level needs the third level, and only values within some last places of each
    /// other the fourth. So each waits until such results are met.
    fn joined_as_needed<T: Word + Into<i64>>(
        &mut self,
        isa: impl Isa,
        op: Quadratic,
        sums: Line,
        limbs: &Limbs,
        most: usize,
    ) -> Result<()> {
        let others = self.unsettled.len();
        loop {
            let levels = most.min(2 + *self.further_levels);
            match levels {
                2 => self.joined::<T, 2>(isa, op, sums, limbs),
                3 => self.joined::<T, 3>(isa, op, sums, limbs),
                _ => self.joined::<T, 4>(isa, op, sums, limbs),
            }?;
            let unsettled = self.unsettled.len() - others;
            if levels == most || unsettled <= self.len.div_ceil(RESULTS_PER_LEVEL_COST[levels - 2]) {
                return Ok(());
            }
            self.unsettled.truncate(others);
            *self.further_levels += 1;
        }
    }

    fn joined<T: Word + Into<i64>, const K: usize>(
        &mut self,
        isa: impl Isa,
        op: Quadratic,
        sums: Line,
        limbs: &Limbs,
    ) -> Result<()>
    where
        FloatMoments<K>: State,
        Cascade<K>: State<Field = f64>,
    {
        let (unit, depth) = (limbs.sum[0].unit, LIMB_GROWTH * limbs.sum.len().max(limbs.squares.len()));
        let accuracy = Accuracy { dtype: limbs.dtype, depth, unit, gap: power_of_two(unit), may_overflow: false };
        let bounder = Bounder::<K>::new(op, &accuracy, self.dtype);
        self.bounded(isa, MOMENTS_PER_PASS, &mut |first, divisors, ends, [spare, joined]| {
            let (sums, len) = (sums.skip(first), divisors.len());
            let mut moments = joined.fresh(FloatMoments::<K>::LAYOUT, len)?;
            if op.is_centred() {
                join::<T, K>(isa, limbs.sum, sums, moments.reborrow(), len);
            }
            join::<T, K>(isa, limbs.squares, sums, moments.skip_planes(K), len);
            let (squares, mut others) = moments.skip_planes(K).split_first_plane();
            let (squares, skipped) = (&mut bytemuck::cast_slice_mut(squares)[..len], &mut others.fields(K - 1)[..len]);
            limbs.note_counts::<T>(isa, sums, squares, skipped);
            bounder.bound(isa, moments.as_line(), divisors, ends, spare)
        })
    }
}

impl Limbs<'_> {
    /// The bits of the line's first result.
    fn exact<T: Word + Into<i64>>(&self, op: Quadratic, sums: Line, positions: u64, output: Dtype) -> u64 {
        let field = |plane: usize| -> i64 { sums.fields::<T>(plane)[0].into() };
        let saw_nan = self.nans.is_some_and(|plane| field(plane) > 0);
        if saw_nan || self.infinities.is_some_and(|[plus, minus]| field(plus) + field(minus) > 0) {
            return op.of_special(saw_nan, output);
        }
        let multiple = |place: &Place| (field(place.plane), place.unit);
        // An op that does not divide has one position, whatever was skipped.
        let n = positions.saturating_sub(self.skipped.map_or(0, field).cast_unsigned());
        finish_multiples(op, self.sum.iter().map(multiple), self.squares.iter().map(multiple), n, output)
    }

    /// Fills `skipped`, and makes the first level of the squares tell of the elements that are huge or not finite.
    fn note_counts<T: Word + Into<i64>>(&self, isa: impl Isa, sums: Line, squares: &mut [f64], skipped: &mut [f64]) {
        isa.run(
            #[inline(always)]
            move || {
                match self.skipped {
                    Some(plane) => {
                        for (skipped, &count) in skipped.iter_mut().zip(sums.fields::<T>(plane)) {
                            *skipped = Shifter::INTEGERS.value(count.into());
                        }
                    }
                    None => skipped.fill(0.0),
                }
                let infinities = self.infinities.into_iter().flatten().map(|plane| (plane, f64::INFINITY));
                let huge = self.sum.iter().chain(self.squares).filter(|place| place.unit > GREATEST_JOINED_UNIT);
                let huge = huge.map(|place| (place.plane, GREATEST_REACH));
                for (plane, special) in huge.chain(infinities).chain(self.nans.map(|plane| (plane, f64::NAN))) {
                    for (square, count) in squares.iter_mut().zip(sums.fields::<T>(plane)) {
                        *square = if count.is_zero() { *square } else { special };
                    }
                }
            },
        );
    }
}

/// Makes the first `K` planes of `to` the cascades of the sums in these places, with a pass for each place.
#[inline(never)]
fn join<T: Word + Into<i64>, const K: usize>(isa: impl Isa, places: &[Place], sums: Line, mut to: LineMut, len: usize)
where
    Cascade<K>: State<Field = f64>,
{
    #[inline(always)]
    fn each<T: Copy, S: State>(isa: impl Isa, from: &[T], to: LineMut, add: impl Fn(S, T) -> S) {
        isa.run(
            #[inline(always)]
            move || {
                let (from, add, mut to) = (from, add, StatesMut::<S>::new(to, from.len()));
                for i in 0..from.len() {
                    let sum = to.as_states().get(i);
                    to.set(i, add(sum, from[i]));
                }
            },
        );
    }
    let mut is_first = true;
    for place in places.iter().filter(|place| (LEAST_JOINED_UNIT..=GREATEST_JOINED_UNIT).contains(&place.unit)) {
        let (from, to, shifter) = (&sums.fields::<T>(place.plane)[..len], to.reborrow(), Shifter::new(place.unit));
        let whole = move |units: T| shifter.value(units.into());
        let two = move |units: T| {
            let units: i64 = units.into();
            fast_two_sum(shifter.larger(32).value(units >> 32), shifter.value(units & 0xffff_ffff))
        };
        match (is_first, place.is_short || size_of::<T>() < size_of::<i64>()) {
            (true, true) => each(isa, from, to, move |_, units| Cascade::<K>::of_two(whole(units), 0.0)),
            (false, true) => each(isa, from, to, move |sum: Cascade<K>, units| sum.plus(0, whole(units))),
            (true, false) => each(isa, from, to, move |_, units| Cascade::<K>::of_two(two(units).0, two(units).1)),
            (false, false) => {
                each(isa, from, to, move |sum: Cascade<K>, units| sum.plus(0, two(units).0).plus(1, two(units).1));
            }
        }
        is_first = false;
    }
    if is_first {
        (0..K).for_each(|level| to.fields::<f64>(level)[..len].fill(0.0));
    }
}
