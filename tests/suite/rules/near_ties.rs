//! Sums over windows that do not overlap, each aimed at a tie, where an enclosure of the sum must not settle wrongly.

use crate::case::{Case, Op};
use crate::dtype::{Dtype, FLOATS, scaled};
use crate::random::blocks::Blocks;
use crate::random::{for_each_seed, magnitude, one_in, pick};
use crate::settings::by_size;
use crate::trial::typed;
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    typed(&FLOATS, each_result_lies_on_a_tie_or_a_hair_beside_it)
}

fn each_result_lies_on_a_tie_or_a_hair_beside_it(dtype: Dtype) {
    for_each_seed("near_ties", dtype, by_size(40, 300), |_, rng| {
        let blocks = Blocks::apart(rng, &[2, 2, 3, 3, 5, 8, 31], 3, 20_000);
        let (op, any_output) = (pick(rng, &[Op::Mean, Op::Mean, Op::Sum]), pick(rng, &FLOATS));
        let (output, skip_nan) = (pick(rng, &[dtype, any_output]), one_in(rng, 4));
        let case = Case { output: Some(output), skip_nan, ..blocks.case(op, dtype) };
        case.check(&blocks.fill(rng, &case, |rng, values| {
            terms_near_a_tie(rng, dtype, output, if op == Op::Mean { values } else { 1 })
        }));
    });
}

/// The pieces of a tie times the divisor, at any exponent. Then perhaps a term that tips it, and a pair that cancels.
fn terms_near_a_tie(rng: &mut Rng, dtype: Dtype, output: Dtype, divisor: usize) -> Vec<u64> {
    let [input, output] = [dtype, output].map(|dtype| dtype.float().expect("a float"));
    let least = input.least_exponent().max(output.least_exponent() - 1);
    let significand = rng.u64(1 << output.fraction..2 << output.fraction);
    let tie = 2 * pick(rng, &[significand, significand, (2 << output.fraction) - 1]) + 1;
    let total = u128::from(tie) * divisor as u128;
    let most = (input.bias() - total.ilog2() as i32).max(least);
    let anywhere = rng.i32(least..=most);
    let unit = pick(rng, &[least, most, anywhere, anywhere, anywhere]);

    let sign = pick(rng, &[1.0, -1.0]);
    let piece = |shift: u32| scaled((total >> shift & ((2 << input.fraction) - 1)) as f64, unit + shift as i32);
    let mut terms: Vec<f64> = (0..=total.ilog2()).step_by(input.fraction as usize + 1).map(piece).collect();
    let tip = scaled(1.0, (unit - magnitude(rng, 1, 3000) as i32).max(input.least_exponent()));
    terms.push(pick(rng, &[0.0, tip, -tip]));
    if rng.bool() {
        let large = scaled(1.0 + rng.f64(), (unit + rng.i32(0..3 * input.fraction as i32 + 20)).min(input.bias() - 1));
        terms.extend([large, -large]);
    }
    terms.into_iter().map(|term| dtype.of(sign * term)).collect()
}
