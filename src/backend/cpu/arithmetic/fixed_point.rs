//! Floats as a few integers each, on a scale that they share. Their sums are exact, so a term can be taken out again.
//!
//! A float is cut into *limbs*: whole numbers of ever smaller units. Limbs cover only the *bands* of exponents that
//! occur, so a sentinel such as `-DBL_MAX` among ordinary values adds a band, and not all the bits in between.

use std::ops::Range;

use arrayvec::ArrayVec;
use num_traits::{AsPrimitive, Bounded, One, PrimInt, WrappingSub, Zero};

use super::error_free::{Shifter, power_of_two};
use super::formats::Float;
use crate::backend::cpu::tuning::{GUESS_BITS_ABOVE, GUESS_BITS_BELOW};
use crate::exact::{Number, Word};
use crate::problem::Dtype;

/// A sum has at most this many terms. Its limbs are then at least 32 bits wide, and so are the halves of an integer.
pub const MOST_TERMS: usize = 1 << 30;
/// With its sign. A [`Shifter`] converts a number of this many bits.
const WIDEST_LIMB: i32 = 51;
/// A band of `w >= 53` bits has at most `w / 32 + 2` digits, and the bands of doubles share fewer than 2200 bits.
pub const MOST_DIGITS: usize = 2200 / 32 + 2 * (2200 / 53);
pub const ZONES: usize = 3;
/// Each zone has the magnitudes below `2^end`, and multiplies them by `2^shift`. Their bits then lie from 2^-435 to
/// 2^385. A guess reaches less than 60 bits further down, so each square is the exact sum of two doubles. The ends are
/// those of groups of a [`Spread`].
const ZONE_ENDS_AND_SHIFTS: [(i32, i32); ZONES] = [(-383, 700), (385, 0), (f64::MAX_EXP, -700)];
/// The squares of a zone span fewer than 1700 bits, in at most 32 bands, with limbs of at least 31 bits.
pub const MOST_ZONE_LIMBS: usize = 1700 / 31 + 32;

/// Which magnitudes occur among some floats, as bits of their type.
#[derive(Clone, Copy)]
pub struct Spread {
    /// The greatest that is finite.
    largest: u64,
    /// The one just below the least that is finite and not zero.
    below_least: u64,
    /// The magnitudes fall into as many equal groups as the type has bits. This has a bit for each that occurs.
    groups: u64,
    has_nans: bool,
    has_infinities: bool,
}

impl Spread {
    pub const NONE: Self =
        Self { largest: 0, below_least: u64::MAX, groups: 0, has_nans: false, has_infinities: false };

    /// The bits of a magnitude below those that name its group.
    const fn group_shift(dtype: Dtype) -> u32 {
        dtype.bits() - 1 - dtype.bits().ilog2()
    }

    #[inline(always)]
    pub fn see<F: Float>(&mut self, elements: &[F::Bits]) {
        let (zero, one, all) = (F::Bits::zero(), F::Bits::one(), F::Bits::max_value());
        let infinity = F::Bits::truncated(F::INFINITY);
        let (mut largest, mut below_least, mut groups, mut nans, mut infinities) = (zero, all, zero, zero, zero);
        for &element in elements {
            let magnitude = element & all.unsigned_shr(1);
            let finite = if magnitude < infinity { magnitude } else { zero };
            (largest, below_least) = (largest.max(finite), below_least.min(finite.wrapping_sub(&one)));
            let group = finite.unsigned_shr(Self::group_shift(F::DTYPE)).as_() as u32;
            groups = groups | finite.min(one).unsigned_shl(group);
            nans = nans | if magnitude > infinity { all } else { zero };
            infinities = infinities | if magnitude == infinity { all } else { zero };
        }
        *self = Self {
            largest: self.largest.max(largest.as_()),
            below_least: self.below_least.min(below_least.as_()),
            groups: self.groups | groups.as_(),
            has_nans: self.has_nans || nans != zero,
            has_infinities: self.has_infinities || infinities != zero,
        };
    }

