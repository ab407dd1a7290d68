//! `matreduce_statistics` writes the bits that the single calls must write, however its outputs share the work.

use crate::abi;
use crate::buffer::Buffer;
use crate::call::Staged;
use crate::case::{Case, Op, Scope};
use crate::dtype::{ALL, Dtype};
use crate::library::assert_ok;
use crate::random::data::{self, Data};
use crate::random::geometry::{self, Family};
use crate::random::{self, Kind, for_each_seed, magnitude, one_in, pick, sibling};
use crate::settings::{SETTINGS, Target, by_size};
use crate::statistics::Statistics;
use crate::trial::{Needs, test, typed};
use fastrand::Rng;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        test(every_op_may_be_asked_for_at_once_and_some_twice),
        test(the_rows_of_outputs_may_interleave),
        test(totals_of_nothing_are_zero),
        test(options_may_be_null),
        Needs::Target(Target::Device).test(async_work_is_done_in_stream_order),
    ];
    trials.extend(typed(&ALL, any_ops_give_the_bits_of_their_single_calls));
    trials.extend(typed(&ALL, ops_that_share_a_read_give_the_bits_of_their_single_calls));
    trials
}

/// The data is aimed at one of the ops, so that its results are redone while the others' are settled.
fn check(rng: &mut Rng, cases: &[Case]) {
    let aimed_at = pick(rng, cases);
    Statistics::new(cases, &data::random(rng, &aimed_at)).run();
}

fn any_ops_give_the_bits_of_their_single_calls(dtype: Dtype) {
    use Kind::*;
    for_each_seed("any_statistics", dtype, by_size(10, 60), |seed, rng| {
        let count = magnitude(rng, 1, 16);
        let elements = magnitude(rng, 16, by_size(12_000, 120_000) / count);
        let geometry = geometry::any(rng, elements);
        let mut cases = vec![random::case(seed, rng, dtype, geometry)];
        while cases.len() < count {
            let kind = pick(rng, &[Extreme, IndexedExtreme, SumToOwnType, SumToAnyType, Moment, Moment]);
            cases.push(sibling(rng, &cases[0], kind));
        }
        check(rng, &cases);
    });
}

/// The outputs lie on one side and have one pitch, and are either a max and a min or all built on sums.
fn ops_that_share_a_read_give_the_bits_of_their_single_calls(dtype: Dtype) {
    let families: [(Family, usize); 7] = [
        (geometry::lines, 20_000),
        (geometry::short_lines, 6000),
        (geometry::side_by_side, 8000),
        (geometry::small_windows, 3000),
        (geometry::large_windows, 4000),
        (geometry::odd_windows, 2000),
        (geometry::long_lines, 1 << 16),
    ];
    for_each_seed("shared_reads", dtype, by_size(14, 63), |seed, rng| {
        let (family, elements) = families[seed as usize % families.len()];
        let geometry = family(rng, elements * by_size(1, 5));
        let first = random::case_of(Kind::Moment, rng, dtype, geometry);
        let mut cases = if one_in(rng, 3) {
            let kinds = pick(rng, &[&[Kind::Extreme][..], &[Kind::Extreme, Kind::IndexedExtreme]]);
            let extreme = |op| {
                let kind = pick(rng, kinds);
                Case { op, ..sibling(rng, &first, kind) }
            };
            [Op::Max, Op::Min].map(extreme).to_vec()
        } else if rng.bool() {
            let output = Some(if dtype.float().is_some() { dtype } else { Dtype::F32 });
            vec![Case { op: Op::Mean, output, ..first }, Case { op: Op::Stddev, output, ..first }]
        } else {
            let count = rng.usize(2..6);
            let kinds: Vec<_> = (0..count).map(|_| pick(rng, &[Kind::SumToAnyType, Kind::Moment])).collect();
            kinds.into_iter().map(|kind| sibling(rng, &first, kind)).collect()
        };
        for case in &mut cases {
            let Case { output_gap, output_flipped, output_sides: [side, _], .. } = first;
            *case = Case { output_gap, output_flipped, output_sides: [side; 2], ..*case };
        }
        rng.shuffle(&mut cases);
        check(rng, &cases);
    });
}

fn cases(ops: impl IntoIterator<Item = Op>, scope: Scope, rows: usize, cols: usize) -> Vec<Case> {
    ops.into_iter().map(|op| Case::new(op, scope, Dtype::F32, rows, cols)).collect()
}

fn every_op_may_be_asked_for_at_once_and_some_twice() {
    for scope in Scope::EACH.into_iter().chain([Scope::centred(5, 7)]) {
        let cases = cases(Op::all().chain([Op::Stddev, Op::Max, Op::Mean]), scope, 20, 36);
        let elements = Data::Ordinary.generate(&mut Rng::with_seed(1), &cases[0]);
        let singles: Vec<_> = cases.iter().map(|case| Staged::new(case, &elements).run()).collect();
        assert_eq!(Statistics::new(&cases, &elements).run(), singles);
    }
}

/// As in a table with a mean, a deviation and a max for each row.
fn the_rows_of_outputs_may_interleave() {
    let cases = [Op::Mean, Op::Stddev, Op::Max].map(|op| Case::new(op, Scope::PerRow, Dtype::U8, 2, 2));
    let (statistics, table) =
        (Statistics::new(&cases, &[1, 5, 30, 10]), Buffer::new(SETTINGS.target.input_side(), 6, true));
    let mut call = statistics.call.clone();
    for (column, output) in call.outputs.iter_mut().enumerate() {
        (output.values, output.row_stride_bytes) = (table.at(column), 3);
    }
    // SAFETY: the table has room for the three columns.
    assert_ok(unsafe { call.invoke() });
    assert_eq!(table.read(), [3, 2, 5, 20, 10, 30]);
}

fn totals_of_nothing_are_zero() {
    let results = Statistics::new(&cases(Op::TOTALS, Scope::PerRow, 3, 0), &[]).run();
    assert!(results.iter().all(|results| results.values == [0; 3]));
    let no_results = Statistics::new(&cases(Op::all(), Scope::PerRow, 0, 3), &[]).run();
    assert!(no_results.iter().all(|results| results.values.is_empty()));
}

fn options_may_be_null() {
    let mut statistics = Statistics::new(&cases([Op::Min, Op::Rms], Scope::PerCol, 2, 2), &[1, 2, 3, 4]);
    statistics.call.options = None;
    statistics.run();
}

fn async_work_is_done_in_stream_order() {
    let stage = |scope| {
        let cases = cases([Op::Mean, Op::Min, Op::Stddev, Op::Max], scope, 60, 200);
        let mut statistics = Statistics::new(&cases, &Data::Cancelling.generate(&mut Rng::with_seed(1), &cases[0]));
        statistics.call.options = Some(abi::Options { flags: abi::ASYNC, ..Default::default() });
        statistics
    };
    let queued: Vec<_> = Scope::EACH.into_iter().chain([Scope::centred(5, 9)]).map(stage).collect();
    // SAFETY: the buffers outlive the work.
    let statuses: Vec<_> = queued.iter().map(|statistics| unsafe { statistics.call.invoke() }).collect();
    // A plain call on the same stream returns only after all that was queued before it.
    Case::new(Op::Max, Scope::Global, Dtype::F32, 1, 1).check(&[0]);
    for (statistics, status) in queued.iter().zip(statuses) {
        statistics.verify(status);
    }
}
