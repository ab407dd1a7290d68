//! What kind of memory each of the caller's buffers is, and where a GPU finds it.

use std::ops::Range;

use cudarc::driver::sys::CUpointer_attribute::*;
use cudarc::driver::sys::CUresult::*;

use super::pointer::{Byte, Kind, attribute, host_can_read};
use crate::backend::cuda::driver::{self, Device, Failure, Owner, Session, Site, is_capturing};
use crate::error::{Error, Result, ensure, error};
use crate::problem::{Map, Part, Problem, Sieve};

/// The driver aligns allocations to this, so none starts inside such a block.
const ALLOCATION_ALIGNMENT: usize = 256;

/// One of the caller's buffers.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// The argument's name, for messages.
    pub name: &'static str,
    pub address: usize,
    pub kind: Kind,
    pub owner: Owner,
}

/// The buffers of a problem. The input is `None` where it has no elements.
#[derive(Clone, Copy, Debug)]
pub struct Buffers {
    pub input: Option<Buffer>,
    /// On the input's side.
    pub mask: Option<Buffer>,
    pub values: Option<Buffer>,
    pub indices: Option<Buffer>,
}

impl Buffers {
    /// `None` while this process does not use CUDA, when all memory is pageable.
    #[inline(always)]
    pub fn locate(problem: &Problem) -> Result<Option<Self>> {
        if !driver::is_loaded()? {
            return Ok(None);
        }
        let extents =
            [problem.input_extent(), problem.mask_extent(), problem.values_extent(), problem.indices_extent()];
        Self::pageable(problem).identified(extents)
    }

    /// As [`Self::locate`], for a part with elements. Its accumulators are not among the buffers.
    pub fn locate_part(part: &Part) -> Result<Option<Self>> {
        if !driver::is_loaded()? {
            return Ok(None);
        }
        Self::pageable_part(part).identified([part.input_extent(), part.mask_extent(), None, None])
    }

    #[inline(always)]
    fn identified(mut self, extents: [Option<Range<usize>>; 4]) -> Result<Option<Self>> {
        for (buffer, extent) in
            [&mut self.input, &mut self.mask, &mut self.values, &mut self.indices].into_iter().zip(extents)
        {
            if let Some((buffer, extent)) = buffer.as_mut().zip(extent)
                && !buffer.identify(extent)?
            {
                return Ok(None);
            }
        }
        Ok(Some(self))
    }

    /// Refuses a mask that is not on the input's side.
    pub fn check_mask(&self) -> Result<()> {
        let Some((input, mask)) = self.input.zip(self.mask) else { return Ok(()) };
        let side = |buffer: Buffer| if buffer.is_on_gpu() { "GPU" } else { "host" };
        ensure!(
            input.is_on_gpu() == mask.is_on_gpu(),
            Argument,
            "input.mask.data is {:#x}, in {} memory, but input.data is in {} memory; they must lie on the same side",
            mask.address,
            side(mask),
            side(input)
        );
        Ok(())
    }

    pub fn pageable_part(part: &Part) -> Self {
        Self::pageable_input(part.data, part.map())
    }

    fn pageable_input(data: usize, map: Option<&Map>) -> Self {
        Self {
            input: Some(Buffer::pageable("input.data", map.map_or(data, |map| map.data))),
            mask: map.and_then(|map| map.mask).map(|mask| Buffer::pageable("input.mask.data", mask)),
            values: None,
            indices: None,
        }
    }

    #[inline]
    pub fn find_graph_memory(&mut self, stream: usize) {
        for buffer in self.input.iter_mut().chain(&mut self.mask).chain(&mut self.values).chain(&mut self.indices) {
            buffer.find_graph_memory(stream);
        }
    }

    pub fn pageable(problem: &Problem) -> Self {
        let Self { input, mask, .. } = Self::pageable_input(problem.data, problem.map());
        Self {
            input: input.filter(|_| problem.has_elements()),
            mask,
            values: problem.values.map(|address| Buffer::pageable("output.values", address)),
            indices: problem.indices.map(|address| Buffer::pageable("output.indices", address)),
        }
    }

