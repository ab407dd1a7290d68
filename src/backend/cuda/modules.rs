//! The embedded PTX: one module for each kernel of the catalog.

use std::ffi::CStr;
use std::ops::Range;

use super::catalog::{Kernel, Method, Reducer, Traversal, Type};
use super::numbering::{self, Numbers};
use crate::error::{Result, error};

#[derive(Debug)]
pub struct Module {
    /// Its place in [`MODULES`].
    pub id: usize,
    /// The name of its one entry point.
    pub name: &'static CStr,
    ptx_bytes: usize,
    pack: &'static Pack,
    place: Range<usize>,
}

/// The modules of one traversal, numbered backwards and compressed together.
#[derive(Debug)]
struct Pack {
    bytes: usize,
    compressed: &'static [u8],
}

impl Module {
    pub fn of(kernel: Kernel) -> &'static Self {
        let Reducer { method, element, sifts } = kernel.reducer();
        &MODULES[id_of(kernel.traversal(), method, element, sifts)]
    }

    /// Ends in a zero byte.
    pub fn ptx(&self) -> Result<Vec<u8>> {
        let (mut pack, mut ptx) = (zeros(self.pack.bytes)?, zeros(self.ptx_bytes + 1)?);
        // The build script has compressed it, so only memory can be lacking.
        zstd_safe::decompress(&mut pack[..], self.pack.compressed)
            .map_err(|_| error!(OutOfMemory, "the host has no memory left to unpack a kernel"))?;
        numbering::turn(&pack[self.place.clone()], Numbers::Backwards, &mut &mut ptx[..]).expect("it has room");
        Ok(ptx)
    }
}

fn zeros(len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

include!(concat!(env!("OUT_DIR"), "/modules.rs"));

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_module_unpacks_to_its_file() {
        let is_fresh =
            |kernel: &Kernel| !env!("MATREDUCE_STALE_KERNELS").split(' ').any(|name| name == kernel.to_string());
        for kernel in Kernel::all().filter(is_fresh) {
            let file = fs::read(format!("{}/kernels/ptx/{kernel}.ptx", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert!(Module::of(kernel).ptx().unwrap().strip_suffix(&[0]) == Some(&file), "{kernel}");
        }
    }
}
