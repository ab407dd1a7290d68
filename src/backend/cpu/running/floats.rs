//! Floats as the terms of running sums: the limbs of a [`Scale`], and counts of what is not finite.

use std::marker::PhantomData;

use super::misfit::{Misfit, add};
use super::prefix::{Lanes, Prefixes};
use super::terms::{Change, Nans, Scaling, Terms, with_pairs};
use super::{rounding, squares};
use crate::backend::cpu::arithmetic::{Float, Limb, Scale, Spread, widen_halves};
use crate::backend::cpu::buffer::Buffer;
use crate::backend::cpu::line::{Layout, Line, LineMut};
use crate::backend::cpu::memory::HostProblem;
use crate::backend::cpu::tuning::{HALVES_PER_PASS, TERMS_PER_PASS};
use crate::backend::cpu::writer::Writer;
use crate::backend::isa::Isa;
use crate::error::Result;
use crate::exact::{Quadratic, Summand};
use crate::problem::{Dtype, Op};

pub struct Floats<I, M, F> {
    lanes: Lanes<I, i64>,
    most_taps: usize,
    skip_nan: bool,
    keeps_squares: bool,
    terms: PhantomData<(M, F)>,
}

impl<I: Isa, M: Summand, F: Float> Floats<I, M, F> {
    pub fn new(isa: I, problem: &HostProblem) -> Self {
        let keeps_squares = problem.bundle().outputs().any(|output| output.op.uses_squares());
        Self {
            lanes: Lanes::new(isa),
            most_taps: problem.most_taps(),
            skip_nan: problem.skip_nan,
            keeps_squares,
            terms: PhantomData,
        }
    }

    #[inline(always)]
    fn term(element: F::Bits) -> f64 {
        M::native(F::native(element)).into()
    }

    fn slide_elements(&self, scale: &Scale, change: Change, mut sums: LineMut, rests: &mut [f64]) -> bool {
        if self.keeps_squares && !squares::slide::<F>(self.lanes.isa, scale, change, sums.reborrow(), rests) {
            return false;
        }
        let misfit = match (&scale.limbs[..], scale.sum_planes()) {
            (&[limb], 1) if !limb.is_huge() => self.slide_one_limb(limb, change, sums.fields(0)),
            (&[limb], 2) if !limb.is_huge() => {
                self.slide_two_planes(limb, |terms, nans, _| count(terms, nans, f64::is_nan), change, sums)
            }
            (&[low, high], 2) if !high.is_huge() => self.slide_two_planes(
                low,
                move |terms, sum, misfit| add::<false>(high, terms, sum, misfit),
                change,
                sums,
            ),
            _ => self.slide_in_passes(scale, change, sums, rests),
        };
        misfit.is_none()
    }

    /// Elements of `f16` take the loops of `f32`, since only a pass of its own widens them with the processor's help.
    fn slide_halves(
        &self,
        scale: &Scale,
        change: Change,
        mut sums: LineMut,
        rests: &mut [f64],
        singles: &mut [f32],
    ) -> bool {
        let (isa, &Self { most_taps, skip_nan, keeps_squares, .. }) = (self.lanes.isa, self);
        let loops =
            Floats::<I, M, f32> { lanes: Lanes::new(isa), most_taps, skip_nan, keeps_squares, terms: PhantomData };
        let sides: [&[u16]; 2] = change.sides();
        let (len, (entering, leaving)) = (sides[0].len().max(sides[1].len()), singles.split_at_mut(HALVES_PER_PASS));
        (0..len).step_by(HALVES_PER_PASS).all(|first| {
            let count = HALVES_PER_PASS.min(len - first);
            for (side, singles) in sides.iter().zip([&mut *entering, leaving]).filter(|(side, _)| !side.is_empty()) {
                widen_halves(isa, &side[first..][..count], singles);
            }
            let [entering, leaving] = [&entering[..count], &leaving[..count]].map(bytemuck::cast_slice);
            let change = match change {
                Change::Enter(_) => Change::Enter(entering),
                Change::Leave(_) => Change::Leave(leaving),
                Change::Replace { .. } => Change::Replace { entering, leaving },
            };
            loops.slide_elements(scale, change, sums.skip(first), rests)
        })
    }

    /// Nearly all data fits one plane or two, which one pass serves.
    fn slide_one_limb(&self, limb: Limb, change: Change, sums: &mut [u64]) -> Misfit {
        self.lanes.isa.run(
            #[inline(always)]
            move || {
                let (limb, mut misfit) = (limb, Misfit::NONE);
                with_pairs!(change, F::Bits, |pairs| for (sum, (entering, leaving)) in sums.iter_mut().zip(pairs) {
                    let [entering, _] =
                        add::<false>(limb, [Self::term(entering), Self::term(leaving)], sum, &mut misfit);
                    misfit.see_rest(entering);
                });
                misfit
            },
        )
    }

    /// `upper` takes its share of the entering and the leaving term first, and the limb takes their rests.
    #[inline(always)]
    fn slide_two_planes(
        &self,
        limb: Limb,
        upper: impl Fn([f64; 2], &mut u64, &mut Misfit) -> [f64; 2],
        change: Change,
        sums: LineMut,
    ) -> Misfit {
        let (lows, mut others) = sums.split_first_plane();
        let (lows, highs): (&mut [u64], &mut [u64]) = (bytemuck::cast_slice_mut(lows), others.fields(0));
        self.lanes.isa.run(
            #[inline(always)]
            move || {
                let (limb, upper, mut misfit, sums) = (limb, upper, Misfit::NONE, lows.iter_mut().zip(highs));
                with_pairs!(change, F::Bits, |pairs| for ((low, high), (entering, leaving)) in sums.zip(pairs) {
                    let rests = upper([Self::term(entering), Self::term(leaving)], high, &mut misfit);
                    let [entering, _] = add::<false>(limb, rests, low, &mut misfit);
                    misfit.see_rest(entering);
                });
                misfit
            },
        )
    }

