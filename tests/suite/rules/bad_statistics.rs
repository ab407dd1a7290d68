//! `matreduce_statistics` names the op or output that it refuses, and then writes none of them.

use crate::abi::{self, ERROR_ARGUMENT, ERROR_EMPTY, ERROR_NO_GPU, ERROR_OUTPUT_TOO_SMALL, ERROR_UNSUPPORTED, Status};
use crate::buffer::Side;
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype;
use crate::settings::Target;
use crate::statistics::{Statistics, StatisticsCall};
use crate::trial::{Needs, test};
use libtest_mimic::Trial;
use std::ptr::null_mut;

pub fn trials() -> Vec<Trial> {
    vec![
        test(there_are_1_to_16_ops),
        test(a_needed_pointer_cannot_be_null),
        test(the_scope_must_be_known),
        test(a_window_goes_with_its_scope_alone),
        test(a_bad_op_is_named_by_its_place),
        test(a_bad_output_is_named_by_its_place),
        test(no_two_buffers_may_overlap),
        test(one_op_without_an_answer_refuses_all),
        test(one_sum_of_too_many_elements_refuses_all),
        Needs::Target(Target::Device).test(every_gpu_output_must_lie_in_an_allocation),
        Needs::GpuTarget.test(async_refuses_any_pageable_output),
        Needs::NoGpu.test(cuda_without_a_gpu_is_no_silent_cpu_run),
    ]
}

/// A max with indices, a mean, a deviation and a min with indices, of 8 x 8 doubles.
fn cases(scope: Scope) -> [Case; 4] {
    [Op::Max, Op::Mean, Op::Stddev, Op::Min].map(|op| Case::new(op, scope, Dtype::F64, 8, 8))
}

fn staged(scope: Scope) -> Statistics {
    Statistics::new(&cases(scope), &[0; 64])
}

#[track_caller]
fn refused(status: Status, words: &[&str], spoil: impl Fn(&mut StatisticsCall)) {
    for scope in Scope::EACH {
        staged(scope).assert_refused(status, words, &spoil);
    }
}

fn there_are_1_to_16_ops() {
    for count in [0, 17, usize::MAX] {
        refused(ERROR_ARGUMENT, &[&format!("count is {count}"), "16"], |call| call.count = count);
    }
}

fn a_needed_pointer_cannot_be_null() {
    refused(ERROR_ARGUMENT, &["input is NULL"], |call| call.input = None);
    refused(ERROR_ARGUMENT, &["ops is NULL"], |call| call.ops.clear());
    refused(ERROR_ARGUMENT, &["outputs is NULL"], |call| call.outputs.clear());
}

fn the_scope_must_be_known() {
    let staged = staged(Scope::Global);
    staged.assert_refused(ERROR_ARGUMENT, &["scope is 0"], |call| call.scope = 0);
    for scope in [5, -1, i32::MAX] {
        staged.assert_refused(ERROR_UNSUPPORTED, &[&format!("scope is {scope}")], |call| call.scope = scope);
    }
}

fn a_window_goes_with_its_scope_alone() {
    let tiles = staged(Scope::tiles(2, 2));
    tiles.assert_refused(ERROR_ARGUMENT, &["window is NULL"], |call| call.window = None);
    for scope in [Scope::Global, Scope::PerRow, Scope::PerCol] {
        staged(scope).assert_refused(ERROR_ARGUMENT, &["window", "scope"], |call| call.window = tiles.call.window);
    }
}

fn a_bad_op_is_named_by_its_place() {
    for place in [0, 1, 3] {
        for (op, status) in [(0, ERROR_ARGUMENT), (14, ERROR_UNSUPPORTED), (-1, ERROR_UNSUPPORTED)] {
            refused(status, &[&format!("ops[{place}] is {op}")], |call| call.ops[place] = op);
        }
    }
}

