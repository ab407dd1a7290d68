//! Sums over windows that overlap, on data that is aimed at each tier of fixed-point running sums.

use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::{ALL, Dtype, FLOATS, INTEGERS, scaled};
use crate::random::data::{self, Data};
use crate::random::{self, Kind, for_each_seed, magnitude, one_in, pick};
use crate::region::Shape;
use crate::settings::by_size;
use crate::trial::typed;
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let topics = [
        typed(&FLOATS, any_bands_of_exponents_sum_exactly),
        typed(&FLOATS, an_element_that_no_sample_foretold_sums_exactly),
        typed(&FLOATS, the_least_term_tips_a_tie_of_any_divisor),
        typed(&FLOATS, a_window_full_of_the_largest_terms_does_not_overflow),
        typed(&FLOATS, any_count_of_nans_fits_beside_the_largest_terms),
        typed(&[Dtype::F32, Dtype::F64], many_small_terms_cancel_the_last_bit_of_a_large_one),
        typed(&[Dtype::F32, Dtype::F64, Dtype::Bf16], the_least_term_tips_a_tie_of_a_vast_divisor),
        typed(&INTEGERS, means_of_integers_near_a_tie_round_once),
        typed(&INTEGERS, integers_at_their_limits_fit_the_narrowest_sum),
        typed(&ALL, a_window_of_any_height_counts_its_own_rows),
        typed(&ALL, counted_padding_makes_divisors_of_any_size),
    ];
    topics.into_iter().flatten().collect()
}

fn sliding(rng: &mut Rng, size: usize) -> Axis {
    let [before, after] = [(); 2].map(|()| pick(rng, &[0, size / 2, size / 2, size - 1]));
    Axis { before, after, stride: pick(rng, &[1, 1, 1, 1, 2, 3]).min(size), ..Axis::sliding(size, 0) }
}

/// A sum or a mean, in any layout and to any type.
fn sum_over(rng: &mut Rng, dtype: Dtype, window: Window, shape: Shape) -> Case {
    let kind = pick(rng, &[Kind::SumToOwnType, Kind::SumToAnyType]);
    Case { skip_nan: rng.bool(), ..random::case_of(kind, rng, dtype, (Scope::PerWindow(window), shape)) }
}

/// The same, or an op that also keeps a running sum of squares.
fn sum_or_moment_over(rng: &mut Rng, dtype: Dtype, window: Window, shape: Shape) -> Case {
    let kind = pick(rng, &[Kind::SumToOwnType, Kind::SumToAnyType, Kind::Moment]);
    Case { skip_nan: rng.bool(), ..random::case_of(kind, rng, dtype, (Scope::PerWindow(window), shape)) }
}

/// An image, a narrow matrix or a signal of about so many elements.
fn overlapping(rng: &mut Rng, dtype: Dtype, elements: usize) -> Case {
    let channels = pick(rng, &[1, 1, 1, 3, 4]);
    let cols = magnitude(rng, 1, elements / channels);
    let rows = elements / channels / cols;
    let [down, along] = [rows, cols].map(|len| {
        let size = magnitude(rng, len.min(3), len.min(700));
        sliding(rng, size)
    });
    let window = Window { count_padding: rng.bool(), ..Window::new(down, along) };
    sum_or_moment_over(rng, dtype, window, [1, rows, cols, channels])
}

/// Of either sign, with the given exponent field. Short fractions make ties and cancellation common.
fn float_with(rng: &mut Rng, dtype: Dtype, exponent: u64, fraction_bits: u32) -> u64 {
    let float = dtype.float().expect("a float");
    let fraction = rng.u64(..1 << fraction_bits) << (float.fraction - fraction_bits);
    (u64::from(rng.bool()) * float.sign()) | exponent << float.fraction | fraction
}

