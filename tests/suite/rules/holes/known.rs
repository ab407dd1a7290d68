//! Answers that are known without the oracle.

use crate::abi::Accumulator;
use crate::accumulator::Matrices;
use crate::case::{Axis, Case, Op, Scope, Spelling, Window};
use crate::dtype::Dtype::{self, F32, F64, I16, U8};
use crate::dtype::{ALL, FLOATS};
use crate::library::assert_ok;
use crate::mask::{Bytes, Mask};
use crate::random::data::Data;
use crate::random::holes::Holes;
use crate::region::Layout;
use crate::rules::traversals::{assert_everywhere, lengths, reduction, spread};
use crate::trial::{test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(no_data_does_not_leak_into_a_mean),
        test(a_result_may_equal_the_no_data_value),
        test(a_mask_no_data_and_skipped_nans_combine),
        test(one_mask_may_serve_every_channel_and_matrix),
        test(a_broadcast_element_counts_once_for_each_byte_that_keeps_it),
        test(holes_are_not_counted_as_padding),
        test(each_part_has_its_own_holes),
        test(integers_that_are_all_left_out_leave_an_accumulator_empty),
    ];
    trials.extend(typed(&FLOATS, no_data_is_compared_as_a_number));
    trials.extend(typed(&ALL, a_hole_never_wins_even_against_the_last_value));
    trials.extend(typed(&[F32, F64, I16], what_lies_under_a_mask_changes_nothing));
    trials
}

fn masked(case: Case, bytes: &'static [u8]) -> Case {
    Case { mask: Some(Mask::packed(case.shape, Bytes::Given(bytes))), ..case }
}

fn no_data_does_not_leak_into_a_mean() {
    for (op, expected) in [(Op::Mean, 5.0), (Op::Count, 3.0), (Op::Min, 2.0)] {
        let case = Case { nodata: Some(I16.of(-9999.0)), ..Case::new(op, Scope::Global, I16, 2, 2) };
        assert_eq!(case.check(&I16.all_of(&[8.0, -9999.0, 2.0, 5.0])).values, [I16.of(expected)]);
    }
}

fn a_result_may_equal_the_no_data_value() {
    let results = |op, fill| {
        let case = Case { nodata: Some(0), fill, ..Case::new(op, Scope::tiles(1, 2), I16, 1, 4) };
        case.check(&I16.all_of(&[-3.0, 3.0, 0.0, 0.0])).values
    };
    assert_eq!(results(Op::Count, None), [2, 0]);
    assert_eq!(results(Op::Mean, None), [0, 0]);
    assert_eq!(results(Op::Mean, Some(77)), [0, 77]);
}

fn a_mask_no_data_and_skipped_nans_combine() {
    let elements = F32.all_of(&[1.0, 2.0, f64::NAN, 4.0, 8.0]);
    let case = Case { nodata: Some(F32.of(2.0)), ..Case::new(Op::Sum, Scope::Global, F32, 1, 5) };
    let case = masked(case, &[1, 255, 128, 0, 2]);
    assert_eq!(case.check(&elements).values, [F32.of(f64::NAN)]);
    assert_eq!(Case { skip_nan: true, ..case }.check(&elements).values, [F32.of(9.0)]);
}

fn one_mask_may_serve_every_channel_and_matrix() {
    let sums = |shape, bytes| {
        let case = Case::batched(Op::Sum, Scope::Global, U8, [2, 1, 2, 2]);
        Case { mask: Some(Mask::packed(shape, Bytes::Given(bytes))), ..case }
            .check(&[1, 2, 4, 8, 16, 32, 64, 128])
            .values
    };
    assert_eq!(sums([1, 1, 2, 1], &[0, 1]), [4, 8, 64, 128]);
    assert_eq!(sums([1, 1, 2, 2], &[1, 0, 1, 1]), [5, 8, 80, 128]);
    assert_eq!(sums([2, 1, 2, 1], &[1, 0, 1, 1]), [1, 2, 80, 160]);
}

