//! Parts that are added and merged in any way give the bytes and the results of the whole.

use crate::abi::{self, Accumulator, ERROR_EMPTY};
use crate::accumulator::{Matrices, Part, assert_gives};
use crate::buffer::{Buffer, Side};
use crate::case::{Case, Op, Scope, Spelling};
use crate::dtype::{self, Dtype};
use crate::library::{LIBRARY, assert_failed, assert_ok};
use crate::random::data::{self, Data};
use crate::random::{self, for_each_seed, geometry, magnitude, one_in, pick};
use crate::region::{Layout, Shape};
use crate::settings::{SETTINGS, Size, Target, by_size};
use crate::trial::{Needs, log_of_passing, test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        Needs::Size(Size::Large).test(a_part_may_have_more_than_2_to_the_32_elements),
        Needs::Target(Target::Upload).test(a_part_may_be_uploaded_in_many_pieces),
        test(there_may_be_thousands_of_accumulators),
        test(nans_are_skipped_part_by_part),
        test(an_empty_part_changes_nothing),
        test(an_empty_accumulator_has_only_totals),
        test(indices_reach_2_to_the_63),
        test(the_largest_sum_has_the_largest_mean),
        test(the_largest_squares_have_the_largest_deviation),
        test(an_empty_accumulator_goes_with_either_format),
        Needs::GpuTarget.test(a_result_may_go_to_the_gpu),
    ];
    trials.extend(typed(&dtype::ALL, any_layout_and_data_is_exact));
    trials.extend(typed(&dtype::ALL, any_split_and_order_give_the_same_bytes));
    trials.extend(typed(&dtype::ALL, format_2_gives_every_op_in_every_type));
    trials.extend(typed(&dtype::ALL, every_start_and_length_is_exact));
    trials.extend(typed(&dtype::FLOATS, sums_are_exact_over_any_range_of_exponents));
    trials.extend(typed(&dtype::FLOATS, sums_are_exact_where_the_scale_drifts));
    trials.extend(typed(&dtype::SIGNED, of_opposite_extremes_the_first_has_the_largest_absolute_value));
    trials
}

fn random_matrices(seed: u64, rng: &mut Rng, dtype: Dtype, most_elements: usize) -> Matrices {
    let elements = magnitude(rng, most_elements / 500, most_elements);
    let (_, shape) = geometry::lines(rng, elements);
    let case = random::case(seed, rng, dtype, (Scope::Global, shape));
    // The data suits the op, but an accumulator's bytes show every op's faults.
    Matrices::new(&case, &data::random(rng, &case))
}

fn any_layout_and_data_is_exact(dtype: Dtype) {
    for_each_seed("accumulate", dtype, by_size(35, 120), |seed, rng| {
        let matrices = random_matrices(seed, rng, dtype, by_size(60_000, 1_000_000));
        matrices.verify(&matrices.accumulated());
    });
}

fn any_split_and_order_give_the_same_bytes(dtype: Dtype) {
    for_each_seed("splits", dtype, by_size(10, 70), |seed, rng| {
        let matrices = random_matrices(seed, rng, dtype, by_size(3000, 30_000));
        matrices.verify(&matrices.accumulated_in_parts(rng));
    });
}

#[track_caller]
fn check(case: &Case, elements: &[u64]) {
    let matrices = Matrices::new(case, elements);
    matrices.verify(&matrices.accumulated());
}

fn format_2_gives_every_op_in_every_type(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    let kinds = [Data::Ordinary, Data::Level, Data::Wide, Data::Tiny, Data::Specials, Data::MostlyNan];
    for (kind, cols) in kinds.into_iter().flat_map(|kind| [(kind, 1), (kind, 2), (kind, 9)]) {
        let case = Case { skip_nan: rng.bool(), ..Case::batched(Op::Norm, Scope::Global, dtype, [1, 1, cols, 3]) };
        let elements = kind.generate(rng, &case);
        let accumulators = Matrices::new(&case, &elements).accumulated();
        for (op, &output) in Op::all().flat_map(|op| op.outputs(dtype).iter().map(move |output| (op, output))) {
            assert_gives(&accumulators, &Case { op, output: Some(output), ..case }, &elements);
        }
    }
}

