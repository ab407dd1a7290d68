//! Runs random cases that have a feature through each kind of call, against the oracle.

use crate::abi;
use crate::accumulator::Matrices;
use crate::buffer::Side;
use crate::call::Staged;
use crate::case::{Case, Op, Scope};
use crate::dtype::Dtype;
use crate::mask::Mask;
use crate::random::features::Feature;
use crate::random::geometry::{self, Family};
use crate::random::{Kind, for_each_seed, holes, magnitude, one_in, pick};
use crate::settings::by_size;
use crate::statistics::Statistics;
use fastrand::Rng;

/// Each family has the elements of a small run. Their number is no multiple of 5, so that each meets every reducer.
pub type Families = [(Family, usize)];

pub const TINY: &Families = &[(tiny, 500)];
pub const LINES: &Families = &[
    (geometry::lines, 12_000),
    (geometry::short_lines, 6000),
    (geometry::lines, 2000),
    (geometry::long_lines, 1 << 16),
];
pub const WINDOWS: &Families = &[
    (geometry::side_by_side, 8000),
    (geometry::small_windows, 4000),
    (geometry::large_windows, 5000),
    (geometry::odd_windows, 2000),
    (geometry::signals, 10_000),
    (geometry::filtered_images, 2000),
];
/// From 4096 results on, those at the edges are worked out apart from those in the middle.
pub const FRAMED: &Families = &[(geometry::filtered_images, 6000)];

fn tiny(rng: &mut Rng, elements: usize) -> (Scope, [usize; 4]) {
    let elements = magnitude(rng, 1, elements);
    geometry::any(rng, elements)
}

/// The seeds are those of a small run and of a normal one. The types start at different families and reducers.
fn for_each_case(
    (name, feature): (&str, Feature),
    families: &Families,
    dtype: Dtype,
    (few, many): (u64, u64),
    property: impl Fn(&mut Rng, Case),
) {
    let seeds = by_size(few, many);
    for_each_seed(&format!("{name} with {feature:?}"), dtype, seeds, |seed, rng| {
        let turn = seed + dtype as u64 * (seeds | 1);
        let (family, elements) = families[turn as usize % families.len()];
        let elements = elements * by_size(1, pick(rng, &[1, 3, 10]));
        let case = feature.case(turn, rng, dtype, (family, elements));
        property(rng, case);
    });
}

pub fn check_calls(feature: Feature, families: &Families, dtype: Dtype, seeds: (u64, u64)) {
    for_each_case((&format!("calls of {}", families[0].1), feature), families, dtype, seeds, |rng, case| {
        case.check(&holes::elements(rng, &case));
    });
}

/// The same with packed and aligned elements and results, which the kernels' vector forms need. So are half the masks.
pub fn check_packed_calls(feature: Feature, families: &Families, dtype: Dtype, seeds: (u64, u64)) {
    for_each_case(("packed calls", feature), families, dtype, seeds, |rng, drawn| {
        let packed = Case::batched(drawn.op, drawn.scope, dtype, drawn.shape);
        let mask = drawn.mask.map(|mask| if rng.bool() { mask } else { Mask::packed(drawn.shape, mask.bytes) });
        let Case { output, indices, skip_nan, nodata, min_count, fill, .. } = drawn;
        let case = Case { output, indices, skip_nan, mask, nodata, min_count, fill, ..packed };
        case.check(&holes::elements(rng, &case));
    });
}

/// Each output has its own minimum count and fill. As a rule they lie so that they can share a read.
pub fn check_statistics(feature: Feature, families: &Families, dtype: Dtype, seeds: (u64, u64)) {
    use Kind::*;
    for_each_case(("statistics", feature), families, dtype, seeds, |rng, first| {
        let mut cases = vec![first];
        if one_in(rng, 4) {
            let kind = pick(rng, &[Extreme, IndexedExtreme]);
            cases = [Op::Max, Op::Min].map(|op| Case { op, ..feature.sibling(rng, &first, kind) }).into();
        } else {
            for _ in 0..rng.usize(1..4) {
                let kind = pick(rng, &[Extreme, SumToOwnType, SumToAnyType, Moment, Moment, Moment]);
                cases.push(feature.sibling(rng, &first, kind));
            }
        }
        if !one_in(rng, 4) {
            let Case { output_gap, output_flipped, output_sides: [side, _], .. } = first;
            for case in &mut cases {
                *case = Case { output_gap, output_flipped, output_sides: [side; 2], ..*case };
            }
        }
        // One output without either must not rid the others of theirs.
        if one_in(rng, 3) {
            (cases[0].min_count, cases[0].fill) = (0, None);
        }
        rng.shuffle(&mut cases);
        let aimed_at = pick(rng, &cases);
        Statistics::new(&cases, &holes::elements(rng, &aimed_at)).run();
    });
}

pub fn check_accumulators(feature: Feature, dtype: Dtype, seeds: (u64, u64)) {
    let global: Family = |rng, elements| (Scope::Global, geometry::lines(rng, elements).1);
    let families = [(global, 30), (global, 1000), (global, 20_000)];
    for_each_case(("accumulators", feature), &families, dtype, seeds, |rng, case| {
        let matrices = Matrices::new(&case, &holes::elements(rng, &case));
        matrices.verify(&if rng.bool() { matrices.accumulated() } else { matrices.accumulated_in_parts(rng) });
    });
}

/// The values in host memory are spoilt as soon as the call has returned.
pub fn check_async(feature: Feature, families: &Families) {
    for dtype in [Dtype::F32, Dtype::I16] {
        for_each_case(("async", feature), families, dtype, (6, 30), |rng, case| {
            let case = Case { output_sides: [Side::Device; 2], ..case };
            let mut staged = Staged::new(&case, &holes::elements(rng, &case));
            staged.call.options.flags |= abi::ASYNC;
            // SAFETY: the GPU's buffers outlive the work.
            let status = unsafe { staged.call.invoke() };
            staged.spoil_host_values();
            // A plain call on the same stream returns only after all that was queued before it.
            Case::new(Op::Max, Scope::Global, Dtype::F32, 1, 1).check(&[0]);
            staged.verify(status);
        });
    }
}
