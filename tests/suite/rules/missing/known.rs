//! Answers that are known without the oracle.

use crate::abi::Accumulator;
use crate::call::Staged;
use crate::case::{Axis, Border, Case, Op, Scope, Window};
use crate::dtype::Dtype::{self, F32, F64, I16, U8};
use crate::dtype::{ALL, FLOATS};
use crate::mask::{Bytes, Mask};
use crate::rules::empty::RESULTS_OF_NOTHING;
use crate::rules::traversals::{assert_everywhere, lengths, reduction, spread};
use crate::statistics::Statistics;
use crate::trial::{test, typed};
use libtest_mimic::Trial;
use std::ptr::null;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(a_minimum_count_tells_a_sum_of_nothing_from_zero),
        test(a_rolling_window_is_missing_until_it_is_full),
        test(counted_padding_does_not_make_up_the_minimum_count),
        test(being_missing_comes_before_being_nan),
        test(a_count_is_never_missing),
        test(a_count_keeps_to_its_output_where_no_result_can_be_missing),
        test(the_sample_variance_of_one_value_is_missing),
        test(a_fill_allows_every_op_on_an_empty_accumulator),
        test(a_fill_allows_every_statistic_of_nothing),
    ];
    trials.extend(typed(&FLOATS, the_fill_is_written_bit_for_bit));
    trials.extend(typed(&[F32, I16], the_minimum_count_is_met_by_just_so_many_values));
    trials.extend(typed(&ALL, a_fill_allows_every_op_on_nothing));
    trials
}

const NAN: f64 = f64::NAN;

fn a_minimum_count_tells_a_sum_of_nothing_from_zero() {
    for (min_count, sums) in [(0, [0.0, 0.0]), (1, [NAN, 0.0])] {
        let case = Case { skip_nan: true, min_count, ..Case::new(Op::Sum, Scope::tiles(1, 3), F64, 1, 6) };
        assert_eq!(case.check(&F64.all_of(&[NAN, NAN, NAN, 0.0, NAN, 0.0])).values, F64.all_of(&sums));
    }
}

fn rolling(op: Op, count_padding: bool) -> Case {
    let window = Window::new(Axis::side_by_side(1), Axis { before: 2, ..Axis::sliding(3, 0) });
    Case { min_count: 3, ..Case::new(op, Scope::PerWindow(Window { count_padding, ..window }), U8, 1, 4) }
}

fn a_rolling_window_is_missing_until_it_is_full() {
    let results = rolling(Op::Max, false).check(&[9, 3, 6, 3]);
    assert_eq!((results.values, results.indices), (vec![0, 0, 9, 6], vec![-1, -1, 0, 2]));
    let floats = Case { output: Some(F32), ..rolling(Op::Mean, false) };
    assert_eq!(floats.check(&[9, 3, 6, 3]).values, F32.all_of(&[NAN, NAN, 6.0, 4.0]));
}

fn counted_padding_does_not_make_up_the_minimum_count() {
    let case = Case { min_count: 2, fill: Some(255), ..rolling(Op::Mean, true) };
    assert_eq!(case.check(&[9, 3, 6, 3]).values, [255, 4, 6, 4]);
}

fn being_missing_comes_before_being_nan() {
    let (line, fill) = (F32.all_of(&[1.0, NAN]), F32.of(-1.0));
    for op in Op::all().filter(|&op| op != Op::Count) {
        let case = Case { fill: Some(fill), ..reduction(op, F32) };
        assert_everywhere(&Case { min_count: 2, ..case }, &line, F32.of(NAN), Some(1));
        assert_everywhere(&Case { min_count: 3, ..case }, &line, fill, None);
    }
}

fn a_count_is_never_missing() {
    let case = Case { nodata: Some(0), min_count: u64::MAX, fill: Some(99), ..reduction(Op::Count, U8) };
    assert_everywhere(&case, &[0, 4, 0, 4], 2, None);
    assert_everywhere(&case, &[0; 4], 0, None);
}

