//! The driver functions that the library calls, and nothing else.
//!
//! cudarc gives the types but not the calls: its loader panics without a driver, and its enums would make a value
//! from a newer driver undefined behaviour. So whatever the driver writes or returns is a plain integer here.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

use cudarc::driver::sys::{
    CUDA_MEMCPY2D, CUcontext, CUdevice, CUdevice_attribute, CUevent, CUfunction, CUfunction_attribute, CUjit_option,
    CUkernel, CUlibrary, CUlibraryOption, CUmemPool_attribute, CUmemPoolProps, CUmemoryPool, CUpointer_attribute,
    CUresult, CUstream,
};

/// A `CUdeviceptr`. CUDA runs on 64-bit hosts only, where host and GPU share one address space.
type Address = usize;

/// A driver call that did not succeed.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: &'static str,
    pub code: u32,
}

impl Failure {
    /// The code for a function that the driver lacks.
    pub const MISSING: u32 = u32::MAX;

    pub fn is(self, code: CUresult) -> bool {
        self.code == code as u32
    }
}

/// Declares the table, and a wrapper for each entry. A wrapper is as unsafe as NVIDIA's manual makes its function.
macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_camel_case_types)]
        enum Entry { $($name),* }

        const SYMBOLS: &[&CStr] = &[$(symbol(concat!(stringify!($name), "\0"))),*];

        $(
            #[allow(non_snake_case, clippy::too_many_arguments)]
            #[inline]
            pub unsafe fn $name($($argument: $type),*) -> Result<(), Failure> {
                type Function = unsafe extern "C" fn($($type),*) -> u32;
                let entry = TABLE[Entry::$name as usize].load(Ordering::Acquire);
                // SAFETY: the entry is null or the driver's function of this name, which has this signature.
                let function = unsafe { mem::transmute::<*mut c_void, Option<Function>>(entry) };
                // SAFETY: the caller keeps the function's rules.
                match function.map_or(Failure::MISSING, |function| unsafe { function($($argument),*) }) {
                    0 => Ok(()),
                    code => Err(Failure { function: stringify!($name), code }),
                }
            }
        )*
    };
}

functions! {
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuGetErrorName(code: u32, name: *mut *const c_char);
    fn cuGetErrorString(code: u32, text: *mut *const c_char);

    fn cuDeviceGetCount(count: *mut c_int);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    fn cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    fn cuDevicePrimaryCtxGetState(device: CUdevice, flags: *mut c_uint, active: *mut c_int);

    fn cuCtxGetCurrent(context: *mut CUcontext);
    fn cuCtxGetDevice(device: *mut CUdevice);
    fn cuCtxGetId(context: CUcontext, id: *mut u64);
    fn cuCtxSynchronize();
    fn cuCtxPushCurrent_v2(context: CUcontext);
    fn cuCtxPopCurrent_v2(context: *mut CUcontext);

    fn cuPointerGetAttribute(value: *mut c_void, attribute: CUpointer_attribute, address: Address);
    fn cuPointerGetAttributes(count: c_uint, attributes: *const CUpointer_attribute, values: *const *mut c_void,
        address: Address);

    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);
    fn cuStreamGetCtx(stream: CUstream, context: *mut CUcontext);
    fn cuStreamGetCtx_v2(stream: CUstream, context: *mut CUcontext, green_context: *mut *mut c_void);
    fn cuStreamGetId(stream: CUstream, id: *mut u64);
    fn cuStreamIsCapturing(stream: CUstream, status: *mut u32);
    fn cuStreamSynchronize(stream: CUstream);

    fn cuEventCreate(event: *mut CUevent, flags: c_uint);
    fn cuEventRecord(event: CUevent, stream: CUstream);
    fn cuEventQuery(event: CUevent);
    fn cuEventSynchronize(event: CUevent);
    fn cuEventDestroy_v2(event: CUevent);

    fn cuLibraryLoadData(library: *mut CUlibrary, code: *const c_void, jit_options: *mut CUjit_option,
        jit_values: *mut *mut c_void, jit_count: c_uint, options: *mut CUlibraryOption, values: *mut *mut c_void,
        count: c_uint);
    fn cuLibraryGetKernel(kernel: *mut CUkernel, library: CUlibrary, name: *const c_char);
    fn cuLibraryUnload(library: CUlibrary);
    fn cuKernelGetFunction(function: *mut CUfunction, kernel: CUkernel);
    fn cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    fn cuLaunchKernel(function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint,
        block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: CUstream, arguments: *const *const c_void,
        extra: *mut *mut c_void);

    fn cuMemAlloc_v2(address: *mut Address, bytes: usize);
    fn cuMemFree_v2(address: Address);
    fn cuMemHostAlloc(address: *mut Address, bytes: usize, flags: c_uint);
    fn cuMemFreeHost(address: Address);
    fn cuMemPoolCreate(pool: *mut CUmemoryPool, properties: *const CUmemPoolProps);
    fn cuMemPoolSetAttribute(pool: CUmemoryPool, attribute: CUmemPool_attribute, value: *const c_void);
    fn cuMemPoolDestroy(pool: CUmemoryPool);
    fn cuMemAllocFromPoolAsync(address: *mut Address, bytes: usize, pool: CUmemoryPool, stream: CUstream);
    fn cuMemFreeAsync(address: Address, stream: CUstream);

    fn cuMemsetD8Async(address: Address, value: u8, count: usize, stream: CUstream);
    fn cuMemcpyAsync(to: Address, from: Address, bytes: usize, stream: CUstream);
    fn cuMemcpy2DAsync_v2(copy: *const CUDA_MEMCPY2D, stream: CUstream);
}

/// Threads that race to fill it write the same values, so it needs no lock that a `fork` could leave held.
static TABLE: [AtomicPtr<c_void>; SYMBOLS.len()] = [const { AtomicPtr::new(ptr::null_mut()) }; SYMBOLS.len()];

const fn symbol(name: &'static str) -> &'static CStr {
    let Ok(symbol) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a symbol ends at its only zero") };
    symbol
}

/// # Safety
/// `library` is the driver's handle from `dlopen`, and is never closed.
pub(super) unsafe fn resolve(library: *mut c_void) {
    for (entry, symbol) in TABLE.iter().zip(SYMBOLS) {
        // SAFETY: the caller promises the handle.
        entry.store(unsafe { libc::dlsym(library, symbol.as_ptr()) }, Ordering::Release);
    }
}

/// A function that [`resolve`] did not find, although CUDA 12.0 has it.
pub(super) fn first_missing() -> Option<&'static CStr> {
    let mut required = (0..TABLE.len()).filter(|&entry| entry != Entry::cuStreamGetCtx_v2 as usize);
    required.find(|&entry| TABLE[entry].load(Ordering::Acquire).is_null()).map(|entry| SYMBOLS[entry])
}

/// What a driver function writes through its pointer argument.
pub fn written<T: Default>(call: impl FnOnce(*mut T) -> Result<(), Failure>) -> Result<T, Failure> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}
