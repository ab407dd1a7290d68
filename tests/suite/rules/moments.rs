//! Known answers for counts, variances, norms and their roots, which a formula in floats would miss.

use super::traversals::{assert_everywhere, lengths, reduction, spread};
use crate::case::{Axis, Case, Op, Scope, Window};
use crate::dtype::Dtype::{self, F32, F64, I64, U8, U16, U64};
use crate::dtype::{ALL, FLOATS, Float, INTEGERS, scaled};
use crate::random::data::Data;
use crate::random::{self, Kind, for_each_seed, geometry, pick};
use crate::settings::by_size;
use crate::trial::{test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(an_outlier_that_has_left_the_window_leaves_no_trace),
        test(a_deviation_may_fit_where_its_variance_overflows),
        test(a_sliding_variance_on_a_large_level_is_near_its_true_value),
        test(a_root_is_not_that_of_a_rounded_variance),
        test(squares_of_64_bit_integers_do_not_wrap),
        test(counted_padding_is_zeros_but_no_values),
        test(a_huge_value_changes_only_its_own_windows),
    ];
    let topics = [
        typed(&ALL, any_scale_of_data_is_exact),
        typed(&ALL, each_op_has_its_own_divisor),
        typed(&[F32, F64, U8, I64], nearly_2_to_the_63_positions_may_count),
        typed(&ALL, equal_values_have_a_variance_of_positive_zero),
        typed(&ALL, the_least_spread_shows_on_the_largest_level),
        typed(&ALL, one_value_has_no_sample_variance),
        typed(&FLOATS, squares_neither_overflow_nor_underflow),
        typed(&FLOATS, nans_and_infinities_spoil_all_but_the_count),
        typed(&FLOATS, skipped_nans_are_no_values),
        typed(&INTEGERS, integer_results_round_ties_to_even),
        typed(&[F32, U8], a_count_is_rounded_to_any_type),
    ];
    trials.extend(topics.into_iter().flatten());
    trials
}

#[track_caller]
fn assert_gives(op: Op, dtype: Dtype, line: &[u64], output: Dtype, value: f64) {
    assert_everywhere(&Case { output: Some(output), ..reduction(op, dtype) }, line, output.of(value), None);
}

/// Each length with one of the ops, and in turn over the types with each of them.
fn lengths_and(ops: &[Op], dtype: Dtype) -> impl Iterator<Item = (usize, Op)> {
    lengths().iter().copied().zip(ops.iter().copied().cycle().skip(dtype as usize))
}

fn along_a_row(size: usize, pad: usize) -> Window {
    Window::new(Axis::side_by_side(1), Axis::sliding(size, pad))
}

/// The data that moves a scale, in results that are small, long or sliding.
fn any_scale_of_data_is_exact(dtype: Dtype) {
    for_each_seed("scales", dtype, by_size(12, 60), |seed, rng| {
        let families = [geometry::short_lines, geometry::side_by_side, geometry::lines, geometry::large_windows];
        let geometry = families[seed as usize % families.len()](rng, by_size(8000, 40_000));
        let case = random::case_of(Kind::Moment, rng, dtype, geometry);
        let kind = pick(rng, &[Data::Level, Data::Outliers, Data::Growing, Data::Marginal, Data::FewBits]);
        case.check(&kind.generate(rng, &case));
    });
}

fn each_op_has_its_own_divisor(dtype: Dtype) {
    // The sum is 24, the sum of squares 144, and that of the squared deviations 72.
    let line = dtype.all_of(&[1.0, 10.0, 0.0, 5.0, 2.0, 3.0, 2.0, 1.0]);
    for (op, value) in [
        (Op::Count, 8.0),
        (Op::SumSquares, 144.0),
        (Op::Norm, 12.0),
        (Op::Rms, 18_f64.sqrt()),
        (Op::Variance, 9.0),
        (Op::Stddev, 3.0),
        (Op::SampleVariance, 72.0 / 7.0),
    ] {
        assert_gives(op, dtype, &line, F64, value);
    }
    assert_gives(Op::SampleStddev, dtype, &dtype.all_of(&[1.0, 4.0, 7.0]), F64, 3.0);
}

fn an_outlier_that_has_left_the_window_leaves_no_trace() {
    let case = Case::new(Op::SampleVariance, Scope::PerWindow(along_a_row(3, 0)), F64, 1, 7);
    let variances = case.check(&F64.all_of(&[7e11, 3.0, 5.0, 4.0, 4.0, 4.0, 9.0])).values;
    assert_eq!(variances[1..], F64.all_of(&[1.0, 1.0 / 3.0, 0.0, 25.0 / 3.0]));
}

fn a_huge_value_changes_only_its_own_windows() {
    let case = Case::new(Op::Stddev, Scope::PerWindow(along_a_row(32, 0)), F64, 4, 200);
    let mut elements = F64.all_of(&[1.0, 4.0].repeat(case.len() / 2));
    elements[0] = F64.of(f64::MIN);
    let deviations = case.check(&elements).values;
    assert!(f64::from_bits(deviations[0]) > 1e307 && deviations[1..].iter().all(|&bits| bits == F64.of(1.5)));
}

