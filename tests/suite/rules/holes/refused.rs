//! A bad mask or no-data value is refused by its field's name, and nothing is written.

use crate::abi::{self, Accumulator, ERROR_ARGUMENT, ERROR_UNSUPPORTED, Status};
use crate::accumulator::{Matrices, Part};
use crate::buffer::{Buffer, Side};
use crate::call::{Call, Staged};
use crate::case::{Case, Op, Scope};
use crate::dtype::{ALL, Dtype};
use crate::library::assert_failed;
use crate::mask::{Bytes, Mask};
use crate::settings::{SETTINGS, Target};
use crate::statistics::Statistics;
use crate::trial::{Needs, test};
use libtest_mimic::Trial;
use std::ptr::null;

pub fn trials() -> Vec<Trial> {
    vec![
        test(a_mask_is_of_bytes),
        test(a_mask_has_the_shape_of_its_input),
        test(a_mask_has_no_holes_itself),
        test(a_mask_is_checked_like_any_input),
        test(a_mask_overlaps_nothing_that_is_written),
        test(misaligned_pointers_are_refused),
        Needs::GpuTarget.test(a_mask_lies_on_the_side_of_its_input),
        Needs::GpuTarget.test(no_data_lies_in_host_memory),
        Needs::Target(Target::Device).test(a_gpu_mask_must_lie_in_an_allocation),
    ]
}

const SHAPE: [usize; 4] = [3, 8, 8, 3];
const LEN: usize = 576;

/// A valid max, with indices, a mask and a no-data value.
fn case(scope: Scope) -> Case {
    let mask = Some(Mask::packed(SHAPE, Bytes::Given(&[1; LEN])));
    Case { mask, nodata: Some(1), ..Case::batched(Op::Max, scope, Dtype::F32, SHAPE) }
}

/// Every call that takes an input refuses it once it, or its mask, is spoilt.
#[track_caller]
fn refused(status: Status, words: &[&str], spoil: impl Fn(&mut abi::Input, &mut Option<abi::Input>)) {
    for scope in Scope::EACH {
        Staged::new(&case(scope), &[0; LEN])
            .assert_refused(status, words, |call| spoil(&mut call.input, &mut call.mask));
    }
    let global = case(Scope::Global);
    let statistics = Statistics::new(&[global; 2], &[0; LEN]);
    statistics.assert_refused(status, words, |call| spoil(call.input.as_mut().unwrap(), &mut call.mask));

    let matrices = Matrices::new(&global, &[0; LEN]);
    let (mut part, mut accumulators) = (matrices.whole(), matrices.empty_accumulators());
    spoil(&mut part.input, &mut part.mask);
    assert_failed(part.add_to(&mut accumulators), status, words);
    assert!(accumulators == matrices.empty_accumulators());
}

#[track_caller]
fn mask_refused(status: Status, words: &[&str], spoil: impl Fn(&mut abi::Input)) {
    refused(status, words, |_, mask| spoil(mask.as_mut().unwrap()));
}

fn a_mask_is_of_bytes() {
    for dtype in ALL.into_iter().filter(|dtype| dtype.size() > 1).map(|dtype| dtype as i32).chain([0, 13, -1]) {
        mask_refused(ERROR_ARGUMENT, &[&format!("input.mask.dtype is {dtype}")], |mask| mask.dtype = dtype);
    }
}

fn a_mask_has_the_shape_of_its_input() {
    for count in [0, 1, 7, 9] {
        mask_refused(ERROR_ARGUMENT, &[&format!("input.mask.rows is {count}"), "8"], |mask| mask.rows = count);
        mask_refused(ERROR_ARGUMENT, &[&format!("input.mask.cols is {count}"), "8"], |mask| mask.cols = count);
    }
    for count in [2, 4] {
        mask_refused(ERROR_ARGUMENT, &[&format!("input.mask.channels is {count}"), "3"], |mask| mask.channels = count);
        mask_refused(ERROR_ARGUMENT, &[&format!("input.mask.batch is {count}"), "3"], |mask| mask.batch = count);
    }
}