fn an_empty_accumulator_goes_with_either_format() {
    for full in [Accumulator::of(Dtype::U8, &[1, 2], false), Accumulator::with_squares(Dtype::U8, &[1, 2])] {
        for (mut into, from) in [(Accumulator::EMPTY, full), (full, Accumulator::EMPTY)] {
            assert_ok(into.merge(&from));
            assert!(into == full);
        }
    }
    assert!(Accumulator::with_squares(Dtype::U8, &[]) == Accumulator::EMPTY);
}

fn every_start_and_length_is_exact(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    for (cols, offset) in (1..by_size(70, 200)).map(|cols| (cols, cols * 7 / 5 % 16)) {
        let case = Case::new(pick(rng, &[Op::Mean, Op::Mean, Op::Variance]), Scope::Global, dtype, 2, cols);
        let pitched = Layout::nested(case.shape, [3, 2, 1, 0], |axis, least| least + usize::from(axis == 1));
        let case = Case { layout: Layout { margins: [offset, 0], ..pitched }, ..case };
        check(&case, &Data::Ordinary.generate(rng, &case));
    }
}

/// The back ends choose how to add by the range that the elements span.
fn sums_are_exact_over_any_range_of_exponents(dtype: Dtype) {
    let (float, rng) = (dtype.float().unwrap(), &mut Rng::with_seed(dtype as u64));
    let binades = (1 << float.exponent) - 1;
    for range in (1..=binades.min(320)).step_by(by_size(13, 1)) {
        for lowest in [0, rng.u64(..=binades - range), binades - range] {
            let (exponents, signs) = (lowest..lowest + range, if one_in(rng, 3) { 0 } else { float.sign() });
            let fraction = (1 << float.fraction) - 1;
            let element = || rng.u64(exponents.clone()) << float.fraction | rng.u64(..) & (signs | fraction);
            let elements: Vec<_> = std::iter::repeat_with(element).take(4100).collect();
            check(
                &Case::new(pick(rng, &[Op::Sum, Op::Sum, Op::Norm]), Scope::Global, dtype, 1, elements.len()),
                &elements,
            );
        }
    }
}

/// The input has 32 stretches, each of its own scale, so a sum meets several.
fn sums_are_exact_where_the_scale_drifts(dtype: Dtype) {
    let (float, rng) = (dtype.float().unwrap(), &mut Rng::with_seed(dtype as u64));
    let (binades, len) = ((1 << float.exponent) - 1, by_size(1 << 19, 1 << 24));
    let mut elements = Vec::with_capacity(len);
    while elements.len() < len {
        let (lowest, signs) = (rng.u64(..binades - 8), if rng.bool() { 0 } else { float.sign() });
        let rest = signs | ((1 << float.fraction) - 1);
        elements.extend((0..len / 32).map(|_| rng.u64(lowest..lowest + 9) << float.fraction | rng.u64(..) & rest));
    }
    check(&Case::new(Op::Sum, Scope::Global, dtype, 1, len), &elements);
    let fewer: Vec<_> = elements.into_iter().step_by(4).collect();
    check(&Case::new(Op::Norm, Scope::Global, dtype, 1, fewer.len()), &fewer);
}

fn of_opposite_extremes_the_first_has_the_largest_absolute_value(dtype: Dtype) {
    let zero = if dtype.float().is_some() { -0.0 } else { 0.0 };
    for values in [[1.0, -7.0, 7.0], [1.0, 7.0, -7.0], [zero, 0.0, zero], [0.0, zero, 0.0], [127.0, -128.0, -128.0]] {
        let case = Case { output: Some(Dtype::F64), ..Case::new(Op::MaxAbs, Scope::Global, dtype, 1, 3) };
        check(&case, &dtype.all_of(&values));
    }
}

