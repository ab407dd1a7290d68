//! The element types. An element is carried as its bits, in the low end of a `u64`.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dtype {
    F32 = 1,
    F64,
    F16,
    Bf16,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
}
use Dtype::*;

pub const ALL: [Dtype; 12] = [F32, F64, F16, Bf16, U8, I8, U16, I16, U32, I32, U64, I64];
pub const FLOATS: [Dtype; 4] = [F32, F64, F16, Bf16];
pub const INTEGERS: [Dtype; 8] = [U8, I8, U16, I16, U32, I32, U64, I64];
pub const SIGNED: [Dtype; 8] = [F32, F64, F16, Bf16, I8, I16, I32, I64];

/// An IEEE 754 binary format, by the widths of its fields.
#[derive(Clone, Copy)]
pub struct Float {
    pub exponent: u32,
    pub fraction: u32,
}

impl Float {
    pub fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction)
    }

    /// The positive quiet NaN without payload.
    pub fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction - 1)
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The smallest subnormal is 2 to this power.
    pub fn least_exponent(self) -> i32 {
        1 - self.bias() - self.fraction as i32
    }
}

impl Dtype {
    pub fn size(self) -> usize {
        match self {
            U8 | I8 => 1,
            F16 | Bf16 | U16 | I16 => 2,
            F32 | U32 | I32 => 4,
            F64 | U64 | I64 => 8,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    pub fn float(self) -> Option<Float> {
        let (exponent, fraction) = match self {
            F16 => (5, 10),
            Bf16 => (8, 7),
            F32 => (8, 23),
            F64 => (11, 52),
            _ => return None,
        };
        Some(Float { exponent, fraction })
    }

    pub fn is_signed(self) -> bool {
        !matches!(self, U8 | U16 | U32 | U64)
    }

    /// The lowest value: -inf for a float.
    pub fn lowest(self) -> u64 {
        match self.float() {
            Some(float) => float.sign() | float.infinity(),
            None => self.mask() ^ self.highest(),
        }
    }

    /// The highest value: +inf for a float.
    pub fn highest(self) -> u64 {
        self.float().map_or(self.mask() >> u32::from(self.is_signed()), Float::infinity)
    }

    /// The value of an integer type's bits.
    pub fn integer(self, bits: u64) -> i128 {
        i128::from(bits) - if bits > self.highest() { i128::from(self.mask()) + 1 } else { 0 }
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.float().is_some_and(|float| bits & !float.sign() > float.infinity())
    }

    /// The bits of a significand, or of the highest integer.
    pub fn precision(self) -> u32 {
        self.float().map_or(self.highest().count_ones(), |float| float.fraction + 1)
    }

    /// The smallest positive value is 2 to the first power, and every finite one is below 2 to the second.
    pub fn exponents(self) -> [i32; 2] {
        self.float().map_or([0, self.precision() as i32], |float| [float.least_exponent(), float.bias() + 1])
    }

    /// The highest finite value.
    pub fn largest(self) -> u64 {
        self.highest() - u64::from(self.float().is_some())
    }

    /// The nearest element to `value`.
    pub fn of(self, value: f64) -> u64 {
        crate::oracle::Number::decode(F64, value.to_bits()).round(1, self)
    }

    pub fn all_of(self, values: &[f64]) -> Vec<u64> {
        values.iter().map(|&value| self.of(value)).collect()
    }
}

/// `value * 2^exponent`, in two steps, since `powi` overflows on its way to a subnormal.
pub fn scaled(value: f64, exponent: i32) -> f64 {
    value * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}