fn a_mask_has_no_holes_itself() {
    let other = abi::Input::default();
    mask_refused(ERROR_ARGUMENT, &["input.mask.mask"], |mask| mask.mask = &other);
    mask_refused(ERROR_ARGUMENT, &["input.mask.nodata"], |mask| mask.nodata = (&raw const other).cast());
}

fn a_mask_is_checked_like_any_input() {
    mask_refused(ERROR_ARGUMENT, &["input.mask.data", "NULL"], |mask| mask.data = null());
    mask_refused(ERROR_ARGUMENT, &["input.mask.rows"], |mask| mask.rows = usize::MAX);
    mask_refused(ERROR_ARGUMENT, &["input.mask.row_stride_bytes"], |mask| mask.row_stride_bytes = 1 << 62);
    mask_refused(ERROR_ARGUMENT, &["input.mask.col_stride_bytes is 4"], |mask| mask.col_stride_bytes = 4);
    mask_refused(ERROR_UNSUPPORTED, &["input.mask.flags"], |mask| mask.flags = abi::SKIP_NAN);
    mask_refused(ERROR_UNSUPPORTED, &["input.mask.reserved"], |mask| mask.reserved[3] = 1);
}

fn a_mask_overlaps_nothing_that_is_written() {
    let at = |mask: Option<abi::Input>, offset| mask.unwrap().data.cast_mut().wrapping_byte_add(offset);
    let words = |field| [field, "overlap", "input.mask"];
    for offset in [0, LEN - 8] {
        for scope in Scope::EACH {
            let staged = Staged::new(&case(scope), &[0; LEN]);
            let refused =
                |field, spoil: &dyn Fn(&mut Call)| staged.assert_refused(ERROR_ARGUMENT, &words(field), spoil);
            refused("output.values", &|call| call.output.values = at(call.mask, offset));
            refused("output.indices", &|call| call.output.indices = at(call.mask, offset).cast());
        }
        let statistics = Statistics::new(&[case(Scope::Global); 2], &[0; LEN]);
        statistics.assert_refused(ERROR_ARGUMENT, &words("outputs[1].values"), |call| {
            call.outputs[1].values = at(call.mask, offset);
        });
    }
    let (matrices, mut accumulators) = (Matrices::new(&case(Scope::Global), &[0; LEN]), [Accumulator::EMPTY; 9]);
    let (whole, data) = (matrices.whole(), accumulators.as_ptr().cast());
    let part = Part { mask: whole.mask.map(|mask| abi::Input { data, ..mask }), ..whole };
    assert_failed(part.add_to(&mut accumulators), ERROR_ARGUMENT, &words("accumulators"));
    assert!(accumulators == [Accumulator::EMPTY; 9]);
}

fn misaligned_pointers_are_refused() {
    refused(ERROR_ARGUMENT, &["input.nodata", "4"], |input, _| input.nodata = input.nodata.wrapping_byte_sub(2));
    let structs = [abi::Input::default(); 2];
    refused(ERROR_ARGUMENT, &["input.mask", "8"], |input, mask| {
        (input.mask, *mask) = (structs.as_ptr().wrapping_byte_add(4), None);
    });
}

fn a_mask_lies_on_the_side_of_its_input() {
    let other_side = if SETTINGS.target == Target::Device { Side::Host } else { Side::Device };
    let bytes = Buffer::repeating(other_side, LEN, &[1]);
    mask_refused(ERROR_ARGUMENT, &["input.mask.data", "input.data"], |mask| mask.data = bytes.at(0));
}

fn no_data_lies_in_host_memory() {
    let nodata = Buffer::new(Side::Device, 4, true);
    refused(ERROR_ARGUMENT, &["input.nodata", "host"], |input, _| input.nodata = nodata.at(0));
}

fn a_gpu_mask_must_lie_in_an_allocation() {
    // A terabyte away, there is no other test's allocation to land in.
    for stride in [1 << 37, -1 << 37] {
        mask_refused(ERROR_ARGUMENT, &["input.mask"], |mask| mask.row_stride_bytes = stride);
    }
}