fn there_may_be_thousands_of_accumulators() {
    let shapes: [Shape; 2] = [[1, 2, 3, 4200], [by_size(3, 1500), 2, 3, 3]];
    for (shape, op) in shapes.into_iter().flat_map(|shape| [(shape, Op::Min), (shape, Op::Stddev)]) {
        let case = Case::batched(op, Scope::Global, Dtype::F32, shape);
        check(&case, &Data::RareSpecials.generate(&mut Rng::with_seed(1), &case));
    }
}

fn a_part_may_be_uploaded_in_many_pieces() {
    let settings =
        [("MATREDUCE_STAGING_BYTES", "4096"), ("MATREDUCE_TEST_SEED", "100..110"), ("MATREDUCE_TEST_SIZE", "small")];
    log_of_passing("accumulators::any_layout", &settings);
}

fn a_part_may_have_more_than_2_to_the_32_elements() {
    let (rows, cols) = (3, (1 << 31) - 5);
    let buffer = Buffer::repeating(SETTINGS.target.input_side(), rows * cols, &[1]);
    buffer.write(rows * cols - 1, &[9]);
    let small = Matrices::new(&Case::new(Op::Max, Scope::Global, Dtype::U8, 1, 1), &[0]).whole();
    let input = abi::Input { data: buffer.at(0), rows, cols, ..small.input };
    let mut accumulator = [Accumulator::EMPTY];
    assert_ok(Part { input, ..small }.add_to(&mut accumulator));
    let elements = (rows * cols) as u64;
    assert_eq!(accumulator[0].count(), Ok(elements));
    assert_eq!(accumulator[0].finish(Op::Max, Dtype::U8), Ok((9, Some(elements as i64 - 1))));
    assert_eq!(accumulator[0].finish(Op::Min, Dtype::U8), Ok((1, Some(0))));
    assert_eq!(accumulator[0].finish(Op::Sum, Dtype::U64), Ok((elements + 8, None)));
}

fn nans_are_skipped_part_by_part() {
    let dtype = Dtype::F32;
    let (nan, case) = (dtype.of(f64::NAN), Case::new(Op::Max, Scope::Global, dtype, 1, 5));
    let matrices = Matrices::new(&case, &dtype.all_of(&[f64::NAN, 1.0, 4.0, f64::NAN, f64::NAN]));
    let mut accumulator = [Accumulator::EMPTY];
    let mut add = |cols, flags| {
        let part = matrices.part(0..1, cols);
        assert_ok(Part { options: abi::Options { flags, ..part.options }, ..part }.add_to(&mut accumulator));
        let finish = |op| accumulator[0].finish(op, dtype).unwrap();
        (accumulator[0].count().unwrap(), finish(Op::Min), finish(Op::Sum).0, finish(Op::Mean).0)
    };
    assert_eq!(add(0..1, abi::SKIP_NAN), (0, (nan, Some(-1)), 0, nan));
    assert_eq!(add(1..3, 0), (2, (dtype.of(1.0), Some(1)), dtype.of(5.0), dtype.of(2.5)));
    assert_eq!(add(4..5, 0), (3, (nan, Some(4)), nan, nan));
    assert_eq!(add(3..4, abi::SKIP_NAN), (3, (nan, Some(4)), nan, nan));
}

fn an_empty_part_changes_nothing() {
    let case = Case { spelling: Spelling::Literal, ..Case::new(Op::Max, Scope::Global, Dtype::I16, 2, 2) };
    let matrices = Matrices::new(&case, &[1, 2, 3, 4]);
    for before in [vec![Accumulator::EMPTY], matrices.accumulated()] {
        for (rows, cols) in [(0..0, 0..2), (0..2, 1..1)] {
            let (mut after, mut part) = (before.clone(), matrices.part(rows, cols));
            part.input.data = std::ptr::null();
            assert_ok(part.add_to(&mut after));
            assert_ok(after[0].merge(&Accumulator::EMPTY));
            assert!(after == before);
        }
    }
    let whole = matrices.whole();
    // SAFETY: an empty batch needs no accumulator.
    assert_ok(unsafe {
        Part { input: abi::Input { batch: 0, ..whole.input }, ..whole }.add_at(std::ptr::null_mut(), 0)
    });
}

