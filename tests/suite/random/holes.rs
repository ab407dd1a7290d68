//! Where elements are left out, and data that shows whether they were.

use super::data::{self, Data, nan, special};
use super::{magnitude, one_in, pick};
use crate::case::{Case, Op};
use crate::region::Shape;
use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub enum Holes {
    Nowhere,
    Everywhere,
    /// Ragged patches of any size, so that some windows have no hole and some nothing else.
    Blobs,
    /// Every other element, at random.
    Scattered,
    Rare,
    /// All but a few elements.
    Mostly,
    /// Whole rows and columns.
    Lines,
}
use Holes::*;

impl Holes {
    pub fn random(rng: &mut Rng) -> Self {
        let usual = pick(rng, &[Blobs, Blobs, Blobs, Blobs, Scattered, Scattered, Rare, Mostly, Lines]);
        if one_in(rng, 12) { pick(rng, &[Nowhere, Everywhere]) } else { usual }
    }

    /// For each element, packed, whether it is a hole.
    pub fn generate(self, rng: &mut Rng, shape: Shape) -> Vec<bool> {
        let ([_, rows, cols, channels], len) = (shape, shape.iter().product());
        let rarity = magnitude(rng, 8, len);
        // Blobs are the cells of a grid, each row of which is shifted a little.
        let [height, width] = [rows, cols].map(|len| magnitude(rng, len.isqrt().div_ceil(4).max(1), len / 2));
        let (salt, channel_step) = (rng.u64(..), rng.usize(..2));
        let hash = |a: usize, b: usize| Rng::with_seed(salt ^ (a as u64) << 32 ^ b as u64).usize(..12);
        let is_hole = |i: usize| {
            let (row, col, channel) = (i / channels / cols, i / channels % cols, i % channels * channel_step);
            match self {
                Nowhere => false,
                Everywhere => true,
                Blobs => hash(row / height, (col + hash(row, 0) % 3) / width * channels + channel) < 5,
                Scattered => rng.bool(),
                Rare => one_in(rng, rarity),
                Mostly => !one_in(rng, rarity),
                Lines => hash(row, 0) < 3 || hash(0, col + 1) < 3,
            }
        };
        (0..len).map(is_hole).collect()
    }
}

/// Random data with holes of each kind that the case has. What lies under its mask would spoil any result.
pub fn elements(rng: &mut Rng, case: &Case) -> Vec<u64> {
    let dtype = case.dtype;
    let mut elements = match case.op {
        // The values that lose to every other are those that a hole is most likely taken for.
        op if op.is_extreme() && one_in(rng, 4) => {
            let loser = match op {
                Op::Max => dtype.lowest(),
                Op::Min => dtype.highest(),
                _ => 0,
            };
            vec![loser; case.len()]
        }
        _ if one_in(rng, 4) => Data::Ordinary.generate(rng, case),
        _ => data::random(rng, case),
    };
    let mut plant = |rng: &mut Rng, holes: Vec<bool>, value: &dyn Fn(&mut Rng) -> u64| {
        elements.iter_mut().zip(holes).filter(|(_, is_hole)| *is_hole).for_each(|(element, _)| *element = value(rng));
    };
    if let Some(nodata) = case.nodata {
        // One bit away from it, an element is a value, unless both are zeros or NaNs.
        if rng.bool() {
            let near = Rare.generate(rng, case.shape);
            let top = 8 * dtype.size() - 1;
            plant(rng, near, &|rng| nodata ^ 1 << pick(rng, &[0, top / 2, top / 2 + 1, top]));
        }
        let holes = Holes::random(rng).generate(rng, case.shape);
        plant(rng, holes, &|rng| match dtype.float() {
            Some(_) if dtype.is_nan(nodata) => nan(rng, dtype),
            Some(float) if nodata & !float.sign() == 0 => pick(rng, &[0, float.sign()]),
            _ => nodata,
        });
    }
    if case.skip_nan && dtype.float().is_some() {
        let holes = Holes::random(rng).generate(rng, case.shape);
        plant(rng, holes, &|rng| nan(rng, dtype));
    }
    // Where elements share an address, what is planted under the mask would also stand beside it.
    if let Some(mask) = case.mask.filter(|_| !case.layout.strides.contains(&0) && !one_in(rng, 4)) {
        plant(rng, mask.left_out(case.shape), &|rng| special(rng, dtype));
    }
    elements
}
