//! Turns every extreme into the maximum of unsigned keys, so that one loop for each width serves all types and ops.

use std::cmp::Reverse;

use bytemuck::Pod;
use num_traits::{AsPrimitive, PrimInt, WrappingAdd, WrappingSub};

use super::number::{Format, Number};
use crate::problem::{Dtype, Encoding, Extreme};

/// An integer as wide as an element.
pub trait Word: Pod + Sync + PrimInt + Default + WrappingAdd + WrappingSub + AsPrimitive<u64> {
    fn truncated(bits: u64) -> Self;

    /// All ones where the top bit is set.
    #[inline(always)]
    fn sign_fill(self) -> Self {
        self.signed_shr(8 * size_of::<Self>() as u32 - 1)
    }
}

impl<W: Pod + Sync + PrimInt + Default + WrappingAdd + WrappingSub + AsPrimitive<u64>> Word for W
where
    u64: AsPrimitive<W>,
{
    #[inline(always)]
    fn truncated(bits: u64) -> Self {
        bits.as_()
    }
}

/// A key with its element's index. The greater key wins, and then the lower index; -1 loses to every index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub key: u64,
    index: Reverse<u64>,
}

impl Rank {
    #[inline(always)]
    pub const fn new(key: u64, index: i64) -> Self {
        Self { key, index: Reverse(index.cast_unsigned()) }
    }

    #[inline(always)]
    pub fn index(self) -> i64 {
        self.index.0.cast_signed()
    }
}

/// The order of one extreme on one type: the greater key wins, and no key is below 0.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    /// The type whose bits a key turns back into: unsigned for the absolute value of an integer.
    value_dtype: Dtype,
    flip: u64,
    flip_if_negative: u64,
    add_if_negative: u64,
    /// Rotates the NaNs of both signs to one end.
    add: u64,
    /// The keys of numbers. Skipped NaNs lie below, winning NaNs above.
    lowest: u64,
    highest: u64,
    /// What the keys above `highest` and below `lowest` turn into in the element's type.
    outlier: u64,
}

impl Order {
    #[inline(always)]
    pub fn new(extreme: Extreme, dtype: Dtype, skip_nan: bool) -> Self {
        let all = u64::MAX >> (64 - dtype.bits());
        let sign = all / 2 + 1;
        let reverse = match extreme {
            Extreme::Max | Extreme::MaxAbs => 0,
            Extreme::Min => all,
        };
        let unsigned = Self {
            value_dtype: dtype,
            flip: reverse,
            flip_if_negative: 0,
            add_if_negative: 0,
            add: 0,
            lowest: 0,
            highest: all,
            outlier: 0,
        };
        match (dtype.encoding(), extreme) {
            (Encoding::Unsigned, _) => unsigned,
            (Encoding::Signed, Extreme::MaxAbs) => Self {
                value_dtype: [Dtype::U8, Dtype::U16, Dtype::U32, Dtype::U64][dtype.size().ilog2() as usize],
                flip_if_negative: all,
                add_if_negative: 1,
                highest: sign - 1,
                outlier: sign - 1,
                ..unsigned
            },
            (Encoding::Signed, Extreme::Max | Extreme::Min) => Self { flip: sign ^ reverse, ..unsigned },
            (Encoding::Float { fraction_bits }, _) => {
                let infinity = Format::new(dtype, fraction_bits).infinity;
                let (flip, flip_if_negative, first, span) = match extreme {
                    Extreme::MaxAbs => (0, sign, 0, infinity),
                    Extreme::Max | Extreme::Min => (sign ^ reverse, sign - 1, sign - 1 - infinity, 2 * infinity + 1),
                };
                let lowest = if skip_nan { all - span } else { 0 };
                let (add, outlier) = (lowest.wrapping_sub(first), Number::Nan.to_bits(dtype));
                Self { flip, flip_if_negative, add, lowest, highest: lowest + span, outlier, ..unsigned }
            }
        }
    }

    /// What turns an element into its key and back, where flipping some bits does.
    #[inline(always)]
    pub fn as_flip<W: Word>(&self) -> Option<W> {
        (self.flip_if_negative == 0).then(|| W::truncated(self.flip))
    }

    /// Lends `work` this order for elements of the width `W`, with constants for the steps that it does not need. A
    /// loop that is inlined there is compiled for each kind of order, and takes one instruction for most keys of
    /// integers.
    #[inline(always)]
    pub fn specialised<W: Word, T>(self, work: impl FnOnce(Self) -> T) -> T {
        if self.as_flip::<W>().is_some() {
            work(Self { flip_if_negative: 0, add_if_negative: 0, add: 0, lowest: 0, highest: u64::MAX, ..self })
        } else if size_of::<W>() > 1 && self.gives_elements() {
            work(Self { add_if_negative: 0, ..self })
        } else {
            work(Self { flip: 0, flip_if_negative: u64::MAX, add_if_negative: 1, add: 0, lowest: 0, ..self })
        }
    }

