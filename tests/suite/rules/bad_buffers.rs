//! Buffers that overlap, or that the chosen back end cannot use.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_NO_GPU};
use crate::buffer::{Buffer, Side};
use crate::call::{Call, Staged};
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype;
use crate::library::{assert_failed, assert_ok};
use crate::settings::{SETTINGS, Target};
use crate::trial::{Needs, test};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    vec![
        test(an_output_cannot_overlap_the_input),
        test(the_outputs_cannot_overlap_each_other),
        test(buffers_may_touch),
        test(regions_of_one_image_overlap_only_where_they_share_a_byte),
        Needs::Target(Target::Device).test(the_cpu_refuses_device_input),
        Needs::Target(Target::Device).test(a_gpu_buffer_must_lie_in_an_allocation),
        Needs::GpuTarget.test(async_refuses_pageable_memory),
        Needs::NoGpu.test(cuda_without_a_gpu_is_no_silent_cpu_run),
    ]
}

fn max_of_8x8(scope: Scope) -> Case {
    Case::new(Op::Max, scope, Dtype::F64, 8, 8)
}

fn for_each_scope(check: impl Fn(&Staged)) {
    for scope in Scope::EACH {
        check(&Staged::new(&max_of_8x8(scope), &[0; 64]));
    }
}

fn an_output_cannot_overlap_the_input() {
    for_each_scope(|staged| {
        let (input, len) = (staged.call.input.data.cast_mut().cast::<i64>(), staged.call.output.len);
        for output in [input, input.wrapping_add(63), input.wrapping_sub(len - 1)] {
            let words = |field| [field, "overlap", "input"];
            staged.assert_refused(ERROR_ARGUMENT, &words("output.values"), |call| call.output.values = output.cast());
            staged.assert_refused(ERROR_ARGUMENT, &words("output.indices"), |call| call.output.indices = output);
        }
        staged.assert_refused(ERROR_ARGUMENT, &["output.values", "overlap"], |call| {
            (call.input.data, call.input.row_stride_bytes) = (input.wrapping_add(56).cast(), -64);
            call.output.values = input.cast();
        });
    });
}

fn the_outputs_cannot_overlap_each_other() {
    for_each_scope(|staged| {
        let (indices, last) = (staged.call.output.indices, staged.call.output.len - 1);
        for values in [indices, indices.wrapping_add(last), indices.wrapping_sub(last)] {
            let words = ["output.values", "overlap", "output.indices"];
            staged.assert_refused(ERROR_ARGUMENT, &words, |call| call.output.values = values.cast());
        }
    });
}

fn buffers_may_touch() {
    let buffer = Buffer::new(SETTINGS.target.input_side(), 32, true);
    buffer.write(0, &[[3, 9, 4, 1, 8, 2, 5, 6], [0; 8], [7; 8], [7; 8]].concat());
    let mut call = Call::new(&Case { output: Some(Dtype::U32), ..Case::new(Op::Max, Scope::PerRow, Dtype::U8, 2, 4) });
    (call.input.data, call.output.values, call.output.indices) = (buffer.at(0), buffer.at(8), buffer.at(16));
    call.output.len = 2;
    // SAFETY: the three ranges lie in the buffer.
    assert_ok(unsafe { call.invoke() });
    assert_eq!(buffer.read()[8..], [[9, 0, 0, 0, 8, 0, 0, 0], 1u64.to_le_bytes(), [0; 8]].concat());
}

/// Copies a region of 3 x 4, with windows of 1 x 1, to every place in its image of 9 x 12.
fn regions_of_one_image_overlap_only_where_they_share_a_byte() {
    let image: Vec<u8> = (0..9 * 12).collect();
    let cells = |start: usize, pitch| (0..12).map(move |i| start.wrapping_add_signed(i / 4 * pitch + i % 4));
    let buffer = Buffer::new(SETTINGS.target.input_side(), image.len(), true);
    for (top, left) in (0..=6).flat_map(|top| (0..=8).map(move |left| (top, left))) {
        for (start, pitch) in [(top * 12 + left, 12), ((top + 2) * 12 + left, -12)] {
            buffer.write(0, &image);
            let mut call = Call::new(&Case::new(Op::Max, Scope::tiles(1, 1), Dtype::U8, 3, 4));
            (call.input.data, call.input.row_stride_bytes) = (buffer.at(40), 12);
            (call.output.values, call.output.row_stride_bytes, call.output.len) = (buffer.at(start), pitch, 12);
            // SAFETY: both regions lie in the buffer.
            let status = unsafe { call.invoke() };
            let mut expected = image.clone();
            if cells(start, pitch).any(|to| cells(40, 12).any(|from| from == to)) {
                assert_failed(status, ERROR_ARGUMENT, &["overlap"]);
            } else {
                assert_ok(status);
                cells(start, pitch).zip(cells(40, 12)).for_each(|(to, from)| expected[to] = image[from]);
            }
            assert_eq!(buffer.read(), expected, "output at {start}, pitch {pitch}");
        }
    }
}

fn the_cpu_refuses_device_input() {
    for_each_scope(|staged| {
        staged.assert_refused(ERROR_ARGUMENT, &["backend", "input"], |call| call.options.backend = abi::BACKEND_CPU);
    });
}

fn a_gpu_buffer_must_lie_in_an_allocation() {
    // A terabyte away, there is no other test's allocation to land in.
    for stride in [1 << 37, -1 << 37] {
        let staged = Staged::new(&max_of_8x8(Scope::PerRow), &[0; 64]);
        staged.assert_refused(ERROR_ARGUMENT, &["input"], |call| call.input.row_stride_bytes = stride);
        staged.assert_refused(ERROR_ARGUMENT, &["output.values"], |call| call.output.row_stride_bytes = stride);
    }
}

fn async_refuses_pageable_memory() {
    for output_sides in [[Side::Host, Side::Device], [Side::Device, Side::Host]] {
        let staged = Staged::new(&Case { output_sides, ..max_of_8x8(Scope::PerRow) }, &[0; 64]);
        staged.assert_refused(ERROR_ARGUMENT, &["ASYNC"], |call| call.options.flags = abi::ASYNC);
    }
}

fn cuda_without_a_gpu_is_no_silent_cpu_run() {
    for_each_scope(|staged| staged.assert_refused(ERROR_NO_GPU, &[], |call| call.options.backend = abi::BACKEND_CUDA));
}
