//! Random cases. The same seed, type and size of run always give the same case.

pub mod blocks;
pub mod data;
pub mod features;
pub mod geometry;
pub mod holes;
pub mod layout;

use crate::buffer::Side;
use crate::case::{Case, Op, Scope, Spelling};
use crate::dtype::Dtype;
use crate::region::Shape;
use crate::settings::{SETTINGS, Target};
use fastrand::Rng;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize]
}

pub fn one_in(rng: &mut Rng, n: usize) -> bool {
    rng.usize(..n) == 0
}

/// Before and after a window whose last tap is `reach` past its first: none, centred, or the most that is allowed.
pub fn padding(rng: &mut Rng, reach: usize) -> [usize; 2] {
    [(); 2].map(|()| pick(rng, &[0, reach / 2, reach / 2, reach]))
}

/// From `low` to `high`, with each order of magnitude as likely as the next.
pub fn magnitude(rng: &mut Rng, low: usize, high: usize) -> usize {
    let bits = rng.u32(low.ilog2()..=high.max(low).ilog2());
    rng.usize(low.max(1 << bits)..=high.max(low).min((2 << bits) - 1))
}

/// Runs `property` on `count` seeds, or on those that the environment names.
pub fn for_each_seed(name: &str, dtype: Dtype, count: u64, property: impl Fn(u64, &mut Rng)) {
    let salt = name.bytes().fold(dtype as u64, |salt, byte| Rng::with_seed(salt ^ u64::from(byte)).u64(..));
    for seed in SETTINGS.seeds.clone().unwrap_or(0..count) {
        if SETTINGS.log {
            eprintln!("case {seed} of {name}, {dtype:?}");
        }
        let mut rng = Rng::with_seed(salt ^ seed).fork();
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| property(seed, &mut rng))) {
            let fault = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let fault = fault.unwrap_or_default();
            panic!("{fault}\nMATREDUCE_TEST_SEED={seed} replays this case of {name}, {dtype:?}");
        }
    }
}

/// The kinds of reducer that the back ends tell apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Extreme,
    IndexedExtreme,
    SumToOwnType,
    SumToAnyType,
    /// An op that needs squares, or now and then a count.
    Moment,
}

/// Five seeds in a row give each kind of reducer.
pub fn case(seed: u64, rng: &mut Rng, dtype: Dtype, geometry: (Scope, Shape)) -> Case {
    let kinds = [Kind::Extreme, Kind::IndexedExtreme, Kind::SumToOwnType, Kind::Moment, Kind::SumToAnyType];
    case_of(kinds[seed as usize % kinds.len()], rng, dtype, geometry)
}

pub fn case_of(kind: Kind, rng: &mut Rng, dtype: Dtype, (scope, shape): (Scope, Shape)) -> Case {
    let op = match kind {
        Kind::Extreme | Kind::IndexedExtreme => pick(rng, &Op::EXTREMES),
        Kind::SumToOwnType | Kind::SumToAnyType => pick(rng, &[Op::Sum, Op::Mean, Op::Mean]),
        Kind::Moment if one_in(rng, 12) => Op::Count,
        Kind::Moment => pick(rng, &Op::MOMENTS),
    };
    let output = match kind {
        Kind::IndexedExtreme if one_in(rng, 5) => None,
        Kind::SumToOwnType if dtype.float().is_some() || op == Op::Mean => Some(dtype),
        Kind::Extreme | Kind::IndexedExtreme if rng.bool() => Some(dtype),
        // The squares of most data overflow a narrow type, and a result that overflows shows few faults.
        Kind::Moment if !one_in(rng, 3) => Some(pick(rng, &[dtype, Dtype::F32, Dtype::F32, Dtype::F64])),
        _ => Some(pick(rng, op.outputs(dtype))),
    };
    let layout = layout::random(rng, shape);
    let spelling = pick(rng, &[Spelling::Terse, Spelling::Terse, Spelling::Full, Spelling::Literal]);
    let mut side = || match (SETTINGS.target, one_in(rng, 4)) {
        (Target::Device, false) | (Target::Upload, true) => Side::Device,
        _ => Side::Host,
    };
    Case {
        output_sides: [side(), side()],
        op,
        scope,
        dtype,
        shape,
        layout,
        spelling: if layout.strides.contains(&0) { Spelling::Literal } else { spelling },
        skip_nan: kind != Kind::SumToOwnType && one_in(rng, 3),
        mask: None,
        nodata: None,
        keep_squares: one_in(rng, 4),
        output,
        indices: kind == Kind::IndexedExtreme,
        min_count: 0,
        fill: None,
        output_gap: pick(rng, &[0, 0, 0, 0, 0, 1, 3, 16]),
        output_flipped: one_in(rng, 8),
        output_margins: layout::margins(rng),
        threads: pick(rng, &[0, 0, 0, 1, 2, 3, 7]),
    }
}

/// A case of the kind over the same input, with an output of its own.
pub fn sibling(rng: &mut Rng, first: &Case, kind: Kind) -> Case {
    let Case { layout, spelling, skip_nan, mask, nodata, keep_squares, threads, .. } = *first;
    let drawn = case_of(kind, rng, first.dtype, (first.scope, first.shape));
    Case { layout, spelling, skip_nan, mask, nodata, keep_squares, threads, ..drawn }
}
