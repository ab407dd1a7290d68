//! The element types.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    F32,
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

/// How a type's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Unsigned,
    Signed,
    /// IEEE 754's layout: a sign, an exponent, and this many stored bits of fraction.
    Float {
        fraction_bits: u32,
    },
}

impl Dtype {
    #[cfg(test)]
    pub const ALL: [Self; 12] = {
        use Dtype::*;
        [F32, F64, F16, Bf16, U8, I8, U16, I16, U32, I32, U64, I64]
    };

    /// In bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::F16 | Self::Bf16 | Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F64 | Self::U64 | Self::I64 => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    pub const fn encoding(self) -> Encoding {
        match self {
            Self::F32 => Encoding::Float { fraction_bits: 23 },
            Self::F64 => Encoding::Float { fraction_bits: 52 },
            Self::F16 => Encoding::Float { fraction_bits: 10 },
            Self::Bf16 => Encoding::Float { fraction_bits: 7 },
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Encoding::Unsigned,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Encoding::Signed,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self.encoding(), Encoding::Float { .. })
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let family = match self.encoding() {
            Encoding::Unsigned => "u",
            Encoding::Signed => "i",
            Encoding::Float { .. } if *self == Self::Bf16 => "bf",
            Encoding::Float { .. } => "f",
        };
        write!(f, "{family}{}", self.bits())
    }
}
