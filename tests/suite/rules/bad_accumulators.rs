//! The accumulator calls refuse bad arguments and bad bytes, name the cause, and change nothing.

use crate::abi::{self, Accumulator, ERROR_ARGUMENT, ERROR_NO_GPU, ERROR_OUTPUT_TOO_SMALL, ERROR_UNSUPPORTED, Status};
use crate::accumulator::{Matrices, Part};
use crate::buffer::{Buffer, Side};
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype;
use crate::library::{LIBRARY, assert_failed, assert_ok};
use crate::oracle::Fields;
use crate::settings::Target;
use crate::trial::{Needs, test};
use dashu_int::IBig;
use libtest_mimic::Trial;
use std::ptr::{null, null_mut};

pub fn trials() -> Vec<Trial> {
    vec![
        test(a_part_must_be_placed_sensibly),
        test(the_accumulators_must_be_a_buffer_of_their_own),
        test(element_types_cannot_be_mixed),
        test(formats_cannot_be_mixed),
        test(format_1_has_no_op_that_needs_squares),
        test(the_count_stays_below_2_to_the_63),
        test(a_result_needs_a_fitting_output),
        test(pointers_are_required),
        test(any_flipped_bit_is_noticed),
        test(foreign_bytes_are_refused),
        test(a_later_format_or_type_is_unsupported),
        test(fields_that_no_data_gives_are_refused_despite_their_checksum),
        test(squares_that_no_data_gives_are_refused_despite_their_checksum),
        Needs::GpuTarget.test(accumulators_cannot_live_on_the_gpu),
        Needs::Target(Target::Device).test(the_cpu_refuses_a_part_on_the_gpu),
        Needs::NoGpu.test(cuda_without_a_gpu_is_no_silent_cpu_run),
    ]
}

/// 2 x 3 floats in each of two channels.
fn two_channels() -> Matrices {
    Matrices::new(&Case::batched(Op::Max, Scope::Global, Dtype::F32, [1, 2, 3, 2]), &[Dtype::F32.of(1.5); 12])
}

fn floats() -> Accumulator {
    fields().encode()
}

fn fields() -> Fields {
    let case = Case::new(Op::Max, Scope::Global, Dtype::F32, 1, 3);
    Fields::of(&case, &Dtype::F32.all_of(&[1.0, -2.0, 4.0])).remove(0)
}

/// The same elements in format 2.
fn fields_with_squares() -> Fields {
    Fields { format: 2, squares: squares(21), ..fields() }
}

fn squares(value: i32) -> IBig {
    IBig::from(value) << 2176
}

#[track_caller]
fn assert_part_refused(before: &[Accumulator], status: Status, words: &[&str], spoil: impl FnOnce(&mut Part)) {
    let (matrices, mut after) = (two_channels(), before.to_vec());
    let mut part = matrices.whole();
    spoil(&mut part);
    assert_failed(part.add_to(&mut after), status, words);
    assert!(after == before, "a refused call changed an accumulator");
}

/// Every call refuses the bytes, in every place where it takes an accumulator.
#[track_caller]
fn assert_bytes_refused(bad: Accumulator, status: Status, cause: &str) {
    assert_part_refused(&[floats(), bad], status, &["accumulators[1]", cause], |_| ());
    for (name, before, from) in [("into", bad, floats()), ("into", bad, Accumulator::EMPTY), ("from", floats(), bad)] {
        let mut into = before;
        assert_failed(into.merge(&from), status, &[name, cause]);
        assert!(into == before);
    }
    assert_failed(bad.finish(Op::Sum, Dtype::F32).unwrap_err(), status, &["accumulator", cause]);
    assert_failed(bad.count().unwrap_err(), status, &["accumulator", cause]);
}

fn a_part_must_be_placed_sensibly() {
    let refused =
        |words: &[&str], spoil: fn(&mut Part)| assert_part_refused(&[floats(); 2], ERROR_ARGUMENT, words, spoil);
    refused(&["first_index is -1"], |part| part.first_index = -1);
    refused(&["whole_cols is 2", "3 columns"], |part| part.whole_cols = 2);
    refused(&["whole_cols is 9223372036854775808"], |part| part.whole_cols = 1 << 63);
    refused(&["first_index", "2^63"], |part| part.first_index = i64::MAX - 4);
    refused(&["whole_cols", "2^63"], |part| part.whole_cols = (1 << 63) - 2);
    refused(&["MATREDUCE_ASYNC"], |part| part.options.flags = abi::ASYNC);
    refused(&["input.dtype is 0"], |part| part.input.dtype = 0);
    refused(&["input.data is NULL"], |part| part.input.data = null());
    refused(&["2^63 bytes of accumulators"], |part| (part.input.rows, part.input.batch) = (0, 1 << 60));
    assert_part_refused(&[floats(); 2], ERROR_UNSUPPORTED, &["options.flags"], |part| part.options.flags = 1);
}