    /// For each group that occurs, lowest first: its values are multiples of `2^start`, and below `2^end`.
    fn exponents<F: Float>(&self) -> impl Iterator<Item = Range<i32>> {
        let shift = Self::group_shift(F::DTYPE);
        let groups = self.groups.trailing_zeros()..u64::BITS - self.groups.leading_zeros();
        groups.map(u64::from).filter(|group| self.groups >> group & 1 == 1).map(move |group| {
            let (least, largest) = (group << shift, ((group + 1) << shift) - 1);
            exponents_of::<F>(least.max(self.below_least + 1), largest.min(self.largest))
        })
    }
}

/// The bits that the finite magnitudes from `least` to `largest` take up.
fn exponents_of<F: Float>(least: u64, largest: u64) -> Range<i32> {
    let last_place = |magnitude| match Number::from_bits(F::DTYPE, magnitude) {
        Number::Finite(finite) => finite.exponent,
        Number::Infinite { .. } | Number::Nan => unreachable!("the magnitude is finite"),
    };
    last_place(least)..last_place(largest) + F::FRACTION_BITS as i32 + 1
}

/// One of the integers that a float is cut into.
#[derive(Clone, Copy)]
pub struct Limb {
    /// A unit is 2 to this power.
    pub unit: i32,
    /// The greatest magnitude that it takes.
    limit: f64,
}

impl Limb {
    /// Whether its unit has no [`Shifter`], so that it must be cut with `SCALED`.
    pub fn is_huge(self) -> bool {
        self.unit > Shifter::GREATEST_UNIT
    }

    /// Cuts a value into the nearest whole number of units, plus a bias, and the exact rest. A zero gives the bias.
    #[inline(always)]
    pub fn cut<const SCALED: bool>(self, value: f64) -> (u64, f64) {
        /// Enough to bring the greatest unit, 2^1024, within a shifter's reach.
        const SCALE: i32 = 64;
        if SCALED {
            Shifter::new(self.unit - SCALE).split_scaled(value, SCALE)
        } else {
            Shifter::new(self.unit).split(value)
        }
    }

    /// Has its top bit set where the value is too large for the limb, or is not finite.
    #[inline(always)]
    pub fn excess(self, value: f64) -> u64 {
        self.limit.to_bits().wrapping_sub(value.abs().to_bits())
    }
}

/// One place of a sum once its carries have been passed on, when no two overlap.
#[derive(Clone, Copy)]
pub struct Digit {
    /// A unit is 2 to this power.
    pub unit: i32,
    /// The limb whose sum it starts from. The top digit of a band may hold nothing but a carry.
    pub limb: Option<usize>,
    /// How many bits it keeps, with its sign. The top digit of a band keeps all.
    pub bits: u32,
}

/// The squares of doubles span twice the exponents that doubles have. So the tiny, the ordinary and the huge are scaled
/// apart before they are squared, as in Blue's norm. Narrower floats are all ordinary.
pub struct Zone {
    pub magnitudes: Range<f64>,
    /// They are multiplied by 2 to this power.
    pub shift: i32,
    /// Those of the squares, lowest first. None is huge.
    pub limbs: ArrayVec<Limb, MOST_ZONE_LIMBS>,
    /// What the rounding of a square loses fits this many of them.
    pub limbs_for_losses: usize,
}

/// How the terms of some sums are cut. The planes of a sum are its limbs, then its counts, and then the limbs of its
/// squares.
#[derive(Default)]
pub struct Scale {
    /// These two have the lowest first.
    pub limbs: ArrayVec<Limb, MOST_DIGITS>,
    pub digits: ArrayVec<Digit, MOST_DIGITS>,
    /// Whether the sum of each limb is a double as it is.
    pub has_short_limbs: bool,
    /// The plane that counts NaNs.
    pub nans: Option<usize>,
    /// The plane that counts positive infinities. The next counts negative ones.
    pub infinities: Option<usize>,
    /// The lowest comes first. Empty where no squares are kept.
    pub zones: ArrayVec<Zone, ZONES>,
}