/// Such a count follows from the shape alone, while the other statistics read the input.
fn a_count_keeps_to_its_output_where_no_result_can_be_missing() {
    let three = Axis::sliding(3, 1);
    for (scope, count) in [(Scope::PerCol, 70), (Scope::bordered(three, three, Border::Wrap), 9)] {
        for ops in [[Op::Count, Op::Mean], [Op::Mean, Op::Count]] {
            let cases = ops.map(|op| Case { min_count: 2, ..Case::new(op, scope, U8, 70, 80) });
            for (op, results) in ops.into_iter().zip(Statistics::new(&cases, &[5; 70 * 80]).run()) {
                assert!(results.values.iter().all(|&value| value == if op == Op::Count { count } else { 5 }));
            }
        }
    }
}

fn the_sample_variance_of_one_value_is_missing() {
    for (op, expected) in [(Op::SampleVariance, 99), (Op::SampleStddev, 99), (Op::Variance, 0)] {
        let case = Case { fill: Some(99), ..reduction(op, U8) };
        assert_everywhere(&case, &[4], expected, None);
        assert_everywhere(&Case { nodata: Some(0), ..case }, &[0, 4, 0, 0], expected, None);
    }
}

fn the_fill_is_written_bit_for_bit(dtype: Dtype) {
    let float = dtype.float().unwrap();
    for (op, fill) in [(Op::Max, float.infinity() + 1), (Op::Mean, dtype.mask()), (Op::Rms, float.sign())] {
        let case = Case { skip_nan: true, fill: Some(fill), ..reduction(op, dtype) };
        assert_everywhere(&case, &[float.nan(); 8], fill, None);
    }
}

/// The values lie far apart, so that their count is put together from several parts.
fn the_minimum_count_is_met_by_just_so_many_values(dtype: Dtype) {
    let two = dtype.of(2.0);
    for (&len, op) in lengths().iter().flat_map(|len| [Op::Min, Op::Mean, Op::Rms].map(|op| (len, op))) {
        let (line, case) =
            (spread(len, 0, &[two; 7]), Case { nodata: Some(0), fill: Some(99), ..reduction(op, dtype) });
        assert_everywhere(&Case { min_count: 7, ..case }, &line, two, Some(len / 8));
        assert_everywhere(&Case { min_count: 8, ..case }, &line, 99, None);
    }
}

/// What an op gives over no elements with a fill of 99.
fn of_nothing(op: Op, min_count: u64) -> u64 {
    if op == Op::Count || Op::TOTALS.contains(&op) && min_count == 0 { 0 } else { 99 }
}

fn a_fill_allows_every_op_on_nothing(dtype: Dtype) {
    for ((scope, shape), op) in
        RESULTS_OF_NOTHING.into_iter().flat_map(|nothing| Op::all().map(move |op| (nothing, op)))
    {
        for (min_count, mask) in [(0, None), (1, None), (0, Some(Mask::packed(shape, Bytes::Given(&[]))))] {
            let case =
                Case { min_count, fill: Some(99), mask, output_gap: 2, ..Case::batched(op, scope, dtype, shape) };
            let mut staged = Staged::new(&case, &[]);
            staged.call.input.data = null();
            let results = staged.run();
            assert_eq!(results.values, vec![of_nothing(op, min_count); staged.call.output.len]);
            assert!(results.indices.iter().all(|&index| index == -1));
        }
    }
}

fn a_fill_allows_every_statistic_of_nothing() {
    for min_count in [0, 1] {
        let case = |op| Case { min_count, fill: Some(99), ..Case::new(op, Scope::PerRow, F32, 3, 0) };
        let results = Statistics::new(&Op::all().map(case).collect::<Vec<_>>(), &[]).run();
        assert!(Op::all().zip(results).all(|(op, results)| results.values == [of_nothing(op, min_count); 3]));
    }
}

fn a_fill_allows_every_op_on_an_empty_accumulator() {
    for (op, min_count) in Op::all().flat_map(|op| [(op, 0), (op, 1)]) {
        let expected = (of_nothing(op, min_count), op.is_extreme().then_some(-1));
        assert_eq!(Accumulator::EMPTY.finish_with(op, F32, min_count, Some(99)), Ok(expected));
    }
    assert_eq!(Accumulator::EMPTY.finish_with(Op::Sum, F32, 1, None), Ok((F32.of(NAN), None)));
}
