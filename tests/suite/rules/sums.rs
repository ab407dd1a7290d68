//! Known answers for sums and means, which rounding on the way would miss.

use super::traversals::{assert_everywhere, lengths, reduction, spread};
use crate::case::{Case, Op, Scope};
use crate::dtype::{self, Dtype};
use crate::settings::by_size;
use crate::trial::{test, typed};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = typed(&dtype::ALL, nothing_overflows_on_the_way);
    trials.extend(typed(&dtype::ALL, a_mean_does_not_drift_down_a_column));
    trials.extend(typed(&dtype::SIGNED, the_order_of_a_sum_does_not_matter));
    trials.extend(typed(&dtype::FLOATS, the_smallest_value_tips_a_tie));
    trials.extend(typed(&dtype::FLOATS, zero_is_negative_only_when_rounded_from_below));
    trials.extend(typed(&dtype::FLOATS, subnormals_are_not_flushed));
    trials.extend(typed(&dtype::FLOATS, opposite_infinities_give_nan));
    trials.extend(typed(&dtype::FLOATS, skipped_nans_leave_the_divisor));
    trials.extend(typed(&dtype::INTEGERS, integers_round_ties_to_even));
    trials.extend(typed(&dtype::ALL, every_op_writes_every_allowed_type));
    trials.push(test(the_smallest_half_counts_among_thousands_of_the_largest));
    trials
}

#[track_caller]
fn assert_gives(op: Op, dtype: Dtype, line: &[u64], value: u64) {
    assert_everywhere(&reduction(op, dtype), line, value, None);
}

fn nothing_overflows_on_the_way(dtype: Dtype) {
    let largest = dtype.largest();
    let big = dtype.of(if dtype == Dtype::F16 { 30000.0 } else { 3e38 });
    assert_gives(Op::Mean, dtype, &[big; 4], big);
    for &len in lengths() {
        assert_gives(Op::Mean, dtype, &vec![largest; len], largest);
        assert_gives(Op::Sum, dtype, &vec![largest; len], dtype.highest());
    }
    assert_gives(Op::Sum, dtype, &[dtype.lowest(); 8], dtype.lowest());
}

/// Each sum here is a tie but for the smallest half, which lies over 50 bits below it.
fn the_smallest_half_counts_among_thousands_of_the_largest() {
    let half = |value| Dtype::F16.of(value);
    for (height, width) in [(64, 128), (65, 128), (128, 128)] {
        let spacing = f64::from(1 << (65_000 * height * width as u32).ilog2()) / f64::from(1 << 23);
        let (height, windows) = (height as usize, by_size(130, 2400));
        let mut window = vec![half(65_504.0); height * width];
        window[..4].copy_from_slice(&[1, half(spacing / 2.0), 0, 0]);
        let elements: Vec<u64> = window.chunks(width).flat_map(|row| row.repeat(windows)).collect();
        let case = Case::new(Op::Sum, Scope::tiles(height, width), Dtype::F16, height, windows * width);
        let rounded_up = 65_504.0 * (height * width - 4) as f64 + spacing;
        assert_eq!(Case { output: Some(Dtype::F32), ..case }.check(&elements).values[0], Dtype::F32.of(rounded_up));
    }
}

fn a_mean_does_not_drift_down_a_column(dtype: Dtype) {
    // Every bit of the significand is set, so that the second addition in this type already rounds.
    let value = dtype.float().map_or(dtype.highest(), |_| dtype.of(1.0) - 1);
    let case = Case::new(Op::Mean, Scope::PerCol, dtype, by_size(70_001, 1_000_003), 2);
    assert_eq!(case.check(&vec![value; case.len()]).values, [value; 2]);
}

fn the_order_of_a_sum_does_not_matter(dtype: Dtype) {
    let big = match dtype {
        Dtype::F16 => 32768.0,
        _ if dtype.float().is_some() => 2f64.powi(100),
        _ => (dtype.highest() / 2 + 1) as f64,
    };
    let values = dtype.all_of(&[big, 1.0, -big, 1.0]);
    let mean = Case { output: Some(Dtype::F32), ..reduction(Op::Mean, dtype) };
    for line in lengths().iter().map(|&len| spread(len, 0, &values)).chain([values.clone()]) {
        assert_gives(Op::Sum, dtype, &line, dtype.of(2.0));
        assert_everywhere(&mean, &line, (2.0 / line.len() as f32).to_bits().into(), None);
    }
}