fn an_empty_accumulator_has_only_totals() {
    assert_eq!(Accumulator::EMPTY.count(), Ok(0));
    for dtype in dtype::ALL {
        for op in Op::TOTALS {
            assert_eq!(Accumulator::EMPTY.finish(op, dtype), Ok((0, None)));
        }
        for op in Op::all().filter(|op| !Op::TOTALS.contains(op)) {
            assert_failed(Accumulator::EMPTY.finish(op, dtype).unwrap_err(), ERROR_EMPTY, &["accumulator is empty"]);
        }
    }
}

fn indices_reach_2_to_the_63() {
    let matrices = Matrices::new(&Case::new(Op::Max, Scope::Global, Dtype::U8, 2, 2), &[5, 3, 3, 7]);
    let (first_index, mut accumulator) = ((1 << 62) - 2, [Accumulator::EMPTY]);
    assert_ok(Part { first_index, whole_cols: 1 << 62, ..matrices.whole() }.add_to(&mut accumulator));
    assert_eq!(accumulator[0].finish(Op::Max, Dtype::U8), Ok((7, Some(i64::MAX))));
    assert_eq!(accumulator[0].finish(Op::Min, Dtype::U8), Ok((3, Some(first_index + 1))));
}

fn the_largest_sum_has_the_largest_mean() {
    let [f64_max, f64_min] = [f64::MAX, f64::MIN].map(f64::to_bits);
    for (dtype, bits) in [(Dtype::F64, f64_max), (Dtype::F64, f64_min), (Dtype::U64, u64::MAX), (Dtype::I64, 1 << 63)] {
        let one = Accumulator::of(dtype, &[bits], false);
        let mut total = one;
        for _ in 0..62 {
            let itself = &raw mut total;
            // SAFETY: an accumulator may be merged into itself.
            assert_ok(unsafe { (LIBRARY.merge)(itself, itself) });
            assert_ok(total.merge(&one));
        }
        assert_eq!(total.count(), Ok((1 << 63) - 1));
        assert_gives(&[total], &Case::new(Op::Mean, Scope::Global, dtype, 1, 1), &[bits]);
    }
}

/// Two elements are merged with themselves until nearly 2^63 are counted, which changes no variance.
fn the_largest_squares_have_the_largest_deviation() {
    let doubles = [f64::MAX, f64::MIN].map(f64::to_bits);
    let neighbours = [doubles[0], doubles[0] - 1];
    for (dtype, pair) in
        [(Dtype::F64, doubles), (Dtype::F64, neighbours), (Dtype::U64, [u64::MAX, 1]), (Dtype::I64, [1 << 63, 7])]
    {
        let one = Accumulator::with_squares(dtype, &pair);
        let mut total = one;
        for _ in 0..61 {
            let copy = total;
            assert_ok(total.merge(&copy));
            assert_ok(total.merge(&one));
        }
        assert_eq!(total.count(), Ok((1 << 63) - 2));
        for (op, output) in [(Op::Stddev, dtype), (Op::Rms, dtype), (Op::Variance, Dtype::F64)] {
            assert_gives(&[total], &Case { output: Some(output), ..Case::new(op, Scope::Global, dtype, 1, 2) }, &pair);
        }
    }
}

fn a_result_may_go_to_the_gpu() {
    let accumulator = Accumulator::of(Dtype::U16, &[3, 900, 5], false);
    for sides in [[Side::Device, Side::Device], [Side::Host, Side::Device], [Side::Device, Side::Host]] {
        let (value, index) = (Buffer::new(sides[0], 2, true), Buffer::new(sides[1], 8, true));
        let (values, indices) = (value.at(0), index.at(0));
        let output = abi::Output { values, dtype: Dtype::U16 as i32, len: 1, indices, ..Default::default() };
        // SAFETY: the buffers have room for one result.
        assert_ok(unsafe { (LIBRARY.finish)(Op::Max as i32, &accumulator, &output) });
        assert_eq!((value.read(), index.read()), (900_u16.to_le_bytes().into(), 1_i64.to_le_bytes().into()));
    }
}
