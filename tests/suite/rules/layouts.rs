//! Where the elements and the results lie.

use crate::call::Staged;
use crate::case::{Case, Op, Scope, Spelling};
use crate::dtype::{self, Dtype};
use crate::random::data::Data;
use crate::random::pick;
use crate::region::Layout;
use crate::settings::{Size, by_size};
use crate::trial::{Needs, test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = typed(&dtype::ALL, every_length_is_read_to_its_end_and_no_further);
    trials.extend(typed(&dtype::ALL, a_region_may_start_at_any_offset));
    trials.extend([
        test(results_are_packed_by_matrix_row_column_and_channel),
        test(indices_ignore_the_strides),
        test(a_literal_zero_stride_broadcasts),
        test(spare_room_in_an_output_stays_untouched),
        test(options_may_be_null),
        Needs::Size(Size::Normal).test(every_head_meets_every_tail),
    ]);
    trials
}

/// The ops take turns, so that a sweep meets each reducer at each alignment without a call for each op.
fn sweep_case(rng: &mut Rng, scope: Scope, dtype: Dtype, rows: usize, cols: usize) -> Case {
    let case = Case::new(pick(rng, &[Op::Max, Op::Min, Op::Sum, Op::Mean, Op::Stddev]), scope, dtype, rows, cols);
    let output = if case.op == Op::Sum && dtype.float().is_none() { Dtype::F64 } else { dtype };
    Case { indices: case.indices && rng.bool(), output: Some(output), ..case }
}

fn check_ramp(rng: &mut Rng, case: &Case) {
    case.check(&Data::Ramp.generate(rng, case));
}

fn every_length_is_read_to_its_end_and_no_further(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    let around_powers = (by_size(6, 8)..by_size(10, 16)).flat_map(|bits| (1 << bits) - 1..=(1 << bits) + 1);
    for len in (1..by_size(18, 140)).chain(around_powers) {
        for (scope, rows) in [(Scope::Global, 1), (pick(rng, &[Scope::PerRow, Scope::PerCol, Scope::centred(3, 3)]), 3)]
        {
            let case = sweep_case(rng, scope, dtype, rows, len);
            let margins = pick(rng, &[[0, 0], [0, 0], [0, 64]]);
            check_ramp(rng, &Case { layout: Layout { margins, ..case.layout }, output_margins: margins, ..case });
        }
    }
}

/// A region of 4 rows that starts `offset` elements into an image whose rows are aligned.
fn check_region(rng: &mut Rng, scope: Scope, dtype: Dtype, offset: usize, cols: usize) {
    let layout = Layout { strides: [1024, 256, 1, 1], margins: [128 + offset, 128] };
    let case = Case { layout, ..sweep_case(rng, scope, dtype, 4, cols) };
    check_ramp(rng, &case);
}

fn a_region_may_start_at_any_offset(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    for offset in 0..=by_size(16, 64) / dtype.size() {
        for scope in Scope::EACH.into_iter().chain([Scope::centred(3, 5)]) {
            let cols = rng.usize(2..150);
            check_region(rng, scope, dtype, offset, cols);
        }
    }
}

fn every_head_meets_every_tail() {
    let rng = &mut Rng::with_seed(0);
    for dtype in [Dtype::U8, Dtype::F16, Dtype::F32, Dtype::F64] {
        let vector = 16 / dtype.size();
        for (offset, cols) in (0..vector).flat_map(|offset| (2..=3 * vector).map(move |cols| (offset, cols))) {
            for scope in [Scope::PerRow, pick(rng, &Scope::EACH)] {
                check_region(rng, scope, dtype, offset, cols);
            }
        }
    }
}

fn results_are_packed_by_matrix_row_column_and_channel() {
    let elements: Vec<u64> = (0..16).collect();
    let max = |scope| Case::batched(Op::Max, scope, Dtype::U8, [2; 4]).check(&elements).values;
    assert_eq!(max(Scope::Global), [6, 7, 14, 15]);
    assert_eq!(max(Scope::PerRow), [2, 3, 6, 7, 10, 11, 14, 15]);
    assert_eq!(max(Scope::PerCol), [4, 5, 6, 7, 12, 13, 14, 15]);
    assert_eq!(max(Scope::tiles(1, 1)), elements);
}

fn indices_ignore_the_strides() {
    // Walked in the order of memory, each of these layouts but the first meets another 7 sooner.
    for strides in [[6, 3, 1, 1], [6, 1, 2, 1], [6, -3, 1, 1], [6, 3, -1, 1], [6, -1, -2, 1]] {
        let indices = |scope| {
            let case = Case::new(Op::Max, scope, Dtype::I16, 2, 3);
            Case { layout: Layout { strides, ..case.layout }, ..case }.check(&[1, 7, 7, 7, 7, 2]).indices
        };
        assert_eq!(Scope::EACH.map(indices), [&[1][..], &[1, 0], &[1, 0, 0], &[1]]);
    }
}

fn a_literal_zero_stride_broadcasts() {
    let case = Case::new(Op::Sum, Scope::PerCol, Dtype::U32, 1000, 3);
    let case = Case { layout: Layout { strides: [0, 0, 1, 0], margins: [0, 0] }, spelling: Spelling::Literal, ..case };
    assert_eq!(case.check(&[1, 2, 3].repeat(1000)).values, [1000, 2000, 3000]);
}

fn spare_room_in_an_output_stays_untouched() {
    for scope in Scope::EACH {
        let mut staged = Staged::new(&Case::new(Op::Max, scope, Dtype::U16, 6, 6), &[9; 36]);
        staged.call.output.len += Layout::MARGINS[1];
        staged.run();
    }
}

fn options_may_be_null() {
    for scope in Scope::EACH {
        let staged = Staged::new(&Case::new(Op::Max, scope, Dtype::U16, 6, 6), &[9; 36]);
        // SAFETY: the arguments describe the staged buffers.
        let status = unsafe { staged.call.invoke_with(&staged.call.input, &staged.call.output, std::ptr::null()) };
        staged.verify(status);
    }
}