impl Scale {
    pub fn planes(&self) -> usize {
        self.sum_planes() + self.zones.iter().map(|zone| zone.limbs.len()).sum::<usize>()
    }

    /// Those before the squares.
    pub fn sum_planes(&self) -> usize {
        self.limbs.len() + usize::from(self.nans.is_some()) + 2 * usize::from(self.infinities.is_some())
    }

    /// For sums of so many 64-bit integers, whose two limbs are their halves.
    pub fn of_halves(terms: usize) -> Self {
        // An unsigned half takes a further bit for its sign.
        let mut scale = Self { has_short_limbs: Widths::new(terms).whole_digit > 32, ..Self::default() };
        scale.limbs.extend([0, 32].map(|unit| Limb { unit, limit: f64::MAX }));
        scale.digits.extend([0, 1].map(|limb| Digit { unit: 32 * limb as i32, limb: Some(limb), bits: 32 }));
        scale.digits.extend((!scale.has_short_limbs).then_some(Digit { unit: 64, limb: None, bits: i64::BITS - 1 }));
        scale
    }

    /// Becomes a scale for sums of so many terms with this spread. A guess leaves room for some that were not seen.
    pub fn fit<F: Float>(&mut self, spread: &Spread, terms: usize, is_guess: bool) {
        let widths = Widths::new(terms);
        let possible = exponents_of::<F>(0, F::INFINITY - 1);
        let mut bands = widths.bands(spread.exponents::<F>().map(|seen| with_room::<F>(seen, is_guess)));
        // Narrower limbs have sums that need no carry, which is worth having where no more of them are needed.
        let narrow = Widths { limb: widths.whole_digit, ..widths };
        let stays_short = bands.len() == 1 && widths.limbs(&bands[0]) == 2 && narrow.limbs(&bands[0]) == 2;
        let widths = if stays_short { narrow } else { widths };
        bands[0].start = possible.start.max(bands[0].start - widths.spare_bits(&bands[0]));

        self.limbs.clear();
        self.digits.clear();
        bands.iter().for_each(|band| self.add_band(band, &widths));
        let widest = |band| if widths.limbs(band) == 1 { widths.top_limb(band) } else { widths.limb };
        self.has_short_limbs = bands.iter().all(|band| widest(band) <= widths.whole_digit);
        self.nans = spread.has_nans.then_some(self.limbs.len());
        self.infinities = spread.has_infinities.then_some(self.limbs.len() + usize::from(spread.has_nans));
    }

    /// Adds the squares of the same terms to a scale that [`Self::fit`] has made.
    pub fn fit_squares<F: Float>(&mut self, spread: &Spread, terms: usize, is_guess: bool) {
        // The square of a double is two terms.
        let widths = Widths::new(terms << usize::from(F::DTYPE == Dtype::F64));
        let (least_unit, mut start) = (exponents_of::<F>(0, 0).start, i32::MIN);
        self.zones.clear();
        for (end, shift) in ZONE_ENDS_AND_SHIFTS {
            let members = spread.exponents::<F>().filter(move |seen| start < seen.end && seen.end <= end);
            let doubled = |bits: Range<i32>| 2 * (bits.start + shift)..2 * (bits.end + shift);
            let mut squares = members.map(|seen| doubled(with_room::<F>(seen, is_guess))).peekable();
            if squares.peek().is_some() || (spread.groups == 0 && shift == 0) {
                let mut bands = widths.bands(squares);
                bands[0].start = (2 * (least_unit + shift)).max(bands[0].start - widths.spare_bits(&bands[0]));
                // A zone reaches up to the next one that is in use, so that each finite element is checked in one.
                let least = self.zones.last_mut().map_or(0.0, |below| {
                    below.magnitudes.end = power_of_two(start);
                    below.magnitudes.end
                });
                let limbs: ArrayVec<Limb, MOST_ZONE_LIMBS> = bands.iter().flat_map(|band| widths.cut(band)).collect();
                // A square of at most 2^end loses at most 2^(end - 54), which a limb of a greater unit does not touch.
                let greatest_loss = bands[bands.len() - 1].end - 54;
                let limbs_for_losses = limbs.partition_point(|limb| limb.unit <= greatest_loss).max(1);
                self.zones.push(Zone { magnitudes: least..f64::INFINITY, shift, limbs, limbs_for_losses });
            }
            start = end;
        }
    }