    /// Whether each is of the same kind as the other's, and has the same owner.
    pub fn are_like(&self, other: &Self) -> bool {
        let place = |buffer: &Buffer| (buffer.kind, buffer.owner.device, buffer.owner.context);
        self.iter().map(place).eq(other.iter().map(place))
    }

    /// Those of another problem with the same input, whose outputs are like these.
    pub fn moved_to(&self, problem: &Problem) -> Self {
        let moved = |buffer: Option<Buffer>, to: Option<usize>| Some(Buffer { address: to?, ..buffer? });
        Self { values: moved(self.values, problem.values), indices: moved(self.indices, problem.indices), ..*self }
    }

    /// Gives a problem's `data` and its sieve the addresses at which the session's kernels read the input in place.
    #[inline]
    pub fn reach_input(&self, session: &Session, data: &mut usize, sieve: &mut Option<Sieve>) -> Result<()> {
        let distance = |buffer: Option<Buffer>| -> Result<usize> {
            buffer.map_or(Ok(0), |buffer| Ok(buffer.input_address(session)?.wrapping_sub(buffer.address)))
        };
        let (to_input, to_mask) = (distance(self.input)?, distance(self.mask)?);
        let map = sieve.as_mut().and_then(|sieve| sieve.map.as_mut());
        *data = data.wrapping_add(map.map_or(to_input, |map| map.shift(to_input, to_mask)));
        Ok(())
    }

    /// The input, or without elements an output.
    pub fn first(&self) -> &Buffer {
        self.iter().next().expect("a call has a buffer")
    }

    /// Where a GPU call on these buffers runs, unless its stream names a context.
    pub fn site_of_gpu_call(&self) -> Site {
        self.first().site().unwrap_or(Site::CurrentOr(Owner::device(0)))
    }

    /// The input first.
    pub fn iter(&self) -> impl Iterator<Item = &Buffer> {
        self.input.iter().chain(&self.mask).chain(&self.values).chain(&self.indices)
    }
}

impl Buffer {
    pub fn locate(name: &'static str, extent: Range<usize>) -> Result<Self> {
        let mut buffer = Self::pageable(name, extent.start);
        if driver::is_loaded()? {
            buffer.identify(extent)?;
        }
        Ok(buffer)
    }

    fn pageable(name: &'static str, address: usize) -> Self {
        Self { name, address, kind: Kind::Pageable, owner: Owner::device(0) }
    }

    /// Marks a buffer that a graph allocates. On a capturing stream, that is an address which the driver does not know
    /// and the host cannot read. The capture's own nodes would not tell, since the allocation may be another graph's.
    #[inline]
    pub fn find_graph_memory(&mut self, stream: usize) {
        // A failure will come again, and be reported, when the call uses the stream.
        if self.kind == Kind::Pageable && is_capturing(stream).unwrap_or(true) && !host_can_read(self.address) {
            self.kind = Kind::Graph;
        }
    }

    pub fn is_on_gpu(&self) -> bool {
        matches!(self.kind, Kind::Device | Kind::Managed | Kind::Graph)
    }

    /// Whether the host would fault on it while any kernel runs, even one that does not use it.
    pub fn is_closed_by_kernels(&self) -> Result<bool> {
        Ok(self.kind == Kind::Managed && !Device::get(self.owner.device)?.shares_managed_memory)
    }

    /// Waits for any kernels that keep the host from touching it.
    pub fn open_to_host(&self) -> Result<()> {
        if self.is_closed_by_kernels()? { driver::wait_for_all(self.owner) } else { Ok(()) }
    }

    /// The GPU that holds the buffer, where that is known.
    fn site(&self) -> Option<Site> {
        matches!(self.kind, Kind::Device | Kind::Managed).then_some(Site::With(self.owner))
    }

