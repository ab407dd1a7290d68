//! Finds an element's mask byte, and the element that a border repeats, from its address alone.
//!
//! So a problem has one stride for each axis, and is cut and rearranged without regard to masks and borders. Where the
//! real addresses would not tell the elements apart, or where a border adds elements, the problem gets the addresses of
//! a packed matrix that exists nowhere.

use super::footprint::Footprint;
use super::{Axis, Dtype, count_of};
use crate::error::{Result, ensure};

/// Where a matrix starts that exists nowhere. It suits any alignment.
const VIRTUAL_ORIGIN: usize = 1 << 12;
const MOST_VIRTUAL_BYTES: usize = 1 << 62;

/// What the padding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// An element's bits.
    Constant(u64),
    Replicate,
    Symmetric,
    Reflect101,
    Wrap,
}

/// A byte for each element. The strides are in the order of the input's axes, and 0 where one byte serves a whole axis.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    pub data: usize,
    pub strides: [isize; 4],
}

/// The element at the positions `p` of the extended matrix has the address `origin + Σ p[a] * axes[a].pitch`.
#[derive(Clone, Copy, Debug)]
pub struct Map {
    pub origin: usize,
    /// Where the first real element lies, and its mask byte.
    pub data: usize,
    pub mask: Option<usize>,
    pub border: Option<Border>,
    /// Whether each element lies at its address.
    pub is_in_place: bool,
    /// The caller's channels, columns, rows and batch.
    pub axes: [MapAxis; 4],
    /// Their numbers, the greatest pitch first.
    order: [u8; 4],
}

#[derive(Clone, Copy, Debug)]
pub struct MapAxis {
    /// More than the faster axes reach together; or 0, where all the positions are alike.
    pub pitch: usize,
    /// The positions of the border before the real elements, and their number.
    pub before: usize,
    pub len: usize,
    pub stride: isize,
    pub mask_stride: isize,
}

/// What an address stands for.
#[cfg(test)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The address of an element, and that of its mask byte. Without a mask, the second means nothing.
    Memory {
        data: usize,
        mask: usize,
    },
    Constant(u64),
}

impl Border {
    /// Which of `len` elements stands at a position that counts from the first. `None` where the constant does.
    #[inline]
    pub fn repeats(self, position: isize, len: usize) -> Option<usize> {
        if (0..len as isize).contains(&position) {
            return Some(position as usize);
        }
        if let Self::Constant(_) = self {
            return None;
        }
        let Some((period, turn)) = self.folding(len) else { return Some(if position < 0 { 0 } else { len - 1 }) };
        let position = (position as i128).rem_euclid(period as i128) as usize;
        Some(if position < len { position } else { turn - position })
    }

    /// The period in which `len` elements repeat, and what two positions within it that mirror each other add up to.
    #[inline]
    pub fn folding(self, len: usize) -> Option<(usize, usize)> {
        match self {
            Self::Constant(_) | Self::Replicate => None,
            Self::Symmetric => Some((2 * len, 2 * len - 1)),
            Self::Reflect101 => Some(((2 * len - 2).max(1), 2 * len - 2)),
            Self::Wrap => Some((len, 0)),
        }
    }
}

impl Map {
    /// Takes some elements along kept axes, with the pads before and after each. Makes `data` and the axes those of the
    /// extended matrix.
    pub(super) fn new(
        (data, axes): (&mut usize, &mut [Axis; 4]),
        dtype: Dtype,
        mask: Option<Mask>,
        border: Option<Border>,
        pads: [[usize; 2]; 4],
    ) -> Result<Self> {
        let mask_strides = mask.map_or([0; 4], |mask| mask.strides);
        let mut order = [0, 1, 2, 3];
        order.sort_unstable_by_key(|&axis| axes[usize::from(axis)].stride.unsigned_abs().wrapping_sub(1));
        let mut map = Self {
            origin: *data,
            data: *data,
            mask: mask.map(|mask| mask.data),
            border,
            is_in_place: border.is_none(),
            axes: std::array::from_fn(|axis| MapAxis {
                pitch: axes[axis].stride.unsigned_abs(),
                before: pads[axis][0],
                len: axes[axis].len,
                stride: axes[axis].stride,
                mask_stride: mask_strides[axis],
            }),
            order,
        };
        let is_constant = matches!(border, Some(Border::Constant(_)));
        let varies =
            |axis: usize| (axes[axis].stride, mask_strides[axis]) != (0, 0) || is_constant && pads[axis] != [0; 2];
        let (varies, mut reach) = ([0, 1, 2, 3].map(varies), dtype.size());
        let varying = || order.into_iter().map(usize::from).filter(|&axis| varies[axis]);
        for axis in varying().map(|axis| map.axes[axis]) {
            map.is_in_place &= axis.pitch >= reach;
            reach += (axis.len - 1) * axis.pitch;
        }

        if map.is_in_place {
            map.turn_forwards();
        } else {
            (map.origin, *data) = (VIRTUAL_ORIGIN, VIRTUAL_ORIGIN);
            let mut pitch = dtype.size();
            for (axis, [before, after]) in axes.iter_mut().zip(pads) {
                *axis = Axis::kept(before + axis.len + after, 0);
            }
            for axis in varying() {
                (map.axes[axis].pitch, axes[axis].stride) = (pitch, pitch as isize);
                pitch = pitch.saturating_mul(axes[axis].len);
            }
            let cause = if border.is_some() { "window.border" } else { "input.mask" };
            ensure!(
                pitch <= MOST_VIRTUAL_BYTES && count_of(&axes.map(|axis| axis.len)).is_some(),
                Argument,
                "{cause} is set, but with its padding and its broadcasts the input has over 2^62 bytes"
            );
        }
        map.order.sort_unstable_by_key(|&axis| usize::MAX - map.axes[usize::from(axis)].pitch);
        Ok(map)
    }

