//! The reducers of `kernels/reducers`, and what the plan must know of each.

use std::fmt;

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::super::tuning;

/// Each is the C++ template of the same name, in the header of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    Extreme,
    IndexedExtreme,
    BothExtremes,
    BothIndexedExtremes,
    IntegerSum,
    ShortIntegerSum,
    FloatSum,
    ShortFloatSum,
    DoubleSum,
    FixedPointSum,
    KulischSum,
    IntegerMoments,
    FloatMoments,
    DoubleMoments,
    FixedPointMoments,
    KulischMoments,
    Summary,
}

/// The types of `kernels/core/formats.cuh`. An unsigned one also serves the signed integers of its width, and for
/// extremes the floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    Any16,
    F32,
    F64,
    Any,
}

impl Type {
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 | Self::Any16 => 2,
            Self::U32 | Self::F32 => 4,
            Self::U64 | Self::F64 | Self::Any => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::Any16 | Self::F32 | Self::F64)
    }

    /// Those of the register that holds it.
    pub fn word_bytes(self) -> usize {
        self.bytes().max(size_of::<u32>())
    }

    pub fn per_word(self) -> usize {
        self.word_bytes() / self.bytes()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reducer {
    pub method: Method,
    pub element: Type,
    /// Whether its kernels read through a sieve, and count the values.
    pub sifts: bool,
}

/// What the plan assumes of a reducer's state. `kernels/blocks/entry.cuh` asserts it.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub bytes: usize,
    /// It holds up to two to this power elements.
    pub capacity_log2: u32,
    /// False where a result may have to be redone without rounding.
    pub always_settles: bool,
}

impl State {
    /// With a count of the values beside it, as `Tallied` lays them out.
    pub fn tallied(self, count: Type) -> Self {
        let alignment = if self.bytes.is_multiple_of(16) { 16 } else { 8 };
        let bytes = (self.bytes.next_multiple_of(count.bytes()) + count.bytes()).next_multiple_of(alignment);
        Self { bytes, capacity_log2: self.capacity_log2.min(8 * count.bytes() as u32 - 1), ..self }
    }
}

impl Method {
    pub const fn of(self, element: Type) -> Reducer {
        Reducer { method: self, element, sifts: false }
    }

    const fn types(self) -> &'static [Type] {
        use Type::*;
        match self {
            Self::Extreme | Self::IndexedExtreme | Self::IntegerSum => &[U8, U16, U32, U64],
            Self::BothExtremes | Self::BothIndexedExtremes | Self::IntegerMoments => &[U8, U16, U32, U64],
            Self::ShortIntegerSum => &[U8, U16],
            Self::FloatSum | Self::FloatMoments => &[F16, Bf16, F32],
            Self::ShortFloatSum => &[F16, Bf16],
            Self::DoubleSum | Self::DoubleMoments => &[Any16, F32, F64],
            Self::KulischSum => &[Any],
            Self::KulischMoments => &[U8, U16, U32, U64, Any16, F32, F64],
            Self::FixedPointSum | Self::FixedPointMoments | Self::Summary => &[U8, U16, U32, U64, F16, Bf16, F32, F64],
        }
    }

    /// Whether it takes results of any length, so that the traversals which take any problem are built for it.
    pub const fn is_general(self) -> bool {
        use Method::*;
        match self {
            Extreme | IndexedExtreme | BothExtremes | BothIndexedExtremes => true,
            IntegerSum | FloatSum | DoubleSum | IntegerMoments | FloatMoments | DoubleMoments => true,
            ShortIntegerSum | ShortFloatSum | FixedPointSum | FixedPointMoments => false,
            KulischSum | KulischMoments | Summary => false,
        }
    }

    /// Whether a result is one of the elements.
    pub const fn selects(self) -> bool {
        matches!(self, Self::Extreme | Self::IndexedExtreme | Self::BothExtremes | Self::BothIndexedExtremes)
    }

    /// Whether it serves a whole bundle, whose members are its kernels' last argument. Such reducers have no short
    /// form and no direct rounding.
    pub const fn has_members(self) -> bool {
        use Method::*;
        match self {
            BothExtremes | BothIndexedExtremes => true,
            IntegerMoments | FloatMoments | DoubleMoments | FixedPointMoments | KulischMoments => true,
            Extreme | IndexedExtreme | IntegerSum | ShortIntegerSum | FloatSum | ShortFloatSum | DoubleSum => false,
            FixedPointSum | KulischSum | Summary => false,
        }
    }
}

impl Reducer {
    pub fn all() -> impl Iterator<Item = Self> {
        let plain = || Method::iter().flat_map(|method| method.types().iter().map(move |&element| method.of(element)));
        plain().chain(plain().filter_map(Self::sifting))
    }