fn a_deviation_may_fit_where_its_variance_overflows() {
    let line = F32.all_of(&[1.0, 3.0, 8.0].map(|value| scaled(value, 70)));
    assert_gives(Op::SampleVariance, F32, &line, F32, f64::INFINITY);
    assert_gives(Op::SampleStddev, F32, &line, F32, scaled(0x1cd_82b4.into(), 71 - 24));
}

fn a_sliding_variance_on_a_large_level_is_near_its_true_value() {
    let case = Case { output: Some(F32), ..Case::new(Op::Variance, Scope::centred(25, 25), U16, 60, 100) };
    let mut rng = Rng::with_seed(1);
    let elements: Vec<u64> = (0..case.len()).map(|_| pick(&mut rng, &[29_995, 30_005])).collect();
    let variances = case.check(&elements).values;
    assert!(variances.iter().all(|&bits| (23.0..=25.0).contains(&f32::from_bits(bits as u32))));
}

/// The variance 12.25 rounds to 12, whose root is below the tie that the exact root falls on.
fn a_root_is_not_that_of_a_rounded_variance() {
    assert_gives(Op::Variance, U8, &[0, 7], U8, 12.0);
    assert_gives(Op::Stddev, U8, &[0, 7], U8, 4.0);
}

fn squares_of_64_bit_integers_do_not_wrap() {
    let own = |op, dtype, line: &[u64], value| assert_everywhere(&reduction(op, dtype), line, value, None);
    for &len in lengths() {
        own(Op::Rms, U64, &vec![u64::MAX; len], u64::MAX);
        own(Op::Stddev, U64, &[u64::MAX, 1].repeat(len / 2), u64::MAX / 2);
        own(Op::Stddev, I64, &[I64.lowest() + 1, I64.highest()].repeat(len / 2), I64.highest());
        assert_gives(Op::SumSquares, I64, &vec![I64.lowest(); len], F64, scaled(len as f64, 126));
    }
    own(Op::SumSquares, U64, &[1 << 32, 0], u64::MAX);
    own(Op::Norm, U64, &[3 << 61, 4 << 61], 5 << 61);
}

fn equal_values_have_a_variance_of_positive_zero(dtype: Dtype) {
    let most_negative = dtype.lowest() - u64::from(dtype.float().is_some());
    let values = [dtype.of(0.1).max(3), dtype.largest(), most_negative, 1, dtype.float().map_or(0, Float::sign)];
    for (value, (len, op)) in values.into_iter().zip(lengths_and(&Op::VARIANCES, dtype).collect::<Vec<_>>().repeat(3)) {
        assert_gives(op, dtype, &vec![value; len], F32, 0.0);
    }
}

fn the_least_spread_shows_on_the_largest_level(dtype: Dtype) {
    let spacing = dtype.exponents()[1] - dtype.precision() as i32;
    for &len in lengths() {
        let line = [dtype.largest(), dtype.largest() - 1].repeat(len / 2);
        assert_gives(Op::Stddev, dtype, &line, F64, scaled(0.5, spacing));
    }
}

fn one_value_has_no_sample_variance(dtype: Dtype) {
    let missing = if dtype.float().is_some() { f64::NAN } else { 0.0 };
    for (op, value) in Op::VARIANCES.into_iter().zip([0.0, 0.0, missing, missing]) {
        assert_gives(op, dtype, &[dtype.of(9.0)], dtype, value);
    }
    // Only the windows at the two ends hold one value.
    let case = Case::new(Op::SampleVariance, Scope::PerWindow(along_a_row(2, 1)), dtype, 1, 3);
    assert_eq!(case.check(&dtype.all_of(&[1.0, 5.0, 7.0])).values, dtype.all_of(&[missing, 8.0, 2.0, missing]));
}

fn squares_neither_overflow_nor_underflow(dtype: Dtype) {
    let ([least, most], sign) = (dtype.exponents(), dtype.of(-0.0));
    let own = |op, line: &[u64], value| assert_everywhere(&reduction(op, dtype), line, value, None);
    for (len, op) in lengths_and(&[Op::Stddev, Op::Rms], dtype) {
        own(op, &[dtype.largest(), dtype.largest() | sign].repeat(len / 2), dtype.largest());
        own(op, &[1, 1 | sign].repeat(len / 2), 1);
        for unit in [least, most - 3] {
            let [a, b, norm] = [3.0, -4.0, 5.0].map(|value| dtype.of(scaled(value, unit)));
            own(Op::Norm, &spread(len, 0, &[a, b]), norm);
        }
    }
    own(Op::SumSquares, &[dtype.largest(), 1], dtype.highest());
    own(Op::Variance, &[1, 1 | sign], 0);
    // The square is 9 subnormal steps, or 18 where the least exponent is odd.
    let root = dtype.of(scaled(3.0, least / 2));
    own(Op::Variance, &[root, root | sign], 9 << (least & 1));
}