fn a_bad_output_is_named_by_its_place() {
    let refused = |status, place: usize, field: &str, spoil: fn(&mut abi::Output)| {
        refused(status, &[&format!("outputs[{place}].{field}")], |call| spoil(&mut call.outputs[place]));
    };
    for place in [0, 2, 3] {
        refused(ERROR_OUTPUT_TOO_SMALL, place, "len is 0", |output| output.len = 0);
        refused(ERROR_OUTPUT_TOO_SMALL, place, "len is", |output| output.len -= 1);
        refused(ERROR_ARGUMENT, place, "dtype is 0", |output| output.dtype = 0);
        refused(ERROR_ARGUMENT, place, "dtype is i64", |output| output.dtype = Dtype::I64 as i32);
        refused(ERROR_UNSUPPORTED, place, "dtype is 13", |output| output.dtype = 13);
        refused(ERROR_UNSUPPORTED, place, "flags", |output| output.flags = 1);
        refused(ERROR_UNSUPPORTED, place, "reserved", |output| output.reserved[8] = 1);
        refused(ERROR_ARGUMENT, place, "values", |output| output.values = output.values.wrapping_byte_add(4));
        refused(ERROR_ARGUMENT, place, "values is NULL", |output| {
            (output.values, output.indices) = (null_mut(), null_mut());
        });
    }
    let rows = staged(Scope::tiles(2, 2));
    rows.assert_refused(ERROR_ARGUMENT, &["outputs[1].row_stride_bytes"], |call| call.outputs[1].row_stride_bytes = 8);
    rows.assert_refused(ERROR_ARGUMENT, &["outputs[3].indices"], |call| call.ops[3] = Op::Variance as i32);
}

fn no_two_buffers_may_overlap() {
    let last = |output: &abi::Output| output.values.wrapping_byte_add(8 * (output.len - 1));
    refused(ERROR_ARGUMENT, &["outputs[1].values", "overlap", "outputs[2].values"], |call| {
        call.outputs[2].values = last(&call.outputs[1]);
    });
    refused(ERROR_ARGUMENT, &["outputs[0].indices", "overlap", "outputs[3].indices"], |call| {
        call.outputs[3].indices = call.outputs[0].indices;
    });
    refused(ERROR_ARGUMENT, &["outputs[0].indices", "overlap", "outputs[2].values"], |call| {
        call.outputs[0].indices = last(&call.outputs[2]).cast();
    });
    refused(ERROR_ARGUMENT, &["outputs[3].values", "overlap", "input"], |call| {
        call.outputs[3].values = call.input.unwrap().data.cast_mut();
    });
    // Not even an op that comes twice may write its equal results to one place.
    refused(ERROR_ARGUMENT, &["outputs[1].values", "overlap", "outputs[2].values"], |call| {
        (call.ops[2], call.outputs[2]) = (call.ops[1], call.outputs[1]);
    });
}

fn one_op_without_an_answer_refuses_all() {
    for op in Op::all().filter(|op| !Op::TOTALS.contains(op)) {
        let cases = [Op::Count, Op::Norm, op].map(|op| Case::new(op, Scope::PerRow, Dtype::F32, 3, 0));
        Statistics::new(&cases, &[]).assert_refused(ERROR_EMPTY, &["0"], |_| ());
    }
}

fn one_sum_of_too_many_elements_refuses_all() {
    staged(Scope::Global).assert_refused(ERROR_ARGUMENT, &["2^47"], |call| {
        let input = call.input.as_mut().unwrap();
        (input.flags, input.rows, input.cols) = (abi::INPUT_LITERAL, 1 << 24, 1 << 24);
        (input.batch, input.channels) = (1, 1);
    });
}

fn every_gpu_output_must_lie_in_an_allocation() {
    // A terabyte away, there is no other test's allocation to land in.
    let far_apart = |call: &mut StatisticsCall| call.outputs[3].row_stride_bytes = 1 << 37;
    staged(Scope::PerRow).assert_refused(ERROR_ARGUMENT, &["outputs[3].values"], far_apart);
}

fn async_refuses_any_pageable_output() {
    let mut cases = cases(Scope::PerRow).map(|case| Case { output_sides: [Side::Device; 2], ..case });
    cases[3].output_sides[1] = Side::Host;
    let is_async = |call: &mut StatisticsCall| call.options.as_mut().unwrap().flags = abi::ASYNC;
    Statistics::new(&cases, &[0; 64]).assert_refused(ERROR_ARGUMENT, &["ASYNC"], is_async);
}

fn cuda_without_a_gpu_is_no_silent_cpu_run() {
    refused(ERROR_NO_GPU, &[], |call| call.options.as_mut().unwrap().backend = abi::BACKEND_CUDA);
}
