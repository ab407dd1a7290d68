//! A bad fill is refused by its field's name, and nothing is written.

use crate::abi::{self, Accumulator, ERROR_ARGUMENT, ERROR_EMPTY};
use crate::buffer::{Buffer, Side};
use crate::call::Staged;
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype::{F64, U8};
use crate::library::{LIBRARY, assert_failed};
use crate::rules::empty::RESULTS_OF_NOTHING;
use crate::statistics::Statistics;
use crate::trial::{Needs, test};
use libtest_mimic::Trial;
use std::ffi::c_void;

pub fn trials() -> Vec<Trial> {
    vec![
        test(a_fill_has_the_alignment_of_the_output_type),
        Needs::GpuTarget.test(a_fill_lies_in_host_memory),
        test(a_minimum_count_is_no_fill_for_empty_input),
    ]
}

/// Every call that writes a mean of bytes as doubles refuses the fill, with a word for the reason.
#[track_caller]
fn refused(fill: *const c_void, reason: &str) {
    let case = |scope| Case { output: Some(F64), ..Case::new(Op::Mean, scope, U8, 2, 2) };
    let words = ["output.fill", reason];
    for scope in Scope::EACH {
        Staged::new(&case(scope), &[0; 4]).assert_refused(ERROR_ARGUMENT, &words, |call| call.output.fill = fill);
    }
    let statistics = Statistics::new(&[case(Scope::Global); 3], &[0; 4]);
    statistics.assert_refused(ERROR_ARGUMENT, &["outputs[2].fill", reason], |call| call.outputs[2].fill = fill);

    let staged = Staged::new(&case(Scope::Global), &[0; 4]);
    let (accumulator, output) = (Accumulator::of(U8, &[1], false), abi::Output { fill, ..staged.call.output });
    // SAFETY: the output has room for one result, and the library checks the fill before it reads it.
    assert_failed(unsafe { (LIBRARY.finish)(Op::Mean as i32, &accumulator, &output) }, ERROR_ARGUMENT, &words);
    staged.assert_untouched();
}

fn a_fill_has_the_alignment_of_the_output_type() {
    refused(Buffer::new(Side::Host, 16, true).at(4), "multiple of 8");
}

fn a_fill_lies_in_host_memory() {
    refused(Buffer::new(Side::Device, 8, true).at(0), "host");
}

fn a_minimum_count_is_no_fill_for_empty_input() {
    for (scope, shape) in RESULTS_OF_NOTHING {
        let case = |op, fill| Case { min_count: 1, fill, ..Case::batched(op, scope, F64, shape) };
        Staged::new(&case(Op::Mean, None), &[]).assert_refused(ERROR_EMPTY, &["output.fill"], |_| ());
        let statistics = Statistics::new(&[case(Op::Max, Some(0)), case(Op::Min, None)], &[]);
        statistics.assert_refused(ERROR_EMPTY, &["outputs[1]"], |_| ());
    }
}
