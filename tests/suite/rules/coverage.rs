//! Every kernel and every branch of the plan gives right answers, as the library's own log shows.

use crate::accumulator::Matrices;
use crate::case::{Axis, Border, Case, Op, Scope, Window};
use crate::catalog::{Branch, Kernel, Traversal};
use crate::dtype::{self, Dtype};
use crate::library::multiprocessors;
use crate::mask::{Bytes, Mask};
use crate::random::data::Data;
use crate::random::holes::Holes;
use crate::region::{Layout, Shape};
use crate::settings::Target;
use crate::statistics::Statistics;
use crate::trial::{Needs, log_of_passing, name_of, typed};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::collections::BTreeSet;
use strum::IntoEnumIterator;

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![Needs::Target(Target::Device).test(every_kernel_and_branch_is_reached)];
    trials.extend(typed(&dtype::ALL, each_reducer_is_exact_on_each_route));
    trials
}

const DILATED: Axis = Axis { dilation: 2, ..Axis::sliding(3, 1) };
const HALVING: Axis = Axis { stride: 2, ..Axis::sliding(3, 1) };

/// A scope and a shape for each branch. Each is run aligned and off alignment.
const ROUTES: &[(Scope, Shape)] = &[
    (Scope::Global, [1, 1, 150_001, 1]),
    (Scope::PerRow, [1, 3, 4099, 1]),
    (Scope::Global, [3, 1, 100, 1]),
    (Scope::PerWindow(Window::new(DILATED, DILATED)), [1, 9, 20, 1]),
    (Scope::PerCol, [1, 9, 320, 1]),
    (Scope::PerCol, [1, 20_000, 3, 1]),
    (Scope::PerRow, [1, 300, 7, 1]),
    (Scope::PerRow, [1, 40, 300, 1]),
    (Scope::PerRow, [1, 90, 21, 3]),
    (Scope::tiles(3, 5), [1, 450, 11, 1]),
    (Scope::tiles(2, 2), [1, 10, 160, 1]),
    (Scope::tiles(2, 2), [2, 7, 5, 16]),
    (Scope::tiles(4, 4), [1, 12, 160, 1]),
    (Scope::tiles(5, 5), [1, 10, 160, 1]),
    (Scope::PerWindow(Window::new(HALVING, HALVING)), [3, 14, 32, 1]),
    (Scope::PerWindow(Window::new(HALVING, HALVING)), [2, 13, 6, 16]),
    (Scope::centred(3, 3), [1, 30, 29, 1]),
    (Scope::centred(5, 5), [1, 20, 64, 1]),
    (Scope::tiles(3, 3), [2, 9, 48, 3]),
    (Scope::centred(3, 3), [1, 20, 64, 1]),
    (Scope::centred(15, 31), [1, 40, 96, 1]),
    (Scope::centred(71, 9), [1, 40, 400, 1]),
    (Scope::tiles(4, 4), [1, 20, 448, 1]),
    (Scope::centred(3, 2101), [1, 3, 300, 1]),
    (Scope::centred(301, 3), [1, 140, 20, 1]),
    (Scope::centred(3, 2101), [1, 3, 2400, 1]),
    (Scope::centred(301, 30_001), [1, 130, 9, 1]),
];

fn each_reducer_is_exact_on_each_route(dtype: Dtype) {
    let rng = &mut Rng::with_seed(dtype as u64);
    for &(scope, shape) in ROUTES {
        let case = |op| Case::batched(op, scope, dtype, shape);
        let reducers = [
            (Case { indices: false, ..case(Op::Min) }, [Data::Ordinary, Data::RareSpecials]),
            (case(Op::Max), [Data::Ties, Data::Ordinary]),
            // Data that cancels takes the exact path, and ordinary data does not.
            (case(Op::Mean), [Data::Cancelling, Data::Ordinary]),
            (Case { output: Some(Dtype::F32), skip_nan: true, ..case(Op::Mean) }, [Data::RareSpecials, Data::Ordinary]),
            (Case { output: Some(Dtype::F32), ..case(Op::Sum) }, [Data::Ordinary, Data::RoundingTies]),
            (Case { output: Some(Dtype::F64), ..case(Op::Sum) }, [Data::Ordinary, Data::Cancelling]),
        ];
        for (case, kinds) in reducers {
            for (offset, kind) in kinds.into_iter().enumerate() {
                let case = Case { layout: Layout { margins: [offset, 0], ..case.layout }, ..case };
                case.check(&kind.generate(rng, &case));
            }
        }
    }
    // These ways pay only once they fill the GPU: small maps side by side, a walk along a line, and `transpose`.
    let units = multiprocessors().unwrap_or(4);
    for (scope, shape) in
        [(Scope::centred(5, 5), [40 * units, 6, 7, 1]), (Scope::centred(1, 2101), [1, 1, 2500 * units, 1])]
    {
        let case = Case::batched(Op::Mean, scope, dtype, shape);
        case.check(&Data::Ordinary.generate(rng, &case));
    }
    let shape = [1, 40 * units, 40, 1];
    let case = Case::batched(Op::Max, Scope::centred(1, 3), dtype, shape);
    let case = Case { layout: Layout::nested(shape, [3, 1, 2, 0], |_, least| least), ..case };
    case.check(&Data::Ordinary.generate(rng, &case));
    for shape in [[1, 3, 700, 1], [1, 3, 70, 3]] {
        let case = Case { keep_squares: shape[3] > 1, ..Case::batched(Op::Mean, Scope::Global, dtype, shape) };
        let matrices = Matrices::new(&case, &Data::Ordinary.generate(rng, &case));
        matrices.verify(&matrices.accumulated());
    }
    check_bundles(rng, dtype);
    check_sieves(rng, dtype);
}

