//! What the driver, or else Linux, knows of one address.

use std::ffi::{c_uint, c_void};
use std::io;

use cudarc::driver::sys::CUmemorytype;
use cudarc::driver::sys::CUpointer_attribute::{self, *};
use cudarc::driver::sys::CUresult::CUDA_ERROR_INVALID_VALUE;

use crate::backend::cuda::driver::{self, Failure, Owner, written};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pageable,
    /// Host memory that is not all in one registration.
    PartlyPinned,
    Pinned,
    Managed,
    Device,
    /// Allocated by a graph that has not been launched yet, and so only an address, of which the driver says nothing.
    Graph,
}

/// What the driver knows of one address.
#[derive(Clone, Copy)]
pub struct Byte {
    pub kind: Kind,
    pub owner: Owner,
    /// Where its allocation or registration starts.
    pub base: usize,
    pub size: usize,
}

impl Byte {
    pub fn at(address: usize) -> Result<Self, Failure> {
        const ATTRIBUTES: [CUpointer_attribute; 6] = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_CONTEXT,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let (mut memory_type, mut managed): (c_uint, c_uint) = (0, 0);
        let (mut owner, mut base, mut size) = (Owner::device(0), 0_usize, 0_usize);
        let values: [*mut c_void; 6] = [
            (&raw mut memory_type).cast(),
            (&raw mut managed).cast(),
            (&raw mut owner.context).cast(),
            (&raw mut owner.device).cast(),
            (&raw mut base).cast(),
            (&raw mut size).cast(),
        ];
        // SAFETY: each value has its attribute's type, and any address may be asked about.
        unsafe { driver::cuPointerGetAttributes(6, ATTRIBUTES.as_ptr(), values.as_ptr(), address) }?;
        let kind = match memory_type {
            0 => Kind::Pageable,
            _ if managed != 0 => Kind::Managed,
            _ if memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as c_uint => Kind::Pinned,
            _ => Kind::Device,
        };
        Ok(Self { kind, owner: Owner { device: owner.device.max(0), ..owner }, base, size })
    }
}

/// An attribute of at most 64 bits, or 0 where the address has none in the current context.
pub fn attribute(name: CUpointer_attribute, address: usize) -> Result<u64, Failure> {
    // SAFETY: the value has room for the attribute, and any address may be asked about.
    written(|value: *mut u64| unsafe { driver::cuPointerGetAttribute(value.cast(), name, address) })
        .or_else(|failure| if failure.is(CUDA_ERROR_INVALID_VALUE) { Ok(0) } else { Err(failure) })
}

/// Whether the host can read this address, found out without a fault.
///
/// `rt_sigprocmask` reads its mask before it checks how to apply it. Given an invalid way, it fails with EFAULT for
/// unreadable memory and with EINVAL otherwise. Sandboxes allow this call, while some forbid `process_vm_readv`.
#[cold]
pub fn host_can_read(address: usize) -> bool {
    const MASK_BYTES: usize = 8;
    let (unknown_way, mask) = (-1_isize, address / MASK_BYTES * MASK_BYTES);
    // SAFETY: the call always fails, and changes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, unknown_way, mask, 0_usize, MASK_BYTES) };
    io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
