//! Input without elements.

use crate::abi::{ERROR_ARGUMENT, ERROR_EMPTY};
use crate::call::{Call, Staged};
use crate::case::{Case, Op, Scope, Spelling};
use crate::dtype::{self, Dtype};
use crate::library::assert_ok;
use crate::region::Shape;
use crate::trial::{test, typed};
use libtest_mimic::Trial;
use std::ptr::null;

pub fn trials() -> Vec<Trial> {
    let mut trials = typed(&dtype::ALL, a_count_sum_or_norm_of_nothing_is_zero);
    trials.extend([
        test(other_ops_on_nothing_are_an_error),
        test(a_call_without_results_succeeds),
        test(an_empty_matrix_has_no_valid_window),
    ]);
    trials
}

pub const RESULTS_OF_NOTHING: [(Scope, Shape); 4] = [
    (Scope::Global, [1, 0, 0, 1]),
    (Scope::Global, [2, 5, 0, 3]),
    (Scope::PerRow, [2, 5, 0, 3]),
    (Scope::PerCol, [2, 0, 5, 3]),
];

fn a_count_sum_or_norm_of_nothing_is_zero(dtype: Dtype) {
    for ((scope, shape), op) in RESULTS_OF_NOTHING.into_iter().flat_map(|nothing| Op::TOTALS.map(|op| (nothing, op))) {
        let mut staged = Staged::new(&Case { output_gap: 2, ..Case::batched(op, scope, dtype, shape) }, &[]);
        staged.call.input.data = null();
        assert_eq!(staged.run().values, vec![0; staged.call.output.len]);
    }
}

fn other_ops_on_nothing_are_an_error() {
    for (scope, shape) in RESULTS_OF_NOTHING {
        for op in Op::all().filter(|op| !Op::TOTALS.contains(op)) {
            let staged = Staged::new(&Case::batched(op, scope, Dtype::F32, shape), &[]);
            staged.assert_refused(ERROR_EMPTY, &["0"], |_| ());
        }
    }
}

fn a_call_without_results_succeeds() {
    let no_matrices = Scope::EACH.into_iter().flat_map(|scope| [(scope, [0, 4, 4, 1]), (scope, [1, 4, 4, 0])]);
    let no_lines = [(Scope::PerRow, [1, 0, 5, 1]), (Scope::PerRow, [1, 0, 0, 1]), (Scope::PerCol, [1, 5, 0, 1])];
    for (scope, shape) in no_matrices.chain(no_lines) {
        for op in Op::all() {
            let case = Case { spelling: Spelling::Literal, ..Case::batched(op, scope, Dtype::F32, shape) };
            case.check(&[]);
            // SAFETY: there is nothing to read or write, so every pointer may be NULL.
            assert_ok(unsafe { Call::new(&case).invoke() });
        }
    }
}

fn an_empty_matrix_has_no_valid_window() {
    let staged = Staged::new(&Case::new(Op::Sum, Scope::centred(3, 3), Dtype::F32, 4, 4), &[0; 16]);
    staged.assert_refused(ERROR_ARGUMENT, &["rows", "0"], |call| call.input.rows = 0);
    staged.assert_refused(ERROR_ARGUMENT, &["0"], |call| (call.input.cols, call.window.pad_left) = (0, 2));
}