    /// An element's key, where NaNs need not tie.
    #[inline(always)]
    pub fn loose_key<W: Word>(&self, bits: W) -> W {
        let if_negative = |mask| bits.sign_fill() & W::truncated(mask);
        (bits ^ W::truncated(self.flip) ^ if_negative(self.flip_if_negative))
            .wrapping_add(&if_negative(self.add_if_negative))
            .wrapping_add(&W::truncated(self.add))
    }

    /// An element's key. All NaNs have the same one.
    #[inline(always)]
    pub fn tight_key<W: Word>(&self, bits: W) -> W {
        let (floor, ceiling) = (self.lowest.saturating_sub(1), W::truncated(self.highest).saturating_add(W::one()));
        self.loose_key(bits).max(W::truncated(floor)).min(ceiling)
    }

    /// [`Self::tight_key`] for a width known only at run time.
    #[inline]
    pub fn key(&self, bits: u64) -> u64 {
        match self.value_dtype.size() {
            1 => self.tight_key(bits as u8).into(),
            2 => self.tight_key(bits as u16).into(),
            4 => self.tight_key(bits as u32).into(),
            _ => self.tight_key(bits),
        }
    }

    /// An element that loses to every other, or ties with it. The order must skip no NaN.
    pub fn least(&self) -> u64 {
        match self.value_dtype.size() {
            1 => self.element(0_u8).into(),
            2 => self.element(0_u16).into(),
            4 => self.element(0_u32).into(),
            _ => self.element(0_u64),
        }
    }

    /// Whether the key is a skipped NaN's, whose index is -1.
    #[inline(always)]
    pub fn is_skipped(&self, key: u64) -> bool {
        key < self.lowest
    }

    /// Whether [`Self::element`] holds every result. The absolute value of a signed integer may not fit its own type.
    pub fn gives_elements(&self) -> bool {
        self.add_if_negative == 0
    }

    /// The result that a key stands for, in the element's own type.
    #[inline(always)]
    pub fn element<W: Word>(&self, key: W) -> W {
        let bits = key.wrapping_sub(&W::truncated(self.add)) ^ W::truncated(self.flip);
        let bits = bits ^ (bits.sign_fill() & W::truncated(self.flip_if_negative));
        let is_number = key.wrapping_sub(&W::truncated(self.lowest)) <= W::truncated(self.highest - self.lowest);
        if is_number { bits } else { W::truncated(self.outlier) }
    }

    /// The result that a key stands for, rounded to any type.
    #[inline]
    pub fn value(&self, key: u64, output: Dtype) -> u64 {
        let bits = match self.value_dtype.size() {
            _ if !self.gives_elements() => key,
            1 => self.element(key as u8).into(),
            2 => self.element(key as u16).into(),
            4 => self.element(key as u32).into(),
            _ => self.element(key),
        };
        if output == self.value_dtype { bits } else { Number::from_bits(self.value_dtype, bits).to_bits(output) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_order_every_small_type_as_its_values_and_turn_back_into_them() {
        for dtype in [Dtype::U8, Dtype::I8, Dtype::I16, Dtype::F16, Dtype::Bf16] {
            for (op, skip_nan) in
                [Extreme::Max, Extreme::Min, Extreme::MaxAbs].into_iter().flat_map(|op| [(op, false), (op, true)])
            {
                let order = Order::new(op, dtype, skip_nan);
                let mut by_key = Vec::new();
                for bits in 0..1 << dtype.bits() {
                    let value = f64::from_bits(Number::from_bits(dtype, bits).to_bits(Dtype::F64));
                    let value = if op == Extreme::MaxAbs { value.abs() } else { value };
                    let key = order.key(bits);
                    assert_eq!(order.value(key, Dtype::F64), value.to_bits(), "{op:?} {dtype} {bits:#x}");
                    assert_eq!(order.is_skipped(key), skip_nan && value.is_nan());
                    let reversed = if value.is_nan() { skip_nan } else { op == Extreme::Min };
                    by_key.push((key, if reversed { -value } else { value }));
                }
                by_key.sort_by_key(|&(key, _)| key);
                assert!(by_key.windows(2).all(|pair| pair[0].0.cmp(&pair[1].0) == pair[0].1.total_cmp(&pair[1].1)));
            }
        }
    }
}
