//! States side by side in work space, as a traversal sees them: bytes of a known layout.

use bytemuck::Pod;

use super::buffer::Buffer;
use super::tuning::CACHE_LINE;
use crate::error::Result;

/// Each field of a state has a plane of its own, so that it loads as a vector.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub field_bytes: usize,
    pub planes: usize,
}

impl Layout {
    pub fn state_bytes(self) -> usize {
        self.field_bytes * self.planes
    }
}

/// The states from some state on, up to the end of their buffer.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    bytes: &'a [u8],
    layout: Layout,
    plane_stride: usize,
}

pub struct LineMut<'a> {
    bytes: &'a mut [u8],
    layout: Layout,
    plane_stride: usize,
}

impl<'a> Line<'a> {
    /// The planes share the bytes evenly.
    pub fn packed(bytes: &'a [u8], layout: Layout) -> Self {
        Self { plane_stride: bytes.len() / layout.planes, bytes, layout }
    }

    #[inline(always)]
    pub fn skip(self, states: usize) -> Self {
        Self { bytes: &self.bytes[states * self.layout.field_bytes..], ..self }
    }

    #[inline(always)]
    pub fn skip_planes(self, planes: usize) -> Self {
        Self {
            bytes: self.plane(planes),
            layout: Layout { planes: self.layout.planes - planes, ..self.layout },
            ..self
        }
    }

    /// The bytes from a plane's first field on.
    #[inline(always)]
    pub fn plane(self, plane: usize) -> &'a [u8] {
        &self.bytes[plane * self.plane_stride..]
    }

    pub fn field_bytes(self) -> usize {
        self.layout.field_bytes
    }

    /// In bytes.
    pub fn plane_stride(self) -> usize {
        self.plane_stride
    }

    /// As [`Self::plane`], typed.
    #[inline(always)]
    pub fn fields<T: Pod>(self, plane: usize) -> &'a [T] {
        bytemuck::cast_slice(self.plane(plane))
    }
}

impl<'a> LineMut<'a> {
    /// The planes share the bytes evenly.
    pub fn packed(bytes: &'a mut [u8], layout: Layout) -> Self {
        Self { plane_stride: bytes.len() / layout.planes, bytes, layout }
    }

    #[inline(always)]
    pub fn as_line(&self) -> Line<'_> {
        Line { bytes: self.bytes, layout: self.layout, plane_stride: self.plane_stride }
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> LineMut<'_> {
        self.skip(0)
    }

    #[inline(always)]
    pub fn skip(&mut self, states: usize) -> LineMut<'_> {
        LineMut { bytes: &mut self.bytes[states * self.layout.field_bytes..], ..*self }
    }

    #[inline(always)]
    pub fn skip_planes(&mut self, planes: usize) -> LineMut<'_> {
        let layout = Layout { planes: self.layout.planes - planes, ..self.layout };
        LineMut { bytes: &mut self.bytes[planes * self.plane_stride..], layout, plane_stride: self.plane_stride }
    }

    /// The bytes from a plane's first field on.
    #[inline(always)]
    pub fn plane(&mut self, plane: usize) -> &mut [u8] {
        &mut self.bytes[plane * self.plane_stride..]
    }

    /// As [`Self::plane`], typed.
    #[inline(always)]
    pub fn fields<T: Pod>(&mut self, plane: usize) -> &mut [T] {
        bytemuck::cast_slice_mut(self.plane(plane))
    }

    /// The first plane's bytes, and the line of the planes that follow it.
    #[inline(always)]
    pub fn split_first_plane(self) -> (&'a mut [u8], Self) {
        let (first, bytes) = self.bytes.split_at_mut(self.plane_stride);
        (first, Self { bytes, ..self })
    }

    #[inline(always)]
    pub fn into_bytes(self) -> &'a mut [u8] {
        self.bytes
    }

    /// Makes the first states those of no elements.
    pub fn clear(&mut self, states: usize) {
        let bytes = states * self.layout.field_bytes;
        (0..self.layout.planes).for_each(|plane| self.plane(plane)[..bytes].fill(0));
    }

    pub fn copy_from(&mut self, from: Line, states: usize) {
        let bytes = states * self.layout.field_bytes;
        (0..self.layout.planes)
            .for_each(|plane| self.plane(plane)[..bytes].copy_from_slice(&from.plane(plane)[..bytes]));
    }

    /// Copies to the line's start the states that lie `distance` further on.
    pub fn copy_back(&mut self, distance: usize, states: usize) {
        let from = distance * self.layout.field_bytes..(distance + states) * self.layout.field_bytes;
        (0..self.layout.planes).for_each(|plane| self.plane(plane).copy_within(from.clone(), 0));
    }
}

/// Work space for one line.
#[derive(Default)]
pub struct LineBuffer {
    buffer: Buffer,
    layout: Layout,
    plane_stride: usize,
}

impl LineBuffer {
    /// Room for this many states, whose values are arbitrary.
    #[inline]
    pub fn fresh(&mut self, layout: Layout, states: usize) -> Result<LineMut<'_>> {
        // An odd number of cache lines keeps the planes in different sets of the cache.
        let plane_stride = ((states * layout.field_bytes).div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
        (self.layout, self.plane_stride) = (layout, plane_stride);
        Ok(LineMut { bytes: self.buffer.items(plane_stride * layout.planes)?, layout, plane_stride })
    }

    /// What was written to the last [`Self::fresh`] line.
    #[inline]
    pub fn line(&self) -> Line<'_> {
        Line {
            bytes: &self.buffer.contents()[..self.plane_stride * self.layout.planes],
            layout: self.layout,
            plane_stride: self.plane_stride,
        }
    }
}