    /// The buffer's address for the session's kernels, if they can reach it.
    pub fn address_for(&self, session: &Session) -> Result<Option<usize>> {
        match self.kind {
            Kind::Pageable | Kind::PartlyPinned => return Ok(None),
            Kind::Managed | Kind::Graph => return Ok(Some(self.address)),
            Kind::Device if session.holds(self.owner) => return Ok(Some(self.address)),
            Kind::Device | Kind::Pinned => {}
        }
        // Memory from a pool or a mapping has an address on every GPU, so only its access flags tell.
        let address = attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, self.address)? as usize;
        let is_foreign = self.kind == Kind::Device && self.owner.device != session.device.ordinal;
        let reachable =
            address != 0 && (!is_foreign || attribute(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, self.address)? != 0);
        Ok(reachable.then_some(address))
    }

    /// As [`Self::address_for`], for input that the kernels must read in place.
    fn input_address(&self, session: &Session) -> Result<usize> {
        self.address_for(session)?
            .ok_or_else(|| self.out_of_reach(session, "pass a stream of the memory's own context"))
    }

    pub fn out_of_reach(&self, session: &Session, remedy: &str) -> Error {
        error!(
            Argument,
            "{} is {:#x}, which belongs to GPU {}, but the call runs on GPU {} in a context that cannot reach it; \
             {remedy}, or enable peer access",
            self.name,
            self.address,
            self.owner.device,
            session.device.ordinal
        )
    }

    /// Fills in the kind and the owner. False where the driver is not running, and so knows no memory.
    fn identify(&mut self, extent: Range<usize>) -> Result<bool> {
        let (first, last) = (extent.start, extent.end - 1);
        let low = match Byte::at(first) {
            Ok(byte) => byte,
            Err(failure) if failure.is(CUDA_ERROR_NOT_INITIALIZED) || failure.is(CUDA_ERROR_STUB_LIBRARY) => {
                return Ok(false);
            }
            Err(failure) if failure.code == Failure::MISSING => return Ok(false),
            // A dead driver must not stop CPU calls, but GPU memory must not be taken for the host's either.
            Err(failure) if failure.is_final() && host_can_read(first) => return Ok(true),
            Err(failure) => return Err(failure.into()),
        };
        driver::note_in_use();
        let near = |a: usize, b: usize| a / ALLOCATION_ALIGNMENT == b / ALLOCATION_ALIGNMENT;
        let is_within = match low.kind {
            Kind::Pageable => near(first, last),
            // Memory without a context may be a mapping, whose range is all that is reserved, mapped or not.
            _ => !low.owner.context.is_null() && last.wrapping_sub(low.base) < low.size,
        };
        let high = if is_within { low } else { Byte::at(last)? };
        let mut known = if low.kind == Kind::Pageable { high } else { low };
        if known.kind == Kind::Pageable && !near(first, self.address) && !near(last, self.address) {
            known = Byte::at(self.address)?;
        }
        (self.kind, self.owner) = (known.kind, known.owner);

        let on_gpu = |byte: &Byte| matches!(byte.kind, Kind::Device | Kind::Managed);
        if on_gpu(&known) || on_gpu(&high) {
            let (end, at) = if on_gpu(&low) { ("last", last) } else { ("first", first) };
            ensure!(
                on_gpu(&low) && on_gpu(&high),
                Argument,
                "{} is {:#x} and spans {} bytes of GPU memory, but its {end} byte, at {at:#x}, lies outside any \
                 allocation; check its sizes and strides",
                self.name,
                self.address,
                extent.len()
            );
        } else if self.kind == Kind::Pinned
            && (low.kind != high.kind || low.kind != Kind::Pinned || low.base != high.base)
        {
            self.kind = Kind::PartlyPinned;
        }
        Ok(true)
    }
}

/// Where to wait for these buffers or copy between them. `None` if CUDA knows none of them.
pub fn site_of<'a>(buffers: impl Iterator<Item = &'a Buffer>) -> Option<Site> {
    let buffer = buffers.filter(|buffer| buffer.kind != Kind::Pageable).min_by_key(|buffer| !buffer.is_on_gpu())?;
    Some(buffer.site().unwrap_or(Site::CurrentOr(buffer.owner)))
}
