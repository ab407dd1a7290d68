//! Known answers for max, min and max-abs, where other libraries have gone wrong.

use super::traversals::{assert_everywhere, lengths, reduction, spread};
use crate::case::{Case, Op, Scope};
use crate::dtype::{self, Dtype};
use crate::trial::typed;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = typed(&dtype::FLOATS, a_nan_is_never_lost);
    trials.extend(typed(&dtype::FLOATS, skipping_every_value_gives_nan_and_no_index));
    trials.extend(typed(&dtype::FLOATS, minus_zero_is_below_plus_zero));
    trials.extend(typed(&dtype::ALL, the_worst_value_can_win));
    trials.extend(typed(&dtype::ALL, a_tie_goes_to_the_lowest_index));
    trials.extend(typed(&dtype::SIGNED, max_abs_holds_the_lowest_values_magnitude));
    trials.extend(typed(&dtype::ALL, indices_come_without_values));
    trials
}

fn a_nan_is_never_lost(dtype: Dtype) {
    let nan = dtype.of(f64::NAN);
    let max = Case::new(Op::Max, Scope::tiles(2, 2), dtype, 2, 2);
    let square = dtype.all_of(&[2.0, f64::NAN, 7.0, 5.0]);
    assert_eq!(max.check(&square).values, [nan]);
    assert_eq!(Case { skip_nan: true, ..max }.check(&square).values, [dtype.of(7.0)]);

    // A signalling NaN comes first; a negative one with the largest payload must not displace it.
    let values = [dtype.of(2.0), dtype.highest() + 1, dtype.of(7.0), dtype.mask()];
    for &len in lengths() {
        let line = spread(len, dtype.of(5.0), &values);
        for (op, value, eighths) in [(Op::Max, 7.0, 3), (Op::Min, 2.0, 1), (Op::MaxAbs, 7.0, 3)] {
            let case = reduction(op, dtype);
            assert_everywhere(&case, &line, nan, Some(len / 4));
            assert_everywhere(&Case { skip_nan: true, ..case }, &line, dtype.of(value), Some(eighths * len / 8));
        }
    }
}

fn skipping_every_value_gives_nan_and_no_index(dtype: Dtype) {
    for &len in lengths() {
        for op in Op::EXTREMES {
            let case = Case { skip_nan: true, ..reduction(op, dtype) };
            assert_everywhere(&case, &vec![dtype.mask(); len], dtype.of(f64::NAN), None);
        }
    }
}

fn minus_zero_is_below_plus_zero(dtype: Dtype) {
    let (plus, minus) = (0, dtype.of(-0.0));
    for &len in lengths() {
        assert_everywhere(&reduction(Op::Max, dtype), &spread(len, minus, &[plus]), plus, Some(len / 8));
        assert_everywhere(&reduction(Op::Min, dtype), &spread(len, plus, &[minus]), minus, Some(len / 8));
        assert_everywhere(&reduction(Op::MaxAbs, dtype), &spread(len, minus, &[plus]), plus, Some(0));
    }
}

fn the_worst_value_can_win(dtype: Dtype) {
    for &len in lengths() {
        for (op, worst) in [(Op::Max, dtype.lowest()), (Op::Min, dtype.highest()), (Op::MaxAbs, 0)] {
            assert_everywhere(&reduction(op, dtype), &vec![worst; len], worst, Some(0));
            if dtype.float().is_some() && len < 10_000 {
                let case = Case { skip_nan: true, ..reduction(op, dtype) };
                assert_everywhere(&case, &spread(len, dtype.of(f64::NAN), &[worst]), worst, Some(len / 8));
            }
        }
    }
}

fn a_tie_goes_to_the_lowest_index(dtype: Dtype) {
    let (max, values) = (reduction(Op::Max, dtype), dtype.all_of(&[3.0, 8.0, 8.0, 1.0, 8.0, 1.0]));
    assert_everywhere(&max, &values[..5], dtype.of(8.0), Some(1));
    for &len in &lengths()[1..] {
        let line = spread(len, dtype.of(2.0), &values);
        assert_everywhere(&max, &line, dtype.of(8.0), Some(len / 4));
        assert_everywhere(&reduction(Op::Min, dtype), &line, dtype.of(1.0), Some(len / 2));
    }
}

fn max_abs_holds_the_lowest_values_magnitude(dtype: Dtype) {
    let magnitude = if dtype.float().is_some() { f64::INFINITY } else { dtype.highest() as f64 + 1.0 };
    let line = spread(1000, dtype.of(-3.0), &[dtype.highest() - 1, dtype.lowest(), dtype.highest()]);
    let case = reduction(Op::MaxAbs, dtype);
    assert_everywhere(&Case { output: Some(Dtype::F64), ..case }, &line, magnitude.to_bits(), Some(250));
    assert_everywhere(&case, &line, dtype.highest(), Some(250));
}

fn indices_come_without_values(dtype: Dtype) {
    let elements = dtype.all_of(&[1.0, 5.0, 2.0, 0.0, 3.0, 4.0, 9.0, 6.0]);
    let expected: [&[i64]; 4] = [&[6], &[1, 2], &[1, 0, 1, 1], &[1, 6]];
    for (scope, indices) in Scope::EACH.into_iter().zip(expected) {
        assert_eq!(Case { output: None, ..Case::new(Op::Max, scope, dtype, 2, 4) }.check(&elements).indices, indices);
    }
}
