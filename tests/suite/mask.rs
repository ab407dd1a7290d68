//! A case's mask. Its bytes follow from its description, so that the staging and the oracle see the same.

use crate::buffer::Side;
use crate::case::Spelling;
use crate::dtype::Dtype;
use crate::random::holes::Holes;
use crate::region::{Layout, Region, Shape};
use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub struct Mask {
    pub dtype: Dtype,
    /// Its batch and its channels are the input's, or 1.
    pub shape: Shape,
    pub layout: Layout,
    pub spelling: Spelling,
    pub bytes: Bytes,
}

#[derive(Clone, Copy, Debug)]
pub enum Bytes {
    /// Packed as the shape.
    Given(&'static [u8]),
    /// From a seed. The bytes that are not 0 are all one value, or any.
    Drawn(Holes, u64),
}

impl Mask {
    pub fn packed(shape: Shape, bytes: Bytes) -> Self {
        Self { dtype: Dtype::U8, shape, layout: Layout::packed(shape), spelling: Spelling::Terse, bytes }
    }

    /// Its guards leave nothing out, so that a step outside takes in the input's guards.
    pub fn region(&self, side: Side) -> Region {
        let bytes: Vec<u64> = match self.bytes {
            Bytes::Given(bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
            Bytes::Drawn(holes, seed) => {
                let rng = &mut Rng::with_seed(seed);
                let valid = rng.choice([1..=1, 0x80..=0x80, 0xff..=0xff, 1..=0xff, 1..=0xff]).unwrap();
                let holes = holes.generate(rng, self.shape);
                holes.into_iter().map(|is_hole| if is_hole { 0 } else { rng.u64(valid.clone()) }).collect()
            }
        };
        assert_eq!(bytes.len(), self.shape.iter().product());
        Region::new(side, 1, self.shape, self.layout, 1, &bytes)
    }

    /// For each element of input of that shape, packed, whether its byte is 0.
    pub fn left_out(&self, shape: Shape) -> Vec<bool> {
        let ([_, rows, cols, channels], [own_batch, _, _, own_channels]) = (shape, self.shape);
        let bytes = self.region(Side::Host).elements();
        let byte = |i: usize| bytes[i / channels % (own_batch * rows * cols) * own_channels + i % own_channels];
        (0..shape.iter().product()).map(|i| byte(i) == 0).collect()
    }
}