fn the_accumulators_must_be_a_buffer_of_their_own() {
    assert_part_refused(&[floats()], ERROR_OUTPUT_TOO_SMALL, &["len is 1", "2 accumulators"], |_| ());
    let (matrices, mut room) = (two_channels(), [Accumulator::EMPTY; 3]);
    let (part, start) = (matrices.whole(), room.as_mut_ptr());
    let inside = Part { input: abi::Input { data: start.wrapping_byte_add(2044).cast(), ..part.input }, ..part };
    // SAFETY: the library checks its arguments before it touches a buffer.
    unsafe {
        assert_failed(part.add_at(null_mut(), 2), ERROR_ARGUMENT, &["accumulators is NULL"]);
        assert_failed(part.add_at(start.byte_add(4), 2), ERROR_ARGUMENT, &["accumulators", "multiple of 8"]);
        assert_failed(part.add_at(start, usize::MAX), ERROR_ARGUMENT, &["len", "2^63"]);
        assert_failed(inside.add_at(start, 2), ERROR_ARGUMENT, &["accumulators", "overlaps", "input.data"]);
    }
    assert!(room == [Accumulator::EMPTY; 3]);
    assert_ok(part.add_to(&mut room));
    assert!(room[2] == Accumulator::EMPTY, "the call wrote an accumulator that it did not need");
}

fn element_types_cannot_be_mixed() {
    let integers = Accumulator::of(Dtype::I32, &[1], false);
    assert_part_refused(&[floats(), integers], ERROR_ARGUMENT, &["accumulators[1]", "i32", "f32"], |_| ());
    let only_skipped = Accumulator::of(Dtype::F64, &[f64::NAN.to_bits()], true);
    for (from, name) in [(integers, "i32"), (only_skipped, "f64")] {
        let mut into = floats();
        assert_failed(into.merge(&from), ERROR_ARGUMENT, &["into holds f32", name]);
        assert!(into == floats());
    }
}

const FLAG: &str = "MATREDUCE_KEEP_SQUARES";

fn formats_cannot_be_mixed() {
    let (first, second) = (floats(), fields_with_squares().encode());
    let words = ["accumulators[1]", FLAG];
    for before in [Accumulator::EMPTY, second] {
        assert_part_refused(&[before, first], ERROR_ARGUMENT, &words, |part| part.options.flags = abi::KEEP_SQUARES);
    }
    assert_part_refused(&[first, second], ERROR_ARGUMENT, &words, |_| ());
    let only_skipped = Accumulator::of(Dtype::F32, &[Dtype::F32.mask()], true);
    for (before, from) in [(first, second), (second, first), (second, only_skipped)] {
        let mut into = before;
        assert_failed(into.merge(&from), ERROR_ARGUMENT, &["into", "from", FLAG]);
        assert!(into == before);
    }
}

fn format_1_has_no_op_that_needs_squares() {
    for op in Op::MOMENTS {
        assert_failed(floats().finish(op, Dtype::F32).unwrap_err(), ERROR_ARGUMENT, &["accumulator", FLAG]);
    }
    assert_eq!(floats().finish(Op::Count, Dtype::U8), Ok((3, None)));
}

fn the_count_stays_below_2_to_the_63() {
    let nearly_full = Fields { count: 1 << 62, skipped: (1 << 62) - 3, ..fields() }.encode();
    assert_part_refused(&[floats(), nearly_full], ERROR_ARGUMENT, &["accumulators[1]", "2^63"], |_| ());
    let mut into = nearly_full;
    assert_failed(into.merge(&floats()), ERROR_ARGUMENT, &["into", "2^63"]);
    assert!(into == nearly_full);
}