/// From one exponent to all, in one band or several, often at the very ends of the type's range.
fn any_bands_of_exponents_sum_exactly(dtype: Dtype) {
    let float = dtype.float().expect("a float");
    for_each_seed("bands", dtype, by_size(30, 300), |_, rng| {
        let (case, highest) = (overlapping(rng, dtype, 1500), 2 * float.bias() as usize);
        let band = |_| {
            let width = magnitude(rng, 1, highest + 1) - 1;
            let anywhere = rng.usize(..=highest - width);
            let first = pick(rng, &[0, highest - width, anywhere, anywhere]);
            (first as u64..=(first + width) as u64, magnitude(rng, 1, 1000))
        };
        let bands: Vec<_> = (0..4).map(band).collect();
        let bands = &bands[..rng.usize(1..=4)];
        let (fraction_bits, positive) = (pick(rng, &[0, 2, float.fraction, float.fraction]), one_in(rng, 3));
        let element = |_| {
            let (exponents, _) = bands[1..].iter().find(|(_, rarity)| one_in(rng, *rarity)).unwrap_or(&bands[0]);
            let exponent = rng.u64(exponents.clone());
            float_with(rng, dtype, exponent, fraction_bits) & !(u64::from(positive) * float.sign())
        };
        let mut elements: Vec<u64> = (0..case.len()).map(element).collect();
        for special in [float.nan(), dtype.highest(), dtype.lowest()] {
            if one_in(rng, 4) {
                let first = rng.usize(..elements.len());
                elements[first..].iter_mut().take(magnitude(rng, 1, 200)).for_each(|element| *element = special);
            }
        }
        case.check(&elements);
    });
}

/// The matrix is large enough for its scale to be guessed, and all of it but a few elements bears the guess out.
fn an_element_that_no_sample_foretold_sums_exactly(dtype: Dtype) {
    let float = dtype.float().expect("a float");
    for_each_seed("wrong_guesses", dtype, by_size(12, 75), |_, rng| {
        let case = overlapping(rng, dtype, 12_000);
        let mut elements = pick(rng, &[Data::Ordinary, Data::Positive, Data::Zeros, Data::Tiny]).generate(rng, &case);
        for _ in 0..rng.usize(1..4) {
            let (anywhere, near) = (rng.i32(0..=2 * float.bias()), float.bias() + rng.i32(-60..12));
            let [anywhere, near] =
                [anywhere, near.max(0)].map(|exponent| float_with(rng, dtype, exponent as u64, float.fraction));
            let at = rng.usize(..elements.len());
            elements[at] =
                pick(rng, &[near, near, near, anywhere, 1, dtype.lowest() - 1, dtype.highest(), float.nan()]);
        }
        case.check(&elements);
    });
}

/// The terms are multiples of the divisor, so that means fall on ties of the output type, at any exponent.
fn the_least_term_tips_a_tie_of_any_divisor(dtype: Dtype) {
    let float = dtype.float().expect("a float");
    for_each_seed("tipped_ties", dtype, by_size(20, 200), |_, rng| {
        let [rows, cols] = [rng.usize(3..8), rng.usize(3..8)];
        let window = Window { count_padding: true, ..Window::new(sliding(rng, rows), sliding(rng, cols)) };
        let case = sum_over(rng, dtype, window, [1, 30, 40, 1]);
        let output = case.output.and_then(Dtype::float).expect("a float");
        let divisor = if case.op == Op::Mean { (rows * cols) as f64 } else { 1.0 };
        let (least, most) = (output.least_exponent().max(float.least_exponent()), output.bias().min(float.bias()) - 6);
        let (subnormal, anywhere) = (least + output.fraction as i32, rng.i32(least..most));
        let exponent = pick(rng, &[subnormal, anywhere, anywhere, most]).min(most);
        let term = |exponent: i32| dtype.of(scaled(divisor, exponent));
        let half = (exponent - output.fraction as i32).max(output.least_exponent()) - 1;
        let tips = [half - magnitude(rng, 1, 200) as i32, half - magnitude(rng, 1, 2000) as i32].map(term);
        let terms = [term(exponent), term(exponent), term(half), term(half), term(half + 1), tips[0], tips[1], 1];
        let terms = &terms[..rng.usize(5..=terms.len())];
        let element = |_| {
            if rng.usize(..rows * cols) < 4 { pick(rng, terms) ^ (u64::from(rng.bool()) * float.sign()) } else { 0 }
        };
        case.check(&(0..case.len()).map(element).collect::<Vec<_>>());
    });
}