/// The same as [`ROUTES`], for the reducers that serve bundles, and for those that sift.
const GENERAL_ROUTES: &[(Scope, Shape)] = &[
    (Scope::Global, [1, 1, 70_001, 1]),
    (Scope::PerCol, [1, 20_000, 3, 1]),
    (Scope::tiles(2, 16), [1, 6, 160, 1]),
    (Scope::tiles(2, 2), [1, 10, 160, 1]),
    (Scope::PerRow, [1, 300, 7, 1]),
    (Scope::centred(15, 31), [1, 40, 96, 1]),
];

fn check_bundles(rng: &mut Rng, dtype: Dtype) {
    for &(scope, shape) in GENERAL_ROUTES {
        let case = |op| Case::batched(op, scope, dtype, shape);
        let to = |output, ops: &[Op]| ops.iter().map(|&op| Case { output: Some(output), ..case(op) }).collect();
        let extremes = |indices| [Op::Max, Op::Min].map(|op| Case { indices, ..case(op) }).to_vec();
        let bundles: [(Vec<Case>, Data); 4] = [
            (extremes(false), Data::Ordinary),
            (extremes(true), Data::Ties),
            (to(Dtype::F32, &[Op::Mean, Op::Stddev, Op::Count]), Data::Cancelling),
            (to(Dtype::F64, &[Op::SampleVariance, Op::Norm]), Data::Level),
        ];
        for (cases, data) in bundles {
            Statistics::new(&cases, &data.generate(rng, &cases[0])).run();
        }
    }
}

fn check_sieves(rng: &mut Rng, dtype: Dtype) {
    let masked = |op, scope, shape| Case {
        mask: Some(Mask::packed(shape, Bytes::Drawn(Holes::Blobs, dtype as u64))),
        ..Case::batched(op, scope, dtype, shape)
    };
    for &(scope, shape) in GENERAL_ROUTES {
        let case = |op| masked(op, scope, shape);
        for (case, data) in [
            (Case { indices: false, ..case(Op::Min) }, Data::RareSpecials),
            (Case { indices: false, min_count: 2, ..case(Op::Max) }, Data::Ordinary),
            (case(Op::Max), Data::Ties),
            (case(Op::Mean), Data::Cancelling),
            (case(Op::Sum), Data::Ordinary),
            (Case { output: Some(Dtype::F32), ..case(Op::Stddev) }, Data::Ordinary),
            (Case { output: Some(Dtype::F64), ..case(Op::SampleVariance) }, Data::Level),
        ] {
            case.check(&data.generate(rng, &case));
        }
    }
    for op in [Op::Min, Op::Mean] {
        let case = Case { indices: false, ..masked(op, Scope::centred(7, 7), [1, 24, 448, 1]) };
        case.check(&Data::Ordinary.generate(rng, &case));
    }
    let Scope::PerWindow(window) = Scope::centred(5, 5) else { unreachable!() };
    let bordered = Scope::PerWindow(Window { border: Some(Border::Wrap), ..window });
    let case = Case { indices: false, ..masked(Op::Max, bordered, [1, 9, 20, 1]) };
    case.check(&Data::Ordinary.generate(rng, &case));
    for keep_squares in [false, true] {
        let case = Case { keep_squares, ..masked(Op::Mean, Scope::Global, [1, 30, 70, 3]) };
        let matrices = Matrices::new(&case, &Data::Ordinary.generate(rng, &case));
        matrices.verify(&matrices.accumulated());
    }
}

fn every_kernel_and_branch_is_reached() {
    let (routes, logging) = (name_of(&each_reducer_is_exact_on_each_route), ("MATREDUCE_LOG", "1"));
    let in_pieces = [logging, ("MATREDUCE_TEST_TARGET", "upload"), ("MATREDUCE_STAGING_BYTES", "65536")];
    let log = log_of_passing(&routes, &[logging]) + &log_of_passing(&format!("{routes}::f32"), &in_pieces);
    let plans = log.lines().filter_map(|line| line.strip_prefix("matreduce: cuda ")?.split(' ').next());
    let launches: BTreeSet<_> = plans.flat_map(|plan| plan.split('+')).filter_map(|one| one.split_once(':')).collect();

    let takes = |kernel: Kernel, branch: Branch| launches.contains(&(&*kernel.to_string(), &*branch.to_string()));
    let is_reached = |&kernel: &Kernel| Branch::iter().any(|branch| takes(kernel, branch));
    let missed: Vec<_> = Kernel::all().filter(|kernel| !is_reached(kernel)).map(|kernel| kernel.to_string()).collect();
    assert!(missed.is_empty(), "no route reaches {missed:?}");

    for traversal in Traversal::iter() {
        let kernels = || Kernel::all().filter(|kernel| kernel.traversal() == traversal);
        let taken: Vec<_> = Branch::iter().filter(|&branch| kernels().any(|kernel| takes(kernel, branch))).collect();
        assert_eq!(taken, traversal.branches(), "the branches of {traversal:?}: taken, and all");
    }
    for branch in Branch::iter() {
        assert!(Kernel::all().any(|kernel| kernel.has(branch)), "no kernel has {branch}");
    }
}