fn the_smallest_value_tips_a_tie(dtype: Dtype) {
    let float = dtype.float().unwrap();
    let (even, half) = (dtype.of(1024.0), dtype.of(2f64.powi(9 - float.fraction as i32)));
    for &len in lengths() {
        assert_gives(Op::Sum, dtype, &spread(len, 0, &[even, half]), even);
        assert_gives(Op::Sum, dtype, &spread(len, 0, &[even, half, 1]), even + 1);
        assert_gives(Op::Sum, dtype, &spread(len, 0, &[even + 1, half]), even + 2);
        assert_gives(Op::Sum, dtype, &spread(len, 0, &[even + 1, half, float.sign() | 1]), even + 1);
    }
    let mean = |steps| dtype.of(1.0) + steps;
    assert_gives(Op::Mean, dtype, &spread(1024, 0, &[even, half]), mean(0));
    assert_gives(Op::Mean, dtype, &spread(1024, 0, &[even, half, 1]), mean(1));
}

fn zero_is_negative_only_when_rounded_from_below(dtype: Dtype) {
    let minus_zero = dtype.of(-0.0);
    for &len in lengths() {
        assert_gives(Op::Sum, dtype, &vec![minus_zero; len], 0);
        assert_gives(Op::Mean, dtype, &spread(len, minus_zero, &dtype.all_of(&[-1.5, 1.5])), 0);
        assert_gives(Op::Mean, dtype, &spread(len, 0, &[minus_zero | 1]), minus_zero);
    }
}

fn subnormals_are_not_flushed(dtype: Dtype) {
    for &len in lengths() {
        assert_gives(Op::Sum, dtype, &spread(len, 0, &[1, 2, 4]), 7);
        assert_gives(Op::Mean, dtype, &[1, 4].repeat(len / 2), 2);
        assert_everywhere(&reduction(Op::Max, dtype), &spread(len, 1, &[2]), 2, Some(len / 8));
    }
}

fn opposite_infinities_give_nan(dtype: Dtype) {
    let (plus, minus, largest) = (dtype.highest(), dtype.lowest(), dtype.highest() - 1);
    for &len in lengths() {
        assert_gives(Op::Sum, dtype, &spread(len, 0, &[plus, minus]), dtype.of(f64::NAN));
        // An overflow on the way is no infinity.
        assert_gives(Op::Mean, dtype, &spread(len, largest, &[minus]), minus);
        let skipping = Case { skip_nan: true, ..reduction(Op::Mean, dtype) };
        assert_everywhere(&skipping, &spread(len, 0, &[plus, minus]), dtype.of(f64::NAN), None);
    }
}

fn skipped_nans_leave_the_divisor(dtype: Dtype) {
    let skipping = |op| Case { skip_nan: true, ..reduction(op, dtype) };
    for &len in lengths() {
        let line = spread(len, dtype.mask(), &dtype.all_of(&[1.0, 4.0]));
        assert_gives(Op::Mean, dtype, &line, dtype.of(f64::NAN));
        assert_everywhere(&skipping(Op::Mean), &line, dtype.of(2.5), None);
        assert_everywhere(&skipping(Op::Mean), &vec![dtype.mask(); len], dtype.of(f64::NAN), None);
        assert_everywhere(&skipping(Op::Sum), &vec![dtype.mask(); len], 0, None);
    }
}

fn integers_round_ties_to_even(dtype: Dtype) {
    let (lowest, highest) = (dtype.lowest(), dtype.highest());
    for (pair, mean) in
        [([2, 3], 2), ([3, 4], 4), ([highest - 1, highest], highest - 1), ([lowest, lowest + 1], lowest)]
    {
        assert_gives(Op::Mean, dtype, &pair.repeat(50), mean);
    }
}

fn every_op_writes_every_allowed_type(dtype: Dtype) {
    let values = dtype.all_of(&[1e300, -1e300, 3e9, -129.0, 65520.0, 2049.0, 257.0, 1.0, 1e-7, -1e-42, -2.0, -3.0]);
    for (op, &output) in Op::all().flat_map(|op| op.outputs(dtype).iter().map(move |output| (op, output))) {
        let scope = Scope::centred(1, 3);
        Case { output: Some(output), ..Case::new(op, scope, dtype, 1, values.len()) }.check(&values);
    }
}