    /// The same behind a sieve, unless it is too rare there. One with indices or with moments then takes its place.
    pub fn sifting(self) -> Option<Self> {
        use Type::*;
        let is_built = match self.method {
            Method::Extreme => self.element != U64,
            Method::IntegerSum | Method::ShortIntegerSum => matches!(self.element, U8 | U16),
            Method::FixedPointSum => !matches!(self.element, U32 | U64),
            Method::DoubleSum => self.element == F64,
            Method::FloatMoments => self.element == F32,
            Method::IndexedExtreme | Method::FloatSum | Method::KulischSum => true,
            Method::IntegerMoments | Method::DoubleMoments | Method::FixedPointMoments | Method::KulischMoments => true,
            Method::BothExtremes | Method::BothIndexedExtremes | Method::ShortFloatSum | Method::Summary => false,
        };
        is_built.then_some(Self { sifts: true, ..self })
    }

    /// Without any count of the values. `None` for those that have a contract of their own in C++.
    pub fn state(self) -> Option<State> {
        /// No call has more elements in a sum, nor more positions in an extreme.
        const LONGEST_SUM_LOG2: u32 = 47;
        const LONGEST_LOG2: u32 = 63;
        let size = self.element.bytes();
        let (bytes, capacity_log2, always_settles) = match self.method {
            Method::Extreme => (self.element.word_bytes(), LONGEST_LOG2, true),
            Method::IndexedExtreme => (16, LONGEST_LOG2, true),
            Method::IntegerSum => (if size <= 2 { 8 } else { 16 }, LONGEST_SUM_LOG2, true),
            Method::ShortIntegerSum => (4, 31 - 8 * size as u32, true),
            Method::FloatSum => (16, LONGEST_SUM_LOG2, false),
            Method::ShortFloatSum => (8, tuning::SHORT_FLOAT_SUM_LOG2, false),
            Method::DoubleSum => (32, LONGEST_SUM_LOG2, false),
            Method::BothExtremes => (2 * self.element.word_bytes(), LONGEST_LOG2, true),
            Method::BothIndexedExtremes => (32, LONGEST_LOG2, true),
            Method::IntegerMoments => ([16, 20, 28, 40][size.ilog2() as usize], LONGEST_SUM_LOG2, true),
            Method::FloatMoments => (48, LONGEST_SUM_LOG2, false),
            Method::DoubleMoments => (80, LONGEST_SUM_LOG2, false),
            Method::FixedPointSum | Method::KulischSum | Method::Summary => return None,
            Method::FixedPointMoments | Method::KulischMoments => return None,
        };
        Some(State { bytes, capacity_log2, always_settles })
    }

    // What follows only adds ways that are faster, so a reducer that is not named does without them.

    /// Whether it is used so often, and is so light, that traversals have special forms for it.
    pub fn is_common(self) -> bool {
        let Self { method, element, .. } = self;
        // Those traversals take so few elements that the short reducer serves the narrow floats.
        matches!(
            (method, element),
            (Method::ShortIntegerSum | Method::ShortFloatSum, _) | (Method::FloatSum, Type::F32)
        ) || (method == Method::Extreme && element != Type::U64)
    }

    /// Whether it has a direct rounding to the elements' own type.
    pub fn rounds_directly(self) -> bool {
        matches!(self.method, Method::Extreme | Method::ShortIntegerSum | Method::FloatSum | Method::ShortFloatSum)
            || (self.method == Method::IntegerSum && self.short().is_none())
    }

    /// The float type to which it has a direct rounding, besides any to the elements' own type.
    pub fn direct_float(self) -> Option<Type> {
        match (self.method, self.element) {
            _ if self.sifts => None,
            (Method::ShortIntegerSum, _) | (Method::FloatSum, Type::F16 | Type::Bf16) => Some(Type::F32),
            (method, _) => (method == Method::DoubleSum).then_some(Type::F64),
        }
    }

    /// A lighter reducer that gives the same results within its capacity, where they have the elements' type and no NaN
    /// is skipped.
    pub fn short(self) -> Option<Self> {
        let pairs = [(Method::IntegerSum, Method::ShortIntegerSum), (Method::FloatSum, Method::ShortFloatSum)];
        let (_, method) = pairs.into_iter().find(|&(general, _)| general == self.method)?;
        method.types().contains(&self.element).then_some(Self { method, ..self })
    }

    /// The short reducer, if it also serves every other job within its capacity.
    pub fn replacement(self) -> Option<Self> {
        self.short().filter(|short| short.method != Method::ShortFloatSum)
    }

    /// The reducer that merges this one's partial results. Sums with the same state share one, since their last step
    /// takes the formats at run time.
    pub fn merger(self) -> Self {
        let element = match (self.method, self.element) {
            (Method::IntegerSum, Type::U8 | Type::U16) => Type::U16,
            (Method::IntegerSum, _) => Type::U64,
            (Method::FloatSum | Method::FloatMoments, _) => Type::F32,
            (Method::DoubleSum | Method::DoubleMoments, _) => Type::F64,
            (_, element) => element,
        };
        Self { element, ..self }
    }
}

/// The C++ type.
impl fmt::Display for Reducer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}<{:?}>", self.method, self.element)
    }
}
