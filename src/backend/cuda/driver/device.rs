//! A GPU's properties, its primary context and the library's pool on it.
//!
//! All of it outlives contexts, and so a device reset.

use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUmemPool_attribute::*;
use cudarc::driver::sys::{
    CUcontext, CUctx_st, CUmemAllocationHandleType, CUmemAllocationType, CUmemLocation, CUmemLocationType,
    CUmemPoolHandle_st, CUmemPoolProps, CUmemoryPool,
};

use super::api::{self, written};
use super::failure::NO_DEVICE_ADVICE;
use super::lazy_handle::LazyHandle;
use super::loader;
use crate::backend::cuda::plan::DeviceTraits;
use crate::backend::cuda::tuning;
use crate::error::{Result, ensure};

/// Tables with an entry for each GPU are this long. Further GPUs are not used.
pub const MOST_DEVICES: usize = 64;
/// Volta's compute capability, for which the kernels are compiled.
const OLDEST_CAPABILITY: u32 = 70;

static DEVICES: [OnceLock<Device>; MOST_DEVICES] = [const { OnceLock::new() }; MOST_DEVICES];

pub struct Device {
    /// Also its `CUdevice`. It is below [`MOST_DEVICES`].
    pub ordinal: c_int,
    pub traits: DeviceTraits,
    /// Its compute capability, such as 90 for 9.0.
    pub capability: u32,
    /// Whether the host may touch managed memory while a kernel runs, which it may not under WSL2 or on a Jetson.
    pub shares_managed_memory: bool,
    has_pools: bool,
    pool: LazyHandle<CUmemPoolHandle_st>,
    primary: AtomicPtr<CUctx_st>,
}

impl Device {
    /// How many GPUs the driver sees: at least one.
    pub fn count() -> Result<c_int> {
        loader::initialise()?;
        // SAFETY: the driver writes one integer.
        let count = written(|count| unsafe { api::cuDeviceGetCount(count) })?;
        ensure!(count > 0, NoGpu, "{NO_DEVICE_ADVICE}");
        Ok(count.min(MOST_DEVICES as c_int))
    }

    #[inline]
    pub fn get(ordinal: c_int) -> Result<&'static Self> {
        match DEVICES.get(ordinal as usize).and_then(OnceLock::get) {
            Some(device) => Ok(device),
            None => Self::discover(ordinal),
        }
    }

    #[cold]
    fn discover(ordinal: c_int) -> Result<&'static Self> {
        let count = Self::count()?;
        ensure!(
            (0..count).contains(&ordinal),
            Argument,
            "device is {ordinal}, but the GPUs are numbered from 0 to {}",
            count - 1
        );
        // SAFETY: the driver writes one integer.
        let attribute = |name| written(|value| unsafe { api::cuDeviceGetAttribute(value, name, ordinal) });
        let device = Self {
            ordinal,
            traits: DeviceTraits {
                multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
                shared_bytes_per_block: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            },
            capability: 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? as u32
                + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)? as u32,
            shares_managed_memory: attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
            has_pools: attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            pool: LazyHandle::new(),
            primary: AtomicPtr::default(),
        };
        Ok(DEVICES[ordinal as usize].get_or_init(|| device))
    }

    /// Refuses a GPU that cannot run the kernels.
    pub fn check_usable(&self) -> Result<()> {
        let (major, minor) = (self.capability / 10, self.capability % 10);
        ensure!(
            self.capability >= OLDEST_CAPABILITY,
            NoGpu,
            "GPU {} has compute capability {major}.{minor}, but the kernels need 7.0 (Volta) or later; use a newer \
             GPU, or the CPU",
            self.ordinal
        );
        Ok(())
    }

    pub fn primary_is_active(&self) -> Result<bool> {
        // SAFETY: the driver writes two integers.
        Ok(written(|active| unsafe { api::cuDevicePrimaryCtxGetState(self.ordinal, &mut 0, active) })? != 0)
    }

    /// The context that the CUDA runtime uses too. It is never released, and is retained again after a reset.
    pub fn primary_context(&self) -> Result<CUcontext> {
        let retained = self.primary.load(Ordering::Acquire);
        if !retained.is_null() && self.primary_is_active()? {
            return Ok(retained);
        }
        // SAFETY: the driver writes one handle.
        let context = written(|context| unsafe { api::cuDevicePrimaryCtxRetain(context, self.ordinal) })?;
        self.primary.store(context, Ordering::Release);
        Ok(context)
    }

    pub fn has_pools(&self) -> bool {
        self.has_pools
    }

    /// The library's own pool, which leaves the settings of the host program's default pool alone.
    pub fn pool(&self) -> Result<CUmemoryPool> {
        self.pool.get_or_make(|| self.create_pool())
    }

    fn create_pool(&self) -> Result<CUmemoryPool> {
        let properties = CUmemPoolProps {
            allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: CUmemLocation { type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: self.ordinal },
            win32SecurityAttributes: ptr::null_mut(),
            reserved: [0; 64],
        };
        // Internal dependencies would make one stream wait for another to reuse its memory.
        let settings = [
            (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, ptr::from_ref(&tuning::POOL_KEEPS_BYTES).cast()),
            (CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, ptr::from_ref::<c_int>(&0).cast()),
        ];
        // SAFETY: each value has its attribute's type, and nothing else has seen a pool that is destroyed.
        unsafe {
            let pool = written(|pool| api::cuMemPoolCreate(pool, &properties))?;
            for (attribute, value) in settings {
                api::cuMemPoolSetAttribute(pool, attribute, value).inspect_err(|_| _ = api::cuMemPoolDestroy(pool))?;
            }
            Ok(pool)
        }
    }
}