    /// Widens some elements at a time, and takes each plane's share out of those doubles in a pass of its own.
    fn slide_in_passes(&self, scale: &Scale, change: Change, mut sums: LineMut, rests: &mut [f64]) -> Misfit {
        let sides: [&[F::Bits]; 2] = change.sides();
        let (len, mut misfit) = (sides[0].len().max(sides[1].len()), Misfit::NONE);
        let (entering, leaving) = rests.split_at_mut(TERMS_PER_PASS);
        for first in (0..len).step_by(TERMS_PER_PASS) {
            let count = TERMS_PER_PASS.min(len - first);
            let mut rests = [&mut entering[..count], &mut leaving[..count]];
            for (side, rests) in sides.iter().zip(&mut rests) {
                if side.is_empty() {
                    rests.fill(0.0);
                } else {
                    self.lanes.isa.run(
                        #[inline(always)]
                        || rests.iter_mut().zip(&side[first..]).for_each(|(rest, &bits)| *rest = Self::term(bits)),
                    );
                }
            }
            misfit = share_out(self.lanes.isa, scale, rests, sums.skip(first), misfit);
        }
        misfit
    }
}

impl<I: Isa, M: Summand, F: Float> Terms for Floats<I, M, F> {
    fn prefixes(&self) -> &dyn Prefixes {
        &self.lanes
    }

    fn scaling(&self) -> Option<&dyn Scaling> {
        Some(self)
    }

    fn layout(&self, scale: &Scale) -> Layout {
        Layout { field_bytes: size_of::<i64>(), planes: scale.planes() }
    }

    fn slide(&self, scale: &Scale, change: Change, sums: LineMut, spare: &mut Buffer) -> Result<bool> {
        let (rests, singles) =
            spare.items::<f64>(squares::SPARE_DOUBLES + HALVES_PER_PASS)?.split_at_mut(squares::SPARE_DOUBLES);
        Ok(if const { matches!(F::DTYPE, Dtype::F16) } {
            self.slide_halves(scale, change, sums, rests, bytemuck::cast_slice_mut(singles))
        } else {
            self.slide_elements(scale, change, sums, rests)
        })
    }

    fn finish(&self, scale: &Scale, sums: Line, writer: &mut Writer, spare: &mut Buffer) -> Result<()> {
        let (isa, op) = (self.lanes.isa, writer.op());
        match Quadratic::of(op) {
            Some(op) => squares::write(isa, op, (F::DTYPE, self.skip_nan), scale, sums, writer),
            None if op == Op::Count => writer.counts(isa, scale.nans.map(|plane| sums.fields(plane))),
            None => rounding::write(isa, scale, sums, Nans::of(op, self.skip_nan), writer, spare),
        }
    }
}

impl<I: Isa, M: Summand, F: Float> Scaling for Floats<I, M, F> {
    fn survey(&self, elements: &[u8], spread: &mut Spread) {
        self.lanes.isa.run(
            #[inline(always)]
            || spread.see::<F>(bytemuck::cast_slice(elements)),
        );
    }

    fn fit(&self, scale: &mut Scale, spread: &Spread, is_guess: bool) {
        scale.fit::<F>(spread, self.most_taps, is_guess);
        if self.keeps_squares {
            scale.fit_squares::<F>(spread, self.most_taps, is_guess);
        }
    }
}

/// As [`add`], for a count of some terms, which leave no rest.
#[inline(always)]
fn count([entering, leaving]: [f64; 2], sum: &mut u64, counts: impl Fn(f64) -> bool) -> [f64; 2] {
    *sum = sum.wrapping_add(counts(entering).into()).wrapping_sub(counts(leaving).into());
    [if counts(entering) { 0.0 } else { entering }, if counts(leaving) { 0.0 } else { leaving }]
}

/// Takes what each plane holds out of the entering and the leaving terms.
#[inline(never)]
fn share_out(isa: impl Isa, scale: &Scale, mut rests: [&mut [f64]; 2], mut sums: LineMut, misfit: Misfit) -> Misfit {
    #[inline(always)]
    fn each(rests: &mut [&mut [f64]; 2], sums: &mut [u64], mut take: impl FnMut([f64; 2], &mut u64) -> [f64; 2]) {
        let [entering, leaving] = rests;
        for ((entering, leaving), sum) in entering.iter_mut().zip(leaving.iter_mut()).zip(sums) {
            [*entering, *leaving] = take([*entering, *leaving], sum);
        }
    }
    isa.run(
        #[inline(always)]
        move || {
            let mut misfit = misfit;
            if let Some(plane) = scale.nans {
                each(&mut rests, sums.fields(plane), |terms, sum| count(terms, sum, f64::is_nan));
            }
            for (plane, infinity) in scale.infinities.iter().flat_map(|&first| (first..).zip(rounding::INFINITIES)) {
                each(&mut rests, sums.fields(plane), |terms, sum| count(terms, sum, |term| term == infinity));
            }
            for (plane, &limb) in scale.limbs.iter().enumerate().rev() {
                if limb.is_huge() {
                    each(&mut rests, sums.fields(plane), |terms, sum| add::<true>(limb, terms, sum, &mut misfit));
                } else {
                    each(&mut rests, sums.fields(plane), |terms, sum| add::<false>(limb, terms, sum, &mut misfit));
                }
            }
            rests[0].iter().for_each(|&rest| misfit.see_rest(rest));
            misfit
        },
    )
}
