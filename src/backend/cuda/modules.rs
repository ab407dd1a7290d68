//! The embedded code: one module for each kernel of the catalog, as PTX and as any machine code that the build chose.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;

use zstd_safe::DCtx;

use super::catalog::{Kernel, Method, Reducer, Traversal, Type};
use super::numbering::{self, Numbers};
use crate::error::{Result, error};

pub struct Module {
    /// Its place in [`MODULES`].
    pub id: usize,
    /// The name of its one entry point.
    pub name: &'static CStr,
    ptx_bytes: usize,
}

/// All the modules, as PTX or as the machine code of one architecture.
pub struct Form {
    pub name: &'static str,
    /// A compute capability, such as 90 for 9.0. `None` for PTX.
    architecture: Option<u32>,
    packs: &'static [Pack],
    /// Each module's pack, and where it lies in that.
    places: [(u32, Range<u32>); MODULE_COUNT],
}

/// Modules of one traversal, compressed together. PTX is numbered backwards.
struct Pack {
    bytes: usize,
    /// The places of the form and the pack against which this one is compressed.
    base: Option<(usize, usize)>,
    compressed: &'static [u8],
}

impl Module {
    pub fn of(kernel: Kernel) -> &'static Self {
        let Reducer { method, element, sifts } = kernel.reducer();
        &MODULES[id_of(kernel.traversal(), method, element, sifts)]
    }
}

impl Form {
    /// Every GPU's driver can compile it.
    pub fn ptx() -> &'static Self {
        &FORMS[0]
    }

    /// The newest that a GPU of this compute capability runs: of the same major version, and no later a minor one.
    pub fn machine_code_for(capability: u32) -> Option<&'static Self> {
        let runs = |architecture| architecture <= capability && architecture / 10 == capability / 10;
        FORMS.iter().rfind(|form| form.architecture.is_some_and(runs))
    }
}

impl Pack {
    fn unpack_to(&self, unpacked: &mut Vec<u8>) -> Result<()> {
        let mut base = Vec::new();
        self.base.map_or(Ok(()), |(form, pack)| FORMS[form].packs[pack].unpack_to(&mut base))?;
        unpacked.clear();
        unpacked.try_reserve_exact(self.bytes)?;
        // The build script has compressed it, so only memory can be lacking.
        DCtx::try_create()
            .and_then(|mut context| context.decompress_using_dict(unpacked, self.compressed, &base).ok())
            .ok_or_else(|| error!(OutOfMemory, "the host has no memory left to unpack a kernel"))?;
        Ok(())
    }
}

/// Keeps the latest pack, so that a walk through the modules unpacks each once, into memory that is already mapped.
#[derive(Default)]
pub struct Unpacker {
    latest: Option<&'static Pack>,
    pack: Vec<u8>,
    ptx: Vec<u8>,
}

impl Unpacker {
    /// As the driver takes it: PTX ends in a zero byte.
    pub fn code(&mut self, module: &Module, form: &'static Form) -> Result<&[u8]> {
        let (pack, Range { start, end }) = form.places[module.id];
        let pack = &form.packs[pack as usize];
        if !self.latest.is_some_and(|latest| ptr::eq(latest, pack)) {
            self.latest = None;
            pack.unpack_to(&mut self.pack)?;
            self.latest = Some(pack);
        }
        let code = &self.pack[start as usize..end as usize];
        if form.architecture.is_some() {
            return Ok(code);
        }
        self.ptx.clear();
        self.ptx.try_reserve_exact(module.ptx_bytes + 1)?;
        numbering::turn(code, Numbers::Backwards, &mut self.ptx).expect("a vector takes all");
        self.ptx.push(0);
        Ok(&self.ptx)
    }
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
        let mut unpacker = Unpacker::default();
        for kernel in Kernel::all().filter(is_fresh) {
            let file = fs::read(format!("{}/kernels/ptx/{kernel}.ptx", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let ptx = unpacker.code(Module::of(kernel), Form::ptx()).unwrap();
            assert!(ptx.strip_suffix(&[0]) == Some(&file), "{kernel}");
        }
    }
}
