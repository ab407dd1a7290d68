//! The embedded PTX: one module for each kernel of the catalog.

use std::ffi::CStr;
use std::iter;

use miniz_oxide::inflate::decompress_slice_iter_to_slice;

use super::catalog::{Kernel, Method, Reducer, Traversal, Type};
use crate::error::Result;

#[derive(Debug)]
pub struct Module {
    /// Its place in [`MODULES`].
    pub id: usize,
    /// The name of its one entry point.
    pub name: &'static CStr,
    ptx_bytes: usize,
    deflated_ptx: &'static [u8],
}

impl Module {
    pub fn of(kernel: Kernel) -> &'static Self {
        let Reducer { method, element, sifts } = kernel.reducer();
        &MODULES[id_of(kernel.traversal(), method, element, sifts)]
    }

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

include!(concat!(env!("OUT_DIR"), "/modules.rs"));