/// One small term sets the unit, so that the others fill their limbs to any width.
fn a_window_full_of_the_largest_terms_does_not_overflow(dtype: Dtype) {
    let float = dtype.float().expect("a float");
    for_each_seed("full_limbs", dtype, by_size(15, 180), |seed, rng| {
        let size = 1 << rng.u32(3..14);
        let window = Window::new(Axis::sliding(1, 0), Axis::sliding(size, 0));
        let case = sum_or_moment_over(rng, dtype, window, [1, 1, size + 20, 1]);
        let exponent = pick(rng, &[1, 2]) * float.bias() as u64;
        let largest = ((exponent + 1) << float.fraction) - 1;
        let mut elements = vec![largest | (u64::from(rng.bool()) * float.sign()); case.len()];
        elements[0] = float_with(rng, dtype, exponent.saturating_sub(seed), float.fraction) | 1;
        case.check(&elements);
    });
}

/// As a window slides into a hole, its NaNs grow from none to all.
fn any_count_of_nans_fits_beside_the_largest_terms(dtype: Dtype) {
    let float = dtype.float().expect("a float");
    for_each_seed("counted_nans", dtype, by_size(32, 120), |seed, rng| {
        let size = 1 << rng.u32(3..by_size(9, 12));
        let window = Window::new(Axis::sliding(1, 0), Axis::sliding(size, 0));
        let case = sum_or_moment_over(rng, dtype, window, [1, 1, 3 * size, 1]);
        let largest = ((float.bias() as u64 + 1) << float.fraction) - 1;
        let mut elements = vec![largest | (u64::from(rng.bool()) * float.sign()); case.len()];
        elements[0] = float_with(rng, dtype, (float.bias() as u64).saturating_sub(seed % 32), float.fraction) | 1;
        elements[size + 2..2 * size + 4].fill(float.nan() | (u64::from(rng.bool()) * float.sign()));
        case.check(&elements);
    });
}

/// Bands of exponents lie so close that a sum in one reaches into the next. All that remains is the least term.
fn many_small_terms_cancel_the_last_bit_of_a_large_one(dtype: Dtype) {
    let fraction = dtype.float().expect("a float").fraction as i32;
    for_each_seed("close_bands", dtype, by_size(10, 100), |_, rng| {
        let (large, gap) = (2f64.powi(rng.i32(20..28)), rng.i32(1..5));
        let last_bit = large * 2f64.powi(-fraction);
        let mut period = vec![-last_bit * 2f64.powi(-gap); 1 << gap];
        period.extend([large + last_bit, -large, 2f64.powi(127), -2f64.powi(127)]);
        period.extend((1..4).flat_map(|rung| [1.0, -1.0].map(|sign| sign * last_bit * 2f64.powi(-20 * rung))));
        period.push(last_bit * 2f64.powi(-70) * (1.0 + rng.f64()));
        let window = Window::new(Axis::sliding(1, 0), Axis::sliding(period.len(), 0));
        sum_over(rng, dtype, window, [1, 1, 4 * period.len(), 1]).check(&dtype.all_of(&period.repeat(4)));
    });
}

