//! The embedded kernels, one PTX module each.

use std::ffi::CStr;
use std::iter;

use miniz_oxide::inflate::decompress_slice_iter_to_slice;

use crate::error::Result;

#[derive(Debug)]
pub struct Kernel {
    /// Its place in [`KERNELS`].
    pub id: usize,
    /// The name of the module's one entry point.
    pub name: &'static CStr,
    ptx_bytes: usize,
    deflated_ptx: &'static [u8],
}

impl Kernel {
    /// Ends in a zero byte.
    pub fn ptx(&self) -> Result<Vec<u8>> {
        let mut ptx = Vec::new();
        ptx.try_reserve_exact(self.ptx_bytes + 1)?;
        ptx.resize(self.ptx_bytes + 1, 0);
        decompress_slice_iter_to_slice(&mut ptx, iter::once(self.deflated_ptx), false, true)
            .expect("the build script deflated it");
        Ok(ptx)
    }
}

include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// The kernel whose name is these parts put together. The plan's tests show that it asks for no other.
pub fn named(traversal: &str, reducer: &str) -> &'static Kernel {
    find(traversal, reducer).expect("kernels.txt lists the kernel")
}

/// As [`named`], for a traversal that is built for some reducers only.
pub fn find(traversal: &str, reducer: &str) -> Option<&'static Kernel> {
    let matches = |name: &[u8]| name.strip_prefix(traversal.as_bytes()) == Some(reducer.as_bytes());
    KERNELS.iter().find(|kernel| matches(kernel.name.to_bytes()))
}
