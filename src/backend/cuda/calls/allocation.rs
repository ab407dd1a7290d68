//! Allocates, frees and copies GPU memory for programs that are built without CUDA.

use std::ops::Range;
use std::ptr;

use cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_VALUE;

use super::devices::on_device;
use crate::backend::cuda::driver::{self, Session, Site, written};
use crate::backend::cuda::memory::{Buffer, Kind, Lease, Side, site_of};
use crate::backend::environment;
use crate::backend::options::Options;
use crate::error::{ErrorKind, Result, ensure, error};

/// No bytes give NULL.
pub fn device_alloc(device: i32, bytes: usize) -> Result<usize> {
    check_size(bytes)?;
    let mut address = 0;
    let outcome = on_device(device, |_| {
        if bytes > 0 {
            // SAFETY: the driver writes one address.
            address = written(|address| unsafe { driver::cuMemAlloc_v2(address, bytes) })?;
        }
        Ok(address)
    });
    outcome.map_err(|cause| {
        // SAFETY: the caller never sees an address from before a failure to leave the context.
        let _ = unsafe { device_free(address) };
        match cause.kind {
            ErrorKind::OutOfMemory => error!(OutOfMemory, "bytes is {bytes}, more than GPU {device} has free: {cause}"),
            _ => cause,
        }
    })
}

/// # Safety
/// Nothing uses the memory afterwards.
pub unsafe fn device_free(address: usize) -> Result<()> {
    if address == 0 {
        return Ok(());
    }
    let foreign =
        || error!(Argument, "pointer is {address:#x}, but must be one that matreduce_device_alloc gave, not yet freed");
    let buffer = Buffer::locate("pointer", extent("pointer", address, 1)?)?;
    if !buffer.is_on_gpu() {
        return Err(foreign());
    }
    Session::enter(&Options::default(), Site::With(buffer.owner), |_| {
        // SAFETY: the caller gives the memory up, and the driver refuses an address that starts no allocation.
        let freed = unsafe { driver::cuMemFree_v2(address) };
        freed.map_err(|failure| if failure.is(CUDA_ERROR_INVALID_VALUE) { foreign() } else { failure.into() })
    })
}

/// Ordered on the legacy default stream, if CUDA knows either buffer.
///
/// # Safety
/// Both buffers hold `bytes` bytes.
pub unsafe fn copy(to: usize, from: usize, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    check_size(bytes)?;
    let (to_extent, from_extent) = (extent("to", to, bytes)?, extent("from", from, bytes)?);
    ensure!(
        to.abs_diff(from) >= bytes,
        Argument,
        "to is {to:#x}, which overlaps the {bytes} bytes of from at {from:#x}; they must share no byte"
    );
    let buffers = [Buffer::locate("from", from_extent)?, Buffer::locate("to", to_extent)?];
    if let Some(site) = site_of(buffers.iter()) {
        if buffers.iter().any(Buffer::is_on_gpu) {
            let is_partly_pinned = buffers.iter().any(|buffer| buffer.kind == Kind::PartlyPinned);
            // SAFETY: the caller promises both buffers, and the session waits for the copy.
            return Session::run(&Options::default(), site, |session| unsafe {
                match is_partly_pinned {
                    true => copy_in_pieces(session, to, from, bytes, buffers[1].is_on_gpu()),
                    false => Ok(session.copy(to, from, bytes)?),
                }
            });
        }
        Session::run(&Options::default(), site, |session| Ok(session.wait()?))?;
    }
    // SAFETY: the caller promises both buffers, which are host memory and apart.
    unsafe { copy_on_host(to, from, bytes) };
    Ok(())
}

/// Through a pinned buffer, since the driver refuses host memory that runs on beyond its registration.
///
/// # Safety
/// Both buffers hold `bytes` bytes. `to` is on a GPU and `from` on the host, or without `to_gpu` the reverse.
unsafe fn copy_in_pieces(session: &Session, to: usize, from: usize, bytes: usize, to_gpu: bool) -> Result<()> {
    let pinned = Lease::new(session, Side::Pinned, bytes.min(environment::staging_bytes()?))?;
    session.wait()?;
    for start in (0..bytes).step_by(pinned.bytes()) {
        let bytes = pinned.bytes().min(bytes - start);
        for (to, from, on_host) in [(pinned.address(), from + start, to_gpu), (to + start, pinned.address(), !to_gpu)] {
            // SAFETY: the caller promises both buffers, and each step is complete before the next.
            unsafe {
                if on_host {
                    copy_on_host(to, from, bytes);
                } else {
                    session.copy(to, from, bytes)?;
                    session.wait()?;
                }
            }
        }
    }
    Ok(())
}

/// # Safety
/// Both buffers are host memory, hold `bytes` bytes, and share none.
unsafe fn copy_on_host(to: usize, from: usize, bytes: usize) {
    let from = ptr::with_exposed_provenance::<u8>(from);
    // SAFETY: the caller promises both buffers, and that they are apart.
    unsafe { from.copy_to_nonoverlapping(ptr::with_exposed_provenance_mut(to), bytes) };
}

fn check_size(bytes: usize) -> Result<()> {
    ensure!(isize::try_from(bytes).is_ok(), Argument, "bytes is {bytes}, but must be below 2^63");
    Ok(())
}

fn extent(name: &str, address: usize, bytes: usize) -> Result<Range<usize>> {
    ensure!(address != 0, Argument, "{name} is NULL, but bytes is {bytes}");
    let end = address.checked_add(bytes);
    Ok(address
        ..end.ok_or_else(|| error!(Argument, "{name} is {address:#x}, so its buffer would leave the address space"))?)
}