/// Each window holds the whole matrix, in which a term for each bit of the divisor makes up a tie.
fn the_least_term_tips_a_tie_of_a_vast_divisor(dtype: Dtype) {
    for_each_seed("vast_ties", dtype, by_size(10, 60), |_, rng| {
        let [rows, cols] = [(); 2].map(|()| magnitude(rng, 12, 1 << 28));
        let window = Window {
            count_padding: true,
            ..Window::new(Axis::sliding(2 * rows + 1, rows), Axis::sliding(2 * cols + 1, cols))
        };
        let case = Case { op: Op::Mean, ..sum_over(rng, dtype, window, [1, 12, 12, 1]) };
        let half = 2f64.powi(-1 - case.output.and_then(Dtype::float).expect("a float").fraction as i32);
        let bits = (0..60).filter(|bit| ((2 * rows + 1) * (2 * cols + 1)) >> bit & 1 == 1);
        let mut terms: Vec<f64> = bits.flat_map(|bit| [1.0, half].map(|part| part * 2f64.powi(bit))).collect();
        terms.push(pick(rng, &[-1.0, 0.0, 1.0, 1.0]) * 2f64.powi(rng.i32(-120..-60)));
        terms.resize(case.len(), 0.0);
        case.check(&dtype.all_of(&terms));
    });
}

/// The elements are the two highest values, about equally often.
fn means_of_integers_near_a_tie_round_once(dtype: Dtype) {
    for_each_seed("integer_ties", dtype, by_size(6, 30), |_, rng| {
        let size = magnitude(rng, 64, 2000);
        let window = Window::new(Axis::sliding(1, 0), Axis::sliding(size, 0));
        let output = Some(pick(rng, &[dtype, dtype, Dtype::F32, Dtype::F64]));
        let case = Case { op: Op::Mean, output, ..sum_or_moment_over(rng, dtype, window, [1, 1, size + 200, 1]) };
        let element = |i: u64| dtype.highest() - ((i % 2) ^ u64::from(one_in(rng, 100)));
        case.check(&(0..case.len() as u64).map(element).collect::<Vec<_>>());
    });
}

fn integers_at_their_limits_fit_the_narrowest_sum(dtype: Dtype) {
    for_each_seed("integer_limits", dtype, by_size(15, 90), |_, rng| {
        let size = (1 << pick(rng, &[3, 6, 7, 7, 8, 8, 9, by_size(10, 15)])) + rng.usize(..3) - 1;
        let window = Window::new(Axis::sliding(1, 0), Axis::sliding(size, 0));
        let case = sum_or_moment_over(rng, dtype, window, [1, 1, size + 40, 1]);
        let mut elements = vec![pick(rng, &[dtype.highest(), dtype.lowest()]); case.len()];
        elements[..20].fill_with(|| rng.u64(..) & dtype.mask());
        case.check(&elements);
    });
}

fn a_window_of_any_height_counts_its_own_rows(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    for size in [1 << 29, (1 << 29) + 1, (1 << 30) - 5, (1 << 30) + 201] {
        for (after, count_padding) in [(0, false), (100, false), (size / 2, false), (size / 2, true)] {
            let down = Axis { before: size - 1 - after, after, ..Axis::sliding(size, 0) };
            let window = Window { count_padding, ..Window::new(down, Axis::sliding(3, 1)) };
            let op = pick(rng, &[Op::Mean, Op::Mean, Op::Stddev]);
            let case = Case::new(op, Scope::PerWindow(window), dtype, 64, 24);
            case.check(&Data::Positive.generate(rng, &case));
        }
    }
}

fn counted_padding_makes_divisors_of_any_size(dtype: Dtype) {
    for_each_seed("vast_divisors", dtype, by_size(16, 80), |_, rng| {
        let [down, along] = [(); 2].map(|()| {
            let pad = magnitude(rng, 2, 1 << 29);
            Axis::sliding(2 * pad + rng.usize(..2), pad)
        });
        let window = Window { count_padding: true, ..Window::new(down, along) };
        let op = if rng.bool() { Op::Mean } else { pick(rng, &[Op::Rms, Op::Variance, Op::Stddev, Op::SampleStddev]) };
        let case = Case { op, ..sum_over(rng, dtype, window, [1, 9, 12, 1]) };
        case.check(&data::random(rng, &case));
    });
}