    fn add_band(&mut self, band: &Range<i32>, widths: &Widths) {
        for limb in widths.cut(band) {
            self.digits.push(Digit { unit: limb.unit, limb: Some(self.limbs.len()), bits: widths.limb as u32 });
            self.limbs.push(limb);
        }
        let unit = band.start + widths.limbs(band) * widths.limb;
        if widths.top_limb(band) > widths.whole_digit {
            self.digits.push(Digit { unit, limb: None, bits: 0 });
        }
        self.digits.last_mut().expect("a band has a limb").bits = i64::BITS - 1;
    }
}

/// A guess leaves room for bits that were not seen, as far as the type has them.
fn with_room<F: Float>(seen: Range<i32>, is_guess: bool) -> Range<i32> {
    let (below, above) = if is_guess { (GUESS_BITS_BELOW, GUESS_BITS_ABOVE) } else { (0, 0) };
    let possible = exponents_of::<F>(0, F::INFINITY - 1);
    (seen.start - below).max(possible.start)..(seen.end + above).min(possible.end)
}

/// In bits, with the sign.
#[derive(Clone, Copy)]
struct Widths {
    /// What a sum has more than its terms.
    growth: i32,
    /// A limb is at most `2^(limb - 1)`, so its sum is at most 2^61, and has room for a carry.
    limb: i32,
    /// The sum of a top limb up to this wide is a digit as it is.
    whole_digit: i32,
}

impl Widths {
    fn new(terms: usize) -> Self {
        assert!(terms <= 2 * MOST_TERMS);
        let growth = terms.next_power_of_two().ilog2() as i32;
        Self { growth, limb: WIDEST_LIMB.min(62 - growth), whole_digit: WIDEST_LIMB - growth }
    }

    /// At least one band, for these bits of the groups that occur, the lowest first.
    fn bands(&self, groups: impl Iterator<Item = Range<i32>>) -> ArrayVec<Range<i32>, 64> {
        let mut bands = ArrayVec::<Range<i32>, 64>::new();
        for next in groups {
            match bands.last_mut() {
                // A band stands apart only if each sum in the bands below it is at most half of its unit.
                Some(band) if next.start <= band.end + self.growth => band.end = next.end,
                Some(_) | None => bands.push(next),
            }
        }
        let whole = bands.first().zip(bands.last()).map_or(0..1, |(first, last)| first.start..last.end);
        if bands.is_empty() || self.limbs(&whole) <= bands.iter().map(|band| self.limbs(band)).sum() {
            bands.clear();
            bands.push(whole);
        }
        bands
    }

    /// The limbs of a band, lowest first.
    fn cut(&self, band: &Range<i32>) -> impl Iterator<Item = Limb> {
        (0..self.limbs(band)).map(|limb| band.start + limb * self.limb).map(|unit| {
            let top = band.end.min(unit + self.limb - 1);
            Limb { unit, limit: if top < f64::MAX_EXP { power_of_two(top) } else { f64::MAX } }
        })
    }

    fn limbs(&self, band: &Range<i32>) -> i32 {
        (band.end - band.start) / self.limb + 1
    }

    fn top_limb(&self, band: &Range<i32>) -> i32 {
        (band.end - band.start) % self.limb + 1
    }

    /// How much wider a band can be with the same limbs and digits.
    fn spare_bits(&self, band: &Range<i32>) -> i32 {
        let used = self.top_limb(band);
        (if used <= self.whole_digit { self.whole_digit } else { self.limb }) - used
    }
}
