//! What a sum-like op adds for each element.

use num_traits::Signed;

use super::Number;

/// Turns an element into a term. Every sum on the host is generic over this, so one implementation serves all types.
///
/// A term must be zero or have its element's magnitude, since the sums choose their widths and error bounds from the
/// elements. An op with larger terms, such as squares, needs reducers of its own.
pub trait Summand: Copy + Sync {
    /// Whether each term is its element, so that loops which add up elements serve.
    const IS_IDENTITY: bool = false;

    fn exact(element: Number) -> Number;

    /// The same in one of the processor's types, which has room for the term.
    fn native<T: Signed>(element: T) -> T;
}

/// The element itself.
#[derive(Clone, Copy)]
pub struct Identity;

impl Summand for Identity {
    const IS_IDENTITY: bool = true;

    #[inline(always)]
    fn exact(element: Number) -> Number {
        element
    }

    #[inline(always)]
    fn native<T: Signed>(element: T) -> T {
        element
    }
}