    /// Counts the positions from the lowest address. A buffer that leaves the address space is refused later.
    fn turn_forwards(&mut self) {
        for axis in self.axes.iter_mut().filter(|axis| axis.stride < 0) {
            let last = axis.len as isize - 1;
            self.data = self.data.wrapping_add_signed(last * axis.stride);
            self.mask = self.mask.map(|mask| mask.wrapping_add_signed(last * axis.mask_stride));
            (axis.stride, axis.mask_stride) = (-axis.stride, -axis.mask_stride);
        }
        self.origin = self.data;
    }

    /// The axes whose positions differ, the slowest first.
    #[inline]
    pub fn digits(&self) -> impl DoubleEndedIterator<Item = &MapAxis> + Clone {
        self.order.iter().map(|&axis| &self.axes[usize::from(axis)]).filter(|axis| axis.pitch > 0)
    }

    /// Takes the address of one of the extended matrix's elements. The back ends' faster ways are held against this.
    #[cfg(test)]
    pub fn locate(&self, address: usize) -> Location {
        let (mut rest, mut data, mut mask) = (address - self.origin, self.data, self.mask.unwrap_or(0));
        for axis in self.digits() {
            let position = (rest / axis.pitch) as isize - axis.before as isize;
            rest %= axis.pitch;
            let position = match (self.border.unwrap_or(Border::Replicate).repeats(position, axis.len), self.border) {
                (Some(position), _) => position as isize,
                (None, Some(Border::Constant(bits))) => return Location::Constant(bits),
                (None, _) => unreachable!("every other border repeats an element"),
            };
            data = data.wrapping_add_signed(position * axis.stride);
            mask = mask.wrapping_add_signed(position * axis.mask_stride);
        }
        Location::Memory { data, mask }
    }

    /// For `len` packed elements, with their mask bytes packed alike.
    pub fn packed(data: usize, dtype: Dtype, len: usize, mask: usize) -> Self {
        let unit = MapAxis { pitch: 0, before: 0, len: 1, stride: 0, mask_stride: 0 };
        let all = MapAxis { pitch: dtype.size(), len, stride: dtype.size() as isize, mask_stride: 1, ..unit };
        let (axes, order) = ([all, unit, unit, unit], [0, 1, 2, 3]);
        Self { origin: data, data, mask: Some(mask), border: None, is_in_place: true, axes, order }
    }

    /// Takes the elements and the mask bytes to lie so much further on, and returns what that adds to an address.
    pub fn shift(&mut self, data: usize, mask: usize) -> usize {
        let addresses = if self.is_in_place { data } else { 0 };
        self.mask = self.mask.map(|own| own.wrapping_add(mask));
        (self.origin, self.data) = (self.origin.wrapping_add(addresses), self.data.wrapping_add(data));
        addresses
    }

    /// The real elements.
    pub(super) fn footprint(&self, dtype: Dtype) -> Footprint {
        Footprint { origin: self.data, item_size: dtype.size(), axes: self.axes.map(|axis| (axis.len, axis.stride)) }
    }

    pub(super) fn mask_footprint(&self) -> Option<Footprint> {
        let axes = self.axes.map(|axis| (axis.len, axis.mask_stride));
        self.mask.map(|origin| Footprint { origin, item_size: 1, axes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_border_may_be_wider_than_its_axis() {
        let line =
            |border: Border, len| (-5..len as isize + 4).map(move |position| border.repeats(position, len).unwrap());
        assert!(line(Border::Replicate, 3).eq([0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2]));
        assert!(line(Border::Symmetric, 3).eq([1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0]));
        assert!(line(Border::Reflect101, 3).eq([1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2]));
        assert!(line(Border::Wrap, 3).eq([1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0]));
        assert!(line(Border::Reflect101, 1).all(|element| element == 0));
    }

    #[test]
    fn every_address_leads_to_its_element_and_its_mask_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut in_place = 0;
        for _ in 0..5000 {
            let lens = [(); 4].map(|()| random.usize(1..4));
            let mut stride = |len| if len > 1 { random.isize(-4..5).pow(3) } else { 0 };
            let (strides, mask) = (lens.map(|len| 2 * stride(len)), Mask { data: 9000, strides: lens.map(stride) });
            let (mut data, mut axes) = (5000, [0, 1, 2, 3].map(|axis| Axis::kept(lens[axis], strides[axis])));
            let map = Map::new((&mut data, &mut axes), Dtype::U16, Some(mask), None, [[0; 2]; 4]).unwrap();
            let at = lens.map(|len| random.usize(..len) as isize);
            let moved = |from: usize, by: [isize; 4]| from.wrapping_add_signed((0..4).map(|a| at[a] * by[a]).sum());
            let expected = Location::Memory { data: moved(5000, strides), mask: moved(mask.data, mask.strides) };
            assert_eq!(map.locate(moved(data, axes.map(|axis| axis.stride))), expected, "{map:?}");
            in_place += usize::from(map.is_in_place);
        }
        assert!((1000..4000).contains(&in_place), "{in_place}");
    }
}