fn a_result_needs_a_fitting_output() {
    let (mut accumulator, mut room) = (floats(), [0_i64; 2]);
    let (at, start) = (&raw mut accumulator, room.as_mut_ptr());
    let good = abi::Output { values: start.cast(), dtype: Dtype::F32 as i32, len: 1, ..Default::default() };
    let refused = |op: i32, output, status, words: &[&str]| {
        // SAFETY: the library checks its arguments before it touches a buffer.
        assert_failed(unsafe { (LIBRARY.finish)(op, at, &output) }, status, words);
    };
    let (max, sum) = (Op::Max as i32, Op::Sum as i32);
    refused(0, good, ERROR_ARGUMENT, &["op is 0"]);
    refused(14, good, ERROR_UNSUPPORTED, &["op is 14"]);
    refused(max, abi::Output { len: 0, ..good }, ERROR_OUTPUT_TOO_SMALL, &["output.len is 0"]);
    refused(max, abi::Output { values: null_mut(), ..good }, ERROR_ARGUMENT, &["output.values is NULL"]);
    refused(max, abi::Output { dtype: Dtype::I32 as i32, ..good }, ERROR_ARGUMENT, &["output.dtype is i32"]);
    refused(sum, abi::Output { indices: start.wrapping_add(1), ..good }, ERROR_ARGUMENT, &["output.indices"]);
    refused(max, abi::Output { indices: start, ..good }, ERROR_ARGUMENT, &["overlaps output.values"]);
    let within = at.wrapping_byte_add(1020).cast();
    refused(max, abi::Output { values: within, ..good }, ERROR_ARGUMENT, &["overlaps accumulator"]);
    // SAFETY: the library checks its arguments before it touches a buffer.
    let status = unsafe { (LIBRARY.accumulator_count)(at, at.wrapping_byte_add(1016).cast()) };
    assert_failed(status, ERROR_ARGUMENT, &["count", "overlaps accumulator"]);
    assert!(accumulator == floats() && room == [0; 2]);

    let only_index = abi::Output { values: null_mut(), dtype: 0, indices: start, ..good };
    // SAFETY: there is room for an index.
    assert_ok(unsafe { (LIBRARY.finish)(max, at, &only_index) });
    assert_eq!(room, [2, 0]);
}

fn pointers_are_required() {
    let (mut good, output, mut count) = (floats(), abi::Output::default(), 0);
    let refused = |status, name: &str| assert_failed(status, ERROR_ARGUMENT, &[&format!("{name} is NULL")]);
    // SAFETY: the library checks its arguments before it follows them.
    unsafe {
        refused((LIBRARY.accumulate)(null(), 0, 0, &mut good, 1, null()), "input");
        refused((LIBRARY.merge)(null_mut(), &good), "into");
        refused((LIBRARY.merge)(&mut good, null()), "from");
        refused((LIBRARY.finish)(Op::Max as i32, null(), &output), "accumulator");
        refused((LIBRARY.finish)(Op::Max as i32, &good, null()), "output");
        refused((LIBRARY.accumulator_count)(null(), &mut count), "accumulator");
        refused((LIBRARY.accumulator_count)(&good, null_mut()), "count");
    }
}

fn any_flipped_bit_is_noticed() {
    for good in [Accumulator::EMPTY, floats(), fields_with_squares().encode()] {
        for bit in 0..8 * good.0.len() {
            let mut bad = good;
            bad.0[bit / 8] ^= 1 << (bit % 8);
            let cause = if good == Accumulator::EMPTY || bit < 64 { "is no accumulator" } else { "is damaged" };
            assert_failed(bad.count().unwrap_err(), ERROR_ARGUMENT, &[cause]);
            if bit % 1021 == 0 {
                assert_bytes_refused(bad, ERROR_ARGUMENT, cause);
            }
        }
    }
}

fn foreign_bytes_are_refused() {
    assert_bytes_refused(Accumulator([0xff; _]), ERROR_ARGUMENT, "zero a new one");
    assert_bytes_refused(Accumulator([b'x'; _]), ERROR_ARGUMENT, "\"xxxxxxxx\"");
    let (mut cut_short, mut byte_swapped) = (floats(), floats());
    cut_short.0[512..].fill(0);
    assert_bytes_refused(cut_short, ERROR_ARGUMENT, "checksum");
    byte_swapped.0.chunks_mut(8).for_each(<[u8]>::reverse);
    assert_bytes_refused(byte_swapped, ERROR_ARGUMENT, "\"UCCARTAM\"");
}

fn a_later_format_or_type_is_unsupported() {
    assert_bytes_refused(Fields { format: 3, reserved: [7; _], ..fields() }.encode(), ERROR_UNSUPPORTED, "format 3");
    assert_bytes_refused(Fields { dtype: 13, ..fields() }.encode(), ERROR_UNSUPPORTED, "element type 13");
}