fn a_broadcast_element_counts_once_for_each_byte_that_keeps_it() {
    let results = |op, scope| {
        let layout = Layout { strides: [0; 4], margins: [0; 2] };
        let case = Case { layout, spelling: Spelling::Literal, ..Case::new(op, scope, U8, 2, 3) };
        masked(case, &[0, 0, 1, 0, 1, 1]).check(&[7; 6])
    };
    assert_eq!(results(Op::Sum, Scope::Global).values, [21]);
    assert_eq!(results(Op::Sum, Scope::PerCol).values, [0, 7, 14]);
    assert_eq!(results(Op::Max, Scope::Global).indices, [2]);
    assert_eq!(results(Op::Min, Scope::PerRow).indices, [2, 1]);
    assert_eq!(results(Op::Max, Scope::PerCol).indices, [-1, 1, 0]);
}

fn holes_are_not_counted_as_padding() {
    let window = Window { count_padding: true, ..Window::new(Axis::side_by_side(1), Axis::sliding(3, 1)) };
    let case = masked(Case::new(Op::Mean, Scope::PerWindow(window), F32, 1, 5), &[1, 0, 0, 0, 0]);
    assert_eq!(case.check(&F32.all_of(&[6.0; 5])).values, F32.all_of(&[3.0, 6.0, f64::NAN, f64::NAN, 0.0]));
}

fn each_part_has_its_own_holes() {
    let case = Case::new(Op::Max, Scope::Global, I16, 1, 3);
    let mut accumulator = [Accumulator::EMPTY];
    for case in [Case { nodata: Some(100), ..case }, masked(case, &[0, 0, 1]), case] {
        assert_ok(Matrices::new(&case, &[1, 10, 100]).whole().add_to(&mut accumulator));
    }
    assert_eq!((accumulator[0].count(), accumulator[0].finish(Op::Sum, I16)), (Ok(6), Ok((222, None))));
}

fn integers_that_are_all_left_out_leave_an_accumulator_empty() {
    let accumulated = |dtype| {
        Matrices::new(&Case { nodata: Some(3), ..Case::new(Op::Max, Scope::Global, dtype, 1, 2) }, &[3, 3])
            .accumulated()
    };
    assert!(accumulated(I16) == [Accumulator::EMPTY]);
    assert!(accumulated(F32) == [Accumulator::of(F32, &[F32.of(f64::NAN); 2], true)]);
}

fn no_data_is_compared_as_a_number(dtype: Dtype) {
    let float = dtype.float().unwrap();
    let (nans, infinity) = ([float.nan(), float.infinity() + 1, dtype.mask()], float.infinity());
    let elements = [&[0, float.sign(), 1, infinity][..], &nans].concat();
    for (nodata, count) in [(0, 5), (float.sign(), 5), (1, 6), (infinity, 6), (dtype.lowest(), 7), (nans[1], 4)] {
        let case = Case { nodata: Some(nodata), output: Some(U8), ..reduction(Op::Count, dtype) };
        assert_everywhere(&case, &[&elements[..], &[2]].concat(), count + 1, None);
    }
}

/// The last value is the one that every other beats, which a back end may also use to stand for a hole.
fn a_hole_never_wins_even_against_the_last_value(dtype: Dtype) {
    for (op, last) in [(Op::Max, dtype.lowest()), (Op::Min, dtype.highest()), (Op::MaxAbs, 0)] {
        for &len in &lengths()[..2] {
            let case = Case { nodata: Some(5), ..reduction(op, dtype) };
            assert_everywhere(&case, &spread(len, 5, &[last, last]), last, Some(len / 8));
        }
    }
}

fn what_lies_under_a_mask_changes_nothing(dtype: Dtype) {
    let shape = [1, 24, 48, 1];
    let mask = Mask::packed(shape, Bytes::Drawn(Holes::Blobs, 1));
    let holes = mask.left_out(shape);
    assert!(holes.contains(&true) && holes.contains(&false));
    for scope in Scope::EACH.into_iter().chain([Scope::centred(3, 3), Scope::centred(9, 15)]) {
        for op in [Op::MaxAbs, Op::Mean, Op::Stddev] {
            let case = Case { mask: Some(mask), ..Case::batched(op, scope, dtype, shape) };
            let elements = Data::Ordinary.generate(&mut Rng::with_seed(1), &case);
            let expected = case.check(&elements);
            for hidden in [dtype.mask(), dtype.largest(), dtype.lowest()] {
                let spoilt = elements.iter().zip(&holes).map(|(&bits, &is_hole)| if is_hole { hidden } else { bits });
                assert_eq!(case.check(&spoilt.collect::<Vec<_>>()), expected);
            }
        }
    }
}