fn nans_and_infinities_spoil_all_but_the_count(dtype: Dtype) {
    let (one, nan, infinity) = (dtype.of(1.0), dtype.mask(), f64::INFINITY);
    for (len, op) in lengths_and(&Op::VARIANCES, dtype) {
        assert_gives(op, dtype, &spread(len, one, &[nan]), dtype, f64::NAN);
        assert_gives(op, dtype, &spread(len, one, &[dtype.lowest()]), dtype, f64::NAN);
        assert_gives(op, dtype, &vec![dtype.highest(); len], dtype, f64::NAN);
    }
    for (len, op) in lengths_and(&[Op::SumSquares, Op::Norm, Op::Rms], dtype) {
        assert_gives(op, dtype, &spread(len, one, &[dtype.lowest()]), dtype, infinity);
        assert_gives(op, dtype, &spread(len, one, &[dtype.lowest(), dtype.highest()]), dtype, infinity);
        assert_gives(op, dtype, &spread(len, one, &[dtype.highest(), nan]), dtype, f64::NAN);
        assert_gives(Op::Count, dtype, &spread(len, one, &[dtype.highest(), nan]), U64, len as f64);
    }
}

fn skipped_nans_are_no_values(dtype: Dtype) {
    let (nan, len) = (f64::NAN, lengths()[1]);
    let values = dtype.all_of(&[-3.0, 4.0]);
    // The results of none of the values, of the first, and of both.
    for (op, results) in [
        (Op::Count, [0.0, 1.0, 2.0]),
        (Op::Norm, [0.0, 3.0, 5.0]),
        (Op::Rms, [nan, 3.0, 12.5_f64.sqrt()]),
        (Op::Stddev, [nan, 0.0, 3.5]),
        (Op::SampleVariance, [nan, nan, 24.5]),
    ] {
        let skipping = Case { skip_nan: true, output: Some(F64), ..reduction(op, dtype) };
        for (count, len) in [(0, 8), (1, len), (2, 8), (2, len)] {
            assert_everywhere(&skipping, &spread(len, dtype.mask(), &values[..count]), F64.of(results[count]), None);
        }
    }
}

fn counted_padding_is_zeros_but_no_values() {
    let (nan, window) = (f64::NAN, Window { count_padding: true, ..along_a_row(3, 2) });
    // The windows hold 0 0 NaN, 0 NaN 6, NaN 6 0 and 6 0 0.
    for (op, results) in [
        (Op::Count, [0.0, 1.0, 1.0, 1.0]),
        (Op::SumSquares, [0.0, 36.0, 36.0, 36.0]),
        (Op::Rms, [0.0, 18.0, 18.0, 12.0].map(f64::sqrt)),
        (Op::Variance, [0.0, 9.0, 9.0, 8.0]),
        (Op::SampleVariance, [0.0, 18.0, 18.0, 12.0]),
    ] {
        let case = Case { skip_nan: true, ..Case::new(op, Scope::PerWindow(window), F64, 1, 2) };
        assert_eq!(case.check(&F64.all_of(&[nan, 6.0])).values, F64.all_of(&results), "{op:?}");
    }
}

/// The divisor is then close to 2^126.
fn nearly_2_to_the_63_positions_may_count(dtype: Dtype) {
    let reaching_back = |size| Axis { before: size - 1, ..Axis::sliding(size, 0) };
    let sizes = [[1 << 24, 1 << 24], [1 << 38, (1 << 25) - 1], [i64::MAX as usize / 49, 49]];
    for ([rows, cols], op) in sizes.into_iter().zip([Op::SampleStddev, Op::Variance, Op::Variance]) {
        let window = Window { count_padding: true, ..Window::new(reaching_back(rows), reaching_back(cols)) };
        let case = Case { output: Some(F64), ..Case::new(op, Scope::PerWindow(window), dtype, 12, 20) };
        case.check(&Data::Level.generate(&mut Rng::with_seed(1), &case));
    }
}

fn integer_results_round_ties_to_even(dtype: Dtype) {
    let own = |op, values: &[u64], value| assert_everywhere(&reduction(op, dtype), values, value, None);
    let below_highest = |steps: [u64; 2]| steps.map(|step| dtype.highest() - step);
    own(Op::Stddev, &below_highest([0, 5]).repeat(50), 2);
    own(Op::Stddev, &below_highest([0, 3]).repeat(50), 2);
    own(Op::SampleVariance, &below_highest([0, 3]), 4);
    own(Op::Variance, &[0, 1, 3, 4].repeat(25), 2);
    own(Op::Variance, &[0, 0, 1, 3].repeat(25), 2);
    own(Op::Rms, &[3, 0, 0, 0].repeat(25), 2);
}

/// 2051 is a tie in f16, lies between two bf16 values, and overflows a byte.
fn a_count_is_rounded_to_any_type(dtype: Dtype) {
    let line = vec![dtype.of(1.0); 2051];
    for output in ALL {
        assert_gives(Op::Count, dtype, &line, output, 2051.0);
    }
}