fn fields_that_no_data_gives_are_refused_despite_their_checksum() {
    let [nan, infinity, five] = [f64::NAN, f64::INFINITY, 5.0].map(|value| Dtype::F32.of(value));
    let faults = [
        (Fields { format: 0, ..fields() }, "is 0"),
        (Fields { dtype: 0, ..fields() }, "is 0"),
        (Fields { reserved: [1; _], ..fields() }, "reserved"),
        (Fields { squares: squares(21), ..fields() }, "reserved"),
        (Fields { count: 0, ..fields() }, "counts"),
        (Fields { skipped: u64::MAX, ..fields() }, "counts"),
        (Fields { count: 0, skipped: 1, ..fields() }, "no count"),
        (Fields { dtype: Dtype::I32 as u32, skipped: 1, ..fields() }, "skipped integers"),
        (Fields { max: (five, -1), ..fields() }, "negative"),
        (Fields { max: (1 << 32, 0), ..fields() }, "wider"),
        (Fields { max: (nan, 0), ..fields() }, "quiet NaN"),
        (Fields { max: (nan + 1, 0), min: (nan + 1, 0), ..fields() }, "quiet NaN"),
        (Fields { min: (five, 0), ..fields() }, "above its max"),
        (Fields { max: (infinity, 0), ..fields() }, "not finite"),
        (Fields { sum: IBig::from(13) << 1088, ..fields() }, "outside"),
        (Fields { sum: IBig::from(-1) << 2175, ..fields() }, "outside"),
    ];
    for (fields, cause) in faults {
        assert_bytes_refused(fields.encode(), ERROR_ARGUMENT, cause);
    }
}

/// Of three values whose largest magnitude is 4, the squares add up to at least 16 and at most 48. With a sum of 9,
/// they add up to at least 27.
fn squares_that_no_data_gives_are_refused_despite_their_checksum() {
    let with = |squares| Fields { squares, ..fields_with_squares() };
    let larger_sum = |squares| Fields { sum: IBig::from(9) << 1088, ..with(squares) };
    for fields in [with(squares(16)), with(squares(48)), larger_sum(squares(27))] {
        assert_eq!(fields.encode().count(), Ok(3));
    }
    let no_values = Fields { count: 0, skipped: 1, max: (0, 0), min: (0, 0), sum: IBig::ZERO, ..with(IBig::ONE) };
    let faults = [
        (with(squares(16) - 1), "squares"),
        (with(squares(48) + 1), "squares"),
        (larger_sum(squares(27) - 1), "squares"),
        (with(IBig::ZERO), "squares"),
        (with(squares(-21)), "squares"),
        (with((IBig::ONE << 4287) - 1), "squares"),
        (Fields { reserved: [1; _], ..fields_with_squares() }, "reserved"),
        (no_values, "no count"),
        (Fields { max: (Dtype::F32.highest(), 0), sum: IBig::ZERO, ..fields_with_squares() }, "not finite"),
    ];
    for (fields, cause) in faults {
        assert_bytes_refused(fields.encode(), ERROR_ARGUMENT, cause);
    }
}

fn accumulators_cannot_live_on_the_gpu() {
    let (matrices, buffer) = (two_channels(), Buffer::repeating(Side::Device, 2048, &[0]));
    let (on_gpu, mut count) = (buffer.at::<Accumulator>(0), 0_u64);
    let output =
        abi::Output { values: (&raw mut count).cast(), dtype: Dtype::F64 as i32, len: 1, ..Default::default() };
    let refused = |status, name| assert_failed(status, ERROR_ARGUMENT, &[name, "device memory"]);
    // SAFETY: the library asks the driver about a buffer before it touches it.
    unsafe {
        refused(matrices.whole().add_at(on_gpu, 2), "accumulators");
        refused((LIBRARY.merge)(on_gpu, &floats()), "into");
        refused((LIBRARY.merge)(&mut floats(), on_gpu), "from");
        refused((LIBRARY.finish)(Op::Sum as i32, on_gpu, &output), "accumulator");
        refused((LIBRARY.accumulator_count)(on_gpu, &mut count), "accumulator");
        refused((LIBRARY.accumulator_count)(&floats(), on_gpu.cast()), "count");
    }
}

fn the_cpu_refuses_a_part_on_the_gpu() {
    let words = ["MATREDUCE_BACKEND_CPU", "device memory"];
    assert_part_refused(&[floats(); 2], ERROR_ARGUMENT, &words, |part| part.options.backend = abi::BACKEND_CPU);
}

fn cuda_without_a_gpu_is_no_silent_cpu_run() {
    assert_part_refused(&[floats(); 2], ERROR_NO_GPU, &[], |part| part.options.backend = abi::BACKEND_CUDA);
}
