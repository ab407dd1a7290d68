//! Strided elements in a buffer, with guard values in every gap and around them.

use crate::buffer::{Buffer, Side};

/// Batch, rows, columns, channels.
pub type Shape = [usize; 4];

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// In elements, in the order of a [`Shape`].
    pub strides: [isize; 4],
    /// Guard elements before and after. With none, the elements touch that end of their allocation.
    pub margins: [usize; 2],
}

impl Layout {
    /// Keeps the alignment of every vector load.
    pub const MARGINS: [usize; 2] = [128, 128];

    pub fn packed(shape: Shape) -> Self {
        Self::nested(shape, [3, 2, 1, 0], |_, packed| packed)
    }

    /// `order` lists the axes from the innermost. `stride` takes an axis and the least stride that it could have.
    pub fn nested(shape: Shape, order: [usize; 4], mut stride: impl FnMut(usize, usize) -> usize) -> Self {
        let (mut strides, mut least) = ([0; 4], 1);
        for axis in order {
            let chosen = stride(axis, least);
            strides[axis] = chosen as isize;
            least = chosen * shape[axis];
        }
        Self { strides, margins: Self::MARGINS }
    }
}

pub struct Region {
    buffer: Buffer,
    /// What was put in the buffer.
    image: Vec<u8>,
    shape: Shape,
    strides: [isize; 4],
    width: usize,
    /// Where the first element stands, in elements.
    origin: usize,
}

impl Region {
    /// Elements of `width` bytes. Whatever `elements` does not fill holds `guard`.
    pub fn new(side: Side, width: usize, shape: Shape, layout: Layout, guard: u64, elements: &[u64]) -> Self {
        let Layout { strides, margins: [before, after] } = layout;
        let reach = |sign: isize| -> usize {
            (0..4).map(|axis| shape[axis].saturating_sub(1) * (sign * strides[axis]).max(0) as usize).sum()
        };
        let origin = before + reach(-1);
        let len = origin + reach(1) + usize::from(!shape.contains(&0)) + after;
        let image = guard.to_le_bytes()[..width].repeat(len);
        let buffer = Buffer::new(side, image.len(), after == 0);
        let mut region = Self { buffer, image: Vec::new(), shape, strides, width, origin };
        region.image = region.scatter(image, elements);
        region.buffer.write(0, &region.image);
        region
    }

    pub fn pointer<T>(&self) -> *mut T {
        self.buffer.at(self.origin * self.width)
    }

    /// The elements as they were put in. Where several share an address, the last has replaced the others.
    pub fn elements(&self) -> Vec<u64> {
        self.gather(&self.image)
    }

    /// The elements as they are now, or `None` if a guard has changed.
    pub fn written(&self) -> Option<Vec<u64>> {
        let now = self.buffer.read();
        let elements = self.gather(&now);
        (self.scatter(self.image.clone(), &elements) == now).then_some(elements)
    }

    pub fn is_untouched(&self) -> bool {
        self.buffer.read() == self.image
    }

    /// Visits each element's bytes, in packed order.
    fn for_each(&self, mut visit: impl FnMut(std::ops::Range<usize>)) {
        let steps = |axis: usize| (0..self.shape[axis] as isize).map(move |i| i * self.strides[axis]);
        for row in steps(0).flat_map(|matrix| steps(1).map(move |row| matrix + row)) {
            for col in steps(2) {
                for channel in steps(3) {
                    let at = self.origin.wrapping_add_signed(row + col + channel) * self.width;
                    visit(at..at + self.width);
                }
            }
        }
    }

    fn scatter(&self, mut image: Vec<u8>, elements: &[u64]) -> Vec<u8> {
        let mut elements = elements.iter();
        self.for_each(|bytes| {
            let source = elements.next().into_iter().flat_map(|element| element.to_le_bytes());
            image[bytes].iter_mut().zip(source).for_each(|(to, byte)| *to = byte);
        });
        image
    }

    fn gather(&self, image: &[u8]) -> Vec<u64> {
        let mut elements = Vec::with_capacity(self.shape.iter().product());
        self.for_each(|bytes| elements.push(image[bytes].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))));
        elements
    }
}
